"""Samples against a univariate `dist=`: the smooth guard, the worst fault, speed and memory."""

import tracemalloc
from functools import partial

import numpy as np
from scipy import stats

from tests.benchmark.timing import seconds
from tests.simulation import Simulation

RANKS = np.arange(1, 301) ** -1.5
# The probabilities of the outcomes, the effect and the power.
LAWS = {
    "0.99 and 0.01": ([0.99, 0.01], 0.1, 0.8),
    "100 equal faces": ([0.01] * 100, 0.3, 0.999),
    "0.9, 0.095 and 0.005": ([0.9, 0.095, 0.005], 0.2, 0.95),
    "a die": ([1 / 6] * 6, 0.1, 0.8),
    "0.9, and 100 of 0.001": ([0.9] + [0.001] * 100, 0.1, 0.8),
    "80 of 0.01, and 200 of 0.001": ([0.01] * 80 + [0.001] * 200, 0.05, 0.8),
    "300 in proportion to rank^-1.5": (RANKS / RANKS.sum(), 0.1, 0.8),
}


# The law, and a sampler whose CDF is never as much as 0.01 from it.
SHAPES = {
    "a normal that is 2% narrow": (stats.norm(), lambda n, rng: 0.98 * rng.normal(size=n)),
    "t(6) for t(5)": (stats.t(5), lambda n, rng: rng.standard_t(6, n)),
    "a rounded normal for poisson(100)": (
        stats.poisson(100),
        lambda n, rng: np.rint(rng.normal(100, 10, n)),
    ),
}


def smooth_guard():
    print("| at effect 0.01, alpha 1e-6 and `sequential` | with the guards | KS alone |")
    print("|---|---|---|")
    guarded = partial(Simulation, sizing="sequential", alpha=1e-6)
    plain = guarded({"test": "ks", "effect": 0.01})

    def ks_alone(law, sampler):
        def test(n, rng):
            return stats.kstest(sampler(n, rng), law.cdf, method="asymp").pvalue

        return "{:.2f} ({:.2f})".format(*plain.power(test, 100)) if hasattr(law, "pdf") else "-"

    for name, (law, sampler) in SHAPES.items():
        caught, error = guarded({"dist": law, "effect": 0.01}).power(sampler, 200)
        print(
            f"| caught: {name} | {caught:.2f} ({error:.2f}) | {ks_alone(law, sampler)} |",
            flush=True,
        )
    planned = guarded({"dist": stats.norm(), "effect": 0.01}).plans[0].expected
    print(
        f"| planned samples on healthy code | {planned:,.0f} | {plain.plans[0].expected:,.0f} |\n"
    )


def faults(p, effect, rng):
    """Broken probabilities at exactly this effect. `p` rises, and its rarest are left alone."""
    promised = np.flatnonzero(p >= 0.001)

    def on(outcomes, change):
        direction = np.zeros(p.size)
        direction[outcomes] = change
        direction -= p @ direction
        return direction / np.sqrt(p @ direction**2)

    directions = {"likeliest down": on(promised[-1:], -1), "likeliest up": on(promised[-1:], 1)}
    for count in (1, 2, 5, 20, 100):
        if count < promised.size:
            directions[f"rarest {count} up"] = on(promised[:count], 1)
            directions[f"rarest {count} down"] = on(promised[:count], -1)
    if np.ptp(p[promised[1:]]):
        thinned = on(promised[1:], -1 / p[promised[1:]])
        for share in (0.1, 0.5, 1):
            mixed = np.sqrt(1 - share) * directions["rarest 1 up"] + np.sqrt(share) * thinned
            directions[f"{share:.0%} on thinning the rare"] = on(slice(None), mixed)
    for _ in range(3):
        directions[f"random {len(directions)}"] = on(promised, rng.normal(size=promised.size))
    broken = {name: p * (1 + effect * direction) for name, direction in directions.items()}
    return {name: q / q.sum() for name, q in broken.items() if q.min() >= 0}


def counts_of(q):
    return lambda n, rng: dict(enumerate(rng.multinomial(n, q).tolist()))


def margin(first_look, q):
    """A low quantile of the normal score of the p-value, where the misses begin."""
    pvalues = [first_look.evidence(0, counts_of(q)).pvalue for _ in range(30)]
    scores = stats.norm.isf(np.clip(pvalues, 1e-300, 0.99))
    return scores.mean() - stats.norm.ppf(first_look.plans[0].power) * scores.std()


def worst_faults():
    print("| `dist=` | effect | sizing | first n | worst fault found | stated | measured |")
    print("|---|---|---|---|---|---|---|")
    rng = np.random.default_rng(0)
    for name, (masses, effect, power) in LAWS.items():
        p = np.sort(masses)
        marker = {"dist": dict(enumerate(p)), "effect": effect, "power": power}
        for sizing, alpha in (("bonferroni", 0.01), ("sequential", 1e-6)):
            simulation = Simulation(marker, sizing=sizing, alpha=alpha)
            broken = faults(p, effect, rng)
            first_look = Simulation(marker, pinned_n=simulation.plans[0].sizes[:1])
            worst = min(broken, key=lambda fault: margin(first_look, broken[fault]))
            measured, error = simulation.power(counts_of(broken[worst]), 1000)
            print(
                f"| {name} | {effect} | `{sizing}` | {simulation.plans[0].sizes[0]:,} | {worst} "
                f"| {power} | {measured:.3f} ({error:.3f}) |",
                flush=True,
            )


def judge(samples, dist):
    Simulation({"dist": dist, "n": len(samples)}).evidence(0, lambda n, rng: samples)


def speed_and_memory():
    rng = np.random.default_rng(0)
    print("\n| case | measured | target |\n|---|---|---|")
    normal = rng.normal(size=10**7)
    for dtype in ("float64", "float32", "float16"):
        samples = normal.astype(dtype)
        ours, peer = seconds(
            partial(judge, samples, stats.norm()), partial(stats.kstest, normal, stats.norm().cdf)
        )
        ratio = ours / peer
        print(f"| ten million {dtype} samples, against SciPy's `kstest` | {ratio:.2f}x | 0.25x |")
    marker = {"dist": stats.betabinom(10**6, 2, 3), "effect": 0.01}
    (planning,) = seconds(partial(Simulation, marker), repeats=1)
    print(f"| planning `betabinom(10**6, 2, 3)` | {planning:.1f} s | seconds |")
    n = 3 * 10**7
    for name, dist, draw in (
        ("bools", stats.bernoulli(0.5), lambda: rng.integers(2, size=n, dtype=bool)),
        ("bools, for a mapping", {0: 0.5, 1: 0.5}, lambda: rng.integers(2, size=n, dtype=bool)),
        ("int8", stats.randint(0, 100), lambda: rng.integers(100, size=n, dtype="i1")),
        ("int32", stats.randint(0, 2**31), lambda: rng.integers(2**31, size=n, dtype="i4")),
        ("float32", stats.uniform(), lambda: rng.random(n, "f")),
    ):
        samples = draw()
        tracemalloc.start()
        judge(samples, dist)
        ratio = tracemalloc.get_traced_memory()[1] / samples.nbytes
        tracemalloc.stop()
        print(f"| peak extra memory for 3e7 {name}, against the array | {ratio:.2f}x | 1.2x |")


if __name__ == "__main__":
    smooth_guard()
    worst_faults()
    speed_and_memory()
