"""`test="private"`: a mechanism's outputs on two inputs are as alike as epsilon and delta claim."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.arrays import label
from ..errors import shown
from ..stats.bisection import Floats, smallest_n
from ..stats.privacy.events import Counts, Event, search_power, worst_event
from ..stats.privacy.fixed_views import fixed_view_count
from ..stats.privacy.one_event import least_epsilon
from .arguments import Argument, Arguments, Range
from .compare.kind import PairKind, ViewedKind
from .compare.labels import Labels, read_labels
from .compare.pairs import (
    as_draws,
    holds_labels,
    matched,
    read_rows,
    refuse_copies,
    split_independent,
)
from .finding import Finding
from .look import Look
from .result import Result

_INPUTS = ("first", "second")
_EPSILON = Range("a number from 0 to 100", lambda x: 0 <= x <= 100)
_DELTA = Range("a number from 0 to 1, and below 1", lambda x: 0 <= x < 1)
_CONFIDENCE = 0.95
_LISTED = 4


@dataclass(frozen=True)
class Private(PairKind, ViewedKind):
    """No event is likelier on one input than e^epsilon times on the other, plus delta."""

    name = "private"
    effect_noun = "an excess probability"
    arguments = (Argument("epsilon", required=True), Argument("delta"), Argument("dim"))
    wanted = "release(data, n, rng), release(neighbour, n, rng)"
    nouns = ("outputs of the first input", "outputs of the second input")

    epsilon: float
    delta: float

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["Private"]:
        epsilon, delta = arguments.number("epsilon", _EPSILON), arguments.number("delta", _DELTA)
        dim = arguments.integer("dim")
        return [cls(dim, fixed_view_count(dim or 1), epsilon or 0.0, delta or 0.0)]

    @property
    def largest_effect(self) -> float:  # type: ignore[override]
        return 1 - self.delta

    @property
    def groups(self) -> int:
        return 2

    @property
    def subject(self) -> str:
        return f"privacy at epsilon={self.epsilon:g}" + f", delta={self.delta:g}" * (self.delta > 0)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return smallest_n(lambda n: self.power(effect, n, level), np.maximum(power, 0.5))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return search_power(effect, n, level, self.epsilon, self.delta, self.comparisons)

    def measure(self, returned: Any, look: Look) -> Result:
        assert look.n
        given = split_independent(returned, self.wanted)
        samples = list(map(as_draws, given, (look.n, look.n), self.nouns))
        outputs = self._read_numbers(samples, look.n) or _from_labels(
            read_labels(samples, look.n, self.nouns, exact=True), look.effect or 0
        )
        refuse_copies(*outputs.codes)
        width = 1 if outputs.numbers is None else outputs.numbers[0, 0].size
        self.check_width(width, look)
        pvalue, event = worst_event(
            outputs.codes, outputs.numbers, self.epsilon, self.delta, look.own_rng()
        )
        explain = (lambda: self._finding(event, outputs)) if event else None
        measurement = Result(pvalue, explain, blind_spots=outputs.warnings)
        return self.widened(measurement, look, width, fixed_view_count(width))

    def _read_numbers(self, samples: list[Any], n: int) -> "_Outputs | None":
        """None unless one NumPy type holds both exactly, since rounding could hide a leak."""
        if any(map(holds_labels, samples, self.nouns)):
            return None
        one, other = map(read_rows, samples, (n, n), self.nouns)
        numbers = np.stack(matched(one, other, self.nouns[1]))
        numbers = numbers.astype(np.promote_types(numbers.dtype, np.uint8), copy=False)
        if numbers.dtype.kind == "f":
            numbers = numbers.astype(np.promote_types(numbers.dtype, np.float32), copy=False)
            for given, held in zip((one, other), numbers, strict=True):
                if given.rounded or (not given.precision and np.abs(held).max() >= 2**53):
                    return None
        refuse_copies(numbers[0], numbers[1], one, other)
        rows = numbers.reshape(2 * n, -1)
        axis = 0 if rows.shape[1] > 1 else None
        distinct, codes = np.unique(rows, return_inverse=True, axis=axis)
        return _Outputs(codes.reshape(2, n), numbers, lambda at: label(distinct[at]), _number)

    def _finding(self, event: Event, outputs: "_Outputs") -> Finding:
        more, fewer, n, ratio = event.more, event.fewer, event.n, math.exp(self.epsilon)
        likelier, other = _INPUTS[event.side], _INPUTS[1 - event.side]
        least = least_epsilon(more, fewer, n, self.delta, (1 - _CONFIDENCE) / event.cost)
        allowed = ratio * fewer / n + self.delta
        variance = more * (1 - more / n) + ratio**2 * (fewer + 1) * (1 - fewer / n)
        facts = [
            f"On the {likelier} input: {more:,} of {n:,} outputs ({more / n:.2%}).",
            f"On the {other} input: {fewer:,} of {n:,} outputs ({fewer / n:.2%}).",
            f"The claim then allows {allowed:.2%} on the {likelier}, "
            f"so the excess is {more / n - allowed:.3g}.",
            f"The true epsilon is at least {math.floor(least * 1000) / 1000:g}"
            + f" for delta={self.delta:g}" * (self.delta > 0)
            + f", with {_CONFIDENCE:.0%} confidence.",
        ]
        if event.view and event.view.formula:
            facts.append(f"Here x is {event.view.formula}.")
        return Finding(
            headline=f"An event is too likely on the {likelier} input: {_words(event, outputs)}.",
            facts=facts,
            unit="probability",
            series=[(f"{likelier} input", more / n, allowed, math.sqrt(variance) / n)],
            names=("observed", "allowed"),
        )


class _Outputs(NamedTuple):
    """What the two inputs gave, in the forms that `worst_event` takes."""

    codes: Counts
    numbers: NDArray[Any] | None
    # The output that a code stands for.
    output: Callable[[int], object]
    # The words for a value of `numbers`.
    cut: Callable[[Any], str]
    warnings: tuple[str, ...] = ()


def _from_labels(labels: Labels, effect: float) -> _Outputs:
    """Numbers, times and tuples, as beside None for "no answer", are also searched by rank."""
    ranks = np.where(labels.has_size, labels.ranks, np.nan)

    def cut(rank: Any) -> str:
        at = labels.ranks.searchsorted(rank)
        return _number(labels.distinct[at] if np.isfinite(rank) else rank)

    numbers = ranks[labels.codes] if labels.has_size.any() else None
    output = labels.distinct.__getitem__
    return _Outputs(labels.codes, numbers, output, cut, labels.warnings(effect))


def _number(value: Any) -> str:
    """With enough digits for noise of about 1, however large the true answer."""
    if isinstance(value := label(value), float):
        return f"{value:.{4 + len(f'{abs(value):.0f}')}g}"
    return shown(value)


def _words(event: Event, outputs: _Outputs) -> str:
    if event.view is None:
        parts = [shown(outputs.output(at)) for at in event.values[:_LISTED]]
    elif event.relation == "within":
        parts = [f"in [{outputs.cut(a)}, {outputs.cut(b)})" for a, b in event.values[:_LISTED]]
    elif event.values[0] == (math.inf if event.relation == "<" else -math.inf):
        parts = ["a number, time or tuple"]
    else:
        parts = [f"{'below' if event.relation == '<' else 'above'} {outputs.cut(event.values[0])}"]
    if (rest := len(event.values) - _LISTED) > 0:
        parts.append(f"one of {rest:,} more")
    view = event.view
    subject = f"for {view.name}, x" if view and view.formula else "the output"
    return f"{subject} is {' or '.join(parts)}"
