"""The interval of CDF values that each sample may stand for.

An interval covers an atom of the law, the rounding of the sample's type, and a tolerance. The
tests that work on intervals need know nothing about those.
"""

import math
from bisect import bisect_right
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bisection import Floats
from ..precision import FLOAT64, Precision
from .laws import Continuous, Function, Lattice, Law, float_crossing

Ranks = NDArray[np.int64]

# Formats with a wider range than float16 may flush their smallest floats to 0.
_FLUSHED_BELOW = 1e-30
# A pile is an underflow only if the law has this much mass at so many times its size.
_MASS_FAR_BEYOND, _FAR_BEYOND = 1e-5, 1e9
# Enough samples to show ties, if they lie on a coarse grid.
_NEIGHBOURS = 400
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

    def underflow_piles(self, law: Law) -> tuple[float, float]:
        """Return the value next to 0 on either side if it is a pile of underflows, and else 0.

        A sampler that clamps at the smallest normal float, and then scales, leaves such a pile.
        The law must reach far beyond it, or the pile could stand for all of a law that is tiny.
        """
        negative, not_positive = self.up_to(np.array([-math.ulp(0), 0]))

        def pile(first: int) -> float:
            if first < 0 or first + 1 >= self.size or self.precision.tiny > _FLUSHED_BELOW:
                return 0.0
            one, other = self.at(np.array([first, first + 1]))
            if one != other or abs(one) > self.precision.underflow:
                return 0.0
            below, up_to = law.cdf(_FAR_BEYOND * abs(one) * np.array([-1.0, 1.0]))
            return float(one) if below + 1 - up_to > _MASS_FAR_BEYOND else 0.0

        return pile(negative - 2), pile(not_positive)


def unrounded(x: Floats, precision: Precision, direction: int) -> Floats:
    """Return how far in one direction each sample may have been before it became a float.

    That is one whole step, which allows for the sampler's own arithmetic.
    """
    neighbours = precision.next(x, direction)
    if precision.tiny > _FLUSHED_BELOW:
        return neighbours
    # Samplers underflow at different points, to 0 or to `tiny`, so those sizes are all alike.
    return np.where(np.abs(x) <= precision.tiny, direction * precision.tiny, neighbours)


def halfway(x: Floats, precision: Precision, direction: int) -> Floats:
    """Return the furthest number in one direction that rounds to each short float."""
    whole = unrounded(x, precision, direction)
    half = (x + whole) / 2
    half = np.where(precision.round(half) == x, half, np.nextafter(half, x))
    flushed = (np.abs(x) <= precision.tiny) & (precision.tiny < _FLUSHED_BELOW)
    return np.where(flushed | np.isinf(x) | np.isinf(whole), whole, half)


def reach(law: Law, x: Floats, precision: Precision, exact: bool = False) -> tuple[Floats, Floats]:
    """Return the least and the greatest value of the law that each sample may stand for.

    With `exact`, short floats are taken to have been rounded once, to the nearest.
    """
    if isinstance(law, Continuous):
        rule = halfway if exact else unrounded
        return rule(x, precision, -1), rule(x, precision, 1)
    if not isinstance(law, Lattice):
        return x, x
    steps = np.abs([precision.next(x, -1) - x, precision.next(x, 1) - x]) / 2
    if law.loc % 1:
        # Adding a fraction may round a second time, at the size of the fraction.
        steps = np.maximum(steps, np.minimum(precision.eps * (np.abs(x) + abs(law.loc)), 0.25))
    elif exact:
        return halfway(x, precision, -1), halfway(x, precision, 1)
    else:
        steps = np.where(steps > 0.5, steps, 0)
    overflowed = np.isinf(x)
    return (
        np.where(overflowed, precision.next(x, -1), x - steps[0]),
        np.where(overflowed, precision.next(x, 1), x + steps[1]),
    )


def doubt(law: Law, x: Floats, precision: Precision = FLOAT64) -> Floats:
    """Return the probability of all the values that each float may stand for."""
    low, high = law.interval(*reach(law, x, precision))
    return high - low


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
        self._piles = samples.underflow_piles(law)
        n, tail = self.n, tail_ranks(self.n)
        even = np.arange(0, n, max(math.isqrt(n) // 4, n // 2**16, 1))
        self.knots = self.at(np.concatenate([tail - 1, even, n - tail]))

    def at(self, ranks: Ranks) -> Knots:
        """Return the intervals of the samples at these ranks."""
        values, before, up_to = self.samples.runs(ranks)
        least, most = reach(self.law, values, self.precision, self._exact)
        if isinstance(self.law, Continuous):
            below, above = self._piles
            least = np.where(values == above, np.minimum(least, 0), least)
            most = np.where(values == below, np.maximum(most, 0), most)
        low, high = self._interval(least, most)
        if self._exact and isinstance(self.law, Continuous):
            # A sampler may keep off an end of the support, so the float next to it stands for it.
            lowest, highest = self._interval(*reach(self.law, values, self.precision))
            low, high = np.where(lowest <= 0, 0, low), np.where(highest >= 1, 1, high)
        atom = np.zeros_like(low)
        if not (isinstance(self.law, Continuous) or self.unknown):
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
    def doubts(self) -> Floats:
        """The part of each knot's interval that is due to rounding, or to a jump in a CDF."""
        return self.knots.high - self.knots.low - self.knots.atom - 2 * self.slack

    @cached_property
    def loose(self) -> Knots:
        """The knots with wider intervals, for the guards, which weigh rare samples heavily.

        They also allow for a grid that the type does not show, as `x.round(2)` or uniforms of few
        bits make. On any grid, rounding takes no sample past another value that it gives.
        """
        knots, law, n = self.knots, self.law, self.n
        if not isinstance(law, Continuous):
            return knots
        near = np.arange(_NEIGHBOURS)
        first, last = knots.up_to[0] + near, knots.before[-1] - 1 - near
        lower = _grid_step(self.samples.at(first[first < n]))
        upper = _grid_step(self.samples.at(last[last >= 0]))
        step = np.where(knots.before < n / 2, lower, upper)
        previous = np.where(knots.before > 0, self.samples.at(knots.before - 1), -np.inf)
        following = np.where(knots.up_to < n, self.samples.at(knots.up_to % n), np.inf)
        finite = np.where(np.isinf(knots.values), np.nan, knots.values)
        least = reach(law, np.fmax(previous, finite - step), self.precision)[0]
        most = reach(law, np.fmin(following, finite + step), self.precision)[1]
        low, high = self._interval(least, most)
        middle = self.samples.at(np.array([n // 2]))
        if high[0] <= 0:
            vanished = most[high <= 0][-1:]
            high = np.maximum(high, _last_chance(law.cdf, vanished, middle))
        if low[-1] >= 1:
            vanished = least[low >= 1][:1]
            low = np.minimum(low, 1 - _last_chance(lambda x: 1 - law.cdf(x), vanished, middle))
        # PyTorch's uniforms wrap round to 0 when they would round up to 1.
        slack = self.slack + self.precision.eps / 4
        low, high = np.minimum(low - slack, knots.low), np.maximum(high + slack, knots.high)
        return knots._replace(low=low, high=high)


def _grid_step(neighbours: Floats) -> float:
    """Return at least the step of any even grid that these lie on, or inf if it may be uneven.

    Short floats and uniforms of few bits make uneven grids, and those show in ties.
    """
    step = np.abs(np.diff(neighbours)).min(initial=np.inf)
    # Samplers underflow to 0 at different points, and the last may be a float32's.
    return max(step, 2.0**-126) if step > 0 and neighbours.size == _NEIGHBOURS else np.inf


def _last_chance(tail: Function, outside: Floats, inside: Floats) -> float:
    """Return the chance of a tail just before it vanishes, somewhere between two points.

    That is nearly 0 for a sound CDF, but SciPy's `levy_stable` drops to 0 from as much as 1e-3.
    """
    return float(np.nan_to_num(tail(float_crossing(lambda x: tail(x) > 0, outside, inside))[0]))
