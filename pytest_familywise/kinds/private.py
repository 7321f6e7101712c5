"""`test="private"`: a mechanism's outputs on two inputs are as alike as epsilon and delta claim."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract.arguments import Argument, Arguments, Range
from ..contract.comparison import ViewedKind, unseen_labels
from ..contract.finding import Finding
from ..contract.look import Look
from ..contract.result import Result
from ..data.labels import TEXT, label
from ..data.pairs import Pair, of_one_size, paired, refuse_copies
from ..data.sample import Sample, distinct_draws
from ..errors import shown
from ..stats.bisection import Floats, smallest_n
from ..stats.privacy import Event, fixed_view_count, least_epsilon, search_power, worst_event

_INPUTS = ("first", "second")
_EPSILON = Range("a number from 0 to 100", lambda x: 0 <= x <= 100)
_DELTA = Range("a number from 0 to 1, and below 1", lambda x: 0 <= x < 1)
_CONFIDENCE = 0.95
_LISTED = 4


@dataclass(frozen=True)
class Private(ViewedKind):
    """No event is likelier on one input than e^epsilon times on the other, plus delta."""

    name = "private"
    effect_noun = "an excess probability"
    arguments = (Argument("epsilon", required=True), Argument("delta"), Argument("dim"))
    wanted = "release(data, n, rng), release(neighbour, n, rng)"
    nouns = ("outputs of the first input", "outputs of the second input")
    groups = 2

    epsilon: float
    delta: float

    @classmethod
    def read(cls, arguments: Arguments) -> "Private":
        epsilon, delta = arguments.number("epsilon", _EPSILON), arguments.number("delta", _DELTA)
        dim = arguments.integer("dim")
        return cls(dim, fixed_view_count(dim or 1), epsilon or 0.0, delta or 0.0)

    @property
    def largest_effect(self) -> float:  # type: ignore[override]
        return 1 - self.delta

    @property
    def subject(self) -> str:
        delta = f", delta={self.delta:g}" if self.delta else ""
        return f"privacy at epsilon={self.epsilon:g}{delta}"

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return smallest_n(lambda n: self.power(effect, n, level), np.maximum(power, 0.5))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return search_power(effect, n, level, self.epsilon, self.delta, self.comparisons)

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        first, second = samples
        rng = look.own_rng()
        first, second = of_one_size(first, second, rng)
        # Whoever sees the outputs can tell 0.1 + 0.2 from 0.3, so rounding could hide a leak.
        pair = paired(first, second, self.nouns[1], exact=True)
        refuse_copies(pair, first, second)
        if not pair.labels:
            self.check_width(pair.width)
        outputs, codes = distinct_draws(np.concatenate([pair.first, pair.second]))
        if first.values.dtype == second.values.dtype == bool:
            outputs = outputs.astype(bool)
        pvalue, event = worst_event(
            codes.reshape(2, -1), _numbers(pair), self.epsilon, self.delta, rng, pair.names
        )
        explain = partial(self._finding, event, pair, outputs) if event else None
        wider = self.widened(fixed_view_count(pair.width), pair.width)
        return Result(pvalue, explain, shortfalls=wider + unseen_labels(pair, look))

    def _finding(self, event: Event, pair: Pair, outputs: NDArray[Any]) -> Finding:
        more, fewer, n, ratio = event.more, event.fewer, event.n, math.exp(self.epsilon)
        likelier, other = _INPUTS[event.side], _INPUTS[1 - event.side]
        least = least_epsilon(more, fewer, n, self.delta, (1 - _CONFIDENCE) / event.factor)
        allowed = ratio * fewer / n + self.delta
        variance = more * (1 - more / n) + ratio**2 * (fewer + 1) * (1 - fewer / n)
        least = math.floor(least * 1000) / 1000
        for_delta = f" for delta={self.delta:g}" if self.delta else ""
        facts = [
            f"On the {likelier} input: {more:,} of {n:,} outputs ({more / n:.2%}).",
            f"On the {other} input: {fewer:,} of {n:,} outputs ({fewer / n:.2%}).",
            f"The claim then allows {allowed:.2%} on the {likelier}, "
            f"so the excess is {more / n - allowed:.3g}.",
            f"The true epsilon is at least {least:g}{for_delta}, "
            f"with {_CONFIDENCE:.0%} confidence.",
        ]
        if event.view and event.view.formula:
            facts.append(f"Here x is {event.view.formula}.")
        words = _words(event, pair, outputs)
        return Finding(
            headline=f"An event is too likely on the {likelier} input: {words}.",
            facts=facts,
            unit="probability",
            series=[(f"{likelier} input", more / n, allowed, math.sqrt(variance) / n)],
            names=("observed", "allowed"),
        )


def _numbers(pair: Pair) -> NDArray[Any] | None:
    """Return the outputs as `worst_event` takes their numbers.

    Among labels, the numbers, times and tuples are searched by rank, and the rest are NaN.
    """
    both = np.stack([pair.first, pair.second])
    if not pair.labels:
        return both
    has_size = pair.labels.sorts < TEXT
    return np.where(has_size, pair.labels.ranks, np.nan)[both] if has_size.any() else None


def _cut(pair: Pair, value: Any) -> str:
    """Return one of the `_numbers` in words, with enough digits to show noise of about 1."""
    if pair.labels and np.isfinite(value):
        value = pair.labels.distinct[pair.labels.ranks.searchsorted(value)]
    value = label(value)
    if isinstance(value, float):
        whole_digits = len(f"{abs(value):.0f}")
        return f"{value:.{4 + whole_digits}g}"
    return shown(value)


def _words(event: Event, pair: Pair, outputs: NDArray[Any]) -> str:
    listed = event.values[:_LISTED]
    if event.view is None:
        parts = [shown(pair.outcome(outputs[at])) for at in listed]
    elif event.relation == "within":
        parts = [f"in [{_cut(pair, low)}, {_cut(pair, high)})" for low, high in listed]
    elif listed[0] == (math.inf if event.relation == "<" else -math.inf):
        parts = ["a number, time or tuple"]
    else:
        parts = [f"{'below' if event.relation == '<' else 'above'} {_cut(pair, listed[0])}"]
    if len(event.values) > _LISTED:
        parts.append(f"one of {len(event.values) - _LISTED:,} more")
    view = event.view
    subject = f"for {view.name}, x" if view and view.formula else "the output"
    return f"{subject} is {' or '.join(parts)}"
