"""`test="z"` and `test="t"`: the user's test for a shift in the mean."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from ...stats import sizes
from ...stats.search import Floats
from ..arguments import Arguments
from .kind import PValueKind


@dataclass(frozen=True)
class ZTest(PValueKind):
    """A test for a shift, with a known variance."""

    name = "z"
    effect_noun = "Cohen's d"
    optional = ("two_sided", "two_sample")

    two_sided: bool
    two_sample: bool

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["ZTest"]:
        return [cls(arguments.flag("two_sided", True), arguments.flag("two_sample", False))]

    @property
    def groups(self) -> int:
        return 1 + self.two_sample

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return sizes.z_size(effect, level, power, **asdict(self))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return sizes.z_power(effect, n, level, **asdict(self))


class TTest(ZTest):
    """The same, with the variance estimated from the samples."""

    name = "t"

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return sizes.t_size(effect, level, power, **asdict(self))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return sizes.t_power(effect, n, level, **asdict(self))
