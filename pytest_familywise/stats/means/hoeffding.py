"""Whether the mean of bounded samples is past its claim, by Hoeffding's inequality.

Theorem 3 of Hoeffding (1963): with variance at most v and room b above the mean,
P(sample mean - mean >= t) <= exp(-n KL((v + b t) / (v + b^2), v / (v + b^2))).
It holds for every n and every distribution within the bounds. It also holds if the true mean is
below the claim, since shrinking such samples towards the upper bound only adds to their mean.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..bisection import Bools, Floats, crossing


class Side(NamedTuple):
    """One direction in which a sample mean can stray from its claim, in the samples' units."""

    # From the claim to the bound in this direction, and from bound to bound.
    room: Floats
    width: Floats
    variance: Floats

    def pvalue(self, distance: Floats, n: int) -> Floats:
        return np.exp(-n * self._exponent(distance))

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        way_back = self._way_back(effect)

        def for_level(cut: Floats) -> Floats:
            return np.asarray(-np.log(level) / self._exponent(cut))

        def for_power(cut: Floats) -> Floats:
            return np.asarray(-np.log1p(-power) / way_back._exponent(effect - cut))

        # The best cut between the two means asks for the same n on both counts.
        cut = crossing(lambda cut: for_level(cut) <= for_power(cut), 0 * effect, effect)
        cut = cut * (1 - 1e-9)
        return np.where(self._fits(effect), np.ceil(np.maximum(for_level(cut), for_power(cut))), 1)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        needed = -np.log(level) / n
        cut = crossing(lambda cut: self._exponent(cut) >= needed, 0 * effect, effect)
        power = -np.expm1(-n * self._way_back(effect)._exponent(effect - cut))
        return np.where(self._fits(effect), power, 1)

    def _exponent(self, distance: Floats) -> Floats:
        room = self.room / self.width
        variance = np.minimum(self.variance / self.width / self.width, room * (1 - room))
        scale = variance + room**2
        usual = variance / scale
        seen = np.clip(usual + room * (distance / self.width) / scale, 0, 1)
        divergence = special.kl_div(seen, usual) + special.kl_div(1 - seen, 1 - usual)
        return np.where(distance > 0, np.maximum(divergence, 0), 0)

    def _way_back(self, effect: Floats) -> "Side":
        """The opposite direction, seen from a mean that has moved by `effect`."""
        return self._replace(room=np.minimum(self.width - self.room + effect, self.width))

    def _fits(self, effect: Floats) -> Bools:
        return np.asarray(effect <= self.room * (1 + 1e-12))


def interval_end(seen: Side, n: int, level: float) -> Floats:
    """How far past a sample mean the true mean may be. `seen` starts at the sample mean."""

    def rejected(distance: Floats) -> Bools:
        return seen._way_back(distance).pvalue(distance, n) <= level

    return crossing(rejected, 0 * seen.room, seen.room, steps=30)
