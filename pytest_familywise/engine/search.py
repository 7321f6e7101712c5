"""`over=`: the search for parameters at which a claim fails, and for where the failures begin.

Each point gets looks and repeats of its own, at the test's levels divided by the number of points.
The test's p-value is the smallest of theirs, times that number. This is Bonferroni's rule, so it
holds even if every point sees the same draws. The probes that then find the edge of the failing
region decide nothing, so they need no correction.
"""

import json
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..contract.finding import Finding
from ..contract.result import Result, combined
from ..errors import (
    CannotFail,
    LawFailed,
    NoVerdict,
    Problem,
    Raised,
    described,
    printable,
    skip_exceptions,
)
from .evidence import Evidence, Standing
from .family import FamilyProcedure, finding_of
from .looks import LookSequence
from .procedure import Ending, Steps
from .regions import Outcome, Survey
from .replay import replay_flags
from .space import POWER_SHARE, Point, Space

# A point that has failed before must stay red, and an edge must not be a matter of luck.
_SURE_POWER, _EDGE_POWER = 0.999, 0.95
# A rule such as `a < b` discards about half of the points, which must still pass.
_MOST_DISCARDED = 2 / 3
# How many failing points the cache keeps, and how many of them one run may add.
_MOST_KEPT, _MOST_ADDED = 40, 4


@dataclass
class _Probe:
    """What the looks at one point showed."""

    point: Point
    outcome: Outcome
    # For the whole search, so already multiplied by the number of points.
    pvalue: float = 1.0
    standing: Standing = Standing.CLEARED
    # Why the point was skipped or could not be judged.
    reason: str = ""
    explain: Callable[[], Finding] | None = None
    finding: Finding | None = None
    looks: tuple[tuple[int | None, float | None], ...] = ()
    repeats: tuple[float, ...] = ()
    replay_flags: dict[bool, list[str]] = field(default_factory=dict)
    subject: str = ""

    @property
    def rank(self) -> tuple[bool, float]:
        """Failures come first, and then the smallest p-values."""
        return self.outcome is not Outcome.FAILED, self.pvalue


class Search(FamilyProcedure):
    """Tests a claim at many points of its space, and then traces the failing region."""

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        assert self._planned.request.claim.space
        self._space: Space = self._planned.request.claim.space
        self._count = self._space.count
        self._survey = Survey(self._space)
        self._outcomes = self._survey.outcomes
        self._reasons: dict[Outcome, str] = {}
        self._worst: _Probe | None = None
        # The first error of each type that has failed a point, and any call of `pytest.xfail`.
        self._causes: dict[type[BaseException], BaseException] = {}
        self._xfail: BaseException | None = None
        self._spent = self._calls = self._edge_probes = 0

    def steps(self) -> Steps[None]:
        is_replay = bool(self._settings.point)
        recalled = [] if is_replay else self._space.points_from(self._harness.recall())
        points = self._points(recalled)
        self._count = max(self._count, len(points))
        for point, power in points.items():
            probe = yield from self._probe(point, power)
            self._outcomes[point] = probe.outcome
            self._reasons.setdefault(probe.outcome, probe.reason)
            was_judged = probe.outcome in (Outcome.PASSED, Outcome.FAILED)
            if was_judged and (not self._worst or probe.rank < self._worst.rank):
                # A finding takes time, and is made of samples that must not be kept.
                probe.finding = finding_of(Result(probe.pvalue, probe.explain))
                self._worst = probe
            probe.explain = None
        worst = self._worst
        failure = worst.point if worst and worst.outcome is Outcome.FAILED else None
        if not is_replay:
            try:
                if failure:
                    yield from self._survey.trace(failure, self._probe_for_edge)
            finally:
                self._remember(recalled, failure)
        if self._xfail and not failure:
            raise self._xfail

    def _remember(self, recalled: list[Point], failure: Point | None) -> None:
        """Keep each failing point until it passes, and add one for each new place that fails."""
        kept = [point for point in recalled if self._outcomes[point] is not Outcome.PASSED]
        if failure:
            is_known = any(map(self._survey.is_in_region, kept))
            apart = [point for point in self._survey.failures_apart() if point not in kept]
            kept = list(
                dict.fromkeys([*kept, *([] if is_known else [failure]), *apart[:_MOST_ADDED]])
            )
        if kept or recalled:
            self._harness.remember(list(map(self._space.named, kept[:_MOST_KEPT])))

    def _probe_for_edge(self, point: Point) -> Steps[Outcome]:
        self._edge_probes += 1
        probe = yield from self._probe(point, max(self.plan.power, _EDGE_POWER))
        return probe.outcome

    def _points(self, recalled: list[Point]) -> dict[Point, float]:
        """Return the points to try, each with the power that its looks are sized for."""
        space, power = self._space, self.plan.power
        if self._settings.point:
            return {self._point_to_replay(self._settings.point): power}
        landmarks, spread = space.points(self._streams.generator("points"))
        powers = dict.fromkeys(recalled, max(power, _SURE_POWER))
        for points, wanted in ((landmarks, power), (spread, POWER_SHARE * power)):
            for point in points:
                powers.setdefault(point, wanted)
        return powers

    def _point_to_replay(self, text: str) -> Point:
        try:
            point = self._space.point_from(json.loads(text))
        except ValueError:
            point = None
        if point is None:
            raise CannotFail(
                f"--familywise-point={printable(text)} is no point of {self._space}; "
                "copy it from a failure of this test, or drop it"
            )
        return point

    def _probe(self, point: Point, power: float) -> Steps[_Probe]:
        """Take the looks at one point."""
        try:
            looks, unreadable = self._looks_at(point, power, self._count)
        except skip_exceptions() as skip:
            return self._skipped(point, skip)
        try:
            yield from looks.call_without_claim() if unreadable else looks.steps()
            self.recorded.raise_refusal()
            probe = self._unread(point, unreadable) if unreadable else self._judged(point, looks)
        except CannotFail:
            raise
        except BaseException as error:
            if self._harness.ending(error) is Ending.STOP:
                raise
            probe = self._ended_by(point, looks, error)
        finally:
            self._spent += looks.spent
            self._calls += looks.call_count
        self.recorded.forget_look()
        last_call = looks.calls[-1][0] if looks.calls else None
        probe.looks = tuple(looks.taken) if probe.pvalue else ((last_call, 0.0),)
        probe.repeats = tuple(looks.repeats.pvalues if looks.repeats else ())
        probe.replay_flags = {own: replay_flags(looks, own) for own in (True, False)}
        probe.subject = "" if unreadable else looks.plan.subject
        return probe

    def _unread(self, point: Point, problem: Problem) -> _Probe:
        """Set aside a point at which the law's own formulas raise. Raise any other problem."""
        if not isinstance(problem, LawFailed):
            raise problem
        return _Probe(point, Outcome.UNJUDGED, reason=str(problem))

    def _has_failed(self, looks: LookSequence) -> bool:
        result = looks.result
        return bool(result and result.pvalue <= looks.plan.lone_level)

    def _judged(self, point: Point, looks: LookSequence) -> _Probe:
        """Raises Problem if the draws fall short, since a broken sampler must not excuse itself."""
        result, level, power = looks.result, looks.plan.lone_level, looks.plan.power
        if result is None:
            raise CannotFail(f"{looks.kind.nothing_returned(None)}, in the body of a search")
        pvalue, explain = min(1.0, self._count * result.pvalue), None
        if pvalue <= self._settings.budget:
            explain = partial(_explained, result)
        if self._has_failed(looks):
            self._causes.setdefault(AssertionError, AssertionError())
            pvalue = min(pvalue, self.plan.lone_level)
            return _Probe(point, Outcome.FAILED, pvalue, looks.standing, explain=explain)
        for shortfall in result.unmet(level, power):
            if shortfall.is_of_claim:
                return _Probe(point, Outcome.UNJUDGED, reason=shortfall.reason)
        result.require_power(level, power)
        return _Probe(point, Outcome.PASSED, pvalue, looks.standing, explain=explain)

    def _ended_by(self, point: Point, looks: LookSequence, error: BaseException) -> _Probe:
        """Return what a point showed whose test skipped or raised, or gave unusable data."""
        refusal = self.recorded.refusal
        if self._harness.ending(error).is_skip and not refusal:
            # A skip does not excuse what the point had already shown.
            looks.cut_short()
            if self._has_failed(looks):
                return self._judged(point, looks)
            return self._skipped(point, error)
        error = refusal or error
        cause = error.__cause__ if isinstance(error, Raised) and error.__cause__ else error
        cause = AssertionError() if isinstance(cause, Problem) else cause
        self._causes.setdefault(type(cause), cause)
        explain = partial(self._finding_of_error, error)
        return _Probe(point, Outcome.FAILED, 0.0, Standing.OVERWHELMING, explain=explain)

    def _skipped(self, point: Point, skip: BaseException) -> _Probe:
        if self._harness.ending(skip) is Ending.XFAILED:
            self._xfail = skip
        return _Probe(point, Outcome.SKIPPED, reason=printable(str(skip)))

    def causes(self) -> list[BaseException]:
        return list(self._causes.values())

    def _finding_of_error(self, error: BaseException) -> Finding:
        finding = Finding(headline=printable(str(error)), facts=[], unit="samples", series=[])
        if not isinstance(error, Problem):
            finding["headline"] = textwrap.shorten(f"the test raised {described(error)}", 300)
            finding["traceback"] = self._harness.render(error)
        return finding

    def conclude(self) -> Evidence:
        self.recorded.raise_refusal()
        evidence, tried = self._search_evidence(), len(self._outcomes)
        if evidence.pvalue <= self.plan.lone_level:
            return evidence
        if self._survey.count(Outcome.SKIPPED) == tried:
            raise NoVerdict(f"every point was skipped: {self._reasons[Outcome.SKIPPED]}")
        if self._survey.count(Outcome.SKIPPED, Outcome.UNJUDGED) > _MOST_DISCARDED * tried:
            raise CannotFail(
                f"the search discarded most of its points: it {' and '.join(self._discards())}; "
                "narrow over=, or draw valid combinations with a function"
            )
        if self.recorded.outside:
            self.recorded.outside.require_power(self.plan.lone_level, self.plan.power)
        return evidence

    def conclude_early(self) -> Evidence | None:
        evidence = self._search_evidence()
        return evidence if evidence.pvalue <= self._settings.budget else None

    def _discards(self) -> list[str]:
        verbs = {Outcome.SKIPPED: "skipped", Outcome.UNJUDGED: "could not judge"}
        return [
            f"{verb} {self._survey.count(outcome):,} of {len(self._outcomes):,} points "
            f"({self._reasons[outcome] or 'no reason given'})"
            for outcome, verb in verbs.items()
            if outcome in self._reasons
        ]

    def _search_evidence(self) -> Evidence:
        worst = self._worst or _Probe((), Outcome.PASSED, looks=((None, None),))
        has_failed = worst.pvalue <= self._settings.budget
        finding = worst.finding and self._survey.finding(worst.point, worst.finding)
        total = Result(worst.pvalue, (lambda: finding) if finding else None)
        if self.recorded.outside:
            total = combined(total, self.recorded.outside)
        is_suspicious = total.pvalue <= self._settings.budget
        counts = {outcome.value: self._survey.count(outcome) for outcome in Outcome}
        details = {"points": len(self._outcomes), **counts}
        if has_failed:
            details |= self._survey.details(worst.point)
        return Evidence(
            total.pvalue,
            worst.looks,
            standing=self._standing(worst.standing, total),
            calls=self._calls,
            repeats=worst.repeats,
            finding=finding_of(total) if is_suspicious else None,
            remark="" if worst.outcome is Outcome.FAILED else f"{len(self._outcomes):,} points",
            notes=tuple(self._discards()),
            spent=self._spent,
            details={"search": details},
            plan=self.plan._replace(subject=worst.subject) if has_failed else None,
        )

    def replay_flags(self, own_streams: bool) -> list[str]:
        if not (self._worst and self._worst.pvalue <= self._settings.budget):
            return []
        point = json.dumps(self._space.named(self._worst.point), separators=(",", ":"))
        return [f"--familywise-point={point}", *self._worst.replay_flags[own_streams]]

    def progress(self) -> str:
        edges = f", and {self._edge_probes:,} to find the edge" if self._edge_probes else ""
        return f"{len(self._outcomes):,}/{self._count:,} points{edges}"

    def explain_error(self) -> str:
        return ""


def _explained(result: Result) -> Finding:
    if result.explain:
        return result.explain()
    headline = f"p={result.smallest:.3g}, from {result.label}"
    return Finding(headline=headline, facts=[], unit="samples", series=[])
