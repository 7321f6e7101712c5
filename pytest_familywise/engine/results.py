"""How a run ended, as the reports read it."""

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


class RepeatedTest(NamedTuple):
    """A `repeated` test, and what became of it."""

    nodeid: str
    outcome: str
    result: RateResult | None
    failure: Failure | None


class Run(NamedTuple):
    """A run, at its end or so far."""

    settings: Settings
    # Tells apart two runs whose results are equal.
    identity: str
    complete: bool
    exit_code: int | None
    family: list[FamilyTest]
    repeated: list[RepeatedTest]
