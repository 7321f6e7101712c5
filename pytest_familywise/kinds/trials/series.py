"""The trials of one look, whatever they return and whatever stops them."""

from collections.abc import Callable, Hashable

from ...stats.streams import Streams
from ..look import Call
from .cases import Cases
from .outcomes import Outcomes
from .service import Service


class Series:
    """Asks for up to `most` trials, and gives each score to `stops`, until that returns True.

    Calls may be taken ahead of their outcomes, which must then be added in the same order.
    """

    def __init__(
        self,
        streams: Streams,
        stream: Hashable,
        most: int,
        outcomes: Outcomes,
        stops: Callable[[float], bool],
        service: Service | None = None,
    ):
        self.most, self.outcomes, self.service = most, outcomes, service
        self._stops = stops
        self._call = Call(stream, is_trial=outcomes.counts_assertions)
        self.cases: Cases | None = None
        if service and service.cases is not None:
            self.cases = Cases(service.cases, streams.entropy((stream, "cases")))
        self._started = 0
        # Calls that gave no answer, and were made again.
        self.retries = 0
        self.stopped = False

    def next_call(self) -> Call | None:
        if self.stopped or self._started == self.most:
            return None
        self._started += 1
        if not self.service:
            return self._call
        arguments = {"case": self.cases.draw()} if self.cases else {}
        return Call((self._call.stream, self._started), None, arguments, self._call.is_trial)

    def add(self, returned: object) -> None:
        score = self.outcomes.add(returned, self.cases)
        if self.cases:
            self.cases.add(score)
        self.stopped = self._stops(score)

    @property
    def is_decided(self) -> bool:
        """Whether the trials that are left could not change the verdict."""
        return self.stopped or self.outcomes.count == self.most

    def notes(self) -> tuple[str, ...]:
        note = "gave the very same output in every trial; a cache may be answering"
        return (note,) if self.outcomes.looks_cached() else ()

    def replay_n(self) -> int | None:
        """The n that takes a replay as far as this got, if that is not the look's."""
        return None

    def progress(self) -> str:
        return f"{self.outcomes.count:,}/{self.most:,} trials"
