"""How a run ended, as the reports read it."""

from typing import NamedTuple

from .evidence import Evidence, Proof
from .plan import Plan
from .verdict import Verdict

NOT_RUN = "not run"


class Result(NamedTuple):
    plan: Plan
    # pytest's final word: passed, failed, xfailed, xpassed, skipped, error or NOT_RUN.
    outcome: str
    # None for a test that left the family or never ran.
    evidence: Evidence | None = None
    verdict: Verdict | None = None
    adjusted: float | None = None


class GateResult(NamedTuple):
    nodeid: str
    outcome: str
    proof: Proof | None
