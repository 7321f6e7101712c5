"""The guards against what a CDF gap cannot see, through the real planner and loop."""

import numpy as np
import pytest
from scipy import special, stats

from tests.kinds.univariate.judging import NIGHTLY, judge
from tests.simulation import Simulation


def uniform(n, rng):
    return rng.random(n)


def normal(n, rng):
    return rng.normal(size=n)


def four_workers(n, rng):
    return np.repeat(rng.random((n // 40 + 1, 10)), 4, axis=0).ravel()[:n]


def leaky_ziggurat(n, rng):
    far = stats.norm.isf(rng.random(n) * stats.norm.sf(3.4426)) * rng.choice([-1, 1], n)
    return np.where(rng.random(n) < 1 / 128, far, rng.normal(size=n))


TOKENS = np.random.default_rng(0).permutation(32_000)
CHANCES = np.arange(1, 32_001) ** -1.5 / np.sum(np.arange(1, 32_001) ** -1.5)
VOCABULARY = dict(zip(TOKENS.tolist(), CHANCES.tolist(), strict=True))


def tokens(kept):
    chances = np.where(np.cumsum(CHANCES) <= kept, CHANCES, 0)
    return lambda n, rng: rng.choice(TOKENS, n, p=chances / chances.sum())


@pytest.mark.parametrize(
    ("marker", "broken", "correct", "headline"),
    [
        (
            {"dist": stats.uniform(), "effect": 0.01},
            four_workers,
            uniform,
            "seen 4 times",
        ),
        (
            {"cdf": lambda x: x, "effect": 0.01},
            four_workers,
            uniform,
            "seen 4 times",
        ),
        (
            {"dist": stats.norm(), "effect": 0.01},
            leaky_ziggurat,
            normal,
            "tail is too heavy",
        ),
        (
            {"cdf": special.ndtr, "effect": 0.01},
            leaky_ziggurat,
            normal,
            "tail is too heavy",
        ),
        (
            {"dist": VOCABULARY, "effect": 0.05},
            tokens(0.99),
            tokens(2),
            "least likely outcomes are too rare",
        ),
    ],
)
def test_faults_that_a_cdf_gap_misses(marker, broken, correct, headline):
    simulation = Simulation(marker, **NIGHTLY)
    assert simulation.rejections(broken, 5) == 5
    assert simulation.rejections(correct, 5) == 0
    assert headline in simulation.evidence(0, broken).finding["headline"]


@pytest.mark.parametrize(
    ("dist", "sampler"),
    [
        (stats.norm(), lambda n, rng: np.sort(rng.normal(size=n))),
        (stats.norm(), lambda n, rng: rng.normal(size=n).astype("e")),
        (stats.norm(), lambda n, rng: stats.norm.ppf((rng.integers(2**24, size=n) + 0.5) / 2**24)),
        (stats.uniform(), lambda n, rng: rng.integers(2**24, size=n) / 2**24),
        (stats.expon(), lambda n, rng: rng.exponential(size=n).round(2)),
    ],
)
def test_the_guards_leave_sorted_and_rounded_samples_alone(dist, sampler):
    assert Simulation({"dist": dist, "effect": 0.02}, **NIGHTLY).rejections(sampler, 20) == 0


@pytest.mark.parametrize("sizing", ["holm", "bonferroni", "sequential"])
@pytest.mark.parametrize("alpha", [0.05, 1e-6])
def test_the_guards_cost_under_one_percent_more_samples(sizing, alpha):
    guarded, plain = (
        Simulation({**marker, "effect": 0.01}, sizing=sizing, alpha=alpha).plans[0].expected
        for marker in ({"dist": stats.norm()}, {"test": "ks"})
    )
    assert plain <= guarded <= 1.01 * plain


@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_a_pooled_outcome_cannot_run_wild(test):
    dist = {0: 0.5, 1: 0.49} | dict.fromkeys(range(2, 102), 1e-4)
    evidence = judge([0] * 1000 + [1] * 980 + [7] * 20, dist=dist, test=test)
    assert evidence.pvalue < 1e-12
    assert "outcome 7 is too common: 20 observed, 0.2 expected" in evidence.finding["headline"]


def stratified(n, rng):
    return (np.arange(n) + rng.random(n)) / n


WEIGHTS = np.random.default_rng(0).dirichlet([9] * 500)
EVEN = {
    "a Latin hypercube": (stats.randint(0, 256), lambda u: np.floor(256 * u)),
    "few of each": (stats.randint(0, 30_000), lambda u: np.floor(30_000 * u)),
    "resampling": (dict(enumerate(WEIGHTS)), lambda u: np.searchsorted(WEIGHTS.cumsum(), u)),
    "float16": (stats.uniform(), lambda u: u.astype("e")),
    "rounded": (stats.norm(), lambda u: stats.norm.ppf(u).round(3)),
}


@pytest.mark.parametrize("name", EVEN)
def test_stratified_samples_are_not_copies(name):
    (dist, transform), rng = EVEN[name], np.random.default_rng(1)
    assert judge(transform(stratified(80_000, rng)), dist=dist).pvalue > 0.5
    for copies in (2, 4):
        samples = np.repeat(transform(rng.random(80_000 // copies)), copies)
        assert judge(samples, dist=dist).pvalue < 1e-9


def test_underflow_to_the_smallest_normal_float_is_allowed_for():
    """PyTorch's Gamma does this."""
    samples = np.random.default_rng(0).gamma(0.01, size=5000).astype("f")
    assert judge(np.maximum(samples, np.finfo("f").tiny), dist=stats.gamma(0.01)).pvalue > 0.01
