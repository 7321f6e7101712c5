"""The test that two sets of records have one distribution, and the table of what moved.

All the columns together are compared as rows are, in every view, with a missing value counted as
the largest. The rest of the level is divided among the outputs. In the runs that have a value, an
output of numbers gets a rank-sum test and a test for outliers, and one of labels gets Fisher's
test. How often it is missing is tested too.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from ..data.pairs import Pair, paired
from ..data.records import MISSING, OutputColumn, filled
from ..data.sample import Sample, from_columns
from ..errors import printable, shown
from ..stats.compare.rank_sum import rank_sum_pvalue
from ..stats.compare.ties import Numbers
from ..stats.compare.two_samples import gap_pvalue, label_pvalue, largest_gap, outliers
from ..stats.compare.views import View, distances_from_middle
from .comparison import CLEARLY, Comparison, distinct_texts, unseen_labels
from .finding import Finding
from .look import Look
from .result import Result, least_by_share

_COMBINATION = "the labels together"
# The part of a column's share of the level that goes to its outliers.
_OUTLIER_SHARE = 0.1


class _Measure(NamedTuple):
    """A column's values in the runs that have one, or else whether each run lacks one."""

    column: OutputColumn
    pair: Pair
    is_missing: bool = False

    @property
    def group(self) -> tuple[str, bool]:
        """Groups share the level equally, so that a long series cannot drown other outputs."""
        return self.column.output, isinstance(self.column.part, int)

    def pvalue(self, below: float) -> float:
        """Return the p-value, or 1 if that is plainly not `below` that much."""
        if self.pair.labels:
            return label_pvalue(*self.pair.counts()[1:])[0]
        first, second = self.pair.first, self.pair.second
        shift, wild = rank_sum_pvalue(first, second, below), outliers(first, second).pvalue
        parts = (1 - _OUTLIER_SHARE, Result(shift)), (_OUTLIER_SHARE, Result(wild))
        return least_by_share(parts).pvalue


class _Move(NamedTuple):
    """How one measure changed. The clearest of several is the least."""

    pvalue: float
    agreement: float
    old: str
    new: str
    verb: str = "went"
    change: str = ""


@dataclass(frozen=True)
class Reviewed(Comparison):
    """A comparison that also takes records, and says which of their outputs moved."""

    sizes_text: ClassVar[str] = "{:,} runs in the first sample, and {:,} in the second"

    def compare_columns(self, columns: Sequence[OutputColumn], look: Look) -> tuple[Result, Pair]:
        """Return the p-value of two sets of records, and the rows of numbers made of them."""
        firsts, seconds, measures = [], [], []
        for column in columns:
            first, second, own = _read_column(column)
            firsts.append(first)
            seconds.append(second)
            measures += own
        step = max((each.pair.step for each in measures), default=0)
        names = tuple(column.name for column in columns)
        rows = Pair(np.column_stack(firsts), np.column_stack(seconds), step, names)
        unseen = [
            shortfall
            for column, pair, _ in measures
            if 2 * len(pair.first) > len(rows.first)
            for shortfall in unseen_labels(pair._replace(names=(column.output,)), look)
        ]
        measures += _combination(measures)
        groups = Counter(each.group for each in measures)
        weights = [1 / (len(groups) * groups[each.group]) for each in measures]
        pvalues = list(map(_Measure.pvalue, measures, weights))
        singles = least_by_share(zip(weights, map(Result, pvalues), strict=True))
        gaps = self.compare_gaps(rows, look)
        found = least_by_share([(self.gap_share, gaps), (self.rank_share, singles)])
        limits = [weight * max(CLEARLY, found.pvalue) for weight in weights]
        explain = partial(self._review, measures, limits, gaps, rows)
        return found._replace(explain=explain, shortfalls=(*gaps.shortfalls, *unseen[:1])), rows

    def _review(
        self, measures: Sequence[_Measure], limits: Sequence[float], gaps: Result, rows: Pair
    ) -> Finding:
        """Return a finding with a row for each way in which an output moved."""
        ways: dict[tuple[str, bool, object], list[tuple[_Move, _Measure]]] = {}
        for measure, limit in zip(measures, limits, strict=True):
            move, (output, part, *_) = _move(measure, limit), measure.column
            # The combination moves with any of its outputs, so it is news only by itself.
            if move and not (ways and output == _COMBINATION):
                # A series' length and its missing values have rows of their own.
                way = output, measure.is_missing, part in ("length", MISSING) and part
                ways.setdefault(way, []).append((move, measure))
        assert gaps.explain
        if not ways:
            return gaps.explain()
        table = sorted(map(_table_row, ways.values()), key=lambda row: row[0])
        move, measure, (name, *_) = table[0]
        moved = len({output for output, _, _ in ways})
        count = len({each.column.output for each in measures} - {_COMBINATION})
        lead = f"{moved} of {count} outputs moved{'; most of all,' if moved > 1 else ':'} "
        chart = self._chart(measure.pair)
        chart["headline"] = f"{lead * (count > 1)}{name} {move.verb} from {move.old} to {move.new}"
        chart["table"] = [["output", *self.sample_names, "change", ""], *(row for *_, row in table)]
        return {**chart, "facts": [self.sizes_text.format(len(rows.first), len(rows.second))]}

    def _chart(self, pair: Pair) -> Finding:
        if not pair.labels:
            view = View("", "", np.append(pair.first, pair.second))
            return self.views_finding([(view, largest_gap(pair.first, pair.second))], pair)
        results = self.compare_shares(pair, *pair.counts()), self.compare_order(pair)
        explain = min(results, key=lambda each: each.pvalue).explain
        assert explain
        return explain()


def as_frames(columns: Sequence[OutputColumn]) -> list[Sample]:
    """Return both sets of records as plain samples, in which a missing value is a label."""
    first = from_columns([(each.name, each.first.values) for each in columns], "runs")
    second = from_columns([(each.name, each.second.values) for each in columns], "runs")
    if any(each.labels or np.isnan(each.values).any() for each in (first, second)):
        return [first.as_labels(), second.as_labels()]
    return [first, second]


def _combination(measures: Sequence[_Measure]) -> Iterator[_Measure]:
    """Yield each run's labels and whole numbers as one label. Views miss how labels pair up."""
    own = [each for each in measures if not (each.column.part is not None or each.is_missing)]
    columns = [each.column for each in own if not each.pair.step]
    if len(columns) > 1 and any(each.pair.labels for each in own):
        first, second = (each.as_labels(whole_rows=True) for each in as_frames(columns))
        yield _Measure(columns[0]._replace(output=_COMBINATION), paired(first, second, "runs"))


def _read_column(column: OutputColumn) -> tuple[Numbers, Numbers, list[_Measure]]:
    """Return a number for each run of either set, and what is to be tested by itself."""
    (has_first, first), (has_second, second) = column.first.present(), column.second.present()
    measures = []
    # The steps that a series lacks show in its length, or in its count of missing values.
    if column.part is None or column.part == "length" or not (first.size + second.size):
        lacks = Pair(1 - has_first.astype(int), 1 - has_second.astype(int), are_bools=True)
        if lacks.first.any() or lacks.second.any():
            measures.append(_Measure(column, lacks, is_missing=True))
    if not first.size + second.size:
        return has_first * 1, has_second * 1, measures
    # An empty sample has no type of its own, so it takes the other's.
    samples = [first if first.size else second, second if second.size else first]
    if any(sample.labels for sample in samples):
        samples = [sample.as_labels() for sample in samples]
    pair = paired(samples[0], samples[1], column.name)
    one, other = pair.first[: first.size], pair.second[: second.size]
    if first.size and second.size:
        measures.append(_Measure(column, pair))
    if pair.labels:
        one, other = pair.labels.ranks[one], pair.labels.ranks[other]
    return filled(one, has_first, np.inf), filled(other, has_second, np.inf), measures


def _table_row(moves: Sequence[tuple[_Move, _Measure]]) -> tuple[_Move, _Measure, list[str]]:
    """Return the clearest of an output's moves, and its row. For a series that is at a step."""
    at_steps = [(move, each) for move, each in moves if isinstance(each.column.part, int)]
    move, measure = min(at_steps or moves, key=lambda each: each[0])
    steps = [each.column.part for _, each in at_steps]
    where = f"{len(steps):,} steps moved, from {steps[0]} to {steps[-1]}" if steps[1:] else ""
    return move, measure, [printable(measure.column.name), move.old, move.new, move.change, where]


def _move(measure: _Measure, limit: float) -> _Move | None:
    """Return the plainest true account of a change whose p-value is within the limit, if any."""
    pair, pvalue = measure.pair, measure.pvalue(limit)
    m, n = len(pair.first), len(pair.second)
    if pair.labels or pair.are_bools:
        outcomes, first, second = pair.counts()
        at = label_pvalue(first, second)[1] if pair.labels else -1
        word = "missing" if measure.is_missing else shown(pair.outcome(outcomes[at]))
        if pvalue > limit and pair.labels:
            ranks = pair.labels.ranks
            gap = largest_gap(ranks[pair.first], ranks[pair.second])
            word = f"up to {shown(pair.outcome(ranks.searchsorted(gap.at)))}"
            pvalue, first[at], second[at] = gap_pvalue(gap.size, n, m=m), gap.first, gap.second
        return _share_move(pvalue, first[at] / m, second[at] / n, word) if pvalue <= limit else None
    gap = largest_gap(pair.first, pair.second)
    distances = np.split(distances_from_middle(np.append(pair.first, pair.second)), [m])
    spread = rank_sum_pvalue(distances[0], distances[1], limit)
    wild = outliers(pair.first, pair.second)
    least = min(pvalue, spread, gap_pvalue(gap.size, n, m=m))
    if least > limit:
        return None
    old, new = pair.first.astype(float), pair.second.astype(float)
    shift, sd = new.mean() - old.mean(), old.std()
    move = partial(_Move, least, 1 - gap.size / n)
    # With heavy tails a mean or a deviation is mostly noise, and may even move the wrong way.
    if abs(shift) > 3 * math.sqrt(old.var() / m + new.var() / n):
        change = f"{float(f'{shift / sd:.2g}'):+,g} sd" if sd > 1e-6 * abs(shift) else ""
        return move(*_texts(old.mean(), new.mean()), "rose" if shift > 0 else "fell", change)
    if spread == least and (new.std() - sd) * (distances[1].mean() - distances[0].mean()) > 0:
        return move(*_texts(sd, new.std(), "sd {}"))
    medians = np.median(old), np.median(new)
    if rank_sum_pvalue(pair.first, pair.second, limit) <= limit and medians[0] != medians[1]:
        return move(*_texts(*medians, "median {}"))
    if wild.pvalue <= limit:
        where = f"{'above' if wild.upper else 'below'} {wild.edge:.7g}"
        return _share_move(least, wild.first, wild.second, where)
    return _share_move(least, gap.first / m, gap.second / n, f"up to {gap.at:.7g}")


def _share_move(pvalue: float, old: float, new: float, word: str) -> _Move:
    before, after = _texts(100 * old, 100 * new, "{}%")
    return _Move(pvalue, 1 - abs(new - old), f"{before} {word}", f"{after} {word}")


def _texts(old: float, new: float, form: str = "{}") -> tuple[str, str]:
    """Return two numbers with three digits, or as many as their size and their difference need."""
    whole_digits = len(f"{min(max(abs(old), abs(new)), 1e6):.0f}")
    first, second = distinct_texts(np.array([old, new], float), max(3, whole_digits))
    return form.format(first), form.format(second)
