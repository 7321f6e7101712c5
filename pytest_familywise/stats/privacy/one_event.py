"""An exact test of P(A) <= e^epsilon Q(A) + delta for one event A, and its size.

The event's two counts each have an exact binomial tail, given the true P and Q. Fisher's
method joins the two, and the p-value is the largest over all P and Q that the claim allows.
"""

import math

import numpy as np
from scipy import special

from ..bisection import Bools, Floats, crossing

# Between two points of this grid each tail is bounded by its larger end.
_GRID = np.linspace(0, 1, 129)


def event_pvalue(more: int, fewer: int, n: int, epsilon: float, delta: float) -> float:
    """For an event that is seen `more` times in n draws from P, and `fewer` in n from Q."""
    # One draw is left out, since it may have suggested the event.
    more, ratio = more - 1, math.exp(epsilon)
    lowest, highest = ratio * fewer / n + delta, more / n
    if highest <= lowest:
        return 1.0
    p = np.concatenate([[delta], lowest + (highest - lowest) * _GRID, [1]])
    so_many = special.betainc(more, n - more + 1, p[1:])
    so_few = special.betainc(n - fewer, fewer + 1, 1 - (p[:-1] - delta) / ratio)
    product = float(np.max(so_many * so_few))
    return product - float(special.xlogy(product, product))


def least_epsilon(more: int, fewer: int, n: int, delta: float, level: float) -> float:
    """A lower confidence bound: every smaller epsilon is rejected at `level`."""

    def rejected(epsilon: Floats) -> Bools:
        return np.array([event_pvalue(more, fewer, n, epsilon[0], delta)]) <= level

    return float(crossing(rejected, np.array([math.log(n)]), np.zeros(1), steps=20)[0])


def _largest_variance(ratio: float, delta: float) -> float:
    """Of one draw's part in P(A) - ratio Q(A), over events on the claim's bound or past it."""
    scaled = min((1 + ratio - 2 * delta) / 4, 1 - delta)
    return (scaled + delta) * (1 - scaled - delta) + scaled * (ratio - scaled)


def excess_power(effect: Floats, n: Floats, level: Floats, epsilon: float, delta: float) -> Floats:
    """The least power of `event_pvalue` over events with an excess probability of `effect`.

    It is a lower bound from 0.5 up, and an estimate below.
    """
    ratio = math.exp(epsilon)
    critical = -special.ndtri(np.exp(-special.gammainccinv(2, level)))
    # Counts are whole, which can cost one of each.
    seen = effect - (2 + ratio) / n
    return np.asarray(special.ndtr(seen * np.sqrt(n / _largest_variance(ratio, delta)) - critical))
