"""The estimates, on chains whose autocorrelation is known exactly."""

import numpy as np
import pytest
from scipy import signal

from pytest_familywise.stats.order.autocorrelation import mixing, odd

LAGS = np.arange(1, 100_000)


@pytest.fixture
def rng():
    return np.random.default_rng(12)


def ar1(rng, coefficient, draws, chains=4):
    """A complex coefficient makes the correlation oscillate."""
    noise = rng.normal(size=(chains, draws)) + 1j * rng.normal(size=(chains, draws))
    noise[:, 1:] *= np.sqrt(1 - abs(coefficient) ** 2)
    return signal.lfilter([1], [1, -coefficient], noise).real


def left_after_thinning(chains, correlations):
    """The share by which the correlation that remains could inflate a variance."""
    lag = odd(mixing(chains).lag)
    return 2 * np.abs(correlations[lag - 1 :: lag]).sum()


@pytest.mark.parametrize("chains", [1, 4, 50])
@pytest.mark.parametrize("coefficient", [0, 0.5, 0.95])
def test_the_time_of_an_ar1_chain(rng, coefficient, chains):
    found = mixing(np.exp(5 * ar1(rng, coefficient, 200_000 // chains, chains)))
    time = (1 + coefficient) / (1 - coefficient)
    assert found.time == pytest.approx(time, rel=0.1)
    assert 3 * time * 0.9 < found.lag < 4 * time
    assert found.r_hat < 1.015 and not found.disagree


def test_an_antithetic_chain_is_as_slow_as_its_spread(rng):
    # The squares of this chain have an autocorrelation time of 19.5.
    assert 16 < mixing(ar1(rng, -0.95, 50_000)).time < 20


def test_a_coin_that_nearly_always_turns_over(rng):
    chains = np.cumsum(rng.random((4, 20_000)) < 0.95, axis=1) % 2
    assert left_after_thinning(chains, (-0.9) ** LAGS) < 0.03


def test_an_oscillating_correlation(rng):
    pole = 0.98 * np.exp(0.3j)
    assert left_after_thinning(ar1(rng, pole, 50_000), (pole**LAGS).real) < 0.03


def test_a_faint_correlation_that_lasts(rng):
    chains = np.sqrt(0.95) * rng.normal(size=(4, 50_000)) + np.sqrt(0.05) * ar1(rng, 0.99, 50_000)
    assert left_after_thinning(chains, 0.05 * 0.99**LAGS) < 0.03


def test_two_visits_to_a_rare_state_are_no_correlation():
    chains = np.zeros((4, 2500))
    chains[0, [100, 400]] = 1
    assert odd(mixing(chains).lag) == 3


@pytest.mark.parametrize(
    "spoil",
    [
        lambda chains: chains + np.array([[0.5], [0], [0], [0]]),
        lambda chains: chains * np.array([[1.5], [1], [1], [1]]),
        lambda chains: chains[:1] + (np.arange(20_000) > 10_000),
    ],
    ids=["location", "spread", "halves"],
)
def test_chains_that_disagree(rng, spoil):
    found = mixing(spoil(ar1(rng, 0.8, 20_000)))
    assert found.disagree and found.lag > 20_000 / 8


def test_slow_chains_do_not_disagree(rng):
    assert not any(mixing(ar1(rng, 0.99, 4000)).disagree for _ in range(100))


def test_r_hat_compares_all_the_variance_with_that_within_chains(rng):
    # Each chain is 80% one state, so 0.16 of a variance of 0.25 lies within chains.
    chains = rng.random((2, 100_000)) < np.array([[0.2], [0.8]])
    assert mixing(chains).r_hat == pytest.approx(1.25, abs=0.005)


def test_lags_are_odd():
    assert [odd(lag) for lag in (0, 1, 1.9, 2, 3, 3.9, 4.1)] == [1, 1, 1, 3, 3, 3, 5]
