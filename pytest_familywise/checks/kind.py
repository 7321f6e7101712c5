"""The interface of a kind of test. docs/development.md shows how to add one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any, ClassVar

import numpy as np

from ..errors import Problem, shown
from ..stats.quiet import quiet
from ..stats.search import Bools, Floats, crossing
from .arguments import Arguments
from .check import Check, Look, Measurement, OneCall

# Where a kind sets no limit, a fixed n looks for its effect no further than this.
HUGE_EFFECT = 1e3


class Kind(ABC):
    """A kind of test, with the arguments that one marker gave it.

    Subclasses are frozen dataclasses. Tests whose kinds are equal are sized in one call.
    """

    # What `test=` calls it, and other words for the same.
    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    # Such as "a CDF gap".
    effect_noun: ClassVar[str] = "an effect"
    required: ClassVar[tuple[str, ...]] = ()
    optional: ClassVar[tuple[str, ...]] = ()
    # Arguments whose callable values are not functions of the test's parameters.
    callables: ClassVar[tuple[str, ...]] = ()
    # For the plan, where `own_effect` is set.
    why_own_effect: ClassVar[str] = "detect= decides its size"
    # False if the body is one trial.
    takes_n: ClassVar[bool] = True
    # Whether the p-value is ours, so that we know when a fixed n can catch nothing.
    owns_pvalue: ClassVar[bool] = True
    # Whether the check ends by itself, at n or before, and so needs no early looks.
    stops_early: ClassVar[bool] = False

    # Reading a marker

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        """Whether the marker is of this kind. The first in the table to say so takes it."""
        test = arguments.given.get("test")
        return isinstance(test, str) and test.lower() in (cls.name, *cls.aliases)

    @classmethod
    def title(cls) -> str:
        """How messages name it."""
        return f'test="{cls.name}"'

    @classmethod
    @abstractmethod
    def read(cls, arguments: Arguments) -> Sequence["Kind"]:
        """The ways to test the claim; usually one. Raises Problem, or refuses arguments.

        The planner takes the cheapest or, for a fixed n, the first that is valid.
        """

    @property
    def largest_effect(self) -> float:
        return math.inf

    @property
    def own_effect(self) -> float | None:
        """An effect that the kind works out by itself, in place of `effect=`."""
        return None

    @property
    def passes(self) -> tuple[str, ...]:
        """The parameters, other than n, that each call gives the test."""
        return ()

    # Size and power. Each array has an entry for each question.

    @abstractmethod
    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        """The n that catches the effect: a whole number, or inf."""

    @abstractmethod
    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        """The chance of catching the effect, or a lower bound on it; NaN if unknown."""

    def detectable(self, n: Floats, level: Floats, power: Floats) -> Floats:
        """The smallest effect that n samples catch; NaN if they catch none."""
        largest = HUGE_EFFECT if math.isinf(self.largest_effect) else self.largest_effect

        def caught(log_share: Floats) -> Bools:
            return self.power(largest * np.exp(log_share), n, level) >= power

        whole = np.zeros_like(n)
        effects = largest * np.exp(crossing(caught, whole + math.log(1e-12), whole, steps=24))
        return np.where(caught(whole), effects, np.nan)

    def expected(self, effect: Floats, n: Floats, level: Floats, power: Floats) -> Floats:
        """If it stops early: the mean number of calls on healthy code."""
        return n

    def least_n(self, level: float) -> float:
        """Below this n the p-value cannot be trusted at `level`."""
        return 1

    def why_least_n(self) -> str:
        """The cause and the fix, for when `least_n` is past the limit."""
        return "its p-value needs that many, so make a smaller claim"

    # Running

    @abstractmethod
    def check(self, look: Look) -> Check: ...

    def nothing_returned(self, n: int | None) -> str:
        """The message for a test that handed in nothing."""
        return f"the test returned None; return its {n:,} samples"

    # Describing

    @property
    def groups(self) -> int:
        """How many samples of size n the test draws."""
        return 1

    @property
    def cells(self) -> int:
        """Tells the ways to test one claim apart, for `--familywise-cells`."""
        return 0

    @property
    def label(self) -> str:
        """The name in the plan's row."""
        return self.name

    @property
    def subject(self) -> str:
        """What is tested, for a failure, such as "ks against norm()"."""
        return ""

    def aim(self, effect: float) -> str:
        return f"{self.effect_noun} of {effect:.3g}"

    def notes(self) -> tuple[str, ...]:
        """For the plan. Each continues a sentence that starts with the test's name."""
        return ()

    def described(self) -> dict[str, Any]:
        """Its arguments, as plain data for the JSON report."""
        assert is_dataclass(self)
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.repr}
        return {**values, "test": self.name}


class SampleKind(Kind):
    """A kind whose test returns what it drew, or gives it to `record`."""

    @classmethod
    def drawn(cls, returned: Any) -> int:
        """The n of data that was given to `record`. Raises Problem."""
        try:
            return len(returned)
        except TypeError:
            raise Problem(f"{shown(returned)} is not a list or array of samples") from None

    @abstractmethod
    def measure(self, returned: Any, look: Look) -> Measurement:
        """Raises Problem if the samples are unusable or impossible."""

    def check_possible(self, returned: Any, look: Look) -> None:
        """Raises what `measure` would. A kind whose test is costly can skip that part."""
        self.measure(returned, look)

    def check(self, look: Look) -> Check:
        return OneCall(look, quiet()(self.measure))
