"""`test="private"`: a mechanism's outputs on two inputs are as alike as epsilon and delta claim."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import Problem, shown
from ...model.finding import Finding
from ...stats.events import Counts, Event, search_power, worst_event
from ...stats.fixed_views import fixed_view_count
from ...stats.privacy import least_epsilon
from ...stats.search import Floats, smallest_n
from ..arguments import Arguments, Range, as_number
from ..check import Look, Measurement
from .arrays import count_labels, label
from .compare.kind import ViewedKind
from .compare.pairs import aligned, holds_labels, read_rows, split_pair

_WANTED = "release(data, n, rng), release(neighbour, n, rng)"
_INPUTS = ("first", "second")
_FIRST, _SECOND = (f"outputs of the {which} input" for which in _INPUTS)
_EPSILON = Range("a number from 0 to 100", lambda x: 0 <= x <= 100)
_DELTA = Range("a number from 0 to 1, and below 1", lambda x: 0 <= x < 1)
_CONFIDENCE = 0.95
_LISTED = 4


@dataclass(frozen=True)
class Private(ViewedKind):
    """No event is likelier on one input than e^epsilon times on the other, plus delta."""

    name = "private"
    effect_noun = "an excess probability"
    required = ("epsilon",)
    optional = ("delta", "dim")

    epsilon: float
    delta: float

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["Private"]:
        epsilon, delta = arguments.number("epsilon", _EPSILON), arguments.number("delta", _DELTA)
        dim = arguments.integer("dim")
        return [cls(dim, fixed_view_count(dim or 1), epsilon or 0.0, delta or 0.0)]

    @property
    def largest_effect(self) -> float:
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

    def nothing_returned(self, n: int | None) -> str:
        return (
            f"the test returned None; return {n:,} outputs of each input, as in `return {_WANTED}`"
        )

    @classmethod
    def drawn(cls, returned: Any) -> int:
        return super().drawn(split_pair(returned, _WANTED)[0])

    def measure(self, returned: Any, look: Look) -> Measurement:
        assert look.n
        first, second = split_pair(returned, _WANTED)
        if first is second and first is not None:
            raise Problem(
                f"the two samples are one object, so the test cannot fail; `return {_WANTED}`"
            )
        has_labels = holds_labels(first, _FIRST) or holds_labels(second, _SECOND)
        outputs = (_read_labels if has_labels else _read_numbers)(first, second, look.n)
        width = 1 if outputs.numbers is None else outputs.numbers[0, 0].size
        self.check_width(width, look)
        pvalue, event = worst_event(
            outputs.codes, outputs.numbers, self.epsilon, self.delta, look.own_rng()
        )
        explain = (lambda: self._finding(event, outputs)) if event else None
        measurement = Measurement(pvalue, explain, warnings=outputs.warnings)
        return self.widened(measurement, look, width, fixed_view_count(width))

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
    warnings: tuple[str, ...]


def _read_numbers(first: Any, second: Any, n: int) -> _Outputs:
    pair = aligned(read_rows(first, n, _FIRST), read_rows(second, n, _SECOND), _SECOND)
    numbers = np.stack([pair.first, pair.second])
    rows = numbers.reshape(2 * n, -1)
    distinct, codes = np.unique(rows, return_inverse=True, axis=0 if pair.width > 1 else None)
    return _Outputs(codes.reshape(2, n), numbers, lambda at: label(distinct[at]), pair.warnings)


def _read_labels(first: Any, second: Any, n: int) -> _Outputs:
    """Numbers among the labels, as beside None for "no answer", are searched as numbers too."""
    seen = count_labels(first, n, _FIRST), count_labels(second, n, _SECOND)
    distinct = list(seen[0] | seen[1])
    codes = np.array([np.repeat(range(len(distinct)), [s[x] for x in distinct]) for s in seen])
    values = np.array([as_number(output) for output in distinct])
    other = np.isnan(values)
    warning = (
        "can see little, since nearly every label occurs just once; return numbers, rows of "
        "numbers, or labels that repeat"
    )
    blind = other.sum() > max(0.9 * other[codes].sum(), n / 10)
    numbers = None if other.all() else values[codes]
    return _Outputs(codes, numbers, distinct.__getitem__, (warning,) * bool(blind))


def _number(value: Any) -> str:
    """With enough digits for noise of about 1, however large the true answer."""
    return str(value) if value.dtype.kind != "f" else f"{value:.{4 + len(f'{abs(value):.0f}')}g}"


def _words(event: Event, outputs: _Outputs) -> str:
    if event.view is None:
        parts = [shown(outputs.output(at)) for at in event.values[:_LISTED]]
    elif event.relation == "within":
        parts = [f"in [{_number(low)}, {_number(high)})" for low, high in event.values[:_LISTED]]
    elif event.values[0] == (math.inf if event.relation == "<" else -math.inf):
        parts = ["a number"]
    else:
        parts = [f"{'below' if event.relation == '<' else 'above'} {_number(event.values[0])}"]
    if (rest := len(event.values) - _LISTED) > 0:
        parts.append(f"one of {rest:,} more")
    view = event.view
    subject = f"for {view.name}, x" if view and view.formula else "the output"
    return f"{subject} is {' or '.join(parts)}"
