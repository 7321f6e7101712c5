import shlex

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.kinds.rate import _BinomialTest
from pytest_familywise.stats.trials.rates import rate_power
from pytest_familywise.stats.trials.wald import wald_rule
from tests.simulation import Simulation
from tests.stats.trials.paths import wald_boundaries

RATE = 'test="rate", rate=0.95, effect=0.05'


@pytest.mark.parametrize("sizing", ["holm", "bonferroni", "sequential"])
def test_it_stops_as_soon_as_the_answer_is_known(suite, sizing):
    suite.write(f"""
    @pytest.mark.parametrize("works", [True, False])
    @familywise({RATE})
    def test_it(works):
        print("trial")
        assert works
    """)
    result = suite.run(f"--familywise-sizing={sizing}", "-vs")
    assert result.outcomes == ["passed", "failed"]
    assert result.text.count("trial\n") == 30 + 21
    assert result.tests["test_it[False]"]["p"] == pytest.approx(2.0**-21)
    result.stdout.fnmatch_lines(["*expected=98*", "*PASSED (30/30)*", "*FAILED (0/21)*"])


def test_by_default_a_healthy_rate_takes_about_100_trials_and_fails_once_in_a_million():
    (plan,) = Simulation({"test": "rate", "rate": 0.95, "effect": 0.05}).plans
    boundaries = wald_boundaries(wald_rule(0.95, 0.05, plan.lone_level, 0.8), plan.lone_level)
    healthy = boundaries.outcome(0.95)
    assert plan.sizes == (len(boundaries.clears),)
    assert healthy.convicted <= 1e-6 and 95 < healthy.mean_trials < 100
    assert boundaries.outcome(0.9).convicted >= 0.8


def trials_of(outcomes):
    """A trial that passes or fails as the next of these says."""
    outcomes = iter(outcomes)

    def trial(rng):
        assert next(outcomes)

    return trial


def test_an_unlucky_start_does_not_fail_a_healthy_rate():
    simulation = Simulation({"test": "rate", "rate": 0.95, "effect": 0.05})
    assert not simulation.rejects({0: trials_of([False] * 15 + [True] * 500)})


def test_with_a_fixed_n_every_trial_runs_and_a_failure_must_repeat():
    simulation = Simulation({"test": "rate", "rate": 0.95, "n": 70})
    unlucky, healthy = [False] * 10 + [True] * 60, [True] * 70
    assert simulation.evidence(0, trials_of([False] * 70)).trials["count"] == 70
    assert not simulation.rejects({0: trials_of(unlucky + healthy * 9)})
    assert simulation.rejects({0: trials_of(unlucky * 9)})


@pytest.mark.parametrize(("rate", "level"), [(0.95, 0.05), (0.5, 1e-6), (1, 0.05)])
def test_the_power_of_a_fixed_n_is_exact(rate, level):
    passes = np.arange(201)
    rejected = passes[stats.binom.cdf(passes, 200, rate) <= level]
    found = rate_power(*np.array([[0.1], [200], [level]]), rate)
    assert found == pytest.approx(stats.binom.pmf(rejected, 200, rate - 0.1).sum())


@pytest.mark.parametrize(
    ("marker", "body"),
    [
        (RATE, "assert rng.random() < 0.7"),
        ('test="rate", rate=0.95, n=70', "assert rng.random() < 0.75"),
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
    first = suite.run()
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
