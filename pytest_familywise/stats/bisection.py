"""Bisection over many problems at once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

LARGEST_N = 2.0**50


def smallest_n(
    power_at: Callable[[Floats], Floats],
    target: Floats,
    least: int = 1,
    most: float = LARGEST_N,
) -> Floats:
    """The first integer n >= least at which a rising power reaches `target`.

    The answer is inf if it lies past `most`, and NaN if the power ever was.
    """
    broken = np.zeros(target.shape, dtype=bool)

    def enough(n: Floats) -> Bools:
        power = power_at(n)
        broken[np.isnan(power)] = True
        return ~(power < target)

    low = np.full(target.shape, least - 1.0)
    high = low + 1
    while True:
        short = ~enough(high)
        growing = short & (high < most)
        if not growing.any():
            break
        low, high = np.where(growing, high, low), np.where(growing, 4 * high, high)
    low = np.where(short, high - 1, low)
    while (high - low > 1).any():
        middle = np.ceil((low + high) / 2)
        reached = enough(middle)
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return np.where(broken, np.nan, np.where(short, np.inf, high))


def crossing(
    reached: Callable[[Floats], Bools], low: Floats, high: Floats, steps: int = 45
) -> Floats:
    """The point where `reached` turns true, from above; `high` if it never does."""
    for _ in range(steps):
        middle = (low + high) / 2
        past = reached(middle)
        low, high = np.where(past, low, middle), np.where(past, middle, high)
    return high
