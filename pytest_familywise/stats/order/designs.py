"""Recognising orders that samplers choose on purpose: sorted, antithetic and stratified draws.

Such draws are not independent, but they show their law at least as well as independent ones, so
the order guard exempts them. Each public rule answers for one design, and must tell it from the
fault that resembles it: copied draws, a repeated epoch, or a Markov chain.

An exemption can only raise the guard's p-value. So the rules are heuristics that need no proof,
and a wrong one costs power or fails a designed order, but never independent draws. The thresholds
are empirical: they separate the samplers in tests/orders.py, so run those after any change. Owen,
"Monte Carlo theory, methods and examples", describes the designs.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..bisection import Bools, Floats

# In sorted draws, at least this share of the steps go one way.
_ONE_WAY = 0.75
# A block of stratified draws sums to at most this share of an independent block's variance.
_STRATIFIED_VARIANCE = 0.35
# How often independent draws may pass for stratified: at any block size, and at a likely one.
_CHANCE_AT_ANY_SIZE, _CHANCE_AT_LIKELY_SIZE = 1e-4, 0.1
# A longer cycle of strata cannot be told from an epoch that repeats with some fresh noise.
_LONGEST_CYCLE = 256
# So few draws, in a period or in pairs, are too few to show a design.
_TOO_FEW = 32
# Fractions count as continuous if they take more values than this.
_FEW_VALUES = 16
# Draws are sparse if fewer than this share differ from their mode.
_SPARSE = 0.1
# So many antithetic pairs are examined at most, and their ranks correlate less than this.
_MOST_PAIRS, _OPPOSED = 4096, -0.8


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


def are_continuous_copies(values: NDArray[Any], lag: int) -> bool:
    """Return whether a quarter of the draws equal the one `lag` before, in a continuous law."""
    copies = values[lag:][values[lag:] == values[:-lag]]
    return 4 * copies.size >= values.size - lag and _are_continuous(np.unique(copies))


def is_periodic(values: NDArray[Any], lag: int) -> bool:
    return np.array_equal(values[lag:], values[:-lag])


def _are_continuous(distinct: NDArray[Any]) -> bool:
    return distinct.size > _FEW_VALUES and not _are_whole(distinct)


def _are_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or bool((values == np.floor(values)).all())


def is_sorted(values: NDArray[Any]) -> bool:
    """Return whether the values are sorted, whole or in batches, or are counts written out.

    >>> is_sorted(np.repeat([5, 1, 3], [4, 2, 7])), is_sorted(np.repeat([5, 1, 3, 1], 2))
    (True, False)
    """
    rises = int(np.count_nonzero(values[1:] > values[:-1]))
    falls = int(np.count_nonzero(values[1:] < values[:-1]))
    if not rises or not falls or max(rises, falls) >= _ONE_WAY * (rises + falls) + 1:
        return True
    # Counts that are written out, as by np.repeat, give each value just one run.
    distinct, lengths = np.unique(values), run_lengths(values)
    if distinct.size < lengths.size or distinct.size == values.size:
        return False
    has_long_runs = (lengths.size - 1) ** 2 <= values.size
    if copies_in_turn(values) > 1:
        return has_long_runs and not are_continuous_copies(values, 1)
    # So does a Metropolis chain, but its values are fractions and its runs are geometric.
    has_regular_runs = bool(lengths.mean() > max(4, 1.5 * lengths.std()))
    return has_long_runs or _are_whole(distinct) or has_regular_runs


def is_stratified(values: NDArray[Any], scores: Floats, lag: int) -> bool:
    """Return whether the draws are stratified or quasi-random, given their strongest lag.

    Such draws come back to the same stratum every `lag` draws, which is why they correlate there.
    What tells them from a fault is that each block of them covers the law evenly.
    """
    if are_continuous_copies(values, lag):
        return False
    distinct, counts = np.unique(values, return_counts=True)
    off_mode = values != distinct[counts.argmax()]
    return (
        _has_short_period(values, lag, off_mode)
        or _are_sorted_batches(scores, off_mode)
        or _has_regular_gaps(values, lag, off_mode)
        or _has_balanced_blocks(values, scores, lag, off_mode)
    )


def _has_short_period(values: NDArray[Any], lag: int, off_mode: Bools) -> bool:
    """Quasi-random draws of a few values can repeat so soon that one period shows nothing."""
    off_mode_per_period = off_mode.mean() * lag
    is_quasi_random_lag = bool(_prime_base(lag)) or lag % 64 == 0
    if is_periodic(values, lag):
        is_short = min(lag, 2 * off_mode_per_period) <= _TOO_FEW
        return bool(off_mode_per_period <= 4 or (is_quasi_random_lag and is_short))
    # A rare value fills only part of its stratum, so its draws repeat only for the most part.
    repeated = np.count_nonzero(off_mode[lag:] & off_mode[:-lag])
    is_nearly_periodic = repeated > 0.6 * np.count_nonzero(off_mode[lag:])
    is_short = off_mode.mean() < _SPARSE and 1 <= 2 * off_mode_per_period <= _TOO_FEW
    return bool(is_quasi_random_lag and is_nearly_periodic and is_short)


def _are_sorted_batches(scores: Floats, off_mode: Bools) -> bool:
    """Each sorted batch of a few values has one run of the mode, and covers the law evenly."""
    starts = np.flatnonzero(off_mode[:-1] & ~off_mode[1:])
    if starts.size <= 2 or scores[1:] @ scores[:-1] <= scores.size / 2:
        return False
    return _are_balanced(scores, round(np.median(np.diff(starts))), _CHANCE_AT_LIKELY_SIZE)


def _has_regular_gaps(values: NDArray[Any], lag: int, off_mode: Bools) -> bool:
    """Between independent draws of a rare value, the gaps vary by about their mean."""
    gaps = np.diff(np.flatnonzero(off_mode))
    if off_mode.mean() >= _SPARSE or gaps.size < 4:
        return False
    # An epoch repeats its few gaps, so they must be more regular to count.
    return bool(gaps.std() < (0.5 if is_periodic(values, lag) else 0.6) * gaps.mean())


def _has_balanced_blocks(values: NDArray[Any], scores: Floats, lag: int, off_mode: Bools) -> bool:
    """Try blocks of the lag, of the powers of 2 (Sobol), and of the lag's prime (Halton)."""
    is_exact, is_sparse = is_periodic(values, lag), off_mode.mean() < _SPARSE
    chances = dict.fromkeys([lag, *_powers(2, values.size)], _CHANCE_AT_ANY_SIZE)
    if base := _prime_base(lag):
        # Short blocks cannot be clearly balanced, and faults seldom have an odd prime's lag.
        is_likely = lag <= 2 * _TOO_FEW or (base > 2 and not is_exact)
        chance = _CHANCE_AT_LIKELY_SIZE if is_likely else _CHANCE_AT_ANY_SIZE
        chances.update(dict.fromkeys(_powers(base, lag), chance))
    if is_exact or (lag > _LONGEST_CYCLE and not is_sparse):
        # Any epoch that repeats is balanced over whole epochs, so look inside the first.
        scores = scores[:lag]
    # A rare value needs long blocks to show that it is evenly spread.
    sizes = (size for size in chances if is_sparse or size <= _LONGEST_CYCLE)
    return any(_are_balanced(scores, size, chances[size]) for size in sizes)


def _are_balanced(scores: Floats, size: int, chance: float) -> bool:
    """Return whether the sums over blocks of this size vary very little, from some offset.

    For independent scores their mean square is about chi-square, so those pass with this chance.
    Neighbouring offsets share most of their draws, so they count as sqrt(size) tries.
    """
    blocks = scores.size // size - 1
    if blocks < 2 or not scores.any():
        return False
    totals = np.concatenate([[0], np.cumsum(scores)])
    sums = (totals[size:] - totals[:-size])[: blocks * size].reshape(blocks, size)
    variance = (sums**2).mean(axis=0).min() / size
    by_chance = special.chdtri(blocks, 1 - chance / math.sqrt(size)) / blocks
    return bool(variance < min(_STRATIFIED_VARIANCE, by_chance))


def _prime_base(lag: int) -> int | None:
    """Return the small prime that `lag` is a power of, if any. Quasi-random points use such."""
    base = next((k for k in range(2, _LONGEST_CYCLE) if lag % k == 0), 2)
    return base if lag in _powers(base, lag) else None


def _powers(base: int, most: int) -> list[int]:
    return [base**power for power in range(1, most.bit_length()) if base**power <= most]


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
    starts = _pair_starts(columns[0].size, lag)
    products = (rank_scores(each[starts]) * rank_scores(each[starts + lag]) for each in columns)
    return (
        len(columns) > 1 and starts.size > _TOO_FEW and any(p.mean() < _OPPOSED for p in products)
    )


def _pair_starts(n: int, lag: int) -> NDArray[np.intp]:
    """Return the first draw of each pair, if each block of `lag` is followed by its mirror."""
    starts = np.arange(min(n - lag, _MOST_PAIRS))
    return np.flatnonzero(starts // lag % 2 == 0)


def are_designed_rows(columns: Sequence[NDArray[Any]], suspect: int) -> bool:
    """Return whether whole rows are sorted or Halton points, which the suspect column hides."""
    return len(columns) > 1 and (_are_sorted_rows(columns) or _are_halton_rows(columns, suspect))


def _are_sorted_rows(columns: Sequence[NDArray[Any]]) -> bool:
    """Return whether the rows are in lexical order, or are counts written out."""
    if run_lengths(columns[0]).max() == 1:
        # Sorting by a time or an index does not explain the order of the other columns.
        return False
    rows, order = np.column_stack(columns), np.lexsort(columns[::-1])
    if np.array_equal(rows, rows[order]) or np.array_equal(rows, rows[order[::-1]]):
        return True
    runs = 1 + np.count_nonzero((rows[1:] != rows[:-1]).any(axis=1))
    return bool(runs**2 <= 4 * len(rows) and runs == len(np.unique(rows, axis=0)))


def _are_halton_rows(columns: Sequence[NDArray[Any]], suspect: int) -> bool:
    """Later columns balance only over very long blocks, so ask the first two, of bases 2 and 3."""
    distinct = np.unique(columns[suspect])
    if suspect < 2 or (_are_continuous(distinct) and distinct.size < 0.9 * columns[suspect].size):
        return False
    return all(is_stratified(columns[at], rank_scores(columns[at]), 2 + at) for at in (0, 1))
