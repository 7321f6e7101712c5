"""Does each of NumPyro's distributions draw what its own log_prob says? See docs/audit.md."""

import jax
import pytest
from jax.numpy import array, eye
from numpyro import distributions as D

SHAPE, SCALE, CHANCE = (0.01, 1e4), (1e-3, 1e3), (0.001, 0.999)
FAULTS = {"Kumaraswamy", "Poisson", "TruncatedNormal"}


def case(name, law, domain):
    marks = [pytest.mark.familywise(dist=law, over={"a": domain}, points=12, effect=0.02)]
    if name in FAULTS:
        marks.append(pytest.mark.xfail(reason="confirmed in test_faults.py"))
    return pytest.param(law, id=name, marks=marks)


def shares(a):
    return array([a, (1 - a) / 3, 2 * (1 - a) / 3])


CASES = [
    case("AsymmetricLaplace", lambda a: D.AsymmetricLaplace(0.0, 1.0, a), (0.01, 100.0)),
    case("Bernoulli", lambda a: D.Bernoulli(a), (0.0, 1.0)),
    case("Beta", lambda a: D.Beta(a, a), (1e-3, 1e4)),
    case("Binomial", lambda a: D.Binomial(a, 0.3), (1, 10**6)),
    case("Categorical", lambda a: D.Categorical(shares(a)), (0.0, 1.0)),
    case("Cauchy", lambda a: D.Cauchy(1.0, a), SCALE),
    case("Chi2", lambda a: D.Chi2(a), SHAPE),
    case("Dirichlet", lambda a: D.Dirichlet(array([a, a, a])), (1e-3, 1e4)),
    case("DiscreteUniform", lambda a: D.DiscreteUniform(0, a), (1, 10**6)),
    case("Exponential", lambda a: D.Exponential(a), SCALE),
    case("Gamma", lambda a: D.Gamma(a, 1.0), SHAPE),
    case("Geometric", lambda a: D.Geometric(a), (1e-6, 0.999)),
    case("Gompertz", lambda a: D.Gompertz(a, 1.0), SHAPE),
    case("Gumbel", lambda a: D.Gumbel(1.0, a), SCALE),
    case("HalfCauchy", lambda a: D.HalfCauchy(a), SCALE),
    case("HalfNormal", lambda a: D.HalfNormal(a), SCALE),
    case("InverseGamma", lambda a: D.InverseGamma(a, 1.0), (0.25, 1e4)),
    case("Kumaraswamy", lambda a: D.Kumaraswamy(2.0, a), (0.1, 1e6)),
    case("Laplace", lambda a: D.Laplace(1.0, a), SCALE),
    case("Levy", lambda a: D.Levy(0.0, a), SCALE),
    case("LKJCholesky", lambda a: D.LKJCholesky(3, a), (0.5, 100.0)),
    case("Logistic", lambda a: D.Logistic(1.0, a), SCALE),
    case("LogNormal", lambda a: D.LogNormal(0.0, a), (1e-3, 10.0)),
    case("LogUniform", lambda a: D.LogUniform(1.0, a), (1.1, 1e6)),
    case("Multinomial", lambda a: D.Multinomial(10, shares(a)), CHANCE),
    case("MultivariateNormal", lambda a: D.MultivariateNormal(array([0.0, 1]), eye(2) + a), SCALE),
    case("NegativeBinomial2", lambda a: D.NegativeBinomial2(5.0, a), SHAPE),
    case("Normal", lambda a: D.Normal(1.0, a), SCALE),
    case("Pareto", lambda a: D.Pareto(1.0, a), (0.1, 1e3)),
    case("Poisson", lambda a: D.Poisson(a), (1e-3, 1e7)),
    case("SoftLaplace", lambda a: D.SoftLaplace(1.0, a), SCALE),
    case("StudentT", lambda a: D.StudentT(a), (0.25, 1e4)),
    case("TruncatedNormal", lambda a: D.TruncatedNormal(low=a, high=a + 1), (-10.0, 10.0)),
    case("Uniform", lambda a: D.Uniform(-1.0, a), SCALE),
    case("VonMises", lambda a: D.VonMises(1.0, a), (1e-3, 1e4)),
    case("Weibull", lambda a: D.Weibull(1.0, a), (0.1, 1e3)),
]


@pytest.mark.parametrize("law", CASES)
def test_sample_agrees_with_log_prob(law, a, n, seed):
    return law(a).sample(jax.random.key(seed), (n,))
