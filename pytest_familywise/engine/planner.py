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


class Request(NamedTuple):
    """One test to plan."""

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


class Planned(NamedTuple):
    """A request, its plan, and the way of testing its claim that the plan is for."""

    request: Request
    plan: Plan
    kind: Kind


class _Way(NamedTuple):
    """One way to test a claim: a kind, and its looks as a Plan has them."""

    kind: Kind
    sizes: tuple[float, ...] = ()
    clear_above: tuple[float, ...] = ()
    powers: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def expected(self) -> float:
        return expected_samples(self.sizes, self.clear_above)


@quiet()
def plan_family(
    requests: Sequence[Request],
    settings: Settings,
    around: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> list[Planned | Problem]:
    """Return a plan for each request, in order, or what keeps it from having one.

    `around` is entered for each test, and may make a Problem of what its sizing function raises.
    """
    lone_level = settings.budget / max(len(requests) * settings.copies, 1)
    levels = list(_levels(requests, settings))
    # SciPy takes as long to size one test as many, so tests that are alike are sized together.
    batches: dict[object, list[int]] = defaultdict(list)
    for index, (_, claim, once, *_) in enumerate(requests):
        alike = claim.kinds, claim.asks_for_size, claim.n is None, bool(once)
        batches[index if claim.space else alike].append(index)

    def plan(indices: list[int]) -> Sequence[Planned | Problem]:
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

    planned: dict[int, Planned | Problem] = {}
    for indices in batches.values():
        planned.update(zip(indices, plan(indices), strict=True))
    return [planned[index] for index in range(len(requests))]


@quiet()
def plan_one(request: Request, level: float, lone_level: float, settings: Settings) -> Planned:
    """Return the plan of one test whose levels are known. Raises Problem."""
    return _Batch([request], [level], lone_level, settings).plans()[0]


def plan_point(request: Request, level: float, power: float, settings: Settings) -> Planned:
    """Return the plan of one point of a search, which is sequential under every sizing."""
    request = request._replace(claim=replace(request.claim, power=power, space=None))
    return plan_one(request, level, level, settings._replace(sizing="sequential"))


def _plan_search(request: Request, space: Space, lone_level: float, settings: Settings) -> Planned:
    """Return the plan of a typical point, with what the whole search promises."""
    if request.fixture_takes_n and request.claim.asks_for_size:
        raise Problem(
            "a fixture takes n, but is set up once, and a search calls the test with many sizes; "
            "take n in the test itself, or give a fixed n="
        )
    power = request.claim.power or settings.power
    point_power = power if space.is_exhausted else POWER_SHARE * power
    _, plan, kind = plan_point(request, lone_level / space.count, point_power, settings)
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
    return Planned(request, plan, kind)


def _levels(requests: Sequence[Request], settings: Settings) -> Iterator[float]:
    """Under `holm`, each sized test takes the next of Holm's thresholds as its level."""
    size = rung = len(requests) * settings.copies
    for _, claim, once, sizes_itself, *_ in requests:
        # A test that stopped at a laxer level could pass although it had proved a bug.
        is_repeated = claim.kinds[0].safeguard is Safeguard.REPEAT
        is_sized = claim.asks_for_size and is_repeated and not claim.space
        climbs = settings.sizing == "holm" and (is_sized or sizes_itself)
        # With no second call to confirm it, only the lone level gives a test its power.
        takes_rung = climbs and (sizes_itself or not once)
        yield settings.budget / (rung if takes_rung else size)
        rung -= climbs


def _solve(formula: Callable[..., Floats], *columns: Floats) -> Floats:
    """Return a formula's answer for each row, working out equal rows once."""
    if columns[0].size == 1:
        return formula(*columns)
    distinct, index = np.unique(columns, axis=1, return_inverse=True)
    return formula(*distinct)[index.ravel()]


class _Batch:
    """Plans tests that have the same kinds. Each array has an entry for each test."""

    def __init__(
        self, requests: list[Request], levels: list[float], lone_level: float, settings: Settings
    ):
        self._requests, self._settings = requests, settings
        claims = [request.claim for request in requests]
        self._claim, safeguard = claims[0], claims[0].kinds[0].safeguard
        # Whether the test may have several looks, and have a failure repeated.
        self._repeats = safeguard is Safeguard.REPEAT and not requests[0].once
        self._levels, self._lone_level = np.array(levels), lone_level
        self._strict_level = lone_level * (settings.strict_budget / settings.budget)
        self._is_strict = safeguard is Safeguard.STRICT and claims[0].kinds[0].reaches(
            self._strict_level
        )
        if self._is_strict:
            self._lone_level = self._strict_level
            self._levels = np.full(len(levels), self._strict_level)
        self._effects = np.array([claim.effect for claim in claims], float)
        self._powers = np.array([claim.power or settings.power for claim in claims])
        # What a level is multiplied by, for one of the test's p-values.
        self._shares = self._claim.kinds[0].share / np.array([claim.checks for claim in claims])
        pinned = [k for k in self._claim.kinds if k.describe().cells == settings.pinned_cells]
        self._kinds = pinned or self._claim.kinds

    def plans(self) -> list[Planned]:
        """Raises Problem if any of the tests has one."""
        if self._claim.asks_for_size:
            options = zip(*(ways for kind in self._kinds for ways in self._ways(kind)), strict=True)
            chosen = [self._cheapest(list(filter(None, ways))) for ways in options]
        else:
            chosen = [self._unsized_way(index) for index in range(len(self._requests))]
        chosen = [self._as_run(way, index) for index, way in enumerate(chosen)]
        alike = defaultdict(list)
        for index, way in enumerate(chosen):
            alike[way.kind, len(way.sizes)].append(index)
        planned = {}
        for (kind, _), indices in alike.items():
            description = kind.describe()
            figures = self._figures(kind, [chosen[index] for index in indices], indices)
            for index, row in zip(indices, np.transpose(figures).tolist(), strict=True):
                planned[index] = self._planned(index, chosen[index], description, *row)
        return [planned[index] for index in range(len(chosen))]

    def _effects_for(self, kind: Kind) -> Floats:
        own = kind.own_effect
        return self._effects if own is None else np.full_like(self._effects, own)

    def _sizes(self, kind: Kind, levels: Floats, powers: Floats, valid_at: float) -> Floats:
        """Return the n for these levels, raised until the p-value can be trusted at `valid_at`."""
        effects = self._effects_for(kind)
        sizes = _solve(kind.size, effects, levels * self._shares, powers)
        if np.isnan(sizes).any():
            raise Problem(
                f"SciPy cannot compute the power at level {levels[0]:.3g} and effect "
                f"{effects[0]:g}; use a less extreme alpha or effect"
            )
        least = {share: kind.least_n(valid_at * share) for share in set(self._shares.tolist())}
        return np.maximum(sizes, [max(least[share], 1) for share in self._shares.tolist()])

    def _ways(self, kind: Kind) -> Iterator[list[_Way | None]]:
        """Yield lists with a way for each test, or None where the schedule does not suit it."""
        sizing = self._settings.sizing if self._repeats else "bonferroni"
        if sizing == "holm":
            yield self._confirmed(kind)
        else:
            for schedule in SEQUENTIAL if sizing == "sequential" else (ONE_LOOK,):
                yield self._scheduled(kind, schedule)

    def _scheduled(self, kind: Kind, schedule: Schedule) -> list[_Way | None]:
        bars = (*schedule.clear_above, self._lone_level)
        powers = [self._powers + (1 - share) * (1 - self._powers) for share in schedule.beta_shares]
        sizes = [
            self._sizes(kind, np.full_like(power, bar), power, bar)
            for bar, power in zip(bars, powers, strict=True)
        ]
        return [
            _Way(kind, tuple(n), schedule.clear_above, tuple(power))
            if all(smaller < larger for smaller, larger in pairwise(n))
            else None
            for n, power in zip(*np.transpose([sizes, powers], (0, 2, 1)).tolist(), strict=True)
        ]

    def _confirmed(self, kind: Kind) -> list[_Way | None]:
        """Holm's n for the first call and, unless that has power to spare, a second call.

        Repeats may clear a real bug that one call has only just caught. The second call is large
        enough that they next to never do.
        """
        lone_level, effects, shares = self._lone_level, self._effects_for(kind), self._shares
        lone_levels = np.full_like(shares, lone_level)
        first_powers, second_powers = (1 - s * (1 - self._powers) for s in CONFIRMING_SHARES)
        first = self._sizes(kind, self._levels, self._powers, lone_level)
        second = np.maximum(self._sizes(kind, lone_levels, second_powers, lone_level), first + 1)
        alone = self._sizes(kind, lone_levels, self._powers, lone_level)

        def lowest_bar(effect: Floats, n: Floats, share: Floats, power: Floats) -> Floats:
            def reached(log_bar: Floats) -> Bools:
                return kind.catches(effect, n, np.exp(log_bar) * share, power)

            return np.exp(crossing(reached, 0 * n + math.log(lone_level), 0 * n, steps=12))

        affordable = np.minimum(first, self._settings.max_n)
        bars = _solve(lowest_bar, effects, affordable, shares, first_powers)
        wanted = first_powers if lone_level > self._strict_level else self._powers
        suffices = first >= self._sizes(kind, lone_levels, wanted, lone_level)
        suffices |= _solve(kind.power, effects, affordable, lone_levels * shares) >= wanted
        single = suffices | (second > self._settings.max_n)
        first = np.where(single & ~suffices, np.maximum(alone, first), first)
        rows = np.transpose(
            [single, first, second, bars, first_powers, second_powers, self._powers]
        )
        return [
            _Way(kind, (n,), (), (power,)) if is_single else _Way(kind, (n, more), (bar,), (p, q))
            for is_single, n, more, bar, p, q, power in rows.tolist()
        ]

    def _cheapest(self, ways: list[_Way]) -> _Way:
        ways.sort(key=lambda way: way.expected)
        allowed = [way for way in ways if way.sizes[-1] <= self._settings.max_n]
        if not allowed:
            return min(ways, key=lambda way: way.sizes[-1])
        if allowed[0] is ways[0]:
            return ways[0]
        note = (
            f"will draw {allowed[0].expected / ways[0].expected:.2g} times as many samples on "
            "healthy code, since familywise_max_n rules out a last look of "
            f"n={ways[0].sizes[-1]:,.0f}"
        )
        return allowed[0]._replace(notes=(note,))

    def _unsized_way(self, index: int) -> _Way:
        """Return the way for a test with no size, or the first that is valid for its fixed n."""
        n, level = self._requests[index].claim.n, self._lone_level * self._shares[index]
        if n is None:
            return _Way(self._kinds[0])
        for kind in self._kinds:
            if kind.least_n(level) <= n:
                return _Way(kind, (n,), (), (float(self._powers[index]),))
        needed = min(kind.least_n(level) for kind in self._kinds)
        raise Problem(
            f"n={n:,} is too small for a valid test of this claim at level "
            f"{self._lone_level:.3g}; use n={needed:,.0f} or more{self._other_fix}"
        )

    @property
    def _other_fix(self) -> str:
        return "" if self._requests[0].is_drawn else ", or give effect= in its place"

    def _as_run(self, way: _Way, index: int) -> _Way:
        """Return the way as calibration changes it. Raises Problem."""
        settings = self._settings
        if not way.sizes:
            return way
        if settings.calibrate:
            way = _Way(way.kind, way.sizes[-1:], (), way.powers[-1:])
        if max(way.sizes) > settings.max_n:
            forced = way.kind.least_n(self._lone_level * self._shares[index]) == max(way.sizes)
            fix = way.kind.describe().why_least_n if forced else "aim at a larger effect"
            check_limit(max(way.sizes), settings.max_n, fix)
        return way

    def _figures(self, kind: Kind, ways: list[_Way], indices: list[int]) -> list[Floats]:
        """Return each test's effect, power against a lone bug, and mean cost; NaN if unknown."""
        effects, powers = self._effects_for(kind)[indices], self._powers[indices]
        shares, expected = self._shares[indices], np.array([way.expected for way in ways])
        sizes = np.array([way.sizes for way in ways], float).T
        bars = np.array([(*way.clear_above, self._lone_level) for way in ways]).T
        if not self._claim.asks_for_size:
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

    def _planned(
        self,
        index: int,
        way: _Way,
        description: Description,
        effect: float,
        lone_power: float,
        expected: float,
    ) -> Planned:
        request, settings = self._requests[index], self._settings
        # Kinds that are equal for sizing may differ in other ways.
        kind = request.claim.kinds[self._claim.kinds.index(way.kind)]
        claim, notes = request.claim, [*description.notes, *way.notes]
        if claim.n and kind.is_sized and math.isnan(effect):
            if not isinstance(kind, PValueKind):
                raise Problem(
                    f"n={claim.n:,} is too small to catch any fault at level "
                    f"{self._lone_level:.3g}; raise n{self._other_fix}"
                )
            notes.append("has a fixed n that is too small to promise any power; raise it")
        if settings.effect_scale != 1 and (claim.n or kind.own_effect is not None):
            reason = "its n is fixed" if claim.n else description.why_own_effect
            notes.append(f"is left as it is by the effect scale: {reason}")
        if request.once and kind.safeguard is Safeguard.REPEAT:
            notes.append(f"is called only once, so a failure is not repeated: {request.once}")
        if kind.safeguard is Safeguard.STRICT and not self._is_strict:
            notes.append("has a baseline too short to rule out false alarms; record it again")
        repeats = self._repeats and not settings.calibrate
        if repeats and way.sizes:
            chance = math.prod(way.clear_above) * self._lone_level
            expected += chance * mean_repeats(self._lone_level) * way.sizes[-1]
        given = {"effect": claim.stated_effect, "n": claim.n, "power": claim.power}
        spec = {**given, "checks": claim.checks, **description.arguments}
        plan = Plan(
            nodeid=request.nodeid,
            spec={name: value for name, value in spec.items() if value is not None},
            level=float(self._levels[index]),
            lone_level=self._lone_level,
            power=claim.power or settings.power,
            strict_level=self._strict_level,
            sizes=tuple(map(int, way.sizes)),
            clear_above=way.clear_above,
            powers=way.powers,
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
            notes=tuple(notes),
        )
        return Planned(request, plan, kind)
