"""Each fault of the audit, shown without the plugin. A test here fails once its fault is fixed."""

import numpy as np
import numpyro.distributions
import pytest
import torch
from jax import random
from scipy import stats

D, KEY, N = torch.distributions, random.key(0), 200_000


def about(share):
    return pytest.approx(share, abs=0.01)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_torch_lkj_cholesky(dtype):
    factors = D.LKJCholesky(3, torch.tensor(1.0, dtype=dtype)).sample((N,))
    correlations = (factors @ factors.mT)[:, [1, 2, 2], [0, 0, 1]]
    # By symmetry, all three should be alike, at 0.25.
    assert correlations.var(0).tolist() == about([0.25, 0.30, 0.30])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_torch_dirichlet(dtype):
    x = D.Dirichlet(torch.full((3,), 0.001, dtype=dtype)).sample((N,)).numpy()
    # Nearly every draw should be a corner.
    assert np.isclose(x, 1 / 3).all(axis=1).mean() == about(0.12)


def test_torch_beta():
    assert np.mean(D.Beta(0.001, 0.001).sample((N,)).numpy() == 0.5) == about(0.24)


def test_torch_kumaraswamy():
    x = D.Kumaraswamy(2.0, 1e6).sample((N,)).numpy()
    # The median is 0.0008, which a float32 holds with ease.
    assert np.mean(x == 0) == about(0.029)


def test_numpyro_kumaraswamy():
    x = np.array(numpyro.distributions.Kumaraswamy(2.0, 1e6).sample(KEY, (N,)), float)
    assert np.mean(x == x.min()) == about(0.14)
    # This share of the draws should be below the least one.
    assert 1 - (1 - x.min() ** 2) ** 1e6 == about(0.11)


def test_numpyro_truncated_normal():
    assert numpyro.distributions.TruncatedNormal(low=8.0, high=9.0).log_prob(8.1) == np.inf
    assert stats.truncnorm(8, 9).logpdf(8.1) == about(1.29)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rate: random.poisson(KEY, rate, (N,)),
        lambda rate: numpyro.distributions.Poisson(rate).sample(KEY, (N,)),
    ],
    ids=["jax", "numpyro"],
)
def test_poisson(draw):
    def pvalue(x):
        edges = stats.poisson(1e7).ppf(np.arange(1, 50) / 50)
        masses = np.diff(stats.poisson(1e7).cdf(edges), prepend=0, append=1)
        return stats.chisquare(np.bincount(edges.searchsorted(x)), N * masses).pvalue

    assert pvalue(draw(1e7)) < 1e-100
    assert pvalue(np.random.default_rng(0).poisson(1e7, N)) > 0.01


def test_jax_generalized_normal():
    # With this shape, the draws should be nearly uniform from -1 to 1.
    assert np.mean(np.array(random.generalized_normal(KEY, 100.0, (N,))) == 0) == about(0.42)


def test_jax_randint():
    x = np.array(random.randint(KEY, (N,), 0, 1_700_000_000))
    assert np.mean(x < 850_000_000) == about(0.59)


def test_jax_truncated_normal():
    assert len(np.unique(random.truncated_normal(KEY, 5.0, 6.0, (N,)))) == 10
    # The mean should be 6.16.
    assert np.array(random.truncated_normal(KEY, 6.0, 7.0, (N,))).min() == about(7)


def test_jax_wald():
    assert np.mean(np.array(random.wald(KEY, 1e4, (N,))) < 0) == about(0.17)
