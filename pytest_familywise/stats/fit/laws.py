"""Laws: one view of a univariate distribution, whatever form it was given in.

The tests of fit see only `Law`. Each subclass says for itself what a rounded sample may stand for,
and which samples are possible.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..bisection import Bools, Floats, crossing, smallest_n
from ..precision import FLOAT64, Precision

if TYPE_CHECKING:
    from .intervals import Ordered

Function = Callable[[Floats], Floats]

_FAR_TAILS = 1 / (64 * 4.0 ** np.arange(1, 5))
_LANDMARKS = np.concatenate([_FAR_TAILS, np.arange(1, 64) / 64, 1 - _FAR_TAILS])
_STEPS_BETWEEN = 4
MOST_ATOMS = 4096
# Arithmetic may carry a sample into a hole by this share of the width of the law.
_HOLE_MARGIN = 1e-6
# A law has an ordinary scale if it has this much mass this far inside of underflow or overflow.
_ORDINARY_MASS, _FAR_INSIDE = 1e-5, 1e9


class Law(ABC):
    """A distribution on the real line."""

    low: float
    high: float
    # Whether all of its mass is in atoms, and whether a value between its ends may be impossible.
    is_discrete = True
    has_holes = True
    # How far its CDF may be off, and the float type that the CDF rounds its argument to.
    error = 0.0
    precision = FLOAT64
    # What its probabilities were found to add up to, if the CDF had to be summed from them.
    total: float | None = None
    # A sample this far above an atom still counts as that atom.
    atom_margin = 0.0
    # Values are counted from here, so that floats can tell huge integers apart.
    origin = 0
    # For a law that was given as a list: its outcomes as written, in the order of their values.
    outcomes: tuple[Any, ...] = ()
    # Whether those are mere labels, each of which has its index as its value.
    has_labels = False

    @abstractmethod
    def cdf(self, x: Floats) -> Floats:
        """Return P(X <= x), or NaN where it cannot be worked out."""

    @abstractmethod
    def before(self, x: Floats) -> Floats:
        """Return points at which the CDF is P(X < x)."""

    @abstractmethod
    def quantile(self, q: Floats) -> Floats:
        """Return the least values at which the CDF reaches q."""

    def below(self, x: Floats) -> Floats:
        """Return P(X < x)."""
        return self.cdf(self.before(x))

    def interval(self, least: Floats, most: Floats) -> tuple[Floats, Floats]:
        """Return P(X < least) and P(X <= most), from one call of the CDF."""
        shares = self.cdf(np.concatenate([self.before(least), most]))
        return shares[: least.size], shares[least.size :]

    def mass(self, x: Floats) -> Floats:
        """Return P(X = x)."""
        low, high = self.interval(x, x)
        return high - low

    def possible(self, x: Floats) -> Bools:
        """Whether the law can give each value."""
        return np.isfinite(x) & (self.low <= x) & (x <= self.high)

    def span(self, x: Floats, precision: Precision, exact: bool = False) -> tuple[Floats, Floats]:
        """Return the least and the greatest value that each sample may stand for.

        With `exact`, short floats are taken to have been rounded once, to the nearest.
        """
        return x, x

    def span_mass(self, x: Floats, precision: Precision = FLOAT64) -> Floats:
        """Return the probability of all the values that each sample may stand for."""
        low, high = self.interval(*self.span(x, precision))
        return high - low

    def in_holes(self, x: Floats, precision: Precision) -> Bools:
        """Whether each sample, though between the ends, stands for no possible value."""
        return ~self.possible(x)

    def snapped(self, x: Floats, precision: Precision = FLOAT64) -> Floats:
        """Return the value that a sample just below each point would show."""
        return precision.round(x)

    def around(self, samples: Ordered, strict: bool) -> Law:
        """Return the law as it applies to these samples. Raises Problem if it has none."""
        return self

    def chances_of(self, outcomes: Sequence[Any]) -> Floats:
        """Return the probability of each of another law's outcomes."""
        return self.mass(np.array(outcomes, float))

    @cached_property
    def places(self) -> Mapping[Hashable, float]:
        """The value that stands for each of the `outcomes`."""
        return {
            outcome: float(index if self.has_labels else outcome)
            for index, outcome in enumerate(self.outcomes)
        }

    def listed(self, most: int) -> Floats | None:
        """Return the values that hold nearly all the mass, unless they are far over `most`."""
        return None

    @cached_property
    def atoms(self) -> Floats | None:
        """The values that hold nearly all the mass, if they are few enough to list."""
        return self.listed(MOST_ATOMS)

    @cached_property
    def grid(self) -> Floats:
        """Points that are close enough together to compare this CDF with another."""
        if self.atoms is not None:
            return self.atoms
        # SciPy finds many quantiles by a slow search, so we ask for few and fill in.
        marks = self.cuts(_LANDMARKS)
        steps = np.linspace(marks[:-1], marks[1:], _STEPS_BETWEEN, endpoint=False)
        return np.union1d(marks, self.snapped(steps[np.isfinite(steps)]))

    def cuts(self, q: Floats) -> Floats:
        """Return the finite quantiles, each once."""
        points = self.quantile(q)
        return np.unique(points[np.isfinite(points)])


class Continuous(Law):
    """A law whose CDF may be asked at any number strictly between `low` and `high`.

    Give `pdf` only if the support may have holes. All values within `clamped` of an end of the
    support, the lower and the upper, are one atom.

    >>> law = Continuous(lambda x: x**2, 0, 1)
    >>> law.cdf(np.array([-1, 0.5, 2])).tolist(), law.quantile(np.array([0.25])).round(9).tolist()
    ([0.0, 0.25, 1.0], [0.5])
    """

    is_discrete = False

    def __init__(
        self,
        cdf: Function,
        low: float = -math.inf,
        high: float = math.inf,
        quantile: Function | None = None,
        error: float = 0.0,
        precision: Precision = FLOAT64,
        pdf: Function | None = None,
        clamped: tuple[float, float] = (0.0, 0.0),
    ):
        self._cdf, self._quantile, self._pdf = cdf, quantile, pdf
        self.has_holes, self._clamped = pdf is not None, clamped
        self.low, self.high, self.error, self.precision = low, high, error, precision
        self._inside = precision.next(low, 1), precision.next(high, -1)
        self._quantiles: dict[float, float] = {}

    def cdf(self, x: Floats) -> Floats:
        if not x.size:
            return x
        shares = self._cdf(np.clip(x, *self._inside))
        return np.where(x <= self.low, 0, np.where(x >= self.high, 1, np.clip(shares, 0, 1)))

    def before(self, x: Floats) -> Floats:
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

    def span(self, x: Floats, precision: Precision, exact: bool = False) -> tuple[Floats, Floats]:
        least, most = precision.beyond(x, -1, exact), precision.beyond(x, 1, exact)
        small, huge = precision.underflow, precision.overflow
        atoms = [(self.low, self.low + self._clamped[0]), (self.high - self._clamped[1], self.high)]
        # A sampler may underflow or overflow, and then scale. That is no excuse where the whole
        # law is tiny or huge, since it could then stand for all of the law.
        if (np.abs(x) <= small).any() and self._within(small * _FAR_INSIDE) < 1 - _ORDINARY_MASS:
            atoms.append((-small, small))
        if (np.abs(x) >= huge).any() and self._within(huge / _FAR_INSIDE) > _ORDINARY_MASS:
            atoms += [(-math.inf, -huge), (huge, math.inf)]
        for start, end in atoms:
            inside = (start <= x) & (x <= end)
            least[inside], most[inside] = least[inside].clip(max=start), most[inside].clip(min=end)
        return least, most

    def _within(self, size: float) -> float:
        return float(np.diff(self.cdf(np.array([-size, size])))[0])

    def in_holes(self, x: Floats, precision: Precision) -> Bools:
        found = self._pdf(x) == 0 if self._pdf else np.zeros(x.shape, bool)
        if self._pdf and found.any():
            margin = _HOLE_MARGIN * np.diff(self.quantile(np.array([0.01, 0.99])))
            least, most = self.span(x[found], precision)
            least, most = least - margin, most + margin
            low, high = self.interval(least, most)
            found[found] = (high <= low) & (self._pdf(least) == 0) & (self._pdf(most) == 0)
        return np.asarray(found)


def float_crossing(reached: Callable[[Floats], Bools], start: Floats, end: Floats) -> Floats:
    """Return where `reached` turns true on the way from `start` to `end`, however far that is."""

    # Floats are in the order of their bits, so a bisection of the bits spans any range.
    def place(x: Floats) -> Floats:
        return np.asarray(np.copysign(np.abs(x).view(np.int64), x))

    def value(at: Floats) -> Floats:
        return np.asarray(np.copysign(np.abs(at).astype(np.int64).view(np.float64), at))

    return value(crossing(lambda at: reached(value(at)), place(start), place(end), steps=54))


class FiniteLaw(Law):
    """Finitely many values, in rising order, each with its probability."""

    def __init__(
        self, values: Floats, masses: Floats, outcomes: Sequence[Any] = (), labels: bool = False
    ):
        self.values, self.masses = values, masses / masses.sum()
        self.outcomes, self.has_labels = tuple(outcomes or values.tolist()), labels
        self.low, self.high = float(values[0]), float(values[-1])
        self._steps = np.concatenate([[0], np.cumsum(masses[:-1]) / masses.sum(), [1]])

    @classmethod
    def of_labels(cls, outcomes: Sequence[Any], masses: Floats, ranks: Floats) -> FiniteLaw:
        """Return a law of labels, which take the values 0, 1, 2 ... in the order of `ranks`."""
        order = np.argsort(ranks, kind="stable")
        labels = [outcomes[index] for index in order.tolist()]
        return cls(np.arange(float(order.size)), masses[order], labels, labels=True)

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(self._steps[np.searchsorted(self.values, x, side="right")])

    def before(self, x: Floats) -> Floats:
        return np.asarray(np.nextafter(x, -np.inf))

    def quantile(self, q: Floats) -> Floats:
        return np.asarray(self.values[np.searchsorted(self._steps[1:], q)])

    def possible(self, x: Floats) -> Bools:
        return np.isin(x, self.values)

    def chances_of(self, outcomes: Sequence[Any]) -> Floats:
        own = dict(zip(self.outcomes, self.masses.tolist(), strict=True))
        return np.array([own.get(outcome, 0.0) for outcome in outcomes])

    def listed(self, most: int) -> Floats:
        return self.values


class Lattice(Law):
    """A law on the integers, which `shift` may move. Its functions are asked only at integers."""

    atom_margin = 0.25
    loc = 0.0

    def __init__(
        self,
        cdf: Function,
        pmf: Function,
        low: float,
        high: float,
        quantile: Function | None = None,
        error: float = 0.0,
    ):
        self._cdf, self._pmf, self._quantile = cdf, pmf, quantile or self._searched
        self._first, self._last, self.error = low, high, error
        self.low, self.high = low, high

    @classmethod
    def equally_likely(cls, start: float, stop: float) -> Lattice:
        """Return the uniform law on `range(start, stop)`."""
        count = stop - start
        return cls(
            lambda k: (k - start + 1) / count,
            lambda k: np.full(k.shape, 1 / count),
            start,
            stop - 1,
            lambda q: np.maximum(np.ceil(q * count * (1 - 1e-15)) - 1, 0) + start,
        )

    @classmethod
    def of_sums(
        cls, points: Floats, shares: Floats, pmf: Function, low: float, high: float, error: float
    ) -> Lattice:
        """Return the law whose CDF is known at some integers, and is straight between them."""

        def quantile(q: Floats) -> Floats:
            after = np.clip(np.searchsorted(shares, q), 1, shares.size - 1)
            part = (q - shares[after - 1]) / np.maximum(shares[after] - shares[after - 1], 1e-300)
            steps = np.ceil(np.clip(part, 1e-300, 1) * (points[after] - points[after - 1]))
            return np.asarray(points[after - 1] + steps)

        return cls(lambda k: np.interp(k, points, shares), pmf, low, high, quantile, error)

    def shift(self, loc: float, origin: int) -> None:
        """Move a new law by `origin + loc`."""
        self.loc, self.origin, self.has_holes = loc, origin, self.has_holes or bool(loc % 1)
        self.low, self.high = self._first + loc, self._last + loc

    def _integer(self, x: Floats) -> Floats:
        # 3.1 - 0.1 need not be 3, so compare with the value that the integer gives.
        nearest = np.rint(x - self.loc)
        return np.asarray(nearest - (nearest + self.loc > x))

    def snapped(self, x: Floats, precision: Precision = FLOAT64) -> Floats:
        return self._integer(x) + self.loc

    def _integer_cdf(self, k: Floats) -> Floats:
        if not k.size:
            return k
        asked = np.clip(np.where(np.isinf(k), 0, k), self._first, self._last)
        shares = np.where(k >= self._last, 1, np.clip(self._cdf(asked), 0, 1))
        return np.where((k < self._first) | (k == -np.inf), 0, shares)

    def cdf(self, x: Floats) -> Floats:
        return self._integer_cdf(self._integer(x))

    def before(self, x: Floats) -> Floats:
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
        is_zero = self._pmf(asked) == 0
        if is_zero.any() and not self.has_holes:
            # At huge parameters a pmf can underflow in error, even in the bulk of its law.
            is_zero[is_zero] = self._integer_cdf(asked[is_zero]) % 1 == 0
        return np.asarray(on_lattice & ~is_zero)

    def span(self, x: Floats, precision: Precision, exact: bool = False) -> tuple[Floats, Floats]:
        below, above = precision.next(x, -1), precision.next(x, 1)
        steps = np.abs([below - x, above - x]) / 2
        if self.loc % 1:
            # Adding a fraction may round a second time, at the size of the fraction.
            second = precision.eps * (np.abs(x) + abs(self.loc))
            steps = np.maximum(steps, np.minimum(second, self.atom_margin))
        elif exact:
            return precision.beyond(x, -1, exact), precision.beyond(x, 1, exact)
        else:
            steps = np.where(steps > 0.5, steps, 0)
        overflowed = np.isinf(x)
        return np.where(overflowed, below, x - steps[0]), np.where(overflowed, above, x + steps[1])

    def in_holes(self, x: Floats, precision: Precision) -> Bools:
        least, most = self.span(x, precision)
        value = self.snapped(np.minimum(most, self.high))
        # A float that stands for several values is possible even if one of them is not.
        several = (most - least > 1) & (value >= self.low)
        return np.asarray(~((value >= least) & (several | self.possible(value))))

    def listed(self, most: int) -> Floats | None:
        for first, last in self._quantile(np.array([1e-7, 1 - 1e-7, 1e-3, 0.999])).reshape(2, 2):
            if last - first < most:
                # One more on each side, so that a rare outcome can be its own cell.
                first, last = max(first - 1, self._first), min(last + 1, self._last)
                return np.asarray(first + np.arange(round(last - first) + 1.0) + self.loc)
        return None


def largest_gap(law: Law, other: Law) -> float:
    """Return the largest distance between two CDFs on a fine grid, so never too much."""
    points = np.union1d(law.grid, other.grid)
    gaps = np.abs(law.cdf(points) - other.cdf(points))
    if law.is_discrete or other.is_discrete:
        gaps = np.append(gaps, np.abs(law.below(points) - other.below(points)))
    return max(float(np.max(gaps, initial=0)) - law.error - other.error, 0.0)


def escape_chance(law: Law, other: Law) -> float:
    """Return a lower bound on the chance that a draw from `other` is impossible under `law`."""
    if law.is_discrete and not other.is_discrete:
        return 1.0
    outside = other.below(np.array([law.low]))[0] if law.low > other.low else 0
    outside += 1 - other.cdf(np.array([law.high]))[0] if law.high < other.high else 0
    points = other.grid[(law.low <= other.grid) & (other.grid <= law.high)]
    holes = points[~law.possible(points)]
    in_holes = np.sum(other.mass(holes)) if holes.size else 0
    return float(np.clip(outside + in_holes - other.error, 0, 1))
