"""`test="benchmark"`: one pass over a fixed set of items, with a score for each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...baselines.file import ItemScores, Place, find_item_scores, is_baseline
from ...contract.arguments import Argument, Arguments, as_number
from ...contract.bounds import Scale, read_bounds
from ...contract.finding import Finding
from ...contract.kind import Description, Kind, Safeguard
from ...contract.look import Look
from ...contract.result import Result, Shortfall, least_by_share
from ...data.items import UNNAMED, Items, digest, read_metrics
from ...errors import Problem, printable, shown
from ...stats.bisection import Floats
from ...stats.quiet import quiet
from .metric import Metric, MetricClaim

_SIDES = ("at_least", "at_most")
_OWN_ARGUMENTS = (*_SIDES, "bounds", "tolerance")


@dataclass(frozen=True, eq=False)
class Benchmark(Kind):
    """The mean score of each metric is no worse than a number, or than its baseline."""

    name = "benchmark"
    # Nothing is planned for a benchmark, so any value may stand in for a fixture's.
    arguments = tuple(Argument(name, stand_in=lambda _: {}) for name in _OWN_ARGUMENTS)
    is_sized = False
    takes_n = False
    reads_effect = True
    safeguard = Safeguard.NONE

    # For each argument, its values by metric. The key None has the value for all other metrics.
    values: Mapping[str, Mapping[str | None, Any]]
    # Where the baseline is kept, if there is one, and what it is, unless this run records it.
    place: Place | None = None
    recorded: Mapping[str, ItemScores] | None = None

    @classmethod
    def read(cls, arguments: Arguments) -> Kind:
        if "n" in arguments:
            arguments.refuse('n= does not belong to test="benchmark", whose items fix its size')
        if arguments.has_stand_in:
            return cls({})
        values = {key: _by_metric(arguments.given.get(key)) for key in (*_OWN_ARGUMENTS, "effect")}
        least, most = values["at_least"], values["at_most"]
        if not (least or most) or least.keys() & most.keys():
            raise Problem(
                'test="benchmark" needs one of at_least= and at_most= for each metric: the mean '
                'score of healthy code, or "baseline". For several metrics, give dicts by name'
            )
        kind = cls(values)
        for name in kind.names or [UNNAMED]:
            kind.claim(name)
        if not any(map(is_baseline, [*least.values(), *most.values()])):
            return kind
        return cls(values, *find_item_scores(arguments))

    @property
    def names(self) -> list[str]:
        """The metrics that the marker names."""
        named = (name for values in self.values.values() for name in values if name is not None)
        return list(dict.fromkeys(named))

    def claim(self, name: str) -> MetricClaim:
        """Return what the marker says of a metric. Raises Problem."""
        given = {key: values.get(name, values.get(None)) for key, values in self.values.items()}
        side = next((s for key in (name, None) for s in _SIDES if key in self.values[s]), None)
        if not side:
            raise Problem(
                f"the metric {shown(name)} has no claim; name it in at_least= or at_most=, or "
                "leave it out"
            )
        of = f" for {shown(name)}" if name in self.names else ""

        def check(argument: str, holds: bool, wanted: str) -> None:
            if not (holds or given[argument] is None):
                raise Problem(f"{argument}={shown(given[argument])}{of} must be {wanted}")

        limit, effect, tolerance = (
            None if given[key] is None else as_number(given[key])
            for key in (side, "effect", "tolerance")
        )
        low, high = bounds = read_bounds((0, 1) if given["bounds"] is None else given["bounds"], of)
        scale = Scale(low, high) if side == "at_least" else Scale(high, low)
        within = f"bounds=({low:.10g}, {high:.10g})"
        check("effect", 0 < (effect or 0) <= scale.width, f"above 0, and fit within {within}")
        if is_baseline(given[side]):
            check("tolerance", 0 <= (tolerance or 0) < 1, "a share of the score, from 0 to below 1")
            declared = None if given["bounds"] is None else bounds
            return MetricClaim(side, None, declared, scale, effect, tolerance)
        wanted = f'"baseline", or a number within {within}, other than {scale.worst:.10g}'
        check(side, 0 < scale.score(limit or 0) <= 1, wanted)
        check("tolerance", False, f'left out, since it needs {side}="baseline"')
        return MetricClaim(side, limit, bounds, scale, effect, None)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return np.full_like(level, np.nan)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return np.full_like(level, np.nan)

    @quiet()
    def judge(self, returned: Any, look: Look) -> Result:
        found = read_metrics(returned, self.names, lambda name: self.claim(name).bounds)
        if self.place and (gone := (self.recorded or {}).keys() - found.keys()):
            raise self.place.mismatch(f"has the metric {shown(min(gone))}, but the test does not")
        count = len(found)
        look = look._replace(level=look.level / count, strict_level=look.strict_level / count)
        metrics, entry, remarks = [], {}, []
        for name, items in found.items():
            claim, old = self.claim(name), None
            if claim.limit is None:
                if self.recorded is None:
                    entry[name] = ItemScores.of(items, claim.side, claim.bounds)
                stored = self._stored(self.recorded or entry, name, claim, items)
                old = np.array([stored.others.get(item, stored.usual) for item in items.ids], float)
                # Rounded as in the file, so that an identical pass shows no change.
                items = items._replace(scores=stored.rounded(items.scores))
            metric = Metric(name, claim, items, old, look)
            remark = f"new baseline {metric.number(metric.mean)}" if name in entry else metric.row()
            remarks.append(remark if name == UNNAMED else f"{name} {remark}")
            metrics.append(metric)
        result = least_by_share(
            (1 / count, Result(each.pvalue, partial(_finding, each, metrics))) for each in metrics
        )
        bounded = [metric for metric in metrics if metric.is_bounded]
        coarsest = max(bounded, key=lambda m: m.detectable / m.width, default=None)
        plain = {"metrics": {name: scores._asdict() for name, scores in entry.items()}}
        return result._replace(
            remark="; ".join(remarks),
            notes=() if any(metric.fails for metric in metrics) else self._gains(metrics),
            shortfalls=tuple(map(Shortfall, filter(None, map(Metric.shortfall, metrics)))),
            effect=coarsest.detectable if coarsest else None,
            details={"benchmark": [metric.details() for metric in metrics]},
            baseline=(self.place.nodeid, plain) if self.place and entry else None,
        )

    def _stored(
        self, entry: Mapping[str, ItemScores], name: str, claim: MetricClaim, items: Items
    ) -> ItemScores:
        """Return a metric's recording. Raises Problem unless it fits the claim and the items."""
        assert self.place
        if name not in entry:
            raise self.place.mismatch(f"lacks the metric {shown(name)}")
        old, of = entry[name], "" if name == UNNAMED else f" of {shown(name)}"
        if old.argument != claim.side:
            raise self.place.mismatch(f"has scores{of} for {old.argument}=, not {claim.side}=")
        if claim.bounds not in (None, old.bounds):
            raise self.place.mismatch(f"has scores{of} for other bounds than {claim.bounds}")
        missing = old.others.keys() - set(items.ids)
        if missing or old.ids != digest(items.ids):
            fault = f"has scores{of} for other ids"
            if old.items != len(items.ids):
                fault = f"has {old.items:,} scores{of}, but the test returned {len(items.ids):,}"
            gone = f", and the item {shown(min(missing))} is gone" if missing else ""
            raise self.place.mismatch(fault + gone)
        return old

    def _gains(self, metrics: Sequence[Metric]) -> tuple[str, ...]:
        gains = " and ".join(metric.name for metric in metrics if metric.has_clear_gain())
        if not (gains and self.place):
            return ()
        keep = f"to keep that gain, record it again with: {self.place.command}"
        return (f"is clearly better than its baseline in {gains}; {keep}",)

    def nothing_returned(self, n: int | None) -> str:
        return "the test returned None; return one score for each item"

    def aim(self, effect: float) -> str:
        change = "change for the worse" if self.values.get("at_most") else "drop"
        return f"a {change} of {effect:.3g} in the mean score"

    def describe(self) -> Description:
        arguments: dict[str, Any] = {"test": self.name}
        for name, values in self.values.items():
            plain = {metric: _plain(value) for metric, value in values.items()}
            arguments[name] = plain.get(None, plain or None)
        is_recording = self.place and self.recorded is None
        notes = ("will record a baseline, in one pass",) if is_recording else ()
        return Description(self.name, arguments, notes=notes)


def _by_metric(value: Any) -> dict[str | None, Any]:
    if isinstance(value, Mapping):
        return {printable(str(name)): each for name, each in value.items() if each is not None}
    return {} if value is None else {None: value}


def _plain(value: Any) -> Any:
    """Return a marker's value in the types of JSON."""
    if isinstance(value, list | tuple | np.ndarray) and np.ndim(value):
        return [_plain(part) for part in value]
    return as_number(value) if math.isfinite(as_number(value)) else str(value)


def _finding(worst: Metric, metrics: Sequence[Metric]) -> Finding:
    """Return a review of the worst metric, and of each other that fails by itself."""
    facts = worst.review()
    for metric in metrics:
        if metric is not worst and metric.fails:
            facts += [metric.headline(), *(f"  {line}" for line in metric.review())]
    return Finding(headline=worst.headline(), facts=facts, unit="score", series=[])
