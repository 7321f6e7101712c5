"""`test="z"` and `test="t"`: the user's test for a shift in the mean."""

from dataclasses import asdict, dataclass

from ...stats import sizes
from ...stats.bisection import Floats
from ..arguments import Argument
from ..base import Description
from .kind import PValueKind


@dataclass(frozen=True)
class ZTest(PValueKind):
    """A test for a shift, with a known variance."""

    name = "z"
    effect_noun = "Cohen's d"
    arguments = (
        Argument("two_sided", bool, default=True),
        Argument("two_sample", bool, default=False),
    )

    two_sided: bool
    two_sample: bool

    def describe(self) -> Description:
        return super().describe()._replace(groups=1 + self.two_sample)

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
