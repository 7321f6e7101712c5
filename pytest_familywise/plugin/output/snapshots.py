"""The JSON report of a run that has not ended, which is all that a killed run leaves."""

import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from ...atomic import replace_file
from ...engine.results import Run
from ...reports.json_report import JsonReport
from ...settings import Settings
from ..clock import real_seconds
from ..garbage import collector_paused
from ..verdict.verdicts import Verdicts
from .ticker import ticking

# A write is followed by a pause of 200 times its length, or 3 seconds if that is less.
_PAUSE_PER_WRITE, _LONGEST_PAUSE, _TICK = 200, 3.0, 0.25


class Snapshots:
    """Keeps the JSON report up to date until the final one is written."""

    def __init__(self, path: Path, verdicts: Verdicts, report: JsonReport, identity: str):
        """Writes the first. Raises OSError."""
        self._path, self._verdicts, self._report, self._identity = path, verdicts, report, identity
        self._lock, self._ticking = threading.Lock(), ExitStack()
        self._written_changes, self._due = 0, 0.0
        self._write()

    def _write(self) -> None:
        started, verdicts = real_seconds(), self._verdicts
        count, changed = verdicts.change_count(), verdicts.changed_since(self._written_changes)
        tests = verdicts.family_tests(changed), verdicts.repeated_tests()
        run = Run(verdicts.settings, self._identity, False, None, *tests)
        try:
            replace_file(self._path, self._report.updated(run))
            self._written_changes = count
        finally:
            self._due = started + min(_PAUSE_PER_WRITE * (real_seconds() - started), _LONGEST_PAUSE)

    def _is_behind(self) -> bool:
        return real_seconds() >= self._due and self._written_changes < self._verdicts.change_count()

    def _keep_up(self) -> None:
        # The final write reports any lasting error.
        with self._lock, suppress(OSError):
            # Asked under the lock, since the other thread may just have written.
            if self._is_behind():
                self._write()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        self._ticking.enter_context(ticking(_TICK, self._keep_up))

    def stop(self) -> None:
        """Not before the final write: other plugins can be slow to end the session, or hang."""
        self._ticking.close()

    def pytest_runtest_logstart(self) -> None:
        # A test that hangs in C code may keep the thread from running.
        if self._is_behind():
            with collector_paused():
                self._keep_up()


def void_old_report(path: Path) -> None:
    """First of all, so that a run that cannot even start leaves no older, green report."""
    if path.is_file():
        with suppress(OSError):
            replace_file(path, JsonReport().whole(Run(Settings(0), "", False, None, [], [])))
