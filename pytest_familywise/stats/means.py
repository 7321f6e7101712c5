"""Whether a mean is above its claim, for samples within bounds or with a bound on their variance.

Within bounds, this is Theorem 3 of Hoeffding (1963). With variance at most v, and room b above
the mean,

    P(sample mean - mean >= t) <= exp(-n KL((v + b t) / (v + b^2), v / (v + b^2))).

It also holds if the true mean is below the claim, since shrinking such samples towards the upper
bound only adds to their mean.

Without bounds, it is the method of Catoni (2012). Take n samples, less the claimed mean, in units
of the largest standard deviation. Scale them to a total variance of 25, damp the large ones, and
add them up. For every x and s in (0, 1],

    exp(s damped(x)) <= 1 + s x + c(s) x^2,

so the sum has a nearly Gaussian tail for any distribution. The damping depends on n alone, so
one p-value serves every level. `damped` rises with x, so a mean that is further from the claim
only makes the right verdict more likely.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from .bisection import Bools, Floats, crossing

# More would suit smaller levels, and less would suit larger ones. This suits 0.1 to 1e-9.
_TOTAL_VARIANCE = 25.0
# The values of s that are tried, and c(s) for each.
_TILTS = np.geomspace(0.01, 1, 48)
_CURVATURES = _TILTS**2 / 2 + _TILTS * (1 - _TILTS) ** 2 / 9
# The bound on the power gains nothing from a shift of more standard deviations than this.
LARGEST_SHIFT = 3.0


class HoeffdingTail(NamedTuple):
    """One direction in which a sample mean can stray from its claim, in the samples' units.

    A fair coin gives 60% heads or more in 1,000 tosses with at most this chance:

    >>> side = HoeffdingTail(room=np.array(0.5), width=np.array(1.0), variance=np.array(0.25))
    >>> f"{side.pvalue(np.array(0.1), 1000):.1e}"
    '1.8e-09'
    """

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

    def _way_back(self, effect: Floats) -> "HoeffdingTail":
        """Return the opposite direction, seen from a mean that has moved by `effect`."""
        return self._replace(room=np.minimum(self.width - self.room + effect, self.width))

    def _fits(self, effect: Floats) -> Bools:
        return np.asarray(effect <= self.room * (1 + 1e-12))


def damped(x: Floats) -> Floats:
    """Return nearly x where x is small, and a logarithm where it is large."""
    size = np.minimum(np.abs(x), 1e150)
    return np.asarray(np.copysign(np.log1p(size + size * size / 2), x))


def catoni_terms(deviations: Floats, n: int, variance: float) -> Floats:
    """Return what each of these samples, less the claimed mean, adds to a sum over n samples."""
    return damped(deviations / np.sqrt(variance) * np.sqrt(_TOTAL_VARIANCE / n))


def _exponent(distance: Floats, square: Floats | float) -> Floats:
    """Return -log of the chance that the sum strays so far, for samples of this mean square."""
    cost = _TOTAL_VARIANCE * np.multiply.outer(square, _CURVATURES)
    return np.asarray(np.maximum((np.multiply.outer(distance, _TILTS) - cost).max(axis=-1), 0))


def _distance(exponent: Floats, square: Floats | float) -> Floats:
    """Return the distance at which `_exponent` has this value."""
    cost = _TOTAL_VARIANCE * np.multiply.outer(square, _CURVATURES)
    return np.asarray(((exponent[..., np.newaxis] + cost) / _TILTS).min(axis=-1))


def catoni_pvalue(total: Floats) -> Floats:
    """Return the p-value of the sum of all the `catoni_terms`.

    >>> total = catoni_terms(np.full(10_000, 0.05), 10_000, variance=1).sum()
    >>> f"{catoni_pvalue(total):.0e}"
    '4e-06'
    """
    return np.exp(-_exponent(total, 1.0))


def catoni_size(effect: Floats, level: Floats, power: Floats, variance: Floats) -> Floats:
    shift = np.minimum(effect / np.sqrt(variance), LARGEST_SHIFT)
    needed = _distance(-np.log(level), 1.0) + _distance(-np.log1p(-power), 1 + shift**2)
    return np.asarray(np.ceil((needed / shift) ** 2 / _TOTAL_VARIANCE))


def catoni_power(effect: Floats, n: Floats, level: Floats, variance: Floats) -> Floats:
    shift = np.minimum(effect / np.sqrt(variance), LARGEST_SHIFT)
    margin = shift * np.sqrt(_TOTAL_VARIANCE * n) - _distance(-np.log(level), 1.0)
    return -np.expm1(-_exponent(margin, 1 + shift**2))
