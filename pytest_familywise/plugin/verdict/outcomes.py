"""Giving a report the outcome that a plain assert would have given it."""

from typing import Any

import pytest

from ...kinds.trials.failures import LONGEST_MESSAGE
from ..run.report_data import Xfail


def bears_on_outcome(report: pytest.TestReport) -> bool:
    """False for a setup or teardown that went well."""
    return report.when == "call" or report.outcome in ("failed", "skipped")


def is_crash(report: pytest.TestReport) -> bool:
    """Whether xdist made this report up, for the test that a dead worker was running."""
    return report.when not in ("setup", "call", "teardown")


def mark_passed(report: pytest.TestReport, xfail: Xfail | None) -> None:
    # A failed subtest may have failed the report already; that stands.
    if xfail and report.passed:
        if xfail["strict"]:
            report.outcome, report.longrepr = "failed", f"[XPASS(strict)] {xfail['reason']}"
        else:
            report.wasxfail = xfail["reason"]


def mark_failed(report: pytest.TestReport, xfail: Xfail | None, text: str, raised: bool) -> None:
    """`raised` says that the call raised this very failure."""
    if report.failed and not raised:
        # The test's own failure comes first.
        report.sections.append(("familywise", text))
    # Text is another plugin's account, such as pytest-check's, and it includes ours.
    elif not (report.failed and isinstance(report.longrepr, str)):
        report.longrepr = _without_traceback(report, text)
    if xfail and xfail["excuses"] and not report.failed:
        report.outcome, report.wasxfail = "skipped", xfail["reason"]
    else:
        report.outcome = "failed"
        vars(report).pop("wasxfail", None)


def _without_traceback(report: pytest.TestReport, text: str) -> Any:
    try:
        raise AssertionError(text)
    except AssertionError:
        longrepr: Any = pytest.ExceptionInfo.from_current().getrepr(style="value", chain=False)
    crash = longrepr.reprcrash
    crash.path, crash.lineno = report.location[0], (report.location[1] or 0) + 1
    crash.message = text.partition("\n")[0]
    return longrepr


def short_message(report: pytest.TestReport) -> str:
    """What pytest's short summary would say of a failure, but with all its lines."""
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr)[:LONGEST_MESSAGE]


def outcome_word(report: pytest.TestReport) -> str:
    if hasattr(report, "wasxfail"):
        return "xfailed" if report.skipped else "xpassed"
    return "error" if report.failed and report.when in ("setup", "teardown") else report.outcome
