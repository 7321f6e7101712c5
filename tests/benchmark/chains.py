"""False alarms and power of `chains=`, through the real loop.

Run it as `python -m tests.benchmark.chains [FACTOR]`, where FACTOR multiplies the runs. Level 0.001
takes thousands of runs to show, so each row also gives level 0.05, and the last row pools them.
"""

import math
import sys

import numpy as np
from scipy import stats

from pytest_familywise.errors import Problem
from tests.markov_chains import ar1, metropolis, normal_walk
from tests.simulation import Simulation

# So large an effect keeps the chains short, which is where the lag is least certain.
LEVEL, EFFECT = 0.001, 0.2
NORMAL = stats.norm()
STUDENT = metropolis(lambda x: -3 * math.log1p(x * x / 5), lambda rng: rng.standard_t(5), 2.5)
AR1_RUNS = {-0.99: 50, -0.9: 200, 0: 300, 0.5: 300, 0.9: 200, 0.95: 100, 0.99: 50}
CASES = [
    *((f"AR(1), {c}", ar1(c), NORMAL, runs) for c, runs in AR1_RUNS.items()),
    *((f"Metropolis, step {s}", normal_walk(s), NORMAL, 150) for s in (0.5, 2.4, 10)),
    ("Metropolis on t(5), step 2.5", STUDENT, stats.t(5), 150),
]


def pvalue(simulation, test):
    """Of the first call. Repeats would clear a false alarm, and so hide a p-value that is off."""
    try:
        return simulation.evidence(0, test).looks[0][1]
    except Problem:
        # Chains that are blamed for not mixing count as rejected.
        return 0.0


def pvalues(test, dist, runs, seed):
    """Of the correct chains, and of chains that are shifted to a CDF gap of just the effect."""
    marker = {"dist": dist, "effect": EFFECT, "chains": 4}
    simulation = Simulation(marker, seed=seed, alpha=LEVEL, sizing="bonferroni")
    shift = 2 * dist.ppf(0.5 + EFFECT / 2)
    correct = [pvalue(simulation, test) for _ in range(runs)]
    broken = [pvalue(simulation, lambda n, rng: test(n, rng) + shift) for _ in range(runs // 5)]
    return np.array(correct), np.array(broken)


def print_row(name, correct, broken):
    print(
        f"| {name} | {correct.size:,} | {np.sum(correct <= LEVEL)} "
        f"| {np.mean(correct <= 0.05):.3f} | {np.mean(broken <= LEVEL):.2f} |",
        flush=True,
    )


if __name__ == "__main__":
    factor, results = int(sys.argv[1]) if sys.argv[1:] else 1, []
    print("| chains | runs | false alarms at 0.001 | share at 0.05 | power (0.8 stated) |")
    print("|---" * 5 + "|")
    for seed, (name, test, dist, runs) in enumerate(CASES):
        results.append(pvalues(test, dist, factor * runs, seed))
        print_row(name, *results[-1])
    print_row("all", *map(np.concatenate, zip(*results, strict=True)))
    default, walk = Simulation({"dist": NORMAL, "effect": EFFECT, "chains": 4}), normal_walk(2.4)
    shift = 2 * NORMAL.ppf(0.5 + EFFECT / 2)
    print(
        f"With default settings, {default.rejections(walk, 500)} of 500 correct Metropolis runs "
        f"fail, and {default.rejections(lambda n, rng: walk(n, rng) + shift, 50)} of 50 shifted"
    )
