"""Testing against a recorded mean, which has a sampling error of its own. Scores lie in [0, 1].

The method multiplies two e-processes of betting.py. Let m be the true mean of healthy code. A bet
of stake s on scores below some c gains at most s (c - m) a trial in log wealth, through c being too
high. A bet that the recorded scores were above m is fair as well, and so is the product of the two.
We do not know m, so each bet has the penalty for the worst one taken off. The p-value is then valid
at every level, averaged over recordings, however their length was chosen.
"""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from .betting import CAP_SHARE, Bets, Penalties
from .moments import Moments

# Recordings are long enough for this level. They stay valid below it, and runs grow longer.
_LEVEL = 1e-9
# A recording must rule out a mean that is this share of the effect lower. A larger share
# shortens recordings, and lengthens the runs that find a drop.
_RULED_OUT = 0.6
# The share of the misses that may come from a recording of scores that was too low.
_TOO_LOW_SHARE = 0.25
# A recording goes on while it may be too low by more than this share of the effect.
_LARGEST_ERROR = 0.3
_GROWTH, _MOST_TRIALS = 1.05, 1e15
# The sums of a bet's stakes for which penalties are worked out, in units of 1/effect.
_TOTAL_STAKES = np.geomspace(8, 2000, 48)


def _depths(level: float, power: float) -> tuple[float, float]:
    """Return sqrt(-log(chance)) for a false alarm and for a miss.

    By Hoeffding's bound, the gap between two means that each of them needs is in this proportion.
    """
    alarm = math.sqrt(3 - math.log(min(level, _LEVEL)))
    return alarm, math.sqrt(-math.log(CAP_SHARE * (1 - power)))


def trials_to_record(recorded: Moments, effect: float, level: float, power: float) -> int:
    """Return the length that a recording must reach next. It is complete if it has that length."""
    # The log wealth that the recording must have against a lower mean.
    needed = sum(_depths(level, power)) ** 2 / 2 - 3
    # Long enough for outcomes that are rare, but matter at this effect, to show up.
    shortest = math.ceil(min(2 * needed / effect, _MOST_TRIALS))
    if recorded.trials < shortest:
        return shortest
    # No drop of `effect` fits below a smaller mean, so its precision does not matter.
    recorded = recorded._replace(mean=max(recorded.mean, effect))
    is_precise = recorded.evidence_above(np.array(recorded.mean - _RULED_OUT * effect)) >= needed
    if is_precise and _error_below(recorded, power) <= _LARGEST_ERROR * effect:
        # Nearly perfect scores look precise long before they can convict at a small level.
        bets = bets_against(recorded, effect, power, binary=False)
        if can_reach(bets, min(level, _LEVEL), power):
            return recorded.trials
    return math.ceil(_GROWTH * recorded.trials)


def can_reach(bets: Bets, level: float, power: float) -> bool:
    """Whether any number of trials takes broken code to the level, with this power."""
    return math.isfinite(bets.most_trials(level, CAP_SHARE * (1 - power)))


def longest_recording(effect: float, level: float, power: float) -> float:
    """Return about how long a recording of the most varied scores is; inf if out of reach."""
    recorded = Moments(0, 0.5 + _RULED_OUT * effect / 2, 0.25)
    while recorded.trials < _MOST_TRIALS:
        wanted = trials_to_record(recorded, effect, level, power)
        if wanted == recorded.trials:
            return math.ceil(_GROWTH * wanted)
        recorded = recorded._replace(trials=wanted)
    return math.inf


@lru_cache
def bets_against(recorded: Moments, effect: float, power: float, binary: bool) -> Bets:
    """Return the bets that catch a drop of `effect` from the mean that a recording estimates.

    The recorded mean, which must be `effect` or more, can be wrong in two ways. If it is too high,
    healthy code would fail, so the claim is set a quarter of the effect below it. If it is too low,
    a real drop would look smaller than it is, so a margin is added to the broken mean.

    >>> bets = bets_against(Moments(1000, 0.9, 0.09), effect=0.1, power=0.8, binary=True)
    >>> round(bets.claim, 3), round(bets.broken, 3)
    (0.875, 0.808)
    """
    claim = recorded.mean - effect / 4
    alarm, miss = _depths(_LEVEL, power)
    margin = effect * miss / (alarm + miss) / 4
    if not binary:
        # Broken scores that hardly vary pass for certain if the margin falls short, whereas
        # passes and failures vary enough to make up for a small error.
        margin = max(margin, _error_below(recorded, power))
    broken = min(recorded.mean - effect + margin, claim)
    return Bets(claim, broken, recorded.mean, binary, _penalties(recorded, claim, effect))


def _error_below(recorded: Moments, power: float) -> float:
    """Return how far the recorded mean may be below the true one, in all but a few recordings.

    This is Wilson's bound, with what the recording missed taken to be scores of 1.
    """
    spread = NormalDist().inv_cdf(_TOO_LOW_SHARE * (1 - power)) ** 2 / recorded.trials
    missed = spread * (1 - recorded.mean)
    return (missed + math.sqrt(missed**2 + 4 * spread * recorded.variance)) / 2


def _penalties(recorded: Moments, claim: float, effect: float) -> Penalties:
    """Return what is taken off each bet in case the true mean is below the claim.

    If the true mean is some gap below the claim, a bet gains up to its total stake times that gap
    on healthy code. The recording's evidence against so low a mean offsets the gain, and the
    penalty is the largest difference over all gaps. The gaps form a grid, so each step of it takes
    the gain of its larger gap and the evidence of its smaller one.
    """
    gaps = np.concatenate([np.linspace(0, effect, 200), np.geomspace(effect, 1, 50)])
    gaps = np.unique(np.minimum(gaps, claim))
    # Half of the recording's wealth is never staked, for the case that m is above the claim.
    evidence = np.logaddexp(recorded.evidence_above(claim - gaps[:-1]), 0) - math.log(2)
    totals = _TOTAL_STAKES / effect
    costs = (totals[:, np.newaxis] * gaps[1:] - evidence).max(axis=1, initial=math.log(2))
    return Penalties(tuple(totals.tolist()), tuple(costs.tolist()))
