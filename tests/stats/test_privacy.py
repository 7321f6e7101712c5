"""The test of one event, by exact sums over its two binomial counts."""

import math

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.stats.bisection import smallest_n
from pytest_familywise.stats.privacy.one_event import event_pvalue, excess_power, least_epsilon


def rejection_chance(n, p, q, level, epsilon, delta, neglected):
    """Exact but for `neglected`. The least count that is rejected rises with the other count."""
    fewer = np.arange(
        stats.binom.ppf(neglected / 2, n, q), stats.binom.isf(neglected / 2, n, q) + 1
    )
    least, more = [], 0
    for count in fewer:
        step = int(math.exp(epsilon) / 2) + 1 if least else n // 2
        while step:
            if more + step <= n and event_pvalue(more + step, count, n, epsilon, delta) > level:
                more += step
            else:
                step //= 2
        least.append(more)
    return stats.binom.pmf(fewer, n, q) @ stats.binom.sf(least, n, p)


@pytest.mark.parametrize("level", [0.05, 1e-9])
@pytest.mark.parametrize(
    ("p", "epsilon", "delta"), [(0.5, 0, 0), (0.73, 1, 0), (0.1, 1, 0), (0.99, 3, 0), (0.4, 1, 0.2)]
)
def test_exact_size_on_the_bound(p, epsilon, delta, level):
    q = (p - delta) / math.exp(epsilon)
    size = rejection_chance(1000, p, q, level, epsilon, delta, level / 1000)
    assert level / 200 < size <= level


@pytest.mark.parametrize(("level", "power"), [(1e-6, 0.5), (1e-6, 0.8), (1e-14, 0.998)])
@pytest.mark.parametrize(
    ("effect", "epsilon", "delta"),
    [(0.1, 0, 0), (0.1, 1, 0), (0.1, 1, 0.3), (0.25, 3, 0), (0.7, 1, 0)],
)
def test_exact_power_holds_for_the_hardest_event(effect, epsilon, delta, level, power):
    def power_at(n):
        return excess_power(np.array([effect]), n, np.array([level]), epsilon, delta)

    n, ratio = int(smallest_n(power_at, np.array([power]))[0]), math.exp(epsilon)
    room = 1 - delta - effect
    powers = [
        rejection_chance(n, u + delta + effect, u / ratio, level, epsilon, delta, 1e-5)
        for u in (room / 2, room * 0.9, room)
    ]
    assert min(powers) >= power
    assert effect > 0.5 or stats.norm.ppf(min(powers)) < stats.norm.ppf(power) + 0.7


def test_the_bound_on_epsilon_is_below_the_truth_and_above_clopper_pearsons():
    more, fewer, n = 5000, 677, 10_000
    low, high = (
        stats.beta.ppf(0.0005, more, n - more + 1),
        stats.beta.isf(0.0005, fewer + 1, n - fewer),
    )
    assert math.log(low / high) < least_epsilon(more, fewer, n, 0, 0.001) < 1.9
    assert least_epsilon(more, fewer, n, 0.25, 0.001) < math.log(0.25 / 0.0677)
    assert least_epsilon(10, 10, n, 0, 0.001) == 0


def test_an_impossible_event_gives_no_nan():
    assert event_pvalue(10**8, 0, 10**8, 1, 0) == 0
    assert event_pvalue(1, 0, 1, 0, 0) == event_pvalue(0, 0, 5, 0, 0) == 1
