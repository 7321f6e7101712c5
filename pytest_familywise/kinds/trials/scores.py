"""Trials that return a score, or a pair of them."""

import heapq
import math
from decimal import Decimal
from typing import Any, NamedTuple

from ...errors import Problem, shown
from ..arguments import Arguments, as_number
from .cases import Cases
from .outcomes import LONG_TEST, Outcomes

_LISTED = 5
# How far rounding may carry a score past its bounds, as a share of their width.
_ROUNDING = 1e-6
_PLAIN = (bool, float)
# A perfect mark every time is what good code gives, so it takes more to be worth a note.
_LONG_PERFECT_TEST = 100


class Scale(NamedTuple):
    """Maps users' values to scores from 0 (the worst) to 1 (the best), and back."""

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
    try:
        low, high = map(as_number, arguments.given.get("bounds", (0, 1)))
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 < high - low < 1e150:
        arguments.refuse_value("bounds", "two numbers (low, high), low < high, under 1e150 apart")
        arguments.raise_problems()
    return Scale(high, low) if lower_is_better else Scale(low, high)


def _as_float(value: Any) -> float:
    """Unlike a marker's arguments, scores may be bools. Raises Problem."""
    if isinstance(value, _PLAIN):
        return float(value)
    plain = value.item() if getattr(value, "shape", None) == () else value
    number = float(plain) if isinstance(plain, bool | Decimal) else as_number(plain)
    # A masked value has an item, but equals nothing.
    if math.isnan(number) or (plain is not value and not value == plain):
        raise Problem(f"a trial gave {shown(value)} as a score; return a bool or a number")
    return number


class Scores(Outcomes):
    """Trials that each return a bool, or a number within the bounds."""

    def __init__(self, scale: Scale):
        super().__init__()
        self._scale = scale
        self._low, self._high = scale.bounds
        self._origin, self._span = scale.worst, scale.best - scale.worst
        self._total = self._squares = 0.0
        # A heap of minus the score, minus the trial's number, the output and the case.
        self._worst: list[tuple[float, int, object, str]] = []
        self._listed_below = math.inf
        self._first: object = None
        self._all_same = True

    def _number(self, value: Any) -> float:
        number = value if type(value) is float else _as_float(value)
        if self._low <= number <= self._high:
            return number
        if math.isnan(number):
            raise Problem("a trial gave nan as a score; return a bool or a number")
        inside = min(max(number, self._low), self._high)
        if abs(number - inside) > _ROUNDING * abs(self._span):
            raise Problem(
                f"a trial gave the score {number!r}, which is outside bounds=({self._low:.10g}, "
                f"{self._high:.10g}); widen them, or clip the score to them"
            )
        return inside

    def _read(self, returned: Any) -> tuple[object, float]:
        """The output as plain numbers, and its score."""
        value = self._number(returned)
        return value, (value - self._origin) / self._span

    def add(self, returned: Any, cases: Cases | None) -> float:
        output, score = self._read(returned)
        self.count += 1
        self._total += score
        self._squares += score * score
        if score < self._listed_below:
            self._list(score, output, cases)
        if self._all_same:
            self._first = output if self.count == 1 else self._first
            self._all_same = output == self._first
        return score

    def _list(self, score: float, output: object, cases: Cases | None) -> None:
        case = f", for case {shown(cases.current)}" if cases else ""
        push = heapq.heappush if len(self._worst) < _LISTED else heapq.heapreplace
        push(self._worst, (-score, -self.count, output, case))
        if len(self._worst) == _LISTED:
            self._listed_below = -self._worst[0][0]

    def sums(self) -> tuple[float, float]:
        return self._total, self._squares

    def looks_cached(self) -> bool:
        best = self._scale.best
        long = _LONG_PERFECT_TEST if self._first in (best, (best, best)) else LONG_TEST
        return self._all_same and self.count >= long

    def summary(self, mean: float, count: int) -> str:
        return f"mean score {self._scale.value(mean):.4g} in {count:,} trial" + "s" * (count > 1)

    def worst(self, below: float) -> list[str]:
        return [
            f"trial {-number:,} gave {output}{case}"
            for score, number, output, case in sorted(self._worst, reverse=True)
            if -score < below
        ]


class Pairs(Scores):
    """Trials that each return the reference's score, then the candidate's. A tie scores 0.5."""

    def _read(self, returned: Any) -> tuple[object, float]:
        is_pair = isinstance(returned, (tuple, list)) and len(returned) == 2
        if not (is_pair or getattr(returned, "shape", None) == (2,)):
            raise Problem(
                f"a trial returned {shown(returned)}; return two scores, the reference's first"
            )
        old, new = self._number(returned[0]), self._number(returned[1])
        return (old, new), (1 + (new - old) / self._span) / 2

    def summary(self, mean: float, count: int) -> str:
        change = (2 * mean - 1) * self._span
        return f"mean change {change:+.4g} in {count:,} trial" + "s" * (count > 1)
