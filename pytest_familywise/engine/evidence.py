"""What a test showed."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypedDict

from ..contract.finding import Finding
from ..contract.result import Trials


class Calibration(TypedDict):
    """How the p-values of a test's repeats behaved."""

    repeats: int
    # How many p-values were at or below 0.05.
    rejections: int
    # What is wrong if the test is rejected, and what to say if it is not.
    fault: str
    note: str


class Replay(TypedDict):
    """The command that repeats a test, and a heading that says how exactly."""

    heading: str
    command: str


class Evidence(NamedTuple):
    """What a family test showed."""

    # What enters Holm: 1 if an early look cleared the test.
    pvalue: float
    # The n and p of each look. n is None for a test with no size.
    looks: tuple[tuple[int | None, float | None], ...]
    # The level that cleared the test, if an early look did.
    cleared_above: float | None = None
    checks: int = 1
    # Which of several p-values was the smallest, and what it was.
    culprit: tuple[str, float] | None = None
    finding: Finding | None = None
    calibration: Calibration | None = None
    trials: Trials | None = None
    # A few words for the test's row in the table, and sentences for below it.
    remark: str = ""
    notes: tuple[str, ...] = ()
    # Samples or trials in all calls, per group.
    spent: int = 0
    # Further keys for the test's entry in the JSON report.
    details: Mapping[str, Any] = {}
    # A newly measured baseline to save if the test ends well: its node id, and its entry.
    baseline: tuple[str, dict[str, Any]] | None = None
    # The fields of the Plan that the fixtures or the draws have shown to differ.
    plan_changes: Mapping[str, Any] = {}
    replay: Replay | None = None


class RateResult(NamedTuple):
    """What a `repeated` test showed."""

    proved: bool
    trials: Trials
    needed: int
    claim: str
    interval: str | None
    # Of one failed trial.
    traceback: str = ""
    notes: tuple[str, ...] = ()
    replay: Replay | None = None
