"""A `repeated` marker: a claim about a pass rate, and the passes that prove it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from .arguments import OPEN_UNIT, POSITIVE, Arguments, Range

# Each form of the marker, by the arguments that select it and those that tune it.
_COUNT = ("threshold", "stop_if_threshold_met")
_WILSON = ("H0", "null", "ci")
_BAYES = (
    "success_rate_threshold",
    "posterior_threshold_probability",
    "prior_passes",
    "prior_alpha",
    "prior_failures",
    "prior_beta",
)
_RATE = Range("a number from 0 up to, but not including, 1", lambda x: 0 <= x < 1)
_MOST_TIMES = 2**50


def _rates() -> ModuleType:
    # A plain threshold needs no SciPy, which takes longer to load than a million trials.
    from ..stats import rates

    return rates


def _percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def _first(holds: Callable[[int], bool], low: int, high: int) -> int | None:
    if not holds(high):
        return None
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle + 1, high)
    return low


@dataclass(frozen=True)
class Gate(ABC):
    times: int

    @property
    def stop_at(self) -> int | None:
        """The number of passes after which no more trials are run."""
        return None

    @abstractmethod
    def proves(self, passes: int, trials: int) -> bool: ...

    @abstractmethod
    def claim(self) -> str: ...

    def interval(self, passes: int, trials: int) -> str | None:
        return None

    def passes_needed(self) -> int | None:
        """None if even a perfect run would fall short."""
        return _first(lambda passes: self.proves(passes, self.times), 0, self.times)

    def smallest_times(self) -> int | None:
        return _first(lambda times: self.proves(times, times), 1, _MOST_TIMES)


@dataclass(frozen=True)
class CountGate(Gate):
    threshold: int
    stop_early: bool

    @property
    def stop_at(self) -> int | None:
        return self.threshold if self.stop_early else None

    def proves(self, passes: int, trials: int) -> bool:
        return passes >= self.threshold

    def claim(self) -> str:
        return f"at least {self.threshold:,} of {self.times:,} trials pass"


@dataclass(frozen=True)
class WilsonGate(Gate):
    rate: float
    confidence: float

    def proves(self, passes: int, trials: int) -> bool:
        return bool(_rates().wilson_interval(passes, trials, self.confidence)[0] > self.rate)

    def claim(self) -> str:
        return (
            f"the pass rate is above {_percent(self.rate)}, "
            f"with {_percent(self.confidence)} confidence"
        )

    def interval(self, passes: int, trials: int) -> str:
        low, high = _rates().wilson_interval(passes, trials, self.confidence)
        return f"{_percent(self.confidence)} Wilson interval [{low:.4f}, {high:.4f}]"


@dataclass(frozen=True)
class BayesGate(Gate):
    rate: float
    probability: float
    prior_passes: float
    prior_failures: float

    def _posterior(self, passes: int, trials: int) -> tuple[float, float]:
        return self.prior_passes + passes, self.prior_failures + trials - passes

    def _belief(self, passes: int, trials: int) -> float:
        return float(_rates().posterior_above(self.rate, *self._posterior(passes, trials)))

    def proves(self, passes: int, trials: int) -> bool:
        return self._belief(passes, trials) >= self.probability

    def claim(self) -> str:
        return (
            f"the pass rate is above {_percent(self.rate)}, "
            f"with probability {_percent(self.probability)} or more"
        )

    def interval(self, passes: int, trials: int) -> str:
        low, high = _rates().credible_interval(*self._posterior(passes, trials), 0.95)
        return (
            f"95% credible interval [{low:.4f}, {high:.4f}], "
            f"P(rate > {self.rate:g}) = {self._belief(passes, trials):.4f}"
        )


def parse_gate(args: Sequence[object], kwargs: Mapping[str, Any], max_n: float) -> Gate:
    """Raises Problem, with everything that is wrong."""
    arguments = Arguments(args, kwargs, ("times", "n", *_COUNT, *_WILSON, *_BAYES))
    times = arguments.integer(arguments.alias("times", "n")) or 1
    if times > max_n:
        arguments.refuse(
            f"times={times:,} is above familywise_max_n ({max_n:,.0f}); "
            "lower it, or raise that ini key"
        )
    stop_early = arguments.flag("stop_if_threshold_met", False)
    if not stop_early:
        arguments.given.pop("stop_if_threshold_met", None)
    used = [[n for n in form if n in arguments] for form in (_COUNT, _WILSON, _BAYES)]
    if len(leads := [names[0] for names in used if names]) > 1:
        names = " and ".join(f"{name}=" for name in leads)
        arguments.refuse(f"{names} belong to different ways of passing; keep one")
    gate: Gate
    if used[1]:
        gate = _read_wilson(arguments, times)
    elif used[2]:
        gate = _read_bayes(arguments, times)
    else:
        threshold = arguments.integer("threshold", least=0)
        gate = CountGate(times, 1 if threshold is None else threshold, stop_early)
    arguments.check()
    return gate


def _read_wilson(arguments: Arguments, times: int) -> Gate:
    if (name := arguments.alias("H0", "null")) not in arguments:
        arguments.refuse("ci= needs H0=, the pass rate to prove")
    rate = arguments.number(name, _RATE) or 0.0
    return WilsonGate(times, rate, arguments.number("ci", OPEN_UNIT) or 0.95)


def _read_bayes(arguments: Arguments, times: int) -> Gate:
    for name in _BAYES[:2]:
        if name not in arguments:
            arguments.refuse(f"the Bayesian form needs {name}=")
    return BayesGate(
        times,
        arguments.number("success_rate_threshold", _RATE) or 0.0,
        arguments.number("posterior_threshold_probability", OPEN_UNIT) or 1.0,
        arguments.number(arguments.alias("prior_passes", "prior_alpha"), POSITIVE) or 1.0,
        arguments.number(arguments.alias("prior_failures", "prior_beta"), POSITIVE) or 1.0,
    )
