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
from ..errors import LawFailed, Problem, Raised, blaming, shown, skip_exceptions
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
    """A marker, parsed: its kind, and what it says about size."""

    kind: Kind
    # The marker's effect, and the same after the run's effect scale.
    stated_effect: float | None
    effect: float | None
    n: int | None
    power: float | None
    checks: int
    argname: str
    # Whether the planner works out n, and whether the test is passed it.
    asks_for_size: bool
    passes_n: bool
    # The marker's arguments with their functions called, and as they were written.
    values: Mapping[str, Any]
    marker: Mapping[str, Any]
    # The names that its functions take, those of them that are fixtures still to be set up, and
    # whether a made-up value stands in for what such a function will give.
    names_taken: frozenset[str]
    fixtures: tuple[str, ...]
    has_stand_in: bool
    # If this is False, one reading serves every test that shares the marker.
    depends_on_test: bool
    # With `over=`: the space to search, and those of its names that the test's function takes.
    # The other fields are then those of one point in it.
    space: Space | None = None
    searched: tuple[str, ...] = ()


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
    if kwargs.get("points") is not None:
        raise Problem("points= is the number of points in a search; add over=, or drop it")
    return claim_from(*choose_kind(args, kwargs, context), kwargs)


def bound_claim(marker: Mapping[str, Any], context: Context) -> Claim:
    """Return the claim that a marker makes once its functions have their values. Raises Problem.

    Parameters, fixtures and the point of a search all reach them as the context's parameters.
    """
    if marker.get("over") is None:
        return claim_from(*choose_kind((), marker, context), marker)
    # The points of a search are sequential under every sizing.
    context = context._replace(settings=context.settings._replace(sizing="sequential"))
    kind, arguments = choose_kind((), {**marker, "over": None, "points": None}, context)
    if kind.has_recording:
        raise Problem(
            f"over= does not go with {kind.title()}, since each point would need a recording; "
            "use parametrize"
        )
    return claim_from(kind, arguments, marker)


def _read_search(args: Sequence[object], kwargs: Mapping[str, Any], context: Context) -> Claim:
    given = {name: kwargs.get(name) for name in ("over", "points", "power")}
    arguments = Arguments(args, given, given, context).resolved(_SEARCH)
    # A power that is a function of the point cannot decide how many points there are.
    power = None if callable(given["power"]) else arguments.number("power", OPEN_UNIT)
    space = read_space(arguments, power or context.settings.power)
    claim = _claim_at_some_point(space, kwargs, context)
    if not claim.kind.takes_n:
        raise Problem(
            f"over= does not go with {claim.kind.title()}; to vary the inputs of trials, use "
            "cases=, and to hold each input to the claim, use parametrize"
        )
    for name in space.domains:
        if name in context.parameters or context.is_pending_fixture(name):
            what = "parameter" if name in context.parameters else "fixture"
            arguments.refuse(f"over= names {name!r}, which is already a {what}; rename one of them")
        elif name in (claim.argname, "seed", *_RESERVED):
            arguments.refuse(f"over= names {name!r}, which is kept for another use; rename it")
        elif not (context.test_takes(name) or name in claim.names_taken):
            arguments.refuse(
                f"over= names {name!r}, which neither the test nor a function in its marker "
                "takes; add that parameter, or drop the name"
            )
    arguments.raise_problems()
    searched = tuple(filter(context.test_takes, space.domains))
    # Whether the names clash differs from test to test.
    return replace(claim, space=space, searched=searched, depends_on_test=True)


def _claim_at_some_point(space: Space, marker: Mapping[str, Any], context: Context) -> Claim:
    """Return the claim at the first point where it can be read. Raises that of the first."""
    landmarks, spread = space.points(np.random.default_rng(0))
    unreadable: tuple[type[BaseException], ...] = (Problem, *skip_exceptions())
    problems = []
    for point in [*spread, *landmarks][:_POINTS_TO_PLAN_WITH]:
        try:
            return bound_claim(marker, context.with_parameters(space.values(point)))
        except unreadable as problem:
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
    arguments = Arguments(args, kwargs, known, context).resolved([DIST])
    for kind in KINDS:
        if kind.selects(arguments):
            return kind, arguments.resolved(_declared(kind))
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


def claim_from(kind_class: type[Kind], arguments: Arguments, marker: Mapping[str, Any]) -> Claim:
    """Return the claim that these arguments make. Raises Problem, with everything wrong."""
    _check_belonging(kind_class, arguments)
    arguments = _with_size(kind_class, arguments)
    stated_effect = None if kind_class.reads_effect else arguments.number("effect", POSITIVE)
    n = arguments.integer("n")
    power, checks = arguments.number("power", OPEN_UNIT), arguments.integer("checks") or 1
    argname = _read_argname(kind_class, arguments)
    if stated_effect:
        check_tolerance(arguments)
    kind = _read_kind(kind_class, arguments)
    largest = kind.largest_effect
    if stated_effect and stated_effect > largest and not math.isclose(stated_effect, largest):
        arguments.refuse_value("effect", f"{largest:g} at most for {kind.effect_noun}")
        arguments.raise_problems()
    effect = arguments.effect() if stated_effect else None
    if effect and stated_effect:
        effect = min(effect, max(largest, stated_effect))
    if isinstance(kind, SampleKind) and "chains" in arguments:
        kind = Chains.around(kind, arguments)
        arguments.raise_problems()
    asks_for_size = kind_class.is_sized and n is None
    wants_n = kind_class.needs_n or arguments.context().test_takes(argname)
    return Claim(
        kind,
        stated_effect,
        effect,
        n,
        power,
        checks,
        argname,
        asks_for_size,
        passes_n=kind.takes_n and wants_n and (asks_for_size or n is not None),
        values=arguments.given,
        marker=marker,
        names_taken=frozenset(arguments.names_taken),
        fixtures=tuple(arguments.fixtures),
        has_stand_in=arguments.has_stand_in,
        depends_on_test=arguments.depends_on_test,
    )


def check_tolerance(arguments: Arguments) -> None:
    """Raise Problem unless any effect is above the tolerance."""
    effect, tolerance = arguments.number("effect", POSITIVE), arguments.tolerance()
    if effect and effect <= tolerance:
        raise Problem(
            *arguments.problems,
            f"effect={effect:g} must be above tolerance={tolerance:g}, since a fault cannot both "
            "pass and be caught; give a larger effect=",
        )


def _read_kind(kind: type[Kind], arguments: Arguments) -> Kind:
    try:
        with blaming(f"reading the arguments of {kind.title()}"):
            if all(each.name in arguments for each in kind.arguments if each.required):
                read = kind.read(arguments)
    except Raised as problem:
        raise (Problem if arguments.problems else LawFailed)(
            *arguments.problems, *problem.args
        ) from None
    except Problem as problem:
        for message in problem.args:
            arguments.refuse(message)
    arguments.raise_problems()
    return read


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


def _with_size(kind: type[Kind], arguments: Arguments) -> Arguments:
    """Return the arguments with the kind's usual effect, if they need it. Refuse several sizes."""
    sizers = [f"{name}=" for name in ("effect", "detect", "n") if name in arguments]
    if len(sizers) > 1:
        arguments.refuse(f"{' and '.join(sizers)} each decide the sample size; keep one")
    if "detect" in arguments and arguments.has_stand_in:
        raise Problem(
            f"with detect=, the sample size depends on dist=, so that cannot wait for the fixture "
            f"{arguments.fixtures[0]!r}; give effect= in place of detect="
        )
    if sizers or not kind.is_sized:
        return arguments
    default = kind.default_effect(arguments)
    argname = str(arguments.given.get("argname", "n"))
    if default and (not kind.needs_n or arguments.context().test_takes(argname)):
        return arguments.replaced(effect=default)
    usual = f", or take {argname} in the test to get effect={default:g}" if default else ""
    arguments.refuse(f"no size: give effect= (the smallest fault to catch) or a fixed n={usual}")
    return arguments


def _read_argname(kind: type[Kind], arguments: Arguments) -> str:
    name = arguments.given.get("argname", "n")
    if "argname" in arguments and not kind.takes_n:
        arguments.refuse(f"argname= does not belong to {kind.title()}, which takes no n")
    usable = isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)
    if usable and name not in _RESERVED:
        return str(name)
    arguments.refuse_value("argname", "a parameter name other than rng, request or self")
    return "n"
