"""Giving a report the outcome that a plain assert would have given it."""

from typing import Any, TypedDict

import pytest
from _pytest.skipping import xfailed_key


class Xfail(TypedDict):
    reason: str
    strict: bool
    # False if the marker's `raises=` would not accept an AssertionError.
    excuses: bool


class Stamp(TypedDict, total=False):
    """What a marked test's reports carry as `report.familywise`."""

    position: int
    evidence: dict[str, Any]
    proof: dict[str, Any]
    xfail: Xfail | None


def stamp_of(report: pytest.TestReport) -> Stamp | None:
    return getattr(report, "familywise", None)


def bears_on_outcome(report: pytest.TestReport) -> bool:
    """False for a setup or teardown that went well."""
    return report.when == "call" or report.outcome in ("failed", "skipped")


def is_crash(report: pytest.TestReport) -> bool:
    """Whether xdist made this report up, for the test that a dead worker was running."""
    return report.when not in ("setup", "call", "teardown")


def take_unexpected_success(item: pytest.Item) -> bool:
    """Withdraw the failure that `unittest.expectedFailure` gives before the verdict."""
    errors = getattr(item, "_excinfo", None)
    if not errors or not errors[-1].errisinstance(pytest.fail.Exception):
        return False
    return str(errors[-1].value) == "Unexpected success" and bool(errors.pop())


def suspend_xfail(
    item: pytest.Item, report: pytest.TestReport, expects_failure: bool
) -> Xfail | None:
    """Undo pytest's XPASS, which came before anyone knew whether the test passed."""
    marker = None if item.config.getoption("runxfail", False) else item.stash.get(xfailed_key, None)
    if marker is None:
        return Xfail(reason="", strict=True, excuses=True) if expects_failure else None
    report.outcome, report.longrepr = "passed", None
    vars(report).pop("wasxfail", None)
    raises: Any = marker.raises
    if isinstance(raises, type | tuple):
        excuses = issubclass(AssertionError, raises)
    else:
        excuses = raises is None or bool(raises.matches(AssertionError()))
    return Xfail(reason=str(marker.reason), strict=bool(marker.strict), excuses=excuses)


def mark_passed(report: pytest.TestReport, xfail: Xfail | None) -> None:
    # A failed subtest may have failed the report already; that stands.
    if xfail and report.passed:
        if xfail["strict"]:
            report.outcome, report.longrepr = "failed", f"[XPASS(strict)] {xfail['reason']}"
        else:
            report.wasxfail = xfail["reason"]


def mark_failed(report: pytest.TestReport, xfail: Xfail | None, text: str) -> None:
    try:
        raise AssertionError(text)
    except AssertionError:
        longrepr: Any = pytest.ExceptionInfo.from_current().getrepr(style="value", chain=False)
    crash = longrepr.reprcrash
    crash.path, crash.lineno = report.location[0], (report.location[1] or 0) + 1
    crash.message = text.partition("\n")[0]
    report.longrepr = longrepr
    if xfail and xfail["excuses"] and not report.failed:
        report.outcome, report.wasxfail = "skipped", xfail["reason"]
    elif not hasattr(report, "wasxfail"):
        report.outcome = "failed"


def outcome_word(report: pytest.TestReport) -> str:
    if hasattr(report, "wasxfail"):
        return "xfailed" if report.skipped else "xpassed"
    return "error" if report.failed and report.when in ("setup", "teardown") else report.outcome
