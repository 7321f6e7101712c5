"""The failed assertions of a test's trials, counted in constant memory."""

import os
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType
from typing import NamedTuple

_MOST_PLACES = 100
# Past this many, the messages of one assertion differ only in their values.
_MOST_MESSAGES = 4
_KEPT = 5
LONGEST_MESSAGE = 4000


class FailedTrial(NamedTuple):
    """What a check is given for a trial whose assertion failed."""

    error: BaseException
    # Makes pytest's traceback of an error.
    render: Callable[[BaseException], str]


@dataclass
class _Place:
    """One line that asserts, and its failures."""

    first: FailedTrial
    count: int = 0
    messages: Counter[str] = field(default_factory=Counter)


def _is_hidden(frame: FrameType) -> bool:
    return "__unittest" in frame.f_globals or "__tracebackhide__" in frame.f_code.co_varnames


class Failures:
    """Failed trials, grouped by the line that asserted and by its message."""

    def __init__(self) -> None:
        self._places: dict[tuple[str, int], _Place] = {}

    def add(self, trial: FailedTrial) -> None:
        frames = list(traceback.walk_tb(trial.error.__traceback__))
        frame, line = next((f for f in reversed(frames) if not _is_hidden(f[0])), frames[-1])
        where = frame.f_code.co_filename, line
        if where not in self._places and len(self._places) < _MOST_PLACES:
            self._places[where] = _Place(trial)
        if place := self._places.get(where):
            place.count += 1
            if len(place.messages) <= _MOST_MESSAGES:
                place.messages[_message(trial.error)] += 1

    def commonest(self) -> list[tuple[int, str, str]]:
        """How many, where, and the message."""
        rows = []
        for (path, line), place in self._places.items():
            where = f"{os.path.basename(path)}:{line}"
            if len(place.messages) > _MOST_MESSAGES:
                rows.append((place.count, where, f"such as {next(iter(place.messages))}"))
            else:
                rows += [(count, where, text) for text, count in place.messages.items()]
        return sorted(rows, key=lambda row: -row[0])[:_KEPT]

    def traceback(self) -> str:
        """Of the first failure at the commonest place."""
        if not self._places:
            return ""
        first = max(self._places.values(), key=lambda place: place.count).first
        return _encodable(first.render(first.error)).strip("\n")


def _message(error: BaseException) -> str:
    # pytest adds the values of the failed expression after the user's own message.
    text = str(error).partition("\nassert ")[0]
    return _encodable(text[:LONGEST_MESSAGE]) or type(error).__name__


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
