import numpy as np
import pytest
from scipy import special, stats

from pytest_familywise.errors import Problem
from tests.simulation import Simulation

COV = np.array([[1, 0.6, 0.3], [0.6, 1, 0.5], [0.3, 0.5, 1]])
CHOLESKY = np.linalg.cholesky(COV)
NORMAL = stats.multivariate_normal(cov=COV)


def evidence(dist, test, effect=0.15, **marker):
    run = Simulation({"dist": dist, "effect": effect, **marker}, alpha=1e-6, sizing="bonferroni")
    return run.evidence(0, test)


def normal(n, rng):
    return rng.normal(size=(n, 3)) @ CHOLESKY.T


def wishart(n, rng, df=5):
    rows = normal((n * df), rng).reshape(n, df, 3)
    return rows.swapaxes(1, 2) @ rows


def directions(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def haar(matrices):
    q, r = np.linalg.qr(matrices)
    diagonal = np.diagonal(r, axis1=1, axis2=2)
    return q * (diagonal / abs(diagonal))[:, np.newaxis]


def orthogonal(n, rng):
    return haar(rng.normal(size=(n, 3, 3)))


def rotations(n, rng):
    matrices = orthogonal(n, rng)
    return matrices * np.linalg.det(matrices)[:, np.newaxis, np.newaxis]


# Wherever it is short, the sampler is not SciPy's own.
CORRECT = {
    "multivariate_normal": (([0, 0, 0], COV), normal),
    "multivariate_t": (
        ([0, 0, 0], COV, 1),
        lambda n, rng: normal(n, rng) / abs(rng.normal(size=(n, 1))),
    ),
    "dirichlet": (([0.2, 1, 3],), lambda n, rng: rng.dirichlet([0.2, 1, 3], n)),
    "multinomial": ((5, [0.2, 0, 0.8]), lambda n, rng: rng.multinomial(5, [0.2, 0, 0.8], n)),
    "multivariate_hypergeom": (
        ([3, 4, 5], 6),
        lambda n, rng: rng.multivariate_hypergeometric([3, 4, 5], 6, n),
    ),
    "dirichlet_multinomial": (
        ([1, 1], 4),
        lambda n, rng: rng.integers(5, size=(n, 1)) * [1, -1] + [0, 4],
    ),
    "wishart": ((5, COV), wishart),
    "invwishart": ((5, np.linalg.inv(COV)), lambda n, rng: np.linalg.inv(wishart(n, rng))),
    "matrix_normal": ((np.zeros((2, 3)),), lambda n, rng: rng.normal(size=(n, 6))),
    "uniform_direction": ((3,), lambda n, rng: directions(rng.normal(size=(n, 3)))),
    "ortho_group": ((3,), orthogonal),
    "special_ortho_group": ((3,), rotations),
    "unitary_group": ((2,), lambda n, rng: haar(rng.normal(size=(n, 2, 2, 2)) @ [1, 1j])),
    "vonmises_fisher": (
        ([1, 0], 2),
        lambda n, rng: np.exp(1j * rng.vonmises(0, 2, (n, 1))).view(float),
    ),
    "random_table": (
        ([2, 2], [2, 2]),
        lambda n, rng: abs(rng.hypergeometric(2, 2, 2, (n, 1)) - [0, 2, 2, 0]),
    ),
    "random_correlation": (
        ([0.5, 1.5],),
        lambda n, rng: rng.choice([-0.5, 0.5], (n, 1, 1)) * (1 - np.eye(2)) + np.eye(2),
    ),
    "normal_inverse_gamma": (
        (),
        lambda n, rng: np.column_stack(stats.normal_inverse_gamma.rvs(size=n, random_state=rng)),
    ),
}


@pytest.mark.parametrize("name", CORRECT)
@pytest.mark.parametrize("narrow", [False, True])
def test_correct_samplers_pass(name, narrow):
    if not hasattr(stats, name):
        pytest.skip("this SciPy is too old")
    parameters, sampler = CORRECT[name]

    def test(n, rng):
        rows = sampler(n, rng)
        return rows.astype("c8" if np.iscomplexobj(rows) else "f4") if narrow else rows

    assert evidence(getattr(stats, name)(*parameters), test).pvalue > 0.001


@pytest.mark.parametrize("alpha", [[0.01] * 3, [0.1] * 2, [1, 1]])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_dirichlet_may_be_calculated_in_another_way(alpha, dtype):
    def test(n, rng):
        size = n, len(alpha)
        logs = np.log(rng.gamma(np.add(alpha, 1), size=size)) - rng.exponential(size=size) / alpha
        return special.softmax(logs.astype(dtype), axis=1)

    assert evidence(stats.dirichlet(alpha), test, 0.04).pvalue > 0.001


@pytest.mark.parametrize("shape", [(), (1,)])
def test_one_coordinate_may_come_flat(shape):
    found = evidence(stats.multivariate_normal([0]), lambda n, rng: rng.normal(size=(n, *shape)))
    assert found.pvalue > 0.001


def shuffled_copies(n, rng):
    return rng.permutation(np.tile(normal(n // 4 + 1, rng), (4, 1)))


def heavy_tail(n, rng):
    rows = normal(n, rng)
    rows[rng.random(n) < 0.01, 2] = 5
    return rows


@pytest.mark.parametrize(
    ("dist", "test", "words"),
    [
        (NORMAL, lambda n, rng: rng.normal(size=(n, 3)) @ CHOLESKY, "the spread of coordinate"),
        (stats.wishart(5, COV), lambda n, rng: wishart(n, rng, 4), "The samples differ"),
        (
            stats.dirichlet([0.01] * 3),
            lambda n, rng: rng.dirichlet([0.02] * 3, n),
            "The samples differ",
        ),
        (stats.ortho_group(3), rotations, "in the determinant"),
        (NORMAL, heavy_tail, "Coordinate 2 has too heavy a tail"),
        (NORMAL, shuffled_copies, "come in 4 copies"),
    ],
)
def test_broken_samplers_are_caught(dist, test, words):
    found = evidence(dist, test, 0.05)
    assert found.pvalue < 1e-6
    assert words in found.finding["headline"]


@pytest.mark.parametrize(
    ("dist", "row", "message"),
    [
        (NORMAL, [0, 0], r"return shape \(\d+, 3\)"),
        (NORMAL, [0, 0, np.inf], "finite entries"),
        (NORMAL, [0, 0, 1j], "return real numbers"),
        (stats.dirichlet([1, 1]), [0.5, 0.51], "a sum of 1"),
        (stats.dirichlet([1, 1]), [-0.5, 1.5], "no negative entry"),
        (stats.multinomial(2, [0.5, 0.5]), [0.5, 1.5], "whole counts"),
        (stats.multinomial(2, [0.5, 0.5]), [1, 2], "add up"),
        (stats.multinomial(2, [0, 0.5, 0.5]), [1, 1, 0], "possible"),
        (stats.uniform_direction(2), [0.7, 0.7], "length 1"),
        (stats.ortho_group(2), [[1, 0], [1, 0]], "orthonormal"),
        (stats.special_ortho_group(2), [[1, 0], [0, -1]], "determinant 1"),
        (stats.unitary_group(2), np.eye(2), "return complex numbers"),
        (stats.wishart(3, np.eye(2)), [[1, 0], [0.5, 1]], "symmetry"),
        (stats.wishart(3, np.eye(2)), [[1, 2], [2, 1]], "no negative eigenvalue"),
    ],
)
def test_impossible_rows_fail_at_once(dist, row, message):
    with pytest.raises(Problem, match=message):
        evidence(dist, lambda n, rng: np.array([row] * n), 0.5)


def test_correlated_draws_are_pointed_to_chains():
    found = evidence(NORMAL, lambda n, rng: normal(n, rng).cumsum(axis=0))
    assert "chains=" in str(found.finding["facts"])


def test_the_reference_is_independent_of_the_tests_stream():
    """On one stream the two samples would be equal, and every p-value 1."""
    run = Simulation({"dist": NORMAL, "n": 200})
    pvalues = [run.evidence(0, lambda n, rng: NORMAL.rvs(n, rng)).pvalue for _ in range(20)]
    assert min(pvalues) < 0.5


@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_the_stated_power_holds(tolerance):
    marker = {"dist": stats.multinomial(1, [0.35, 0.65]), "effect": 0.3, "tolerance": tolerance}
    assert (
        Simulation(marker).rejections(lambda n, rng: rng.multinomial(1, [0.65, 0.35], n), 80) >= 64
    )


@pytest.mark.parametrize(
    ("dist", "stray", "words"),
    [
        (NORMAL, [9, 9, 9], "The samples differ"),
        (stats.dirichlet([1, 1, 1]), [2, 0, 0], "outside the support"),
    ],
)
def test_the_guards_respect_the_tolerance(dist, stray, words):
    def found(share):
        def test(n, rng):
            return np.where(rng.random((n, 1)) < share, stray, dist.rvs(n, rng))

        return evidence(dist, test, 0.1, tolerance=0.03)

    assert found(0.03).pvalue > 0.05
    assert found(0.12).pvalue < 1e-6 and words in found(0.12).finding["headline"]


def test_a_coordinate_without_variance_is_exactly_its_mean():
    cov = np.insert(np.insert(np.eye(3) + 0.5, 1, 0, axis=0), 1, 0, axis=1)
    dist = stats.multivariate_normal(cov=cov, allow_singular=True)
    run = Simulation({"dist": dist, "effect": 0.1})
    assert run.evidence(0, lambda n, rng: dist.rvs(n, rng) * [1, 0, 1, 1]).pvalue > 0.001


def test_a_complex_number_is_two_coordinates():
    run = Simulation({"dist": stats.multivariate_normal([0, 3]), "effect": 0.1})
    assert run.evidence(0, lambda n, rng: rng.normal([0, 3], 1, (n, 2)) @ [1, 1j]).pvalue > 0.001
