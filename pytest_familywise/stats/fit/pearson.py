"""Pearson's chi-square test on cells.

Pearson's term for a cell is (observed - expected)^2 / expected. A small count is skewed, and that
term overstates a surplus there by far. Such a cell adds its deviance instead (the term of the G
test), if that is less. The invariant is that the p-value is within a factor of 2 of valid, at any
level. The limits below that keep it so were fitted to exact multinomial tails.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..bisection import Bools, Floats, crossing

# What the textbook asks each cell to expect.
USUAL_COUNT = 5.0
# What a cell must expect for the deviance's tail to hold within 2x.
LEAST_COUNT = 0.001
# The guards take a little of the level, which must not turn a planned count into a small one.
COUNT_SLACK = 1.02


def trusted_count(level: Floats | float) -> Floats:
    """Return what a cell must expect for Pearson's own term to hold within 2x down to `level`."""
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
        """Return the n at which each cell that is not rare expects `count` samples."""
        n = max(count / self.least_common, LEAST_COUNT / float(self.masses.min()))
        return float(np.ceil(n - 1e-6))


def pearson_pvalue(observed: Floats, cells: Cells, tolerance: float = 0.0) -> float:
    """Return the p-value of the counts, against any law within a Cohen's w of `tolerance`.

    With no tolerance it is the textbook's, if no cell is rare and the counts are large enough.

    >>> coin = Cells(np.zeros(1), np.array([0.5, 0.5]))
    >>> round(pearson_pvalue(np.array([60, 40]), coin), 4)
    0.0455
    >>> round(pearson_pvalue(np.array([60, 40]), coin, tolerance=0.2), 4)
    1.0
    """
    n, df = observed.sum(), max(observed.size - 1, 1)
    if tolerance:
        nearest = nearest_within(observed / n, cells.masses, tolerance)
        return float(special.chdtrc(df, small_terms(observed, n * nearest).sum()))
    expected = n * cells.masses
    terms, small = (observed - expected) ** 2 / expected, small_terms(observed, expected)
    statistics = [np.where(cells.masses < cells.rare, small, terms).sum(), small.sum()]
    usual, safe = special.chdtrc(df, statistics)
    fewest = n * cells.least_common * COUNT_SLACK
    trusted_level = math.exp(-((10 * fewest) ** (1 / 3))) if fewest >= USUAL_COUNT else 1
    return float(max(usual, min(safe, trusted_level)))


def small_terms(observed: Floats, expected: Floats) -> Floats:
    """Return Pearson's term for each cell, or its deviance if that is less."""
    deviances = 2 * special.kl_div(observed, expected)
    return np.asarray(np.minimum((observed - expected) ** 2 / expected, deviances))


def nearest_within(shares: Floats, masses: Floats, tolerance: float) -> Floats:
    """Return the masses within a Cohen's w of `masses` from which `shares` deviate least.

    The last axis runs over the cells. The result need not sum to 1, which only lowers the deviance.
    """

    def nearest(log_weight: Floats) -> Floats:
        # This minimises the deviance plus a weight times w^2, which each cell does by itself.
        weight = np.exp(log_weight)
        root = np.sqrt((weight - 1) ** 2 + 4 * weight * shares / masses)
        return np.asarray(np.maximum(masses * (weight - 1 + root) / (2 * weight), 1e-300))

    def is_within(log_weight: Floats) -> Bools:
        squares = (nearest(log_weight) - masses) ** 2 / masses
        return np.asarray(squares.sum(axis=-1, keepdims=True) <= tolerance**2)

    start = np.zeros((*shares.shape[:-1], 1))
    return nearest(crossing(is_within, start - 12, start + 40, steps=36))
