"""Size, power and test for the kinds that bet on scores."""

from dataclasses import dataclass, field

import numpy as np

from ...stats.bisection import Floats
from ...stats.trials.betting import CAP_SHARE, Bets, BettingTest
from ..arguments import Arguments
from ..look import Look
from .kind import TrialKind, each, read_power, stopping_level


@dataclass(frozen=True)
class BettingKind(TrialKind):
    """A claim that is tested by betting, which assumes nothing but bounds and independence."""

    stops_early = True

    # The power that it stops early with; None with a fixed n, where every trial runs.
    promised: float | None = field(repr=False)

    def bets(self, effect: float) -> Bets:
        broken = max(self.healthy - effect / self.mean_scale.width, 0)
        return Bets(self.healthy, broken, self.healthy)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        def most(effect: float, level: float, miss: float) -> float:
            return self.bets(effect).most_trials(level, miss)

        return each(most, effect, level, CAP_SHARE * (1 - power))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        if self.promised:
            return np.full_like(n, self.promised)
        return 1 - each(lambda e, *rest: self.bets(e).miss_chance(*rest), effect, n, level)

    def expected(self, effect: Floats, n: Floats, level: Floats, power: Floats) -> Floats:
        return np.minimum(each(lambda e, p: self.bets(e).mean_trials(p), effect, power), n)

    def test(self, look: Look) -> BettingTest:
        bets = self.bets(look.effect or self.largest_effect)
        return BettingTest(bets, stopping_level(look), look.power)


def read_promise(arguments: Arguments) -> float | None:
    return None if "n" in arguments else read_power(arguments)
