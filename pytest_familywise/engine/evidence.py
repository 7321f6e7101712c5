"""What a test showed."""

import enum
import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypedDict

from ..contract.finding import Finding
from ..contract.result import Trials
from .plan import Plan


class Standing(enum.Enum):
    """How far a test's own calls have settled it. The values are those of the JSON report."""

    # It did not reach its level, so Holm's later steps reject it only in a run that is red anyway.
    UNREPEATED = "unrepeated"
    # It enters Holm's procedure as p = 1.
    CLEARED = "cleared"
    # Convicted by one p-value, by the product over fresh calls, or by a floor that recurred.
    OVERWHELMING = "overwhelming"
    REPEATED = "repeated"
    AT_FLOOR = "at floor"
    # Holm's verdict stands: the test cannot be called again, or its repeats decided nothing.
    ONCE = "once"
    UNSETTLED = "unsettled"

    @property
    def is_convicted(self) -> bool:
        return self in (Standing.OVERWHELMING, Standing.REPEATED, Standing.AT_FLOOR)

    @property
    def can_fail_alone(self) -> bool:
        """Whether the test's rejection may be the one that makes a run red."""
        return self not in (Standing.UNREPEATED, Standing.CLEARED)


class Calibration(TypedDict):
    """How the p-values of a test's repeats behaved."""

    repeats: int
    # How many p-values were at or below 0.05.
    rejections: int
    # What is wrong if the test is rejected, in brief and in detail, and what to say if it is not.
    verdict: str
    fault: str
    note: str


class Replay(TypedDict):
    """The command that repeats a test, and a heading that says how exactly."""

    heading: str
    command: str


class Evidence(NamedTuple):
    """What a family test showed."""

    # What enters Holm's procedure: 1 if the test was cleared.
    pvalue: float
    # The n and p of each look. n is None for a test with no size.
    looks: tuple[tuple[int | None, float | None], ...]
    # The level that cleared the test, if an early look did.
    cleared_above: float | None = None
    standing: Standing = Standing.ONCE
    # How many calls there were in all, and the p-value of each repeat.
    calls: int = 1
    repeats: tuple[float, ...] = ()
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
    # The plan as the fixtures or the draws have changed it, if they have.
    plan: Plan | None = None
    replay: Replay | None = None

    def as_text(self) -> str:
        """Return it as JSON. xdist could not send the NumPy numbers that a field may hold."""
        fields = {**self._asdict(), "standing": self.standing.value}
        return json.dumps(list(fields.values()), default=_builtin)

    @classmethod
    def from_text(cls, text: str) -> "Evidence":
        sent = cls._make(_tuples(json.loads(text)))
        plan = Plan._make(_tuples(sent.plan)) if sent.plan else None
        return sent._replace(standing=Standing(sent.standing), plan=plan)


def _builtin(number: Any) -> object:
    return number.item() if hasattr(number, "item") else float(number)


def _tuples(fields: Iterable[Any]) -> list[Any]:
    return [tuple(field) if isinstance(field, list) else field for field in fields]


def rate_evidence(
    trials: Trials, claim: str, needed: int, proved: bool, interval: str | None = None
) -> Evidence:
    """Return what a `repeated` test showed. Outside the family, p is just 1 if proved, or 0."""
    noun = "trial" if trials["count"] == 1 else "trials"
    passes = f"{trials['passes']:,} of {trials['count']:,} {noun} passed"
    remark = f"{passes}, {interval}" if interval else passes
    finding = Finding(
        headline=f"pass rate not proved: {passes}, {needed:,} needed",
        facts=[],
        unit="trials",
        series=[],
        where=[("claim", claim), ("result", remark)],
    )
    return Evidence(
        float(proved),
        (),
        finding=None if proved else finding,
        trials=trials,
        remark=remark,
        spent=trials["count"],
        details={"claim": claim, "needed": needed},
    )
