"""Suites written for the PyPI package of our name, 0.1.1."""

SUITE = """
    from pytest_familywise import PValueReporter
    def test_ks(ks_sample_size, assertNotReject: PValueReporter):
        print("n", ks_sample_size(effect_size=0.05), ks_sample_size(0.05, two_sample=True))
        assertNotReject(0.001)
    def test_outside(ztest_sample_size):
        print("n", ztest_sample_size(0.3), ztest_sample_size(0.3, two_sided=False))
    def test_z(ztest_sample_size, assertNotReject):
        print("n", ztest_sample_size(effect_size=0.3))
        assertNotReject(0.03)
    def test_chisquare(chisquare_sample_size, assertNotReject):
        print("n", chisquare_sample_size(effect_size=0.2, df=4))
        assertNotReject(np.float64(0.04))
"""


def test_sizes_and_verdicts(suite):
    result = suite.write(SUITE).run("-s", "-Werror")
    result.stdout.fnmatch_lines(["*n 2747 5494", "*n 88 69", "*n 106", "*n 299"])
    assert result.outcomes == ["failed", "passed", "passed"]
    suite.run("-m", "familywise").assert_outcomes(failed=1, passed=2)


def test_sequential_sizing_runs_them_once_at_the_bonferroni_size(suite):
    result = suite.write(SUITE).run("--familywise-sizing=sequential")
    assert [[look["n"] for look in test["looks"]] for test in result.report["tests"]][1:] == [
        [117],
        [382],
    ]
    assert "so a failure is not repeated: it uses the 0.1.1 fixtures" in result.text


def test_bad_values_raise_and_silence_fails(suite):
    suite.write("""
    def test_range(assertNotReject, ks_sample_size):
        with pytest.raises(ValueError): assertNotReject(1.5)
        with pytest.raises(ValueError): ks_sample_size(2)
        assertNotReject(1)
    def test_silent(assertNotReject): pass
    def test_twice(assertNotReject): assertNotReject(1e-9), assertNotReject(1)
    """)
    assert suite.run().outcomes == ["passed", "failed", "failed"]


def test_a_suites_own_fixture_of_that_name_is_left_alone(suite):
    suite.write("@pytest.fixture\ndef assertNotReject(): pass\ndef test_it(assertNotReject): pass")
    result = suite.run()
    assert (result.ret, result.outcomes) == (0, [])
