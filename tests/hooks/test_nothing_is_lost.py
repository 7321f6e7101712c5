"""Ways in which the evidence of a bug could go missing, and leave a run green."""

import inspect
import os

import pytest
from scipy import stats


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_record_refuses_a_forked_process(suite):
    suite.write("""
    import multiprocessing
    @familywise
    def test_it():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.map(record, [0.0])
        return 1
    """)
    result = suite.run(fresh_process=True)
    result.assert_outcomes(failed=1)
    assert "called in a child process" in result.text


def test_threads_cannot_overwrite_a_smaller_pvalue(suite):
    """One thread is paused between comparing its p-value and storing it."""
    suite.write("""
    import threading
    from pytest_familywise.checks import recorded
    @familywise
    def test_it(monkeypatch):
        other = threading.Thread(target=record, args=[0.0, "guilty"])
        combined = recorded.combined
        def pause(first, second):
            if second.label == "healthy":
                other.start()
                other.join(0.2)
            return combined(first, second)
        monkeypatch.setattr(recorded, "combined", pause)
        record(0.4, "healthy")
        other.join()
    """)
    assert suite.run().tests["test_it"]["p"] == 0


@pytest.mark.parametrize(
    ("body", "sizing", "refused"),
    [("return 1", "sequential", True), ("return 1", "holm", False), ("pass", "sequential", False)],
)
def test_a_pvalue_from_teardown_never_rests_on_an_early_look(suite, body, sizing, refused):
    suite.write(f"""
    @familywise(test="z", effect=0.3, checks=2)
    class Test(unittest.TestCase):
        def tearDown(self): record(1e-9 if self.n > 300 else 0.01)
        def test_it(self, n):
            self.n = n
            {body}
    """)
    result = suite.run(f"--familywise-sizing={sizing}", "--holm-alpha=1e-6")
    result.assert_outcomes(failed=1)
    assert ("too late to ask for a larger look" in result.text) == refused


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


@pytest.mark.parametrize("flags", [[], ["-n1"]])
@pytest.mark.parametrize(
    "test",
    ["@familywise\ndef test_it(): return next(p)", "@repeated\ndef test_it(): assert next(p)"],
)
def test_every_run_of_a_duplicated_item_is_judged(suite, test, flags):
    suite.pytester.makeconftest("def pytest_collection_modifyitems(items): items *= 3")
    result = suite.write(f"p = iter([0.5, 0, 0.5])\n{test}").run(*flags)
    result.assert_outcomes(passed=2, failed=1)


def test_reruns_do_not_reroll_an_impossible_sample(suite):
    suite.write("""
    tops = iter([2, 1])
    @familywise(dist=stats.uniform(), n=100)
    def test_it(n): return np.linspace(0, next(tops), n)
    """)
    result = suite.run("-prerunfailures", "--reruns=1")
    assert result.outcomes == ["failed"]
    assert "outside the support" in result.text


@pytest.mark.parametrize(
    ("marker", "outcome"),
    [("n=50", "failed"), ("test='ks', effect=0.1", "failed"), ("n=50, checks=50", "passed")],
)
def test_samples_are_not_taken_for_pvalues(suite, marker, outcome):
    result = suite.write(f"@familywise({marker})\ndef test_it(n): return np.full(n, 0.5)").run()
    assert result.outcomes == [outcome]
    assert ("add dist= to the marker" in result.text) == (outcome == "failed")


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


SUBTESTS = {
    "unittest": """
    class Test(unittest.TestCase):
        @repeated(times=10, threshold={})
        def test_it(self):
            with self.subTest(a=1): self.assertTrue(next(trials))
    """,
    "fixture": """
    @repeated(times=10, threshold={})
    def test_it(subtests):
        with subtests.test(a=1): assert next(trials)
    """,
}


@pytest.mark.parametrize("style", SUBTESTS)
@pytest.mark.parametrize(("threshold", "code"), [(7, 0), (8, 1)])
def test_a_failed_subtest_is_one_failed_trial(suite, style, threshold, code):
    if style == "fixture" and pytest.version_tuple < (9,):
        pytest.skip("the fixture is new in pytest 9")
    source = "\n    trials = iter([0] * 3 + [1] * 7)" + SUBTESTS[style].format(threshold)
    result = suite.write(source).run()
    assert (result.ret, result.report["repeated"][0]["passes"]) == (code, 7)
