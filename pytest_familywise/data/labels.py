"""Labels: outcomes that need not be numbers, in one plain form and in one order."""

import datetime
import decimal
import math
import numbers
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..stats.precision import Precision

# The sorts of label, in their order.
NUMBER, TIME, TUPLE, TEXT, UNORDERED = range(5)
REAL = numbers.Real | decimal.Decimal | np.bool_


def label(value: Any) -> Any:
    """Return one plain Python value for all the forms of an outcome, so that they hash alike.

    Every way to write a missing value becomes None.

    >>> label([np.int8(1), np.str_("a"), float("nan")])
    (1, 'a', None)
    """
    if type(value) in (str, int) or value is None:
        return value
    if type(value) is float:
        return None if math.isnan(value) else value
    if value is np.ma.masked or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = _plain_time(value)
    elif getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        return label(value.to_numpy())
    elif isinstance(value, np.generic):
        value = value.item()
    elif hasattr(value, "__array__"):
        array = np.asarray(detached(value))
        return label(tuple(array) if array.ndim else array[()])
    if type(value) in (tuple, list):
        return tuple(map(label, value))
    if type(value) is datetime.date:
        return datetime.datetime.combine(value, datetime.time())
    if isinstance(value, float | decimal.Decimal) and math.isnan(value):
        return None
    return value


def detached(value: Any) -> Any:
    """Return a PyTorch tensor in a form that NumPy can read, and anything else as it is."""
    if not hasattr(type(value), "detach"):
        return value
    value = value.detach()
    if hasattr(value, "cpu"):
        value = value.cpu()
    return value.float() if short_float(value) else value


def short_float(value: object) -> Precision | None:
    """Return the format of floats that NumPy lacks, such as bfloat16. A float32 holds each."""
    dtype = getattr(value, "dtype", None)
    name = str(dtype).rpartition(".")[2]
    if "float" not in name or hasattr(np, name):
        return None
    # The library that defines the type knows its limits: PyTorch, or ml_dtypes for JAX.
    library = sys.modules[getattr(dtype, "type", type(dtype)).__module__]
    if library is np or not hasattr(library, "finfo"):
        return None
    limits = library.finfo(dtype)
    eps = float(limits.eps)
    # PyTorch's finfo gives half of the true step for one type, in which 1 + eps is then 1.
    if hasattr(value, "new_tensor") and float(value.new_tensor(1 + eps)) == 1:
        eps *= 2
    return Precision(eps, float(limits.tiny), float(limits.max))


def _plain_time(value: Any) -> object:
    """Return a datetime or a timedelta, unless Python's cannot hold the value."""
    if np.isnat(value):
        return None
    if value.dtype in ("m8", "m8[M]", "m8[Y]"):
        return value
    micro = value.astype(f"{value.dtype.kind}8[us]")
    return micro.item() if micro == value and not isinstance(micro.item(), int) else value


def order_key(one: Any) -> tuple[Any, ...]:
    """Return a label's sort, and its place within that sort.

    It depends on the label's value alone, so it cannot tell which sample gave the label.
    """
    if type(one) in (float, int):
        return NUMBER, one
    if isinstance(one, str):
        return TEXT, _written_number(one), one
    if isinstance(one, tuple):
        return TUPLE, *map(order_key, one)
    if isinstance(one, np.datetime64 | np.timedelta64):
        return TIME, int(one.astype(f"{one.dtype.kind}8[ns]").astype(np.int64))
    if isinstance(one, REAL):
        return NUMBER, one
    if isinstance(one, datetime.datetime):
        one -= datetime.datetime(1970, 1, 1, tzinfo=one.tzinfo and datetime.timezone.utc)
    if isinstance(one, datetime.timedelta):
        return TIME, one // datetime.timedelta(microseconds=1) * 1000
    return (UNORDERED,)


def _written_number(text: str) -> float:
    # NumPy turns numbers into text where they share an array with text.
    try:
        return min(math.inf, float(text))
    except ValueError:
        return math.inf


def _full_key(one: Any) -> tuple[Any, str]:
    key = order_key(one)
    return key, "" if key[0] < TUPLE else str(one)


def encode(outcomes: Iterable[Any]) -> tuple[NDArray[np.intp], tuple[Any, ...]]:
    """Return each outcome's index among the distinct labels, and those labels in order.

    Raises TypeError for an outcome that cannot be hashed.

    >>> codes, labels = encode(["b", None, 2, "b", float("nan")])
    >>> codes.tolist(), labels
    ([1, 2, 0, 1, 2], (2, 'b', None))
    """
    outcomes = list(outcomes)
    try:
        # Most outcomes repeat, and each is then made plain only once.
        plain = {outcome: label(outcome) for outcome in dict.fromkeys(outcomes)}
    except TypeError:
        outcomes = list(map(label, outcomes))
        plain = {outcome: outcome for outcome in outcomes}
    labels = tuple(sorted(dict.fromkeys(plain.values()), key=_full_key))
    places = {one: place for place, one in enumerate(labels)}
    codes = {outcome: places[one] for outcome, one in plain.items()}
    return np.fromiter(map(codes.__getitem__, outcomes), np.intp, len(outcomes)), labels
