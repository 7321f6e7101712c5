import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats import power as oracle

from pytest_familywise.stats.bisection import smallest_n
from tests.simulation import Simulation


def size(level=0.05, power=0.8, sizing="holm", **marker):
    return Simulation(marker, alpha=level, power=power, sizing=sizing).plans[0].sizes[0]


# From the vignette of the R package pwr.
@pytest.mark.parametrize(
    ("marker", "level", "power", "n"),
    [
        ({"test": "t", "effect": 1 / 3, "two_sample": True}, 0.05, 0.8, 143),
        ({"test": "t", "effect": 2 / 9, "two_sided": False}, 0.05, 0.9, 175),
        ({"test": "t", "effect": 0.32, "two_sided": False}, 0.05, 0.8, 62),
        ({"test": "chisquare", "effect": 0.2886751, "df": 3}, 0.05, 0.8, 131),
        ({"test": "chisquare", "effect": 0.2182179, "df": 1}, 0.01, 0.9, 313),
        ({"test": "z", "effect": 0.2, "two_sample": True}, 0.01, 0.9, 744),
    ],
)
def test_published_sizes(marker, level, power, n):
    assert size(level, power, **marker) == n


def test_t_is_not_undersized_at_small_levels():
    assert size(1e-6, test="t", effect=0.3) == 378


@pytest.mark.parametrize("effect", [0.1, 0.35, 0.9])
@pytest.mark.parametrize("level", [0.05, 0.002])
def test_n_is_the_first_that_statsmodels_finds_powerful_enough(effect, level):
    n = size(level, test="t", effect=effect)
    t_power = oracle.TTestPower().power
    assert t_power(effect, n - 1, level) < 0.8 <= t_power(effect, n, level)
    n = size(level, test="chi2", effect=effect, df=6)
    chi_power = oracle.GofChisquarePower().power
    assert chi_power(effect, n - 1, level, 7) < 0.8 <= chi_power(effect, n, level, 7)


def test_ks_bounds():
    assert size(test="ks", effect=0.1) == 592
    assert size(test="ks", effect=0.1, two_sample=True) == 1184
    assert size(test="ks", effect=0.1, sizing="bonferroni") == 337
    assert size(test="ks", effect=0.1, two_sample=True, sizing="bonferroni") == 655


@pytest.mark.parametrize("gap", [0.02, 0.1, 0.4])
@pytest.mark.parametrize(("level", "power"), [(0.13, 0.82), (1e-8, 0.998), (0.01, 1 - 1e-8)])
def test_binomial_ks_bound_holds_wherever_the_gap_lies(gap, level, power):
    n = size(level, power, "bonferroni", test="ks", effect=gap)
    critical = stats.kstwo.isf(level, n)
    place = np.linspace(0, 1 - gap, 200)
    assert stats.binom.sf(np.ceil(n * (place + critical)) - 1, n, place + gap).min() >= power


def test_mean_needs_no_more_than_hoeffding_and_less_with_a_variance():
    marker = {"test": "mean", "mean": 0.5, "bounds": (0, 1), "effect": 0.01}
    hoeffding = (math.sqrt(math.log(40 / 0.98)) + math.sqrt(math.log(5))) ** 2 / (2 * 0.01**2)
    assert 0.99 * hoeffding < size(**marker) <= math.ceil(hoeffding)
    assert size(**marker, variance=1 / 12) < 0.35 * hoeffding


@pytest.mark.parametrize("marker", [{"test": "z"}, {"test": "t"}, {"test": "chi2", "df": 3}])
def test_huge_effects_need_few_samples(marker):
    assert 1 <= size(1e-9, effect=1e6, **marker) <= 6


def test_search_reports_nan_and_unreachable_targets():
    def power(n):
        return np.array([n[0] / 100, np.nan, 0.0])

    found = smallest_n(power, np.full(3, 0.8))
    assert found[0] == 80 and np.isnan(found[1]) and found[2] == np.inf
