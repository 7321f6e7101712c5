"""Reading what each trial gave, as a score from 0 (the worst) to 1 (the best)."""

import heapq
import math
import os
import traceback
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from types import FrameType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...data.sample import Form, Sample, allowed_range, read_sample
from ...errors import Problem, shown
from ...stats.precision import FLOAT64
from ..arguments import as_number
from ..bounds import Scale

# How many of the worst trials, worst cases and commonest assertions a failure lists.
LISTED = 5
LONGEST_MESSAGE = 4000
# Past this many, the messages of one assertion differ only in their values.
_MOST_MESSAGES = 4
# So many equal scores are worth a note. Good code often gives the best score every time.
_MANY_ALIKE, _MANY_PERFECT = 12, 100
_MANY_OUTCOMES = (
    "for several trials in one call give batch=, and for one pass over a fixed data set use "
    'test="benchmark"'
)


class FailedTrial(NamedTuple):
    """What stands for the return value of a trial whose assertion failed."""

    # None for a false outcome in a batch.
    error: BaseException | None = None
    # Makes the text of the error's traceback.
    render: Callable[[BaseException], str] = repr


class TrialOutcomes(ABC):
    """The outcomes of one test's trials, in constant memory."""

    # Whether a failed assertion is one failed trial, and not the end of the test.
    counts_assertions: ClassVar[bool] = False

    def __init__(self) -> None:
        self.count = 0
        # The sums of the scores and of their squares.
        self.total = self.squares = 0.0
        # Whether any two trials had different outputs.
        self.varied = False
        self._first: object = None

    @abstractmethod
    def add(self, returned: Any, case: int | None) -> float:
        """Count one trial, and return its score. Raises Problem if the value is unusable."""

    def _tally(self, output: object, score: float) -> float:
        if not self.count:
            self._first = output
        self.varied |= output != self._first
        self.count += 1
        self.total += score
        self.squares += score * score
        return score

    @abstractmethod
    def split(self, returned: Any, size: int) -> list[Any]:
        """Return what `add` takes for each trial of a batch. Raises Problem."""

    @abstractmethod
    def summary(self, mean: float, count: int) -> str:
        """Return some trials in words, from their mean score."""

    def are_suspiciously_alike(self) -> bool:
        """Whether many trials all returned the very same output."""
        return False

    def failures(self) -> list[tuple[int, str, str]]:
        """Return the commonest failed assertions: how many, where, and the message."""
        return []

    def worst(self, below: float) -> list[tuple[str, int | None]]:
        """Return words and the case for the worst trials, of those that scored under `below`."""
        return []

    def traceback(self) -> str:
        """Return the traceback of one typical failed trial, if there is one."""
        return ""


def _read_batch(returned: Any, size: int, width: int, wanted: str) -> Sample:
    """Return a batch as `size` rows of `width` numbers. Raises Problem."""
    fix = f"return a list or array with {wanted} for each of its {size:,} trials"
    if isinstance(returned, Mapping) or not _is_several(returned):
        raise Problem(f"a batch returned {shown(returned)}; {fix}")
    sample = read_sample(returned, Form(), what="outcomes of a batch")
    if (sample.size, sample.width) != (size, width):
        raise Problem(f"a batch returned outcomes of shape {sample.values.shape}; {fix}")
    return sample


def _is_several(value: Any) -> bool:
    shape = getattr(value, "shape", None)
    if isinstance(shape, tuple):
        return shape != ()
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _unusable(returned: Any, message: str) -> Problem:
    return Problem(f"{message}; {_MANY_OUTCOMES}" if _is_several(returned) else message)


@dataclass
class _Assertion:
    """One line that asserts, and its failures."""

    first: BaseException
    render: Callable[[BaseException], str]
    count: int = 0
    messages: Counter[str] = field(default_factory=Counter)


class Passes(TrialOutcomes):
    """Trials that assert, and return nothing. A batch returns a bool for each."""

    counts_assertions = True

    def __init__(self) -> None:
        super().__init__()
        self._assertions: dict[tuple[str, int], _Assertion] = {}

    def add(self, returned: object, case: int | None) -> float:
        if returned is None:
            return self._tally(True, 1.0)
        if not isinstance(returned, FailedTrial):
            raise _unusable(
                returned,
                f"a trial returned {shown(returned)}, which would count as a pass; "
                "use assert, and return nothing",
            )
        if returned.error is not None:
            self._add_failure(returned.error, returned.render)
        return self._tally(False, 0.0)

    def _add_failure(self, error: BaseException, render: Callable[[BaseException], str]) -> None:
        frames = list(traceback.walk_tb(error.__traceback__))
        visible = [each for each in frames if not _is_hidden(each[0])] or frames
        where = (visible[-1][0].f_code.co_filename, visible[-1][1]) if visible else ("", 0)
        assertion = self._assertions.setdefault(where, _Assertion(error, render))
        assertion.count += 1
        if len(assertion.messages) <= _MOST_MESSAGES:
            assertion.messages[_message(error)] += 1

    def split(self, returned: Any, size: int) -> list[Any]:
        outcomes = _read_batch(returned, size, 1, "True or False").rows[:, 0].tolist()
        for outcome in outcomes:
            if outcome not in (0, 1):
                raise Problem(
                    f"a batch gave the outcome {shown(outcome)}; return True or False for each "
                    'trial, or use test="score"'
                )
        return [None if outcome else FailedTrial() for outcome in outcomes]

    def summary(self, mean: float, count: int) -> str:
        return f"{round(mean * count):,} of {count:,} trials passed"

    def failures(self) -> list[tuple[int, str, str]]:
        rows = []
        for (path, line), assertion in self._assertions.items():
            where = f"{os.path.basename(path)}:{line}"
            if len(assertion.messages) > _MOST_MESSAGES:
                rows.append((assertion.count, where, f"such as {next(iter(assertion.messages))}"))
            else:
                rows += [(count, where, text) for text, count in assertion.messages.items()]
        return sorted(rows, key=lambda row: -row[0])[:LISTED]

    def traceback(self) -> str:
        if not self._assertions:
            return ""
        assertion = max(self._assertions.values(), key=lambda assertion: assertion.count)
        return _encodable(assertion.render(assertion.first)).strip("\n")


def _is_hidden(frame: FrameType) -> bool:
    return "__unittest" in frame.f_globals or "__tracebackhide__" in frame.f_code.co_varnames


def _message(error: BaseException) -> str:
    # pytest adds the values of the failed expression after the user's own message.
    text = str(error).partition("\nassert ")[0]
    return _encodable(text[:LONGEST_MESSAGE]) or type(error).__name__


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


class Scores(TrialOutcomes):
    """Trials that each return a bool, or a number within the bounds."""

    def __init__(self, scale: Scale):
        super().__init__()
        self._scale = scale
        self._low, self._high = scale.bounds
        self._span = scale.best - scale.worst
        # A heap of minus the score, minus the trial's number, the output and the case.
        self._worst: list[tuple[float, int, object, int | None]] = []

    def add(self, returned: Any, case: int | None) -> float:
        output, score = self._read(returned)
        heapq.heappush(self._worst, (-score, -self.count - 1, output, case))
        if len(self._worst) > LISTED:
            heapq.heappop(self._worst)
        return self._tally(output, score)

    def _read(self, returned: Any) -> tuple[object, float]:
        """Return the output as plain numbers or bools, and its score."""
        value = self._number(returned)
        return value, (value - self._scale.worst) / self._span

    def _number(self, value: Any) -> float:
        number = _as_plain(value)
        if self._low <= number <= self._high:
            return number
        if math.isnan(number):
            message = f"a trial gave {shown(value)} as a score; return a bool or a number"
            raise _unusable(value, message)
        return self._within_bounds(read_sample([value]))[0][0]

    def _within_bounds(self, sample: Sample) -> list[list[float]]:
        """Return the rows, with what rounding carried past a bound put back on it."""
        rows = sample.rows.astype(float)
        low, high = allowed_range(self._low, self._high, sample.precision or FLOAT64)
        outside = rows[(rows < low) | (rows > high)]
        if outside.size:
            raise Problem(
                f"a trial gave the score {float(outside[0])!r}, which is outside "
                f"bounds=({self._low:.10g}, {self._high:.10g}); widen them, or clip the score "
                "to them"
            )
        kept = sample.rows if sample.rows.dtype == bool else np.clip(rows, self._low, self._high)
        return list(kept.tolist())

    def split(self, returned: Any, size: int) -> list[Any]:
        return [row[0] for row in self._within_bounds(_read_batch(returned, size, 1, "a score"))]

    def summary(self, mean: float, count: int) -> str:
        return f"mean score {self._scale.value(mean):.4g} in {_trials(count)}"

    def are_suspiciously_alike(self) -> bool:
        best = self._scale.best
        many = _MANY_PERFECT if self._first in (best, (best, best)) else _MANY_ALIKE
        return self.count >= many and not self.varied

    def worst(self, below: float) -> list[tuple[str, int | None]]:
        return [
            (f"trial {-number:,} gave {output}", case)
            for score, number, output, case in sorted(self._worst, reverse=True)
            if -score < below
        ]


class Pairs(Scores):
    """Trials that each return the reference's score, then the candidate's. A tie scores 0.5."""

    def _read(self, returned: Any) -> tuple[object, float]:
        is_pair = isinstance(returned, tuple | list) and len(returned) == 2
        if not (is_pair or getattr(returned, "shape", None) == (2,)):
            message = (
                f"a trial returned {shown(returned)}; return two scores, the reference's first"
            )
            raise _unusable(returned, message)
        old, new = self._number(returned[0]), self._number(returned[1])
        return (old, new), (1 + (new - old) / self._span) / 2

    def split(self, returned: Any, size: int) -> list[Any]:
        # In a batch of two, `return old, new` has the right shape and the wrong meaning.
        if isinstance(returned, tuple) and not all(isinstance(part, tuple) for part in returned):
            raise Problem(
                f"a batch returned {shown(returned)}; return one pair for each trial, as in "
                "list(zip(reference_scores, new_scores))"
            )
        sample = _read_batch(returned, size, 2, "a pair of scores, the reference's first,")
        return self._within_bounds(sample)

    def summary(self, mean: float, count: int) -> str:
        return f"mean change {(2 * mean - 1) * self._span:+.4g} in {_trials(count)}"


def _as_plain(value: Any) -> float:
    """Return a score as a bool or a float, or NaN if it is no number."""
    plain = value.item() if getattr(value, "shape", None) == () else value
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        return math.nan
    if isinstance(plain, bool | float):
        return plain
    return float(plain) if isinstance(plain, Decimal) else as_number(plain)


def _trials(count: int) -> str:
    return "1 trial" if count == 1 else f"{count:,} trials"
