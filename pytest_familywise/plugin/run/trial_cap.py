"""`--familywise-max-trials`: the controller hands out trials to whoever runs tests."""

from ..messages import Messages

# A request crosses processes under xdist, so a long test asks for this share of what it has used.
_AHEAD_SHARE = 0.001


class TrialCap:
    """What the whole run may still spend."""

    def __init__(self, cap: int, messages: Messages):
        self._left = cap
        messages.listen("take trials", self._take)

    def _take(self, wanted: int) -> int:
        """Return how many trials are granted. A negative number gives some back."""
        granted = min(wanted, self._left)
        self._left -= granted
        return granted


class Allowance:
    """The trials that one test has been granted."""

    def __init__(self, cap: int | None, messages: Messages):
        self._cap, self._messages = cap, messages
        self._is_closed = False
        self._spent = self._left = 0

    def spend(self, wanted: int) -> int:
        """Return how many of the wanted trials may be made."""
        if self._is_closed or not self._cap:
            return 0 if self._is_closed else wanted
        if self._left < wanted:
            asked = wanted - self._left + int(_AHEAD_SHARE * self._spent)
            self._left += self._messages.send("take trials", asked, wait=True)
        granted = min(wanted, self._left)
        self._spent, self._left = self._spent + granted, self._left - granted
        return granted

    def close(self) -> None:
        """Give back what is left. Tasks that a timeout left on an event loop then get no more."""
        if self._left:
            self._messages.send("take trials", -self._left)
        self._left, self._is_closed = 0, True
