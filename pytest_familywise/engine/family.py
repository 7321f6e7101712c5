"""The procedure of a family test: its looks, what it records, and the Evidence that they make."""

import math
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ..contract.arguments import Context
from ..contract.finding import Finding
from ..contract.result import Result, combined
from ..errors import CannotFail, Problem
from ..stats.quiet import quiet
from ..stats.streams import Streams
from .claim import bound_claim
from .evidence import Evidence, Standing
from .looks import LookSequence
from .plan import Plan
from .planner import PlannedClaim, PlanRequest, plan_one, plan_point
from .procedure import Harness, Procedure, Steps
from .recorded import Recorded
from .replay import ReplayedSequence, as_replayed, replay_flags, size_flag
from .space import Point

_MANY_PVALUES = 100
_RECORDED_LATE = (
    "a p-value was recorded after the test's body, as in tearDown, too late to ask for a "
    "larger look; record it in the body, or use --familywise-sizing=bonferroni"
)


class FamilyProcedure(Procedure):
    """Tests one claim with its planned looks. The search and calibration extend this."""

    def __init__(
        self,
        planned: PlannedClaim,
        context: Context,
        streams: Streams,
        harness: Harness,
    ):
        self.plan, self._planned = planned.plan, planned
        self._settings = context.settings
        self._streams, self._harness = streams, harness
        # Once the test runs, no value may stand in for a fixture.
        self._context = context._replace(is_pending_fixture=lambda name: False)
        self.recorded = Recorded(self._context, planned.request.claim.values)
        self._looks = self._new_looks(planned)
        self.recorded.outside_look = self._looks.look(-1, "outside")
        # What the 0.1.1 fixtures gave out, in place of planned sizes.
        self.fixture_sizes: list[int] = []

    def steps(self) -> Steps[None]:
        self._start_looks()
        yield from self._looks.steps()

    def _start_looks(self) -> None:
        """Plan again if the marker has waited for fixtures. Raises Problem."""
        if self._planned.request.claim.fixtures:
            request, plan = self._request_at({}), self.plan
            planned = plan_one(request, plan.level, plan.lone_level, self._settings)
            self._looks = self._new_looks(self._held_to_fixtures(planned))

    def _looks_at(
        self, point: Point, power: float, count: int
    ) -> tuple[LookSequence, Problem | None]:
        """Return the looks at one of `count` points, and why its claim cannot be read, if so."""
        claim = self._planned.request.claim
        assert claim.space
        values, level = claim.space.values(point), self.plan.lone_level / count
        try:
            planned = plan_point(self._request_at(values), level, power, self._settings)
            unreadable = None
        except Problem as problem:
            planned, unreadable = self._planned, problem
        passed = {name: values[name] for name in claim.searched}
        return self._new_looks(planned, passed, point), unreadable

    def _new_looks(
        self, planned: PlannedClaim, values: Mapping[str, object] = {}, point: Point | None = None
    ) -> LookSequence:
        run = self._settings, self._streams, self._harness, self.recorded
        planned = as_replayed(planned, self._settings)
        return (ReplayedSequence if planned.plan.pinned else LookSequence)(
            planned, *run, values, point
        )

    @quiet()
    def _request_at(self, values: Mapping[str, object]) -> PlanRequest:
        """Read the marker again, now that its functions can have fixtures and these values."""
        request, at_point = self._planned.request, self._context.with_parameters(values)
        fixtures = {name: self._harness.fixtures[name] for name in request.claim.fixtures}
        context = at_point.with_parameters(fixtures)
        try:
            claim = bound_claim(request.claim.marker, context)
        except Problem:
            if not fixtures or request.claim.has_stand_in:
                raise
            # The function is one of a parametrized fixture's parameter, and not of its value.
            claim, context = bound_claim(request.claim.marker, at_point), at_point
        self.recorded.context, self.recorded.marker = context, claim.values
        return request._replace(claim=claim)

    def _held_to_fixtures(self, planned: PlannedClaim) -> PlannedClaim:
        """A fixture that has taken n has the size that was planned at collection."""
        plan, taken = planned.plan, self._planned.plan.sizes
        if not planned.request.fixture_takes_n or not plan.sizes or plan.sizes == taken:
            return planned
        n = taken[self._planned.plan.main_look]
        if plan.sizes[plan.main_look] > n:
            raise CannotFail(
                f"the claim needs n={plan.sizes[plan.main_look]:,}, but a fixture was built for "
                f"n={n:,} before the claim was known; take n in the test itself"
            )
        single = plan._replace(sizes=(n,), clear_above=(), powers=(plan.power,))
        return planned._replace(plan=single)

    def conclude(self) -> Evidence:
        looks, recorded = self._looks, self.recorded
        recorded.raise_refusal()
        is_sequential = looks.plan.clear_above and not looks.plan.confirms
        if is_sequential and looks.latest and recorded.after_body and not self._harness.is_fixed():
            raise Problem(_RECORDED_LATE)
        total = self._total()
        if not total:
            raise Problem(looks.kind.nothing_returned(None))
        if total.pvalue > self.plan.lone_level:
            self._check_power(total)
        if not self.plan.kind and total.checks >= max(_MANY_PVALUES, self.plan.spec["checks"] + 1):
            note = (
                f"gave {total.checks:,} p-values; if they are samples, state their claim with "
                "dist=, and if not, declare them with checks="
            )
            total = total._replace(notes=(*total.notes, note))
        return self._evidence(total)

    def _check_power(self, total: Result) -> None:
        """Raise unless a test that is about to pass could have caught its effect."""
        looks, plan = self._looks, self._looks.plan
        total.require_power(plan.lone_level, plan.power)
        is_sized = plan.effect and plan.sizes and not (plan.fixed_n or plan.pinned)
        if is_sized and self.recorded.outside and total.checks > plan.spec["checks"]:
            # Those of fixtures and tearDown come too late for the looks to allow for them.
            assert plan.effect
            n, level = plan.sizes[-1], plan.lone_level / total.checks
            if looks.kind.needed_n(plan.effect, n, level, plan.power) > max(
                n, looks.taken[-1][0] or 0
            ):
                raise CannotFail(
                    f"the test gave {total.checks:,} p-values but was sized for "
                    f"{plan.spec['checks']:,}; add checks={total.checks} to its marker"
                )
        if plan.fixed_n and total.revised and math.isnan(self._detectable(total)):
            raise Problem(
                f"n={plan.sizes[-1]:,} is too small to catch any fault, since "
                f"{total.revised.reason}; draw more"
            )

    def _detectable(self, total: Result) -> float:
        """Return the effect that a fixed n can catch, given what its draws have shown."""
        plan, kind = self._looks.plan, self._looks.kind
        level = kind.share * plan.lone_level / total.checks
        with quiet():
            return float(kind.detectable(*np.array([[plan.sizes[-1]], [level], [plan.power]]))[0])

    def conclude_early(self) -> Evidence | None:
        with suppress(Problem):
            self._looks.cut_short()
        total = self._total()
        return self._evidence(total) if total and total.pvalue <= self._settings.budget else None

    def _total(self) -> Result | None:
        in_body, outside = self._looks.result, self.recorded.outside
        return combined(in_body, outside) if outside else in_body

    def _standing(self, in_body: Standing, total: Result) -> Standing:
        """What a fixture, setUp or tearDown has recorded cannot be drawn again."""
        outside = self.recorded.outside
        is_outside = outside and outside.smallest == total.smallest < 1
        return Standing.ONCE if is_outside and not in_body.is_convicted else in_body

    def _evidence(self, total: Result) -> Evidence:
        looks = self._looks
        taken, pvalue = list(looks.taken) or [(None, None)], total.pvalue
        if looks.result is looks.latest:
            taken[-1] = (taken[-1][0] or max(self.fixture_sizes, default=None), pvalue)
        is_suspicious = pvalue <= self._settings.budget
        return Evidence(
            pvalue,
            tuple(taken),
            looks.cleared_above if pvalue == 1 else None,
            self._standing(looks.standing, total),
            looks.call_count,
            tuple(looks.repeats.pvalues if looks.repeats else ()),
            total.checks,
            culprit=(total.label, float(total.smallest)) if total.checks > 1 else None,
            finding=finding_of(total) if is_suspicious else None,
            trials=total.trials,
            remark=total.remark,
            notes=looks.notes + total.notes,
            spent=looks.spent or taken[-1][0] or 0,
            details=dict(total.details),
            baseline=total.baseline,
            plan=self._revised_plan(total),
        )

    def _revised_plan(self, total: Result) -> Plan | None:
        """Return the plan as the fixtures or the draws have changed it, if they have."""
        plan, effect = self._looks.plan, total.effect
        if plan.fixed_n and total.revised:
            effect = self._detectable(total)
        if effect and not math.isnan(effect):
            aim = self._looks.kind.aim(effect)
            plan = plan._replace(effect=effect, aim=aim, lone_power=plan.power)
        return None if plan is self.plan else plan

    def replay_flags(self, own_streams: bool) -> list[str]:
        if self.fixture_sizes and not self.plan.sizes:
            return [size_flag(self.fixture_sizes)]
        return replay_flags(self._looks, own_streams)

    def progress(self) -> str:
        return self._looks.progress()

    def explain_error(self) -> str:
        calls = len(self._looks.calls)
        if self._looks.repeats and not self._looks.repeats.standing:
            return "The test looked suspicious, and raised when it was called again on fresh draws."
        if calls < 2 or self.plan.pinned:
            return ""
        why = self._looks.why_larger
        reason = f", since {why}" if why else ""
        fix = "remove that reason" if why else "use --familywise-sizing=bonferroni"
        return (
            f"This was call {calls} of the test's body: the plugin took a second look, with a "
            f"larger n{reason}.\nFixtures such as tmp_path are set up once for all looks. If the "
            f"body cannot run twice, change it, or {fix}."
        )


@quiet()
def finding_of(result: Result) -> Finding | None:
    return result.explain() if result.explain else None
