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


def test_a_recorded_claim_sees_absl_parameters(suite):
    suite.write("""
    from absl.testing import parameterized
    class Test(parameterized.TestCase):
        @parameterized.parameters(0, 5)
        @familywise
        def test_it(self, loc, rng): record(rng.normal(size=500), dist=lambda loc: stats.norm(loc))
    """)
    result = suite.run(fresh_process=True)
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
