"""Does each of SciPy's samplers draw what its own CDF, or its documentation, says?"""

import numpy as np
import pytest
from scipy import sparse, spatial, stats
from scipy.stats import qmc, sampling

FAULT = pytest.mark.xfail(reason="see faults/")
SHAPE = (0.2, 50.0)
COV = np.array([[1, 0.6, 0.3], [0.6, 2, -0.5], [0.3, -0.5, 1]])


def case(name, law, domain, *marks):
    claim = pytest.mark.familywise(dist=law, over={"a": domain}, points=10, effect=0.03)
    return pytest.param(law, id=name, marks=[claim, *marks])


def plain(name, domain, *marks):
    """Return the case of a distribution with one shape, which is also moved and stretched."""
    return case(name, lambda a: getattr(stats, name)(a, loc=1, scale=2), domain, *marks)


# These have samplers of their own. Most others invert their CDF, or call NumPy.
CASES = [
    *(plain(name, SHAPE) for name in ("argus", "chi", "dgamma", "dweibull", "exponnorm")),
    *(plain(name, SHAPE) for name in ("fatiguelife", "foldcauchy", "foldnorm", "invgauss")),
    *(plain(name, SHAPE) for name in ("loggamma", "nakagami", "recipinvgauss", "rice")),
    plain("gennorm", (0.2, 1e3), FAULT),
    plain("irwinhall", (1, 12)),
    plain("pearson3", (-2.0, 2.0)),
    plain("rdist", (1.0, 50.0)),
    plain("skewnorm", (-5.0, 5.0)),
    case("betabinom", lambda a: stats.betabinom(20, a, 2), SHAPE),
    case("betanbinom", lambda a: stats.betanbinom(5, 9, a), (0.2, 5.0)),
    case("betaprime", lambda a: stats.betaprime(a, a), (1e-3, 50.0), FAULT),
    case("bernoulli", lambda a: stats.bernoulli(0.3, loc=a), [0, -1, -0.5], FAULT),
    case("dlaplace", lambda a: stats.dlaplace(a), (0.01, 5.0)),
    case("dpareto_lognorm", lambda a: stats.dpareto_lognorm(1, 0.5, a, 2), (0.5, 10.0)),
    case("gengamma", lambda a: stats.gengamma(a, -2), SHAPE),
    case("jf_skew_t", lambda a: stats.jf_skew_t(a, 3), (0.5, 50.0)),
    case("landau", lambda a: stats.landau(1, a), [1, 3]),
    case("moyal", lambda a: stats.moyal(1, a), [1, 3]),
    case("nchypergeom_fisher", lambda a: stats.nchypergeom_fisher(140, 80, 60, a), (0.02, 50.0)),
    case(
        "nchypergeom_wallenius", lambda a: stats.nchypergeom_wallenius(140, 80, 60, a), (0.02, 50.0)
    ),
    case("nct", lambda a: stats.nct(a, 1), (1.0, 50.0)),
    case("nhypergeom", lambda a: stats.nhypergeom(20, 7, a), (1, 12)),
    case("planck", lambda a: stats.planck(a), (0.01, 5.0)),
    case("poisson_binom", lambda a: stats.poisson_binom([0.1, 0.6, a]), (0.0, 1.0)),
    case("semicircular", lambda a: stats.semicircular(1, a), [1, 3]),
    case("skellam", lambda a: stats.skellam(a, 3), SHAPE),
    case("vonmises_line", lambda a: stats.vonmises_line(2, loc=a), (-3.0, 3.0), FAULT),
    case("wrapcauchy", lambda a: stats.wrapcauchy(0.5, loc=a), (-3.0, 3.0), FAULT),
    case("yulesimon", lambda a: stats.yulesimon(a), (1.0, 50.0)),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("law", CASES)
def test_rvs(law, a, n, rng):
    return law(a).rvs(n, random_state=rng)


# The CDFs of these are slow integrals.
@pytest.mark.parametrize(
    "law",
    [
        stats.genhyperbolic(0.5, 1.5, -0.5),
        stats.geninvgauss(0.3, 0.2),
        stats.geninvgauss(2.3, 1.5),
        stats.norminvgauss(1.25, 0.5),
    ],
    ids=lambda law: law.dist.name,
)
@pytest.mark.familywise(logpdf=lambda x, law: law.logpdf(x), effect=0.02)
def test_rvs_by_density(law, n, rng):
    return law.rvs(n, random_state=rng)


@pytest.mark.parametrize("alpha", [1, 1.5])
@pytest.mark.familywise(
    dist=lambda alpha: stats.levy_stable(alpha, 0.5, 1, 3), tolerance=0.005, effect=0.1
)
def test_levy_stable(alpha, n, rng):
    """At alpha=1, SciPy's CDF loses each tail once about 0.2% is left. The draws do not."""
    return stats.levy_stable(alpha, 0.5, 1, 3).rvs(n, random_state=rng)


@pytest.mark.parametrize(
    "law",
    [
        stats.Mixture([stats.Normal(mu=-2), stats.Uniform(a=0, b=3)], weights=[0.3, 0.7]),
        stats.truncate(stats.Normal(), 1, 3),
        stats.order_statistic(stats.Normal(), r=2, n=5),
        stats.abs(1 - 2 * stats.Normal()),
    ],
    ids=["Mixture", "truncate", "order_statistic", "abs"],
)
@pytest.mark.familywise(cdf=lambda x, law: law.cdf(x), effect=0.02)
def test_random_variable(law, n, rng):
    return law.sample(n, rng=rng)


@pytest.mark.parametrize(
    "law",
    [
        stats.matrix_normal(np.zeros((2, 2)), COV[1:, 1:], COV[:2, :2]),
        stats.matrix_t(np.zeros((2, 2)), COV[1:, 1:], COV[:2, :2], df=8),
        stats.multivariate_normal(np.ones(3), stats.Covariance.from_precision(COV)),
        stats.multivariate_t([1, 2, 3], COV, df=4),
    ],
    ids=lambda law: type(law).__name__.removesuffix("_frozen"),
)
@pytest.mark.familywise(logpdf=lambda x, law: law.logpdf(x), effect=0.05)
def test_rows_by_density(law, n, rng):
    return law.rvs(size=n, random_state=rng)


@pytest.mark.familywise(dist=stats.chi2(6, scale=COV.sum()), effect=0.02)
def test_wishart(n, rng):
    return stats.wishart(6, COV).rvs(n, rng).sum(axis=(1, 2))


@pytest.mark.familywise(dist=stats.invgamma(2, scale=np.diag(COV) / 2), effect=0.02)
def test_invwishart(n, rng):
    return stats.invwishart(6, COV).rvs(n, rng).diagonal(axis1=1, axis2=2)


@pytest.mark.familywise(
    dist=stats.hypergeom(60, 30, np.array([10, 15, 35])), over={"method": ["boyett", "patefield"]}
)
def test_random_table(method, n, rng):
    law = stats.random_table([10, 20, 30], [10, 15, 35])
    return law.rvs(n, method=method, random_state=rng)[:, 2]


# In three dimensions, each coordinate of a uniform direction is uniform.
@pytest.mark.parametrize("name", ["ortho_group", "special_ortho_group", "uniform_direction"])
@pytest.mark.familywise(dist=stats.uniform(-1, 2), effect=0.02)
def test_directions(name, n, rng):
    return getattr(stats, name).rvs(3, size=n, random_state=rng).reshape(n, -1)


@pytest.mark.familywise(dist=stats.uniform(-1, 2), effect=0.02, dim=9)
def test_rotation(n, rng):
    return spatial.transform.Rotation.random(n, rng=rng).as_matrix().reshape(n, -1)


@pytest.mark.familywise(
    logpdf=lambda x, d: np.where(abs(x) < 1, 3 * x + (d - 3) / 2 * np.log(abs(1 - x**2)), -np.inf),
    normalized=False,
    over={"d": [3, 4, 10]},
    effect=0.02,
)
def test_vonmises_fisher(d, n, rng):
    mu = np.ones(d) / np.sqrt(d)
    return stats.vonmises_fisher(mu, 3).rvs(n, rng) @ mu


KDE = stats.gaussian_kde([0, 1, 5], weights=[1, 2, 7])


@pytest.mark.familywise(logpdf=KDE.logpdf, effect=0.02)
def test_gaussian_kde(n, rng):
    return KDE.resample(n, rng)[0]


@pytest.mark.familywise(
    dist=lambda law: law,
    over={"law": [stats.argus(7), stats.beta(2, 3), stats.crystalball(1, 3), stats.t(3, loc=2)]},
    effect=0.02,
)
def test_fast_generator_inversion(law, n, rng):
    return sampling.FastGeneratorInversion(law, random_state=rng).rvs(n)


@pytest.mark.familywise(dist=stats.bernoulli(0.25), effect=0.05, dim=12)
def test_sparse_random_array(n, rng):
    return [
        sparse.random_array((3, 4), density=0.25, rng=rng).toarray().ravel() > 0 for _ in range(n)
    ]


@pytest.mark.parametrize("engine", [qmc.Halton, qmc.LatinHypercube])
@pytest.mark.familywise(dist=stats.uniform(), effect=0.02, dim=3)
def test_qmc(engine, n, rng):
    return engine(3, rng=rng).random(n)


@pytest.mark.parametrize(
    "option",
    [{"cov": COV}, pytest.param({"cov_root": np.linalg.cholesky(COV)}, marks=FAULT)],
    ids=["cov", "cov_root"],
)
@pytest.mark.filterwarnings("ignore:The balance properties")
@pytest.mark.familywise(dist=stats.multivariate_normal(cov=COV), effect=0.03)
def test_multivariate_normal_qmc(option, n, rng):
    return qmc.MultivariateNormalQMC(np.zeros(3), rng=rng, **option).random(n)


@pytest.mark.parametrize(("d", "radius"), [(2, 0.15), pytest.param(6, 0.35, marks=FAULT)])
@pytest.mark.familywise(test="rate", rate=1, effect=0.05)
def test_poisson_disk(d, radius, rng):
    points = qmc.PoissonDisk(d, radius=radius, rng=rng).random(1000)
    assert spatial.distance.pdist(points).min() >= radius
