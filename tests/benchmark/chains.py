"""False alarms and power of `chains=`, through the real loop.

Run it as `python -m tests.benchmark.chains [RUNS]`. The default takes about three minutes. Level
0.001 needs thousands of runs to show, so the rows also give level 0.05, where an error in the lag
shows much sooner, and the correlation that thinning left, which is exact for AR(1) chains.
"""

import re
import sys
import time

import numpy as np
from scipy import stats

from pytest_familywise.errors import Problem
from tests.markov_chains import ar1, metropolis, normal_walk
from tests.simulation import Simulation

# So large an effect keeps the chains short, which is where the lag is least certain.
LEVEL, EFFECT, SECONDS = 0.001, 0.2, 12
NORMAL = stats.norm()
STUDENT = metropolis(lambda x: -3 * np.log1p(x * x / 5), lambda rng: rng.standard_t(5), 2.5)
CASES = [
    *((f"AR(1), {c}", ar1(c), NORMAL, c) for c in (-0.99, -0.9, 0, 0.5, 0.9, 0.95, 0.99)),
    *((f"Metropolis, step {s}", normal_walk(s), NORMAL, None) for s in (0.5, 2.4, 10)),
    ("Metropolis on t(5), step 2.5", STUDENT, stats.t(5), None),
]


def repeats(runs, seconds):
    start = time.process_time()
    for count in range(runs or sys.maxsize):
        if not runs and time.process_time() - start > seconds:
            return
        yield count


def judge(simulation, test):
    """The p-value and the lag. Chains that are blamed for not mixing count as rejected."""
    try:
        evidence = simulation.evidence(0, test)
    except Problem:
        return 0.0, np.nan
    judged = int(re.search(r"([\d,]+) draws judged", evidence.remark)[1].replace(",", ""))
    return evidence.pvalue, round(4 * evidence.looks[-1][0] / judged)


def row(name, test, dist, coefficient, runs):
    marker = {"dist": dist, "effect": EFFECT, "chains": 4}
    simulation = Simulation(marker, alpha=LEVEL, sizing="bonferroni")
    pvalues, lags = np.array([judge(simulation, test) for _ in repeats(runs, SECONDS)]).T
    shift = 2 * dist.ppf(0.5 + EFFECT / 2)
    caught = [
        judge(simulation, lambda n, rng: test(n, rng) + shift)[0] <= LEVEL
        for _ in repeats(runs // 10, SECONDS / 4)
    ]
    left = "-" if coefficient is None else f"{abs(coefficient) ** np.nanmin(lags):.3f}"
    return (
        f"| {name} | {pvalues.size:,} | {np.sum(pvalues <= LEVEL)} "
        f"| {np.mean(pvalues <= 0.05):.3f} "
        f"| {np.nanmedian(lags):.0f} | {left} | {np.mean(caught):.2f} of {len(caught)} |"
    )


if __name__ == "__main__":
    print(
        "| chains | runs | false alarms at 0.001 | share at 0.05 | median lag "
        "| most correlation left | power (0.8 stated) |\n" + "|---" * 7 + "|"
    )
    for case in CASES:
        print(row(*case, runs=int(sys.argv[1]) if sys.argv[1:] else 0), flush=True)
