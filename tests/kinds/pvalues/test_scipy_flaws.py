import pytest


@pytest.mark.parametrize(
    "form", ["{}", "{}.pvalue", "float({}.pvalue)", "np.array([0.5, {}.pvalue])"]
)
def test_cramer_von_mises_is_judged_by_its_statistic(suite, form):
    one = form.format('stats.cramervonmises(rng.normal(shift, size=10_000), "norm")')
    two = form.format("stats.cramervonmises_2samp(*rng.normal([[0], [shift]], size=(2, 10_000)))")
    suite.write(f"""
    pytestmark = [familywise, pytest.mark.parametrize("shift", [0, 0.2, 3, 40])]
    def test_one_sample(shift, rng): return {one}
    def test_two_samples(shift, rng): return {two}
    """)
    result = suite.run("--holm-alpha=1e-9")
    assert [test["rejected"] for test in result.report["tests"]] == [False, True, True, True] * 2
