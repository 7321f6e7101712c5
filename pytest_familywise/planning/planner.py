"""From the claims of a whole run to their Plans."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..checks.claim import Claim
from ..checks.kind import Kind
from ..errors import Problem
from ..model.plan import Plan
from ..model.settings import Settings
from ..stats.looks import ONE_LOOK
from ..stats.quiet import quiet
from .choices import Choice, choose_all
from .demands import Demand, Request, demands_of
from .formulas import Formula, Question

# A demand, a test's level, and the way to meet both.
_Sized = tuple[Demand, float, Choice]


class Planned(NamedTuple):
    """A test's plan, and the way of testing that it was made for."""

    plan: Plan
    kind: Kind


@quiet()
def plan_family(requests: Sequence[Request], settings: Settings) -> list[Planned | Problem]:
    """One result for each request, in order.

    It works in passes over all demands, so that each pass reaches SciPy in batches.
    """
    asked = list(demands_of(requests, settings))
    distinct = list(dict.fromkeys(asked))
    # Tests with the same sizes share the work of the first, whatever their levels.
    firsts: dict[tuple[object, ...], _Sized] = {}
    alike: dict[tuple[Demand, float], _Sized | Problem] = {}
    for (demand, level), choice in zip(distinct, choose_all(distinct, settings), strict=True):
        if isinstance(choice, Problem):
            alike[demand, level] = choice
        else:
            key = demand, level == demand.lone_level, choice
            alike[demand, level] = firsts.setdefault(key, (demand, level, choice))
    plans = _Planner(settings).plans(list(firsts.values()))
    results: list[Planned | Problem] = []
    for request, (demand, level) in zip(requests, asked, strict=True):
        first = alike[demand, level]
        shared = first if isinstance(first, Problem) else plans[first[:2]]
        if isinstance(shared, Problem):
            results.append(shared)
        else:
            plan = shared.plan._replace(nodeid=request.nodeid, level=level)
            results.append(Planned(plan, shared.kind))
    return results


def plan_alone(claim: Claim, level: float, power: float, settings: Settings) -> Planned:
    """For one look at `level`, outside any family. Raises Problem."""
    alone = Settings(settings.seed, level, power, settings.sizing, max_n=settings.max_n)
    (planned,) = plan_family([Request("", claim, once="it stands alone")], alone)
    if isinstance(planned, Problem):
        raise planned
    return planned


class _Planner:
    """Works out what the chosen sizes can catch."""

    def __init__(self, settings: Settings):
        self._settings = settings
        self._power = Formula(lambda kind: kind.power)
        self._detectable = Formula(lambda kind: kind.detectable)
        self._expected = Formula(lambda kind: kind.expected)

    def plans(self, chosen: list[_Sized]) -> dict[tuple[Demand, float], Planned | Problem]:
        pairs = [(demand, choice) for demand, _, choice in chosen]
        self._power.prepare(q for pair in pairs for q in _power_questions(*pair))
        self._detectable.prepare(q for pair in pairs for q in _effect_questions(*pair))
        plans: dict[tuple[Demand, float], Planned | Problem] = {}
        for demand, level, choice in chosen:
            try:
                plans[demand, level] = Planned(self._plan(demand, level, choice), choice.kind)
            except Problem as problem:
                plans[demand, level] = problem
        return plans

    def _lone_power(self, demand: Demand, level: float, choice: Choice) -> float | None:
        """A lower bound that needs no independence between looks."""
        missed = sum(1 - self._power(*question) for question in _power_questions(demand, choice))
        if not math.isnan(missed):
            return max(0.0, 1 - missed)
        as_asked = level == demand.lone_level and not self._settings.pinned_n
        return demand.power if as_asked else None

    def _plan(self, demand: Demand, level: float, choice: Choice) -> Plan:
        """With no node id yet."""
        claim, spec, kind = demand.claim, demand.claim.spec, choice.kind
        effect, lone_power, expected, notes = None, None, choice.expected, choice.notes
        if claim.asks_for_size:
            effect, lone_power = demand.effect(kind), self._lone_power(demand, level, choice)
            if kind.stops_early and not self._settings.pinned_n:
                (look,) = demand.looks(ONE_LOOK, level)
                expected = self._expected(kind, effect, *choice.sizes, *look)
        elif question := next(_effect_questions(demand, choice), None):
            if not math.isnan(detectable := self._detectable(*question)):
                effect, lone_power = detectable, demand.power
            elif kind.owns_pvalue and not self._settings.pinned_n:
                raise Problem(
                    f"n={spec.n:,} is too small to catch any fault at level "
                    f"{demand.lone_level:.3g}; raise n, or give effect= in its place"
                )
            else:
                notes += ("has a fixed n that is too small to promise any power; raise it",)
        if self._settings.effect_scale != 1 and (reason := _why_unscaled(claim, kind)):
            notes += (f"is left as it is by the effect scale: {reason}",)
        if demand.once:
            notes += (f"will run once, with no early looks: {demand.once}",)
        given = {"effect": spec.effect, "n": spec.n, "power": spec.power, "checks": spec.checks}
        return Plan(
            nodeid="",
            spec={k: v for k, v in (given | kind.described()).items() if v is not None},
            level=level,
            lone_level=demand.lone_level,
            power=demand.power,
            sizes=tuple(map(int, choice.sizes)),
            clear_above=choice.clear_above,
            fixed_n=spec.n is not None,
            expected=float(expected),
            groups=kind.groups,
            kind=kind.name or None,
            label=kind.label,
            subject=kind.subject,
            effect=effect,
            aim=None if effect is None else kind.aim(effect),
            lone_power=lone_power,
            once=bool(demand.once),
            notes=kind.notes() + notes,
        )


def _why_unscaled(claim: Claim, kind: Kind) -> str | None:
    if claim.spec.n:
        return "its n is fixed"
    return None if kind.own_effect is None else kind.why_own_effect


def _power_questions(demand: Demand, choice: Choice) -> Iterator[Question]:
    if demand.claim.asks_for_size:
        thresholds = demand.thresholds(choice.clear_above)
        for n, threshold in zip(choice.sizes, thresholds, strict=True):
            if threshold * demand.claim.spec.checks < 1:
                yield choice.kind, demand.effect(choice.kind), n, threshold


def _effect_questions(demand: Demand, choice: Choice) -> Iterator[Question]:
    if demand.claim.spec.n and choice.kind.name:
        yield choice.kind, choice.sizes[-1], *demand.thresholds(()), demand.power
