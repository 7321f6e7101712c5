import shlex

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.kinds.rate import _BinomialTest
from tests.simulation import Simulation

RATE = 'test="rate", rate=0.95, effect=0.05'
SEQUENTIAL = "--familywise-sizing=sequential", f"--familywise-alpha={1e-6 / 30}"


def test_sequential_stops_as_soon_as_the_answer_is_known(suite):
    suite.write(f"""
    @pytest.mark.parametrize("works", [True, False])
    @familywise({RATE})
    def test_it(works):
        print("trial")
        assert works
    """)
    result = suite.run("--familywise-sizing=sequential", f"--familywise-alpha={2e-6 / 30}", "-vs")
    assert result.outcomes == ["passed", "failed"]
    assert result.text.count("trial\n") == 30 + 25
    assert result.tests["test_it[False]"]["p"] == pytest.approx(2.0**-25)
    result.stdout.fnmatch_lines(["*n=2,125  expected=98*", "*PASSED (30/30)*", "*FAILED (0/25)*"])


@pytest.mark.parametrize(
    ("marker", "sizing", "trials"),
    [
        (RATE, "holm", 169),
        (RATE, "bonferroni", 169),
        ('test="rate", rate=0.95, n=70', "sequential", 70),
    ],
)
def test_otherwise_every_trial_runs(suite, marker, sizing, trials):
    suite.write(f"@familywise({marker})\ndef test_it(): assert print('trial')")
    result = suite.run(f"--familywise-sizing={sizing}", "-s")
    assert (result.ret, result.text.count("trial\n")) == (1, trials)


def test_under_holm_a_second_series_gives_the_last_test_its_power():
    simulation = Simulation({"test": "rate", "rate": 0.9, "effect": 0.3}, size=20)
    plan, power = simulation.plans[-1], 1
    for n, bar in zip(plan.sizes, (*plan.clear_above, 0.05 / 20), strict=True):
        passes = np.arange(n + 1)
        power *= stats.binom.pmf(passes, n, 0.6) @ (stats.binom.cdf(passes, n, 0.9) <= bar)
    assert 0.8 <= power < 0.9

    def broken(rng):
        raise AssertionError

    assert [n for n, _ in simulation.evidence(19, broken).looks] == list(plan.sizes)
    assert [n for n, _ in simulation.evidence(19, lambda rng: None).looks] == [plan.sizes[0]]


@pytest.mark.parametrize(
    ("marker", "body"),
    [
        (RATE, "assert rng.random() < 0.7"),
        (f"{RATE}, cases=range(10), concurrency=4", "assert case and rng.random() < 0.7"),
        ('test="score", at_least=0.8, effect=0.05', "return rng.beta(7, 3)"),
        ('test="paired", effect=0.1', "return rng.random() < 0.8, rng.random() < 0.4"),
        (f"{RATE}, cases=range(10), batch=7", "return rng.random(len(cases)) < 0.7"),
        (f"{RATE}, batch=7", "return rng.random(n) < 0.7 if rng.random() < 0.6 else pytest.skip()"),
    ],
)
def test_a_replay_repeats_the_p_value_at_its_laxer_level(suite, marker, body):
    takes = ", ".join(["rng", *Simulation(eval(f"dict({marker})")).planned[0].kind.passes])
    suite.write(f"""
    @pytest.mark.parametrize("i", range(20))
    @familywise
    def test_others(i): return 1
    @familywise({marker})
    def test_it({takes}): {body}
    """)
    first = suite.run(*SEQUENTIAL)
    command = next(line for line in first.outlines if "--familywise-n=" in line)
    words = shlex.split(command)
    again = suite.run(*words[words.index("test_it.py::test_it") :], seed=None)
    assert again.outcomes == ["failed"]
    assert again.tests["test_it"]["p"] == first.tests["test_it"]["p"]


@pytest.mark.parametrize("count", [5, 40, 199])
def test_a_series_that_is_cut_short_claims_no_more_than_its_own_binomial_tail(count):
    for failures in range(count + 1):
        rule = _BinomialTest(0.9, 200)
        for score in [0] * failures + [1] * (count - failures):
            rule.add(score)
        assert rule.pvalue >= stats.binom.cdf(count - failures, count, 0.9) * (1 - 1e-9)
    assert rule.pvalue <= 20 * 0.1 ** (0.95 * count)
