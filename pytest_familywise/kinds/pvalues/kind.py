"""What the kinds whose test computes its own p-value share."""

from typing import Any

from ...errors import Problem
from ..base import Kind
from ..look import Look
from ..result import Result
from .reading import read_pvalues

# Fewer p-values than this may equal n by coincidence.
_SAMPLE_LIKE = 20


class PValueKind(Kind):
    """A kind that only sizes its test, and trusts the p-values that it hands in."""

    def judge(self, returned: Any, look: Look) -> Result:
        result = read_pvalues(returned, "the return value")
        if look.n == result.checks >= _SAMPLE_LIKE and result.checks > look.checks:
            raise Problem(
                f"the test returned {result.checks:,} numbers, as many as its n; if they are "
                "samples, add dist= to the marker, and if they are p-values, add checks="
            )
        return result

    def nothing_returned(self, n: int | None) -> str:
        return (
            "the test returned None and recorded no p-value; return one (or a result with "
            ".pvalue), or call pytest_familywise.record"
        )
