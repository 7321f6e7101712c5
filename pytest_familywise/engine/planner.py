"""From the claims of a whole run to their plans: a level for each test, and the n of each look."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..contract.kind import Description, Kind, Safeguard
from ..contract.trials.kind import TrialKind
from ..errors import Problem, check_limit
from ..kinds.pvalue import PValueKind
from ..settings import Settings
from ..stats.bisection import Bools, Floats, crossing
from ..stats.pvalues.evalues import mean_repeats
from ..stats.quiet import quiet
from .claim import Claim
from .plan import Plan
from .schedules import CONFIRMING_SHARES, ONE_LOOK, SEQUENTIAL, Schedule, expected_samples
from .space import POWER_SHARE, PROMISED_SHARE, Space


class PlanRequest(NamedTuple):
    """A claim to plan, with what pytest knows of its test."""

    nodeid: str
    claim: Claim
    # Why the test can be called only once, if that is so.
    once: str | None = None
    # The 0.1.1 fixtures ask for a size only when the test runs.
    sizes_itself: bool = False
    # Whether a fixture is built for the n that is planned at collection.
    fixture_takes_n: bool = False
    # Whether the data are there already, as those given to `record` and `check` are.
    is_drawn: bool = False


class PlannedClaim(NamedTuple):
    """A request with its plan. Only the plan is plain data, which reports can carry."""

    request: PlanRequest
    plan: Plan

    @property
    def kind(self) -> Kind:
        return self.request.claim.kind


class _Sizes(NamedTuple):
    """The looks of one test, as a Plan has them."""

    sizes: tuple[float, ...] = ()
    clear_above: tuple[float, ...] = ()
    powers: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def expected(self) -> float:
        return expected_samples(self.sizes, self.clear_above)


@quiet()
def plan_family(
    requests: Sequence[PlanRequest],
    settings: Settings,
    around: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> list[PlannedClaim | Problem]:
    """Return a plan for each request, in order, or what keeps it from having one.

    `around` is entered for each test, and may make a Problem of what its sizing function raises.
    """
    lone_level = settings.budget / max(len(requests) * settings.copies, 1)
    levels = list(_levels(requests, settings))
    # SciPy takes as long to size one test as many, so tests that are alike are sized together.
    batches: dict[object, list[int]] = defaultdict(list)
    for index, (_, claim, once, *_) in enumerate(requests):
        alike = claim.kind, claim.asks_for_size, claim.n is None, bool(once)
        batches[index if claim.space else alike].append(index)

    def plan(indices: list[int]) -> Sequence[PlannedClaim | Problem]:
        chosen = [requests[i] for i in indices], [levels[i] for i in indices]
        space = requests[indices[0]].claim.space
        try:
            with around():
                if space:
                    return [_plan_search(requests[indices[0]], space, lone_level, settings)]
                return _Batch(*chosen, lone_level, settings).plans()
        except Problem as problem:
            # One at a time, the test that is at fault gets the blame.
            return [plan([index])[0] for index in indices] if indices[1:] else [problem]

    planned: dict[int, PlannedClaim | Problem] = {}
    for indices in batches.values():
        planned.update(zip(indices, plan(indices), strict=True))
    return [planned[index] for index in range(len(requests))]


@quiet()
def plan_one(
    request: PlanRequest, level: float, lone_level: float, settings: Settings
) -> PlannedClaim:
    """Return the plan of one test whose levels are known. Raises Problem."""
    return _Batch([request], [level], lone_level, settings).plans()[0]


def plan_point(
    request: PlanRequest, level: float, power: float, settings: Settings
) -> PlannedClaim:
    """Return the plan of one point of a search, which is sequential under every sizing."""
    request = request._replace(claim=replace(request.claim, power=power, space=None))
    return plan_one(request, level, level, settings._replace(sizing="sequential"))


def _plan_search(
    request: PlanRequest, space: Space, lone_level: float, settings: Settings
) -> PlannedClaim:
    """Return the plan of a typical point, with what the whole search promises."""
    if request.fixture_takes_n and request.claim.asks_for_size:
        raise Problem(
            "a fixture takes n, but is set up once, and a search calls the test with many sizes; "
            "take n in the test itself, or give a fixed n="
        )
    power = request.claim.power or settings.power
    point_power = power if space.is_exhausted else POWER_SHARE * power
    plan = plan_point(request, lone_level / space.count, point_power, settings).plan
    share = max(space.covered_share(power), PROMISED_SHARE)
    covered = "at any one point" if space.is_exhausted else f"over {share:.0%} of the space"
    aim = plan.aim and f"{plan.aim} {covered}"
    note = f"searches {space.count:,} points"
    if share > 1 and not space.is_exhausted:
        aim, note = None, f"{note}, which are too few to promise anything between them"
    elif aim:
        note += f", to catch {aim} with power {power:.12g}"
    over = {name: str(domain) for name, domain in space.domains.items()}
    spec = {**plan.spec, "power": request.claim.power, "over": over, "points": space.count}
    plan = plan._replace(
        spec={name: value for name, value in spec.items() if value is not None},
        level=lone_level,
        lone_level=lone_level,
        strict_level=plan.strict_level * space.count,
        power=power,
        aim=aim,
        lone_power=power if aim else None,
        points=space.count,
        notes=(note, *plan.notes),
    )
    return PlannedClaim(request, plan)


def _levels(requests: Sequence[PlanRequest], settings: Settings) -> Iterator[float]:
    """Under `holm`, each sized test takes the next of Holm's thresholds as its level."""
    size = rung = len(requests) * settings.copies
    for _, claim, once, sizes_itself, *_ in requests:
        is_sized = claim.asks_for_size and not (claim.space or claim.kind.has_recording)
        climbs = settings.sizing == "holm" and (is_sized or sizes_itself)
        # With no second call to confirm it, only the lone level gives a test its power.
        confirms = claim.kind.safeguard is Safeguard.REPEAT and not once
        takes_rung = climbs and (sizes_itself or confirms)
        yield settings.budget / (rung if takes_rung else size)
        rung -= climbs


def _solve(formula: Callable[..., Floats], *columns: Floats) -> Floats:
    """Return a formula's answer for each row, working out equal rows once."""
    if columns[0].size == 1:
        return formula(*columns)
    distinct, index = np.unique(columns, axis=1, return_inverse=True)
    return formula(*distinct)[index.ravel()]


class _Batch:
    """Plans tests whose kinds are equal. Each array has an entry for each test."""

    def __init__(
        self,
        requests: list[PlanRequest],
        levels: list[float],
        lone_level: float,
        settings: Settings,
    ):
        self._requests, self._settings = requests, settings
        claims = [request.claim for request in requests]
        self._asks_for_size, self._kind = claims[0].asks_for_size, claims[0].kind
        kind = self._kind
        # Whether the test may have several looks, and have a failure repeated.
        self._repeats = kind.safeguard is Safeguard.REPEAT and not requests[0].once
        self._levels, self._lone_level = np.array(levels), lone_level
        self._strict_level = lone_level * (settings.strict_budget / settings.budget)
        self._is_strict = kind.safeguard is Safeguard.STRICT and kind.reaches(self._strict_level)
        if self._is_strict:
            self._lone_level = self._strict_level
            self._levels = np.full(len(levels), self._strict_level)
        own_effect = kind.own_effect
        effects = [claim.effect if own_effect is None else own_effect for claim in claims]
        self._effects = np.array(effects, float)
        self._powers = np.array([claim.power or settings.power for claim in claims])
        # What a level is multiplied by, for one of the test's p-values.
        self._shares = kind.share / np.array([claim.checks for claim in claims])

    def plans(self) -> list[PlannedClaim]:
        """Raises Problem if any of the tests has one."""
        if self._asks_for_size:
            options = zip(*self._options(), strict=True)
            chosen = [self._cheapest(list(filter(None, each))) for each in options]
        else:
            chosen = list(map(self._fixed, range(len(self._requests))))
        chosen = [self._as_run(looks, index) for index, looks in enumerate(chosen)]
        by_count = defaultdict(list)
        for index, looks in enumerate(chosen):
            by_count[len(looks.sizes)].append(index)
        description, planned = self._kind.describe(), {}
        for indices in by_count.values():
            figures = self._figures([chosen[index] for index in indices], indices)
            for index, row in zip(indices, np.transpose(figures).tolist(), strict=True):
                planned[index] = self._planned(index, chosen[index], description, *row)
        return [planned[index] for index in range(len(chosen))]

    def _sizes(self, levels: Floats, powers: Floats, valid_at: float) -> Floats:
        """Return the n for these levels, raised until the p-value can be trusted at `valid_at`."""
        sizes = _solve(self._kind.size, self._effects, levels * self._shares, powers)
        if np.isnan(sizes).any():
            raise Problem(
                f"SciPy cannot compute the power at level {levels[0]:.3g} and effect "
                f"{self._effects[0]:g}; use a less extreme alpha or effect"
            )
        shares = self._shares.tolist()
        least = {share: self._kind.least_n(valid_at * share) for share in set(shares)}
        return np.maximum(sizes, [max(least[share], 1) for share in shares])

    def _options(self) -> Iterator[Sequence[_Sizes | None]]:
        """Yield for each schedule the looks of each test, or None where it does not suit."""
        sizing = self._settings.sizing if self._repeats else "bonferroni"
        if sizing == "holm":
            yield self._confirmed()
        else:
            yield from map(self._scheduled, SEQUENTIAL if sizing == "sequential" else [ONE_LOOK])

    def _scheduled(self, schedule: Schedule) -> list[_Sizes | None]:
        bars = (*schedule.clear_above, self._lone_level)
        powers = [self._powers + (1 - share) * (1 - self._powers) for share in schedule.beta_shares]
        sizes = [
            self._sizes(np.full_like(power, bar), power, bar)
            for bar, power in zip(bars, powers, strict=True)
        ]
        return [
            _Sizes(tuple(n), schedule.clear_above, tuple(power))
            if all(smaller < larger for smaller, larger in pairwise(n))
            else None
            for n, power in zip(*np.transpose([sizes, powers], (0, 2, 1)).tolist(), strict=True)
        ]

    def _confirmed(self) -> list[_Sizes]:
        """Holm's n for the first call and, unless that has power to spare, a second call.

        Repeats may clear a real bug that one call has only just caught. The second call is large
        enough that they next to never do.
        """
        kind, lone_level, effects, shares = (
            self._kind,
            self._lone_level,
            self._effects,
            self._shares,
        )
        lone_levels = np.full_like(shares, lone_level)
        first_powers, second_powers = (1 - s * (1 - self._powers) for s in CONFIRMING_SHARES)
        first = self._sizes(self._levels, self._powers, lone_level)
        second = np.maximum(self._sizes(lone_levels, second_powers, lone_level), first + 1)
        alone = self._sizes(lone_levels, self._powers, lone_level)

        def lowest_bar(effect: Floats, n: Floats, share: Floats, power: Floats) -> Floats:
            def reached(log_bar: Floats) -> Bools:
                return kind.catches(effect, n, np.exp(log_bar) * share, power)

            return np.exp(crossing(reached, 0 * n + math.log(lone_level), 0 * n, steps=12))

        affordable = np.minimum(first, self._settings.max_n)
        bars = _solve(lowest_bar, effects, affordable, shares, first_powers)
        wanted = first_powers if lone_level > self._strict_level else self._powers
        suffices = first >= self._sizes(lone_levels, wanted, lone_level)
        suffices |= _solve(kind.power, effects, affordable, lone_levels * shares) >= wanted
        single = suffices | (second > self._settings.max_n)
        first = np.where(single & ~suffices, np.maximum(alone, first), first)
        rows = np.transpose(
            [single, first, second, bars, first_powers, second_powers, self._powers]
        )
        return [
            _Sizes((n,), (), (power,)) if is_single else _Sizes((n, more), (bar,), (p, q))
            for is_single, n, more, bar, p, q, power in rows.tolist()
        ]

    def _cheapest(self, options: list[_Sizes]) -> _Sizes:
        options.sort(key=lambda looks: looks.expected)
        allowed = [looks for looks in options if looks.sizes[-1] <= self._settings.max_n]
        if not allowed:
            return min(options, key=lambda looks: looks.sizes[-1])
        if allowed[0] is options[0]:
            return options[0]
        note = (
            f"will draw {allowed[0].expected / options[0].expected:.2g} times as many samples on "
            "healthy code, since familywise_max_n rules out a last look of "
            f"n={options[0].sizes[-1]:,.0f}"
        )
        return allowed[0]._replace(notes=(note,))

    def _fixed(self, index: int) -> _Sizes:
        """Return the one look of a test with a fixed n, or none for a test with no size."""
        n = self._requests[index].claim.n
        if n is None:
            return _Sizes()
        needed = self._kind.least_n(self._lone_level * self._shares[index])
        if n < needed:
            raise Problem(
                f"n={n:,} is too small for a valid test of this claim at level "
                f"{self._lone_level:.3g}; use n={needed:,.0f} or more{self._other_fix}"
            )
        return _Sizes((n,), (), (float(self._powers[index]),))

    @property
    def _other_fix(self) -> str:
        return "" if self._requests[0].is_drawn else ", or give effect= in its place"

    def _as_run(self, looks: _Sizes, index: int) -> _Sizes:
        """Return the looks as calibration changes them. Raises Problem."""
        settings, kind = self._settings, self._kind
        if settings.calibrate:
            looks = _Sizes(looks.sizes[-1:], (), looks.powers[-1:])
        largest = max(looks.sizes, default=0)
        if largest > settings.max_n:
            forced = kind.least_n(self._lone_level * self._shares[index]) == largest
            fix = kind.describe().why_least_n if forced else "aim at a larger effect"
            check_limit(largest, settings.max_n, fix)
        return looks

    def _figures(self, chosen: list[_Sizes], indices: list[int]) -> list[Floats]:
        """Return each test's effect, power against a lone bug, and mean cost; NaN if unknown."""
        kind, effects, powers = self._kind, self._effects[indices], self._powers[indices]
        shares, expected = self._shares[indices], np.array([looks.expected for looks in chosen])
        sizes = np.array([looks.sizes for looks in chosen], float).T
        bars = np.array([(*looks.clear_above, self._lone_level) for looks in chosen]).T
        if not self._asks_for_size:
            if sizes.size and kind.is_sized:
                effects = _solve(kind.detectable, sizes[-1], bars[-1] * shares, powers)
            return [effects, np.where(np.isnan(effects), np.nan, powers), expected]
        # A lower bound on the power that needs no independence between looks.
        missed = sum(
            np.where(bar < 1, 1 - _solve(kind.power, effects, n, bar * shares), 0)
            for n, bar in zip(sizes, bars, strict=True)
        )
        lone_powers = np.maximum(1 - missed, 0)
        if isinstance(kind, TrialKind):
            expected = _solve(kind.expected, effects, sizes[-1], bars[-1] * shares, powers)
        return [effects, np.where(np.isnan(lone_powers), powers, lone_powers), expected]

    def _notes(
        self, request: PlanRequest, description: Description, effect: float
    ) -> Iterator[str]:
        """Yield what the plan must say of a test. Raises Problem if its n can catch nothing."""
        claim, kind, settings = request.claim, self._kind, self._settings
        if claim.n and kind.is_sized and math.isnan(effect):
            if not isinstance(kind, PValueKind):
                raise Problem(
                    f"n={claim.n:,} is too small to catch any fault at level "
                    f"{self._lone_level:.3g}; raise n{self._other_fix}"
                )
            yield "has a fixed n that is too small to promise any power; raise it"
        elif claim.n and kind.has_recording and not settings.update_baselines:
            yield f"can catch {kind.aim(effect)}"
        if settings.effect_scale != 1 and (claim.n or kind.own_effect is not None):
            reason = "its n is fixed" if claim.n else description.why_own_effect
            yield f"is left as it is by the effect scale: {reason}"
        if request.once and kind.safeguard is Safeguard.REPEAT:
            yield f"is called only once, so a failure is not repeated: {request.once}"
        if kind.safeguard is Safeguard.STRICT and not self._is_strict:
            yield "has a baseline too short to rule out false alarms; record it again"

    def _planned(
        self,
        index: int,
        looks: _Sizes,
        description: Description,
        effect: float,
        lone_power: float,
        expected: float,
    ) -> PlannedClaim:
        request, settings = self._requests[index], self._settings
        claim, kind = request.claim, request.claim.kind
        repeats = self._repeats and not settings.calibrate
        if repeats and looks.sizes:
            chance = math.prod(looks.clear_above) * self._lone_level
            expected += chance * mean_repeats(self._lone_level) * looks.sizes[-1]
        given = {"effect": claim.stated_effect, "n": claim.n, "power": claim.power}
        spec = {**given, "checks": claim.checks, **description.arguments}
        plan = Plan(
            nodeid=request.nodeid,
            spec={name: value for name, value in spec.items() if value is not None},
            level=float(self._levels[index]),
            lone_level=self._lone_level,
            power=claim.power or settings.power,
            strict_level=self._strict_level,
            sizes=tuple(map(int, looks.sizes)),
            clear_above=looks.clear_above,
            powers=looks.powers,
            confirms=settings.sizing == "holm",
            fixed_n=claim.n is not None,
            expected=expected,
            groups=description.groups,
            kind=kind.name or None,
            label=description.label,
            subject=description.subject,
            effect=None if math.isnan(effect) else effect,
            aim=None if math.isnan(effect) else kind.aim(effect),
            lone_power=None if math.isnan(lone_power) else lone_power,
            once=not (self._repeats or self._is_strict),
            repeats=repeats,
            notes=(*description.notes, *looks.notes, *self._notes(request, description, effect)),
        )
        return PlannedClaim(request, plan)
