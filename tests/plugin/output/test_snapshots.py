import json
import os
import signal
import subprocess
import sys
import time

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
HANG = "__import__('time').sleep(600)"
# However slow the machine is.
NEVER_BEHIND = "\nfrom pytest_familywise.plugin.output import files; files._FREE_SECONDS = 600"


def killed_at(outcomes, suite, *flags, kill="SIGKILL", is_prompt=True):
    """The report of a run that is killed once its tests have these outcomes."""
    path = suite.path / "report.json"
    with (suite.path / "conftest.py").open("a") as conftest:
        conftest.write(NEVER_BEHIND if is_prompt else "")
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
    suite.pvalues(0, slow_worker)
    killed_at(["failed", "failed", "passed", "not run"], suite, "-pxdist", "-n2", "--dist=each")


def test_the_last_verdicts_are_written_while_another_plugin_hangs_at_the_end(suite):
    suite.pytester.makeconftest(f"def pytest_sessionfinish(): {HANG}")
    killed_at(["passed", "failed"], suite.pvalues(1, 0))


def test_a_long_test_catches_up_on_verdicts_that_were_not_due(suite):
    suite.pytester.makeconftest("""
    from pytest_familywise.plugin.output import files
    files._FREE_SECONDS = files._SHARE_OF_RUN = 0
    """)
    suite.write("""
    from pytest_familywise.plugin.output import files
    @familywise
    def test_first(): return 1
    @repeated(times=10**6)
    def test_long(): files._FREE_SECONDS = __import__("time").sleep(0.01) or 600
    """)
    killed_at(["passed"], suite, is_prompt=False)
