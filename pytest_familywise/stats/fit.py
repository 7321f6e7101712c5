"""Goodness of fit of sorted samples to a law."""

import math
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from .cells import masses, pool, pooled_atoms
from .laws import Continuous, Law
from .rounding import Samples, unrounded
from .search import Floats

# Beyond this SciPy's exact tail takes up to seconds, and the limit is as good.
_LARGEST_EXACT_KS = 10_000
# What the check of pooled outcomes may add to the rate of false alarms.
_SURPLUS_SHARE = 0.02
# A cell that short floats leave any smaller than planned is joined to its neighbour.
_LEAST_SHRINK = 0.9


class Gap(NamedTuple):
    size: float
    at: float
    # Whether the shares count samples <= `at`, or only those below it.
    inclusive: bool
    observed: float
    expected: float


def _gaps(law: Law, samples: Samples, ranks: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """How far the sample's CDF is above the law's at these ranks, and below just before."""
    values = samples[ranks]
    if isinstance(law, Continuous):
        # Rounding makes ties, such as the exact zeros of a gamma with a tiny shape.
        most, least = unrounded(values, np.inf), unrounded(values, -np.inf)
        upper, lower = law.cdf(most), law.cdf(least)
    else:
        distinct, index = np.unique(values.astype(np.float64), return_inverse=True)
        upper, lower = law.cdf(distinct)[index], law.below(distinct)[index]
    return (ranks + 1) / samples.size - upper, lower - ranks / samples.size


def largest_sample_gap(law: Law, samples: Samples) -> Gap:
    """The KS statistic, exact with ties and atoms. NaN if the law's CDF is."""
    n = samples.size
    # A coarse pass rules out most stretches, so few samples meet the costly CDF.
    stride = max(1, math.isqrt(n) // 16)
    ranks = np.append(np.arange(0, n, stride), n - 1)
    above, below = _gaps(law, samples, ranks)
    best = np.maximum(above.max(), below.max())
    if stride > 1 and not np.isnan(best):
        promising = np.maximum(above[:-1], below[1:]) + stride / n >= best
        starts = ranks[:-1][promising, np.newaxis]
        ranks = np.minimum(starts + np.arange(stride + 1), n - 1).ravel()
        above, below = _gaps(law, samples, ranks)
    gaps = np.concatenate([above, below])
    worst = int(gaps.argmax())
    size, inclusive = float(gaps[worst]), worst < ranks.size
    rank = int(ranks[worst % ranks.size])
    observed = (rank + inclusive) / n
    expected = observed - size if inclusive else observed + size
    return Gap(size, float(samples[rank]), inclusive, observed, expected)


def ks_pvalue(gap: float, n: int) -> float:
    """Kolmogorov's tail. Atoms only make the gap smaller, so it stays valid for them."""
    if n <= _LARGEST_EXACT_KS:
        return float(np.clip(scipy.stats.kstwo.sf(gap, n), 0, 1))
    root = math.sqrt(n)
    return float(scipy.stats.kstwobign.sf(root * gap + 1 / (6 * root)))


class Counts(NamedTuple):
    edges: Floats
    observed: Floats
    expected: Floats


def count_cells(law: Law, edges: Floats, samples: Samples) -> Counts:
    if isinstance(law, Continuous) and samples.dtype != np.float64:
        # Halfway between two short floats, rounding cannot carry a sample across.
        short, least = edges.astype(samples.dtype), _LEAST_SHRINK * masses(law, edges).min()
        edges = pool(law, np.unique((short + unrounded(short, np.inf)) / 2), least)
        edges = edges if masses(law, edges).min() >= 0.99 * least else edges[:0]
    ranks = np.searchsorted(samples, edges, side="right")
    observed = np.diff(np.concatenate([[0.0], ranks, [samples.size]]))
    shown_edges = edges.astype(samples.dtype).astype(np.float64)
    return Counts(shown_edges, observed, samples.size * masses(law, edges))


def pearson_pvalue(counts: Counts) -> float:
    statistic = np.sum((counts.observed - counts.expected) ** 2 / counts.expected)
    return float(scipy.stats.chi2.sf(statistic, max(counts.edges.size, 1)))


class Surplus(NamedTuple):
    pvalue: float
    value: float
    observed: int
    expected: float


def pooled_surplus(law: Law, edges: Floats, samples: Samples) -> Surplus | None:
    """The pooled outcome that is most clearly too common, by exact binomial tests.

    Pearson's test cannot see inside a cell, where a rare outcome could run wild.
    """
    values = pooled_atoms(law, edges)
    if not values.size:
        return None
    # A difference of CDFs near 1 can lose a tiny mass, so allow for its rounding.
    chances = np.minimum(law.cdf(values) - law.below(values) + 1e-15, 1)
    counts = np.searchsorted(samples, values, side="right") - np.searchsorted(samples, values)
    tails = scipy.stats.binom.sf(counts - 1, samples.size, chances)
    worst = int(tails.argmin())
    pvalue = float(tails[worst]) * values.size / _SURPLUS_SHARE
    expected = samples.size * float(chances[worst])
    return Surplus(pvalue, float(values[worst]), int(counts[worst]), expected)
