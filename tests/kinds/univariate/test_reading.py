"""What a test may return for a `dist=`, and what it may not."""

import tracemalloc
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.errors import Problem
from tests.kinds.univariate.judging import judge

GOOD = np.linspace(0.01, 0.99, 100)
UNIFORM = {"dist": stats.uniform()}
HUGE = 2**60
DIE = {"dist": stats.randint(HUGE, HUGE + 6)}
LETTERS = {"dist": {"a": 0.5, "b": 0.5}}


@pytest.mark.parametrize(
    ("samples", "marker", "message"),
    [
        (None, UNIFORM, "returned None; return its 100 samples"),
        (0.5, UNIFORM, "returned 0.5; return a list or array"),
        (iter(GOOD), UNIFORM, "return a list or array"),
        (GOOD[1:], UNIFORM, "returned 99 samples; return exactly n=100"),
        (GOOD[None], UNIFORM, r"shape \(1, 100\);.* shape \(100, 1\)"),
        ([[1], [1, 2]], UNIFORM, "not an array of numbers"),
        (GOOD.astype(str), UNIFORM, "return real numbers"),
        (GOOD * 1j, UNIFORM, "return real numbers"),
        (np.append(GOOD[1:], np.nan), UNIFORM, "1 of 100 samples are NaN, the first at index 99"),
        (np.ma.masked_less(GOOD, 0.015), UNIFORM, "1 of 100 samples are masked"),
        (np.append(GOOD[1:], 1.001), UNIFORM, r"outside the support of uniform\(\).*1.001"),
        (np.append(GOOD[1:], np.inf), {"dist": stats.norm()}, "outside the support.*inf"),
        (
            np.append(GOOD[50:], [np.inf] * 50),
            {"dist": stats.lomax(0.01)},
            "50 of 100 .* such as inf",
        ),
        (np.append(GOOD[1:], -np.inf), {"dist": stats.lomax(0.001)}, "such as -inf"),
        ((GOOD + 1e8).astype("f"), {"dist": stats.norm(1e8)}, "too coarse"),
        (np.zeros(100, "f"), {"dist": stats.norm(1.7e9, 10), "test": "chi2"}, "too coarse"),
        (np.zeros(100, "e"), {"dist": stats.expon(scale=1e-9)}, "too coarse"),
        (np.ones(100, "e"), {"dist": stats.expon(scale=1e-9), "test": "chi2"}, "too coarse"),
        ([1] * 99 + [2.5], {"dist": stats.poisson(3)}, "outside the support.*2.5"),
        ([1] * 99 + [-1], {"dist": stats.poisson(3)}, "outside the support.*-1"),
        ([1] * 99 + [2], {"dist": {1: 0.5, 2: 0, 3: 0.5}}, "outside the support.*2"),
        (["a"] * 99 + ["z"], LETTERS, "outside the support.*'z'"),
        ([{"a"}] * 100, LETTERS, "must be one outcome"),
        ("a" * 100, LETTERS, "return a list or array"),
        (np.ma.array(["a", "b"] * 50, mask=[0, 1] * 50), LETTERS, "50 of 100 samples are masked"),
        (GOOD.astype(str).astype(object), UNIFORM, "return real numbers"),
        ((GOOD + 0j).astype(object), UNIFORM, "return real numbers"),
        (np.array([0, HUGE + 1] * 50), {"dist": {0: 0.5, HUGE: 0.5}}, f"50 of .* {HUGE + 1}"),
        ([0.5, HUGE + 1] * 50, {"dist": {0.5: 0.5, HUGE: 0.5}}, f"50 of .* {HUGE + 1}"),
        ([0, 2**70 + 1] * 50, {"dist": {0: 0.5, 2**70: 0.5}}, f"50 of .* {2**70 + 1}"),
        (HUGE + np.arange(100) % 7, DIE, f"14 of 100 .* such as {HUGE + 6}"),
        (np.full(100, 2**64 - 1, "u8"), DIE, "outside the support"),
        (np.arange(100) % 6, DIE, "outside the support.* such as 0"),
        (np.full(100, float(HUGE)), DIE, "return them as 64-bit integers"),
        ([3] * 100, {"dist": stats.poisson(3, loc=0.1)}, "outside the support"),
        ([3.1001] * 100, {"dist": stats.poisson(3, loc=0.1)}, "outside the support"),
        ([1] * 99 + [np.inf], {"dist": stats.poisson(3)}, "outside the support.*inf"),
        ([1] * 99 + [500], {"dist": stats.poisson(3)}, "outside the support.*500"),
        (np.full(100, 2048, "e"), {"dist": {2048: 0.5, 2049: 0.5}}, "two outcomes round to one"),
        ({"a": 50, "b": 49}, LETTERS, "counts sum to 99; they must sum to n=100"),
        ({"a": 0.5, "b": 0.5}, LETTERS, "the count of 'a' is 0.5; .* whole numbers"),
        ({"a": 101, "b": -1}, LETTERS, "the count of 'b' is -1"),
        ({"a": 50, "z": 50}, LETTERS, "50 of 100 samples are outside the support.*'z'"),
        ({"a": 100}, {"dist": stats.poisson(3)}, "return real numbers"),
    ],
)
def test_unusable_samples_fail_and_say_why(samples, marker, message):
    with pytest.raises(Problem, match=message):
        judge(samples, n=100, **marker)


DAYS = np.array(["2024-01-01", "2024-01-02"], "M8[D]")


@pytest.mark.parametrize(
    ("outcomes", "samples"),
    [
        (DAYS, DAYS),
        (DAYS, DAYS.astype("M8[ns]")),
        (DAYS.astype("M8[ns]"), DAYS.astype("M8[ns]")),
        (DAYS.tolist(), DAYS),
        ([HUGE, HUGE + 1], np.array([HUGE, HUGE + 1])),
        ([2**70, 2**70 + 1], np.array([2**70, 2**70 + 1])),
        ([Fraction(1, 3), Fraction(2, 3)], np.array([Fraction(1, 3), Fraction(2, 3)])),
        ([Fraction(1, 3), Fraction(2, 3)], np.array([1 / 3, 2 / 3])),
        ([(0, 1), (1, 0)], np.array([[0, 1], [1, 0]])),
        ([None, "a"], np.array([None, "a"])),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, list])
def test_each_form_of_an_outcome_is_recognised(outcomes, samples, form):
    returned = form(np.repeat(samples, [60, 40], axis=0))
    pvalue = judge(returned, dist=dict.fromkeys(outcomes, 0.5)).pvalue
    assert pvalue == pytest.approx(stats.chisquare([60, 40]).pvalue / 0.98)


@pytest.mark.parametrize(
    "marker",
    [
        {"dist": {0: 0.5, 1: 0.3, 2: 0.2}},
        {"dist": {0: 0.5, 1: 0.3, 2: 0.2}, "test": "ks"},
        {"dist": stats.binom(2, 0.35)},
    ],
)
def test_counts_get_the_pvalue_of_the_samples_that_they_count(marker):
    samples = np.random.default_rng(0).choice(3, 900, p=[0.47, 0.33, 0.2])
    expected = judge(samples, **marker).pvalue
    assert 0 < expected < 1
    assert judge(Counter(samples), 900, **marker).pvalue == expected
    assert (
        judge(dict(enumerate(np.bincount(samples, minlength=9))), 900, **marker).pvalue == expected
    )


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i2"])
def test_many_small_integers_get_the_pvalue_of_wide_ones(dtype):
    low = 0 if dtype == "u2" else -50
    samples, dist = np.random.default_rng(0).integers(low, 50, 70_000), stats.randint(low, 50)
    assert judge(samples.astype(dtype), dist=dist).pvalue == judge(samples, dist=dist).pvalue < 1


@pytest.mark.parametrize(
    ("dtype", "marker"),
    [
        ("?", {"dist": stats.bernoulli(0.5)}),
        ("?", {"dist": {False: 0.5, True: 0.5}}),
        ("i1", {"dist": stats.randint(0, 100), "test": "chisquare"}),
        ("e", {"dist": stats.uniform()}),
        ("f", {"dist": stats.uniform(), "test": "chisquare"}),
    ],
)
def test_memory_grows_by_no_more_than_one_copy_of_the_samples(dtype, marker):
    def peak(n):
        uniforms = np.random.default_rng(0).random(n)
        samples = {"?": uniforms < 0.5, "i1": uniforms * 100}.get(dtype, uniforms).astype(dtype)
        tracemalloc.start()
        try:
            assert judge(samples, **marker).pvalue > 1e-6
            return np.array([tracemalloc.get_traced_memory()[1], samples.nbytes])
        finally:
            tracemalloc.stop()

    extra, size = -peak(2_000_000) + peak(6_000_000)
    assert extra <= 1.2 * size


@pytest.mark.parametrize("dtype", ["f", "d"])
@pytest.mark.parametrize("form", [np.asarray, Counter])
def test_a_float_that_arithmetic_moved_counts_as_its_outcome(dtype, form):
    samples = np.repeat(np.array([3, 9], dtype), [60, 40]) * np.array(0.1, dtype)
    pvalue = judge(form(samples), 100, dist={0.3: 0.5, 0.9: 0.5}).pvalue
    assert pvalue == pytest.approx(stats.chisquare([60, 40]).pvalue / 0.98)
    with pytest.raises(Problem, match="outside the support"):
        judge(form(samples * np.array(1.00001, dtype)), 100, dist={0.3: 0.5, 0.9: 0.5})
