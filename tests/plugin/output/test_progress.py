import contextlib
import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_the_count_live(suite, monkeypatch):
    import pty

    suite.write("""
    import time
    def wait_until_shown(calls):
        calls.append(0)
        while len(calls) == 3 and not os.path.exists("shown"): time.sleep(0.02)
        if len(calls) == 3: os.remove("shown")
    @repeated(times=4)
    def test_trials(calls=[]): wait_until_shown(calls)
    @familywise
    def test_repeats(calls=[]): return wait_until_shown(calls) or 1
    """)
    flags = "--familywise-calibrate=4", "-ptimeout", "--timeout=60"
    awaited = [b" 2/4 repeats", b" 2/4 trials"]
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "pytest", *flags]
    with subprocess.Popen(command, stdout=theirs, stdin=subprocess.DEVNULL) as process:
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
                if awaited and awaited[-1] in screen:
                    awaited.pop()
                    (suite.path / "shown").touch()
    os.close(ours)
    assert process.returncode == 0 and not awaited


def test_a_long_test_prints_lines_where_there_is_no_terminal(suite):
    """On a worker. test_clock.py has the same for a serial run."""
    suite.pytester.makeconftest("""
    from pytest_familywise.plugin.output import progress
    progress.LINE_PAUSE = 0.2
    """)
    suite.write("""
    import time
    def wait_for(text):
        while text not in open("stdout").read(): time.sleep(0.05)
    @repeated(times=3)
    def test_trials(calls=[]): calls.append(0), len(calls) == 3 and wait_for("2/3 trials)")
    @familywise
    def test_one_call(): return wait_for("test_one_call is still running") or 1
    """)
    result = suite.run("-n1", "-q", "-ptimeout", "--timeout=60", fresh_process=True)
    assert result.outcomes == ["passed", "passed"] and "\x1b7" not in result.text
    result.stdout.fnmatch_lines(["familywise: *::test_trials is still running (* s, 2/3 trials)"])
