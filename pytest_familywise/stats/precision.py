"""Float formats, described by numbers so that those NumPy lacks work like its own.

One rule covers rounding, underflow and overflow: values that a format cannot tell apart are one
atom. A float stands for all numbers as far as its neighbours, the sizes up to `flushed` all stand
for each other, and infinity stands for all numbers beyond the largest float.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .bisection import Floats

# Formats with a wider range than float16 may flush their smallest floats to 0.
_FLUSHED_BELOW = 1e-30


class Precision(NamedTuple):
    """A float format. Of two formats, `max` gives the coarser."""

    # The step from 1 to the next float.
    eps: float
    # Below this size the step stops shrinking.
    tiny: float
    largest: float

    @classmethod
    def of(cls, dtype: Any) -> "Precision":
        """Return the format of a NumPy float type."""
        limits = np.finfo(dtype)
        return cls(float(limits.eps), float(limits.tiny), float(limits.max))

    @property
    def flushed(self) -> float:
        """The size up to which libraries may give 0, the least normal float, or any between."""
        return self.tiny if self.tiny < _FLUSHED_BELOW else 0.0

    @property
    def underflow(self) -> float:
        """The size up to which a float may be one that was flushed, and then scaled."""
        return self.flushed / self.eps

    @property
    def overflow(self) -> float:
        """The size from which a result may be infinite because a step on the way overflowed."""
        return self.largest * self.eps if self.flushed else self.largest

    def step(self, x: ArrayLike) -> Floats:
        """Return the distance from each float to the next one further from 0."""
        _, exponent = np.frexp(np.clip(np.abs(np.asarray(x, np.float64)), self.tiny, self.largest))
        return np.asarray(np.ldexp(self.eps, exponent - 1))

    def round(self, x: ArrayLike) -> Floats:
        """Return the nearest float of this format to each number, held in a float64.

        >>> Precision.of(np.float16).round([0.1, 1e5]).tolist()
        [0.0999755859375, inf]
        """
        x, step = np.asarray(x, np.float64), self.step(x)
        nearest = np.rint(x / step) * step
        return np.asarray(np.where(np.abs(nearest) > self.largest, np.copysign(np.inf, x), nearest))

    def next(self, x: ArrayLike, direction: int) -> Floats:
        """Return the neighbour of each float, above it for a direction of 1 and below for -1."""
        x = np.asarray(x, np.float64)
        if self == FLOAT64:
            with np.errstate(over="ignore"):
                return np.asarray(np.nextafter(x, direction * np.inf))
        # Just inside a power of two, the step is half as long.
        step = np.where(x * direction < 0, self.step(np.nextafter(x, 0)), self.step(x))
        with np.errstate(over="ignore"):
            moved = self.round(x + direction * step)
        return np.where(x == -direction * np.inf, -direction * self.largest, moved)

    def beyond(self, x: Floats, direction: int, exact: bool = False) -> Floats:
        """Return the furthest number in one direction that each float may stand for.

        That is a whole step away, which allows for the sampler's own arithmetic. With `exact`, the
        floats are taken to have been rounded once, to the nearest.
        """
        furthest = self.next(x, direction)
        if exact and self != FLOAT64:
            half = (x + furthest) / 2
            half = np.where(self.round(half) == x, half, np.nextafter(half, x))
            furthest = np.where(np.isinf(x) | np.isinf(furthest), furthest, half)
        is_flushed = (np.abs(x) <= self.flushed) & (self.flushed > 0)
        return np.where(is_flushed, direction * self.flushed, furthest)


FLOAT32, FLOAT64 = Precision.of(np.float32), Precision.of(np.float64)
