"""Data that come with a claim of their own, as those given to `record` and `check` do."""

import itertools
import math
import threading
from collections.abc import Mapping
from enum import Enum
from functools import partial
from numbers import Real
from typing import Any

from ..contract.arguments import Context
from ..contract.look import Look
from ..contract.result import Result, Shortfall, combined
from ..contract.samples import SampleKind
from ..errors import Problem, printable, shown
from ..kinds.chains import Chains
from ..kinds.pvalue import read_pvalues
from ..stats.quiet import quiet
from .claim import check_tolerance, choose_kind, claim_from
from .planner import PlannedClaim, PlanRequest, plan_one

_FOR_THE_MARKER = ("n", "detect", "power", "checks", "argname", "over", "points")


@quiet()
def judge_data(
    data: object, claim: Mapping[str, Any], label: str, context: Context, look: Look
) -> tuple[Result, PlannedClaim]:
    """Plan a test of the claim for the size that was drawn, and run it. Raises Problem."""
    kind_class, arguments = choose_kind((), claim, context)
    for name in _FOR_THE_MARKER:
        if name in arguments:
            arguments.refuse(f"{name}= belongs on the marker, not with data that are already drawn")
    if not issubclass(kind_class, SampleKind):
        only_samples = 'data take only claims about samples, such as dist= or test="same"'
        raise Problem(*arguments.problems, only_samples)
    if kind_class.has_recording:
        raise Problem(f"{kind_class.title()} belongs on the marker; return the runs from the test")
    check_tolerance(arguments)
    effect = arguments.effect()
    arguments.raise_problems()
    chains = arguments.integer("chains")
    n = Chains.drawn(data, kind_class, chains) if chains else kind_class.drawn(data)
    settings = context.settings._replace(calibrate=None, power=look.power)
    request = PlanRequest(
        "", claim_from(kind_class, arguments.replaced(effect=None, n=n), claim), is_drawn=True
    )
    planned = plan_one(request, look.level, look.level, settings)
    look = look._replace(n=n, effect=effect or planned.plan.effect, fixed_n=True)
    result = planned.kind.judge(data, look)
    kind = (result.revised and result.revised.kind) or planned.kind
    # With no effect stated, the samples must at least be enough for the grossest fault.
    promised = effect or kind.largest_effect
    if math.isfinite(promised):
        too_few = Shortfall(
            f"{label} has {n:,} samples, too few to catch {kind.aim(promised)}",
            drawn=n,
            needed=partial(kind.needed_n, promised, n),
        )
        result = result._replace(shortfalls=(*result.shortfalls, too_few))
    return result._replace(label=label), planned


def read_unclaimed(value: object, label: object, name: str) -> Result:
    """Return the p-values that came with no claim. Raises Problem if they may be samples."""
    result = read_pvalues(value, name)
    if result.checks > 1 and not (label is None or isinstance(label, str | tuple | Real | Enum)):
        raise Problem(
            f"the label {shown(label)} is not text, and there is no claim; if it is the "
            "distribution of these numbers, pass it by name, as dist="
        )
    return result


def without_revision(result: Result) -> Result:
    """Return the result of data whose kind cannot change that of the marker."""
    return result._replace(shortfalls=tuple(each for each in result.shortfalls if not each.kind))


class Recorded:
    """What one test gives to `record`, from any thread: in a look, or outside its body."""

    # What data are judged as, if they come from a fixture, setUp or tearDown.
    outside_look: Look

    def __init__(self, context: Context, marker: Mapping[str, Any]):
        """`marker` has the arguments of the test's own claim."""
        self.context, self.marker = context, marker
        self._lock = threading.RLock()
        self._count, self._stream_numbers = 0, itertools.count(1)
        self.look: Look | None = None
        self.in_look: Result | None = None
        self.outside: Result | None = None
        self._body_started = self.after_body = False
        # Whether this look recorded data with the marker's own claim, in place of returning it.
        self.has_markers_claim = False
        # Kept, in case the caller swallows it or runs in another thread.
        self.refusal: Problem | None = None

    def open_look(self, look: Look) -> None:
        self.look, self.in_look = look, None
        self._count, self._stream_numbers = 0, itertools.count(1)
        self._body_started, self.has_markers_claim = True, False

    def close_look(self) -> Result | None:
        with self._lock:
            self.look = None
            return self.in_look

    def forget_look(self) -> None:
        """Drop what a call had recorded, since the call does not count."""
        self.look = self.in_look = self.refusal = None

    def keep_look_as_outside(self) -> None:
        """What a fixture recorded in an abandoned look still counts: it will not record again."""
        if self.in_look:
            self.outside = combined(self.outside, self.in_look)

    def next_look(self) -> Look:
        """Return the current look, with a stream for the plugin's draws that no other data use."""
        look = self.look or self.outside_look
        return look._replace(stream=(look.stream, next(self._stream_numbers)))

    def raise_refusal(self) -> None:
        if self.refusal:
            raise self.refusal

    def add(self, value: object, label: object, claim: Mapping[str, Any]) -> None:
        """Take in a p-value, or data with their claim. Raises Problem."""
        with self._lock:
            self._count += 1
            try:
                result = self._judge(value, label, claim)
            except Problem as problem:
                self.refusal = problem
                raise
            if self.look:
                self.in_look = combined(self.in_look, result)
            else:
                self.outside, self.after_body = combined(self.outside, result), self._body_started

    def _judge(self, value: object, label: object, claim: Mapping[str, Any]) -> Result:
        name = f"record #{self._count}" if label is None else printable(str(label))
        if not claim:
            return read_unclaimed(value, label, name)
        look = self.next_look()
        try:
            result, planned = judge_data(value, claim, name, self.context, look)
            given = planned.request.claim.values
            if look.n and given["n"] >= look.n and _same_claim(given, self.marker):
                self.has_markers_claim = True
                return result
        except Problem as problem:
            raise Problem(f"{name}: {problem}") from None
        # Only the marker's own claim can ask for another call.
        return without_revision(result)


def _same_claim(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Distributions and functions cannot be compared, so they must be the very same object."""

    def is_same(one: object, other: object) -> bool:
        are_plain = isinstance(one, str | int | float) and isinstance(other, str | int | float)
        return one is other or (are_plain and one == other)

    names = {*first, *second} - {"effect", "dim", *_FOR_THE_MARKER}
    return all(is_same(first.get(name), second.get(name)) for name in names)
