"""`test="mean"`: lists, one-sided claims, no bounds, and what it makes of odd data."""

import bisect
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.errors import Problem
from tests.simulation import Simulation


def simulation(alpha=1e-6, **marker):
    return Simulation({"test": "mean", **marker}, alpha=alpha)


def judged(samples, **marker):
    n = sum(samples.values()) if isinstance(samples, dict) else len(samples)
    return simulation(n=n, **marker).evidence(0, lambda n, rng: samples)


def size(alpha=1e-6, **marker):
    return simulation(alpha, effect=0.05, **marker).plans[0].sizes[0]


LIMITS = [{"bounds": (0, 1)}, {"variance": 1 / 12}, {"variance": 1 / 12, "bounds": (0, np.inf)}]


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize(
    ("claim", "rejected"),
    [
        ("mean", [True, False, True]),
        ("at_least", [True, False, False]),
        ("at_most", [False, False, True]),
    ],
)
def test_each_claim_rejects_on_its_own_side(limits, claim, rejected):
    tests = [lambda n, rng, a=a: rng.beta(a, 4 - a, n) for a in (1.6, 2, 2.4)]
    run = simulation(effect=0.05, **{claim: 0.5}, **limits)
    assert [run.rejects({0: test}) for test in tests] == rejected


@pytest.mark.parametrize("limits", LIMITS)
def test_sides_and_columns_share_the_level(limits):
    one = size(at_least=0.5, alpha=1e-6 / 6, **limits)
    assert size(mean=[0.5] * 3, **limits) == one > size(mean=0.5, **limits)
    samples = np.linspace(0, 0.9, 1000)
    rows = np.stack([np.linspace(0, 1, 1000)] * 2 + [samples], axis=1)
    alone = judged(samples, at_least=0.5, **limits).pvalue
    assert judged(rows, mean=[0.5] * 3, **limits).pvalue == pytest.approx(6 * alone, rel=1e-9)


def test_the_hardest_column_sets_the_size():
    assert size(mean=[0, 5], variance=[1, 4]) == size(mean=[0, 0], variance=4)
    bounded = size(mean=[0.5, 1], bounds=[(0, 1), (0, 2)])
    assert bounded == size(mean=[1, 1], bounds=(0, 2))


def test_skewed_samples_that_fool_the_t_test():
    law, rng = stats.lognorm(1.5), np.random.default_rng(0)
    rows = rng.lognormal(0, 1.5, (2000, 400))
    fooled = rows[stats.ttest_1samp(rows, law.mean(), axis=1).pvalue <= 1e-3]
    pvalues = [judged(row, mean=law.mean(), variance=law.var()).pvalue for row in fooled]
    assert len(pvalues) > 20 and min(pvalues) > 1e-3


def test_the_power_holds_for_heavy_tails_in_one_column():
    marker = {"test": "mean", "mean": [0, 1e6], "variance": [1, 5], "effect": 0.3}
    run = Simulation(marker, size=3, alpha=1e-6)

    def test(n, rng):
        return np.stack([rng.normal(size=n), 1e6 - 0.3 + rng.standard_t(2.5, n)], axis=1)

    assert run.rejections(test, 50) >= 40


@pytest.mark.parametrize("sd", [1e-9, 1, 1e9])
def test_a_fixed_n_knows_its_effect_at_any_scale(sd):
    n = simulation(mean=0, variance=sd**2, effect=0.1 * sd).plans[0].sizes[0]
    assert simulation(mean=0, variance=sd**2, n=n).plans[0].effect == pytest.approx(0.1 * sd, 1e-3)


@pytest.mark.parametrize("limits", [{"variance": 4}, {"bounds": (2**60, 2**60 + 6)}])
@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_huge_integers_are_exact(limits, dtype):
    samples = (2**60 + np.arange(7000) % 7).astype(dtype)
    assert judged(samples, mean=2**60 + 3, **limits).pvalue == 1
    assert judged(samples, mean=2**60 + 4, **limits).pvalue < 1e-20


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_bound_may_be_rounded_to_the_samples_type(dtype):
    samples = np.linspace(0.1, 0.3, 1000).astype(dtype)
    assert judged(samples, mean=0.2, bounds=(0.1, 0.3)).pvalue == 1


def test_arithmetic_may_carry_a_sample_past_its_bounds():
    assert judged(np.linspace(-1e-9, 1 + 1e-9, 1000), mean=0.5, bounds=(0, 1)).pvalue == 1


@pytest.mark.parametrize("limits", [{"bounds": (0, 1)}, {"variance": 0.25}])
@pytest.mark.parametrize("level", [0.05, 1e-9])
def test_the_tolerance_keeps_the_level_and_the_power_exactly(limits, level):
    marker = {"at_most": 0.4, "tolerance": 0.1, **limits}
    n = Simulation({"test": "mean", "effect": 0.2, **marker}, alpha=level).plans[0].sizes[-1]

    def is_rejected(ones):
        return judged({0: n - ones, 1: ones}, alpha=level, **marker).pvalue <= level

    least = bisect.bisect(range(n), False, key=is_rejected)
    assert level / 300 < stats.binom.sf(least - 1, n, 0.5) <= level
    assert stats.binom.sf(least - 1, n, 0.6) >= 0.8


def test_a_tolerance_may_reach_past_one_bound():
    marker = {"mean": 0.95, "bounds": (0, 1), "tolerance": 0.1}
    assert judged(np.ones(1000), **marker).pvalue == 1
    found = judged(np.full(1000, 0.6), **marker)
    assert found.pvalue < 1e-9 and "0.95 with a tolerance of 0.1" in found.finding["headline"]


def test_the_claim_may_come_from_a_fixture(suite):
    result = suite.write("""
        @pytest.fixture(scope="module")
        def model(): return {"rate": 0.9, "means": [1, 2]}

        @pytest.fixture
        def draws(n, rng): return rng.random(n) < 0.9

        @familywise(test="mean", at_least=lambda model: model["rate"], bounds=(0, 1), effect=0.6)
        def test_large_effect(draws): return draws

        @familywise(test="mean", mean=lambda model: model["rate"], bounds=(0, 1), effect=0.05)
        def test_from_a_fixture(draws): return draws

        @pytest.mark.parametrize("shift", [0, 0.5])
        @familywise(test="mean", mean=lambda model: model["means"], variance=[1, 1], effect=0.2)
        def test_rows(shift, n, rng): return rng.normal([1, 2 + shift], size=(n, 2))
    """).run("--familywise-alpha=1e-6")
    assert result.outcomes == ["passed", "passed", "passed", "failed"]


def test_with_no_settings_a_failure_must_repeat():
    run, shifts = Simulation({"test": "mean", **UNIT, "n": 1000}), iter([0.06])
    once = run.evidence(0, lambda n, rng: GOOD * 0.8 + 0.1 + next(shifts, 0))
    always = run.evidence(0, lambda n, rng: GOOD * 0.8 + 0.16)
    assert once.looks[0][1] < 0.01 and once.pvalue == 1
    assert always.standing.value == "repeated" and always.calls > 2


def test_small_types_do_not_overflow():
    assert judged(np.full(1000, 100, np.int8), mean=100, bounds=(-128, 127)).pvalue == 1
    assert judged(np.zeros(1000, np.uint8), at_most=5, variance=1).pvalue == 1
    assert judged(np.full(1000, 60_000, np.float16), mean=60_000, variance=1).pvalue == 1


UNIT = {"mean": 0.5, "bounds": (0, 1)}
GOOD = np.linspace(0, 1, 1000)


@pytest.mark.parametrize(
    ("samples", "marker", "message"),
    [
        (
            GOOD * 1.0025,
            UNIT,
            r"3 of 1,000 samples are outside the bounds \(0, 1\), such as 1.0025",
        ),
        (np.append(GOOD, np.inf), {"mean": 0, "variance": 1}, r"\(-inf, inf\), such as inf"),
        (GOOD - 1, {"mean": 1, "variance": 1, "bounds": (0, np.inf)}, r"bounds \(0, inf\)"),
        (np.full(99, 2**60 + 1), {"mean": 2**59, "bounds": (0, 2**60)}, "99 of 99.*846977"),
        (np.c_[GOOD, -GOOD], {**UNIT, "mean": [0.5, 0.5]}, "999 of 1,000 samples in column 1"),
        (np.c_[GOOD, GOOD], UNIT, r"each sample has shape \(2,\), but mean= has shape \(\)"),
        (GOOD, {**UNIT, "mean": [0.5, 0.5]}, r"but mean= has shape \(2,\)"),
    ],
)
def test_unusable_samples(samples, marker, message):
    with pytest.raises(Problem, match=message):
        judged(samples, **marker)


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ({"variance": 1}, "needs mean=, or at_least= or at_most="),
        ({"mean": 0, "at_least": 0, "variance": 1}, "keep one"),
        ({"at_least": 0, "at_most": 1, "variance": 1}, "keep one"),
        ({"mean": 0}, "needs bounds=.*or variance="),
        ({"mean": 1, "bounds": (0, np.inf)}, "both finite, or variance="),
        ({"mean": 1, "bounds": (np.inf, np.inf), "variance": 1}, "low < high"),
        ({"mean": 1, "bounds": 2}, "bounds=2 must be two numbers"),
        ({"mean": 1, "bounds": []}, "must be two numbers"),
        ({"mean": 1, "bounds": (0, 1, 2)}, "must be two numbers"),
        ({"mean": 1, "bounds": np.empty((0, 2))}, "or a pair for each column"),
        ({"mean": [1, 1], "bounds": [(0, 2), (0, "2")]}, "must be two numbers"),
        ({"mean": [1, 1], "bounds": [(0, 2), 2]}, "must be two numbers"),
        ({"mean": [1, 1], "bounds": [(0, 2)] * 3}, "or a pair for each column"),
        ({"mean": lambda: 1, "bounds": (2, 0)}, "low < high"),
        ({"mean": [], "variance": 1}, "a list with one for each column"),
        ({"mean": [0, "1"], "variance": 1}, "a finite number"),
        ({"mean": [0, [1, 2]], "variance": 1}, "a finite number"),
        ({"mean": 10**400, "variance": 1}, "a finite number"),
        ({"at_least": True, "variance": 1}, "a finite number"),
        ({"mean": [0, 1], "variance": [1, 2, 3]}, "variance=.*one for each column"),
        ({"mean": [0, 1], "variance": [1, 0]}, "above 0"),
        ({"mean": [0.5, 1.1], "bounds": (0, 1)}, "inside bounds="),
        ({"at_most": 1, "bounds": (0, 1)}, "off the bound"),
        ({"mean": 0, "variance": 1, "tolerance": 0.05}, "must be above tolerance=0.05"),
        ({"at_least": 0.04, "bounds": (0, 1)}, "0.04 at most for a drop in the mean"),
    ],
)
def test_bad_arguments(marker, message):
    with pytest.raises(Problem, match=message):
        size(**marker)


@pytest.mark.parametrize("limits", [{"bounds": (0, 1)}, {"variance": 0.25}])
@pytest.mark.parametrize("dtype", [bool, np.float32])
def test_samples_are_not_widened_even_to_explain_a_failure(limits, dtype):
    samples, run = np.ones(10**7, dtype), simulation(n=10**7, mean=0.5, **limits)
    tracemalloc.start()
    evidence = run.evidence(0, lambda n, rng: samples)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert evidence.finding and peak < 0.5 * samples.nbytes


def test_failures_name_the_column_and_replay(suite):
    result = suite.write("""
        @familywise(test="mean", mean=np.eye(2), variance=2, effect=0.1)
        def test_covariance(n, rng):
            x = rng.normal(size=(n, 2)) * [1, 1.2]
            return x[:, :, None] * x[:, None, :]

        @pytest.mark.parametrize("k", [2])
        @familywise(test="mean", at_least=lambda k: [0.4] * k, bounds=(0, 1), effect=0.05)
        def test_improved(k, n, rng):
            return rng.random((n, k))

        @familywise
        def test_recorded(rng):
            record(rng.exponential(size=5000), "wait", test="mean", at_most=0.8, variance=1)
    """).run()
    outcomes = {name: test["outcome"] for name, test in result.tests.items()}
    assert outcomes == {
        "test_covariance": "failed",
        "test_improved[2]": "passed",
        "test_recorded": "failed",
    }
    result.stdout.fnmatch_lines_random(
        [
            "The sample mean of column 1, 1 is 1.4*, expected 1.",
            "  The sample variance, *, is above variance=2.",
            "The sample mean is *, expected at most 0.8.",
        ]
    )
    assert result.tests["test_improved[2]"]["spec"]["at_least"] == [0.4, 0.4]
    failed = result.tests["test_covariance"]
    replay = suite.run("-k", "covariance", f"--familywise-n={failed['planned_n'][0]}")
    assert replay.tests["test_covariance"]["p"] == failed["p"]


@pytest.mark.parametrize("bound", [0, 1])
def test_a_mean_may_be_on_a_bound(bound):
    """A search of a coin's chance reaches both."""
    marker = {"test": "mean", "mean": bound, "bounds": (0, 1), "effect": 0.05}
    simulation = Simulation(marker, alpha=1e-6)
    assert not simulation.rejections(lambda n, rng: np.full(n, abs(bound - 1e-12)), 1)
    assert simulation.power(lambda n, rng: rng.random(n) < abs(bound - 0.05), 200)[0] >= 0.8


@pytest.mark.parametrize("claim", [0.1, 0.3, 0.7])
def test_a_sample_of_zeros_has_a_mean_of_zero(claim):
    finding = judged(np.zeros(1001), mean=claim, bounds=(0, 1)).finding
    assert finding["headline"] == f"The sample mean is 0, expected {claim}."
