"""A claim that comes from a recorded baseline, and the series of trials that records one."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..contract.kind import Description
from ..contract.look import Look
from ..contract.result import Result
from ..contract.trials.kind import BettingKind, each, moments_of
from ..contract.trials.series import Series
from ..errors import Problem
from ..stats.bisection import Floats
from ..stats.quiet import quiet
from ..stats.trials.baselines import bets_against, can_reach, longest_recording, trials_to_record
from ..stats.trials.betting import Bets
from ..stats.trials.moments import Moments
from .file import Baseline, Lookup


@dataclass(frozen=True)
class BaselineKind(BettingKind):
    """Makes a kind of trial test allow for the sampling error of its claim, or record it."""

    lookup: Lookup = field(repr=False)

    @property
    def own_effect(self) -> float | None:
        return self.lookup.unscaled_effect

    def bets(self, effect: float) -> Bets:
        found, width = self.lookup.found, self.mean_scale.width
        assert found and self.promised
        recorded = Moments(found.trials, self.healthy, (found.sd / width) ** 2)
        return bets_against(recorded, effect / width, self.promised, found.argument == "rate")

    def reaches(self, level: float) -> bool:
        """A recording of an earlier release may be too short for the strict level."""
        found = self.lookup.found
        return not found or can_reach(self.bets(found.effect), level, found.power)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        if not self.lookup.found:
            return each(longest_recording, effect / self.mean_scale.width, level, power)
        sizes = super().size(effect, level, power)
        if np.isinf(sizes).any():
            raise Problem(
                f"its baseline has too few trials for level {level.min():.3g}; record it again "
                f"with: {self.lookup.command} --familywise-alpha={level.min():.3g}"
            )
        return sizes

    def expected(self, effect: Floats, n: Floats, level: Floats, power: Floats) -> Floats:
        return super().expected(effect, n, level, power) if self.lookup.found else n

    def series(self, look: Look) -> Series:
        return super().series(look) if self.lookup.found else Recording(self, look)

    def claim(self) -> str:
        found = self.lookup.found
        assert found
        return f"the baseline is {found.mean:.4g}, from {found.trials:,} trials"

    def describe(self) -> Description:
        description, found = super().describe(), self.lookup.found
        baseline = {self.lookup.argument: "baseline", "baseline": found and found.mean}
        note = "will record a baseline, in fewer trials than planned if they vary little"
        return description._replace(
            arguments=description.arguments | baseline,
            notes=() if found else (note,),
            why_own_effect="its baseline is too coarse",
        )


class Recording(Series):
    """Runs trials until their mean is precise enough to be a baseline. It judges nothing."""

    def __init__(self, kind: BaselineKind, look: Look):
        most = look.n or 0
        super().__init__(look.streams, look.stream, most, kind.outcomes(), self._ends, kind.service)
        self._kind, self._level, self._power = kind, look.level, look.power
        self._effect = look.effect or 0.0
        self._wanted = 1

    def _ends(self, score: float) -> bool:
        # The outcomes hold a whole batch before its first score gets here.
        if self.outcomes.count >= self._wanted and not self.stopped:
            effect = self._effect / self._kind.mean_scale.width
            with quiet():
                self._wanted = trials_to_record(
                    moments_of(self.outcomes), effect, self._level, self._power
                )
        return self.outcomes.count == self._wanted

    def _entry(self) -> tuple[str, dict[str, Any]]:
        found, scale = moments_of(self.outcomes), self._kind.mean_scale
        low, high = scale.bounds
        mean = min(max(scale.value(found.mean), low), high)
        if abs(mean - scale.worst) < self._effect:
            raise Problem(
                f"no baseline was recorded: {self.outcomes.summary(found.mean, found.trials)}, "
                f"which cannot get worse by effect={self._effect:g}; mend the code or the marker"
            )
        sd = float(f"{scale.width * math.sqrt(found.variance):.9g}")
        argument, nodeid = self._kind.lookup.argument, self._kind.lookup.nodeid
        baseline = Baseline(argument, mean, sd, found.trials, low, high, self._effect, self._power)
        return nodeid, baseline._asdict()

    def result(self) -> Result:
        return Result(
            1.0,
            trials=self.trials(),
            remark=f"new baseline {self.remark()}".strip(),
            notes=self.notes(),
            baseline=self._entry() if self.is_decided else None,
        )
