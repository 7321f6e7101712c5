"""The cells and the sizes that are planned."""

from bisect import bisect_left

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.contract.look import Look
from pytest_familywise.stats.streams import Streams
from tests.judging import NIGHTLY
from tests.simulation import Simulation


def test_common_outcomes_are_never_pooled_so_n_rises():
    die = dict.fromkeys(range(6), 1 / 6)
    plan = Simulation({"dist": die, "effect": 0.5}, alpha=1e-9).planned[0].plan
    assert plan.label == "chisquare (6 cells)"
    assert plan.sizes[0] == pytest.approx(6 * np.log(1e9) ** 3 / 10, rel=0.01)


def test_detect_asks_for_few_quantiles():
    """SciPy finds some by a search over a numerical integral, and fails in the far tail."""
    asked, dist = [], stats.norm()
    dist.ppf = lambda q: asked.extend(q) or stats.norm.ppf(q)
    plan = (
        Simulation({"dist": dist, "detect": stats.norm(scale=0.95), "test": "ks"}).planned[0].plan
    )
    crossing = np.sqrt(2 * np.log(0.95) / (1 - 0.95**-2))
    gap = stats.norm.cdf(crossing / 0.95) - stats.norm.cdf(crossing)
    assert 0.999 * gap < plan.effect <= gap
    asked.clear()
    Simulation({"dist": dist, "detect": stats.norm(scale=0.95)})
    assert len(asked) < 120 and min(asked) > 5e-5


def plan_of(**marker):
    return Simulation(marker).plans[0]


def test_only_outcomes_rarer_than_promised_are_pooled_and_the_plan_says_so():
    plan = plan_of(dist=stats.poisson(3), effect=0.2, test="chisquare")
    assert plan.label.startswith("chisquare (11 cells, ") and plan.sizes[0] < 1400
    assert "rarer than 0.001" in plan.notes[0]
    assert plan_of(dist={0: 0.9, 1: 0.099, 2: 0.001}, effect=0.2).notes == ()


def test_an_outcome_that_holds_next_to_nothing_joins_a_cell():
    plan = plan_of(dist={0: 0.5, 1: 0.49999, 2: 0.00001}, effect=0.2)
    assert plan.label == "chisquare (2 cells, 2 outcomes pooled)"
    assert "rarer than 0.001" in plan.notes[0]


def test_a_fixed_n_that_pools_likely_outcomes_says_so():
    assert "too small an n" in plan_of(dist=dict.fromkeys(range(100), 0.01), n=200).notes[0]


def test_likely_outcomes_of_a_wide_law_have_their_own_cells():
    law = stats.zipf(1.5)
    (method,) = Simulation({"dist": law, "effect": 0.1, "test": "chi2"}).planned[0].kind.methods
    likely = np.flatnonzero(law.pmf(np.arange(1000)) >= 0.001)
    assert method.cells.masses[: likely.size] == pytest.approx(law.pmf(likely))


def test_rare_outcomes_are_pooled_by_probability_wherever_they_stand():
    masses = np.arange(1, 2001) ** -1.5 / np.sum(np.arange(1, 2001) ** -1.5)

    def cell_masses(ids):
        marker = {"dist": dict(zip(ids.tolist(), masses, strict=True)), "effect": 0.05}
        return np.sort(Simulation(marker).planned[0].kind.methods[0].cells.masses)

    shuffled = np.random.default_rng(0).permutation(2000)
    assert cell_masses(shuffled) == pytest.approx(cell_masses(np.arange(2000)))


def test_a_size_that_a_rare_cell_forces_is_blamed_on_it():
    refusal = plan_of(dist={0: 1 - 1e-13, 1: 1e-13}, effect=0.5)
    assert "for a cell of probability 1e-13" in str(refusal)


def test_a_named_bug_among_shuffled_rare_outcomes_is_cheap_and_caught():
    masses = np.arange(1, 2001) ** -1.5 / np.sum(np.arange(1, 2001) ** -1.5)
    broken = np.where(np.cumsum(masses) < 0.99, masses, 0)
    ids, broken = np.random.default_rng(0).permutation(2000).tolist(), broken / broken.sum()
    dist, detect = (dict(zip(ids, chances, strict=True)) for chances in (masses, broken))
    simulation = Simulation({"dist": dist, "detect": detect})
    assert simulation.plans[0].sizes[0] < 3000
    assert simulation.rejections(lambda n, rng: rng.choice(ids, n, p=broken), 30) >= 24


def rejection_chance(simulation, chance, true_chance):
    """The exact chance that every look rejects a coin, from the plugin's real p-values."""
    plan, kind = simulation.plans[0], simulation.planned[0].kind
    total = 1.0
    for n, bar in zip(plan.sizes, (*plan.clear_above, plan.lone_level), strict=True):

        def rejects(ones, n=n, bar=bar):
            look = Look(n, bar, Streams(0, ""), 0, plan.effect)
            return kind.judge({0: n - ones, 1: ones}, look).pvalue <= bar

        usual = round(n * chance)
        above = usual + bisect_left(range(usual, n + 1), True, key=rejects)
        below = usual - bisect_left(range(usual, -1, -1), True, key=rejects)
        total *= stats.binom.cdf(below, n, true_chance) + stats.binom.sf(above - 1, n, true_chance)
    return total


@pytest.mark.parametrize("level", [0.05, 1e-4, 1e-9])
@pytest.mark.parametrize(("chance", "tolerance"), [(0.5, 0), (0.004, 0), (0.5, 0.1), (0.01, 0.1)])
@pytest.mark.parametrize("test", ["chisquare", "ks"])
def test_exact_size_on_a_coin(test, chance, tolerance, level):
    marker = {"dist": stats.bernoulli(chance), "effect": 0.3, "test": test, "tolerance": tolerance}
    edge = chance + tolerance * (1 if test == "ks" else np.sqrt(chance * (1 - chance)))
    assert 0 < rejection_chance(Simulation(marker, alpha=level), chance, edge) <= 2 * level


@pytest.mark.parametrize("settings", [NIGHTLY, {"sizing": "bonferroni"}, {"sizing": "holm"}])
@pytest.mark.parametrize(
    ("test", "chance", "effect", "tolerance", "most"),
    [
        ("ks", 0.5, 0.05, 0, 0.84),
        ("ks", 0.45, 0.05, 0.03, 0.84),
        ("chisquare", 0.5, 0.1, 0, 0.84),
        ("chisquare", 0.01, 0.1, 0, 0.87),
        ("chisquare", 0.5, 0.1, 0.05, 0.9),
        ("chisquare", 0.01, 0.2, 0.1, 0.9),
    ],
)
def test_exact_power_on_a_coin(test, chance, effect, tolerance, most, settings):
    dist = {0: 1 - chance, 1: chance}
    marker = {"dist": dist, "effect": effect, "test": test, "tolerance": tolerance}
    broken = chance + effect * (1 if test == "ks" else np.sqrt(chance * (1 - chance)))
    assert 0.8 <= rejection_chance(Simulation(marker, **settings), chance, broken) <= most


@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_a_fixed_n_catches_the_effect_that_its_plan_states(tolerance):
    marker = {"dist": {0: 0.9, 1: 0.1}, "n": 600, "tolerance": tolerance}
    simulation = Simulation(marker, alpha=1e-8)
    broken = 0.1 + 0.3 * simulation.plans[0].effect
    assert 0.8 <= rejection_chance(simulation, 0.1, broken) <= 0.92


@pytest.mark.parametrize("sizing", ["bonferroni", "sequential"])
@pytest.mark.parametrize("alpha", [0.05, 1e-6])
def test_the_guards_cost_under_six_percent_more_samples(sizing, alpha):
    guarded, plain = (
        Simulation({**marker, "effect": 0.01}, sizing=sizing, alpha=alpha).plans[0].expected
        for marker in ({"dist": stats.norm()}, {"test": "ks"})
    )
    assert plain <= guarded <= 1.06 * plain
