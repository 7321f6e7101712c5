"""A series of trials: which calls it wants made, and what their outcomes add up to."""

import heapq
import random
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...errors import shown
from ...stats.streams import Streams
from ..arguments import Argument, Arguments
from ..look import Call
from ..result import Trials
from .outcomes import LISTED, TrialOutcomes

SERVICE_ARGUMENTS = (
    Argument("cases", stand_in=lambda arguments: [None]),
    Argument("batch"),
    Argument("concurrency"),
    Argument("retry_on", own_parameters=0),
)
_MOST_CONCURRENT = 1024


# The planner lets equal kinds stand for each other, and cases cannot be compared.
@dataclass(frozen=True, eq=False)
class Service:
    """How the calls of a test are made. With any of these arguments, each has its own stream."""

    cases: Sequence[Any] | None = None
    # The most trials in one call. None if a call is one trial.
    batch: int | None = None
    concurrency: int = 1
    retry_on: tuple[type[Exception], ...] = ()

    @property
    def passes(self) -> tuple[str, ...]:
        """The parameters that the test must take."""
        if self.cases is None:
            return ("n",) if self.batch else ()
        return ("cases",) if self.batch else ("case",)


def read_service(arguments: Arguments) -> Service | None:
    """Return what `cases=`, `batch=`, `concurrency=` and `retry_on=` say, if any is given."""
    if not any(each.name in arguments for each in SERVICE_ARGUMENTS):
        return None
    concurrency = arguments.integer("concurrency") or 1
    if concurrency > _MOST_CONCURRENT:
        arguments.refuse_value("concurrency", f"{_MOST_CONCURRENT:,} at most")
    batch = arguments.integer("batch")
    return Service(_read_cases(arguments), batch, concurrency, _read_retry_on(arguments))


def _read_cases(arguments: Arguments) -> Any:
    cases = arguments.given.get("cases")
    if cases is None:
        return None
    # A set's order changes from run to run, and pandas would look up labels, not positions.
    by_position = hasattr(cases, "__getitem__") and not hasattr(cases, "iloc")
    if by_position and not isinstance(cases, str | bytes | Mapping) and _length(cases):
        return cases
    arguments.refuse_value("cases", "a list, tuple or other sequence, with at least one case")
    return None


def _length(cases: Any) -> int:
    try:
        return len(cases)
    except (TypeError, OverflowError):
        return 0


def _read_retry_on(arguments: Arguments) -> tuple[type[Exception], ...]:
    given = arguments.given.get("retry_on", ())
    types = tuple(given) if isinstance(given, tuple | list) else (given,)
    if not all(isinstance(each, type) and issubclass(each, Exception) for each in types):
        arguments.refuse_value("retry_on", "a subclass of Exception, or a tuple of them")
    elif any(issubclass(each, AssertionError) for each in types):
        arguments.refuse(
            "retry_on= names an AssertionError, but a failed assertion is never retried; "
            'name the exceptions that mean "no answer"'
        )
    return types


class Series:
    """Asks for up to `most` trials, and gives each score to `stops` until that returns True.

    Calls may be started ahead of their outcomes, which must then be handed in in the same order.
    """

    def __init__(
        self,
        streams: Streams,
        stream: Hashable,
        most: int,
        outcomes: TrialOutcomes,
        stops: Callable[[float], bool],
        service: Service | None = None,
    ):
        self.most, self.outcomes, self._stops = most, outcomes, stops
        self.service, self._has_own_streams = service or Service(), service is not None
        self.batch = self.service.batch or 1
        self._call = Call(stream, is_trial=outcomes.counts_assertions and not self.service.batch)
        self._calls, self._unasked = 0, most
        # The sizes of skipped calls. They are made up for last, so that timing changes no call.
        self._owed: deque[int] = deque()
        # For each call whose outcome is still to come, the position of each trial's case.
        self._waiting: deque[Sequence[int | None]] = deque()
        self._random = random.Random(streams.entropy((stream, "cases")))
        self._shuffler = random.Random(streams.entropy((stream, "order")))
        self._case_counts: Counter[int] = Counter()
        self._case_totals: defaultdict[int, float] = defaultdict(float)
        # Calls that gave no answer and were made again, and trials that were left out.
        self.retries = self.skips = 0
        # The fixtures that kept the trials from overlapping, if any.
        self.shared_fixtures = ""
        self.stopped = False

    def next_size(self) -> int:
        """Take the number of trials for the next call off those that are wanted; 0 if none is."""
        if self._unasked:
            size = self.batch if self.batch < self._unasked else self._unasked
            self._unasked -= size
            return size
        return self._owed.popleft() if self._owed else 0

    def start(self, size: int) -> Call:
        """Return the call that makes so many trials."""
        if not self._has_own_streams:
            return self._call
        self._calls += 1
        cases = self.service.cases
        arguments: dict[str, object]
        if cases is None:
            self._waiting.append([None] * size)
            arguments = {"n": size} if self.service.batch else {}
        else:
            positions = [self._random.randrange(len(cases)) for _ in range(size)]
            self._waiting.append(positions)
            drawn = [cases[position] for position in positions]
            arguments = {"cases": drawn} if self.service.batch else {"case": drawn[0]}
        stream = self._call.stream, self._calls
        return Call(stream, size, arguments, self._call.is_trial)

    def add(self, returned: object) -> None:
        """Count what the oldest call returned. A batch counts whole. Raises Problem."""
        if not self._has_own_streams:
            self.stopped = self._stops(self.outcomes.add(returned, None))
            return
        cases = self._waiting.popleft()
        each = self.outcomes.split(returned, len(cases)) if self.service.batch else [returned]
        scores = []
        for outcome, case in zip(each, cases, strict=True):
            scores.append(self.outcomes.add(outcome, case))
            if case is not None:
                self._case_counts[case] += 1
                self._case_totals[case] += scores[-1]
        # A stopping rule needs the scores in random order, and a batch may have its passes first.
        # Sorting before the shuffle leaves the order that they came in with no say at all.
        scores.sort()
        self._shuffler.shuffle(scores)
        for score in scores:
            self.stopped |= self._stops(score)

    def leave_out(self) -> None:
        """Count the oldest call as skipped, and ask for another in its place."""
        size = len(self._waiting.popleft()) if self._has_own_streams else 1
        self.skips += size
        self._owed.append(size)

    @property
    def is_decided(self) -> bool:
        """Whether the trials that are left could not change the verdict."""
        return self.stopped or self.outcomes.count == self.most

    def trials(self) -> Trials:
        outcomes = self.outcomes
        return Trials(
            count=outcomes.count,
            passes=round(outcomes.total) if outcomes.counts_assertions else None,
            retries=self.retries,
            skips=self.skips,
            failures=outcomes.failures(),
        )

    def worst_lines(self, below: float) -> list[str]:
        """Return lines on the worst cases and trials, of those that scored under `below`."""
        counts, cases = self._case_counts, self.service.cases
        means = {case: self._case_totals[case] / count for case, count in counts.items()}
        poor = [case for case, mean in means.items() if mean < below]
        lines = ["worst cases:"] if poor else []
        for case in heapq.nsmallest(LISTED, poor, key=lambda c: (means[c], -counts[c], c)):
            assert cases is not None
            summary = self.outcomes.summary(means[case], counts[case])
            lines.append(f"  {summary}: cases[{case}] = {shown(cases[case])}")
        worst = self.outcomes.worst(below)
        lines += ["worst trials:"] if worst else []
        for words, position in worst:
            if cases is not None and position is not None:
                words += f", for case {shown(cases[position])}"
            lines.append(f"  {words}")
        return lines

    def remark(self) -> str:
        """Return the counts of the calls that are not among the trials."""
        counts = {"retries": self.retries, "skipped": self.skips}
        return " ".join(f"{name}={count:,}" for name, count in counts.items() if count)

    def notes(self) -> tuple[str, ...]:
        """Return remarks for the summary. Each continues a sentence that starts with the test."""
        notes = []
        if self.outcomes.are_suspiciously_alike():
            notes.append("gave the very same output in every trial; a cache may be answering")
        if self.shared_fixtures:
            notes.append(
                f"ran one trial at a time, since it takes {self.shared_fixtures}, which is shared "
                "by the whole process; use that in a fixture to let the trials overlap"
            )
        return tuple(notes)

    def replay_n(self) -> int | None:
        """Return the n that takes a replay as far as this got, if that is not the look's."""
        return None

    def progress(self) -> str:
        return f"{self.outcomes.count:,}/{self.most:,} trials"
