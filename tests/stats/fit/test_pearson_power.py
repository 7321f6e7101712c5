"""The power against the worst fault, by exact calculation and by simulation."""

import numpy as np
import pytest
from scipy import special, stats

from pytest_familywise.stats.fit.pearson import Cells, trusted_count
from pytest_familywise.stats.fit.pearson_power import LeastFavourable, worst_power, worst_size

RARE = 0.00999


def planned_n(masses, effect, level, power, rare=RARE):
    cells = Cells(np.arange(len(masses) - 1.0), np.array(masses), rare)
    (n,) = worst_size(*np.array([[effect], [level], [power]]), LeastFavourable.of(cells))
    return int(max(n, cells.least_n(trusted_count(level))))


def rejects(counts, masses, level, rare=RARE):
    expected = counts.sum(axis=-1, keepdims=True) * np.array(masses)
    terms = (counts - expected) ** 2 / expected
    deviances = 2 * (special.xlogy(counts, counts / expected) - counts + expected)
    terms = np.where(np.array(masses) < rare, np.minimum(terms, deviances), terms)
    return terms.sum(axis=-1) >= stats.chi2.isf(level, len(masses) - 1)


def exact_power(p, effect, n, level, rare=RARE):
    """Of two cells, against the worse of the two faults."""
    faults = p + np.array([-effect, effect]) * np.sqrt(p * (1 - p))
    ones = np.arange(min(n, int(2 * n * faults[1]) + 60) + 1)
    rejected = rejects(np.stack([ones, n - ones], axis=-1), [p, 1 - p], level, rare)
    return min(1 - stats.binom.pmf(ones[~rejected], n, q).sum() for q in faults if 0 < q < 1)


@pytest.mark.parametrize("p", [1e-4, 0.001, 0.009, 0.01, 0.1, 0.3, 0.5])
@pytest.mark.parametrize(
    ("level", "power"), [(0.13, 0.82), (0.05, 0.5), (0.01, 0.99999), (1e-8, 0.95)]
)
def test_two_cells_have_their_power_at_every_effect(p, level, power):
    for effect in np.geomspace(0.04, 0.9, 5):
        assert exact_power(p, effect, planned_n([p, 1 - p], effect, level, power), level) >= power


@pytest.mark.parametrize(("p", "share"), [(0.001, 0.8), (0.01, 0.9), (0.1, 0.95), (0.5, 0.98)])
@pytest.mark.parametrize("power", [0.8, 0.999])
def test_a_few_samples_less_would_not_do(p, share, power):
    n = planned_n([p, 1 - p], 0.03, 0.01, power)
    assert exact_power(p, 0.03, int(share * n), 0.01) < power


@pytest.mark.parametrize("n", [60, 400, 3000])
@pytest.mark.parametrize("p", [0.02, 0.2, 0.5])
def test_the_power_holds_where_n_is_too_small_for_pearsons_terms(p, n):
    alternative = LeastFavourable.of(Cells(np.zeros(1), np.array([p, 1 - p]), RARE))
    rare = 1 if n * p < trusted_count(1e-8) else RARE
    effects = np.geomspace(0.08, 0.99, 25)
    for effect, power in zip(
        effects, worst_power(effects, np.array(n), np.array(1e-8), alternative), strict=True
    ):
        assert power < 0.5 or exact_power(p, effect, n, 1e-8, rare) >= power - 1e-6


@pytest.mark.parametrize(
    ("masses", "direction", "effect", "rare"),
    [
        ([0.05] * 20, [1] + [0] * 19, 0.1, 0),
        ([0.001] * 10 + [0.99], [1] + [0] * 10, 0.05, RARE),
        # Thinning the rarer cells lowers their terms, which the textbook's formula leaves out.
        ([0.001] * 200 + [0.01] * 80, [-1] * 200 + [0] * 80, 0.05, 0),
    ],
)
def test_many_cells_have_their_power_and_little_more(masses, direction, effect, rare):
    change = direction - np.dot(masses, direction)
    broken = masses * (1 + effect * change / np.sqrt(np.dot(masses, change**2)))
    n = planned_n(masses, effect, 0.05, 0.8, rare)
    counts = np.random.default_rng(0).multinomial(n, broken, 8000)
    assert 0.79 < rejects(counts, masses, 0.05, rare).mean() < 0.85
