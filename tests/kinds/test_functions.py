import pytest


def test_any_number_may_be_a_function_of_the_parameters(suite):
    suite.write("""
    @pytest.mark.parametrize("k", [1, 2])
    class Test:
        @familywise(test="chi2", effect=lambda k: 0.2 / k, df=lambda k: 4, power=lambda: 0.9)
        def test_sized(self, k, n): return 1
        @familywise(test="mean", mean=lambda k: k / 2, bounds=(0, lambda k: k), n=lambda k: 99 * k)
        def test_mean(self, k, n): return [k / 2] * n
        @repeated(times=lambda k: 3 * k)
        def test_repeated(self, k): pass
    """)
    result = suite.run()
    assert result.ret == 0
    spec = result.tests["Test::test_sized[2]"]["spec"]
    assert (spec["effect"], spec["df"], spec["power"]) == (0.1, 4, 0.9)
    spec = result.tests["Test::test_mean[2]"]["spec"]
    assert (spec["mean"], spec["high"], spec["n"]) == (1, 2, 198)
    assert [test["trials"] for test in result.report["repeated"]] == [3, 6]


@pytest.mark.parametrize(
    ("function", "says"),
    [
        ("lambda: None", "the effect= function returned None"),
        ("lambda: -1", "effect=-1 must be a number above 0"),
        ("lambda k: 1", "asks for 'k'"),
    ],
)
def test_a_function_that_gives_no_good_value_is_refused(suite, function, says):
    result = suite.write(f'@familywise(test="z", effect={function})\ndef test_it(n): pass').run()
    assert result.ret == pytest.ExitCode.USAGE_ERROR and says in result.text
