import itertools
import tracemalloc

import numpy as np
import pytest

from pytest_familywise.stats.order.dependence import lag_share, log_evalue, serial_dependence
from pytest_familywise.stats.order.designs import rank_scores
from tests.orders import DEPENDENT, LAWS, epochs, markov, repeated, shared_noise


def judged(law, uniforms):
    return serial_dependence([LAWS[law](uniforms)], are_labels="labels" in law)


@pytest.mark.parametrize("values", [[1, 2, 3, 4, 5, 6], [0, 0, 0, 0, 0, 1, 1], [0, 0, 1, 1, 1, 7]])
@pytest.mark.parametrize(("lag", "span"), [(1, 1), (3, 1), (1, 4)])
def test_the_bets_are_exactly_fair_over_all_orders(values, lag, span):
    """With Markov's inequality, this makes the p-value valid at every level."""
    orders = set(itertools.permutations(rank_scores(np.array(values))))
    evalues = np.exp([log_evalue(np.array(order), lag, span) for order in orders])
    assert evalues.mean() == pytest.approx(1, abs=1e-9)
    assert evalues.max() > 1.2


def test_the_lags_share_half_of_the_level():
    assert 0.499 < sum(lag_share(lag, 1000) for lag in range(1, 1000)) <= 0.5


@pytest.mark.parametrize("lag", [1, 700])
@pytest.mark.parametrize("pairs", [8, 12])
def test_the_pvalue_of_rare_pairs_is_no_smaller_than_their_chance(lag, pairs):
    """Here a normal approximation would claim far too much."""
    n = 4000
    values = np.zeros(n, bool)
    # Unevenly spread, since evenly spread rare draws count as quasi-random.
    starts = 100 + 26 * np.arange(pairs) ** 2
    values[starts] = values[starts + lag] = True
    # A lower bound on the ways to pair all the rare draws at this lag.
    ways = np.prod([(n - lag - 3 * i) / (i + 1) for i in range(pairs)])
    orders = np.prod([(n - i) / (i + 1) for i in range(2 * pairs)])
    found = serial_dependence([values])
    assert ways / orders <= found.pvalue < 1e-6
    assert found.lag == lag


@pytest.mark.parametrize("law", ["normal", "coin", "rare", "5 labels"])
def test_independent_draws_are_seldom_suspected(law):
    rng = np.random.default_rng(1)
    pvalues = np.array([judged(law, rng.random(300)).pvalue for _ in range(200)])
    assert np.mean(pvalues <= 0.1) <= 0.03
    assert pvalues.min() > 1e-3


@pytest.mark.parametrize("fault", DEPENDENT)
def test_dependent_draws_of_any_law_are_convicted(fault):
    uniforms = DEPENDENT[fault](np.random.default_rng(2), 12_000)
    for law in "normal", "poisson", "bent coin", "5 labels":
        assert judged(law, uniforms).pvalue < 1e-11, law


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (repeated(2), "poisson"),
        (epochs(lambda n: n // 2 + 1), "33 values"),
        (shared_noise(8), "normal"),
        (markov(0.3), "normal"),
        (markov(0.3), "3 labels"),
    ],
)
def test_a_first_look_is_enough_to_suspect_them(draw, law):
    rng = np.random.default_rng(3)
    assert sum(judged(law, draw(rng, 1100)).pvalue <= 0.0013 for _ in range(30)) >= 28


@pytest.mark.parametrize("lag", [20, 50, 128, 1024, 4999, 9000, 16_384, 50_000, 290_000])
@pytest.mark.parametrize("law", ["normal", "die", "coin"])
def test_an_epoch_shows_at_any_lag(lag, law):
    uniforms = np.resize(np.random.default_rng(4).random(lag), 300_000)
    found = judged(law, uniforms)
    assert (found.lag, found.pvalue < 1e-20) == (lag, True)


def test_a_fault_that_starts_late_shows_in_the_last_window():
    rng = np.random.default_rng(5)
    found = serial_dependence([np.append(rng.random(50_000), repeated(2)(rng, 20_000))])
    assert found.pvalue < 1e-20


def test_a_long_sample_takes_little_memory():
    values = np.resize(np.random.default_rng(6).integers(6, size=9_000_001, dtype=np.int8), 2**24)
    serial_dependence([values[:100]])
    tracemalloc.start()
    found = serial_dependence([values])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.lag, found.pvalue < 1e-20) == (9_000_001, True)
    assert peak < 4e6


@pytest.mark.parametrize("n", [1, 15, 16, 17, 20_000])
@pytest.mark.parametrize("dtype", [bool, np.uint64, np.float16, float])
def test_constant_and_short_samples_of_any_type_pass(n, dtype):
    values = np.zeros(n, dtype)
    assert serial_dependence([values]).pvalue == 1
    values[n // 2 :] = np.inf if values.dtype.kind == "f" else 1
    assert serial_dependence([values, values], are_labels=True).pvalue == 1
