"""The ways in which a Spec could be tested, for the planner to choose among."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..stats import cells
from ..stats.laws import Law, escape_chance, largest_gap
from ..stats.search import Floats
from .distributions import describe, read_law, resolve
from .errors import Problem, blaming
from .kinds import CHISQUARE, KS, NAMED_BUG, Kind
from .spec import SizeFunction, Spec

_SAME = 1e-12


class Target(NamedTuple):
    """One fault to catch. The effect is None where a fixed n decides it."""

    test: Kind | SizeFunction
    effect: float | None
    options: tuple[tuple[str, Any], ...] = ()
    # The chance that one broken sample is impossible, which fails the test outright.
    escape: float = 0.0


@dataclass(frozen=True, eq=False)
class Method:
    targets: tuple[Target, ...]
    law: Law | None = None
    edges: Floats | None = None
    rarest_cell: float | None = None
    dist_text: str = ""
    detect_texts: tuple[str, ...] = ()

    @property
    def cells(self) -> int:
        return 0 if self.edges is None else self.edges.size + 1

    def least_n(self, level: float) -> float:
        """Below this n the p-value cannot be trusted at `level`."""
        if self.rarest_cell is None:
            return 1
        return float(np.ceil(cells.least_expected_count(level) / self.rarest_cell - 1e-6))


def methods_for(spec: Spec, parameters: Mapping[str, object]) -> tuple[Method, ...]:
    """Empty for a test with no kind. Raises Problem."""
    if spec.dist is None:
        if spec.test is None:
            return ()
        return (Method((Target(spec.test, spec.effect, tuple(spec.options.items())),)),)
    dist = resolve("dist", spec.dist, parameters)
    bugs = [] if spec.detect is None else _resolve_bugs(spec.detect, parameters)
    fix = 'check its parameters (effect= with test="ks" needs only the CDF)'
    with blaming("the CDF or the quantile function of dist= or detect=", fix):
        return _fit_methods(spec, dist, bugs)


def _resolve_bugs(detect: object, parameters: Mapping[str, object]) -> list[object]:
    detect = resolve("detect", detect, parameters)
    bugs = detect if isinstance(detect, list | tuple) else [detect]
    if not bugs:
        raise Problem("detect= is empty; name at least one broken distribution")
    return [resolve("detect", bug, parameters) for bug in bugs]


def _fit_methods(spec: Spec, dist: object, bugs: Sequence[object]) -> tuple[Method, ...]:
    law = read_law("dist", dist)
    broken = [_read_bug(law, bug) for bug in bugs]
    texts = describe(dist), tuple(map(describe, bugs))
    tests = _tests_to_try(spec, law, isinstance(dist, Mapping))
    methods = {}
    if KS in tests:
        if spec.effect and spec.effect > 1:
            raise Problem(f"effect={spec.effect:g} must be 1 at most for {KS.effect_noun}")
        one_sample = (("two_sample", False),)
        targets = [Target(KS, bug.gap, one_sample, bug.escape) for bug in broken]
        targets = targets or [Target(KS, spec.effect, one_sample)]
        methods[0] = Method(tuple(targets), law, None, None, *texts)
    for edges in _cells_to_try(spec, law) if CHISQUARE in tests else ():
        masses = cells.masses(law, edges)
        df = ("df", max(edges.size, 1))
        targets = [_named_bug(masses, edges, df, bug) for bug in broken]
        targets = targets or [Target(CHISQUARE, spec.effect, (df,))]
        method = Method(tuple(targets), law, edges, float(masses.min()), *texts)
        # A replay names its method by the number of cells, so keep one of each.
        if edges.size or law.low == law.high:
            methods.setdefault(method.cells, method)
    if not methods:
        raise Problem('dist= is too concentrated to split into cells; use test="ks"')
    return tuple(methods.values())


def _tests_to_try(spec: Spec, law: Law, is_mapping: bool) -> tuple[object, ...]:
    if law.labels:
        if spec.test is KS:
            raise Problem('test="ks" needs outcomes that are numbers; use test="chisquare"')
        return (CHISQUARE,)
    if spec.test:
        return (spec.test,)
    if spec.detect is not None:
        return (KS, CHISQUARE)
    return (CHISQUARE if is_mapping else KS,)


def _cells_to_try(spec: Spec, law: Law) -> list[Floats]:
    if spec.effect is not None:
        return [cells.standard_cells(law, spec.effect)]
    return cells.coarsening_cells(law) if spec.n else cells.candidate_cells(law)


class _Bug(NamedTuple):
    law: Law
    gap: float
    escape: float


def _read_bug(law: Law, detect: object) -> _Bug:
    broken = read_law("detect", detect, like=law)
    if broken.labels and not law.labels:
        raise Problem("detect= has outcomes that are not numbers, and dist= has none")
    bug = _Bug(broken, largest_gap(law, broken), escape_chance(law, broken))
    if bug.gap < _SAME and bug.escape < _SAME:
        raise Problem(
            f"detect={describe(detect)} equals dist=; name the distribution that the bug would give"
        )
    return bug


def _named_bug(masses: Floats, edges: Floats, df: tuple[str, int], bug: _Bug) -> Target:
    effect, spread, noise = cells.departure(masses, cells.masses(bug.law, edges))
    return Target(NAMED_BUG, effect, (df, ("spread", spread), ("noise", noise)), bug.escape)
