"""Power and cost under each sizing, simulated through the real planner, loop and verdict."""

import math

import numpy as np
from scipy import special, stats

from tests.simulation import Simulation


def z_test(n, rng, broken):
    return math.erfc(abs(rng.normal(0.3 * broken * math.sqrt(n))) / math.sqrt(2))


def chisquare_test(n, rng, broken):
    shift = 0.2 * broken / math.sqrt(10)
    counts = rng.multinomial(n, [0.2 + shift, 0.2 - shift, 0.2, 0.2, 0.2])
    return special.chdtrc(4, np.sum((counts - n / 5) ** 2) / (n / 5))


def ks_test(n, rng, broken):
    """The broken CDF is 0.05 off at a single point, the hardest case for KS."""
    samples = np.sort(rng.random(n))
    if broken:
        samples[(samples > 0.475) & (samples < 0.525)] = 0.475
    ranks = np.arange(n) / n
    gap = max((ranks + 1 / n - samples).max(), (samples - ranks).max())
    return stats.kstwo.sf(gap, n) if broken else special.kolmogorov(gap * n**0.5 + n**-0.5 / 6)


KINDS = {
    "z": ({"test": "z", "effect": 0.3}, z_test),
    "chisquare": ({"test": "chisquare", "effect": 0.2, "df": 4}, chisquare_test),
    "ks": ({"test": "ks", "effect": 0.05}, ks_test),
}


def healthy(test):
    return lambda n, rng: test(n, rng, False)


def broken(test):
    return lambda n, rng: test(n, rng, True)


def cell(value, digits):
    return f"{value[0]:,.{digits}f} ({value[1]:.{digits}f})"


def main():
    print(
        "| kind | sizing | alpha | samples per healthy test | power: first | last |\n"
        + "|---" * 6
        + "|"
    )
    for kind, (marker, test) in KINDS.items():
        for sizing, alpha in (("holm", 0.05), ("bonferroni", 1e-6), ("sequential", 1e-6)):
            simulation = Simulation(marker, 100, sizing=sizing, alpha=alpha)
            cost = simulation.mean_samples(healthy(test), 50)
            runs = 2_000 if kind == "ks" else 5_000
            powers = [cell(simulation.power(broken(test), runs, at), 3) for at in (0, 99)]
            row = [kind, f"`{sizing}`", f"{alpha:g}", cell(cost, 1)]
            print("|", " | ".join(row + powers), "|", flush=True)


if __name__ == "__main__":
    main()
