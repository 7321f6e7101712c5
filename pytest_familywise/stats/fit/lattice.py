"""Distributions on the integers, which may be shifted by any amount."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..bisection import Bools, Floats, smallest_n
from .laws import Function, Law, Table

_MOST_ATOMS = 4096
# How many values a sum takes in at each try. A finite support up to the limit is summed whole.
_SUMMED = (2**10, 2**15, 2**20)
LARGEST_SUMMED_SUPPORT = 2**22
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Integers:
    """A distribution on the integers. Its functions are asked at integers only."""

    cdf: Function
    quantile: Function
    pmf: Function
    low: float
    high: float
    # Whether a value between two possible ones may be impossible.
    holes: bool = True
    floor: float = -math.inf
    ceiling: float = math.inf


class Lattice(Law):
    """Values one apart: integers plus `loc`."""

    def __init__(self, integers: Integers, loc: float = 0.0, origin: int = 0):
        self._integers, self.loc, self.origin = integers, loc, origin
        self.every_integer = not integers.holes and loc % 1 == 0
        self.low, self.high = integers.low + loc, integers.high + loc
        self.floor, self.ceiling = integers.floor + loc, integers.ceiling + loc

    def _at_or_below(self, x: Floats) -> Floats:
        # 3.1 - 0.1 need not be 3, so compare with the value that the integer gives.
        nearest = np.rint(x - self.loc)
        return np.asarray(nearest - (nearest + self.loc > x))

    def _at_or_above(self, x: Floats) -> Floats:
        nearest = np.rint(x - self.loc)
        return np.asarray(nearest + (nearest + self.loc < x))

    def cdf(self, x: Floats) -> Floats:
        return self._integers.cdf(np.maximum(self._at_or_below(x), self._integers.floor))

    def below(self, x: Floats) -> Floats:
        return self._integers.cdf(np.minimum(self._at_or_above(x), self._integers.ceiling) - 1)

    def quantile(self, q: Floats) -> Floats:
        return self._integers.quantile(q) + self.loc

    def snapped(self, x: Floats) -> Floats:
        """The value at or below each point."""
        return self._at_or_below(x) + self.loc

    def possible(self, x: Floats) -> Bools:
        nearest = np.rint(x - self.loc)
        on_lattice = nearest + self.loc == x
        return np.asarray(super().possible(x) & on_lattice & (self._integers.pmf(nearest) > 0))

    @cached_property
    def grid(self) -> Floats:
        return np.unique(self.snapped(super().grid))

    @cached_property
    def atoms(self) -> Floats | None:
        for tail in (1e-7, 1e-3):
            first, last = self._integers.quantile(np.array([tail, 1 - tail]))
            if last - first < _MOST_ATOMS:
                # One more on each side, so that a rare outcome can be its own cell.
                first, last = max(first - 1, self._integers.low), min(last + 1, self._integers.high)
                return np.asarray(first + np.arange(round(last - first) + 1.0) + self.loc)
        return None


def equally_likely(start: float, stop: float) -> Integers:
    """The integers of `range(start, stop)`."""
    count = stop - start
    return Integers(
        cdf=lambda k: np.clip((k - start + 1) / count, 0, 1),
        quantile=lambda q: np.maximum(np.ceil(q * count * (1 - 1e-15)) - 1, 0) + start,
        pmf=lambda k: np.full(k.shape, 1 / count),
        low=start,
        high=stop - 1,
        holes=False,
    )


def searched_quantile(cdf: Function, start: float) -> Function:
    """The quantile function of a CDF on the integers, by a search outwards from `start`."""

    def quantile(q: Floats) -> Floats:
        above = start + smallest_n(lambda steps: cdf(start + steps), q)
        below = start + 1 - smallest_n(lambda steps: -cdf(start - steps), np.nextafter(-q, 0))
        return np.where(cdf(np.array([start])) < q, above, below)

    return quantile


def summed(pmf: Function, low: float, high: float) -> tuple[Integers, float]:
    """For a pmf with no CDF formula. Also gives the mass that the sum did not reach.

    SciPy would add up the pmf afresh for each sample, however far out that is.
    """
    whole = high - low < LARGEST_SUMMED_SUPPORT
    for count in (*_SUMMED[:-1], LARGEST_SUMMED_SUPPORT) if whole else _SUMMED:
        first = low if low > -math.inf else min(high - count + 1, -count / 2)
        last = min(high, first + count - 1)
        masses = pmf(np.arange(first, last + 1.0))
        if (rest := 1 - float(masses.sum())) < _NEGLIGIBLE or (first, last) == (low, high):
            break
    # With two open ends, either may hold all of the rest.
    lumps = max(rest, 0) * np.array([first > low, last < high])
    table = Table(np.arange(first - 1, last + 2.0), np.concatenate([lumps[:1], masses, lumps[1:]]))
    floor = first - 1 if first > low else -math.inf
    ceiling = last + 1 if last < high else math.inf
    return Integers(table.cdf, table.quantile, pmf, low, high, True, floor, ceiling), rest
