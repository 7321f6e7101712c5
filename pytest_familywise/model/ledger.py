"""Everything that one family test hands in, and the Evidence it adds up to."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..stats.rates import rate_pvalue
from .calibration import calibrate
from .checks import Checks
from .errors import Problem, printable
from .evidence import Evidence
from .floors import Floor
from .methods import Method
from .plan import Plan
from .quiet import quiet
from .samples import judge_samples
from .settings import Settings


class Call(NamedTuple):
    n: int | None
    stream: int


_NOTHING = (
    "the test returned None and recorded no p-value; return one (or a result with "
    ".pvalue), or call pytest_familywise.record"
)

_RECORDED_LATE = (
    "a p-value was recorded after the test's body, as in tearDown, too late to ask for a "
    "larger look; record it in the body, or use --familywise-sizing=bonferroni"
)
# Fewer p-values than this may equal n by coincidence.
_SAMPLE_LIKE = 20


class Ledger:
    def __init__(self, plan: Plan, method: Method | None, settings: Settings):
        self.plan, self._method, self._settings = plan, method, settings
        self._floors: dict[float, Floor] = {}
        # Fixtures, setUp and tearDown record here; the body records into its own look.
        self._outside = self._current = self._last = Checks(self._floors)
        self._looks: list[tuple[int | None, float | None]] = []
        self._cleared = False
        self._records = self._recorded_in_setup = 0
        self.process, self._lock = os.getpid(), threading.RLock()
        self._refused: Problem | None = None
        # The sizes that the 0.1.1 fixtures gave out.
        self.self_sized: list[int] = []

    def calls(self) -> Iterator[Call]:
        """Each call that the test must make. What it hands in decides if another follows."""
        sizes: tuple[int | None, ...] = self.plan.sizes or (None,)
        self._recorded_in_setup = self._outside.count
        if runs := self._settings.calibrate:
            for run in range(runs):
                with self._look(sizes[-1]):
                    yield Call(sizes[-1], run + 1)
                if not self._last.count:
                    raise Problem(_NOTHING + " in the test's body, which calibration repeats")
        else:
            for index, n in enumerate(sizes):
                last = index == len(sizes) - 1
                with self._look(n):
                    yield Call(n, 0 if last else index + 1)
                if not last and self._last.count:
                    self._cleared = self._last.pvalue > self.plan.clear_above[index]
                    if self._cleared:
                        break

    @contextmanager
    def _look(self, n: int | None) -> Iterator[None]:
        self._current = self._last = checks = Checks(self._floors)
        self._records = 0
        try:
            yield
        finally:
            self._current = self._outside
        checks.check_floor(self.plan.lone_level)
        self._looks.append((n, checks.pvalue if checks.count else None))

    def note_floor(self, pvalue: float, floor: Floor) -> None:
        # Trials assert; they hand in no p-values, and there may be millions.
        if self.plan.kind != "rate":
            self._floors[pvalue] = floor

    def record(self, value: object, label: object = None) -> None:
        with self._lock:
            self._records += 1
            name = f"record #{self._records}" if label is None else printable(str(label))
            try:
                self._current.add(value, name)
            except Problem as problem:
                # Kept, in case the caller swallows it or runs in another thread.
                self._refused = problem
                raise

    def take_returned(self, returned: object, n: int | None) -> None:
        if self._method and n and (self._method.law or self.plan.kind == "mean"):
            pvalue, explain, _ = judge_samples(returned, n, self._method, self.plan)
            self._current.add(pvalue, "the returned samples")
            self._current.explain = explain
        elif returned is not None:
            before = self._current.count
            self._current.add(returned, "the return value")
            if n == self._current.count - before >= _SAMPLE_LIKE and n > self.plan.spec["checks"]:
                raise Problem(
                    f"the test returned {n:,} numbers, as many as its n; if they are samples, "
                    "add dist= to the marker, and if they are p-values, add checks="
                )

    def take_passes(self, passes: int, trials: int) -> None:
        with quiet():
            pvalue = rate_pvalue(passes, trials, self.plan.spec["rate"])
        self._current.add(pvalue, "the pass count")

    @property
    def repeats_one_draw(self) -> bool:
        """Whether every run gave one p-value, and that one would convict nothing."""
        return (
            len({p for _, p in self._looks}) == 1 and self.plan.lone_level < self._last.pvalue < 1
        )

    def conclude(self) -> Evidence:
        """Raises Problem unless the test gave usable p-values."""
        if self._refused:
            raise self._refused
        checks, looks = self._last, self._looks
        if self._settings.calibrate:
            with quiet():
                pvalue, found = calibrate([p for _, p in looks if p is not None])
            return Evidence(pvalue, ((looks[-1][0], pvalue),), checks.count, calibration=found)
        if self.plan.clear_above and checks.count and self._outside.count > self._recorded_in_setup:
            raise Problem(_RECORDED_LATE)
        if self._cleared:
            checks.smallest = 1.0
        checks.absorb(self._outside)
        if not checks.count:
            raise Problem(_NOTHING)
        checks.check_floor(self.plan.lone_level)
        if not self._cleared:
            n = looks[-1][0] or max(self.self_sized, default=None)
            looks[-1] = (n, checks.pvalue)
        finding = None
        if checks.explain and checks.pvalue <= self._settings.budget:
            with quiet():
                finding = checks.explain()
        culprit = (checks.culprit, checks.smallest) if checks.count > 1 else None
        return Evidence(checks.pvalue, tuple(looks), checks.count, culprit, finding)
