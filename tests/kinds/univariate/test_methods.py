"""The cells and the sizes that are planned."""

import numpy as np
import pytest
from scipy import stats

from tests.kinds.univariate.judging import NIGHTLY
from tests.simulation import Simulation


def test_common_outcomes_are_never_pooled_so_n_rises():
    die = dict.fromkeys(range(6), 1 / 6)
    plan = Simulation({"dist": die, "effect": 0.5}, alpha=1e-9).planned[0].plan
    assert (plan.label, plan.sizes) == ("chisquare (6 cells)", (5340,))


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


def test_a_fixed_n_keeps_its_cells_at_a_tiny_level_and_has_the_stated_power():
    simulation = Simulation({"dist": dict.fromkeys(range(6), 1 / 6), "n": 600}, alpha=1e-8)
    (plan,) = simulation.plans
    face = 1 / 6 + plan.effect * np.sqrt(5) / 6
    broken = [face, *[(1 - face) / 5] * 5]
    caught = simulation.rejections(lambda n, rng: dict(enumerate(rng.multinomial(n, broken))), 500)
    assert plan.label == "chisquare (6 cells)"
    assert stats.binom.ppf(0.02, 500, 0.8) <= caught < 0.9 * 500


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


@pytest.mark.parametrize(
    ("masses", "fault", "effect", "power", "runs"),
    [
        ([0.99, 0.01], 0.01995, 0.1, 0.8, 500),
        ([0.01] * 100, 0.03985, 0.3, 0.999, 300),
        ([0.9, 0.095, 0.005], 0.01911, 0.2, 0.95, 500),
    ],
)
def test_a_fault_in_one_rare_outcome_is_caught_with_the_stated_power(
    masses, fault, effect, power, runs
):
    broken = np.append(np.multiply(masses[:-1], (1 - fault) / (1 - masses[-1])), fault)
    simulation = Simulation(
        {"dist": dict(enumerate(masses)), "effect": effect, "power": power}, **NIGHTLY
    )
    caught = simulation.rejections(lambda n, rng: dict(enumerate(rng.multinomial(n, broken))), runs)
    assert caught >= stats.binom.ppf(0.02, runs, power)


def test_a_named_bug_among_shuffled_rare_outcomes_is_cheap_and_caught():
    masses = np.arange(1, 2001) ** -1.5 / np.sum(np.arange(1, 2001) ** -1.5)
    broken = np.where(np.cumsum(masses) < 0.99, masses, 0)
    ids, broken = np.random.default_rng(0).permutation(2000).tolist(), broken / broken.sum()
    dist, detect = (dict(zip(ids, chances, strict=True)) for chances in (masses, broken))
    simulation = Simulation({"dist": dist, "detect": detect})
    assert simulation.plans[0].sizes[0] < 3000
    assert simulation.rejections(lambda n, rng: rng.choice(ids, n, p=broken), 50) >= 40
