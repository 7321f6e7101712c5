"""Where two samples differ. The first plays the expected part, and the second the observed."""

import math
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from ...errors import shown
from ...stats.compare.ties import Numbers
from ...stats.compare.two_samples import Counts, Gap, Tail, label_evidence
from ...stats.compare.views import View
from ...stats.fit.copies import Copies
from ..finding import Curve, Finding, Row

_CELLS = 10
_LABELS = 12
_CURVE_POINTS = 200


def _row(label: str, first: int, second: int) -> Row:
    return label, second, first, math.sqrt(max(first + second, 1))


def _texts(values: Numbers, fewest: int) -> list[str]:
    """With enough digits to tell the values apart."""
    if values.dtype.kind != "f":
        return list(map(str, values.tolist()))
    for digits in range(fewest, 18):
        if len(set(texts := [f"{value:.{digits}g}" for value in values.tolist()])) == values.size:
            break
    return texts


def _cells(samples: Numbers, pooled: Numbers) -> list[Row]:
    """Each value if there are few, or else cells that hold about as many draws each."""
    edges = np.unique(pooled)
    if edges.size <= _LABELS:
        labels, edges = _texts(edges, 6), edges[:-1]
    else:
        edges = np.unique(pooled[np.arange(1, _CELLS) * pooled.size // _CELLS])
        edges = edges[edges < pooled[-1]] if edges[0] < pooled[-1] else np.unique(pooled)[-2:-1]
        ends = _texts(edges, 3)
        labels = [f"<= {ends[0]}", *(f"({a}, {b}]" for a, b in pairwise(ends)), f"> {ends[-1]}"]
    first, second = (
        np.diff([0, *sample.searchsorted(edges, "right"), sample.size]).tolist()
        for sample in samples
    )
    return list(map(_row, labels, first, second))


def _curve(samples: Numbers, pooled: Numbers, gap: Gap, names: tuple[str, str]) -> Curve:
    n = samples.shape[1]
    points = np.unique(pooled[np.linspace(0, 2 * n - 1, _CURVE_POINTS).astype(int)])
    first, second = (sample.searchsorted(points, "right") / n for sample in samples)
    largest = gap.first / n, (gap.second - gap.first) / n
    return Curve(
        x_label=f"{names[0]} CDF",
        y_label=f"{names[1]} CDF - {names[0]} CDF",
        points=sorted([*zip(first.tolist(), (second - first).tolist(), strict=True), largest]),
        largest=largest,
    )


def of_views(
    widest: Sequence[tuple[View, Gap]], shape: tuple[int, ...], names: tuple[str, str]
) -> Finding:
    """`shape` is that of one draw."""
    (view, gap), *others = widest
    samples, pooled = np.sort(view.values.reshape(2, -1)), np.sort(view.values)
    n, is_row = samples.shape[1], math.prod(shape) > 1
    at = f"{gap.at:.7g}" if isinstance(gap.at, float) else gap.at
    facts = [f"the chart's numbers: {view.formula}"] * is_row
    facts += [f"also a gap of {g.size / n:.3g} in {v.name}" for v, g in others]
    if is_row and len(shape) > 1:
        facts.append(f"coordinates number the entries of each {shape} array row by row, from 0")
    return Finding(
        headline=f"Largest CDF gap {gap.size / n:.3g}{f' in {view.name}' * is_row}: the share at "
        f"or below {at} is {gap.second / n:.2%} ({names[1]}) against {gap.first / n:.2%} "
        f"({names[0]}).",
        facts=facts,
        unit="samples",
        series=_cells(samples, pooled),
        names=(names[1], names[0]),
        curve=_curve(samples, pooled, gap, names),
    )


def of_tail(tail: Tail) -> Finding:
    beyond = f"{'above' if tail.upper else 'below'} {tail.value:.6g}"
    return Finding(
        headline=f"Coordinate {tail.column} has too heavy a tail: {tail.observed:,} samples are "
        f"{beyond}, against at most {tail.reference:,} of as many correct ones.",
        facts=[],
        unit="samples",
        series=[_row(beyond, tail.reference, tail.observed)],
    )


def of_copies(copies: Copies) -> Finding:
    return Finding(
        headline=f"The rows come in {copies.copies} copies, as when workers share one stream: "
        f"{copies.repeated:,} of {copies.distinct:,} different rows occur a multiple of "
        f"{copies.copies} times.",
        facts=[],
        unit="samples",
        series=[_row("different rows", copies.distinct * copies.copies, copies.distinct)],
    )


def of_order(at: Hashable, gap: Gap, n: int, names: tuple[str, str]) -> Finding:
    """`gap` is between samples of labels in their order, and ends at the label `at`."""
    return Finding(
        headline=f"Largest CDF gap {gap.size / n:.3g}: the share at or below {shown(at)} is "
        f"{gap.second / n:.2%} ({names[1]}) against {gap.first / n:.2%} ({names[0]}).",
        facts=["labels are in this order: numbers, times, tuples, text, and all others"],
        unit="samples",
        series=[
            _row("at or below", gap.first, gap.second),
            _row("above", n - gap.first, n - gap.second),
        ],
        names=(names[1], names[0]),
    )


def of_labels(
    labels: Sequence[Hashable], first: Counts, second: Counts, worst: int, names: tuple[str, str]
) -> Finding:
    n = first.sum()
    charted = np.argsort(-label_evidence(first, second), kind="stable")[:_LABELS]
    more = f"the chart has the {_LABELS} of {len(labels):,} labels that differ most clearly"
    return Finding(
        headline=f"The label {shown(labels[worst])} differs most clearly: its share is "
        f"{second[worst] / n:.2%} ({names[1]}) against {first[worst] / n:.2%} ({names[0]}).",
        facts=[more] * (len(labels) > _LABELS),
        unit="samples",
        series=[_row(shown(labels[i]), int(first[i]), int(second[i])) for i in charted],
        names=(names[1], names[0]),
    )
