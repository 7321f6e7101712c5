"""`test="chisquare"`: the user's own chi-square test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...stats import sizes
from ...stats.search import Floats
from ..arguments import Arguments
from .kind import PValueKind


@dataclass(frozen=True)
class ChiSquare(PValueKind):
    """A chi-square test with `df` degrees of freedom."""

    name = "chisquare"
    aliases = ("chi2",)
    effect_noun = "Cohen's w"
    required = ("df",)

    df: int

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["ChiSquare"]:
        return [cls(arguments.integer("df") or 1)]

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return sizes.chisquare_size(effect, level, power, np.asarray(self.df))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return sizes.chisquare_power(effect, n, level, np.asarray(self.df))
