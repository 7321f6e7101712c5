"""What becomes of real numbers when a sampler returns them as floats."""

from typing import NamedTuple

import numpy as np
import scipy

from ..bisection import Bools, Floats, crossing
from ..precision import FLOAT64, Precision
from .lattice import Lattice
from .laws import Continuous, Law, Table
from .ordered import Ordered

# Far below any level that a test runs at.
_IMPOSSIBLE = 1e-15
# Formats with a wider range than float16 may flush their smallest floats to 0.
_FLUSHED_BELOW = 1e-30
_MOST_POINTS = 2**17
_TYPICAL_POINTS = 16
_HEAVIEST_POINTS = 4


def unrounded(x: Floats, precision: Precision, direction: int) -> Floats:
    """How far in one direction each sample may have been before it became a float."""
    neighbours = precision.next(x, direction)
    if precision.tiny > _FLUSHED_BELOW:
        return neighbours
    # Samplers underflow at different points, to 0 or to `tiny`, so those sizes are all alike.
    return np.where(np.abs(x) <= precision.tiny, direction * precision.tiny, neighbours)


class Rounded(Law):
    """A law as floats show it: each float counts as any value that it may stand for."""

    def __init__(self, law: Law, precision: Precision):
        self._law, self._precision = law, precision
        self.low, self.high = law.low, law.high

    def reach(self, x: Floats, direction: int) -> Floats:
        """The furthest value in one direction that each sample may stand for."""
        if isinstance(self._law, Continuous):
            reach = unrounded(x, self._precision, direction)
            return reach if direction > 0 else self._law.just_below(reach)
        if not isinstance(self._law, Lattice):
            return x
        half_step = np.abs(self._precision.next(x, direction) - x) / 2
        if self._law.loc % 1 == 0:
            return np.asarray(x + direction * np.where(half_step > 0.5, half_step, 0))
        # Adding a fraction may round a second time, at the size of the fraction.
        again = np.minimum(self._precision.eps * (np.abs(x) + abs(self._law.loc)), 0.25)
        return np.asarray(x + direction * np.maximum(half_step, again))

    def cdf(self, x: Floats) -> Floats:
        return self._law.cdf(self.reach(x, 1))

    def below(self, x: Floats) -> Floats:
        return self._law.below(self.reach(x, -1))

    def quantile(self, q: Floats) -> Floats:
        return self._law.quantile(q)

    def possible(self, x: Floats) -> Bools:
        if not isinstance(self._law, Lattice):
            low, high = self._precision.round([self.low, self.high])
            return (self._precision.next(low, -1) <= x) & (x <= self._precision.next(high, 1))
        least, most = self.reach(x, -1), self.reach(x, 1)
        value = self._law.snapped(np.minimum(most, self.high))
        # A float that stands for several values is possible even if one of them is not.
        several = (most - least > 1) & (value >= self.low)
        return np.asarray((value >= least) & (several | self._law.possible(value)))


def blur(law: Law, x: Floats, precision: Precision = FLOAT64) -> Floats:
    """The probability that rounding leaves in doubt around each float."""
    rounded = Rounded(law, precision)
    return rounded.cdf(x) - rounded.below(x)


class Hidden(NamedTuple):
    """How much of a CDF gap is lost to the allowance for rounding."""

    typical: float
    worst: float


def hidden_gap(law: Law, samples: Ordered, effect: float) -> Hidden:
    """Measured where the samples pile up, since only a pile can hide anything."""
    if isinstance(law, Table):
        return Hidden(0.0, 0.0)
    count = int(min(samples.size, 64 / effect, _MOST_POINTS))
    some = samples.at(np.linspace(0, samples.size - 1, max(count, 1)).astype(np.int64))
    distinct, repeats = np.unique(some, return_counts=True)
    if repeats.max() == 1:
        return Hidden(0.0, 0.0)
    heaviest = distinct[np.argsort(-repeats)[:_HEAVIEST_POINTS]]
    x = np.append(some[:: max(1, some.size // _TYPICAL_POINTS)], heaviest)
    rounded = Rounded(law, samples.precision)
    least, most = rounded.reach(x, -1), rounded.reach(x, 1)
    if isinstance(law, Continuous):
        doubts = blur(law, x, samples.precision)
        if doubts.max() > effect / 16:
            doubts -= _atom(law, least, most)
        # The doubt spans two float steps; half a step on either side is the allowance.
        gaps, inner = doubts / 4, (law.low < least) & (most < law.high)
    else:
        doubts = np.where(most - least > 1, blur(law, x, samples.precision), 0)
        gaps, inner = doubts / 2, np.full(x.shape, True)
    if doubts.max() > 0.99:
        return Hidden(1.0, 1.0)
    inner[-heaviest.size :] = False
    return Hidden(float(np.median(gaps[inner])) if inner.any() else 0.0, float(gaps.max()))


def _atom(law: Continuous, least: Floats, most: Floats) -> Floats:
    """The mass of a jump in the CDF between these ends, where one holds most of theirs.

    The mass that underflows or overflows even a float64 is one, as no sampler could split it.
    """
    middle = (law.cdf(least) + law.cdf(most)) / 2
    low, high = np.clip([least, most], -FLOAT64.largest / 2, FLOAT64.largest / 2)
    at = crossing(lambda x: law.cdf(x) >= middle, low, high, steps=56)
    at = np.where(np.isinf(least), least, np.where(np.isinf(most), most, at))
    top = np.where((np.abs(at) < FLOAT64.tiny) | np.isinf(at), unrounded(at, FLOAT64, 1), at)
    bottom = law.just_below(unrounded(at, FLOAT64, -1))
    ends = [law.just_below(FLOAT64.next(bottom, -1)), bottom, top, FLOAT64.next(top, 1)]
    before, jump, after = np.diff([law.cdf(end) for end in ends], axis=0)
    # A steep CDF climbs at the next float64 too.
    return np.asarray(np.maximum(jump - np.maximum(before, after), 0))


def unexplained_infinities(law: Law, samples: Ordered) -> list[tuple[float, int]]:
    """Each infinity that the law's mass beyond the largest float cannot explain, and its count."""
    below, finite = samples.up_to(np.array([-np.inf, FLOAT64.largest])).tolist()
    unexplained = []
    for infinity, count in ((-np.inf, below), (np.inf, samples.size - finite)):
        if count:
            chance = blur(law, np.array([infinity]), samples.precision)[0]
            if not scipy.stats.binom.sf(count - 1, samples.size, chance) > _IMPOSSIBLE:
                unexplained.append((infinity, count))
    return unexplained
