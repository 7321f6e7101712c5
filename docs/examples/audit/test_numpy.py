"""Does each sampler of NumPy's Generator draw what SciPy says that it should?"""

import itertools

import numpy as np
import pytest
from scipy import stats

SHAPE, SCALE, CHANCE = (0.05, 1e4), (1e-3, 1e3), (0.001, 0.999)
COV = np.array([[1, 0.6, 0.3], [0.6, 2, -0.5], [0.3, -0.5, 1]])


def case(name, arguments, dist, domain, faulty=False, **options):
    marks = [pytest.mark.familywise(dist=dist, over={"a": domain}, points=12, effect=0.02)]
    marks += [pytest.mark.xfail(reason="see faults/")] * faulty
    return pytest.param(name, arguments, options, id=name, marks=marks)


def plain(name, dist, domain, **options):
    """Return the case of a sampler with one parameter."""
    return case(name, lambda a: (a,), lambda a: dist(a), domain, **options)


def scaled(name, dist):
    """Return the case of a sampler with a location and a scale."""
    return case(name, lambda a: (1, a), lambda a: dist(1, a), SCALE)


CASES = [
    plain("chisquare", stats.chi2, SHAPE),
    plain("geometric", stats.geom, (1e-9, 1.0)),
    plain("logseries", stats.logser, (0.001, 0.99)),
    plain("pareto", stats.lomax, (0.1, 1e3)),
    plain("poisson", stats.poisson, (1e-3, 1e18), faulty=True),
    plain("power", stats.powerlaw, SHAPE),
    plain("rayleigh", lambda a: stats.rayleigh(scale=a), SCALE),
    plain("standard_gamma", stats.gamma, SHAPE, dtype=np.float32),
    plain("standard_t", stats.t, (0.01, 1e4), faulty=True),
    plain("weibull", stats.weibull_min, (0.1, 1e3)),
    plain("zipf", stats.zipf, (2.5, 20.0)),
    scaled("gumbel", stats.gumbel_r),
    scaled("laplace", stats.laplace),
    scaled("logistic", stats.logistic),
    scaled("normal", stats.norm),
    case("beta", lambda a: (a, a), lambda a: stats.beta(a, a), (1e-3, 1e4)),
    case("binomial", lambda a: (a, 0.3), lambda a: stats.binom(a, 0.3), (1, 10**9)),
    case("f", lambda a: (a, 3), lambda a: stats.f(a, 3), SHAPE),
    case("hypergeometric", lambda a: (30, 70, a), lambda a: stats.hypergeom(100, 30, a), (1, 99)),
    case("integers", lambda a: (a,), lambda a: stats.randint(0, a), (2, 256), dtype=np.uint8),
    case("lognormal", lambda a: (0, a), lambda a: stats.lognorm(a), (1e-3, 10.0)),
    case("negative_binomial", lambda a: (a, 0.3), lambda a: stats.nbinom(a, 0.3), SHAPE),
    case("noncentral_chisquare", lambda a: (a, 2), lambda a: stats.ncx2(a, 2), (0.1, 100.0)),
    case("noncentral_f", lambda a: (a, 5, 2), lambda a: stats.ncf(a, 5, 2), (0.1, 100.0)),
    case("triangular", lambda a: (0, a, 1), lambda a: stats.triang(a), (0.0, 1.0)),
    case("vonmises", lambda a: (0, a), lambda a: stats.vonmises_line(a), (1e-3, 1e7)),
    case("wald", lambda a: (a, 1), lambda a: stats.invgauss(a), (0.01, 1e9)),
]


@pytest.mark.parametrize(("name", "arguments", "options"), CASES)
def test_sampler(name, arguments, options, a, n, rng):
    return getattr(rng, name)(*arguments(a), size=n, **options)


@pytest.mark.familywise(
    dist=stats.expon(), over={"method": ["zig", "inv"], "dtype": ["float32", "float64"]}
)
def test_standard_exponential(method, dtype, n, rng):
    return rng.standard_exponential(n, dtype, method)


@pytest.mark.familywise(
    dist=stats.multivariate_normal(cov=COV),
    over={"method": ["svd", "eigh", "cholesky"]},
    effect=0.03,
)
def test_multivariate_normal(method, n, rng):
    return rng.multivariate_normal(np.zeros(3), COV, n, method=method)


@pytest.mark.familywise(
    dist=stats.multivariate_hypergeom([5, 10, 20], 25),
    over={"method": ["marginals", "count"]},
    effect=0.03,
)
def test_multivariate_hypergeometric(method, n, rng):
    return rng.multivariate_hypergeometric([5, 10, 20], 25, n, method=method)


@pytest.mark.familywise(
    dist=lambda a: stats.beta(a, 3 * a), over={"a": (1e-3, 1e3)}, points=12, effect=0.02
)
def test_dirichlet(a, n, rng):
    return rng.dirichlet([a, a, 2 * a], n)[:, 0]


@pytest.mark.familywise(dist=dict.fromkeys(itertools.permutations(range(4), 2), 1 / 12), effect=0.1)
def test_choice(n, rng):
    return [tuple(rng.choice(4, 2, replace=False).tolist()) for _ in range(n)]


@pytest.mark.familywise(dist=dict.fromkeys(itertools.permutations(range(4)), 1 / 24))
def test_permuted(n, rng):
    return list(map(tuple, rng.permuted(np.tile(range(4), (n, 1)), axis=1).tolist()))
