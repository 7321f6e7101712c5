"""The probability integral transform, with an interval for each sample in place of a point.

If X follows a continuous law with the CDF F, then F(X) is uniform. An atom of the law, the rounding
of the sample's type and a tolerance each leave that value uncertain. The invariant is that a
sample's interval holds it. Every test takes the end that is kinder to the sampler, so its p-value
stays valid, and it need know nothing about atoms or rounding.
"""

import math
from bisect import bisect_right
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bisection import Floats
from ..precision import FLOAT32, FLOAT64, Precision
from .laws import Function, Law, float_crossing

Ranks = NDArray[np.int64]

# Enough samples to show ties, if they lie on a coarse grid.
_NEIGHBOURS = 400
# Rounded uniforms may heap this many times the mass of a tail on it.
_MOST_HEAPED = 1000
# The last step of a grid is at most so many times as wide as all from there to the median.
_WIDEST_STEP = 10
# Any more of the mass is not rare, and the main test sees it well.
RARE = 1 / 16


class Ordered(NamedTuple):
    """Sorted samples in their own dtype, of which only the few in use become float64."""

    values: NDArray[Any]
    precision: Precision = FLOAT64
    # Where each value stands for several samples: how many are at or below it.
    ends: Ranks | None = None

    @classmethod
    def counted(cls, values: NDArray[Any], counts: NDArray[Any], precision: Precision) -> "Ordered":
        """Return the samples that hold each value so many times, which is once at least."""
        distinct, index = np.unique(values, return_inverse=True)
        return cls(distinct, precision, np.cumsum(np.bincount(index, counts).astype(np.int64)))

    @property
    def size(self) -> int:
        return self.values.size if self.ends is None else int(self.ends[-1])

    def _index(self, ranks: Ranks) -> Ranks:
        return ranks if self.ends is None else np.searchsorted(self.ends, ranks, side="right")

    def covered(self, index: Any) -> Ranks:
        """Return how many samples the first `index` of the values stand for."""
        return np.asarray(index if self.ends is None else np.append(0, self.ends)[index])

    def at(self, ranks: Ranks) -> Floats:
        """Return the samples at these places, counted from 0."""
        return self.values[self._index(ranks)].astype(np.float64)

    def runs(self, ranks: Ranks) -> tuple[Floats, Ranks, Ranks]:
        """Return the distinct samples at these ranks, how many are below each, and up to each."""
        values = np.unique(self.values[self._index(ranks)])
        before, up_to = self.values.searchsorted(values), self.values.searchsorted(values, "right")
        return values.astype(np.float64), self.covered(before), self.covered(up_to)

    def up_to(self, points: Floats) -> Ranks:
        """Return how many samples are at or below each point."""
        if self.values.dtype == np.float64 or self.values.size <= 2**18:
            return self.covered(np.searchsorted(self.values, points, side="right"))
        # NumPy's search would make a float64 copy of all the samples.
        index = [bisect_right(self.values, x, key=float) for x in points.tolist()]
        return self.covered(np.array(index, int))


def tail_ranks(n: int) -> Ranks:
    """Return 1, 2, 3, 4, 6, 8, 11 and so on, as far as so many of n samples are rare."""
    steps = np.arange(1 + 2 * math.log2(max(n * RARE, 1)))
    return np.unique(np.rint(2 ** (steps / 2)).astype(np.int64))


class Knots(NamedTuple):
    """Some of the distinct samples, in rising order, each with its interval."""

    values: Floats
    # How many samples are below each, and how many are at or below it.
    before: Ranks
    up_to: Ranks
    low: Floats
    high: Floats
    # How much of the interval is one atom, over which the samples' CDF values spread evenly.
    atom: Floats


class Intervals:
    """Sorted samples beside their law. The costly CDF is asked about few of them.

    >>> from .laws import Lattice
    >>> coin = Lattice.equally_likely(0, 2)
    >>> knots = Intervals(coin, Ordered(np.array([0, 0, 0, 1]))).knots
    >>> knots.up_to.tolist(), knots.low.tolist(), knots.high.tolist()
    ([3, 4], [0.0, 0.5], [0.5, 1.0])
    """

    def __init__(self, law: Law, samples: Ordered, tolerance: float = 0.0, exact: bool = False):
        self.law, self.samples, self.n, self._exact = law, samples, samples.size, exact
        self.precision = max(samples.precision, law.precision)
        # By this much every interval is wider, on either side.
        self.slack = tolerance + law.error
        # The most mass over which the CDF has given NaN.
        self.unknown = 0.0
        n, tail = self.n, tail_ranks(self.n)
        even = np.arange(0, n, max(math.isqrt(n) // 4, n // 2**16, 1))
        self.knots = self.at(np.concatenate([tail - 1, even, n - tail]))

    def at(self, ranks: Ranks) -> Knots:
        """Return the intervals of the samples at these ranks."""
        values, before, up_to = self.samples.runs(ranks)
        least, most = self.law.span(values, self.precision, self._exact)
        low, high = self._interval(least, most)
        if self._exact:
            # A sampler may keep off an end of the support, so the float next to it stands for it.
            lowest, highest = self._interval(*self.law.span(values, self.precision))
            low, high = np.where(lowest <= 0, 0, low), np.where(highest >= 1, 1, high)
        atom = np.zeros_like(low)
        if self.law.is_discrete and not self.unknown:
            atom = np.where(most - least < 1, np.maximum(high - low, 0), 0)
        return Knots(values, before, up_to, low - self.slack, high + self.slack, atom)

    def _interval(self, least: Floats, most: Floats) -> tuple[Floats, Floats]:
        low, high = self.law.interval(least, most)
        unknown = np.isnan(low) | np.isnan(high)
        if unknown.any():
            # All that is known there is that a CDF rises.
            low = np.nan_to_num(np.fmax.accumulate(low), nan=0)
            high = np.nan_to_num(np.fmin.accumulate(high[::-1])[::-1], nan=1)
            self.unknown = max(self.unknown, float(np.max((high - low)[unknown])), 1e-300)
        return low, high

    @property
    def fall(self) -> float:
        """How far the CDF falls from one knot to a later one. A sound CDF never does."""
        return float(np.max(np.maximum.accumulate(self.knots.high) - self.knots.high))

    @property
    def rounding_masses(self) -> Floats:
        """The part of each knot's interval that is due to rounding, or to a jump in a CDF."""
        return self.knots.high - self.knots.low - self.knots.atom - 2 * self.slack

    @cached_property
    def loose(self) -> Knots:
        """The knots with wider intervals, for the guards, which weigh rare samples heavily.

        They also allow for a grid that the type does not show, as `x.round(2)` or uniforms of few
        bits make. On any grid, rounding takes no sample past another value that it gives.
        """
        knots, law, n = self.knots, self.law, self.n
        if law.is_discrete:
            return knots
        near = np.arange(_NEIGHBOURS)
        first, last = knots.up_to[0] + near, knots.before[-1] - 1 - near
        lower = _grid_step(self.samples.at(first[first < n]))
        upper = _grid_step(self.samples.at(last[last >= 0]))
        step = np.where(knots.before < n / 2, lower, upper)
        previous = np.where(knots.before > 0, self.samples.at(knots.before - 1), -np.inf)
        following = np.where(knots.up_to < n, self.samples.at(knots.up_to % n), np.inf)
        middle = self.samples.at(np.array([n // 2]))
        # No grid explains an outermost value that lies far beyond all the others.
        spreads = np.abs(np.array([following[0], previous[-1]]) - middle)
        step[[0, -1]] = np.fmin(step[[0, -1]], _WIDEST_STEP * spreads)
        finite = np.where(np.isinf(knots.values), np.nan, knots.values)
        least = law.span(np.fmax(previous, finite - step), self.precision)[0]
        most = law.span(np.fmin(following, finite + step), self.precision)[1]
        low, high = self._interval(least, most)
        if high[0] <= 0:
            vanished = most[high <= 0][-1:]
            high = np.maximum(high, _last_chance(law.cdf, vanished, middle))
        if low[-1] >= 1:
            vanished = least[low >= 1][:1]
            low = np.minimum(low, 1 - _last_chance(lambda x: 1 - law.cdf(x), vanished, middle))
        # A uniform of a short type may put a quarter step of mass on its last value, and PyTorch's
        # wrap that round to 0. This excuses samples at an end of the support, but none far out.
        start, end = knots.low + self.slack, knots.high - self.slack
        is_at_end = (start < end) & ((start <= 0) | (end >= 1))
        most_moved = np.where(is_at_end, 1, _MOST_HEAPED * np.minimum(end, 1 - start).clip(0))
        slack = self.slack + np.minimum(self.precision.eps / 4, most_moved)
        low, high = np.minimum(low - slack, knots.low), np.maximum(high + slack, knots.high)
        return knots._replace(low=low, high=high)


def _grid_step(neighbours: Floats) -> float:
    """Return at least the step of any even grid that these lie on, or inf if it may be uneven.

    Short floats and uniforms of few bits make uneven grids, and those show in ties.
    """
    step = np.abs(np.diff(neighbours)).min(initial=np.inf)
    # Samplers underflow to 0 at different points, and the last may be a float32's.
    return max(step, FLOAT32.flushed) if step > 0 and neighbours.size == _NEIGHBOURS else np.inf


def _last_chance(tail: Function, outside: Floats, inside: Floats) -> float:
    """Return the chance of a tail just before it vanishes, somewhere between two points.

    That is nearly 0 for a sound CDF, but SciPy's `levy_stable` drops to 0 from as much as 1e-3.
    """
    return float(np.nan_to_num(tail(float_crossing(lambda x: tail(x) > 0, outside, inside))[0]))
