"""The order guard: draws that should be independent must not follow earlier ones."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.sample import Sample
from ..stats.order import designs
from ..stats.order.dependence import WINDOW, Dependence, best_scores, lagged_sums, serial_dependence
from .finding import Finding
from .result import Result

_MOST_COLUMNS = 32
_CHARTED_LAGS = (1, 2, 3, 4, 8, 16, 32)
# Draws drift slowly if there are this many at least, and neighbours correlate this much.
_DRIFT_DRAWS, _DRIFT_CORRELATION = 100, 0.8
_CHAINS = "If they come from Markov chains, return shape (chains, n) and give chains=."
_GROUPS = "If they are short groups in turn, such as the components of a mixture, shuffle them."


def judge_order(sample: Sample, noun: str = "draws") -> Result:
    """Return the p-value of the draws being independent, against their following earlier ones.

    >>> draws = np.repeat(np.random.default_rng(0).poisson(4, 500), 2)
    >>> print(judge_order(Sample(draws)).explain()["headline"])
    The draws are not independent: each comes twice in a row (lag 1).
    """
    if not sample.is_ordered or sample.weights is not None:
        return Result(1.0)
    examined = _examined_columns(sample.width)
    rows, are_labels = sample.rows, sample.labels is not None
    columns = [rows[:, at] for at in examined]
    found = serial_dependence(columns, are_labels)
    if found.pvalue == 1:
        return Result(1.0)
    explain = partial(_finding, columns[found.column], found, noun, are_labels)
    return Result(found.pvalue, explain).in_part(sample.column_name(examined[found.column]))


def slow_drift(sample: Sample) -> list[str]:
    """Return a fact for a failure, if the draws wander as slowly as those of a Markov chain can.

    The guard must let such draws pass, since they look like draws that were sorted in part.
    """
    draws = sample.rows[:WINDOW, 0]
    is_sorted = (draws[1:] >= draws[:-1]).all() or (draws[1:] <= draws[:-1]).all()
    if is_sorted or len(draws) < _DRIFT_DRAWS or not sample.is_ordered:
        return []
    scores = designs.rank_scores(draws)
    correlation = np.corrcoef(scores[1:], scores[:-1])[0, 1]
    fact = f"Neighbouring draws have a rank correlation of {correlation:.2f}. {_CHAINS}"
    return [fact] if correlation > _DRIFT_CORRELATION else []


def _examined_columns(width: int) -> list[int]:
    """Return all the columns, or of wide rows the first two and others evenly spread."""
    if width <= _MOST_COLUMNS:
        return list(range(width))
    return [0, *np.linspace(1, width - 1, _MOST_COLUMNS - 1).astype(int).tolist()]


def _finding(column: NDArray[Any], found: Dependence, noun: str, are_labels: bool) -> Finding:
    """Return what the draws show. Many causes look alike, so it names none."""
    lag = found.lag
    values = column[found.start : found.start + WINDOW]
    scores, _ = best_scores(values, are_labels)
    pairs = np.arange(scores.size, 0, -1)
    correlations = (lagged_sums(scores) / pairs).clip(-1, 1)
    chart = {at: (correlations[at], pairs[at]) for at in _CHARTED_LAGS if at < scores.size}
    later = column[found.start + lag : found.start + lag + WINDOW]
    earlier = values[: later.size]
    both = designs.rank_scores(np.concatenate([earlier, later])).reshape(2, -1)
    correlation = correlations[lag] if lag < scores.size / 2 else np.mean(both[0] * both[1])
    chart[lag] = correlation, earlier.size

    facts = [f"Draws {lag:,} apart have a rank correlation of {correlation:.2f}."]
    times, equal = designs.copies_in_turn(values), np.mean(earlier == later)
    by_chance = np.sum((np.unique(values, return_counts=True)[1] / values.size) ** 2)
    if lag < times:
        fault = f"each comes {'twice' if times == 2 else f'{times:,} times'} in a row"
    elif equal == 1:
        fault = f"they repeat after {lag:,} draws"
    elif lag == 1:
        fault = "neighbours are alike"
        facts += [_CHAINS, _GROUPS]
    elif equal - by_chance > (1 - by_chance) / 5:
        fault = f"{equal:.0%} equal the draw {lag:,} before"
    else:
        fault = f"each is like the draw {lag:,} before it"
    return Finding(
        headline=f"The {noun} are not independent: {fault} (lag {lag:,}).",
        facts=facts,
        unit="rank correlation",
        series=[
            (f"lag {at:,}", float(value), 0.0, 1 / math.sqrt(count))
            for at, (value, count) in sorted(chart.items())
        ],
    )
