"""`--familywise-update-baselines`: the controller saves the baselines of tests that end well."""

import shlex
import tempfile
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from ...atomic import locked, replace_file
from ...baselines import file
from ...baselines.file import UPDATE_FLAG, Baseline, Entry, read_entry
from ...baselines.recordings import recording_path
from ...errors import Problem, described, printable
from ...reports.text import aligned, counted
from ...settings import Settings
from ..clock import real_seconds
from ..verdict.outcomes import evidence_of

# Each save rewrites the whole file. Saving may take this many seconds, plus this share of the run.
_FREE_SECONDS, _SHARE_OF_RUN = 1.0, 0.2


@dataclass
class _Heard:
    """What the reports of one run of a test have shown so far."""

    measured: tuple[str, dict[str, Any]] | None = None
    passed: bool = True
    is_xfail: bool = False


class BaselineUpdates:
    """Saves each baseline when its test ends, so that a killed run keeps what it finished.

    Only where tests are so quick and so many that saving would take most of the run do a few
    baselines wait for the next save. That keeps an update linear in the number of tests.
    """

    def __init__(self, settings: Settings):
        """Refuses now what would otherwise waste a recording."""
        self._path, self._launcher = settings.baselines, shlex.join(settings.launcher)
        # By node id and xdist worker.
        self._attempts: dict[tuple[str, object], _Heard] = {}
        self._unsaved: dict[str, Entry] = {}
        self._rows: dict[str, list[list[str]]] = {}
        # What became of each test's recording, and how many of them could not be saved.
        self._recordings: dict[str, str] = {}
        self._lost_recordings = 0
        self._left_out: dict[str, str] = {}
        self._error = ""
        self._started, self._seconds_saving = real_seconds(), 0.0
        try:
            if settings.pinned_n or settings.calibrate:
                raise Problem(f"{UPDATE_FLAG} sets its own sizes; drop the replay or calibration")
            if settings.effect_scale > 1:
                raise Problem(
                    f"{UPDATE_FLAG} would record baselines too coarse for their markers; "
                    "add --familywise-effect-scale=1"
                )
            with locked(self._path):
                self._stored = file.read_baselines(self._path, self._launcher)
            tempfile.TemporaryFile(dir=settings.baselines.parent).close()
        except (Problem, OSError) as error:
            raise pytest.UsageError(f"familywise: {self._explain(error)}") from None

    def _explain(self, error: Exception) -> str:
        if isinstance(error, Problem):
            return str(error)
        return f"cannot write {self._path} ({described(error)}); see the familywise_baselines key"

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        key = report.nodeid, getattr(report, "node", None)
        if report.when == "setup":
            # A rerun starts afresh.
            self._attempts.pop(key, None)
        attempt = self._attempts.setdefault(key, _Heard())
        is_skipped_subtest = report.skipped and hasattr(report, "context")
        if not (report.passed or is_skipped_subtest):
            attempt.passed = False
        if hasattr(report, "wasxfail") and not is_skipped_subtest:
            attempt.is_xfail = True
        evidence = evidence_of(report)
        if evidence and evidence.baseline:
            attempt.measured = evidence.baseline
        if report.when == "teardown":
            self._keep(self._attempts.pop(key))
            allowed = _FREE_SECONDS + _SHARE_OF_RUN * (real_seconds() - self._started)
            if self._seconds_saving <= allowed:
                self._save()

    def _keep(self, attempt: _Heard) -> None:
        if not attempt.measured:
            return
        nodeid, entry = attempt.measured
        path = recording_path(self._path, nodeid) if "recording" in entry else None
        if not attempt.passed:
            self._left_out[nodeid] = "it did not pass"
        elif attempt.is_xfail and (path.exists() if path else nodeid in self._stored):
            # What a test measures while it is known to fail must not replace a good value.
            self._left_out[nodeid] = "it is marked xfail; add --runxfail to replace its baseline"
        else:
            self._left_out.pop(nodeid, None)
            if path:
                self._recordings[nodeid] = self._save_recording(path, entry)
            else:
                self._unsaved[nodeid] = read_entry(nodeid, entry)

    def _save_recording(self, path: Path, entry: Mapping[str, Any]) -> str:
        """Return what became of it. A recording has a file to itself, so it needs no lock."""
        try:
            replace_file(path, entry["recording"], durable=True)
        except OSError as error:
            self._lost_recordings += 1
            return f"a recording could not be saved to {path}: {described(error)}"
        return f"wrote {counted(entry['runs'], 'run')} to {path}"

    def _save(self) -> None:
        """Save what waits. After an error it goes on waiting, for the next try."""
        if not self._unsaved:
            return
        started = real_seconds()
        try:
            with locked(self._path):
                self._stored = file.read_baselines(self._path, self._launcher)
                rows = {
                    nodeid: _rows(nodeid, self._stored.get(nodeid), new)
                    for nodeid, new in self._unsaved.items()
                }
                self._stored = {**self._stored, **self._unsaved}
                file.write_baselines(self._path, self._stored)
        except (Problem, OSError) as error:
            self._error = self._explain(error)
        else:
            self._rows.update(rows)
            self._unsaved.clear()
        self._seconds_saving += real_seconds() - started

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            self._save()
            session.testsfailed += len(self._unsaved) + self._lost_recordings

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        write = terminalreporter.write_line
        terminalreporter.write_sep("=", "baselines")
        for line in aligned([row for nodeid in sorted(self._rows) for row in self._rows[nodeid]]):
            write(line)
        for nodeid, reason in sorted(self._left_out.items()):
            write(f"  not saved: {printable(nodeid)}, since {reason}")
        for nodeid in sorted(self._recordings):
            write(f"familywise: {self._recordings[nodeid]}")
        if self._rows or not self._recordings:
            write(f"familywise: wrote {counted(len(self._rows), 'baseline')} to {self._path}")
        if self._unsaved:
            lost = counted(len(self._unsaved), "baseline")
            write(f"familywise: {lost} could not be saved: {self._error}", red=True)


def _rows(nodeid: str, old: Entry | None, new: Entry) -> list[list[str]]:
    """Return a row with the old and the new mean, or one for each metric of a benchmark."""
    before = {name: f"{mean:.4g}" for name, mean, _ in _means(old)} if old else {}
    return [
        [f"{printable(name)}: {before.get(name, 'none')} -> {mean:.4g}", size, printable(nodeid)]
        for name, mean, size in _means(new)
    ]


def _means(entry: Entry) -> list[tuple[str, float, str]]:
    if isinstance(entry, Baseline):
        return [(entry.argument, entry.mean, counted(entry.trials, "trial"))]
    return [(name, scores.mean, counted(scores.items, "item")) for name, scores in entry.items()]
