"""Categorical laws, and laws for each draw, as objects of PyTorch and NumPyro."""

import numpy as np
import pytest

from pytest_familywise import check
from tests.judging import passes

torch = pytest.importorskip("torch")
D = torch.distributions


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_a_categorical_is_a_table_even_after_it_has_cached_a_clamp():
    probs = torch.cat([torch.randn(50).softmax(0), torch.zeros(950)])
    law = D.Categorical(probs)
    law.entropy()
    assert passes(lambda n, rng: law.sample((n,)), dist=law)
    assert not passes(lambda n, rng: torch.multinomial(probs[:49], n, True), dist=law)
    for marker in {"dist": law}, {"logpmf": law.log_prob}:
        with pytest.raises(ValueError, match="such as 50, which has probability 0"):
            check(torch.cat([law.sample((999,)), torch.tensor([50])]), **marker)


@pytest.mark.parametrize("given", ["logits", "probs"])
def test_a_categorical_in_bfloat16_passes(given):
    law = D.Categorical(**{given: torch.rand(50).bfloat16()})
    assert passes(lambda n, rng: law.sample((n,)), dist=law)
    rows = D.Categorical(**{given: torch.rand(20_000, 50).bfloat16()}, validate_args=False)
    assert check((rows.sample(), rows), test="conditional").pvalue > 1e-3


@pytest.mark.parametrize(
    "make",
    [
        lambda x: D.Categorical(logits=x[..., None] * torch.arange(5.0)),
        lambda x: D.Normal(x.requires_grad_(), 0.5),
        lambda x: D.Gamma(x, 2.0),
        lambda x: D.LogNormal(x, 1.0),
        lambda x: D.Uniform(0.0, x),
        lambda x: D.Poisson(5 * x),
        lambda x: D.Bernoulli(x / 3),
        lambda x: D.Binomial(10, x / 3),
    ],
)
def test_each_draw_is_judged_by_its_own_law_of_a_batch(make):
    x = 0.5 + torch.rand(100, 50)
    assert check((make(x).sample(), make(x)), test="conditional").pvalue > 1e-3
    assert check((make(0.7 * x).sample(), make(x)), test="conditional").pvalue < 1e-9


def test_a_law_with_no_cdf_or_of_rows_is_refused():
    beta = D.Beta(torch.ones(9), torch.ones(9))
    with pytest.raises(ValueError, match="give the same law as one of SciPy's"):
        check((beta.sample(), beta), test="conditional")
    with pytest.raises(ValueError, match="give a univariate law for each number"):
        check((beta.sample(), D.Independent(beta, 1)), test="conditional")


def test_a_pmf_that_reaches_below_0_is_not_summed_from_0():
    law = D.TransformedDistribution(D.Poisson(torch.full((999,), 4.0)), D.AffineTransform(-3, 1))
    with pytest.raises(ValueError, match="give the same law as one of SciPy's"):
        check((law.sample(), law), test="conditional")


def test_numpyro():
    jax, dists = pytest.importorskip("jax"), pytest.importorskip("numpyro.distributions")
    key, x = jax.random.key(0), np.linspace(0.5, 1.5, 5000, dtype="f")
    for make in (
        dists.Normal,
        dists.Poisson,
        lambda x: dists.Categorical(logits=x[:, None] * np.arange(3)),
    ):
        assert check((make(x).sample(key), make(x)), test="conditional").pvalue > 1e-3
        assert check((make(0.6 * x).sample(key), make(x)), test="conditional").pvalue < 1e-9
    with pytest.raises(ValueError, match="which has probability 0"):
        check([0, 1, 2] * 50, dist=dists.Categorical(np.array([0.5, 0.5, 0])))
