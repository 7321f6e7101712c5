"""The plugin's own p-values hold down to 1e-9, by exact calculation."""

import numpy as np
import pytest
from scipy import special, stats

from pytest_familywise.stats.fit import fit, pearson
from tests.simulation import Simulation

LEVELS = [0.05, 1e-3, 1e-6, 1e-9]


def coin_size(simulation, chance):
    """The exact chance that the plugin rejects a correct coin, from its real p-values."""
    (n,) = simulation.plans[0].sizes

    def rejects(ones):
        return simulation.rejects({0: lambda n, rng: np.arange(n) < ones})

    def edge(accepted, rejected):
        if not rejects(rejected):
            return rejected + (1 if rejected else -1)
        while abs(rejected - accepted) > 1:
            middle = (accepted + rejected) // 2
            accepted, rejected = (accepted, middle) if rejects(middle) else (middle, rejected)
        return rejected

    usual = round(n * chance)
    return stats.binom.cdf(edge(usual, 0), n, chance) + stats.binom.sf(
        edge(usual, n) - 1, n, chance
    )


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("chance", [0.5, 0.1, 0.004])
@pytest.mark.parametrize("test", ["chisquare", "ks"])
def test_exact_size_on_a_coin(test, chance, level):
    marker = {"dist": stats.bernoulli(chance), "effect": 0.3, "test": test}
    simulation = Simulation(marker, alpha=level)
    assert coin_size(simulation, chance) <= 2 * level


def pearson_size(level, n, masses, rare):
    """An upper bound, exact but for rounding each cell's term up to a grid.

    Counts are independent Poissons, conditioned on their total.
    """
    critical, steps = stats.chi2.isf(level, len(masses) - 1), 400 * len(masses)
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
    ((plan, kind),) = Simulation(marker, alpha=level).planned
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
    for n in np.unique(np.geomspace(cells.least_n(0), 40 / chance, 30).round()):
        counts = np.arange(min(n, 110) + 1)
        pvalues = np.array([pearson.pearson_pvalue(np.array([k, n - k]), cells) for k in counts])
        for level in LEVELS:
            assert stats.binom.pmf(counts, n, chance)[pvalues <= level].sum() <= 2 * level


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("n", "masses"), [(30, [1 / 6] * 6), (100, [0.05, 0.15, 0.8]), (100, [0.05] * 20)]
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


def one_sided_ks_tail(gap, n):
    """The exact sum of Birnbaum and Tingey (1951)."""
    j = np.arange(np.ceil(n * (1 - gap)))
    log_choose = special.gammaln(n + 1) - special.gammaln(j + 1) - special.gammaln(n - j + 1)
    terms = log_choose + (n - j) * np.log(1 - gap - j / n) + (j - 1) * np.log(gap + j / n)
    return gap * np.exp(special.logsumexp(terms))


@pytest.mark.parametrize("n", [50, 10_000, 10_001, 40_000])
@pytest.mark.parametrize("level", LEVELS)
def test_ks_tail_matches_the_exact_one(n, level):
    """At these levels, a gap that large on both sides at once is negligible."""
    gap = np.sqrt(np.log(2 / level) / (2 * n))
    assert fit.ks_pvalue(gap, n) == pytest.approx(2 * one_sided_ks_tail(gap, n), rel=0.01, abs=0)
