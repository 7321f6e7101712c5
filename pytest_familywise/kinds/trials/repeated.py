"""A `repeated` marker: a claim about a pass rate, and the passes that prove it."""

import difflib
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

from ...errors import Problem
from ..arguments import OPEN_UNIT, POSITIVE, Argument, Arguments, Context, Range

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
_ARGUMENTS = ("times", "n", "stop_early", *_COUNT, *_WILSON, *_BAYES)
_RATE = Range("a number from 0 up to, but not including, 1", lambda x: 0 <= x < 1)
_MOST_TIMES = 2**50


def _rates() -> ModuleType:
    # A plain threshold needs no SciPy, which takes longer to load than a million trials.
    from ...stats.trials import rates

    return rates


def _percent(share: float) -> str:
    return f"{100 * share:.10g}%"


@dataclass(frozen=True)
class RateClaim(ABC):
    """What a `repeated` marker sets out to prove in `times` trials."""

    times: int
    # Whether to stop once the claim is sure to be proved, and once it is sure not to be.
    stops_if_proved: bool = field(default=False, kw_only=True)
    stops_if_hopeless: bool = field(default=False, kw_only=True)

    @abstractmethod
    def proves(self, passes: int, trials: int) -> bool: ...

    @abstractmethod
    def claim(self) -> str: ...

    def interval(self, passes: int, trials: int) -> str | None:
        return None

    def passes_needed(self) -> int:
        """Raises Problem if even a perfect run would fall short."""
        times = self.times
        needed = bisect_left(range(times + 1), True, key=lambda passes: self.proves(passes, times))
        if needed <= times:
            return needed
        enough = bisect_left(range(_MOST_TIMES), True, lo=1, key=lambda n: self.proves(n, n))
        fix = f"use times={enough} or more" if enough < _MOST_TIMES else "claim a lower rate"
        raise Problem(
            f"this test cannot pass: even {times:,} passes in {times:,} trials "
            f"would not prove that {self.claim()}; {fix}"
        )


@dataclass(frozen=True)
class _Threshold(RateClaim):
    """At least so many trials pass."""

    threshold: int

    def proves(self, passes: int, trials: int) -> bool:
        return passes >= self.threshold

    def claim(self) -> str:
        return f"at least {self.threshold:,} of {self.times:,} trials pass"


@dataclass(frozen=True)
class _Wilson(RateClaim):
    """The Wilson interval of the pass rate lies above `rate`."""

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
class _Bayes(RateClaim):
    """The pass rate is probably above `rate`, given a Beta prior."""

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


def has_our_arguments(args: Sequence[object], kwargs: Mapping[str, Any]) -> bool:
    """One, even misspelt, is enough: a typo must be refused, not turn the marker off."""
    ours = [name.lower() for name in _ARGUMENTS]
    near = (difflib.get_close_matches(name.lower(), ours, cutoff=0.75) for name in kwargs)
    return not args and any(near)


def read_rate_claim(
    args: Sequence[object], kwargs: Mapping[str, Any], context: Context
) -> RateClaim:
    """Raises Problem, with everything that is wrong."""
    arguments = Arguments(args, kwargs, _ARGUMENTS, context)
    arguments.resolve(map(Argument, _ARGUMENTS))
    times = arguments.integer(arguments.alias("times", "n")) or 1
    if times > (max_n := context.settings.max_n):
        arguments.refuse(
            f"times={times:,} is above familywise_max_n ({max_n:,.0f}); "
            "lower it, or raise that ini key"
        )
    stop_early = arguments.flag("stop_early", False)
    if not (stop_if_met := arguments.flag("stop_if_threshold_met", False)):
        arguments.given.pop("stop_if_threshold_met", None)
    used = [[n for n in form if n in arguments] for form in (_COUNT, _WILSON, _BAYES)]
    if len(leads := [names[0] for names in used if names]) > 1:
        names = " and ".join(f"{name}=" for name in leads)
        arguments.refuse(f"{names} belong to different ways of passing; keep one")
    claim: RateClaim
    if used[1]:
        claim = _read_wilson(arguments, times)
    elif used[2]:
        claim = _read_bayes(arguments, times)
    else:
        threshold = arguments.integer("threshold", least=0)
        claim = _Threshold(times, 1 if threshold is None else threshold)
    arguments.raise_problems()
    return replace(claim, stops_if_proved=stop_early or stop_if_met, stops_if_hopeless=stop_early)


def _read_wilson(arguments: Arguments, times: int) -> RateClaim:
    if (name := arguments.alias("H0", "null")) not in arguments:
        arguments.refuse("ci= needs H0=, the pass rate to prove")
    rate = arguments.number(name, _RATE) or 0.0
    return _Wilson(times, rate, arguments.number("ci", OPEN_UNIT) or 0.95)


def _read_bayes(arguments: Arguments, times: int) -> RateClaim:
    for name in _BAYES[:2]:
        if name not in arguments:
            arguments.refuse(f"the Bayesian form needs {name}=")
    return _Bayes(
        times,
        arguments.number("success_rate_threshold", _RATE) or 0.0,
        arguments.number("posterior_threshold_probability", OPEN_UNIT) or 1.0,
        arguments.number(arguments.alias("prior_passes", "prior_alpha"), POSITIVE) or 1.0,
        arguments.number(arguments.alias("prior_failures", "prior_beta"), POSITIVE) or 1.0,
    )
