"""Tests of whether two samples come from one distribution, or from two close ones.

Numbers get the Kolmogorov-Smirnov test, and labels get Fisher's exact test. Under the null,
every split of the pooled values into samples of these sizes is equally likely. Each p-value is the
exact share of the splits that are as extreme, or a proven bound on it, so it holds at any level.
With a tolerance the samples must have one size, and docs/methods/guards.md has the proofs.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import special

from .. import sizes
from ..bisection import Floats
from .ties import Numbers, join_near_ties
from .views import View, views

Counts = NDArray[np.int64]

# The exact tail is slow, so only the labels that an approximation ranks first get it.
_LABELS_TESTED = 8
# With a tolerance, one row in this many defines the views, and is not judged.
_HELD_OUT = 10
_TWO = np.asarray(True)


class SampleGap(NamedTuple):
    """Where two samples' CDFs are furthest apart: how many of each are at or below `at`."""

    at: float
    first: int
    second: int
    # The second sample's size over the first's.
    ratio: float = 1

    @property
    def size(self) -> float:
        """The gap times the second sample's size."""
        return abs(self.first * self.ratio - self.second)


class TailExcess(NamedTuple):
    """The column whose tail beyond `value` is most clearly heavier than the reference's."""

    pvalue: float
    column: int
    upper: bool
    value: float
    observed: int
    # At most this many of the reference are as far out.
    reference: int


class Outliers(NamedTuple):
    """The values of one sample that lie beyond all of the other's, at one end."""

    pvalue: float
    upper: bool
    # The other sample's most extreme value, and the share of each sample beyond it.
    edge: float
    first: float
    second: float


def _largest_lead(ahead: Numbers, behind: Numbers) -> SampleGap:
    """Return where the first of two sorted samples has its CDF furthest above the other's."""
    # The lead grows by at most 1 a sample, so a coarse pass rules out most stretches.
    stride = 1 + math.isqrt(ahead.size) // 8
    starts = np.arange(0, ahead.size, stride)
    ratio = ahead.size / behind.size
    leads = starts - ratio * behind.searchsorted(ahead[starts], "right")
    promising = starts[leads + stride > leads.max(), np.newaxis]
    ranks = np.minimum(promising + np.arange(stride), ahead.size - 1).ravel()
    passed = behind.searchsorted(ahead[ranks], "right")
    best = (ranks - ratio * passed).argmax()
    return SampleGap(ahead[ranks[best]].item(), int(ranks[best]) + 1, int(passed[best]), 1 / ratio)


def largest_gap(first: Numbers, second: Numbers) -> SampleGap:
    """Return the two-sample KS statistic, exact with ties, for samples of one dtype.

    >>> largest_gap(np.array([1, 2, 2, 5]), np.array([2, 4, 6, 7]))
    SampleGap(at=2, first=3, second=1, ratio=1.0)
    """
    first, second = np.sort(first), np.sort(second)
    # This only removes places to cut, so the gap cannot grow.
    join_near_ties(first, second)
    above, below = _largest_lead(first, second), _largest_lead(second, first)
    below = SampleGap(below.at, below.second, below.first, above.ratio)
    return above if above.size >= below.size else below


def gap_pvalue(count: float, n: int, tolerance: float = 0.0, m: int | None = None) -> float:
    """Return the chance of a CDF gap of count / n, if the true gap is at most `tolerance`.

    The second sample has n values, and the first has m, by default as many. With no tolerance, the
    chance is then 2 C(2n, n - count) / C(2n, n), by reflection. Ties only lower it.

    >>> f"{gap_pvalue(150, 1000):.2g}", f"{gap_pvalue(150, 1000, tolerance=0.05):.2g}"
    ('3.1e-10', '0.00073')
    """
    if m and m != n:
        return min(1.0, 2 * _chance_of_lead(round(count * m), min(m, n), max(m, n)))
    if tolerance:
        excess = max(count / n - tolerance, 0) * math.sqrt(n)
        return min(1.0, float(_tolerant_factor(excess)) * math.exp(-(excess**2)))
    log_ratio = 2 * math.lgamma(n + 1) - math.lgamma(n - count + 1) - math.lgamma(n + count + 1)
    return min(1.0, 2 * math.exp(log_ratio))


def _chance_of_lead(lead: int, n: int, m: int) -> float:
    """Bound the chance that the CDF of n values is ever lead / (n m) above that of m >= n others.

    An order of the values is a lattice path. If it gets so far ahead, it falls back for a last
    time, after some j of the n. So sum over j the paths that fall back there, times a bound from
    the ballot theorem on the share of them that never regain the lead. The theorem is exact for a
    whole ratio m / n. For any other, this takes the lesser of the bound for that ratio rounded
    down, and of Takacs's form for real steps.
    """
    if lead <= 0:
        return 1.0
    j = np.arange(-(-lead // m), n + 1)
    i = (j * m - lead) // n
    up, down = n - j, m - i
    stays_behind = np.minimum(
        (down - m // n * up) / (down + up), (down - m / n * up + 1) / (down + 1)
    )
    paths = _log_paths(j, i) + _log_paths(up, down) - _log_paths(n, m)
    return float(np.exp(paths) @ stays_behind)


def _log_paths(up: Counts | int, down: Counts | int) -> Floats:
    return np.asarray(-np.log(up + down + 1) - special.betaln(up + 1, down + 1))


def _tolerant_factor(excess: Floats | float) -> Floats:
    """Return what multiplies exp(-excess**2) in the bound, for labels and for a CDF alike."""
    return np.asarray(np.maximum(16, 1 + 2 * math.sqrt(math.pi) * excess))


def _exact_level(level: Floats, tolerance: float) -> Floats:
    """Return a level at which the test with no tolerance needs as large an excess as this one."""
    if not tolerance:
        return level
    # The factor stays under 100 for any level that a float can hold.
    return 2 * level / _tolerant_factor(np.sqrt(np.log(100) - np.log(level)))


def _judged_share(tolerance: float, width: int) -> float:
    return 1 - 1 / _HELD_OUT if tolerance and width > 1 else 1


def gap_size(
    effect: Floats, level: Floats, power: Floats, tolerance: float = 0.0, width: int = 1
) -> Floats:
    """Return how many rows each sample needs to show a gap of `effect` in one view or label.

    >>> gap_size(*np.array([0.05, 1e-6, 0.8]), tolerance=0.01).item()
    13681.0
    """
    judged = sizes.ks_size(effect - tolerance, _exact_level(level, tolerance), power, _TWO)
    return np.asarray(np.ceil(judged / _judged_share(tolerance, width)))


def gap_power(
    effect: Floats, n: Floats, level: Floats, tolerance: float = 0.0, width: int = 1
) -> Floats:
    """Return the power of n rows in each sample. It is the inverse of `gap_size`."""
    judged, excess = n * _judged_share(tolerance, width), np.maximum(effect - tolerance, 1e-300)
    return sizes.ks_power(excess, judged, _exact_level(level, tolerance), _TWO)


def _may_exceed(values: Numbers, m: int, count: float) -> bool:
    """Return False if a histogram, which is quicker than a sort, shows a gap of at most `count`."""
    if values.dtype != np.float32 or not -1 <= values.min() <= values.max() <= 1:
        return True
    scale = 16 * math.isqrt(m)
    bins = np.split(((values + 1) * scale).astype(np.intp), [m])
    first, second = (np.bincount(each, minlength=2 * scale + 1) for each in bins)
    scaled = first * (bins[1].size / m)
    lead = np.cumsum(scaled - second)
    return bool(max((lead + second).max(), (scaled - lead).max()) > count)


def widest_views(
    first: Numbers,
    second: Numbers,
    keep: int,
    joint_only: bool = False,
    step: float = 0.0,
    names: Sequence[str] | None = None,
    hold_out: np.random.Generator | None = None,
) -> list[tuple[View, SampleGap]]:
    """Return the `keep` views with the largest gaps, largest first.

    A view's values are those of the first sample and then those of the second. With a tolerance
    the samples may differ, so views must not be fitted to the rows that they judge. `hold_out`
    then picks the rows that define them, which are left out of the values.
    """
    m, n, held = len(first), len(second), 0
    parts = [first, second]
    if hold_out is not None and first[0].size > 1:
        # Fewer rows than 10 cannot convict, whatever defines their views.
        held = n // _HELD_OUT
        defining, judged = np.split(hold_out.permutation(n), [held])
        parts = [first[defining], second[defining], first[judged], second[judged]]
        m = n = n - held
    in_first = np.repeat([True, False, True, False], [held, held, m, n])
    widest: list[tuple[View, SampleGap]] = []
    pooled = np.empty((first[0].size, in_first.size), np.result_type(first, second))
    rows = np.concatenate(parts, out=pooled.T.reshape(-1, *first.shape[1:]))
    for whole in views(rows, joint_only, 2 * held, step, names, in_first, overwrite=True):
        view = whole._replace(values=whole.values[2 * held :])
        if len(widest) < keep or _may_exceed(view.values, m, widest[-1][1].size):
            widest.append((view, largest_gap(view.values[:m], view.values[m:])))
            widest = sorted(widest, key=lambda pair: -pair[1].size)[:keep]
    return widest


def heaviest_tail(reference: Numbers, rows: Numbers, step: float) -> TailExcess:
    """Test how many rows lie beyond the reference's 1st, 2nd, 4th ... most extreme value.

    It does so at both ends of each column. `step` is the floats' relative spacing.
    """
    n = len(rows)
    ranks = 2 ** np.arange(max(n // 16, 1).bit_length())
    cuts, beyond = np.empty((2, rows.shape[1], 2, ranks.size))
    for i in range(rows.shape[1]):
        known, seen = (np.sort(sample[:, i]).astype(float) for sample in (reference, rows))
        ends = np.array([known[ranks - 1], known[-ranks]])
        # A little further out, since rounding may carry a value past the end of its support.
        cuts[i] = ends + (ends - known[n // 2]) / 100 + np.abs(ends) * [[-8 * step], [8 * step]]
        low, high = np.where(np.isfinite(ends), cuts[i], [[-np.inf], [np.inf]])
        beyond[i] = seen.searchsorted(low), n - seen.searchsorted(high, "right")
    column, upper, at = np.unravel_index(
        np.argmax((beyond - ranks) / np.sqrt(beyond + ranks)), beyond.shape
    )
    count, allowed = int(beyond[column, upper, at]), int(ranks[at]) - 1
    pvalue = beyond.size * scipy.stats.hypergeom.sf(count - 1, 2 * n, n, max(count + allowed, 1))
    value = float(cuts[column, upper, at])
    return TailExcess(min(1.0, float(pvalue)), int(column), bool(upper), value, count, allowed)


def outliers(first: Numbers, second: Numbers) -> Outliers:
    """Test the longest run of one sample's values at either end of the pooled values.

    It sees a few wild values, which make only a small CDF gap. If a sample has the share s of the
    pooled values, it holds the k largest with a chance of at most s**k.

    >>> outliers(np.arange(90.0), np.array([1.0, 2, 3, 4, 95, 96, 97, 98, 99, 100]))[1:]
    (True, 89.0, 0.0, 0.6)
    """
    samples = np.sort(first), np.sort(second)
    join_near_ties(*samples)
    ends, found = np.array([each[[0, -1]] for each in samples]), []
    for upper, edge in (False, ends[:, 0].max()), (True, ends[:, 1].min()):
        one, other = (int(np.sum(each > edge if upper else each < edge)) for each in samples)
        share = (first.size if one else second.size) / (first.size + second.size)
        pvalue = min(1.0, 4 * share ** (one + other))
        found.append(Outliers(pvalue, upper, edge.item(), one / first.size, other / second.size))
    return min(found)


def label_evidence(first: Counts, second: Counts) -> NDArray[np.float64]:
    """Return roughly -log p for each label, given its count in each sample."""
    m, n = first.sum(), second.sum()
    share = (first + second) / (m + n)
    seen = np.array([first, second, m - first, n - second])
    due = np.array([m * share, n * share, m * (1 - share), n * (1 - share)])
    return np.asarray(special.rel_entr(seen, due).sum(axis=0) + np.log(share))


def label_pvalue(first: Counts, second: Counts, tolerance: float = 0.0) -> tuple[float, int]:
    """Return the p-value over all labels, and the index of the label that gives it.

    Each label has Fisher's exact test, on the share of the level that is its share of the
    draws. A rare label's count varies so little that it can afford its small share.
    With a `tolerance`, each label's two probabilities may differ by that much.

    >>> pvalue, label = label_pvalue(np.array([500, 460, 40]), np.array([520, 478, 2]))
    >>> pvalue < 1e-7, label
    (True, 2)
    """
    m, n = int(first.sum()), int(second.sum())
    if tolerance:
        gaps = np.abs(first - second)
        return gap_pvalue(int(gaps.max()), n, tolerance), int(gaps.argmax())
    tested = np.argsort(-label_evidence(first, second), kind="stable")[:_LABELS_TESTED]
    first, second = first[tested], second[tested]
    # The sample in which the label is commoner: the label's count there, and its size.
    count, size = np.where(first * n > second * m, [first, 0 * first + m], [second, 0 * second + n])
    total = first + second
    pvalues = 2 * scipy.stats.hypergeom.sf(count - 1, m + n, total, size) * ((m + n) / total)
    return min(1.0, float(pvalues.min())), int(tested[pvalues.argmin()])
