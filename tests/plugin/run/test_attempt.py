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
        "def check(n, rng): return stats.ttest_1samp(rng.normal({bug}, size=n), 0)",
    ),
    "trials": (
        'test="rate", rate=0.9, effect=0.2',
        "rng",
        "def check(rng): assert rng.random() < 0.95 - {bug} / 2",
    ),
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("bug", "flags"), [(0, []), (1, []), (1, ["-n2"])])
def test_frameworks(suite, style, bug, flags):
    marker, args, check = STYLES[style]
    suite.write(FRAMEWORKS.format(marker=marker, args=args, check=check.format(bug=bug)))
    flags = [*flags, *ASYNC, "--familywise-sizing=sequential", "--holm-alpha=1e-6"]
    result = suite.run(*flags, "-Werror", "-Wdefault::ResourceWarning", fresh_process=True)
    result.assert_outcomes(**{"failed" if bug else "passed": 13})
    for test in result.report["tests"]:
        assert test["rejected"] == bool(bug)
        if bug and style == "pvalue":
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
