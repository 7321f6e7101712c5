"""Faults reported against public projects: in samplers, and in their tests."""

import inspect
import re

import pytest
from scipy import stats

SAMPLERS = """
    sure = dict(power=0.9999)
    both = pytest.mark.parametrize("bug", [False, True])
    @both
    @familywise(dist=stats.randint(0, 31), effect=0.05, test="chisquare", **sure)
    def test_integers(bug, n, rng):
        return (rng.integers(256, size=n) * 31) >> 8 if bug else rng.integers(31, size=n)
    @both
    @familywise(dist=stats.dlaplace(1), effect=0.03, **sure)
    def test_noise(bug, n, rng):
        correct = stats.dlaplace.rvs(1, size=n, random_state=rng)
        return np.round(rng.laplace(size=n)) if bug else correct
    @both
    @familywise(dist=stats.norm(), detect=stats.norm(scale=0.95), **sure)
    def test_width(bug, n, rng):
        return (0.95 if bug else 1) * rng.normal(size=n)
    @both
    @familywise(test="mean", mean=0.5, bounds=(0, 1), effect=0.01, variance=1 / 12, **sure)
    def test_mean(bug, n, rng):
        return rng.random(n) ** (1.05 if bug else 1)
"""


@pytest.mark.parametrize(
    ("sizing", "flags"), [("holm", []), ("bonferroni", []), ("sequential", ["-n2"])]
)
def test_broken_samplers_are_caught_and_explained(suite, sizing, flags):
    flags = [*flags, f"--familywise-sizing={sizing}", "--holm-alpha=1e-6", "-Werror"]
    result = suite.write(SAMPLERS).run(*flags, "--familywise-plots=plots")
    assert result.outcomes == ["passed", "failed"] * 4
    for line in (
        "Cells furthest from their expected counts:",
        "Largest CDF gap 0.03* at x=*",
        "The sample mean is 0.48*, expected 0.5; its interval*",
        "  0  *#|",
    ):
        result.stdout.fnmatch_lines([line])
    pictures = [path.read_bytes()[:4] for path in (suite.path / "plots").iterdir()]
    assert pictures == [b"\x89PNG"] * 4


def test_users_text_stays_text_in_plots_and_their_names(suite):
    suite.write(r"""
    @pytest.mark.parametrize("x", ["../../$\\frac{$", "../..-$\\frac{$", "x" * 400])
    @familywise(dist={"$\\bad{$": 0.5, "\x1b[2J\ud800": 0.5}, effect=0.3)
    def test_it(x, n): return ["$\\bad{$"] * n
    """)
    result = suite.run("--familywise-plots=plots")
    result.assert_outcomes(failed=3)
    names = [path.name for path in (suite.path / "plots").iterdir()]
    assert len(names) == 3 and all(re.fullmatch(r"[\w-]{1,120}\.png", name) for name in names)
    assert "\x1b" not in result.text


WRONG_TESTS = """
    both = pytest.mark.parametrize("wrong", [False, True])
    @familywise(dist=stats.poisson(3), effect=0.1)
    def test_discrete_twin(n, rng): return rng.poisson(3, n)
    @familywise(test="ks", effect=0.1)
    def test_discrete(n, rng): return stats.kstest(rng.poisson(3, n), stats.poisson(3).cdf)
    @both
    @familywise(test="chisquare", effect=0.2, df=4)
    def test_df(wrong, n, rng):
        return stats.chisquare(rng.multinomial(n, [0.2] * 5), ddof=2 * wrong)
    @both
    @familywise(test="ks", effect=0.1)
    def test_seed(wrong, n, rng):
        return stats.kstest((np.random.default_rng(7) if wrong else rng).random(n), "uniform")
    @both
    @familywise(dist=stats.norm(), effect=0.1)
    def test_chain(wrong, n, rng):
        chain, keep = [rng.normal()], 0.9 * wrong
        for step in rng.normal(0, (1 - keep**2) ** 0.5, n - 1):
            chain.append(keep * chain[-1] + step)
        return chain
"""


@pytest.mark.parametrize(
    "flags", [[], ["-n2", "--familywise-sizing=sequential", "--holm-alpha=1e-6"]]
)
def test_calibration_flags_wrong_tests_and_passes_their_twins(suite, flags):
    result = suite.write(WRONG_TESTS).run("--familywise-calibrate=200", *flags)
    assert result.outcomes == ["passed", "failed"] * 4
    for line in (
        "  PASSED  rejects *% at 0.05 (* of 200) *conservative *test_discrete_twin",
        "  FAILED  rejects 100.0% at 0.05 (200 of 200) *small too often *test_discrete",
        "calibration failed: the p-value was identical in all 200 runs*fixed seed*",
    ):
        result.stdout.fnmatch_lines([line])


def test_calibration_is_itself_corrected(suite):
    suite.write("""
    @pytest.mark.parametrize("i", range(300))
    @familywise
    def test_valid(i, rng): return rng.random()
    @familywise
    def test_always_one(): return 1
    @pytest.fixture
    def data(rng): return rng.random()
    @familywise
    def test_drawn_once(data): return data
    """)
    suite.run("--familywise-calibrate=50").assert_outcomes(passed=301, skipped=1)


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
