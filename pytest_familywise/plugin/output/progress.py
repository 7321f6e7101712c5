"""Signs of life between the calls of a long test: a live count on a terminal, or whole lines."""

import os
from collections.abc import Callable, Generator
from contextlib import suppress

import pytest

from ...errors import printable
from ..clock import real_seconds
from ..messages import MESSAGES, Messages
from .files import SNAPSHOTS

LIVE_PAUSE = 0.25
# CI services end a job that is silent for long.
LINE_PAUSE = 30.0
# Save the cursor, write without wrapping, erase what was there, and come back.
_IN_PLACE = "\x1b7\x1b[?7l{}\x1b[K\x1b[?7h\x1b8"


class Progress:
    """The progress of one test."""

    def __init__(self, item: pytest.Item, count: Callable[[], str]):
        self._item, self._count, self._messages = item, count, item.config.stash[MESSAGES]
        self._started = self._last_count = self._last_line = real_seconds()
        self._is_on_screen = False

    def show(self) -> None:
        """Show the count if that is due. This is called after every call of the test's body."""
        now = real_seconds()
        if now - self._last_count < LIVE_PAUSE:
            return
        self._last_count, count = now, self._count()
        if snapshots := self._item.config.stash.get(SNAPSHOTS, None):
            snapshots.write_if_due()
        if _is_terminal(self._item.config):
            self._is_on_screen = True
            self._messages.send("progress", _IN_PLACE.format(f" {count}"))
        elif now - self._last_line >= LINE_PAUSE:
            self._last_line = now
            state = ", ".join(filter(None, (f"{now - self._started:.0f} s", count)))
            line = f"familywise: {printable(self._item.nodeid)} is still running ({state})"
            self._messages.send("progress", f"\n{line}\n")

    def erase(self) -> None:
        if self._is_on_screen:
            self._messages.send("progress", _IN_PLACE.format(""))


def _is_terminal(config: pytest.Config) -> bool:
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    is_plain = os.environ.get("TERM") == "dumb" or hasattr(config, "workerinput")
    return bool(terminal and terminal.isatty and not is_plain)


class ProgressDisplay:
    """Writes progress to the real standard output, past pytest's capture."""

    def __init__(self, config: pytest.Config, messages: Messages):
        self._config = config
        self._output: int | None = None
        messages.listen("progress", self._write)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        if not self._config.pluginmanager.has_plugin("terminalreporter"):
            return (yield)
        # Between tests, pytest's capture is suspended.
        self._output = output = os.dup(1)
        try:
            return (yield)
        finally:
            self._output = None
            os.close(output)

    def _write(self, text: str) -> None:
        if self._output is not None:
            with suppress(OSError):
                os.write(self._output, text.encode(errors="backslashreplace"))
