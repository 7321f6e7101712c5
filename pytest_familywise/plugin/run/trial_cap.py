"""`--familywise-max-trials`: the controller hands out trials to whoever runs tests."""

from ..messages import Messages


class TrialCap:
    """What the whole run may still spend."""

    def __init__(self, cap: int, messages: Messages):
        self._left = cap
        messages.listen("take trials", self._take)

    def _take(self, wanted: int) -> int:
        """Return how many trials are granted."""
        granted = min(wanted, self._left)
        self._left -= granted
        return granted


class Allowance:
    """Grants trials to one test."""

    def __init__(self, cap: int | None, messages: Messages):
        self._cap, self._messages = cap, messages
        # Tasks that a timeout left on an event loop get no more trials.
        self.is_closed = False

    def spend(self, wanted: int) -> int:
        """Return how many of the wanted trials may be made."""
        if self.is_closed:
            return 0
        return self._messages.send("take trials", wanted, wait=True) if self._cap else wanted
