import pytest

THREE = """
    @familywise(effect=0.05, test="ks")
    def test_uniform(n, rng):
        return stats.kstest(rng.random(n), "uniform")

    @familywise(effect=0.3, test="z")
    def test_mean(n, rng):
        return stats.ttest_1samp(rng.standard_normal(n), 0).pvalue

    @familywise(effect=0.2, test="chisquare", df=4)
    def test_die(n, rng):
        return stats.chisquare(rng.multinomial(n, [0.2] * 5))
"""
ONE = """
    @familywise(effect=0.3, test="z")
    def test_z(n): return 0.5
"""


def test_three_tests_get_their_sizes_and_pass(suite):
    result = suite.write(THREE).run("--strict-markers", "-W", "error", "-p", "no:cacheprovider")
    result.assert_outcomes(passed=3)
    assert [test["looks"][0]["n"] for test in result.report["tests"]] == [2747, 106, 299]
    result.stdout.fnmatch_lines(
        [
            "familywise: alpha=0.05, power=0.8, sizing=holm, seed=1",
            "familywise: 3 tests, 3,??? samples expected, and more if a test looks suspicious",
            "*= Holm-Bonferroni correction  alpha=0.05  3 tests =*",
            "  PASSED  p=*  threshold=0.0167  n=*  test_it.py::test_*",
            "  3 passed, 0 failed after Holm-Bonferroni correction",
        ]
    )


def test_the_plan_is_listed_except_in_quiet_mode(suite):
    row = "  z  *effect=0.3 *level=0.025 *n=106 (220 to confirm) *power=0.80 *test_it.py::test_mean"
    suite.write(THREE).run("--collect-only").stdout.fnmatch_lines([row])
    suite.run("-v", "-n1").stdout.fnmatch_lines([row])
    assert "familywise" not in suite.run("--collect-only", "-q").text


def test_the_plan_follows_deselection_and_order(suite):
    assert suite.write(THREE).sizes("-k", "mean") == [[88, 179]]
    suite.pytester.makeconftest("def pytest_collection_modifyitems(items): items.reverse()")
    assert suite.sizes() == [[382, 670], [106, 220], [2365]]


def test_only_tests_that_ask_for_a_size_climb_the_ladder(suite):
    suite.write(
        """
    @familywise
    def test_bare(): return 1
    @familywise(n=np.int64(10_000), test="KS")
    def test_fixed(n): return n / 20_000
    def test_unmarked(): pass
    """
        + ONE
    )
    result = suite.run("-v", "-m", "familywise")
    assert [test["level"] for test in result.report["tests"]] == [0.05 / 3] * 3
    assert result.tests["test_fixed"]["p"] == 0.5
    result.stdout.fnmatch_lines(["  ks *effect=0.0198 *n=10,000 *test_fixed"])
    assert "lone bug" not in result.text


def test_the_closest_marker_wins(suite):
    suite.write("""
    from pytest_familywise import familywise as typed
    pytestmark = familywise(n=1)
    def test_module(n): return 1
    @familywise(n=2)
    class TestBase:
        def test_class(self, n): return 1
    @familywise(n=3)
    class TestChild(TestBase):
        @typed(n=4, argname="size")
        @pytest.mark.parametrize("n", [0, pytest.param(1, marks=typed(n=5, argname="size"))])
        def test_own(self, n, size): return 1
    @typed
    def test_bare(): return 1
    """)
    result = suite.run()
    assert [test["looks"][0]["n"] for test in result.report["tests"]] == [1, 2, 3, 4, 5, None]
    assert "TestChild::test_own[1]" in result.tests


def test_a_users_function_and_a_tests_own_power(suite):
    suite.write("""
    def size(effect, level, power): return np.float64(power / level / effect)
    @familywise(effect=np.float32(0.5), test=size, power=0.9)
    def test_sized(n): return 1
    @familywise(n=320, test=size)
    def test_fixed(n): return 1
    """)
    tests = suite.run().tests
    assert tests["test_sized"]["planned_n"][0] == 72
    assert tests["test_fixed"]["effect"] == pytest.approx(0.1, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\n"),
        ("tox.ini", "[pytest]\n"),
        ("pyproject.toml", "[tool.pytest.ini_options]\n"),
        pytest.param(
            "pyproject.toml",
            "[tool.pytest]\n",
            marks=pytest.mark.skipif(pytest.version_tuple < (9,), reason="new in pytest 9"),
        ),
    ],
)
def test_ini_keys_apply_and_flags_beat_them(suite, name, text):
    keys = "alpha = 1e-2", "power = 0.9", "seed = 7", "runs = 1", "max_n = 1000"
    (suite.path / name).write_text(text + "".join(f"familywise_{key}\n" for key in keys))
    result = suite.write(ONE).run(seed=None)
    assert result.report["settings"]["seed"] == 7
    assert result.tests["test_z"]["planned_n"][0] == 166
    assert suite.sizes("--holm-alpha=0.05", "--power=0.8")[0][0] == 88
    assert suite.sizes("--familywise-alpha=0.05", "--familywise-power=0.8")[0][0] == 88


def test_fixtures_see_n_and_unmarked_tests_do_not(suite):
    suite.write("""
    @pytest.fixture
    def data(n, rng): return rng.random(n)
    @pytest.mark.parametrize("x", [pytest.param(0, marks=familywise(n=5)), 1])
    def test_mixed(x, data): return len(data) / 10
    def test_unmarked(rng): pass
    """)
    result = suite.run()
    result.assert_outcomes(passed=1, errors=2)
    result.stdout.fnmatch_lines(["*fixture 'n' not found", "*fixture 'rng' not found"])
    assert result.tests["test_mixed[0]"]["p"] == 0.5


def test_a_users_own_rng_wins(suite):
    suite.write("""
    @pytest.fixture
    def rng(): return 0.25
    @familywise(effect=0.3, test="z")
    def test_it(n, rng): return rng
    """)
    assert suite.run("--familywise-sizing=sequential").tests["test_it"]["looks"][0]["p"] == 0.25


def test_runs_share_alpha_in_sizes_and_verdicts(suite):
    result = suite.write(ONE.replace("0.5", "0.01")).run("--familywise-runs=12")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["familywise: alpha=0.05 (one of 12 runs, so 0.00417 for*"])
    assert suite.sizes("-o", "familywise_runs=12") == suite.sizes(f"--holm-alpha={0.05 / 12}")


def test_an_unmarked_run_loads_no_numerics(suite):
    suite.pytester.makepyfile("""
    import sys
    def test_it():
        assert "pytest_familywise.plugin" in sys.modules
        assert not {"numpy", "scipy", "statsmodels"} & set(sys.modules)
    """)
    suite.pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_modules_marker_leaves_its_doctests_alone(suite):
    suite.write('''
    pytestmark = familywise
    def test_it():
        """
        >>> 1
        1
        """
        return 0.5
    ''')
    result = suite.run("--doctest-modules")
    result.assert_outcomes(passed=2)
    assert result.outcomes == ["passed"]


@pytest.mark.parametrize("flag", ["--familywise-effect-scale=0.1", "-ofamilywise_effect_scale=0.1"])
def test_the_effect_scale_multiplies_every_effect(suite, flag):
    source = """
    @familywise(test="z", effect={0} * 0.5)
    def test_z(n): return 0
    @familywise(dist=stats.poisson(3), test="chi2", effect=lambda: {0} * 0.5)
    def test_cells(n, rng): return rng.poisson(3, n)
    @familywise(dist=stats.norm(), detect=stats.norm(1))
    def test_detect(n, rng): return rng.normal(size=n)
    @familywise(test="z", n=50)
    def test_fixed(n): return 1
    """
    by_hand = suite.write(source.format(0.1)).sizes()
    result = suite.write(source.format(1)).run(flag)
    assert [test["planned_n"] for test in result.report["tests"]] == by_hand
    test = result.tests["test_z"]
    assert (test["spec"]["effect"], test["effect"]) == (0.5, 0.05)
    assert result.report["settings"]["effect_scale"] == 0.1
    assert "--familywise-effect-scale=0.1" in test["replay"]
    result.stdout.fnmatch_lines(
        [
            "familywise: alpha=*, effect scale=0.1",
            "*test_detect is left as it is by the effect scale: detect=*",
            "*test_fixed is left as it is by the effect scale: its n is fixed",
        ]
    )


def test_a_scaled_effect_stops_at_the_largest_there_is(suite):
    suite.write('@familywise(test="ks", effect=0.5)\ndef test_it(n): return 1')
    assert suite.run("--familywise-effect-scale=4").tests["test_it"]["effect"] == 1
