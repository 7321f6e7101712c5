"""The plan before the run, and the tables and files after it."""

import importlib.util
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest

from ..model.results import Result
from ..model.settings import Settings
from ..reports.json_report import write_json
from ..reports.plan import plan_lines
from ..reports.table import holm_table, pass_rate_table
from .judge import Judge

_COLOURS = {"passed": "green", "failed": "red", "error": "red"}


def check_outputs(settings: Settings) -> None:
    """Refuse now what would otherwise be lost after the whole run."""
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


def _probe_file(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Emptied, so that a run that is killed does not leave an older, green report.
    path.write_bytes(b"")


def _probe_folder(path: Path) -> None:
    path.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path).close()


class Summary:
    def __init__(self, config: pytest.Config, judge: Judge):
        self._config, self._judge = config, judge
        self._results: list[Result] = []
        self._notes: list[str] = []

    def pytest_report_collectionfinish(self) -> list[str]:
        verbosity = self._config.get_verbosity()
        if verbosity < 0 or not self._judge.plans:
            return []
        listing = verbosity > 0 or self._config.getoption("collectonly")
        return plan_lines(self._judge.plans, self._judge.settings, listing)

    def show_plan(self) -> None:
        """For the xdist controller, where pytest does not call the hook above."""
        if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
            for line in self.pytest_report_collectionfinish():
                terminal.write_line(line)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        settings = self._judge.settings
        self._results = self._judge.results()
        if settings.plots:
            self._notes += self._save_plots(settings.plots)
        if settings.json:
            gates = self._judge.gate_results()
            try:
                write_json(settings.json, settings, int(session.exitstatus), self._results, gates)
            except OSError as error:
                self._notes.append(f"could not write the JSON report: {error}")
                session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def _save_plots(self, folder: Path) -> Iterator[str]:
        copies: Counter[str] = Counter()
        for result in self._results:
            finding = result.evidence and result.evidence.finding
            if finding and result.verdict and result.verdict.rejected:
                from ..model.quiet import quiet

                nodeid = result.plan.nodeid
                copies[nodeid] += 1
                try:
                    with quiet():
                        from ..reports.plots import file_name, save_plot

                        path = folder / file_name(nodeid, copies[nodeid])
                        save_plot(path, nodeid, finding)
                    yield f"saved {path}"
                except OSError as error:
                    yield f"could not save the plot of {nodeid}: {error}"

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        verbosity = self._config.get_verbosity()
        tables = (
            pass_rate_table(self._judge.gate_results(), verbosity),
            holm_table(self._results, self._judge.settings, verbosity),
        )
        for table in filter(None, tables):
            if table.title:
                terminalreporter.write_sep("=", table.title)
            for line, outcome in table.rows:
                colour = {_COLOURS.get(outcome, "yellow"): True} if outcome else {}
                terminalreporter.write_line(line, **colour)
            if table.tally:
                terminalreporter.write_line("\n" * bool(table.rows) + table.tally)
        for note in self._notes:
            terminalreporter.write_line(f"familywise: {note}")
