"""`bounds=`: the range that scores or samples lie in."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ..errors import Problem, shown
from .arguments import Arguments, as_number


class Scale(NamedTuple):
    """Maps users' values to scores from 0 (the worst) to 1 (the best), and back.

    >>> Scale(worst=10, best=0).score(2.5)
    0.75
    """

    worst: float = 0.0
    best: float = 1.0

    @property
    def width(self) -> float:
        return abs(self.best - self.worst)

    @property
    def bounds(self) -> tuple[float, float]:
        return min(self), max(self)

    @property
    def lower_is_better(self) -> bool:
        return self.best < self.worst

    def score(self, value: float) -> float:
        return (value - self.worst) / (self.best - self.worst)

    def value(self, score: float) -> float:
        return self.worst + score * (self.best - self.worst)


def read_bounds(
    value: Any, of: str = "", *, finite: bool = True, number: Callable[[Any], float] = as_number
) -> tuple[float, float]:
    """Return the ends of `bounds=`, each read by `number`. Raises Problem, with `of` in it."""
    try:
        low, high = map(number, value)
    except (TypeError, ValueError):
        low = high = math.nan
    # The square of the width must be a float too.
    if not (1e-150 < high - low < 1e150 or (high - low == math.inf and not finite)):
        wanted = "two numbers (low, high), low < high, under 1e150 apart"
        raise Problem(f"bounds={shown(value)}{of} must be {wanted}")
    return low, high


def read_scale(arguments: Arguments, lower_is_better: bool) -> Scale:
    """Return the scale that `bounds=` gives. Raises Problem."""
    low, high = read_bounds(arguments.given.get("bounds", (0, 1)))
    return Scale(high, low) if lower_is_better else Scale(low, high)
