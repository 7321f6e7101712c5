"""The space that `over=` describes, and the points of it that a search tries."""

import itertools
import math
import numbers
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from ..contract.arguments import Arguments, as_number, is_function
from ..errors import Problem, blaming, printable, shown

# A point has one plain number for each parameter, so that a flag or a cache can hold it. That is
# the value of a range, the index of a choice, or the seed from which a function draws.
Point = tuple[Any, ...]

# A search promises to catch a fault that covers this share of the space.
PROMISED_SHARE = 0.05
# This share of the points is spread evenly, and as many by order of magnitude. The rest lie close
# to the ends.
_SCALE_SHARE = 0.45
# Such a fault gets several points, so each of them needs only this part of the stated power.
POWER_SHARE = 0.75
_MOST_POINTS = 100_000
# A range of floats that includes 0 is searched down to this size, or to this part of its own.
_SMALLEST = 1e-6
_MOST_CORNERS = 8
# An edge among larger integers is found only roughly, as it is among floats.
_LARGEST_EXACT_EDGE = 100_000


@dataclass(frozen=True)
class Interval:
    """A closed range of floats, or of integers if both its ends are."""

    low: Any
    high: Any

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int)

    @property
    def size(self) -> float:
        if self.is_whole or self.low == self.high:
            return int(self.high - self.low) + 1
        return math.inf

    @property
    def smallest(self) -> float:
        """The least size that the search tells from 0."""
        if self.low > 0 or self.high < 0:
            return float(min(abs(self.low), abs(self.high)))
        return 1.0 if self.is_whole else _SMALLEST * (min(1.0, max(-self.low, self.high)) or 1)

    @property
    def orders(self) -> float:
        """How many orders of magnitude the range spans, on both sides of 0 together."""
        return self._order(self.high) - self._order(self.low)

    def _order(self, x: float) -> float:
        size = math.log10(max(abs(x), self.smallest)) - math.log10(self.smallest)
        return math.copysign(size, x)

    def _of_order(self, order: float) -> float:
        size = min(abs(order) + math.log10(self.smallest), 308.25)
        return math.copysign(10**size, order or self.low + self.high)

    def landmarks(self) -> list[Any]:
        inside = [type(self.low)(x) for x in (0, 1) if self.low < x < self.high]
        return [self.low, self.high, *inside]

    def spread(self, share: float) -> Any:
        """Return the value for a number from 0 to 1. Uniform numbers cover every scale."""
        scale, along = divmod(share / _SCALE_SHARE, 1)
        if scale == 0:
            return self._tidied(self.low * (1 - along) + (self.high + self.is_whole) * along)
        if scale == 1:
            return self._tidied(self._of_order(self._order(self.low) + along * self.orders))
        side, closeness = divmod(2 * (1 - share) / (1 - 2 * _SCALE_SHARE), 1)
        end, inward = (self.high, -1) if side else (self.low, 1)
        width = self.high - self.low
        distance = min(width, abs(end) or width) * 10 ** (-1 - 5 * closeness)
        return self._tidied(end + inward * (math.ceil(distance) if self.is_whole else distance))

    def between(self, one: Any, other: Any) -> Any:
        """Return a value halfway between two, or None if they are too close for that to matter."""
        orders = self._order(one), self._order(other)
        if abs(orders[0] - orders[1]) > 0.5:
            middle = self._tidied(self._of_order(sum(orders) / 2))
        elif self.is_whole and abs(one) < _LARGEST_EXACT_EDGE:
            middle = (one + other) // 2
        else:
            middle = self._tidied(one / 2 + other / 2)
            room = min(max(abs(middle), self.smallest), middle - self.low, self.high - middle)
            if abs(one - other) < max(0.02 * room, 1e-3 * min(self.smallest, self.high - self.low)):
                return None
        return None if middle in (one, other) else middle

    def _tidied(self, x: Any) -> Any:
        """Return a value in the range, with no more digits than its place there needs."""
        x = min(max(math.floor(x) if self.is_whole else x, self.low), self.high)
        slack = 1e-4 * min(abs(x), x - self.low, self.high - x)
        shorter = (float(f"{x:.{digits}g}") for digits in range(1, 18))
        return x if self.is_whole else next(y for y in shorter if abs(y - x) <= slack)

    def holds(self, number: Any) -> bool:
        return type(number) is type(self.low) and self.low <= number <= self.high

    def value(self, number: Any) -> Any:
        return number

    def __str__(self) -> str:
        return f"from {brief(self.low)} to {brief(self.high)}"


@dataclass(frozen=True)
class Choices:
    """A list of values."""

    values: Sequence[Any] | NDArray[Any]

    @property
    def size(self) -> float:
        return len(self.values)

    def landmarks(self) -> list[int]:
        return []

    def spread(self, share: float) -> int:
        return int(share * len(self.values))

    def holds(self, number: object) -> bool:
        return type(number) is int and 0 <= number < len(self.values)

    def value(self, number: int) -> Any:
        return self.values[number]

    def __str__(self) -> str:
        return f"in {shown(self.values)}"


@dataclass(frozen=True)
class Drawn:
    """Whatever a user's function draws from a generator."""

    function: Callable[[np.random.Generator], Any]
    size = math.inf

    def landmarks(self) -> list[int]:
        return []

    def spread(self, share: float) -> int:
        return int(share * 2**32)

    def holds(self, number: object) -> bool:
        return type(number) is int and number >= 0

    def value(self, number: int) -> Any:
        with blaming("a function in over=", "it must take a NumPy generator and return one value"):
            return self.function(np.random.default_rng(number))

    def __str__(self) -> str:
        return "drawn by its function"


Domain = Interval | Choices | Drawn


@dataclass(frozen=True)
class Space:
    """The domain of each searched parameter, and how many points to try in them."""

    domains: Mapping[str, Domain]
    count: int

    @property
    def is_exhausted(self) -> bool:
        """Whether the search tries every point that there is."""
        return _size(self.domains) <= self.count

    def points(self, rng: np.random.Generator) -> tuple[list[Point], list[Point]]:
        """Return the landmarks, where faults most often sit, and the points spread around them.

        The latter are three Latin hypercubes, in which each of as many equal slices of a parameter
        gets one point. One has all ranges on the even scale, and one has them on the logarithmic.
        The third is close to the ends or, with several ranges, mixes all scales.
        Points may repeat where a domain has few values.
        """
        domains = list(self.domains.values())
        if self.is_exhausted:
            return list(itertools.product(*map(_every_number, domains))), []

        def spread(count: int, low: float = 0, high: float = 1) -> list[Point]:
            """Return points whose ranges are given shares from `low` to `high`."""
            cube = scipy.stats.qmc.LatinHypercube(len(domains), seed=rng).random(count)
            is_range = [isinstance(domain, Interval) for domain in domains]
            rows = np.where(is_range, low + (high - low) * cube, cube).tolist()
            return [tuple(d.spread(u) for d, u in zip(domains, row, strict=True)) for row in rows]

        fixed = _landmarks(self.domains)[: self.count]
        landmarks = [
            tuple(numbers.get(name, other) for name, other in zip(self.domains, point, strict=True))
            for numbers, point in zip(fixed, spread(len(fixed)), strict=True)
        ]
        count = self.count - len(fixed)
        each = min(math.ceil(_scale_share(self.domains) * count), count // 2)
        on_one_scale = [
            *spread(each, 0, _SCALE_SHARE),
            *spread(each, _SCALE_SHARE, 2 * _SCALE_SHARE),
        ]
        rest_from = 0 if _scale_share(self.domains) < _SCALE_SHARE else 2 * _SCALE_SHARE
        return landmarks, [*on_one_scale, *spread(count - 2 * each, rest_from if each else 0)]

    def covered_share(self, power: float) -> float:
        """Return the least share of the space that a fault must cover to be caught so often."""
        spread = self.count - len(_landmarks(self.domains))
        if spread <= 0:
            return math.inf
        return float(1 - (1 - power) ** (1 / spread)) / (
            _scale_share(self.domains) * POWER_SHARE * power
        )

    def values(self, point: Point) -> dict[str, Any]:
        """Return what the test and the marker's functions are given. Raises Problem."""
        pairs = zip(self.domains.items(), point, strict=True)
        return {name: domain.value(number) for (name, domain), number in pairs}

    def named(self, point: Point) -> dict[str, Any]:
        """Return a point in the form in which it is stored."""
        return dict(zip(self.domains, point, strict=True))

    def point_from(self, stored: object) -> Point | None:
        """Return a stored point, or None if it is not in this space."""
        if not isinstance(stored, dict) or stored.keys() != self.domains.keys():
            return None
        if not all(domain.holds(stored[name]) for name, domain in self.domains.items()):
            return None
        return tuple(stored[name] for name in self.domains)

    def points_from(self, stored: object) -> list[Point]:
        """Return those of some stored points that are still in this space."""
        return list(filter(None, map(self.point_from, stored))) if isinstance(stored, list) else []

    def __str__(self) -> str:
        return " and ".join(f"{name} {domain}" for name, domain in self.domains.items())


def brief(value: object) -> str:
    """Return a parameter's value for a message."""
    if isinstance(value, float):
        return f"{value:g}" if float(f"{value:g}") == value else repr(float(value))
    if hasattr(value, "__name__"):
        is_numpys = getattr(np, str(value.__name__), None) is value
        return printable(f"np.{value.__name__}" if is_numpys else str(value.__name__))
    if isinstance(value, np.ndarray):
        value = (value.round(3) if value.dtype.kind == "f" else value).tolist()
    return shown(value.item() if isinstance(value, np.generic) else value)


def _scale_share(domains: Mapping[str, Domain]) -> float:
    """Return the share of the spread points that have all their ranges on one given scale."""
    ranges = sum(isinstance(domain, Interval) for domain in domains.values())
    return _SCALE_SHARE if ranges < 2 else 1 / 3


def _size(domains: Mapping[str, Domain]) -> float:
    return math.prod(min(domain.size, 1e30) for domain in domains.values())


def _every_number(domain: Domain) -> list[Any]:
    first = domain.low if isinstance(domain, Interval) else 0
    return [first + step for step in range(int(domain.size))]


def _landmarks(domains: Mapping[str, Domain]) -> list[dict[str, Any]]:
    """Return, for each landmark, the parameters that it fixes: one at a time, then corners."""
    single = [{name: x} for name, domain in domains.items() for x in domain.landmarks()]
    ends = {name: (d.low, d.high) for name, d in domains.items() if isinstance(d, Interval)}
    if not 2 < 2 ** len(ends) <= _MOST_CORNERS:
        return single
    return single + [dict(zip(ends, x, strict=True)) for x in itertools.product(*ends.values())]


def read_space(arguments: Arguments, power: float) -> Space:
    """Return the space of a marker's `over=` and `points=`. Raises Problem."""
    over = arguments.given["over"]
    if not (isinstance(over, Mapping) and over and all(isinstance(name, str) for name in over)):
        raise Problem(f'over={shown(over)} must map names to domains, as in over={{"a": (0.5, 2)}}')
    domains = {name: _read_domain(name, given) for name, given in over.items()}
    count = arguments.integer("points") or _usual_count(domains, power)
    if count > _MOST_POINTS:
        arguments.refuse_value("points", f"{_MOST_POINTS:,} at most")
    arguments.raise_problems()
    deeper = math.ceil(count / math.sqrt(min(arguments.settings.effect_scale, 1)))
    return Space(domains, int(min(deeper, _MOST_POINTS, _size(domains))))


def _usual_count(domains: Mapping[str, Domain], power: float) -> int:
    """Return enough points for the promise on either scale, and for every order of magnitude."""
    caught_by_one = PROMISED_SHARE * _scale_share(domains) * POWER_SHARE * power
    needed = [math.log1p(-power) / math.log1p(-caught_by_one), *_needs_of(domains)]
    return len(_landmarks(domains)) + math.ceil(max(needed))


def _needs_of(domains: Mapping[str, Domain]) -> Iterator[float]:
    for domain in domains.values():
        if isinstance(domain, Interval):
            # With two slices to an order of magnitude, each order holds a whole slice.
            yield 2 * domain.orders / _scale_share(domains)


def _read_domain(name: str, given: Any) -> Domain:
    start = f"over= gives {name!r} the domain {shown(given)}"
    if is_function(given):
        return Drawn(given)
    if isinstance(given, range) and given[sys.maxsize - 1 :]:
        raise Problem(f"{start}, which is too long; write a range of integers as (low, high)")
    if isinstance(given, list | range) or (isinstance(given, np.ndarray) and given.ndim):
        if not len(given):
            raise Problem(f"{start}, which is empty; give at least one choice")
        return Choices(given)
    ends = [as_number(end) for end in given] if isinstance(given, tuple) else []
    if len(ends) != 2 or any(map(math.isnan, ends)):
        raise Problem(
            f"{start}; give a range of two numbers as (low, high), choices as a list, or a "
            "function that draws a value from a generator"
        )
    if not math.isfinite(ends[1] - ends[0]):
        raise Problem(f"{start}, which is infinite; give the largest value that matters")
    is_whole = all(isinstance(end, numbers.Integral) for end in given)
    low, high = map(int, given) if is_whole else ends
    if low > high:
        raise Problem(f"{start}, which is reversed; write (low, high)")
    return Interval(low, high)
