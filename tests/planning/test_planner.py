"""Seeded simulations of the error rate, the power and the cost."""

import numpy as np
import pytest
from scipy import stats

from tests.benchmark.simulation import KINDS, broken, error_rates, healthy
from tests.simulation import Simulation

SIZINGS = ["holm", "bonferroni", "sequential"]


def at_least(measured, target):
    value, error = measured
    return value + 3 * error >= target


@pytest.mark.parametrize("sizing", SIZINGS)
def test_family_wise_error_rate(sizing):
    fresh, identical = error_rates(sizing, 2000)
    assert fresh[0] - 3 * fresh[1] <= 0.05
    assert identical[0] == pytest.approx(1 - (1 - 0.05 / 20) ** 20, abs=3 * identical[1])


def shifted(test, two_sample=False):
    if two_sample:
        return lambda n, rng: test(rng.normal(0.5, size=n), rng.normal(size=n))
    return lambda n, rng: test(rng.normal(0.5, size=n), 0)


def passes(condition):
    assert condition


BUGS = {
    **{name: (marker, broken(test)) for name, (marker, test) in KINDS.items()},
    "t": ({"test": "t", "effect": 0.5}, shifted(stats.ttest_1samp)),
    "t, two samples": (
        {"test": "t", "effect": 0.5, "two_sample": True},
        shifted(stats.ttest_ind, True),
    ),
    "ks, two samples": (
        {"test": "ks", "effect": 2 * stats.norm.cdf(0.25) - 1, "two_sample": True},
        shifted(stats.ks_2samp, True),
    ),
    "rate": (
        {"test": "rate", "rate": 0.95, "effect": 0.05},
        lambda rng: passes(rng.random() < 0.9),
    ),
    "mean": (
        {"test": "mean", "mean": 0.3, "bounds": (0, 1), "effect": 0.05},
        lambda n, rng: rng.random(n) < 0.35,
    ),
    "several checks": (
        {**KINDS["z"][0], "checks": 10},
        lambda n, rng: [broken(KINDS["z"][1])(n, rng), *[1.0] * 9],
    ),
}


@pytest.mark.parametrize("kind", BUGS)
@pytest.mark.parametrize(("sizing", "size", "alpha"), [("holm", 1, 0.05), ("sequential", 20, 1e-4)])
def test_each_kind_has_its_power(kind, sizing, size, alpha):
    marker, test = BUGS[kind]
    simulation = Simulation(marker, size, sizing=sizing, alpha=alpha)
    assert at_least(simulation.power(test, 200 if "ks" in kind else 500, size - 1), 0.8)


def test_the_ladder_leaves_the_last_test_the_power_that_the_plan_admits():
    marker, test = KINDS["z"]
    simulation = Simulation(marker, 100)
    power, error = simulation.power(broken(test), 4000, 99)
    assert power == pytest.approx(0.25, abs=3 * error)
    assert simulation.planned[99].plan.lone_power == pytest.approx(power, abs=3 * error)


@pytest.mark.parametrize(
    ("kind", "holm_cost", "share"), [("z", 183, 0.55), ("chisquare", 559, 0.6), ("ks", 3566, 0.45)]
)
def test_sequential_meets_its_sample_targets(kind, holm_cost, share):
    marker, test = KINDS[kind]
    holm = Simulation(marker, 100)
    assert np.mean([p.plan.expected for p in holm.planned]) == pytest.approx(holm_cost, abs=0.5)
    sequential = Simulation(marker, 100, sizing="sequential", alpha=1e-6)
    cost, error = sequential.mean_samples(healthy(test), 50)
    assert cost <= share * holm_cost
    assert cost == pytest.approx(sequential.planned[0].plan.expected, abs=4 * error)


@pytest.mark.parametrize("power", [0.8, 0.99, 0.999999])
def test_sequential_reaches_any_power_by_exact_calculation(power):
    plan = (
        Simulation(KINDS["z"][0], 100, sizing="sequential", alpha=1e-6, power=power).planned[0].plan
    )
    critical = stats.norm.isf(np.array([*plan.clear_above, 1e-8]) / 2)
    assert stats.norm.cdf(critical - 0.3 * np.sqrt(plan.sizes)).sum() <= 1 - power
    if power == 0.8:
        assert plan.sizes == (67, 180, 824)


def test_looks_that_save_nothing_are_dropped():
    assert len(Simulation(KINDS["z"][0], sizing="sequential", alpha=0.2).planned[0].plan.sizes) == 1


def sampler(dist):
    return lambda n, rng: dist.rvs(size=n, random_state=rng)


NAMED_BUGS = {
    "narrow": (stats.norm(), stats.norm(scale=0.95)),
    "shifted": (stats.norm(), stats.norm(0.2)),
    "heavy tails": (stats.norm(), stats.t(8)),
    "far off": (stats.expon(), stats.expon(scale=2)),
    "past the support": (stats.uniform(), stats.uniform(0, 1.02)),
    "poisson": (stats.poisson(3), stats.poisson(3.3)),
    "overdispersed": (stats.poisson(3), stats.nbinom(12, 0.8)),
    "rare success": (stats.bernoulli(0.01), stats.bernoulli(0.05)),
    "missing success": (stats.bernoulli(0.05), stats.bernoulli(0.005)),
    "coin": (stats.bernoulli(0.5), stats.bernoulli(0.7)),
    "discrete for continuous": (stats.norm(50, 5), stats.binom(100, 0.5)),
}


@pytest.mark.parametrize("name", NAMED_BUGS)
@pytest.mark.parametrize(("sizing", "alpha"), [("holm", 0.05), ("sequential", 1e-6)])
def test_detect_has_its_power(name, sizing, alpha):
    dist, bug = NAMED_BUGS[name]
    simulation = Simulation({"dist": dist, "detect": bug}, sizing=sizing, alpha=alpha)
    assert at_least(simulation.power(sampler(bug), 300), 0.8)


def test_detect_takes_the_cheaper_test_and_a_third_of_the_samples():
    marker = {"dist": stats.norm(), "detect": stats.norm(scale=0.95)}
    for sizing in SIZINGS:
        chosen, ks, chisquare = (
            Simulation({**marker, "test": test}, sizing=sizing, alpha=0.001).planned[0].plan
            for test in (None, "ks", "chisquare")
        )
        assert chosen.sizes == chisquare.sizes and chosen.expected <= ks.expected / 3


def test_a_list_of_bugs_is_sized_for_the_hardest():
    bugs = [stats.norm(0.1), stats.norm(scale=0.9)]
    simulation = Simulation({"dist": stats.norm(), "detect": bugs})
    for bug in bugs:
        assert at_least(simulation.power(sampler(bug), 300), 0.8)
