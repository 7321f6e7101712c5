"""A `repeated` marker: a claim about a pass rate, and the passes that prove it."""

import difflib
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import scipy

from ..contract.arguments import OPEN_UNIT, POSITIVE, Argument, Arguments, Context, Range
from ..errors import Problem
from ..stats.trials import rates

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


class RateClaim(NamedTuple):
    """What a `repeated` marker sets out to prove in `times` trials."""

    times: int
    words: str
    # Each takes the number of passes and the number of trials.
    proves: Callable[[int, int], bool]
    interval: Callable[[int, int], str | None] = lambda passes, trials: None
    # Whether to stop once the claim is sure to be proved, and once it is sure not to be.
    stops_if_proved: bool = False
    stops_if_hopeless: bool = False

    def passes_needed(self) -> int:
        """Return the fewest passes that prove the claim. Raises Problem if none would."""
        times = self.times
        needed = bisect_left(range(times + 1), True, key=lambda passes: self.proves(passes, times))
        if needed <= times:
            return needed
        enough = bisect_left(range(_MOST_TIMES), True, lo=1, key=lambda n: self.proves(n, n))
        fix = f"use times={enough} or more" if enough < _MOST_TIMES else "claim a lower rate"
        raise Problem(
            f"this test cannot pass: even {times:,} passes in {times:,} trials "
            f"would not prove that {self.words}; {fix}"
        )


def has_our_arguments(args: Sequence[object], kwargs: Mapping[str, Any]) -> bool:
    """Whether a marker has one of our arguments. A typo counts, so that it gets refused."""
    ours = [name.lower() for name in _ARGUMENTS]
    near = (difflib.get_close_matches(name.lower(), ours, cutoff=0.75) for name in kwargs)
    return not args and any(near)


def read_rate_claim(
    args: Sequence[object], kwargs: Mapping[str, Any], context: Context
) -> RateClaim:
    """Return the claim of a `repeated` marker. Raises Problem, with everything that is wrong."""
    arguments = Arguments(args, kwargs, _ARGUMENTS, context).resolved(map(Argument, _ARGUMENTS))
    times = arguments.integer(arguments.alias("times", "n")) or 1
    if times > context.settings.max_n:
        arguments.refuse(
            f"times={times:,} is above familywise_max_n ({context.settings.max_n:,.0f}); "
            "lower it, or raise that ini key"
        )
    stop_early = arguments.flag("stop_early", False)
    stop_if_met = arguments.flag("stop_if_threshold_met", False)
    if not stop_if_met:
        arguments = arguments.replaced(stop_if_threshold_met=None)
    count, wilson, bayes = (
        [n for n in form if n in arguments] for form in (_COUNT, _WILSON, _BAYES)
    )
    leads = [f"{names[0]}=" for names in (count, wilson, bayes) if names]
    if len(leads) > 1:
        arguments.refuse(f"{' and '.join(leads)} belong to different ways of passing; keep one")
    if wilson:
        claim = _read_wilson(arguments, times)
    elif bayes:
        claim = _read_bayes(arguments, times)
    else:
        claim = _read_threshold(arguments, times)
    arguments.raise_problems()
    return claim._replace(stops_if_proved=stop_early or stop_if_met, stops_if_hopeless=stop_early)


def _read_threshold(arguments: Arguments, times: int) -> RateClaim:
    """Return the claim that at least so many trials pass."""
    given = arguments.integer("threshold", least=0)
    threshold = 1 if given is None else given
    words = f"at least {threshold:,} of {times:,} trials pass"
    return RateClaim(times, words, lambda passes, trials: passes >= threshold)


def _read_wilson(arguments: Arguments, times: int) -> RateClaim:
    """Return the claim that the Wilson interval of the pass rate lies above `H0`."""
    name = arguments.alias("H0", "null")
    if name not in arguments:
        arguments.refuse("ci= needs H0=, the pass rate to prove")
    rate = arguments.number(name, _RATE) or 0.0
    confidence = arguments.number("ci", OPEN_UNIT) or 0.95

    def proves(passes: int, trials: int) -> bool:
        return rates.wilson_interval(passes, trials, confidence)[0] > rate

    def interval(passes: int, trials: int) -> str:
        low, high = rates.wilson_interval(passes, trials, confidence)
        return f"{_percent(confidence)} Wilson interval [{low:.4f}, {high:.4f}]"

    words = f"the pass rate is above {_percent(rate)}, with {_percent(confidence)} confidence"
    return RateClaim(times, words, proves, interval)


def _read_bayes(arguments: Arguments, times: int) -> RateClaim:
    """Return the claim that the pass rate is probably above a threshold, given a Beta prior."""
    for name in _BAYES[:2]:
        if name not in arguments:
            arguments.refuse(f"the Bayesian form needs {name}=")
    rate = arguments.number("success_rate_threshold", _RATE) or 0.0
    probability = arguments.number("posterior_threshold_probability", OPEN_UNIT) or 1.0
    alpha = arguments.number(arguments.alias("prior_passes", "prior_alpha"), POSITIVE) or 1.0
    beta = arguments.number(arguments.alias("prior_failures", "prior_beta"), POSITIVE) or 1.0

    def belief(passes: int, trials: int) -> float:
        return float(scipy.stats.beta.sf(rate, alpha + passes, beta + trials - passes))

    def interval(passes: int, trials: int) -> str:
        low, high = scipy.stats.beta.interval(0.95, alpha + passes, beta + trials - passes)
        return (
            f"95% credible interval [{low:.4f}, {high:.4f}], "
            f"P(rate > {rate:g}) = {belief(passes, trials):.4f}"
        )

    words = (
        f"the pass rate is above {_percent(rate)}, with probability {_percent(probability)} or more"
    )
    return RateClaim(times, words, lambda *counts: belief(*counts) >= probability, interval)


def _percent(share: float) -> str:
    return f"{100 * share:.10g}%"
