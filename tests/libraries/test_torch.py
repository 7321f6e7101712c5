import pytest

from pytest_familywise import check

torch = pytest.importorskip("torch")
D, T = torch.distributions, torch.tensor
N = 20_000
pytestmark = pytest.mark.filterwarnings("ignore:Singular sample")


def squashed(deviation):
    return D.TransformedDistribution(D.Normal(0 * deviation, deviation), [D.TanhTransform()])


def mixed(components):
    return D.MixtureSameFamily(D.Categorical(T([0.3, 0.7])), components)


def moved(law, shift, scale=1.0):
    return D.TransformedDistribution(law, [D.AffineTransform(shift, scale)])


CORRECT = [
    squashed(5.0),
    squashed(30.0),
    D.Independent(squashed(T([5.0, 2.0])), 1),
    mixed(D.Uniform(T([0.0, 2]), T([1.0, 3]))),
    mixed(D.Binomial(T([5.0, 20]), T([0.3, 0.6]))),
    mixed(D.Independent(D.Uniform(T([[0.0, 0], [2, 2]]), T([[1.0, 1], [3, 3]])), 1)),
    moved(D.Poisson(4.0), 3.0),
    D.Gamma(0.04, 1.0),
    D.Gamma(0.001, 1.0),
    D.Gamma(1e6, 1.0),
    D.Chi2(0.01),
    D.Gamma(0.01, 0.001),
    D.Independent(D.Gamma(T([0.03, 1]), 0.001), 1),
    D.Beta(0.05, 0.05),
    D.Kumaraswamy(0.1, 0.1),
    D.Normal(1e6, 0.1),
    D.Normal(T([0.0, 5.0]), T([[1.0], [2.0]])),
    D.Uniform(0.1, 0.7),
    D.VonMises(3.0, 1.0),
    D.Pareto(1.0, 0.1),
    D.RelaxedBernoulli(T(0.1), T(0.3)),
    D.TransformedDistribution(D.Normal(0.0, 1.0), [D.TanhTransform(cache_size=1)]),
    D.TransformedDistribution(D.Exponential(1.0), [D.AffineTransform(1.0, -2.0).inv]),
    D.MixtureSameFamily(D.Categorical(T([0.3, 0.7])), D.Normal(T([0.0, 100]), T([1, 0.01]))),
    D.Bernoulli(1.0),
    D.Binomial(10**6, T(0.3)),
    D.Geometric(1e-6),
    D.Categorical(T([[0.2, 0, 0.8], [0.3, 0.3, 0.4]])),
    D.OneHotCategorical(T([0.2, 0.1, 0.7])),
    D.Multinomial(10, T([0.2, 0.1, 0.7])),
    D.Dirichlet(T([0.05] * 3)),
    D.Dirichlet(T([1e6, 1, 1])),
    D.Dirichlet(T([[1.0, 2, 3], [0.5, 0.5, 0.5]])),
    D.Independent(D.Dirichlet(torch.ones(2, 3)), 1),
    D.Independent(D.Beta(T([0.3, 2]), T([0.3, 1])), 1),
    D.LogisticNormal(T([0.0, 1]), T([1.0, 2])),
    D.LKJCholesky(2, 0.1),
    D.Wishart(T(4.0), 1e6 * torch.eye(3)),
    D.MultivariateNormal(T([1e3, 0]), T([[1, 0.9999], [0.9999, 1]])),
]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("law", CORRECT, ids=lambda law: type(law).__name__)
def test_correct_samplers_pass(law):
    assert check(law.sample((N,)), dist=law).pvalue > 1e-3


@pytest.mark.parametrize(
    ("law", "other"),
    [
        (D.Gamma(0.04, 1.0), D.Gamma(0.05, 1.0)),
        (squashed(5.0), squashed(4.0)),
        (mixed(D.Uniform(T([0.0, 2]), T([1.0, 3]))), D.Uniform(0.0, 1.0)),
        (moved(D.Poisson(4.0), 3.0), moved(D.Poisson(4.0), 4.0)),
        (D.Poisson(T([3.0, 4])), D.Poisson(T([3.0, 4.3]))),
        (D.Multinomial(10, T([0.2, 0.8])), D.Multinomial(10, T([0.22, 0.78]))),
        (D.Dirichlet(T([[2.0, 2, 2], [1, 1, 1]])), D.Dirichlet(T([[2.0, 2, 2], [1, 1, 1.2]]))),
        (D.Wishart(T(8.0), torch.eye(2)), D.Wishart(T(8.5), torch.eye(2))),
        (D.LKJCholesky(2, 1.0), D.LKJCholesky(2, 1.3)),
    ],
    ids=lambda law: type(law).__name__,
)
def test_other_parameters_fail(law, other):
    assert check(other.sample((N,)), dist=law).pvalue < 1e-9


@pytest.mark.parametrize(
    "law", [D.LKJCholesky(d, 1.0) for d in (3, 4, 5)] + [D.Dirichlet(T([0.001] * 3))]
)
def test_live_faults_fail(law):
    assert check(law.sample((N,)), dist=law).pvalue < 1e-30


def test_the_correct_twins_of_live_faults_pass():
    # Row i of a Cholesky factor with concentration 1 is a direction in i + 1 + (d - i) dimensions.
    normals = torch.randn(N, 4, 5)
    lower = normals[..., :4].tril(-1)
    rest = (normals**2).sum(-1) - (lower**2).sum(-1)
    factors = (lower + rest.sqrt().diag_embed()) / normals.norm(dim=-1, keepdim=True)
    assert check(factors, dist=D.LKJCholesky(4, 1.0)).pvalue > 1e-3
    logs = D.Gamma(1.001, 1.0).sample((N, 3)).log() + torch.rand(N, 3).log() / 0.001
    assert check(logs.softmax(-1), dist=D.Dirichlet(T([0.001] * 3))).pvalue > 1e-3
    x = (-(torch.rand(N).log() / 1e6).expm1()).sqrt()
    assert check(x, dist=D.Kumaraswamy(2.0, 1e6)).pvalue > 1e-3


@pytest.mark.parametrize(
    ("law", "draw"),
    [
        (D.Kumaraswamy(2.0, 1e6), lambda law: law.sample((N,))),
        (D.Exponential(1.0), lambda law: law.sample((N,)) - 0.001),
        (D.Categorical(T([0.5, 0.5])), lambda law: 2 * law.sample((N,))),
        (D.Multinomial(10, T([0.2, 0.8])), lambda law: D.Multinomial(9, law.probs).sample((N,))),
        (D.Dirichlet(torch.ones(3)), lambda law: 1.01 * law.sample((N,))),
        (D.LKJCholesky(2, 1.0), lambda law: law.sample((N,)).mT),
    ],
)
def test_samples_outside_the_support_fail(law, draw):
    with pytest.raises(ValueError, match="outside the support"):
        check(draw(law), dist=law)


def test_log_prob_judges_and_the_sampler_is_never_called():
    class Doubled(D.Normal):
        def log_prob(self, value):
            return super().log_prob(value) + 0.6931472

        def sample(self, shape):
            raise AssertionError

        rsample = sample

    assert "integrates to 2, not 1" in str(check(torch.randn(N), dist=Doubled(0.0, 1.0)))
    assert check(torch.randn(N), dist=Doubled(0.0, 1.0), normalized=False).pvalue > 1e-3


def test_an_object_with_only_a_cdf_is_judged_by_that():
    class Squared(D.Distribution):
        def cdf(self, value):
            return value.clamp(0, 1) ** 2

    law = Squared(validate_args=False)
    assert check(torch.rand(N).sqrt(), dist=law).pvalue > 1e-3
    assert check(torch.rand(N), dist=law).pvalue < 1e-9


def test_the_object_is_left_as_it_was():
    law = D.Bernoulli(T(0.3, requires_grad=True))
    before = dict(vars(law))
    check(law.sample((N,)), dist=law)
    assert vars(law) == before


@pytest.mark.parametrize("law", [moved(D.Poisson(4.0), 3.0), D.Categorical(T([0.2, 0, 0.8]))])
def test_log_prob_as_logpmf(law):
    assert check(law.sample((N,)), logpmf=law.log_prob).pvalue > 1e-3
    assert check(law.sample((2, N)).amax(0), logpmf=law.log_prob).pvalue < 1e-9


def test_a_log_prob_that_is_no_pmf_is_refused():
    law = moved(D.Poisson(4.0), 0.0, 2.0)
    with pytest.raises(ValueError, match="undo the transform on the samples"):
        check(law.sample((N,)), dist=law)


def test_a_function_on_another_device_is_told_to_move_x():
    weights = torch.ones(2, device="meta")
    with pytest.raises(ValueError, match=r"device meta.*another device must move it there"):
        check(torch.randn(N, 2), logpdf=lambda x: -(x * weights).square().sum(-1))


def test_a_wrong_shape_is_refused():
    with pytest.raises(ValueError, match=r"return shape \(500, 3\)"):
        check(torch.randn(500, 2), dist=D.Dirichlet(torch.ones(3)))


@pytest.mark.parametrize(
    "logpdf",
    [
        lambda x: D.Exponential(2.0).log_prob(x).sum(-1),
        lambda x: torch.log(T(4.0)) - x @ T([2.0, 2.0]),
        lambda x: torch.log(T(4.0)) - 2 * torch.sum(x),
        D.Independent(D.Exponential(T([2.0, 2.0])), 1).log_prob,
    ],
    ids=["validates", "float32", "one row", "method"],
)
def test_functions_of_tensors(logpdf):
    x = D.Exponential(2.0).sample((N, 2))
    assert check(x, logpdf=logpdf).pvalue > 1e-3
    assert check(1.1 * x, logpdf=logpdf).pvalue < 1e-9
