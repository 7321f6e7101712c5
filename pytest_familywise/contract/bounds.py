"""`bounds=`: the range that scores or samples lie in."""

import math
from typing import NamedTuple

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


def read_scale(arguments: Arguments, lower_is_better: bool) -> Scale:
    """Return the scale that `bounds=` gives. Raises Problem."""
    try:
        low, high = map(as_number, arguments.given.get("bounds", (0, 1)))
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 < high - low < 1e150:
        arguments.refuse_value("bounds", "two numbers (low, high), low < high, under 1e150 apart")
        arguments.raise_problems()
    return Scale(high, low) if lower_is_better else Scale(low, high)
