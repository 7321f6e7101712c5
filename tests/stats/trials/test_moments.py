import numpy as np
import pytest
from scipy import stats

from pytest_familywise.stats.trials.betting import STAKES
from pytest_familywise.stats.trials.moments import Moments
from tests.stats.trials.paths import counted


def test_moments_bound_the_wealth_and_are_exact_for_passes():
    weights = 1 / np.arange(4, 4 + STAKES.size)

    def log_wealth(scores):
        wealth = np.prod(1 + np.outer(scores / 0.4 - 1, STAKES), axis=0)
        return np.log(wealth @ weights / weights.sum())

    def bound(scores):
        return Moments(scores.size, scores.mean(), scores.var()).evidence_above(np.array(0.4))

    rng = np.random.default_rng(0)
    for a, b in rng.uniform(0.1, 5, (50, 2)):
        scores = rng.beta(a, b, 200)
        assert bound(scores) <= log_wealth(scores)
        assert bound(scores.round()) == pytest.approx(log_wealth(scores.round()))


@pytest.mark.parametrize(("passes", "trials"), [(0, 25), (25, 25), (1, 3), (540, 600)])
def test_the_interval_is_somewhat_wider_than_for_a_fixed_size(passes, trials):
    low, high = counted(passes, trials).interval(0.95)
    fixed = stats.binomtest(passes, trials).proportion_ci(0.95)
    assert 0 <= low <= fixed.low and fixed.high <= high <= 1
    assert high - low < 2 * (fixed.high - fixed.low)
