"""False alarms, cost and power with the default settings, under which a failure must repeat."""

import math
from collections import defaultdict

import numpy as np
from scipy import signal, special, stats

from pytest_familywise.engine.repeats import MOST_CALLS
from tests.benchmark.simulation import KINDS, broken, cell, z_test
from tests.simulation import Simulation

SIZES, FAMILIES = (1, 5, 20, 100), 200_000
_BINOMIAL = np.array([stats.binomtest(heads, 20).pvalue for heads in range(21)])


def continuous(rng, size):
    return rng.random(size)


def binomial(rng, size):
    return _BINOMIAL[rng.binomial(20, 0.5, size)]


def resampled(resamples):
    return lambda rng, size: rng.integers(1, resamples + 2, size) / (resamples + 1)


def t_test(method, mean):
    """Of 30 skewed values. Its p-value is far too often small."""

    def pvalues(rng, size):
        values = getattr(rng, method)(size=(size, 30))
        statistic = (values.mean(1) - mean) / values.std(1, ddof=1) * math.sqrt(30)
        return 2 * special.stdtr(29, -abs(statistic))

    return pvalues


Z = KINDS["z"][0]
# The marker, a healthy test's p-values, and their floor if they have one.
HEALTHY = {
    "continuous, sized": (Z, continuous, 0),
    "continuous, fixed `n`": ({"n": 100}, continuous, 0),
    "`binomtest` at n = 20": ({}, binomial, 0),
    "19 resamples": ({}, resampled(19), 1 / 20),
    "99 resamples": ({}, resampled(99), 1 / 100),
}
SKEWED = {"exponential": t_test("exponential", 1), "log-normal": t_test("lognormal", math.exp(0.5))}


def healthy_runs(marker, pvalues, floor, size, families=FAMILIES, **settings):
    """Return how many families fail, and their samples against the first n alone.

    The first calls are drawn in bulk. Only a test whose first p-value could lead to a second call
    goes through the engine, since any other cannot turn a run red.
    """
    simulation, rng = Simulation(marker, size, seed=size, **settings), np.random.default_rng(size)
    suspicious, first_ns, more = defaultdict(dict), 0, []

    def after(first):
        waiting = [first]

        def test(rng, n=None):
            if waiting:
                return waiting.pop()
            more.append(n or 0)
            return pvalues(rng, 1)[0]

        return test

    for position, plan in enumerate(simulation.plans):
        first = pvalues(rng, families)
        bar = max(*plan.clear_above, plan.lone_level, 0.1 if floor else 1e-4)
        for family in np.flatnonzero(first <= bar):
            suspicious[family][position] = after(first[family])
        first_ns += families * sum(plan.sizes[:1])
    failed = sum(map(simulation.rejects, suspicious.values()))
    return failed, 1 + sum(more) / first_ns if first_ns else None


def exact_chances(size, step=0.005):
    """Return the chances that a healthy run is convicted, and that its calls run out."""
    top, bottom = math.log(size / 1e-6), math.log(0.3)
    # -log p is exponential, and the logarithm of an e-value is a straight line in it.
    edges = np.arange(round(0.75 * math.log(1e4) / step) + 1) * step / 0.75
    tail = np.exp(-edges)
    steps = (tail + np.append(tail[1:], 0)) / 2
    steps = np.append(1, steps[:-1]) - np.append(steps[:-1], 0)
    mass = np.where(edges >= -math.log(0.05 / size), steps, 0)
    mass, convicted = mass * 0.05 / mass.sum(), 0.0
    for calls in range(2, MOST_CALLS + 1):
        mass = signal.convolve(mass, steps, method="direct")
        logs = calls * math.log(0.25) + step * np.arange(mass.size)
        convicted += mass[logs >= top].sum()
        mass = np.trim_zeros(np.where((logs < bottom) | (logs >= top), 0, mass), "b")
    return convicted, mass.sum()


def row(title, cells):
    print(f"| {title} |", " | ".join(cells), "|", flush=True)


def false_alarms():
    for name, (marker, pvalues, floor) in HEALTHY.items():
        sizes = [size for size in SIZES if floor <= 0.05 / size]
        runs = [healthy_runs(marker, pvalues, floor, size) for size in sizes]
        row(f"failed: {name}", [f"{failed:,}" for failed, _ in runs])
        if marker:
            row(f"samples: {name}", [f"{cost:.3f}x" for _, cost in runs])
        seen = [healthy_runs(marker, pvalues, floor, m, 20_000, strict_alpha=0.01) for m in sizes]
        row(f"with a target of 1%: {name}", [f"{failed / 20_000:.2%}" for failed, _ in seen])


def exact():
    chances = 1e6 * np.transpose([exact_chances(size) for size in SIZES])
    for name, each in zip(("convicted", "undecided"), chances, strict=True):
        row(f"exactly, in a million: {name}", [f"{chance:.3f}" for chance in each])


def skewed():
    for name, pvalues in SKEWED.items():
        runs = [healthy_runs({}, pvalues, 0, size, 20_000) for size in SIZES]
        row(f"failed of 20,000: t test of 30 {name} values", [f"{failed:,}" for failed, _ in runs])


def power():
    for name, position in (("first", 0), ("last", -1)):
        powers = [Simulation(Z, m).power(broken(z_test), 20_000, position % m) for m in SIZES]
        row(f"power, in the {name} test", [cell(power, 3) for power in powers])


if __name__ == "__main__":
    row("tests in the family", map(str, SIZES))
    for part in (false_alarms, exact, skewed, power):
        part()
