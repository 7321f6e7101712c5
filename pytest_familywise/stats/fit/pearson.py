"""Pearson's test on cells.

A small count is skewed, and Pearson's term overstates a surplus there by far. Such a cell adds
its deviance instead, if that is less, whose tail holds however few samples it expects.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..bisection import Floats

# What the textbook asks each cell to expect.
USUAL_COUNT = 5.0
# What a cell must expect for the deviance's tail to hold within 2x.
LEAST_COUNT = 0.001
# The guards take a little of the level, which must not turn a planned count into a small one.
COUNT_SLACK = 1.02


def trusted_count(level: Floats | float) -> Floats:
    """What a cell must expect for Pearson's own term to hold within 2x down to `level`."""
    return np.asarray(np.maximum(USUAL_COUNT, np.log(level) ** 3 / -10))


class Cells(NamedTuple):
    """The cells of a chi-square test."""

    edges: Floats
    masses: Floats
    # A cell with less mass is rare: its count is taken as small, so it need not raise n.
    rare: float = 0.0

    @property
    def least_common(self) -> float:
        return float(self.masses[self.masses >= self.rare].min())

    def least_n(self, count: float) -> float:
        """The n at which each cell that is not rare expects `count` samples."""
        n = max(count / self.least_common, LEAST_COUNT / float(self.masses.min()))
        return float(np.ceil(n - 1e-6))


def pearson_pvalue(observed: Floats, cells: Cells) -> float:
    """The textbook's p-value, if no cell is rare and their counts can be trusted that far out."""
    expected = (n := observed.sum()) * cells.masses
    terms = (observed - expected) ** 2 / expected
    small = np.minimum(terms, 2 * special.kl_div(observed, expected))
    statistics = [np.where(cells.masses < cells.rare, small, terms).sum(), small.sum()]
    usual, safe = special.chdtrc(max(expected.size - 1, 1), statistics)
    fewest = n * cells.least_common * COUNT_SLACK
    trusted_level = math.exp(-((10 * fewest) ** (1 / 3))) if fewest >= USUAL_COUNT else 1
    return float(max(usual, min(safe, trusted_level)))
