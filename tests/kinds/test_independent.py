import numpy as np
import pytest
from scipy import stats

from pytest_familywise import check
from pytest_familywise.errors import Problem
from tests.simulation import Simulation


def simulation(effect=0.1, alpha=1e-6, sizing="sequential"):
    marker = {"test": "independent", "effect": effect}
    return Simulation(marker, alpha=alpha, strict_alpha=alpha, sizing=sizing)


def mixed_laws(n, rng):
    columns = [rng.standard_cauchy(n), rng.poisson(1, n), rng.random(n) < 0.1, np.zeros(n)]
    return np.column_stack(columns)


def sorted_rows(n, rng):
    return np.column_stack([np.sort(rng.random(n)), rng.random(n)])


def text_and_numbers(n, rng, shift=0):
    heads = rng.random(n) < 0.5
    return list(zip(np.where(heads, "heads", "tails"), rng.random(n) + shift * heads, strict=True))


def one_seed(n, rng):
    u = rng.random(n)
    return np.column_stack([u < 0.3, u < 0.6])


def shared_scale(n, rng):
    return rng.normal(size=(n, 2)) * rng.exponential(size=(n, 1))


def squared(n, rng):
    rows = rng.normal(size=(n, 4))
    rows[:, 3] += rows[:, 1] ** 2
    return rows


def fresh_seeds(n, rng):
    return rng.random((n, 2)) < [0.3, 0.6]


def with_none(n, rng):
    return [(None if u < 0.3 else 1, "nan" if v < 0.5 else "1") for u, v in rng.random((n, 2))]


def twins(faces):
    return lambda n, rng: [(faces[k], k) for k in rng.integers(2, size=n).tolist()]


def close_dates(n, rng):
    return np.tile(17 * 10**17 + rng.integers(20, size=(n, 1)), 2).astype("M8[ns]")


@pytest.mark.parametrize(
    "test", [with_none, mixed_laws, sorted_rows, text_and_numbers, fresh_seeds]
)
def test_independent_columns_pass(test):
    assert simulation(sizing="bonferroni").evidence(0, test).pvalue > 0.001


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (one_seed, "coordinates 0 and 1 together"),
        (lambda n, rng: text_and_numbers(n, rng, 0.5), "coordinates 0 and 1 together"),
        (lambda n, rng: np.array(text_and_numbers(n, rng, 0.5)), "coordinates 0 and 1 together"),
        (twins(["1", "01"]), "coordinates 0 and 1 together"),
        (twins([2**70, 2**70 + 1]), "coordinates 0 and 1 together"),
        (close_dates, "coordinates 0 and 1 together"),
        (shared_scale, "the spreads of coordinates 0 and 1 together"),
        (squared, "coordinates 1 and 3 together"),
    ],
)
def test_dependent_columns_are_named(test, words):
    found = simulation(0.05).evidence(0, test)
    assert found.pvalue < 1e-6
    assert words in found.finding["headline"]


def test_the_stated_power_holds():
    """Two coins agree 70% of the time."""

    def coins(n, rng):
        first = rng.random(n) < 0.5
        return np.column_stack([first, first ^ (rng.random(n) < 0.3)])

    assert simulation(0.2, sizing="holm").rejections(coins, 150) >= 120


def test_distant_columns_of_wide_rows_are_compared():
    rows = np.random.default_rng(0).normal(size=(1000, 64))
    rows[:, 40] = rows[:, 0]
    for claim in ({"test": "independent"}, {"dist": stats.multivariate_normal(np.zeros(64))}):
        found = check(rows, **claim)
        assert found.pvalue < 1e-9 and "coordinates 0 and 40 together" in str(found)


def test_false_alarms_stay_under_the_level():
    assert 5 < simulation(0.3, alpha=0.2, sizing="holm").rejections(sorted_rows, 250) < 50


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (lambda n, rng: rng.random(n), r"return shape \(\d+, k\) with 2 columns or more"),
        (lambda n, rng: (rng.random(n), rng.random(n)), r"shape \(\d+, 2\)"),
    ],
)
def test_a_wrong_shape_fails(test, message):
    with pytest.raises(Problem, match=message):
        simulation().evidence(0, test)
