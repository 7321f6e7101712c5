import numpy as np
import pytest

from pytest_familywise.stats.trials.betting import Bets, BettingTest
from tests.stats.trials.paths import betting_boundaries

LEVEL = 1e-6 / 30
SCORES, PAIRS = Bets(0.8, 0.75, 0.8), Bets(0.5, 0.475, 0.5)


def run(bets, scores, level=LEVEL, power=0.8):
    """The trials taken, and whether they convict."""
    test = BettingTest(bets, level, power)
    trials = next((n for n, score in enumerate(scores, 1) if test.add(score)), len(scores))
    return trials, test.pvalue <= level


def beta(mean, sd=0.12):
    total = mean * (1 - mean) / sd**2 - 1
    return lambda rng, n: rng.beta(mean * total, (1 - mean) * total, n)


def pairs(worse, better):
    return lambda rng, n: rng.choice([0, 0.5, 1], n, p=[worse, 1 - worse - better, better])


@pytest.mark.parametrize(
    ("bets", "draw", "limit", "broken"),
    [
        (SCORES, beta(0.8), 75, False),
        (SCORES, beta(0.75), 350, True),
        (PAIRS, pairs(0.05, 0.05), 250, False),
        (PAIRS, pairs(0.075, 0.025), 2700, True),
    ],
)
def test_scores_that_vary_little_are_cheap(bets, draw, limit, broken):
    rng = np.random.default_rng(0)
    trials, convicted = np.mean([run(bets, draw(rng, 5000).tolist()) for _ in range(30)], axis=0)
    assert trials <= limit
    assert convicted >= 0.8 if broken else convicted == 0


@pytest.mark.parametrize(
    ("claim", "effect", "level", "power"),
    [
        (0.8, 0.05, 1e-9, 0.8),
        (0.5, 0.1, 0.05, 0.8),
        (0.5, 0.1, 1e-4, 0.999),
        (0.999, 0.005, 1e-9, 0.8),
        (0.006, 0.005, 1e-6, 0.8),
        (0.3, 0.3, 1e-9, 0.8),
        (1, 0.1, 1e-9, 0.8),
    ],
)
def test_exact_errors_for_scores_that_vary_most(claim, effect, level, power):
    bets = Bets(claim, claim - effect, claim)
    boundaries = betting_boundaries(bets, level, power)
    healthy = boundaries.outcome(claim)
    assert healthy.convicted <= level
    assert boundaries.outcome(claim - effect).convicted >= power
    assert 0.6 < bets.mean_trials(power) / healthy.mean_trials < 1.6


def test_it_stops_on_the_very_trial():
    bets, rng = Bets(0.7, 0.6, 0.7), np.random.default_rng(0)
    boundaries = betting_boundaries(bets, 1e-4, 0.8)
    for rate in np.linspace(0.4, 0.9, 100):
        passes = rng.random(len(boundaries.clears)) < rate
        assert run(bets, passes.tolist(), 1e-4) == boundaries.stop(passes)


def test_a_replay_at_level_zero_gets_the_same_p():
    scores = beta(0.7)(np.random.default_rng(0), 500)
    first, again = BettingTest(SCORES, LEVEL, 0.8), BettingTest(SCORES, 0, 0.8)
    for score in scores:
        assert not again.add(score)
        if first.add(score):
            break
    assert again.pvalue == first.pvalue
    assert first.pvalue <= LEVEL
