import json
import os
import signal
import subprocess
import sys
import time

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
HANG = "__import__('time').sleep(600)"
# Long enough for a snapshot, so that later ones must revise the earlier tests' lines.
AFTER_A_SNAPSHOT = "__import__('time').sleep(1) or {}"


def killed_at(outcomes, suite, *flags, kill="SIGKILL"):
    """The report of a run that is killed once its tests have these outcomes."""
    path = suite.path / "report.json"
    path.write_text('{"tests": [], "exit_code": 0}')
    command = [sys.executable, "-m", "pytest", f"--familywise-json={path}", *flags]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            deadline = time.monotonic() + 120
            while [test["outcome"] for test in json.loads(path.read_text())["tests"]] != outcomes:
                assert time.monotonic() < deadline
                time.sleep(0.02)
        finally:
            os.killpg(process.pid, getattr(signal, kill))
    report = json.loads(path.read_text())
    assert (report["complete"], report["exit_code"]) == (False, None)
    return report


def test_a_killed_run_leaves_its_verdicts_so_far(suite):
    suite.pvalues(0, 0.9, 0.013, HANG, 1)
    outcomes = ["failed", "passed", "undecided", "not run", "not run"]
    report = killed_at(outcomes, suite, kill="SIGTERM")
    assert [test["rejected"] for test in report["tests"]] == [True, False, None, None, None]


def test_each_worker_keeps_its_line_under_dist_each(suite):
    slow_worker = f"1 if os.environ['PYTEST_XDIST_WORKER'] == 'gw0' else {HANG}"
    suite.pvalues(0, AFTER_A_SNAPSHOT.format(f"({slow_worker})"))
    killed_at(["failed", "failed", "passed", "not run"], suite, "-pxdist", "-n2", "--dist=each")


def test_the_last_verdicts_are_written_while_another_plugin_hangs_at_the_end(suite):
    suite.pytester.makeconftest(f"def pytest_sessionfinish(): {HANG}")
    killed_at(["passed", "failed"], suite.pvalues(1, 0))


def test_verdicts_are_revised_after_a_test_froze_the_clock_and_forked(suite):
    # At 0.05, 0.02 is over the threshold of three tests, and under that of two.
    suite.write(f"""
    import freezegun
    @familywise
    def test_first(): return 0.02
    def test_fork(): os.waitpid(os.fork() or os._exit(0), 0)
    @familywise
    def test_frozen():
        with freezegun.freeze_time("2100-01-01"): return {AFTER_A_SNAPSHOT.format(0)}
    @familywise
    def test_last(): {HANG}
    """)
    report = killed_at(["failed", "failed", "not run"], suite)
    assert [test["threshold"] for test in report["tests"]] == [0.05 / 2, 0.05 / 3, None]
