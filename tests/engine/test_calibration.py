import pytest

WRONG_TESTS = """
    both = pytest.mark.parametrize("wrong", [False, True])
    @familywise(dist=stats.poisson(3), effect=0.1)
    def test_discrete_twin(n, rng): return rng.poisson(3, n)
    @familywise(test="ks", effect=0.1)
    def test_discrete(n, rng):
        return stats.kstest(rng.poisson(3, n), stats.poisson(3).cdf, method="asymp")
    @both
    @familywise(test="chisquare", effect=0.2, df=4)
    def test_df(wrong, n, rng):
        return stats.chisquare(rng.multinomial(n, [0.2] * 5), ddof=2 * wrong)
    @both
    @familywise(test="ks", effect=0.1)
    def test_seed(wrong, n, rng):
        draws = (np.random.default_rng(7) if wrong else rng).random(n)
        return stats.kstest(draws, "uniform", method="asymp")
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


def test_calibration_fails_a_test_whose_pvalue_is_always_zero(suite):
    suite.write("""
    @pytest.fixture
    def sampler(rng): return lambda n: rng.poisson(3, n)
    @familywise(n=20_000)
    def test_it(n, sampler): return stats.kstest(sampler(n), stats.poisson(3).cdf)
    """)
    result = suite.run("--familywise-calibrate=20")
    result.assert_outcomes(failed=1)
    assert "small too often" in result.text and "fixed seed" not in result.text


def test_repeats_that_convict_stand_when_the_last_one_skips(suite):
    suite.write("""
    @pytest.mark.parametrize("p", [1e-30, 0.5])
    @familywise
    def test_it(p, calls=[]): return calls.append(0) or (p if len(calls) % 20 else pytest.skip())
    """)
    assert suite.run("--familywise-calibrate=20").outcomes == ["failed", "skipped"]


def test_one_draw_of_a_fixture_does_not_count_many_times_after_a_skip(suite):
    suite.write("""
    @pytest.fixture
    def data(rng): return rng.random()
    @pytest.mark.parametrize("p", [1e-30, 0.04])
    @familywise
    def test_it(p, data, calls=[]):
        return calls.append(0) or (p if len(calls) % 20 else pytest.skip())
    """)
    result = suite.run("--familywise-calibrate=20", "--familywise-alpha=1e-6")
    assert result.outcomes == ["failed", "skipped"]
