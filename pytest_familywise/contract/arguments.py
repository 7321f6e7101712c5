"""Reading a marker's arguments, keeping every problem rather than the first."""

import copy
import difflib
import inspect
import math
import numbers
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

from ..errors import Problem, blaming, shown
from ..settings import Settings

_LARGEST_INTEGER = 1e15


class Context(NamedTuple):
    """The run and the test that a marker is read for."""

    settings: Settings
    nodeid: str = ""
    # The values that the marker's functions may name.
    parameters: Mapping[str, object] = {}
    # Makes the command that runs this test alone, with the flags that it is given.
    command: Callable[..., str] = lambda *flags: " ".join(["pytest", *flags])
    # Whether a name is that of a fixture whose value is not known yet, as at collection.
    is_pending_fixture: Callable[[str], bool] = lambda name: False
    # Whether the test's function has a parameter of this name.
    test_takes: Callable[[str], bool] = lambda name: True

    def with_parameters(self, values: Mapping[str, object]) -> "Context":
        return self._replace(parameters={**self.parameters, **values})


class Range(NamedTuple):
    """The numbers that an argument accepts, and the same in words."""

    words: str
    holds: Callable[[float], bool]


POSITIVE = Range("a number above 0", lambda x: x > 0)
OPEN_UNIT = Range("a number between 0 and 1, both excluded", lambda x: 0 < x < 1)


class Argument(NamedTuple):
    """One argument of a marker, as a kind declares it."""

    name: str
    # For a plain value: a Range, `int` for a whole number from 1 up, or `bool`.
    allowed: Range | type[int] | type[bool] | None = None
    required: bool = False
    default: Any = None
    # A callable value is usually a function of the test's parameters that gives the real value.
    # Here it is the value itself, and the kind calls it with this many arguments of its own.
    own_parameters: int | None = None
    # Gives a value to plan with, if the real one may wait for a fixture.
    stand_in: Callable[["Arguments"], object] | None = None


def _standard_normal(arguments: "Arguments") -> object:
    import scipy

    return scipy.stats.norm()


# Several kinds take it, and its value tells them apart.
DIST = Argument("dist", stand_in=_standard_normal)


def as_number(value: object) -> float:
    """Return the value as a float, or NaN unless it is a real number. A bool is none."""
    if isinstance(value, float):
        return float(value)
    if getattr(value, "shape", None) == ():
        value = value.item()  # type: ignore[attr-defined]
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return math.nan
    try:
        return float(value)
    except OverflowError:
        return math.inf


def suggestion(word: str, choices: Collection[str]) -> str:
    """Return the fix for a word that is none of the choices.

    >>> suggestion("efect", ["effect", "power"])
    "did you mean 'effect'?"
    """
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_lower, n=1)
    if nearest:
        return f"did you mean {by_lower[nearest[0]]!r}?"
    return "use one of " + ", ".join(choices)


def parameters_of(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        # A lazy annotation may name something that exists only for type checkers.
        return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
    return inspect.signature(function).parameters


def is_function(value: object) -> bool:
    """Whether the value is a plain function. Distributions and data sets may be callable too."""
    return callable(value) and not any(hasattr(value, name) for name in ("cdf", "rvs", "__len__"))


class Arguments:
    """The arguments of one marker, and what is wrong with those that were read so far.

    The values never change. One may be a function of the test's parameters, and `resolved` gives
    arguments with its value in its place.
    """

    def __init__(
        self,
        args: Sequence[object],
        kwargs: Mapping[str, Any],
        known: Collection[str],
        context: Context,
    ):
        self.settings, self._context = context.settings, context
        self.given = _without_none({name: kwargs[name] for name in kwargs if name in known})
        self.problems = [
            f"unknown argument {shown(name)}; {suggestion(name, known)}"
            for name in kwargs
            if name not in known
        ]
        if args:
            self.problems.append(
                f"the marker takes keyword arguments only; give {shown(args[0])} a name"
            )
        # If this stays False, one reading serves every test that shares the marker.
        self.depends_on_test = False
        # The names that the marker's functions take, and those of them that are pending fixtures.
        self.names_taken: set[str] = set()
        self.fixtures: list[str] = []
        self.has_stand_in = False

    def __contains__(self, name: str) -> bool:
        return name in self.given

    @property
    def test_name(self) -> str:
        """The text after `test=` in lower case, or empty."""
        test = self.given.get("test")
        return test.lower().replace("chi2", "chisquare") if isinstance(test, str) else ""

    def context(self) -> Context:
        """Return the test's context. The reading then holds for that test alone."""
        self.depends_on_test = True
        return self._context

    def replaced(self, **values: object) -> "Arguments":
        """Return these arguments with other values, to read on with. None leaves one out."""
        other = copy.copy(self)
        other.given = _without_none({**self.given, **values})
        return other

    def resolved(self, declared: Iterable[Argument]) -> "Arguments":
        """Return the arguments with a value for each function of the test's. Raises Problem."""
        arguments = self
        for each in declared:
            try:
                if each.name in self:
                    value = arguments._resolved(each, self.given[each.name])
                    arguments = arguments.replaced(**{each.name: value})
            except Problem as problem:
                raise type(problem)(*self.problems, *problem.args) from problem.__cause__
        return arguments

    def _resolved(self, argument: Argument, value: Any) -> Any:
        name, is_the_value = argument.name, argument.own_parameters is not None
        if isinstance(value, list | tuple) and not is_the_value and name != "cases":
            has_function = any(map(is_function, value))
            return [self._resolved(argument, part) for part in value] if has_function else value
        if not is_function(value) or (is_the_value and not argument.stand_in):
            return value
        awaited = self._awaited_fixtures(argument, value)
        if not awaited:
            return value if is_the_value else self._called(name, value)
        if not argument.stand_in:
            raise Problem(
                f"the {name}= function asks for the fixture {awaited[0]!r}, but the sample size "
                f"depends on {name}= and is planned before any fixture exists; give a value, or a "
                "function of the test's parameters"
            )
        self.has_stand_in = True
        return argument.stand_in(self)

    def _awaited_fixtures(self, argument: Argument, function: Callable[..., object]) -> list[str]:
        """Note the fixtures that a function names, and return those that it cannot do without."""
        wanted = _wanted_by(function, argument.own_parameters or 0)
        self.names_taken.update(each.name for each in wanted)
        required = [each.name for each in wanted if _is_required(each)]
        pending = [name for name in required if self.context().is_pending_fixture(name)]
        if argument.stand_in:
            self.fixtures += pending
        # A parametrized fixture has a parameter of its name, which may do to plan with.
        return [name for name in pending if name not in self._context.parameters]

    def _called(self, name: str, function: Callable[..., object]) -> object:
        takes_x = _is_function_of_x(function) and "x" not in self.context().parameters
        if name == "dist" and takes_x:
            raise Problem(
                "dist= got a function of x; if it is a CDF, write cdf= in its place, and if it is "
                "a log density, logpdf="
            )
        with blaming(f"the {name}= function"):
            value = self._bound(name, function, 0)()
        if value is None or is_function(value):
            raise Problem(
                f"the {name}= function returned {shown(value)}; return the value of {name}="
            )
        return value

    def function_of_x(self, name: str) -> Callable[..., Any]:
        """Return a function such as `cdf=`, with its later parameters bound. Raises Problem."""
        return self._bound(name, self.given[name], 1)

    def _bound(self, name: str, function: Callable[..., Any], skip: int) -> Callable[..., Any]:
        wanted = _wanted_by(function, skip)
        if not wanted:
            return function
        parameters = self.context().parameters
        for each in wanted:
            if _is_required(each) and each.name not in parameters:
                raise Problem(
                    f"the {name}= function asks for {each.name!r}, which is no fixture and not "
                    f"one of the test's parameters ({', '.join(parameters) or 'none'}); "
                    "name them as in parametrize"
                )
        if not any(each.kind is each.VAR_KEYWORD for each in wanted):
            parameters = {p.name: parameters[p.name] for p in wanted if p.name in parameters}
        self.names_taken.update(parameters)
        return partial(function, **parameters)

    def refuse(self, message: str) -> None:
        if message not in self.problems:
            self.problems.append(message)

    def refuse_value(self, name: str, wanted: str) -> None:
        self.refuse(f"{name}={shown(self.given[name])} must be {wanted}")

    def raise_problems(self) -> None:
        if self.problems:
            raise Problem(*self.problems)

    def value(self, argument: Argument) -> Any:
        """Return a declared argument, checked against what it allows, or else its default."""
        if argument.allowed is bool:
            return self.flag(argument.name, argument.default)
        if argument.allowed is int:
            value: Any = self.integer(argument.name)
        elif isinstance(argument.allowed, Range):
            value = self.number(argument.name, argument.allowed)
        else:
            value = self.given.get(argument.name)
        return argument.default if value is None else value

    def number(self, name: str, allowed: Range) -> float | None:
        if name not in self:
            return None
        value = as_number(self.given[name])
        if math.isfinite(value) and allowed.holds(value):
            return value
        self.refuse_value(name, allowed.words)
        return None

    def integer(self, name: str, least: int = 1) -> int | None:
        whole = Range(f"a whole number, {least} or more", lambda x: least <= x == x // 1)
        value = self.number(name, whole)
        if value and value > _LARGEST_INTEGER:
            self.refuse_value(name, f"{_LARGEST_INTEGER:g} at most")
            return None
        return None if value is None else int(value)

    def flag(self, name: str, default: bool) -> bool:
        value = self.given.get(name, default)
        if type(value).__name__ in ("bool", "bool_"):
            return bool(value)
        self.refuse_value(name, "True or False")
        return default

    def effect(self) -> float | None:
        """Return the effect to size for, which `--familywise-effect-scale` multiplies.

        With `tolerance=`, the scale multiplies only the part of the effect that is above it.
        """
        effect = self.number("effect", POSITIVE)
        if effect is None or self.settings.effect_scale == 1:
            return effect
        tolerance = self.tolerance()
        return tolerance + (effect - tolerance) * self.settings.effect_scale

    def tolerance(self) -> float:
        """Return the largest fault that must pass, which is 0 by default."""
        return self.number("tolerance", Range("a number, 0 or more", lambda x: x >= 0)) or 0.0

    def alias(self, name: str, other: str) -> str:
        """Return the spelling in use, of two that mean the same."""
        both = name in self and other in self
        if both and as_number(self.given[name]) != as_number(self.given[other]):
            self.refuse(f"{name}= and {other}= mean the same but differ; keep one")
        return other if name not in self and other in self else name


def _without_none(values: Mapping[str, Any]) -> Mapping[str, Any]:
    return MappingProxyType({name: value for name, value in values.items() if value is not None})


def _wanted_by(function: Callable[..., object], skip: int) -> list[inspect.Parameter]:
    """Return the parameters of a user's function, after its first `skip`."""
    try:
        parameters = list(parameters_of(function).values())
    except ValueError:
        # A compiled function may have no signature.
        return []
    only_forwards = skip and parameters and parameters[0].kind is inspect.Parameter.VAR_POSITIONAL
    return [] if only_forwards else parameters[skip:]


def _is_required(parameter: inspect.Parameter) -> bool:
    variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not variadic


def _is_function_of_x(function: Callable[..., object]) -> bool:
    is_method = getattr(function, "__name__", "") in ("cdf", "logpdf", "logpmf", "log_prob")
    return is_method or any(p.name == "x" and _is_required(p) for p in _wanted_by(function, 0))
