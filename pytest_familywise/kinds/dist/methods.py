"""The method by which one law is tested, and the faults that it is sized for."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...stats import sizes
from ...stats.bisection import Floats
from ...stats.fit import cells, pearson_power
from ...stats.fit.laws import FiniteLaw, Law, escape_chance, largest_gap
from ...stats.fit.pearson import USUAL_COUNT, Cells, trusted_count

# The shares of the level. The smooth guard needs enough to keep a test going past an early look.
GUARDS_SHARE, SMOOTH_SHARE = 0.02, 0.15
CELLS_SHARE = 1 - GUARDS_SHARE
KS_SHARE = 1 - GUARDS_SHARE - SMOOTH_SHARE
_SAME = 1e-12
# `detect=` weighs each method at these levels, so that a replay at another level picks the same.
_TYPICAL_LEVELS = np.array([2e-2, 1e-3, 1e-5])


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
    # The largest fault that must pass: the tolerance, and the rounding of the law.
    allowance: float
    cells: Cells | None = None

    def cost(self) -> float:
        """Return a typical log of the n that catches the named bugs."""
        levels, powers = _TYPICAL_LEVELS, np.full_like(_TYPICAL_LEVELS, 0.8)
        sizes = [target.size(np.ones_like(levels), levels, powers) for target in self.targets]
        least = [self.cells.least_n(trusted_count(x).item()) if self.cells else 1 for x in levels]
        return float(np.log(np.max([*sizes, np.array(least)], axis=0)).mean())


def _beside(broken: Law, law: Law) -> Law:
    """Return a broken law on the values that stand for the labels of the correct one."""
    if not law.has_labels:
        return broken
    masses = broken.chances_of(law.outcomes)
    return FiniteLaw(np.arange(-1.0, masses.size), np.append(max(1 - masses.sum(), 0), masses))


def differs(law: Law, broken: Law) -> bool:
    beside = _beside(broken, law)
    return max(largest_gap(law, beside), escape_chance(law, beside)) >= _SAME


_ONE_SAMPLE = np.array(False)


def _beyond(effect: Floats, tolerance: float) -> Floats:
    return np.maximum(effect - tolerance, 1e-100)


def _gap_size(effect: Floats, level: Floats, power: Floats, tolerance: float) -> Floats:
    return sizes.ks_size(_beyond(effect, tolerance), level, power, _ONE_SAMPLE)


def _gap_power(effect: Floats, n: Floats, level: Floats, tolerance: float) -> Floats:
    power = sizes.ks_power(_beyond(effect, tolerance), n, level, _ONE_SAMPLE)
    return np.where(effect > tolerance, power, 0)


def gap_method(law: Law | None, bugs: Sequence[Law] | None, allowance: float) -> Method:
    """Return the KS method. `bugs` is None without `detect=`."""
    target = Target(_gap_size, _gap_power, allowance, KS_SHARE)
    if law is None or bugs is None:
        return Method(law, (target,), allowance)
    # Within a tolerance, a sample outside the support does not fail the test.
    targets = [
        target._replace(
            effect=largest_gap(law, bug), escape=0 if allowance else escape_chance(law, bug)
        )
        for bug in (_beside(each, law) for each in bugs)
    ]
    return Method(law, tuple(targets), allowance)


def cell_method(
    law: Law, bugs: Sequence[Law] | None, effect: float, allowance: float, n: int | None = None
) -> Method | None:
    """Return the chi-square method, or None if the law cannot be split into cells.

    Named bugs get the cheapest cells, and a fixed n gets cells that it can fill.
    """
    law = _rarest_first(law)
    bugs = bugs and [_beside(bug, law) for bug in bugs]

    def method(edges: Floats, rare: float = 0.0) -> Method:
        chosen = Cells(edges, cells.masses(law, edges), rare)
        if bugs is None:
            return Method(law, (_worst_target(chosen, allowance),), allowance, chosen)
        targets = [_bug_target(chosen, law, bug, allowance) for bug in bugs]
        return Method(law, tuple(targets), allowance, chosen)

    edges, rare = cells.standard_cells(law, effect), cells.rare_mass(law, effect)
    if not (edges.size or law.low == law.high):
        return None
    if bugs is not None and not allowance and edges.size:
        grains = (each for each in cells.candidate_cells(law) if each.size)
        return min(map(method, grains), key=Method.cost)
    if n and Cells(edges, cells.masses(law, edges), rare).least_n(USUAL_COUNT) > n:
        # Small counts cost less power than still coarser cells would.
        return method(cells.pool(law, edges, USUAL_COUNT / n))
    return method(edges, rare)


def _rarest_first(law: Law) -> Law:
    """Return a law of listed numbers as one of labels, if a rare outcome has common neighbours."""
    if law.has_labels or not law.outcomes:
        return law
    masses = law.chances_of(law.outcomes)
    ranks = np.minimum(masses, cells.rare_mass(law))
    return FiniteLaw.of_labels(law.outcomes, masses, ranks) if (np.diff(ranks) < 0).any() else law


def _worst_target(chosen: Cells, tolerance: float) -> Target:
    if tolerance:
        test = pearson_power.Tolerant.against_worst(chosen, tolerance)
        return Target(pearson_power.tolerant_size, pearson_power.tolerant_power, test, CELLS_SHARE)
    alternative = pearson_power.LeastFavourable.of(chosen)
    return Target(pearson_power.worst_size, pearson_power.worst_power, alternative, CELLS_SHARE)


def _bug_target(chosen: Cells, law: Law, bug: Law, tolerance: float) -> Target:
    broken, escape = cells.masses(bug, chosen.edges), escape_chance(law, bug)
    change = pearson_power.departure(chosen.masses, broken)
    if tolerance:
        test = pearson_power.Tolerant(tolerance, change.df, tuple(chosen.masses), tuple(broken))
        size, power = pearson_power.tolerant_size, pearson_power.tolerant_power
        return Target(size, power, test, CELLS_SHARE, change.effect, escape)
    formulas = pearson_power.named_bug_size, pearson_power.named_bug_power
    return Target(*formulas, change, CELLS_SHARE, change.effect, escape)
