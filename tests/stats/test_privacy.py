"""The test of one event by exact sums, and the search on private and on broken mechanisms."""

import math

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.stats.bisection import smallest_n
from pytest_familywise.stats.privacy import (
    event_pvalue,
    excess_power,
    least_epsilon,
    search_power,
    worst_event,
)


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


@pytest.mark.parametrize(
    ("effect", "epsilon", "delta", "level", "power"),
    [
        (0.15, 0, 0, 1e-6, 0.8),
        (0.15, 1, 0, 1e-6, 0.8),
        (0.15, 1, 0.3, 1e-14, 0.998),
        (0.25, 3, 0, 1e-6, 0.8),
        (0.7, 1, 0, 1e-6, 0.8),
        (0.7, 1, 0, 1e-14, 0.998),
    ],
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


def search(first, second, epsilon=1, delta=0, labels=False):
    both = np.stack([first, second])
    codes = np.unique(both.reshape(2 * len(first), -1), axis=0, return_inverse=True)[1]
    return worst_event(
        codes.reshape(2, -1), None if labels else both, epsilon, delta, np.random.default_rng(1)
    )


def geometric(n, rng):
    return np.subtract(*rng.geometric(1 - math.exp(-1), (2, n)))


ON_THE_BOUND = {
    "laplace": lambda x, n, r: r.laplace(x, 1, n),
    "geometric": lambda x, n, r: x + geometric(n, r),
    "sorted": lambda x, n, r: np.sort(x + geometric(n, r)),
    "randomized response": lambda x, n, r: (r.random(n) < 1 / (1 + math.e)) ^ bool(x),
    "withheld": lambda x, n, r: np.where((y := r.laplace(x, 1, n)) > 1, y, np.nan),
    "rows": lambda x, n, r: r.laplace([x, -x], 2, (n, 2)),
}


@pytest.mark.parametrize("name", ON_THE_BOUND)
def test_a_mechanism_on_its_bound_passes_and_a_smaller_claim_fails(name):
    rng, release = np.random.default_rng(0), ON_THE_BOUND[name]
    pvalues = [search(release(0, 600, rng), release(1, 600, rng))[0] for _ in range(30)]
    assert np.sum(np.array(pvalues) <= 0.2) <= 2
    assert search(release(0, 8000, rng), release(1, 8000, rng), 0.5)[0] < 1e-9


@pytest.mark.parametrize("n", [1, 2, 9, 25])
@pytest.mark.parametrize("name", ON_THE_BOUND)
def test_tiny_samples_pass(name, n):
    rng, release = np.random.default_rng(0), ON_THE_BOUND[name]
    assert search(release(0, n, rng), release(1, n, rng))[0] > 0.2


def choose(chances, n, rng):
    return rng.choice(len(chances), n, p=chances)


def test_the_stated_power_holds_for_the_hardest_single_output():
    """The output is in the middle, so no half-line shows it."""
    effect, level = np.array([0.1]), np.array([1e-6])
    n = int(smallest_n(lambda n: search_power(effect, n, level, 2, 0, 1), np.array([0.9]))[0])
    rng, q = np.random.default_rng(0), 0.75 / math.exp(2)
    chances = [0.075, 0.85, 0.075], [(1 - q) / 2, q, (1 - q) / 2]
    pvalues = [search(*(choose(c, n, rng) for c in chances), 2, 0, True)[0] for _ in range(15)]
    assert sum(p <= 1e-6 for p in pvalues) >= 14


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(("sign", "relation"), [(1, "<"), (-1, ">")])
def test_a_half_line_is_found_in_either_direction_with_its_true_counts(side, sign, relation):
    rng = np.random.default_rng(0)
    samples = [sign * (x + rng.exponential(size=2000)).round(1) for x in (side, 1 - side)]
    pvalue, event = search(*samples)
    assert pvalue < 1e-100 and (event.side, event.relation) == (side, relation)
    counts = [np.sum(sign * sample < sign * event.values[0]) for sample in samples]
    assert (event.more, event.fewer) == (counts[side], counts[1 - side])


def test_delta_excuses_that_much_and_no_more():
    rng = np.random.default_rng(0)
    leaky = np.where(rng.random(20_000) < 0.1, 99, rng.normal(size=20_000))
    assert search(rng.normal(size=20_000), leaky, delta=0.1)[0] > 0.2
    assert search(rng.normal(size=20_000), leaky, delta=0.08)[0] < 1e-9


def test_a_gap_in_the_middle_is_found_as_a_range():
    rng = np.random.default_rng(0)
    holed = rng.uniform(0, 0.9, 5000)
    pvalue, event = search(rng.random(5000), holed + 0.1 * (holed > 0.45))
    assert pvalue < 1e-9 and event.relation == "within"
    assert event.values.ravel() == pytest.approx([0.45, 0.55], abs=0.03)


def test_a_leak_spread_over_many_outputs_is_found_as_a_set():
    rng = np.random.default_rng(0)
    pvalue, event = search(2 * rng.integers(500, size=5000), rng.integers(1000, size=5000))
    assert pvalue < 1e-9 and event.side == 1 and np.sum(event.values % 2) > 300


def test_losses_that_add_up_over_coordinates_are_found():
    """Moving one person between two bins of a histogram needs noise for 2, not for 1."""
    rng = np.random.default_rng(0)
    pvalue, event = search(*(rng.laplace([x, 0, -x], 1, (4000, 3)) for x in (0, 1)))
    assert pvalue < 1e-9 and event.view.name == "the coordinates that differ, together"
