import inspect
import pickle
import warnings

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.data.floors import watching_scipy
from pytest_familywise.errors import CannotFail
from pytest_familywise.kinds.pvalue import read_pvalues

# Two orderings of one perfectly normal sample, and a sample that is far from it.
X, Y = stats.norm.ppf(np.random.default_rng(1).permuted([np.arange(1, 31) / 31] * 2, axis=1))
FAR = np.exp(3 * Y) + 5


@pytest.fixture
def watched():
    with watching_scipy(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def taking(function, name, *values):
    absent = name not in inspect.signature(function).parameters
    return pytest.param(*values, marks=pytest.mark.skipif(absent, reason="another SciPy"))


def permuted(resamples, x=X, y=Y + 0.1, **options):
    def difference(a, b, axis):
        return a.mean(axis) - b.mean(axis)

    options["random_state"] = 0
    return stats.permutation_test((x, y), difference, n_resamples=resamples, **options)


def permuted_anderson(resamples):
    return stats.anderson_ksamp([X, FAR], method=stats.PermutationMethod(resamples))


def complaint(handed_in, level=0.001):
    result = read_pvalues(handed_in, "p")
    try:
        if result.floor:
            result.floor.check(level / result.checks)
    except CannotFail as error:
        return str(error)
    return None


FORMS = {
    "result": lambda result: result,
    "pvalue": lambda result: result.pvalue,
    "float": lambda result: float(result.pvalue),
    "array": lambda result: np.array([result.pvalue]),
    "dict": lambda result: {"a": np.float64(result.pvalue).item()},
}
FLOORED = [
    (lambda: permuted(1998), "has 1,998 resamples and needs at least 1,999"),
    (lambda: permuted(1999), None),
    (lambda: permuted(99, y=FAR), "has 99 resamples and needs at least 1,999"),
    (lambda: permuted(999, alternative="less"), None),
    (lambda: permuted(999, y=FAR, alternative="less"), None),
    (lambda: permuted(9999, X[:4], FAR[:4]), "has 70 resamples and needs at least 1,999"),
    (lambda: stats.monte_carlo_test(FAR, stats.norm.rvs, np.mean, n_resamples=99), "has 99 res"),
    (lambda: stats.goodness_of_fit(stats.norm, FAR, n_mc_samples=99), "needs at least 999"),
    (lambda: stats.multiscale_graphcorr(X, FAR, reps=9), "has 9 resamples"),
    (lambda: stats.anderson_ksamp([X, Y]), "SciPy clips Anderson-Darling"),
    (lambda: stats.anderson_ksamp([X, Y + 0.5]), "SciPy clips Anderson-Darling"),
    (lambda: stats.anderson_ksamp([X, FAR]), "SciPy clips Anderson-Darling"),
    (lambda: stats.spearmanr(X, Y), None),
    (lambda: stats.mood(X, FAR), None),
    # Its p-value is 0.25, like the end of a table.
    (lambda: stats.fisher_exact([[1, 0], [0, 3]]), None),
    (lambda: stats.pearsonr(X, Y, method=stats.PermutationMethod(99)), "has 99 resamples"),
    *(
        taking(function, name, make, says)
        for function, name, make, says in [
            (stats.anderson_ksamp, "method", lambda: permuted_anderson(1999), None),
            (stats.anderson_ksamp, "method", lambda: permuted_anderson(99), "has 99 resamples"),
            (stats.anderson, "method", lambda: stats.anderson(X, method="interpolate"), "clips"),
            (stats.anderson, "method", lambda: stats.anderson(FAR, method="interpolate"), "clips"),
            (
                stats.anderson,
                "method",
                lambda: stats.anderson(FAR, method=stats.MonteCarloMethod(n_resamples=1999)),
                None,
            ),
            (
                stats.anderson_ksamp,
                "variant",
                lambda: stats.anderson_ksamp([X, FAR], variant="midrank"),
                "cannot go below 0.001",
            ),
            (
                stats.ttest_ind,
                "method",
                lambda: stats.ttest_ind(X, FAR, method=stats.PermutationMethod(99)),
                "has 99 resamples",
            ),
            (
                stats.ttest_ind,
                "permutations",
                lambda: stats.ttest_ind(X, FAR, permutations=9),
                "has 9 resamples",
            ),
        ]
    ),
]


@pytest.mark.parametrize(("make", "says"), FLOORED)
def test_a_floor_is_known_in_every_form(watched, make, says):
    result = make()
    level = 0.0009 if says and ("clips" in says or "below" in says) else 0.001
    for name, form in FORMS.items():
        # A copy of these does not tell where it came from.
        if name in ("result", "pvalue") or result.pvalue not in (0.5, 1):
            text = complaint(form(result), level)
            assert says in text if says else text is None, name


def test_several_pvalues_need_a_lower_floor(watched):
    assert "needs at least 3,999" in complaint([1, permuted(1999)])
    rows = permuted(99, np.stack([X, X]), np.stack([Y, FAR]), axis=1)
    assert "has 99 resamples and needs at least 3,999" in complaint(rows.pvalue)


def test_a_result_shows_its_floor_unwatched():
    copy = pickle.loads(pickle.dumps(permuted(999)))
    assert "has 999 resamples and needs at least 1,999" in complaint(copy)


def test_a_diagnostic_does_no_harm(watched):
    diagnostic, sound = permuted(99, np.zeros(30), np.zeros(30)), stats.binomtest(50, 100)
    assert diagnostic.pvalue == sound.pvalue == 1
    assert complaint(diagnostic) and complaint(diagnostic.pvalue)
    assert not any(complaint(form(sound)) for form in FORMS.values())


def cramer_von_mises(shift, n=10_000):
    x, y = np.random.default_rng(1).normal([[0], [shift]], size=(2, n))
    return stats.cramervonmises(y, "norm"), stats.cramervonmises_2samp(x, y)


@pytest.mark.parametrize("shift", [0, 0.2, 3, 40])
def test_cramer_von_mises_is_judged_by_its_statistic(watched, shift):
    for result in cramer_von_mises(shift):
        for form in (*FORMS.values(), lambda result: min(3 * result.pvalue, 1)):
            assert (read_pvalues(form(result), "p").pvalue < 1e-12) == (shift > 0)


def test_a_pvalue_that_overshoots_to_zero_is_raised(watched):
    result = stats.cramervonmises(stats.norm.ppf(np.arange(0.5, 5) / 5) + 2.1, "norm")
    assert result.pvalue == 0
    assert all(read_pvalues(form(result), "p").pvalue > 1e-4 for form in FORMS.values())


def test_watching_changes_nothing_that_scipy_returns():
    def results():
        made = [*cramer_von_mises(3), permuted(99, random_state=1), stats.mood(X, Y)]
        return [(type(result), type(result.pvalue), result.pvalue) for result in made]

    unwatched = results()
    initialize = unwatched[0][0].__init__
    with watching_scipy():
        assert results() == unwatched
    assert unwatched[0][2] > 1e-9 and unwatched[0][0].__init__ is initialize


def test_a_run_fails_what_cannot_fail_and_what_scipy_would_pass(suite):
    # It imports SciPy only once a test is running.
    suite.pytester.makepyfile("""
    import pytest, scipy
    pytestmark = pytest.mark.familywise
    def test_floor(rng):
        x = rng.exponential(size=99)
        return float(scipy.stats.goodness_of_fit(scipy.stats.norm, x, n_mc_samples=9).pvalue)
    def test_equal_number_in_another_test(): return 0.1
    @pytest.fixture(scope="module")
    def pvalues():
        x = scipy.stats.norm(3).rvs(10_000, random_state=1)
        return 0.5, scipy.stats.cramervonmises(x, "norm").pvalue
    def test_first_user(pvalues): return pvalues[0]
    def test_far_tail(pvalues):
        assert pvalues[1] > 1e-9
        return pvalues[1]
    """)
    result = suite.run("--holm-alpha=1e-9", fresh_process=True)
    assert result.outcomes == ["failed", "passed", "passed", "failed"]
    floored = result.tests["test_floor"]
    assert "can never fail" in floored["message"] and floored["replay"] is None
    assert result.tests["test_far_tail"]["rejected"]


def test_scipy_is_left_alone_in_other_tests_and_after_the_run(suite):
    suite.write("""
    made = type(stats.cramervonmises([0.1, 0.5], "norm"))
    original = made.__init__
    @familywise
    def test_first(): return 1
    def test_unmarked(): assert made.__init__ is original
    @familywise
    def test_last(): return stats.anderson_ksamp([[1, 3, 5], [2, 4, 6]]).pvalue
    """)
    made = type(stats.cramervonmises(X, "norm"))
    original = made.__init__
    result = suite.run("--holm-alpha=1e-6")
    result.assert_outcomes(passed=2, failed=1)
    assert "can never fail" in result.tests["test_last"]["message"] and made.__init__ is original
