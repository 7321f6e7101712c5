"""The unbounded mean test keeps its level and power, by exact sums over two-point laws."""

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.stats.means import catoni

# Laws with mean 0 and variance 1 that are as skewed as one likes, in either direction.
CHANCES = np.concatenate([np.geomspace(1e-7, 0.5, 60), 1 - np.geomspace(1e-7, 0.5, 60)])


def rejection_rates(n, level, shift):
    ones = np.arange(n + 1)[:, np.newaxis]
    high, low = np.sqrt((1 - CHANCES) / CHANCES), -np.sqrt(CHANCES / (1 - CHANCES))
    up, down = (catoni.terms(3 * (value + shift), n, 9.0) for value in (high, low))
    totals = np.linspace(0, 100, 10_001)
    least = totals[catoni.pvalue(totals) <= level][0]
    return (stats.binom.pmf(ones, n, CHANCES) * (ones * up + (n - ones) * down >= least)).sum(0)


def test_the_inequality_that_everything_rests_on():
    x = np.geomspace(1e-3, 1e8, 20_000) * np.array([[-1], [1]])
    for tilt, curvature in zip(catoni._TILTS, catoni._CURVATURES, strict=True):
        excess = (np.expm1(tilt * catoni.damped(x)) - tilt * x) / x**2
        assert 0.8 * curvature < excess.max() <= curvature * (1 + 1e-9)


@pytest.mark.parametrize("n", [40, 400, 4000])
@pytest.mark.parametrize("level", [0.05, 1e-3, 1e-6, 1e-9])
def test_false_alarms_stay_below_the_level_and_not_far_below(n, level):
    assert level / 100 < rejection_rates(n, level, 0).max() <= level


@pytest.mark.parametrize("shift", [0.15, 1, 3, 50])
@pytest.mark.parametrize(("level", "power"), [(0.05, 0.8), (1e-9, 0.8), (1e-6, 0.999)])
def test_the_size_gives_the_power(shift, level, power):
    effect, level, power = np.array([3 * shift, level, power])
    n = catoni.size(effect, level, power, 9.0)
    assert catoni.power(effect, n - 1, level, 9.0) < power <= catoni.power(effect, n, level, 9.0)
    assert rejection_rates(int(n), level, shift).min() >= power


@pytest.mark.parametrize("level", [0.05, 1e-3, 1e-6, 1e-9])
def test_it_costs_little_more_than_a_gaussian_tail_bound(level):
    gaussian = 2 * (np.sqrt(-np.log(level)) + np.sqrt(np.log(5))) ** 2 / 0.01**2
    assert gaussian < catoni.size(*np.array([0.01, level, 0.8, 1])) < 1.2 * gaussian


def test_one_enormous_sample_convicts():
    samples = np.append(np.zeros(999), 1e300)
    assert catoni.pvalue(catoni.terms(samples, 1000, 1.0).sum()) < 1e-100
