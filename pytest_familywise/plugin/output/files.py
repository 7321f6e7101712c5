"""The files that a run was asked for: the JSON report, the Markdown summary and pictures."""

import importlib.util
import json
import os
import tempfile
from pathlib import Path

import pytest

from ...atomic import replace_file
from ...engine.results import Run
from ...reports.json_report import JsonReport
from ...reports.markdown import append_markdown
from ...reports.matrix import Matrix
from ...reports.stored import stored_run
from ..garbage import collector_paused
from ..verdict.verdicts import Verdicts
from .snapshots import Snapshots

_CUT_SHORT = (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)


class Files:
    """Checks each path when the run starts, and writes each file at its end."""

    def __init__(self, verdicts: Verdicts):
        """Refuses now what would otherwise be lost after the whole run."""
        self._verdicts, settings = verdicts, verdicts.settings
        self._report, self._identity = JsonReport(), os.urandom(8).hex()
        self._session: pytest.Session | None = None
        self._interrupted = False
        self.snapshots: Snapshots | None = None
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

    def _start_json(self, path: Path) -> None:
        _probe_file(path)
        # A pipe or a device gets only the final report.
        if path.is_file():
            self.snapshots = Snapshots(path, self._verdicts, self._report, self._identity)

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
        if self.snapshots:
            self.snapshots.stop()
        # Only now is the exit code final: plugins change it at the end of the session.
        verdicts, settings, session = self._verdicts, self._verdicts.settings, self._session
        if not session or not (settings.json or settings.markdown):
            return
        complete = not self._interrupted and verdicts.all_ran()
        tests = verdicts.family_tests(), verdicts.repeated_tests()
        run = Run(settings, self._identity, complete, int(session.exitstatus), *tests)
        report = self._report.whole(run)
        for path, write in ((settings.json, replace_file), (settings.markdown, _write_markdown)):
            try:
                if path:
                    write(path, report)
            except OSError as error:
                print(f"familywise: could not write {path}: {error}")
                session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR


def _write_markdown(path: Path, report: list[str]) -> None:
    append_markdown(path, Matrix([stored_run(json.loads("".join(report)))], []))


def _probe_file(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.open("ab").close()


def _probe_folder(path: Path) -> None:
    path.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path).close()
