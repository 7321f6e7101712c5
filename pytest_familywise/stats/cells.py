"""Cells for Pearson's chi-square test.

Cells are given by their inner edges; each cell includes its upper edge.
"""

import math
from typing import NamedTuple

import numpy as np

from .laws import Continuous, Law
from .rounding import blur
from .search import Floats

_EQUAL_CELLS = 20
# Fewer cells would be cheaper against one named bug, and blind to most others.
_FEWEST_FOR_NAMED_BUG = 6


def least_expected_count(level: float) -> float:
    """What every cell needs for Pearson's p-value to hold within 2x down to `level`."""
    return max(5.0, math.log(1 / level) ** 3 / 10)


def masses(law: Law, edges: Floats) -> Floats:
    return np.diff(np.concatenate([[0], law.cdf(edges), [1]]))


def pooled_atoms(law: Law, edges: Floats) -> Floats:
    """The listed outcomes that share their cell with another."""
    if law.atoms is None:
        return np.empty(0)
    cell = np.searchsorted(edges, law.atoms)
    return np.asarray(law.atoms[np.bincount(cell)[cell] > 1])


def quantile_cells(law: Law, count: int, tail_cuts: int = 0) -> Floats:
    """Equally likely cells, with the outer two split again `tail_cuts` times."""
    tails = 1 / (count * 4.0 ** np.arange(1, tail_cuts + 1))
    edges = law.cuts(np.concatenate([tails, np.arange(1, count) / count, 1 - tails]))
    if isinstance(law, Continuous):
        # Where floats are too coarse to split the mass, rounding would pick the cell.
        edges = edges[blur(law, edges) < 1e-7]
    return pool(law, edges, 0.25 / (count * 4.0**tail_cuts))


def pool(law: Law, edges: Floats, least_mass: float) -> Floats:
    """Join neighbours until each cell has `least_mass`, but keep two if there are two."""
    cumulative = law.cdf(edges)
    kept, filled = [], 0.0
    slack = least_mass * (1 - 1e-9)
    for index, total in enumerate(cumulative.tolist()):
        if total - filled >= slack and 1 - total >= slack:
            kept.append(index)
            filled = total
    splits = np.flatnonzero((cumulative > 0) & (cumulative < 1))
    if not kept and splits.size:
        kept = [int(splits[np.abs(cumulative[splits] - 0.5).argmin()])]
    return edges[kept]


def _rare_mass(law: Law, atoms: Floats) -> float:
    """Below this an outcome is rare: under 1%, and under a tenth of a typical one.

    Pooling common outcomes would hide a bug that moves mass between them.
    """
    return min(0.01, 0.1 * float(np.sum(masses(law, atoms) ** 2)))


def standard_cells(law: Law, effect: float) -> Floats:
    if law.atoms is None:
        return quantile_cells(law, _EQUAL_CELLS)
    # A small effect needs so many samples that rarer outcomes can stand alone.
    least_mass = min(_rare_mass(law, law.atoms), max(10 * effect * effect, 1e-12))
    return pool(law, law.atoms, least_mass)


def coarsening_cells(law: Law) -> list[Floats]:
    """Ever coarser cells, for a sample whose size cannot be raised."""
    if law.atoms is None:
        return [quantile_cells(law, count) for count in (_EQUAL_CELLS, 10, 5, 2)]
    rare = _rare_mass(law, law.atoms)
    steps = range(math.ceil(math.log2(1 / rare)))
    return [pool(law, law.atoms, rare * 2**step) for step in steps]


def candidate_cells(law: Law) -> list[Floats]:
    """Cells of many grains, among which a named bug picks the cheapest."""
    if law.atoms is None:
        grains = [(count, cuts) for count in (6, 12, 24) for cuts in range(3)]
        grains += [(64, cuts) for cuts in range(5)]
        return [quantile_cells(law, count, cuts) for count, cuts in grains]
    pooled = [pool(law, law.atoms, 0.1 / 3**step) for step in range(12)]
    standard = standard_cells(law, 1)
    fewest = min(_FEWEST_FOR_NAMED_BUG - 1, standard.size)
    return [standard, *(edges for edges in pooled if edges.size >= fewest)]


class Departure(NamedTuple):
    effect: float
    # Variance of the standardized counts along the departure; 1 on correct code.
    spread: float
    # Their total variance; df on correct code.
    noise: float


def departure(expected: Floats, broken: Floats) -> Departure:
    """Cohen's w between two sets of cell probabilities, and how the counts scatter."""
    ratio = broken / expected
    squared = float(np.sum(expected * (ratio - 1) ** 2))
    along = float(np.sum(broken * (ratio - 1 - squared) ** 2)) / max(squared, 1e-300)
    noise = float(np.sum(ratio * (1 - broken)))
    return Departure(math.sqrt(squared), max(along, 0.01), max(noise, 0.01))
