"""What a kind makes of the data of one look."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from ..errors import CannotFail, Problem
from .finding import Finding

if TYPE_CHECKING:
    from .base import Kind
    from .floors import Floor


class Trials(TypedDict):
    """The counts of a test whose body is one trial."""

    count: int
    # None where trials give scores.
    passes: int | None
    retries: int
    # Trials that skipped or xfailed. They are not in `count`.
    skips: int
    # The commonest failed assertions: how many, where, and the message.
    failures: list[tuple[int, str, str]]


class Revision(NamedTuple):
    """The kind that a draw showed to be the right one. It may need a larger n."""

    kind: Kind
    # Such as "its rows have 10 columns; dim=10 saves that call".
    reason: str
    # Why this draw cannot be judged, if it cannot. The test fails with this unless n can grow.
    problem: str = ""


class Promise(NamedTuple):
    """An effect that n samples, as given to `record` or `check`, must be enough to catch."""

    kind: Kind
    effect: float
    n: int
    label: str

    def check(self, level: float, power: float) -> None:
        """Raise CannotFail if the samples are too few."""
        needed = self.kind.needed_n(self.effect, self.n, level, power)
        if needed > self.n:
            raise CannotFail(
                f"{self.label} has {self.n:,} samples, but needs {needed:,.0f} to catch "
                f"{self.kind.aim(self.effect)}; draw that many"
            )


class Result(NamedTuple):
    """A p-value, or the smallest of several, and all that reports may say about it."""

    smallest: float
    # Makes the finding. It is called only on demand, since nearly every test passes.
    explain: Callable[[], Finding] | None = None
    # How many p-values there were, and what a failure calls the smallest.
    checks: int = 1
    label: str = "the returned samples"
    # A few words for the test's row in the table, and sentences for below it.
    remark: str = ""
    notes: tuple[str, ...] = ()
    # Why these data cannot show the stated effect, and what to change. Each continues "the test".
    # Unless the p-value convicts anyway, the test fails with them.
    blind_spots: tuple[str, ...] = ()
    revision: Revision | None = None
    promises: tuple[Promise, ...] = ()
    # Whether the smallest p-value is one of ours, which sets aside a share for early looks.
    is_from_samples: bool = False
    floor: Floor | None = None
    trials: Trials | None = None
    # Where only the data can tell: the effect that they are enough to catch.
    effect: float | None = None
    # Further keys for the test's entry in the JSON report, in built-in types.
    details: Mapping[str, Any] = {}
    # A newly measured baseline to save if the test ends well: its node id, and its entry.
    baseline: tuple[str, dict[str, Any]] | None = None

    @property
    def pvalue(self) -> float:
        """The p-value of all the checks together, by Bonferroni's rule."""
        return min(1.0, self.checks * float(self.smallest))

    def require_power(self, level: float, power: float) -> None:
        """Raise Problem unless a fault would have taken these data to the level."""
        if self.floor:
            self.floor.check(level / self.checks)
        if self.blind_spots:
            raise Problem(*(f"the test {reason}" for reason in self.blind_spots))
        for promise in self.promises:
            promise.check(level / self.checks, power)


@dataclass(frozen=True, repr=False)
class Checked:
    """A result that `check` gave, which a test may hand in whole."""

    result: Result
    # How many samples it had, if any.
    n: int | None

    @property
    def pvalue(self) -> float:
        return self.result.pvalue

    def __bool__(self) -> bool:
        raise TypeError(
            "the result of check() is neither true nor false; return it from a marked test, or "
            "compare its .pvalue"
        )


def combined(first: Result | None, second: Result) -> Result:
    """Return one result for the checks of both. The smaller p-value gives the finding."""
    if first is None:
        return second
    floors = [floor for floor in (first.floor, second.floor) if floor]
    smaller = second if second.smallest < first.smallest else first
    return smaller._replace(
        checks=first.checks + second.checks,
        remark=first.remark or second.remark,
        notes=tuple(dict.fromkeys(first.notes + second.notes)),
        blind_spots=tuple(dict.fromkeys(first.blind_spots + second.blind_spots)),
        revision=first.revision or second.revision,
        promises=first.promises + second.promises,
        floor=max(floors, key=lambda floor: floor.value, default=None),
        trials=first.trials or second.trials,
        effect=first.effect or second.effect,
        details={**first.details, **second.details},
        baseline=first.baseline or second.baseline,
    )
