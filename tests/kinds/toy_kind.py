"""`test="coin"`: the returned bools come up true with a given chance."""

from dataclasses import dataclass

import numpy as np
from pytest_familywise.kinds.check import Measurement
from scipy import stats

from pytest_familywise.kinds.arguments import OPEN_UNIT
from pytest_familywise.kinds.base import SampleKind
from pytest_familywise.kinds.finding import Finding


@dataclass(frozen=True)
class Coin(SampleKind):
    """An exact binomial test, sized by Hoeffding's inequality."""

    name = "coin"
    effect_noun = "a bias"
    required = ("heads",)

    heads: float

    @classmethod
    def read(cls, arguments):
        return [cls(arguments.number("heads", OPEN_UNIT))]

    def size(self, effect, level, power):
        reach = np.sqrt(np.log(2 / level)) + np.sqrt(-np.log1p(-power))
        return np.ceil(reach**2 / (2 * effect**2))

    def power(self, effect, n, level):
        margin = np.maximum(effect * np.sqrt(2 * n) - np.sqrt(np.log(2 / level)), 0)
        return -np.expm1(-(margin**2))

    def measure(self, returned, look):
        heads, due = np.sum(returned), look.n * self.heads
        finding = Finding(
            headline=f"The coin came up heads {heads} times.",
            facts=[],
            unit="samples",
            series=[("heads", heads, due, np.sqrt(due))],
        )
        return Measurement(stats.binomtest(heads, look.n, self.heads).pvalue, lambda: finding)
