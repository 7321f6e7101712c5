"""The methods by which one law could be tested, and the faults that each is sized for."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...errors import Problem
from ...stats import sizes
from ...stats.bisection import Floats
from ...stats.fit import cells, pearson_power
from ...stats.fit.laws import Law, Table, escape_chance, largest_gap
from ...stats.fit.pearson import Cells

# The shares of the level. The smooth guard needs enough to keep a test going past an early look.
GUARDS_SHARE, SMOOTH_SHARE = 0.02, 0.15
CELLS_SHARE = 1 - GUARDS_SHARE
KS_SHARE = 1 - GUARDS_SHARE - SMOOTH_SHARE
_SAME = 1e-12


class Target(NamedTuple):
    """One fault to catch, and the formulas of the test that is to catch it."""

    size_formula: Callable[[Floats, Floats, Floats, Any], Floats]
    power_formula: Callable[[Floats, Floats, Floats, Any], Floats]
    # The last argument of both, and the test's share of the level.
    option: Any
    share: float
    # That of a named bug. Otherwise it is the marker's.
    effect: float | None = None
    # The chance that one broken sample is impossible, which fails the test outright.
    escape: float = 0.0

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        n = self.size_formula(self._effect(effect), self.share * level, power, self.option)
        until_escape = np.ceil(np.log1p(-power) / np.log1p(-self.escape)) if self.escape else np.inf
        return np.asarray(np.maximum(np.minimum(n, until_escape), 1))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        power = self.power_formula(self._effect(effect), n, self.share * level, self.option)
        return np.asarray(np.maximum(power, -np.expm1(n * np.log1p(-self.escape))))

    def _effect(self, asked: Floats) -> Floats:
        return asked if self.effect is None else np.full_like(asked, self.effect)


class Method(NamedTuple):
    """How one column is tested: by chi-square on cells or, without them, by KS."""

    # None until the samples are seen, as for `cdf=`.
    law: Law | None
    targets: tuple[Target, ...]
    cells: Cells | None = None


class Bug(NamedTuple):
    """A broken law that `detect=` names, beside the correct one."""

    law: Law
    gap: float
    escape: float

    @classmethod
    def of(cls, law: Law, broken: Law) -> "Bug | None":
        """Return how the two laws differ, or None if they are the same."""
        if (broken.labels and not law.labels) or broken.origin != law.origin:
            raise Problem("detect= has outcomes that cannot be compared with the numbers of dist=")
        bug = cls(broken, largest_gap(law, broken), escape_chance(law, broken))
        return None if bug.gap < _SAME and bug.escape < _SAME else bug


_ONE_SAMPLE = np.array(False)


def _beyond(effect: Floats, tolerance: float) -> Floats:
    return np.maximum(effect - tolerance, 1e-100)


def _gap_size(effect: Floats, level: Floats, power: Floats, tolerance: float) -> Floats:
    return sizes.ks_size(_beyond(effect, tolerance), level, power, _ONE_SAMPLE)


def _gap_power(effect: Floats, n: Floats, level: Floats, tolerance: float) -> Floats:
    power = sizes.ks_power(_beyond(effect, tolerance), n, level, _ONE_SAMPLE)
    return np.where(effect > tolerance, power, 0)


def gap_method(law: Law | None, bugs: Sequence[Bug] | None, tolerance: float) -> Method:
    """Return the KS method. `bugs` is None without `detect=`."""
    target = Target(_gap_size, _gap_power, tolerance, KS_SHARE)
    if bugs is None:
        return Method(law, (target,))
    # Within a tolerance, a sample outside the support does not fail the test.
    targets = [
        target._replace(effect=bug.gap, escape=0 if tolerance else bug.escape) for bug in bugs
    ]
    return Method(law, tuple(targets))


def cell_methods(
    law: Law, bugs: Sequence[Bug] | None, effect: float | None, tolerance: float
) -> list[Method]:
    """Return the chi-square methods: one for an effect, and otherwise several to choose from.

    For a fixed n they run from fine cells to coarse ones.
    """
    if isinstance(law, Table):
        order = cells.rarest_first(law)
        if (np.diff(order) < 0).any():
            bugs = bugs and [bug._replace(law=_reordered(bug.law, law, order)) for bug in bugs]
            law = _reordered(law, law, order)
    if bugs is not None and not tolerance:
        choices = [(edges, 0.0) for edges in cells.candidate_cells(law)]
    else:
        choices = [(cells.standard_cells(law, effect or 1), cells.rare_mass(law, effect or 1))]
        if not effect and bugs is None:
            choices += [(edges, 0.0) for edges in cells.coarsening_cells(law)]
    methods = []
    for edges, rare in choices:
        if edges.size or law.low == law.high:
            chosen = Cells(edges, cells.masses(law, edges), rare)
            if bugs is None:
                targets = [_worst_target(chosen, tolerance)]
            else:
                targets = [_bug_target(chosen, bug, tolerance) for bug in bugs]
            methods.append(Method(law, tuple(targets), chosen))
    return methods


def _reordered(law: Law, table: Table, order: Any) -> Table:
    """Return the masses that a law gives to a table's values, as labels in a new order."""
    masses = table.masses if law is table else cells.masses(law, table.values[:-1])
    values = [int(x) if x.is_integer() else x for x in table.values.tolist()]
    labels = [(table.labels or values)[index] for index in order.tolist()]
    return Table(np.arange(float(order.size)), masses[order], labels)


def _worst_target(chosen: Cells, tolerance: float) -> Target:
    if tolerance:
        test = pearson_power.Tolerant.against_worst(chosen, tolerance)
        return Target(pearson_power.tolerant_size, pearson_power.tolerant_power, test, CELLS_SHARE)
    weaknesses = pearson_power.Weaknesses.of(chosen)
    return Target(pearson_power.worst_size, pearson_power.worst_power, weaknesses, CELLS_SHARE)


def _bug_target(chosen: Cells, bug: Bug, tolerance: float) -> Target:
    broken = cells.masses(bug.law, chosen.edges)
    change = pearson_power.departure(chosen.masses, broken)
    if tolerance:
        test = pearson_power.Tolerant(tolerance, change.df, tuple(chosen.masses), tuple(broken))
        size, power = pearson_power.tolerant_size, pearson_power.tolerant_power
        return Target(size, power, test, CELLS_SHARE, change.effect, bug.escape)
    formulas = pearson_power.named_bug_size, pearson_power.named_bug_power
    return Target(*formulas, change, CELLS_SHARE, change.effect, bug.escape)
