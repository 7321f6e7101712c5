import numpy as np
import pytest
from scipy import special
from scipy.stats import qmc

from pytest_familywise.stats.order.dependence import serial_dependence
from tests.orders import DESIGNED, LAWS, antithetic, cycling_strata, mixture

# A lone test at alpha 0.05 fails if the guard's p-value is this small.
LEVEL = 0.05 * 0.01
CELLS = np.indices((2, 3, 2, 4)).reshape(4, -1).T


def pvalue(draws, are_labels=False):
    return serial_dependence(list(draws.reshape(len(draws), -1).T), are_labels).pvalue


@pytest.mark.parametrize("design", DESIGNED)
def test_designed_orders_pass(design):
    rng = np.random.default_rng(0)
    for n, laws in (100, LAWS), (1100, LAWS), (20_000, ["normal", "3 labels"]):
        uniforms = DESIGNED[design](rng, n)
        for law in laws:
            # With a rare value, a cycle is too much like an epoch that repeats.
            if law != "rare" or not ("cycles" in design or "Halton, column" in design):
                assert pvalue(LAWS[law](uniforms), "labels" in law) > LEVEL, (n, law)


def written_out(values):
    def draw(rng, n):
        return np.repeat(values, rng.multinomial(n, [1 / len(values)] * len(values)), axis=0)

    return draw


def sobol(rng, n, width):
    return qmc.Sobol(width, seed=rng).random(4096)[:n]


def with_noise(strata):
    return lambda rng, n: rng.normal(special.ndtri(cycling_strata(strata)(rng, n)))


def moments(axis):
    return lambda rng, n: special.ndtri(antithetic(axis)(rng, n))[:, np.newaxis] ** [2, 1]


OTHERS = {
    "cycles of 20 strata, with noise": with_noise(20),
    "cycles of 70 strata, with noise": with_noise(70),
    "moments of antithetic pairs": moments(1),
    "moments of antithetic halves": moments(0),
    "Sobol rows": lambda rng, n: special.ndtri(sobol(rng, n, 8)) @ np.tri(8),
    "Sobol coins": lambda rng, n: sobol(rng, n, 6) < 0.1,
    "Halton rows": lambda rng, n: qmc.Halton(30, scramble=False).random(n),
    "Halton dice": lambda rng, n: (6 * qmc.Halton(12, seed=rng).random(n)).astype(int),
    "counts of codes": written_out(np.random.default_rng(0).permutation(200)),
    "counts of floats": written_out(np.random.default_rng(0).random(50)),
    "counts of rows": written_out(CELLS),
    "equal counts": lambda rng, n: np.repeat(rng.permutation(15), n // 15),
    "sorted batches": lambda rng, n: np.sort(rng.poisson(1, (4, n // 4))).ravel(),
    "zeros, then the rest": lambda rng, n: np.append(np.zeros(n), rng.poisson(4, n // 20)),
    "equal components": lambda rng, n: rng.normal(5 * rng.normal(size=(10, 1)), 1, (10, n)).ravel(),
    "scales in turn": lambda rng, n: rng.normal(0, [[0.01], [10], [1]], (3, n)).ravel(),
}


@pytest.mark.parametrize("design", OTHERS)
@pytest.mark.parametrize("n", [300, 3000])
def test_designed_rows_and_groups_pass(design, n):
    assert pvalue(OTHERS[design](np.random.default_rng(1), n)) > LEVEL


def metropolis(rng, n):
    states = np.zeros(n)
    for t, (step, u) in enumerate(zip(rng.normal(0, 6, n), rng.random(n), strict=True)):
        old = states[t - 1]
        states[t] = old + step * (u < np.exp((old**2 - (old + step) ** 2) / 2))
    return states


def beside(column):
    return lambda rng, n: np.column_stack([column(n), np.repeat(rng.poisson(4, n // 2), 2)])


LOOKALIKES = {
    "a Metropolis chain": metropolis,
    "antithetic pairs, in two epochs": lambda rng, n: np.tile(antithetic(1)(rng, n // 2), 2),
    "one shuffle for every epoch": lambda rng, n: np.resize(rng.permutation(300), n),
    "an epoch with fresh noise": lambda rng, n: rng.normal(np.resize(rng.normal(size=500), n), 0.3),
    "a mixture, each draw twice": lambda rng, n: np.repeat(mixture(5, 1)(rng, n // 2), 2),
    "copies beside an index": beside(np.arange),
    "copies beside a group": beside(lambda n: np.arange(n) // 1000),
    "a short epoch with fresh noise": lambda rng, n: rng.normal(np.resize(rng.normal(size=40), n)),
    "one draw for each long batch": lambda rng, n: np.repeat(rng.random(n // 200), 200),
    "short groups": mixture(200, 1),
}


@pytest.mark.parametrize("fault", LOOKALIKES)
def test_dependence_that_resembles_a_design_is_convicted(fault):
    assert pvalue(LOOKALIKES[fault](np.random.default_rng(2), 4000)) < 1e-11
