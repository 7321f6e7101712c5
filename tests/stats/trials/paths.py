"""Exact error rates and costs of tests on passes and failures, by following every path."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from pytest_familywise.stats.trials.baselines import bets_against, trials_to_record
from pytest_familywise.stats.trials.betting import CAP_SHARE, STAKES
from pytest_familywise.stats.trials.moments import Moments


class Outcome(NamedTuple):
    convicted: float
    mean_trials: float


class Boundaries(NamedTuple):
    """For trial 1, 2, 3...: the most failures that clear, and the fewest that convict."""

    clears: list[int]
    convicts: list[int]

    def outcome(self, rate):
        mass, fewest, convicted, mean = np.ones(1), 0, 0.0, 0.0
        for clears, convicts in zip(*self, strict=True):
            mean += mass.sum()
            mass = np.convolve(mass, [rate, 1 - rate])
            start, end = max(clears + 1 - fewest, 0), max(convicts - fewest, 0)
            convicted += mass[end:].sum()
            mass, fewest = mass[start:end], fewest + start
            if not mass.size:
                break
        return Outcome(convicted, mean)

    def stop(self, passes):
        """The trials that this sequence of outcomes takes, and whether it is convicted."""
        failures = np.cumsum(~passes)
        stops = (failures <= self.clears) | (failures >= self.convicts)
        stops[-1] = True
        last = stops.argmax()
        return last + 1, failures[last] >= self.convicts[last]


def _fewest_failures(holds, n):
    low, high = np.full(n.size, -1), n + 1
    while (open_ := high - low > 1).any():
        middle = np.clip((low + high) // 2, 0, n)
        past = holds(middle)
        low, high = np.where(open_ & ~past, middle, low), np.where(open_ & past, middle, high)
    return high


def wald_boundaries(rule, level):
    n = np.arange(1, int(rule.most_trials) + 1)

    def log_ratio(failures):
        return failures * min(rule.per_failure, 1e9) + (n - failures) * rule.per_pass

    clears = _fewest_failures(lambda f: log_ratio(f) >= rule.clear_at, n) - 1
    convicts = _fewest_failures(lambda f: log_ratio(f) >= -math.log(level), n)
    return Boundaries(clears.tolist(), convicts.tolist())


def betting_boundaries(bets, level, power):
    n = np.arange(1, int(bets.most_trials(level, CAP_SHARE * (1 - power))) + 1)
    weights = 1 / np.arange(4, 4 + STAKES.size)
    totals, costs = bets.penalties.total_stakes, bets.penalties.costs
    paid = np.append(costs, np.inf)[np.searchsorted(totals, np.outer(n, bets.convicting_stakes))]

    def logs(failures, stakes, pivot):
        lost = np.outer(n - failures, np.log1p(stakes * (pivot - 1)))
        return lost + np.outer(failures, np.log1p(stakes * pivot))

    def convicts(failures):
        wealth = np.exp(np.minimum(logs(failures, bets.convicting_stakes, bets.claim) - paid, 99))
        return wealth @ weights / weights.sum() >= 1 / level

    def goes_on(failures):
        wealth = special.logsumexp(logs(failures, -bets.clearing_stakes, bets.broken), axis=1)
        return wealth < math.log(bets.clearing_stakes.size / (1 - CAP_SHARE) / (1 - power))

    clears = _fewest_failures(goes_on, n) - 1
    return Boundaries(clears.tolist(), _fewest_failures(convicts, n).tolist())


def counted(passes, trials):
    return Moments(trials, passes / trials, passes * (trials - passes) / trials**2)


def recordings(rate, effect, level, power):
    """Every recording that is not absurdly unlikely, with its chance."""
    mass, trials = np.ones(1), 0
    wanted = trials_to_record(Moments(0, 0, 0), effect, level, power)
    while mass.any():
        more = wanted - trials
        mass, trials = np.convolve(mass, stats.binom.pmf(np.arange(more + 1), more, rate)), wanted
        mass[mass < level * 1e-6] = 0
        for passes in np.flatnonzero(mass):
            recorded = counted(int(passes), trials)
            if (length := trials_to_record(recorded, effect, level, power)) == trials:
                yield recorded, mass[passes]
                mass[passes] = 0
            else:
                wanted = length


def over_recordings(rate, effect, level, power):
    """The mean recording's length, and the Outcomes for healthy and for broken code.

    A recording that is too low to be used is an error, and counts as neither.
    """
    length, healthy, broken = 0.0, np.zeros(2), np.zeros(2)
    for recorded, chance in recordings(rate, effect, level, power):
        length += chance * recorded.trials
        if recorded.mean >= effect:
            bets = bets_against(recorded, effect, power, binary=True)
            boundaries = betting_boundaries(bets, level, power)
            healthy += chance * np.array(boundaries.outcome(rate))
            if chance > 1e-6:
                broken += chance * np.array(boundaries.outcome(rate - effect))
    return length, Outcome(*healthy), Outcome(*broken)
