import sys

import pytest


@pytest.mark.parametrize("flags", [[], ["-n1"]])
def test_every_run_of_a_duplicated_item_is_judged(suite, flags):
    suite.pytester.makeconftest("def pytest_collection_modifyitems(items): items *= 3")
    suite.write("""
    p, works = iter([0.5, 0, 0.5]), iter([True, False, True])
    @familywise
    def test_family(): return next(p)
    @repeated
    def test_repeated(): assert next(works)
    """)
    suite.run(*flags).assert_outcomes(passed=4, failed=2)


def test_reruns_do_not_reroll_an_impossible_sample(suite):
    suite.write("""
    tops = iter([2, 1])
    @familywise(dist=stats.uniform(), n=100)
    def test_it(n): return np.linspace(0, next(tops), n)
    """)
    result = suite.run("-prerunfailures", "--reruns=1")
    assert result.outcomes == ["failed"]
    assert "outside the support" in result.text


def test_a_certain_rejection_is_a_failure_to_every_hook_even_on_a_worker(suite):
    suite.pytester.makeconftest("""
    import pytest
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(call):
        report = yield
        if call.when == "call": open("seen", "a").write(f"{report.outcome} {call.excinfo.type}")
        return report
    """)
    suite.write("@familywise\ndef test_it(tmp_path): return (tmp_path / 'kept').touch() or 0")
    suite.run("-otmp_path_retention_policy=failed", "--basetemp=base", "-n1")
    assert (suite.path / "seen").read_text() == "failed <class 'AssertionError'>"
    assert list(suite.path.glob("base/**/kept"))


def test_pdb_opens_for_a_certain_rejection(suite):
    suite.pvalues(0)
    result = suite.pytester.run(sys.executable, "-m", "pytest", "--pdb", stdin=b"continue\n")
    result.stdout.fnmatch_lines(["null hypothesis rejected*", "*entering PDB*"])


RATE = 'familywise(test="rate", rate=0.95, n=300)'


@pytest.mark.parametrize("stop", ["pytest.skip()", "pytest.xfail()", "self.skipTest('no')"])
@pytest.mark.parametrize("marker", [RATE, "repeated(times=300, H0=0.9)"])
def test_trials_that_convict_stand_when_one_skips(suite, marker, stop):
    suite.write(f"""
    class Test(unittest.TestCase):
        def trial(self, works):
            self.count = getattr(self, "count", 0) + 1
            if self.count == 300: {stop}
            assert works
        @{marker}
        def test_broken(self): self.trial(False)
        @{marker}
        def test_healthy(self): self.trial(True)
    """)
    result = suite.run("--holm-alpha=1e-6")
    assert result.outcomes == ["failed", "passed"]
    assert "0 of 300 trials passed" in result.text


def test_pvalues_that_convict_stand_when_the_test_skips(suite):
    suite.write("""
    @pytest.fixture
    def absent(): record(1e-30), pytest.skip()
    @familywise
    def test_held(): record(2e-7), pytest.skip()
    @familywise
    def test_recorded(): record(1e-30), pytest.skip()
    @familywise(test="z", effect=0.3)
    def test_second_look(n): return 1e-30 if n < 100 else pytest.skip("too slow")
    @familywise
    def test_setup(absent): pass
    @familywise
    def test_innocent(): record(0.5), pytest.skip()
    @familywise
    def test_healthy(): return 1
    """)
    result = suite.run("--holm-alpha=1e-6", "--familywise-sizing=sequential")
    assert result.outcomes == ["failed", "failed", "failed", "error", "skipped", "passed"]


def test_a_body_that_cannot_run_twice_is_told_why_it_did(suite):
    suite.write("""
    @familywise(test="z", effect=0.3)
    def test_it(n, tmp_path): return (tmp_path / "out").mkdir() or 0.01
    """)
    result = suite.run("--holm-alpha=1e-6", "--familywise-sizing=sequential")
    result.stdout.fnmatch_lines(
        ["*FileExistsError*", "This was call 2 *second look*", "*tmp_path*"]
    )


@pytest.mark.parametrize("marker", ["familywise", "repeated(times=2)"])
def test_stop_iteration_comes_out_as_itself(suite, marker):
    result = suite.write(f"@{marker}\ndef test_it(): next(iter([]))").run()
    result.stdout.fnmatch_lines(["FAILED test_it.py::test_it - StopIteration"])


def test_junit_properties_can_be_turned_off(suite):
    suite.pvalues(0.5).run("--junitxml=junit.xml", "-ofamilywise_junit_properties=false")
    assert "<propert" not in (suite.path / "junit.xml").read_text()
