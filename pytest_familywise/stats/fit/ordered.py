"""Samples in rising order, whether they were returned one by one or as counts."""

from bisect import bisect_right
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bisection import Floats
from ..precision import FLOAT64, Precision

Ranks = NDArray[np.int64]


class Ordered(NamedTuple):
    """Sorted samples in their own dtype, of which only the few in use become float64."""

    values: NDArray[Any]
    precision: Precision = FLOAT64
    # Where each value stands for several samples: how many are at or below it.
    ends: Ranks | None = None

    @property
    def size(self) -> int:
        return self.values.size if self.ends is None else int(self.ends[-1])

    def at(self, ranks: Ranks) -> Floats:
        """The samples at these places, counted from 0."""
        index = ranks if self.ends is None else np.searchsorted(self.ends, ranks, side="right")
        return self.values[index].astype(np.float64)

    def up_to(self, points: Floats) -> Ranks:
        """How many samples are at or below each point."""
        if self.values.dtype == np.float64:
            index = np.searchsorted(self.values, points, side="right")
        else:
            # NumPy's search would make a float64 copy of all the samples.
            index = np.array(
                [bisect_right(self.values, x, key=float) for x in points.tolist()], int
            )
        return np.asarray(index if self.ends is None else np.append(0, self.ends)[index])
