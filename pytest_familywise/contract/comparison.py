"""The test that two samples have one distribution, which several kinds share, and its findings.

In a finding, the first sample plays the expected part, and the second the observed.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..data.labels import TIME
from ..data.pairs import Pair
from ..data.sample import Form, Sample
from ..errors import Problem, shown
from ..stats.bisection import Floats
from ..stats.compare.rank_sum import rank_sum_pvalue
from ..stats.compare.two_samples import (
    SampleGap,
    gap_power,
    gap_pvalue,
    gap_size,
    label_evidence,
    label_pvalue,
    largest_gap,
    widest_views,
)
from ..stats.compare.views import View, called, view_count
from .arguments import Argument, Arguments
from .finding import Curve, Finding, Row
from .kind import DEFAULT_GAP, Description
from .look import Look
from .result import Result, Shortfall, least_by_share
from .samples import SampleKind

_Self = TypeVar("_Self", bound="Comparison")

# How many views, cells and labels a finding shows, and how many points its curve has.
_VIEWS, _CELLS, _LABELS, _CURVE_POINTS = 3, 10, 12, 200
# A failure also names each other difference whose own p-value is below this.
CLEARLY = 0.001
_LABEL_ORDER = "numbers, times, tuples, text, and all others"


@dataclass(frozen=True)
class ViewedKind(SampleKind):
    """A kind that judges rows through views, and so needs more samples for wider rows."""

    arguments: ClassVar[tuple[Argument, ...]] = (Argument("dim"),)
    form = Form(labels="allowed", complex=True)
    # How many samples of n the test draws.
    groups: ClassVar[int] = 1

    dim: int | None
    # The number of p-values that share the level, as far as the plan knows.
    comparisons: float = field(repr=False)

    @property
    def subject(self) -> str:
        """What is tested, for a failure."""
        return ""

    def describe(self) -> Description:
        return super().describe()._replace(subject=self.subject, groups=self.groups)

    def check_width(self, width: int) -> None:
        if self.dim and width != self.dim:
            raise Problem(
                f"the rows have width {width:,}, but dim={self.dim}; "
                f"give rows of width {self.dim}, or change dim="
            )

    def revised(self, comparisons: float, reason: str) -> tuple[Shortfall, ...]:
        """Return a request for a larger n, if the data took more comparisons than planned."""
        if comparisons <= self.comparisons:
            return ()
        return (Shortfall(reason, replace(self, comparisons=comparisons)),)

    def widened(self, comparisons: float, width: int) -> tuple[Shortfall, ...]:
        reason = f"it returned rows of {width:,} numbers; dim={width} saves that call"
        return self.revised(comparisons, reason)

    def refuse_impossible(self, samples: Sequence[Sample], look: Look) -> None:
        """Any value may be compared."""


@dataclass(frozen=True)
class Comparison(ViewedKind):
    """A kind that makes two samples of what the test drew, and compares them in every view."""

    effect_noun = "a CDF gap"
    largest_effect = 1
    # What a failure calls the two samples.
    sample_names: ClassVar[tuple[str, str]]
    # How many of the test's n rows it takes to put one row in each sample.
    rows_needed: ClassVar[int] = 1
    joint_only: ClassVar[bool] = False
    least_width: ClassVar[int] = 1
    # The share of the level for rank sums, which see a shift soonest but promise no power.
    rank_share: ClassVar[float] = 0.05

    tolerance: float = 0.0

    @classmethod
    def read(cls: type[_Self], arguments: Arguments) -> _Self:
        dim = arguments.integer("dim", cls.least_width)
        comparisons = view_count(dim or cls.least_width, cls.joint_only)
        return cls(dim, comparisons, read_tolerance(arguments))

    @classmethod
    def default_effect(cls, arguments: Arguments) -> float | None:
        return DEFAULT_GAP

    def describe(self) -> Description:
        description = super().describe()
        given = {name: value for name, value in description.arguments.items() if value}
        return description._replace(arguments=given)

    @property
    def _width(self) -> int:
        """The sizes tell only single numbers from rows, which have several views."""
        return 1 if self.comparisons == 1 else 2

    @property
    def gap_share(self) -> float:
        """The share of the level for CDF gaps. A rank sum cannot allow for a tolerance."""
        return 1 if self.tolerance or self.joint_only else 1 - self.rank_share

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        level = level * self.gap_share / self.comparisons
        each = gap_size(effect, level, power, self.tolerance, self._width)
        return self.rows_needed * each

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        each, level = np.floor(n / self.rows_needed), level * self.gap_share / self.comparisons
        return gap_power(effect, each, level, self.tolerance, self._width)

    def compare(self, pair: Pair, look: Look) -> Result:
        """Return the p-value of two samples, of one size under a tolerance. Raises Problem."""
        if not pair.labels:
            return self.compare_views(pair, look)
        # With a tolerance, tuples are not compared by rank, so none of their floats is seen.
        unseen = unseen_labels(pair, look, 0 if self.tolerance else 1)
        if pair.width > 1 and self.dim:
            found = self.compare_views(pair, look)
            return found._replace(shortfalls=found.shortfalls + unseen)
        counts = pair.counts()
        shares = self.compare_shares(pair, *counts)
        repeat = 2 * len(counts[0]) <= len(pair.first) + len(pair.second)
        has_numbers = (pair.labels.sorts <= TIME).any()
        if self.tolerance and (repeat if pair.width > 1 else not has_numbers):
            # Small differences in many labels add up to a gap that is beyond the tolerance.
            return shares._replace(shortfalls=unseen)
        # The labels' shares have half of the level, and their order or their views the rest.
        rest = self.compare_views(pair, look) if pair.width > 1 else self.compare_order(pair)
        found = least_by_share([(0.5, shares), (0.5, rest)], look.level)
        if repeat or pair.width == 1:
            return found._replace(shortfalls=unseen)
        wider = self.widened(view_count(pair.width, self.joint_only) / 0.5, pair.width)
        return found._replace(shortfalls=wider + unseen)

    def compare_views(self, pair: Pair, look: Look) -> Result:
        """Compare the CDFs of every view, and the rank sums of every column. Raises Problem."""
        self.check_width(pair.width)
        first, second = pair.first, pair.second
        if pair.labels:
            columns = np.concatenate([first, second]).reshape(-1, pair.width).T
            rows = np.column_stack(list(map(pair.labels.numbers, columns)))
            first, second = np.split(rows, [len(first)])
        numbers = pair._replace(first=first, second=second)
        gaps = self.gap_share, self.compare_gaps(numbers, look)
        return least_by_share([gaps, *self._shifts(numbers)], look.level)

    def compare_gaps(self, pair: Pair, look: Look) -> Result:
        """Compare the CDFs of every view of two samples of numbers."""
        count = view_count(pair.width, self.joint_only)
        hold_out = look.own_rng("views") if self.tolerance else None
        options = self.joint_only, pair.step, pair.names or None, hold_out
        widest = widest_views(pair.first, pair.second, _VIEWS, *options)
        m, n = (each.size for each in _samples_of(*widest[0]))
        pvalues = [
            min(1.0, count * gap_pvalue(gap.size, n, self.tolerance, m)) for _, gap in widest
        ]
        guilty = widest[: max(1, sum(pvalue < CLEARLY for pvalue in pvalues))]
        explain = partial(self.views_finding, guilty, pair)
        return Result(pvalues[0], explain, shortfalls=self.widened(count, pair.width))

    def _shifts(self, pair: Pair) -> Iterator[tuple[float, Result]]:
        """Yield the rank-sum test of each column, with its share of the level."""

        def explain(at: int) -> Finding:
            name, values = called(pair.names, at), np.append(first[at], second[at])
            widest = View(name, "its value", values), largest_gap(first[at], second[at])
            return self.views_finding([widest], pair)

        first, second = (each.reshape(len(each), -1).T for each in (pair.first, pair.second))
        share = (1 - self.gap_share) / pair.width
        for at in range(pair.width) if share else ():
            yield share, Result(rank_sum_pvalue(first[at], second[at], share), partial(explain, at))

    def compare_shares(
        self, pair: Pair, outcomes: NDArray[Any], first: NDArray[Any], second: NDArray[Any]
    ) -> Result:
        """Compare how often each outcome came up, as `pair.counts()` gives that."""
        pvalue, worst = label_pvalue(first, second, self.tolerance)
        return Result(pvalue, partial(self._shares_finding, pair, outcomes, first, second, worst))

    def compare_order(self, pair: Pair) -> Result:
        """Compare single labels in their order."""
        assert pair.labels
        ranks = pair.labels.ranks
        if self.tolerance:
            # Only numbers and times have a CDF that the tolerance speaks of.
            ranks = np.minimum(ranks, np.count_nonzero(pair.labels.sorts <= TIME))
        first, second = ranks[pair.first.ravel()], ranks[pair.second.ravel()]
        gap, m, n = largest_gap(first, second), first.size, second.size
        end = pair.labels.distinct[ranks.searchsorted(gap.at)]
        where = f" in {called(pair.names, 0)}" if pair.names else ""
        finding = Finding(
            headline=self._gap_headline(gap, n, where, shown(end)),
            facts=[f"labels are in this order: {_LABEL_ORDER}", *self._common_facts(pair)],
            unit="samples",
            series=[
                count_row("at or below", gap.first, gap.second, gap.ratio),
                count_row("above", m - gap.first, n - gap.second, gap.ratio),
            ],
            names=self.sample_names[::-1],
        )
        parts = [(self.gap_share, Result(gap_pvalue(gap.size, n, self.tolerance, m)))]
        if self.gap_share < 1:
            parts.append((self.rank_share, Result(rank_sum_pvalue(first, second, self.rank_share))))
        return least_by_share(parts)._replace(explain=lambda: finding)

    def _tolerance_facts(self) -> list[str]:
        return [f"the tolerance is {self.tolerance:g}"] if self.tolerance else []

    def _common_facts(self, pair: Pair) -> list[str]:
        m, n = len(pair.first), len(pair.second)
        scaled = f"the chart scales the {m:,} draws ({self.sample_names[0]}) to {n:,}"
        return [scaled] if m != n else self._tolerance_facts()

    def _against(self, first: float, second: float) -> str:
        return f"{second:.2%} ({self.sample_names[1]}) against {first:.2%} ({self.sample_names[0]})"

    def _gap_headline(self, gap: SampleGap, n: int, where: str, at: str) -> str:
        shares = self._against(gap.first * gap.ratio / n, gap.second / n)
        share = f"at or below {at}" if at else "below the largest gap"
        return f"The samples differ{where}: the share {share} is {shares}."

    def views_finding(self, widest: Sequence[tuple[View, SampleGap]], pair: Pair) -> Finding:
        """Return the finding of the first of these views, which also names the others."""
        (view, gap), *others = widest
        if pair.are_bools and pair.width == 1:
            return self._shares_finding(pair, *pair.counts(), -1)
        samples, pooled = list(map(np.sort, _samples_of(view, gap))), np.sort(view.values)
        n, shape = samples[1].size, pair.first.shape[1:]
        where, facts = "", [f"that is a CDF gap of {gap.size / n:.3g}", *self._common_facts(pair)]
        if pair.width > 1 or pair.names:
            where = f" in {view.name if pair.width > 1 else called(pair.names, 0)}"
            facts.append(f"the chart's numbers: {view.formula}")
        facts += [f"also a gap of {other.size / n:.3g} in {each.name}" for each, other in others]
        if pair.width > 1 and len(shape) > 1:
            facts.append(f"coordinates number the entries of each {shape} array row by row, from 0")
        if pair.labels:
            facts.append(f"a column's labels are numbered from 0, in this order: {_LABEL_ORDER}")
        if pair.are_bools and pooled.dtype.kind != "f":
            pooled, gap = pooled.astype(bool), gap._replace(at=bool(gap.at))
        at = f"{gap.at:.7g}" if isinstance(gap.at, float) else str(gap.at)
        return Finding(
            # Ranks may stand in for labels and for the outputs of records.
            headline=self._gap_headline(gap, n, where, "" if pair.labels or pair.names else at),
            facts=facts,
            unit="samples",
            series=_cells(samples, pooled, gap.ratio),
            names=self.sample_names[::-1],
            curve=_curve(samples, pooled, gap, self.sample_names),
        )

    def _shares_finding(
        self,
        pair: Pair,
        outcomes: NDArray[Any],
        first: NDArray[Any],
        second: NDArray[Any],
        worst: int,
    ) -> Finding:
        m, n, facts = int(first.sum()), int(second.sum()), self._common_facts(pair)
        charted = np.argsort(-label_evidence(first, second), kind="stable")[:_LABELS]
        texts = {at: shown(pair.outcome(outcomes[at])) for at in (worst, *charted)}
        if pair.names:
            facts.append(f"a label has the columns {', '.join(map(shown, pair.names))}")
        if len(outcomes) > _LABELS:
            facts.append(
                f"the chart has the {_LABELS} of {len(outcomes):,} labels that differ most clearly"
            )
        return Finding(
            headline=f"The label {texts[worst]} differs most clearly: its share is "
            f"{self._against(first[worst] / m, second[worst] / n)}.",
            facts=facts,
            unit="samples",
            series=[count_row(texts[at], int(first[at]), int(second[at]), n / m) for at in charted],
            names=self.sample_names[::-1],
        )


def unseen_labels(pair: Pair, look: Look, floats_seen: int = 1) -> tuple[Shortfall, ...]:
    """Return the shortfall of labels that never repeat, if there are many."""
    share = pair.unseen_share(look.effect or 0, floats_seen)
    where = f" in {shown(pair.names[0])}" if len(pair.names) == 1 else ""
    reason = (
        f"the test can see little of the {share:.0%} of its draws whose label{where} occurs just "
        f"once; {'leave that field out, or ' * bool(where)}return numbers, rows of numbers of one "
        "length, or what repeats, such as a first word"
    )
    return (Shortfall(reason),) if share else ()


def read_tolerance(arguments: Arguments) -> float:
    """Return `tolerance=` as a CDF gap."""
    tolerance = arguments.tolerance()
    if tolerance >= 1:
        arguments.refuse_value("tolerance", "below 1, which is the largest CDF gap")
    return tolerance


def halves(n: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Return the indices of two halves of n rows. They are random, so the rows may be sorted."""
    return rng.permutation(n)[n % 2 :].reshape(2, -1)


def count_row(label: str, first: int, second: int, ratio: float = 1) -> Row:
    """Return a chart's row for two counts. `ratio` is the second sample's size over the first's."""
    return label, second, first * ratio, math.sqrt(max((first + second) * ratio, 1))


def draw_text(draw: NDArray[Any], digits: int | None = None) -> str:
    """Return one row or matrix on one line, for a message."""
    return " ".join(np.array2string(draw, precision=digits, threshold=20, separator=", ").split())


def _samples_of(view: View, gap: SampleGap) -> list[NDArray[Any]]:
    return np.split(view.values, [round(view.values.size / (1 + gap.ratio))])


def distinct_texts(values: NDArray[Any], fewest: int) -> list[str]:
    """Return the values with enough digits to tell them apart."""
    if values.dtype.kind != "f":
        return list(map(str, values.tolist()))
    for digits in range(fewest, 18):
        texts = [f"{value:.{digits}g}" for value in values.tolist()]
        if len(set(texts)) == values.size:
            break
    return texts


def _cells(samples: Sequence[NDArray[Any]], pooled: NDArray[Any], ratio: float) -> list[Row]:
    """Return a row for each value if there are few, or else for cells of about equal counts."""
    edges = np.unique(pooled)
    if edges.size <= _LABELS:
        labels, edges = distinct_texts(edges, 6), edges[:-1]
    else:
        edges = np.unique(pooled[np.arange(1, _CELLS) * pooled.size // _CELLS])
        edges = edges[edges < pooled[-1]] if edges[0] < pooled[-1] else np.unique(pooled)[-2:-1]
        ends = distinct_texts(edges, 3)
        labels = [f"<= {ends[0]}", *(f"({a}, {b}]" for a, b in pairwise(ends)), f"> {ends[-1]}"]
    first, second = (
        np.diff([0, *sample.searchsorted(edges, "right"), sample.size]).tolist()
        for sample in samples
    )
    return list(map(partial(count_row, ratio=ratio), labels, first, second))


def _curve(
    samples: Sequence[NDArray[Any]], pooled: NDArray[Any], gap: SampleGap, names: tuple[str, str]
) -> Curve:
    m, n = map(len, samples)
    points = np.unique(pooled[np.linspace(0, m + n - 1, _CURVE_POINTS).astype(int)])
    first, second = (sample.searchsorted(points, "right") / sample.size for sample in samples)
    largest = gap.first / m, gap.second / n - gap.first / m
    return Curve(
        x_label=f"{names[0]} CDF",
        y_label=f"{names[1]} CDF - {names[0]} CDF",
        points=sorted([*zip(first.tolist(), (second - first).tolist(), strict=True), largest]),
        largest=largest,
    )
