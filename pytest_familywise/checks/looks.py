"""The looks at one family test, whatever its kind, and the Evidence they add up to."""

import json
from collections.abc import Callable, Generator, Hashable, Iterator

import numpy as np

from ..errors import Problem, check_limit
from ..model.evidence import Evidence
from ..model.finding import Finding
from ..model.plan import Plan
from ..model.settings import Settings
from ..stats.looks import schedule_with
from ..stats.quiet import quiet
from ..stats.streams import MAIN_STREAM, Streams
from .check import Check, Look, Measurement, Procedure, Revision, combined
from .kind import Kind
from .pvalues.scipy_flaws import forget_floors
from .recorded import Recorded

_MANY_PVALUES = 100
_RECORDED_LATE = (
    "a p-value was recorded after the test's body, as in tearDown, too late to ask for a "
    "larger look; record it in the body, or use --familywise-sizing=bonferroni"
)


class Looks(Procedure):
    """Calls a test with a growing n, until a look clears it or the last one is reached."""

    def __init__(self, plan: Plan, kind: Kind, settings: Settings, streams: Streams):
        self.plan, self._kind = plan, kind
        self._settings, self._streams = settings, streams
        self._sizes: list[int | None] = list(plan.sizes) or [None]
        self._is_fixed: Callable[[], bool] = bool
        self._check: Check | None = None
        self._revision: Revision | None = None
        self._notes: tuple[str, ...] = ()
        # The n of every call, the n and p of each look, and the latest look's result.
        self._calls: list[int] = []
        self._taken: list[tuple[int | None, float | None]] = []
        self._latest: Measurement | None = None
        self._cleared_above: float | None = None
        self._reached_last = False
        self.recorded = Recorded(self._look(-1, "outside"))
        # What the 0.1.1 fixtures gave out, in place of planned sizes.
        self.fixture_sizes: list[int] = []
        forget_floors()

    def checks(self, is_fixed: Callable[[], bool]) -> Iterator[Check]:
        self._is_fixed = is_fixed
        for index, clear_above in enumerate(self.plan.clear_above):
            if is_fixed():
                break
            yield from self._take_look(index, index + 1)
            if self._latest and self._latest.pvalue > clear_above:
                self._cleared_above = clear_above
                return
        self._reached_last = True
        yield from self._take_look(-1, MAIN_STREAM)

    def _look(self, index: int, stream: Hashable) -> Look:
        plan, pinned = self.plan, bool(self._settings.pinned_n)
        level = (*plan.clear_above, plan.lone_level)[index] / plan.spec["checks"]
        return Look(plan, self._sizes[index], level, self._streams, stream, pinned)

    def _take_look(self, index: int, stream: Hashable) -> Iterator[Check]:
        """Calls again, on the same stream, for as long as the draw asks for a larger n."""
        self._grow(index)
        found = yield from self._run_check(self._look(index, stream))
        while found and (revision := found.revision):
            self._revision, self._kind = revision, revision.kind
            if not self._grow(index):
                # A replay judges only its last call.
                if revision.problem and (self._reached_last or not self._settings.pinned_n):
                    raise Problem(revision.problem)
                break
            self._notes = (f"was called again with a larger n: {revision.reason}",)
            found = yield from self._run_check(self._look(index, stream))
        self._end_look(self._sizes[index], found)
        self._check_floor(found)

    def _run_check(self, look: Look) -> Generator[Check, None, Measurement | None]:
        self._calls += [look.n] if look.n else []
        self.recorded.open_look(look)
        self._check = self._kind.check(look)
        yield self._check
        if self._is_fixed() and not self._reached_last:
            # The body has just fetched a fixture, which was built for the last look.
            self.recorded.abandon_look()
            return None
        own, recorded = self._check.measurement(), self.recorded.close_look()
        if own is None and self._kind.owns_pvalue and not self.recorded.has_own_claim:
            raise Problem(self._kind.nothing_returned(look.n))
        return combined(recorded, own) if own else recorded

    def _end_look(self, n: int | None, found: Measurement | None) -> None:
        if found and found.trials:
            n = found.trials["count"]
        self._taken.append((n, found.pvalue if found else None))
        self._latest = found

    def _check_floor(self, found: Measurement | None) -> None:
        if found and found.floor:
            found.floor.check(self.plan.lone_level / found.checks)

    def _grow(self, index: int) -> bool:
        """Raises a look's n to what the revised kind needs; False if it stays as it is."""
        plan, n, revision = self.plan, self._sizes[index], self._revision
        if not (revision and n and plan.effect) or plan.fixed_n or self._settings.pinned_n:
            return False
        level, power = schedule_with(plan.clear_above).demands(plan.level, plan.power)[index]
        question = np.array([[plan.effect], [level / plan.spec["checks"]], [power]])
        with quiet():
            needed = float(self._kind.size(*question)[0])
        needed = max(needed, self._kind.least_n(self._look(index, MAIN_STREAM).level))
        if needed <= n:
            return False
        if self._is_fixed():
            self.warnings = (
                "has less power than planned, since a fixture keeps it from being called "
                f"again with n={needed:,.0f}: {revision.reason}",
            )
            return False
        check_limit(needed, self._settings.max_n, f"{revision.reason}; aim at a larger effect")
        self._sizes[index] = int(needed)
        return True

    def conclude(self) -> Evidence:
        if self.recorded.refused:
            raise self.recorded.refused
        if (
            self.plan.clear_above
            and self._latest
            and self.recorded.after_body
            and not self._is_fixed()
        ):
            raise Problem(_RECORDED_LATE)
        if not (total := self._total()):
            raise Problem(self._kind.nothing_returned(None))
        self._check_floor(total)
        self.warnings += total.warnings
        if self.plan.kind and total.checks > (declared := self.plan.spec["checks"]):
            self.warnings += (
                f"gave {total.checks:,} p-values but was sized for {declared:,}, so it has "
                f"less power than planned; add checks={total.checks} to its marker",
            )
        if not self.plan.kind and total.checks >= max(_MANY_PVALUES, self.plan.spec["checks"] + 1):
            self._notes += (
                f"gave {total.checks:,} p-values; if they are samples, state their claim with "
                "dist=, and if not, declare them with checks=",
            )
        return self._evidence(total)

    def conclude_early(self) -> Evidence | None:
        if self._check and (look := self.recorded.look):
            own, found = self._check.measurement(), self.recorded.close_look()
            found = combined(found, own) if own else found
            if found and not (self._latest and self._latest.pvalue < found.pvalue):
                self._end_look(look.n, found)
        total = self._total()
        return self._evidence(total) if total and total.pvalue <= self._settings.budget else None

    def _total(self) -> Measurement | None:
        latest, outside = self._latest, self.recorded.outside
        if latest and self._cleared_above:
            latest = latest._replace(smallest=1.0)
        return combined(latest, outside) if outside else latest

    def _evidence(self, total: Measurement) -> Evidence:
        taken, pvalue = self._taken or [(None, None)], total.pvalue
        if not self._cleared_above:
            taken[-1] = (taken[-1][0] or max(self.fixture_sizes, default=None), pvalue)
        suspicious = pvalue <= self._settings.budget
        return Evidence(
            pvalue,
            tuple(taken),
            self._cleared_above if pvalue == 1 else None,
            total.checks,
            culprit=(total.label, float(total.smallest)) if total.checks > 1 else None,
            finding=_plain(total.explain) if suspicious and total.explain else None,
            trials=total.trials,
            remark=total.remark,
            notes=self._notes + total.notes,
            spent=sum(self._calls[:-1]) + (taken[-1][0] or 0),
        )

    def replay_sizes(self, own_streams: bool) -> list[int]:
        if self._check and (n := self._check.replay_n()):
            return [n]
        if not self._calls:
            return self.fixture_sizes or list(self.plan.sizes)
        if self._reached_last:
            # Each look has its own stream, so the last can stand alone.
            return self._calls[-1:] if own_streams else self._calls
        # An early look gets its stream only if others follow it.
        return [n for n in self._sizes if n]

    def progress(self) -> str:
        return self._check.progress() if self._check else ""

    def explain_error(self) -> str:
        if len(self._calls) < 2 or self._settings.pinned_n:
            return ""
        return (
            f"This was call {len(self._calls)} of the test's body: the plugin took a second look, "
            "with a larger n.\nFixtures such as tmp_path are set up once for all "
            "looks. If the body cannot run twice, change it, or use --familywise-sizing=bonferroni."
        )


def _plain(explain: Callable[[], Finding]) -> Finding:
    """In built-in types, for xdist."""
    with quiet():
        finding: Finding = json.loads(json.dumps(explain(), default=float))
    return finding
