"""Wilcoxon's rank-sum test, with a proven bound in place of its normal approximation.

If two samples have one distribution, the second is a uniformly random subset of the pooled values.
So the p-value is the share of the subsets of its size whose sum of ranks is as extreme. To count
them, weigh each subset by exp(slope * sum + intercept * size), as Chernoff's method does. The
weights of all subsets sum to a product over the values. Once normalised, they toss an independent
coin for each value, and what remains is to bound a chance under those coins.

The bound holds at any level and with any ties. It also holds for every intercept, and every slope
of the sum's sign, so the search for the best pair cannot make it invalid.
"""

import math

import numpy as np
import scipy
from scipy import special

from ..bisection import Floats
from .ties import Numbers, join_near_ties

# Ranks are found at this many cuts, and rounded to this many scores, which costs little power.
_CUTS, _SCORES = 256, 16
# A sum of independent coins takes no one value with a chance above this over its standard
# deviation (Baillon, Cominetti and Vaisman, 2016).
_LARGEST_ATOM = 0.4689
# Beyond this standard deviation, the coins' whole distribution is too slow to work out.
_WIDEST_EXACT = 50


def rank_sum_pvalue(first: Numbers, second: Numbers, below: float = 1) -> float:
    """Return the two-sided p-value for a shift between two samples of one dtype.

    The search takes time, so the answer is 1 where the p-value is plainly not `below` that much.

    >>> f"{rank_sum_pvalue(np.arange(2400.0), np.linspace(900, 2400, 100)):.0e}"
    '9e-11'
    """
    pooled, second = np.sort(np.concatenate([first, second])), np.sort(second)
    join_near_ties(second, pooled, basis=pooled)
    cuts = np.unique(pooled[:: 1 + pooled.size // _CUTS])
    edges, second_edges = (
        np.sort([0, *each.searchsorted(cuts), *each.searchsorted(cuts, "right"), each.size])
        for each in (pooled, second)
    )
    # The values at a cut, and those between two cuts, share the mean of their ranks.
    groups = _SCORES * (edges[:-1] + edges[1:]) // (2 * pooled.size + 1)
    sizes, drawn = (np.bincount(groups, np.diff(each), _SCORES) for each in (edges, second_edges))
    centred = np.arange(_SCORES) - np.average(np.arange(_SCORES), weights=sizes)
    total, share = centred @ drawn, second.size / pooled.size
    variance = share * (1 - share) * (sizes @ centred**2)
    if total**2 <= 2 * math.log(2 / below) * variance:
        return 1.0
    order = slice(None, None, 1 if total > 0 else -1)
    return min(1.0, 2 * _upper_tail(sizes[order], drawn[order], math.sqrt(variance)))


def _upper_tail(sizes: Numbers, drawn: Numbers, deviation: float) -> float:
    """Bound the chance of so large a sum, given how many values have each score, and were drawn."""
    pooled, n, scores = sizes.sum(), drawn.sum(), np.arange(_SCORES)
    # Scaled so that both parameters have about the same curvature, which speeds the search.
    unit = math.sqrt(pooled / (n * (pooled - n)))
    features = np.array([(scores - sizes @ scores / pooled) / deviation, np.full(_SCORES, unit)])
    observed = features @ drawn

    def log_count(tilt: Floats) -> tuple[float, Floats]:
        odds = tilt @ features
        slopes = features @ (sizes * special.expit(odds)) - observed
        return sizes @ np.logaddexp(0, odds) - tilt @ observed, slopes

    start, limits = [observed[0], special.logit(n / pooled) / unit], [(0, None), (None, None)]
    tilt = scipy.optimize.minimize(log_count, start, jac=True, bounds=limits, tol=1e-12).x
    log_subsets = math.lgamma(pooled + 1) - math.lgamma(n + 1) - math.lgamma(pooled - n + 1)
    chernoff = math.exp(min(log_count(tilt)[0] - log_subsets, math.log(pooled)))
    return chernoff * _coins_chance(
        special.expit(tilt @ features), sizes, drawn, tilt[0] / deviation
    )


def _coins_chance(chances: Floats, sizes: Numbers, drawn: Numbers, slope: float) -> float:
    """Bound the chance that the coins pick as many values as were drawn, with a sum as large.

    A sum that is larger by k counts exp(-slope * k) times, which undoes its extra weight. The
    distribution comes from a Fourier transform. That wraps distant counts and sums around onto
    near ones, which can only add to the chance.
    """
    spread = math.sqrt(sizes @ (chances * (1 - chances)))
    if spread > _WIDEST_EXACT:
        return _LARGEST_ATOM / spread
    # A score varies about four times as much as a count does.
    counts = 8 + int(4 * spread)
    count, total = np.ogrid[:counts, : 4 * counts]
    turns = np.exp(-2j * np.pi * np.arange(total.size) / total.size)
    transform = np.ones((counts, total.size), complex)
    for score, (chance, size, taken) in enumerate(zip(chances, sizes, drawn, strict=True)):
        # The number of heads among the coins of one score, less the number that was drawn.
        own = (1 - chance + chance * turns) ** size * turns.conj() ** taken
        transform *= own[(4 * count + score * total) % total.size]
    by_excess = np.fft.ifft(transform.mean(axis=0)).real
    return float(by_excess.clip(1e-14) @ np.exp(-slope * np.arange(total.size)))
