"""Pass rates: the exact binomial test, and intervals for a rate."""

import warnings

import numpy as np
import scipy

from ..bisection import Floats, smallest_n

# More trials than anyone can run. SciPy's binomial quantile crawls beyond.
_MOST_TRIALS = 2.0**34
_SCAN_BLOCK = 4096


def rate_pvalue(passes: int, trials: int, rate: float) -> float:
    """Return the chance of so few passes if the true rate is `rate`.

    >>> round(rate_pvalue(8, 10, 0.95), 4)
    0.0861
    """
    return float(scipy.stats.binom.cdf(passes, trials, rate))


def _most_passes_rejected(n: Floats, level: Floats, rate: Floats) -> Floats:
    passes = np.where(rate == 1, n, scipy.stats.binom.ppf(level, n, rate))
    return np.asarray(passes - (scipy.stats.binom.cdf(passes, n, rate) > level))


def rate_power(effect: Floats, n: Floats, level: Floats, rate: Floats) -> Floats:
    passes = _most_passes_rejected(n, level, rate)
    return np.asarray(scipy.stats.binom.cdf(passes, n, np.maximum(rate - effect, 0)))


def _randomized_power(effect: Floats, n: Floats, level: Floats, rate: Floats) -> Floats:
    """Return the best power at exactly `level`. Unlike the real power, it rises with n."""
    passes = _most_passes_rejected(n, level, rate)
    unspent = level - scipy.stats.binom.cdf(passes, n, rate)
    chance = np.minimum(unspent / scipy.stats.binom.pmf(passes + 1, n, rate), 1)
    broken = rate - effect
    edge = chance * scipy.stats.binom.pmf(passes + 1, n, broken)
    return np.asarray(scipy.stats.binom.cdf(passes, n, broken) + edge)


def rate_size(effect: Floats, level: Floats, power: Floats, rate: Floats) -> Floats:
    """Return the first n whose exact power reaches `power`.

    Power zigzags in n, so this scans, from a bound that no smaller n can beat.
    """
    n = smallest_n(lambda n: _randomized_power(effect, n, level, rate), power, most=_MOST_TRIALS)
    # At rate 1 any failure rejects, so the level buys nothing and the bound is slack.
    first_failure = np.maximum(np.floor(np.log1p(-power) / np.log1p(-effect)), 1)
    n = np.where(rate == 1, first_failure, n)
    short = np.flatnonzero(n <= _MOST_TRIALS)
    width = 4
    while short.size:
        at = short[:, np.newaxis]
        tried = n[at] + np.arange(width)
        enough = ~(rate_power(effect[at], tried, level[at], rate[at]) < power[at])
        found = enough.any(axis=1)
        n[short] += np.where(found, enough.argmax(axis=1), width)
        short = short[~found]
        width = min(2 * width, _SCAN_BLOCK)
    return n


def wilson_interval(passes: int, trials: int, confidence: float) -> tuple[float, float]:
    # Imported here because it loads pandas, whose deprecations must not trip -W error.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from statsmodels.stats.proportion import proportion_confint

    low, high = proportion_confint(passes, trials, 1 - confidence, method="wilson")
    # Rounding can leave the lower end a hair above 0, which would prove a rate above 0.
    return float(low) if passes else 0.0, float(high)


def posterior_above(rate: float, passes: float, failures: float) -> float:
    """Return P(true rate > `rate`) under Beta(passes, failures)."""
    return float(scipy.stats.beta.sf(rate, passes, failures))


def credible_interval(passes: float, failures: float, mass: float) -> tuple[float, float]:
    low, high = scipy.stats.beta.interval(mass, passes, failures)
    return float(low), float(high)
