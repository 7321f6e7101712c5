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


@pytest.mark.parametrize(("m", "n"), [(40, 40), (120, 12), (10, 60)])
@pytest.mark.parametrize("digits", [9, 0], ids=["no ties", "ties"])
def test_the_bound_is_above_the_exact_tail_and_near_it(m, n, digits):
    rng, exact, bounds = np.random.default_rng(0), [], []
    for shift in (-2.5, -1.5, 1, 1.5, 2, 2.5, 3):
        first, second = rng.normal(size=m).round(digits), rng.normal(shift, size=n).round(digits)
        exact.append(2 * min(exact_tails(first, second)))
        bounds.append(rank_sum_pvalue(first, second))
    ratios = np.divide(bounds, exact)
    assert min(exact) < 3e-9 and ratios.min() >= 1 and ratios.max() < 25


@pytest.mark.parametrize(("ones", "now"), [(48, 12), (48, 30), (1200, 55), (2352, 45), (0, 5)])
def test_two_valued_data_are_near_fishers_test(ones, now):
    first, second = 1 * (np.arange(2400) < ones), 1 * (np.arange(60) < now)
    law = stats.hypergeom(2460, ones + now, 60)
    exact = 2 * min(law.cdf(now), law.sf(now - 1))
    assert exact * (1 - 1e-9) <= rank_sum_pvalue(first, second) < 10 * exact


def test_large_samples_lose_little_by_being_ranked_in_groups():
    first, second = np.random.default_rng(1).normal([[0], [0.05]], size=(2, 30_000))
    assert 1 < rank_sum_pvalue(first, second) / stats.mannwhitneyu(first, second).pvalue < 25


def test_constants_and_samples_that_lie_apart():
    assert rank_sum_pvalue(np.zeros(50), np.zeros(5)) == 1
    assert rank_sum_pvalue(np.zeros(20), np.ones(20)) == pytest.approx(2 / 137846528820, rel=1e-3)
