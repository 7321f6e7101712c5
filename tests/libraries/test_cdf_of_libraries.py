"""`cdf=` with functions of PyTorch and JAX."""

import pytest

from pytest_familywise.errors import Problem
from tests.judging import judge, passes

torch = pytest.importorskip("torch")


def draws_of(law):
    def sampler(n, rng):
        torch.manual_seed(int(rng.integers(2**32)))
        return law.sample((n,))

    return sampler


@pytest.mark.parametrize(
    "form",
    [
        lambda law: law.cdf,
        lambda law: lambda x: law.cdf(x),
        lambda law: lambda x: law.cdf(torch.as_tensor(x)),
        lambda law: lambda x: law.cdf(torch.as_tensor(x, dtype=torch.float32)).numpy(),
    ],
)
@pytest.mark.parametrize("shape", [0.04, [0.04, 3.0]])
def test_gamma_passes_against_its_own_cdf(form, shape):
    law = torch.distributions.Gamma(torch.tensor(shape), 1.0)
    wrong = torch.distributions.Gamma(torch.tensor(shape) * 1.1, 1.0)
    assert passes(draws_of(law), cdf=form(law))
    assert not passes(draws_of(wrong), cdf=form(law))


def test_a_class_with_no_cdf_is_blamed_on_cdf():
    law = torch.distributions.Beta(2.0, 3.0)
    with pytest.raises(Problem, match=r"cdf= must give .* raised NotImplementedError"):
        judge(law.sample((500,)), cdf=law.cdf)


def test_a_sample_that_pytorch_rules_out_fails():
    samples = torch.linspace(-0.1, 3, 500)
    with pytest.raises(Problem, match="some are outside the support"):
        judge(samples, cdf=torch.distributions.Exponential(1.0).cdf)


def test_jax_is_called_with_few_shapes():
    special, shapes = pytest.importorskip("jax.scipy.special"), set()

    def cdf(x):
        shapes.add(x.shape)
        return special.gammainc(0.04, x)

    assert passes(lambda n, rng: rng.gamma(0.04, size=n), cdf=cdf)
    assert not passes(lambda n, rng: rng.gamma(0.044, size=n), cdf=cdf)
    assert len(shapes) <= 4
