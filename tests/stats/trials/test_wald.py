import math

import numpy as np
import pytest

from pytest_familywise.stats.trials.wald import WaldTest, wald_rule
from tests.stats.trials.paths import wald_boundaries

LEVEL = 1e-6 / 30


@pytest.mark.parametrize(("rate", "limit"), [(1, 32), (0.95, 106), (0.9, 750), (0, 30)])
def test_mean_trials(rate, limit):
    rule = wald_rule(0.95, 0.05, LEVEL, 0.8)
    assert wald_boundaries(rule, LEVEL).outcome(rate).mean_trials <= limit
    assert rule.most_trials <= 2286


@pytest.mark.parametrize(
    ("rate", "effect", "level", "power"),
    [
        (0.95, 0.05, LEVEL, 0.8),
        (0.95, 0.05, 0.05, 0.8),
        (0.5, 0.2, 1e-9, 0.8),
        (0.5, 0.03, 1e-4, 0.8),
        (0.8, 0.1, 1e-9, 0.999999),
        (0.999, 0.005, 1e-9, 0.9),
        (0.1, 0.05, 1e-3, 0.9),
        (1, 0.05, LEVEL, 0.8),
    ],
)
def test_exact_errors_and_cost(rate, effect, level, power):
    rule = wald_rule(rate, effect, level, power)
    boundaries = wald_boundaries(rule, level)
    healthy = boundaries.outcome(rate)
    assert healthy.convicted <= level
    assert boundaries.outcome(rate - effect).convicted >= power
    assert rule.mean_trials == pytest.approx(healthy.mean_trials, rel=0.03)

    # No test with these error rates averages fewer trials (Wald, 1945).
    def divergence(p, q):
        return p * math.log(p / q) + (p < 1 and (1 - p) * math.log((1 - p) / (1 - q)))

    fewest = divergence(1 - level, 1 - power) / divergence(rate, rate - effect)
    assert healthy.mean_trials <= 1.1 * fewest


@pytest.mark.parametrize(("rate", "effect"), [(0.3, 0.3), (1, 1), (0.9, 0.89)])
def test_a_drop_to_nothing(rate, effect):
    boundaries = wald_boundaries(wald_rule(rate, effect, 0.01, 0.8), 0.01)
    assert boundaries.outcome(rate).convicted <= 0.01
    assert boundaries.outcome(rate - effect).convicted >= 0.8


@pytest.mark.parametrize(("rate", "effect"), [(0.5, 1e-9), (0.5, 1e-300), (1, 1e-320)])
def test_a_tiny_effect_is_out_of_reach(rate, effect):
    assert wald_rule(rate, effect, LEVEL, 0.8).most_trials == math.inf


def test_the_test_stops_where_the_calculation_does():
    rule, rng = wald_rule(0.9, 0.1, 1e-4, 0.8), np.random.default_rng(0)
    boundaries = wald_boundaries(rule, 1e-4)
    for rate in np.linspace(0.7, 1, 200):
        passes = rng.random(int(rule.most_trials)) < rate
        test = WaldTest(rule, 1e-4)
        trials = next((n for n, passed in enumerate(passes, 1) if test.add(passed)), passes.size)
        assert (trials, test.pvalue <= 1e-4) == boundaries.stop(passes)


def test_at_level_zero_it_goes_on_and_keeps_the_smallest_p():
    test = WaldTest(wald_rule(0.9, 0.1, 0.05, 0.8), 0)
    assert not any(test.add(passed) for passed in [False] * 10 + [True] * 500)
    assert test.pvalue == pytest.approx(2**-10)
