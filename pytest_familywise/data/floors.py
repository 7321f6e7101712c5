"""The least value that a p-value of SciPy's can take, as far as its result shows that."""

import math
from typing import Any, NamedTuple

import numpy as np

# The p-values at which the table of `anderson_ksamp` ends.
_TABLE_ENDS = (0.001, 0.25)


class Floor(NamedTuple):
    """The smallest value that a p-value can take."""

    value: float
    # 0 for a p-value that is clipped to a table.
    resamples: int = 0

    def resamples_needed(self, level: float) -> float:
        """Return how many resamples would let the p-value reach a level; inf if none would."""
        if self.value <= level:
            return self.resamples
        sides = round(self.value * (self.resamples + 1))
        return math.ceil(sides / level * (1 - 1e-12)) - 1 if self.resamples else math.inf


def floor_of(result: Any) -> Floor | None:
    """Return the floor of a result that holds its own resamples, or is at the end of a table."""
    name = type(result).__name__
    if name == "Anderson_ksampResult" and result.pvalue in _TABLE_ENDS:
        return Floor(min(_TABLE_ENDS))
    resamples = getattr(result, "null_distribution", None)
    if name == "MGCResult":
        resamples = result.mgc_dict["null_dist"]
    if resamples is None or not np.ndim(resamples):
        return None
    sides = 2 if _is_two_sided(result, resamples) else 1
    return Floor(sides / (len(resamples) + 1), len(resamples))


def _is_two_sided(result: Any, resamples: Any) -> bool:
    """Whether the p-value is twice the smaller tail, and is neither tail itself."""
    if not (isinstance(resamples, np.ndarray) and hasattr(result, "statistic")):
        return False
    with np.errstate(all="ignore"):
        # As in SciPy, a resample within rounding of the statistic is a tie.
        ties = np.isclose(resamples, result.statistic, rtol=1e-14, atol=0)
        sides = resamples < result.statistic, resamples > result.statistic
    counts = np.array([(side | ties).sum(axis=0) for side in sides])
    # The data count as one more resample, unless the test went through all orderings.
    tails = [(counts + extra) / (len(resamples) + extra) for extra in (0, 1)]

    def is_pvalue(candidate: Any) -> bool:
        return bool(np.allclose(candidate, result.pvalue, rtol=1e-7, atol=0))

    is_doubled = any(is_pvalue(np.minimum(2 * pair.min(axis=0), 1)) for pair in tails)
    return is_doubled and not any(is_pvalue(tail) for pair in tails for tail in pair)
