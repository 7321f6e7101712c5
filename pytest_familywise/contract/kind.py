"""The interface of a kind of claim. docs/development.md shows how to add one."""

import enum
import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..stats.bisection import Bools, Floats, crossing
from ..stats.quiet import quiet
from .arguments import Argument, Arguments
from .look import Look
from .result import Result

# Where a kind sets no limit, a fixed n looks for its effect no further than this.
HUGE_EFFECT = 1e3
# What `effect=` defaults to, where it is a CDF gap and where it is Cohen's w.
DEFAULT_GAP, DEFAULT_W = 0.01, 0.05


class Safeguard(enum.Enum):
    """How a test is kept from a false alarm that Holm's procedure alone would allow."""

    # It is called again on fresh draws, until it is convicted or cleared.
    REPEAT = "repeat"
    # It is planned for the strict level, at which its one p-value convicts it.
    STRICT = "strict"
    # Another call would be no fresh evidence, so Holm's verdict stands.
    NONE = "none"


class Description(NamedTuple):
    """The words and figures with which plans and reports describe a kind."""

    # The name in the plan's row, such as "chisquare (8 cells)".
    label: str
    # The marker's arguments, as plain data for the JSON report.
    arguments: dict[str, Any]
    # What is tested, for a failure, such as "ks against norm()".
    subject: str = ""
    # For the plan. Each continues a sentence that starts with the test's name.
    notes: tuple[str, ...] = ()
    # How many samples of size n the test draws.
    groups: int = 1
    # The cause and the fix, for when `least_n` is past the limit on n.
    why_least_n: str = "its p-value needs that many, so make a smaller claim"
    # Why the effect scale leaves `own_effect` as it is.
    why_own_effect: str = "detect= decides its size"


class Kind(ABC):
    """A kind of claim, with the arguments that one marker gave it.

    Subclasses are frozen dataclasses, so that tests whose kinds are equal are sized together.
    Most extend `SampleKind`, `PValueKind` or `TrialKind`. The formulas take arrays, with an entry
    for each test.
    """

    # What `test=` calls it.
    name: ClassVar[str]
    # The marker's arguments that are particular to it.
    arguments: ClassVar[tuple[Argument, ...]] = ()
    # What `effect=` measures, such as "a CDF gap", and the most that it can be.
    effect_noun: ClassVar[str] = "an effect"
    largest_effect: ClassVar[float] = math.inf
    # The share of the level that `size` and `power` may count on.
    share: ClassVar[float] = 1.0
    # Whether the plugin plans how much to draw, and whether it passes that to the test as n.
    is_sized: ClassVar[bool] = True
    takes_n: ClassVar[bool] = True
    # Whether the test may leave n out, since the kind stops reading when it has enough.
    needs_n: ClassVar[bool] = True
    # Whether it compares with one recording, which only the marker of a plain test can have.
    has_recording: ClassVar[bool] = False
    # Whether the kind reads `effect=` by itself, in which case no plan depends on it.
    reads_effect: ClassVar[bool] = False

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        """Whether the marker is of this kind. The first in the table to say so takes it."""
        return arguments.test_name == cls.name

    @classmethod
    def title(cls) -> str:
        """Return what messages call the kind."""
        return f'test="{cls.name}"'

    @classmethod
    def default_effect(cls, arguments: Arguments) -> float | None:
        """Return the effect for a marker that gives no size, if the kind has a usual one."""
        return None

    @classmethod
    def read(cls, arguments: Arguments) -> "Kind":
        """Return the kind with the marker's arguments. Raises Problem, or refuses arguments.

        By default each declared argument becomes the field of the same name.
        """
        return cls(**{each.name: arguments.value(each) for each in cls.arguments})

    @property
    def safeguard(self) -> Safeguard:
        return Safeguard.REPEAT

    @property
    def calls_per_look(self) -> int:
        """How many calls of n one look makes. If several, `judge` gets a list of their values."""
        return 1

    @property
    def own_effect(self) -> float | None:
        """An effect that the kind works out by itself, in place of `effect=`."""
        return None

    @abstractmethod
    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        """Return the n that catches the effect: a whole number, or inf."""

    @abstractmethod
    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        """Return the chance of catching the effect, or a lower bound on it; NaN if unknown."""

    def reaches(self, level: float) -> bool:
        """Whether any n catches the effect at this level."""
        return True

    def least_n(self, level: float) -> float:
        """Return the n below which the p-value cannot be trusted at `level`."""
        return 1

    def catches(self, effect: Floats, n: Floats, level: Floats, power: Floats) -> Bools:
        """Whether n samples have this power. Where the power is unknown, the size decides."""
        reached = self.power(effect, n, level)
        return self.size(effect, level, power) <= n if np.isnan(reached).all() else reached >= power

    @quiet()
    def needed_n(self, effect: float, n: int, level: float, power: float) -> float:
        """Return n if so many samples catch the effect, and otherwise the size that does."""
        level *= self.share
        effects, sizes, levels, powers = np.array([[effect], [n], [level], [power]], float)
        enough = self.catches(effects, sizes, levels, powers)[0]
        return max(n if enough else self.size(effects, levels, powers)[0], self.least_n(level))

    def detectable(self, n: Floats, level: Floats, power: Floats) -> Floats:
        """Return the smallest effect that n samples catch; NaN if they catch none."""
        largest = HUGE_EFFECT if math.isinf(self.largest_effect) else self.largest_effect

        def caught(log_share: Floats) -> Bools:
            return self.power(largest * np.exp(log_share), n, level) >= power

        whole = np.zeros_like(n)
        effects = largest * np.exp(crossing(caught, whole + math.log(1e-12), whole, steps=24))
        return np.where(caught(whole), effects, np.nan)

    @abstractmethod
    def judge(self, returned: Any, look: Look) -> Result:
        """Return the p-value of what the test gave. Raises Problem if that is unusable."""

    def nothing_returned(self, n: int | None) -> str:
        """Return the message for a test that handed in nothing."""
        return "the test returned None; return its " + (f"{n:,} samples" if n else "samples")

    def aim(self, effect: float) -> str:
        """Return an effect in words, such as "a CDF gap of 0.02"."""
        return f"{self.effect_noun} of {effect:.3g}"

    def describe(self) -> Description:
        given = {each.name: getattr(self, each.name, None) for each in self.arguments}
        plain = {name: value for name, value in given.items() if isinstance(value, int | float)}
        return Description(self.name, {**plain, "test": self.name})
