"""One view of a univariate distribution, whatever form it was given in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

import numpy as np

from ..bisection import Bools, Floats

Function = Callable[[Floats], Floats]

_FAR_TAILS = 1 / (64 * 4.0 ** np.arange(1, 5))
_LANDMARKS = np.concatenate([_FAR_TAILS, np.arange(1, 64) / 64, 1 - _FAR_TAILS])
_STEPS_BETWEEN = 4


class Law(ABC):
    """A distribution on the real line."""

    low: float
    high: float
    # The CDF is known only between these values, and lumps together the mass beyond each.
    floor: float = -np.inf
    ceiling: float = np.inf
    # Values are counted from here, so that floats can tell huge integers apart.
    origin: int = 0
    # Outcomes that are not numbers stand for their index in this tuple.
    labels: tuple[Hashable, ...] = ()

    @abstractmethod
    def cdf(self, x: Floats) -> Floats:
        """P(X <= x)."""

    @abstractmethod
    def below(self, x: Floats) -> Floats:
        """P(X < x)."""

    @abstractmethod
    def quantile(self, q: Floats) -> Floats: ...

    def possible(self, x: Floats) -> Bools:
        return np.isfinite(x) & (self.low <= x) & (x <= self.high)

    @cached_property
    def lumped(self) -> float:
        """The mass beyond the floor or the ceiling, within which no fault shows."""
        below = self.cdf(np.array([self.floor]))[0] if self.floor > -np.inf else 0
        above = 1 - self.below(np.array([self.ceiling]))[0] if self.ceiling < np.inf else 0
        return float(max(below, above))

    @cached_property
    def atoms(self) -> Floats | None:
        """The values that hold nearly all the mass, if they are few enough to list."""
        return None

    @cached_property
    def grid(self) -> Floats:
        """Points close enough together to compare this CDF with another."""
        if self.atoms is not None:
            return self.atoms
        # SciPy finds many quantiles by a slow search, so we ask for few and fill in.
        marks = self.cuts(_LANDMARKS)
        steps = np.linspace(marks[:-1], marks[1:], _STEPS_BETWEEN, endpoint=False)
        return np.union1d(marks, steps[np.isfinite(steps)])

    def cuts(self, q: Floats) -> Floats:
        points = self.quantile(q)
        return np.unique(points[np.isfinite(points)])


class Continuous(Law):
    """A CDF that may be asked at any real number."""

    def __init__(self, cdf: Function, quantile: Function, low: float, high: float):
        self._cdf, self._quantile, self.low, self.high = cdf, quantile, low, high
        self._quantiles: dict[float, float] = {}

    def cdf(self, x: Floats) -> Floats:
        return self._cdf(x)

    def below(self, x: Floats) -> Floats:
        return self._cdf(x)

    def just_below(self, x: Floats) -> Floats:
        """Where to ask the CDF so as to leave out a jump at the float after x."""
        return x

    def quantile(self, q: Floats) -> Floats:
        """Remembered, since cells of different grains share most of their edges."""
        if new := [share for share in q.tolist() if share not in self._quantiles]:
            self._quantiles.update(zip(new, self._quantile(np.array(new)), strict=True))
        return np.array([self._quantiles[share] for share in q.tolist()])


class Table(Law):
    """Finitely many values, in rising order, each with a positive probability."""

    def __init__(self, values: Floats, masses: Floats, labels: Sequence[Hashable] = ()):
        self.values, self.masses, self.labels = values, masses / masses.sum(), tuple(labels)
        self.low, self.high = float(values[0]), float(values[-1])
        self._steps = np.concatenate([[0], np.cumsum(masses[:-1]) / masses.sum(), [1]])

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(self._steps[np.searchsorted(self.values, x, side="right")])

    def below(self, x: Floats) -> Floats:
        return np.asarray(self._steps[np.searchsorted(self.values, x)])

    def quantile(self, q: Floats) -> Floats:
        return np.asarray(self.values[np.searchsorted(self._steps[1:], q)])

    def possible(self, x: Floats) -> Bools:
        return np.isin(x, self.values)

    @cached_property
    def places(self) -> dict[Hashable, int]:
        """The index of each outcome."""
        return {outcome: i for i, outcome in enumerate(self.labels or self.values.tolist())}

    @cached_property
    def atoms(self) -> Floats | None:
        return self.values


def largest_gap(law: Law, other: Law) -> float:
    """The largest distance between two CDFs on a fine grid, so never too large."""
    points = np.union1d(law.grid, other.grid)
    points = points[points < min(law.ceiling, other.ceiling)]
    at = np.abs(law.cdf(points) - other.cdf(points))
    smooth = isinstance(law, Continuous) and isinstance(other, Continuous)
    before = at if smooth else np.abs(law.below(points) - other.below(points))
    return float(np.max([at, before], initial=0))


def escape_chance(law: Law, other: Law) -> float:
    """A lower bound on the chance that a draw from `other` is impossible under `law`."""
    if isinstance(other, Continuous) and not isinstance(law, Continuous):
        return 1.0
    low, high = np.array([law.low]), np.array([law.high])
    outside = other.below(low)[0] if law.low > other.low else 0
    outside += 1 - other.cdf(high)[0] if law.high < min(other.high, other.ceiling) else 0
    points = other.grid[(law.low <= other.grid) & (other.grid <= law.high)]
    holes = points[~law.possible(points) & (points < other.ceiling)]
    return float(min(1, outside + np.sum(other.cdf(holes) - other.below(holes))))
