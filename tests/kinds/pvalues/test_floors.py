import inspect

import pytest
from scipy import stats


def has_method(function):
    return pytest.mark.skipif(
        "method" not in inspect.signature(function).parameters, reason="old SciPy"
    )


PERMUTED = (
    "stats.permutation_test((x, y), lambda a, b, axis: a.mean(axis) - b.mean(axis), n_resamples={})"
)


@pytest.mark.parametrize(
    ("expression", "says"),
    [
        (PERMUTED.format(1998), "has 1,998 resamples and needs at least 1,999"),
        (PERMUTED.format(1999), None),
        (PERMUTED.format(999) + ".pvalue", "needs at least 1,999"),
        (PERMUTED.format("999, alternative='less'"), None),
        (f"[1, {PERMUTED.format(1999)}]", "needs at least 3,999"),
        ("stats.monte_carlo_test(x, rng.normal, np.mean, n_resamples=99)", "has 99 resamples"),
        ("stats.goodness_of_fit(stats.norm, x, n_mc_samples=99)", "needs at least 999"),
        ("[1, stats.anderson_ksamp([x, y])]", "SciPy clips Anderson-Darling"),
        ("stats.anderson(x)", "AndersonResult, which has no p-value"),
        ("stats.spearmanr(x, y)", None),
        pytest.param(
            "stats.anderson(x, method='interpolate').pvalue",
            "SciPy clips",
            marks=has_method(stats.anderson),
        ),
        pytest.param(
            "stats.anderson_ksamp([x, y], method=stats.PermutationMethod(1999))",
            None,
            marks=has_method(stats.anderson_ksamp),
        ),
        pytest.param(
            "stats.ttest_ind(x, y, method=stats.PermutationMethod(99))",
            "has 99 resamples",
            marks=has_method(stats.ttest_ind),
        ),
    ],
)
def test_a_pvalue_that_cannot_reach_the_level_fails(suite, expression, says):
    suite.write(f"""
    @familywise
    def test_it(rng):
        x, y = stats.norm.ppf(rng.permuted([np.arange(1, 31) / 31] * 2, axis=1))
        return {expression}
    """)
    result = suite.run("--holm-alpha=0.001")
    result.assert_outcomes(**{"failed" if says else "passed": 1})
    assert not says or says in result.text


def test_scipy_is_left_as_it_was_found(suite):
    result_class = type(stats.jarque_bera([1, 2, 4]))
    before = result_class.__init__
    suite.pvalues(1).run().assert_outcomes(passed=1)
    assert result_class.__init__ is before


def test_a_floor_is_seen_when_the_test_imports_scipy_itself(suite):
    suite.pytester.makepyfile("""
    import sys, pytest
    @pytest.mark.familywise
    def test_it(rng):
        assert "scipy.stats" not in sys.modules
        from scipy.stats import goodness_of_fit, norm
        return goodness_of_fit(norm, rng.normal(size=20), n_mc_samples=9).pvalue
    """)
    assert "has 9 resamples and needs at least 19" in suite.run(fresh_process=True).text


OLD_T_TEST = pytest.mark.skipif(
    "permutations" not in inspect.signature(stats.ttest_ind).parameters, reason="new SciPy"
)


@pytest.mark.parametrize(
    "call",
    [
        "stats.multiscale_graphcorr(x, y, reps=9, random_state=1)",
        pytest.param("stats.ttest_ind(x, y, permutations=9)", marks=OLD_T_TEST),
    ],
)
def test_functions_that_resample_by_themselves_have_floors(suite, call):
    suite.write(f"""
    @familywise
    def test_it(rng):
        x, y = rng.random((2, 20))
        return {call}.pvalue
    """)
    result = suite.run()
    result.assert_outcomes(failed=1)
    assert "has 9 resamples and needs at least 19" in result.text
    assert "Replay" not in result.text


@pytest.mark.parametrize(
    ("handed_in", "outcome"),
    [
        ("stats.binomtest(50, 100)", "passed"),
        ("stats.binomtest(50, 100).pvalue", "passed"),
        ("float(diagnostic.pvalue) and 1.0", "passed"),
        ("diagnostic", "failed"),
        ("diagnostic.pvalue", "failed"),
        ("float(diagnostic.pvalue)", "failed"),
        ("diagnostic.pvalue.item()", "failed"),
        ("pickle.loads(pickle.dumps(diagnostic))", "failed"),
    ],
)
def test_a_floor_follows_the_object_and_not_its_value(suite, handed_in, outcome):
    suite.write(f"""
    import pickle
    @familywise
    def test_it():
        x = y = np.zeros(30)
        diagnostic = {PERMUTED.format(99)}
        assert diagnostic.pvalue == stats.binomtest(50, 100).pvalue == 1
        return {handed_in}
    """)
    result = suite.run("--holm-alpha=1e-6")
    assert result.outcomes == [outcome]
    assert ("can never fail" in result.text) == (outcome == "failed")


@pytest.mark.parametrize("form", ["np.array([{}.pvalue])", "np.float64({}.pvalue)"])
@pytest.mark.parametrize("result", [PERMUTED.format(99), "stats.anderson_ksamp([x, y])"])
def test_a_pvalue_at_its_floor_is_known_through_an_array(suite, form, result):
    suite.write(f"""
    @familywise
    def test_it(rng):
        x, y = rng.normal([[0], [5]], size=(2, 30))
        return {form.format(result)}
    @familywise
    def test_equal_number_in_another_test(): return [0.02, 0.001]
    def test_unmarked():
        x = y = np.arange(9.0)
        assert type({PERMUTED.format(99)}.pvalue) is np.float64
        assert __import__("threading").active_count() == 1
    """)
    result = suite.run("--holm-alpha=1e-6", fresh_process=True)
    result.assert_outcomes(failed=1, passed=2)
    assert "can never fail" in result.text
