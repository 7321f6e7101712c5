"""Do PyTorch's initialisers, dropouts and plain samplers draw what its documentation says?"""

import itertools

import pytest
import torch
from scipy import stats
from torch import nn
from torch.nn import functional as F

FAULT = pytest.mark.xfail(reason="see faults/")
TYPES = [torch.float32, torch.float16, torch.bfloat16]
P = torch.tensor([0.5, 0.25, 0.125, 0.125])


def case(name, draw, dist, *marks, types=TYPES):
    """Return the case of a function of an empty tensor with n rows and 4 columns."""
    claim = pytest.mark.familywise(dist=dist, over={"dtype": types}, effect=0.02)
    return pytest.param(draw, id=name, marks=[claim, *marks])


def within(bound):
    return stats.uniform(-bound, 2 * bound)


CASES = [
    case("uniform_", lambda x: nn.init.uniform_(x, -3, 3), within(3)),
    case("normal_", lambda x: nn.init.normal_(x, 0, 0.02), stats.norm(0, 0.02)),
    case("trunc_normal_", lambda x: nn.init.trunc_normal_(x, std=0.02), stats.norm(0, 0.02)),
    case(
        "trunc_normal_-tail",
        lambda x: nn.init.trunc_normal_(x, a=1, b=3),
        stats.truncnorm(1, 3),
        types=TYPES[:2],
    ),
    case("kaiming_uniform_", lambda x: nn.init.kaiming_uniform_(x, a=1), within(0.75**0.5)),
    case(
        "kaiming_normal_",
        lambda x: nn.init.kaiming_normal_(x.T, 1, "fan_out").T,
        stats.norm(0, 0.5),
    ),
    case(
        "xavier_uniform_", lambda x: nn.init.xavier_uniform_(x, (len(x) + 4) ** 0.5), within(6**0.5)
    ),
    case(
        "xavier_normal_",
        lambda x: nn.init.xavier_normal_(x, (len(x) + 4) ** 0.5),
        stats.norm(0, 2**0.5),
    ),
    case("cauchy_", lambda x: x.cauchy_(0, 2), stats.cauchy(0, 2)),
    case("exponential_", lambda x: x.exponential_(4), stats.expon(scale=0.25)),
    case("geometric_", lambda x: x.geometric_(0.3), stats.geom(0.3)),
    case("log_normal_", lambda x: x.log_normal_(0, 0.5), stats.lognorm(0.5)),
    case("rand_like", torch.rand_like, stats.uniform()),
    case("randn_like", torch.randn_like, stats.norm()),
    case("poisson", lambda x: torch.poisson(x.fill_(12)), stats.poisson(12)),
    case("bernoulli", lambda x: torch.bernoulli(x.fill_(2**-10)), stats.bernoulli(2**-10)),
    case(
        "rrelu",
        lambda x: F.rrelu(x.fill_(-1), 0, 0.5, True),
        stats.uniform(-0.5, 0.5),
        types=TYPES[:1],
    ),
    case("dropout", lambda x: F.dropout(x.fill_(1), 0.1) == 0, stats.bernoulli(0.1)),
    case("dropout1d", lambda x: F.dropout1d(x.fill_(1), 0.1) == 0, stats.bernoulli(0.1)),
    case(
        "alpha_dropout", lambda x: F.alpha_dropout(x.fill_(1), 0.1, True) < 0, stats.bernoulli(0.1)
    ),
]


@pytest.mark.parametrize("draw", CASES)
def test_fill(draw, dtype, n, seed):
    torch.manual_seed(seed)
    return draw(torch.empty(n, 4, dtype=dtype))[:, 0]


@pytest.mark.familywise(dist=within(1), effect=0.05, dim=6)
def test_orthogonal(n, seed):
    torch.manual_seed(seed)
    return torch.stack([nn.init.orthogonal_(torch.empty(2, 3)).ravel() for _ in range(n)])


@FAULT
@pytest.mark.familywise(
    test="mean",
    mean=lambda sparsity: sparsity,
    bounds=(0, 1),
    over={"sparsity": [0.07, 0.1, 0.5]},
    effect=0.007,
    variance=1e-4,
)
def test_sparse(sparsity, n, seed):
    torch.manual_seed(seed)
    return (nn.init.sparse_(torch.empty(100, n), sparsity) == 0).double().mean(0)


@FAULT
@pytest.mark.familywise(test="rate", rate=1, effect=0.05)
def test_sparse_draws_from_its_generator(seed):
    def weights():
        generator = torch.Generator().manual_seed(seed)
        return nn.init.sparse_(torch.empty(10, 3), 0.5, generator=generator)

    torch.manual_seed(seed)
    assert weights().equal(weights())


@FAULT
@pytest.mark.familywise(dist=stats.randint(0, 200_000_000), effect=0.005)
def test_randint(n, seed):
    torch.manual_seed(seed)
    return torch.randint(200_000_000, (n,))


@pytest.mark.familywise(dist=dict.fromkeys(itertools.permutations(range(4)), 1 / 24), effect=0.1)
def test_randperm(n, seed):
    torch.manual_seed(seed)
    return [tuple(torch.randperm(4).tolist()) for _ in range(n)]


# A few likely classes and many rare ones, as a classifier or a language model has.
LOGITS = torch.tensor([5.0, 4.0] + [0.0] * 100)
CHANCES = dict(enumerate(LOGITS.double().softmax(0).tolist()))


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.familywise(dist=CHANCES)
def test_gumbel_softmax(dtype, n, seed):
    torch.manual_seed(seed)
    return F.gumbel_softmax(LOGITS.to(dtype).expand(n, -1), hard=True).argmax(1)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("replacement", [False, True])
@pytest.mark.familywise(dist={0: 0.25, 1: 0.25} | dict.fromkeys(range(2, 514), 2**-10))
def test_multinomial(dtype, replacement, n, seed):
    torch.manual_seed(seed)
    p = torch.tensor([0.25] * 2 + [2**-10] * 512, dtype=dtype)
    if replacement:
        return torch.multinomial(p, n, replacement=True)
    return torch.multinomial(p.expand(n, -1), 1)[:, 0]


@pytest.mark.familywise(dist={0: 0.1, 1: 0.2, 2: 0.7})
def test_weighted_random_sampler(n, seed):
    torch.manual_seed(seed)
    return list(torch.utils.data.WeightedRandomSampler([1, 2, 7], n))
