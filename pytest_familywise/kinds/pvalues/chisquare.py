"""`test="chisquare"`: the user's own chi-square test."""

from dataclasses import dataclass

import numpy as np

from ...stats import sizes
from ...stats.bisection import Floats
from ..arguments import Argument
from .kind import PValueKind


@dataclass(frozen=True)
class ChiSquare(PValueKind):
    """A chi-square test with `df` degrees of freedom."""

    name = "chisquare"
    effect_noun = "Cohen's w"
    arguments = (Argument("df", int, required=True),)

    df: int

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return sizes.chisquare_size(effect, level, power, np.asarray(self.df))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return sizes.chisquare_power(effect, n, level, np.asarray(self.df))
