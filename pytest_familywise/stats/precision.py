"""Float formats, described by numbers so that those NumPy lacks work like its own."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .bisection import Floats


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
    def underflow(self) -> float:
        """The size below which a float may be one that underflowed, and was then scaled."""
        return float(self.tiny * min(1 / self.eps, self.tiny**-0.2))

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


FLOAT32, FLOAT64 = Precision.of(np.float32), Precision.of(np.float64)
