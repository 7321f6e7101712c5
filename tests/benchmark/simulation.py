"""Error rates, power and cost, simulated through the real planner, loop and verdict."""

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


def error_rates(sizing, runs):
    """Of 20 z tests at alpha = 0.05: with fresh draws, and with one p at every look."""
    simulation = Simulation(KINDS["z"][0], 20, sizing=sizing)

    shared = np.random.default_rng(0)

    def identical():
        pvalue = shared.random()
        return lambda n, rng: pvalue

    return (
        simulation.error_rate(lambda: healthy(z_test), runs),
        simulation.error_rate(identical, runs),
    )


def _cell(value, digits):
    return f"{value[0]:,.{digits}f} ({value[1]:.{digits}f})"


def main():
    print("| sizing | fresh draws at each look | identical looks |\n|---|---|---|")
    for sizing in ("holm", "bonferroni", "sequential"):
        print(f"| `{sizing}` |", " | ".join(_cell(r, 4) for r in error_rates(sizing, 4_000)), "|")
    print(
        "\n| kind | sizing | alpha | samples per healthy test | against `holm` "
        "| power: first | middle | last |\n" + "|---" * 8 + "|"
    )
    for kind, (marker, test) in KINDS.items():
        baseline = None
        for sizing, alpha in (("holm", 0.05), ("bonferroni", 1e-6), ("sequential", 1e-6)):
            simulation = Simulation(marker, 100, sizing=sizing, alpha=alpha)
            cost = simulation.mean_samples(healthy(test), 50)
            baseline = baseline or cost[0]
            runs = 500 if kind == "ks" else 5_000
            powers = [_cell(simulation.power(broken(test), runs, at), 3) for at in (0, 49, 99)]
            row = [kind, f"`{sizing}`", f"{alpha:g}", _cell(cost, 1), f"{cost[0] / baseline:.2f}x"]
            print("|", " | ".join(row + powers), "|", flush=True)


if __name__ == "__main__":
    main()
