"""Does each of NumPyro's distributions draw what its own log_prob says?"""

import jax
import numpy as np
import pytest
from jax.numpy import array, eye
from numpyro import distributions as D

FAULT = pytest.mark.xfail(reason="see faults/")
SHAPE, SCALE, CHANCE = (0.01, 1e4), (1e-3, 1e3), (0.001, 0.999)
FAULTS = {"Poisson", "TruncatedNormal"}


def case(name, law, domain):
    marks = [pytest.mark.familywise(dist=law, over={"a": domain}, points=12, effect=0.02)]
    if name in FAULTS:
        marks.append(FAULT)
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
    # NumPyro documents that it clips these draws, which shows from about 1e5 up.
    case("Kumaraswamy", lambda a: D.Kumaraswamy(2.0, a), (0.1, 1e3)),
    case("Laplace", lambda a: D.Laplace(1.0, a), SCALE),
    case("Levy", lambda a: D.Levy(0.0, a), SCALE),
    case("LKJCholesky", lambda a: D.LKJCholesky(3, a), [1.0, 10.0]),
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
    # JAX compiles again for each new shape, so draw few different sizes.
    return np.asarray(law(a).sample(jax.random.key(seed), (2 ** max(13, n.bit_length()),)))[:n]


COV = array([[1, 0.6], [0.6, 2]])
ROOT = jax.numpy.linalg.cholesky(COV)


@pytest.mark.parametrize(
    "law",
    [
        D.AsymmetricLaplaceQuantile(1.0, 2.0, 0.2),
        D.BetaBinomial(2.0, 5.0, 12),
        D.BetaNegativeBinomial(3.0, 8.0, 4.0),
        D.BetaProportion(0.3, 5.0),
        D.CirculantNormal(array([0.0, 1, 2, 3]), array([2, 0.8, 0.3, 0.8])),
        D.Dagum(2.0, 3.0, 1.5),
        D.DirichletMultinomial(array([1.0, 2, 3]), 6),
        D.DoublyTruncatedPowerLaw(-1.0, 1.0, 10.0),
        D.GaussianRandomWalk(2.0, 3),
        D.HurdlePoisson(0.3, 0.7),
        D.LowerTruncatedPowerLaw(-2.5, 2.0),
        D.LowRankMultivariateNormal(array([0.0, 1]), array([[1.0], [2]]), array([0.5, 2])),
        D.MatrixNormal(COV, ROOT, ROOT),
        D.MultivariateStudentT(4.0, array([0.0, 1]), ROOT),
        D.OrderedLogistic(0.5, array([-1.0, 0, 2])),
        D.SineBivariateVonMises(0.0, 0.0, 2.0, 1.0, 1.0),
        D.TruncatedCauchy(1.0, 2.0, low=3.0),
        D.ZeroInflatedPoisson(0.3, 4.0),
    ],
    ids=lambda law: type(law).__name__,
)
@pytest.mark.familywise(dist=lambda law: law, effect=0.02)
def test_at_one_point(law, n, seed):
    return law.sample(jax.random.key(seed), (n,))


@pytest.mark.familywise(dist=D.TruncatedPolyaGamma(), tolerance=0.04, effect=0.06)
def test_polya_gamma(n, seed):
    """This sampler sums eight terms of a series, so it is an approximation by design."""
    return D.TruncatedPolyaGamma().sample(jax.random.key(seed), (n,))
