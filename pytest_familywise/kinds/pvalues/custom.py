"""`test=` as the user's own function from (effect, level, power) to n."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import Problem, blaming, shown
from ...stats.bisection import Bools, Floats, crossing
from ..arguments import Arguments, as_number
from ..base import HUGE_EFFECT, Description
from .kind import PValueKind

_ORDINARY_EFFECT, _SMALLEST_EFFECT = 0.5, 1e-9


@dataclass(frozen=True, eq=False)
class CustomSize(PValueKind):
    """A test that a function of the user's sizes. Its power at other levels is unknown."""

    name = "custom"

    function: Callable[[float, float, float], object]

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        return callable(arguments.given.get("test"))

    @classmethod
    def title(cls) -> str:
        return "a sizing function"

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["CustomSize"]:
        return [cls(arguments.given["test"])]

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return np.array(list(map(self._size, effect.tolist(), level.tolist(), power.tolist())))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return np.full_like(level, np.nan)

    def detectable(self, n: Floats, level: Floats, power: Floats) -> Floats:
        return np.array(list(map(self._detectable, n.tolist(), level.tolist(), power.tolist())))

    def describe(self) -> Description:
        return Description(self.name, {"test": str(getattr(self.function, "__name__", self.name))})

    def _size(self, effect: float, level: float, power: float) -> float:
        call = f"the sizing function, given (effect={effect:g}, level={level:g}, power={power:g}),"
        with blaming(call):
            returned = self.function(effect, level, power)
        if not (n := as_number(returned)) > 0:
            raise Problem(f"{call} returned {shown(returned)}; it must return a number above 0")
        return float(np.ceil(n))

    def _detectable(self, n: float, level: float, power: float) -> float:
        """Walks out from an ordinary effect, because the function may not accept extreme ones."""

        def caught(effect: float | Floats) -> Bools:
            return np.asarray(self._size(float(effect), level, power) <= n)

        effect = _ORDINARY_EFFECT
        try:
            while not caught(effect):
                if (effect := effect * 2) > HUGE_EFFECT:
                    return math.nan
            while effect > _SMALLEST_EFFECT and caught(effect / 2):
                effect /= 2
            return float(crossing(caught, np.asarray(effect / 2), np.asarray(effect), steps=16))
        except Problem:
            if effect == _ORDINARY_EFFECT:
                raise
            return math.nan
