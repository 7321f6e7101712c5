"""Running the trials of a `repeated` test."""

from collections.abc import Callable, Iterator

from ...model.evidence import RateResult
from ...stats.streams import MAIN_STREAM, Streams
from ..check import Accumulator, Procedure
from .outcomes import Passes
from .repeated import RateClaim
from .series import Series


class RateProof(Series, Procedure):
    """Counts the passes of a `repeated` test, and sees whether they prove its claim."""

    def __init__(self, claim: RateClaim, streams: Streams):
        self._claim, self._passes, self._needed = claim, Passes(), 0
        super().__init__(streams, MAIN_STREAM, claim.times, self._passes, self._ends)

    def checks(self, is_fixed: Callable[[], bool]) -> Iterator[Accumulator]:
        self._needed = self._claim.passes_needed()
        # With a threshold of 0, no trial is needed.
        self.stopped = self._ends(1.0)
        yield self

    def _proved(self) -> bool:
        return self._passes.passes >= self._needed

    def _hopeless(self) -> bool:
        return self._passes.count - self._passes.passes > self.most - self._needed

    def _ends(self, score: float) -> bool:
        if score:
            return self._claim.stops_if_proved and self._proved()
        return self._claim.stops_if_hopeless and self._hopeless()

    @property
    def is_decided(self) -> bool:
        return self._proved() or self._hopeless()

    def conclude(self) -> RateResult:
        claim, passes, proved = self._claim, self._passes, self._proved()
        # The interval's formula does not hold for a count that stopped because of its value.
        interval = claim.interval(passes.passes, self.most) if passes.count == self.most else None
        traceback = "" if proved else passes.traceback()
        trials = passes.trials(self.retries)
        return RateResult(
            proved, trials, self._needed, claim.claim(), interval, traceback, self.notes()
        )

    def conclude_early(self) -> RateResult | None:
        return self.conclude() if self._hopeless() else None
