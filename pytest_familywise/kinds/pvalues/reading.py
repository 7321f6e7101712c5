"""The p-values that a test hands in, in whatever shape."""

import math
import numbers
from functools import reduce
from typing import Any

import numpy as np

from ...errors import Problem, printable, shown
from ..arguments import as_number
from ..result import Checked, Result, combined
from .scipy_flaws import corrected, floor_of, reached_floor


def read_pvalues(value: Any, label: str) -> Result:
    """Raises Problem unless `value` is one or more p-values."""
    if isinstance(value, Checked):
        return value.result._replace(label=printable(label))
    is_result = hasattr(value, "pvalue")
    found = _read_shape(corrected(value) if is_result else value, label)
    is_bare = not is_result and not isinstance(value, (list, tuple, dict))
    floor = floor_of(value) or (reached_floor(found.smallest) if is_bare else None)
    return found._replace(floor=floor) if floor else found


def _read_shape(value: Any, label: str) -> Result:
    if value is None or isinstance(value, (float, str, bytes, numbers.Real)):
        return _read_number(value, label)
    if hasattr(value, "_fields"):
        raise Problem(_no_pvalue_field(value, label))
    if isinstance(value, list | tuple):
        return _read_parts([(v, f"{label}[{i}]") for i, v in enumerate(value)], label)
    if hasattr(value, "items"):
        return _read_parts([(v, f"{label}[{shown(k)}]") for k, v in value.items()], label)
    if hasattr(value, "__array__"):
        return _read_array(np.asanyarray(value), label)
    return _read_number(value, label)


def _read_parts(parts: list[tuple[object, str]], label: str) -> Result:
    if not parts:
        raise Problem(f"{label} is empty; it must hold at least one p-value")
    return reduce(combined, (read_pvalues(*part) for part in parts))


def _read_array(array: Any, label: str) -> Result:
    if array.dtype.kind not in "fiu" or not array.size or not array.ndim:
        return read_pvalues(None if np.ma.is_masked(array) else array.tolist(), label)
    values = np.ma.filled(array.astype(float), np.nan)
    invalid = ~((values >= 0) & (values <= 1))
    flat = invalid.argmax() if invalid.any() else values.argmin()
    index = ", ".join(map(str, np.unravel_index(flat, values.shape)))
    return _read_number(float(values.flat[flat]), f"{label}[{index}]")._replace(checks=values.size)


def _read_number(value: object, label: str) -> Result:
    if not 0 <= (pvalue := as_number(value)) <= 1:
        raise Problem(_not_a_pvalue(value, label))
    return Result(pvalue, label=printable(label))


def _not_a_pvalue(value: object, label: str) -> str:
    if isinstance(value, bool):
        return f"{label} is {value}, a bool; hand in the p-value itself, not a comparison"
    if isinstance(value, str | bytes):
        return f"{label} is text, {shown(value)}; a p-value is a number from 0 to 1"
    if not isinstance(value, numbers.Real):
        return f"{label} is {shown(value)}; hand in a p-value, or a result with .pvalue"
    if math.isnan(number := as_number(value)):
        return f"{label} is NaN, not a p-value; look for empty, constant or NaN samples"
    return (
        f"{label} is {number!r}, outside [0, 1]; hand in the p-value, not the statistic "
        "(to return samples, add dist=)"
    )


def _no_pvalue_field(value: object, label: str) -> str:
    name = type(value).__name__
    if name == "AndersonResult":
        return (
            f"{label} is an {name}, which has no p-value; use dist= or scipy.stats.kstest instead"
        )
    return f"{label} is a {name} with no .pvalue; hand in the field that holds the p-value"
