"""The findings of `dist=`: where rejected samples differ from their law."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...data.cdf import PlainCdf
from ...errors import shown
from ...stats.bisection import Floats
from ...stats.fit import cells, copies, tails
from ...stats.fit.intervals import Ordered
from ...stats.fit.ks import Gap
from ...stats.fit.laws import Continuous, Law
from ...stats.fit.smooth import Shape
from ...contract.finding import Finding, Row

_CHART_CELLS = 10
_FURTHEST = 3
_CURVE_POINTS = 200
# What it means that the mean of each Hermite polynomial is too low, or too high.
_SHAPES = {
    1: ("The samples are too small on the whole", "The samples are too large on the whole"),
    2: ("The samples are spread too narrowly", "The samples are spread too widely"),
    3: ("The samples lean too far to the lower tail", "The samples lean too far to the upper tail"),
    4: ("The samples' tails are too light", "The samples' tails are too heavy"),
}


def _value(law: Law, x: float, digits: int = 16) -> str:
    if law.labels:
        return shown(law.labels[int(x)])
    return str(law.origin + math.floor(x)) if law.origin else f"{x:.{digits}g}"


def _cell_label(law: Law, low: float, high: float, digits: int) -> str:
    if law.labels:
        first, last = int(max(low, -1)) + 1, int(min(high, law.high))
        return _value(law, last) + (f" and {last - first:,} more" if last > first else "")
    if not isinstance(law, Continuous):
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
    fewest = 3 if isinstance(law, Continuous) else 12
    return next(
        (d for d in range(fewest, 17) if len({f"{e:.{d}g}" for e in edges}) == len(edges)), 17
    )


def _row(label: str, observed: float, expected: float) -> Row:
    # Where less than one sample is expected, one more or less is no surprise.
    return label, observed, expected, math.sqrt(max(expected, 1))


def _rows(law: Law, counts: cells.Counts) -> list[Row]:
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
    return _rows(law, cells.count_cells(law, _chart_edges(law), samples))


def _finding(headline: str, series: list[Row], facts: Sequence[str] = ()) -> Finding:
    return {"headline": headline, "facts": list(facts), "unit": "samples", "series": series}


def of_cells(law: Law, counts: cells.Counts) -> Finding:
    rows = _rows(law, counts)
    furthest = sorted(rows, key=lambda row: -abs(row[1] - row[2]) / row[3])[:_FURTHEST]
    facts = [
        f"{cell}: {seen:,.0f} observed, {due:,.1f} expected" for cell, seen, due, _ in furthest
    ]
    return _finding("Cells furthest from their expected counts:", rows, facts)


def of_gap(law: Law, samples: Ordered, gap: Gap, tolerance: float) -> Finding:
    relation = "at or below" if gap.inclusive else "below"
    place = _value(law, gap.at, _digits(law, _chart_edges(law).tolist()) + 3)
    headline = (
        f"Largest CDF gap {gap.size:.3g} at x={place}: {gap.observed:.2%} of the "
        f"samples are {relation} it, expected {gap.expected:.2%}."
    )
    points = np.unique(samples.at(np.linspace(0, samples.size - 1, _CURVE_POINTS).astype(int)))
    finding = _finding(headline, _overview(law, samples))
    if isinstance(law, Continuous) and points.size > 1 and (points % 1 == 0).all():
        finding["facts"] = [
            "The samples are whole numbers. If that is right, the CDF must be level between "
            "them: give a discrete dist=, or use floor(x) in cdf=."
        ]
    elif isinstance(law, PlainCdf) and gap.observed == 0 and samples.up_to(points[:1])[0] > 1:
        finding["facts"] = ["If the CDF jumps at the smallest sample, cdf= must give 0 below it."]
    if tolerance:
        finding["facts"].append(f"The tolerance is {tolerance:g}.")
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


def in_words(shape: Shape) -> str:
    return _SHAPES[shape.degree][shape.too_high]


def of_shape(law: Law, samples: Ordered, shape: Shape) -> Finding:
    edges = cells.quantile_cells(law, 6, tail_cuts=3, to_test=False)
    rows = _rows(law, cells.count_cells(law, edges, samples))
    cell, seen, due, _ = max(rows, key=lambda row: abs(row[1] - row[2]) / row[3])
    example = f"{seen:,.0f} are in the cell {cell}, where {due:,.1f} are expected"
    return _finding(f"{in_words(shape)}: {example}.", rows)


def of_tail(law: Law, samples: Ordered, tail: tails.Tail) -> Finding:
    side, relation, sign = ("upper", "above", ">=") if tail.upper else ("lower", "below", "<=")
    value = _value(law, tail.value, 6 if isinstance(law, Continuous) else 16)
    headline = (
        f"The {side} tail is too heavy: {tail.observed:,} samples are at or {relation} "
        f"{value}, where at most {tail.expected:.3g} are expected."
    )
    row, rows = _row(f"{sign} {value}", tail.observed, tail.expected), _overview(law, samples)
    return _finding(headline, [*rows, row] if tail.upper else [row, *rows])


def of_rare(law: Law, samples: Ordered, outcomes: tails.Outcomes, group: tails.Group) -> Finding:
    values, seen, masses = (each[group.outcomes] for each in outcomes)
    due = samples.size * masses
    observed, expected = int(seen.sum()), float(due.sum())
    fault = "common" if observed > expected else "rare"
    if values.size == 1:
        value = _value(law, values[0])
        headline = (
            f"The outcome {value} is too {fault}: {observed:,} observed, {expected:.3g} expected."
        )
        others = [row for row in _overview(law, samples) if row[0] != value]
        return _finding(headline, [_row(value, observed, expected), *others])
    name = f"{values.size:,} least likely"
    headline = (
        f"The {name} outcomes are too {fault}: {observed:,} observed, {expected:,.1f} expected."
    )
    furthest = np.argsort(due - seen if observed > expected else seen - due, kind="stable")
    fact = f"They include {', '.join(_value(law, x) for x in values[furthest[:_FURTHEST]])}."
    return _finding(headline, [_row(name, observed, expected), *_overview(law, samples)], [fact])


def of_uneven(law: Law, samples: Ordered, outcomes: tails.Outcomes, group: tails.Group) -> Finding:
    values, seen, masses = (each[group.outcomes] for each in outcomes)
    due = samples.size * masses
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
