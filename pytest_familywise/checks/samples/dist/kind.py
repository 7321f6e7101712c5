"""`dist=`: the returned samples follow a univariate distribution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ....errors import Problem, blaming
from ....stats import cells, fit, rounding, sizes
from ....stats.cells import Departure
from ....stats.laws import Continuous, Law, escape_chance, largest_gap
from ....stats.rounding import Samples
from ....stats.search import Floats
from ...arguments import Arguments
from ...check import Look, Measurement
from ...kind import SampleKind
from . import findings, support
from .distributions import describe, read_law

_SAME = 1e-12
_TESTS = {"ks": "ks", "chisquare": "chisquare", "chi2": "chisquare"}
_COARSE = "the samples' floats are too coarse for this distribution, so the test {}; {}"
_FINER = "draw a wider float type, or samples nearer to 0"


class _Bug(NamedTuple):
    """A broken distribution that `detect=` names."""

    law: Law
    text: str
    gap: float
    # Log of the chance that one of its samples looks possible.
    stays: float


@dataclass(frozen=True, eq=False)
class Dist(SampleKind):
    """Samples against a distribution. Its subclasses are the two ways to test that."""

    name = "dist"
    required = ("dist",)
    optional = ("detect",)

    law: Law
    text: str
    bugs: tuple[_Bug, ...]
    test: str | None

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        return "dist" in arguments

    @classmethod
    def title(cls) -> str:
        return "dist="

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["Dist"]:
        test = _TESTS.get(str(arguments.given.get("test")).lower())
        if "test" in arguments and not test:
            raise Problem('dist= goes with test="ks", test="chisquare" or no test=')
        fix = 'check its parameters (effect= with test="ks" needs only the CDF)'
        with blaming("the CDF or the quantile function of dist= or detect=", fix):
            return _ways(arguments, test)

    @property
    def own_effect(self) -> float | None:
        return min(map(self._effect_of, self.bugs), default=None)

    def _effect_of(self, bug: _Bug) -> float:
        raise NotImplementedError

    def _size(self, effect: Floats, level: Floats, power: Floats, bug: _Bug | None) -> Floats:
        raise NotImplementedError

    def _power(self, effect: Floats, n: Floats, level: Floats, bug: _Bug | None) -> Floats:
        raise NotImplementedError

    def _test(self, samples: Samples, look: Look) -> tuple[Measurement, float]:
        """Also the share of the effect, or of the cells, that the samples' rounding hides."""
        raise NotImplementedError

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        needs = [
            np.minimum(
                self._size(effect * 0 + self._effect_of(bug), level, power, bug),
                np.ceil(np.log1p(-power) / bug.stays) if bug.stays < 0 else np.inf,
            )
            for bug in self.bugs
        ]
        return np.max(needs, axis=0) if needs else self._size(effect, level, power, None)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        powers = [
            np.maximum(
                self._power(effect * 0 + self._effect_of(bug), n, level, bug),
                -np.expm1(n * bug.stays),
            )
            for bug in self.bugs
        ]
        return np.min(powers, axis=0) if powers else self._power(effect, n, level, None)

    def measure(self, returned: Any, look: Look) -> Measurement:
        assert look.n
        if self.law.labels:
            samples = support.label_codes(returned, look.n, self.law)
        else:
            samples = np.sort(support.numbers(returned, look.n))
            samples = support.within_support(samples, self.law, self.text)
        measurement, hidden = self._test(samples, look)
        if hidden >= 1:
            raise Problem(_COARSE.format("cannot see its effect", _FINER))
        warning = "warns that " + _COARSE.format("has less power than planned", _FINER)
        return measurement._replace(warnings=(warning,) * (hidden > 0.06))

    @property
    def subject(self) -> str:
        return f"{self.label} against {self.text}"

    def aim(self, effect: float) -> str:
        return " or ".join(bug.text for bug in self.bugs) or super().aim(effect)

    def described(self) -> dict[str, Any]:
        given = {"test": self.test, "dist": self.text, "detect": [bug.text for bug in self.bugs]}
        return {name: value for name, value in given.items() if value}


@dataclass(frozen=True, eq=False)
class _Gap(Dist):
    """The KS test."""

    name = "ks"
    effect_noun = "a CDF gap"

    use_dkw: bool

    @property
    def largest_effect(self) -> float:
        return 1

    def _effect_of(self, bug: _Bug) -> float:
        return bug.gap

    def _size(self, effect: Floats, level: Floats, power: Floats, bug: _Bug | None) -> Floats:
        formula = sizes.ks_dkw_size if self.use_dkw else sizes.ks_size
        return formula(effect, level, power, np.asarray(False))

    def _power(self, effect: Floats, n: Floats, level: Floats, bug: _Bug | None) -> Floats:
        return sizes.ks_power(effect, n, level, np.asarray(False))

    def _test(self, samples: Samples, look: Look) -> tuple[Measurement, float]:
        law = self.law
        gap = fit.largest_sample_gap(law, samples)
        if np.isnan(gap.size):
            raise Problem(f"the CDF of {self.text} is NaN at {gap.at!r}; check dist=")
        hidden = rounding.hidden_gap(law, samples) if isinstance(law, Continuous) else 0
        pvalue = fit.ks_pvalue(gap.size, samples.size)
        measurement = Measurement(pvalue, lambda: findings.of_gap(law, samples, gap))
        return measurement, hidden / (look.plan.effect or 1)


@dataclass(frozen=True, eq=False)
class _Cells(Dist):
    """Pearson's chi-square test."""

    name = "chisquare"
    effect_noun = "Cohen's w"

    edges: Floats
    masses: Floats

    @property
    def cells(self) -> int:
        return self.edges.size + 1

    @property
    def label(self) -> str:
        pooled = cells.pooled_atoms(self.law, self.edges).size
        return f"chisquare ({self.cells:,} cells{f', {pooled:,} outcomes pooled' * bool(pooled)})"

    def least_n(self, level: float) -> float:
        return float(np.ceil(cells.least_expected_count(level) / self.masses.min() - 1e-6))

    def why_least_n(self) -> str:
        return (
            f"chi-square needs that many for a cell of probability {self.masses.min():.3g}, "
            'so use detect= or test="ks"'
        )

    def _departure(self, bug: _Bug) -> Departure:
        return cells.departure(self.masses, cells.masses(bug.law, self.edges))

    def _effect_of(self, bug: _Bug) -> float:
        return self._departure(bug).effect

    def _options(self, bug: _Bug | None) -> dict[str, Any]:
        df = {"df": max(self.edges.size, 1)}
        if bug is None:
            return df
        _, spread, noise = self._departure(bug)
        return {**df, "spread": spread, "noise": noise}

    def _size(self, effect: Floats, level: Floats, power: Floats, bug: _Bug | None) -> Floats:
        formula: Any = sizes.named_bug_size if bug else sizes.chisquare_size
        return np.asarray(formula(effect, level, power, **self._options(bug)))

    def _power(self, effect: Floats, n: Floats, level: Floats, bug: _Bug | None) -> Floats:
        formula: Any = sizes.named_bug_power if bug else sizes.chisquare_power
        return np.asarray(formula(effect, n, level, **self._options(bug)))

    def _test(self, samples: Samples, look: Look) -> tuple[Measurement, float]:
        law, edges = self.law, self.edges
        counts = fit.count_cells(law, edges, samples)
        pvalue, surplus = fit.pearson_pvalue(counts), fit.pooled_surplus(law, edges, samples)
        if surplus and surplus.pvalue < pvalue:
            return Measurement(surplus.pvalue, lambda: findings.of_surplus(law, counts, surplus)), 0
        hidden = (edges.size - counts.edges.size) / max(edges.size, 1)
        return Measurement(pvalue, lambda: findings.of_cells(law, counts)), hidden


def _ways(arguments: Arguments, test: str | None) -> list[Dist]:
    dist, detect = arguments.given["dist"], arguments.given.get("detect")
    law = read_law("dist", dist)
    if isinstance(detect, list | tuple) and not detect:
        raise Problem("detect= is empty; name at least one broken distribution")
    named = [] if detect is None else detect if isinstance(detect, list | tuple) else [detect]
    shared = law, describe(dist), tuple(_read_bug(law, bug) for bug in named), test
    if law.labels and test == "ks":
        raise Problem('test="ks" needs outcomes that are numbers; use test="chisquare"')
    if law.labels or (not test and not named and isinstance(dist, Mapping)):
        test = "chisquare"
    ways: dict[int, Dist] = {}
    if test != "chisquare":
        ways[0] = _Gap(*shared, arguments.settings.sizing == "holm")
    for edges in _cells_to_try(arguments, law) if test == "chisquare" or (named and not test) else ():
        # A replay names its way by the number of cells, so keep one of each.
        if edges.size or law.low == law.high:
            ways.setdefault(edges.size + 1, _Cells(*shared, edges, cells.masses(law, edges)))
    if not ways:
        raise Problem('dist= is too concentrated to split into cells; use test="ks"')
    return list(ways.values())


def _cells_to_try(arguments: Arguments, law: Law) -> list[Floats]:
    if effect := arguments.effect():
        return [cells.standard_cells(law, effect)]
    return cells.coarsening_cells(law) if "n" in arguments else cells.candidate_cells(law)


def _read_bug(law: Law, detect: object) -> _Bug:
    broken = read_law("detect", detect, like=law)
    if broken.labels and not law.labels:
        raise Problem("detect= has outcomes that are not numbers, and dist= has none")
    gap, escape = largest_gap(law, broken), escape_chance(law, broken)
    if gap < _SAME and escape < _SAME:
        raise Problem(
            f"detect={describe(detect)} equals dist=; name the distribution that the bug would give"
        )
    return _Bug(broken, describe(detect), gap, float(np.log1p(-escape)))
