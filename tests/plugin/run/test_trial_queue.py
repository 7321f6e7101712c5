"""Concurrency and retries, for plain tests and under each async library."""

import signal

import pytest

# The plugin to load, the test's marker, how it is defined, and how it waits.
FLAVOURS = {
    "threads": ("no:anyio", "", "def", "time.sleep"),
    "asyncio": ("asyncio", "@pytest.mark.asyncio", "async def", "await asyncio.sleep"),
    "anyio": ("anyio", "@pytest.mark.anyio", "async def", "await anyio.sleep"),
    "trio": ("anyio", "@pytest.mark.anyio", "async def", "await anyio.sleep"),
}
SOURCE = """
import anyio, asyncio, random, threading, time
calls, running, peak = [], set(), [0]
@pytest.fixture
def anyio_backend(): return {backend!r}
@pytest.fixture
def nothing_left():
    yield
    print(f"calls={{len(calls)}} peak={{peak[0]}} left={{len(running)}}", end=" ")
    print(f"threads={{sum('trial' in thread.name for thread in threading.enumerate())}}")
{mark}
@familywise({marker})
{define} test_it(rng, nothing_left{case}):
    calls.append(draw := rng.random())
    running.add(draw)
    peak[0] = max(peak[0], len(running))
    try:
        {wait}({pause})
    finally:
        running.remove(draw)
    {body}
"""
RATE = "test='rate', rate=0.9, effect=0.2"


@pytest.fixture(params=FLAVOURS)
def run(request, suite):
    plugin, mark, define, wait = FLAVOURS[request.param]

    def run(marker, body, pause="0.001", *args):
        backend = "trio" if request.param == "trio" else "asyncio"
        case = ", case" * ("cases=" in marker)
        parts = {"backend": backend, "mark": mark, "define": define, "wait": wait, "case": case}
        suite.write(SOURCE.format(marker=marker, body=body, pause=pause, **parts))
        flags = "-s", "--familywise-sizing=sequential", "--familywise-alpha=1e-6"
        flags += ("-oasyncio_default_fixture_loop_scope=function",) * (plugin == "asyncio")
        if "SIGINT" in body:
            return suite.run("-p", plugin, *flags, *args, fresh_process=True)
        return suite.run("-p", plugin, *flags, *args)

    return run


def test_k_trials_are_in_flight_and_a_fixed_n_makes_no_more(run):
    result = run("test='rate', rate=0.9, n=64, concurrency=16", "pass", "0.1")
    assert result.ret == 0 and "calls=64 peak=16 left=0 threads=0" in result.text


def test_the_verdict_does_not_depend_on_which_trial_finishes_first(run):
    found = []
    for concurrency, pause in ((1, "0"), (8, "draw / 200"), (5, "(1 - draw) / 200")):
        marker = f"{RATE}, cases=range(9), concurrency={concurrency}"
        result = run(marker, "assert case and draw < 0.5", pause)
        assert "left=0 threads=0" in result.text
        found.append([result.tests["test_it"][key] for key in ("outcome", "p", "looks")])
    assert found[0] == found[1] == found[2] and found[0][0] == "failed"


def test_an_error_ends_the_test_and_leaves_nothing_running(run):
    result = run(f"{RATE}, concurrency=8", "1 / 0", "draw / 20")
    result.assert_outcomes(failed=1)
    assert "ZeroDivisionError" in result.text and "left=0 threads=0" in result.text


def test_an_interrupt_leaves_nothing_running(run, request):
    # A run that a shell started in the background ignores SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    body = "if draw == calls[5]: os.kill(os.getpid(), __import__('signal').SIGINT)"
    result = run("test='rate', rate=0.9, n=5000, concurrency=8", body, "0.05 + draw / 20")
    assert result.ret == pytest.ExitCode.INTERRUPTED and "left=0 threads=0" in result.text


@pytest.mark.parametrize("concurrency", [1, 16])
def test_no_answer_is_retried_and_counted_apart(run, concurrency):
    marker = f"test='rate', rate=1, n=20, retry_on=(OSError, KeyError), concurrency={concurrency}"
    result = run(marker, "if draw < 0.2: raise ConnectionError", "0", "-v")
    retries = int(result.text.partition("retries=")[2].split()[0])
    assert result.ret == 0 and "PASSED (20/20)" in result.text
    assert retries and f"calls={20 + retries} " in result.text


def test_a_service_that_stays_down_fails_the_test(run):
    marker = f"{RATE}, retry_on=OSError, concurrency=4"
    result = run(marker, "raise OSError('503')", "0", "-ofamilywise_retry_seconds=0.1")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*gave no answer in * tries*0.1 s*OSError: 503"])


def test_a_retry_keeps_its_case_and_waits_longer_each_time(suite, monkeypatch):
    suite.write("""
    import time
    tries = []
    @familywise(test="score", at_least=0.5, effect=0.4, cases=range(10**9), retry_on=Exception)
    def test_it(case, rng, seed):
        tries.append((case, rng.random(), seed, time.monotonic()))
        return 1 / (len(tries) > 3)
    def test_tries():
        cases, draws, seeds, times = zip(*tries[:4])
        assert (len(set(cases)), len(set(draws)), len(set(seeds))) == (1, 4, 4)
        assert all(np.diff(times) > [0.045, 0.095, 0.195])
    """)
    suite.run().assert_outcomes(passed=2)


@pytest.mark.parametrize(
    ("marker", "body", "outcome", "calls"),
    [
        ("test='rate', rate=0.9, n=20", "assert False", "failed", 20),
        ("test='score', at_least=0.5, n=50", "assert False", "failed", 1),
        ("test='rate', rate=0.9, n=20", "raise unittest.SkipTest", "skipped", 1),
    ],
)
def test_what_is_never_retried(suite, marker, body, outcome, calls):
    suite.write(f"@familywise({marker}, retry_on=Exception)\ndef test_it(): print('trial'); {body}")
    result = suite.run("-s", "--tb=no")
    assert (result.outcomes, result.text.count("trial\n")) == ([outcome], calls)


def test_a_timeout_ends_a_test_whose_threads_hang(suite):
    suite.write(f"@familywise({RATE}, concurrency=2)\ndef test_it(): __import__('time').sleep(300)")
    result = suite.run("-p", "timeout", "--timeout=2", fresh_process=True)
    assert result.ret == 1 and "Timeout" in result.text and result.duration < 200


def test_a_service_that_answers_other_trials_is_not_down(suite):
    suite.write("""
    import itertools, time
    turns = itertools.count()
    @familywise(test="rate", rate=1, n=6, concurrency=6, cases=range(10**9), retry_on=OSError)
    def test_it(case, order={}):
        turn = order.setdefault(case, next(turns))
        start = order.setdefault("start", time.monotonic())
        if turn: time.sleep(0.4 * turn)
        elif time.monotonic() < start + 2: raise OSError
    """)
    suite.run("-ofamilywise_retry_seconds=1.5").assert_outcomes(passed=1)


def test_what_could_hide_failed_trials_is_refused_or_counted(suite):
    suite.write(f"""
    from unittest import mock
    @familywise({RATE}, retry_on=OSError)
    def test_clean_up():
        try: assert False
        finally: raise OSError
    @familywise({RATE}, cases=[1])
    def test_skip(case, calls=[]):
        calls.append(0)
        assert len(calls) < 3 or pytest.skip()
    @familywise({RATE}, concurrency=2)
    @mock.patch("os.nice", None)
    def test_patched(): pass
    """)
    result = suite.run()
    result.assert_outcomes(failed=3)
    assert result.tests["test_clean_up"]["rejected"]
    assert "the case 1 skipped" in result.text and "patch in a fixture" in result.text


def test_the_replay_of_an_error_goes_no_further_than_the_error(suite):
    suite.write(f"""
    @familywise({RATE})
    def test_it(rng, calls=[]): calls.append(1 / (3 - len(calls)))
    """)
    result = suite.run("--familywise-sizing=sequential", "--familywise-max-trials=50")
    result.stdout.fnmatch_lines(["*--familywise-n=4 *--familywise-max-trials=50"])
    assert "Replay" not in suite.run("--familywise-max-trials=2").text
