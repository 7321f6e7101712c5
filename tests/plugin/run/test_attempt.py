import signal

# A run in this process would drop it from sys.modules, and the next run would load a second copy.
import unittest.mock  # noqa: F401

import pytest

SUBTESTS = {
    "unittest": """
    class Test(unittest.TestCase):
        @repeated(times=10, threshold={})
        def test_it(self):
            with self.subTest(a=1): self.assertTrue(next(trials))
    """,
    "fixture": """
    @repeated(times=10, threshold={})
    def test_it(subtests):
        with subtests.test(a=1): assert next(trials)
    """,
}


@pytest.mark.parametrize("style", SUBTESTS)
@pytest.mark.parametrize(("threshold", "code"), [(7, 0), (8, 1)])
def test_a_failed_subtest_is_one_failed_trial(suite, style, threshold, code):
    if style == "fixture" and pytest.version_tuple < (9,):
        pytest.skip("the fixture is new in pytest 9")
    source = "\n    trials = iter([0] * 3 + [1] * 7)" + SUBTESTS[style].format(threshold)
    result = suite.write(source).run()
    assert (result.ret, result.report["repeated"][0]["passes"]) == (code, 7)


FRAMEWORKS = """
    import asyncio, anyio
    from unittest import mock
    from absl.testing import parameterized
    pytestmark = familywise({marker})
    @pytest.fixture
    def anyio_backend(): return "trio"
    {check}

    @pytest.mark.asyncio
    async def test_asyncio({args}):
        await asyncio.sleep(0)
        return check({args})
    @pytest.mark.anyio
    async def test_anyio({args}):
        await anyio.sleep(0)
        return check({args})
    @mock.patch("os.getlogin")
    def test_patched(login, {args}):
        assert os.getlogin is login
        return check({args})
    class TestPlain:
        @staticmethod
        def test_static({args}): return check({args})
        @pytest.mark.asyncio
        async def test_method(self, {args}): return check({args})
    class TestUnit(unittest.TestCase):
        def setUp(self): self.ready = True
        def test_method(self, {args}): return self.ready and check({args})
        @mock.patch("os.getlogin")
        def test_patched(self, login, {args}): return check({args})
    class TestIsolated(unittest.IsolatedAsyncioTestCase, parameterized.TestCase):
        async def test_method(self, {args}):
            await asyncio.sleep(0)
            return check({args})
        @parameterized.parameters([1])
        async def test_absl(self, x, {args}): return check({args})
    class TestAbsl(parameterized.TestCase):
        @parameterized.parameters(1, (2,), dict(x=3))
        def test_plain(self, x, {args}): return x and check({args})
        @parameterized.named_parameters(("one", 1))
        def test_named(self, x, {args}): return x and check({args})
"""


ASYNC = ["-p", "asyncio", "-p", "anyio", "-oasyncio_default_fixture_loop_scope=function"]


STYLES = {
    "pvalue": (
        'test="z", effect=0.3',
        "n, rng",
        # So large a p-value needs every look.
        "def check(n, rng): return 1e-11 + np.exp(-n * rng.normal({bug}, size=n).mean() ** 2 / 2)",
    ),
    "trials": (
        'test="rate", rate=0.9, effect=0.2, concurrency=3',
        "rng",
        "def check(rng): assert rng.random() < 0.95 - {bug} / 2",
    ),
}


@pytest.mark.parametrize(
    ("style", "bugs", "flags"), [("pvalue", [1], ["-n1"]), ("trials", [0, 1], [])]
)
def test_frameworks(suite, style, bugs, flags):
    marker, args, check = STYLES[style]
    for bug in bugs:
        source = FRAMEWORKS.format(marker=marker, args=args, check=check.format(bug=bug))
        suite.write(source, f"test_{bug}.py")
    flags = [*flags, *ASYNC, "--familywise-sizing=sequential", "--holm-alpha=1e-6"]
    result = suite.run(*flags, "-Werror", "-Wdefault::ResourceWarning", fresh_process=True)
    result.assert_outcomes(passed=13 * bugs.count(0), failed=13)
    for test in result.report["tests"]:
        assert test["rejected"] == test["nodeid"].startswith("test_1.py")
        if style == "pvalue":
            assert [look["n"] for look in test["looks"]] == test["planned_n"]


def test_a_coroutine_that_is_never_awaited_fails(suite):
    suite.write("""
    @familywise
    async def test_without_plugin(): return 1
    class Test(unittest.TestCase):
        @familywise
        async def test_family(self): return 1
        @repeated(times=3)
        async def test_repeated(self): pass
    """)
    result = suite.run(fresh_process=True)
    result.assert_outcomes(failed=3)
    assert "never awaited, so it checked nothing" in result.text


def test_a_skipped_subtest_does_not_hide_the_rest_of_its_trial(suite):
    suite.write("""
    class Test(unittest.TestCase):
        @repeated(times=3)
        def test_it(self):
            with self.subTest(): self.skipTest("no")
            with self.subTest(): self.fail()
    """)
    assert suite.run().outcomes == ["failed"]


def test_samples_are_freed_without_the_garbage_collector(suite):
    """A suite of large samples would otherwise hold many of them at once."""
    suite.write("""
        import gc, weakref
        drawn = []
        @pytest.fixture(scope="module", autouse=True)
        def no_collector():
            gc.disable()
            yield
            gc.enable()
        @familywise(dist=stats.norm(), effect=0.1)
        def test_draws(n, rng):
            samples = rng.normal(size=n)
            drawn.append(weakref.ref(samples))
            return samples
        def test_they_are_gone():
            assert [reference() for reference in drawn] == [None]
    """)
    suite.run().assert_outcomes(passed=2)


RATE = "test='rate', rate=0.95, effect=0.05"


def test_a_trial_that_skips_excuses_no_other(suite):
    suite.write(f"""
    @familywise({RATE}, cases=range(10))
    def test_xfail(case, rng):
        if not case: pytest.xfail("known")
        assert rng.random() < 0.5
    @familywise({RATE})
    def test_healthy(rng):
        if rng.random() < 0.05: pytest.skip()
    @familywise({RATE})
    def test_no_key(): pytest.skip("no key")
    @familywise({RATE})
    def test_key_runs_out(calls=[]):
        calls.append(0)
        assert len(calls) > 80 and pytest.skip("no credit")
    @familywise(test="rate", rate=0.95, n=2000)
    def test_key_runs_out_early(calls=[]):
        calls.append(0)
        assert len(calls) > 12 and pytest.skip("no credit")
    @repeated(times=20, threshold=15)
    def test_repeated(rng):
        if rng.random() < 0.3: pytest.skip()
        assert rng.random() < 0.2
    """)
    result = suite.run()
    assert result.outcomes == ["failed", "passed", "skipped", "failed", "failed", "failed"]
    result.stdout.fnmatch_lines(["*PASSED*skipped=*test_healthy"])
    assert result.tests["test_repeated"]["trials"] == 20


@pytest.mark.parametrize("service", ["", ", concurrency=3", ", retry_on=Exception"])
def test_pytests_own_exceptions_keep_their_meaning_in_a_trial(suite, service):
    suite.write(f"""
    pytestmark = familywise({RATE}{service})
    def test_xfail(): pytest.xfail("known")
    def test_skip(): pytest.skip("no key")
    @pytest.mark.xfail(raises=AssertionError, strict=True)
    def test_expected(): assert False
    def test_exit(): pytest.exit("enough", returncode=7)
    def test_never_run(): pass
    """)
    result = suite.run()
    result.assert_outcomes(xfailed=2, skipped=1)
    assert result.ret == 7


def test_trials_that_take_a_shared_fixture_do_not_overlap(suite):
    suite.write(f"""
    import threading, warnings
    pytestmark = familywise({RATE}, concurrency=8)
    def test_patched(monkeypatch): assert threading.current_thread() is threading.main_thread()
    def test_recorded(recwarn, seed):
        warnings.warn(str(seed))
        assert len(recwarn) == 1
        recwarn.clear()
    @pytest.fixture
    def model(monkeypatch): monkeypatch.setenv("MODEL", "new")
    def test_in_a_fixture(model): assert threading.current_thread() is not threading.main_thread()
    """)
    result = suite.run()
    assert result.ret == 0 and result.text.count("ran one trial at a time") == 2


def test_a_trial_that_changes_the_process_is_made_only_once(suite):
    suite.write("""
    import random
    calls = []
    @familywise(test="rate", rate=0.9, n=30, concurrency=8)
    def test_it(): calls.append(0), random.seed(0)
    def test_after(): assert len(calls) == 30
    """)
    suite.run().assert_outcomes(passed=2)


def test_the_error_of_a_test_reaches_pytest_as_it_was_raised(suite):
    suite.write(f"""
    @pytest.mark.xfail(raises=StopIteration, strict=True)
    class Test:
        @familywise
        def test_one_call(self): next(iter(()))
        @familywise({RATE})
        def test_trials(self): next(iter(()))
        @familywise({RATE}, concurrency=2)
        def test_threads(self): next(iter(()))
    """)
    suite.run().assert_outcomes(xfailed=3)


def test_a_timeout_or_ctrl_c_ends_trials_that_hang(suite, request):
    # A run that a shell started in the background ignores SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    suite.write(f"""
    import asyncio, signal, threading, time
    from pytest_familywise.engine import workers
    workers._GRACE = 0.05
    pytestmark = familywise({RATE}, concurrency=2)
    running = []
    def time_out():
        os.kill(os.getpid(), signal.SIGALRM)
        time.sleep(300)
    @pytest.mark.asyncio
    async def test_tasks(calls=[]):
        calls.append(0)
        await asyncio.sleep(300) if len(calls) == 1 else time_out()
    def test_threads(calls=[]):
        calls.append(0)
        time.sleep(300) if len(calls) == 1 else time_out()
    @pytest.fixture
    def nothing_left():
        yield
        print(f"left={{len(running)}}")
    def test_interrupt(nothing_left, lock=threading.Lock()):
        running.append(0)
        time.sleep(0.05)
        if lock.acquire(False): os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.1)
        running.pop()
    """)
    result = suite.run(*ASYNC, "-ptimeout", "--timeout=60", "-s", fresh_process=True)
    assert result.ret == pytest.ExitCode.INTERRUPTED and "left=0" in result.text
    assert result.outcomes[:2] == ["failed", "failed"]
    assert all("Timeout" in line for line in result.outlines if line.startswith("FAILED test_it"))


def test_the_replay_of_an_error_goes_no_further_than_the_error(suite):
    suite.write(f"""
    @familywise({RATE})
    def test_it(rng, calls=[]): calls.append(1 / (3 - len(calls)))
    """)
    result = suite.run("--familywise-sizing=sequential", "--familywise-max-trials=50")
    result.stdout.fnmatch_lines(["*--familywise-n=4 *--familywise-max-trials=50*"])
    assert "Replay" not in suite.run("--familywise-max-trials=2").text
