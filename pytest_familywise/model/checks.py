"""The p-values that one call of a test hands in, in whatever shape."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .arguments import as_number
from .errors import CannotFail, Problem, printable, shown
from .evidence import Finding
from .floors import Floor, resampling_floor


class Checks:
    """Keeps only the count and the smallest, which is all that Bonferroni needs."""

    def __init__(self, known_floors: Mapping[float, Floor]):
        self._known_floors = known_floors
        self.count = 0
        self.smallest = math.inf
        self.culprit = ""
        self.floor = Floor(0.0)
        self.explain: Callable[[], Finding] | None = None

    @property
    def pvalue(self) -> float:
        return min(1.0, self.count * self.smallest) if self.count else 1.0

    def add(self, value: Any, label: str) -> None:
        """Raises Problem unless `value` is one or more p-values."""
        if hasattr(value, "pvalue"):
            self._raise_floor(resampling_floor(value))
            value = value.pvalue
        if value is None or isinstance(value, (float, str, bytes, numbers.Real)):
            self._add_number(value, label)
        elif hasattr(value, "_fields"):
            raise Problem(_no_pvalue_field(value, label))
        elif isinstance(value, list | tuple):
            self._add_all([(f"{label}[{i}]", v) for i, v in enumerate(value)], label)
        elif hasattr(value, "items"):
            self._add_all([(f"{label}[{shown(k)}]", v) for k, v in value.items()], label)
        elif hasattr(value, "__array__"):
            self._add_array(np.asanyarray(value), label)
        else:
            self._add_number(value, label)

    def absorb(self, other: "Checks") -> None:
        self.count += other.count
        self._raise_floor(other.floor)
        if other.smallest < self.smallest:
            self.smallest, self.culprit = other.smallest, other.culprit

    def check_floor(self, level: float) -> None:
        if self.count and self.floor.value * self.count > level:
            raise CannotFail(self.floor.complaint(level / self.count))

    def _raise_floor(self, floor: Floor | None) -> None:
        if floor and floor.value > self.floor.value:
            self.floor = floor

    def _add_all(self, parts: list[tuple[str, object]], label: str) -> None:
        if not parts:
            raise Problem(f"{label} is empty; it must hold at least one p-value")
        for part_label, part in parts:
            self.add(part, part_label)

    def _add_array(self, array: Any, label: str) -> None:
        if array.dtype.kind not in "fiu" or not array.size or not array.ndim:
            self.add(None if np.ma.is_masked(array) else array.tolist(), label)
            return
        values = np.ma.filled(array.astype(float), np.nan)
        invalid = ~((values >= 0) & (values <= 1))
        flat = invalid.argmax() if invalid.any() else values.argmin()
        index = ", ".join(map(str, np.unravel_index(flat, values.shape)))
        self._add_number(float(values.flat[flat]), f"{label}[{index}]")
        self.count += values.size - 1

    def _add_number(self, value: object, label: str) -> None:
        if not 0 <= (pvalue := as_number(value)) <= 1:
            raise Problem(_not_a_pvalue(value, label))
        self.count += 1
        self._raise_floor(self._known_floors.get(pvalue))
        if pvalue < self.smallest:
            self.smallest, self.culprit = pvalue, printable(label)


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
            f"{label} is an {name}, which has no p-value; "
            "use dist=, scipy.stats.kstest or scipy.stats.cramervonmises instead"
        )
    return f"{label} is a {name} with no .pvalue; hand in the field that holds the p-value"
