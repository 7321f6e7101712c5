"""The audit's faults at extreme or rare parameters, each shown without the plugin.

There is one test for each cause. It asserts what happens, so it fails once its fault is fixed.
Where no promise is given, it is that the draws follow the law that the function is named for.
"""

import random

import jax
import networkx as nx
import numpy as np
import numpyro.distributions
import pytest
import torch
from pytest import approx
from scipy import stats

KEY, N = jax.random.key(0), 200_000


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_dual_barabasi_albert_graph():
    """networkx 3.6.1

    Promise: the graph grows from `initial_graph`.
    Cause: the shortcut for p = 0 or 1 does not pass it on.
    """
    graph = nx.dual_barabasi_albert_graph(20, 1, 2, p=1, seed=0, initial_graph=nx.complete_graph(8))
    assert nx.is_tree(graph)


def test_gnmk_random_graph():
    """networkx 3.6.1

    Promise: the graph has k edges.
    Cause: it returns early if either side has just one node.
    """
    assert nx.bipartite.gnmk_random_graph(1, 3, k=2, seed=0).number_of_edges() == 0


def test_soft_random_geometric_graph():
    """networkx 3.6.1

    Promise: p may be infinity, and an edge has the chance exp(-distance), here 0.90.
    Cause: the distance is a sum to the power 1 / p, which is then always 1.
    """
    options = {"radius": 1, "pos": {0: (0, 0), 1: (0.1, 0.1)}, "p": np.inf}
    edges = [nx.soft_random_geometric_graph(2, seed=i, **options).size() for i in range(2000)]
    assert np.mean(edges) == approx(0.37, abs=0.03)


def test_betavariate():
    """Python 3.11

    Cause: it returns 0 if the first of two gamma draws underflows, whatever the second is.
    """
    r = random.Random(0)
    # By symmetry, the mean should be 0.5.
    assert np.mean([r.betavariate(0.001, 0.001) for _ in range(N)]) == approx(0.39, abs=0.01)


def test_numpy_poisson():
    """NumPy 2.4.6

    Cause: the rejection step subtracts terms of about lam * log(lam), and no digit is left.
    """
    x = np.random.default_rng(0).poisson(1e18, N)
    assert np.std(x - 10**18) / 1e9 == approx(1.23, abs=0.02)


def test_numpy_standard_t():
    """NumPy 2.4.6

    Cause: it divides by the root of a gamma draw, which has underflowed to 0.
    """
    # Only 0.08% of the law is beyond the largest float.
    assert np.isinf(np.random.default_rng(0).standard_t(0.01, N)).mean() == approx(0.024, abs=0.002)


def test_scipy_gennorm():
    """SciPy 1.17.1

    Cause: it takes a root of a gamma draw, which has underflowed to 0.
    """
    # The draws should be nearly uniform from -1 to 1.
    assert np.mean(stats.gennorm(1000).rvs(N, random_state=0) == 0) == approx(0.47, abs=0.01)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_scipy_betaprime():
    """SciPy 1.17.1

    Cause: it divides two gamma draws, which have both underflowed to 0.
    """
    x = stats.betaprime(0.001, 0.001).rvs(N, random_state=0)
    assert np.isnan(x).mean() == approx(0.23, abs=0.01)


def test_scipy_discrete_loc():
    """SciPy 1.17.1

    Promise: `loc` moves a discrete law, as it does for `pmf` and `support`.
    Cause: `rvs` casts its draws to integers after adding it.
    """
    law = stats.bernoulli(0.3, loc=-0.5)
    assert law.pmf([-0.5, 0.5]) == approx([0.7, 0.3])
    assert set(law.rvs(1000, random_state=0)) == {0}


def test_torch_dirichlet():
    """PyTorch 2.14.1

    Cause: gamma draws that underflow are all raised to one least value. `Beta` draws through it.
    """
    # Nearly every draw should be a corner.
    x = torch.distributions.Dirichlet(torch.full((3,), 0.001)).sample((N,)).numpy()
    assert np.isclose(x, 1 / 3).all(axis=1).mean() == approx(0.12, abs=0.01)
    x = torch.distributions.Beta(0.001, 0.001).sample((N,)).numpy()
    assert np.mean(x == 0.5) == approx(0.24, abs=0.01)


def test_torch_kumaraswamy():
    """PyTorch 2.14.1

    Cause: in 1 - u ** (1 / b), the power rounds to 1.
    """
    x = torch.distributions.Kumaraswamy(2.0, 1e6).sample((N,)).numpy()
    # The median is 0.0008, which a float32 holds with ease.
    assert np.mean(x == 0) == approx(0.029, abs=0.002)


def test_numpyro_truncated_normal():
    """NumPyro 0.22.0

    Promise: `log_prob` is the log of the density.
    Cause: the two values of the CDF, whose difference is the constant, round to one number.
    """
    assert numpyro.distributions.TruncatedNormal(low=8.0, high=9.0).log_prob(8.1) == np.inf
    assert stats.truncnorm(8, 9).logpdf(8.1) == approx(1.29, abs=0.01)


def test_jax_poisson():
    """JAX 0.10.2

    Cause: the rejection step subtracts terms of about lam * log(lam) in float32. NumPyro's
    `Poisson` draws through it.
    """

    def pvalue(x):
        edges = stats.poisson(1e7).ppf(np.arange(1, 50) / 50)
        masses = np.diff(stats.poisson(1e7).cdf(edges), prepend=0, append=1)
        return stats.chisquare(np.bincount(edges.searchsorted(x)), N * masses).pvalue

    assert pvalue(jax.random.poisson(KEY, 1e7, (N,))) < 1e-100
    assert pvalue(numpyro.distributions.Poisson(1e7).sample(KEY, (N,))) < 1e-100
    assert pvalue(np.random.default_rng(0).poisson(1e7, N)) > 0.01


def test_jax_generalized_normal():
    """JAX 0.10.2

    Cause: it takes a root of a gamma draw, which has underflowed to 0.
    """
    # The draws should be nearly uniform from -1 to 1.
    assert np.mean(jax.random.generalized_normal(KEY, 100.0, (N,)) == 0) == approx(0.42, abs=0.01)


def test_jax_truncated_normal():
    """JAX 0.10.2

    Cause: it draws between the `erf` of its two ends, which are both all but 1.
    """
    assert len(np.unique(jax.random.truncated_normal(KEY, 5.0, 6.0, (N,)))) == 10
    # The mean should be 6.16.
    assert jax.random.truncated_normal(KEY, 6.0, 7.0, (N,)).min() == approx(7)


def test_jax_wald():
    """JAX 0.10.2

    Cause: it subtracts two terms of about mean**2, and no digit is left.
    """
    assert np.mean(jax.random.wald(KEY, 1e4, (N,)) < 0) == approx(0.17, abs=0.01)
