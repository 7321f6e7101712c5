"""What the order guard and the screen of wide rows catch and cost, through the real loop.

Run it as `python -m tests.benchmark.guards [RUNS]`.
"""

import sys
from functools import partial

import numpy as np
from scipy import stats

from pytest_familywise.stats.compare.two_samples import largest_gap
from pytest_familywise.stats.order.dependence import serial_dependence
from tests.benchmark.timing import seconds
from tests.orders import DEPENDENT, DESIGNED, LAWS
from tests.simulation import Simulation

STRICT = {"alpha": 1e-6, "sizing": "sequential"}
WORDS = np.array(["low", "mid", "high"])
CLAIMS = {
    "normal": (stats.norm(), LAWS["normal"]),
    "Poisson": (stats.poisson(4), LAWS["poisson"]),
    "coin": (stats.bernoulli(0.5), LAWS["coin"]),
    "labels": (dict.fromkeys(WORDS.tolist(), 1 / 3), lambda u: WORDS[(3 * u).astype(int)]),
}
# The others have the right law only in whole cycles, or only for a few values.
EXACT = {
    name: order
    for name, order in DESIGNED.items()
    if name not in ("cycles of 1,000 strata", "shuffled epochs of 10")
}


def failures(order, law, runs, settings):
    dist, from_uniforms = CLAIMS[law]
    simulation = Simulation({"dist": dist, "effect": 0.05}, **settings)
    return simulation.rejections(lambda n, rng: from_uniforms(order(rng, n)), runs)


def print_orders(title, orders, runs, settings):
    print(f"\n{title}: runs that fail, of {runs}, at effect 0.05, for {', '.join(CLAIMS)}")
    for name, order in orders.items():
        print(f"  {name:30}", *(f"{failures(order, law, runs, settings):4}" for law in CLAIMS))


def print_wide_rows(runs, width=64, correlation=0.3):
    def draw(n, rng):
        rows = rng.normal(size=(n, width))
        rows[:, 40] = correlation * rows[:, 0] + (1 - correlation**2) ** 0.5 * rows[:, 40]
        return rows

    rng, n = np.random.default_rng(0), 10**6
    one, other = rng.normal(size=(2, n))
    mixed = correlation * one + (1 - correlation**2) ** 0.5 * other
    products = [(stats.norm.cdf(one) - 0.5) * (stats.norm.cdf(y) - 0.5) for y in (other, mixed)]
    effect = largest_gap(*products).size / n
    print(f"\nColumns 0 and 40 of {width} correlate by {correlation}, at its gap of {effect:.3f}:")
    normal = stats.multivariate_normal(np.zeros(width))
    for name, claim in ("independent", {"test": "independent"}), ("normal", {"dist": normal}):
        simulation = Simulation({**claim, "effect": effect, "dim": width}, sizing="bonferroni")
        print(f"  {name}: caught in {simulation.rejections(draw, runs)} of {runs} runs")


def print_times():
    print("\nCPU time of the guard on independent normal draws:")
    for n, repeats in (5000, 101), (10**5, 21), (10**7, 3):
        guard = partial(serial_dependence, [np.random.default_rng(0).normal(size=n)])
        print(f"  n = {n:,}: {1000 * seconds(guard, repeats=repeats)[0]:.2g} ms")


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    print_orders("Dependent, sequential at alpha 1e-6", DEPENDENT, runs, STRICT)
    print_orders("Dependent, the defaults", DEPENDENT, runs, {})
    print_orders("Designed, sequential at alpha 1e-6", EXACT, runs, STRICT)
    print_orders("Designed, the defaults", EXACT, runs, {})
    print_wide_rows(2 * runs)
    print_times()
