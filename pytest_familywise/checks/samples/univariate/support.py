"""Returned samples: reading them, and refusing those that are impossible."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....errors import Problem, described, shown
from ....stats.rounding import Samples
from ....stats.search import Bools


def _check_shape(shape: tuple[int, ...], n: int, returned: object) -> None:
    if not shape:
        raise Problem(
            f"the test returned {shown(returned)}; return a list or array of its {n:,} samples"
        )
    if len(shape) > 1:
        raise Problem(f"the samples have shape {shape}; return a flat array of shape ({n},)")
    if shape != (n,):
        raise Problem(f"the test returned {shape[0]:,} samples; return exactly n={n:,}")


def numbers(returned: Any, n: int) -> Samples:
    try:
        array: NDArray[Any] = np.asarray(returned)
        _check_shape(array.shape, n, returned)
        if array.dtype.kind not in "biufO":
            raise Problem(f"the samples have dtype {array.dtype}; return real numbers")
        if array.dtype not in (np.float16, np.float32, np.float64):
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise Problem(f"the samples are not an array of numbers: {described(error)}") from None
    missing = np.isnan(array) | np.ma.getmask(returned)
    if missing.any():
        raise Problem(
            f"{missing.sum():,} of {n:,} samples are NaN, the first at index {missing.argmax()}"
        )
    return array


def refuse_outside(samples: Samples, outside: Bools, where: str) -> None:
    if outside.any():
        raise Problem(
            f"{outside.sum():,} of {samples.size:,} samples are outside {where}, "
            f"such as {samples[outside.argmax()]!s}"
        )


def beyond(samples: Samples, low: float, high: float) -> Bools:
    """Outside by more than the rounding of the samples' float type."""
    ends = np.array([low, high]).astype(samples.dtype)
    low, high = np.nextafter(ends, np.array([-np.inf, np.inf], samples.dtype))
    return np.asarray((samples < low) | (samples > high) | np.isinf(samples))
