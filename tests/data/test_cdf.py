import math

import numpy as np
import pytest
from scipy import special, stats

from pytest_familywise.errors import Problem
from tests.judging import KS, judge, larger_of_two, passes

SAMPLES = np.random.default_rng(0).random(500) ** 1.9


@pytest.mark.parametrize(
    "cdf",
    [
        lambda x: x**0.5,
        math.sqrt,
        np.sqrt,
        lambda x: 0 if x < 0 else min(x**0.5, 1),
        lambda x, root=2: x ** (1 / root),
        stats.beta(0.5, 1).cdf,
    ],
)
def test_any_function_gets_scipys_ks(cdf):
    samples = np.append(SAMPLES, [0, 1])
    assert judge(samples, cdf=cdf).pvalue == pytest.approx(
        stats.kstest(samples, np.sqrt).pvalue / KS
    )


@pytest.mark.parametrize(
    ("cdf", "sampler"),
    [
        (lambda x: x**2, lambda n, rng: np.sqrt(rng.random(n)).astype("e")),
        (lambda x: (x - 0.1) / 0.2, lambda n, rng: rng.uniform(0.1, 0.3, n).astype("e")),
        (lambda x: 1 - 0.7 ** np.floor(x), lambda n, rng: rng.geometric(0.3, n)),
        (stats.hypergeom(30, 12, 9).cdf, lambda n, rng: rng.hypergeometric(12, 18, 9, n)),
        (lambda x: special.ndtr(x) * (x >= 0), lambda n, rng: np.maximum(rng.normal(size=n), 0)),
        (
            lambda x: np.where(x < 0.3, x, 1),
            lambda n, rng: np.minimum(rng.random(n), 0.3).astype("f"),
        ),
        (lambda x: special.ndtr(x.astype("f")), lambda n, rng: rng.normal(size=n)),
    ],
)
def test_a_correct_sampler_passes_and_the_larger_of_two_draws_fails(cdf, sampler):
    assert passes(sampler, cdf=cdf, effect=0.02)
    assert not passes(larger_of_two(sampler), cdf=cdf, effect=0.02)


@pytest.mark.parametrize("constant", [0, 0.5, 1])
def test_constant_samples_are_rejected(constant):
    assert judge([constant] * 100, cdf=lambda x: x**0.5).pvalue < 1e-9


@pytest.mark.parametrize(
    ("samples", "cdf", "message"),
    [
        (np.append(SAMPLES, 1.1), lambda x: x**2, "gives 1.21 at the sample 1.1"),
        (np.append(SAMPLES, -0.1), np.sqrt, "gives nan at the sample -0.1"),
        (np.append(SAMPLES, -0.5), lambda x: x**2, "smaller samples are outside the support"),
        (np.append(SAMPLES, np.inf), special.ndtr, "outside the support.* inf"),
        (SAMPLES, stats.norm.pdf, "falls to"),
        (SAMPLES, lambda x: np.nan * x, "no probability"),
        (np.append(SAMPLES, -0.1), math.sqrt, "raised ValueError.* asked from -0.1 to"),
        (SAMPLES, lambda x: stats.norm([0, 5]).cdf(x), r"of shape \(500,\).*returned shape \(2,\)"),
        (SAMPLES, lambda x: None, "it returned None"),
        (SAMPLES, lambda x: x.absent, "it raised AttributeError"),
        (SAMPLES, lambda x, k: x**k, "asks for 'k'"),
        (SAMPLES, lambda: 0, "must take x"),
        (SAMPLES, 0.5, "must be a function of x"),
        (SAMPLES, stats.norm(), "give a distribution as dist="),
    ],
)
def test_what_is_no_cdf_of_the_samples_is_refused(samples, cdf, message):
    with pytest.raises(Problem, match=message):
        judge(samples, cdf=cdf)


def test_a_jump_at_the_smallest_sample_needs_the_cdf_below_it():
    rng = np.random.default_rng(0)
    samples = rng.exponential(size=500) * (rng.random(500) < 0.3)
    assert judge(samples, cdf=lambda x: (x >= 0) * (1 - 0.3 * np.exp(-x))).pvalue > 0.05
    finding = judge(samples, cdf=lambda x: 1 - 0.3 * np.exp(-x)).finding
    assert "at x=0" in finding["headline"]


@pytest.mark.parametrize(
    ("cdf", "sampler"),
    [
        (lambda x: np.floor(x + 1) / 6, lambda n, rng: rng.integers(6, size=n)),
        (lambda x: np.floor(2 * x + 1) / 6, lambda n, rng: rng.integers(6, size=n) / 2),
        (lambda x: stats.geom.cdf(x, 0.3, loc=-1), lambda n, rng: rng.geometric(0.3, n) - 1),
        (lambda x: stats.poisson.cdf(x.astype("f4"), 3), lambda n, rng: rng.poisson(3, n)),
    ],
)
def test_a_jump_is_seen_although_the_function_rounds_its_x(cdf, sampler):
    assert passes(sampler, cdf=cdf, effect=0.02)
    first, second = (sampler(5000, np.random.default_rng(seed)) for seed in (0, 1))
    assert judge(np.maximum(first, second), cdf=cdf).pvalue < 1e-9


def strict_gamma(error):
    def cdf(x):
        if np.any(np.asarray(x) < 0):
            raise error("outside the support")
        return special.gammainc(0.04, x)

    return cdf


def clamped_gamma(n, rng):
    """PyTorch keeps its draws from underflowing."""
    return np.maximum(rng.gamma(0.04, size=n).astype("f"), np.finfo("f").tiny)


@pytest.mark.parametrize("error", [ValueError, AssertionError])
@pytest.mark.parametrize(
    "sampler", [clamped_gamma, lambda n, rng: rng.gamma(0.04, size=n).astype("f")]
)
def test_a_function_may_raise_outside_its_support(sampler, error):
    assert passes(sampler, cdf=strict_gamma(error))
    assert not passes(larger_of_two(sampler), cdf=strict_gamma(error))


def test_a_pile_on_the_smallest_sample_is_caught_where_the_function_is_sound_below_it():
    assert not passes(lambda n, rng: np.maximum(rng.normal(size=n), 0), cdf=special.ndtr)


def test_an_error_among_the_samples_is_not_swallowed():
    def cdf(x):
        if np.any((x > 0.7) & (x < 0.8)):
            raise ValueError("no formula here")
        return np.sqrt(x)

    with pytest.raises(Problem, match="the cdf= function raised ValueError: no formula here"):
        judge(SAMPLES, cdf=cdf)


def test_a_function_that_works_in_float32_is_not_held_to_float64():
    def cdf(x):
        return special.gammainc(np.float32(0.02), x.astype("f"))

    assert passes(lambda n, rng: rng.gamma(0.02, size=n), cdf=cdf)
    assert not passes(lambda n, rng: rng.gamma(0.022, size=n), cdf=cdf)


@pytest.mark.parametrize(
    ("law", "shape"),
    [(stats.norm([0, 5], [1, 2]), (2,)), (stats.expon([[0], [5]], [1, 2, 3]), (2, 3))],
)
def test_a_function_with_array_parameters_works_as_the_same_dist_does(law, shape):
    samples = law.rvs((2000, *shape), random_state=0)
    samples[..., -1] += 0.4
    expected, found = judge(samples, dist=law), judge(samples, cdf=lambda x: law.cdf(x))
    assert found.pvalue == pytest.approx(expected.pvalue, abs=0) and found.pvalue < 1e-3
    assert found.finding["headline"][:30] == expected.finding["headline"][:30]


def test_the_method_of_a_broken_distribution_is_blamed_on_cdf():
    class Broken(stats.rv_continuous):
        def _cdf(self, x):
            raise KeyError("table")

    with pytest.raises(Problem, match="the cdf method of cdf= raised KeyError"):
        judge(SAMPLES, cdf=Broken()().cdf)


def test_a_stepped_function_gets_a_chart_of_its_steps():
    samples = np.random.default_rng(0).geometric(0.4, 2000)
    series = judge(samples, cdf=lambda x: 1 - 0.7 ** np.floor(x)).finding["series"]
    assert series[0][1:3] == pytest.approx((np.sum(samples == 1), 600))


@pytest.mark.parametrize("cdf", [lambda x: x, lambda x: math.exp(math.log(x)), np.abs])
def test_a_tolerance_covers_samples_outside_the_support(cdf):
    def wider(by):
        return lambda n, rng: rng.uniform(-by, 1 + by, n)

    assert passes(wider(0.009), cdf=cdf, tolerance=0.01, effect=0.03)
    assert not passes(wider(0.05), cdf=cdf, tolerance=0.01, effect=0.03)
