import pytest


def test_a_marker_works_above_absls_decorators(suite):
    suite.write("""
    import pytest_familywise
    from absl.testing import parameterized
    class TestMethods(parameterized.TestCase):
        @familywise
        @parameterized.parameters(1, 1e-30)
        def test_a(self, p): return p
        @familywise(test="z", effect=0.3)
        @parameterized.named_parameters(("healthy", 1), ("sick", 1e-30))
        def test_b(self, p, n): return p
        @pytest_familywise.familywise(n=5)
        @parameterized.product(p=[1, 1e-30], size=[5])
        def test_c(self, p, size, n): return p if n == size else None
    @familywise
    @parameterized.parameters(1, 1e-30)
    class TestMarkedClass(parameterized.TestCase):
        def test_it(self, p): return p
    @parameterized.parameters(1, 1e-30)
    class TestMarkedMethod(parameterized.TestCase):
        @familywise
        def test_it(self, p): return p
    class TestRepeated(parameterized.TestCase):
        @repeated(times=3, threshold=3)
        @parameterized.parameters(True, False)
        def test_it(self, works): assert works
    """)
    result = suite.run("--strict-markers")
    assert result.outcomes == ["passed", "failed"] * 6
    assert [test["rejected"] for test in result.report["tests"]] == [False, True] * 5


@pytest.mark.parametrize("returned", ["None", "(f for _ in 'ab')"])
def test_a_marker_that_another_decorator_would_lose_stops_the_run(suite, returned):
    suite.write(f"@familywise(n=5)\n@lambda f: {returned}\ndef test_it(n): return 0")
    result = suite.run()
    assert result.ret == 2 and "put the marker directly above the def" in result.text


def test_absl_parameters_are_the_tests_own(suite):
    source = """
    from absl.testing import parameterized
    class Test(parameterized.TestCase):
        @parameterized.parameters(3, 7)
        @familywise(dist=lambda n: stats.binom(n, 0.5), effect=0.1{})
        def test_it(self, n, size, rng): return rng.binomial(n, 0.5, size)
    """
    suite.write(source.format(', argname="size"')).run().assert_outcomes(passed=2)
    assert "'n' is already a parameter" in suite.write(source.format("")).run().text


def test_a_recorded_claim_sees_absl_parameters(suite):
    suite.write("""
    from absl.testing import parameterized
    class Test(parameterized.TestCase):
        @parameterized.parameters(0, 5)
        @familywise
        def test_it(self, loc, rng): record(rng.normal(size=500), dist=lambda loc: stats.norm(loc))
    """)
    result = suite.run()
    assert result.outcomes == ["passed", "failed"]
    assert result.report["tests"][1]["rejected"]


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
