"""The power of Pearson's test against known cell probabilities, as `detect=` gives."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..bisection import Floats, smallest_n
from ..sizes import Curve, noncentral_sf

# Counts are skewed and discrete, which neither curve below allows for.
_MARGIN = 1.1


class Departure(NamedTuple):
    """How a named bug changes the counts of the cells."""

    effect: float
    df: int
    # Variance of the standardized counts along the departure; 1 on correct code.
    spread: float
    # Their total variance; df on correct code.
    noise: float


def departure(expected: Floats, broken: Floats) -> Departure:
    """Cohen's w between two sets of cell probabilities, and how the counts scatter."""
    ratio = broken / expected
    squared = float(np.sum(expected * (ratio - 1) ** 2))
    along = float(np.sum(broken * (ratio - 1 - squared) ** 2)) / max(squared, 1e-300)
    noise = float(np.sum(ratio * (1 - broken)))
    return Departure(
        math.sqrt(squared), max(expected.size - 1, 1), max(along, 0.01), max(noise, 0.01)
    )


def _curve(effect: Floats, level: Floats, bug: Departure) -> Curve:
    """The lower of two curves is the promise.

    The textbook's takes the counts' variance from the correct distribution, and the second
    takes it from the broken one.
    """
    critical = special.chdtri(bug.df, level)

    def power_at(n: Floats) -> Floats:
        shift = n * effect**2 / _MARGIN
        return np.minimum(
            noncentral_sf(critical, bug.df, shift),
            noncentral_sf(critical / bug.spread, bug.noise / bug.spread, shift / bug.spread),
        )

    return power_at


def named_bug_power(effect: Floats, n: Floats, level: Floats, bug: Departure) -> Floats:
    return _curve(effect, level, bug)(n)


def named_bug_size(effect: Floats, level: Floats, power: Floats, bug: Departure) -> Floats:
    return smallest_n(_curve(effect, level, bug), power)
