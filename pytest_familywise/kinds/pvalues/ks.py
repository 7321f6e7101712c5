"""`test="ks"`: the user's own Kolmogorov-Smirnov test."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...stats import sizes
from ...stats.bisection import Floats
from ..arguments import Argument, Arguments
from ..base import DEFAULT_GAP, Description
from .kind import PValueKind


@dataclass(frozen=True)
class KolmogorovSmirnov(PValueKind):
    """A test of the largest gap between two CDFs."""

    name = "ks"
    effect_noun = "a CDF gap"
    largest_effect = 1
    arguments = (Argument("two_sample"),)

    two_sample: bool
    # The `holm` sizing keeps the larger sizes of the DKW bound.
    use_dkw: bool = field(repr=False)

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["KolmogorovSmirnov"]:
        return [cls(arguments.flag("two_sample", False), arguments.settings.sizing == "holm")]

    @classmethod
    def default_effect(cls, arguments: Arguments) -> float:
        return DEFAULT_GAP

    def describe(self) -> Description:
        return super().describe()._replace(groups=1 + self.two_sample)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        formula = sizes.ks_dkw_size if self.use_dkw else sizes.ks_size
        return formula(effect, level, power, np.asarray(self.two_sample))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return sizes.ks_power(effect, n, level, np.asarray(self.two_sample))
