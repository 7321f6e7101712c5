"""Where rejected samples differ from what was expected."""

from itertools import pairwise

import numpy as np

from ....errors import shown
from ....model.finding import Curve, Finding, Row
from ....stats import cells, fit
from ....stats.laws import Continuous, Law
from ....stats.rounding import Samples
from ....stats.search import Floats

_CHART_CELLS = 10
_FURTHEST = 3
_CURVE_POINTS = 200


def _cell_label(law: Law, low: float, high: float, digits: int) -> str:
    if law.labels:
        first, last = int(max(low, -1)) + 1, int(min(high, law.high))
        more = f" and {last - first} more" if last > first else ""
        return shown(law.labels[last]) + more
    if not isinstance(law, Continuous):
        inside = law.grid[(low < law.grid) & (law.grid <= high)]
        if inside.size == 1:
            only = inside[:1]
            cell = cells.masses(law, np.array([low, high]))[1]
            if np.isclose(law.cdf(only) - law.below(only), cell, rtol=1e-9, atol=0)[0]:
                return f"{only[0]:.12g}"
    if low == -np.inf:
        return f"<= {high:.{digits}g}"
    if high == np.inf:
        return f"> {low:.{digits}g}"
    return f"({low:.{digits}g}, {high:.{digits}g}]"


def _digits(law: Law, edges: list[float]) -> int:
    """Enough to tell the edges apart."""
    fewest = 3 if isinstance(law, Continuous) else 12
    return next(
        (d for d in range(fewest, 17) if len({f"{e:.{d}g}" for e in edges}) == len(edges)), 17
    )


def _labelled(law: Law, counts: fit.Counts) -> list[Row]:
    edges = counts.edges.tolist()
    digits = _digits(law, edges)
    labels = [_cell_label(law, *ends, digits) for ends in pairwise([-np.inf, *edges, np.inf])]
    noise = np.sqrt(counts.expected)
    return list(zip(labels, counts.observed, counts.expected, noise, strict=True))


def of_cells(law: Law, counts: fit.Counts) -> Finding:
    rows = _labelled(law, counts)
    distance = np.abs(counts.observed - counts.expected) / np.sqrt(counts.expected)
    furthest = [rows[index] for index in np.argsort(-distance, kind="stable")[:_FURTHEST]]
    facts = [f"{cell}: {seen:,.0f} observed, {due:,.1f} expected" for cell, seen, due, _ in furthest]
    headline = "Cells furthest from their expected counts:"
    return Finding(headline=headline, facts=facts, unit="samples", series=rows)


def of_surplus(law: Law, counts: fit.Counts, surplus: fit.Surplus) -> Finding:
    outcome = shown(law.labels[int(surplus.value)]) if law.labels else f"{surplus.value:.12g}"
    summary = (
        f"The outcome {outcome} is too common: {surplus.observed:,} observed, "
        f"{surplus.expected:.3g} expected. It shares a cell with others."
    )
    return Finding(headline=summary, facts=[], unit="samples", series=_labelled(law, counts))


def _chart_edges(law: Law) -> Floats:
    if law.atoms is not None and (edges := cells.standard_cells(law, 1)).size <= _CHART_CELLS:
        return edges
    return cells.quantile_cells(law, _CHART_CELLS)


def of_gap(law: Law, samples: Samples, gap: fit.Gap) -> Finding:
    relation = "at or below" if gap.inclusive else "below"
    counts = fit.count_cells(law, _chart_edges(law), samples)
    place = f"{gap.at:.{_digits(law, counts.edges.tolist()) + 3}g}"
    summary = (
        f"Largest CDF gap {gap.size:.3g} at x={place}: {gap.observed:.2%} of the "
        f"samples are {relation} it, expected {gap.expected:.2%}."
    )
    ranks = np.linspace(0, samples.size - 1, _CURVE_POINTS).astype(int)
    points = np.unique(samples[ranks].astype(np.float64))
    expected = law.cdf(points)
    observed = np.searchsorted(samples, points, side="right") / samples.size
    largest = gap.expected, gap.observed - gap.expected
    curve = zip(expected.tolist(), (observed - expected).tolist(), strict=True)
    return Finding(
        headline=summary,
        facts=[],
        unit="samples",
        series=_labelled(law, counts),
        curve=Curve(
            x_label="expected CDF",
            y_label="observed CDF - expected CDF",
            points=sorted([*curve, largest]),
            largest=largest,
        ),
    )
