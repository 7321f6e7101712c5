"""From the arguments of a `familywise` marker to a Claim."""

import keyword
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import Problem, blaming, shown
from ..model.spec import Spec
from .arguments import OPEN_UNIT, POSITIVE, Arguments, Context, suggestion
from .kind import Kind
from .table import all_kinds, kinds_in_question

_COMMON = ("effect", "test", "n", "power", "checks", "argname")
_RESERVED = ("rng", "request", "self")


@dataclass(frozen=True, eq=False)
class Claim:
    """A marker, parsed: what it says about size, and the ways in which it can be tested."""

    spec: Spec
    kinds: tuple[Kind, ...]
    # The marker's effect, after the run's effect scale.
    effect: float | None
    # Whether the planner works out n.
    asks_for_size: bool
    # Whether the marker reads differently for each test that has it.
    depends_on_test: bool
    # As they were given, with functions of the test's parameters called.
    arguments: Mapping[str, Any]

    @property
    def passes_n(self) -> bool:
        return self.kinds[0].takes_n and (self.asks_for_size or self.spec.n is not None)


def read_claim(args: Sequence[object], kwargs: Mapping[str, Any], context: Context) -> Claim:
    """Raises Problem, with everything that is wrong."""
    return claim_from(*choose_kind(args, kwargs, context))


def _arguments_of(kind: type[Kind]) -> tuple[str, ...]:
    return kind.required + kind.optional


def _known_to(kinds: Sequence[type[Kind]]) -> dict[str, None]:
    return dict.fromkeys(_COMMON + sum(map(_arguments_of, kinds), ()))


def choose_kind(
    args: Sequence[object], kwargs: Mapping[str, Any], context: Context
) -> tuple[type[Kind], Arguments]:
    """Raises Problem if there is none."""
    asked = kinds_in_question(kwargs)
    if kwargs.keys() - _known_to(asked):
        # It takes them all to tell a misspelt argument from a misplaced one.
        asked = all_kinds()
    arguments = Arguments(args, kwargs, _known_to(asked), context)
    arguments.call_functions(except_for=[name for kind in asked for name in kind.callables])
    kinds = [kind for kind in asked if kind.selects(arguments)]
    if not kinds:
        named = [kind for kind in all_kinds() if kind.title().startswith("test=")]
        words = dict.fromkeys(word for kind in named for word in (kind.name, *kind.aliases))
        if isinstance(test := arguments.given["test"], str):
            arguments.refuse(f"unknown test={shown(test)}; {suggestion(test, words)}")
        else:
            wanted = f"one of {', '.join(map(repr, words))}, or a function (effect, level, power)"
            arguments.refuse_value("test", wanted)
        arguments.raise_problems()
    return kinds[0], arguments


def claim_from(kind: type[Kind], arguments: Arguments) -> Claim:
    """Raises Problem, with everything that is wrong."""
    spec = Spec(
        effect=arguments.number("effect", POSITIVE),
        n=arguments.integer("n"),
        power=arguments.number("power", OPEN_UNIT),
        checks=arguments.integer("checks") or 1,
        argname=_read_argname(kind, arguments),
    )
    _check_belonging(kind, arguments)
    sizers = [name for name in ("effect", "detect", "n") if name in arguments]
    if len(sizers) > 1:
        names = " and ".join(f"{name}=" for name in sizers)
        arguments.refuse(f"{names} each decide the sample size; keep one")
    if kind.name and not sizers:
        named = ", detect= (the broken distribution)" * ("detect" in kind.optional)
        arguments.refuse(
            f"no size: give effect= (the smallest fault to catch){named} or a fixed n="
        )
    kinds: tuple[Kind, ...] = ()
    try:
        with blaming(f"reading the arguments of {kind.title()}"):
            if all(name in arguments for name in kind.required):
                kinds = tuple(kind.read(arguments))
    except Problem as problem:
        arguments.problems += problem.args
    arguments.raise_problems()
    largest = kinds[0].largest_effect
    if spec.effect and spec.effect > largest and not math.isclose(spec.effect, largest):
        arguments.refuse_value("effect", f"{largest:g} at most for {kinds[0].effect_noun}")
    arguments.raise_problems()
    effect = (scaled := arguments.effect()) and min(scaled, max(largest, spec.effect or 0))
    return Claim(
        spec,
        kinds,
        effect,
        bool(sizers) and spec.n is None,
        arguments.depends_on_test,
        arguments.given,
    )


def _check_belonging(kind: type[Kind], arguments: Arguments) -> None:
    for name in kind.required:
        if name not in arguments:
            arguments.refuse(f"{kind.title()} needs {name}=")
    for name in arguments.given:
        if name not in _COMMON + _arguments_of(kind):
            titles = {other.title() for other in all_kinds() if name in _arguments_of(other)}
            homes = " or ".join(sorted(titles))
            fix = (
                f"drop it, or use another {homes}"
                if homes in kind.title()
                else f"{name}= needs {homes}"
            )
            arguments.refuse(f"{name}= does not belong to {kind.title()}; {fix}")


def _read_argname(kind: type[Kind], arguments: Arguments) -> str:
    name = arguments.given.get("argname", "n")
    if "argname" in arguments and not kind.takes_n:
        arguments.refuse(f"argname= does not belong to {kind.title()}, which takes no n")
    usable = isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)
    if usable and name not in _RESERVED:
        return str(name)
    arguments.refuse_value("argname", "a parameter name other than rng, request or self")
    return "n"
