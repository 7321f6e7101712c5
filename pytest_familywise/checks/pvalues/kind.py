"""What the kinds whose test computes its own p-value share."""

from typing import Any

from ...errors import Problem
from ..check import Check, Look, Measurement, OneCall
from ..kind import Kind
from .reading import read_pvalues

# Fewer p-values than this may equal n by coincidence.
_SAMPLE_LIKE = 20


class PValueKind(Kind):
    """A kind that only sizes its test, and trusts the p-values that it hands in."""

    owns_pvalue = False

    def check(self, look: Look) -> Check:
        return OneCall(look, _measure)

    def nothing_returned(self, n: int | None) -> str:
        return (
            "the test returned None and recorded no p-value; return one (or a result with "
            ".pvalue), or call pytest_familywise.record"
        )


def _measure(returned: Any, look: Look) -> Measurement:
    found = read_pvalues(returned, "the return value")
    if look.n == found.checks >= _SAMPLE_LIKE and found.checks > look.plan.spec["checks"]:
        raise Problem(
            f"the test returned {found.checks:,} numbers, as many as its n; if they are samples, "
            "add dist= to the marker, and if they are p-values, add checks="
        )
    return found
