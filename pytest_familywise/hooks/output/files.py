"""The files that a run was asked for: the JSON report, the Markdown summary and pictures."""

import importlib.util
import json
import os
import tempfile
import threading
from collections.abc import Generator
from contextlib import nullcontext, suppress
from pathlib import Path
from time import perf_counter

import pytest

from ...atomic import replace_file
from ...model.results import Run
from ...model.settings import Settings
from ...reports.json_report import JsonReport
from ...reports.markdown import append_markdown
from ...reports.matrix import Matrix
from ...reports.stored import stored_run
from ..garbage import collector_paused
from ..verdict.verdicts import Verdicts
from .ticker import ticking

# The report is rewritten as often as a fiftieth of the time allows, and never later than this.
_PAUSE_PER_WRITE, _LONGEST_PAUSE, _TICK = 50, 3.0, 0.25
_CUT_SHORT = (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)


class Files:
    """Keeps the JSON report up to date during the run, and writes the rest at its end."""

    def __init__(self, verdicts: Verdicts):
        """Refuses now what would otherwise be lost after the whole run."""
        self._verdicts, settings = verdicts, verdicts.settings
        self._report, self._identity = JsonReport(), os.urandom(8).hex()
        self._session: pytest.Session | None = None
        self._interrupted = False
        self._lock = threading.Lock()
        self._written_changes, self._due = -1, 0.0
        # For the terminal.
        self.notes: list[str] = []
        problems = []
        if settings.plots and not importlib.util.find_spec("matplotlib"):
            problems.append("--familywise-plots needs the [plot] extra: pip install matplotlib")
        for flag, path, probe in (
            ("--familywise-json", settings.json, self._start_json),
            ("--familywise-markdown", settings.markdown, _probe_file),
            ("--familywise-plots", settings.plots, _probe_folder),
        ):
            try:
                if path:
                    probe(path)
            except OSError as error:
                problems.append(f"{flag}: cannot write to {path} ({error}); choose another path")
        if problems:
            raise pytest.UsageError(*(f"familywise: {problem}" for problem in problems))

    def _run(self, exit_code: int | None = None) -> Run:
        verdicts = self._verdicts
        complete = exit_code is not None and not self._interrupted and verdicts.all_ran()
        tests = verdicts.family_tests(), verdicts.repeated_tests()
        return Run(verdicts.settings, self._identity, complete, exit_code, *tests)

    def _start_json(self, path: Path) -> None:
        _probe_file(path)
        self._write_snapshot(path)

    def _write_snapshot(self, path: Path) -> None:
        # A pipe or a device gets only the final report.
        if path.is_file():
            started, changes = perf_counter(), self._verdicts.changes
            replace_file(path, self._report.text(self._run()))
            pause = min(_PAUSE_PER_WRITE * (perf_counter() - started), _LONGEST_PAUSE)
            self._written_changes, self._due = changes, started + pause

    def _is_behind(self) -> bool:
        return self._written_changes != self._verdicts.changes and perf_counter() >= self._due

    def _keep_up(self) -> None:
        # The final write reports any lasting error.
        with self._lock, suppress(OSError):
            # Asked under the lock, since the other thread may just have written.
            if (path := self._verdicts.settings.json) and self._is_behind():
                self._write_snapshot(path)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        with ticking(_TICK, self._keep_up) if self._verdicts.settings.json else nullcontext():
            return (yield)

    def pytest_runtest_logstart(self) -> None:
        # A test that hangs in C code may keep the thread from running.
        if self._verdicts.settings.json and self._is_behind():
            with collector_paused():
                self._keep_up()

    def pytest_keyboard_interrupt(self) -> None:
        self._interrupted = True

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self._session = session
        stopped = session.shouldfail or session.shouldstop or session.config.option.collectonly
        self._interrupted |= bool(stopped) or exitstatus in _CUT_SHORT
        if folder := self._verdicts.settings.plots:
            from .plots import save_plots

            self.notes += save_plots(folder, self._verdicts.family_tests())

    @collector_paused()
    def pytest_unconfigure(self) -> None:
        # Only now is the exit code final: plugins change it at the end of the session.
        settings, session = self._verdicts.settings, self._session
        if not session or not (settings.json or settings.markdown):
            return
        report = self._report.text(self._run(int(session.exitstatus)))
        for path, write in ((settings.json, replace_file), (settings.markdown, _write_markdown)):
            try:
                if path:
                    write(path, report)
            except OSError as error:
                print(f"familywise: could not write {path}: {error}")
                session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR


def void_old_report(path: Path) -> None:
    """First of all, so that a run that cannot even start leaves no older, green report."""
    if path.is_file():
        with suppress(OSError):
            replace_file(path, JsonReport().text(Run(Settings(0), "", False, None, [], [])))


def _write_markdown(path: Path, report: str) -> None:
    append_markdown(path, Matrix([stored_run(json.loads(report))], []))


def _probe_file(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.open("ab").close()


def _probe_folder(path: Path) -> None:
    path.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path).close()
