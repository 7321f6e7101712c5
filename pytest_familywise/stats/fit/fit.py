"""Goodness of fit of sorted samples to a law."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from ..bisection import Floats
from ..precision import FLOAT64
from .cells import masses, pool
from .lattice import Lattice
from .laws import Law, Table
from .ordered import Ordered, Ranks
from .rounding import Rounded, unrounded

# Beyond this SciPy's exact tail takes up to seconds, and the limit is as good.
_LARGEST_EXACT_KS = 10_000
# A cell that short floats leave any smaller than planned is joined to its neighbour.
_LEAST_SHRINK = 0.9
_BLOCK = 2**15


class Gap(NamedTuple):
    """The largest distance between the samples' CDF and the law's."""

    size: float
    at: float
    # Whether the shares count samples <= `at`, or only those below it.
    inclusive: bool
    observed: float
    expected: float


def _gaps(law: Law, samples: Ordered, ranks: Ranks) -> tuple[Floats, Floats]:
    """How far the sample's CDF is above the law's at these ranks, and below just before."""
    distinct, index = np.unique(samples.at(ranks), return_inverse=True)
    upper, lower = law.cdf(distinct)[index], law.below(distinct)[index]
    return (ranks + 1) / samples.size - upper, lower - ranks / samples.size


def _gap_among(law: Law, samples: Ordered, ranks: Ranks) -> Gap:
    gaps = np.concatenate(_gaps(law, samples, ranks))
    worst = int(gaps.argmax())
    size, inclusive = float(gaps[worst]), worst < ranks.size
    rank = ranks[[worst % ranks.size]]
    observed = (int(rank[0]) + inclusive) / samples.size
    expected = observed - size if inclusive else observed + size
    return Gap(size, float(samples.at(rank)[0]), inclusive, observed, expected)


def _promising_ranks(law: Law, samples: Ordered) -> Iterator[Ranks]:
    """Blocks of ranks, of which one has the largest gap. Few samples meet the costly CDF."""
    n = samples.size
    stride = max(math.isqrt(n) // 16, n // _BLOCK)
    if samples.ends is not None:
        yield np.clip(np.concatenate([[0], samples.ends - 1, samples.ends]), 0, n - 1)
    elif stride <= 1:
        yield np.arange(n)
    else:
        ranks = np.append(np.arange(0, n, stride), n - 1)
        above, below = _gaps(law, samples, ranks)
        if np.isnan(best := np.maximum(above.max(), below.max())):
            yield ranks
            return
        starts = ranks[:-1][np.maximum(above[:-1], below[1:]) + stride / n >= best]
        for block in np.array_split(starts, 1 + starts.size * stride // max(_BLOCK, 2 * stride)):
            yield np.minimum(block[:, np.newaxis] + np.arange(stride + 1), n - 1).ravel()


def largest_sample_gap(law: Law, samples: Ordered) -> Gap:
    """The KS statistic, exact with ties and atoms. NaN if the law's CDF is."""
    law = Rounded(law, samples.precision)
    gaps = [_gap_among(law, samples, ranks) for ranks in _promising_ranks(law, samples)]
    return gaps[int(np.argmax([gap.size for gap in gaps]))]


def ks_pvalue(gap: float, n: int) -> float:
    """Kolmogorov's tail. Atoms only make the gap smaller, so it stays valid for them."""
    if n <= _LARGEST_EXACT_KS:
        return float(np.clip(scipy.stats.kstwo.sf(gap, n), 0, 1))
    root = math.sqrt(n)
    return float(scipy.stats.kstwobign.sf(root * gap + 1 / (6 * root)))


class Counts(NamedTuple):
    """The samples in each cell, and the law's mass there."""

    edges: Floats
    observed: Floats
    masses: Floats

    @property
    def expected(self) -> Floats:
        return np.asarray(self.observed.sum() * self.masses)


def count_cells(law: Law, edges: Floats, samples: Ordered) -> Counts:
    """There are fewer cells than edges make if the samples' floats cannot tell them apart."""
    # A value on a lattice may be a rounding above its edge, but not a quarter.
    cuts = edges + 0.25 if isinstance(law, Lattice) else edges
    if (precision := samples.precision) != FLOAT64 and edges.size:
        # Halfway between two short floats, rounding cannot carry a sample across.
        short, least = precision.round(cuts), _LEAST_SHRINK * masses(law, edges).min()
        halfway = (short + unrounded(short, precision, 1)) / 2
        halfway = np.where(precision.round(halfway) > short, np.nextafter(halfway, short), halfway)
        cuts = pool(law, np.unique(halfway), least)
        cuts = cuts if masses(law, cuts).min() >= 0.99 * least else cuts[:0]
        edges = law.snapped(cuts) if isinstance(law, Lattice) else precision.round(cuts)
    observed = np.diff(np.concatenate([[0.0], samples.up_to(cuts), [samples.size]]))
    return Counts(edges, observed, masses(law, cuts))


class Outcomes(NamedTuple):
    """The listed outcomes of a law, with the count and the mass of each."""

    values: Floats
    counts: Ranks
    masses: Floats


def count_outcomes(law: Law, samples: Ordered) -> Outcomes | None:
    """None if they are too many to list, or too close for the samples' floats."""
    if isinstance(law, Table):
        return Outcomes(law.values, np.diff(samples.up_to(law.values), prepend=0), law.masses)
    if (atoms := law.atoms) is None or samples.precision.step(atoms).max() > 1:
        return None
    counts = np.diff(samples.up_to(np.append(atoms[0] - 1, atoms) + 0.25))
    return Outcomes(atoms, counts, law.cdf(atoms) - law.below(atoms))
