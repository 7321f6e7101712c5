"""The procedure of a `repeated` test, which is one series of trials."""

from ..contract.trials.outcomes import Passes
from ..contract.trials.series import Series
from ..kinds.repeated import RateClaim
from ..stats.streams import MAIN_STREAM, Streams
from .evidence import Evidence, rate_evidence
from .procedure import Harness, Procedure, Steps


class RateProof(Series, Procedure):
    """Counts the passes of a `repeated` test, and sees whether they prove its claim."""

    def __init__(self, claim: RateClaim, streams: Streams, harness: Harness):
        self._claim, self._needed = claim, 0
        super().__init__(streams, MAIN_STREAM, claim.times, Passes(), self._ends)

    def steps(self) -> Steps[None]:
        self._needed = self._claim.passes_needed()
        # With a threshold of 0, no trial is needed.
        self.stopped = self._ends(1.0)
        yield self

    def _proved(self) -> bool:
        return self.outcomes.total >= self._needed

    def _hopeless(self) -> bool:
        return self.outcomes.count - self.outcomes.total > self.most - self._needed

    def _ends(self, score: float) -> bool:
        if score:
            return self._claim.stops_if_proved and self._proved()
        return self._claim.stops_if_hopeless and self._hopeless()

    @property
    def is_decided(self) -> bool:
        return self._proved() or self._hopeless()

    def conclude(self) -> Evidence:
        claim, outcomes, proved = self._claim, self.outcomes, self._proved()
        # The interval's formula does not hold for a count that stopped because of its value.
        is_whole = outcomes.count == self.most
        interval = claim.interval(round(outcomes.total), self.most) if is_whole else None
        notes = self.notes()
        if self.skips:
            notes += (f"left out the trials that skipped or xfailed ({self.remark()})",)
        evidence = rate_evidence(self.trials(), claim.words, self._needed, proved, interval)
        if evidence.finding:
            evidence.finding["traceback"] = outcomes.traceback()
        return evidence._replace(notes=notes)

    def conclude_early(self) -> Evidence | None:
        return self.conclude() if self._hopeless() else None
