import pytest


@pytest.mark.parametrize("flags", [[], ["-n1"]])
@pytest.mark.parametrize(
    "test",
    ["@familywise\ndef test_it(): return next(p)", "@repeated\ndef test_it(): assert next(p)"],
)
def test_every_run_of_a_duplicated_item_is_judged(suite, test, flags):
    suite.pytester.makeconftest("def pytest_collection_modifyitems(items): items *= 3")
    result = suite.write(f"p = iter([0.5, 0, 0.5])\n{test}").run(*flags)
    result.assert_outcomes(passed=2, failed=1)


def test_reruns_do_not_reroll_an_impossible_sample(suite):
    suite.write("""
    tops = iter([2, 1])
    @familywise(dist=stats.uniform(), n=100)
    def test_it(n): return np.linspace(0, next(tops), n)
    """)
    result = suite.run("-prerunfailures", "--reruns=1")
    assert result.outcomes == ["failed"]
    assert "outside the support" in result.text
