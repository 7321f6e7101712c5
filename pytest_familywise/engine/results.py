"""The record of a run. Every report is made from it, and a stored report is read back into it."""

from typing import NamedTuple

from ..settings import Settings
from .evidence import Evidence, RateResult
from .plan import Plan

NOT_RUN = "not run"
# Only while a run goes on: the verdict depends on tests to come.
UNDECIDED = "undecided"


class Verdict(NamedTuple):
    """Holm's decision on one test, at the threshold alpha / divisor."""

    rejected: bool
    divisor: int
    family_size: int


class Failure(NamedTuple):
    """Why a test failed, in short, and the command that repeats it."""

    message: str
    replay: str | None


class FamilyTest(NamedTuple):
    """A `familywise` test, and what became of it."""

    plan: Plan
    # pytest's final word: passed, failed, xfailed, xpassed, skipped, error or NOT_RUN.
    outcome: str
    # None for a test that left the family or never ran.
    evidence: Evidence | None = None
    verdict: Verdict | None = None
    failure: Failure | None = None

    @property
    def nodeid(self) -> str:
        return self.plan.nodeid

    @property
    def notes(self) -> tuple[str, ...]:
        return self.evidence.notes if self.evidence else ()

    @property
    def failed(self) -> bool:
        return _has_failed(self.outcome, bool(self.verdict and self.verdict.rejected))


class RepeatedTest(NamedTuple):
    """A `repeated` test, and what became of it."""

    nodeid: str
    outcome: str
    result: RateResult | None
    failure: Failure | None

    @property
    def notes(self) -> tuple[str, ...]:
        return self.result.notes if self.result else ()

    @property
    def failed(self) -> bool:
        return _has_failed(self.outcome, bool(self.result and not self.result.proved))


def rate_result(evidence: Evidence) -> RateResult:
    """Return the evidence of a `repeated` test in the form that reports show."""
    assert evidence.trials
    proved, notes, replay = evidence.pvalue == 1, evidence.notes, evidence.replay
    return RateResult(proved, evidence.trials, notes=notes, replay=replay, **evidence.details)


def _has_failed(outcome: str, convicted: bool) -> bool:
    # A conviction counts even if another plugin made a pass of the test's report.
    return outcome in ("failed", "error") or (convicted and outcome != "xfailed")


class Run(NamedTuple):
    """A run, at its end or so far."""

    settings: Settings
    # Tells apart two runs whose results are equal.
    identity: str
    family: list[FamilyTest]
    repeated: list[RepeatedTest]
    # Whether it has ended, after running all its tests.
    complete: bool = False
    exit_code: int | None = None
    # The path of the report that it was read from, if it was.
    name: str = ""

    @property
    def tests(self) -> list[FamilyTest | RepeatedTest]:
        return [*self.family, *self.repeated]

    @property
    def is_red(self) -> bool:
        return bool(self.exit_code) or any(test.failed for test in self.tests)
