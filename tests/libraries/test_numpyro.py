import pytest

from pytest_familywise import check

jax = pytest.importorskip("jax")
D = pytest.importorskip("numpyro.distributions")
jnp, KEY, N = jax.numpy, jax.random.key(0), 20_000

# Each makes a law from a number, which is 1 for the claim and larger for a fault.
LAWS = {
    "batch": lambda a: D.Normal(jnp.array([1.0, 2.0]), jnp.array([1, a])),
    "poles": lambda a: D.Beta(0.05 * a, 0.05),
    "labels": lambda a: D.Categorical(jnp.array([a, 2, 0]) / (a + 2)),
    "counts": lambda a: D.Multinomial(10, jnp.array([a, 2, 3]) / (a + 5)),
    "sparse simplex": lambda a: D.Dirichlet(jnp.array([a, 1, 1]) / 1000),
    "cholesky factors": lambda a: D.LKJCholesky(3, a),
    "positive definite": lambda a: D.Wishart(4.0 * a, jnp.eye(2)),
    "sphere": lambda a: D.ProjectedNormal(jnp.array([a, 2, 0.0])),
    "zero sum": lambda a: D.ZeroSumNormal(1.0 * a, (3,)),
}


@pytest.mark.parametrize("name", LAWS)
def test_its_own_draws_pass_and_others_fail(name):
    law, other = LAWS[name](1.0), LAWS[name](1.4)
    assert check(law.sample(KEY, (N,)), dist=law).pvalue > 1e-3
    assert check(other.sample(KEY, (N,)), dist=law).pvalue < 1e-9
    assert not jax.config.jax_enable_x64


def test_an_infinite_log_prob_is_named():
    law = D.TruncatedNormal(low=10.0, high=11.0)
    with pytest.raises(ValueError, match="it is infinite where 20,000 of 20,000 samples lie"):
        check(law.sample(KEY, (N,)), dist=law)


def test_a_function_of_one_row_is_traced_for_few_shapes():
    shapes = []

    @jax.jit
    def logpdf(x):
        shapes.append(x.shape)
        return -jnp.sum(x**2) / 2

    x = jax.random.normal(KEY, (N, 3))
    assert check(x, logpdf=logpdf, normalized=False).pvalue > 1e-3
    assert check(1.1 * x, logpdf=logpdf, normalized=False).pvalue < 1e-9
    assert len(shapes) <= 3


def test_a_function_that_works_only_in_float32():
    def logpdf(x):
        return jax.lax.mul(x, jnp.asarray(-0.5, jnp.float32) * x.astype(jnp.float32)) - 0.9189385

    x = jax.random.normal(KEY, (N,))
    assert check(x, logpdf=logpdf).pvalue > 1e-3
    assert check(1.1 * x, logpdf=logpdf).pvalue < 1e-9
