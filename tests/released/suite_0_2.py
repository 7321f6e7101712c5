"""A suite that uses every marker argument, fixture and public name of release 0.2.0."""

import numpy as np
import pytest
from scipy import stats

from pytest_familywise import PValueReporter, familywise, record

repeated = pytest.mark.repeated


@familywise
def test_bare(rng):
    return 0.5 + rng.random() / 2


@familywise
def test_rejected_é():
    record(p_or_result=1e-12, label="low")
    return 0.5


@familywise
def test_skipped():
    pytest.skip()


@familywise(n=30, argname="size")
def test_fixed(size):
    return size / 100


@familywise(test="z", effect=0.3, two_sided=False, two_sample=True, power=0.9, checks=2)
def test_z(n):
    return [0.5, 0.01]


@familywise(test="T", effect=0.3)
def test_t(n, rng):
    return stats.ttest_1samp(rng.normal(size=n), 0)


@familywise(test="t", n=100, two_sample=True)
def test_t_fixed(n):
    return 0.5


@familywise(test="chisquare", effect=0.2, df=4)
def test_chisquare(n):
    return 0.5


@familywise(test="chi2", effect=0.1, df=30)
def test_chi2(n):
    return 0.5


@familywise(test="ks", effect=0.05)
def test_ks(n):
    return 0.5


@familywise(test="ks", effect=0.05, two_sample=True)
def test_ks_two_samples(n):
    return 0.5


@familywise(test=lambda effect, level, power: -np.log(level * (1 - power)) / effect, effect=0.1)
def test_own_size(n):
    return 0.5


@familywise(test="rate", rate=0.95, effect=0.05)
def test_rate(rng):
    assert rng.random() < 0.99


@familywise(test="rate", rate=0.9, n=300)
def test_rate_fixed(rng):
    assert rng.random() < 0.9


@familywise(test="mean", mean=0.5, bounds=(0, 1), effect=0.05)
def test_mean(n, rng):
    return rng.random(n)


@familywise(test="mean", mean=0.5, bounds=(0, 1), effect=0.02, variance=1 / 12)
def test_mean_with_variance(n, rng):
    return rng.random(n)


@pytest.mark.parametrize("a", [2])
@familywise(dist=lambda a: stats.gamma(a), effect=0.05)
def test_dist(a, n, rng):
    return rng.gamma(a, size=n)


@familywise(dist=stats.expon(), n=5000)
def test_dist_fixed(n, rng):
    return rng.exponential(size=n)


@familywise(dist={"heads": 0.5, "tails": 0.5}, effect=0.1)
def test_dist_mapping(n, rng):
    return rng.choice(["heads", "tails"], n)


@familywise(dist=stats.poisson(3), effect=0.1, test="chisquare")
def test_dist_cells(n, rng):
    return rng.poisson(3, n)


@familywise(dist=stats.norm(), detect=[stats.norm(scale=0.9), stats.norm(0.1)])
def test_dist_detect(n, rng):
    return rng.normal(size=n)


def test_fixtures(
    assertNotReject: PValueReporter, ztest_sample_size, chisquare_sample_size, ks_sample_size
):
    sizes = ztest_sample_size(0.3), chisquare_sample_size(0.2, df=4), ks_sample_size(0.05)
    assertNotReject(1 - 1 / sum(sizes))


@repeated(times=9, threshold=3, stop_if_threshold_met=True)
def test_threshold():
    pass


@repeated(times=100, H0=0.9, ci=0.95)
def test_wilson():
    pass


@repeated(n=50, null=0.8)
def test_wilson_unproved(rng):
    assert rng.random() < 0.5


@repeated(
    times=20,
    success_rate_threshold=0.7,
    posterior_threshold_probability=0.9,
    prior_passes=10,
    prior_beta=1,
)
def test_bayes():
    pass


@repeated(
    times=20,
    success_rate_threshold=0.7,
    posterior_threshold_probability=0.9,
    prior_alpha=1,
    prior_failures=3,
)
def test_bayes_aliases():
    pass
