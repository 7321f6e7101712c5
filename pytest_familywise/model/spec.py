"""A `familywise` marker, parsed."""

import keyword
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .arguments import OPEN_UNIT, POSITIVE, Arguments, suggestion
from .errors import shown
from .kinds import CHISQUARE, KINDS, KS, Kind, Options, Source

SizeFunction = Callable[[float, float, float], float]

_COMMON = ("effect", "test", "n", "power", "checks", "argname", "dist", "detect")
_OF_KINDS = tuple(
    dict.fromkeys(name for kind in KINDS.values() for name in kind.required + kind.optional)
)


@dataclass(frozen=True, eq=False)
class Spec:
    test: Kind | SizeFunction | None = None
    options: Options = field(default_factory=dict)
    effect: float | None = None
    n: int | None = None
    power: float | None = None
    checks: int = 1
    argname: str = "n"
    dist: object = None
    detect: object = None

    @property
    def source(self) -> Source:
        if self.dist is not None:
            return "samples"
        return self.test.source if isinstance(self.test, Kind) else "pvalue"

    @property
    def asks_for_size(self) -> bool:
        return self.effect is not None or self.detect is not None

    @property
    def passes_n(self) -> bool:
        return self.source != "trials" and (self.asks_for_size or self.n is not None)


def parse_spec(args: Sequence[object], kwargs: Mapping[str, Any]) -> Spec:
    """Raises Problem, with everything that is wrong."""
    arguments = Arguments(args, kwargs, _COMMON + _OF_KINDS)
    test = _read_test(arguments)
    # With a misspelt kind, nobody knows which of the other arguments belong.
    known_kind = test is not None or "test" not in arguments
    options = _read_options(arguments, test) if known_kind else {}
    spec = Spec(
        test=test,
        options=options,
        effect=arguments.number("effect", POSITIVE),
        n=arguments.integer("n"),
        power=arguments.number("power", OPEN_UNIT),
        checks=arguments.integer("checks") or 1,
        argname=_read_argname(arguments),
        dist=arguments.given.get("dist"),
        detect=arguments.given.get("detect"),
    )
    _check_size_request(arguments)
    if "argname" in arguments and spec.source == "trials":
        arguments.refuse('argname= does not belong to test="rate", which takes no n')
    if isinstance(test, Kind) and spec.effect and None not in options.values():
        largest = test.largest_effect(options)
        if spec.effect > largest and not math.isclose(spec.effect, largest):
            arguments.refuse_value("effect", f"{largest:g} at most for {test.effect_noun}")
    arguments.check()
    return spec


def _read_test(arguments: Arguments) -> Kind | SizeFunction | None:
    test = arguments.given.get("test")
    if isinstance(test, str):
        if test.lower() not in KINDS:
            arguments.refuse(f"unknown test={shown(test)}; {suggestion(test, KINDS)}")
        return KINDS.get(test.lower())
    if test is None or callable(test):
        return test
    kinds = ", ".join(map(repr, KINDS))
    arguments.refuse_value("test", f"one of {kinds}, or a function (effect, level, power)")
    return None


def _read_options(arguments: Arguments, test: Kind | SizeFunction | None) -> Options:
    options: Options = {}
    belonging: tuple[str, ...] = ()
    if "dist" in arguments:
        owner = "dist=, where the plugin runs the test itself"
        if test not in (None, KS, CHISQUARE):
            arguments.refuse('dist= goes with test="ks", test="chisquare" or no test=')
    elif isinstance(test, Kind):
        owner = f'test="{test.name}"'
        options, belonging = test.read(arguments), test.required + test.optional
        for name in test.required:
            if name not in arguments:
                arguments.refuse(f"{owner} needs {name}=")
    else:
        owner = "a sizing function" if test else "a marker with no test="
    for name in _OF_KINDS:
        if name in arguments and name not in belonging:
            kinds = {k.name for k in KINDS.values() if name in k.required + k.optional}
            homes = " or ".join(f'test="{kind}"' for kind in sorted(kinds))
            arguments.refuse(f"{name}= does not belong to {owner}; it is for {homes}")
    return options


def _read_argname(arguments: Arguments) -> str:
    name = arguments.given.get("argname", "n")
    usable = isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)
    if usable and name not in ("rng", "request", "self"):
        return str(name)
    arguments.refuse_value("argname", "a parameter name other than rng, request or self")
    return "n"


def _check_size_request(arguments: Arguments) -> None:
    sizers = [name for name in ("effect", "detect", "n") if name in arguments]
    has_test = "test" in arguments or "dist" in arguments
    if len(sizers) > 1:
        names = " and ".join(f"{name}=" for name in sizers)
        arguments.refuse(f"{names} each decide the sample size; keep one")
    if "detect" in arguments and "dist" not in arguments:
        arguments.refuse("detect= needs dist=, the distribution that correct code follows")
    if has_test and not sizers:
        named = ", detect= (the broken distribution)" if "dist" in arguments else ""
        arguments.refuse(
            f"no size: give effect= (the smallest fault to catch){named} or a fixed n="
        )
    if "effect" in arguments and not has_test:
        arguments.refuse('effect= needs test= (such as "ks") or dist=, to say what it is')
    if "power" in arguments and not has_test and "effect" not in arguments:
        arguments.refuse("power= does nothing without test= or dist=; add one or drop it")
    if "argname" in arguments and not has_test and not sizers:
        arguments.refuse("argname= needs a size to pass; give n=, or effect= and test=")
