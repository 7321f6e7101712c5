"""Tests that compute their own p-value."""

import pytest
import scipy.stats


@pytest.mark.familywise(effect=0.05, test="ks")
def test_uniform(n, rng):
    return scipy.stats.kstest(rng.random(n), "uniform")


@pytest.mark.familywise(effect=0.3, test="z")
def test_mean(n, rng):
    return scipy.stats.ttest_1samp(rng.standard_normal(n), 0).pvalue


@pytest.mark.familywise(effect=0.2, test="chisquare", df=4)
def test_die(n, rng):
    return scipy.stats.chisquare(rng.multinomial(n, [0.2] * 5))
