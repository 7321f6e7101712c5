"""The ways in which real suites hand in their p-values."""

import pytest

NOT_PVALUES = {
    "None": "returned None and recorded no p-value",
    "np.nan": "is NaN",
    "True": "a bool",
    "np.True_": "a bool",
    "'0.5'": "is text",
    "1.5": "outside [0, 1]",
    "-1e-9": "outside [0, 1]",
    "np.inf": "outside [0, 1]",
    "0.5j": "hand in a p-value",
    "[]": "is empty",
    "{}": "is empty",
    "np.empty(0)": "is empty",
    "[0.5, None]": "value[1] is None",
    "np.array([True])": "a bool",
    "{'a': np.array([[0.5, np.nan]])}": "value['a'][0, 1] is NaN",
    "np.ma.masked_less([0.1, 0.9], 0.5)": "value[0] is NaN",
    "(p for p in [0.5])": "hand in a p-value",
    "stats.describe([1, 2])": "with no .pvalue",
    "__import__('asyncio').sleep(0)": "never awaited",
}


@pytest.mark.parametrize("flags", [[], ["-n2"]])
def test_anything_but_a_pvalue_fails_and_says_so(suite, flags):
    result = suite.pvalues(*NOT_PVALUES).run(*flags, "-vv")
    result.assert_outcomes(failed=len(NOT_PVALUES))
    for index, says in enumerate(NOT_PVALUES.values()):
        (line,) = (s for s in result.outlines if s.startswith(f"FAILED test_it.py::test_{index} "))
        assert says in line


def test_several_pvalues_are_combined_and_the_guilty_one_named(suite):
    result = suite.pvalues(
        "[0.5, 1e-4, 0.9]",
        "{'x': 0.5, 'y\\x1b': np.float32(0.25) / 1024}",
        "stats.ttest_1samp([[1, 9], [-1, 9.001], [0, 9.002]], 0)",
        "record(0.5) or record([0.3, 1e-4], label='late') or 0.9",
        "np.full((2, 2), 0.5)",
    ).run()
    assert result.outcomes == ["failed"] * 4 + ["passed"]
    assert [result.tests[f"test_{i}"]["p"] for i in (0, 1, 3, 4)] == [3 * 1e-4, 2**-11, 4e-4, 1]
    for culprit in ("value[1]", r"value['y\x1b']", "from late[1]"):
        assert culprit in result.text


def test_checks_sizes_for_several_and_warns_of_more(suite):
    suite.write("""
    @familywise(test="z", effect=0.3, checks=3)
    def test_it(n): return [0.5] * int(os.environ.get("COUNT", 3))
    """)
    result = suite.run("-W", "error")
    assert (result.ret, result.tests["test_it"]["planned_n"]) == (0, [117])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COUNT", "4")
        suite.run().stdout.fnmatch_lines(["*FamilywiseWarning: *test_it gave 4 p-values*checks=4*"])
        suite.run("-Werror::pytest_familywise.FamilywiseWarning").assert_outcomes(failed=1)


@pytest.mark.parametrize("sizing", ["holm", "sequential"])
def test_no_recorded_pvalue_is_dropped(suite, sizing):
    suite.write("""
    import contextlib, threading
    @pytest.fixture
    def early(): record(1e-9)
    @pytest.fixture
    def late():
        yield
        record(0.5)
    sized = familywise(test="z", effect=0.3, checks=2)
    @sized
    def test_in_a_fixture(n, early): return 1
    @sized
    def test_in_a_thread(n):
        thread = threading.Thread(target=record, args=[1e-9])
        thread.start(), thread.join()
    @sized
    def test_swallowed(n):
        with contextlib.suppress(ValueError): record(np.nan)
        return 1
    @sized
    class TestTearDown(unittest.TestCase):
        def tearDown(self): record(1e-9)
        def test_it(self, n): return 1
    @sized
    def test_too_late(n, late): return 1
    def test_unmarked(): record(0.5)
    """)
    result = suite.run(f"--familywise-sizing={sizing}")
    assert result.outcomes == ["failed"] * 4 + ["error"]
    result.stdout.fnmatch_lines(
        ["FAILED *test_unmarked - RuntimeError: record() was called outside*"]
    )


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
        assert not bug or [look["n"] for look in test["looks"]] == test["planned_n"]


def test_absl_parameters_are_the_tests_own(suite):
    source = """
    from absl.testing import parameterized
    class Test(parameterized.TestCase):
        @parameterized.parameters(3, 7)
        @familywise(dist=lambda n: stats.binom(n, 0.5), effect=0.1{})
        def test_it(self, n, size, rng): return rng.binomial(n, 0.5, size)
    """
    suite.write(source.format(', argname="size"')).run(fresh_process=True).assert_outcomes(passed=2)
    assert "'n' is already a parameter" in suite.write(source.format("")).run().text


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


def test_unittest_outcomes(suite):
    suite.write("""
    @familywise
    class Test(unittest.TestCase):
        def test_a(self): self.skipTest("no")
        def test_b(self): self.assertEqual(1, 2)
        @unittest.expectedFailure
        def test_c(self): return 0
        @unittest.expectedFailure
        def test_d(self): return 1
        def test_e(self): pass
    """)
    result = suite.run()
    assert result.outcomes == ["skipped", "failed", "xfailed", "failed", "failed"]
    result.assert_outcomes(skipped=1, failed=3, xfailed=1)
