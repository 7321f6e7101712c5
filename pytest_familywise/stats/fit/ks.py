"""The Kolmogorov-Smirnov test, on intervals of CDF values.

The statistic is the largest distance between the samples' CDF and the law's, and its p-value is
Kolmogorov's (SciPy's `kstwo`). Intervals can only make that distance smaller, so the p-value is
valid for every law. The law's CDF is costly, so the largest distance is found by branch and bound.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy
from scipy import special

from ..bisection import Floats
from .intervals import Intervals, Knots

# Beyond this n SciPy's exact tail is slow, and the limit is as good.
_LARGEST_EXACT = 1000
# A gap under this, over the root of n, has a p-value of 1.
_SMALLEST_GAP = 0.25
# Each round of the search cuts this many stretches of samples at most, into this many parts.
_STRETCHES, _PARTS, _ROUNDS = 2048, 20, 8


class CdfGap(NamedTuple):
    """The largest distance between the samples' CDF and the law's."""

    pvalue: float
    at: float
    # Whether the shares count samples <= `at`, or only those below it.
    inclusive: bool
    observed: float
    expected: float

    @property
    def size(self) -> float:
        return abs(self.observed - self.expected)


def ks_test(intervals: Intervals) -> CdfGap:
    """Return the largest CDF gap that the intervals leave, and its p-value.

    It starts from the knots, and looks between two of them only if a larger gap could be there.

    >>> from .intervals import Ordered
    >>> from .laws import Continuous
    >>> samples = Ordered(np.linspace(0.5, 1, 20))
    >>> gap = ks_test(Intervals(Continuous(lambda x: x, 0, 1), samples))
    >>> gap.at, round(gap.size, 9), round(gap.pvalue, 6)
    (0.5, 0.5, 3.8e-05)
    """
    knots, n = intervals.knots, intervals.n
    for _ in range(_ROUNDS):
        best = max(_gaps(knots, n).max(), _SMALLEST_GAP / math.sqrt(n))
        starts, stops = knots.up_to[:-1], knots.before[1:]
        bounds = np.maximum(stops / n - knots.high[:-1], knots.low[1:] - starts / n)
        promising = np.flatnonzero((stops > starts) & (bounds > best))
        if not promising.size:
            break
        if promising.size > _STRETCHES:
            promising = promising[np.argsort(bounds[promising])[-_STRETCHES:]]
        lengths = (stops - starts)[promising, np.newaxis]
        steps = lengths * np.arange(1, 2 * _PARTS, 2) // (2 * _PARTS)
        ranks = starts[promising, np.newaxis] + steps
        knots = _merged(knots, intervals.at(ranks.ravel()))
    gaps = _gaps(knots, n)
    side, index = divmod(int(gaps.argmax()), knots.values.size)
    pvalue, at = ks_pvalue(float(gaps.max()), n), float(knots.values[index])
    if side == 0:
        observed, expected = knots.up_to[index] / n, knots.high[index] - intervals.slack
    else:
        observed, expected = knots.before[index] / n, knots.low[index] + intervals.slack
    return CdfGap(pvalue, at, side == 0, float(observed), float(expected))


def _gaps(knots: Knots, n: int) -> Floats:
    """Return how far the samples' CDF is above each interval, and then how far below."""
    return np.concatenate([knots.up_to / n - knots.high, knots.low - knots.before / n])


def _merged(first: Knots, second: Knots) -> Knots:
    order = np.argsort(np.append(first.before, second.before), kind="stable")
    return Knots._make(np.concatenate(pair)[order] for pair in zip(first, second, strict=True))


def ks_pvalue(gap: float, n: int) -> float:
    """Return Kolmogorov's tail. Atoms only make the gap smaller, so it stays valid for them."""
    if n <= _LARGEST_EXACT:
        return float(np.clip(scipy.stats.kstwo.sf(gap, n), 0, 1))
    root = math.sqrt(n)
    return float(special.kolmogorov(root * gap + 1 / (6 * root)))
