"""The looks at one claim: calls with a growing n, for as long as the test looks suspicious."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from ..contract.look import Call, Look
from ..contract.result import Checked, Result, combined, with_revision
from ..contract.samples import EARLY_SHARE, SampleKind
from ..contract.trials.kind import TrialKind
from ..contract.trials.series import Series
from ..errors import CannotFail, Problem, TooFew, check_limit
from ..kinds.pvalue import PValueKind
from ..settings import Settings
from ..stats.streams import MAIN_STREAM, Streams
from .planner import Planned
from .procedure import Ending, Harness, Steps
from .recorded import Recorded

_UNCONFIRMED = "looked suspicious, but cannot be called again with a larger n to confirm that"


def size_flag(sizes: Sequence[int]) -> str:
    return "--familywise-n=" + ",".join(map(str, sizes))


class Looks:
    """Takes the planned looks at one claim, and keeps what the latest showed."""

    def __init__(
        self,
        planned: Planned,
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
        self._index = self._last
        # Why the draws need a larger n than was planned, if they may.
        self.why_larger = ""
        self._series: Series | None = None
        self._gathered: list[object] = []
        # The n of every call, the n and p of each look, and the latest look's result.
        self.calls: list[int] = []
        self.taken: list[tuple[int | None, float | None]] = []
        self.latest: Result | None = None
        # What the latest call recorded, and what an earlier one did that later ones leave out.
        self._last_recorded: Result | None = None
        self._one_off: Result | None = None
        # Set if a look of the sequential sizing cleared the test.
        self.cleared_above: float | None = None
        self.notes: tuple[str, ...] = ()

    def look(self, index: int, stream: Hashable = None) -> Look:
        plan = self.plan
        if stream is None:
            main = self._settings.look or MAIN_STREAM
            stream = main if index == plan.main_look else index + 1
        if self._point_name is not None:
            stream = self._point_name, stream
        return Look(
            self._sizes[index],
            self._bar(index) / self._checks,
            self._streams,
            stream,
            effect=plan.effect,
            power=plan.power,
            fixed_n=plan.fixed_n,
            pinned=bool(self._settings.pinned_n),
            checks=plan.spec["checks"],
            strict_level=plan.lone_level * self._settings.strict_budget / self._settings.budget,
        )

    def _bar(self, index: int) -> float:
        return (*self.plan.clear_above, self.plan.lone_level)[index]

    def steps(self) -> Steps[None]:
        """Take looks until one of them decides."""
        for index in range(self._last + 1):
            if self._harness.is_fixed() and index != self.plan.main_look:
                continue
            if self.plan.confirms and index:
                yield from self._confirm(index)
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
        if result.is_from_samples and result.pvalue <= early_level:
            # A replay makes every call that it lists.
            return not self._settings.pinned_n
        if result.pvalue <= self._bar(index):
            return False
        try:
            result.require_power(self.plan.lone_level, self.plan.power)
        except Problem:
            # Only the last look can tell whether more samples would help.
            return False
        if not self.plan.confirms:
            self.cleared_above = self._bar(index)
        return True

    def _confirm(self, index: int) -> Steps[None]:
        """Take the second look of the `holm` sizing, unless the body can run only once."""
        first, calls = self.latest, list(self.calls)
        try:
            yield from self.take(index)
            return
        except TooFew:
            recorded = self._recorded.close_look()
        except BaseException as error:
            if self._series or self._harness.ending(error) not in (Ending.FAILED, Ending.ERROR):
                raise
            recorded, failed_calls = self._recorded.close_look(), list(self.calls)
            if (yield from self._runs_again()):
                self.calls = failed_calls
                raise
        self._recorded.forget_look()
        self._index, self.calls, self.notes = 0, calls, (*self.notes, _UNCONFIRMED)
        if first and recorded and recorded.pvalue < first.pvalue:
            self.latest = combined(first, recorded)

    def try_once(self, unreadable: Problem) -> Steps[None]:
        """Give the test the chance to skip a point whose claim cannot be read, or else raise."""
        look = self.look(0)
        self.calls += [look.n] if look.n else []
        self._recorded.open_look(look)
        yield Call(look.stream, look.n, self._point)
        raise unreadable

    def _runs_again(self) -> Steps[bool]:
        """Repeat the first call. If that now fails too, the fault is only in being called again."""
        try:
            self._recorded.forget_look()
            yield from self._call(self.look(0))
        except BaseException as error:
            if self._harness.ending(error) is Ending.STOP:
                raise
            return False
        return True

    def take(self, index: int, stream: Hashable = None) -> Steps[None]:
        """Take one look. It is made again, on the same stream, while its draws need a larger n."""
        self._index = index
        if stream is not None:
            # Repeats on streams of their own are judged apart.
            self._last_recorded = self._one_off = None
        self._grow(index, None)
        while True:
            result = yield from self._call(self.look(index, stream))
            if self._harness.is_fixed() and index < self.plan.main_look:
                # The body has just fetched a fixture, which was built for the main look.
                self._recorded.keep_look_as_outside()
                self._last_recorded = None
                result = None
            if not result or not self._grow(index, result):
                break
            self.notes = (f"was called again with a larger n: {self.why_larger}",)
        if result and result.floor:
            result.floor.check(self.plan.lone_level / result.checks)
        self._end_look(self._sizes[index], result)

    def _call(self, look: Look) -> Steps[Result | None]:
        if look.n:
            self.calls.append(look.n)
        self._recorded.open_look(look)
        if isinstance(self.kind, TrialKind):
            self._series = self.kind.series(look)
        returned: Any
        if self.kind.calls_per_look > 1:
            returned = self._gathered = []
            for number in range(self.kind.calls_per_look):
                returned.append((yield Call((look.stream, number), look.n, self._point)))
        else:
            returned = yield self._series or Call(look.stream, look.n, self._point)
        result = self._judge(returned, look)
        has_data = returned is not None or self._recorded.has_markers_claim
        if not (has_data or isinstance(self.kind, PValueKind)):
            raise Problem(self.kind.nothing_returned(look.n))
        return result

    def _judge(self, returned: Any, look: Look) -> Result | None:
        own = None
        is_sample_kind = isinstance(self.kind, SampleKind)
        if isinstance(returned, Checked):
            if is_sample_kind and look.n and (returned.n or 0) < look.n:
                raise TooFew(f"check() had {returned.n or 0:,} samples; give it n={look.n:,}")
            own = returned.result
        elif returned is not None:
            own = with_revision(self.kind.judge(returned, look))._replace(
                is_from_samples=is_sample_kind
            )
        recorded, before = self._recorded.close_look(), self._last_recorded
        if before and before.checks > (recorded.checks if recorded else 0):
            # A lazy fixture or a cached helper records only once, and that must still count.
            self._one_off = combined(self._one_off, before)
        self._last_recorded = recorded
        return combined(recorded, own) if own else recorded

    def _end_look(self, n: int | None, result: Result | None) -> None:
        if result and result.promises:
            # Samples that follow n have had it raised for them, and a replay has no choice.
            can_grow = not (self.plan.fixed_n or self._harness.is_fixed())
            unmet = tuple(each for each in result.promises if not (can_grow and each.n == n))
            result = result._replace(promises=() if self._settings.pinned_n else unmet)
        if self._one_off:
            result = combined(result, self._one_off._replace(promises=()))
        if result and result.trials:
            n = result.trials["count"]
        self.taken.append((n, result.pvalue if result else None))
        self.latest = result

    def cut_short(self) -> None:
        """Count what the look in progress had shown when the test skipped or raised."""
        look = self._recorded.look
        result = look and self._judge(self._series, look)
        if look and result and not (self.latest and self.latest.pvalue < result.pvalue):
            self._end_look(look.n, result)

    def _grow(self, index: int, result: Result | None) -> bool:
        """Raise a look's n to what its draws have shown to be needed. Raises Problem.

        Return whether it changed.
        """
        revision = result and result.revision
        if revision:
            self.kind, self.why_larger = revision.kind, revision.reason
        if result and result.checks > self._checks and self.plan.kind and not self.plan.fixed_n:
            self._checks = result.checks
            self.why_larger = f"it gave {result.checks:,} p-values; declare checks={result.checks}"
        n = self._sizes[index]
        if n and not (self.plan.fixed_n or self._settings.pinned_n):
            needed, reason = max(self._needs(index, n, result), default=(n, ""))
            if needed > n and not self._harness.is_fixed():
                check_limit(needed, self._settings.max_n, f"{reason}; aim at a larger effect")
                self._sizes[index], self.why_larger = int(needed), reason
                return True
            if needed > n and result and result.pvalue > self.plan.lone_level:
                raise CannotFail(
                    f"the test needs n={needed:,.0f} to catch {self.plan.aim}, but a fixture "
                    f"keeps it from being called again: {reason}"
                )
        # A replay judges only its last call.
        if revision and revision.problem and (index == self._last or not self._settings.pinned_n):
            raise Problem(revision.problem)
        return False

    def _needs(self, index: int, n: int, result: Result | None) -> Iterator[tuple[float, str]]:
        """Yield each size that this look must have, with the reason."""
        level, power = self._bar(index) / self._checks, self.plan.powers[index]
        if self.why_larger and self.plan.effect:
            yield self.kind.needed_n(self.plan.effect, n, level, power), self.why_larger
        for promise in result.promises if result else ():
            if promise.n == n and not self._harness.is_fixed():
                reason = f"{promise.label} is to catch {promise.kind.aim(promise.effect)}"
                yield promise.kind.needed_n(promise.effect, n, level, power), reason

    def replay_flags(self, own_streams: bool) -> list[str]:
        """Return the flags that make the test repeat its last call, in a run of its own."""
        # A test with streams of its own must also repeat the calls that led up to it.
        sizes = (self.calls[-1:] if own_streams else self.calls) or list(self.plan.sizes[-1:])
        trials = self._series and self._series.replay_n()
        flags = [size_flag([trials] if trials else sizes)] if sizes else []
        if self._settings.look or (self.calls and self._index != self.plan.main_look):
            flags.append(f"--familywise-look={self._settings.look or self._index + 1}")
        if len(self.planned.request.claim.kinds) > 1:
            # The level had a say in how the claim is tested.
            flags.append(f"--familywise-cells={self.planned.kind.describe().cells}")
        return flags

    def progress(self) -> str:
        if self.kind.calls_per_look > 1:
            return f"{len(self._gathered):,}/{self.kind.calls_per_look:,} calls"
        return self._series.progress() if self._series else ""
