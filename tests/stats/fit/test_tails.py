"""The guards on rare values: exact false-alarm rates, rounded samplers, and the field cases."""

from bisect import bisect_left

import numpy as np
import pytest
from scipy import special, stats

from pytest_familywise.stats.fit.intervals import Intervals, Knots, Ordered
from pytest_familywise.stats.fit.laws import Continuous, Lattice
from pytest_familywise.stats.fit.smooth import smooth_test
from pytest_familywise.stats.fit.tails import (
    heaviest_tail,
    rare_outcomes,
    too_few_events,
    uneven_outcomes,
)
from pytest_familywise.stats.precision import FLOAT64, Precision

# An early look clears a test above 0.13, and a guard may have as little as 1% of that.
GOES_ON = 0.13 * 0.01
FIRST_LOOK = 26_700


def law_of(dist):
    if hasattr(dist, "pmf"):
        return Lattice(dist.cdf, dist.pmf, *map(float, dist.support()))
    return Continuous(dist.cdf, *dist.support())


def knots_of(law, samples):
    precision = Precision.of(samples.dtype) if samples.dtype.kind == "f" else FLOAT64
    with np.errstate(all="ignore"):
        return Intervals(law, Ordered(np.sort(samples), precision)).loose


def tail_of(dist, samples):
    return heaviest_tail(knots_of(law_of(dist), samples))


@pytest.mark.parametrize("level", [0.01, 1e-5, 1e-9])
def test_exact_size_on_a_rare_outcome(level):
    n, coin = 4000, law_of(stats.bernoulli(0.004))

    def rejects(ones):
        return heaviest_tail(knots_of(coin, np.arange(n) < ones)).pvalue <= level

    assert 0 < stats.binom.sf(bisect_left(range(120), True, key=rejects) - 1, n, 0.004) <= level


@pytest.mark.parametrize("level", [0.01, 1e-9])
def test_size_on_a_continuous_law_by_a_union_over_order_statistics(level):
    """The k-th smallest uniform is beta(k, n - k + 1), and no k can reject more easily."""
    n, size = 500, 0
    ranks = np.arange(n)
    for k in range(1, 41):
        accepted, rejected = 0.5, 1e-30
        for _ in range(16):
            x = np.sqrt(accepted * rejected)
            # The first k samples are all at about x, and the rest far from the ends.
            shares = np.where(ranks < k, x, 0.5)
            tail = heaviest_tail(Knots(shares, ranks, ranks + 1, shares, shares, 0 * shares))
            if tail.pvalue <= level and tail.observed == k:
                rejected = x
            else:
                accepted = x
        size += stats.beta.cdf(rejected, k, n - k + 1)
    assert 0.1 * level < 2 * size <= level


def bfloat16(x):
    return ((x.astype("f").view("u4") + 0x8000) & 0xFFFF0000).view("f")


def uniforms(bits, n, rng):
    return rng.integers(2**bits, size=n) / 2**bits


CORRECT = {
    "rounded onto the end": (stats.expon(), lambda n, r: r.exponential(size=n).round(2)),
    "rounded down": (stats.expon(), lambda n, r: np.floor(r.exponential(size=n) * 50) / 50),
    "rounded up": (stats.uniform(), lambda n, r: np.ceil(r.random(n) * 100) / 100),
    "integers": (stats.norm(0, 30), lambda n, r: r.normal(0, 30, n).round().astype("i2")),
    "float16": (stats.uniform(0.1, 0.2), lambda n, r: r.uniform(0.1, 0.3, n).astype("e")),
    "float16 arithmetic": (
        stats.uniform(0.1, 0.2),
        lambda n, r: r.random(n).astype("e") * np.half(0.2) + np.half(0.1),
    ),
    "float16 that wraps": (stats.uniform(), lambda n, r: r.random(n).astype("e") % 1),
    "bfloat16": (stats.beta(2, 0.5), lambda n, r: bfloat16(r.beta(2, 0.5, n))),
    "10-bit uniforms": (stats.norm(), lambda n, r: special.ndtri(uniforms(10, n, r) + 2**-12)),
    "10-bit uniforms in a heavy tail": (
        stats.cauchy(),
        lambda n, r: np.tan(np.pi * (uniforms(10, n, r) + 2**-11 - 0.5)),
    ),
    "rounded at a pole": (stats.gamma(0.3), lambda n, r: r.gamma(0.3, size=n).round(7)),
    "cancellation": (stats.beta(0.15, 2), lambda n, r: 1 - r.beta(2, 0.15, n)),
    "widened float32": (
        stats.gamma(0.05),
        lambda n, r: r.gamma(0.05, size=n).astype("f") + np.zeros(n),
    ),
    "mostly underflow": (stats.gamma(0.003), lambda n, r: r.gamma(0.003, size=n).astype("f")),
    "24-bit uniforms": (stats.expon(), lambda n, r: -np.log1p(-r.random(n, dtype="f"))),
    "underflow": (stats.gamma(0.003), lambda n, r: r.gamma(0.003, size=n)),
    "underflow in the CDF": (stats.chi2(0.003), lambda n, r: r.chisquare(0.003, n)),
    "overflow": (stats.lomax(0.008), lambda n, r: r.pareto(0.008, n)),
    "piles at both ends": (stats.beta(0.05, 0.05), lambda n, r: r.beta(0.05, 0.05, n)),
    "poisson": (stats.poisson(3), lambda n, r: r.poisson(3, n)),
    "wide lattice": (stats.randint(0, 2**31), lambda n, r: uniforms(24, n, r) * 2**31),
    "one value": (stats.norm(1e9, 1e-9), lambda n, r: np.full(n, 1e9)),
}


@pytest.mark.parametrize("name", CORRECT)
@pytest.mark.parametrize("n", [1, 40, 1100, 100_000])
def test_correct_samplers_pass_this_guard_and_the_smooth_one(name, n):
    dist, sampler = CORRECT[name]
    knots = knots_of(law_of(dist), sampler(n, np.random.default_rng(n)))
    assert heaviest_tail(knots).pvalue > 0.005 and smooth_test(knots).pvalue > 0.005


def test_one_draw_in_a_thousand_at_a_pole_is_a_fault():
    samples = np.tan(np.pi * (uniforms(10, 100_000, np.random.default_rng(0)) - 0.5))
    assert heaviest_tail(knots_of(law_of(stats.cauchy()), samples)).pvalue < 1e-9


@pytest.mark.parametrize("far_out", [0, np.nan])
def test_a_cdf_that_gives_up_far_out_blames_no_sampler(far_out):
    """SciPy's levy_stable does this."""

    def cdf(x):
        return np.where(np.abs(x) > 300, (x > 0) + far_out, stats.cauchy.cdf(x))

    knots = knots_of(Continuous(cdf), np.random.default_rng(0).standard_cauchy(1_000_000))
    assert heaviest_tail(knots).pvalue > 0.005 and smooth_test(knots).pvalue > 0.005


def test_a_ziggurat_with_a_heavy_tail_is_never_cleared_early():
    rng = np.random.default_rng(0)
    for _ in range(5):
        samples = rng.normal(size=FIRST_LOOK)
        wrong = np.flatnonzero(rng.random(FIRST_LOOK) < 1 / 128)
        far = stats.norm.isf(rng.random(wrong.size) * stats.norm.sf(3.4426))
        samples[wrong] = far * rng.choice([-1, 1], wrong.size)
        tail = tail_of(stats.norm(), samples)
        assert tail.pvalue < 1e-30
        assert tail.observed == np.sum(
            samples >= tail.value if tail.upper else samples <= tail.value
        )


@pytest.mark.parametrize(
    ("dist", "wrong"),
    [
        (stats.norm(), 1e300),
        (stats.norm(), -np.arange(10.0, 18)),
        (stats.norm(0, 1e-20), np.arange(10.0, 18)),
        (stats.expon(), 0),
        (stats.uniform(), 1),
        (stats.poisson(15), 0),
    ],
)
def test_eight_stray_samples_are_found(dist, wrong):
    samples = dist.rvs(size=FIRST_LOOK, random_state=0)
    samples[:8] = wrong
    tail = tail_of(dist, samples)
    assert tail.pvalue < 1e-9
    assert tail.value in samples[:8] and tail.upper == (tail.value > dist.median())


def test_exact_size_on_two_rare_outcomes():
    n, masses = 3000, np.array([0.012, 0.986, 0.002])
    counts = np.array([[a, n - a - b, b] for a in range(95) for b in range(40)])
    pvalues = np.array([rare_outcomes(each, masses, n).pvalue for each in counts])
    chances = stats.multinomial.pmf(counts, n, masses)
    for level in 0.01, 1e-5, 1e-9:
        assert 0.1 * level < 1 - chances[pvalues > level].sum() <= level


def tokens(rng):
    masses = rng.permutation(np.arange(1, 32_001) ** -1.5)
    return masses / masses.sum()


def test_dropped_tokens_are_never_cleared_early():
    rng = np.random.default_rng(0)
    masses = tokens(rng)
    order = np.argsort(masses)
    dropped = order[np.cumsum(masses[order]) <= 0.01]
    broken = masses.copy()
    broken[dropped] = 0
    for _ in range(3):
        assert (
            rare_outcomes(rng.multinomial(4000, broken / broken.sum()), masses, 4000).pvalue
            < GOES_ON
        )
    found = rare_outcomes(rng.multinomial(20_000, broken / broken.sum()), masses, 20_000)
    assert found.pvalue < 1e-30 and set(found.outcomes) <= set(dropped)


def test_a_leak_onto_very_unlikely_outcomes_is_found():
    masses = np.append(np.full(50_000, 1e-12), [0.5, 0.5 - 5e-8])
    counts = np.zeros(masses.size, int)
    counts[:8], counts[-2:] = 1, 4996
    assert rare_outcomes(counts, masses, 10_000).pvalue < 1e-12


def test_masses_summed_in_float32_pass():
    masses = np.sort(tokens(np.random.default_rng(0)))[::-1]
    drawn = np.diff(np.cumsum(masses, dtype="f").astype(float), prepend=0)
    counts = np.random.default_rng(1).multinomial(10**9, drawn / drawn.sum())
    assert rare_outcomes(counts, masses, 10**9).pvalue > 0.005


def test_a_die_has_no_rare_outcomes():
    assert rare_outcomes(np.array([60, 0, 0, 0, 0, 0]), np.full(6, 1 / 6), 60).pvalue == 1


@pytest.mark.parametrize("n", [100, 3000, 100_000])
def test_correct_counts_are_seldom_called_uneven(n):
    masses = 1 / np.arange(1, 2001) / np.sum(1 / np.arange(1, 2001))
    draws = np.random.default_rng(0).multinomial(n, masses, 200)
    assert min(uneven_outcomes(counts, masses, n).pvalue for counts in draws) > 0.05


def test_the_pvalue_of_uneven_counts_is_no_smaller_than_their_chance():
    counts, masses = np.tile([0, 2], 500), np.full(1000, 0.001)
    # Any half of the outcomes would look as uneven.
    log_chance = stats.multinomial.logpmf(counts, 1000, masses) + np.log(special.comb(1000, 500))
    assert log_chance < np.log(uneven_outcomes(counts, masses, 1000).pvalue) < np.log(1e-9)


@pytest.mark.parametrize("level", [0.05, 1e-4, 1e-9])
@pytest.mark.parametrize("chance", [0.001, 0.02, 0.4])
def test_too_few_events_holds_its_level_and_is_not_far_from_exact(chance, level):
    n = round(60 / chance)
    most = max(k for k in range(60) if too_few_events(k, np.full(n, chance)) <= level)
    assert level / 1000 < stats.binom.cdf(most, n, chance) <= level
