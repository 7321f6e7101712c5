"""Whether repeated p-values from healthy code behave like valid p-values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

# Only small p-values raise false alarms, so only the lower tail is checked.
_CUTS = np.array([0.2, 0.05, 0.01, 1e-3, 1e-5])
# A valid p-value equals v with chance at most v. Near 1 that bounds nothing, so we
# assume that no single value below 1 comes up more often than this.
_LIKELIEST_VALUE = 0.75


class Excess(NamedTuple):
    """The cut at which the count of small p-values is most suspicious."""

    pvalue: float
    cut: float
    hits: int


def _hits(pvalues: Sequence[float]) -> list[int]:
    return [sum(p <= cut for p in pvalues) for cut in _CUTS.tolist()]


def excess_of_small(pvalues: Sequence[float]) -> Excess:
    """Test whether small p-values come too often, with an exact binomial test at each cut."""
    hits = np.array(_hits(pvalues))
    tails = scipy.stats.binom.sf(hits - 1, len(pvalues), _CUTS)
    worst = int(tails.argmin())
    pvalue = min(1.0, _CUTS.size * float(tails[worst]))
    return Excess(pvalue, float(_CUTS[worst]), int(hits[worst]))


def sameness(pvalues: Sequence[float]) -> float:
    """Return a p-value for "the draws are fresh". It is small if one value below 1 keeps coming."""
    if len(set(pvalues)) > 1 or pvalues[0] == 1:
        return 1.0
    return min(pvalues[0], _LIKELIEST_VALUE) ** len(pvalues)


def is_conservative(pvalues: Sequence[float]) -> bool:
    """Whether small p-values come clearly less often than they may."""
    return bool(scipy.stats.binom.cdf(_hits(pvalues), len(pvalues), _CUTS).min() < 1e-3)
