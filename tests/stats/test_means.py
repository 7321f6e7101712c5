"""The tests of a mean, by exact sums over two-point laws, which make their inequalities tight."""

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.stats import means
from pytest_familywise.stats.means import HoeffdingTail


def rejection_rate(side, n, level, low, chance):
    """For samples that are 1 with this chance, and otherwise `low`."""
    ones = np.arange(n + 1)
    pvalues = side.pvalue(low + (1 - low) * ones / n - (1 - side.room), n)
    return stats.binom.pmf(ones, n, chance)[pvalues <= level].sum()


@pytest.mark.parametrize("level", [0.05, 1e-3, 1e-6, 1e-9])
@pytest.mark.parametrize(("low", "chance"), [(0, 0.5), (0, 0.01), (0.45, 0.05)])
def test_false_alarms_stay_below_the_level_and_not_far_below(level, low, chance):
    variance = chance * (1 - chance) * (1 - low) ** 2
    side = HoeffdingTail(*np.array([(1 - low) * (1 - chance), 1, variance]))
    assert level / 30 < rejection_rate(side, 1500, level, low, chance) <= level


@pytest.mark.parametrize("claim", [0.02, 0.5, 0.9])
@pytest.mark.parametrize(("level", "power"), [(0.05, 0.8), (1e-9, 0.8), (1e-6, 0.999)])
def test_the_size_gives_the_power(claim, level, power):
    side, effect = HoeffdingTail(*np.array([1 - claim, 1, 0.25])), np.array(0.05)
    n = side.size(effect, level, power)
    assert side.power(effect, n - 1, level) < power <= side.power(effect, n, level)
    assert rejection_rate(side, int(n), level, 0, claim + 0.05) >= power


# Laws with mean 0 and variance 1 that are as skewed as one likes, in either direction.
CHANCES = np.concatenate([np.geomspace(1e-7, 0.5, 60), 1 - np.geomspace(1e-7, 0.5, 60)])


def unbounded_rates(n, level, shift):
    ones = np.arange(n + 1)[:, np.newaxis]
    high, low = np.sqrt((1 - CHANCES) / CHANCES), -np.sqrt(CHANCES / (1 - CHANCES))
    up, down = (means.catoni_terms(3 * (value + shift), n, 9.0) for value in (high, low))
    totals = np.linspace(0, 100, 10_001)
    least = totals[means.catoni_pvalue(totals) <= level][0]
    return (stats.binom.pmf(ones, n, CHANCES) * (ones * up + (n - ones) * down >= least)).sum(0)


def test_the_inequality_that_everything_rests_on():
    x = np.geomspace(1e-3, 1e8, 20_000) * np.array([[-1], [1]])
    for tilt, curvature in zip(means._TILTS, means._CURVATURES, strict=True):
        excess = (np.expm1(tilt * means.damped(x)) - tilt * x) / x**2
        assert 0.8 * curvature < excess.max() <= curvature * (1 + 1e-9)


@pytest.mark.parametrize("n", [40, 400, 4000])
@pytest.mark.parametrize("level", [0.05, 1e-3, 1e-6, 1e-9])
def test_without_bounds_false_alarms_stay_below_the_level_and_not_far_below(n, level):
    assert level / 100 < unbounded_rates(n, level, 0).max() <= level


@pytest.mark.parametrize("shift", [0.15, 1, 3, 50])
@pytest.mark.parametrize(("level", "power"), [(0.05, 0.8), (1e-9, 0.8), (1e-6, 0.999)])
def test_without_bounds_the_size_gives_the_power(shift, level, power):
    effect, level, power = np.array([3 * shift, level, power])
    n = means.catoni_size(effect, level, power, 9.0)
    assert (
        means.catoni_power(effect, n - 1, level, 9.0)
        < power
        <= means.catoni_power(effect, n, level, 9.0)
    )
    assert unbounded_rates(int(n), level, shift).min() >= power


@pytest.mark.parametrize("level", [0.05, 1e-3, 1e-6, 1e-9])
def test_it_costs_little_more_than_a_gaussian_tail_bound(level):
    gaussian = 2 * (np.sqrt(-np.log(level)) + np.sqrt(np.log(5))) ** 2 / 0.01**2
    assert gaussian < means.catoni_size(*np.array([0.01, level, 0.8, 1])) < 1.2 * gaussian


def test_one_enormous_sample_convicts():
    samples = np.append(np.zeros(999), 1e300)
    assert means.catoni_pvalue(means.catoni_terms(samples, 1000, 1.0).sum()) < 1e-100
