"""Laws: one view of a univariate distribution, whatever form it was given in."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

import numpy as np

from ..bisection import Bools, Floats, crossing, smallest_n
from ..precision import FLOAT64, Precision

Function = Callable[[Floats], Floats]

_FAR_TAILS = 1 / (64 * 4.0 ** np.arange(1, 5))
_LANDMARKS = np.concatenate([_FAR_TAILS, np.arange(1, 64) / 64, 1 - _FAR_TAILS])
_STEPS_BETWEEN = 4
MOST_ATOMS = 4096
# How many values a sum takes in at each try. A finite support up to the limit is summed whole.
_SUMMED = (2**10, 2**15, 2**20)
LARGEST_SUMMED_SUPPORT = 2**22
# Beyond those, a tail is integrated on this many points, as far as this.
_TAIL_POINTS, _FURTHEST = 2**15, 2.0**128
# What a sum may miss, and what the integral of a tail may.
_NEGLIGIBLE, _INTEGRAL_ERROR = 1e-12, 1e-5


class Law(ABC):
    """A distribution on the real line."""

    low: float
    high: float
    # How far its CDF may be off, and the float type that the CDF rounds its argument to.
    error: float = 0.0
    precision: Precision = FLOAT64
    # Values are counted from here, so that floats can tell huge integers apart.
    origin: int = 0
    # Outcomes that are not numbers stand for their index in this tuple.
    labels: tuple[Hashable, ...] = ()

    @abstractmethod
    def cdf(self, x: Floats) -> Floats:
        """Return P(X <= x), or NaN where it cannot be worked out."""

    @abstractmethod
    def _before(self, x: Floats) -> Floats:
        """Return points at which the CDF is P(X < x)."""

    @abstractmethod
    def quantile(self, q: Floats) -> Floats:
        """Return the least values at which the CDF reaches q."""

    def below(self, x: Floats) -> Floats:
        """Return P(X < x)."""
        return self.cdf(self._before(x))

    def interval(self, least: Floats, most: Floats) -> tuple[Floats, Floats]:
        """Return P(X < least) and P(X <= most), from one call of the CDF."""
        shares = self.cdf(np.concatenate([self._before(least), most]))
        return shares[: least.size], shares[least.size :]

    def mass(self, x: Floats) -> Floats:
        """Return P(X = x)."""
        low, high = self.interval(x, x)
        return high - low

    def possible(self, x: Floats) -> Bools:
        """Whether the law can give each value."""
        return np.isfinite(x) & (self.low <= x) & (x <= self.high)

    @cached_property
    def atoms(self) -> Floats | None:
        """The values that hold nearly all the mass, if they are few enough to list."""
        return None

    @cached_property
    def grid(self) -> Floats:
        """Points that are close enough together to compare this CDF with another."""
        if self.atoms is not None:
            return self.atoms
        # SciPy finds many quantiles by a slow search, so we ask for few and fill in.
        marks = self.cuts(_LANDMARKS)
        steps = np.linspace(marks[:-1], marks[1:], _STEPS_BETWEEN, endpoint=False)
        return np.union1d(marks, steps[np.isfinite(steps)])

    def cuts(self, q: Floats) -> Floats:
        """Return the finite quantiles, each once."""
        points = self.quantile(q)
        return np.unique(points[np.isfinite(points)])


class Continuous(Law):
    """A law whose CDF may be asked at any number strictly between `low` and `high`.

    Give `pdf` only if the support may have holes.

    >>> law = Continuous(lambda x: x**2, 0, 1)
    >>> law.cdf(np.array([-1, 0.5, 2])).tolist(), law.quantile(np.array([0.25])).round(9).tolist()
    ([0.0, 0.25, 1.0], [0.5])
    """

    def __init__(
        self,
        cdf: Function,
        low: float = -math.inf,
        high: float = math.inf,
        quantile: Function | None = None,
        error: float = 0.0,
        precision: Precision = FLOAT64,
        pdf: Function | None = None,
    ):
        self._cdf, self._quantile, self.pdf = cdf, quantile, pdf
        self.low, self.high, self.error, self.precision = low, high, error, precision
        self._inside = precision.next(low, 1), precision.next(high, -1)
        self._quantiles: dict[float, float] = {}

    def cdf(self, x: Floats) -> Floats:
        if not x.size:
            return x
        shares = self._cdf(np.clip(x, *self._inside))
        return np.where(x <= self.low, 0, np.where(x >= self.high, 1, np.clip(shares, 0, 1)))

    def _before(self, x: Floats) -> Floats:
        return x

    def quantile(self, q: Floats) -> Floats:
        # They are remembered, since cells of different grains share most of their edges.
        new = np.array([share for share in q.tolist() if share not in self._quantiles])
        if new.size:
            found = self._quantile(new) if self._quantile else self._searched(new)
            self._quantiles.update(zip(new.tolist(), found, strict=True))
        return np.array([self._quantiles[share] for share in q.tolist()])

    def _searched(self, q: Floats) -> Floats:
        low, high = (np.full_like(q, end) for end in self._inside)
        return float_crossing(lambda x: self.cdf(x) >= q, low, high)


def float_crossing(reached: Callable[[Floats], Bools], start: Floats, end: Floats) -> Floats:
    """Return where `reached` turns true on the way from `start` to `end`, however far that is."""

    # Floats are in the order of their bits, so a bisection of the bits spans any range.
    def place(x: Floats) -> Floats:
        return np.asarray(np.copysign(np.abs(x).view(np.int64), x))

    def value(at: Floats) -> Floats:
        return np.asarray(np.copysign(np.abs(at).astype(np.int64).view(np.float64), at))

    return value(crossing(lambda at: reached(value(at)), place(start), place(end), steps=54))


class Table(Law):
    """Finitely many values, in rising order, each with a positive probability."""

    def __init__(self, values: Floats, masses: Floats, labels: Sequence[Hashable] = ()):
        self.values, self.masses, self.labels = values, masses / masses.sum(), tuple(labels)
        self.low, self.high = float(values[0]), float(values[-1])
        self._steps = np.concatenate([[0], np.cumsum(masses[:-1]) / masses.sum(), [1]])

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(self._steps[np.searchsorted(self.values, x, side="right")])

    def _before(self, x: Floats) -> Floats:
        return np.asarray(np.nextafter(x, -np.inf))

    def quantile(self, q: Floats) -> Floats:
        return np.asarray(self.values[np.searchsorted(self._steps[1:], q)])

    def possible(self, x: Floats) -> Bools:
        return np.isin(x, self.values)

    @cached_property
    def places(self) -> dict[Hashable, float]:
        """The value that stands for each outcome."""
        values = self.values.tolist()
        return dict(zip(self.labels or values, values, strict=True))

    @cached_property
    def atoms(self) -> Floats | None:
        return self.values


class Lattice(Law):
    """A law on the integers, which `shift` may move. Its functions are asked only at integers.

    `holes` says whether a value between two possible ones may be impossible.
    """

    loc = 0.0
    # What `summed` found the probabilities to add up to.
    total = 1.0

    def __init__(
        self,
        cdf: Function,
        pmf: Function,
        low: float,
        high: float,
        quantile: Function | None = None,
        holes: bool = True,
        error: float = 0.0,
    ):
        self._cdf, self._pmf, self._quantile = cdf, pmf, quantile or self._searched
        self._first, self._last, self.holes, self.error = low, high, holes, error
        self.low, self.high = low, high

    @classmethod
    def equally_likely(cls, start: float, stop: float) -> "Lattice":
        """Return the uniform law on `range(start, stop)`."""
        count = stop - start
        return cls(
            lambda k: (k - start + 1) / count,
            lambda k: np.full(k.shape, 1 / count),
            start,
            stop - 1,
            lambda q: np.maximum(np.ceil(q * count * (1 - 1e-15)) - 1, 0) + start,
            holes=False,
        )

    @classmethod
    def summed(cls, pmf: Function, low: float, high: float) -> "Lattice":
        """Return the law of a pmf with no CDF formula. Mass that is not found is its `error`.

        >>> law = Lattice.summed(lambda k: 1 / (k * (k + 1)), 1, math.inf)
        >>> (1 - law.cdf(np.array([9, 1e6 - 1]))).round(10).tolist()
        [0.1, 1e-06]
        """
        points, shares, total = _cumulative(pmf, low, high)

        def quantile(q: Floats) -> Floats:
            after = np.clip(np.searchsorted(shares, q), 1, shares.size - 1)
            part = (q - shares[after - 1]) / np.maximum(shares[after] - shares[after - 1], 1e-300)
            steps = np.ceil(np.clip(part, 1e-300, 1) * (points[after] - points[after - 1]))
            return np.asarray(points[after - 1] + steps)

        law = cls(
            lambda k: np.interp(k, points, shares), pmf, low, high, quantile, error=abs(1 - total)
        )
        law.total = total
        return law

    def shift(self, loc: float, origin: int) -> None:
        """Move a new law by `origin + loc`."""
        self.loc, self.origin = loc, origin
        self.low, self.high = self._first + loc, self._last + loc

    def _integer(self, x: Floats) -> Floats:
        # 3.1 - 0.1 need not be 3, so compare with the value that the integer gives.
        nearest = np.rint(x - self.loc)
        return np.asarray(nearest - (nearest + self.loc > x))

    def snapped(self, x: Floats) -> Floats:
        """Return the value at or below each point."""
        return self._integer(x) + self.loc

    def _integer_cdf(self, k: Floats) -> Floats:
        if not k.size:
            return k
        asked = np.clip(np.where(np.isinf(k), 0, k), self._first, self._last)
        shares = np.where(k >= self._last, 1, np.clip(self._cdf(asked), 0, 1))
        return np.where((k < self._first) | (k == -np.inf), 0, shares)

    def cdf(self, x: Floats) -> Floats:
        return self._integer_cdf(self._integer(x))

    def _before(self, x: Floats) -> Floats:
        nearest = np.rint(x - self.loc)
        return np.asarray(nearest - (nearest + self.loc >= x) + self.loc)

    def quantile(self, q: Floats) -> Floats:
        return self._quantile(q) + self.loc

    def _searched(self, q: Floats) -> Floats:
        cdf, start = self._integer_cdf, min(max(self._first, 0), self._last)
        above = start + smallest_n(lambda steps: cdf(start + steps), q)
        below = start + 1 - smallest_n(lambda steps: -cdf(start - steps), np.nextafter(-q, 0))
        return np.where(cdf(np.array([float(start)])) < q, above, below)

    def possible(self, x: Floats) -> Bools:
        nearest = np.rint(x - self.loc)
        on_lattice = super().possible(x) & (nearest + self.loc == x)
        asked = np.clip(np.where(on_lattice, nearest, 0), self._first, self._last)
        # A NaN says only that the pmf has given up.
        return np.asarray(on_lattice & (self._pmf(asked) != 0))

    @cached_property
    def grid(self) -> Floats:
        return np.unique(self.snapped(super().grid))

    @cached_property
    def atoms(self) -> Floats | None:
        return self.listed(MOST_ATOMS)

    def listed(self, most: int) -> Floats | None:
        """Return the values that hold nearly all the mass, if there are about `most` or fewer."""
        for first, last in self._quantile(np.array([1e-7, 1 - 1e-7, 1e-3, 0.999])).reshape(2, 2):
            if last - first < most:
                # One more on each side, so that a rare outcome can be its own cell.
                first, last = max(first - 1, self._first), min(last + 1, self._last)
                return np.asarray(first + np.arange(round(last - first) + 1.0) + self.loc)
        return None


def _cumulative(pmf: Function, low: float, high: float) -> tuple[Floats, Floats, float]:
    """Return some integers, the CDF at each, and the sum of the pmf.

    The pmf is summed near the start of its support. Further out it is taken to be smooth, and is
    integrated. That is trusted only if it finds just the mass that the sum has left.
    """
    is_small = high - low < LARGEST_SUMMED_SUPPORT
    for count in (*_SUMMED[:-1], LARGEST_SUMMED_SUPPORT) if is_small else _SUMMED:
        first = low if low > -math.inf else min(high - count + 1, -count / 2)
        last = min(high, first + count - 1)
        head = np.arange(first - 1, last + 1.0)
        sums = np.append(0, np.cumsum(pmf(head[1:])))
        rest = 1 - float(sums[-1])
        if not rest > _NEGLIGIBLE or (first, last) == (low, high):
            break
        if is_small or count == _SUMMED[0]:
            continue
        before, left = _integrated_tail(pmf, first, low, count)
        after, right = _integrated_tail(pmf, last, high, count)
        found = float(left.sum() + right.sum())
        if found > 0 and abs(found - rest) < _INTEGRAL_ERROR:
            left, right = np.cumsum(left * rest / found), np.cumsum(right * rest / found)
            start = left[-1] if left.size else 0.0
            points = np.concatenate([before[::-1] - 1, head, after])
            shares = np.concatenate([start - left[::-1], start + sums, start + sums[-1] + right])
            return points, shares, 1 - rest + found
    # With an open lower end, the mass that was not found may be there.
    start = 0 if first == low else max(rest, 0) / (1 if last == high else 2)
    return head, start + sums, 1 - rest


def _integrated_tail(pmf: Function, start: float, end: float, count: int) -> tuple[Floats, Floats]:
    """Return integers from `start` towards `end`, and the mass that each step adds."""
    if start == end:
        return np.zeros(0), np.zeros(0)
    length = min(abs(end - start), _FURTHEST)
    distances = np.rint(np.geomspace(count, count + length, _TAIL_POINTS) - count)
    if length < _FURTHEST:
        # The pmf may be steep at the far end too.
        from_end = np.rint(np.geomspace(1, length + 1, _TAIL_POINTS)) - 1
        distances = np.append(distances, length - from_end)
    points = start + math.copysign(1, end - start) * np.unique(np.clip(distances, 0, length))
    # Where a formula overflows, its true value is next to nothing.
    masses = np.nan_to_num(pmf(points), posinf=0)
    # This is the sum of a straight line over the integers after one point, up to the next.
    return points[1:], (np.abs(np.diff(points)) * (masses[:-1] + masses[1:]) + np.diff(masses)) / 2


def largest_gap(law: Law, other: Law) -> float:
    """Return the largest distance between two CDFs on a fine grid, so never too much."""
    points = np.union1d(law.grid, other.grid)
    gaps = np.abs(law.cdf(points) - other.cdf(points))
    if not (isinstance(law, Continuous) and isinstance(other, Continuous)):
        gaps = np.append(gaps, np.abs(law.below(points) - other.below(points)))
    return max(float(np.max(gaps, initial=0)) - law.error - other.error, 0.0)


def escape_chance(law: Law, other: Law) -> float:
    """Return a lower bound on the chance that a draw from `other` is impossible under `law`."""
    if isinstance(other, Continuous) and not isinstance(law, Continuous):
        return 1.0
    outside = other.below(np.array([law.low]))[0] if law.low > other.low else 0
    outside += 1 - other.cdf(np.array([law.high]))[0] if law.high < other.high else 0
    points = other.grid[(law.low <= other.grid) & (other.grid <= law.high)]
    holes = points[~law.possible(points)]
    in_holes = np.sum(other.mass(holes)) if holes.size else 0
    return float(np.clip(outside + in_holes - other.error, 0, 1))
