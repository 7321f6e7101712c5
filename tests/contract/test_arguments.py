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


def test_functions_may_name_fixtures(suite):
    suite.write("""
    class Model:
        def __init__(self, scale): self.scale, self.law = scale, stats.norm(scale=scale)
    @pytest.fixture(params=[1, 2])
    def model(request): return Model(request.param)
    @pytest.fixture(scope="module")
    def table(): return {"a": 0.3, "b": 0.7}

    @familywise(dist=lambda model: model.law, effect=0.05)
    def test_dist(model, n, rng): return rng.normal(size=n)
    @familywise(cdf=lambda x, model: model.law.cdf(x), effect=0.05)
    def test_cdf(model, n, rng): return rng.normal(size=n)
    @familywise(dist=lambda table: table)
    def test_only_the_marker_names_it(n, rng): return rng.choice(["a", "b"], n, p=[0.3, 0.7])
    """)
    result = suite.run("--familywise-alpha=1e-6")
    assert result.outcomes == ["passed", "failed"] * 2 + ["passed"]
    assert "ks against norm(scale=2)" in result.text
    test = result.tests["test_only_the_marker_names_it"]
    assert (test["kind"], test["effect"]) == ("chisquare", 0.05)


def test_a_function_gets_what_the_test_gets_or_else_the_parameter_behind_it(suite):
    suite.write("""
    @pytest.fixture(params=[3])
    def scale(request): return 2 * request.param
    @pytest.fixture(params=["norm"])
    def sampler(request): return getattr(stats, request.param).rvs

    @familywise(dist=lambda scale: stats.norm(scale=scale), effect=lambda scale: scale / 30)
    def test_value(scale, n, rng): return rng.normal(scale=scale, size=n)
    @familywise(dist=lambda sampler: getattr(stats, sampler)(), effect=0.1)
    def test_parameter(sampler, n, rng): return sampler(size=n, random_state=rng)
    @pytest.fixture(params=[2])
    def law(request, rng): return stats.dirichlet(1 + rng.random(request.param))
    @familywise(dist=lambda law: law, effect=0.1)
    def test_built_from_rng(law, n, rng): return law.rvs(n, random_state=rng)
    @familywise
    def test_no_stand_in(scale, tmp_path, rng):
        record(rng.normal(size=500), dist=lambda tmp_path: stats.gamma(2))
    """)
    assert suite.run("--familywise-alpha=1e-6").outcomes == ["passed"] * 3 + ["failed"]


@pytest.mark.parametrize(
    ("marker", "effect"),
    [
        ("dist=stats.norm()", 0.01),
        ("cdf=lambda x: x", 0.01),
        ("dist=stats.dirichlet([1, 1])", 0.01),
        ('test="same"', 0.01),
        ('test="independent"', 0.01),
        ('test="invariant"', 0.01),
        ('test="ks"', 0.01),
        ("dist={0: 0.5, 1: 0.5}", 0.05),
        ('dist=stats.poisson(3), test="chisquare"', 0.05),
    ],
)
def test_the_usual_effect(suite, marker, effect):
    result = suite.write(f"@familywise({marker})\ndef test_it(n): pass").run("--collect-only")
    assert result.tests["test_it"]["effect"] == effect
