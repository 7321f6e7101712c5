"""From the claims of a whole run to their Plans."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from ..checks.claim import Claim
from ..checks.kind import Kind
from ..errors import Problem, check_limit
from ..model.plan import Plan
from ..model.settings import Settings
from ..stats.looks import ONE_LOOK, expected_samples
from ..stats.quiet import quiet
from .demands import Demand, Request, demands_of
from .formulas import Formula, Question

_T = TypeVar("_T")


class Planned(NamedTuple):
    """A test's plan, and the way of testing that it was made for."""

    plan: Plan
    kind: Kind


class _Choice(NamedTuple):
    """One way to meet a demand."""

    kind: Kind
    sizes: tuple[float, ...] = ()
    clear_above: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def expected(self) -> float:
        return expected_samples(self.sizes, self.clear_above) if self.sizes else 0.0


def plan_family(requests: Sequence[Request], settings: Settings) -> list[Planned | Problem]:
    """One result for each request, in order."""
    demands = list(demands_of(requests, settings))
    answers = _Planner(settings).answer(list(dict.fromkeys(demands)))
    return [
        answer if isinstance(answer, Problem) else Planned(Plan(nodeid, **answer[0]), answer[1])
        for (nodeid, *_), answer in zip(requests, map(answers.__getitem__, demands), strict=True)
    ]


def plan_alone(claim: Claim, level: float, power: float, settings: Settings) -> Planned:
    """For one look at `level`, outside any family. Raises Problem."""
    alone = Settings(settings.seed, level, power, settings.sizing, max_n=settings.max_n)
    (planned,) = plan_family([Request("", claim, once="it stands alone")], alone)
    if isinstance(planned, Problem):
        raise planned
    return planned


def _attempt(step: Callable[..., _T], *arguments: object) -> _T | Problem:
    try:
        return step(*arguments)
    except Problem as problem:
        return problem


class _Planner:
    """Works in passes over all demands, so that each pass reaches SciPy in batches."""

    def __init__(self, settings: Settings):
        self._settings = settings
        self._size, self._power = Formula(lambda k: k.size), Formula(lambda k: k.power)
        self._detectable = Formula(lambda kind: kind.detectable)
        self._expected = Formula(lambda kind: kind.expected)
        # Parametrized tests differ in level, but share this.
        self._description = cache(_description)

    @quiet()
    def answer(self, demands: list[Demand]) -> dict[Demand, tuple[dict[str, Any], Kind] | Problem]:
        self._size.prepare(q for demand in demands for q in _size_questions(demand))
        choices = {demand: _attempt(self._choose, demand) for demand in demands}
        chosen = [(d, choice) for d, choice in choices.items() if not isinstance(choice, Problem)]
        self._power.prepare(q for pair in chosen for q in _power_questions(*pair))
        self._detectable.prepare(q for pair in chosen for q in _effect_questions(*pair))
        return {
            demand: choice
            if isinstance(choice, Problem)
            else _attempt(self._fields, demand, choice)
            for demand, choice in choices.items()
        }

    def _choose(self, demand: Demand) -> _Choice:
        settings, n = self._settings, demand.claim.spec.n
        if demand.claim.asks_for_size:
            choice = self._cheapest(demand)
        elif n:
            choice = _Choice(_first_valid(demand, n), (n,))
        else:
            return _Choice(demand.kinds[0])
        if pinned := settings.pinned_n:
            # No p is above 1: a replay makes every call and judges the last.
            choice = _Choice(choice.kind, pinned, (1.0,) * (len(pinned) - 1))
        if settings.calibrate:
            choice = _Choice(choice.kind, choice.sizes[-1:])
        if (most := max(choice.sizes)) > settings.max_n:
            forced = choice.kind.least_n(*demand.thresholds(())) == most
            fix = choice.kind.why_least_n() if forced else "aim at a larger effect"
            check_limit(most, settings.max_n, fix)
        return choice

    def _cheapest(self, demand: Demand) -> _Choice:
        options = sorted(self._options(demand), key=lambda choice: choice.expected)
        best, limit = options[0], self._settings.max_n
        allowed = next((choice for choice in options if choice.sizes[-1] <= limit), None)
        if allowed is None:
            return min(options, key=lambda choice: choice.sizes[-1])
        if allowed is best:
            return best
        note = (
            f"will draw {allowed.expected / best.expected:.2g} times as many samples on healthy "
            f"code, since familywise_max_n rules out a last look of n={best.sizes[-1]:,.0f}"
        )
        return allowed._replace(notes=(note,))

    def _options(self, demand: Demand) -> Iterator[_Choice]:
        for kind in demand.kinds:
            effect = demand.effect(kind)
            for schedule in demand.schedules:
                thresholds = demand.thresholds(schedule.clear_above)
                sizes = tuple(
                    max(1, kind.least_n(threshold), self._checked_size(kind, effect, *look))
                    for look, threshold in zip(demand.looks(schedule), thresholds, strict=True)
                )
                if schedule is ONE_LOOK or all(a < b for a, b in pairwise(sizes)):
                    yield _Choice(kind, sizes, schedule.clear_above)

    def _checked_size(self, kind: Kind, effect: float | None, level: float, power: float) -> float:
        if math.isnan(n := self._size(kind, effect, level, power)):
            raise Problem(
                f"SciPy cannot compute the power at level {level:.3g} and effect "
                f"{effect:g}; use a less extreme alpha or effect"
            )
        return n

    def _lone_power(self, demand: Demand, choice: _Choice) -> float | None:
        """A lower bound that needs no independence between looks."""
        missed = sum(1 - self._power(*question) for question in _power_questions(demand, choice))
        if not math.isnan(missed):
            return max(0.0, 1 - missed)
        as_asked = demand.level == demand.lone_level and not self._settings.pinned_n
        return demand.power if as_asked else None

    def _fields(self, demand: Demand, choice: _Choice) -> tuple[dict[str, Any], Kind]:
        """All of a Plan but its node id."""
        claim, kind = demand.claim, choice.kind
        effect, lone_power, expected, notes = None, None, choice.expected, choice.notes
        if claim.asks_for_size:
            effect, lone_power = demand.effect(kind), self._lone_power(demand, choice)
            if kind.stops_early and not self._settings.pinned_n:
                expected = self._expected(kind, effect, *choice.sizes, *demand.looks(ONE_LOOK)[0])
        elif question := next(_effect_questions(demand, choice), None):
            if not math.isnan(detectable := self._detectable(*question)):
                effect, lone_power = detectable, demand.power
            elif kind.owns_pvalue and not self._settings.pinned_n:
                raise Problem(
                    f"n={claim.spec.n:,} is too small to catch any fault at level "
                    f"{demand.lone_level:.3g}; raise n, or give effect= in its place"
                )
            else:
                notes += ("has a fixed n that is too small to promise any power; raise it",)
        if self._settings.effect_scale != 1 and (reason := _why_unscaled(claim, kind)):
            notes += (f"is left as it is by the effect scale: {reason}",)
        if demand.once:
            notes += (f"will run once, with no early looks: {demand.once}",)
        description = self._description(claim, kind, effect)
        return {
            **description,
            "level": demand.level,
            "lone_level": demand.lone_level,
            "power": demand.power,
            "sizes": tuple(map(int, choice.sizes)),
            "clear_above": choice.clear_above,
            "expected": float(expected),
            "lone_power": lone_power,
            "once": bool(demand.once),
            "notes": description["notes"] + notes,
        }, kind


def _description(claim: Claim, kind: Kind, effect: float | None) -> dict[str, Any]:
    spec = claim.spec
    given = {"effect": spec.effect, "n": spec.n, "power": spec.power, "checks": spec.checks}
    return {
        "spec": {k: v for k, v in (given | kind.described()).items() if v is not None},
        "fixed_n": spec.n is not None,
        "groups": kind.groups,
        "kind": kind.name or None,
        "label": kind.label,
        "subject": kind.subject,
        "effect": effect,
        "aim": None if effect is None else kind.aim(effect),
        "notes": kind.notes(),
    }


def _why_unscaled(claim: Claim, kind: Kind) -> str | None:
    if claim.spec.n:
        return "its n is fixed"
    return None if kind.own_effect is None else kind.why_own_effect


def _first_valid(demand: Demand, n: int) -> Kind:
    (threshold,) = demand.thresholds(())
    for kind in demand.kinds:
        if kind.least_n(threshold) <= n:
            return kind
    needed = min(kind.least_n(threshold) for kind in demand.kinds)
    raise Problem(
        f"n={n:,} is too small for a valid test of this claim at level {threshold:.3g}; "
        f"use n={needed:,.0f} or more, or give effect= in its place"
    )


def _size_questions(demand: Demand) -> Iterator[Question]:
    for kind in demand.kinds if demand.claim.asks_for_size else ():
        effect = demand.effect(kind)
        for schedule in demand.schedules:
            yield from ((kind, effect, *look) for look in demand.looks(schedule))


def _power_questions(demand: Demand, choice: _Choice) -> Iterator[Question]:
    if demand.claim.asks_for_size:
        thresholds = demand.thresholds(choice.clear_above)
        for n, threshold in zip(choice.sizes, thresholds, strict=True):
            if threshold * demand.claim.spec.checks < 1:
                yield choice.kind, demand.effect(choice.kind), n, threshold


def _effect_questions(demand: Demand, choice: _Choice) -> Iterator[Question]:
    if demand.claim.spec.n and choice.kind.name:
        yield choice.kind, choice.sizes[-1], *demand.thresholds(()), demand.power
