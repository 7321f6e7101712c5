"""The order guard: draws that should be independent must not follow earlier ones."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.sample import Sample
from ..stats.bisection import Floats
from ..stats.order import designs
from ..stats.order.dependence import WINDOW, Dependence, best_scores, lagged_sums, serial_dependence
from .finding import Finding
from .result import Result

_MOST_COLUMNS = 32
_CHARTED_LAGS = (1, 2, 3, 4, 8, 16, 32)
_LARGEST_BATCH = 256

CHAINS_ADVICE = "If they come from Markov chains, return shape (chains, n) and give chains=."
_GROUPS = "If they are short groups in turn, such as the components of a mixture, shuffle them."
_WORKERS = "Give each worker a stream of its own, as rng.spawn does."


def judge_order(sample: Sample) -> Result:
    """Return the p-value of the draws being independent, against their following earlier ones.

    >>> draws = np.repeat(np.random.default_rng(0).poisson(4, 500), 2)
    >>> print(judge_order(Sample(draws)).explain()["headline"])
    The draws are not independent: each comes twice in a row (lag 1).
    """
    if not sample.is_ordered or sample.weights is not None:
        return Result(1.0)
    examined = _examined_columns(sample.width)
    rows = sample.rows
    columns = [rows[:, at] for at in examined]
    found = serial_dependence(columns, are_labels=sample.labels is not None)
    if found.pvalue == 1:
        return Result(1.0)
    name = sample.column_name(examined[found.column])
    return Result(found.pvalue, lambda: _finding(columns[found.column], found, name, sample))


def _examined_columns(width: int) -> list[int]:
    """Return all the columns, or of wide rows the first two and others evenly spread."""
    if width <= _MOST_COLUMNS:
        return list(range(width))
    return [0, *np.linspace(1, width - 1, _MOST_COLUMNS - 1).astype(int).tolist()]


def _finding(column: NDArray[Any], found: Dependence, name: str, sample: Sample) -> Finding:
    lag = found.lag
    values = column[found.start : found.start + WINDOW]
    scores, _ = best_scores(values, are_labels=sample.labels is not None)
    pairs = np.arange(scores.size, 0, -1)
    correlations = (lagged_sums(scores) / pairs).clip(-1, 1)
    chart = {at: (correlations[at], pairs[at]) for at in _CHARTED_LAGS if at < scores.size}
    earlier, later = _pairs_at(column[found.start :], lag)
    both = designs.rank_scores(np.concatenate([earlier, later])).reshape(2, -1)
    correlation = correlations[lag] if lag < scores.size / 2 else np.mean(both[0] * both[1])
    chart[lag] = correlation, earlier.size
    fault, advice = _copies(values, earlier, later, lag) or _likeness(
        scores, correlations, lag, found.start
    )
    return Finding(
        headline=f"The draws{f' in {name}' if name else ''} are not independent: {fault}.",
        facts=[f"Draws {lag:,} apart have a rank correlation of {correlation:.2f}.", *advice],
        unit="rank correlation",
        series=[
            (f"lag {at:,}", float(value), 0.0, 1 / math.sqrt(count))
            for at, (value, count) in sorted(chart.items())
        ],
    )


def _pairs_at(column: NDArray[Any], lag: int) -> tuple[NDArray[Any], NDArray[Any]]:
    later = column[lag : lag + WINDOW]
    return column[: later.size], later


def _copies(
    values: NDArray[Any], earlier: NDArray[Any], later: NDArray[Any], lag: int
) -> tuple[str, list[str]] | None:
    """Return the fault and the advice, if the draws are exact copies of earlier ones."""
    times = designs.copies_in_turn(values)
    if times > 1 and lag < times:
        often = "twice" if times == 2 else f"{times:,} times"
        cause = "Likely cause: each draw is repeated, or workers that take turns share a stream."
        return f"each comes {often} in a row (lag {lag})", [cause, _WORKERS]
    equal = np.mean(earlier == later)
    if equal == 1:
        cause = "Likely cause: an epoch repeats with the same seed, or workers share a stream."
        return f"they repeat after {lag:,} draws (lag {lag:,})", [cause, _WORKERS]
    by_chance = np.sum((np.unique(values, return_counts=True)[1] / values.size) ** 2)
    neighbours = np.mean(values[1:] == values[:-1])
    # Among neighbours, equal draws are a chain that stays put.
    if lag > 1 and equal - max(by_chance, neighbours) > (1 - by_chance) / 5:
        cause = "Likely cause: workers share a stream, or part of an epoch repeats."
        return f"{equal:.0%} equal the draw {lag:,} before (lag {lag:,})", [cause, _WORKERS]
    return None


def _likeness(scores: Floats, correlations: Floats, lag: int, start: int) -> tuple[str, list[str]]:
    """Return the fault and the advice for draws that are alike without being copies."""
    if lag > 1 and (lag >= scores.size or correlations[1] < correlations[lag] / 2):
        cause = "Likely cause: an epoch repeats some of its noise, or workers share a stream."
        return f"each is like the draw {lag:,} before it (lag {lag:,})", [cause]
    fault = f"neighbours are alike (lag {lag})"
    batch = _batch_size(scores, start)
    if batch:
        cause = f"Likely cause: each batch of {batch} draws shares noise. Draw it afresh for each."
        return fault, [cause, _GROUPS]
    # In a chain the correlation falls geometrically. Within a group it hardly falls.
    one, two = correlations[1:3]
    if two - one**2 < (one - one**2) / 2:
        return fault, ["Likely cause: each draw depends on the last.", CHAINS_ADVICE, _GROUPS]
    return fault, ["Likely cause: a batch of draws shares noise.", _GROUPS, CHAINS_ADVICE]


def _batch_size(scores: Floats, start: int) -> int | None:
    """Return the size of batches such that neighbours are unrelated across their edges, if any."""
    products = scores[1:] * scores[:-1]
    products = (products - products.mean()) / (products.std() or 1)
    best, clearest = None, 3.5
    for size in range(2, min(_LARGEST_BATCH, scores.size // 8) + 1):
        across = products[(-start - 1) % size :: size]
        z = -across.sum() / math.sqrt(across.size)
        if z > clearest:
            best, clearest = size, z
    return best
