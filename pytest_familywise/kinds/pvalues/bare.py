"""A marker with no `test=`: the test joins the family, and nothing is known of its power."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...stats.bisection import Floats
from ..arguments import Arguments
from ..base import Description
from .kind import PValueKind


@dataclass(frozen=True)
class Bare(PValueKind):
    """Any test that hands in a p-value."""

    name = ""
    is_sized = False

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        return "test" not in arguments

    @classmethod
    def title(cls) -> str:
        return "a marker with no test="

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["Bare"]:
        if "effect" in arguments:
            arguments.refuse('effect= needs test= (such as "ks") or dist=, to say what it is')
        elif "power" in arguments:
            arguments.refuse("power= does nothing without test= or dist=; add one or drop it")
        elif "argname" in arguments and "n" not in arguments:
            arguments.refuse("argname= needs a size to pass; give n=, or effect= and test=")
        return [cls()]

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return np.full_like(level, np.nan)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return np.full_like(level, np.nan)

    def describe(self) -> Description:
        return Description("", {})
