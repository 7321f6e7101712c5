"""The ways in which one law could be tested, and the faults that each is sized for."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...errors import Problem
from ...stats import sizes
from ...stats.bisection import Floats
from ...stats.fit import cells, named_bug, worst_fault
from ...stats.fit.laws import Law, Table, escape_chance, largest_gap
from ...stats.fit.pearson import Cells

# The share of the level that the main test gets. The guards have the rest.
MAIN_SHARE = 0.98
_SAME = 1e-12


class Target(NamedTuple):
    """One fault to catch, and the formulas of the test that is to catch it."""

    size_formula: Callable[[Floats, Floats, Floats, Any], Floats]
    power_formula: Callable[[Floats, Floats, Floats, Any], Floats]
    # The last argument of both.
    option: Any
    # That of a named bug. Otherwise it is the marker's.
    effect: float | None = None
    # The chance that one broken sample is impossible, which fails the test outright.
    escape: float = 0.0

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        n = self.size_formula(self._effect(effect), MAIN_SHARE * level, power, self.option)
        until_escape = np.ceil(np.log1p(-power) / np.log1p(-self.escape)) if self.escape else np.inf
        return np.asarray(np.maximum(np.minimum(n, until_escape), 1))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        power = self.power_formula(self._effect(effect), n, MAIN_SHARE * level, self.option)
        return np.asarray(np.maximum(power, -np.expm1(n * np.log1p(-self.escape))))

    def _effect(self, asked: Floats) -> Floats:
        return asked if self.effect is None else np.full_like(asked, self.effect)


class Method(NamedTuple):
    """How one column is tested: by chi-square on cells, or without them by KS."""

    law: Law
    targets: tuple[Target, ...]
    cells: Cells | None = None


class Bug(NamedTuple):
    """A broken law that `detect=` names, beside the correct one."""

    law: Law
    gap: float
    escape: float

    @classmethod
    def of(cls, law: Law, broken: Law) -> "Bug | None":
        """None if the two are the same."""
        if (broken.labels and not law.labels) or broken.origin != law.origin:
            raise Problem("detect= has outcomes that cannot be compared with the numbers of dist=")
        bug = cls(broken, largest_gap(law, broken), escape_chance(law, broken))
        return None if bug.gap < _SAME and bug.escape < _SAME else bug


def _dkw_size(effect: Floats, level: Floats, power: Floats, two_sample: Any) -> Floats:
    """It bounds a miss on both sides where one would do, which more than pays for the guards."""
    return sizes.ks_dkw_size(effect, level / MAIN_SHARE, power, two_sample)


def gap_method(law: Law, bugs: Sequence[Bug] | None, use_dkw: bool) -> Method:
    """`bugs` is None without `detect=`."""
    target = Target(_dkw_size if use_dkw else sizes.ks_size, sizes.ks_power, False)
    if bugs is None:
        return Method(law, (target,))
    return Method(law, tuple(target._replace(effect=bug.gap, escape=bug.escape) for bug in bugs))


def cell_methods(law: Law, bugs: Sequence[Bug] | None, effect: float | None) -> list[Method]:
    """One for an effect. Else several: for named bugs, or from fine to coarse for a fixed n."""
    if isinstance(law, Table) and (np.diff(order := cells.rarest_first(law)) < 0).any():
        bugs = bugs and [bug._replace(law=_reordered(bug.law, law, order)) for bug in bugs]
        law = _reordered(law, law, order)
    if bugs is not None:
        choices = [(edges, 0.0) for edges in cells.candidate_cells(law)]
    else:
        choices = [(cells.standard_cells(law, effect or 1), cells.rare_mass(law, effect or 1))]
        choices += [] if effect else [(edges, 0.0) for edges in cells.coarsening_cells(law)]
    return [
        _cell_method(law, Cells(edges, cells.masses(law, edges), rare), bugs)
        for edges, rare in choices
        if edges.size or law.low == law.high
    ]


def _reordered(law: Law, table: Table, order: Any) -> Table:
    """The masses that a law gives to a table's values, which become labels in a new order."""
    masses = table.masses if law is table else cells.masses(law, table.values[:-1])
    labels = [int(x) if x.is_integer() else x for x in table.values[order].tolist()]
    return Table(np.arange(float(order.size)), masses[order], labels)


def _cell_method(law: Law, chosen: Cells, bugs: Sequence[Bug] | None) -> Method:
    if bugs is None:
        weaknesses = worst_fault.Weaknesses.of(chosen)
        target = Target(worst_fault.worst_size, worst_fault.worst_power, weaknesses)
        return Method(law, (target,), chosen)
    targets = []
    for bug in bugs:
        change = named_bug.departure(chosen.masses, cells.masses(bug.law, chosen.edges))
        formulas = named_bug.named_bug_size, named_bug.named_bug_power
        targets.append(Target(*formulas, change, change.effect, bug.escape))
    return Method(law, tuple(targets), chosen)
