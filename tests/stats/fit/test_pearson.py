"""Pearson's p-value holds down to 1e-9, by exact calculation."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from pytest_familywise.stats.fit import pearson
from tests.simulation import Simulation

LEVELS = [0.05, 1e-4, 1e-9]


def pearson_size(level, n, masses, rare):
    """An upper bound, exact but for rounding each cell's term up to a grid.

    Counts are independent Poissons, conditioned on their total.
    """
    critical, steps = stats.chi2.isf(level, len(masses) - 1), 100 * len(masses)
    # states[s, t]: the chance of a statistic of s grid steps, with `lowest + t` samples.
    states, lowest = np.eye(steps + 1, 1), 0
    for mean in n * np.asarray(masses):
        counts = np.arange(*stats.poisson.interval(1 - 1e-15, mean), dtype=int)
        terms = (counts - mean) ** 2 / mean
        if mean < n * rare:
            terms = np.minimum(terms, 2 * (special.xlogy(counts, counts / mean) - counts + mean))
        terms = np.ceil(terms / critical * steps).astype(int)
        grown = np.zeros((steps + 1, states.shape[1] + counts.size - 1))
        for at, (term, chance) in enumerate(
            zip(terms, stats.poisson.pmf(counts, mean), strict=True)
        ):
            window, below = grown[:, at : at + states.shape[1]], max(steps - term, 0)
            window[steps - below : steps] += chance * states[:below]
            window[steps] += chance * states[below:].sum(axis=0)
        states, lowest = grown, lowest + counts[0]
    return states[steps, n - lowest] / stats.poisson.pmf(n, n)


@pytest.mark.parametrize(
    ("dist", "level"),
    [({0: 0.02, 1: 0.03, 2: 0.95}, 1e-3), (stats.randint(0, 3), 1e-9), (stats.binom(3, 0.5), 1e-6)],
)
def test_exact_size_of_pearson_on_the_planned_cells(dist, level):
    marker = {"dist": dist, "effect": 0.5, "test": "chisquare"}
    (planned,) = Simulation(marker, alpha=level).planned
    plan, kind = planned.plan, planned.kind
    _, masses, rare = kind.methods[0].cells
    assert 0.5 * level < pearson_size(level, plan.sizes[-1], masses, rare) <= 2 * level


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("n", [1000, 4000])
@pytest.mark.parametrize("masses", [[0.001] * 8 + [0.992], [2e-5, 0.002, 0.009, 0.98898]])
def test_exact_size_of_pearson_with_rare_cells(masses, n, level):
    assert 0.01 * level < pearson_size(level, n, masses, 0.01) <= 1.2 * level


@pytest.mark.parametrize("chance", [1e-6, 0.011, 0.05, 0.2, 0.5])
def test_two_cells_are_valid_however_few_samples_they_expect(chance):
    cells = pearson.Cells(np.zeros(1), np.array([chance, 1 - chance]), 0.01)
    for n in np.unique(np.geomspace(cells.least_n(0), 40 / chance, 12).round()):
        counts = np.arange(min(n, 110) + 1)
        pvalues = np.array([pearson.pearson_pvalue(np.array([k, n - k]), cells) for k in counts])
        for level in LEVELS:
            assert stats.binom.pmf(counts, n, chance)[pvalues <= level].sum() <= 2 * level


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("n", "masses"), [(30, [1 / 6] * 6), (100, [0.05, 0.15, 0.8]), (50, [0.1] * 10)]
)
def test_exact_size_of_pearson_where_every_count_is_small(n, masses, level):
    assert 0 < pearson_size(level, n, masses, 1) <= 1.5 * level


@pytest.mark.parametrize("level", LEVELS)
def test_least_count_is_enough_for_any_rare_cell(level):
    chance = np.array([0.5, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-6])[:, np.newaxis]
    n = np.ceil(pearson.trusted_count(level) / chance * np.linspace(1, 2, 300))
    reach = np.sqrt(stats.chi2.isf(level, 1) * n * chance * (1 - chance))
    high = stats.binom.sf(np.ceil(n * chance + reach) - 1, n, chance)
    assert (high + stats.binom.cdf(n * chance - reach, n, chance)).max() <= 1.95 * level


@pytest.mark.parametrize("seed", range(3))
def test_the_nearest_law_within_a_tolerance_is_the_one_that_scipy_finds(seed):
    masses, shares = np.random.default_rng(seed).dirichlet([2] * 5, 2)
    within = optimize.NonlinearConstraint(lambda q: np.sum((q - masses) ** 2 / masses), 0, 0.1**2)
    best = optimize.minimize(
        lambda q: special.kl_div(shares, np.abs(q)).sum(), masses, constraints=within, tol=1e-12
    )
    assert pearson.nearest_within(shares, masses, 0.1) == pytest.approx(best.x, abs=1e-5)


@pytest.mark.parametrize(
    ("masses", "direction", "n", "tolerance"),
    [
        ([1 / 6] * 6, [1, 0, 0, 0, 0, 0], 3000, 0.05),
        ([0.001, 0.499, 0.5], [1, 0, 0], 3000, 0.3),
        ([0.002] * 500, [1] * 50 + [0] * 450, 1000, 0.001),
        ([0.002] * 500, [1] * 50 + [0] * 450, 1000, 0.5),
    ],
)
def test_false_alarms_at_the_edge_of_a_tolerance(masses, direction, n, tolerance):
    change = direction - np.dot(masses, direction)
    edge = masses * (1 + tolerance * change / np.sqrt(np.dot(masses, change**2)))
    counts = np.random.default_rng(0).multinomial(n, edge, 20_000 // len(masses) + 100)
    nearest = pearson.nearest_within(counts / n, np.array(masses), tolerance)
    pvalues = stats.chi2.sf(pearson.small_terms(counts, n * nearest).sum(axis=1), len(masses) - 1)
    cells = pearson.Cells(np.arange(len(masses) - 1), np.array(masses))
    assert pearson.pearson_pvalue(counts[0], cells, tolerance) == pytest.approx(pvalues[0])
    assert np.mean(pvalues <= 0.05) <= 0.05
