"""What `test="benchmark"` catches in one pass, and how often it raises a false alarm.

Run it with `python -m tests.benchmark.fixed_sets`. Every run draws a new baseline too.
"""

import numpy as np

from pytest_familywise.contract.bounds import Scale
from pytest_familywise.contract.look import Look
from pytest_familywise.data.items import Items
from pytest_familywise.kinds.benchmark.metric import Metric, MetricClaim
from pytest_familywise.stats.benchmarks import Drops, Noise, far_changes_pvalue, signed_rank_pvalue

ITEMS, ACCURACY, LEVEL = 1319, 0.86, 1e-6


def chances(flips, items=ITEMS):
    """Each item's chance of being right. A coin toss flips between two runs half the time."""
    tosses = round(2 * flips * items)
    right = round(ACCURACY * items - tosses / 2)
    return np.repeat([1, 0.5, 0], [right, tosses, items - right - tosses])


def draw(rng, chance):
    return (rng.random(chance.size) < chance).astype(float)


def passes(rng, old_chance, new_chance, runs):
    """The claim and the scores of each run. With no `old_chance`, the claim is a number."""
    for _ in range(runs):
        yield ACCURACY if old_chance is None else draw(rng, old_chance), draw(rng, new_chance)


def pvalues(rng, old_chance, new_chance, runs):
    return np.array([Drops.between(*p).pvalue() for p in passes(rng, old_chance, new_chance, runs)])


def power(rng, flips, drop, runs, baseline=True):
    """The fault turns each right answer wrong with one chance."""
    healthy = chances(flips)
    broken = healthy * (1 - drop / healthy.mean())
    return np.mean(pvalues(rng, healthy if baseline else None, broken, runs) <= LEVEL)


def reported_drop(rng, flips, runs, baseline=True):
    healthy = chances(flips)
    drawn = passes(rng, healthy if baseline else None, healthy, runs)
    return np.median([Noise.between(*p).detectable(ITEMS, LEVEL, 0.8) for p in drawn])


def red_with_effect(rng, flips, effect, drop, runs):
    """How often a test with `effect=` fails, whether convicted or found too small."""
    claim, healthy, red = (
        MetricClaim("at_least", None, None, Scale(), effect, None),
        chances(flips),
        0,
    )
    for old, new in passes(rng, healthy, healthy * (1 - drop / healthy.mean()), runs):
        metric = judged(claim, old, new)
        red += metric.fails or bool(metric.shortfall())
    return red / runs


def judged(claim, old, new, level=LEVEL):
    return Metric("score", claim, Items([""] * len(new), new), old, Look(None, level, None, None))


def losses_caught(old, new, bounds=None):
    """Whether a test of these losses fails at level 1e-6, which leaves the guard least."""
    claim = MetricClaim("at_most", None, bounds, Scale(*(bounds or (0, 1))[::-1]), None, None)
    return judged(claim, old, new).fails


def lognormal_power(rng, runs, items=400):
    """Each loss rises by 30%, and each pass has noise of that size."""
    losses = rng.lognormal(size=(runs, 1, items)) * rng.lognormal(0, 0.3, (runs, 2, items))
    return np.mean([losses_caught(old, 1.3 * new) for old, new in losses])


# Two healthy passes over 400 items that differ from each other.
HEALTHY_PAIRS = {
    "ratings from 1 to 5": lambda rng: 1.0 + rng.binomial(4, rng.random(400), (2, 400)),
    "90% of the items tie": lambda rng: 1.0 + (rng.random((2, 400)) < 0.05),
    "Cauchy noise": lambda rng: rng.lognormal(size=400) * rng.standard_cauchy((2, 400)),
    "log-normal, deviation 3": lambda rng: rng.lognormal(rng.normal(size=400), 3, (2, 400)),
}


def healthy_cases(rng):
    """The chances before and after changes that leave the mean as it is."""
    spread = rng.beta(0.6, 0.1, ITEMS)
    spread = np.where(spread < 0.5, spread, 1 - (1 - spread) * 0.5)
    spread *= ACCURACY / spread.mean()
    traded = chances(0.03)
    traded[:200], traded[-80:] = 0.6, 1
    return {
        "items differ": (spread, spread),
        "10% of the items flip": (chances(0.1), chances(0.1)),
        "200 items get worse, 80 better": (chances(0.03), traded),
        "other items are the hard ones": (spread, rng.permutation(spread)),
        "a number, items alike": (None, np.full(ITEMS, ACCURACY)),
        "a number, items differ": (None, spread),
    }


def main():
    rng = np.random.default_rng(0)
    print(f"{ITEMS:,} items at {ACCURACY:.0%}, level {LEVEL:g}; power in 4,000 runs")
    for flips, drop in [(0, 0.025), (0.01, 0.04), (0.01, 0.05 * ACCURACY)]:
        print(f"  {flips:.0%} flip, drop {drop:.3f}: {power(rng, flips, drop, 4000):.3f}")
    print("The drop that a healthy run reports it could catch (median), and the power there")
    for flips, baseline in [(0, True), (0.01, True), (0.03, True), (0.1, True), (0.01, False)]:
        drop = reported_drop(rng, flips, 201, baseline)
        claim = "baseline" if baseline else "a number"
        caught = power(rng, flips, drop, 4000, baseline)
        print(f"  {claim}, {flips:.0%} flip: {drop:.4f}, power {caught:.3f}")
    print("Share of 1,000 runs that fail with effect=, when healthy and at that drop")
    for flips, effect in [(0.01, 0.036), (0.03, 0.04)]:
        shares = [red_with_effect(rng, flips, effect, drop, 1000) for drop in (0, effect)]
        print(f"  {flips:.0%} flip, effect={effect}: {shares[0]:.3f}, {shares[1]:.3f}")
    print("Share of 20,000 healthy runs with p at or below 0.05, 0.001 and 1e-6")
    for name, (old, new) in healthy_cases(rng).items():
        found = pvalues(rng, old, new, 20_000)
        print(f"  {name}: " + ", ".join(f"{np.mean(found <= at):g}" for at in (0.05, 1e-3, LEVEL)))
    print("The same for the signed-rank guard, with no tolerance and with 1%")
    for name, pair in HEALTHY_PAIRS.items():
        for tolerance in 0, 0.01:
            found = np.array([signed_rank_pvalue(*pair(rng), tolerance) for _ in range(20_000)])
            shares = ", ".join(f"{np.mean(found <= at):g}" for at in (0.05, 1e-3, LEVEL))
            print(f"  {name}, tolerance={tolerance}: {shares}")
    print(f"400 log-normal losses that rise by 30%, 1,000 runs: {lognormal_power(rng, 1000):.3f}")
    print("Share of 20,000 healthy runs with those p-values, for the bet with no bounds")
    rng = np.random.default_rng(0)
    for name, pair in HEALTHY_PAIRS.items():
        found = np.array([far_changes_pvalue(*pair(rng), 0) for _ in range(20_000)])
        print(f"  {name}: " + ", ".join(f"{np.mean(found <= at):g}" for at in (0.05, 1e-3, LEVEL)))


if __name__ == "__main__":
    main()
