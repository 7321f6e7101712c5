"""Wilcoxon's rank-sum test, with a proven bound in place of its normal approximation.

If two samples have one distribution, the second is a uniformly random subset of the pooled values.
So the p-value is the share of the subsets of its size whose sum of ranks is as extreme. To bound
their number, weigh each subset by exp(slope * sum + intercept * size), as Chernoff's method does.
The weights of all subsets sum to a product over the values. Once normalised, they make the size a
sum of independent coins, which takes no one value with a chance above 0.4689 over its standard
deviation (Baillon, Cominetti and Vaisman, 2016).

The bound holds at any level and with any ties. It also holds for every intercept, and every slope
of the sum's sign, so the search for the best pair cannot make it invalid.
"""

import math

import numpy as np
import scipy
from scipy import special

from ..bisection import Floats
from .ties import Numbers, join_near_ties

# Large samples are ranked in groups between this many cuts, which costs next to no power.
_MOST_CUTS = 2048
_LARGEST_ATOM = 0.4689


def rank_sum_pvalue(first: Numbers, second: Numbers, below: float = 1) -> float:
    """Return the two-sided p-value for a shift between two samples of one dtype.

    The search takes time, so the answer is 1 where the p-value is plainly not `below` that much.

    >>> f"{rank_sum_pvalue(np.arange(2400.0), np.linspace(900, 2400, 100)):.0e}"
    '1e-09'
    """
    pooled, second = np.sort(np.concatenate([first, second])), np.sort(second)
    join_near_ties(second, pooled, basis=pooled)
    cuts = np.unique(pooled[:: 1 + pooled.size // _MOST_CUTS])
    edges, second_edges = (
        np.sort([0, *each.searchsorted(cuts), *each.searchsorted(cuts, "right"), each.size])
        for each in (pooled, second)
    )
    # Each group has the mean of its ranks, less the mean of all ranks.
    sizes, ranks = np.diff(edges), (edges[:-1] + edges[1:] - pooled.size) / 2
    total, share = ranks @ np.diff(second_edges), second.size / pooled.size
    deviation = math.sqrt(share * (1 - share) * (sizes @ ranks**2))
    if total**2 <= 2 * math.log(2 / below) * deviation**2:
        return 1.0
    scores = np.sign(total) * ranks / deviation
    return min(1.0, 2 * _upper_tail(scores, sizes, abs(total) / deviation, second.size))


def _upper_tail(scores: Floats, sizes: Numbers, total: float, n: int) -> float:
    """Bound the chance that n values sum to `total` or more, drawn from groups of equal scores."""
    pooled = int(sizes.sum())
    # Scaled so that both parameters have about the same curvature, which speeds the search.
    unit = math.sqrt(pooled / (n * (pooled - n)))
    features, observed = np.array([scores, np.full_like(scores, unit)]), np.array([total, n * unit])

    def log_count(tilt: Floats) -> tuple[float, Floats]:
        odds = tilt @ features
        slopes = features @ (sizes * special.expit(odds)) - observed
        return sizes @ np.logaddexp(0, odds) - tilt @ observed, slopes

    start, limits = [total, special.logit(n / pooled) / unit], [(0, None), (None, None)]
    best = scipy.optimize.minimize(log_count, start, jac=True, bounds=limits, tol=1e-12)
    chances = special.expit(best.x @ features)
    spread = math.sqrt(sizes @ (chances * (1 - chances)))
    log_subsets = math.lgamma(pooled + 1) - math.lgamma(n + 1) - math.lgamma(pooled - n + 1)
    log_share = min(log_count(best.x)[0] - log_subsets, math.log(pooled))
    return math.exp(log_share) * _LARGEST_ATOM / max(spread, _LARGEST_ATOM)
