"""Signs of life from a long test: a live count on a terminal, and whole lines elsewhere."""

from __future__ import annotations

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import suppress
from typing import TYPE_CHECKING

import pytest

from ...errors import printable
from ..clock import real_seconds
from ..collect.marked_test import MARKED_TEST
from ..messages import Messages
from .ticker import Ticker

if TYPE_CHECKING:
    from ..run.attempt import Attempt
    from ..run.runner import Runner

_LIVE_PAUSE = 0.25
# CI services end a job that is silent for long.
LINE_PAUSE = 30.0
# Save the cursor, write without wrapping, erase what was there, and come back.
_IN_PLACE = "\x1b7\x1b[?7l{}\x1b[K\x1b[?7h\x1b8"


class _Progress(ABC):
    """Watches the running test from a thread, so that its calls pay nothing."""

    def __init__(self, runner: Runner, messages: Messages, ticker: Ticker):
        self._runner, self._messages, self._ticker = runner, messages, ticker
        self._lock = threading.Lock()
        ticker.jobs.append(self._tick)
        ticker.is_needed = lambda: runner.attempt is not None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if MARKED_TEST in item.stash:
            self._ticker.wake()

    def _tick(self) -> None:
        with self._lock:
            attempt = self._runner.attempt
            if attempt and not attempt.call_ended:
                self._show(attempt, real_seconds(), attempt.procedure.progress())

    @abstractmethod
    def _show(self, attempt: Attempt, now: float, count: str) -> None: ...


class _LiveCount(_Progress):
    """Shows the count after the cursor, and erases it when the call ends."""

    _showing = False

    def _show(self, attempt: Attempt, now: float, count: str) -> None:
        if count and now - attempt.started >= _LIVE_PAUSE:
            self._showing = True
            self._messages.send("progress", _IN_PLACE.format(f" {count}"))

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.when == "call":
            with self._lock:
                if self._showing:
                    self._showing = False
                    self._messages.send("progress", _IN_PLACE.format(""))


class _Lines(_Progress):
    """Prints a whole line now and then."""

    _last_line = 0.0

    def _show(self, attempt: Attempt, now: float, count: str) -> None:
        if now - max(attempt.started, self._last_line) >= LINE_PAUSE:
            self._last_line = now
            state = ", ".join(filter(None, (f"{now - attempt.started:.0f} s", count)))
            line = f"familywise: {printable(attempt.item.nodeid)} is still running ({state})"
            self._messages.send("progress", f"\n{line}\n")


def progress_for(
    config: pytest.Config, runner: Runner, messages: Messages, ticker: Ticker
) -> _Progress:
    """Return the plugin that shows progress in this process."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    on_terminal = terminal and terminal.isatty and not hasattr(config, "workerinput")
    live = on_terminal and os.environ.get("TERM") != "dumb"
    return (_LiveCount if live else _Lines)(runner, messages, ticker)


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
