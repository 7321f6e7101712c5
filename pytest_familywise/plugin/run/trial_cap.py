"""`--familywise-max-trials`: the controller hands out trials to whoever runs tests."""

import threading

from ..messages import Messages

# A request crosses processes under xdist, so a long test asks for this share of what it has used.
_BATCH_SHARE = 0.001


class TrialCap:
    """What the whole run may still spend."""

    def __init__(self, cap: int, messages: Messages):
        self._left = cap
        messages.listen("take trials", self._take)

    def _take(self, wanted: int) -> int:
        """A negative number gives trials back."""
        granted = min(wanted, self._left)
        self._left -= granted
        return granted


class Allowance:
    """The trials that one test has been granted."""

    def __init__(self, cap: int | None, messages: Messages):
        self.cap, self._messages = cap, messages
        self._closed = False
        self._spent = self._left = 0
        self._lock = threading.Lock()

    def spend(self) -> bool:
        """Whether one more call may be made."""
        with self._lock:
            if self._closed or not self.cap:
                return not self._closed
            if not self._left:
                wanted = 1 + int(_BATCH_SHARE * self._spent)
                self._left = self._messages.send("take trials", wanted, wait=True)
                if not self._left:
                    return False
            self._spent, self._left = self._spent + 1, self._left - 1
            return True

    def close(self) -> None:
        """Also stops the tasks that a timeout left on an event loop which outlives the test."""
        with self._lock:
            if self._left:
                self._messages.send("take trials", -self._left)
            self._left, self._closed = 0, True
