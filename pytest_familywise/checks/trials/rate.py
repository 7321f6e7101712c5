"""`test="rate"`: the share of trials that pass has not dropped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...model.finding import Finding
from ...stats import rates
from ...stats.quiet import quiet
from ...stats.search import Floats
from ..arguments import Arguments, Range
from ..check import Check, Look, Measurement
from ..kind import Kind
from .counting import PassCount

_RATE = Range("a number above 0, and 1 at most", lambda rate: 0 < rate <= 1)


@dataclass(frozen=True)
class Rate(Kind):
    """The exact binomial test of a pass rate."""

    name = "rate"
    effect_noun = "a drop in the pass rate"
    required = ("rate",)
    takes_n = False

    rate: float

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["Rate"]:
        return [cls(arguments.number("rate", _RATE) or 1.0)]

    @property
    def largest_effect(self) -> float:
        return self.rate

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return rates.rate_size(effect, level, power, np.full_like(level, self.rate))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return rates.rate_power(effect, n, level, np.full_like(level, self.rate))

    def check(self, look: Look) -> Check:
        return _RateCheck(look, self.rate)


class _RateCheck(PassCount, Check):
    """Runs all n trials."""

    def __init__(self, look: Look, rate: float):
        super().__init__(look.stream, look.n or 0)
        self._rate = rate

    def measurement(self) -> Measurement:
        with quiet():
            pvalue = rates.rate_pvalue(self.passes_at_best, self.most, self._rate)
        return Measurement(pvalue, self._finding, label="the pass count", trials=self.trials())

    def _finding(self) -> Finding:
        rate, count = self._rate, self.count
        noise = max(1, math.sqrt(count * rate * (1 - rate)))
        return Finding(
            headline=f"{self.passes:,} of {count:,} trials passed; "
            f"healthy code passes at least {100 * rate:.10g}%.",
            facts=[],
            unit="trials",
            series=[("passed", self.passes, count * rate, noise)],
            traceback=self.failures.traceback(),
        )
