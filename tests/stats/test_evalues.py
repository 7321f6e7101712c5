import numpy as np
import pytest
from scipy import integrate

from pytest_familywise.stats.pvalues import evalues


def test_the_mean_leaves_exactly_the_spare_share():
    above, _ = integrate.quad(evalues.evalue, 1e-4, 1, points=[1e-3, 1e-2, 0.1])
    # However the p-values under 1e-4 are spread.
    mean = above + 1e-4 * evalues.evalue(0)
    assert mean == pytest.approx(1 - evalues.SPARE_SHARE) == pytest.approx(0.925)


@pytest.mark.parametrize("level", [0.05, 0.01, 0.0005])
def test_the_mean_number_of_repeats_agrees_with_a_simulation(level):
    pvalues = np.random.default_rng(0).random((20_000, 60))
    pvalues[:, 0] *= level
    products = np.cumprod(0.25 * np.maximum(pvalues, 1e-4) ** -0.75, axis=1)
    repeats = (products < 0.3).argmax(axis=1)
    assert evalues.mean_repeats(level) == pytest.approx(repeats.mean(), rel=0.1)
