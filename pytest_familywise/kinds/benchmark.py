"""`test="benchmark"`: one pass over a fixed set of items, with a score for each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import scipy

from ..baselines.file import DIGITS, ItemScores, Place, find_item_scores, is_baseline
from ..contract.arguments import Argument, Arguments, as_number
from ..contract.bounds import Scale
from ..contract.finding import Finding
from ..contract.kind import Description, Kind, Safeguard
from ..contract.look import Look
from ..contract.result import Result, Shortfall
from ..data.items import UNNAMED, Items, digest, read_items, split_metrics
from ..errors import Problem, printable, shown
from ..stats.benchmarks import Drops, Noise
from ..stats.bisection import Floats
from ..stats.quiet import quiet

_SIDES = ("at_least", "at_most")
_PER_METRIC = (*_SIDES, "bounds", "effect")
_LISTED = 10
# A gain is clear if healthy code would show it this seldom.
_CLEAR_GAIN = 1e-3


class _Claim(NamedTuple):
    """What the marker says of one metric."""

    # at_least or at_most, and its number, or None for "baseline".
    side: str
    limit: float | None
    scale: Scale
    effect: float | None

    @property
    def change(self) -> str:
        return "drop" if self.side == "at_least" else "rise"


def _waits(arguments: Arguments) -> object:
    """Nothing is planned for a benchmark, so any value may stand in for a fixture's."""
    return {}


@dataclass(frozen=True, eq=False)
class Benchmark(Kind):
    """The mean score of each metric is no worse than a number, or than its baseline."""

    name = "benchmark"
    arguments = tuple(Argument(name, stand_in=_waits) for name in (*_SIDES, "bounds"))
    effect_noun = "a change for the worse"
    is_sized = False
    takes_n = False
    reads_effect = True

    # For each argument, its values by metric. The key None has the value for all other metrics.
    values: Mapping[str, Mapping[str | None, Any]]
    # Where the baseline is kept, if there is one, and what it is, unless this run records it.
    place: Place | None = None
    recorded: Mapping[str, ItemScores] | None = None

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence[Kind]:
        if "n" in arguments:
            arguments.refuse('n= does not belong to test="benchmark", whose items fix its size')
        if arguments.has_stand_in:
            return [cls({})]
        values = {name: _by_metric(arguments.given.get(name)) for name in _PER_METRIC}
        least, most = values["at_least"], values["at_most"]
        if not (least or most) or least.keys() & most.keys():
            raise Problem(
                'test="benchmark" needs one of at_least= and at_most= for each metric: the mean '
                'score of healthy code, or "baseline". For several metrics, give dicts by name'
            )
        kind = cls(values)
        names: list[str | None] = [*kind.names]
        # The value for all others need fit the default bounds only if no metric has its own.
        if not kind.names:
            names.append(None)
        for name in names:
            kind.claim(name)
        if not any(map(is_baseline, [*least.values(), *most.values()])):
            return [kind]
        return [cls(values, *find_item_scores(arguments))]

    @property
    def safeguard(self) -> Safeguard:
        return Safeguard.NONE

    @property
    def names(self) -> list[str]:
        """The metrics that the marker names."""
        named = (name for values in self.values.values() for name in values if name is not None)
        return list(dict.fromkeys(named))

    @property
    def _is_recording(self) -> bool:
        return self.place is not None and self.recorded is None

    def _value(self, argument: str, name: str | None, default: Any = None) -> Any:
        values = self.values[argument]
        return values.get(name, values.get(None, default))

    def claim(self, name: str | None) -> _Claim:
        """Return what the marker says of a metric. Raises Problem."""
        sides = [side for key in (name, None) for side in _SIDES if key in self.values[side]]
        if not sides:
            raise Problem(
                f"the metric {shown(name)} has no claim; name it in at_least= or at_most=, or "
                "leave it out"
            )

        def bad(argument: str, wanted: str) -> Problem:
            metric = f" for {shown(name)}" if name in self.names else ""
            value = shown(self._value(argument, name))
            return Problem(f"{argument}={value}{metric} must be {wanted}")

        try:
            low, high = map(as_number, self._value("bounds", name, (0, 1)))
        except (TypeError, ValueError):
            low = high = math.nan
        if not 1e-150 < high - low < 1e150:
            raise bad("bounds", "two finite numbers (low, high), with low < high")
        side = sides[0]
        scale = Scale(low, high) if side == "at_least" else Scale(high, low)
        bounds = f"bounds=({low:.10g}, {high:.10g})"
        limit, effect = self._value(side, name), self._value("effect", name)
        if not (is_baseline(limit) or 0 < scale.score(as_number(limit)) <= 1):
            wanted = f'"baseline", or a number within {bounds}, other than {scale.worst:.10g}'
            raise bad(side, wanted)
        if not (effect is None or 0 < as_number(effect) <= scale.width):
            raise bad("effect", f"a number above 0, and no more than the width of {bounds}")
        limit = None if is_baseline(limit) else as_number(limit)
        return _Claim(side, limit, scale, None if effect is None else as_number(effect))

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return np.full_like(level, np.nan)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return np.full_like(level, np.nan)

    @quiet()
    def judge(self, returned: Any, look: Look) -> Result:
        columns = split_metrics(returned, self.names)
        returned_names = [column.name for column in columns]
        for name in self.names:
            if name not in returned_names:
                raise Problem(
                    f"the marker names the metric {shown(name)}, but the test returned "
                    f"{shown(returned_names)}; return a dict or a data frame that has it"
                )
        metrics, level = [], look.level / len(columns)
        for column in columns:
            claim = self.claim(column.name)
            items = read_items(column, claim.scale.bounds)
            old = None
            if claim.limit is None:
                # Rounded as in the file, so that an identical pass shows no change.
                items = items._replace(scores=_rounded(items.scores, claim.scale.bounds))
                old = self._old_scores(column.name, claim, items)
            metrics.append(Metric(column.name, claim, items, old, level, look.power))
        for name in (self.recorded or {}).keys() - set(returned_names):
            raise self._mismatch(f"has the metric {shown(name)}, which the test did not return")
        return self._result(metrics)

    def _old_scores(self, name: str, claim: _Claim, items: Items) -> Floats:
        """Return the recorded score of each item. Raises Problem unless the items are the same."""
        if self.recorded is None:
            return items.scores
        if name not in self.recorded:
            raise self._mismatch(f"lacks the metric {shown(name)}")
        old = self.recorded[name]
        of = "" if name == UNNAMED else f" of {shown(name)}"
        if old.argument != claim.side:
            raise self._mismatch(f"has scores{of} for {old.argument}=, not {claim.side}=")
        if (old.low, old.high) != claim.scale.bounds:
            raise self._mismatch(f"has scores{of} for bounds=({old.low:.10g}, {old.high:.10g})")
        if old.ids != digest(items.ids):
            fault = f"has scores{of} for other ids"
            if old.items != len(items.ids):
                fault = f"has {old.items:,} scores{of}, but the test returned {len(items.ids):,}"
            missing = old.others.keys() - set(items.ids)
            if missing:
                fault += f", and the item {shown(min(missing))} is gone"
            raise self._mismatch(fault)
        if not old.others.keys() <= set(items.ids):
            raise self._mismatch(f"has scores{of} under ids that were edited")
        return np.array([old.others.get(item, old.usual) for item in items.ids], float)

    def _mismatch(self, fault: str) -> Problem:
        assert self.place
        return Problem(
            f"its baseline {fault}; if that is on purpose, record it again with: "
            f"{self.place.command}"
        )

    def _result(self, metrics: Sequence["Metric"]) -> Result:
        worst = min(metrics, key=lambda metric: metric.pvalue)
        entry, remarks, notes = {}, [], []
        for metric in metrics:
            remark = f"{metric.change()}, could catch {metric.reach:.2g}"
            if self._is_recording and metric.old is not None:
                remark = f"new baseline {metric.number(metric.mean)}"
                entry[metric.name] = _stored(metric.claim, metric.items)._asdict()
            remarks.append(f"{metric.name} {remark}" if metric.name != UNNAMED else remark)
        gains = [metric.name for metric in metrics if metric.has_clear_gain()]
        if gains and self.place and not any(metric.pvalue <= metric.level for metric in metrics):
            notes.append(
                f"is clearly better than its baseline in {' and '.join(gains)}; to keep that "
                f"gain, record it again with: {self.place.command}"
            )
        return Result(
            worst.pvalue,
            partial(_finding, worst, metrics),
            checks=len(metrics),
            label=worst.name,
            remark="; ".join(remarks),
            notes=tuple(notes),
            shortfalls=tuple(
                Shortfall(f"the test {m.blind_spot()}") for m in metrics if m.blind_spot()
            ),
            effect=max(metrics, key=lambda m: m.reach / m.claim.scale.width).reach,
            details={"benchmark": [metric.details() for metric in metrics]},
            baseline=(self.place.nodeid, {"metrics": entry}) if self.place and entry else None,
        )

    def nothing_returned(self, n: int | None) -> str:
        return "the test returned None; return one score for each item"

    def aim(self, effect: float) -> str:
        change = "change for the worse" if self.values.get("at_most") else "drop"
        return f"a {change} of {effect:.3g} in the mean score"

    def describe(self) -> Description:
        arguments: dict[str, Any] = {"test": self.name}
        for name, values in self.values.items():
            plain = {metric: _plain(value) for metric, value in values.items()}
            arguments[name] = plain.get(None, plain) or None
        notes = ("will record a baseline, in one pass",) if self._is_recording else ()
        return Description(self.name, arguments, notes=notes)


def _by_metric(value: Any) -> dict[str | None, Any]:
    if isinstance(value, Mapping):
        return {printable(str(name)): each for name, each in value.items()}
    return {} if value is None else {None: value}


def _plain(value: Any) -> Any:
    """Return a marker's value in the types of JSON."""
    if isinstance(value, list | tuple | np.ndarray) and np.ndim(value):
        return [_plain(part) for part in value]
    return as_number(value) if math.isfinite(as_number(value)) else str(value)


def _rounded(scores: Floats, bounds: tuple[float, float]) -> Floats:
    """Return scores as the file keeps them."""
    digits = DIGITS - math.floor(math.log10(bounds[1] - bounds[0]))
    return np.clip(np.round(scores, digits), *bounds)


def _short(score: float) -> float:
    """Return a whole score as an integer, which JSON writes with no ".0"."""
    return int(score) if score.is_integer() and abs(score) < 1e15 else score


def _stored(claim: _Claim, items: Items) -> ItemScores:
    """Return the file's entry for scores that are already rounded."""
    (ids, scores), bounds = items, claim.scale.bounds
    values, counts = np.unique(scores, return_counts=True)
    usual = _short(float(values[counts.argmax()]))
    # Shorter ids come first, so that numbers are in their order.
    pairs = sorted(zip(ids, scores.tolist(), strict=True), key=lambda pair: (len(pair[0]), pair[0]))
    others = {item: _short(score) for item, score in pairs if score != usual}
    mean = float(_rounded(np.array([scores.mean()]), bounds)[0])
    return ItemScores(claim.side, mean, len(ids), digest(ids), *bounds, usual, others)


class Metric:
    """One metric of one pass, held against its claim."""

    def __init__(
        self, name: str, claim: _Claim, items: Items, old: Floats | None, level: float, power: float
    ):
        """`old` has the recorded scores, if the claim is "baseline"."""
        self.name, self.claim = name, claim
        self.items, self.old, self.level, self._power = items, old, level, power
        self._count, self.mean = len(items.ids), float(items.scores.mean())
        scale = claim.scale
        healthy = claim.limit if old is None else old
        assert healthy is not None
        self._before = float(np.mean(healthy))
        # These two run from 0, the worst, to 1.
        self._healthy = (healthy - scale.worst) / (scale.best - scale.worst)
        self._scores = (items.scores - scale.worst) / (scale.best - scale.worst)
        self._drops = Drops.between(self._healthy, self._scores)
        self._noise = Noise.between(self._healthy, self._scores)
        self.pvalue = self._drops.pvalue()

    def number(self, value: float, sign: str = "") -> str:
        """Return a score to a ten-thousandth of its range, or finer if it is small."""
        digits = max(4 - math.floor(math.log10(self.claim.scale.width)), 0)
        if 0 < abs(value) < 10.0**-digits:
            return f"{value:{sign}.2g}"
        return f"{value + 0.0:{sign}.{digits}f}"

    @cached_property
    def _estimated_reach(self) -> float:
        drop = self._noise.detectable(self._count, self.level, self._power)
        return min(drop, float(np.mean(self._healthy))) * self.claim.scale.width

    @cached_property
    def _misses_effect(self) -> bool:
        """Whether the set is too small for `effect=`.

        The noise is estimated from this pass, and a pass that happens to look noisy must not fail
        a set that is large enough. So where that is in doubt, the pass itself must rule the drop
        out, which keeps the promised power.
        """
        if not self.claim.effect or self._estimated_reach <= self.claim.effect:
            return False
        drop = self.claim.effect / self.claim.scale.width
        least_noise = self._noise.at_least(self._count, self.level)
        if least_noise.power(drop, self._count, self.level) < self._power:
            return True
        margin = max(float(scipy.special.ndtri(self._power)), 0.0) * self._drops.standard_error
        return self._drops.mean + margin >= drop

    @property
    def reach(self) -> float:
        """The change for the worse that would fail the test with its power."""
        if self.claim.effect and not self._misses_effect:
            return min(self._estimated_reach, self.claim.effect)
        return self._estimated_reach

    def blind_spot(self) -> str:
        """Return why this set cannot catch its effect, or any fault at all, if it cannot."""
        claim, of = self.claim, "" if self.name == UNNAMED else f" in {self.name}"
        room = float(np.mean(self._healthy)) * claim.scale.width
        if not room:
            return f"cannot catch any {claim.change}{of}, since every item has the worst score"
        collapse = Drops.between(self._healthy, np.zeros(self._count))
        sees_nothing = collapse.pvalue() > self.level
        if not (sees_nothing or self._misses_effect):
            return ""
        effect = claim.effect or min(0.1 * claim.scale.width, room / 2)
        needed = self._noise.items_needed(effect / claim.scale.width, self.level, self._power)
        count = f"{needed:,.0f}" if math.isfinite(needed) else "over a billion"
        needs = f"needs {count} to catch a {claim.change} of {effect:.3g}"
        has = f"has {self._count:,} item" if self._count == 1 else f"has {self._count:,} items"
        if sees_nothing:
            return (
                f"{has}, too few to catch any {claim.change}{of} at level {self.level:.3g}, and "
                f"{needs}; return one score for each item, not their mean, or add items"
            )
        return (
            f"{has}, but {needs}{of} at level {self.level:.3g}; add items, or give "
            f"effect={_rounded_up(self.reach):g} or more. This pass gave {self.change()}"
        )

    def has_clear_gain(self) -> bool:
        return self.old is not None and self._drops.reversed().pvalue() <= _CLEAR_GAIN

    @cached_property
    def _tally(self) -> tuple[int, int]:
        """How many items got worse, and how many better."""
        drops = self._drops
        return int(drops.counts[drops.values > 0].sum()), int(drops.counts[drops.values < 0].sum())

    @cached_property
    def _interval(self) -> list[float]:
        """A 95% interval for the change in the mean, in the user's units and direction."""
        scale = self.claim.scale
        return sorted(drop * (scale.worst - scale.best) + 0.0 for drop in self._drops.interval())

    def _worst(self) -> list[int]:
        """Return the positions of the items that fell furthest."""
        drops = self._healthy - self._scores
        return [int(at) for at in np.argsort(-drops, kind="stable")[:_LISTED] if drops[at] > 0]

    def change(self) -> str:
        before, after = self.number(self._before), self.number(self.mean)
        change = self.number(self.mean - self._before, "+")
        if self.old is None:
            return f"{after} for {self.claim.side}={self._before:.10g} ({change})"
        worse, better = self._tally
        return f"{before} -> {after} ({change}, {worse:,} worse, {better:,} better)"

    def title(self) -> str:
        is_lower = self.mean < self._before
        after = self.number(self.mean)
        if self.old is None:
            where = "below" if is_lower else "above"
            return f"{self.name} is {after}, {where} {self.claim.side}={self._before:.10g}"
        worse, better = self._tally
        return (
            f"{self.name} {'fell' if is_lower else 'rose'} from {self.number(self._before)} to "
            f"{after}: {worse:,} of {self._count:,} items got worse, and {better:,} better"
        )

    def review(self) -> list[str]:
        """Return the change with its interval, and then the worst items."""
        sign = -1 if self.claim.side == "at_least" else 1
        low, high = sorted(sign * end for end in self._interval)
        lines = [
            f"{self.claim.change} of {self.number(sign * (self.mean - self._before))} over "
            f"{self._count:,} items, 95% interval [{self.number(low)}, {self.number(high)}]",
            "worst items:",
        ]
        worst = self._worst()
        for at in worst:
            old = "" if self.old is None else f"{self.old[at]:.6g} -> "
            lines.append(f"  {self.items.ids[at]}: {old}{self.items.scores[at]:.6g}")
        more = self._tally[0] - len(worst)
        if more and self.old is not None:
            lines.append(f"  ... and {more:,} more that got worse")
        return lines

    def details(self) -> dict[str, Any]:
        worse, better = (None, None) if self.old is None else self._tally
        return {
            "metric": self.name,
            "argument": self.claim.side,
            "items": self._count,
            "old": self._before,
            "new": self.mean,
            "change": self.mean - self._before,
            "interval": self._interval,
            "worse": worse,
            "better": better,
            "worst": [
                {
                    "id": self.items.ids[at],
                    "old": None if self.old is None else float(self.old[at]),
                    "new": float(self.items.scores[at]),
                }
                for at in self._worst()
            ],
            "p": self.pvalue,
            "could_catch": self.reach,
        }


def _rounded_up(value: float) -> float:
    """Return a positive number to two digits, and no smaller."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return math.ceil(value / step) * step


def _finding(worst: Metric, metrics: Sequence[Metric]) -> Finding:
    """Return a review of the worst metric, and of each other that fails by itself."""
    change, *facts = worst.review()
    for metric in metrics:
        if metric is not worst and metric.pvalue <= metric.level:
            facts += [metric.title(), *(f"  {line}" for line in metric.review())]
    headline = f"{worst.name}: {change}"
    return Finding(title=worst.title(), headline=headline, facts=facts, unit="score", series=[])
