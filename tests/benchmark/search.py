"""What a search finds and what it costs. The faults of real libraries need torch and jax."""

import importlib.util
import time
import tracemalloc

import numpy as np
from scipy import special, stats

from tests.searching import search
from tests.simulation import Simulation

GAMMA = {"dist": lambda a: stats.gamma(a), "over": {"a": (1e-3, 1e6)}, "effect": 0.02}


def gamma(a, n, rng):
    return rng.gamma(a, size=n)


CORRECT = {
    "NumPy gamma": (gamma, GAMMA),
    "the same as float32": (lambda a, n, rng: gamma(a, n, rng).astype("f"), GAMMA),
    "NumPy poisson": (
        lambda a, n, rng: rng.poisson(a, n),
        {"dist": lambda a: stats.poisson(a), "over": {"a": (1e-3, 1e9)}},
    ),
    "NumPy vonmises": (
        lambda a, n, rng: rng.vonmises(0, a, n),
        {"dist": lambda a: stats.vonmises(a), "over": {"a": (1e-3, 1e6)}},
    ),
}


def euler(k, n, rng):
    """One step of dx = -k x dt + dW that forgets the old state when there is no drift."""
    return (rng.normal(size=n) * (1 - k / 10) if k else 0) + rng.normal(size=n)


def top_p(k, p, renormalised):
    chances = 1 / np.arange(1, 201) / np.sum(1 / np.arange(1, 201))
    top = chances[: k or None]
    shares = top / top.sum() if renormalised else top
    top = top[np.cumsum(shares) - shares < p]
    return top / top.sum()


def top_p_sampler(k, p, n, rng):
    """Top-p after top-k, which assumes that what is left sums to 1."""
    chances = top_p(k, p, renormalised=False)
    return rng.choice(len(chances), n, p=chances)


STAND_INS = {
    "an Euler step at k = 0": (
        euler,
        {"dist": lambda k: stats.norm(scale=np.hypot(1 - k / 10, 1)), "over": {"k": (0, 5.0)}},
    ),
    "top-p after top-k": (
        top_p_sampler,
        {
            "dist": lambda k, p: dict(enumerate(top_p(k, p, renormalised=True))),
            "over": {"k": [0, 40], "p": (0.5, 1)},
            "effect": 0.05,
        },
    ),
}


def library_faults():
    import jax
    import torch

    def key(rng):
        return jax.random.key(rng.integers(2**31))

    def torch_randint(m, n, rng):
        torch.manual_seed(rng.integers(2**31))
        return torch.randint(m, (n,))

    integers = {"dist": lambda m: stats.randint(0, m)}
    return {
        "jax.random.wald": (
            lambda m, n, rng: jax.random.wald(key(rng), m, (n,)),
            {"dist": lambda m: stats.invgauss(m), "over": {"m": (0.01, 1e6)}},
        ),
        "jax.random.truncated_normal": (
            lambda a, n, rng: jax.random.truncated_normal(key(rng), a, a + 1, (n,)),
            {"dist": lambda a: stats.truncnorm(a, a + 1), "over": {"a": (-10, 10.0)}},
        ),
        "jax.random.poisson": (
            lambda m, n, rng: jax.random.poisson(key(rng), m, (n,)),
            {"dist": lambda m: stats.poisson(m), "over": {"m": (1e-3, 1e8)}},
        ),
        "jax.random.randint": (
            lambda m, n, rng: jax.random.randint(key(rng), (n,), 0, m),
            {**integers, "over": {"m": (2, 2**31 - 1)}},
        ),
        "torch.randint": (torch_randint, {**integers, "over": {"m": (2, 2**62)}}),
    }


def failures(cases, seeds):
    for name, (test, marker) in cases.items():
        runs = [search(test, seed, **{"effect": 0.02, **marker}) for seed in range(seeds)]
        unjudged = max(run.details["search"]["unjudged"] for run in runs)
        failed = sum(run.pvalue <= 1e-6 for run in runs)
        print(f"| {name} | {failed} of {seeds} | {unjudged} |", flush=True)


def narrow_fault_power(runs):
    """A z test that is off by its effect on a twentieth of the range, somewhere new each time."""
    caught = 0
    for seed in range(runs):
        start = np.random.default_rng(seed).uniform(-3, 5.55)

        def test(a, n, rng, start=start):
            shift = 0.3 * (start < np.log10(a) < start + 0.45)
            return 2 * special.ndtr(-abs(rng.normal(shift * n**0.5)))

        caught += search(test, seed, test="z", effect=0.3, over=GAMMA["over"]).pvalue <= 1e-6
    return caught / runs


def cost(seeds):
    draws = []

    def kept(a, n, rng):
        started = time.process_time()
        draws.append((a, gamma(a, n, rng)))
        spent["sampler"] += time.process_time() - started
        return draws[-1][1]

    def law(a):
        started = time.process_time()
        frozen = stats.gamma(a)
        spent["sampler"] += time.process_time() - started
        return frozen

    spent = {"sampler": 0.0}
    started = time.process_time()
    runs = [search(kept, seed, **{**GAMMA, "dist": law}) for seed in range(seeds)]
    ours = time.process_time() - started - spent["sampler"]
    started = time.process_time()
    for a, samples in draws:
        stats.kstest(samples, "gamma", (a,))
    theirs = time.process_time() - started
    points = runs[0].details["search"]["points"]
    marker = {"dist": stats.gamma(2), "effect": 0.02}
    plain = Simulation(marker, points, sizing="sequential", alpha=1e-6)
    each, _ = plain.mean_samples(lambda n, rng: gamma(2, n, rng), seeds)
    print(f"points: {points}; samples: {np.mean([run.spent for run in runs]):,.0f}")
    print(f"samples of parametrize over as many points: {each * points:,.0f}")
    print(f"own time: {ours / seeds:.2f} s, which is {ours / theirs:.1f}x that of kstest")


def peak_memory(points):
    tracemalloc.start()
    search(gamma, **GAMMA, points=points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.1f} MB at {points:,} points"


def main():
    print("| sampler | searches that fail | most points not judged |\n|---|---|---|")
    has_libraries = all(map(importlib.util.find_spec, ("jax", "torch")))
    failures({**(library_faults() if has_libraries else {}), **STAND_INS, **CORRECT}, 10)
    print(f"power against a fault of the effect on 5% of the range: {narrow_fault_power(200)}")
    cost(10)
    print("peak memory:", peak_memory(100), "and", peak_memory(1000))


if __name__ == "__main__":
    main()
