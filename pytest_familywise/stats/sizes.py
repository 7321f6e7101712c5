"""Power and sample size of the z, t, chi-square and KS tests.

Every argument is an array with one entry per question, so that one call sizes a
whole suite. Quantiles come from the level itself, as 1 - level loses a tiny one.
"""

from collections.abc import Callable

import numpy as np
import scipy
from scipy import special

from .bisection import Bools, Floats, smallest_n

Curve = Callable[[Floats], Floats]


def _per_tail(level: Floats, two_sided: Bools) -> Floats:
    return np.where(two_sided, level / 2, level)


def _groups(two_sample: Bools) -> Floats:
    return np.where(two_sample, 2.0, 1.0)


def z_power(
    effect: Floats, n: Floats, level: Floats, two_sided: Bools, two_sample: Bools
) -> Floats:
    critical = -special.ndtri(_per_tail(level, two_sided))
    shift = effect * np.sqrt(n / _groups(two_sample))
    return np.asarray(special.ndtr(shift - critical))


def z_size(
    effect: Floats, level: Floats, power: Floats, two_sided: Bools, two_sample: Bools
) -> Floats:
    """ceil(((z(1 - level/2) + z(power)) / d)^2), with twice the square per group."""
    shift = -special.ndtri(_per_tail(level, two_sided)) + special.ndtri(power)
    n = _groups(two_sample) * (np.maximum(shift, 0) / effect) ** 2
    return np.asarray(np.maximum(np.ceil(n), 1))


def t_power(
    effect: Floats, n: Floats, level: Floats, two_sided: Bools, two_sample: Bools
) -> Floats:
    groups = _groups(two_sample)
    df = groups * (n - 1)
    critical = scipy.stats.t.isf(_per_tail(level, two_sided), df)
    # SciPy's series stall on a huge shift. A smaller one only understates the power.
    shift = np.minimum(effect * np.sqrt(n / groups), 1e3)
    near = scipy.stats.nct.sf(critical, df, shift)
    # The far tail is below 1e-15 past a shift of 8, where SciPy may give NaN for it.
    counts = two_sided & (shift < 8)
    far = scipy.stats.nct.sf(critical, df, np.where(counts, -shift, 0))
    return np.where(n < 2, 0, near + np.where(counts, np.nan_to_num(far), 0))


def t_size(
    effect: Floats, level: Floats, power: Floats, two_sided: Bools, two_sample: Bools
) -> Floats:
    """The first n >= 2 whose noncentral t power reaches `power`."""
    # A z test needs fewer samples, but for its neglect of the far tail.
    start = z_size(effect, level, np.maximum(power - level, 0), two_sided, two_sample)
    start = np.clip(start, 2, 1e300)
    extra = smallest_n(
        lambda more: t_power(effect, start + more - 1, level, two_sided, two_sample),
        power,
    )
    return start + extra - 1


def noncentral_sf(critical: Floats, df: Floats | float, shift: Floats) -> Floats:
    # The power is 1 long before this cap, and SciPy's series stall far beyond it.
    shift = np.clip(shift, 1e-12, 4 * critical + 1e3)
    return np.asarray(1 - special.chndtr(critical, df, shift))


def _chisquare_curve(effect: Floats, level: Floats, df: Floats) -> Curve:
    critical = special.chdtri(df, level)
    return lambda n: noncentral_sf(critical, df, n * effect**2)


def chisquare_power(effect: Floats, n: Floats, level: Floats, df: Floats) -> Floats:
    return _chisquare_curve(effect, level, df)(n)


def chisquare_size(effect: Floats, level: Floats, power: Floats, df: Floats) -> Floats:
    """The first n with ncx2.sf(chi2.isf(level, df), df, n w^2) >= power."""
    return smallest_n(_chisquare_curve(effect, level, df), power)


def ks_dkw_size(effect: Floats, level: Floats, power: Floats, two_sample: Bools) -> Floats:
    """ceil((sqrt(ln(2/level)) + sqrt(ln(2/beta)))^2 / (2 D^2)); twice that per group."""
    scaled_gap = np.sqrt(np.log(2 / level)) + np.sqrt(np.log(2 / (1 - power)))
    return np.asarray(_groups(two_sample) * np.ceil(scaled_gap**2 / (2 * effect**2)))


def _ks_critical(level: Floats) -> Floats:
    return np.asarray(np.sqrt(np.log(2 / level) / 2))


def _ks_allowance(effect: Floats, two_sample: Bools) -> Floats:
    """Extra samples that cover the binomial count's skew and steps."""
    return np.asarray(2 / effect + 2 * two_sample)


def ks_size(effect: Floats, level: Floats, power: Floats, two_sample: Bools) -> Floats:
    """The binomial bound: the count is binomial where the CDFs are `effect` apart."""
    scaled_gap = _ks_critical(level) + special.ndtri(np.maximum(power, 0.5)) / 2
    n = _groups(two_sample) * (scaled_gap / effect) ** 2 + _ks_allowance(effect, two_sample)
    return np.asarray(np.ceil(n))


def ks_power(effect: Floats, n: Floats, level: Floats, two_sample: Bools) -> Floats:
    """The inverse of `ks_size`: a lower bound from 0.5 up, an estimate below."""
    spare = np.maximum(n - _ks_allowance(effect, two_sample), 0)
    scaled_gap = effect * np.sqrt(spare / _groups(two_sample))
    return np.asarray(special.ndtr(2 * (scaled_gap - _ks_critical(level))))
