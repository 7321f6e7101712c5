"""Reading two samples, so that equal values in them compare equal."""

import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....errors import Problem, shown
from ....stats.precision import Precision
from ..arrays import Numbers, read_array, read_numbers

_FLOAT32 = Precision.of(np.float32)
# Rounding is too coarse if it adds this much to the chance that two draws are equal.
_MOST_ADDED_TIES = 0.25


class Pair(NamedTuple):
    """Two samples of numbers, rows or matrices, with one shape and one dtype."""

    first: NDArray[Any]
    second: NDArray[Any]
    # The relative spacing of the floats that they were rounded to; 0 for integers.
    step: float = 0.0
    # Each continues a sentence that starts with the test's name.
    warnings: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return int(self.first[0].size)


def split_pair(returned: Any, wanted: str) -> tuple[Any, Any]:
    """`wanted` is how to write the two, such as "before, after"."""
    shape = getattr(returned, "shape", None)
    if not (len(returned) == 2 if isinstance(returned, tuple | list) else shape and shape[0] == 2):
        seen = f"an array of shape {tuple(shape)}" if shape else shown(returned)
        raise Problem(f"the test gave {seen}; give two samples, as in `return {wanted}`")
    return returned[0], returned[1]


def holds_labels(sample: Any, what: str) -> bool:
    """Whether the sample has anything but numbers, or rows of numbers of one length."""
    try:
        array = read_array(sample, None, what)
    except Problem:
        if isinstance(sample, list | tuple):
            return True
        raise
    if array.dtype == object:
        kinds = set(map(type, array.flat))
        return not all(issubclass(kind, numbers.Number | np.bool_) for kind in kinds)
    return array.dtype.kind in "USTmM" or bool(array.dtype.names)


def read_rows(sample: Any, n: int, what: str) -> Numbers:
    """As `read_numbers`, but a complex number is two coordinates."""
    if "complex" in str(getattr(sample, "dtype", "")):
        array = read_array(sample, n, what)
        sample = np.stack([array.real, array.imag], axis=-1)
    return read_numbers(sample, n, what)


def aligned(first: Numbers, second: Numbers, what: str) -> Pair:
    """Both at the coarser of their precisions. `what` names the second."""
    one, other = first.values, second.values
    if one.size != other.size or (one.shape != other.shape and min(one.ndim, other.ndim) > 2):
        raise Problem(f"the {what} have shape {other.shape}; give shape {one.shape}")
    shape = max(one.shape, other.shape, key=len)
    one, other = one.reshape(shape), other.reshape(shape)
    coarser = max(filter(None, (first.precision, second.precision)), default=None)
    if coarser is None:
        return Pair(*_as_integers(one, other))
    short = _rounded(one, first.precision, coarser), _rounded(other, second.precision, coarser)
    added = np.max([_ties(short[0]) - _ties(one), _ties(short[1]) - _ties(other)])
    warning = (
        "has less power than planned, since rounding to the coarser of two float types made "
        "many values equal; draw a wider float type, or samples nearer to 0"
    )
    return Pair(*short, coarser.eps, (warning,) * bool(added > _MOST_ADDED_TIES))


def _as_integers(one: NDArray[Any], other: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    dtype = np.result_type(one.dtype, other.dtype, np.uint8)
    # For int64 with uint64 NumPy chooses floats, which would round large integers.
    if dtype.kind == "f" and min(one.min(), other.min()) >= 0:
        dtype = np.dtype(np.uint64)
    return one.astype(dtype, copy=False), other.astype(dtype, copy=False)


def _rounded(values: NDArray[Any], own: Precision | None, coarser: Precision) -> NDArray[Any]:
    if own != coarser and coarser > _FLOAT32:
        values = coarser.round(values)
    values = values.astype(np.float32 if coarser >= _FLOAT32 else np.float64)
    if coarser.tiny <= _FLOAT32.tiny:
        # Some libraries turn floats this small into 0, and others keep them.
        values[(-coarser.tiny < values) & (values < coarser.tiny)] = 0
    return values


def _ties(values: NDArray[Any]) -> NDArray[np.float64]:
    """Roughly the chance that two draws are equal, for each coordinate."""
    some = values[:: 1 + len(values) // 1000]
    return np.asarray(np.mean(some == np.roll(some, len(some) // 2, axis=0), axis=0))
