"""Whether a mean is above its claim, given only a bound on the variance (Catoni, 2012).

Take n samples, less the claimed mean, in units of the largest standard deviation. Scale them
to a total variance of 25, damp the large ones, and add them up. For every x and s in (0, 1],

    exp(s damped(x)) <= 1 + s x + c(s) x^2,

so the sum has a nearly Gaussian tail for any distribution. The damping depends on n alone, so
one p-value serves every level. `damped` rises with x, so a mean that is further from the claim
only makes the right verdict more likely.
"""

import numpy as np

from ..bisection import Floats

# More would suit smaller levels, and less would suit larger ones. This suits 0.1 to 1e-9.
_TOTAL_VARIANCE = 25.0
# The values of s that are tried, and c(s) for each.
_TILTS = np.geomspace(0.01, 1, 48)
_CURVATURES = _TILTS**2 / 2 + _TILTS * (1 - _TILTS) ** 2 / 9
# The bound on the power gains nothing from a shift of more standard deviations than this.
LARGEST_SHIFT = 3.0


def damped(x: Floats) -> Floats:
    """Nearly x where x is small, and logarithmic where it is large."""
    size = np.minimum(np.abs(x), 1e150)
    return np.asarray(np.copysign(np.log1p(size + size * size / 2), x))


def terms(deviations: Floats, n: int, variance: Floats) -> Floats:
    """What each of these samples, less the claimed mean, adds to a sum over n samples."""
    return damped(deviations / np.sqrt(variance) * np.sqrt(_TOTAL_VARIANCE / n))


def _exponent(distance: Floats, square: Floats | float) -> Floats:
    """-log of the chance that the sum strays so far, if the samples' mean square is `square`."""
    cost = _TOTAL_VARIANCE * np.multiply.outer(square, _CURVATURES)
    return np.asarray(np.maximum((np.multiply.outer(distance, _TILTS) - cost).max(axis=-1), 0))


def _distance(exponent: Floats, square: Floats | float) -> Floats:
    """The inverse of `_exponent`."""
    cost = _TOTAL_VARIANCE * np.multiply.outer(square, _CURVATURES)
    return np.asarray(((exponent[..., np.newaxis] + cost) / _TILTS).min(axis=-1))


def pvalue(total: Floats) -> Floats:
    """From the sum of all the `terms`."""
    return np.exp(-_exponent(total, 1.0))


def size(effect: Floats, level: Floats, power: Floats, variance: Floats) -> Floats:
    shift = np.minimum(effect / np.sqrt(variance), LARGEST_SHIFT)
    needed = _distance(-np.log(level), 1.0) + _distance(-np.log1p(-power), 1 + shift**2)
    return np.asarray(np.ceil((needed / shift) ** 2 / _TOTAL_VARIANCE))


def power(effect: Floats, n: Floats, level: Floats, variance: Floats) -> Floats:
    shift = np.minimum(effect / np.sqrt(variance), LARGEST_SHIFT)
    margin = shift * np.sqrt(_TOTAL_VARIANCE * n) - _distance(-np.log(level), 1.0)
    return -np.expm1(-_exponent(margin, 1 + shift**2))
