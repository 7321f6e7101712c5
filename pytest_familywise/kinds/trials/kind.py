"""What the kinds whose body is one trial have in common."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np

from ...stats.bisection import Floats
from ...stats.quiet import quiet
from ...stats.trials.moments import Moments
from ..arguments import OPEN_UNIT, Arguments
from ..base import Kind
from ..finding import Finding, Row
from ..look import Look
from ..result import Result
from .outcomes import Outcomes
from .scores import Scale
from .series import Series
from .service import Service

_ABOUT_REPLAY = (
    "a live service gives new answers, and the replay is too short to judge them: "
    "to check a fix, run the test as usual"
)


class Test(Protocol):
    """A statistical test that takes one score at a time."""

    def add(self, score: float) -> bool:
        """Whether to stop."""

    @property
    def pvalue(self) -> float:
        """Valid at any point."""


@dataclass(frozen=True)
class TrialKind(Kind):
    """A claim about the mean score of a test's trials."""

    takes_n = False
    # Whether the trials end by themselves, at n or before, and so need no early looks.
    stops_early: ClassVar[bool] = False
    # Such as "pass rate".
    mean_noun: ClassVar[str]

    service: Service | None = field(compare=False, repr=False)

    @property
    def passes(self) -> tuple[str, ...]:
        """The parameters that each call gives the test."""
        return ("case",) if self.service and self.service.cases is not None else ()

    @property
    def mean_scale(self) -> Scale:
        """In which the claim and the effect are stated."""
        return Scale()

    @property
    @abstractmethod
    def healthy(self) -> float:
        """The claim, as a mean score."""

    @abstractmethod
    def claim(self) -> str:
        """Such as "healthy code passes at least 95%"."""

    @abstractmethod
    def outcomes(self) -> Outcomes: ...

    @abstractmethod
    def test(self, look: Look) -> Test: ...

    def expected(self, effect: Floats, n: Floats, level: Floats, power: Floats) -> Floats:
        """If it stops early: the mean number of trials on healthy code."""
        return n

    def judge(self, returned: Any, look: Look) -> Result:
        return returned.result()  # type: ignore[no-any-return]

    def series(self, look: Look) -> Series:
        with quiet():
            return TrialCheck(self, look, self.test(look))

    def chart_row(self, found: Moments) -> tuple[str, Row]:
        """The unit of the finding's series, and its one row."""
        scale = self.mean_scale
        noise = scale.width * max(math.sqrt(found.variance / found.trials), 1 / found.trials)
        return "mean", (self.mean_noun, scale.value(found.mean), scale.value(self.healthy), noise)


class TrialCheck(Series):
    """Feeds a kind's trials to its test."""

    def __init__(self, kind: TrialKind, look: Look, test: Test):
        most = look.n or 0
        super().__init__(look.streams, look.stream, most, kind.outcomes(), test.add, kind.service)
        self._kind, self._test = kind, test

    def result(self) -> Result:
        with quiet():
            pvalue = self._test.pvalue
        return Result(
            pvalue,
            self._finding if self.outcomes.count else None,
            label="the trials",
            trials=self.outcomes.trials(self.retries),
            remark=f"retries={self.retries:,}" if self.retries else "",
            notes=self.notes(),
        )

    def replay_n(self) -> int | None:
        # A trial that raised was not counted.
        return self.outcomes.count + (not self.is_decided) if self._kind.stops_early else None

    def _finding(self) -> Finding:
        kind, outcomes, scale = self._kind, self.outcomes, self._kind.mean_scale
        found = Moments.of_sums(outcomes.count, *outcomes.sums())
        least, most = found.interval(0.95)
        # The interval sees only the moments, and the test may have ruled out more.
        most = min(most, kind.healthy) if self._test.pvalue <= 0.025 else most
        low, high = sorted(map(scale.value, (least, most)))
        estimate = f"estimate {scale.value(found.mean):.4g}"
        facts = [f"{estimate}, 95% interval [{low:.4g}, {high:.4g}]"]
        cases = list(self.cases.worst(kind.healthy, outcomes.summary)) if self.cases else []
        for title, lines in (("cases", cases), ("trials", outcomes.worst(kind.healthy))):
            facts += [f"worst {title}:", *(f"  {line}" for line in lines)] if lines else []
        if kind.stops_early:
            facts.append(_ABOUT_REPLAY)
        unit, row = kind.chart_row(found)
        return Finding(
            headline=f"{outcomes.summary(found.mean, found.trials)}; {kind.claim()}.",
            facts=facts,
            unit=unit,
            series=[row],
            traceback=outcomes.traceback(),
        )


def read_power(arguments: Arguments) -> float:
    return arguments.number("power", OPEN_UNIT) or arguments.settings.power


def stopping_level(look: Look) -> float:
    """0, at which no test stops, where every trial must run."""
    return 0.0 if look.pinned or look.fixed_n else look.level


def each(formula: Callable[..., float], *columns: Floats) -> Floats:
    """A formula of plain numbers, for each question."""
    return np.array([formula(*row) for row in np.transpose(columns).tolist()], float)
