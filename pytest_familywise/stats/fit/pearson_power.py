"""The power of Pearson's test: against the worst fault of a Cohen's w, or against a named one.

The textbook takes the statistic to be noncentral chi-square, with the noncentrality n w^2. That
ignores how a fault changes the scatter of the counts, and can overstate the power by far. Here the
statistic's mean and variance under the fault come from the delta method, and its tail from the
scaled noncentral chi-square that has the same two moments. The stated power is never above the
textbook's. The tests hold it to exact binomial sums and to simulation.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..bisection import Floats, smallest_n
from ..sizes import Curve, chisquare_size, noncentral_sf
from .cells import LEAST_PROMISED
from .pearson import COUNT_SLACK, Cells, nearest_within, small_terms, trusted_count

# The shares of w^2 that a fault may spend on thinning the rarer cells.
_THINNED = np.array([0, 0.03, 0.12, 0.3, 0.6, 1])
# Sizes are searched in steps of this ratio.
_SIZE_STEP = 1.002
# Counts are skewed and discrete, which only the curve of the worst fault allows for. The other
# curves divide their noncentrality by this margin, which was chosen and not derived.
_MARGIN = 1.1
# For a count with the mean m and the z-score Z, the deviance is about Z^2 - Z^3 / (3 sqrt(m)). A
# rare cell adds that where Z > 0, and E[Z^3; Z > 0] = sqrt(2 / pi). So it loses this over sqrt(m).
_DEVIANCE_LOSS = math.sqrt(2 / math.pi) / 3
# A binomial's median is (1 - 2p) / 6 below its mean, by the Cornish-Fisher expansion. The factor
# is rounded up, for the terms that this leaves out.
_SKEW = 1 / 5
# The delta method takes the deviance's slope at its mean, but the slope is steeper further down.
# This allowance is not derived: it was fitted to the exact power of two cells.
_CURVATURE = 1 / 5


class _CellSummary(NamedTuple):
    """What the worst fault depends on, of a set of cells."""

    df: float
    # The mass of the rarest cell that the power covers, and whether that is a rare cell.
    rarest: float
    rare: bool
    # A fault from p to q adds sum((q - p) / p) to the statistic's mean, beside n w^2. By the
    # Cauchy-Schwarz inequality that is at least -w times this, over the other cells.
    unevenness: float
    # Their deviances are less than Pearson's terms by this, over the root of n.
    deviance_loss: float

    @classmethod
    def of(cls, masses: Floats, rare: float, promised: float) -> "_CellSummary":
        masses = np.sort(masses)
        index = int(np.searchsorted(masses, promised * (1 - 1e-9)))
        # A fault in the likeliest cell is one in all the others together.
        index = min(index, max(masses.size - 2, 0))
        rarest = min(float(masses[index]), 0.5)
        others = np.delete(masses, index)
        uneven = np.sum(1 / others) - others.size**2 / max(others.sum(), 0.5)
        loss = _DEVIANCE_LOSS * np.sum(others[others < rare] ** -0.5)
        return cls(max(others.size, 1), rarest, rarest < rare, math.sqrt(max(uneven, 0)), loss)


class LeastFavourable(NamedTuple):
    """What decides the least favourable alternative: as planned, and if every count is small."""

    usual: _CellSummary
    small: _CellSummary
    least_common: float

    @classmethod
    def of(cls, cells: Cells) -> "LeastFavourable":
        promised = min(cells.rare, LEAST_PROMISED)
        usual, small = (_CellSummary.of(cells.masses, rare, promised) for rare in (cells.rare, 2))
        return cls(usual, small, cells.least_common)


def worst_power(effect: Floats, n: Floats, level: Floats, cells: LeastFavourable) -> Floats:
    """Return the least power over all faults of this effect. Below 0.5 it is an estimate."""
    critical = special.chdtri(cells.usual.df, level)
    power = _worst_power(effect, n, critical, cells.usual)
    small = n * cells.least_common * COUNT_SLACK < trusted_count(level)
    if small.any():
        return np.where(small, _worst_power(effect, n, critical, cells.small), power)
    return power


def worst_size(effect: Floats, level: Floats, power: Floats, cells: LeastFavourable) -> Floats:
    """Return the first n that has this power, to within 0.2%, if its counts can be trusted."""
    critical, power = special.chdtri(cells.usual.df, level), np.maximum(power, 0.5)
    textbook = chisquare_size(effect, level, power, np.asarray(cells.usual.df))

    def size(steps: Floats) -> Floats:
        return np.asarray(np.ceil(textbook * _SIZE_STEP ** (steps - 1)))

    def power_at(steps: Floats) -> Floats:
        return _worst_power(effect, size(steps), critical, cells.usual)

    steps = smallest_n(power_at, power, most=2**14)
    return np.where(np.isfinite(textbook), size(steps), textbook)


def _worst_power(effect: Floats, n: Floats, critical: Floats, cells: _CellSummary) -> Floats:
    """Return the least power over mixtures of the two kinds of fault that lose power.

    A surplus in the rarest cell makes its count scatter more. Thinning the rarer cells makes
    theirs scatter less, which lowers the statistic. The last axis runs over the mixtures.
    """
    textbook = noncentral_sf(critical, np.asarray(cells.df), n * effect**2)
    thinned = _THINNED if cells.unevenness > 1e-3 else _THINNED[:1]
    w, n, critical = (np.asarray(x)[..., np.newaxis] for x in (effect, n, critical))
    q, shift, noise, variance = _rarest_term(w * np.sqrt(1 - thinned), n, critical, cells)

    # Each other cell adds about 1, less what it loses to the rarest, to deviances and to thinning.
    others = (cells.df - 1) * (1 - q) / (1 - cells.rarest) - cells.deviance_loss / np.sqrt(n)
    others = np.maximum(others - w * np.sqrt(thinned) * cells.unevenness, 0)
    thinning = n * w**2 * thinned
    # A noncentral chi-square has the variance 2 df + 4 shift. Unequal cells add the last term.
    variance += 2 * others + 4 * thinning + np.minimum(cells.unevenness**2 / n, others)
    shift, noise = shift + thinning, np.maximum(noise + others, 0.01)

    # `scale` times one with the parameters below has the mean shift + noise, and this variance.
    scale = np.maximum(variance / (2 * noise + 4 * shift), 0.5)
    powers = noncentral_sf(critical / scale, noise / scale, shift / scale)
    return np.asarray(np.minimum(powers.min(axis=-1), textbook))


def _rarest_term(w: Floats, n: Floats, critical: Floats, cells: _CellSummary) -> tuple[Floats, ...]:
    """Return the rarest cell's mass q under a surplus of this w, and three moments of its term.

    The term is n g(x), where the cell's share x of the samples has the variance q (1 - q) / n. To
    second order, its mean is a shift of n g(q) plus a noise of q (1 - q) g''(q) / 2. Its variance
    is n g'(q)^2 q (1 - q) + 2 noise^2.
    """
    p = cells.rarest
    surplus = w * math.sqrt(p * (1 - p))
    q = np.minimum(p + surplus, 1)
    # Counts are whole, which can cost half of one, and skewed, which lowers their median.
    excess = np.maximum(surplus - (0.5 + _SKEW * (1 - 2 * p)) / n, 0)
    # Past a half the count scatters less, but its skew turns against us.
    scatter = np.where(q < 0.5, q * (1 - q), 0.25)
    if cells.rare:
        # g is the cell's deviance, plus Pearson's term for what all the others then lack.
        shift = n * (2 * special.kl_div(p + excess, p) + excess**2 / (1 - p))
        slope, noise = 2 * (np.log1p(excess / p) + excess / (1 - p)), 1 - q
        depth = np.maximum(1 - critical / (shift + cells.df), 0)
        slope *= 1 + _CURVATURE * (1 - p / q) * depth**2
    else:
        # g(x) = (x - p)^2 / (p (1 - p)).
        shift = n * excess**2 / (p * (1 - p))
        slope, noise = 2 * excess / (p * (1 - p)), scatter / (p * (1 - p))
    return q, shift, noise, n * slope**2 * scatter + 2 * noise**2


class Departure(NamedTuple):
    """How a named bug changes the counts of the cells."""

    effect: float
    df: int
    # Variance of the standardized counts along the departure; 1 on correct code.
    spread: float
    # Their total variance; df on correct code.
    noise: float


def departure(expected: Floats, broken: Floats) -> Departure:
    """Return Cohen's w between two sets of cell probabilities, and how the counts scatter.

    With r = broken / expected, one broken sample in cell i moves the statistic's root by
    (r_i - 1) / w to first order. Its mean is w, and its variance is the spread. The noise is the
    sum over the cells of Var(count) / expected count.
    """
    ratio = broken / expected
    squared = float(np.sum(expected * (ratio - 1) ** 2))
    along = float(np.sum(broken * (ratio - 1 - squared) ** 2)) / max(squared, 1e-300)
    noise = float(np.sum(ratio * (1 - broken)))
    return Departure(
        math.sqrt(squared), max(expected.size - 1, 1), max(along, 0.01), max(noise, 0.01)
    )


def _curve(effect: Floats, level: Floats, bug: Departure) -> Curve:
    """Return the power at each n, which is the lower of two curves.

    The textbook's takes the counts' variance from the correct distribution, and the second
    takes it from the broken one.
    """
    critical = special.chdtri(bug.df, level)

    def power_at(n: Floats) -> Floats:
        shift = n * effect**2 / _MARGIN
        return np.minimum(
            noncentral_sf(critical, bug.df, shift),
            noncentral_sf(critical / bug.spread, bug.noise / bug.spread, shift / bug.spread),
        )

    return power_at


def named_bug_power(effect: Floats, n: Floats, level: Floats, bug: Departure) -> Floats:
    return _curve(effect, level, bug)(n)


def named_bug_size(effect: Floats, level: Floats, power: Floats, bug: Departure) -> Floats:
    return smallest_n(_curve(effect, level, bug), power)


class Tolerant(NamedTuple):
    """A test that lets a Cohen's w of `tolerance` pass, and the fault that it is sized for."""

    tolerance: float
    df: int
    masses: tuple[float, ...]
    # The masses of a named bug. Without them the fault is a surplus in the first of two cells.
    broken: tuple[float, ...] = ()

    @classmethod
    def against_worst(cls, cells: Cells, tolerance: float) -> "Tolerant":
        summary = LeastFavourable.of(cells).usual
        return cls(tolerance, int(summary.df), (summary.rarest, 1 - summary.rarest))


def _tolerant_terms(effect: Floats, test: Tolerant) -> tuple[Floats, Floats]:
    """Return what one broken sample adds to the statistic, and the scatter of the latter's root.

    The statistic is about n times the deviance D of the broken masses from the nearest allowed
    ones. A sample in cell i moves it by 2 log(broken_i / nearest_i), so by the delta method its
    root has the variance E[log^2] / D. Only the cells with a surplus can take that above 1.
    """
    masses = np.array(test.masses)
    if test.broken:
        broken, most = np.array(test.broken), np.full_like(effect, np.inf)
    else:
        first = np.minimum(masses[0] + effect * math.sqrt(masses.prod()), 1)
        broken, most = np.stack([first, 1 - first], -1), np.maximum(effect - test.tolerance, 0) ** 2
    nearest = nearest_within(broken, masses, test.tolerance)
    shift = np.maximum(small_terms(broken, nearest).sum(axis=-1), 1e-300)
    variance = np.sum(broken * np.log(np.maximum(broken / nearest, 1)) ** 2, axis=-1)
    return np.minimum(shift, most) / _MARGIN, np.sqrt(np.clip(variance / shift, 1, 100))


def tolerant_power(effect: Floats, n: Floats, level: Floats, test: Tolerant) -> Floats:
    """Return the power, without counting on the noise of the cells that the fault leaves alone."""
    shift, scatter = _tolerant_terms(effect, test)
    lead = np.sqrt(n * shift) - np.sqrt(special.chdtri(test.df, level))
    return np.asarray(special.ndtr(lead / scatter))


def tolerant_size(effect: Floats, level: Floats, power: Floats, test: Tolerant) -> Floats:
    shift, scatter = _tolerant_terms(effect, test)
    lead = scatter * special.ndtri(np.maximum(power, 0.5))
    return np.asarray(np.ceil((np.sqrt(special.chdtri(test.df, level)) + lead) ** 2 / shift))
