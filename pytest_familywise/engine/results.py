"""The record of a run. Every report is made from it, and a stored report is read back into it."""

from typing import NamedTuple

from ..settings import Settings
from .evidence import Evidence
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


class MarkedResult(NamedTuple):
    """A test with either marker, and what became of it."""

    nodeid: str
    # None for a `repeated` test, which is outside the family.
    plan: Plan | None
    # pytest's final word: passed, failed, xfailed, xpassed, skipped, error or NOT_RUN.
    outcome: str
    # None for a test that gave no p-value, or never ran.
    evidence: Evidence | None = None
    verdict: Verdict | None = None
    failure: Failure | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        return self.evidence.notes if self.evidence else ()

    @property
    def samples(self) -> int:
        """How many samples or trials it drew, in all its groups."""
        groups = self.plan.groups if self.plan else 1
        return groups * self.evidence.spent if self.evidence else 0

    @property
    def failed(self) -> bool:
        # A rejection counts even if another plugin made a pass of the test's report.
        is_rejected = bool(self.verdict and self.verdict.rejected)
        return self.outcome in ("failed", "error") or (is_rejected and self.outcome != "xfailed")


def verdict_alone(evidence: Evidence) -> Verdict:
    """Return the verdict on a `repeated` test, on which no other test bears."""
    return Verdict(rejected=evidence.pvalue == 0, divisor=1, family_size=1)


class Run(NamedTuple):
    """A run, at its end or so far."""

    settings: Settings
    # Tells apart two runs whose results are equal.
    identity: str
    tests: list[MarkedResult]
    # Whether it has ended, after running all its tests.
    complete: bool = False
    exit_code: int | None = None
    # The path of the report that it was read from, if it was.
    name: str = ""

    @property
    def family(self) -> list[MarkedResult]:
        return [test for test in self.tests if test.plan]

    @property
    def repeated(self) -> list[MarkedResult]:
        return [test for test in self.tests if not test.plan]

    @property
    def is_red(self) -> bool:
        return bool(self.exit_code) or any(test.failed for test in self.tests)
