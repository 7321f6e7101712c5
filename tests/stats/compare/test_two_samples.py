import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import special, stats

from pytest_familywise.stats.compare.two_samples import (
    gap_power,
    gap_pvalue,
    gap_size,
    heaviest_tail,
    label_pvalue,
    largest_gap,
    outliers,
    widest_views,
)
from pytest_familywise.stats.compare.views import view_count, views


def size(effect, level, power, tolerance=0.0, width=1):
    return int(gap_size(*np.array([effect, level, power]), tolerance, width))


def least_rejected(n, level, tolerance=0.0):
    return next(k for k in range(n + 1) if gap_pvalue(k, n, tolerance) <= level)


def chance_of_lead(count, n, ahead, behind):
    """That one binomial count exceeds another by `count` or more."""
    counts = np.arange(n + 1)
    return stats.binom.pmf(counts, n, behind) @ stats.binom.sf(counts + count - 1, n, ahead)


@pytest.mark.parametrize("n", [1, 2, 17, 1000, 30_000])
@pytest.mark.parametrize("decimals", [0, 2, 15])
@pytest.mark.parametrize("shift", [0, 0.05, -9])
def test_the_gap_is_scipys_statistic(n, decimals, shift):
    rng = np.random.default_rng(n)
    first, second = rng.normal([[0], [shift]], size=(2, n)).round(decimals)
    gap = largest_gap(first, second)
    points = np.concatenate([first, second])
    assert gap.size / n == pytest.approx(
        np.abs(
            stats.ecdf(first).cdf.evaluate(points) - stats.ecdf(second).cdf.evaluate(points)
        ).max()
    )
    if gap.size:
        assert (gap.first, gap.second) == ((first <= gap.at).sum(), (second <= gap.at).sum())


def exact_tail(count, n):
    """The share of the orders of two samples whose lead ever reaches `count`, by counting."""
    ways = np.zeros(2 * count + 1, object)
    ways[count] = 1
    for _ in range(2 * n):
        ways[1:-1] = ways[:-2] + ways[2:]
    return float(1 - Fraction(ways[count], math.comb(2 * n, n)))


@pytest.mark.parametrize(("count", "n"), [(5, 6), (20, 20), (40, 300), (80, 300), (130, 600)])
def test_the_pvalue_is_the_exact_tail(count, n):
    assert gap_pvalue(count, n) == pytest.approx(exact_tail(count, n), rel=1e-6, abs=0)


def test_the_pvalue_never_falls_below_the_exact_tail():
    assert all(gap_pvalue(k, 40) >= exact_tail(k, 40) * (1 - 1e-12) for k in range(1, 41))
    assert gap_pvalue(0, 40) == 1


@pytest.mark.parametrize("effect", [0.02, 0.1, 0.3, 0.7])
@pytest.mark.parametrize("level", [0.05, 1e-9])
@pytest.mark.parametrize("power", [0.5, 0.8, 0.999])
def test_the_size_has_its_power_for_two_outcomes(effect, level, power):
    """The worst case, as there is one place to see the gap. The power is summed exactly."""
    n = size(effect, level, power)
    critical = least_rejected(n, level)
    for low in np.linspace(0, 1 - effect, 7):
        assert chance_of_lead(critical, n, min(low + effect, 1), low) >= power


@pytest.mark.parametrize(("effect", "tolerance"), [(0.06, 0.01), (0.3, 0.2), (0.7, 0.05)])
@pytest.mark.parametrize("level", [0.05, 1e-9])
@pytest.mark.parametrize("power", [0.5, 0.8, 0.999])
def test_the_size_has_its_power_past_a_tolerance(effect, tolerance, level, power):
    n = size(effect, level, power, tolerance)
    critical = least_rejected(n, level, tolerance)
    lows = np.linspace(0, 1 - effect, 5)
    worst = min(chance_of_lead(critical, n, min(low + effect, 1), low) for low in lows)
    assert power <= worst
    assert effect > 0.1 or worst < power + 0.05


def test_the_size_makes_up_for_the_rows_that_define_the_views():
    n = size(0.05, 1e-6, 0.8, 0.01, width=3)
    rows = np.zeros((n, 3))
    [(view, _)] = widest_views(rows, rows, 1, hold_out=np.random.default_rng(0))
    assert 0 <= len(view.values) // 2 - size(0.05, 1e-6, 0.8, 0.01) <= 1
    assert gap_power(*np.array([0.05, n, 1e-6]), 0.01, 3) == pytest.approx(0.8, abs=1e-3)


@pytest.mark.parametrize("n", [60, 400])
@pytest.mark.parametrize("level", [0.05, 1e-4, 1e-9])
def test_the_tolerant_pvalue_covers_the_exact_errors_of_both_samples(n, level):
    """Whatever the laws, the excess gap is at most the sum of two one-sample gaps."""
    excess = least_rejected(n, level, 0.1) / n - 0.1
    grid = np.linspace(0, excess, 1001)
    tails = special.smirnov(n, grid)
    one_side = -np.diff(tails) @ tails[-2::-1]
    assert level / 200 < 2 * (one_side + tails[-1]) <= level


def test_the_tolerant_pvalue_holds_where_the_gap_is_the_tolerance_everywhere():
    rng, n = np.random.default_rng(5), 200
    gaps = [largest_gap(rng.random(n), rng.random(n) + 0.1).size for _ in range(2000)]
    assert 0 < np.mean([gap_pvalue(gap, n, 0.1) <= 0.5 for gap in gaps]) <= 0.5 / 2


@pytest.mark.parametrize("labels", [2, 4, 8, 20, 50])
@pytest.mark.parametrize("level", [0.05, 1e-9])
def test_the_tolerant_label_pvalue_holds_when_every_label_is_off_by_the_tolerance(labels, level):
    n, tolerance = 1500, 0.04
    first = np.array([n // 2, n // 2])
    critical = next(
        k for k in range(n) if label_pvalue(first, first + np.array([k, -k]), tolerance)[0] <= level
    )
    high, low = 1 / labels + tolerance / 2, 1 / labels - tolerance / 2
    either_way = chance_of_lead(critical, n, high, low) + chance_of_lead(critical, n, low, high)
    assert labels * either_way <= level
    assert labels > 2 or labels * either_way > level / 500


def test_rows_that_are_judged_past_a_tolerance_do_not_shape_the_views():
    first, second = np.random.default_rng(6).normal(size=(2, 200, 3))

    def seen(rows):
        widest = widest_views(first, rows, 99, hold_out=np.random.default_rng(0))
        return {view.name: view.values[:180] for view, _ in widest}

    judged = np.random.default_rng(0).permutation(200)[20:]
    changed = second.copy()
    changed[judged] = 5 + 9 * changed[judged]
    after = seen(changed)
    for name, values in seen(second).items():
        np.testing.assert_allclose(values, after[name], rtol=1e-6, err_msg=name)


def test_a_distant_pair_of_wide_rows_has_the_largest_gap():
    first, second = np.random.default_rng(7).normal(size=(2, 4000, 300))
    second[:, 290] = 0.3 * second[:, 4] + 0.91**0.5 * second[:, 290]
    [(view, gap)] = widest_views(first, second, 1, joint_only=True)
    assert view.name == "coordinates 4 and 290 together"
    assert view_count(300, True) * gap_pvalue(gap.size, 4000) < 1e-9


def test_skipping_views_by_their_histograms_changes_nothing():
    rng = np.random.default_rng(0)
    for _ in range(10):
        first, second = rng.normal(size=(2, 3000, 5)).round(rng.integers(4))
        rows = np.concatenate([first, second])
        every = [largest_gap(*view.values.reshape(2, -1)).size for view in views(rows)]
        assert [gap.size for _, gap in widest_views(first, second, 3)] == sorted(every)[:-4:-1]


def test_the_views_pvalue_is_valid_over_every_split_of_the_rows():
    rows = np.random.default_rng(1).normal(size=(12, 2))
    gaps = []
    for chosen in itertools.combinations(range(1, 12), 5):
        first = np.isin(np.arange(12), [0, *chosen])
        gaps.append(widest_views(rows[first], rows[~first], 1)[0][1].size)
    assert 0 < np.mean(np.array(gaps) == 6) <= view_count(2) * gap_pvalue(6, 6)


CHOLESKY = np.linalg.cholesky([[1, 0.6, 0.3], [0.6, 1, 0.5], [0.3, 0.5, 1]])
SLIGHT = np.linalg.cholesky([[1, 0, 0.1], [0, 1, 0], [0.1, 0, 1]])


def normal(factor):
    return lambda rng, n: rng.normal(size=(n, 3)) @ factor


def normalised_uniforms(rng, n):
    rows = rng.random((n, 4))
    return rows / rows.sum(axis=1, keepdims=True)


def shuffle(lowest):
    def draw(rng, n):
        rows, each = np.tile(np.arange(10), (n, 1)), np.arange(n)
        for i in range(10):
            j = rng.integers(lowest(i), 10, n)
            rows[each, i], rows[each, j] = rows[each, j], rows[each, i]
        return rows

    return draw


def parity(rng, n):
    bits = rng.integers(2, size=(n, 2))
    return np.column_stack([bits, bits[:, 0] ^ bits[:, 1]])


def rotations(rng, n):
    return stats.special_ortho_group.rvs(3, 3000, rng)[rng.integers(3000, size=n)]


RADII = "the distance of whole rows", "the spread of all coordinates"
BROKEN = {
    "transposed": (normal(CHOLESKY.T), normal(CHOLESKY), 0.085, "the spread of coordinate 0"),
    "correlated": (normal(np.eye(3)), normal(SLIGHT.T), 0.036, "coordinates 0 and 2 together"),
    "narrow": (normal(np.eye(3)), normal(0.95 * np.eye(3)), 0.047, RADII),
    "simplex": (lambda rng, n: rng.dirichlet([1] * 4, n), normalised_uniforms, 0.36, "all coord"),
    "shuffle": (shuffle(lambda i: i), shuffle(lambda i: 0), 0.09, RADII),
    "parity": (lambda rng, n: rng.integers(2, size=(n, 3)), parity, 0.5, "coordinates 0, 1 and 2"),
    "reflections": (
        rotations,
        lambda rng, n: rotations(rng, n) * rng.choice([-1, 1], (n, 1, 1)),
        0.5,
        "the determinant",
    ),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_vector_samplers_show_in_a_view(name):
    correct, broken, effect, guilty = BROKEN[name]
    rng, n = np.random.default_rng(2), 60_000
    [(view, gap)] = widest_views(correct(rng, n), broken(rng, n), 1)
    assert gap.size / n == pytest.approx(effect, abs=0.008)
    assert view.name.startswith(guilty)


@pytest.mark.parametrize("name", ["transposed", "simplex", "shuffle"])
def test_correct_vector_samplers_show_in_none(name):
    correct, rng, n = BROKEN[name][0], np.random.default_rng(3), 60_000
    [(_, gap)] = widest_views(correct(rng, n), correct(rng, n), 1)
    assert gap.size / n < 0.012


def test_a_constraint_that_only_rounding_breaks_is_no_difference():
    rng, n = np.random.default_rng(4), 60_000
    short = rng.standard_exponential((n, 3), np.float32)
    short *= 1 / short.sum(axis=1, keepdims=True)
    [(_, gap)] = widest_views(rng.dirichlet([1] * 3, n).astype(np.float32), short, 1)
    assert gap.size / n < 0.012


def test_the_tail_pvalue_counts_the_orders_of_the_most_extreme_values():
    n = 1600
    reference = np.column_stack([np.linspace(-1, 1, n)] * 2)
    rows = reference.copy()
    rows[:30, 1] = 2
    tail = heaviest_tail(reference, rows, 0)
    all_from_rows = math.prod((n - i) / (2 * n - i) for i in range(30))
    # Two columns, two ends, and the ranks 1, 2, 4 ... 64.
    assert tail.pvalue == pytest.approx(2 * 2 * 7 * all_from_rows, rel=1e-9, abs=0)
    assert (tail.column, tail.upper, tail.observed, tail.reference) == (1, True, 30, 0)


def test_a_labels_pvalue_is_fishers_over_its_share():
    first, second = np.array([500, 460, 40]), np.array([520, 478, 2])
    fisher = stats.fisher_exact([[40, 960], [2, 998]]).pvalue
    assert label_pvalue(first, second) == (pytest.approx(fisher * 2000 / 42), 2)


def test_the_label_pvalue_is_valid_by_enumeration():
    n, totals = 60, np.array([60, 45, 15])
    splits = [
        np.array([n - b - c, b, c]) for b in range(46) for c in range(16) if n - b - c <= totals[0]
    ]
    chances = stats.multivariate_hypergeom.pmf(splits, totals, n)
    pvalues = np.array([label_pvalue(first, totals - first)[0] for first in splits])
    assert chances.sum() == pytest.approx(1)
    for level in (0.05, 1e-3, 1e-6, 1e-9):
        assert level / 20 < chances[pvalues <= level].sum() <= level


@pytest.mark.parametrize(("effect", "level"), [(0.2, 0.05), (0.3, 1e-9), (0.6, 1e-9)])
@pytest.mark.parametrize("power", [0.5, 0.8, 0.999])
def test_the_size_has_its_power_for_one_label_among_many(effect, level, power):
    """The rest of the mass is on labels too rare to help. Half the level must do, for tuples."""
    n = size(effect, level, power)

    def rejects(a, b):
        rest = np.arange(2 * n - a - b) < n - a
        return label_pvalue(np.append(a, rest), np.append(b, ~rest))[0] <= level / 2

    # For each count in the second sample, the least count in the first that rejects.
    least, a = np.full(n + 1, n + 1), 1
    for b in range(n + 1):
        while a <= n and (a <= b or not rejects(a, b)):
            a += 1
        least[b] = a
    for low in np.linspace(0, 1 - effect, 11):
        reached = stats.binom.sf(least - 1, n, min(low + effect, 1))
        assert stats.binom.pmf(np.arange(n + 1), n, low) @ reached >= power


def exact_chance_of_lead(lead, n, m):
    """Count the orders of n and m values in which the CDF of the n is ever lead / (n m) ahead."""
    paths = [1] + [0] * m
    for j in range(n + 1):
        for i in range(m + 1):
            paths[i] = 0 if j * m - i * n >= lead else paths[i] + (paths[i - 1] if i else 0)
    return float(1 - Fraction(paths[m], math.comb(m + n, n)))


@pytest.mark.parametrize(("m", "n"), [(7, 5), (61, 60), (59, 30), (203, 25), (240, 30)])
def test_the_bound_for_unequal_sizes_is_above_the_exact_tail_and_near_it(m, n):
    unit = math.gcd(m, n)
    for lead in unit * np.linspace(0.3 * m * n / unit, m * n / unit, 15).astype(int):
        exact = min(1, 2 * exact_chance_of_lead(int(lead), n, m))
        for bound in (gap_pvalue(lead / m, n, m=m), gap_pvalue(lead / n, m, m=n)):
            assert 1 - 1e-9 < bound / exact < (1 + 1e-9 if m % n == 0 else 2.5)


@pytest.mark.parametrize("pooled", [np.arange(16.0), np.arange(16.0) // 3])
def test_outliers_hold_their_level_over_all_splits(pooled):
    splits = (np.isin(np.arange(16), each) for each in itertools.combinations(range(16), 3))
    pvalues = np.array([outliers(pooled[~each], pooled[each]).pvalue for each in splits])
    assert pvalues.min() < 0.2
    assert all(np.mean(pvalues <= level) <= level for level in pvalues)
