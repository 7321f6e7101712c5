"""Speed, power and false alarms of the kinds that compare two samples.

Run it as `python -m tests.benchmark.comparisons`.
"""

import tracemalloc

import numpy as np
from scipy import stats

from tests.benchmark.timing import seconds
from tests.simulation import Simulation
from tests.stats.compare.test_two_samples import BROKEN


def same(first, second):
    run = Simulation({"test": "same", "n": len(first)})
    return lambda: run.evidence(0, lambda n, rng: (first, second))


def peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def speed(rng):
    print("| case | ratio | limit |\n|---|---|---|")
    a, b = rng.normal(size=(2, 2_000_000))
    for dtype in ("float64", "float32"):
        c = b.astype(dtype)
        ours, scipys = seconds(same(a, c), lambda c=c: stats.ks_2samp(a, c))
        print(f"| `same`, 2 million float64 and {dtype}, to `ks_2samp` | {ours / scipys:.2f} | 1 |")
    x, y = rng.normal(size=(2, 100_000, 10))
    ours, scipys = seconds(same(x, y), lambda: stats.ks_2samp(x[:, 0], y[:, 0]))
    print(f"| `same`, 100,000 rows of 10, to `ks_2samp` on a column | {ours / scipys:.0f} | 30 |")
    calls = [same(*rng.normal(size=(2, 5000, width))) for width in (1000, 250)]
    for what, (wide, narrow) in (
        ("time", seconds(*calls, repeats=3)),
        ("memory", map(peak_bytes, calls)),
    ):
        print(f"| `same`, {what} for rows of 1,000, to rows of 250 | {wide / narrow:.1f} | |")


def power(runs=40):
    print("\n| broken sampler | effect | n | caught, with power 0.8 stated |\n|---|---|---|---|")
    for name in ("transposed", "correlated", "narrow", "simplex", "shuffle"):
        correct, broken, effect, _ = BROKEN[name]
        dim = correct(np.random.default_rng(0), 2)[0].size
        run = Simulation({"test": "same", "effect": effect, "dim": dim}, alpha=1e-6, sizing="holm")
        caught = run.rejections(lambda n, rng, c=correct, b=broken: (c(rng, n), b(rng, n)), runs)
        print(f"| {name} | {effect} | {run.plans[0].sizes[-1]:,} | {caught} of {runs} |")


def stretch_moves(n, rng, dim, steps=10):
    """Goodman and Weare's ensemble kernel, in which each walker moves by way of another."""
    before = rng.normal(size=(n, dim))
    state = before.copy()
    for _ in range(steps):
        halves = rng.permutation(n).reshape(2, -1)
        for moving, others in (halves, halves[::-1]):
            stretch = (1 + rng.random(n // 2)) ** 2 / 2
            anchors = state[rng.choice(others, n // 2)]
            proposal = anchors + stretch[:, np.newaxis] * (state[moving] - anchors)
            gain = ((state[moving] ** 2 - proposal**2) / 2).sum(axis=1)
            accepted = np.log(rng.random(n // 2)) < gain + (dim - 1) * np.log(stretch)
            state[moving[accepted]] = proposal[accepted]
    return before, state


def ensemble(runs=2000):
    levels = (0.1, 0.01, 0.001)
    print(f"\n| correct ensemble kernel, {runs:,} runs | ", end="")
    print(" | ".join(f"p <= {level}" for level in levels), "|\n|---|---|---|---|")
    for dim in (1, 3):
        run = Simulation({"test": "invariant", "n": 400, "dim": dim})

        def test(n, rng, dim=dim):
            return stretch_moves(n, rng, dim)

        pvalues = np.array([run.evidence(0, test).looks[0][1] for _ in range(runs)])
        shares = " | ".join(f"{np.mean(pvalues <= level):.4f}" for level in levels)
        print(f"| 400 walkers in {dim}-D | {shares} |")


if __name__ == "__main__":
    speed(np.random.default_rng(0))
    power()
    ensemble()
