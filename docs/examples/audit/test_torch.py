"""Does each of PyTorch's distributions draw what its own log_prob says?"""

import pytest
import torch
from torch import distributions as D
from torch import eye, tensor

FAULT = pytest.mark.xfail(reason="see faults/")
SHAPE, SCALE, CHANCE = (0.01, 1e4), (1e-3, 1e3), (0.001, 0.999)
FAULTS = {"Beta", "Dirichlet", "Kumaraswamy", "LKJCholesky"}


def case(name, law, domain):
    marks = [pytest.mark.familywise(dist=law, over={"a": domain}, points=16, effect=0.02)]
    if name in FAULTS:
        marks.append(FAULT)
    return pytest.param(law, id=name, marks=marks)


def shares(a):
    return tensor([a, (1 - a) / 3, 2 * (1 - a) / 3])


CASES = [
    case("Bernoulli", lambda a: D.Bernoulli(a), (0.0, 1.0)),
    case("Beta", lambda a: D.Beta(a, a), (1e-3, 1e4)),
    case("Binomial", lambda a: D.Binomial(a, tensor(0.3)), (1, 10**6)),
    case("Categorical", lambda a: D.Categorical(shares(a)), (0.0, 1.0)),
    case("Cauchy", lambda a: D.Cauchy(1.0, a), SCALE),
    case("Chi2", lambda a: D.Chi2(a), SHAPE),
    case("ContinuousBernoulli", lambda a: D.ContinuousBernoulli(a), CHANCE),
    case("Dirichlet", lambda a: D.Dirichlet(tensor([a, a, a])), (1e-3, 1e4)),
    case("Exponential", lambda a: D.Exponential(a), SCALE),
    case("FisherSnedecor", lambda a: D.FisherSnedecor(3.0, a), (0.5, 1e4)),
    case("Gamma", lambda a: D.Gamma(a, 1.0), SHAPE),
    case("GeneralizedPareto", lambda a: D.GeneralizedPareto(0.0, 1.0, a), (-2.0, 2.0)),
    case("Geometric", lambda a: D.Geometric(a), (1e-6, 1.0)),
    case("Gumbel", lambda a: D.Gumbel(1.0, a), SCALE),
    case("HalfCauchy", lambda a: D.HalfCauchy(a), SCALE),
    case("HalfNormal", lambda a: D.HalfNormal(a), SCALE),
    case("InverseGamma", lambda a: D.InverseGamma(a, 1.0), (0.25, 1e4)),
    case("Kumaraswamy", lambda a: D.Kumaraswamy(2.0, a), (0.1, 1e6)),
    case("Laplace", lambda a: D.Laplace(1.0, a), SCALE),
    case("LKJCholesky", lambda a: D.LKJCholesky(a, 1.0), (2, 5)),
    case("LogisticNormal", lambda a: D.LogisticNormal(tensor([0.0, 1.0]), a), (0.01, 3.0)),
    case("LogNormal", lambda a: D.LogNormal(0.0, a), (1e-3, 10.0)),
    case("Multinomial", lambda a: D.Multinomial(10, shares(a)), CHANCE),
    case("MultivariateNormal", lambda a: D.MultivariateNormal(tensor([0.0, 1]), eye(2) + a), SCALE),
    case("NegativeBinomial", lambda a: D.NegativeBinomial(a, 0.7), SHAPE),
    case("Normal", lambda a: D.Normal(1.0, a), SCALE),
    case("OneHotCategorical", lambda a: D.OneHotCategorical(shares(a)), (0.0, 1.0)),
    case("Pareto", lambda a: D.Pareto(1.0, a), (0.1, 1e3)),
    case("Poisson", lambda a: D.Poisson(a), (1e-3, 1e6)),
    case("RelaxedBernoulli", lambda a: D.RelaxedBernoulli(tensor(a), 0.3), (0.1, 10.0)),
    case("StudentT", lambda a: D.StudentT(a), (0.25, 1e4)),
    case("Uniform", lambda a: D.Uniform(-1.0, a), SCALE),
    case("VonMises", lambda a: D.VonMises(1.0, a), (1e-3, 1e4)),
    case("Weibull", lambda a: D.Weibull(1.0, a), (0.1, 1e3)),
    case("Wishart", lambda a: D.Wishart(tensor(a), eye(2)), (2.0, 1e3)),
]


@pytest.mark.filterwarnings("ignore:Singular sample")
@pytest.mark.parametrize("law", CASES)
def test_sample_agrees_with_log_prob(law, a, n, seed):
    torch.manual_seed(seed)
    return law(a).sample((n,))
