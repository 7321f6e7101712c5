"""A live count after the test's name, on a terminal."""

import os
import sys
import time
from contextlib import nullcontext

import pytest

_PAUSE = 0.25
# Save the cursor, write without wrapping, erase what was there, and come back.
_IN_PLACE = "\x1b7\x1b[?7l{}\x1b[K\x1b[?7h\x1b8"


class Progress:
    def __init__(self, config: pytest.Config):
        self._config = config
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        self.live = bool(terminal and terminal.isatty) and os.environ.get("TERM") != "dumb"
        self._due = 0.0
        self._showing = False

    def start(self) -> None:
        self._due = time.monotonic() + _PAUSE

    def show(self, done: int, total: int, noun: str) -> None:
        if self.live and (now := time.monotonic()) >= self._due:
            self._due, self._showing = now + _PAUSE, True
            self._write(f" {done:,}/{total:,} {noun}")

    def clear(self) -> None:
        if self._showing:
            self._showing = False
            self._write("")

    def _write(self, text: str) -> None:
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            terminal = sys.__stdout__ or sys.stdout
            terminal.write(_IN_PLACE.format(text))
            terminal.flush()
