"""Markov chains with a known target. Each starts in it, and is a test: a function of n and rng."""

import numpy as np
from scipy import signal


def ar1(coefficient, chains=4, width=()):
    """Standard normal draws."""

    def test(n, rng):
        noise = rng.normal(size=(chains, n, *width))
        noise[:, 1:] *= np.sqrt(1 - coefficient**2)
        return signal.lfilter([1], [1, -coefficient], noise, axis=1)

    return test


def metropolis(log_density, start, step, chains=4):
    """A random walk with normal steps. `start(rng)` is one exact draw."""

    def chain(n, rng):
        x = float(start(rng))
        density, draws = log_density(x), []
        steps, slacks = rng.normal(0, step, n).tolist(), rng.exponential(size=n).tolist()
        for move, slack in zip(steps, slacks, strict=True):
            if (proposed := log_density(x + move)) > density - slack:
                x, density = x + move, proposed
            draws.append(x)
        return draws

    return lambda n, rng: np.array([chain(n, rng) for _ in range(chains)])


def normal_walk(step, chains=4):
    return metropolis(lambda x: -x * x / 2, lambda rng: rng.normal(), step, chains)
