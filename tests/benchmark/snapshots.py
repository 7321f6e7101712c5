"""Power of `dist="baseline"` on Mesa's wolf-sheep model, and its false alarms on awkward runs.

Run it as `python -m tests.benchmark.snapshots`. It needs Mesa 3.3.1. Each variant of the model is
run once, to make a pool, and every recording and live call is a random part of a pool.
"""

import numpy as np

from pytest_familywise.baselines.recordings import as_stored
from pytest_familywise.contract.look import Look
from pytest_familywise.data.records import read_records, record_cells
from pytest_familywise.kinds.snapshot import Snapshot
from pytest_familywise.settings import STRICT_ALPHA
from pytest_familywise.stats.streams import Streams

STEPS = 25
USUAL = {
    "width": 10,
    "height": 10,
    "initial_sheep": 30,
    "initial_wolves": 4,
    "sheep_reproduce": 0.12,
    "wolf_reproduce": 0.05,
    "sheep_gain_from_food": 4,
    "wolf_gain_from_food": 5,
    "grass_regrowth_time": 10,
}
# The size of each variant's pool, and what it changes.
VARIANTS = {
    "none": (3600, {}),
    "another random stream": (900, {"wasted_draws": 3}),
    "regrowth one step slower": (1200, {"grass_regrowth_time": 11}),
    "15% more sheep births": (2400, {"sheep_reproduce": 0.12 * 1.15}),
}
AWKWARD = {
    "ties": lambda n, rng: {"a": rng.poisson(0.3, n), "b": rng.random(n) < 0.5},
    "a constant field": lambda n, rng: {"a": np.full(n, 0.1), "b": rng.random(n)},
    "98% missing": lambda n, rng: {"a": np.where(rng.random(n) < 0.98, np.nan, rng.random(n))},
    "heavy tails": lambda n, rng: {"a": rng.pareto(0.3, n)},
    "series of varying length": lambda n, rng: {"a": [rng.random(k) for k in rng.poisson(1, n)]},
}


def wolf_sheep(seed, wasted_draws=0, **changes):
    from mesa.examples.advanced.wolf_sheep.agents import Wolf
    from mesa.examples.advanced.wolf_sheep.model import WolfSheep
    from mesa.experimental.devs import ABMSimulator

    simulator = ABMSimulator()
    model = WolfSheep(**{**USUAL, **changes}, seed=seed, simulator=simulator)
    for _ in range(STEPS):
        model.random.getrandbits(32 * wasted_draws)
        simulator.run_for(1)
    wolves, sheep, grass = map(model.datacollector.model_vars.get, ("Wolves", "Sheep", "Grass"))
    energies = [wolf.energy for wolf in model.agents_by_type[Wolf]]
    return {
        "final_wolves": wolves[-1],
        "final_sheep": sheep[-1],
        "final_grass": grass[-1],
        "peak_sheep": max(sheep),
        "mean_grass": np.mean(grass),
        "wolves_died_at": wolves.index(0) if 0 in wolves else None,
        "wolf_energy": np.mean(energies) if energies else None,
        "sheep": sheep,
    }


def pool(variant):
    size, changes = VARIANTS[variant]
    rng = np.random.default_rng(list(VARIANTS).index(variant))
    return [wolf_sheep(seed, **changes) for seed in rng.integers(2**32, size=size).tolist()]


def judged(recorded, now):
    """Return the result of one live call against a recording."""
    recording = as_stored(read_records(record_cells(recorded, "runs"), "runs"))
    look = Look(None, STRICT_ALPHA, Streams(0, ""), 0)
    return Snapshot(None, np.inf, recording=recording).judge(now, look)


def null_pvalues(runs, recorded, n, trials):
    rng = np.random.default_rng(0)
    return np.array([judged(runs(recorded, rng), runs(n, rng)).pvalue for _ in range(trials)])


def power(pools, trials=100):
    print(f"| change | recorded + live runs | failed, of {trials} |\n|---|---|---|")
    rng = np.random.default_rng(0)

    def some(variant, n):
        return [pools[variant][at] for at in rng.permutation(len(pools[variant]))[:n]]

    for variant, n in zip(list(VARIANTS)[1:], (300, 100, 300), strict=True):
        results = (judged(some("none", 2400), some(variant, n)) for _ in range(trials))
        failed = sum(result.pvalue <= STRICT_ALPHA for result in results)
        print(f"| {variant} | 2,400 + {n} | {failed} |", flush=True)


def false_alarms(trials=1000):
    levels = (0.1, 0.01, 0.001)
    print(f"\n| 2,400 + 60 runs, {trials:,} times | ", end="")
    print(" | ".join(f"p <= {level}" for level in levels), "|\n|---|---|---|---|")
    for name, runs in AWKWARD.items():
        pvalues = null_pvalues(runs, 2400, 60, trials)
        shares = " | ".join(f"{np.mean(pvalues <= level):.3f}" for level in levels)
        print(f"| {name} | {shares} |", flush=True)


if __name__ == "__main__":
    power({variant: pool(variant) for variant in VARIANTS})
    false_alarms()
