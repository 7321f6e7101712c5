"""Samplers whose draws have the right law, in orders that must fail and orders that must pass.

Each gives n uniform numbers, which a function from LAWS turns into draws of another law.
"""

import numpy as np
from scipy import signal, special, stats
from scipy.stats import qmc


def _table(law, size):
    edges = law.cdf(np.arange(size))
    return lambda u: edges.searchsorted(u)


LAWS = {
    "normal": special.ndtri,
    "poisson": _table(stats.poisson(4), 40),
    "33 values": lambda u: (33 * u).astype(int),
    "32 values": lambda u: (32 * u).astype(int),
    "die": lambda u: (6 * u).astype(int),
    "coin": lambda u: u < 0.5,
    "bent coin": lambda u: u < 0.3,
    "rare": lambda u: u > 0.98,
    # The codes of labels need not be in the order of the table that draws them.
    "3 labels": lambda u: np.array([1, 2, 0])[(3 * u).astype(int)],
    "5 labels": lambda u: np.array([3, 0, 2, 1, 4])[np.searchsorted([0.1, 0.4, 0.7, 0.95], u)],
}


def repeated(times):
    return lambda rng, n: np.repeat(rng.random(n // times + 1), times)[:n]


def epochs(length):
    return lambda rng, n: np.resize(rng.random(length(n)), n)


def workers(count, batch):
    def draw(rng, n):
        batches = rng.random((n // (count * batch) + 1, batch))
        return np.repeat(batches, count, axis=0).ravel()[:n]

    return draw


def shared_noise(batch):
    def draw(rng, n):
        shared = np.repeat(rng.normal(size=n // batch + 1), batch)[:n]
        return special.ndtr(0.5 * shared + 0.75**0.5 * rng.normal(size=n))

    return draw


def markov(rho):
    def draw(rng, n):
        steps = rng.normal(size=n + 100) * (1 - rho**2) ** 0.5
        return special.ndtr(signal.lfilter([1], [1, -rho], steps)[100:])

    return draw


DEPENDENT = {
    "each draw twice": repeated(2),
    "each draw 5 times": repeated(5),
    "an epoch twice": epochs(lambda n: n // 2 + 1),
    "an epoch and a quarter": epochs(lambda n: 4 * n // 5),
    "4 workers in turn": epochs(lambda n: n // 4 + 1),
    "epochs of 100": epochs(lambda n: 100),
    "epochs of 256": epochs(lambda n: 256),
    "2 workers, batches of 32": workers(2, 32),
    "4 workers, batches of 8": workers(4, 8),
    "8 draws share noise": shared_noise(8),
    "16 draws share noise": shared_noise(16),
    "32 draws share noise": shared_noise(32),
    "64 draws share noise": shared_noise(64),
    "AR(1) 0.3": markov(0.3),
    "AR(1) 0.9": markov(0.9),
}


def antithetic(axis):
    def draw(rng, n):
        u = rng.random(n // 2 + 1)
        return np.stack([u, 1 - u], axis).ravel()[:n]

    return draw


def reflected(rng, n):
    u = rng.random(n // 2 + 1)
    return np.append(u, 1 - u[::-1])[:n]


def strata(which, count):
    return lambda rng, n: (which(rng, n) + rng.random(n)) / count(n)


def cycling_strata(count):
    return strata(lambda rng, n: np.arange(n) % count, lambda n: count)


def shuffled_epochs(length):
    def draw(rng, n):
        items = (np.arange(length) + 0.5) / length
        return rng.permuted(np.tile(items, (n // length + 1, 1)), axis=1).ravel()[:n]

    return draw


def mixture(count, apart):
    def draw(rng, n):
        means = apart * rng.permutation(count)
        sizes = rng.multinomial(n, np.full(count, 1 / count))
        values = np.repeat(means, sizes) + rng.normal(size=n)
        return special.ndtr(values[:, np.newaxis] - means).mean(axis=1)

    return draw


def quasi_random(engine, column, scramble=True, skip=0):
    def draw(rng, n):
        points = engine(column + 1, scramble=scramble, seed=rng).random(
            2 ** (n + skip).bit_length()
        )
        return points[skip : n + skip, column].clip(1e-12)

    return draw


DESIGNED = {
    "ascending": lambda rng, n: np.sort(rng.random(n)),
    "descending": lambda rng, n: np.sort(rng.random(n))[::-1],
    "antithetic pairs": antithetic(1),
    "antithetic halves": antithetic(0),
    "antithetic halves, reversed": reflected,
    "stratified": strata(lambda rng, n: np.arange(n), lambda n: n),
    "Latin hypercube": strata(lambda rng, n: rng.permutation(n), lambda n: n),
    "20 strata in turn": strata(lambda rng, n: 20 * np.arange(n) // n, lambda n: 20),
    "cycles of 2 strata": cycling_strata(2),
    "cycles of 10 strata": cycling_strata(10),
    "cycles of 100 strata": cycling_strata(100),
    "cycles of 1,000 strata": cycling_strata(1000),
    "shuffled epochs of 10": shuffled_epochs(10),
    "shuffled epochs of 500": shuffled_epochs(500),
    "2 components": mixture(2, 5),
    "3 close components": mixture(3, 0.5),
    "10 components": mixture(10, 3),
    "10 close components": mixture(10, 0.2),
    "Sobol": quasi_random(qmc.Sobol, 0),
    "Sobol, column 5": quasi_random(qmc.Sobol, 5),
    "plain Sobol": quasi_random(qmc.Sobol, 0, scramble=False, skip=1),
    "plain Sobol, column 2": quasi_random(qmc.Sobol, 2, scramble=False),
    "Halton": quasi_random(qmc.Halton, 0),
    "Halton, column 1": quasi_random(qmc.Halton, 1),
    "Halton, column 4": quasi_random(qmc.Halton, 4),
    "plain Halton, column 9": quasi_random(qmc.Halton, 9, scramble=False),
}
