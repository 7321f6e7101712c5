"""Where in its space a search failed: tracing the region around a failure, and describing it."""

import enum
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..contract.finding import Axis, Finding, Points, headline_of
from ..errors import printable
from .procedure import Steps
from .space import Choices, Domain, Drawn, Interval, Point, Space, brief

_BISECTIONS = 16
# How many other values are tried, of those that seem to bound the region or that have no order.
_BOUNDS_TRIED, _CHOICES_TRIED, _DRAWS_TRIED = 4, 12, 4


class Outcome(enum.Enum):
    """What became of one point."""

    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    # The samples' floats or the law's own formulas cannot show the effect there.
    UNJUDGED = "unjudged"


class _Region(NamedTuple):
    """The numbers along one parameter that fail and pass, while the others stay as they failed.

    For a range, these are its lowest and highest failure, and the nearest pass beyond each or None.
    """

    fails: list[Any]
    passes: list[Any]

    def holds(self, domain: Domain, number: Any) -> bool:
        if isinstance(domain, Interval):
            return bool(self.fails[0] <= number <= self.fails[1])
        return number in self.fails


class Survey:
    """The outcome at each point of a search, and the region around the worst failure."""

    def __init__(self, space: Space):
        self._space = space
        self.outcomes: dict[Point, Outcome] = {}
        self._regions: dict[str, _Region] = {}

    def count(self, *outcomes: Outcome) -> int:
        return sum(outcome in outcomes for outcome in self.outcomes.values())

    def trace(self, start: Point, probe: Callable[[Point], Steps[Outcome]]) -> Steps[None]:
        """Move one parameter at a time away from a failure, to see how far the failures reach."""
        for index, (name, domain) in enumerate(self._space.domains.items()):
            line = _Slice(start, index, self.outcomes, probe)
            if isinstance(domain, Interval):
                lowest, below = yield from _edge(line, domain, domain.low)
                highest, above = yield from _edge(line, domain, domain.high)
                self._regions[name] = _Region([lowest, highest], [below, above])
                continue
            tried = _DRAWS_TRIED if isinstance(domain, Drawn) else min(domain.size, _CHOICES_TRIED)
            for number in range(int(tried)):
                if number not in line.outcomes:
                    yield from line.outcome_at(number)
            self._regions[name] = _Region(
                line.numbers(Outcome.FAILED), line.numbers(Outcome.PASSED)
            )

    def is_in_region(self, point: Point) -> bool:
        """Whether each parameter of a point is among the values that were traced as failing."""
        numbers = self._space.named(point)
        return bool(self._regions) and all(
            region.holds(self._space.domains[name], numbers[name])
            for name, region in self._regions.items()
        )

    def failures_apart(self) -> list[Point]:
        """Return the points that failed outside the traced region."""
        failed = (point for point, seen in self.outcomes.items() if seen is Outcome.FAILED)
        return [point for point in failed if not self.is_in_region(point)]

    def finding(self, point: Point, finding: Finding) -> Finding:
        """Return a point's finding, with where the point is and how far the failures reach."""
        values = self._space.values(point)
        place = ", ".join(f"{name}={brief(value)}" for name, value in values.items())
        headline = finding.get("title") or headline_of(finding)
        where = [*self._rows(), ("point", _parametrize(values))]
        title = f"fails at {place}: {headline}"
        return {**finding, "title": title, "where": where, "points": self._picture()}

    def _rows(self) -> Iterator[tuple[str, str]]:
        domains, tried = self._space.domains, len(self.outcomes)
        if tried > 1:
            wrong = self.count(Outcome.FAILED)
            yield "searched", f"{self._space}, at {tried:,} points; it fails at {wrong:,}"
        for name, region in self._regions.items():
            yield from _region_rows(name, domains[name], region)
            if len(domains) == 1 and isinstance(domains[name], Interval):
                apart = sorted(x for (x,) in self.failures_apart())
                if apart:
                    yield "also", f"fails at {name}={_listed(map(brief, apart))}"

    def _picture(self) -> Points:
        def places(*outcomes: Outcome) -> list[list[float]]:
            return [list(map(float, x)) for x, seen in self.outcomes.items() if seen in outcomes]

        return Points(
            axes=[_axis(name, domain) for name, domain in self._space.domains.items()],
            passed=places(Outcome.PASSED),
            failed=places(Outcome.FAILED),
            skipped=places(Outcome.SKIPPED, Outcome.UNJUDGED),
        )

    def details(self, point: Point) -> dict[str, Any]:
        """Return the failing point and its regions, for the JSON report."""
        values, regions = self._space.values(point), {}
        for name, region in self._regions.items():
            domain = self._space.domains[name]
            regions[name] = {
                side: [None if number is None else _plain(domain.value(number)) for number in each]
                for side, each in region._asdict().items()
            }
        plain = {name: _plain(value) for name, value in values.items()}
        return {"point": plain, "parametrize": _parametrize(values), "regions": regions}


class _Slice:
    """The points that differ from a failing one in a single parameter, by its number."""

    def __init__(
        self,
        start: Point,
        index: int,
        known: dict[Point, Outcome],
        probe: Callable[[Point], Steps[Outcome]],
    ):
        self.start, self._before, self._after = start[index], start[:index], start[index + 1 :]
        self._probe = probe
        self.outcomes = {x[index]: seen for x, seen in known.items() if x == self._point(x[index])}

    def _point(self, number: Any) -> Point:
        return (*self._before, number, *self._after)

    def outcome_at(self, number: Any) -> Steps[Outcome]:
        """A point that passed the search's quick looks is tried again, and may yet fail."""
        if self.outcomes.get(number) is not Outcome.FAILED:
            self.outcomes[number] = yield from self._probe(self._point(number))
        return self.outcomes[number]

    def numbers(self, outcome: Outcome) -> list[Any]:
        return sorted(number for number, seen in self.outcomes.items() if seen is outcome)


def _edge(line: _Slice, domain: Interval, end: Any) -> Steps[tuple[Any, Any]]:
    """Return the last value that fails on the way to one end, and the first that passes."""
    low, high = sorted([line.start, end])
    way = sorted({end, *(x for x in line.outcomes if low <= x <= high)}, reverse=end < line.start)
    unfailed = [x for x in way if line.outcomes.get(x) is not Outcome.FAILED]
    for bound in [*unfailed[:_BOUNDS_TRIED], *unfailed[_BOUNDS_TRIED:][-1:]]:
        if (yield from line.outcome_at(bound)) is not Outcome.FAILED:
            break
    else:
        return end, None
    failing = [x for x in way[: way.index(bound)] if line.outcomes[x] is Outcome.FAILED][-1]
    for _ in range(_BISECTIONS):
        middle = domain.between(failing, bound)
        if middle is None:
            break
        if (yield from line.outcome_at(middle)) is Outcome.FAILED:
            failing = middle
        else:
            bound = middle
    return failing, bound if line.outcomes[bound] is Outcome.PASSED else None


def _region_rows(name: str, domain: Domain, region: _Region) -> list[tuple[str, str]]:
    if isinstance(domain, Drawn):
        tried = len(region.fails) + len(region.passes)
        return [("fails", f"for {len(region.fails):,} of {tried:,} draws of {name}")]
    if isinstance(domain, Choices):
        sides = {"fails": region.fails, "passes": region.passes}
        return [
            (side, f"at {name}={_listed(brief(domain.value(number)) for number in numbers)}")
            for side, numbers in sides.items()
            if numbers
        ]
    lowest, highest = region.fails
    if lowest == highest:
        fails = f"only at {name}={brief(lowest)}"
    elif (lowest, highest) == (domain.low, domain.high):
        fails = f"at both ends of {name}, and wherever else it was tried"
    elif highest == domain.high:
        fails = f"from about {name}={brief(lowest)} upwards"
    elif lowest == domain.low:
        fails = f"from about {name}={brief(highest)} downwards"
    else:
        fails = f"from about {name}={brief(lowest)} to {brief(highest)}"
    passes = " and ".join(f"{name}={brief(x)}" for x in region.passes if x is not None)
    return [("fails", fails), ("passes", f"at {passes}")] if passes else [("fails", fails)]


def _listed(texts: Iterable[str]) -> str:
    every = list(texts)
    if len(every) > 6:
        return f"{', '.join(every[:3])}, ... {every[-1]} ({len(every):,} values)"
    return ", ".join(every)


def _parametrize(values: dict[str, Any]) -> str:
    """Return a decorator that runs a test at just these values."""

    def code(value: object) -> str:
        if isinstance(value, np.ndarray):
            return f"np.array({value.tolist()!r})"
        if hasattr(value, "__name__"):
            return brief(value)
        return printable(repr(value.item() if isinstance(value, np.generic) else value))

    listing = ", ".join(map(code, values.values()))
    row = f"({listing})" if len(values) > 1 else listing
    return f'@pytest.mark.parametrize("{", ".join(values)}", [{row}])'


def _plain(value: object) -> object:
    """Return a value as JSON can hold it, or else as text."""
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=lambda x: x.tolist()))
    except (AttributeError, TypeError, ValueError):
        return brief(value)


def _axis(name: str, domain: Domain) -> Axis:
    if isinstance(domain, Choices):
        labels = [brief(value) for value in domain.values[:100]]
        return Axis(name=name, scale="choice", linthresh=1, labels=labels)
    if isinstance(domain, Interval) and domain.orders > 2:
        return Axis(name=name, scale="symlog", linthresh=domain.smallest, labels=[])
    title = f"the seed that draws {name}" if isinstance(domain, Drawn) else name
    return Axis(name=title, scale="linear", linthresh=1, labels=[])
