"""The files that a run was asked for: the JSON report, the Markdown summary and pictures."""

import importlib.util
import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pytest

from ...atomic import check_writable, is_stream, replace_file
from ...engine.results import MarkedResult, Run
from ...errors import described
from ...reports.json_report import json_text
from ...reports.summary import Summary, append_markdown
from ...settings import Settings
from ..clock import real_seconds
from ..verdict.verdicts import Verdicts

_CUT_SHORT = (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)
# Snapshots may take so many seconds, and beyond that this share of the run's time.
_FREE_SECONDS, _SHARE_OF_RUN = 0.5, 0.02


def void_old_report(path: Path) -> None:
    """Mark an earlier run's report as incomplete, so that nobody takes it for this run's."""
    with suppress(OSError):
        if path.is_file() and not is_stream(path):
            text = json_text(Run(Settings(0), os.urandom(8).hex(), []))
            try:
                replace_file(path, text)
            except OSError:
                # The file may be writable although its folder is not.
                path.write_text(text, encoding="utf-8")


class Files:
    """Checks each path when the run starts, and writes each file at its end."""

    def __init__(self, verdicts: Verdicts):
        """Refuses now what would otherwise be lost after the whole run."""
        self._verdicts, settings = verdicts, verdicts.settings
        self._session: pytest.Session | None = None
        self._interrupted = False
        self.snapshots: Snapshots | None = None
        # For the terminal.
        self.notes: list[str] = []
        problems = []
        if settings.plots and not importlib.util.find_spec("matplotlib"):
            problems.append("--familywise-plots needs the [plot] extra: pip install matplotlib")
        for flag, path, start in (
            ("--familywise-json", settings.json, self._start_json),
            ("--familywise-markdown", settings.markdown, check_writable),
            ("--familywise-plots", settings.plots, _check_folder),
        ):
            try:
                if path:
                    start(path)
            except OSError as error:
                problems.append(f"{flag}: cannot write to {path} ({error}); choose another path")
        if problems:
            raise pytest.UsageError(*(f"familywise: {problem}" for problem in problems))

    def _start_json(self, path: Path) -> None:
        check_writable(path)
        # A stream gets only the final report.
        if not is_stream(path):
            self.snapshots = Snapshots(path, self._verdicts)

    def pytest_keyboard_interrupt(self) -> None:
        self._interrupted = True

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self._session = session
        stopped = session.shouldfail or session.shouldstop or session.config.option.collectonly
        self._interrupted |= bool(stopped) or exitstatus in _CUT_SHORT
        folder = self._verdicts.settings.plots
        if folder:
            self.notes += _save_plots(folder, self._verdicts.run().family)

    def pytest_unconfigure(self) -> None:
        # Not before now: other plugins can be slow to end the session, and can set the exit code.
        verdicts, settings, session = self._verdicts, self._verdicts.settings, self._session
        if not session or not (settings.json or settings.markdown):
            return
        complete = not self._interrupted and verdicts.all_ran()
        run = verdicts.run()._replace(complete=complete, exit_code=int(session.exitstatus))
        # The JSON report comes last, so that it has the exit code that any error here leads to.
        for path, write in ((settings.markdown, _write_markdown), (settings.json, _write_json)):
            try:
                if path:
                    write(path, run)
            except OSError as error:
                print(f"familywise: could not write {path}: {error}")
                session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
                run = run._replace(exit_code=int(session.exitstatus))


def _write_json(path: Path, run: Run) -> None:
    replace_file(path, json_text(run))


def _write_markdown(path: Path, run: Run) -> None:
    append_markdown(path, Summary([run]))


def _check_folder(path: Path) -> None:
    path.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path).close()


class Snapshots:
    """Updates the JSON report between tests and calls. It is all that a killed run leaves."""

    def __init__(self, path: Path, verdicts: Verdicts):
        """Writes the first. Raises OSError."""
        self._path, self._verdicts = path, verdicts
        self._started, self._spent = real_seconds(), 0.0
        self._write()

    def write_if_due(self) -> None:
        allowed = _FREE_SECONDS + _SHARE_OF_RUN * (real_seconds() - self._started)
        if self._written_changes < self._verdicts.changes and self._spent < allowed:
            # The final write reports any lasting error.
            with suppress(OSError):
                self._write()

    def pytest_runtest_logstart(self) -> None:
        self.write_if_due()

    def pytest_runtest_logfinish(self) -> None:
        self.write_if_due()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self.write_if_due()

    def _write(self) -> None:
        started, self._written_changes = real_seconds(), self._verdicts.changes
        _write_json(self._path, self._verdicts.run())
        self._spent += real_seconds() - started


SNAPSHOTS = pytest.StashKey[Snapshots]()


def _save_plots(folder: Path, family: Sequence[MarkedResult]) -> Iterator[str]:
    """Save a picture of each rejection, and yield a note for the terminal on each."""
    # These load NumPy and asyncio, which a run with no pictures can do without.
    from unittest import mock

    from ...stats.quiet import quiet

    copies: Counter[str] = Counter()
    for nodeid, _, _, evidence, verdict, _ in family:
        finding = evidence and evidence.finding
        if not (finding and verdict and verdict.rejected):
            continue
        if finding["series"] or ("points" in finding and finding["points"]["axes"]):
            copies[nodeid] += 1
            try:
                # We use no backend, but Matplotlib will not load if a bad one is named.
                with quiet(), mock.patch.dict(os.environ, MPLBACKEND=""):
                    from ...reports.plots import file_name, save_plot

                    path = folder / file_name(nodeid, copies[nodeid])
                    save_plot(path, nodeid, finding)
                yield f"saved {path}"
            # A picture is never worth the run's other reports.
            except Exception as error:
                yield f"could not save the plot of {nodeid}: {described(error)}"
