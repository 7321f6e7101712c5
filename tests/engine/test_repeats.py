"""A failure must repeat. The rates of false alarms are in tests/benchmark/simulation.py."""

import shlex

import numpy as np
import pytest

from pytest_familywise.engine.evidence import Standing
from pytest_familywise.engine.repeats import MOST_CALLS
from tests.simulation import Simulation

BOTH_WAYS = pytest.mark.parametrize("flags", [[], ["-n2"]])
OTHERS = """
@pytest.mark.parametrize("other", range(99))
@familywise
def test_other(other): return 1
"""


def scripted(*pvalues, size=1, **settings):
    """The evidence of a bare test that gives these p-values, and then the last for ever."""
    script = iter(pvalues)
    return Simulation({}, size, **settings).evidence(0, lambda rng: next(script, pvalues[-1]))


@pytest.mark.parametrize(
    ("pvalues", "standing", "calls"),
    [
        ([0.051], Standing.UNREPEATED, 1),
        # The product is 2.67, 0.72 and 0.19.
        ([0.0425, 0.9], Standing.CLEARED, 3),
        # Each call multiplies it by 250 at most, and 250**2 < 1e6 < 250**3.
        ([1e-11], Standing.REPEATED, 3),
        # And here by 3.33, whose 12th power is the first above 1e6.
        ([0.0317], Standing.REPEATED, 12),
        ([1e-12], Standing.OVERWHELMING, 1),
        ([0.0317, 0.0317, 1e-13], Standing.REPEATED, 3),
        # At 0.157 the product all but stays where it is.
        ([0.0317, 0.157], Standing.UNSETTLED, MOST_CALLS),
    ],
)
def test_a_suspicious_test_is_called_until_it_is_convicted_or_cleared(pvalues, standing, calls):
    evidence = scripted(*pvalues)
    assert (evidence.standing, evidence.calls) == (standing, calls)
    assert evidence.pvalue == (1 if standing is Standing.CLEARED else pvalues[0])


def test_a_larger_family_and_a_stricter_alpha_need_more_evidence():
    assert scripted(1e-11, size=100).calls == 4
    assert scripted(1e-11, runs=100).calls == 4
    assert scripted(1e-11, alpha=1e-10).calls == 5


@pytest.mark.parametrize("resamples", [None, 19, 99])
def test_healthy_tests_are_convicted_no_more_often_than_the_target(resamples):
    """With a target of 1%, a mean e-value a little above 1 would already show."""

    def healthy(rng):
        return (
            np.ceil(rng.random() * (resamples + 1)) / (resamples + 1) if resamples else rng.random()
        )

    family = Simulation({}, alpha=0.2, strict_alpha=0.01)
    assert family.rejections(healthy, 4000) <= 40


@BOTH_WAYS
def test_bad_luck_is_cleared_in_every_form_of_test(suite, flags):
    suite.write("""
    def unlucky(calls): return calls.append(0) or (1e-5 if len(calls) == 1 else 0.7)
    @familywise
    def test_bare(calls=[]): return unlucky(calls)
    @familywise(n=50)
    def test_fixed(n, calls=[]): return unlucky(calls)
    @familywise(test="z", effect=0.3)
    def test_sized(n, calls=[]): return unlucky(calls)
    @familywise
    def test_recorded(calls=[]): record(unlucky(calls))
    @familywise(dist={0: 0.5, 1: 0.5}, n=1000)
    def test_samples(n, rng, calls=[]):
        heads = 565 if unlucky(calls) < 0.5 else 500
        return rng.permutation(np.arange(n) < heads).astype(int)
    @familywise(over={"a": [1, 2, 3]})
    def test_search(a, calls=[]): return unlucky(calls)
    """)
    result = suite.run(*flags)
    result.assert_outcomes(passed=6)
    assert all(test["calls"] > 1 for test in result.tests.values())
    assert "at most 1 in 1,000,000 runs, if each call of a test draws afresh" in result.text


@BOTH_WAYS
def test_skips_and_xfails_do_not_get_an_unrepeated_test_rejected(suite, flags):
    source = """
    @familywise
    def test_near_miss(): return 0.03
    @pytest.mark.xfail
    @familywise
    def test_known(): return 0
    @familywise
    def test_skipped(): pytest.skip()
    @familywise
    def test_last(): {}
    """
    green = suite.write(source.format("pytest.skip()")).run(*flags)
    assert (green.ret, green.outcomes[0]) == (0, "passed")
    red = suite.write(source.format("return 0")).run(*flags)
    assert red.outcomes == ["failed", "xfailed", "skipped", "failed"]
    assert "may pass alone" in red.text


def test_an_expected_error_is_overruled_only_by_a_pvalue_that_needs_no_repeat(suite):
    suite.write("""
    @pytest.mark.parametrize("p", [0.001, 1e-7])
    @pytest.mark.xfail(raises=NotImplementedError)
    @familywise
    def test_it(p):
        record(p)
        raise NotImplementedError
    """)
    assert suite.run("-k", "0.001").outcomes == ["xfailed"]
    assert suite.run("-k", "07").outcomes == ["failed"]


def test_a_pvalue_that_only_repeats_reached_is_said_to_be_of_all_calls(suite):
    suite.write("@familywise\ndef test_it(rng): return 1e-5 * (1 + rng.random())")
    test = suite.run("--familywise-alpha=1e-6").tests["test_it"]
    assert (test["p"], test["remark"]) == (pytest.approx(250**-3), "p is that of 3 calls together")


def test_what_does_not_draw_afresh_keeps_holms_verdict(suite):
    suite.write("""
    @pytest.fixture
    def data(n): return n
    @familywise
    def test_constant(): return 0.011
    @familywise
    def test_seeds_itself(): return np.random.default_rng(1).random() / 100
    @familywise(test="z", effect=0.3)
    def test_fixture_takes_n(data): return 0.011
    @familywise
    def test_above_the_threshold(): return 0.051
    """)
    result = suite.run()
    assert result.outcomes == ["failed", "failed", "failed", "passed"]
    assert result.tests["test_fixture_takes_n"]["calls"] == 1
    assert "Every repeat gave the same p-value. If the test seeds itself" in result.text
    assert "could not repeat its failure on fresh draws, so correct code fails" in result.text


def test_a_fixture_that_takes_the_seed_leaves_a_test_callable_again(suite):
    suite.write("""
    @pytest.fixture
    def model(seed): return np.random.default_rng(seed)
    @familywise(dist=stats.norm(), effect=0.1)
    def test_columns(n, model): return model.normal(size=(n, 4))
    @familywise
    def test_unlucky(model, calls=[]): return calls.append(0) or (0.7 if calls[1:] else 1e-5)
    """)
    suite.run().assert_outcomes(passed=2)


FLOORS = """
def difference(x, y, axis): return x.mean(axis) - y.mean(axis)
def samples(rng, shift, n=40): return rng.normal(size=n), rng.normal(shift, size=n)
both = pytest.mark.parametrize("shift", [0, 3])
@both
@familywise
def test_by_hand(shift, rng):
    pool = np.concatenate(samples(rng, shift))
    shuffled = rng.permuted(np.tile(pool, (999, 1)), axis=1)
    gaps = abs(difference(shuffled[:, :40], shuffled[:, 40:], 1))
    return (1 + np.sum(gaps >= abs(difference(pool[:40], pool[40:], 0)))) / 1000
@both
@pytest.mark.parametrize("resamples", [19, 99])
@familywise
def test_scipy(shift, resamples, seed):
    rng = np.random.default_rng(seed)
    data = samples(rng, shift)
    return stats.permutation_test(data, difference, n_resamples=resamples, random_state=rng).pvalue
@both
@familywise
def test_cramer_von_mises(shift, rng):
    return stats.cramervonmises(rng.normal(shift, size=10_000), "norm").pvalue
@both
@familywise
def test_beside_samples(shift, rng):
    for _ in range(20): record(rng.random(200), dist=stats.uniform())
    data = samples(rng, shift)
    return stats.permutation_test(data, difference, n_resamples=19, random_state=rng).pvalue
@both
@familywise
def test_table(shift, rng): return stats.anderson_ksamp(samples(rng, shift)).pvalue
"""


@pytest.mark.parametrize("flags", [[], ["--familywise-alpha=1e-6", "-n2"]])
def test_a_gross_bug_behind_a_floor_goes_red_and_its_healthy_twin_passes(suite, flags):
    result = suite.write(OTHERS + FLOORS).run(*flags)
    tests = {name: test for name, test in result.tests.items() if "other" not in name}
    assert len(tests) == 12
    for name, test in tests.items():
        assert test["outcome"] == ("failed" if name.endswith("3]") else "passed"), name
    assert "the p-value never changes" in result.text
    replay = shlex.split(tests["test_scipy[19-3]"]["replay"].partition("pytest ")[2])
    assert suite.run(*replay, seed=None).outcomes == ["failed"]


@pytest.mark.parametrize(
    ("rng", "takes", "outcome"),
    [("default_rng(1)", "rng", "failed"), ("default_rng(1)", "", "passed"), ("1", "rng", "passed")],
)
def test_only_a_test_that_takes_a_generator_can_show_a_floor(suite, rng, takes, outcome):
    suite.write(f"""
    from numpy.random import default_rng
    @pytest.fixture(autouse=True)
    def rng(): return {rng}
    @familywise
    def test_it({takes}): return 0.1
    """)
    assert suite.run().outcomes == [outcome]


@pytest.mark.parametrize("sizing", ["holm", "bonferroni", "sequential"])
def test_a_repeated_failure_replays_exactly(suite, sizing):
    suite.write(f"""{OTHERS}
@familywise(test="z", effect=0.3)
def test_it(n, rng): return 2 * stats.norm.sf(abs(rng.normal(0.35, size=n).mean()) * n**0.5)""")
    result = suite.run(f"--familywise-sizing={sizing}")
    test = result.tests["test_it"]
    assert (test["outcome"], test["standing"]) == ("failed", "repeated")
    assert f"The test made {test['calls']} calls, and its failure repeated" in result.text
    again = suite.run(*shlex.split(test["replay"].partition("pytest ")[2]), seed=None)
    replayed = again.tests["test_it"]
    assert (replayed["outcome"], replayed["p"]) == ("failed", test["p"])
    assert replayed["repeats"] == test["repeats"][: len(replayed["repeats"])]
