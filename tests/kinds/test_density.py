import math
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import special, stats

from pytest_familywise import check
from tests.searching import search
from tests.simulation import Simulation

N = 20_000
COVARIANCE = np.array([[1, 0.8, 0.3], [0.8, 2, 0.5], [0.3, 0.5, 1]])
FACTOR = np.linalg.cholesky(COVARIANCE)
NORMAL = stats.multivariate_normal(cov=COVARIANCE)


@pytest.fixture
def r():
    return np.random.default_rng(5)


def dirichlet(*alpha):
    constant = special.gammaln(sum(alpha)) - special.gammaln(alpha).sum()
    return lambda x: special.xlogy(np.subtract(alpha, 1), x).sum(-1) + constant


def two_modes(x):
    return np.logaddexp(-(x**2).sum(-1) / 2, -((x - 9) ** 2).sum(-1) / 2)


def passes(data, **claim):
    return check(data, **claim).pvalue > 1e-3


def finding(data, **claim):
    result = check(data, **claim)
    assert result.pvalue < 1e-8
    return str(result)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "law",
    [stats.norm(1e3, 0.1), stats.beta(0.05, 0.05), stats.gamma(0.001), stats.t(0.2), stats.expon()],
    ids=lambda law: law.dist.name,
)
def test_correct_numbers_pass(law, dtype, r):
    assert passes(law.rvs(N, random_state=r).astype(dtype), logpdf=law.logpdf)


@pytest.mark.parametrize(
    "law", [stats.poisson(4), stats.poisson(1e9), stats.zipf(1.25), stats.skellam(2, 30)]
)
def test_correct_whole_numbers_pass(law, r):
    assert passes(law.rvs(N, random_state=r), logpmf=law.logpmf)


def test_wrong_numbers_fail(r):
    assert finding(r.normal(0.1, size=N), logpdf=stats.norm.logpdf)
    assert finding(r.beta(0.05, 0.06, N), logpdf=stats.beta(0.05, 0.05).logpdf)
    assert finding(r.poisson(4.2, N), logpmf=stats.poisson(4).logpmf)


def test_the_guards_of_a_cdf_apply(r):
    x = r.normal(size=N)
    x[:20] = 30
    assert "tail" in finding(x, logpdf=stats.norm.logpdf)


@pytest.mark.parametrize("factor", [0.5, 0.99, 1.01, 3])
def test_a_wrong_constant_of_numbers_is_named(factor, r):
    def logpdf(x):
        return stats.beta(0.05, 0.05).logpdf(x) + math.log(factor)

    x = r.beta(0.05, 0.05, N)
    text = finding(x, logpdf=logpdf)
    assert f"integrates to {factor}, not 1" in text
    # Where mass may be missing, that advice would hide the fault.
    assert ("normalized=False" in text) == (factor > 1)
    assert passes(x, logpdf=logpdf, normalized=False)


def squashed(mean, deviation):
    return lambda x: stats.norm.logpdf(np.arctanh(x), mean, deviation) - np.log((1 - x) * (1 + x))


def test_mass_that_floats_cannot_follow_is_extrapolated_or_refused(r):
    def drawn(*parameters, shape=N):
        return np.tanh(r.normal(*parameters, shape)).astype(np.float32)

    assert passes(drawn(0, 5), logpdf=squashed(0, 5))
    assert finding(drawn(0, 4), logpdf=squashed(0, 5))
    with pytest.raises(ValueError, match="cannot integrate"):
        check(drawn(0, 100), logpdf=squashed(0, 100))
    with pytest.raises(ValueError, match="too coarse"):
        check(drawn(13, 1), logpdf=squashed(13, 1))
    # Rows that round onto a pole are left out of both samples.
    rows = {"logpdf": lambda x: squashed(0, 3)(x).sum(-1), "normalized": False}
    assert passes(drawn(0, 3, shape=(N, 2)), **rows)


def test_a_tail_that_bends_up_is_refused_with_no_constant(r):
    def logpdf(x):
        return stats.cauchy.logpdf(np.arctanh(x)) - np.log((1 - x) * (1 + x))

    with pytest.raises(ValueError, match="cannot integrate"):
        check(np.tanh(r.standard_cauchy(N)), logpdf=logpdf, normalized=False)
    assert passes(np.tanh(r.normal(0, 5, N)), logpdf=squashed(0, 5), normalized=False)


def test_a_wrong_constant_of_whole_numbers_is_named(r):
    text = finding(r.poisson(1, N), logpmf=lambda k: -special.gammaln(k + 1))
    assert "sums to 2.718, not 1" in text


@pytest.mark.parametrize("far", [9, 300, 1e5])
def test_a_missed_mode_is_caught_with_no_constant(far, r):
    def logpdf(x):
        return np.logaddexp(-(x**2) / 2, -((x - far) ** 2) * 50)

    assert finding(r.normal(size=N), logpdf=logpdf, normalized=False)


@pytest.mark.parametrize("normalized", [True, False])
def test_a_missed_tail_is_caught(normalized, r):
    x = stats.truncnorm(-np.inf, 1.8).rvs(N, random_state=r)
    assert finding(x, logpdf=stats.norm.logpdf, normalized=normalized)


def test_a_formula_need_not_vanish_outside_its_support(r):
    assert passes(r.exponential(size=N), logpdf=lambda x: -x)
    assert passes(r.beta(2, 1, N), logpdf=lambda x: math.log(2 * x))
    assert passes(r.vonmises(3, 1, N), logpdf=stats.vonmises(1, 3).logpdf)
    assert passes(r.exponential(size=(N, 2)), logpdf=lambda x: -x.sum(-1))
    assert finding(r.exponential(size=N) + 0.02, logpdf=lambda x: -x)
    text = finding(r.exponential(size=N), logpdf=lambda x: -x, normalized=False)
    assert "must give -inf outside its support" in text


def test_a_factorial_is_not_asked_of_huge_numbers(r):
    def logpmf(k):
        if k > 10_000:
            pytest.fail(f"asked at {k}")
        return math.log(3**k / math.factorial(k)) - 3

    assert passes(r.poisson(3, N), logpmf=logpmf)


def test_samples_far_from_the_density_are_not_blamed_on_its_constant(r):
    assert "gap 1 " in finding(r.normal(1000, size=N), logpdf=stats.norm.logpdf)


def test_a_table_whose_indices_wrap_around(r):
    logs = np.log([1.0, 3, 4])
    x = r.choice(3, N, p=[1 / 8, 3 / 8, 4 / 8])
    assert passes(x, logpmf=lambda k: logs[k] - math.log(8))
    assert passes(x, logpmf=lambda k: logs[k], normalized=False, support=range(3))


def test_a_value_for_each_column_tests_each_column(r):
    law = stats.norm([0, 5], [1, 2])
    assert passes(law.rvs((N, 2), random_state=r), logpdf=law.logpdf)
    assert "column 1" in finding(r.normal([0, 5.3], [1, 2], (N, 2)), logpdf=law.logpdf)


@pytest.mark.parametrize("shape", [(N,), (N, 2)])
@pytest.mark.parametrize(("value", "words"), [(-np.inf, "density is zero"), (np.nan, "is NaN")])
def test_one_sample_that_is_ruled_out_fails(shape, value, words, r):
    x = r.random(shape)
    x[7] = 1.5

    def logpdf(x):
        logs = np.where((x >= 0) & (x <= 1), 0, value)
        return logs.sum(-1) if shape[1:] else logs

    with pytest.raises(ValueError, match=f"1 of 20,000 samples are outside the support.*{words}"):
        check(x, logpdf=logpdf)


def test_rounding_onto_the_end_of_the_support_is_no_fault(r):
    x = r.random((N, 2), np.float32)
    x[3] = 0, 1
    assert passes(x, logpdf=lambda x: np.where((x > 0) & (x < 1), 0, -np.inf).sum(-1))


def test_fractions_are_no_whole_numbers(r):
    for shape, logpmf in ((N, lambda k: -k), ((N, 2), lambda k: -k.sum(-1))):
        with pytest.raises(ValueError, match="outside the support"):
            check(r.exponential(size=shape), logpmf=logpmf)


CORRECT_ROWS = {
    "normal": lambda r: (r.normal(size=(N, 3)) @ FACTOR.T, NORMAL.logpdf),
    "heavy tails": lambda r: (r.standard_cauchy((N, 2)), lambda x: stats.cauchy.logpdf(x).sum(-1)),
    "poles": lambda r: (r.gamma(0.05, size=(N, 2)), lambda x: stats.gamma.logpdf(x, 0.05).sum(-1)),
    "simplex": lambda r: (r.dirichlet([1, 2, 3], N), stats.dirichlet([1, 2, 3]).logpdf),
    "sphere": lambda r: (
        stats.vonmises_fisher([0, 0.6, 0.8], 2).rvs(N, random_state=r),
        stats.vonmises_fisher([0, 0.6, 0.8], 2).logpdf,
    ),
    "matrices": lambda r: (
        stats.wishart(4, np.eye(2)).rvs(1000, random_state=r),
        stats.wishart(4, np.eye(2)).logpdf,
    ),
}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", CORRECT_ROWS)
def test_correct_rows_pass(name, dtype, r):
    x, logpdf = CORRECT_ROWS[name](r)
    assert passes(x.astype(dtype), logpdf=logpdf)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_sparse_simplex_is_judged(dtype, r):
    # Nearly every row is a corner, where the density cannot even be asked.
    claim = {"logpdf": dirichlet(0.001, 0.001, 0.001), "support": "simplex"}
    assert passes(r.dirichlet([0.001] * 3, N).astype(dtype), **claim)
    assert finding(r.dirichlet([0.0013, 0.001, 0.001], N).astype(dtype), **claim)


def normals(x):
    return -(x**2).sum(-1) / 2


def flat(x):
    return 0.0 * x.sum(-1)


def ball(x):
    return np.where((x**2).sum(-1) <= 1, 0, -np.inf)


def directions(x):
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def stuck_spins(x):
    return np.sign(x) ** [2, 1, 1]


SPINS = {"logpmf": flat, "support": {-1, 1}}
DEGENERATE = {
    "one draw repeated": (lambda x: 0 * x + x[0], {"logpdf": normals}),
    "a skipped coordinate": (lambda x: x * [1, 1, 0], {"logpdf": normals}),
    "directions as normals": (directions, {"logpdf": normals}),
    "directions as a ball": (directions, {"logpdf": ball}),
    "spins, undeclared": (stuck_spins, {"logpdf": flat}),
    "spins, declared": (stuck_spins, SPINS),
    "spins, with a tolerance": (stuck_spins, {**SPINS, "tolerance": 0.1}),
    "values far apart": (
        lambda x: 100 * stuck_spins(x),
        {"logpmf": lambda x: np.where(abs(x) == 100, 0, -np.inf).sum(-1)},
    ),
    "a mode, with a tolerance": (lambda x: x, {"logpdf": two_modes, "tolerance": 0.2}),
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_the_samples_do_not_choose_their_support(name, r):
    broken, claim = DEGENERATE[name]
    assert finding(broken(r.normal(size=(4000, 3))), **claim, normalized=False)


def test_a_declared_support_passes_its_own_samples(r):
    x = r.normal(size=(4000, 3))
    assert passes(directions(x), logpdf=flat, support="sphere", normalized=False)
    assert passes(np.sign(x), **SPINS, normalized=False)
    assert passes(np.sign(x[:, 0]) / 2, logpmf=lambda x: math.log(0.5), support={-0.5, 0.5})
    with pytest.raises(ValueError, match="outside the support"):
        check(2 * np.sign(x), **SPINS, normalized=False)


def test_a_failure_says_when_no_support_is_declared(r):
    x, logpdf = r.dirichlet([2, 2, 3], 4000), dirichlet(2, 2, 2)
    assert "support=" in finding(x, logpdf=logpdf)
    assert "support=" not in finding(x, logpdf=logpdf, support="simplex")


def wishart(x, df):
    constant = df * math.log(2) + special.multigammaln(df / 2, 2)
    return (df - 3) / 2 * np.linalg.slogdet(x)[1] - np.einsum("...ii", x) / 2 - constant


def rows_of_zeros(a, n, rng):
    return rng.dirichlet([a] * 3, n) * (a > 0.2)


def rank_one(df, n, rng):
    x = rng.normal(size=(n, 2, df))
    return x @ x.swapaxes(1, 2) if df < 64 else df * x[..., :1] @ x[..., :1].swapaxes(1, 2)


@pytest.mark.parametrize("normalized", [True, False])
def test_a_search_does_not_set_gross_faults_aside(normalized):
    marker = {"effect": 0.2, "normalized": normalized}
    simplex = {"logpdf": lambda x, a: dirichlet(a, a, a)(x), "support": "simplex", **marker}
    assert search(rows_of_zeros, over={"a": [1.0, 0.1]}, **simplex).pvalue == 0
    matrices = {"logpdf": wishart, "support": "positive definite", **marker}
    assert search(rank_one, over={"df": [8, 64]}, **matrices).pvalue == 0
    assert search(rank_one, over={"df": [8, 32]}, **matrices).pvalue > 1e-3


@pytest.mark.parametrize("effect", [0.26, 0.5])
def test_rows_are_drawn_again_if_the_first_few_all_went_to_the_pilot(effect):
    sizes = []

    def sampler(a, n, rng):
        sizes.append(n)
        return NORMAL.rvs(n, random_state=rng)

    found = search(sampler, alpha=0.05, over={"a": [1]}, logpdf=NORMAL.logpdf, effect=effect)
    assert found.pvalue > 1e-3
    assert sizes[0] <= 60 and 400 <= sizes[-1] < 10_000


def test_rows_take_little_memory(r):
    x = r.normal(size=(500_000, 2))
    tracemalloc.start()
    check(x, logpdf=lambda x: -(x**2).sum(-1) / 2 - math.log(2 * math.pi))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 11.5 * x.nbytes


@pytest.mark.parametrize("count", [1, 4000])
@pytest.mark.parametrize("claim", [{"logpdf": NORMAL.logpdf}, {"dist": NORMAL}])
def test_no_tolerance_covers_infinite_rows(claim, count, r):
    x = NORMAL.rvs(4000, random_state=r)
    x[:count] = np.inf
    with pytest.raises(ValueError, match=f"{count:,} of 4,000 samples are outside the support"):
        check(x, **claim, tolerance=0.05)


def test_too_many_dimensions_are_refused_before_any_draw(suite):
    result = suite.write(
        """
        @familywise(logpdf=lambda x: -(x**2).sum(-1), dim=1000)
        def test_wide(n):
            raise SystemError
        """
    ).run()
    assert result.ret
    assert "no power in 1,000 dimensions" in result.text
    assert "SystemError" not in result.text


def test_wrong_rows_fail(r):
    assert "gap" in finding(r.normal(size=(N, 3)) @ FACTOR, logpdf=NORMAL.logpdf)
    assert finding(r.dirichlet([2.3, 2, 2], N), logpdf=dirichlet(2, 2, 2), support="simplex")
    assert finding(
        np.repeat(r.normal(size=(N, 1)), 2, 1),
        logpdf=lambda x: -(x**2).sum(-1) / 2,
        normalized=False,
    )


@pytest.mark.parametrize("log_factor", [-0.05, 0.05, 2000])
def test_a_wrong_constant_of_rows_is_named(log_factor, r):
    x = NORMAL.rvs(N, random_state=r)
    claim = {"logpdf": lambda x: NORMAL.logpdf(x) + log_factor}
    assert "not 1: its constant or the sampler is wrong" in finding(x, **claim)
    assert passes(x, **claim, normalized=False)


def test_rows_that_miss_a_mode_fail_with_no_constant(r):
    x = r.normal(size=(N, 2))
    assert finding(x, logpdf=two_modes, normalized=False)
    assert passes(x + 9 * r.integers(2, size=(N, 1)), logpdf=two_modes, normalized=False)


def test_a_far_and_narrow_mode_is_found_in_several_dimensions(r):
    def logpdf(x):
        far = -((x - [30, 0, 0, 0, 0]) ** 2).sum(-1) * 2 + math.log(2**5 / 20)
        return np.logaddexp(-(x**2).sum(-1) / 2, far)

    assert finding(r.normal(size=(N, 5)), logpdf=logpdf, normalized=False)


def test_a_few_wild_rows_fail(r):
    x = NORMAL.rvs(N, random_state=r)
    x[:80] *= 15
    assert "goes where the density has little mass" in finding(
        r.permutation(x), logpdf=NORMAL.logpdf
    )


def test_rows_of_whole_numbers(r):
    law = stats.multinomial(10, [0.2, 0.3, 0.5])
    assert passes(law.rvs(N, random_state=r), logpmf=law.logpmf)
    assert finding(r.multinomial(10, [0.22, 0.28, 0.5], N), logpmf=law.logpmf)
    assert "sums to about" in finding(
        law.rvs(N, random_state=r), logpmf=lambda k: law.logpmf(k) + 0.1
    )


def test_with_no_power_the_test_fails_and_says_so(r):
    def logpdf(x):
        return stats.norm.logpdf(x).sum(-1)

    with pytest.raises(ValueError, match="no power in 1,000 dimensions"):
        check(r.normal(size=(500, 1000)), logpdf=logpdf)
    with pytest.raises(ValueError, match="has no power here"):
        check(r.normal(size=(500, 150)), logpdf=logpdf)


@pytest.mark.parametrize("shape", [(100_000,), (60_000, 2)])
def test_a_tolerance_passes_what_is_within_it(shape, r):
    def logpdf(x):
        return stats.norm.logpdf(x).sum(-1) if shape[1:] else stats.norm.logpdf(x)

    shift = np.array([1, 0])[: len(shape)]
    # A shift of 0.075 is a CDF gap of 0.03.
    near, far = (r.normal(by * shift, size=shape) for by in (0.075, 0.2))
    assert finding(near, logpdf=logpdf)
    assert passes(near, logpdf=logpdf, tolerance=0.03)
    assert finding(far, logpdf=logpdf, tolerance=0.03)


def test_rows_have_their_stated_power():
    # The first coordinate's CDF is 0.08 too low at its median.
    shift = [2 * special.ndtri(0.54), 0]
    marker = {"logpdf": lambda x: stats.norm.logpdf(x).sum(-1), "effect": 0.08}
    simulation = Simulation(marker, alpha=1e-4, sizing="bonferroni")
    assert simulation.rejections(lambda n, rng: rng.normal(shift, size=(n, 2)), 20) >= 16


def test_a_marker_takes_parameters_fixtures_and_chains(suite):
    result = suite.write(
        """
        from scipy import signal

        @pytest.fixture
        def scale():
            return 2.0

        def target(x, centre, scale):
            return -((x - centre) ** 2).sum(-1) / (2 * scale**2)

        @pytest.mark.parametrize("centre", [0, 1])
        @pytest.mark.familywise(logpdf=target, normalized=False, chains=4, effect=0.1)
        def test_chain(centre, scale, n, rng):
            steps = rng.normal(0, scale * 0.75**0.5, (4, n + 50, 2))
            return signal.lfilter([1], [1, -0.5], steps, axis=1)[:, 50:]
        """
    ).run("--familywise-alpha=1e-6")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["FAILED*test_chain?1?*"])


@pytest.mark.parametrize("name", ["logpdf", "cdf"])
@pytest.mark.parametrize("calls", [0, 1, 8, 12])
# pytest-timeout stops a test as pytest.fail does.
@pytest.mark.parametrize("stop", [pytest.exit, pytest.fail])
def test_pytests_own_exceptions_are_not_swallowed(stop, name, calls, r):
    made = []

    def function(x):
        made.append(x)
        if len(made) == calls + 1:
            stop("stop")
        return getattr(stats.norm, name)(x)

    with pytest.raises(stop.Exception):
        str(check(r.normal(size=500), **{name: function}))


def test_no_library_is_imported():
    script = (
        "import sys, numpy, pytest_familywise as p;"
        "p.check(numpy.linspace(0, 1, 500), logpdf=lambda x: 0.0);"
        "print({'torch', 'jax', 'numpyro'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_poor_overlap_asks_for_more_rows():
    def logpdf(x):
        return stats.norm.logpdf(x).sum(-1)

    def test(n, rng):
        sizes.append(n)
        return rng.normal(size=(n, 40))

    sizes = []
    marker = {"logpdf": logpdf, "effect": 0.15, "dim": 40}
    assert not Simulation(marker, sizing="bonferroni").rejections(test, 1)
    assert sizes[-1] > 1.3 * sizes[0]


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        ({"logpdf": stats.norm()}, "give the distribution as dist="),
        ({"logpdf": 3}, "must be a function of x"),
        ({"logpdf": abs, "logpmf": abs}, "keep one"),
        ({"logpdf": abs, "dist": stats.norm()}, "keep one"),
        ({"logpdf": stats.poisson(1).logpmf}, "write logpmf= in its place"),
        ({"logpdf": abs, "test": "chisquare"}, "remove test="),
        ({"logpdf": abs, "normalized": "no"}, "True or False"),
        ({"logpdf": lambda x: 1 / 0}, "raised ZeroDivisionError"),
        ({"logpdf": lambda x: None}, "returned None"),
        ({"logpdf": lambda x: [x, x]}, "one number for each sample"),
        ({"logpdf": abs, "support": (0, 1)}, "a set or range"),
        ({"logpmf": abs, "support": "simplex"}, "a set or range"),
        ({"logpdf": abs, "support": "sphere"}, "does not fit"),
        ({"logpdf": lambda x, a: x}, "asks for 'a'"),
    ],
)
def test_bad_claims_are_refused(claim, words, r):
    with pytest.raises(ValueError, match=words):
        check(r.normal(size=500), **claim)
