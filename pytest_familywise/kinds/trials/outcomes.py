"""Reading what a trial gave, as a score from 0 (the worst) to 1 (the best)."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from ...errors import Problem, shown
from ..result import Trials
from .cases import Cases
from .failures import FailedTrial, Failures

# So many equal outputs in a row are worth a note.
LONG_TEST = 12


class Outcomes(ABC):
    """The outcomes of one test's trials, in constant memory."""

    # Whether a failed assertion is one failed trial, and not the end of the test.
    counts_assertions: ClassVar[bool] = False

    def __init__(self) -> None:
        self.count = 0

    @abstractmethod
    def add(self, returned: Any, cases: Cases | None) -> float:
        """The trial's score. Raises Problem if the value is unusable."""

    @abstractmethod
    def sums(self) -> tuple[float, float]:
        """Of the scores, and of their squares."""

    @abstractmethod
    def looks_cached(self) -> bool:
        """Whether a long test gave the very same output each time."""

    @abstractmethod
    def summary(self, mean: float, count: int) -> str:
        """Some trials in words, from their mean score."""

    def trials(self, retries: int) -> Trials:
        return Trials(count=self.count, passes=None, retries=retries, failures=[])

    def worst(self, below: float) -> list[str]:
        """A line for each of the worst trials, of those whose score is under `below`."""
        return []

    def traceback(self) -> str:
        return ""


class Passes(Outcomes):
    """Trials that assert, and return nothing."""

    counts_assertions = True

    def __init__(self) -> None:
        super().__init__()
        self.passes = 0
        self._failures = Failures()
        self._messages: set[str] = set()

    def add(self, returned: object, cases: Cases | None) -> float:
        if returned is None:
            self.count += 1
            self.passes += 1
            return 1.0
        if not isinstance(returned, FailedTrial):
            raise Problem(
                f"a trial returned {shown(returned)}, which would count as a pass; "
                "use assert, and return nothing"
            )
        self.count += 1
        self._failures.add(returned)
        if len(self._messages) < 2:
            self._messages.add(str(returned.error))
        return 0.0

    def sums(self) -> tuple[float, float]:
        return self.passes, self.passes

    def looks_cached(self) -> bool:
        # A trial that passes shows us no output.
        return self.count >= LONG_TEST and not self.passes and len(self._messages) == 1

    def summary(self, mean: float, count: int) -> str:
        return f"{round(mean * count):,} of {count:,} trials passed"

    def trials(self, retries: int) -> Trials:
        failures = self._failures.commonest()
        return Trials(count=self.count, passes=self.passes, retries=retries, failures=failures)

    def traceback(self) -> str:
        return self._failures.traceback()
