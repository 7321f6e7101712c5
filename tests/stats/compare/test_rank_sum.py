import itertools

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.stats.compare.rank_sum import rank_sum_pvalue


def exact_tails(first, second):
    """The chances of a rank sum as low and as high as the second's, by counting all subsets."""
    ranks = np.rint(2 * stats.rankdata(np.append(first, second))).astype(int)
    n, observed = len(second), ranks[len(first) :].sum()
    ways = np.zeros((n + 1, np.sort(ranks)[-n:].sum() + 1))
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    chances = ways[n] / ways[n].sum()
    return chances[: observed + 1].sum(), chances[observed:].sum()


@pytest.mark.parametrize(("each", "n"), [(5, 40), (9, 12), (5, 68)])
def test_with_sixteen_equal_ties_the_pvalue_is_the_exact_tail(each, n):
    rng, pooled, exact, bounds = np.random.default_rng(0), np.repeat(np.arange(16), each), [], []
    for noise in (-8, -3, 0.5, 1, 2, 4, 8, 12):
        order = np.argsort(pooled / noise + rng.normal(size=pooled.size))
        first, second = np.split(pooled[order], [-n])
        exact.append(min(1, 2 * min(exact_tails(first, second))))
        bounds.append(rank_sum_pvalue(first, second))
    ratios = np.divide(bounds, exact)[np.less(exact, 0.1)]
    assert min(exact) < 1e-9 and ratios.min() >= 1 - 1e-9 and ratios.max() < 1.2


@pytest.mark.parametrize("pooled", [np.arange(21.0), np.arange(21) ** 2 // 90])
def test_the_level_holds_over_all_splits(pooled):
    splits = (np.isin(np.arange(21), each) for each in itertools.combinations(range(21), 3))
    pvalues = np.array([rank_sum_pvalue(pooled[~each], pooled[each], 0.3) for each in splits])
    assert pvalues.min() < 0.01
    assert all(np.mean(pvalues <= level) <= level * (1 + 1e-9) for level in pvalues)


@pytest.mark.parametrize(("ones", "now"), [(48, 12), (48, 30), (1200, 55), (2352, 45), (0, 5)])
def test_two_valued_data_are_near_fishers_test(ones, now):
    first, second = 1 * (np.arange(2400) < ones), 1 * (np.arange(60) < now)
    law = stats.hypergeom(2460, ones + now, 60)
    exact = 2 * min(law.cdf(now), law.sf(now - 1))
    assert exact * (1 - 1e-9) <= rank_sum_pvalue(first, second) < 1.3 * exact


@pytest.mark.parametrize(("m", "n"), [(240_000, 3000), (10_000, 10_000)])
def test_large_samples_of_two_values_are_within_the_bound(m, n):
    first, second = 1 * (np.arange(m) < 0.3 * m), 1 * (np.arange(n) < 0.35 * n)
    exact = 2 * stats.hypergeom.sf(second.sum() - 1, m + n, first.sum() + second.sum(), n)
    assert exact < 1e-8 and 1 <= rank_sum_pvalue(first, second) / exact < 25


def test_large_samples_lose_little_by_being_ranked_in_groups():
    first, second = np.random.default_rng(1).normal([[0], [0.05]], size=(2, 30_000))
    assert 1 < rank_sum_pvalue(first, second) / stats.mannwhitneyu(first, second).pvalue < 30


def test_constants_and_samples_that_lie_apart():
    assert rank_sum_pvalue(np.zeros(50), np.zeros(5)) == 1
    assert rank_sum_pvalue(np.zeros(20), np.ones(20)) == pytest.approx(2 / 137846528820, rel=1e-3)
