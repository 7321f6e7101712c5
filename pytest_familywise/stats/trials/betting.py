"""Tests of a mean by betting (Waudby-Smith and Ramdas, 2024). Scores lie in [0, 1].

A bet that scores fall below `claim` cannot gain on average while their mean is `claim` or more,
whatever their law. So its wealth is an e-process: it ever reaches 1/p with chance at most p
(Ville's inequality), and one over its largest value so far is a p-value wherever the trials stop.
The wealth is averaged over many stakes, and the large ones win fast when scores vary little.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from ..bisection import Floats

# Shares of the largest safe stake. They depend on no setting, so a replay gets the same p-value.
STAKES = 0.95 * 0.5 ** (np.arange(32) / 2)
_WEIGHTS = 1 / np.arange(4, 4 + STAKES.size)
LOG_WEIGHTS = np.log(_WEIGHTS / _WEIGHTS.sum())
# A drop is missed by clearing the test, or by running out of trials. This is the latter's share.
CAP_SHARE = 0.05
# The exponents that Chernoff's bound is tried with.
_TILTS = np.geomspace(0.03, 8, 24)[:, np.newaxis]
# Stands in for a distance of 0 to a bound, where one score on the other side settles the bet.
TINY = 1e-200


@dataclass(frozen=True)
class Penalties:
    """What is taken off a bet's log wealth, because the claim is itself an estimate.

    A bet has the cost of the first listed total that is as large as the sum of its stakes so far.
    """

    total_stakes: tuple[float, ...] = (math.inf,)
    costs: tuple[float, ...] = (0.0,)


@dataclass(frozen=True)
class Bets:
    """The mean that healthy code reaches, and the one that must be caught."""

    claim: float
    broken: float
    # The mean at which clearing should be fastest.
    healthy: float
    # Scores that are all 0 or 1 have a known variance, and so one best stake for clearing.
    binary: bool = False
    penalties: Penalties = field(default_factory=Penalties)

    @property
    def convicting_stakes(self) -> Floats:
        return STAKES / max(1 - self.claim, TINY)

    @property
    def clearing_stakes(self) -> Floats:
        """The stakes of the bet that clears, from the best for 0/1 scores up to the largest."""
        least = min((self.healthy - self.broken) / max(1 - self.broken, TINY), STAKES[0])
        count = 1 if self.binary else 1 + math.ceil(math.log2(STAKES[0] / least))
        return np.geomspace(least, STAKES[0], count) / max(self.broken, TINY)

    def _chernoff_rates(self) -> Floats:
        """Return, for each tilt and stake, how fast the chance of a poor wealth falls per trial.

        The bound is convex in the score, so scores of 0 and 1 are the worst case.
        """
        win = np.log1p(self.convicting_stakes * self.claim)
        loss = np.log1p(self.convicting_stakes * (self.claim - 1))
        change = (1 - self.broken) * np.expm1(-_TILTS * win) + self.broken * np.expm1(
            -_TILTS * loss
        )
        return np.asarray(-np.log(np.maximum(1 + change, TINY)))

    def most_trials(self, level: float, miss: float) -> float:
        """Return how many trials convict any broken code, except with chance `miss`; or inf."""
        totals, costs = np.reshape(
            [self.penalties.total_stakes, self.penalties.costs], (2, -1, 1, 1)
        )
        needed = _TILTS * (costs - math.log(level) - LOG_WEIGHTS) - math.log(miss)
        rates = self._chernoff_rates()
        n = np.ceil(needed / np.maximum(rates, 1e-30))
        usable = (rates > 1e-30) & (n * self.convicting_stakes <= totals)
        return float(n.min(where=usable, initial=math.inf))

    def miss_chance(self, n: float, level: float) -> float:
        """Return a bound on the chance that n trials do not convict broken code of any law."""
        logs = _TILTS * (-math.log(level) - LOG_WEIGHTS) - n * self._chernoff_rates()
        return math.exp(logs.min(initial=0))

    def mean_trials(self, power: float) -> float:
        """Return about how many trials healthy scores take, if they vary as much as they can."""
        stakes = self.clearing_stakes
        win, loss = np.log1p(stakes[0] * (np.array([1, 0]) - self.broken))
        growth = self.healthy * win + (1 - self.healthy) * loss
        # The last score overshoots, and the other stakes hold some of the wealth.
        needed = max(math.log(stakes.size) / 2 - math.log(_wrong_clear(power)) + win / 2, win)
        return max(float(needed / growth), 1)


class BettingTest:
    """A mean being tested, one score at a time. At level 0 it never stops by itself.

    One bet convicts at a wealth of 1/level. Another, that scores are above the broken mean,
    clears it.

    >>> test = BettingTest(Bets(claim=0.8, broken=0.7, healthy=0.8), level=1e-6, power=0.8)
    >>> trials = next(count for count in range(1, 1000) if test.add(0.5))
    >>> trials, test.pvalue <= 1e-6
    (19, True)
    """

    def __init__(self, bets: Bets, level: float, power: float):
        self._bets, self._level, self._wrong_clear = bets, level, _wrong_clear(power)
        self._against, self._for = bets.convicting_stakes, bets.clearing_stakes
        # The wealth of each bet, for each of its stakes.
        self._wealth_against = np.exp(LOG_WEIGHTS)
        self._wealth_for = np.full(self._for.size, 1 / self._for.size)
        self._total_stakes = np.array(bets.penalties.total_stakes)
        self._discounts = np.array([*(math.exp(-cost) for cost in bets.penalties.costs), 0])
        self._count, self.pvalue = 0, 1.0

    @np.errstate(all="ignore")
    def add(self, score: float) -> bool:
        """Take one score, and return whether the answer is now known."""
        self._count += 1
        self._wealth_against *= 1 + self._against * (self._bets.claim - score)
        discounts = self._discounts[self._total_stakes.searchsorted(self._count * self._against)]
        self.pvalue = min(self.pvalue, float(1 / self._wealth_against.dot(discounts)))
        if not self._level:
            return False
        self._wealth_for *= 1 + self._for * (score - self._bets.broken)
        return self.pvalue <= self._level or bool(self._wealth_for.sum() * self._wrong_clear >= 1)


def _wrong_clear(power: float) -> float:
    """Return the chance allowed for clearing broken code."""
    return (1 - CAP_SHARE) * (1 - power)
