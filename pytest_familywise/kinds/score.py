"""`test="score"`: the mean of a bounded score has not got worse."""

from dataclasses import dataclass

from ..baselines.file import look_up
from ..baselines.trials import BaselineKind
from ..contract.arguments import Argument, Arguments, Range
from ..contract.bounds import Scale, read_scale
from ..contract.kind import Description, Kind
from ..contract.trials.kind import BettingKind, read_power, read_promise
from ..contract.trials.outcomes import Scores
from ..contract.trials.series import SERVICE_ARGUMENTS, read_service


@dataclass(frozen=True)
class Score(BettingKind):
    """The mean score is `limit`, or on its better side."""

    name = "score"
    effect_noun = "a change in the mean score"
    mean_noun = "mean score"
    arguments = (*map(Argument, ("at_least", "at_most", "bounds")), *SERVICE_ARGUMENTS)

    scale: Scale
    limit: float

    @classmethod
    def read(cls, arguments: Arguments) -> Kind:
        service = read_service(arguments)
        if ("at_least" in arguments) == ("at_most" in arguments):
            arguments.refuse(
                'test="score" needs one of at_least= and at_most=, the mean score of healthy code'
            )
            arguments.raise_problems()
        side = "at_least" if "at_least" in arguments else "at_most"
        scale = read_scale(arguments, lower_is_better=side == "at_most")
        lookup = look_up(arguments, side, scale.bounds, read_power(arguments))
        if lookup:
            mean = lookup.found.mean if lookup.found else scale.best
            return _BaselineScore(service, read_promise(arguments), scale, mean, lookup)
        low, high = scale.bounds
        words = (
            f"a number within bounds=({low:.10g}, {high:.10g}), other than {scale.worst:.10g}, "
            'or "baseline"'
        )
        limit = arguments.number(side, Range(words, lambda x: 0 < scale.score(x) <= 1))
        arguments.raise_problems()
        return cls(service, read_promise(arguments), scale, limit or 0.0)

    @property
    def mean_scale(self) -> Scale:
        return self.scale

    @property
    def healthy(self) -> float:
        return self.scale.score(self.limit)

    @property
    def largest_effect(self) -> float:  # type: ignore[override]
        return abs(self.limit - self.scale.worst)

    def outcomes(self) -> Scores:
        return Scores(self.scale)

    def fault(self) -> str:
        return f"The scores are too {'high' if self.scale.lower_is_better else 'low'}"

    def claim(self) -> str:
        side = "most" if self.scale.lower_is_better else "least"
        return f"healthy code averages at {side} {self.limit:.10g}"

    def aim(self, effect: float) -> str:
        change = "rise" if self.scale.lower_is_better else "drop"
        return f"a {change} in the mean score of {effect:.3g}"

    def describe(self) -> Description:
        side = "at_most" if self.scale.lower_is_better else "at_least"
        return Description(
            self.name, {"test": self.name, side: self.limit, "bounds": list(self.scale.bounds)}
        )


@dataclass(frozen=True)
class _BaselineScore(BaselineKind, Score):
    """`at_least="baseline"` or `at_most="baseline"`."""
