"""Taking the means of a few groups out of rank scores, so that a mixture passes the order guard.

A sampler may return one component of a mixture after another, or in a cycle. Batches that share
noise look the same, except that they grow in number with the sample. So only a few groups are
fitted, by least squares with a penalty for each mean. Their edges come from binary segmentation
(Scott and Knott, 1974).

What is left only chooses the guard's lag and caps its evidence, so the p-value stays valid however
poor the fit is. The constants are empirical, like those of designs.py.
"""

import heapq
import math
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from ..bisection import Floats
from .designs import are_continuous_copies, copies_in_turn, is_periodic, run_lengths

# This many groups are allowed in a sample of any size, and this many strata in a smooth cycle.
_FEW_GROUPS, _MOST_STRATA = 12, 1024
# Dependence over fewer draws than the first makes no group, and over more than the second a trend.
_SHORT_RANGE, _TREND_WIDTH = 12, 129
# In the sum of squares: Akaike's penalty for a mean, and the lead that batches need over groups.
_PENALTY, _BATCH_LEAD = 2, 10
_LEAST_VARIANCE = 0.02


def without_groups(values: NDArray[Any], scores: Floats, lag: int) -> Floats:
    """Return the scores less the means of a cycle, of a few groups in turn, and of any trend."""
    n = scores.size
    times = copies_in_turn(values)
    are_copies = 1 < times <= 4 or (times > 4 and are_continuous_copies(values, 1))
    if are_copies and run_lengths(values).size > _FEW_GROUPS:
        # Each run of a rare value, and each long run, would count as a group.
        return scores
    if not is_periodic(values, lag):
        scores = scores - _cycle_means(scores)
    most = max(_FEW_GROUPS, math.isqrt(n) // 3)
    # The helpers take running totals, from which any group's sum is one subtraction.
    totals = np.concatenate([[0], np.cumsum(scores)])
    edges = _group_edges(totals, most)
    lengths = np.diff(edges)
    means = np.diff(totals[edges]) / lengths
    explained = lengths @ means**2 - _PENALTY * means.size + _BATCH_LEAD
    rest = scores
    if explained > _explained_by_batches(totals, most):
        # One draw of a rare value is no group.
        rest = scores - np.repeat(np.where(lengths > 1, means, 0), lengths)
    # The trend is a moving average, over fewer draws near the ends.
    sums, counts = scipy.ndimage.uniform_filter1d([rest, np.ones(n)], _TREND_WIDTH, mode="constant")
    return np.asarray(rest - sums / counts)


def _cycle_means(scores: Floats) -> Floats:
    """Return each score's mean in the cycle that explains most, or zeros if none is clear.

    A long cycle counts only if its means change smoothly, as those of strata do. The means of an
    epoch that repeats some of its noise do not.
    """
    n = scores.size
    best, most = np.zeros(1), 2 * math.log(n)
    for length in range(2, max(_FEW_GROUPS, min(n // 4, _MOST_STRATA)) + 1):
        cycles = n // length
        means = scores[: cycles * length].reshape(cycles, length).mean(axis=0)
        gain = cycles * float(means @ means) - _PENALTY * length
        if gain > most and (length <= _FEW_GROUPS or means[1:] @ means[:-1] > means @ means / 2):
            best, most = means, gain
    return np.resize(best, n)


def _explained_by_batches(totals: Floats, fewest: int) -> float:
    """Return the most of the sum of squares that many unrelated batches of one size explain."""
    most = -math.inf
    for size in range(_SHORT_RANGE, min(_TREND_WIDTH, totals.size // (fewest + 1))):
        sums = np.diff(totals[::size])
        # Many groups whose size is a power of 2 are most likely batches.
        is_usual = size.bit_count() == 1 and sums.size >= 2 * fewest
        penalty = _PENALTY / 2 if is_usual else _PENALTY
        # Neighbouring sums that are alike belong to one longer group.
        if sums[1:] @ sums[:-1] < sums @ sums / 3:
            most = max(most, float(sums @ sums) / size - penalty * sums.size)
    return most


def _group_edges(totals: Floats, most: int) -> NDArray[np.intp]:
    """Return the edges of at most `most` groups in turn whose means clearly differ."""
    n = totals.size - 1
    # A greedy cut may be misplaced, so this makes too many and then drops the weakest.
    cuts, waiting = [0, n], [_best_cut(totals, 0, n)]
    while waiting and len(cuts) < 3 * most:
        _, low, cut, high = heapq.heappop(waiting)
        cuts.append(cut)
        for start, end in (low, cut), (cut, high):
            if end - start > 1:
                heapq.heappush(waiting, _best_cut(totals, start, end))
    edges = np.sort(cuts)
    least_gain = 0.0
    while edges.size > 2:
        gains = _gains(totals, edges[:-2], edges[1:-1], edges[2:])
        if edges.size <= most + 1:
            least_gain = least_gain or 2 * math.log(n) * _variance_in_groups(totals, edges)
            if gains.min() > least_gain:
                break
        edges = np.delete(edges, gains.argmin() + 1)
    return edges


def _variance_in_groups(totals: Floats, edges: NDArray[np.intp]) -> float:
    """Return the variance that each draw adds to a sum. Dependent draws make chance groups."""
    rest = totals - np.interp(np.arange(totals.size), edges, totals[edges])
    sums = rest[_SHORT_RANGE:] - rest[:-_SHORT_RANGE]
    return max(float(np.mean(sums**2)) / _SHORT_RANGE, _LEAST_VARIANCE)


def _best_cut(totals: Floats, low: int, high: int) -> tuple[float, int, int, int]:
    gains = _gains(totals, low, np.arange(low + 1, high), high)
    return -gains.max(), low, low + 1 + int(gains.argmax()), high


def _gains(totals: Floats, low: Any, cut: Any, high: Any) -> Floats:
    """Return how much of the sum of squares from `low` to `high` each cut explains."""
    share = (cut - low) / (high - low)
    excess = totals[cut] - totals[low] - share * (totals[high] - totals[low])
    return np.asarray(excess**2 / (share * (high - cut)))
