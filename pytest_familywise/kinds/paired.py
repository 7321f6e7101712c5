"""`test="paired"`: on average, a candidate scores no worse than its reference."""

from dataclasses import dataclass

from ..contract.arguments import Argument, Arguments
from ..contract.bounds import Scale, read_scale
from ..contract.kind import Description
from ..contract.trials.kind import BettingKind, read_promise
from ..contract.trials.outcomes import Pairs
from ..contract.trials.series import SERVICE_ARGUMENTS, read_service


@dataclass(frozen=True)
class Paired(BettingKind):
    """The mean change from the reference's score to the candidate's is 0, or better."""

    name = "paired"
    effect_noun = "a change in the mean score"
    mean_noun = "new - reference"
    arguments = (Argument("bounds"), Argument("lower_is_better"), *SERVICE_ARGUMENTS)

    scale: Scale

    @classmethod
    def read(cls, arguments: Arguments) -> "Paired":
        service = read_service(arguments)
        scale = read_scale(arguments, arguments.flag("lower_is_better", False))
        return cls(service, read_promise(arguments), scale)

    @property
    def mean_scale(self) -> Scale:
        gain = self.scale.best - self.scale.worst
        return Scale(-gain, gain)

    @property
    def healthy(self) -> float:
        return 0.5

    @property
    def largest_effect(self) -> float:  # type: ignore[override]
        return self.scale.width

    def outcomes(self) -> Pairs:
        return Pairs(self.scale)

    def fault(self) -> str:
        return "The new code scores worse"

    def claim(self) -> str:
        side = "higher" if self.scale.lower_is_better else "lower"
        return f"healthy code scores no {side} than the reference"

    def describe(self) -> Description:
        bounds, lower = list(self.scale.bounds), self.scale.lower_is_better
        return Description(
            self.name, {"test": self.name, "bounds": bounds, "lower_is_better": lower}
        )
