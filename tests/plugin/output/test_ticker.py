import os
import threading

import pytest

from pytest_familywise.plugin.output.ticker import Ticker

pytestmark = pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs Linux")


@pytest.mark.parametrize("flags", [[], ["--familywise-json=/dev/null"]])
def test_no_thread_of_ours_is_there_when_another_test_forks(suite, flags):
    """Python 3.12 counts the threads in this way, and warns if there are several."""
    suite.write("""
    import json, time
    from pytest_familywise.plugin.startup import _PROCESS
    @pytest.mark.parametrize("round", range(3))
    class Test:
        @repeated(times=1)
        def test_ours(self, round): pass
        def test_other(self, round, pytestconfig):
            ticker = pytestconfig.stash[_PROCESS].ticker
            ticker.wake()
            while not os.path.exists(task := f"/proc/self/task/{ticker._thread_id}"):
                time.sleep(0.01)
            child = os.fork() or os._exit(0)
            assert not os.path.exists(task)
            os.waitpid(child, 0)
            if os.path.exists("report.json"):
                tests = json.load(open("report.json"))["repeated"]
                assert tests[round]["outcome"] == "passed"
    """)
    suite.run(*flags, "-ptimeout", "--timeout=60").assert_outcomes(passed=6)


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_it_goes_on_after_a_fork_in_one_of_our_tests():
    ticker, ticked = Ticker(), threading.Event()
    ticker.jobs.append(ticked.set)
    ticker.is_needed = lambda: True
    ticker.wake()
    os.waitpid(os.fork() or os._exit(0), 0)
    ticked.clear()
    try:
        assert ticked.wait(60)
    finally:
        ticker.close()
