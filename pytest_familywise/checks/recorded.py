"""What one test gives to `record`, from any thread."""

import threading
from collections.abc import Callable

from ..errors import Problem, printable
from .check import Look, Measurement, combined


class Recorded:
    """The recorded p-values of the look in progress, and those from outside the body."""

    def __init__(self, outside_look: Look):
        self._lock = threading.RLock()
        self._outside_look = outside_look
        self._count = 0
        self.look: Look | None = None
        self._in_look: Measurement | None = None
        # From fixtures, setUp and tearDown.
        self.outside: Measurement | None = None
        self._body_started = self.after_body = False
        # Whether this look recorded data with the marker's own claim, in place of returning it.
        self.has_own_claim = False
        # Kept, in case the caller swallows it or runs in another thread.
        self.refused: Problem | None = None

    def open_look(self, look: Look) -> None:
        self.look, self._in_look, self._count = look, None, 0
        self._body_started, self.has_own_claim = True, False

    def close_look(self) -> Measurement | None:
        with self._lock:
            self.look = None
            return self._in_look

    def abandon_look(self) -> None:
        """What it recorded still counts, since a fixture will not record again."""
        if found := self.close_look():
            self.outside = combined(self.outside, found)

    def add(self, measure: Callable[[Look, str], Measurement], label: object) -> None:
        """`measure` gets the look and a name for the value. Raises Problem."""
        with self._lock:
            self._count += 1
            name = f"record #{self._count}" if label is None else printable(str(label))
            look = self.look or self._outside_look
            try:
                found = measure(look._replace(stream=(look.stream, self._count)), name)
            except Problem as problem:
                self.refused = problem
                raise
            if self.look:
                self._in_look = combined(self._in_look, found)
            else:
                self.outside, self.after_body = combined(self.outside, found), self._body_started
