"""What the loop of a call feeds: checks, and the procedure that lines them up."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..model.evidence import Evidence, RateResult, Trials
from ..model.finding import Finding
from ..model.plan import Plan
from ..stats.streams import Streams

if TYPE_CHECKING:
    from numpy.random import Generator

    from .kind import Kind
    from .pvalues.floors import Floor


class Call(NamedTuple):
    """What to pass to the test's body.

    A new Call starts its stream afresh. The same Call again continues it.
    """

    stream: Hashable
    n: int | None = None
    # Values for the parameters that the kind lists in `passes`.
    arguments: Mapping[str, object] = {}
    # Whether a failed assertion is a FailedTrial to count, and not the end of the test.
    is_trial: bool = False


class Look(NamedTuple):
    """One look at a test: all that a kind needs to make its check."""

    plan: Plan
    # None for a test with no size.
    n: int | None
    # What one p-value must reach: to convict a lone bug, or at an early look to go on.
    level: float
    streams: Streams
    stream: Hashable
    # In a replay the test takes exactly n, whatever the level.
    pinned: bool = False

    def own_rng(self) -> Generator:
        """A generator for the plugin's own draws, independent of the test's."""
        return self.streams.generator((self.stream, "plugin"))


class Revision(NamedTuple):
    """The kind that a draw showed to be the right one, which may need a larger n."""

    kind: Kind
    # Such as "its rows have 10 columns; dim=10 saves that call".
    reason: str
    # Why this draw cannot be judged, if it cannot. The test fails with this unless n can grow.
    problem: str = ""


class Measurement(NamedTuple):
    """The result of a check, or of several combined."""

    # The smallest of `checks` p-values, and what a failure calls it.
    smallest: float
    # The finding is made only on demand, since nearly every test passes.
    explain: Callable[[], Finding] | None = None
    checks: int = 1
    label: str = "the returned samples"
    floor: Floor | None = None
    trials: Trials | None = None
    # A few words for the test's row in the table, and sentences for below it.
    remark: str = ""
    notes: tuple[str, ...] = ()
    # Each continues a sentence that starts with the test's name.
    warnings: tuple[str, ...] = ()
    revision: Revision | None = None

    @property
    def pvalue(self) -> float:
        return min(1.0, self.checks * float(self.smallest))


def combined(first: Measurement | None, second: Measurement) -> Measurement:
    """Bonferroni's combination, which needs only the count and the smallest."""
    if first is None:
        return second
    floors = [floor for floor in (first.floor, second.floor) if floor]
    return (second if second.smallest < first.smallest else first)._replace(
        checks=first.checks + second.checks,
        floor=max(floors, key=lambda floor: floor.value, default=None),
        trials=first.trials or second.trials,
        remark=first.remark or second.remark,
        notes=tuple(dict.fromkeys(first.notes + second.notes)),
        warnings=tuple(dict.fromkeys(first.warnings + second.warnings)),
        revision=first.revision or second.revision,
    )


class Accumulator(ABC):
    """Asks for calls of the test's body, and takes in what they give."""

    @abstractmethod
    def next_call(self) -> Call | None:
        """None once no more are needed."""

    @abstractmethod
    def add(self, returned: Any) -> None:
        """Raises Problem if the value is unusable."""

    def progress(self) -> str:
        """Such as "20/100 trials"; empty if there is nothing to count."""
        return ""

    def replay_n(self) -> int | None:
        """The n that takes a replay as far as this got, if that is not the look's."""
        return None

    def baseline_to_save(self) -> tuple[str, dict[str, Any]] | None:
        """Once it has ended: a node id and the baseline that it measured. Raises Problem."""
        return None


class Check(Accumulator):
    """An accumulator that ends in a p-value."""

    @abstractmethod
    def measurement(self) -> Measurement | None:
        """Asked for once. None if nothing was handed in. Raises Problem.

        If the test was cut short, the p-value must hold whatever the rest would have given.
        """


class OneCall(Check):
    """The check of a kind that calls the test once, and measures what it returns."""

    def __init__(self, look: Look, measure: Callable[[Any, Look], Measurement]):
        self._look, self._measure = look, measure
        self._call: Call | None = Call(look.stream, look.n)
        self._returned: Any = None

    def next_call(self) -> Call | None:
        call, self._call = self._call, None
        return call

    def add(self, returned: Any) -> None:
        self._returned = returned

    def measurement(self) -> Measurement | None:
        returned, self._returned = self._returned, None
        return None if returned is None else self._measure(returned, self._look)


class Procedure(ABC):
    """All the checks of one test, and what they add up to."""

    # Each continues a sentence that starts with the test's name.
    warnings: tuple[str, ...] = ()

    @abstractmethod
    def checks(self, is_fixed: Callable[[], bool]) -> Iterator[Accumulator]:
        """Each is fed to its end before the next.

        `is_fixed` says whether a fixture has taken our values, so that n cannot change.
        """

    @abstractmethod
    def conclude(self) -> Evidence | RateResult:
        """Raises Problem unless the test gave something usable."""

    @abstractmethod
    def conclude_early(self) -> Evidence | RateResult | None:
        """For a test that skipped or raised: what it had shown, if that may convict it."""

    @abstractmethod
    def progress(self) -> str:
        """Such as "20/100 trials"; empty if there is nothing to count."""

    def replay_sizes(self, own_streams: bool) -> list[int]:
        """The n of each call that a replay must make. A test's own state carries across calls."""
        return []

    def explain_error(self) -> str:
        """Why the body may have raised although it would pass a single call."""
        return ""
