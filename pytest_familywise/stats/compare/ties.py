"""Ties between samples that different code computed: 3 * 0.1 and 0.3 are one outcome."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]

# The relative error of a short calculation, by the float's size in bytes. Neighbouring
# 16-bit floats are too far apart to be taken for one value.
_ROUNDING = {4: 5e-7, 8: 1e-14}


def _common_values(ordered: Numbers) -> Numbers:
    """Return the values that are repeated often enough to move a CDF by more than its noise."""
    some = ordered[:: 1 + math.isqrt(ordered.size) // 64]
    return np.asarray(some[1:][some[1:] == some[:-1]])


def join_near_ties(*samples: Numbers, basis: Numbers | None = None) -> None:
    """Make common values equal, in place, if only rounding tells them apart.

    The samples are sorted, and stay so. A run of values that spreads over more than
    rounding explains is left alone, as are whole numbers. `basis` is a sorted sample that
    decides, in place of `samples`, which values are common.
    """
    if samples[0].dtype.kind != "f":
        return
    deciding = samples if basis is None else (basis,)
    values = np.unique(np.concatenate([_common_values(sample) for sample in deciding]))
    values = values[np.isfinite(values)]
    if values.size < 2:
        return
    slack = _ROUNDING.get(values.itemsize, 0) * np.abs(values)
    close = values[1:] - slack[1:] <= values[:-1]
    for first, last in np.flatnonzero(np.diff(close, prepend=False, append=False)).reshape(-1, 2):
        run = values[first : last + 1]
        if run[-1] - run[0] <= 2 * slack[last] and (run % 1).any():
            for sample in samples:
                sample[sample.searchsorted(run[0]) : sample.searchsorted(run[-1], "right")] = run[0]
