"""Does each sampler of jax.random draw what SciPy says that it should?"""

import numpy as np
import pytest
from jax import random as R
from jax.nn import initializers
from jax.numpy import array, eye, log, zeros
from scipy import stats
from scipy.special import softmax

FAULT = pytest.mark.xfail(reason="see faults/")
SHAPE, SCALE, CHANCE = (0.01, 1e4), (1e-3, 1e3), (0.001, 0.999)
FAULTS = {"generalized_normal", "poisson", "truncated_normal", "wald"}


def case(name, draw, dist, domain):
    marks = [pytest.mark.familywise(dist=dist, over={"a": domain}, points=12, effect=0.02)]
    if name in FAULTS:
        marks.append(FAULT)
    return pytest.param(draw, id=name, marks=marks)


def plain(name, dist, domain):
    """Return the case of a sampler with one parameter."""
    return case(name, lambda k, a, s: getattr(R, name)(k, a, shape=s), lambda a: dist(a), domain)


def scaled(name, dist):
    """Return the case of a sampler with no parameter."""
    return case(name, lambda k, a, s: a * getattr(R, name)(k, s), lambda a: dist(scale=a), [1, 3])


CASES = [
    *(scaled(name, getattr(stats, name)) for name in ("cauchy", "laplace", "logistic", "maxwell")),
    scaled("exponential", stats.expon),
    scaled("gumbel", stats.gumbel_r),
    scaled("normal", stats.norm),
    scaled("uniform", stats.uniform),
    plain("bernoulli", stats.bernoulli, (0.0, 1.0)),
    plain("chisquare", stats.chi2, SHAPE),
    plain("gamma", stats.gamma, SHAPE),
    plain("generalized_normal", stats.gennorm, (0.1, 1e3)),
    plain("geometric", stats.geom, (1e-6, 1.0)),
    plain("loggamma", stats.loggamma, SHAPE),
    plain("lognormal", stats.lognorm, (1e-3, 10.0)),
    plain("pareto", stats.pareto, (0.1, 1e3)),
    plain("poisson", stats.poisson, (1e-3, 1e7)),
    plain("rayleigh", lambda a: stats.rayleigh(scale=a), SCALE),
    plain("t", stats.t, (0.25, 1e4)),
    plain("wald", stats.invgauss, (0.01, 1e4)),
    case("beta", lambda k, a, s: R.beta(k, a, 0.5, s), lambda a: stats.beta(a, 0.5), SHAPE),
    case(
        "binomial",
        lambda k, a, s: R.binomial(k, a, 0.3, s),
        lambda a: stats.binom(a, 0.3),
        (1, 10**6),
    ),
    case(
        "categorical",
        lambda k, a, s: R.categorical(k, log(array([1 - a, a])), shape=s),
        lambda a: stats.bernoulli(a),
        (0.0, 1.0),
    ),
    case(
        "dirichlet",
        lambda k, a, s: R.dirichlet(k, array([a, a, a]), s),
        lambda a: stats.dirichlet([a, a, a]),
        SHAPE,
    ),
    case("f", lambda k, a, s: R.f(k, a, 3, s), lambda a: stats.f(a, 3), (0.5, 1e4)),
    case(
        "multivariate_normal",
        lambda k, a, s: R.multivariate_normal(k, zeros(2), eye(2) + a, s),
        lambda a: stats.multivariate_normal(cov=eye(2) + a),
        SCALE,
    ),
    case(
        "randint",
        lambda k, a, s: R.randint(k, s, 0, a),
        lambda a: stats.randint(0, a),
        (2, 10**6),  # JAX documents a bias for wide ranges.
    ),
    case(
        "triangular",
        lambda k, a, s: R.triangular(k, 0, a, 1, s),
        lambda a: stats.triang(a),
        (0.0, 1.0),
    ),
    case(
        "truncated_normal",
        lambda k, a, s: R.truncated_normal(k, a, a + 1, s),
        lambda a: stats.truncnorm(a, a + 1),
        (-10.0, 10.0),
    ),
    case(
        "weibull_min",
        lambda k, a, s: R.weibull_min(k, 1, a, s),
        lambda a: stats.weibull_min(a),
        (0.1, 1e3),
    ),
]


@pytest.mark.parametrize("draw", CASES)
def test_sampler_agrees_with_scipy(draw, a, n, seed):
    # JAX compiles again for each new shape, so draw few different sizes.
    return np.asarray(draw(R.key(seed), a, (2 ** max(13, n.bit_length()),)))[:n]


# One likely class and many rare ones, as a language model has. Both types hold these exactly.
LOGITS = [7.0] + [0.0] * 500


@pytest.mark.parametrize("dtype", ["float32", pytest.param("bfloat16", marks=FAULT)])
@pytest.mark.familywise(dist={True: softmax(LOGITS)[0], False: 1 - softmax(LOGITS)[0]})
def test_categorical(dtype, n, seed):
    return R.categorical(R.key(seed), array(LOGITS, dtype), shape=(n,)) == 0


@pytest.mark.familywise(dist=stats.beta(3, 1), effect=0.02)
def test_ball(n, seed):
    return abs(R.ball(R.key(seed), 3, p=1, shape=(n,))).sum(axis=1)


@pytest.mark.familywise(dist=stats.uniform(-1, 2), effect=0.02, dim=6)
def test_orthogonal(n, seed):
    return R.orthogonal(R.key(seed), 2, (n,), m=3).reshape(n, 6)


@pytest.mark.familywise(dist=stats.binom(20, [0.1, 0.2, 0.7]), effect=0.02)
def test_multinomial(n, seed):
    return R.multinomial(R.key(seed), 20, array([0.1, 0.2, 0.7]), shape=(n, 3))


@pytest.mark.familywise(dist={0: 0.1, 1: 0.2, 2: 0.7})
def test_choice(n, seed):
    return R.choice(R.key(seed), 3, (n,), p=array([0.1, 0.2, 0.7]))


@pytest.mark.parametrize(
    ("shape", "law"),
    [
        ("normal", stats.norm()),
        ("truncated_normal", stats.truncnorm(-2, 2)),
        ("uniform", stats.uniform(-1, 2)),
    ],
    ids=["normal", "truncated_normal", "uniform"],
)
@pytest.mark.familywise(dist=lambda law: law, effect=0.02)
def test_variance_scaling(shape, law, n, seed):
    """The variance is the scale over the number of outputs."""
    initializer = initializers.variance_scaling(2 * law.var(), "fan_out", shape)
    return initializer(R.key(seed), (n, 2))[:, 0]
