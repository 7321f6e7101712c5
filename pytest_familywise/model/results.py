"""How a run ended, as the reports read it."""

from typing import NamedTuple

from .evidence import Evidence, RateResult
from .plan import Plan

NOT_RUN = "not run"


class Verdict(NamedTuple):
    """Holm's decision on one test, at the threshold alpha / divisor."""

    rejected: bool
    divisor: int
    family_size: int


class FamilyTest(NamedTuple):
    """A `familywise` test, and what became of it."""

    plan: Plan
    # pytest's final word: passed, failed, xfailed, xpassed, skipped, error or NOT_RUN.
    outcome: str
    # None for a test that left the family or never ran.
    evidence: Evidence | None = None
    verdict: Verdict | None = None


class RepeatedTest(NamedTuple):
    """A `repeated` test, and what became of it."""

    nodeid: str
    outcome: str
    result: RateResult | None
