"""The SciPy tests that the manual recommends keep falling for ever larger faults.

Cramer-von Mises does not, and has tests of its correction. Resampled and Anderson-Darling
p-values stop at a floor, and have tests of that.
"""

import numpy as np
import pytest
from scipy import special, stats

FIFTHS = special.ndtri(np.arange(1, 5) / 5)
NAMED = {
    "kstest": lambda x, y: stats.kstest(y, "norm"),
    "kstest, one-sided": lambda x, y: stats.kstest(y, "norm", alternative="less"),
    "ks_2samp": stats.ks_2samp,
    "ttest_1samp": lambda x, y: stats.ttest_1samp(y, 0),
    "ttest_ind": stats.ttest_ind,
    "chisquare": lambda x, y: stats.chisquare(np.bincount(FIFTHS.searchsorted(y), minlength=5)),
    "binomtest": lambda x, y: stats.binomtest(int(np.sum(y > 0)), y.size),
}


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize("n", [100, 3000, 20_000])
def test_the_pvalue_falls_as_the_fault_grows(name, n):
    x = special.ndtri((np.arange(n) + 0.5) / n)
    pvalues = [NAMED[name](x, x + shift).pvalue for shift in np.geomspace(0.02, 40, 12)]
    assert (np.diff(pvalues) <= 0).all() and 0 <= pvalues[-1] < 1e-25
