"""Pass rates: the exact binomial test, and an interval for a rate.

The p-value is the binomial chance of so few passes at the claimed rate. At any higher rate that
chance is smaller, so the p-value holds at every level. The interval is Wilson's (1927).
"""

import warnings

import numpy as np
import scipy

from ..bisection import Floats


def rate_pvalue(passes: int, trials: int, rate: float) -> float:
    """Return the chance of so few passes if the true rate is `rate`.

    >>> round(rate_pvalue(8, 10, 0.95), 4)
    0.0861
    """
    return float(scipy.stats.binom.cdf(passes, trials, rate))


def rate_power(effect: Floats, n: Floats, level: Floats, rate: float) -> Floats:
    """Return the exact chance that n trials reach the level, after a drop of `effect`."""
    passes = n if rate == 1 else scipy.stats.binom.ppf(level, n, rate)
    most_rejected = passes - (scipy.stats.binom.cdf(passes, n, rate) > level)
    return np.asarray(scipy.stats.binom.cdf(most_rejected, n, np.maximum(rate - effect, 0)))


def wilson_interval(passes: int, trials: int, confidence: float) -> tuple[float, float]:
    # Imported here because it loads pandas, whose deprecations must not trip -W error.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from statsmodels.stats.proportion import proportion_confint

    low, high = proportion_confint(passes, trials, 1 - confidence, method="wilson")
    # Rounding can leave the lower end a hair above 0, which would prove a rate above 0.
    return float(low) if passes else 0.0, float(high)
