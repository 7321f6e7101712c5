"""Tests of whether two samples of one size come from one distribution, or from two close ones.

Every p-value is exact or a proven bound. docs/methods/guards.md has the proofs for a tolerance.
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


class Gap(NamedTuple):
    """Where two samples' CDFs are furthest apart: how many of each are at or below `at`."""

    at: float
    first: int
    second: int

    @property
    def size(self) -> int:
        return abs(self.first - self.second)


class Tail(NamedTuple):
    """The column whose tail beyond `value` is most clearly heavier than the reference's."""

    pvalue: float
    column: int
    upper: bool
    value: float
    observed: int
    # At most this many of the reference are as far out.
    reference: int


def _largest_lead(ahead: Numbers, behind: Numbers) -> Gap:
    """Return where the first of two sorted samples has its CDF furthest above the other's."""
    # The lead grows by at most 1 a sample, so a coarse pass rules out most stretches.
    stride = 1 + math.isqrt(ahead.size) // 8
    starts = np.arange(0, ahead.size, stride)
    leads = starts - behind.searchsorted(ahead[starts], "right")
    promising = starts[leads + stride > leads.max(), np.newaxis]
    ranks = np.minimum(promising + np.arange(stride), ahead.size - 1).ravel()
    passed = behind.searchsorted(ahead[ranks], "right")
    best = (ranks - passed).argmax()
    return Gap(ahead[ranks[best]].item(), int(ranks[best]) + 1, int(passed[best]))


def largest_gap(first: Numbers, second: Numbers) -> Gap:
    """Return the two-sample KS statistic, exact with ties, for samples of one size and dtype.

    >>> largest_gap(np.array([1, 2, 2, 5]), np.array([2, 4, 6, 7]))
    Gap(at=2, first=3, second=1)
    """
    first, second = np.sort(first), np.sort(second)
    # This only removes places to cut, so the gap cannot grow.
    join_near_ties(first, second)
    above, below = _largest_lead(first, second), _largest_lead(second, first)
    return above if above.size >= below.size else Gap(below.at, below.second, below.first)


def gap_pvalue(count: int, n: int, tolerance: float = 0.0) -> float:
    """Return the chance of a CDF gap of count / n, if the true gap is at most `tolerance`.

    With no tolerance it is 2 C(2n, n - count) / C(2n, n), by reflection. Ties only lower it.

    >>> f"{gap_pvalue(150, 1000):.2g}", f"{gap_pvalue(150, 1000, tolerance=0.05):.2g}"
    ('3.1e-10', '0.00073')
    """
    if tolerance:
        reach = max(count / n - tolerance, 0) * math.sqrt(n)
        return min(1.0, float(_tolerant_factor(reach)) * math.exp(-(reach**2)))
    log_ratio = 2 * math.lgamma(n + 1) - math.lgamma(n - count + 1) - math.lgamma(n + count + 1)
    return min(1.0, 2 * math.exp(log_ratio))


def _tolerant_factor(reach: Floats | float) -> Floats:
    """Return what multiplies exp(-reach**2) in the bound, for labels and for a CDF alike."""
    return np.asarray(np.maximum(16, 1 + 2 * math.sqrt(math.pi) * reach))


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


def _may_exceed(values: Numbers, n: int, count: int) -> bool:
    """Return False if a histogram, which is quicker than a sort, shows a gap of at most `count`."""
    if values.dtype != np.float32 or not -1 <= values.min() <= values.max() <= 1:
        return True
    scale = 16 * math.isqrt(n)
    bins = ((values + 1) * scale).astype(np.intp).reshape(2, n)
    first, second = (np.bincount(half, minlength=2 * scale + 1) for half in bins)
    lead = np.cumsum(first - second)
    return bool(max((lead + second).max(), (first - lead).max()) > count)


def widest_views(
    first: Numbers,
    second: Numbers,
    keep: int,
    joint_only: bool = False,
    step: float = 0.0,
    names: Sequence[str] | None = None,
    hold_out: np.random.Generator | None = None,
) -> list[tuple[View, Gap]]:
    """Return the `keep` views with the largest gaps, largest first.

    A view's values are those of the first sample and then those of the second. With a tolerance
    the samples may differ, so views must not be fitted to the rows that they judge. `hold_out`
    then picks the rows that define them, which are left out of the values.
    """
    n, held = len(first), 0
    parts = [first, second]
    if hold_out is not None and first[0].size > 1:
        # Fewer rows than 10 cannot convict, whatever defines their views.
        held = n // _HELD_OUT
        defining, judged = np.split(hold_out.permutation(n), [held])
        parts = [first[defining], second[defining], first[judged], second[judged]]
        n -= held
    in_first = np.repeat([True, False, True, False], [held, held, n, n])
    widest: list[tuple[View, Gap]] = []
    for whole in views(np.concatenate(parts), joint_only, 2 * held, step, names, in_first):
        view = whole._replace(values=whole.values[2 * held :])
        if len(widest) < keep or _may_exceed(view.values, n, widest[-1][1].size):
            widest.append((view, largest_gap(view.values[:n], view.values[n:])))
            widest = sorted(widest, key=lambda pair: -pair[1].size)[:keep]
    return widest


def heaviest_tail(reference: Numbers, rows: Numbers, step: float) -> Tail:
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
    return Tail(min(1.0, float(pvalue)), int(column), bool(upper), value, count, allowed)


def label_evidence(first: Counts, second: Counts) -> NDArray[np.float64]:
    """Return roughly -log p for each label, given its count in each sample."""
    n, total = first.sum(), first + second
    seen = np.array([first, second, n - first, n - second])
    due = np.array([total, total, 2 * n - total, 2 * n - total]) / 2
    return np.asarray(special.rel_entr(seen, due).sum(axis=0) + np.log(total / (2 * n)))


def label_pvalue(first: Counts, second: Counts, tolerance: float = 0.0) -> tuple[float, int]:
    """Return the p-value over all labels, and the index of the label that gives it.

    Each label has Fisher's exact test, on the share of the level that is its share of the
    draws. A rare label's count varies so little that it can afford its small share.
    With a `tolerance`, each label's two probabilities may differ by that much.

    >>> pvalue, label = label_pvalue(np.array([500, 460, 40]), np.array([520, 478, 2]))
    >>> pvalue < 1e-7, label
    (True, 2)
    """
    n = int(first.sum())
    if tolerance:
        gaps = np.abs(first - second)
        return gap_pvalue(int(gaps.max()), n, tolerance), int(gaps.argmax())
    tested = np.argsort(-label_evidence(first, second), kind="stable")[:_LABELS_TESTED]
    total, larger = (first + second)[tested], np.maximum(first, second)[tested]
    pvalues = 2 * scipy.stats.hypergeom.sf(larger - 1, 2 * n, total, n) * (2 * n / total)
    return min(1.0, float(pvalues.min())), int(tested[pvalues.argmin()])
