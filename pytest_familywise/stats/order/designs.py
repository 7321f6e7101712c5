"""Orders that samplers choose on purpose: sorted, evenly spread, or one group after another.

Such draws are not independent, but they show their law at least as well as independent ones. The
order guard lets them pass. These rules can only raise its p-value, so they need no proof.
"""

import heapq
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..bisection import Bools, Floats

# Sorted draws. At least this share of their steps go one way.
_ONE_WAY = 0.75

# Even draws. Their sums have at most this share of the variance that independent draws give them.
_EVEN_VARIANCE = 0.35
# How often independent draws may count as even: at any width, and at one that the lag points to.
_EVEN_BY_CHANCE, _EVEN_AS_EXPECTED = 1e-4, 0.1
# The longest cycle of strata that is told from an epoch with some fresh noise.
_LONGEST_CYCLE = 256
# Quasi-random draws of a few values can repeat exactly. A period is too short to judge if it has
# at most this many draws, or half as many besides the commonest value.
_SHORT_PERIOD = 32
# Draws with more different values than this, and not whole, count as continuous.
_FEW_VALUES = 16
_RARE = 0.1

# Antithetic draws. So many pairs are examined, and their ranks correlate less than this.
_MOST_PAIRS, _OPPOSED = 4096, -0.8

# Groups. This many are allowed in a sample of any size.
_FEW_GROUPS = 12
_MOST_STRATA = 1024
# Anything slower than this many draws is a trend, and no batch.
_TREND_WIDTH = 129
# Dependence over this many draws is too short to make a group.
_SHORT_RANGE = 12
# In a sum of squared scores: the price of each fitted mean, and the lead that batches need.
_GROUP_COST, _BATCH_HANDICAP = 2, 10
_LEAST_VARIANCE = 0.02


def rank_scores(values: NDArray[Any]) -> Floats:
    """Return the ranks, equal for ties, with mean 0 and variance 1. A constant gives zeros.

    >>> rank_scores(np.array([7, 3, 7, 3])).tolist()
    [1.0, -1.0, 1.0, -1.0]
    """
    n = values.size
    order = values.argsort()
    ordered = values[order]
    changes = ordered[1:] != ordered[:-1]
    if changes.all():
        ranks = np.arange(1.0 - n, n, 2)
    else:
        edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [n]])
        ranks = np.repeat(edges[:-1] + edges[1:] - float(n), np.diff(edges))
    scores = np.empty(n)
    scores[order] = ranks / (math.sqrt(ranks @ ranks / n) or 1)
    return scores


def run_lengths(values: NDArray[Any]) -> NDArray[np.intp]:
    """Return the length of each stretch of equal values."""
    ends = np.flatnonzero(values[1:] != values[:-1])
    return np.diff(ends, prepend=-1, append=values.size - 1)


def copies_in_turn(values: NDArray[Any]) -> int:
    """Return the largest k such that the draws come in runs of k equal values.

    >>> copies_in_turn(np.repeat([5, 1, 1, 3, 2, 3], 2)[:-1])
    2
    """
    return max(1, int(np.gcd.reduce(run_lengths(values)[1:-1])))


def is_sorted(values: NDArray[Any]) -> bool:
    """Return whether the values are sorted, whole or in batches, or are counts written out.

    >>> is_sorted(np.repeat([5, 1, 3], [4, 2, 7])), is_sorted(np.repeat([5, 1, 3, 1], 2))
    (True, False)
    """
    rises = int(np.count_nonzero(values[1:] > values[:-1]))
    falls = int(np.count_nonzero(values[1:] < values[:-1]))
    steps = rises + falls
    if not rises or not falls or max(rises, falls) >= _ONE_WAY * steps + 1:
        return True
    distinct = np.unique(values)
    if distinct.size <= steps or distinct.size == values.size:
        return False
    # Each value has one run, as in counts that are written out.
    if copies_in_turn(values) > 1:
        return steps**2 <= values.size and not _are_continuous_copies(values, 1)
    if steps**2 <= values.size:
        return True
    # A Metropolis chain has that too, but its runs vary as much as they are long.
    lengths = run_lengths(values)
    return _are_whole(distinct) or bool(lengths.mean() > max(4, 1.5 * lengths.std()))


def is_even(values: NDArray[Any], scores: Floats, lag: int) -> bool:
    """Return whether stretches of draws are far more alike than those of independent draws.

    Stratified and quasi-random draws are. They resemble each other most at `lag`. A repeated
    epoch is even too, but only over whole epochs, so then just the first epoch counts.
    """
    if _are_continuous_copies(values, lag):
        return False
    n = values.size
    distinct, counts = np.unique(values, return_counts=True)
    is_commonest = values == distinct[counts.argmax()]
    if _is_too_short_a_period(values, lag, others=~is_commonest):
        return True
    # Sorted batches of a few values are even over each batch.
    has_runs = scores[1:] @ scores[:-1] > n / 2
    if has_runs and _has_even_sums(scores, _cycle_length(is_commonest), _EVEN_AS_EXPECTED):
        return True
    is_periodic = _repeats_exactly(values, lag)
    chances = dict.fromkeys([lag, *_powers(2, n)], _EVEN_BY_CHANCE)
    base = _prime_base(lag)
    if base:
        # Here independent draws are unlikely, or too few to be clearly even.
        is_expected = lag <= 2 * _SHORT_PERIOD or (base > 2 and not is_periodic)
        chance = _EVEN_AS_EXPECTED if is_expected else _EVEN_BY_CHANCE
        chances.update(dict.fromkeys(_powers(base, lag), chance))
    # A rare value needs long stretches to show that it is evenly spread.
    is_rare = is_commonest.mean() > 1 - _RARE
    if is_rare and _has_even_gaps(~is_commonest, is_periodic):
        return True
    if is_periodic or (lag > _LONGEST_CYCLE and not is_rare):
        scores = scores[:lag]
    return any(
        _has_even_sums(scores, width, chance)
        for width, chance in chances.items()
        if is_rare or width <= _LONGEST_CYCLE
    )


def _is_too_short_a_period(values: NDArray[Any], lag: int, others: Bools) -> bool:
    """Return whether the draws repeat as quasi-random ones may, too soon to show if they are even.

    `others` marks the draws that are not the commonest value.
    """
    in_period = others.mean() * lag
    is_natural = bool(_prime_base(lag)) or lag % 64 == 0
    if _repeats_exactly(values, lag):
        return in_period <= 4 or (is_natural and min(lag, 2 * in_period) <= _SHORT_PERIOD)
    again = np.count_nonzero(others[lag:] & others[:-lag])
    is_nearly_periodic = again > 0.6 * np.count_nonzero(others[lag:])
    is_rare = others.mean() < _RARE and 1 <= 2 * in_period <= _SHORT_PERIOD
    return bool(is_natural and is_nearly_periodic and is_rare)


def are_antithetic(values: NDArray[Any], lag: int) -> bool:
    """Return whether draws `lag` apart are a few values and their mirror images.

    The middle value is its own image, and labels may be in any order, so such pairs can look alike.

    >>> are_antithetic(np.tile([0, 2, 1, 1, 2, 0], 10), lag=1)
    True
    """
    starts = _pair_starts(values.size, lag)
    pairs = np.unique(np.sort([values[starts], values[starts + lag]], axis=0), axis=1)
    distinct = np.unique(pairs).size
    is_pairing = pairs.shape[1] <= distinct <= starts.size / 4
    return bool(distinct > 1 and is_pairing and np.count_nonzero(pairs[0] == pairs[1]) <= 1)


def are_antithetic_rows(columns: Sequence[NDArray[Any]], lag: int) -> bool:
    """Return whether one column is mirrored after `lag` draws. Its squares then come twice."""
    return len(columns) > 1 and any(_are_opposed(column, lag) for column in columns)


def are_designed_rows(columns: Sequence[NDArray[Any]], suspect: int) -> bool:
    """Return whether whole rows are sorted or quasi-random, which one column may not show."""
    first, values = columns[0], columns[suspect]
    if len(columns) == 1:
        return False
    # Rows that are sorted by a time or an index say nothing about their other columns.
    if run_lengths(first).max() > 1:
        order = np.lexsort(columns[::-1])
        rows = np.column_stack(columns)
        if np.array_equal(rows, rows[order]) or np.array_equal(rows, rows[order[::-1]]):
            return True
        runs = 1 + np.count_nonzero((rows[1:] != rows[:-1]).any(axis=1))
        if runs**2 <= 4 * len(rows) and runs == len(np.unique(rows, axis=0)):
            return True
    distinct = np.unique(values)
    has_copies = _FEW_VALUES < distinct.size < 0.9 * values.size and not _are_whole(distinct)
    if suspect < 2 or has_copies:
        return False
    # The later columns of Halton points are even only over very long stretches.
    second = columns[1]
    return is_even(first, rank_scores(first), 2) and is_even(second, rank_scores(second), 3)


def _are_opposed(values: NDArray[Any], lag: int) -> bool:
    """Return whether each stretch of `lag` draws is followed by its mirror image."""
    starts = _pair_starts(values.size, lag)
    earlier, later = rank_scores(values[starts]), rank_scores(values[starts + lag])
    return bool(starts.size > _SHORT_PERIOD and np.mean(earlier * later) < _OPPOSED)


def _pair_starts(n: int, lag: int) -> NDArray[np.intp]:
    starts = np.arange(min(n - lag, _MOST_PAIRS))
    return np.flatnonzero(starts // lag % 2 == 0)


def _prime_base(lag: int) -> int | None:
    """Return the small prime that `lag` is a power of, if any. Quasi-random points use such."""
    base = next((k for k in range(2, _LONGEST_CYCLE) if lag % k == 0), 2)
    return base if lag in _powers(base, lag) else None


def _powers(base: int, most: int) -> list[int]:
    return [base**power for power in range(1, most.bit_length()) if base**power <= most]


def _repeats_exactly(values: NDArray[Any], lag: int) -> bool:
    return np.array_equal(values[lag:], values[:-lag])


def _are_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or bool((values == np.floor(values)).all())


def _are_continuous_copies(values: NDArray[Any], lag: int) -> bool:
    copies = values[lag:][values[lag:] == values[:-lag]]
    if 4 * copies.size < values.size - lag or _are_whole(copies):
        return False
    return np.unique(copies).size > _FEW_VALUES


def _cycle_length(marks: Bools) -> int:
    """Return the usual distance from the start of one run of marks to the next."""
    starts = np.flatnonzero(marks[1:] & ~marks[:-1])
    return round(np.median(np.diff(starts))) if starts.size > 2 else marks.size


def _has_even_gaps(marks: Bools, is_periodic: bool) -> bool:
    """Return whether rare marks come at regular distances. By chance those vary by their mean."""
    gaps = np.diff(np.flatnonzero(marks))
    # An epoch repeats its few gaps, so they must be more regular to count.
    most = 0.5 if is_periodic else 0.6
    return bool(gaps.size >= 4 and gaps.std() < most * gaps.mean())


def _has_even_sums(scores: Floats, width: int, chance: float) -> bool:
    """Return whether the sums of `width` scores in turn vary very little, from some start."""
    blocks = scores.size // width - 1
    if blocks < 2 or not scores.any():
        return False
    totals = np.concatenate([[0], np.cumsum(scores)])
    sums = (totals[width:] - totals[:-width])[: blocks * width].reshape(blocks, width)
    variance = (sums**2).mean(axis=0).min() / width
    by_chance = special.chdtri(blocks, 1 - chance / math.sqrt(width)) / blocks
    return bool(variance < min(_EVEN_VARIANCE, by_chance))


def without_groups(values: NDArray[Any], scores: Floats, lag: int) -> Floats:
    """Return the scores less the means of a few groups, and less any slow trend.

    The groups may come in turn or in a cycle. A mixture has few components however large the
    sample is, where batches grow in number.
    """
    n = scores.size
    times = copies_in_turn(values)
    are_copies = 1 < times <= 4 or (times > 4 and _are_continuous_copies(values, 1))
    if are_copies and run_lengths(values).size > _FEW_GROUPS:
        # Each run of a rare value, and each long run, would count as a group.
        return scores
    if not _repeats_exactly(values, lag):
        scores = scores - _cycle_means(scores)
    most = max(_FEW_GROUPS, math.isqrt(n) // 3)
    totals = np.concatenate([[0], np.cumsum(scores)])
    edges = _group_edges(totals, most)
    lengths = np.diff(edges)
    means = np.diff(totals[edges]) / lengths
    explained = lengths @ means**2 - _GROUP_COST * means.size + _BATCH_HANDICAP
    rest = scores
    if explained > _explained_by_batches(totals, most):
        # One draw of a rare value is no group.
        rest = scores - np.repeat(np.where(lengths > 1, means, 0), lengths)
    totals = np.concatenate([[0], np.cumsum(rest)])
    low = np.maximum(np.arange(n) - _TREND_WIDTH // 2, 0)
    high = np.minimum(np.arange(n) + _TREND_WIDTH // 2 + 1, n)
    return np.asarray(rest - (totals[high] - totals[low]) / (high - low))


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
        gain = cycles * float(means @ means) - _GROUP_COST * length
        if gain > most and (length <= _FEW_GROUPS or means[1:] @ means[:-1] > means @ means / 2):
            best, most = means, gain
    return np.resize(best, n)


def _explained_by_batches(totals: Floats, fewest: int) -> float:
    """Return the most of the sum of squares that many unrelated batches of one size explain."""
    most = -math.inf
    for size in range(_SHORT_RANGE, min(_TREND_WIDTH, totals.size // (fewest + 1))):
        sums = np.diff(totals[::size])
        # Many groups whose size is a power of 2 are most likely batches.
        is_usual = _prime_base(size) == 2 and sums.size >= 2 * fewest
        cost = _GROUP_COST / 2 if is_usual else _GROUP_COST
        if sums[1:] @ sums[:-1] < sums @ sums / 3:
            most = max(most, float(sums @ sums) / size - cost * sums.size)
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
