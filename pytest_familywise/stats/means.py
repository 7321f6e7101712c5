"""The mean of bounded samples, by Hoeffding's inequality with a variance bound.

Theorem 3 of Hoeffding (1963): with variance at most v and room b above the mean,
P(sample mean - mean >= t) <= exp(-n KL((v + b t) / (v + b^2), v / (v + b^2))).
It holds for every n and every distribution within the bounds.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from .search import Bools, Floats, crossing


class _Side(NamedTuple):
    """One direction in which the sample mean can stray, scaled to bounds 1 apart."""

    room: Floats
    variance: Floats

    def exponent(self, distance: Floats) -> Floats:
        variance = np.minimum(self.variance, self.room * (1 - self.room))
        scale = variance + self.room**2
        usual = variance / scale
        seen = np.clip(usual + self.room * distance / scale, 0, 1)
        divergence = special.kl_div(seen, usual) + special.kl_div(1 - seen, 1 - usual)
        return np.where(distance > 0, np.maximum(divergence, 0), 0)

    def way_back(self, effect: Floats) -> "_Side":
        """The opposite direction, seen from a mean that has moved by `effect`."""
        return _Side(np.minimum(1 - self.room + effect, 1), self.variance)

    def fits(self, effect: Floats) -> Bools:
        return np.asarray(effect <= self.room * (1 + 1e-12))


def _sides(mean: Floats, low: Floats, high: Floats, variance: Floats) -> tuple[_Side, _Side]:
    width = high - low
    scaled = variance / width / width
    return _Side((high - mean) / width, scaled), _Side((mean - low) / width, scaled)


def mean_pvalue(
    seen: float, n: int, mean: float, low: float, high: float, variance: float
) -> float:
    above, below = _sides(*np.array([mean, low, high, variance]))
    side = above if seen > mean else below
    exponent = side.exponent(np.asarray(abs(seen - mean) / (high - low)))
    return min(1.0, 2 * float(np.exp(-n * exponent)))


def mean_interval(
    seen: float, n: int, level: float, low: float, high: float, variance: float
) -> tuple[float, float]:
    """The means that `mean_pvalue` does not reject at `level`."""

    def end(bound: float) -> float:
        def rejected(share: Floats) -> Bools:
            mean = float(seen + share * (bound - seen))
            return np.asarray(mean_pvalue(seen, n, mean, low, high, variance) <= level)

        share = crossing(rejected, np.asarray(0.0), np.asarray(1.0), steps=30)
        return float(seen + share * (bound - seen))

    return end(low), end(high)


def _side_size(side: _Side, effect: Floats, level: Floats, power: Floats) -> Floats:
    def for_level(cut: Floats) -> Floats:
        return np.asarray(np.log(2 / level) / side.exponent(cut))

    def for_power(cut: Floats) -> Floats:
        return np.asarray(-np.log1p(-power) / side.way_back(effect).exponent(effect - cut))

    # The best cut between the two means asks for the same n on both counts.
    cut = crossing(lambda cut: for_level(cut) <= for_power(cut), 0 * effect, effect)
    cut = cut * (1 - 1e-9)
    n = np.ceil(np.maximum(for_level(cut), for_power(cut)))
    return np.where(side.fits(effect), n, 1)


def mean_size(effect: Floats, level: Floats, power: Floats, **claim: Floats) -> Floats:
    """Enough samples for a shift of `effect` in either direction that the bounds allow."""
    effect = effect / (claim["high"] - claim["low"])
    above, below = (_side_size(side, effect, level, power) for side in _sides(**claim))
    return np.maximum(above, below)


def _side_power(side: _Side, effect: Floats, n: Floats, level: Floats) -> Floats:
    needed = np.log(2 / level) / n
    cut = crossing(lambda cut: side.exponent(cut) >= needed, 0 * effect, effect)
    power = -np.expm1(-n * side.way_back(effect).exponent(effect - cut))
    return np.where(side.fits(effect), power, 1)


def mean_power(effect: Floats, n: Floats, level: Floats, **claim: Floats) -> Floats:
    effect = effect / (claim["high"] - claim["low"])
    above, below = (_side_power(side, effect, n, level) for side in _sides(**claim))
    return np.minimum(above, below)
