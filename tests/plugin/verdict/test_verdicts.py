"""Every consumer sees each test once, as if it had been a plain assert."""

import json
import re
import xml.etree.ElementTree as ET

import pytest

# Of 8 tests, 7 stay in the family. Holm rejects 0.001, then 0.008, then 0.009.
MIXED = [0.009, 0.04, 0.008, 0.5, 0.001, "pytest.skip()", 0.03, 0.7]
MIXED_OUTCOMES = ["failed", "passed", "failed", "passed", "failed", "skipped", "passed", "passed"]
MODES = [
    [],
    ["-n2", "--dist=load"],
    # loadscope and loadfile share this one's scheduler.
    ["-n1", "--dist=loadgroup"],
    ["-n1", "--dist=worksteal"],
]


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode[-1] if mode else "serial")
def test_all_consumers_agree(suite, mode):
    suite.pvalues(*(f"print('said {i}') or {p}" for i, p in enumerate(MIXED)))
    plugins = ["-p", "html", "-p", "html_fixtures", "-p", "metadata", "-p", "pytest_reportlog"]
    files = ["--junitxml=junit.xml", "--html=report.html", "--report-log=log.jsonl"]
    result = suite.run(*mode, *plugins, *files, "-rA")
    assert result.ret == 1
    result.assert_outcomes(passed=4, failed=3, skipped=1)
    assert result.outcomes == MIXED_OUTCOMES
    result.stdout.fnmatch_lines(
        ["*_ test_0 _*", "null hypothesis rejected: p=0.009 <= *", "said 0"]
    )
    assert len(re.findall(r"^(PASSED|FAILED) test_it", result.text, re.M)) == 7
    assert "4 passed, 3 failed after Holm-Bonferroni correction; 1 left" in result.text

    cases = {case.get("name"): case for case in ET.parse(suite.path / "junit.xml").iter("testcase")}
    assert len(cases) == 8
    failed = sorted(name for name, case in cases.items() if case.find("failure") is not None)
    assert failed == ["test_0", "test_2", "test_4"]
    assert cases["test_0"].find(".//property").attrib == {"name": "familywise_p", "value": "0.009"}

    log = map(json.loads, (suite.path / "log.jsonl").read_text().splitlines())
    calls = sorted((r["nodeid"], r["outcome"]) for r in log if r.get("when") == "call")
    assert [outcome for _, outcome in calls] == MIXED_OUTCOMES
    assert "3 Failed" in (suite.path / "report.html").read_text(encoding="utf-8")

    assert sorted(suite.run("--lf").tests) == failed


def test_the_first_p_above_its_threshold_stops_the_rejections(suite):
    suite.pvalues(0.02, 0.021, 0.022).run().assert_outcomes(passed=3)
    suite.pvalues(0.05, 0.025, 0.05 / 3).run().assert_outcomes(failed=3)


def test_only_undecided_tests_wait_and_only_as_long_as_they_must(suite):
    suite.pytester.makeconftest("""
    def pytest_runtest_logreport(report):
        if report.when == "call": print(f"<{report.nodeid[-1]}>")
    def pytest_runtest_logfinish(nodeid): print(f"<{nodeid[-1]}>")
    """)
    result = suite.pvalues(0.02, 0.9, 0.001, 0.9, 0.9).run("-s")
    assert "".join(re.findall(r"<(\d)>", result.text)) == "1122330044"


def test_a_held_result_is_shown_under_its_own_file(suite):
    suite.pvalues(0.03).write("@familywise\ndef test_z(): return 0.001", "test_z.py")
    suite.run().stdout.fnmatch_lines(["test_z.py F*", "test_it.py F*"])


def test_exitfirst_stops_early_and_the_rest_count_as_one(suite):
    result = suite.pvalues(0.02, 0.001, 0.001, 0.001).run("-x")
    assert result.outcomes == ["passed", "failed", "not run", "not run"]
    assert "2 not run, counted as p=1" in result.text


def test_exitfirst_stops_a_worker_too(suite):
    suite.pvalues(0, *[0.5] * 20).run("-x", "-n1").assert_outcomes(failed=1)


# Not a real signal: a run that a shell started in the background ignores SIGINT.
CTRL_C = "__import__('signal').default_int_handler(2, None)"


@pytest.mark.parametrize(
    ("stop", "code"),
    [("pytest.exit('stop', 7)", 7), ("pytest.exit('stop')", 2), (CTRL_C, 2)],
)
def test_held_tests_are_reported_after_an_interruption(suite, stop, code):
    result = suite.pvalues(0.02, 0.001, stop, 0.001).run("--junitxml=j.xml", no_reraise_ctrlc=True)
    assert result.ret == result.report["exit_code"] == code
    result.assert_outcomes(passed=1, failed=1)
    assert result.outcomes == ["passed", "failed", "not run", "not run"]


def test_a_crashed_worker_loses_no_verdict(suite):
    result = suite.pvalues(0.02, "os._exit(1)", 0.001, 0.5).run("-n1")
    assert result.outcomes == ["failed", "failed", "failed", "passed"]


def test_dist_each_is_one_family_that_keeps_the_copies_of_a_test_apart(suite):
    pvalue = "{} if os.environ['PYTEST_XDIST_WORKER'] == 'gw{}' else 0.5"
    # 0.015 falls only at Holm's second step, so its report is held.
    result = suite.pvalues(pvalue.format(0.015, 0), pvalue.format(0.001, 1))
    result = result.run("-n2", "--dist=each")
    result.assert_outcomes(passed=2, failed=2)
    assert [test["level"] for test in result.report["tests"]] == [0.05 / 4] * 4
    assert [test["p"] for test in result.report["tests"]] == [0.015, 0.5, 0.5, 0.001]
    assert result.outcomes == ["failed", "passed", "passed", "failed"]


def test_stepwise_resumes_at_the_earliest_failure(suite):
    result = suite.pvalues(0.015, 0.02, 0.5, 0.001).run("--sw")
    assert result.ret == pytest.ExitCode.INTERRUPTED
    assert result.outcomes == ["failed", "failed", "passed", "failed"]
    assert len(suite.run("--sw").tests) == 4


XFAILS = ["", "strict=True", "raises=AssertionError", "raises=KeyError", "False, reason='no'"]


@pytest.mark.parametrize("flags", [[], ["--runxfail"], ["-n1"], ["-prerunfailures", "--reruns=1"]])
def test_xfail_behaves_as_with_a_plain_assert(suite, flags):
    cases = [(args, p) for p in (0.008, 0.02, 0.5, 0.0) for args in XFAILS]
    marks = {index: f"@pytest.mark.xfail({args})" for index, (args, _) in enumerate(cases)}
    ours = suite.pvalues(*(p for _, p in cases), marks=marks).run("-v", "--holm-alpha=0.15", *flags)
    tests = (f"{marks[i]}\ndef test_{i}(): assert {p} > 0.01" for i, (_, p) in enumerate(cases))
    plain = suite.write("\n".join(tests)).run("-v", *(flag for flag in flags if flag != "-n1"))

    def words(result):
        lines = (line for line in result.outlines if "%]" in line and "RERUN" not in line)
        return {re.search(r"test_\d+", s)[0]: re.search(r"[A-Z]{5,}", s)[0] for s in lines}

    assert len(words(plain)) == len(cases)
    assert words(ours) == words(plain)


def test_reruns_do_not_reroll_a_rejection(suite):
    suite.write("""
    early, held, flaky, trials = iter([0, 1]), iter([0.02, 1]), iter([None, 1]), iter([0, 1])
    @familywise
    def test_held(): return next(held)
    @familywise
    def test_early(): return next(early)
    @familywise
    def test_that_raises_is_rerun(): return next(flaky) + 0
    @repeated(times=1)
    def test_repeated(): assert next(trials)
    """)
    result = suite.run("-p", "rerunfailures", "--reruns=2")
    assert result.outcomes == ["failed", "failed", "passed", "failed"]
    assert result.parseoutcomes() == {"failed": 3, "passed": 1, "rerun": 5}


def test_a_rerun_for_a_teardown_error_keeps_the_first_pvalue(suite):
    suite.write("""
    pvalues, divisors = iter([0.03, 1]), iter([0, 1])
    @pytest.fixture
    def shaky():
        yield
        1 / next(divisors)
    @familywise
    def test_it(shaky): return next(pvalues)
    @familywise
    def test_other(): return 0
    """)
    assert suite.run("-p", "rerunfailures", "--reruns=1").outcomes == ["failed", "failed"]


def test_a_teardown_error_of_a_held_test_is_kept(suite):
    suite.write("""
    @pytest.fixture
    def broken():
        yield
        1 / 0
    @familywise
    def test_held(broken): return 0.04
    @familywise
    def test_other(): return 1
    """)
    suite.run().assert_outcomes(passed=2, errors=1)


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests are new in pytest 9")
def test_a_failed_subtest_stands(suite):
    suite.write("""
    @familywise
    def test_held(subtests):
        with subtests.test(): assert False
        return 0.04
    @familywise
    def test_other(subtests):
        with subtests.test(): assert True
        return 1
    """)
    result = suite.run()
    assert (result.ret, result.outcomes) == (1, ["failed", "passed"])


def test_with_random_order_and_coverage(suite):
    flags = ["-p", "randomly", "-p", "pytest_cov", "--cov=.", "-W", "error"]
    result = suite.pvalues(*MIXED).run(*flags, fresh_process=True)
    assert [result.tests[f"test_{i}"]["outcome"] for i in range(8)] == MIXED_OUTCOMES
    assert "TOTAL" in result.text


def test_without_a_terminal(suite):
    result = suite.pvalues(*MIXED).run("-p", "no:terminal")
    assert (result.ret, result.outcomes) == (1, MIXED_OUTCOMES)


def test_a_large_family_shows_its_rejections_and_nearest_misses(suite):
    suite.pvalues(1e-9, *(0.1 + i / 100 for i in range(39)))
    rows = re.compile(r"^  (?:PASSED|FAILED)  p=", re.M)
    result = suite.run()
    assert len(rows.findall(result.text)) == 6
    assert "FAILED  p=1e-09" in result.text and "34 more" in result.text
    assert len(rows.findall(suite.run("-v").text)) == 40
    quiet = suite.run("-q").text
    assert not rows.findall(quiet) and "39 passed, 1 failed after" in quiet


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests are new in pytest 9")
def test_a_failed_unittest_subtest_is_the_tests_outcome(suite):
    suite.write("""
    class Test(unittest.TestCase):
        @familywise
        def test_it(self):
            with self.subTest(): self.fail("inner")
            return 1
    """)
    test = suite.run().tests["Test::test_it"]
    assert (test["outcome"], test["message"]) == ("failed", "AssertionError: inner")
