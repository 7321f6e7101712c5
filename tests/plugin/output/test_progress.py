import contextlib
import os
import subprocess
import sys

import pytest


@pytest.fixture
def eager(suite):
    """Progress is shown after every call, so these runs need a process of their own."""
    suite.pytester.makeconftest("""
    from pytest_familywise.plugin.output import progress
    progress.LIVE_PAUSE = progress.LINE_PAUSE = 0
    """)
    return suite.write("""
    @repeated(times=4)
    def test_trials(): pass
    @familywise
    def test_repeats(): return 1
    """)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_the_count_live_and_then_erases_it(eager, monkeypatch):
    import pty

    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "pytest", "--familywise-calibrate=4"]
    with subprocess.Popen(command, stdout=theirs, stdin=subprocess.DEVNULL) as process:
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert process.returncode == 0 and b" 2/4 trials" in screen and b" 2/4 repeats" in screen
    assert screen.count(b"\x1b[?7l\x1b[K") == 2


def test_a_long_test_prints_lines_where_there_is_no_terminal(eager):
    """On a worker. test_clock.py has the same for a serial run."""
    result = eager.run("-n1", "-q", "--familywise-calibrate=4", fresh_process=True)
    assert result.outcomes == ["passed", "passed"] and "\x1b7" not in result.text
    result.stdout.fnmatch_lines(
        [
            "familywise: *::test_trials is still running (* s, 2/4 trials)",
            "familywise: *::test_repeats is still running (* s, 2/4 repeats)",
        ]
    )
