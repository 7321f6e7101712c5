import numpy as np
import pytest

from pytest_familywise.stats.trials.baselines import bets_against, can_reach, trials_to_record
from pytest_familywise.stats.trials.betting import CAP_SHARE
from pytest_familywise.stats.trials.moments import Moments
from tests.stats.trials.paths import betting_boundaries, counted, over_recordings, recordings
from tests.stats.trials.test_betting import run


@pytest.mark.parametrize(
    ("rate", "effect", "level", "power"),
    [
        (1, 0.1, 1e-9, 0.8),
        (0.99, 0.2, 1e-9, 0.8),
        (0.8, 0.5, 1e-9, 0.8),
        (0.55, 0.4, 0.05, 0.8),
        (0.9, 0.3, 1e-4, 0.999),
    ],
)
def test_exact_errors_averaged_over_recordings(rate, effect, level, power):
    _, healthy, broken = over_recordings(rate, effect, level, power)
    assert healthy.convicted <= level
    assert broken.convicted >= power


def test_the_penalties_cover_every_true_mean():
    recorded = counted(1050, 1100)
    bets = bets_against(recorded, 0.1, 0.8, binary=True)
    means = np.linspace(0, 1, 5001)
    wealth = np.logaddexp(recorded.evidence_above(means), 0) - np.log(2)
    for total, cost in zip(bets.penalties.total_stakes, bets.penalties.costs, strict=True):
        assert cost >= np.max(total * (bets.claim - means) - wealth) - 1e-9


def test_the_test_stops_where_the_calculation_does():
    bets, rng = bets_against(counted(270, 300), 0.3, 0.8, binary=True), np.random.default_rng(0)
    boundaries = betting_boundaries(bets, 1e-6, 0.8)
    for rate in np.linspace(0.3, 1, 100):
        passes = rng.random(len(boundaries.clears)) < rate
        assert run(bets, passes.tolist(), 1e-6) == boundaries.stop(passes)


def test_scores_that_vary_little_need_a_shorter_recording():
    def length(variance):
        recorded = Moments(0, 0.8, variance)
        while (wanted := trials_to_record(recorded, 0.05, 1e-9, 0.8)) > recorded.trials:
            recorded = recorded._replace(trials=wanted)
        return wanted

    assert 5 * length(0.12**2) < length(0.8 * 0.2)


@pytest.mark.parametrize(("rate", "effect", "power"), [(0.25, 0.2, 0.99), (0.3, 0.2, 0.8)])
def test_steady_broken_scores_are_caught_after_a_recording_of_zeros_and_ones(rate, effect, power):
    """Their verdict is certain, given the recording, so the power is a sum over recordings."""
    caught = 0
    for recorded, chance in recordings(rate, effect, 1e-8, power):
        if chance > 1e-4 and recorded.mean >= effect:
            bets = bets_against(recorded, effect, power, binary=False)
            most = int(bets.most_trials(1e-8, CAP_SHARE * (1 - power)))
            caught += chance * run(bets, [rate - effect] * most, 1e-8, power)[1]
    assert caught >= power


@pytest.mark.parametrize("effect", [0.1, 0.01, 0.001])
def test_a_perfect_recording_goes_on_until_it_can_convict(effect):
    recorded = Moments(0, 1, 0)
    while (wanted := trials_to_record(recorded, effect, 0.05, 0.8)) > recorded.trials:
        recorded = recorded._replace(trials=wanted)
    assert can_reach(bets_against(recorded, effect, 0.8, binary=True), 1e-9, 0.8)
    assert wanted < 70 / effect


def test_a_recording_for_a_very_high_power_can_be_used():
    for recorded, _ in list(recordings(0.2, 0.15, 1e-9, 0.999999))[::20]:
        if recorded.mean >= 0.15:
            bets = bets_against(recorded, 0.15, 0.999999, binary=False)
            assert bets.most_trials(1e-9, CAP_SHARE * 1e-6) < 10**5
