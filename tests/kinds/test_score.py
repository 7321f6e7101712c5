import numpy as np
import pytest

from tests.simulation import Simulation

SCORE = 'test="score", at_least=0.8, effect=0.05'


@pytest.mark.parametrize("sizing", ["holm", "bonferroni", "sequential"])
def test_it_stops_early_under_every_sizing(suite, sizing):
    suite.write(f"""
    @pytest.mark.parametrize("mean", [0.9, 0.4])
    @familywise({SCORE})
    def test_score(mean, rng): return mean + rng.uniform(-0.1, 0.1)
    @pytest.mark.parametrize("mean", [90, 400])
    @familywise(test="score", at_most=200, bounds=(50, 1000), effect=50)
    def test_latency(mean, rng): return mean + rng.integers(40)
    """)
    result = suite.run(f"--familywise-sizing={sizing}")
    assert result.outcomes == ["passed", "failed"] * 2
    assert max(test["looks"][0]["n"] for test in result.report["tests"]) < 30


def test_a_fixed_n_runs_every_trial_and_has_the_power_that_it_states():
    simulation = Simulation({"test": "score", "at_least": 0.6, "n": 200}, alpha=0.001)
    broken = 0.6 - simulation.plans[0].effect
    assert 0.3 < broken < 0.45
    assert simulation.evidence(0, lambda rng: 0).trials["count"] == 200
    assert simulation.power(lambda rng: rng.random() < broken, 100)[0] >= 0.8


def test_a_failure_gives_the_estimate_an_interval_and_the_worst(suite):
    suite.write("""
    @familywise(test="score", at_most=2, bounds=(0, 10), effect=1, cases=["short", "long\\x1b"])
    def test_it(case): return 1 if case == "short" else 9
    """)
    result = suite.run("--familywise-alpha=1e-6")
    result.stdout.fnmatch_lines(
        [
            "The scores are too high: mean score [4-7]* in * trials; * averages at most 2.",
            "*sized to catch a rise in the mean score of 1 *",
            "*95% interval [[][2-5].*, [6-9].*]",
            "*worst cases:",
            "*mean score 9 in * trials: cases[[]1] = 'long\\x1b'",
            "*worst trials:",
            "*trial * gave 9.0, for case 'long\\x1b'",
        ]
    )
    assert "cases[0]" not in result.text


def test_what_counts_as_a_score(suite):
    suite.write(f"""
    from decimal import Decimal
    from fractions import Fraction
    GOOD = [True, np.True_, 1 + 1e-15, np.float32(1), np.array(1), Decimal("0.9"), Fraction(9, 10)]
    BAD = [None, "0.9", np.nan, 1.01, -1, [0.9], 1j, np.ma.masked, Decimal("NaN"), 10**400]
    @pytest.mark.parametrize("score", GOOD + BAD, ids=map(str, range(17)))
    @familywise({SCORE})
    def test_it(score): return score
    @familywise({SCORE})
    def test_assertion(): assert False, "no score"
    """)
    result = suite.run()
    assert result.outcomes == ["passed"] * 7 + ["failed"] * 11
    assert "gave masked as a score" in result.text and "gave None as a score" in result.text
    assert "1.01, which is outside bounds=(0, 1)" in result.text


def test_a_claim_on_the_bound_falls_to_one_lower_score(suite):
    suite.write("""
    @pytest.mark.parametrize("score", [1, 0.99])
    @familywise(test="score", at_least=1, effect=0.05)
    def test_it(score): return score
    """)
    assert suite.run("--familywise-alpha=1e-9", "-Werror").outcomes == ["passed", "failed"]


@pytest.mark.parametrize(
    ("trial", "n", "is_noted"),
    [
        (lambda rng: 0.9, 40, True),
        (lambda rng: rng.uniform(0.8, 1), 40, False),
        (lambda rng: 1, 40, False),
        (lambda rng: 1, 100, True),
    ],
)
def test_many_equal_scores_get_a_note(trial, n, is_noted):
    notes = Simulation({"test": "score", "at_least": 0.8, "n": n}).evidence(0, trial).notes
    assert any("the very same output" in note for note in notes) == is_noted


def test_bad_arguments_are_refused(suite):
    refusals = {
        "effect=0.1": "needs one of at_least= and at_most=",
        "at_least=0.5, at_most=0.9, effect=0.1": "needs one of at_least= and at_most=",
        "at_least=80, effect=5": "at_least=80 must be a number within bounds=(0, 1)",
        "at_most=1, effect=0.1": "other than 1",
        "at_least=0.1, effect=0.2": "must be 0.1 at most",
        "at_least=0.5, effect=0.1, bounds=(1, 0)": "must be two numbers",
        "at_least=0.5, effect=1e-9": "above familywise_max_n",
        "at_least=0.5, effect=1e-300": "above familywise_max_n",
        "at_least=0.5, n=2": "too small to catch any fault",
        "at_least='baseline', n=200": "needs effect=",
        "at_least=0.5, effect=0.1, lower_is_better=True": 'needs test="paired"',
        "at_least=0.5, effect=0.1, concurrency=0": "must be a whole number, 1 or more",
        "at_least=0.5, effect=0.1, concurrency=10**6": "1,024 at most",
        "at_least=0.5, effect=0.1, retry_on=OSError()": "must be a subclass of Exception",
        "at_least=0.5, effect=0.1, retry_on=KeyboardInterrupt": "must be a subclass of Exception",
        "at_least=0.5, effect=0.1, retry_on=AssertionError": "never retried",
        "at_least=0.5, effect=0.1, cases=[1]": "passes 'case' to each call",
    }
    for cases in ("[]", "'text'", "{1, 2}", "{1: 2}", "iter([1])"):
        refusals[f"at_least=0.5, effect=0.1, cases={cases}"] = "must be a list, tuple or other"
    tests = (
        f"@familywise(test='score', {m})\ndef test_{i}(): pass" for i, m in enumerate(refusals)
    )
    result = suite.write("\n".join(tests)).run()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    for index, says in enumerate(refusals.values()):
        assert any(f"test_{index}: " in line and says in line for line in result.errlines), says


@pytest.mark.parametrize(
    ("marker", "trial", "shown"),
    [
        ({"test": "score", "at_least": 0.9}, lambda rng: np.False_, "False"),
        ({"test": "score", "at_least": 0.9}, lambda rng: 0, "0.0"),
        ({"test": "score", "at_least": 0.9, "batch": 4}, lambda rng, n: [False] * n, "False"),
        ({"test": "paired"}, lambda rng: (True, False), "(True, False)"),
        ({"test": "paired", "batch": 4}, lambda rng, n: [(True, False)] * n, "(True, False)"),
    ],
)
def test_a_bool_is_shown_as_one(marker, trial, shown):
    finding = Simulation({**marker, "effect": 0.3}).evidence(0, trial).finding
    assert finding["facts"][2] == f"  trial 1 gave {shown}"
