"""Counting the passes of a test whose body is one trial."""

from collections.abc import Hashable

from ...errors import Problem, shown
from ...model.evidence import Trials
from ..check import Accumulator, Call
from .failures import FailedTrial, Failures


class PassCount(Accumulator):
    """Asks for up to `most` trials, and counts those that pass."""

    def __init__(self, stream: Hashable, most: int, enough_passes: int | None = None):
        self._call = Call(stream, is_trial=True)
        self.most, self._enough_passes = most, enough_passes
        self.count = self.passes = 0
        self.failures = Failures()

    def next_call(self) -> Call | None:
        return self._call if self.count < self.most and self.passes != self._enough_passes else None

    def add(self, returned: object) -> None:
        if returned is None:
            self.passes += 1
        elif isinstance(returned, FailedTrial):
            self.failures.add(returned)
        else:
            raise Problem(
                f"a trial returned {shown(returned)}, which would count as a pass; "
                "use assert, and return nothing"
            )
        self.count += 1

    @property
    def passes_at_best(self) -> int:
        """If every trial that has not run were to pass."""
        return self.passes + self.most - self.count

    def trials(self) -> Trials:
        failures = self.failures.commonest()
        return Trials(count=self.count, passes=self.passes, retries=0, failures=failures)

    def progress(self) -> str:
        return f"{self.count:,}/{self.most:,} trials"
