"""The JSON report and the pictures."""

import importlib.util
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import pytest

from ...errors import described
from ...reports.json_report import write_json
from ..verdict.verdicts import Verdicts


class Files:
    """Writes the files that the run was asked for."""

    def __init__(self, verdicts: Verdicts):
        """Refuses now what would otherwise be lost after the whole run."""
        self._verdicts, settings = verdicts, verdicts.settings
        self._session: pytest.Session | None = None
        # For the terminal.
        self.notes: list[str] = []
        problems = []
        if settings.plots and not importlib.util.find_spec("matplotlib"):
            problems.append("--familywise-plots needs the [plot] extra: pip install matplotlib")
        for flag, path, probe in (
            ("--familywise-json", settings.json, _probe_file),
            ("--familywise-plots", settings.plots, _probe_folder),
        ):
            try:
                if path:
                    probe(path)
            except OSError as error:
                problems.append(f"{flag}: cannot write to {path} ({error}); choose another path")
        if problems:
            raise pytest.UsageError(*(f"familywise: {problem}" for problem in problems))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._session = session
        if folder := self._verdicts.settings.plots:
            self.notes += self._save_plots(folder)

    def pytest_unconfigure(self) -> None:
        # Only now is the exit code final: plugins change it at the end of the session.
        verdicts, session = self._verdicts, self._session
        if session and (path := verdicts.settings.json):
            tests = verdicts.family_tests(), verdicts.repeated_tests()
            try:
                write_json(path, verdicts.settings, int(session.exitstatus), *tests)
            except OSError as error:
                print(f"familywise: could not write the JSON report: {error}")
                session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def _save_plots(self, folder: Path) -> Iterator[str]:
        copies: Counter[str] = Counter()
        for plan, _, evidence, verdict in self._verdicts.family_tests():
            if evidence and evidence.finding and verdict and verdict.rejected:
                from ...stats.quiet import quiet

                copies[plan.nodeid] += 1
                try:
                    # We use no backend, but Matplotlib will not load if a bad one is named.
                    with quiet(), mock.patch.dict(os.environ, MPLBACKEND=""):
                        from ...reports.plots import file_name, save_plot

                        path = folder / file_name(plan.nodeid, copies[plan.nodeid])
                        save_plot(path, plan.nodeid, evidence.finding)
                    yield f"saved {path}"
                # A picture is never worth the run's other reports.
                except Exception as error:
                    yield f"could not save the plot of {plan.nodeid}: {described(error)}"


def _probe_file(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Emptied, so that a run that is killed does not leave an older, green report.
    path.write_bytes(b"")


def _probe_folder(path: Path) -> None:
    path.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path).close()
