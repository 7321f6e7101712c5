"""Which samples a law allows, in each form that they may come in."""

import tracemalloc
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pytest_familywise import check
from pytest_familywise.errors import Problem
from tests.judging import CELLS, judge

GOOD = np.linspace(0.01, 0.99, 100)
UNIFORM = {"dist": stats.uniform()}
HUGE = 2**60
DIE = {"dist": stats.randint(HUGE, HUGE + 6)}
LETTERS = {"dist": {"a": 0.5, "b": 0.5}}


@pytest.mark.parametrize(
    ("samples", "marker", "message"),
    [
        (GOOD.astype(str), UNIFORM, "return real numbers"),
        (np.append(GOOD[1:], np.nan), UNIFORM, "1 of 100 samples are NaN, the first at index 99"),
        (np.append(GOOD[1:], 1.001), UNIFORM, r"outside the support of uniform\(\).*1.001"),
        (np.append(GOOD[1:], -1e-9), {"dist": stats.expon()}, "outside the support.*-1e-09"),
        ({1: 60, 2.5: 40}, {"dist": stats.poisson(3)}, "40 of 100 .* such as 2.5"),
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
        ([1] * 99 + [2.5], {"dist": stats.poisson(3)}, "outside the support.*2.5"),
        ([1] * 99 + [-1], {"dist": stats.poisson(3)}, "outside the support.*-1"),
        ([1] * 99 + [2], {"dist": {1: 0.5, 2: 0, 3: 0.5}}, "outside the support.*2"),
        (["a"] * 99 + ["z"], LETTERS, "outside the support.*'z'"),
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
    assert pvalue == pytest.approx(stats.chisquare([60, 40]).pvalue / CELLS)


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
    samples[:500] = 0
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
            assert check(samples, **marker).pvalue > 1e-6
            return np.array([tracemalloc.get_traced_memory()[1], samples.nbytes])
        finally:
            tracemalloc.stop()

    extra, size = -peak(1_500_000) + peak(3_000_000)
    assert extra <= 1.2 * size


@pytest.mark.parametrize("dtype", ["f", "d"])
@pytest.mark.parametrize("form", [np.asarray, Counter])
def test_a_float_that_arithmetic_moved_counts_as_its_outcome(dtype, form):
    samples = np.repeat(np.array([3, 9], dtype), [60, 40]) * np.array(0.1, dtype)
    pvalue = judge(form(samples), 100, dist={0.3: 0.5, 0.9: 0.5}).pvalue
    assert pvalue == pytest.approx(stats.chisquare([60, 40]).pvalue / CELLS)
    with pytest.raises(Problem, match="outside the support"):
        judge(form(samples * np.array(1.00001, dtype)), 100, dist={0.3: 0.5, 0.9: 0.5})


@pytest.mark.parametrize("dtype", ["Float32", "float32", "category", "Float64"])
def test_a_frame_of_short_floats_is_within_the_support_of_a_table(dtype):
    values = np.repeat(np.array([0.1, 0.7], "d" if dtype == "Float64" else "f"), [60, 40])
    frame = pd.DataFrame({"x": pd.Series(values).astype(dtype), "y": values.astype("f")})
    pvalue = judge(frame, dist={0.1: 0.5, 0.7: 0.5}).pvalue
    assert pvalue == pytest.approx(2 * stats.chisquare([60, 40]).pvalue / CELLS)


def test_a_sample_just_past_a_bound_stands_for_the_bound():
    samples = np.random.default_rng(0).beta(2, 0.05, 2000)
    rounded = np.where(samples == 1, 1 + 1e-9, samples)
    law = stats.beta(2, 0.05)
    assert judge(rounded, dist=law).pvalue == judge(samples, dist=law).pvalue > 0.01
    assert rounded.max() > 1


def test_every_form_of_a_missing_label_is_one_outcome():
    samples = [None, np.nan, pd.NA] * 20 + ["a"] * 40
    pvalue = judge(samples, dist={None: 0.5, "a": 0.5}).pvalue
    assert pvalue == pytest.approx(stats.chisquare([60, 40]).pvalue / CELLS)
