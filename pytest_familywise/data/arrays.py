"""From whatever a test returned to NumPy numbers or to counts of labels.

The functions raise Problem for what they cannot read. They never change the test's data.
"""

import datetime
import decimal
import math
import numbers
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import Problem, described, shown
from ..stats.precision import Precision

# Long arrays are read this many values at a time, which keeps temporary arrays small.
_BLOCK = 2**16
# The formats of JAX and PyTorch that NumPy lacks. A float32 holds each exactly.
_SHORT_FLOATS = {
    "bfloat16": Precision(2.0**-7, 2.0**-126, 255 * 2.0**120),
    "float8_e4m3fn": Precision(2.0**-3, 2.0**-6, 448.0),
    "float8_e5m2": Precision(2.0**-2, 2.0**-14, 57344.0),
}


class Numbers(NamedTuple):
    """Real numbers of any shape, none of them NaN, with the precision that they came in."""

    # The test's own memory, wherever that was an array.
    stored: NDArray[Any]
    # None for bools and integers.
    precision: Precision | None
    # Whether no NumPy type held them, so that they became the nearest float64.
    rounded: bool = False

    @property
    def values(self) -> NDArray[Any]:
        """In one of NumPy's own types. Only bfloat16 and the like are copied, to float32."""
        dtype = self.stored.dtype
        native = np.float32 if dtype.name in _SHORT_FLOATS else dtype.newbyteorder("=")
        return self.stored.astype(native, copy=False)


def read_numbers(returned: object, n: int | None = None, what: str = "samples") -> Numbers:
    """Bools, integers or floats. With `n`, the first axis must have that length."""
    array = read_array(returned, n, what)
    rounded = False
    if array.dtype == object:
        array, rounded = _from_objects(array, what)
    elif array.dtype == np.longdouble and array.itemsize > 8:
        array, rounded = array.astype(np.float64), True
    elif array.dtype == np.float64 and isinstance(returned, list | tuple):
        # NumPy makes floats of a list that mixes huge integers with other numbers.
        rounded = bool((np.abs(array) >= 2**53).any())
    if array.dtype.kind in "biu":
        return Numbers(array, None)
    first = returned[0] if isinstance(returned, list | tuple) else returned
    precision = _short_float(first) or _short_float(array)
    if not precision and array.dtype.kind != "f":
        raise Problem(f"the {what} have dtype {array.dtype}; return real numbers")
    if any(np.isnan(block).any() for block in blocks(array)):
        _refuse_missing(np.isnan(array), what, "NaN")
    return Numbers(array, precision or Precision.of(array.dtype), rounded)


def read_array(returned: object, n: int | None = None, what: str = "samples") -> NDArray[Any]:
    """An array of any dtype, with at least one axis and one value, and nothing masked."""
    try:
        array = _as_array(returned, what)
    except (TypeError, ValueError, RuntimeError) as error:
        raise Problem(f"the {what} are not an array of numbers: {described(error)}") from None
    if not array.ndim:
        wanted = f"its {what}" if n is None else f"its {n:,} {what}"
        form = "" if returned is None else "a list or array of "
        raise Problem(f"the test returned {shown(returned)}; return {form}{wanted}")
    _check_shape(array.shape, n, what)
    return array


def count_labels(returned: object, n: int | None = None, what: str = "samples") -> Counter[Any]:
    """How often each `label` occurs along the first axis. A row counts as a tuple."""
    if isinstance(returned, list | tuple):
        # NumPy would turn a list of mixed outcomes into text.
        _check_shape((len(returned),), n, what)
        return _count_objects(returned, what)
    array = read_array(returned, n, what)
    counts: Counter[Any] = Counter()
    if array.ndim == 1 and array.dtype.kind in "biufmM":
        parts = [np.unique(block, return_counts=True) for block in blocks(array, 16 * _BLOCK)]
        values, repeats = map(np.concatenate, zip(*parts, strict=True))
        distinct, index = np.unique(values, return_inverse=True)
        totals = np.bincount(index, repeats).astype(int).tolist()
        whole = array.dtype.kind in "biu"
        return Counter(
            dict(zip(distinct.tolist() if whole else map(label, distinct), totals, strict=True))
        )
    for block in blocks(array):
        counts.update(_count_objects(block if array.dtype.kind in "mM" else block.tolist(), what))
    return counts


def blocks(array: NDArray[Any], size: int = _BLOCK) -> Iterator[NDArray[Any]]:
    """Views of whole rows, with about `size` values in each."""
    rows = max(1, size * len(array) // array.size)
    return (array[start : start + rows] for start in range(0, len(array), rows))


def label(value: Any) -> Any:
    """One plain Python value for all the forms of an outcome, so that they hash alike."""
    if type(value) in (str, int):
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = _plain_time(value)
    elif getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        return label(value.to_numpy())
    elif isinstance(value, np.generic):
        value = value.item()
    elif hasattr(value, "__array__"):
        return label(tuple(array) if (array := _as_array(value, "labels")).ndim else array[()])
    if type(value) in (tuple, list):
        return tuple(map(label, value))
    if type(value) is datetime.date:
        return datetime.datetime.combine(value, datetime.time())
    # NaN equals nothing, but a dict finds the very same object.
    return math.nan if isinstance(value, float) and math.isnan(value) else value


def _plain_time(value: Any) -> object:
    """A datetime or a timedelta, unless Python's cannot hold it."""
    if np.isnat(value):
        return math.nan
    if value.dtype in ("m8", "m8[M]", "m8[Y]"):
        return value
    micro = value.astype(f"{value.dtype.kind}8[us]")
    return micro.item() if micro == value and not isinstance(micro.item(), int) else value


def _count_objects(outcomes: Any, what: str) -> Counter[Any]:
    counts: Counter[Any] = Counter()
    try:
        try:
            seen = Counter(outcomes)
        except TypeError:
            seen = Counter(map(label, outcomes))
        for outcome, count in seen.items():
            counts[label(outcome)] += count
    except TypeError as error:
        fix = "in place of a set or a dict, return a frozenset or a tuple"
        raise Problem(
            f"each of the {what} must be one outcome: {described(error)}; {fix}"
        ) from None
    return counts


def _short_float(value: object) -> Precision | None:
    return _SHORT_FLOATS.get(str(getattr(value, "dtype", "")).removeprefix("torch."))


def _as_array(value: Any, what: str) -> NDArray[Any]:
    if isinstance(value, list | tuple):
        if any(map(_needs_unwrapping, set(map(type, value)))):
            value = [_as_array(item, what) for item in value]
    elif isinstance(value, np.ma.MaskedArray):
        if np.ma.is_masked(value):
            _refuse_missing(np.ma.getmaskarray(value), what, "masked")
    elif hasattr(type(value), "detach"):
        # A PyTorch tensor gives NumPy neither its gradient's graph nor a bfloat16.
        value = value.detach()
        value = value.float() if _short_float(value) else value
    return np.asarray(value)


def _needs_unwrapping(kind: type) -> bool:
    return issubclass(kind, np.ma.MaskedArray) or hasattr(kind, "detach")


def _from_objects(array: NDArray[Any], what: str) -> tuple[NDArray[Any], bool]:
    """The numbers in an object array, and whether they had to be rounded."""
    items = array.ravel().tolist()
    for kind in set(map(type, items)):
        real = issubclass(kind, numbers.Real | decimal.Decimal | np.bool_)
        if not real or kind is np.timedelta64:
            example = next(item for item in items if type(item) is kind)
            raise Problem(f"the {what} include {shown(example)}; return real numbers")
    typed = np.array(items)
    if typed.dtype.kind in "biu" or typed.dtype in (np.float16, np.float32):
        return typed.reshape(array.shape), False
    floats = [_nearest_float(item) for item in items]
    return np.reshape(floats, array.shape), floats != items


def _nearest_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _check_shape(shape: tuple[int, ...], n: int | None, what: str) -> None:
    if n is not None and shape[0] != n:
        if len(shape) == 1:
            raise Problem(f"the test returned {shape[0]:,} {what}; return exactly n={n:,}")
        wanted = (n, *shape[:-1]) if shape[-1] == n else (n, *shape[1:])
        chains = " (for Markov chains, give their number as chains=)" * (
            shape[1] == n and what == "samples"
        )
        raise Problem(
            f"the {what} have shape {shape}; return one row for each, shape {wanted}{chains}"
        )
    if 0 in shape:
        raise Problem(f"the {what} are empty, with shape {shape}; return at least one value")


def _refuse_missing(missing: NDArray[np.bool_], what: str, state: str) -> None:
    index = ", ".join(map(str, np.unravel_index(missing.argmax(), missing.shape))) or "0"
    raise Problem(
        f"{np.count_nonzero(missing):,} of {missing.size:,} {what} are {state}, "
        f"the first at index {index}"
    )
