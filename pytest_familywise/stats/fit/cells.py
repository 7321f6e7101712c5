"""Cells for Pearson's chi-square test.

Cells are given by their inner edges; each cell includes its upper edge. They depend on the law, the
effect and the type of the samples, and never on the values drawn, so the counts are multinomial.
"""

from typing import NamedTuple

import numpy as np

from ..bisection import Floats
from ..precision import FLOAT64
from .intervals import Ordered
from .laws import Law

# An outcome that is this likely is never pooled, so the stated power covers a fault in it.
LEAST_PROMISED = 0.001
_EQUAL_CELLS = 20
# A difference of two CDFs may fall this far short of the mass between them.
_ROUNDING = 1 - 1e-9
# A cell with this share of its neighbour's mass can join it, and hardly dilutes a fault there.
_NEGLIGIBLE = 0.02
# Fewer cells would be cheaper against one named bug, and blind to most others.
_FEWEST_FOR_NAMED_BUG = 6


class CellCounts(NamedTuple):
    """The samples in each cell, and the law's mass there."""

    edges: Floats
    observed: Floats
    masses: Floats

    @property
    def expected(self) -> Floats:
        return np.asarray(self.observed.sum() * self.masses)


def count_cells(law: Law, edges: Floats, samples: Ordered, least_mass: float = 1e-9) -> CellCounts:
    """Return the counts of the cells. Short floats move the edges, and may merge cells.

    A cell that they leave with less than `least_mass` joins its neighbour.
    """
    cuts, precision = edges + law.atom_margin, samples.precision
    if precision != FLOAT64 and edges.size:
        # Halfway between two short floats, rounding cannot carry a sample across.
        _, halfway = law.span(precision.round(cuts), precision, exact=True)
        cuts = pool(law, np.unique(halfway), least_mass)
        if masses(law, cuts).min() < 0.99 * least_mass:
            cuts = cuts[:0]
        edges = law.snapped(cuts, precision)
    observed = np.diff(np.concatenate([[0.0], samples.up_to(cuts), [samples.size]]))
    return CellCounts(edges, observed, masses(law, cuts))


def masses(law: Law, edges: Floats) -> Floats:
    """Return the probability of each cell."""
    return np.diff(np.concatenate([[0], law.cdf(edges), [1]]))


def count_pooled(law: Law, edges: Floats) -> int:
    """Return how many of the listed outcomes share their cell with another."""
    if law.atoms is None:
        return 0
    outcomes = np.bincount(np.searchsorted(edges, law.atoms))
    return int(outcomes[outcomes > 1].sum())


def has_unpromised(law: Law, rare: float) -> bool:
    """Whether some outcome is too rare for the promise of power to cover it."""
    if law.atoms is None:
        return True
    mass = masses(law, law.atoms)
    return bool(((mass > 0) & (mass < min(rare, LEAST_PROMISED * _ROUNDING))).any())


def quantile_cells(law: Law, count: int, tail_cuts: int = 0, to_test: bool = True) -> Floats:
    """Return equally likely cells, with the outer two split again `tail_cuts` times."""
    tails = 1 / (count * 4.0 ** np.arange(1, tail_cuts + 1))
    edges = law.cuts(np.concatenate([tails, np.arange(1, count) / count, 1 - tails]))
    if to_test and not law.is_discrete:
        # Where floats are too coarse to split the mass, rounding would pick the cell.
        edges = edges[law.span_mass(edges) < 1e-7]
    return pool(law, edges, 0.25 / (count * 4.0**tail_cuts))


def pool(law: Law, edges: Floats, least_mass: float) -> Floats:
    """Join neighbours until each cell has `least_mass`, but keep two if there are two."""
    cumulative = law.cdf(edges)
    kept, filled = [], 0.0
    slack = least_mass * _ROUNDING
    for index, total in enumerate(cumulative.tolist()):
        if total - filled >= slack and 1 - total >= slack:
            kept.append(index)
            filled = total
    splits = np.flatnonzero((cumulative > 0) & (cumulative < 1))
    if not kept and splits.size:
        kept = [int(splits[np.abs(cumulative[splits] - 0.5).argmin()])]
    return edges[kept]


def rare_mass(law: Law, effect: float = 1.0) -> float:
    """Return the mass below which an outcome is rare.

    It is 1% at most, and a tenth of a typical outcome's. A small effect needs so many samples that
    rarer outcomes count as common.
    """
    typical = 1.0 if law.atoms is None else float(np.sum(masses(law, law.atoms) ** 2))
    return _ROUNDING * min(0.01, 0.1 * typical, max(10 * effect * effect, 1e-12))


def standard_cells(law: Law, effect: float) -> Floats:
    """Return a cell for each outcome that is common or promised. Runs of others are pooled."""
    if not law.is_discrete:
        return quantile_cells(law, _EQUAL_CELLS)
    edges = _wide_cells(law) if law.atoms is None else law.atoms
    rare = rare_mass(law, effect)
    edges = edges[(masses(law, edges)[:-1] > 0) & (law.cdf(edges) < 1)]
    edges = edges[_cuts(masses(law, edges), min(rare, LEAST_PROMISED), rare)]
    # A run between two such outcomes, or beyond the last, may hold next to nothing.
    mass = masses(law, edges)
    before, after = np.append(0, mass[:-1]), np.append(mass[1:], 0)
    joins = mass < np.minimum(_NEGLIGIBLE * np.maximum(before, after), min(rare, LEAST_PROMISED))
    kept = ~((joins & (after > before))[:-1] | (joins & (after <= before))[1:])
    return edges[kept] if kept.any() else pool(law, edges, 1)


def _wide_cells(law: Law) -> Floats:
    """Return equally likely cells for a wide law, cut around each promised outcome."""
    edges = quantile_cells(law, _EQUAL_CELLS)
    if np.max(law.mass(law.grid), initial=0) < LEAST_PROMISED / 4:
        return edges
    points = law.cuts(np.arange(LEAST_PROMISED / 2, 1, LEAST_PROMISED))
    likely = points[law.mass(points) >= LEAST_PROMISED * _ROUNDING]
    return np.union1d(edges, np.append(likely, likely - 1))


def _cuts(mass: Floats, alone: float, pooled: float) -> list[int]:
    """Return the pieces to cut after: around those of mass `alone`, else every `pooled`."""
    single = mass >= alone * _ROUNDING
    totals = np.cumsum(mass)
    # The total at which the run that each piece is in comes to an end.
    run_ends = np.minimum.accumulate(np.where(single, totals - mass, 1)[::-1])[::-1]
    forced = single[:-1] | single[1:]
    room = run_ends[:-1] - totals[:-1] >= pooled * _ROUNDING
    kept, filled = [], 0.0
    for index, total in enumerate(totals[:-1].tolist()):
        if forced[index] or (room[index] and total - filled >= pooled * _ROUNDING):
            kept.append(index)
            filled = total
    return kept


def candidate_cells(law: Law) -> list[Floats]:
    """Return cells of many grains, among which a named bug picks the cheapest."""
    if law.atoms is None:
        grains = [(count, cuts) for count in (6, 12, 24) for cuts in range(3)]
        grains += [(64, cuts) for cuts in range(5)]
        return [quantile_cells(law, count, cuts) for count, cuts in grains]
    pooled = [pool(law, law.atoms, 0.1 / 3**step) for step in range(12)]
    standard = pool(law, law.atoms, rare_mass(law))
    fewest = min(_FEWEST_FOR_NAMED_BUG - 1, standard.size)
    return [standard, *(edges for edges in pooled if edges.size >= fewest)]
