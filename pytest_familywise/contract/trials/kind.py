"""What the kinds whose body is one trial have in common."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np

from ...stats.bisection import Floats
from ...stats.quiet import quiet
from ...stats.trials.betting import CAP_SHARE, Bets, BettingTest
from ...stats.trials.moments import Moments
from ..arguments import OPEN_UNIT, Arguments
from ..bounds import Scale
from ..finding import Finding, Row
from ..kind import Kind, Safeguard
from ..look import Look
from ..result import Result
from .outcomes import TrialOutcomes
from .series import Series, Service


class StoppingRule(Protocol):
    """A statistical test that takes one score at a time."""

    def add(self, score: float) -> bool:
        """Take one score, and return whether to stop."""

    @property
    def pvalue(self) -> float:
        """The p-value of the scores so far, which is valid wherever the trials stop."""


@dataclass(frozen=True)
class TrialKind(Kind):
    """A claim about the mean score of a test's trials."""

    takes_n = False
    # Such as "pass rate".
    mean_noun: ClassVar[str]

    service: Service | None = field(repr=False)
    # The power that it stops early with; None with a fixed n, where every trial runs.
    promised: float | None = field(repr=False)

    @property
    def stops_early(self) -> bool:
        """Whether the trials end by themselves, at n or before, and so need no early looks."""
        return self.promised is not None

    @property
    def safeguard(self) -> Safeguard:
        # Healthy code stops about as soon at any level, so the strict one costs it nothing.
        return Safeguard.STRICT if self.stops_early else Safeguard.REPEAT

    @property
    def passes(self) -> tuple[str, ...]:
        """The parameters that each call gives the test."""
        return self.service.passes if self.service else ()

    @property
    def mean_scale(self) -> Scale:
        """The scale in which the claim and the effect are stated."""
        return Scale()

    @property
    @abstractmethod
    def healthy(self) -> float:
        """The claim, as a mean score."""

    @abstractmethod
    def fault(self) -> str:
        """Return what a failure opens with, such as "The pass rate is too low"."""

    @abstractmethod
    def claim(self) -> str:
        """Return the claim in words, such as "healthy code passes at least 95%"."""

    @abstractmethod
    def outcomes(self) -> TrialOutcomes:
        """Return a new reader of what the trials give."""

    @abstractmethod
    def rule(self, look: Look) -> StoppingRule:
        """Return a new test of the scores of one look."""

    @abstractmethod
    def expected(self, effect: Floats, n: Floats, level: Floats, power: Floats) -> Floats:
        """Return the mean number of trials that healthy code takes, if it stops early."""

    def judge(self, returned: Any, look: Look) -> Result:
        return returned.result()  # type: ignore[no-any-return]

    def series(self, look: Look) -> Series:
        with quiet():
            return _JudgedSeries(self, look)

    def chart_row(self, found: Moments) -> tuple[str, Row]:
        """Return the unit of the finding's series, and its one row."""
        scale = self.mean_scale
        noise = scale.width * max(math.sqrt(found.variance / found.trials), 1 / found.trials)
        return "mean", (self.mean_noun, scale.value(found.mean), scale.value(self.healthy), noise)


@dataclass(frozen=True)
class BettingKind(TrialKind):
    """A claim that is tested by betting, which assumes nothing but bounds and independence."""

    def bets(self, effect: float) -> Bets:
        broken = max(self.healthy - effect / self.mean_scale.width, 0)
        return Bets(self.healthy, broken, self.healthy)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        def most(effect: float, level: float, miss: float) -> float:
            return self.bets(effect).most_trials(level, miss)

        return each(most, effect, level, CAP_SHARE * (1 - power))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        if self.promised:
            return np.full_like(n, self.promised)
        return 1 - each(lambda e, *rest: self.bets(e).miss_chance(*rest), effect, n, level)

    def expected(self, effect: Floats, n: Floats, level: Floats, power: Floats) -> Floats:
        return np.minimum(each(lambda e, p: self.bets(e).mean_trials(p), effect, power), n)

    def rule(self, look: Look) -> StoppingRule:
        bets = self.bets(look.effect or self.largest_effect)
        return BettingTest(bets, stopping_level(look), look.power)


class _JudgedSeries(Series):
    """The trials of one look, whose scores go to the kind's stopping rule."""

    def __init__(self, kind: TrialKind, look: Look):
        self._kind, self._rule = kind, kind.rule(look)
        most, stops = look.n or 0, self._rule.add
        super().__init__(look.streams, look.stream, most, kind.outcomes(), stops, kind.service)

    def result(self) -> Result:
        with quiet():
            pvalue = self._rule.pvalue
        return Result(
            pvalue,
            self._finding if self.outcomes.count else None,
            label="the trials",
            trials=self.trials(),
            remark=self.remark(),
            notes=self.notes(),
        )

    def replay_n(self) -> int | None:
        if not self._kind.stops_early:
            return None
        # A call that raised was not counted.
        count = self.outcomes.count
        return count if self.is_decided else min(count + self.batch, self.most)

    def _finding(self) -> Finding:
        kind, outcomes, scale = self._kind, self.outcomes, self._kind.mean_scale
        found = moments_of(outcomes)
        least, most = found.interval(0.95)
        if self._rule.pvalue <= 0.025:
            # The interval sees only the moments, and the test may have ruled out more.
            most = min(most, kind.healthy)
        low, high = sorted(map(scale.value, (least, most)))
        facts = [f"estimate {scale.value(found.mean):.4g}, 95% interval [{low:.4g}, {high:.4g}]"]
        facts += self.worst_lines(kind.healthy)
        unit, row = kind.chart_row(found)
        summary = outcomes.summary(found.mean, found.trials)
        return Finding(
            headline=f"{kind.fault()}: {summary}; {kind.claim()}.",
            facts=facts,
            unit=unit,
            series=[row],
            traceback=outcomes.traceback(),
        )


def moments_of(outcomes: TrialOutcomes) -> Moments:
    return Moments.of_sums(outcomes.count, outcomes.total, outcomes.squares)


def read_power(arguments: Arguments) -> float:
    return arguments.number("power", OPEN_UNIT) or arguments.settings.power


def read_promise(arguments: Arguments) -> float | None:
    """Return the power to stop early with, or None if `n=` makes every trial run."""
    return None if "n" in arguments else read_power(arguments)


def stopping_level(look: Look) -> float:
    """Return the level at which to stop. That is 0, so never, where every trial must run."""
    return 0.0 if look.pinned or look.fixed_n else look.level


def each(formula: Callable[..., float], *columns: Floats) -> Floats:
    """Return the answer of a formula of plain numbers, for each row of the columns."""
    return np.array([formula(*row) for row in np.transpose(columns).tolist()], float)
