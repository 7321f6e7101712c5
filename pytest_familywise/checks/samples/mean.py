"""`test="mean"`: the returned samples have a given mean."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ...model.finding import Finding
from ...stats import means
from ...stats.rounding import Samples
from ...stats.search import Floats
from ..arguments import FINITE, POSITIVE, Arguments, Range, as_number
from ..check import Look, Measurement
from ..kind import SampleKind
from .univariate import support


@dataclass(frozen=True)
class Mean(SampleKind):
    """The mean of samples within known bounds."""

    name = "mean"
    effect_noun = "a shift in the mean"
    required = ("mean", "bounds")
    optional = ("variance",)

    mean: float
    low: float
    high: float
    variance: float

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["Mean"]:
        try:
            low, high = map(as_number, arguments.given.get("bounds", ()))
        except (TypeError, ValueError):
            low = high = math.nan
        inside = FINITE
        if 0 < high - low < 1e150:
            inside = Range("a number strictly inside bounds=", lambda x: low < x < high)
        else:
            wanted = "two numbers (low, high), low < high, under 1e150 apart"
            arguments.refuse_value("bounds", wanted)
        # Nothing within the bounds has a larger variance than this default.
        variance = arguments.number("variance", POSITIVE) or (high - low) * (high - low) / 4
        return [cls(arguments.number("mean", inside) or 0.0, low, high, variance)]

    @property
    def largest_effect(self) -> float:
        return max(self.mean - self.low, self.high - self.mean)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return means.mean_size(effect, level, power, **asdict(self))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return means.mean_power(effect, n, level, **asdict(self))

    def measure(self, returned: Any, look: Look) -> Measurement:
        assert look.n
        samples, low, high = support.numbers(returned, look.n), self.low, self.high
        outside = support.beyond(samples, low, high)
        support.refuse_outside(samples, outside, f"the bounds [{low:g}, {high:g}]")
        seen = float(np.clip(samples.mean(dtype=np.float64), low, high))
        pvalue = means.mean_pvalue(seen, samples.size, **asdict(self))
        return Measurement(pvalue, lambda: self._finding(samples, seen, look.plan.lone_level))

    def _finding(self, samples: Samples, seen: float, level: float) -> Finding:
        low, high = means.mean_interval(
            seen, samples.size, level, self.low, self.high, self.variance
        )
        variance = float(samples.var(dtype=np.float64))
        too_wide = f"The sample variance, {variance:.3g}, is above variance={self.variance:g}."
        return Finding(
            headline=f"The sample mean is {seen:.6g}, expected {self.mean:g}; "
            f"its interval at level {level:.3g} is [{low:.6g}, {high:.6g}].",
            facts=[too_wide] * (variance > self.variance),
            unit="mean",
            series=[("mean", seen, self.mean, math.sqrt(self.variance / samples.size))],
        )
