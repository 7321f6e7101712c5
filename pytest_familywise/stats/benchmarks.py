"""Tests of one pass over a fixed set of items, where a higher score is better.

An item's drop is its recorded score, or the claimed mean, less its new score.

The bet (`Drops`) is an e-value for scores in [0, 1], after Waudby-Smith and Ramdas (2024). If the
items are independent and their drops have means that sum to 0 or less, the product of
(1 + stake * drop) has mean 1 at most, by the AM-GM inequality. So has its average over the stakes,
and by Markov's inequality one over that is a p-value. The items need not be alike, but the bound
holds only at the end of the pass, since the items that got worse may all come first.

The bet cannot see a change that is small against the bounds, however many items share it.
Wilcoxon's signed ranks can. Between two healthy passes each drop is symmetric about 0, so given
the drops' sizes their signs are fair coins. Then the sum of the signed ranks, over the root of the
sum of their squares, has at most 3.18 times the normal tail, with any ties and any number of items
(Bentkus and Dzindzalieva, 2015). Scores with no bounds also get a bet on those coins, from the
largest drop down, which may stop anywhere by Ville's inequality.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy

from .bisection import Floats, smallest_n
from .trials.betting import LOG_WEIGHTS, STAKES, TINY

# The power is summed over this many counts of improved items at most.
_MOST_COUNTS = 200
_TAIL_FACTOR = 3.18
# An item's change is large if it is so many times the tolerance.
_LARGE = 5
# A change is far if it is over this share of the item's score, and of the mean score.
_FAR = 0.5
_FAR_STAKES = np.array([0.999, 0.8, 0.4])


def far_changes_pvalue(old: Floats, new: Floats, tolerance: float) -> float:
    """Return the p-value of the farthest changes being gains as often as drops."""
    drops, sizes = old - new, np.minimum(np.abs(old), np.abs(new))
    if drops.mean() <= tolerance * np.abs(old).mean():
        return 1.0
    # Swapping an item's two scores changes neither this choice nor the order of the bets.
    far = np.sort(drops[np.abs(drops) > _FAR * np.maximum(sizes, sizes.mean())])
    stops = np.unique(np.abs(far))[:, np.newaxis]
    worse, better = far.size - far.searchsorted(stops), far.searchsorted(-stops, "right")
    wealths = worse * np.log1p(_FAR_STAKES) + better * np.log1p(-_FAR_STAKES)
    return math.exp(-np.logaddexp.reduce(wealths - math.log(_FAR_STAKES.size), 1).max(initial=0))


def signed_rank_pvalue(old: Floats, new: Floats, tolerance: float) -> float:
    """Return the p-value of the scores being no worse, give or take a share `tolerance` of each.

    Half of the level is for most items getting worse. Items that stay as they are count against
    that, so the other half is for the large changes alone. Each needs a worse mean too.

    >>> old = np.linspace(1, 2, 100)
    >>> signed_rank_pvalue(old, 0.97 * old, 0.01) < 1e-9, signed_rank_pvalue(old, 0.97 * old, 0.05)
    (True, 1.0)
    """
    if new.mean() >= old.mean():
        return 1.0
    drops, allowed = old - new, tolerance * np.abs(old)
    z = _signed_rank_z(drops, allowed)
    if drops.mean() > allowed.mean():
        # Swapping an item's two scores does not change this choice, so the signs stay fair.
        is_large = np.abs(drops) > _LARGE * tolerance * np.minimum(np.abs(old), np.abs(new))
        z = max(z, _signed_rank_z(drops[is_large], 0.0))
    return min(1.0, 2 * _TAIL_FACTOR * float(scipy.special.ndtr(-z)))


def _signed_rank_z(drops: Floats, allowed: Floats | float) -> float:
    """Return the sum of the signed ranks of the drops less what is allowed, in its deviations.

    Lowering a drop never raises the sum. So the bound holds if the divisor is that of the drops.
    """
    excess = drops - allowed
    total = np.sign(excess) @ scipy.stats.rankdata(np.abs(excess))
    ranks = scipy.stats.rankdata(np.abs(drops))[drops != 0]
    return float(total / math.sqrt(ranks @ ranks or 1))


@dataclass(frozen=True, eq=False)
class Drops:
    """How far the items' scores dropped, with a gain as a negative drop.

    >>> old, new = np.ones(1000), np.repeat([0.0, 1.0], [30, 970])
    >>> drops = Drops.between(old, new)
    >>> drops.pvalue() < 1e-6, [round(end, 3) for end in drops.interval()]
    (True, [0.016, 0.052])
    """

    # The distinct drops, and how many items had each.
    values: Floats
    counts: Floats
    # The most by which any item could have risen, and fallen.
    largest_gain: float
    largest_loss: float

    @classmethod
    def between(cls, healthy: Floats | float, scores: Floats) -> "Drops":
        """Return the drops from a score for each item, or from one claimed mean."""
        values, counts = np.unique(healthy - scores, return_counts=True)
        if isinstance(healthy, np.ndarray):
            # A recorded score is random too, so it gives no tighter bounds.
            return cls(values, counts.astype(float), 1.0, 1.0)
        return cls(values, counts.astype(float), 1 - healthy, healthy)

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.counts))

    def pvalue(self, allowed_drop: float = 0.0) -> float:
        """Return the p-value of the claim that the mean score has dropped by no more than this."""
        return math.exp(-max(self._log_e_value(allowed_drop), 0.0))

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """Return the mean drops that the same test would not reject, from either side."""
        needed = math.log(2 / (1 - confidence))
        gains = Drops(-self.values, self.counts, self.largest_loss, self.largest_gain)
        return self._least_drop(needed), -gains._least_drop(needed)

    def _log_e_value(self, allowed_drop: float) -> float:
        room = max(self.largest_gain + allowed_drop, TINY)
        bets = np.maximum((self.values - allowed_drop) / room, -1)
        wealths = [self.counts @ np.log1p(stake * bets) for stake in STAKES]
        return float(scipy.special.logsumexp(LOG_WEIGHTS + wealths))

    def _least_drop(self, needed: float) -> float:
        def surplus(drop: float) -> float:
            return self._log_e_value(drop) - needed

        least = -self.largest_gain
        if surplus(least) <= 0:
            return least
        return float(scipy.optimize.brentq(surplus, least, self.mean, xtol=1e-7))


@dataclass(frozen=True)
class Noise:
    """How much the scores vary on healthy code, which decides the drop that a set can catch.

    The model is that an item either stays as it is, or jumps as far up or down as it can. A fault
    sends more items all the way down. For a given variance and mean drop, the bet gains least
    when few items move far, so the model is on the safe side for other scores.

    >>> round(Noise(0.0).detectable(1319, level=1e-6, power=0.8), 3)
    0.021
    """

    # The chance that an item of healthy code jumps up.
    gain_chance: float
    largest_gain: float = 1.0
    largest_loss: float = 1.0
    # False if the chance follows from the claim, as it does for scores that are all 0 or 1.
    is_estimate: bool = True
    # The drop that must pass.
    allowed: float = 0.0

    @classmethod
    def between(cls, healthy: Floats | float, scores: Floats, allowed: float = 0.0) -> "Noise":
        """Return the noise that a pass shows, apart from any change in its mean."""
        if isinstance(healthy, np.ndarray):
            gains, losses = np.maximum(scores - healthy, 0), np.maximum(healthy - scores, 0)
            jump = max(side @ side / max(side.sum(), TINY) for side in (gains, losses))
            # Noise moves as much up as down. A gap of over two standard errors is a real change.
            less, more = sorted([gains.sum(), losses.sum()])
            each_way = min((less + more) / 2, less + math.sqrt(2 * less * jump))
            # Items that make up the allowed drop vary too.
            return cls(min(float(each_way * jump / scores.size) + allowed, 0.5), allowed=allowed)
        is_binary = bool(np.isin(scores, (0, 1)).all())
        mean = float(scores.mean())
        if is_binary or not 0 < mean < 1:
            spread = 1.0
        else:
            # Each is 1 for scores of 0 and 1, which vary most.
            above = np.mean((np.maximum(scores - mean, 0) / (1 - mean)) ** 2) / mean
            below = np.mean((np.maximum(mean - scores, 0) / mean) ** 2) / (1 - mean)
            spread = min(float(max(above, below)), 1.0)
        gain_chance = spread * healthy if healthy < 1 else 0.0
        return cls(gain_chance, max(1 - healthy, TINY), healthy, not is_binary)

    def hides(self, drop: float, seen: Drops, level: float, power: float) -> bool:
        """Return whether a pass that showed this noise has too few items to catch the drop.

        A pass that happens to look noisy must not fail a set that is large enough. So where that
        is in doubt, the pass itself must rule the drop out, which keeps the promised power.
        """
        items = float(seen.counts.sum())
        if self.power(drop, items, level) >= power:
            return False
        least = self
        if self.is_estimate and self.gain_chance:
            # The least noise that would look like this much with a chance of `level`.
            gains = float(scipy.special.gammaincinv(self.gain_chance * items, level))
            least = replace(self, gain_chance=gains / items)
        standard_error = math.sqrt(seen.counts @ (seen.values - seen.mean) ** 2) / items
        margin = max(float(scipy.special.ndtri(power)), 0.0) * standard_error
        return least.power(drop, items, level) < power or seen.mean + margin >= drop

    def power(self, drop: float, items: float, level: float) -> float:
        """Return the chance that one pass over so many items catches this drop."""
        broken = min(max(drop - self.allowed, 0.0) / self.largest_loss, 1.0)
        up = (1 - broken) * self.gain_chance
        down = broken + up * self.largest_gain / self.largest_loss
        middle, span = items * up, 7 * math.sqrt(items * up * (1 - up)) + 7
        least, most = max(math.floor(middle - span), 0), min(math.ceil(middle + span), items)
        step = math.ceil((most + 1 - least) / _MOST_COUNTS)
        gains = np.arange(least, most + 1, step, dtype=float)
        chances = scipy.stats.binom.pmf(gains, items, up)
        losses = self._losses_to_convict(gains, level)
        caught = scipy.stats.binom.sf(losses - 1, items - gains, min(down / max(1 - up, TINY), 1.0))
        return float(chances @ caught / chances.sum())

    def _losses_to_convict(self, gains: Floats, level: float) -> Floats:
        won = np.log1p(STAKES * self.largest_loss / self.largest_gain)
        start = LOG_WEIGHTS + math.log(level) + gains[:, np.newaxis] * np.log1p(-STAKES)
        # Newton's method, from the count at which the best stake convicts by itself.
        losses = (-start / won).min(axis=1)
        for _ in range(4):
            wealths = np.exp(start + losses[:, np.newaxis] * won)
            total = wealths.sum(axis=1)
            losses = losses - np.log(total) * total / (wealths @ won)
        return np.asarray(np.ceil(losses))

    def detectable(self, items: int, level: float, power: float) -> float:
        """Return the smallest drop that is caught with this power, or else the largest there is."""

        def surplus(drop: float) -> float:
            return self.power(drop, items, level) - power

        if surplus(self.largest_loss) <= 0:
            return self.largest_loss
        if surplus(0.0) >= 0:
            return 0.0
        return float(scipy.optimize.brentq(surplus, 0, self.largest_loss, rtol=1e-4))

    def items_needed(self, drop: float, level: float, power: float) -> float:
        """Return how many items catch this drop, or inf if that is over a billion."""

        def power_at(items: Floats) -> Floats:
            return np.array([self.power(drop, items[0], level)])

        return float(smallest_n(power_at, np.array([power]), most=1e9)[0])
