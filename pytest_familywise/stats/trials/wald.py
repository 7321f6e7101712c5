"""The sequential probability ratio test (Wald, 1945) of a pass rate, against `rate - effect`.

While the true rate is `rate` or more, the likelihood ratio is an e-process: it ever reaches 1/p
with chance at most p (Ville's inequality). So one over the largest ratio so far is a p-value
whenever we stop. Clearing the test and running out of trials share the chance of a miss.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy

from ..bisection import Floats

# A drop is missed by clearing the test, or by running out of trials. This is the latter's share.
_CAP_SHARE = 0.02
# Tests that clear after more failures than this are bounded, not followed exactly.
_FOLLOWED = 48


@dataclass(frozen=True)
class WaldRule:
    """How each trial moves the log likelihood ratio, and where the test stops."""

    per_failure: float
    per_pass: float
    clear_at: float
    most_trials: float
    # At the healthy rate.
    mean_trials: float


class WaldTest:
    """A pass rate being tested, one trial at a time. At level 0 it never stops by itself.

    >>> test = WaldTest(wald_rule(rate=0.95, effect=0.05, level=1e-6, power=0.8), level=1e-6)
    >>> next(count for count in range(1, 1000) if test.add(0))
    20
    """

    def __init__(self, rule: WaldRule, level: float):
        self._per_failure, self._per_pass = rule.per_failure, rule.per_pass
        self._clear_at = rule.clear_at if level else -math.inf
        self._level = level
        self._log_ratio = self._largest = 0.0

    def add(self, score: float) -> bool:
        """Take 1 for a pass and 0 for a failure, and return whether the answer is now known."""
        if score:
            self._log_ratio += self._per_pass
            return self._log_ratio < self._clear_at
        self._log_ratio += self._per_failure
        self._largest = max(self._largest, self._log_ratio)
        return self.pvalue <= self._level > 0

    @property
    def pvalue(self) -> float:
        return math.exp(-self._largest)


@lru_cache(maxsize=4096)
def wald_rule(rate: float, effect: float, level: float, power: float) -> WaldRule:
    """Return a rule whose power is proved to be `power` or more."""
    beta = 1 - power
    # Finite, so that a broken rate of 0 needs no case of its own.
    per_pass = math.log(max(1 - effect / rate, 1e-300)) or -effect / rate
    if rate == 1:
        trials = max(float(np.ceil(math.log(beta) / per_pass)), 1)
        return WaldRule(math.inf, per_pass, (trials - 0.5) * per_pass, trials, trials)
    per_failure = math.log1p(effect / (1 - rate))
    convict_at = -math.log(level)
    most = _most_trials(rate - effect, per_failure, per_pass, convict_at, _CAP_SHARE * beta)
    if math.isinf(most):
        return WaldRule(per_failure, per_pass, math.log(beta), most, most)

    # Ville's inequality allows `safe`. The last pass overshoots it, which leaves room to spare.
    safe = math.log((1 - _CAP_SHARE) * beta)
    allowed, bold = math.exp(safe), min(safe - per_pass, 0)
    for _ in range(6):
        middle = (safe + bold) / 2
        chances, ends = _clearings(rate, per_failure, per_pass, middle)
        missed = chances @ np.exp(ends) + (1 - chances.sum()) * math.exp(middle)
        safe, bold = (middle, bold) if missed <= allowed else (safe, middle)

    # Wald's identity: the mean end point is the mean number of steps times the mean step.
    chances, ends = _clearings(rate, per_failure, per_pass, safe)
    end = chances @ ends + (1 - chances.sum()) * (safe + per_pass / 2)
    top = convict_at + per_failure / 2
    convicted = power * math.exp(-top)
    mean = (end + convicted * (top - end)) / (rate * per_pass + (1 - rate) * per_failure)
    return WaldRule(per_failure, per_pass, safe, most, min(max(float(mean), 1), most))


def _most_trials(
    broken: float, per_failure: float, per_pass: float, convict_at: float, miss: float
) -> float:
    """Return how many trials take broken code past `convict_at`, except with chance `miss`."""
    drift = broken * per_pass + (1 - broken) * per_failure
    if not drift > 1e-14:
        return math.inf
    # Steps of 0.3%, from where the mean path convicts.
    n = np.ceil(convict_at / drift * 1.003 ** np.arange(128))
    while True:
        too_few = np.floor((convict_at - n * per_pass) / (per_failure - per_pass))
        enough = scipy.special.betainc(np.maximum(n - too_few, 1e-300), too_few + 1, broken) <= miss
        enough &= too_few < n
        if enough.any():
            return float(n[enough.argmax()])
        if n[-1] > 1e15:
            return math.inf
        n = np.ceil(n[-1] * 1.003 ** np.arange(1, 129))


def _clearings(
    rate: float, per_failure: float, per_pass: float, clear_at: float
) -> tuple[Floats, Floats]:
    """Return the chance that healthy code clears with 0, 1, 2... failures, and each log ratio.

    A path to the k-th clearing point first meets the boundary at one of the points up to k,
    which makes a triangular system.
    """
    failures = np.arange(_FOLLOWED, dtype=float)
    passes = np.floor((clear_at - failures * per_failure) / per_pass) + 1

    def chance(passes: Floats, failures: Floats) -> Floats:
        log_paths = -np.log1p(passes + failures) - scipy.special.betaln(passes + 1, failures + 1)
        log_path = passes * math.log(rate) + failures * math.log1p(-rate)
        return np.asarray(np.exp(log_paths + log_path))

    onward = chance(abs(passes[:, None] - passes), abs(failures[:, None] - failures))
    first = scipy.linalg.solve_triangular(onward, chance(passes, failures), lower=True)
    return first, failures * per_failure + passes * per_pass
