"""Counting the trials of a pass-rate test, in constant memory."""

import os
import traceback
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from types import FrameType

import pytest

from ..model.errors import printable

FAILED_TRIAL = (AssertionError, pytest.fail.Exception)

_MOST_PLACES = 100
# Past this many, the messages of one assertion differ only in their values.
_MOST_MESSAGES = 4
_SHOWN = 5


@dataclass
class _Place:
    first: BaseException
    count: int = 0
    messages: Counter[str] = field(default_factory=Counter)


def _is_hidden(frame: FrameType) -> bool:
    return "__unittest" in frame.f_globals or "__tracebackhide__" in frame.f_code.co_varnames


def ends_the_test(error: BaseException) -> bool:
    """`pytest.xfail` and pytest-timeout raise the same class as `pytest.fail`."""
    return isinstance(error, pytest.xfail.Exception) or any(
        frame.f_globals.get("__name__") == "pytest_timeout"
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def make_subtests_plain(item: pytest.Function) -> None:
    """A subtest would swallow its trial's failure, and report it as the whole test's."""
    for owner, name in ((item.instance, "subTest"), (item.funcargs.get("subtests"), "test")):
        if hasattr(owner, name):
            setattr(owner, name, lambda *args, **kwargs: nullcontext())


class Tally:
    def __init__(self) -> None:
        self.passes = self.trials = 0
        self._places: dict[tuple[str, int], _Place] = {}

    def note_failure(self, error: BaseException) -> None:
        frames = list(traceback.walk_tb(error.__traceback__))
        frame, line = next((f for f in reversed(frames) if not _is_hidden(f[0])), frames[-1])
        where = frame.f_code.co_filename, line
        if where not in self._places and len(self._places) < _MOST_PLACES:
            self._places[where] = _Place(error)
        if place := self._places.get(where):
            place.count += 1
            if len(place.messages) <= _MOST_MESSAGES:
                place.messages[str(error).partition("\n")[0][:200] or type(error).__name__] += 1

    def failures_text(self, item: pytest.Function) -> str:
        """The commonest failed assertions, and one traceback."""
        if not self._places:
            return ""
        rows = []
        for (path, line), place in self._places.items():
            where = f"{os.path.basename(path)}:{line}"
            if len(place.messages) > _MOST_MESSAGES:
                rows.append((place.count, f"{where}: such as {next(iter(place.messages))}"))
            else:
                rows += [(count, f"{where}: {text}") for text, count in place.messages.items()]
        rows.sort(key=lambda row: -row[0])
        lines = [f"{count:>7,} x {printable(text)}" for count, text in rows[:_SHOWN]]
        commonest = max(self._places.values(), key=lambda place: place.count)
        info = pytest.ExceptionInfo.from_exception(commonest.first)
        trace = str(item.repr_failure(info)).encode(errors="backslashreplace").decode()
        return "\n".join(
            ["Commonest failed assertions:", *lines, "", "One failed trial:", trace.strip("\n")]
        )
