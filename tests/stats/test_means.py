"""The bounded mean test, by exact sums over two-point laws, which make its inequality tight."""

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.stats.means.hoeffding import Side, interval_end


def rejection_rate(side, n, level, low, chance):
    """For samples that are 1 with this chance, and otherwise `low`."""
    ones = np.arange(n + 1)
    pvalues = side.pvalue(low + (1 - low) * ones / n - (1 - side.room), n)
    return stats.binom.pmf(ones, n, chance)[pvalues <= level].sum()


@pytest.mark.parametrize("level", [0.05, 1e-3, 1e-6, 1e-9])
@pytest.mark.parametrize(("low", "chance"), [(0, 0.5), (0, 0.01), (0.45, 0.05)])
def test_false_alarms_stay_below_the_level_and_not_far_below(level, low, chance):
    variance = chance * (1 - chance) * (1 - low) ** 2
    side = Side(*np.array([(1 - low) * (1 - chance), 1, variance]))
    assert level / 30 < rejection_rate(side, 1500, level, low, chance) <= level


@pytest.mark.parametrize("claim", [0.02, 0.5, 0.9])
@pytest.mark.parametrize(("level", "power"), [(0.05, 0.8), (1e-9, 0.8), (1e-6, 0.999)])
def test_the_size_gives_the_power(claim, level, power):
    side, effect = Side(*np.array([1 - claim, 1, 0.25])), np.array(0.05)
    n = side.size(effect, level, power)
    assert side.power(effect, n - 1, level) < power <= side.power(effect, n, level)
    assert rejection_rate(side, int(n), level, 0, claim + 0.05) >= power


def test_the_interval_is_a_little_wider_than_clopper_and_pearson():
    exact = stats.beta.isf(1e-6, 301, 700) - 0.3
    assert exact < interval_end(Side(*np.array([0.7, 1, 0.25])), 1000, 1e-6) < 1.15 * exact
