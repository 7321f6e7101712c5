"""Bad input stops the run before any test, with exit code 4."""

import pytest

Z = 'test="z", effect=0.3'
MEAN = 'test="mean", effect=0.1'
NORM = "dist=stats.norm()"
FAMILYWISE = [
    ('efect=0.1, test="ks"', "unknown argument 'efect'; did you mean 'effect'?"),
    ('effect=0.1, test="chisqare"', "did you mean 'chisquare'?"),
    ("effect=0.1, test=3", "test=3 must be one of"),
    ("0.1", "keyword arguments only"),
    ("effect=0.1", "effect= needs test="),
    ('test="z"', "no size"),
    ('test="z", effect=0', "effect=0 must be a number above 0"),
    ('test="z", effect=np.nan', "effect=nan must be"),
    ('test="z", effect=True', "effect=True must be"),
    ('test="z", effect="0.1"', "effect='0.1' must be"),
    ('test="ks", effect=1.5', "must be 1 at most"),
    ('test="chi2", effect=0.1', "needs df="),
    ('test="chi2", effect=0.1, df=2.5', "df=2.5 must be a whole number"),
    (f"{Z}, df=3", 'df= does not belong to test="z"'),
    ('test="ks", effect=0.1, two_sided=False', "two_sided= does not belong"),
    (f'{Z}, two_sample="no"', "must be True or False"),
    (f"{Z}, power=1", "power=1 must be"),
    (f"{Z}, checks=0", "checks=0 must be"),
    (f"{Z}, n=5", "effect= and n= each decide"),
    (f'{Z}, argname="size"', "never takes 'size'"),
    (f'{Z}, argname="a b"', "must be a parameter name"),
    ("n=0", "n=0 must be"),
    ("n=10**400", "must be a whole number"),
    ("n=10**10", "above familywise_max_n"),
    ("", "its marker passes no size"),
    ('test="z", effect=1e-200', "above familywise_max_n"),
    ('test="t", effect=1e-9', "above familywise_max_n"),
    ('test="chi2", df=2, effect=1e-9', "above familywise_max_n"),
    ("effect=1, test=lambda *a: 1 / 0", "raised ZeroDivisionError"),
    ("n=9, test=lambda: 1", "raised TypeError"),
    ("effect=1, test=lambda *a: None", "returned None"),
    ('test="rate", effect=0.1', "needs rate="),
    ('test="rate", rate=0.5, effect=0.6', "must be 0.5 at most"),
    ('test="rate", rate=1.2, effect=0.1', "rate=1.2 must be"),
    (f"{MEAN}, mean=0.5", "needs bounds="),
    (f"{MEAN}, mean=0.5, bounds=(1, 0)", "low < high"),
    (f"{MEAN}, mean=0.5, bounds=1", "low < high"),
    (f"{MEAN}, mean=2, bounds=(0, 1)", "inside bounds="),
    ('test="mean", n=2, mean=0.5, bounds=(0, 1)', "too small to catch any fault"),
    (f"{NORM}, effect=0.1, tolerance=0.1", "must be above tolerance"),
    ('test="variance", effect=0.1', 'a variance is a mean, so use test="mean"'),
    ('test="quantile", effect=0.1', "return x <= q"),
    ("dist=stats.norm().cdf", "write cdf= in its place"),
    ('test="z", effect=lambda tmp_path: 1', "the sample size depends on effect="),
    ("dist=lambda tmp_path: 1, detect=stats.norm(1)", "with detect=, the sample size depends"),
    (f'{NORM}, effect=0.1, test="z"', "dist= goes with"),
    (f"{NORM}, effect=2", "must be 1 at most"),
    (f'{NORM}, effect=0.1, test="chi2", df=3', "df= does not belong to dist="),
    (f'{NORM}, n=6, test="chi2"', "too small to catch any fault"),
    (f"{NORM}, effect=0.1, detect=stats.norm(1)", "effect= and detect= each decide"),
    (f"{NORM}, detect=[stats.norm(1), stats.norm(0, 1)]", "detect=norm(0, 1) equals dist="),
    (f"{NORM}, detect=[]", "detect= is empty"),
    ("detect=stats.norm()", "detect= needs dist="),
    ("dist={0: 0.5, 1: 0.5}, detect=stats.bernoulli(0.5)", "equals dist="),
    ('dist={"a": 0.5, "b": 0.4}, effect=0.1', "sum to 0.9"),
    ('dist={"a": 1.5, "b": -0.5}, effect=0.1', "the probability 1.5"),
    ("dist=lambda: 1 / 0, effect=0.1", "the dist= function raised ZeroDivisionError"),
    (
        "dist=lambda: pytest.importorskip('absent'), effect=0.1",
        "function in the marker raised Skipped",
    ),
    ("effect=1, test=lambda *a: exit()", "raised SystemExit"),
    ('test="chi2", effect=0.1, df=10**30', "must be 1e+15 at most"),
    (f"{MEAN}, mean=0, bounds=(-1e200, 1e200)", "under 1e150 apart"),
    ("dist=lambda a: stats.gamma(a), effect=0.1", "asks for 'a'"),
    ("dist=stats.gamma, effect=0.1", "needs its parameters"),
    ("dist=stats.gamma(-1), effect=0.1", "invalid parameters"),
    ('dist="norm", effect=0.1', "must be a distribution such as"),
]
REPEATED = [
    ("time=5", "did you mean 'times'?"),
    ("times=5, h0=0.5", "did you mean 'H0'?"),
    ("times=0", "times=0 must be"),
    ("times=10**10", "above familywise_max_n"),
    ("times=5, n=6", "mean the same but differ"),
    ("times=5, H0=1", "H0=1 must be"),
    ("times=5, H0=0.5, ci=95", "ci=95 must be"),
    ("times=5, ci=0.9", "ci= needs H0="),
    ("times=5, null=0.5, threshold=2", "threshold= and null= belong to different"),
    ("times=5, H0=0.5, stop_if_threshold_met=True", "belong to different"),
    ("times=5, success_rate_threshold=0.5", "needs posterior_threshold_probability="),
    (
        "success_rate_threshold=0.5, posterior_threshold_probability=0.9, prior_beta=0",
        "prior_beta=0",
    ),
]
OTHERS = {
    "def test_it(): pass": "never takes 'n'",
    "def test_it(n=5): pass": "never takes 'n'",
    '@pytest.mark.parametrize("n", [1])\ndef test_it(n): pass': "'n' is already a parameter",
    "def test_it(n): pass\n@pytest.fixture\ndef n(): pass": "'n' is already a fixture",
    "@repeated(times=2)\ndef test_it(n): pass": "both familywise and repeated",
    "class Test(unittest.TestCase):\n def test_it(self): pass": "never takes 'n'",
    "@__import__('hypothesis').given(x=__import__('hypothesis.strategies').strategies.none())\n"
    "def test_it(n, x): pass": "Hypothesis",
}


@pytest.mark.parametrize("flags", [["-n1"], ["--familywise-sizing=sequential", "-Werror"]])
def test_every_problem_is_listed_with_its_node_id(suite, flags):
    cases = [(f"@familywise({args})\ndef test_it(n): pass", says) for args, says in FAMILYWISE]
    cases += [(f"@repeated({args})\ndef test_it(): pass", says) for args, says in REPEATED]
    cases += [(f"@familywise({Z})\n{source}", says) for source, says in OTHERS.items()]
    cases += [(f"@familywise({NORM})\ndef test_it(): pass", "take n in the test to get effect")]
    cases += [('@familywise(test="rate", rate=0.5, n=3)\ndef test_it(): pass', "too small")]
    for index, (source, _) in enumerate(cases):
        suite.write(source, f"test_{index}.py")
    suite.write("def test_good(): open('ran', 'w')", "test_00_good.py")
    result = suite.run(*flags)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert not (suite.path / "ran").exists()
    for index, (source, says) in enumerate(cases):
        lines = [line for line in result.errlines if f" test_{index}.py::" in line]
        assert sum(says in line for line in lines) == 1, (source, lines)


@pytest.mark.parametrize(
    ("flag", "says"),
    [
        ("--holm-alpha=1", "--holm-alpha is 1.0; it must be between 0 and 1"),
        ("--holm-alpha=nan", "is nan"),
        ("--power=0", "--power is 0.0"),
        ("-ofamilywise_alpha=0", "ini key familywise_alpha is 0.0"),
        ("-ofamilywise_power=high", "ini key familywise_power must be of type float"),
        ("-ofamilywise_max_n=10", "the planned n=88 is above familywise_max_n (10)"),
        ("--familywise-sizing=fast", "one of holm, bonferroni, sequential"),
        ("--familywise-runs=0", "--familywise-runs is 0"),
        ("--familywise-seed=-1", "0 or more"),
        ("--familywise-n=0", "--familywise-n is"),
        ("--familywise-calibrate=1", "from 2"),
        ("--familywise-json=test_it.py/report.json", "--familywise-json: cannot write"),
        ("--familywise-json=.", "--familywise-json: cannot write"),
        ("--familywise-plots=test_it.py", "--familywise-plots: cannot write"),
    ],
)
def test_bad_settings(suite, flag, says):
    result = suite.write(f"@familywise({Z})\ndef test_it(n): return 1").run(flag)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert says in result.text


def test_plots_need_matplotlib(suite):
    suite.pytester.makeconftest("import sys; sys.modules['matplotlib'] = None")
    result = suite.pvalues(1).run("--familywise-plots=plots")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "needs the [plot] extra" in result.text


def test_skipped_parameters_need_no_valid_dist(suite):
    suite.write("""
    @familywise(dist=lambda a: stats.gamma(a), effect=0.2)
    @pytest.mark.parametrize("a", [2, pytest.param(-1, marks=pytest.mark.skip)])
    def test_it(a, n, rng): return rng.gamma(a, size=n)
    idle = [pytest.mark.skipif(True, reason=""), pytest.mark.xfail(run=False)]
    @pytest.mark.parametrize("k", [pytest.param(0, marks=mark) for mark in idle])
    class Test:
        @familywise(test="z", effect=lambda k: 1 / k)
        def test_family(self, k, n): pass
        @repeated(times=lambda k: 1 // k)
        def test_repeated(self, k): pass
    """)
    suite.run().assert_outcomes(passed=1, skipped=3, xfailed=2)


def test_one_bad_marker_is_reported_once(suite):
    suite.write("""
    @pytest.mark.parametrize("i", range(50))
    @familywise(efect=0.1)
    def test_it(i): pass
    @pytest.mark.parametrize("i", range(3))
    @familywise(test="z", effect=1e-6)
    def test_dear(i, n): pass
    @familywise(n=0)
    class Test:
        def test_a(self, n): pass
        def test_b(self, n): pass
    """)
    result = suite.run()
    assert (result.text.count("'efect'"), result.text.count("n=0 must")) == (1, 1)
    assert result.text.count("familywise_max_n") == 1
    assert "(and 49 more with this marker cannot run)" in result.text


def test_two_like_faults_of_one_test_are_not_taken_for_two_tests(suite):
    result = suite.write("@familywise(x1=0, x2=0)\ndef test_it(): pass").run()
    assert "'x1'" in result.text and "'x2'" in result.text and "more with" not in result.text
