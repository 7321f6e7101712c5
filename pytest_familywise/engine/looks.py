"""The calls that test one claim: looks with a growing n, and then repeats of a failure.

A look goes on to the next, larger one only while the test looks suspicious (schedules.py). A look
whose draws fall short is made again with the n that would do. If the last look reaches its level,
the test is called on fresh draws until it is convicted or cleared (repeats.py).
"""

import math
from collections.abc import Hashable, Iterator, Mapping

from ..contract.kind import Safeguard
from ..contract.look import Call, Look
from ..contract.result import Checked, Result, combined
from ..contract.samples import EARLY_SHARE, SampleKind
from ..contract.trials.kind import TrialKind
from ..contract.trials.series import Series
from ..errors import CannotFail, Problem, TooFew, Unrepeatable, check_limit
from ..kinds.pvalue import PValueKind
from ..settings import Settings
from ..stats.streams import MAIN_STREAM, Streams
from .evidence import Standing
from .planner import PlannedClaim
from .procedure import Ending, Harness, Steps
from .recorded import Recorded
from .repeats import Repeats, is_overwhelming

_ONLY_ONCE = "looked suspicious, but cannot be called again to confirm that"
_FURTHER_CALL = "this was a further call, since the one before looked suspicious"


class LookSequence:
    """Takes the planned looks at one claim, and keeps what they showed."""

    def __init__(
        self,
        planned: PlannedClaim,
        settings: Settings,
        streams: Streams,
        harness: Harness,
        recorded: Recorded,
        point: Mapping[str, object] = {},
        point_name: Hashable = None,
    ):
        """In a search, each call also gets the values of `point`, and streams of that point's."""
        self.planned, self.plan, self.kind = planned, planned.plan, planned.kind
        self._settings, self._streams, self._harness = settings, streams, harness
        self._recorded, self._point, self._point_name = recorded, point, point_name
        self._sizes: list[int | None] = list(self.plan.sizes) or [None]
        self._last = len(self._sizes) - 1
        self._checks = planned.request.claim.checks
        # Why the draws need a larger n than was planned, if they may.
        self.why_larger = ""
        # The n and the stream of each call that a replay must make.
        self.calls: list[tuple[int | None, Hashable]] = []
        # How many calls, and how many samples or trials, there have been in all.
        self.call_count = self.spent = 0
        # The n and p of each look, and the result and the index of the latest.
        self.taken: list[tuple[int | None, float | None]] = []
        self.latest: Result | None = None
        self._index = self._last
        self.series: Series | None = None
        self.repeats: Repeats | None = None
        # What the calls of a look that has several have returned so far.
        self._gathered: list[object] = []
        # What the latest call recorded, and what an earlier one did that later ones leave out.
        self._last_recorded: Result | None = None
        self._one_off: Result | None = None
        # A skip that waits until what the test had shown is settled.
        self._skip: BaseException | None = None
        self._runs_once = self.plan.once
        # Set if a look of the sequential sizing cleared the test.
        self.cleared_above: float | None = None
        self.notes: tuple[str, ...] = ()

    def look(self, index: int, stream: Hashable = None) -> Look:
        plan = self.plan
        if stream is None:
            stream = self._stream(index)
        return Look(
            self._sizes[index],
            self._bar(index) / self._checks,
            self._streams,
            stream if self._point_name is None else (self._point_name, stream),
            effect=plan.effect,
            power=plan.power,
            fixed_n=plan.fixed_n,
            pinned=plan.pinned,
            checks=plan.spec["checks"],
            strict_level=plan.strict_level,
        )

    def _stream(self, index: int) -> Hashable:
        return MAIN_STREAM if index == self.plan.main_look else index + 1

    def _bar(self, index: int) -> float:
        return (*self.plan.clear_above, self.plan.lone_level)[index]

    # What the calls add up to.

    @property
    def standing(self) -> Standing:
        latest, plan = self.latest, self.plan
        is_strict = self.kind.safeguard is Safeguard.STRICT and not plan.once
        if self.repeats and self.repeats.standing not in (None, Standing.UNREPEATED):
            return self.repeats.standing
        if self.cleared_above:
            return Standing.CLEARED
        if not latest or (not is_strict and (self._runs_once or self._harness.is_fixed())):
            return Standing.ONCE
        if is_overwhelming(latest, plan):
            return Standing.OVERWHELMING
        if latest.pvalue <= plan.strict_level:
            # The test raised before its failure could be repeated.
            return Standing.ONCE
        return Standing.CLEARED if is_strict else Standing.UNREPEATED

    @property
    def result(self) -> Result | None:
        """The latest look's result, with the p-value that is to enter Holm's procedure."""
        latest, standing = self.latest, self.standing
        if latest and standing is Standing.CLEARED:
            return latest._replace(smallest=1.0)
        repeats = self.repeats
        if latest and repeats and standing.is_convicted and latest.pvalue > self.plan.lone_level:
            # Repeats have reached a level that the look alone did not. The margin keeps the
            # products with its checks, and with a search's points, from rounding up.
            pvalue = min(repeats.pvalue, 0.999 * self.plan.strict_level)
            together = f"{len(repeats.pvalues) + 1:,} calls together"
            return latest._replace(
                smallest=pvalue / latest.checks, label=together, remark=f"p is that of {together}"
            )
        return latest

    # The calls.

    def steps(self) -> Steps[None]:
        """Call the test until it is cleared, convicted, or left to Holm's procedure."""
        yield from self._take_looks()
        if self.latest and self._may_repeat(self.latest):
            yield from self._repeat(self.latest)
        self.raise_skip()

    def raise_skip(self) -> None:
        """Raise the skip of any call, which has waited for what the test had shown to be judged."""
        if self._skip:
            raise self._skip

    def _take_looks(self) -> Steps[None]:
        for index in range(self._last + 1):
            if self._harness.is_fixed() and index != self.plan.main_look:
                continue
            if self.plan.confirms and index:
                yield from self._unless_once(self.take(index))
            else:
                yield from self.take(index)
            if index < self._last and self._decides(index):
                return

    def _decides(self, index: int) -> bool:
        """Whether an early look has cleared the test, or convicted it beyond doubt."""
        result = self.latest
        if result is None:
            # A p-value that comes only from tearDown is too late to be confirmed.
            return self.plan.confirms
        early_level = EARLY_SHARE * self.plan.lone_level / self._last
        if result.pvalue <= early_level and is_overwhelming(result, self.plan):
            return True
        # Only the last look can tell whether more samples would make up for a shortfall.
        if result.pvalue <= self._bar(index) or result.unmet(self.plan.lone_level, self.plan.power):
            return False
        if not self.plan.confirms:
            self.cleared_above = self._bar(index)
        return True

    def _may_repeat(self, result: Result) -> bool:
        if self._runs_once or self._harness.is_fixed() or is_overwhelming(result, self.plan):
            return False
        return self.kind.safeguard is Safeguard.REPEAT

    def _repeat(self, first: Result) -> Steps[None]:
        """Call the test again at its last n. A replay needs none of these calls listed."""
        repeats = self.repeats = Repeats(first, self.plan, self._harness.draws_afresh())

        def one_more(number: int) -> Steps[None]:
            result = yield from self._draw(self._index, ("repeat", number))
            repeats.add(result)
            if result and self.latest:
                # A draw that could show nothing must not clear the test.
                self.latest = self.latest.with_shortfalls_of(result)

        calls, number = list(self.calls), 0
        while not (repeats.standing or self._runs_once):
            number += 1
            yield from self._unless_once(one_more(number))
        self.calls = calls

    def _unless_once(self, further_call: Steps[None]) -> Steps[None]:
        """Make a further call. If the body can run only once, let what it has shown stand."""
        first, calls = self.latest, list(self.calls)
        try:
            yield from further_call
            return
        except TooFew:
            recorded = self._recorded.close_look()
        except Unrepeatable as problem:
            raise type(problem)(*problem.args, _FURTHER_CALL) from None
        except Problem:
            raise
        except BaseException as error:
            if self.series or self._harness.ending(error) not in (Ending.FAILED, Ending.ERROR):
                raise
            recorded, failed_calls = self._recorded.close_look(), list(self.calls)
            if (yield from self._first_call_still_works()):
                # A replay of a repeat lists the look, and finds the repeat by itself.
                self.calls = calls if self.repeats else failed_calls
                raise
        self._recorded.forget_look()
        self._runs_once, self.calls, self.notes = True, calls, (*self.notes, _ONLY_ONCE)
        if first and recorded and recorded.pvalue < first.pvalue:
            self.latest = combined(first, recorded)

    def _first_call_still_works(self) -> Steps[bool]:
        """If the first call now fails too, the only fault is in being called again."""
        try:
            self._recorded.forget_look()
            yield from self._call(0, None)
        except BaseException as error:
            if self._harness.ending(error) is Ending.STOP:
                raise
            return False
        return True

    def call_without_claim(self) -> Steps[None]:
        """Give the test the chance to skip a point of a search whose claim cannot be read."""
        yield from self._returned(self._open(0, None))

    def take(self, index: int, stream: Hashable = None) -> Steps[None]:
        """Take one look, on its own stream or on another, as calibration does."""
        if stream is not None:
            self._last_recorded = self._one_off = None
        calls = list(self.calls)
        result = yield from self._draw(index, stream)
        if result is None and self._skip:
            self.calls = calls
        else:
            self._index = index
            self._end_look(self._sizes[index], result)

    def _draw(self, index: int, stream: Hashable) -> Steps[Result | None]:
        """Call the test, and again on the same stream for as long as its draws need a larger n."""
        self._grow(index, None)
        while True:
            result = yield from self._call(index, stream)
            if self._harness.is_fixed() and index < self.plan.main_look:
                # The body has just fetched a fixture, which was built for the main look.
                self._recorded.keep_look_as_outside()
                self._last_recorded = result = None
            if not result or not self._grow(index, result):
                break
            self.notes = (f"was called again with a larger n: {self.why_larger}",)
        if result and (self.plan.pinned or not (self.plan.fixed_n or self._harness.is_fixed())):
            # Data that follow n have had it raised for them, and a replay has no choice.
            unmet = (each for each in result.shortfalls if each.drawn != self._sizes[index])
            result = result._replace(shortfalls=tuple(unmet))
        return combined(result, self._one_off._replace(shortfalls=())) if self._one_off else result

    def _open(self, index: int, stream: Hashable) -> Look:
        look = self.look(index, stream)
        self.calls.append((look.n, self._stream(index)))
        self.call_count += 1
        self._recorded.open_look(look)
        return look

    def _call(self, index: int, stream: Hashable) -> Steps[Result | None]:
        look = self._open(index, stream)
        try:
            returned = yield from self._returned(look)
            # A test that returns a generator runs as it is judged.
            result = self._judge(returned, look)
        except BaseException as error:
            has_shown = bool(self.latest or self._recorded.in_look) and not self.series
            if not has_shown or not self._harness.ending(error).is_skip:
                raise
            self._skip = error
            return self._judge(None, look)
        has_data = returned is not None or self._recorded.has_markers_claim
        if not (has_data or isinstance(self.kind, PValueKind)):
            raise Problem(self.kind.nothing_returned(look.n))
        return result

    def _returned(self, look: Look) -> Steps[object]:
        """Return what the body gives for a look: a value, a list of values, or a series."""
        if isinstance(self.kind, TrialKind):
            self.series = series = self.kind.series(look)
            try:
                return (yield series)
            finally:
                self.spent += series.outcomes.count
        self.spent += look.n or 0
        if self.kind.calls_per_look == 1:
            return (yield Call(look.stream, look.n, self._point))
        self._gathered = []
        for number in range(self.kind.calls_per_look):
            self._gathered.append((yield Call((look.stream, number), look.n, self._point)))
        return self._gathered

    def _judge(self, returned: object, look: Look) -> Result | None:
        own = None
        if isinstance(returned, Checked):
            if isinstance(self.kind, SampleKind) and look.n and (returned.n or 0) < look.n:
                raise TooFew(f"check() had {returned.n or 0:,} samples; give it n={look.n:,}")
            own = returned.result
        elif returned is not None:
            own = self.kind.judge(returned, look)
        recorded, before = self._recorded.close_look(), self._last_recorded
        if before and before.checks > (recorded.checks if recorded else 0) and not self._skip:
            # A lazy fixture or a cached helper records only once, and that must still count.
            self._one_off = combined(self._one_off, before)
        self._last_recorded = recorded
        return combined(recorded, own) if own else recorded

    def _end_look(self, n: int | None, result: Result | None) -> None:
        if result and result.trials:
            n = result.trials["count"]
        self.taken.append((n, result.pvalue if result else None))
        self.latest = result

    def cut_short(self) -> None:
        """Count what the call in progress had shown when the test raised."""
        look = self._recorded.look
        result = look and self._judge(self.series, look)
        if look and result and not (self.latest and self.latest.pvalue < result.pvalue):
            self._end_look(look.n, result)

    def _grow(self, index: int, result: Result | None) -> bool:
        """Raise a look's n to what its draws need, and return whether it grew. Raises Problem."""
        revised = result and result.revised
        if revised and revised.kind:
            self.kind, self.why_larger = revised.kind, revised.reason
        if result and result.checks > self._checks and self.plan.kind and not self.plan.fixed_n:
            self._checks = result.checks
            self.why_larger = f"it gave {result.checks:,} p-values; declare checks={result.checks}"
        n = self._sizes[index]
        if not n or self.plan.fixed_n or self.plan.pinned:
            return False
        needed, reason = max(self._needs(index, n, result), default=(n, ""))
        if needed > n and not self._harness.is_fixed():
            check_limit(needed, self._settings.max_n, f"{reason}; aim at a larger effect")
            self._sizes[index], self.why_larger = math.ceil(needed), reason
            return True
        if needed > n and result and result.pvalue > self.plan.lone_level:
            raise CannotFail(
                f"the test needs n={needed:,.0f} to catch {self.plan.aim}, but a fixture "
                f"keeps it from being called again: {reason}"
            )
        return False

    def _needs(self, index: int, n: int, result: Result | None) -> Iterator[tuple[float, str]]:
        """Yield each size that this look must have, with the reason."""
        level, power = self._bar(index) / self._checks, self.plan.powers[index]
        if self.why_larger and self.plan.effect:
            yield self.kind.needed_n(self.plan.effect, n, level, power), self.why_larger
        for shortfall in result.shortfalls if result and not self._harness.is_fixed() else ():
            if shortfall.needed and shortfall.drawn == n:
                yield shortfall.needed(level, power), shortfall.reason

    def progress(self) -> str:
        if self.kind.calls_per_look > 1:
            return f"{len(self._gathered):,}/{self.kind.calls_per_look:,} calls"
        if self.series:
            return self.series.progress()
        return f"{self.call_count:,} calls" if self.repeats else ""
