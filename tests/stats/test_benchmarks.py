import itertools

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.stats.benchmarks import Drops, Noise, far_changes_pvalue, signed_rank_pvalue
from tests.benchmark import fixed_sets


def two_point_pvalue(worse, better):
    return Drops(np.array([1.0, -1.0]), np.array([worse, better], float), 1, 1).pvalue()


@pytest.mark.parametrize(("steady", "tosses"), [(0, 26), (0, 400), (30, 200)])
def test_the_level_holds_exactly_far_into_the_tail(steady, tosses):
    """`steady` items get better for certain, and as many get worse."""
    gains = np.arange(tosses // 2 + 1)
    for level in (0.05, 1e-3, 1e-6, 1e-9):
        chance, losses = 0.0, 0
        for gain in gains:
            while two_point_pvalue(losses + steady, gain + steady) > level:
                losses += 1
            caught = stats.binom.sf(losses - 1, tosses - gain, 1 / 3)
            chance += stats.binom.pmf(gain, tosses, 1 / 4) * caught
        assert chance <= level


def test_the_wealth_has_mean_one_at_most_where_items_differ():
    """By listing every outcome of items of which some got better and some worse."""
    old, new = np.array([0.9, 0.9, 0.5, 0.1]), np.array([0.5, 0.95, 0.35, 0.6])
    mean = 0.0
    for outcome in itertools.product([0.0, 1.0], repeat=8):
        before, after = np.reshape(outcome, (2, 4))
        chance = np.prod(np.where(before, old, 1 - old) * np.where(after, new, 1 - new))
        mean += chance * np.exp(Drops.between(before, after)._log_e_value(0))
    assert 0.9 < mean <= 1


@pytest.mark.parametrize("claim", [0.05, 0.5, 0.86, 0.999])
def test_a_number_is_no_bolder_than_the_exact_binomial_test(claim):
    for right in range(0, int(400 * claim), 7):
        scores = np.repeat([1.0, 0.0], [right, 400 - right])
        assert Drops.between(claim, scores).pvalue() >= stats.binom.cdf(right, 400, claim)


@pytest.mark.parametrize(("flips", "drop"), [(0, 0.025), (0.01, 0.04)])
def test_the_promised_drops_are_caught(flips, drop):
    assert fixed_sets.power(np.random.default_rng(0), flips, drop, 500) > 0.9


@pytest.mark.parametrize("flips", [0, 0.03])
def test_the_reported_drop_has_its_power(flips):
    rng = np.random.default_rng(1)
    drop = fixed_sets.reported_drop(rng, flips, 41)
    assert 0.77 < fixed_sets.power(rng, flips, drop, 1500) < 0.86


def test_the_power_of_a_number_matches_an_exact_sum():
    caught = [
        right
        for right in range(200)
        if Drops.between(0.86, np.repeat([1.0, 0.0], [right, 200 - right])).pvalue() <= 1e-4
    ]
    noise = Noise.between(0.86, np.ones(200))
    assert noise.power(0.15, 200, 1e-4) == pytest.approx(stats.binom.cdf(max(caught), 200, 0.71))


@pytest.mark.parametrize("has_baseline", [True, False])
@pytest.mark.parametrize("fault", ["shift", "zeros"])
def test_the_drop_is_safe_for_scores_that_are_not_binary(has_baseline, fault):
    rng = np.random.default_rng(2)
    means = np.linspace(0.4, 0.8, 512)

    def one_pass():
        return means + rng.uniform(-0.2, 0.2, 512)

    def claim():
        return one_pass() if has_baseline else 0.6

    drop = Noise.between(claim(), one_pass()).detectable(512, 1e-6, 0.8)
    assert drop < 0.1

    def broken():
        return (
            one_pass() - drop if fault == "shift" else one_pass() * (rng.random(512) > drop / 0.6)
        )

    assert np.mean([Drops.between(claim(), broken()).pvalue() <= 1e-6 for _ in range(300)]) >= 0.8


def test_the_items_needed_are_just_enough():
    items = Noise(0.0).items_needed(0.01, 1e-6, 0.8)
    losses = next(count for count in range(99) if two_point_pvalue(count, 0) <= 1e-6)
    powers = stats.binom.sf(losses - 1, [items - 1, items], 0.01)
    assert powers[0] < 0.8 <= powers[1]


def test_the_interval_covers_the_true_drop():
    rng = np.random.default_rng(3)
    healthy = fixed_sets.chances(0.1, items=200)
    ends = np.array(
        [Drops.between(*p).interval() for p in fixed_sets.passes(rng, healthy, 0.8 * healthy, 100)]
    )
    drop = 0.2 * healthy.mean()
    assert np.mean((ends[:, 0] <= drop) & (drop <= ends[:, 1])) >= 0.95
    assert np.median(ends[:, 1] - ends[:, 0]) < 0.25


@pytest.mark.parametrize("tolerance", [0, 0.01, 0.2])
@pytest.mark.parametrize("scores", [(1, 2), (1, 1.005, 1.03, 2), (-5, 0, 1, 1e6)])
def test_the_signed_ranks_hold_their_level_over_every_swap_of_the_scores(scores, tolerance):
    pairs = np.random.default_rng(4).choice(scores, (2, 9))
    pairs[1, :6] = pairs[0, :6] + max(scores) * np.r_[1, 1, 1, 1, 0.02, 0.02]
    swaps = itertools.product([False, True], repeat=9)
    found = np.sort(
        [signed_rank_pvalue(*np.where(s, pairs, pairs[::-1]), tolerance) for s in swaps]
    )
    assert found[0] < 0.5 and (np.arange(1, 513) / 512 <= found).all()


@pytest.mark.parametrize("worse", [60, 70, 80, 100])
def test_the_signed_ranks_are_no_bolder_than_the_exact_sign_test(worse):
    new = np.repeat([1.0, 3.0], [worse, 100 - worse])
    assert signed_rank_pvalue(np.full(100, 2.0), new, 0.01) >= stats.binom.sf(worse - 1, 100, 0.5)


def test_the_signed_ranks_bound_wilcoxons_normal_tail():
    old, new = np.random.default_rng(5).normal([[0.4], [0]], 1, (2, 400)).round(1)
    normal = stats.wilcoxon(old, new, "pratt", alternative="greater").pvalue
    large = stats.wilcoxon(old, new, "wilcox", alternative="greater").pvalue
    assert signed_rank_pvalue(old, new, 0) == pytest.approx(2 * 3.18 * min(normal, large))


def test_the_signed_ranks_need_a_worse_mean():
    old = np.linspace(1, 2, 200)
    new = 0.9 * old
    assert signed_rank_pvalue(old, new, 0.01) < 1e-20
    new[0] += 40
    assert signed_rank_pvalue(old, new, 0.01) == 1


def test_far_changes_hold_their_level_over_every_swap_of_the_scores():
    pairs = np.array([np.arange(1.0, 11), [900, 900, 900, 50, 40, 30, 20, 13, 9.1, 10]])
    swaps = itertools.product([False, True], repeat=10)
    found = np.sort([far_changes_pvalue(*np.where(s, pairs, pairs[::-1]), 0) for s in swaps])
    assert found[0] < 0.01 and (np.arange(1, 1025) / 1024 <= found).all()
