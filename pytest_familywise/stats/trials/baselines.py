"""Testing against a recorded mean, which has a sampling error of its own. Scores lie in [0, 1].

Let m be the true mean of healthy code. A bet of stake s on scores below some c gains at most
s (c - m) a trial in log wealth, through c being too high. A bet that the recorded scores were
above m is fair as well, and so is the product of the two. We do not know m, so each bet is
charged for the worst one. The p-value is then valid at every level, averaged over recordings,
however their length was chosen.
"""

import math
from functools import lru_cache

import numpy as np

from .betting import CAP_SHARE, Bets, Charges
from .moments import Moments

# Recordings are long enough for this level. They stay valid below it, and runs grow longer.
_LEVEL = 1e-9
# A recording must rule out a mean that is this share of the effect lower. A larger share
# shortens recordings, and lengthens the runs that find a drop.
_RULED_OUT = 0.6
_GROWTH, _MOST_TRIALS = 1.05, 1e15
# In units of 1/effect.
_EXPOSURES = np.geomspace(8, 2000, 48)


def _depths(level: float, power: float) -> tuple[float, float]:
    """How far into their tails the false alarm and the miss lie."""
    return math.sqrt(3 - math.log(min(level, _LEVEL))), math.sqrt(
        -math.log(CAP_SHARE * (1 - power))
    )


def trials_to_record(recorded: Moments, effect: float, level: float, power: float) -> int:
    """The length that the recording must reach next. It is complete when it has that length."""
    needed = sum(_depths(level, power)) ** 2 / 2 - 3
    # Long enough for outcomes that are rare, but matter at this effect, to show up.
    if recorded.trials < (shortest := math.ceil(min(2 * needed / effect, _MOST_TRIALS))):
        return shortest
    # No drop of `effect` fits below a smaller mean, so its precision does not matter.
    recorded = recorded._replace(mean=max(recorded.mean, effect))
    if recorded.evidence_above(np.array(recorded.mean - _RULED_OUT * effect)) >= needed:
        return recorded.trials
    return math.ceil(_GROWTH * recorded.trials)


def longest_recording(effect: float, level: float, power: float) -> float:
    """About the length for scores that vary as much as they can; inf if it is out of reach."""
    recorded = Moments(0, 0.5 + _RULED_OUT * effect / 2, 0.25)
    while recorded.trials < _MOST_TRIALS:
        if (wanted := trials_to_record(recorded, effect, level, power)) == recorded.trials:
            return math.ceil(_GROWTH * wanted)
        recorded = recorded._replace(trials=wanted)
    return math.inf


@lru_cache(maxsize=1024)
def bets_against(recorded: Moments, effect: float, power: float, binary: bool) -> Bets:
    """Bets that catch a drop of `effect`. The recorded mean must be `effect` or more."""
    claim = recorded.mean - effect / 4
    # The recording may be too low, which would hide part of a drop.
    alarm, miss = _depths(_LEVEL, power)
    broken = recorded.mean - effect * (1 - miss / (alarm + miss) / 4)
    return Bets(claim, broken, recorded.mean, binary, _charges(recorded, claim, effect))


def _charges(recorded: Moments, claim: float, effect: float) -> Charges:
    # Each stretch of possible m is charged the gain at its foot, less the evidence at its head.
    gaps = np.concatenate([np.linspace(0, effect, 200), np.geomspace(effect, 1, 50)])
    gaps = np.unique(np.minimum(gaps, claim))
    # Half of the recording's wealth is never staked, for the case that m is above the claim.
    evidence = np.logaddexp(recorded.evidence_above(claim - gaps[:-1]), 0) - math.log(2)
    exposures = _EXPOSURES / effect
    costs = (exposures[:, np.newaxis] * gaps[1:] - evidence).max(axis=1, initial=math.log(2))
    return Charges(tuple(exposures.tolist()), tuple(costs.tolist()))
