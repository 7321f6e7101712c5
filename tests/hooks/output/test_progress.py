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
