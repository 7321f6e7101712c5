"""From the Specs of a whole run to their Plans."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from ..stats.looks import ONE_LOOK, SEQUENTIAL, Schedule, expected_samples
from .description import method_fields, plain_spec
from .errors import Problem
from .methods import Method, Target, methods_for
from .plan import Plan
from .quiet import quiet
from .settings import Settings
from .sizer import Question, Sizer
from .spec import Spec, parse_spec

_SMALL_EFFECT = "aim at a larger effect"


class Request(NamedTuple):
    nodeid: str
    spec: Spec
    methods: tuple[Method, ...] = ()
    # Why the test cannot be called again with a new n, if it cannot.
    once: str | None = None
    # The 0.1.1 fixtures ask for a size only when the test runs.
    sizes_itself: bool = False


class Planned(NamedTuple):
    plan: Plan
    method: Method | None


class _Choice(NamedTuple):
    method: Method | None
    sizes: tuple[float, ...] = ()
    clear_above: tuple[float, ...] = ()

    @property
    def expected(self) -> float:
        return expected_samples(self.sizes, self.clear_above) if self.sizes else 0.0


class _Demand(NamedTuple):
    """What a size depends on. Tests that share one are sized once."""

    spec: Spec
    methods: tuple[Method, ...]
    level: float
    lone_level: float
    power: float
    schedules: tuple[Schedule, ...]

    def looks(self, schedule: Schedule) -> list[tuple[float, float]]:
        """The level of a single check, and the power, at each look."""
        demands = schedule.demands(self.level, self.power)
        return [(level / self.spec.checks, power) for level, power in demands]

    def thresholds(self, clear_above: Sequence[float]) -> list[float]:
        """What a single check of a lone bug must get under at each look."""
        return [level / self.spec.checks for level in (*clear_above, self.lone_level)]

    def size_questions(self) -> Iterator[Question]:
        for schedule in self.schedules if self.spec.asks_for_size else ():
            for level, power in self.looks(schedule):
                for method in self.methods:
                    yield from ((target, level, power) for target in method.targets)


def plan_family(requests: Sequence[Request], settings: Settings) -> list[Planned | Problem]:
    """One result for each request, in order."""
    demands = list(_demands(requests, settings))
    with quiet():
        answers = _Planner(settings).answer(list(dict.fromkeys(demands)))
    results: list[Planned | Problem] = []
    for request, demand in zip(requests, demands, strict=True):
        if isinstance(answer := answers[demand], Problem):
            results.append(answer)
        else:
            once = request.once if settings.sizing == "sequential" else None
            plan = Plan(nodeid=request.nodeid, once=once, **answer.fields)
            results.append(Planned(plan, answer.method))
    return results


def size_alone(
    arguments: Mapping[str, object], level: float, power: float, settings: Settings
) -> int:
    """The n for these marker arguments at one level, outside any plan. Raises Problem."""
    ((target,),) = (method.targets for method in methods_for(parse_spec((), arguments), {}))
    with quiet():
        n = Sizer(settings.sizing).size(target, level, power)
    _check_limit(n, settings.max_n)
    return int(n)


def _demands(requests: Sequence[Request], settings: Settings) -> Iterator[_Demand]:
    family = rung = len(requests) * settings.copies
    for request in requests:
        spec = request.spec
        level = lone_level = settings.budget / family
        if settings.sizing == "holm" and (spec.asks_for_size or request.sizes_itself):
            level, rung = settings.budget / rung, rung - 1
        looks = settings.sizing == "sequential" and not request.once
        methods = request.methods
        pinned = tuple(m for m in methods if m.cells == settings.pinned_cells)
        power = spec.power or settings.power
        schedules = SEQUENTIAL if looks else (ONE_LOOK,)
        yield _Demand(spec, pinned or methods, level, lone_level, power, schedules)


class _Answer(NamedTuple):
    fields: dict[str, Any]
    method: Method | None


class _Planner:
    """Works in passes over all demands, so that each pass reaches SciPy in batches."""

    def __init__(self, settings: Settings):
        self.settings = settings
        self.sizer = Sizer(settings.sizing)
        # Parametrized tests differ in level, but share these.
        self._plain_spec, self._method_fields = cache(plain_spec), cache(method_fields)

    def answer(self, demands: list[_Demand]) -> dict[_Demand, _Answer | Problem]:
        answers: dict[_Demand, _Answer | Problem] = {}
        choices = {}
        self.sizer.sizes.prepare(q for d in demands for q in d.size_questions())
        for demand in demands:
            try:
                choices[demand] = self._choose(demand)
            except Problem as problem:
                answers[demand] = problem
        self.sizer.powers.prepare(q for c in choices.items() for q in _power_questions(*c))
        self.sizer.effects.prepare(q for c in choices.items() for q in _effect_questions(*c))
        for demand, choice in choices.items():
            try:
                answers[demand] = self._describe(demand, choice)
            except Problem as problem:
                answers[demand] = problem
        return answers

    def _choose(self, demand: _Demand) -> _Choice:
        if demand.spec.asks_for_size:
            choice = min(self._options(demand), key=lambda choice: choice.expected)
        elif demand.spec.n:
            choice = _Choice(_finest_valid(demand, demand.spec.n), (demand.spec.n,))
        else:
            return _Choice(None)
        if pinned := self.settings.pinned_n:
            # No p is above 1: a replay makes every call and judges the last.
            choice = _Choice(choice.method, pinned, (1.0,) * (len(pinned) - 1))
        if self.settings.calibrate:
            choice = _Choice(choice.method, choice.sizes[-1:])
        _check_limit(max(choice.sizes), self.settings.max_n, _cause(demand, choice))
        return choice

    def _options(self, demand: _Demand) -> Iterator[_Choice]:
        for method in demand.methods:
            for schedule in demand.schedules:
                thresholds = demand.thresholds(schedule.clear_above)
                sizes = tuple(
                    max(
                        method.least_n(threshold),
                        *(self.sizer.size(target, *look) for target in method.targets),
                    )
                    for look, threshold in zip(demand.looks(schedule), thresholds, strict=True)
                )
                growing = all(a < b for a, b in pairwise(sizes))
                if schedule is ONE_LOOK or (growing and sizes[-1] <= self.settings.max_n):
                    yield _Choice(method, sizes, schedule.clear_above)

    def _lone_power(self, demand: _Demand, choice: _Choice) -> float | None:
        """A lower bound that needs no independence between looks."""
        missed: dict[Target, float] = {}
        for target, n, threshold in _power_questions(demand, choice):
            if (power := self.sizer.power(target, n, threshold)) is None:
                as_asked = demand.level == demand.lone_level and not self.settings.pinned_n
                return demand.power if as_asked else None
            missed[target] = missed.get(target, 0) + 1 - power
        return max(0.0, 1 - max(missed.values())) if missed else None

    def _describe(self, demand: _Demand, choice: _Choice) -> _Answer:
        spec, method = demand.spec, choice.method
        fields: dict[str, Any] = {
            "spec": self._plain_spec(spec, method),
            "level": demand.level,
            "lone_level": demand.lone_level,
            "power": demand.power,
            "sizes": tuple(map(int, choice.sizes)),
            "clear_above": choice.clear_above,
            "expected": float(choice.expected),
            "groups": 2 if spec.options.get("two_sample") else 1,
            "fixed_n": spec.n is not None,
        }
        if method is None:
            return _Answer(fields, None)
        effect: float | None
        if spec.asks_for_size:
            effect = min(target.effect or 0.0 for target in method.targets)
            fields["lone_power"] = self._lone_power(demand, choice)
        elif effect := self.sizer.effect(*next(_effect_questions(demand, choice))):
            fields["lone_power"] = demand.power
        elif spec.source != "pvalue" and not self.settings.pinned_n:
            raise Problem(
                f"n={spec.n:,} is too small to catch any fault at level "
                f"{demand.lone_level:.3g}; raise n, or give effect= in its place"
            )
        return _Answer(fields | self._method_fields(method, effect), method)


def _cause(demand: _Demand, choice: _Choice) -> str:
    method = choice.method
    if method and method.rarest_cell and method.least_n(*demand.thresholds(())) == choice.sizes[-1]:
        return (
            f"chi-square needs that many for a cell of probability {method.rarest_cell:.3g}, "
            'so use detect= or test="ks"'
        )
    return _SMALL_EFFECT


def _check_limit(n: float, limit: float, fix: str = _SMALL_EFFECT) -> None:
    if n > limit:
        size = f"n={n:,.0f}" if n < 1e15 else "n"
        raise Problem(
            f"the planned {size} is above familywise_max_n ({limit:,.0f}); "
            f"{fix}, or raise that ini key"
        )


def _finest_valid(demand: _Demand, n: int) -> Method | None:
    (threshold,) = demand.thresholds(())
    valid = [method for method in demand.methods if method.least_n(threshold) <= n]
    if demand.methods and not valid:
        needed = min(method.least_n(threshold) for method in demand.methods)
        raise Problem(
            f"n={n:,} is too small for a valid chi-square test at level {threshold:.3g}; "
            f"use n={needed:,.0f} or more, or give effect= in its place"
        )
    return valid[0] if valid else None


def _power_questions(demand: _Demand, choice: _Choice) -> Iterator[Question]:
    if choice.method and demand.spec.asks_for_size:
        thresholds = demand.thresholds(choice.clear_above)
        for n, threshold in zip(choice.sizes, thresholds, strict=True):
            if threshold * demand.spec.checks < 1:
                yield from ((target, n, threshold) for target in choice.method.targets)


def _effect_questions(demand: _Demand, choice: _Choice) -> Iterator[Question]:
    if choice.method and not demand.spec.asks_for_size:
        (threshold,) = demand.thresholds(())
        yield choice.method.targets[0], choice.sizes[-1], threshold, demand.power
