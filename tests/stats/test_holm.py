import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from pytest_familywise.stats.pvalues.holm import adjusted


@pytest.mark.parametrize("seed", range(5))
def test_adjusted_pvalues_equal_those_of_statsmodels(seed):
    pvalues = np.random.default_rng(seed).random(30).round(1) ** 4
    expected = multipletests([*pvalues, 1, 1], method="holm")[1][:30]
    assert adjusted(pvalues.tolist(), 32) == pytest.approx(expected, rel=1e-12)
