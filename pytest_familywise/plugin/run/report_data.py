"""What a marked test's reports carry to where verdicts are given."""

from typing import Any, TypedDict

import pytest

from ...engine.evidence import Evidence, RateResult
from ..compat.private import xfail_marker
from ..compat.unittest_cases import expects_failure


class Xfail(TypedDict):
    """An xfail marker, or `unittest.expectedFailure`."""

    reason: str
    strict: bool
    # False if the marker's `raises=` would not accept an AssertionError.
    excuses: bool


class ReportData(TypedDict, total=False):
    """Only on a report that has something to tell. Built-in types only, for xdist."""

    # The fields of an Evidence or a RateResult. The garbage collector skips plain tuples.
    evidence: tuple[Any, ...]
    rate_result: tuple[Any, ...]
    # Only on the report whose outcome the verdict decides.
    xfail: Xfail | None
    # The text of a verdict that was certain, and so was raised in the call.
    failure: str | None
    # For a test that raised, or handed in something unusable.
    replay: str


def position_of(report: pytest.TestReport) -> int | None:
    """Every report of a marked test has one."""
    return getattr(report, "familywise_position", None)


def data_of(report: pytest.TestReport) -> ReportData | None:
    return getattr(report, "familywise", None)


def result_in(data: ReportData) -> Evidence | RateResult | None:
    if "evidence" in data:
        return Evidence._make(data["evidence"])
    return RateResult._make(data["rate_result"]) if "rate_result" in data else None


def is_final(report: pytest.TestReport) -> bool:
    """False for an attempt that a retry plugin will repeat."""
    return report.outcome in ("passed", "failed", "skipped")


def suspend_xfail(item: pytest.Function, report: pytest.TestReport) -> Xfail | None:
    """Undoes pytest's XPASS, which came before anyone knew whether the test passed."""
    marker = None if item.config.getoption("runxfail", False) else xfail_marker(item)
    if marker is None:
        return Xfail(reason="", strict=True, excuses=True) if expects_failure(item) else None
    if report.passed or (report.failed and str(report.longrepr).startswith("[XPASS(strict)]")):
        report.outcome, report.longrepr = "passed", None
        vars(report).pop("wasxfail", None)
    raises: Any = marker.raises
    if isinstance(raises, type | tuple):
        excuses = issubclass(AssertionError, raises)
    else:
        excuses = raises is None or bool(raises.matches(AssertionError()))
    return Xfail(reason=str(marker.reason), strict=bool(marker.strict), excuses=excuses)
