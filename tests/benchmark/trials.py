"""The trials that `rate`, `score` and `paired` spend, beside pytest-probability.

Name tables as arguments to print only those. `rates` and `passes_needed` need the other plugins.
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from pytest_familywise.stats.trials.baselines import bets_against, trials_to_record
from pytest_familywise.stats.trials.betting import CAP_SHARE
from pytest_familywise.stats.trials.moments import Moments
from pytest_familywise.stats.trials.rates import wilson_interval
from pytest_familywise.stats.trials.wald import wald_rule
from tests.simulation import Simulation
from tests.stats.trials.paths import Boundaries, over_recordings, wald_boundaries
from tests.stats.trials.test_betting import LEVEL, PAIRS, SCORES, beta, pairs, run

RATE, EFFECT, POWER = 0.95, 0.05, 0.8
WAITING = """
import time, pytest, scipy.stats
@pytest.mark.parametrize("k", [1, 16])
@pytest.mark.familywise(test="rate", rate=0.9, n=320, concurrency=lambda k: k)
def test_it(k):
    time.sleep(0.03)
"""


def table(*columns):
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def peer_gate(interval, sequential):
    """The cheapest gate with our error rates: min_rate=RATE, and undecided counts as a pass.

    It is taken to stop as soon as it cannot fail, which is no later than it really does.
    """
    fails, proves, failing, proving = [], [], 1, -1
    for n in itertools.count(1):
        while failing <= n and interval(n - failing, n)[1] >= RATE:
            failing += 1
        while interval(n - proving - 1, n)[0] > RATE:
            proving += 1
        fails.append(failing)
        proves.append(proving)
        if n < 700:
            continue
        hopeless = failing - 1 - np.arange(n)[::-1]
        if sequential:
            gate = Boundaries(np.maximum(hopeless, proves).tolist(), list(fails))
        else:
            gate = Boundaries(hopeless.tolist(), [failing] * n)
        if gate.outcome(RATE - EFFECT).convicted >= POWER:
            return gate


def rates():
    from pytest_probability import stats as peer

    table(
        "test",
        "false alarms",
        "power",
        *(f"mean trials at {rate}" for rate in (1, RATE, 0.9, 0)),
        "most trials",
    )
    gates = {
        '`test="rate"`': wald_boundaries(wald_rule(RATE, EFFECT, LEVEL, POWER), LEVEL),
        "pytest-probability, `--prob-stop=curtail`": peer_gate(
            lambda passes, n: peer.clopper_pearson(passes, n, 1 - 2 * LEVEL), sequential=False
        ),
        "pytest-probability, `--prob-stop=sequential`": peer_gate(
            lambda passes, n: peer.confidence_sequence(passes, n, 1 - LEVEL), sequential=True
        ),
    }
    for name, gate in gates.items():
        outcomes = [gate.outcome(rate) for rate in (1, RATE, RATE - EFFECT, 0)]
        errors = f"{outcomes[1].convicted:.1e}", f"{outcomes[2].convicted:.3f}"
        row(name, *errors, *(f"{o.mean_trials:,.0f}" for o in outcomes), f"{len(gate.clears):,}")


def families(runs=2000):
    """With no settings. The figures for `effect=` are exact, and that for a fixed n simulated."""
    table("tests", "false alarms of a run", "power", "mean trials if healthy", "power at `n=100`")
    for size in (1, 5, 20, 100):
        level = Simulation({"test": "rate", "rate": RATE, "effect": EFFECT}, size).plans[0].level
        gate = wald_boundaries(wald_rule(RATE, EFFECT, level, POWER), level)
        healthy, broken = gate.outcome(RATE), gate.outcome(RATE - EFFECT)
        fixed = Simulation({"test": "rate", "rate": RATE, "n": 100, "batch": 100}, size)
        rate = RATE - fixed.plans[0].effect
        power, error = fixed.power(lambda n, rng, rate=rate: rng.random(n) < rate, runs)
        errors = f"{size * healthy.convicted:.1e}", f"{broken.convicted:.3f}"
        row(size, *errors, f"{healthy.mean_trials:.0f}", f"{power:.3f} ({error:.3f})")


def scores(runs=500):
    table("trials", "mean trials", "share of runs that fail")
    rng = np.random.default_rng(0)
    for name, bets, draw in (
        ("scores of mean 0.8, sd 0.12", SCORES, beta(0.8)),
        ("the same, down by the effect", SCORES, beta(0.75)),
        ("the same, down to 0.4", SCORES, beta(0.4)),
        ("pairs that disagree 10% of the time", PAIRS, pairs(0.05, 0.05)),
        ("the same, down by the effect", PAIRS, pairs(0.075, 0.025)),
    ):
        found = np.array([run(bets, draw(rng, 6000).tolist()) for _ in range(runs)])
        mean, error = found.mean(axis=0), found.std(axis=0) / runs**0.5
        row(name, f"{mean[0]:,.0f} ({error[0]:.0f})", f"{mean[1]:.3f} ({error[1]:.3f})")


def baselines():
    table(
        "true rate",
        "effect",
        "trials recorded",
        "trials in a healthy run",
        "false alarms at level 1e-9",
        "power",
    )
    for rate, effect in ((1, 0.1), (0.99, 0.1), (0.95, 0.1), (0.8, 0.2), (0.5, 0.25), (0.3, 0.2)):
        length, healthy, broken = over_recordings(rate, effect, 1e-9, POWER)
        costs = f"{length:,.0f}", f"{healthy.mean_trials:,.0f}"
        row(rate, effect, *costs, f"{healthy.convicted:.1e}", f"{broken.convicted:.3f}")


def score_baselines(runs=300, level=1e-9):
    """Each run has a recording of its own."""
    columns = "effect", "stated power", "trials recorded", "trials in a healthy run", "power"
    table("recorded scores", *columns)
    rng = np.random.default_rng(0)

    def zeros_and_ones(mean):
        return lambda rng, n: (rng.random(n) < mean).astype(float)

    def rare_tops(rng, n):
        return np.where(rng.random(n) < 0.02, 1, 0.3)

    for name, effect, power, healthy, broken in (
        ("mean 0.8, sd 0.12", 0.05, POWER, beta(0.8), beta(0.75)),
        ("the same, broken into 0s and 1s", 0.1, POWER, beta(0.8), zeros_and_ones(0.7)),
        ("0.3, with 2% of 1s; broken into 0s and 1s", 0.1, POWER, rare_tops, zeros_and_ones(0.214)),
        ("10% of 1s; broken into sd 0.005", 0.05, 0.99, zeros_and_ones(0.1), beta(0.05, 0.005)),
    ):
        found = []
        for _ in range(runs):
            recorded, drawn = Moments(0, 0, 0), healthy(rng, 10000)
            while (n := trials_to_record(recorded, effect, level, power)) > recorded.trials:
                recorded = Moments(n, drawn[:n].mean(), drawn[:n].var())
            bets = bets_against(recorded, effect, power, binary=False)
            most = int(bets.most_trials(level, CAP_SHARE * (1 - power)))
            trials = run(bets, healthy(rng, most).tolist(), level, power)[0]
            found.append((n, trials, run(bets, broken(rng, most).tolist(), level, power)[1]))
        mean, error = np.mean(found, axis=0), np.std(found, axis=0) / runs**0.5
        row(
            name,
            effect,
            power,
            f"{mean[0]:,.0f}",
            f"{mean[1]:,.0f}",
            f"{mean[2]:.3f} ({error[2]:.3f})",
        )


def concurrency():
    table("case", "one at a time", "`concurrency=16`", "speed-up")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_it.py").write_text(WAITING)
        flags = "--disable-plugin-autoload", "-pfamilywise", "--junitxml=times.xml"
        subprocess.check_output([sys.executable, "-m", "pytest", *flags], cwd=folder)
        tests = ElementTree.parse(Path(folder, "times.xml")).iter("testcase")
        one, many = (float(test.get("time")) for test in tests)
    row("320 trials that wait 30 ms", f"{one:.2f} s", f"{many:.2f} s", f"{one / many:.1f}x")


def passes_needed():
    from pytest_repeated.plugin import one_sided_proportion_test

    table("`times`", "`H0`", "passes needed here", "in pytest-repeated")
    for times, rate in ((20, 0.7), (50, 0.8), (100, 0.9), (200, 0.85), (500, 0.75), (1000, 0.95)):
        counts = range(times + 1)
        ours = next(k for k in counts if wilson_interval(k, times, 0.95)[0] > rate)
        theirs = next(k for k in counts if one_sided_proportion_test(rate, k, times)["reject"])
        row(times, rate, ours, theirs)


if __name__ == "__main__":
    measures = families, rates, scores, baselines, score_baselines, concurrency, passes_needed
    for measure in measures:
        if measure.__name__ in sys.argv or not sys.argv[1:]:
            measure()
