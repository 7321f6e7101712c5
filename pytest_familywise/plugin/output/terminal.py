"""The plan before the run, and the tables after it."""

from collections.abc import Generator, Sequence
from typing import Any

import pytest

from ...reports.terminal import plan_lines, summary_tables
from ...reports.text import counted
from ..verdict.outcomes import evidence_of
from ..verdict.verdicts import Verdicts

_COLOURS = {"passed": "green", "failed": "red", "error": "red"}


class Terminal:
    """Writes our part of pytest's terminal output."""

    def __init__(self, config: pytest.Config, verdicts: Verdicts, file_notes: Sequence[str]):
        self._config, self._verdicts, self._file_notes = config, verdicts, file_notes
        self._plan_shown = False

    def pytest_report_collectionfinish(self) -> list[str]:
        verbosity = self._config.get_verbosity()
        if verbosity < 0 or not self._verdicts.plans:
            return []
        listing = verbosity > 0 or self._config.getoption("collectonly")
        return plan_lines(self._verdicts.plans, self._verdicts.settings, listing)

    def show_plan(self) -> None:
        """Print the plan on the xdist controller, where pytest does not call the hook above."""
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal and not self._plan_shown:
            self._plan_shown = True
            for line in self.pytest_report_collectionfinish():
                terminal.write_line(line)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for table in summary_tables(self._verdicts.run(), self._config.get_verbosity()):
            if table.title:
                terminalreporter.write_sep("=", table.title)
            for line, outcome in table.rows:
                colour = {_COLOURS.get(outcome, "yellow"): True} if outcome else {}
                terminalreporter.write_line(line, **colour)
        for note in self._file_notes:
            terminalreporter.write_line(f"familywise: {note}")


class TrialCounts:
    """With -v, adds the count of trials to a test's word, as in PASSED (19/20)."""

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Generator[None, Any, Any]:
        category, letter, word = status = yield
        result = evidence_of(report)
        if not (result and result.trials) or report.when != "call":
            return status
        passes, count = result.trials["passes"], result.trials["count"]
        text = f" ({counted(count, 'trial')})" if passes is None else f" ({passes}/{count})"
        return category, letter, word + text if isinstance(word, str) else (word[0] + text, word[1])

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # Tools read the short summary, whose lines must start with the word and the node id.
        session.config.pluginmanager.unregister(self)
