"""From the arguments of a `familywise` marker to a Claim."""

import keyword
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..contract.arguments import DIST, OPEN_UNIT, POSITIVE, Argument, Arguments, Context, suggestion
from ..contract.kind import Kind
from ..contract.samples import SampleKind
from ..errors import Problem, blaming, shown
from ..kinds.chains import Chains
from ..kinds.table import KINDS
from .space import Space, read_space

_COMMON = (
    *map(Argument, ("effect", "n", "power", "checks", "argname")),
    Argument("test", own_parameters=3),
)
_CHAINS = Argument("chains")
_SEARCH = (Argument("over"), Argument("points"))
# A marker's functions may make no sense at some points, so collection tries this many.
_POINTS_TO_PLAN_WITH = 30
_RESERVED = ("rng", "request", "self")
# Claims that users look for by name, and that another kind can state.
_RECIPES = {
    ("variance", "var", "std", "sd", "stddev"): (
        'a variance is a mean, so use test="mean", with mean= the variance, and return (x - mu)**2'
    ),
    ("quantile", "percentile", "median"): (
        'to claim that 95% of the samples are at most q, use test="mean", mean=0.95 (or '
        "at_least=0.95), bounds=(0, 1), and return x <= q"
    ),
    ("correlation", "covariance", "cov", "corr"): (
        'a covariance is a mean, so use test="mean" and return (x - mx) * (y - my); for no '
        'dependence at all, use test="independent"'
    ),
}


@dataclass(frozen=True, eq=False)
class Claim:
    """A marker, parsed: what it says about size, and the ways in which it can be tested."""

    kinds: tuple[Kind, ...]
    # The marker's effect, and the same after the run's effect scale.
    stated_effect: float | None
    effect: float | None
    n: int | None
    power: float | None
    checks: int
    argname: str
    # Whether the planner works out n.
    asks_for_size: bool
    # The marker's arguments, with functions of the test's parameters called.
    arguments: Arguments
    # With `over=`: the space to search, and those of its names that the test's function takes.
    # The other fields are then those of one point in it.
    space: Space | None = None
    searched: tuple[str, ...] = ()

    @property
    def passes_n(self) -> bool:
        return self.kinds[0].takes_n and (self.asks_for_size or self.n is not None)


def read_claim(args: Sequence[object], kwargs: Mapping[str, Any], context: Context) -> Claim:
    """Return the claim of a marker. Raises Problem, with everything that is wrong."""
    try:
        return _read_marker(args, kwargs, context)
    except Problem:
        # The parameter of a parametrized fixture may be of no use to plan with.
        plain = {k: v for k, v in context.parameters.items() if not context.is_pending_fixture(k)}
        if len(plain) < len(context.parameters):
            with suppress(Problem):
                return _read_marker(args, kwargs, context._replace(parameters=plain))
        raise


def _read_marker(args: Sequence[object], kwargs: Mapping[str, Any], context: Context) -> Claim:
    if kwargs.get("over") is not None:
        return _read_search(args, kwargs, context)
    kind, arguments = choose_kind(args, kwargs, context)
    if "points" in arguments:
        arguments.refuse("points= is the number of points in a search; add over=, or drop it")
    return claim_from(kind, arguments)


def read_claim_at(
    values: Mapping[str, object], kwargs: Mapping[str, Any], context: Context
) -> Claim:
    """Return the claim of a marker whose functions also get these values. Raises Problem."""
    rest = {name: value for name, value in kwargs.items() if name not in ("over", "points")}
    context = context._replace(parameters={**context.parameters, **values})
    if kwargs.get("over") is not None:
        # The points of a search are sequential under every sizing.
        context = context._replace(settings=context.settings._replace(sizing="sequential"))
    return read_claim((), rest, context)


def _read_search(args: Sequence[object], kwargs: Mapping[str, Any], context: Context) -> Claim:
    own = (*_SEARCH, Argument("power"))
    given = {each.name: kwargs.get(each.name) for each in own}
    arguments = Arguments(args, given, given, context)
    arguments.resolve(_SEARCH)
    # A power that is a function of the point cannot decide how many points there are.
    power = None if callable(given["power"]) else arguments.number("power", OPEN_UNIT)
    space = read_space(arguments, power or context.settings.power)
    claim = _claim_at_some_point(space, kwargs, context)
    if not claim.kinds[0].takes_n:
        raise Problem(
            f"over= does not go with {claim.kinds[0].title()}; to vary the inputs of trials, use "
            "cases=, and to hold each input to the claim, use parametrize"
        )
    for name in space.domains:
        if name in context.parameters or context.is_pending_fixture(name):
            what = "parameter" if name in context.parameters else "fixture"
            arguments.refuse(f"over= names {name!r}, which is already a {what}; rename one of them")
        elif name in (claim.argname, "seed", *_RESERVED):
            arguments.refuse(f"over= names {name!r}, which is kept for another use; rename it")
        elif not (context.test_takes(name) or name in claim.arguments.names_taken):
            arguments.refuse(
                f"over= names {name!r}, which neither the test nor a function in its marker "
                "takes; add that parameter, or drop the name"
            )
    arguments.raise_problems()
    # Whether the names clash differs from test to test.
    claim.arguments.depends_on_test = True
    return replace(claim, space=space, searched=tuple(filter(context.test_takes, space.domains)))


def _claim_at_some_point(space: Space, kwargs: Mapping[str, Any], context: Context) -> Claim:
    """Return the claim at the first point where it can be read. Raises that of the first."""
    landmarks, spread = space.points(np.random.default_rng(0))
    problems = []
    for point in [*spread, *landmarks][:_POINTS_TO_PLAN_WITH]:
        try:
            return read_claim_at(space.values(point), kwargs, context)
        except Problem as problem:
            problems.append(problem)
    raise problems[0]


def _declared(kind: type[Kind]) -> tuple[Argument, ...]:
    chains = [_CHAINS] if issubclass(kind, SampleKind) else []
    return (*_COMMON, *_SEARCH, *kind.arguments, *chains)


def _takes(kind: type[Kind], name: str) -> bool:
    return any(argument.name == name for argument in _declared(kind))


def choose_kind(
    args: Sequence[object], kwargs: Mapping[str, Any], context: Context
) -> tuple[type[Kind], Arguments]:
    """Return the kind that a marker names, and its arguments. Raises Problem if there is none."""
    known = dict.fromkeys(argument.name for kind in KINDS for argument in _declared(kind))
    arguments = Arguments(args, kwargs, known, context)
    arguments.resolve([DIST])
    for kind in KINDS:
        if kind.selects(arguments):
            arguments.resolve(_declared(kind))
            return kind, arguments
    raise Problem(*arguments.problems, _unknown_test(arguments))


def _unknown_test(arguments: Arguments) -> str:
    names = [kind.name for kind in KINDS if kind.title().startswith("test=")]
    test = shown(arguments.given["test"])
    if not arguments.test_name:
        wanted = f"one of {', '.join(map(repr, names))}, or a function (effect, level, power)"
        return f"test={test} must be {wanted}"
    for words, recipe in _RECIPES.items():
        if arguments.test_name in words:
            return f"unknown test={test}; {recipe}"
    return f"unknown test={test}; {suggestion(arguments.test_name, names)}"


def claim_from(kind: type[Kind], arguments: Arguments) -> Claim:
    """Return the claim that these arguments make. Raises Problem, with everything wrong."""
    _check_belonging(kind, arguments)
    _check_size(kind, arguments)
    stated_effect = None if kind.reads_effect else arguments.number("effect", POSITIVE)
    n = arguments.integer("n")
    power, checks = arguments.number("power", OPEN_UNIT), arguments.integer("checks") or 1
    argname = _read_argname(kind, arguments)
    if stated_effect:
        check_tolerance(arguments)
    kinds = _read_kinds(kind, arguments)
    largest = kinds[0].largest_effect
    if stated_effect and stated_effect > largest and not math.isclose(stated_effect, largest):
        arguments.refuse_value("effect", f"{largest:g} at most for {kinds[0].effect_noun}")
        arguments.raise_problems()
    effect = arguments.effect() if stated_effect else None
    if effect and stated_effect:
        effect = min(effect, max(largest, stated_effect))
    if isinstance(kinds[0], SampleKind) and "chains" in arguments:
        kinds = Chains.around(kinds, arguments)
        arguments.raise_problems()
    asks_for_size = kind.is_sized and n is None
    return Claim(kinds, stated_effect, effect, n, power, checks, argname, asks_for_size, arguments)


def check_tolerance(arguments: Arguments) -> None:
    """Raise Problem unless any effect is above the tolerance."""
    effect, tolerance = arguments.number("effect", POSITIVE), arguments.tolerance()
    if effect and effect <= tolerance:
        raise Problem(
            *arguments.problems,
            f"effect={effect:g} must be above tolerance={tolerance:g}, since a fault cannot both "
            "pass and be caught; give a larger effect=",
        )


def _read_kinds(kind: type[Kind], arguments: Arguments) -> tuple[Kind, ...]:
    kinds: tuple[Kind, ...] = ()
    try:
        with blaming(f"reading the arguments of {kind.title()}"):
            if all(each.name in arguments for each in kind.arguments if each.required):
                kinds = tuple(kind.read(arguments))
    except Problem as problem:
        for message in problem.args:
            arguments.refuse(message)
    arguments.raise_problems()
    return kinds


def _check_belonging(kind: type[Kind], arguments: Arguments) -> None:
    for argument in kind.arguments:
        if argument.required and argument.name not in arguments:
            arguments.refuse(f"{kind.title()} needs {argument.name}=")
    for name in arguments.given:
        if not _takes(kind, name):
            homes = " or ".join(sorted({other.title() for other in KINDS if _takes(other, name)}))
            # "detect= needs dist=" would not help a marker that has "a multivariate dist=".
            has_one = kind.title().endswith(homes)
            fix = f"drop it, or use another {homes}" if has_one else f"{name}= needs {homes}"
            arguments.refuse(f"{name}= does not belong to {kind.title()}; {fix}")


def _check_size(kind: type[Kind], arguments: Arguments) -> None:
    """Refuse a marker with several sizes or with none. Fill in the kind's usual effect."""
    sizers = [f"{name}=" for name in ("effect", "detect", "n") if name in arguments]
    if len(sizers) > 1:
        arguments.refuse(f"{' and '.join(sizers)} each decide the sample size; keep one")
    if "detect" in arguments and arguments.has_stand_in:
        raise Problem(
            f"with detect=, the sample size depends on dist=, so that cannot wait for the fixture "
            f"{arguments.fixtures[0]!r}; give effect= in place of detect="
        )
    if sizers or not kind.is_sized:
        return
    default = kind.default_effect(arguments)
    argname = str(arguments.given.get("argname", "n"))
    if default and arguments.context().test_takes(argname):
        arguments.given["effect"] = default
    else:
        usual = f", or take {argname} in the test to get effect={default:g}" if default else ""
        arguments.refuse(
            f"no size: give effect= (the smallest fault to catch) or a fixed n={usual}"
        )


def _read_argname(kind: type[Kind], arguments: Arguments) -> str:
    name = arguments.given.get("argname", "n")
    if "argname" in arguments and not kind.takes_n:
        arguments.refuse(f"argname= does not belong to {kind.title()}, which takes no n")
    usable = isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)
    if usable and name not in _RESERVED:
        return str(name)
    arguments.refuse_value("argname", "a parameter name other than rng, request or self")
    return "n"
