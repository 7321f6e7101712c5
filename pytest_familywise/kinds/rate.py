"""`test="rate"`: the share of trials that pass has not dropped."""

import math
from dataclasses import dataclass

import numpy as np

from ..baselines.file import look_up
from ..baselines.trials import BaselineKind
from ..contract.arguments import Argument, Arguments, Range
from ..contract.finding import Row
from ..contract.kind import Kind
from ..contract.look import Look
from ..contract.trials.kind import (
    StoppingRule,
    TrialKind,
    each,
    read_power,
    read_promise,
    stopping_level,
)
from ..contract.trials.outcomes import Passes
from ..contract.trials.series import SERVICE_ARGUMENTS, read_service
from ..stats.bisection import Floats
from ..stats.trials import rates
from ..stats.trials.moments import Moments
from ..stats.trials.wald import WaldTest, wald_rule

_RATE = Range('a number above 0, and 1 at most, or "baseline"', lambda rate: 0 < rate <= 1)


@dataclass(frozen=True)
class Rate(TrialKind):
    """Wald's test of a pass rate or, with a fixed n, the exact binomial test."""

    name = "rate"
    effect_noun = "a drop in the pass rate"
    mean_noun = "pass rate"
    arguments = (Argument("rate", required=True), *SERVICE_ARGUMENTS)

    rate: float

    @classmethod
    def read(cls, arguments: Arguments) -> Kind:
        service, promised = read_service(arguments), read_promise(arguments)
        lookup = look_up(arguments, "rate", (0.0, 1.0), read_power(arguments))
        if lookup:
            return _BaselineRate(
                service, promised, lookup.found.mean if lookup.found else 1.0, lookup
            )
        return cls(service, promised, arguments.number("rate", _RATE) or 1.0)

    @property
    def largest_effect(self) -> float:  # type: ignore[override]
        return self.rate

    @property
    def healthy(self) -> float:
        return self.rate

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return each(lambda *ask: wald_rule(self.rate, *ask).most_trials, effect, level, power)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        if self.promised:
            return np.full_like(n, self.promised)
        return rates.rate_power(effect, n, level, self.rate)

    def expected(self, effect: Floats, n: Floats, level: Floats, power: Floats) -> Floats:
        return each(lambda *ask: wald_rule(self.rate, *ask).mean_trials, effect, level, power)

    def outcomes(self) -> Passes:
        return Passes()

    def rule(self, look: Look) -> StoppingRule:
        if not self.stops_early:
            return _BinomialTest(self.rate, look.n or 0)
        rule = wald_rule(self.rate, look.effect, look.level, look.power)
        return WaldTest(rule, stopping_level(look))

    def fault(self) -> str:
        return "The pass rate is too low"

    def claim(self) -> str:
        return f"healthy code passes at least {100 * self.rate:.10g}%"

    def chart_row(self, found: Moments) -> tuple[str, Row]:
        count, rate = found.trials, self.rate
        noise = max(1, math.sqrt(count * rate * (1 - rate)))
        return "trials", ("passed", round(count * found.mean), count * rate, noise)


class _BinomialTest:
    """The rule that takes all n trials."""

    def __init__(self, rate: float, n: int):
        self._rate, self._n = rate, n
        self._count = self._failures = 0

    def add(self, score: float) -> bool:
        self._count += 1
        self._failures += not score
        return False

    @property
    def pvalue(self) -> float:
        # If the test was cut short, the trials that never ran count as passes here.
        pvalue = rates.rate_pvalue(self._n - self._failures, self._n, self._rate)
        if self._count == self._n or not self._failures:
            return pvalue
        # That would hide a collapse, so we also take a bound that holds wherever trials stop.
        failed = Moments.of_sums(self._count, self._failures, self._failures)
        log_wealth = float(failed.evidence_above(np.array(1 - self._rate)))
        return min(pvalue, math.exp(-log_wealth))


@dataclass(frozen=True)
class _BaselineRate(BaselineKind, Rate):
    """`rate="baseline"`."""
