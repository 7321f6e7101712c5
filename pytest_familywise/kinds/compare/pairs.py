"""Reading two samples, so that equal values in them compare equal."""

import numbers
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...data.arrays import Numbers, read_array, read_numbers
from ...errors import Problem, shown
from ...stats.precision import Precision

_FLOAT32 = Precision.of(np.float32)
_INDEPENDENT = "so the test cannot fail; draw the two independently, as from one rng in turn"
# Independent samples with this many different draws are never equal, even when sorted.
_MANY_VALUES = 100


class Pair(NamedTuple):
    """Two samples of numbers, rows or matrices, with one shape and one dtype."""

    first: NDArray[Any]
    second: NDArray[Any]
    # The relative spacing of the floats that they were rounded to; 0 for integers.
    step: float = 0.0
    # The largest share of a sample that this rounding merged into one value, in any coordinate.
    merged: float = 0.0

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


def split_independent(returned: Any, wanted: str) -> tuple[Any, Any]:
    """As `split_pair`, for samples that must be drawn apart."""
    first, second = split_pair(returned, wanted)
    if first is second is not None:
        raise Problem(f"the two samples are one object, {_INDEPENDENT}")
    return first, second


def refuse_copies(one: NDArray[Any], other: NDArray[Any], *read: Numbers) -> None:
    """Samples with few different values may be equal by chance, unless `read` is one buffer."""
    if np.array_equal(one, other) and (
        (read and np.shares_memory(read[0].stored, read[1].stored))
        or len(np.unique(one, axis=0)) >= min(_MANY_VALUES, max(len(one), 20))
    ):
        raise Problem(f"the two samples are equal, value for value, {_INDEPENDENT}")


def as_draws(sample: Any, n: int, what: str) -> Any:
    """A mapping from outcomes to their counts becomes a list."""
    if not isinstance(sample, Mapping):
        return sample
    if (total := draw_count(sample, what)) != n:
        raise Problem(f"the counts of the {what} add up to {total:,}; return exactly n={n:,}")
    return list(Counter(sample).elements())


def draw_count(sample: Any, what: str) -> int:
    if not isinstance(sample, Mapping):
        return len(sample if isinstance(sample, list | tuple) else read_array(sample, None, what))
    if not all(isinstance(count, int | np.integer) and count >= 0 for count in sample.values()):
        raise Problem(f"the {what} are {shown(sample)}; return a list, an array or whole counts")
    return int(sum(sample.values()))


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
    array = read_array(sample, n, what)
    if array.dtype.kind == "c":
        sample = np.stack([array.real, array.imag], axis=-1)
    return read_numbers(sample, n, what)


def matched(first: Numbers, second: Numbers, what: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The values of both, in one shape. `what` names the second."""
    one, other = first.values, second.values
    if one.size != other.size or (one.shape != other.shape and min(one.ndim, other.ndim) > 2):
        raise Problem(f"the {what} have shape {other.shape}; give shape {one.shape}")
    shape = max(one.shape, other.shape, key=len)
    return one.reshape(shape), other.reshape(shape)


def aligned(first: Numbers, second: Numbers, what: str) -> Pair:
    """Both at the coarser of their precisions. `what` names the second."""
    one, other = matched(first, second, what)
    formats = list(filter(None, (first.precision, second.precision)))
    if not formats:
        return Pair(*_as_integers(one, other))
    # Of float16 and bfloat16, one has the narrower range and the other the fewer digits.
    eps, tiny, largest = zip(*formats, strict=True)
    coarser = Precision(max(eps), max(tiny), min(largest))
    short = _rounded(one, first.precision, coarser), _rounded(other, second.precision, coarser)
    return Pair(*short, coarser.eps, max(_merged(one, short[0]), _merged(other, short[1])))


def _as_integers(one: NDArray[Any], other: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    dtype = np.result_type(one.dtype, other.dtype, np.uint8)
    # For int64 with uint64 NumPy chooses floats, which would round large integers.
    if dtype.kind == "f" and min(one.min(), other.min()) >= 0:
        dtype = np.dtype(np.uint64)
    return one.astype(dtype, copy=False), other.astype(dtype, copy=False)


def _rounded(values: NDArray[Any], own: Precision | None, coarser: Precision) -> NDArray[Any]:
    if own != coarser and coarser >= _FLOAT32:
        # What is finite stays so, since an overflow in the other sample is a real difference.
        nearest = coarser.round(values) if coarser > _FLOAT32 else values.astype(np.float64)
        values = np.where(np.isinf(values), values, nearest.clip(-coarser.largest, coarser.largest))
    values = values.astype(np.float32 if coarser >= _FLOAT32 else np.float64)
    if coarser.tiny <= _FLOAT32.tiny:
        # Some libraries turn floats this small into 0 or the least normal one; others keep them.
        values[np.abs(values) <= coarser.tiny] = 0
    return values


def _merged(values: NDArray[Any], rounded: NDArray[Any]) -> float:
    n, most = len(values), 0
    for old, new in zip(values.reshape(n, -1).T, rounded.reshape(n, -1).T, strict=True):
        if old.dtype != new.dtype or (old != new).any():
            (old_starts, counts), (starts, totals) = _runs(old), _runs(new)
            # Rounding keeps the order, so each new value is a run of old ones.
            kept = np.maximum.reduceat(counts, old_starts.searchsorted(starts))
            most = max(most, int((totals - kept).max()))
    return most / n


def _runs(column: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where each value starts in the sorted column, and how often it occurs."""
    counts = np.unique(column, return_counts=True)[1]
    return counts.cumsum() - counts, counts
