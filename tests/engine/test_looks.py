import shlex

import pytest

FLAGS = ["--familywise-sizing=sequential", "--holm-alpha=1e-8"]


@pytest.mark.parametrize(
    ("script", "p", "outcome"),
    [
        ([0.131], 1, "passed"),
        ([1e-11, 0.046], 1, "passed"),
        ([0.13, 0.045, 3e-4], 3e-4, "passed"),
        ([0.13, 0.045, 1e-13], 1e-13, "failed"),
    ],
)
def test_early_looks_only_clear_and_the_last_convicts(suite, script, p, outcome):
    suite.write(f"""
    script, draws = iter({script}), []
    @familywise(test="z", effect=0.3)
    def test_it(n, rng):
        assert (draw := rng.random()) not in draws
        draws.append(draw)
        return next(script)
    """)
    result = suite.run(*FLAGS)
    test, sizes = result.tests["test_it"], [67, 180, 824][: len(script)]
    assert test["looks"] == [{"n": n, "p": p} for n, p in zip(sizes, script, strict=True)]
    assert (test["p"], test["outcome"]) == (p, outcome)
    bar = f"cleared above {[0.13, 0.045][len(script) - 1]}" if p == 1 else "threshold=1e-08"
    result.stdout.fnmatch_lines(
        [
            "familywise: 1 test, 95 samples expected, and more if a test looks suspicious",
            f"  {outcome.upper()}  p={script[-1]}  {bar}  n={sizes[-1]}  {len(script)} call*",
        ]
    )


def test_tests_that_cannot_grow_take_one_look_and_the_plan_says_which_run_once(suite):
    suite.write("""
    @pytest.fixture
    def data(n): return n
    @familywise(test="z", effect=0.3)
    def test_data(data): return 0.01
    @familywise(n=9)
    def test_fixed(n): return 0.01
    @familywise
    def test_bare(): return 0.01
    """)
    result = suite.run(*FLAGS)
    sizes = [[look["n"] for look in test["looks"]] for test in result.report["tests"]]
    assert sizes == [[508], [9], [None]]
    assert suite.sizes(*FLAGS, "--familywise-sizing=bonferroni")[0] == sizes[0]
    assert "test_data is called only once, so a failure is not repeated" in result.text


def test_a_users_function_sizes_each_look(suite):
    suite.write("""
    @familywise(effect=0.1, test=lambda effect, level, power: -np.log(level * (1 - power)) / effect)
    def test_it(n): return 1e-9
    """)
    assert [look["n"] for look in suite.run(*FLAGS).tests["test_it"]["looks"]] == [38, 70, 247]


def test_the_plan_says_when_max_n_takes_a_look_away(suite):
    suite.write('@familywise(test="z", effect=0.3)\ndef test_it(n): return 1')
    assert "familywise_max_n" not in suite.run(*FLAGS).text
    result = suite.run(*FLAGS, "-ofamilywise_max_n=600")
    assert result.tests["test_it"]["planned_n"] == [480]
    result.stdout.fnmatch_lines(["*test_it will draw 5 times as many samples*max_n*n=824"])


FAMILY = """
@pytest.mark.parametrize("other", range(9))
@familywise(test="z", effect=0.3)
def test_other(other, n): return 1
"""


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ([0.06], "passed"),
        ([0.05, 0.0051], "passed"),
        ([1e-11, 0.9], "passed"),
        ([0.05, 0.005], "failed"),
    ],
)
def test_under_holm_a_suspicious_test_is_confirmed_by_a_larger_call(suite, script, outcome):
    suite.write(f"""{FAMILY}
script = iter({script})
@familywise(test="z", effect=0.3)
def test_it(n): return next(script)""")
    test = suite.run().tests["test_it"]
    assert test["looks"] == [{"n": n, "p": p} for n, p in zip([88, 263], script, strict=False)]
    assert (test["p"], test["outcome"]) == (script[-1], outcome)


def test_under_holm_a_test_that_cannot_be_called_twice_keeps_working(suite):
    suite.write(f"""{FAMILY}
pytestmark = familywise(test="z", effect=0.3)
@pytest.fixture
def data(n): return n
def test_files(n, tmp_path):
    (tmp_path / "once").mkdir()
    return 0.001
calls = []
def test_counts_its_calls(n):
    calls.append(n)
    assert len(calls) == 1
    return 0.001
def test_fetches_late(n, request): return 0.001 * (request.getfixturevalue("data") == n)
@familywise(test="mean", mean=0, bounds=(-1, 1), effect=0.5)
def test_has_no_more_data(n): return np.full(min(n, 120), 0.36)
class TestCase(unittest.TestCase):
    def test_records_late(self, n): pass
    def tearDown(self): record(0.001)
def test_fails_at_any_large_n(n):
    assert n < 200
    return 0.004
def test_known_at_collection(data): return 0.004""")
    result = suite.run("--familywise-alpha=0.01")
    tests = {name: test for name, test in result.tests.items() if "other" not in name}
    assert tests.pop("test_fails_at_any_large_n")["message"].startswith("assert")
    assert all(test["outcome"] == "passed" and test["p"] for test in tests.values())
    assert all(len(test["looks"]) == 1 for test in tests.values())
    assert "test_files (and 2 more) looked suspicious, but cannot be called again" in result.text
    lone = suite.sizes("--familywise-alpha=0.01", "--familywise-sizing=bonferroni")[-1]
    assert tests["test_known_at_collection"]["planned_n"] == lone


@pytest.mark.parametrize(
    ("sizing", "shift", "looks"), [("sequential", 1, 1), ("sequential", 0.2, 2), ("holm", 1, 1)]
)
def test_overwhelming_samples_convict_at_once_and_replay_exactly(suite, sizing, shift, looks):
    suite.write(f"""{FAMILY}
@familywise(dist=stats.norm(), effect=0.05)
def test_it(n, rng): return rng.normal({shift}, size=n)""")
    test = suite.run(f"--familywise-sizing={sizing}", "--holm-alpha=1e-6").tests["test_it"]
    assert (test["outcome"], len(test["looks"])) == ("failed", looks)
    again = suite.run(*shlex.split(test["replay"].partition("pytest ")[2]), seed=None)
    assert again.tests["test_it"]["p"] == test["p"]


@pytest.mark.parametrize("sizing", ["holm", "sequential"])
def test_what_only_one_call_records_still_counts(suite, sizing):
    suite.write(f"""{FAMILY}
pytestmark = familywise(test="z", effect=0.3, checks=2)
@pytest.fixture
def checked(): record(1e-30)
def test_lazy_fixture(n, request): return request.getfixturevalue("checked") or 0.5
def test_then_raises(n, tmp_path):
    record(1e-30 if (tmp_path / "out").exists() else 0.01)
    (tmp_path / "out").mkdir()""")
    assert suite.run(f"--familywise-sizing={sizing}").outcomes[-2:] == ["failed", "failed"]


def test_recorded_samples_convict_at_once_too(suite):
    suite.write("""
    @familywise(test="ks", effect=0.05)
    def test_it(n, rng): record(rng.normal(1, size=n), dist=stats.norm())
    """)
    test = suite.run(*FLAGS).tests["test_it"]
    assert (test["outcome"], len(test["looks"])) == ("failed", 1)


def test_more_pvalues_than_declared_get_a_larger_n_or_fail(suite):
    suite.write("""
    pytestmark = familywise(test="z", effect=0.3)
    @pytest.fixture
    def size(n): return n
    def test_undeclared(n): return [0.5] * 10
    @familywise(test="z", effect=0.3, checks=10)
    def test_declared(n): return [0.5] * 10
    def test_fixture(size): return [0.5] * 10
    """)
    result = suite.run("--familywise-sizing=bonferroni", "-Werror")
    assert result.outcomes == ["passed", "passed", "failed"]
    assert result.tests["test_undeclared"]["looks"] == result.tests["test_declared"]["looks"]
    assert "declare checks=10" in result.tests["test_fixture"]["message"]


@pytest.mark.parametrize("sizing", ["holm", "sequential"])
def test_recorded_samples_are_enough_for_their_effect_or_fail(suite, sizing):
    suite.write("""
    @familywise
    def test_too_few(rng): record(rng.normal(0.06, size=1000), dist=stats.norm(), effect=0.02)
    @familywise(test="ks", effect=0.2)
    def test_ignores_n(n, rng): record(rng.normal(size=1000), dist=stats.norm(), effect=0.02)
    @familywise
    def test_enough(rng): record(rng.normal(size=1000), dist=stats.norm(), effect=0.2)
    @familywise(test="ks", effect=0.2)
    def test_grows(n, rng): record(rng.normal(size=n), dist=stats.norm(), effect=0.05)
    """)
    result = suite.run(f"--familywise-sizing={sizing}", "--holm-alpha=1e-6")
    assert result.outcomes == ["failed", "failed", "passed", "passed"]
    assert "has 1,000 samples, too few to catch" in result.tests["test_too_few"]["message"]
    assert result.tests["test_grows"]["looks"][0]["n"] > 1000
