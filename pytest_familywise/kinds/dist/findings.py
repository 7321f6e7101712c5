"""The findings of `dist=`: where rejected samples differ from their law."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import special

from ...contract.finding import Finding, Row
from ...errors import shown
from ...stats.bisection import Floats
from ...stats.fit import cells, copies, tails
from ...stats.fit.intervals import Ordered
from ...stats.fit.ks import CdfGap
from ...stats.fit.laws import Law
from ...stats.fit.smooth import WrongMoment
from ...stats.fit.tails import OutcomeCounts, RareGroup

_CHART_CELLS = 10
# A law with more labels than this is charted by their probability rank.
_MOST_LABELS = 64
_FURTHEST = 3
# Of fewer outcomes than this, the one that is furthest off says more than their scatter.
_FEWEST_UNEVEN = 20
_CURVE_POINTS = 200
# What it means that the mean of each Hermite polynomial is too low, or too high.
_SHAPES = {
    1: ("The samples are too small on the whole", "The samples are too large on the whole"),
    2: ("The samples are spread too narrowly", "The samples are spread too widely"),
    3: ("The samples lean too far to the lower tail", "The samples lean too far to the upper tail"),
    4: ("The samples' tails are too light", "The samples' tails are too heavy"),
}


def _value(law: Law, x: float, digits: int = 16) -> str:
    if law.outcomes and law.possible(np.array([x]))[0]:
        return shown(law.outcomes[int(np.searchsorted(law.grid, x))])
    return str(law.origin + math.floor(x)) if law.origin else f"{x:.{digits}g}"


def _cell_label(law: Law, low: float, high: float, digits: int) -> str:
    if law.has_labels:
        first, last = int(max(low, -1)) + 1, int(min(high, law.high))
        return _value(law, last) + (f" and {last - first:,} more" if last > first else "")
    if law.is_discrete:
        only = np.array([min(high, law.high)])
        cell = cells.masses(law, np.array([low, high]))[1]
        if np.isfinite(only[0]) and math.isclose(law.mass(only)[0], cell):
            return _value(law, only[0], digits)
    if low == -np.inf:
        return "all" if high == np.inf else f"<= {_value(law, high, digits)}"
    if high == np.inf:
        return f"> {_value(law, low, digits)}"
    return f"({_value(law, low, digits)}, {_value(law, high, digits)}]"


def _digits(law: Law, edges: list[float]) -> int:
    """Return enough digits to tell the edges apart."""
    fewest = 12 if law.is_discrete else 3
    return next(
        (d for d in range(fewest, 17) if len({f"{e:.{d}g}" for e in edges}) == len(edges)), 17
    )


def _row(label: str, observed: float, expected: float) -> Row:
    # Where less than one sample is expected, one more or less is no surprise.
    return label, observed, expected, math.sqrt(max(expected, 1))


def _rows(law: Law, counts: cells.CellCounts) -> list[Row]:
    edges = counts.edges.tolist()
    digits = _digits(law, edges)
    labels = [_cell_label(law, *ends, digits) for ends in pairwise([-np.inf, *edges, np.inf])]
    return list(map(_row, labels, counts.observed.tolist(), counts.expected.tolist()))


def _chart_edges(law: Law) -> Floats:
    if law.atoms is not None:
        edges = cells.pool(law, law.atoms, cells.rare_mass(law))
        if edges.size <= _CHART_CELLS:
            return edges
    return cells.quantile_cells(law, _CHART_CELLS, to_test=False)


def _overview(law: Law, samples: Ordered) -> list[Row]:
    outcomes = tails.count_outcomes(law, samples) if _is_large(law) else None
    if outcomes is None:
        return _rows(law, cells.count_cells(law, _chart_edges(law), samples))
    values, counts, masses = (each[np.argsort(-outcomes.masses)] for each in outcomes)
    cuts = np.unique(np.geomspace(1, values.size, _CHART_CELLS).round()).astype(int)
    return [
        _row(
            f"ranks {a + 1:,} to {b:,}" if b > a + 1 else f"rank {b}: {_value(law, values[a])}",
            int(counts[a:b].sum()),
            samples.size * float(masses[a:b].sum()),
        )
        for a, b in pairwise([0, *cuts.tolist()])
    ]


def _is_large(law: Law) -> bool:
    return law.has_labels and len(law.outcomes) > _MOST_LABELS


def _too(observed: float, expected: float) -> str:
    if not observed:
        return f"never drawn, where {expected:,.1f} are expected"
    counts = f"{observed:,.0f} observed, {expected:{',.1f' if expected >= 1 else '.3g'}} expected"
    return f"too {'common' if observed > expected else 'rare'}: {counts}"


def _finding(headline: str, series: list[Row], facts: Sequence[str] = ()) -> Finding:
    return {"headline": headline, "facts": list(facts), "unit": "samples", "series": series}


def of_cells(law: Law, samples: Ordered, counts: cells.CellCounts) -> Finding:
    rows = _rows(law, counts)
    order = np.argsort(-special.kl_div(counts.observed, counts.expected), kind="stable")
    (cell, seen, due, _), *others = (rows[at] for at in order[:_FURTHEST])
    is_range = not law.has_labels and cell.startswith(("(", "<", ">"))
    headline = f"Samples {'in the range' if is_range else 'of'} {cell} are {_too(seen, due)}."
    facts = [f"{cell}: {seen:,.0f} observed, {due:,.1f} expected" for cell, seen, due, _ in others]
    return _finding(headline, _overview(law, samples) if _is_large(law) else rows, facts)


def of_moved(law: Law, samples: Ordered, outcomes: OutcomeCounts, tolerance: float) -> Finding:
    lacks = outcomes.masses - outcomes.counts / samples.size
    most = ", ".join(_value(law, x) for x in outcomes.values[np.argsort(-lacks)[:_FURTHEST]])
    headline = (
        f"More than tolerance={tolerance:g} of the probability has moved between outcomes: "
        f"those that are too rare, such as {most}, lack {lacks.clip(0).sum():.1%} of the samples."
    )
    return _finding(headline, _overview(law, samples))


def of_gap(law: Law, samples: Ordered, gap: CdfGap, tolerance: float) -> Finding:
    facts = [f"The tolerance is {tolerance:.3g}."] if tolerance else []
    outcomes = tails.count_outcomes(law, samples)
    if outcomes:
        unseen = np.where(outcomes.counts, 0, outcomes.masses)
        if unseen.max() > gap.size / 2:
            return of_rare(law, samples, outcomes, RareGroup(gap.pvalue, unseen.argsort()[-1:]))
    if law.has_labels:
        likeliest = len(law.outcomes) - int(gap.at) - gap.inclusive
        seen, due = (samples.size * (1 - share) for share in (gap.observed, gap.expected))
        who = f"{likeliest:,} likeliest outcomes are" if likeliest > 1 else "likeliest outcome is"
        headline = f"The {who} {_too(seen, due)}, a gap of {gap.size:.3g} in probability."
        return _finding(headline, _overview(law, samples), facts)
    relation = "at or below" if gap.inclusive else "below"
    place = _value(law, gap.at, _digits(law, _chart_edges(law).tolist()) + 3)
    headline = (
        f"Largest CDF gap {gap.size:.3g} at x={place}: {gap.observed:.2%} of the "
        f"samples are {relation} it, expected {gap.expected:.2%}."
    )
    points = np.unique(samples.at(np.linspace(0, samples.size - 1, _CURVE_POINTS).astype(int)))
    finding = _finding(headline, _overview(law, samples), facts)
    expected = law.cdf(points)
    gaps = samples.up_to(points) / samples.size - expected
    largest = gap.expected, gap.observed - gap.expected
    finding["curve"] = {
        "x_label": "expected CDF",
        "y_label": "observed CDF - expected CDF",
        "points": sorted([*zip(expected.tolist(), gaps.tolist(), strict=True), largest]),
        "largest": largest,
    }
    return finding


def in_words(shape: WrongMoment) -> str:
    return _SHAPES[shape.degree][shape.too_high]


def of_shape(law: Law, samples: Ordered, shape: WrongMoment) -> Finding:
    edges = cells.quantile_cells(law, 6, tail_cuts=3, to_test=False)
    rows = _rows(law, cells.count_cells(law, edges, samples))
    cell, seen, due, _ = max(rows, key=lambda row: abs(row[1] - row[2]) / row[3])
    example = f"{seen:,.0f} are in the cell {cell}, where {due:,.1f} are expected"
    return _finding(f"{in_words(shape)}: {example}.", rows)


def of_tail(law: Law, samples: Ordered, tail: tails.HeavyTail) -> Finding:
    side, relation, sign = ("upper", "above", ">=") if tail.upper else ("lower", "below", "<=")
    value = _value(law, tail.value, 16 if law.is_discrete else 6)
    headline = (
        f"The {side} tail is too heavy: {tail.observed:,} samples are at or {relation} "
        f"{value}, where at most {tail.expected:.3g} are expected."
    )
    row, rows = _row(f"{sign} {value}", tail.observed, tail.expected), _overview(law, samples)
    return _finding(headline, [*rows, row] if tail.upper else [row, *rows])


def of_rare(
    law: Law,
    samples: Ordered,
    outcomes: OutcomeCounts,
    group: RareGroup,
    which: str = "least likely",
) -> Finding:
    values, seen, masses = (each[group.outcomes] for each in outcomes)
    due = samples.size * masses
    observed, expected = int(seen.sum()), float(due.sum())
    if values.size == 1:
        value = _value(law, values[0])
        others = [row for row in _overview(law, samples) if row[0] != value]
        headline = f"The outcome {value} is {_too(observed, expected)}."
        return _finding(headline, [_row(value, observed, expected), *others])
    name = f"{values.size:,} {which}"
    furthest = np.argsort(due - seen if observed > expected else seen - due, kind="stable")
    fact = f"They include {', '.join(_value(law, x) for x in values[furthest[:_FURTHEST]])}."
    headline = f"The {name} outcomes are {_too(observed, expected)}."
    return _finding(headline, [_row(name, observed, expected), *_overview(law, samples)], [fact])


def of_uneven(law: Law, samples: Ordered, outcomes: OutcomeCounts, group: RareGroup) -> Finding:
    values, seen, masses = (each[group.outcomes] for each in outcomes)
    due = samples.size * masses
    if np.count_nonzero(seen) < _FEWEST_UNEVEN:
        furthest = group.outcomes[[special.kl_div(seen, due).argmax()]]
        return of_rare(law, samples, outcomes, group._replace(outcomes=furthest))
    if (seen <= due).all() or (seen >= due).all():
        return of_rare(law, samples, outcomes, group)
    headline = (
        f"The {seen.size:,} least likely outcomes come unevenly: their counts scatter "
        f"{np.sum((seen - due) ** 2) / due.sum():.3g} times as much as chance explains."
    )
    order = np.argsort(seen - due, kind="stable")
    examples = [*order[:_FURTHEST], *order[-_FURTHEST:]]
    rows = [_row(_value(law, values[at]), int(seen[at]), float(due[at])) for at in examples]
    return _finding(headline, rows, ["The chart has those that are furthest off."])


def of_copies(law: Law, samples: Ordered, found: copies.Copies) -> Finding:
    headline = (
        f"The samples come in copies: {found.repeated:,} of the {found.distinct:,} distinct "
        f"values are seen {found.copies:,} times, or a multiple of that."
    )
    fact = "Independent draws do not do that. Do several workers, or calls, share one seed?"
    return _finding(headline, _overview(law, samples), [fact])
