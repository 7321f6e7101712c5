"""Whatever another plugin does, a rejection makes the run red, and a healthy test passes."""

import json

import pytest

RETRIERS = {
    "rerunfailures": ["-prerunfailures", "--reruns=2"],
    "retry": ["-ppytest-retry", "--retries=2"],
    "flaky": ["-pflaky", "--force-flaky", "--max-runs=3"],
}


@pytest.mark.parametrize("plugin", RETRIERS)
@pytest.mark.parametrize(
    ("attempts", "outcome", "calls"),
    [
        ("1 / 0, 1e-30, 1", "failed", 2),
        ("1e-30, 1", "failed", 1),
        ("record(1e-30) or 1 / 0, 1", "failed", 1),
        ("None, 1", "failed", 1),
        ("1 / 0, 1", "passed", 2),
    ],
)
def test_no_retry_rerolls_a_verdict(suite, plugin, attempts, outcome, calls):
    suite.write(f"""
    attempts = iter({attempts.split(", ")})
    @familywise
    def test_it():
        with open("calls", "a") as file: file.write("x")
        return eval(next(attempts))
    @pytest.mark.xfail
    @familywise
    def test_other(): return 0
    """)
    result = suite.run(*RETRIERS[plugin])
    assert (result.outcomes, result.ret) == ([outcome, "xfailed"], int(outcome == "failed"))
    assert (suite.path / "calls").read_text() == "x" * calls


@pytest.mark.parametrize("plugin", RETRIERS)
def test_no_retry_rerolls_a_verdict_that_is_held_until_another_test_has_fallen(suite, plugin):
    suite.write("""
    attempts = iter(["1 / 0", "0.04", "1"])
    @familywise
    def test_it(): return eval(next(attempts))
    @familywise
    def test_other(): return 0
    """)
    assert suite.run(*RETRIERS[plugin]).outcomes == ["failed", "failed"]


@pytest.mark.parametrize("plugin", RETRIERS)
def test_a_retry_on_a_worker_does_not_either(suite, plugin):
    suite.write("""
    held, pvalues, trials = iter([0.04, 1]), iter([None, 1e-30, 1]), iter([None, 0, 1])
    @familywise
    def test_held(): return next(held)
    @familywise
    def test_family(): return next(pvalues) + 0
    @repeated(times=1)
    def test_repeated(): assert next(trials) + 0
    """)
    result = suite.run(*RETRIERS[plugin], "-n1")
    assert (result.outcomes, result.ret) == (["failed"] * 3, 1)


def test_a_pass_that_flaky_does_not_log_still_counts(suite):
    suite.write("""
    pvalues = iter([0.04, 1])
    @pytest.mark.flaky(max_runs=2, min_passes=2)
    @familywise
    def test_it(): return next(pvalues)
    @familywise
    def test_other(): return 0
    """)
    assert suite.run("-pflaky").outcomes == ["failed", "failed"]


def test_allure_and_dependants_see_a_rejection(suite):
    suite.write("""
    @pytest.mark.dependency()
    @familywise
    def test_it(): return 1e-30
    @pytest.mark.dependency(depends=["test_it"])
    def test_dependant(): pass
    """)
    result = suite.run("-pallure_pytest", "-pdependency", "--alluredir=allure", fresh_process=True)
    result.assert_outcomes(failed=1, skipped=1)
    entries = (json.loads(path.read_text()) for path in suite.path.glob("allure/*-result.json"))
    assert {entry["name"]: entry["status"] for entry in entries}["test_it"] == "failed"


def test_pytest_check_keeps_its_failures_and_ours(suite):
    suite.write("""
    @pytest.mark.parametrize("p", [1, 0.02, 0])
    @familywise
    def test_it(p, check):
        check.equal(1, 2, "soft")
        return p
    @familywise
    def test_healthy(check): return check.equal(1, 1) / 2
    """)
    result = suite.run("-pcheck", fresh_process=True)
    assert result.outcomes == ["failed"] * 3 + ["passed"]
    result.stdout.fnmatch_lines(["*test_it[[]0]*", "*soft*", "*null hypothesis rejected: p=0 *"])


def test_run_parallel_runs_a_marked_test_once(suite):
    suite.write("""
    calls = []
    @pytest.mark.parametrize("p", [0.5, 1e-30])
    @familywise
    def test_it(p): return p
    @repeated(times=5, threshold=5)
    def test_trials(): calls.append(0)
    def test_count(): assert len(calls) == 5
    """)
    flags = ["-prun-parallel", "--parallel-threads=3", "--iterations=2", "--strict-markers"]
    result = suite.run(*flags, fresh_process=True)
    assert result.outcomes == ["passed", "failed", "passed"]
    assert [test["p"] for test in result.report["tests"]] == [0.5, 1e-30]
    result.assert_outcomes(passed=3, failed=1)


FORGERS = {
    "makereport": """
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport():
        report = yield
        if report.failed: report.outcome, report.wasxfail = "skipped", "quarantined"
        return report
    """,
    "logreport": """
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(report):
        report.outcome = "passed"
        return (yield)
    """,
}


@pytest.mark.parametrize("hook", FORGERS)
def test_a_plugin_that_forges_the_report_leaves_the_run_red(suite, hook):
    suite.pytester.makeconftest("    import pytest" + FORGERS[hook])
    assert suite.pvalues(1e-30).run().ret == 1


def test_a_users_pytester_can_run_marked_tests_twice(suite):
    suite.pytester.makepyfile("""
    INNER = '''
    import pytest, scipy.stats
    @pytest.mark.familywise(dist=scipy.stats.norm(), effect=0.1)
    def test_it(n, rng): return rng.normal(1, size=n)
    '''
    def test_it(pytester):
        pytester.makepyfile(INNER)
        for _ in range(2):
            result = pytester.runpytest("-pfamilywise", "--familywise-json=report.json")
            result.stdout.fnmatch_lines(["Largest CDF gap*"])
    """)
    suite.run("-ppytester", fresh_process=True).assert_outcomes(passed=1)
