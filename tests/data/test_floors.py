import numpy as np
import pytest
from scipy import stats

from pytest_familywise.kinds.pvalue import read_pvalues

# Two orderings of one perfectly normal sample, and a sample that is far from it.
X, Y = stats.norm.ppf(np.random.default_rng(1).permuted([np.arange(1, 31) / 31] * 2, axis=1))
FAR = np.exp(3 * Y) + 5


pytestmark = pytest.mark.filterwarnings("ignore")


def permuted(resamples, x=X, y=Y + 0.1, **options):
    def difference(a, b, axis):
        return a.mean(axis) - b.mean(axis)

    options["random_state"] = 0
    return stats.permutation_test((x, y), difference, n_resamples=resamples, **options)


def complaint(handed_in, level=0.001):
    result = read_pvalues(handed_in, "p")
    return "; ".join(
        each.complaint(level / result.checks, 0.8) for each in result.unmet(level, 0.8)
    )


def drawn(size):
    return np.random.default_rng(0).normal(size=size)


@pytest.mark.parametrize(
    ("make", "has", "needs"),
    [
        (lambda: permuted(1998), 1998, 1999),
        (lambda: permuted(99, y=FAR), 99, 1999),
        (lambda: permuted(9999, X[:4], FAR[:4]), 70, 1999),
        (lambda: permuted(998, alternative="less"), 998, 999),
        (lambda: stats.monte_carlo_test(FAR, drawn, np.mean, n_resamples=99), 99, 1999),
        (lambda: stats.goodness_of_fit(stats.norm, FAR, n_mc_samples=99, random_state=0), 99, 999),
        (lambda: stats.multiscale_graphcorr(X, FAR, reps=9, random_state=0), 9, 999),
    ],
)
def test_a_result_with_too_few_resamples_says_how_many_it_needs(make, has, needs):
    text = complaint(make())
    assert f"has {has:,} resamples" in text and f"needs at least {needs:,} " in text


@pytest.mark.parametrize("other", [Y, FAR])
def test_a_result_at_the_end_of_a_table_can_never_fail(other):
    assert "SciPy clips Anderson-Darling" in complaint(stats.anderson_ksamp([X, other]), 0.0009)


@pytest.mark.parametrize(
    "make",
    [
        lambda: permuted(1999),
        lambda: permuted(999, alternative="less"),
        lambda: permuted(999, y=FAR, alternative="less"),
        lambda: stats.spearmanr(X, Y),
        lambda: stats.mood(X, FAR),
        # Its p-value is 0.25, like the end of a table.
        lambda: stats.fisher_exact([[1, 0], [0, 3]]),
    ],
)
def test_a_result_that_can_reach_the_level_draws_no_complaint(make):
    assert not complaint(make())


def test_several_pvalues_need_a_lower_floor():
    assert "needs at least 3,999" in complaint([1, permuted(1999)])
    rows = permuted(99, np.stack([X, X]), np.stack([Y, FAR]), axis=1)
    assert "needs at least 3,999" in complaint(rows)


@pytest.mark.parametrize("shift", [0, 0.2, 3, 40])
def test_cramer_von_mises_is_judged_by_its_statistic(shift):
    x, y = np.random.default_rng(1).normal([[0], [shift]], size=(2, 10_000))
    for result in stats.cramervonmises(y, "norm"), stats.cramervonmises_2samp(x, y):
        assert (read_pvalues(result, "p").pvalue < 1e-12) == (shift > 0)


def test_a_pvalue_that_overshoots_to_zero_is_raised():
    result = stats.cramervonmises(stats.norm.ppf(np.arange(0.5, 5) / 5) + 2.1, "norm")
    assert result.pvalue == 0
    assert read_pvalues(result, "p").pvalue > 1e-4


def test_a_run_fails_a_result_that_cannot_fail(suite):
    suite.write("""
    @familywise
    def test_it():
        x = np.random.default_rng(0).normal(size=99)
        return stats.goodness_of_fit(stats.norm, x, n_mc_samples=9, random_state=0)
    """)
    test = suite.run().tests["test_it"]
    assert test["outcome"] == "failed"
    assert "can never fail" in test["message"] and test["replay"] is None
