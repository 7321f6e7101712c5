"""Returned samples, through the real planner and loop."""

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.errors import Problem
from tests.kinds.univariate.judging import Bfloat16, judge, outcome
from tests.simulation import Simulation

# The guards have the rest of the level.
MAIN = 0.98


@pytest.mark.parametrize("n", [20, 1500, 9000])
@pytest.mark.parametrize("seed", range(4))
def test_ks_equals_scipy_on_continuous_samples(n, seed):
    samples = np.random.default_rng(seed).gamma(2.05, size=n)
    expected = stats.kstest(samples, stats.gamma(2).cdf).pvalue
    assert judge(samples, dist=stats.gamma(2)).pvalue == pytest.approx(
        min(1, expected / MAIN), rel=1e-9
    )


@pytest.mark.parametrize("seed", range(4))
def test_ks_on_atoms_equals_the_gap_found_by_brute_force(seed):
    samples = np.random.default_rng(seed).poisson(3.05, 9000)
    values = np.arange(40)
    gap = np.abs((samples[:, None] <= values).mean(axis=0) - stats.poisson.cdf(values, 3)).max()
    assert judge(samples, dist=stats.poisson(3)).pvalue == pytest.approx(
        stats.kstwo.sf(gap, 9000) / MAIN
    )


def test_a_mapping_gets_scipys_chisquare():
    samples = ["a"] * 45 + [("b", 1)] * 35 + [3] * 20
    expected = stats.chisquare([45, 35, 20], [50, 25, 25]).pvalue
    dist = {"a": 0.5, ("b", 1): 0.25, 3: 0.25, "never": 0}
    assert judge(samples, dist=dist).pvalue == pytest.approx(expected / MAIN)


def drawn(dist):
    return dist, lambda n, rng: dist.rvs(size=n, random_state=rng)


class SpikeAndSlab(stats.rv_continuous):
    def _cdf(self, x):
        return 0.3 * stats.norm.cdf(x) + 0.7 * (x >= 0)


class TwoSided(stats.rv_discrete):
    def _pmf(self, k):
        return np.tanh(0.5) * np.exp(-np.abs(k))


class Negative(stats.rv_discrete):
    def _pmf(self, k):
        return 0.5 ** (1 - k)


HUGE = 2**60
RANKS = np.arange(1, 10**5 + 1) ** -0.8
CORRECT = {
    "inexact shift": (stats.poisson(3, loc=0.1), lambda n, rng: rng.poisson(3, n) + 0.1),
    "inexact shift in float32": (
        stats.poisson(3, loc=-2.9),
        lambda n, rng: rng.poisson(3, n).astype("f") - np.float32(2.9),
    ),
    "endless both ways": (TwoSided(a=-np.inf), drawn(stats.dlaplace(1))[1]),
    "endless downwards": (Negative(a=-np.inf, b=0), lambda n, rng: 1 - rng.geometric(0.5, n)),
    "slow in SciPy": (
        stats.zipfian(0.8, 10**5),
        lambda n, rng: 1 + rng.choice(10**5, n, p=RANKS / RANKS.sum()),
    ),
    "no quantile formula": (
        stats.skellam(3, 9),
        lambda n, rng: rng.poisson(3, n) - rng.poisson(9, n),
    ),
    "huge integers": (
        stats.randint(HUGE, HUGE + 6),
        lambda n, rng: rng.integers(HUGE, HUGE + 6, n),
    ),
    "huge shift": (stats.poisson(3, loc=-HUGE), lambda n, rng: rng.poisson(3, n) - HUGE),
    "all of uint64": (
        stats.randint(0, 2.0**64),
        lambda n, rng: rng.integers(2**64, size=n, dtype="u8"),
    ),
    "counts past float32": (stats.poisson(1e8), lambda n, rng: rng.poisson(1e8, n).astype("f")),
    "70% at 0": (SpikeAndSlab(), lambda n, rng: rng.normal(size=n) * (rng.random(n) < 0.3)),
    "70% underflows": drawn(stats.dgamma(5e-4)),
    "poisson": drawn(stats.poisson(3)),
    "shifted lattice": (stats.poisson(3, loc=0.5), lambda n, rng: rng.poisson(3, n) + 0.5),
    "wide lattice": drawn(stats.randint(0, 2**31)),
    "two-sided lattice": drawn(stats.dlaplace(1)),
    "hypergeometric": drawn(stats.hypergeom(30, 12, 9)),
    "no CDF formula": (stats.zipf(1.5), lambda n, rng: rng.zipf(1.5, n)),
    "listed values": drawn(stats.rv_discrete(values=([-1.5, 0, 7], [0.2, 0.3, 0.5]))),
    "unfrozen": drawn(stats.norm),
    "underflow to 0": (stats.gamma(0.003), lambda n, rng: rng.gamma(0.003, size=n)),
    "underflow in the CDF": (stats.chi2(0.003), lambda n, rng: rng.chisquare(0.003, n)),
    "overflow": (stats.lomax(0.008), lambda n, rng: rng.pareto(0.008, n)),
    "rounding to 1": (stats.beta(0.05, 0.05), lambda n, rng: rng.beta(0.05, 0.05, n)),
    "coarse float32": (stats.norm(3e4), lambda n, rng: rng.normal(3e4, size=n).astype("f")),
    "float16 at the edge": (
        stats.uniform(0.1, 0.2),
        lambda n, rng: rng.uniform(0.1, 0.3, n).astype("e"),
    ),
    "float32 outcomes": (
        {0.1: 0.5, 0.7: 0.5},
        lambda n, rng: rng.choice([0.1, 0.7], n).astype("f"),
    ),
    "bools": ({True: 0.3, False: 0.7}, lambda n, rng: (rng.random(n) < 0.3).tolist()),
    "one outcome": ({1: 1.0, 0: 0.0}, lambda n, rng: np.ones(n)),
}
if hasattr(stats, "Normal"):
    CORRECT["newer"] = (2 * stats.Normal() + 1, lambda n, rng: rng.normal(1, 2, n))
if hasattr(stats, "Binomial"):
    CORRECT["newer, discrete"] = (
        stats.Binomial(n=9, p=0.3),
        lambda n, rng: rng.binomial(9, 0.3, n),
    )


@pytest.mark.parametrize("name", CORRECT)
@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_correct_samplers_are_rejected_no_more_than_alpha(name, test):
    dist, sampler = CORRECT[name]
    simulation = Simulation({"dist": dist, "effect": 0.05, "test": test})
    assert simulation.power(sampler, 60)[0] <= stats.binom.isf(1e-3, 60, 0.05) / 60


@pytest.mark.parametrize("name", sorted(CORRECT.keys() - {"one outcome"}))
@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_the_larger_of_two_draws_is_caught_and_explained(name, test):
    dist, sampler = CORRECT[name]
    simulation = Simulation({"dist": dist, "effect": 0.05, "test": test})
    evidence = simulation.evidence(0, lambda n, rng: np.maximum(sampler(n, rng), sampler(n, rng)))
    assert evidence.pvalue < 1e-9
    assert sum(row[1] for row in evidence.finding["series"]) == evidence.looks[-1][0]


@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_coarse_floats_cost_power_with_a_warning_but_raise_no_false_alarm(test):
    simulation = Simulation({"dist": stats.norm(100, 0.3), "effect": 0.1, "test": test})
    rate, _ = simulation.power(lambda n, rng: rng.normal(100, 0.3, n).astype("e"), 300)
    assert "less power than planned" in simulation.warnings[0]
    assert rate <= stats.binom.isf(1e-3, 300, 0.05) / 300


def test_rounding_never_leaves_a_cell_too_rare_to_trust():
    samples = np.full(2000, 1000, "e")
    with pytest.raises(Problem, match="too coarse"):
        judge(samples, dist=stats.norm(1000, 0.052), test="chi2")


def test_float16_underflow_hides_nothing():
    assert judge(np.zeros(100, "e"), dist=stats.expon(scale=5e-6)).pvalue < 1e-9


def test_a_pile_below_which_samples_are_missing_is_located():
    samples = np.maximum(stats.norm(1e9).ppf(np.arange(0.5, 9000) / 9000), 1e9 - 1.5)
    finding = judge(samples, dist=stats.norm(1e9)).finding
    assert "at x=999999998.5: 0.00% of the samples are below it" in finding["headline"]
    assert finding["curve"]["largest"] == pytest.approx((0.0668, -0.0668), abs=1e-4)
    assert finding["curve"]["largest"] in finding["curve"]["points"]


@pytest.mark.parametrize(
    "name", ["70% at 0", "70% underflows", "underflow to 0", "rounding to 1", "counts past float32"]
)
def test_a_pile_that_no_float_could_split_gets_no_warning(name):
    dist, sampler = CORRECT[name]
    assert outcome(sampler, dist=dist, effect=0.05) == (True, "")


@pytest.mark.parametrize("test", ["ks", "chisquare"])
@pytest.mark.parametrize("dist", [stats.norm(), stats.uniform(), stats.poisson(200)])
def test_bfloat16_passes_and_a_fault_in_it_is_caught(dist, test):
    def sampler(power):
        return lambda n, rng: Bfloat16(dist.ppf(rng.random(n) ** power))

    simulation = Simulation({"dist": dist, "effect": 0.05, "test": test}, alpha=1e-4)
    assert simulation.rejections(sampler(1), 10) == 0
    assert simulation.rejections(sampler(1.3), 3) == 3


def test_integers_that_their_floats_round_are_not_blamed():
    passes, warning = outcome(
        lambda n, rng: Bfloat16(rng.poisson(1000, n)), dist=stats.poisson(1000), effect=0.05
    )
    assert passes and "too coarse" in warning


def moved_up(values, below):
    return np.where(
        values == np.nextafter(values.dtype.type(below), values.dtype.type(0)), below, values
    )


@pytest.mark.parametrize(
    ("dist", "effect", "sampler", "warning"),
    [
        (stats.zipf(1.25), 0.005, lambda n, rng: np.minimum(rng.zipf(1.25, n), 2**21), "2.72%"),
        (
            stats.beta(2, 0.2),
            0.05,
            lambda n, rng: moved_up(rng.beta(2, 0.2, n).astype("e"), 1),
            "coarse",
        ),
        (
            stats.beta(2, 0.1),
            0.02,
            lambda n, rng: moved_up(rng.beta(2, 0.1, n).astype("f"), 1),
            "coarse",
        ),
        (stats.beta(2, 0.05), 0.005, lambda n, rng: moved_up(rng.beta(2, 0.05, n), 1), "coarse"),
        (
            stats.gamma(0.02),
            0.03,
            lambda n, rng: np.maximum(rng.gamma(0.02, size=n).astype("f"), np.float32(1e-38)),
            "coarse",
        ),
    ],
)
def test_an_allowance_that_can_hide_the_effect_is_warned_of(dist, effect, sampler, warning):
    assert warning in outcome(sampler, dist=dist, effect=effect)[1]
