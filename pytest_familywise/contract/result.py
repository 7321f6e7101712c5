"""What a kind makes of the data of one look."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from ..errors import CannotFail, Problem
from .finding import Finding

if TYPE_CHECKING:
    from .kind import Kind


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


class Shortfall(NamedTuple):
    """A reason why a draw may not be enough to catch its effect.

    With a kind, the test is called again if that kind needs a larger n. Without one, no n is known
    to do, and the test fails with the reason unless its p-value convicts it anyway.
    """

    # A whole clause, with the fix if there is one: "its rows have 10 columns; dim=10 saves a call".
    reason: str
    # The kind that the draw showed to be the right one, whose sizes say what n would do.
    kind: Kind | None = None
    # Whether the law and the type of the samples are the cause, whatever values were drawn. Only
    # then may a search set the point aside, since a broken sampler must not excuse itself.
    is_of_claim: bool = False
    # For data whose size the test chose, as those given to `record`: how many there are, and how
    # many would do at a level and a power. They fall short only where that is more.
    drawn: int = 0
    needed: Callable[[float, float], float] | None = None

    def complaint(self, level: float, power: float) -> str:
        """Return why a test cannot pass with this at the level, or nothing if it can."""
        if not self.needed:
            return "" if self.kind else self.reason
        needed = self.needed(level, power)
        if needed <= self.drawn:
            return ""
        if math.isinf(needed):
            return self.reason
        return f"{self.reason}; it needs at least {needed:,.0f} at level {level:.3g}"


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
    shortfalls: tuple[Shortfall, ...] = ()
    # Whether the smallest p-value is one of ours, and so valid however small it is.
    is_ours: bool = True
    # The label and the value of each p-value of the user's that a resampling test's floor could be.
    round_pvalues: frozenset[tuple[str, float]] = frozenset()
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

    def in_part(self, part: str) -> Result:
        """Return the result with a finding that names a part of the data, if there is a name."""
        explain = self.explain
        if not (part and explain):
            return self
        return self._replace(explain=lambda: {**explain(), "part": part})

    @property
    def revised(self) -> Shortfall | None:
        """The shortfall that names the kind which these data need, if there is one."""
        return next((each for each in self.shortfalls if each.kind), None)

    def with_shortfalls_of(self, other: Result) -> Result:
        new = (each for each in other.shortfalls if each not in self.shortfalls)
        return self._replace(shortfalls=(*self.shortfalls, *new))

    def unmet(self, level: float, power: float) -> list[Shortfall]:
        """Return the shortfalls that would have kept a fault from taking the data to the level."""
        return [each for each in self.shortfalls if each.complaint(level / self.checks, power)]

    def require_power(self, level: float, power: float) -> None:
        """Raise Problem if any shortfall is unmet."""
        unmet = self.unmet(level, power)
        if unmet:
            complaints = dict.fromkeys(each.complaint(level / self.checks, power) for each in unmet)
            raise (CannotFail if unmet[0].needed else Problem)(*complaints)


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


def least_by_share(parts: Iterable[tuple[float, Result]], level: float = 0.0) -> Result:
    """Return one result for tests that each have a share of the level. The shares sum to 1.

    This is Bonferroni's rule with weights: the p-value is the least of theirs, each divided by its
    share, and it is valid however the tests depend on each other. The finding is that of the first
    test to reach `level`, so the plainest should come first. If none does, it is that of the least.
    Results are taken one at a time, since each may hold on to a copy of the samples.

    >>> least_by_share([(0.9, Result(0.018)), (0.1, Result(0.001))]).pvalue
    0.01
    """
    total, least, shares = Result(math.inf), 1.0, []
    for share, result in parts:
        shares.append(share)
        scaled = result._replace(smallest=result.pvalue / share)
        least = min(least, scaled.smallest)
        leads = total.smallest > level and scaled.smallest < total.smallest
        total = _merged(scaled, total) if leads else _merged(total, scaled)
    assert math.isclose(math.fsum(shares), 1), "the shares of a level must sum to 1"
    return total._replace(smallest=least, checks=1)


def combined(first: Result | None, second: Result) -> Result:
    """Return one result for the checks of both. The smaller p-value gives the finding."""
    if first is None:
        return second
    total = _merged(second, first) if second.smallest < first.smallest else _merged(first, second)
    return total._replace(checks=first.checks + second.checks)


def _merged(lead: Result, other: Result) -> Result:
    """Return the p-value and finding of `lead`, with all else that either result has to say."""
    return lead.with_shortfalls_of(other)._replace(
        remark=lead.remark or other.remark,
        notes=tuple(dict.fromkeys(lead.notes + other.notes)),
        round_pvalues=lead.round_pvalues | other.round_pvalues,
        trials=lead.trials or other.trials,
        effect=lead.effect or other.effect,
        details={**other.details, **lead.details},
        baseline=lead.baseline or other.baseline,
    )
