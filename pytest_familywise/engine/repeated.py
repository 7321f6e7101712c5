"""Running the trials of a `repeated` test."""

from ..kinds.trials.outcomes import Passes
from ..kinds.trials.repeated import RateClaim
from ..kinds.trials.series import Series
from ..stats.streams import MAIN_STREAM, Streams
from .evidence import RateResult
from .procedure import Harness, Procedure, Steps


class RateProof(Series, Procedure):
    """Counts the passes of a `repeated` test, and sees whether they prove its claim."""

    def __init__(self, claim: RateClaim, streams: Streams, harness: Harness):
        self._claim, self._passes, self._needed = claim, Passes(), 0
        super().__init__(streams, MAIN_STREAM, claim.times, self._passes, self._ends)

    def steps(self) -> Steps[None]:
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
