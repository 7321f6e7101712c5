"""Reading a marker's arguments, keeping every problem rather than the first."""

import difflib
import math
import numbers
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ..errors import Problem, shown
from ..model.settings import Settings
from .functions import is_function, resolve


class Context(NamedTuple):
    """The run and the test that a marker is read for."""

    settings: Settings
    nodeid: str = ""
    parameters: Mapping[str, object] = {}
    # Makes the command that runs this test alone, with the flags that it is given.
    command: Callable[..., str] = lambda *flags: " ".join(["pytest", *flags])


class Range(NamedTuple):
    """The numbers that an argument accepts, and the same in words."""

    words: str
    holds: Callable[[float], bool]


FINITE = Range("a finite number", lambda x: True)
POSITIVE = Range("a number above 0", lambda x: x > 0)
OPEN_UNIT = Range("a number between 0 and 1, both excluded", lambda x: 0 < x < 1)
_LARGEST_INTEGER = 1e15


def as_number(value: object) -> float:
    """The value as a float; NaN unless it is a real number. NumPy's count, bools don't."""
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
    by_lower = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.5):
        return f"did you mean {by_lower[nearest[0]]!r}?"
    return "use one of " + ", ".join(choices)


class Arguments:
    """The arguments of one marker, and what is wrong with those that were read so far."""

    def __init__(
        self,
        args: Sequence[object],
        kwargs: Mapping[str, Any],
        known: Collection[str],
        context: Context,
    ):
        self.settings, self._context = context.settings, context
        # Until then, one reading serves every test that shares the marker.
        self.depends_on_test = False
        self.given = {
            name: value for name, value in kwargs.items() if name in known and value is not None
        }
        self.problems = [
            f"unknown argument {shown(name)}; {suggestion(name, known)}"
            for name in kwargs
            if name not in known
        ]
        if args:
            self.problems.append(
                f"the marker takes keyword arguments only; give {shown(args[0])} a name"
            )

    @property
    def test(self) -> Context:
        self.depends_on_test = True
        return self._context

    def call_functions(self, except_for: Collection[str] = ()) -> None:
        """Replaces each function of the test's parameters by its value. Raises Problem."""

        def value_of(name: str, value: Any) -> Any:
            if is_function(value):
                value = resolve(name, value, self.test.parameters)
            if isinstance(value, list | tuple) and any(map(is_function, value)):
                return [value_of(name, part) for part in value]
            return value

        try:
            for name in [name for name in self.given if name not in except_for]:
                self.given[name] = value_of(name, self.given[name])
        except Problem as problem:
            raise Problem(*self.problems, *problem.args) from None

    def __contains__(self, name: str) -> bool:
        return name in self.given

    def refuse(self, message: str) -> None:
        if message not in self.problems:
            self.problems.append(message)

    def refuse_value(self, name: str, wanted: str) -> None:
        self.refuse(f"{name}={shown(self.given[name])} must be {wanted}")

    def number(self, name: str, allowed: Range) -> float | None:
        if name not in self:
            return None
        value = as_number(self.given[name])
        if math.isfinite(value) and allowed.holds(value):
            return value
        self.refuse_value(name, allowed.words)
        return None

    def effect(self) -> float | None:
        """The effect to size for, which `--familywise-effect-scale` multiplies."""
        effect = self.number("effect", POSITIVE)
        return effect and effect * self.settings.effect_scale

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

    def alias(self, name: str, other: str) -> str:
        """The spelling in use, of two that mean the same."""
        both = name in self and other in self
        if both and as_number(self.given[name]) != as_number(self.given[other]):
            self.refuse(f"{name}= and {other}= mean the same but differ; keep one")
        return other if name not in self and other in self else name

    def raise_problems(self) -> None:
        if self.problems:
            raise Problem(*self.problems)
