"""Seeded simulations of the error rate, the power and the cost."""

import numpy as np
import pytest
from scipy import special, stats

from tests.benchmark.simulation import KINDS, broken, healthy
from tests.simulation import Simulation

SIZINGS = ["holm", "bonferroni", "sequential"]


# Below this a simulated power of 0.8 is a fault. The runs are seeded.
LEAST_POWER = 0.785


def even_points(dimensions):
    """Spread more evenly than random ones, so that a share of them is off by about 0.002."""
    return stats.qmc.Sobol(dimensions, seed=0).random(2048)


@pytest.mark.parametrize("sizing", SIZINGS)
def test_family_wise_error_rate(sizing):
    """Each test gives one p-value at every look, which is the worst case."""
    simulation = Simulation(KINDS["z"][0], 4, sizing=sizing)
    red = [
        simulation.rejects({at: lambda n, rng, p=p: p for at, p in enumerate(pvalues)})
        for pvalues in even_points(4)
    ]
    assert np.mean(red) == pytest.approx(1 - (1 - 0.05 / 4) ** 4, abs=0.002)


def z_power(simulation, position, checks=1):
    """Through the real loop, with the noise of each look taken from the even points."""

    def run(noises):
        def test(n, rng):
            return [2 * special.ndtr(-abs(0.3 * n**0.5 + noises.pop())), *[1] * (checks - 1)]

        return simulation.rejects({position: test})

    return np.mean([run(list(noises)) for noises in special.ndtri(even_points(3))])


@pytest.mark.parametrize("checks", [1, 10])
@pytest.mark.parametrize("sizing", SIZINGS)
def test_a_lone_bug_has_the_stated_power_and_hardly_more(sizing, checks):
    marker = {**KINDS["z"][0], "checks": checks}
    simulation = Simulation(marker, 20, draws_afresh=False, sizing=sizing, alpha=1e-4)
    assert 0.797 <= z_power(simulation, 19, checks) <= 0.815


HOLM_KINDS = [
    KINDS["z"][0],
    KINDS["chisquare"][0],
    {
        "test": lambda d, level, power: (
            ((stats.norm.isf(level / 2) + stats.norm.ppf(power)) / d) ** 2
        )
    },
]


@pytest.mark.parametrize("marker", HOLM_KINDS, ids=["z", "chisquare", "function"])
def test_under_holm_every_test_has_its_power_for_under_5_percent_more_samples(marker):
    def exact_power(n, level):
        df, effect = marker.get("df", 1), marker.get("effect", 0.3)
        return stats.ncx2.sf(stats.chi2.isf(level, df), df, n * effect**2)

    plans = Simulation({"effect": 0.3, **marker}, 20).plans
    for position, plan in enumerate(plans):
        first, rung = plan.sizes[0], 0.05 / (20 - position)
        assert exact_power(first - 1, rung) < 0.8 <= exact_power(first, rung)
        power = np.prod(list(map(exact_power, plan.sizes, (*plan.clear_above, 0.05 / 20))))
        assert 0.8 <= power < 0.81
    assert sum(plan.expected for plan in plans) < 1.05 * sum(plan.sizes[0] for plan in plans)


def test_the_last_of_100_tests_has_its_power_through_the_real_loop():
    assert 0.797 <= z_power(Simulation(KINDS["z"][0], 100), 99) <= 0.815


def test_a_second_call_past_the_limit_gives_way_to_one_call_for_a_lone_bug():
    assert Simulation(KINDS["z"][0], 100, max_n=300).plans[99].sizes == (208,)


def t_test(groups):
    def test(n, rng):
        samples = rng.normal([[0.5], [0]][:groups], size=(groups, n))
        shift = samples[0].mean() - samples[1:].sum() / n
        t = shift / np.sqrt(samples.var(axis=1, ddof=1).sum() / n)
        return 2 * special.stdtr(groups * (n - 1), -abs(t))

    return test


# The runs give a standard error of 0.006 where the size is tight, and more where it is a bound.
BUGS = {
    "chisquare": (KINDS["chisquare"][0], broken(KINDS["chisquare"][1]), 4000),
    "t": ({"test": "t", "effect": 0.5}, t_test(1), 4000),
    "t, two samples": ({"test": "t", "effect": 0.5, "two_sample": True}, t_test(2), 4000),
    "ks": (KINDS["ks"][0], broken(KINDS["ks"][1]), 100),
    "ks, two samples": (
        {"test": "ks", "effect": 2 * stats.norm.cdf(0.25) - 1, "two_sample": True},
        lambda n, rng: stats.ks_2samp(rng.normal(0.5, size=n), rng.normal(size=n)),
        100,
    ),
}


@pytest.mark.parametrize("kind", BUGS)
@pytest.mark.parametrize(
    ("sizing", "size", "alpha"), [("holm", 20, 0.05), ("sequential", 20, 1e-4)]
)
def test_each_kind_of_pvalue_has_its_power(kind, sizing, size, alpha):
    marker, test, runs = BUGS[kind]
    simulation = Simulation(marker, size, sizing=sizing, alpha=alpha)
    assert simulation.power(test, runs, size - 1)[0] >= LEAST_POWER


@pytest.mark.parametrize(
    ("kind", "holm_cost", "share"), [("z", 183, 0.55), ("chisquare", 559, 0.6), ("ks", 3566, 0.45)]
)
def test_sequential_meets_its_sample_targets(kind, holm_cost, share):
    marker, test = KINDS[kind]
    holm = Simulation(marker, 100)
    assert np.mean([p.plan.sizes[0] for p in holm.planned]) == pytest.approx(holm_cost, abs=0.5)
    sequential = Simulation(marker, 100, sizing="sequential", alpha=1e-6)
    cost, error = sequential.mean_samples(healthy(test), 10)
    assert sequential.plans[0].expected <= share * holm_cost
    assert cost == pytest.approx(sequential.plans[0].expected, abs=3 * error)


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
    # The size for an impossible sample is exact, so only many runs can show that it is enough.
    runs = 1500 if name == "past the support" else 100
    assert simulation.power(sampler(bug), runs)[0] >= LEAST_POWER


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
        assert simulation.power(sampler(bug), 150)[0] >= LEAST_POWER
