"""Error rates, power and cost, simulated through the real planner and decision code."""

import math

import numpy as np
from scipy import special, stats

from pytest_familywise.model.errors import Problem
from pytest_familywise.model.ledger import Ledger
from pytest_familywise.model.methods import methods_for
from pytest_familywise.model.planner import Request, plan_family
from pytest_familywise.model.settings import Settings
from pytest_familywise.model.spec import parse_spec
from pytest_familywise.model.verdict import Family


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


class Simulation:
    """A family of `size` tests that share one marker."""

    def __init__(self, marker, size=1, seed=0, **settings):
        self.settings = Settings(seed, **settings)
        self.rng = np.random.default_rng(seed)
        spec = parse_spec((), marker)
        self.planned = plan_family([Request("", spec, methods_for(spec, {}))] * size, self.settings)

    def evidence(self, position, test):
        ledger = Ledger(*self.planned[position], self.settings)
        for call in ledger.calls():
            returned = test(call.n, self.rng)
            if ledger.plan.kind == "rate":
                ledger.take_passes(returned, call.n)
            else:
                ledger.take_returned(returned, call.n)
        return ledger.conclude()

    def rejects(self, tests):
        """One run. Positions without a test count as p = 1, which helps no rejection."""
        family = Family(len(self.planned), self.settings.budget)
        verdicts = {}
        for position, test in tests.items():
            try:
                verdicts |= family.add(position, self.evidence(position, test).pvalue)
            except Problem as problem:
                if "outside the support" not in str(problem):
                    raise
                return True
        return any(verdict.rejected for verdict in verdicts.values())

    def power(self, test, runs, position=0):
        return estimate([self.rejects({position: test}) for _ in range(runs)])

    def error_rate(self, make_test, runs):
        positions = range(len(self.planned))
        return estimate([self.rejects({p: make_test() for p in positions}) for _ in range(runs)])

    def mean_samples(self, test, runs):
        def one_run():
            looks = (self.evidence(p, test).looks for p in range(len(self.planned)))
            return np.mean([sum(n for n, _ in look) for look in looks])

        return estimate([one_run() for _ in range(runs)])


def estimate(values):
    """The mean and its standard error."""
    return float(np.mean(values)), float(stats.sem(np.array(values, float)))


def healthy(test):
    return lambda n, rng: test(n, rng, False)


def broken(test):
    return lambda n, rng: test(n, rng, True)


def error_rates(sizing, runs):
    """Of 20 z tests at alpha = 0.05: with fresh draws, and with one p at every look."""
    simulation = Simulation(KINDS["z"][0], 20, sizing=sizing)

    def identical():
        pvalue = simulation.rng.random()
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
        print(f"| `{sizing}` |", " | ".join(_cell(r, 4) for r in error_rates(sizing, 20_000)), "|")
    print(
        "\n| kind | sizing | alpha | samples per healthy test | against `holm` "
        "| power: first | middle | last |\n" + "|---" * 8 + "|"
    )
    for kind, (marker, test) in KINDS.items():
        baseline = None
        for sizing, alpha in (("holm", 0.05), ("bonferroni", 1e-6), ("sequential", 1e-6)):
            simulation = Simulation(marker, 100, sizing=sizing, alpha=alpha)
            cost = simulation.mean_samples(healthy(test), 400)
            baseline = baseline or cost[0]
            runs = 2_000 if kind == "ks" else 20_000
            powers = [_cell(simulation.power(broken(test), runs, at), 3) for at in (0, 49, 99)]
            row = [kind, f"`{sizing}`", f"{alpha:g}", _cell(cost, 1), f"{cost[0] / baseline:.2f}x"]
            print("|", " | ".join(row + powers), "|", flush=True)


if __name__ == "__main__":
    main()
