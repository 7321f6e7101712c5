"""A marked test's pytest reports: the data that they carry, and the outcome that they are given.

That outcome is the one that a plain assert would have led to.
"""

from collections.abc import Sequence
from typing import Any, TypedDict

import pytest

from ...engine.evidence import Evidence
from ..compat.private import xfail_marker
from ..compat.unittest_cases import expects_failure

_LONGEST_MESSAGE = 4000


class Xfail(TypedDict):
    """An xfail marker, or `unittest.expectedFailure`."""

    reason: str
    strict: bool
    # False if the marker's `raises=` would not accept the test's failure.
    excuses: bool


class ReportData(TypedDict, total=False):
    """What a test showed, for the process that gives verdicts. Built-in types only, for xdist."""

    # The fields of an Evidence.
    evidence: str
    # Only on the report whose outcome the verdict decides.
    xfail: Xfail | None
    # The text of a verdict that was certain, and so was raised in the call.
    failure: str | None
    # For a test that raised, or handed in something unusable.
    replay: str


def position_of(report: pytest.TestReport) -> int | None:
    """Return the position of the report's test among the marked ones, or None if it is unmarked."""
    return getattr(report, "familywise_position", None)


def data_of(report: pytest.TestReport) -> ReportData | None:
    return getattr(report, "familywise", None)


def evidence_of(report: pytest.TestReport) -> Evidence | None:
    data = data_of(report) or {}
    return Evidence.from_text(data["evidence"]) if "evidence" in data else None


def is_final(report: pytest.TestReport) -> bool:
    """False for an attempt that a retry plugin will repeat."""
    return report.outcome in ("passed", "failed", "skipped")


def suspend_xfail(
    item: pytest.Function, report: pytest.TestReport, causes: Sequence[BaseException]
) -> Xfail | None:
    """Return the test's xfail marker, and undo pytest's XPASS, which came before the verdict."""
    marker = None if item.config.getoption("runxfail", False) else xfail_marker(item)
    if marker is None:
        return Xfail(reason="", strict=True, excuses=True) if expects_failure(item) else None
    if report.passed or (report.failed and str(report.longrepr).startswith("[XPASS(strict)]")):
        report.outcome, report.longrepr = "passed", None
        vars(report).pop("wasxfail", None)
    raises: Any = marker.raises
    errors = causes or [AssertionError()]
    if isinstance(raises, type | tuple):
        excuses = all(isinstance(error, raises) for error in errors)
    else:
        excuses = raises is None or all(map(raises.matches, errors))
    return Xfail(reason=str(marker.reason), strict=bool(marker.strict), excuses=excuses)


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
    """Fail the report with the text. `raised` says that the call raised this very failure."""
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
    """Return what pytest's short summary would say of a failure, but with all its lines."""
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr)[:_LONGEST_MESSAGE]


def outcome_word(report: pytest.TestReport) -> str:
    if hasattr(report, "wasxfail"):
        return "xfailed" if report.skipped else "xpassed"
    return "error" if report.failed and report.when in ("setup", "teardown") else report.outcome
