import contextlib
import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("marker", "flags", "body", "shows"),
    [
        ("repeated(times=4)", [], "", b" 2/4 trials"),
        ("familywise", ["--familywise-calibrate=4"], "return 1", b" 2/4 repeats"),
    ],
)
def test_a_terminal_shows_the_count_live(suite, monkeypatch, marker, flags, body, shows):
    import pty

    suite.write(f"import time\n@{marker}\ndef test_it():\n time.sleep(0.6)\n {body}")
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "pytest", *flags]
    with subprocess.Popen(command, stdout=theirs, stdin=subprocess.DEVNULL) as process:
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert process.returncode == 0 and shows in screen
    assert shows.decode() not in suite.run(*flags).text


@pytest.mark.parametrize("flags", [[], ["-n1", "-q"]])
def test_a_long_test_prints_lines_where_there_is_no_terminal(suite, flags):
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
    result = suite.run(*flags, "-ptimeout", "--timeout=60", fresh_process=True)
    assert result.outcomes == ["passed", "passed"]
    result.stdout.fnmatch_lines(["familywise: *::test_trials is still running (* s, 2/3 trials)"])
