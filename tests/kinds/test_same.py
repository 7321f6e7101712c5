import bisect
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pytest_familywise import check
from pytest_familywise.data.pairs import paired
from pytest_familywise.data.sample import Sample, read_sample
from pytest_familywise.errors import Problem
from pytest_familywise.kinds.same import Same
from pytest_familywise.stats.compare.two_samples import largest_gap
from pytest_familywise.stats.precision import Precision
from tests.simulation import Simulation

CHOLESKY = np.linalg.cholesky([[1, 0.6, 0.3], [0.6, 1, 0.5], [0.3, 0.5, 1]])


def simulation(effect=0.1, alpha=1e-6, sizing="bonferroni", **marker):
    marker = {"test": "same", "effect": effect, **marker}
    return Simulation(marker, alpha=alpha, strict_alpha=alpha, sizing=sizing)


def evidence(test, **options):
    return simulation(**options).evidence(0, test)


def tuples(rows):
    return list(map(tuple, rows.tolist()))


def tenths(rng, n, dtype):
    return rng.integers(10, size=n).astype(dtype) * dtype(0.1)


def flushed(values):
    return np.where(values < np.finfo(np.float32).tiny, 0, values)


def sometimes(rng, values, other=None):
    return [other if rng.random() < 0.6 else value for value in values]


def times(rng, n, most, dtype):
    return rng.integers(most, size=n).astype(dtype)


def people(rng, n, link=0):
    red = rng.random(n) < 0.5
    pay = rng.normal(size=n) + 2 * np.where(link, red, rng.permutation(red))
    return pd.DataFrame({"team": np.where(red, "red", "blue"), "age": rng.random(n), "pay": pay})


EQUAL = {
    "numbers beside None": lambda n, rng: [sometimes(rng, rng.normal(size=n)) for _ in "ab"],
    "ties beside None": lambda n, rng: [sometimes(rng, [x] * n) for x in (0.3, 3 * 0.1)],
    "float32 beside None": lambda n, rng: [
        sometimes(rng, [t(0.1)] * n) for t in (np.float32, float)
    ],
    "ties in tuples": lambda n, rng: [sometimes(rng, [(x, 1)] * n, (0, 1)) for x in (0.3, 3 * 0.1)],
    "fractions": lambda n, rng: [sometimes(rng, [x] * n, 0) for x in (Fraction(1, 3), 1 / 3)],
    "times": lambda n, rng: (times(rng, n, 10**6, "m8[ms]"), times(rng, n, 10**12, "m8[ns]")),
    "counts": lambda n, rng: (Counter(rng.choice(["a", "b"], n)), rng.choice(["a", "b"], n)),
    "list of complex": lambda n, rng: np.exp(6j * rng.random((2, n))).tolist(),
    "normal": lambda n, rng: (rng.normal(size=n), rng.normal(size=n)),
    "one array": lambda n, rng: rng.normal(size=(2, n)),
    "sorted": lambda n, rng: (np.sort(rng.random(n)), rng.random(n).tolist()),
    "tenths": lambda n, rng: (tenths(rng, n, np.float64), tenths(rng, n, np.float32)),
    "tenths two ways": lambda n, rng: (tenths(rng, n, np.float64), rng.integers(10, size=n) / 10),
    "float16": lambda n, rng: (rng.normal(20, size=n), rng.normal(20, size=n).astype("f2")),
    "integers and floats": lambda n, rng: (rng.poisson(3, n), rng.poisson(3, n).astype("f4")),
    "bools and integers": lambda n, rng: (rng.random(n) < 0.5, rng.integers(2, size=n)),
    "constant": lambda n, rng: (np.full(n, 0.1), np.full(n, 0.1, np.float32)),
    "equal and discrete": lambda n, rng: (np.arange(n) % 3 / 2, np.arange(n) % 3 / 2),
    "one wide row": lambda n, rng: [np.tile(np.arange(20), (n, 1)) for _ in "ab"],
    "infinite": lambda n, rng: tuple(rng.choice([-np.inf, 0, np.inf], (2, n, 2))),
    "text": lambda n, rng: (rng.choice(["a", "b"], n), rng.choice(["a", "b"], n).tolist()),
    "ragged": lambda n, rng: [[[1] * k for k in rng.integers(3, size=n)] for _ in "ab"],
    "mixed": lambda n, rng: [[(1, "1", None)[k] for k in rng.integers(3, size=n)] for _ in "ab"],
    "tuples": lambda n, rng: [tuples(rng.integers(3, size=(n, 2))) for _ in "ab"],
    "rows of tenths": lambda n, rng: [tenths(rng, (n, 3), t) for t in (np.float64, np.float32)],
    "large vocabulary": lambda n, rng: tuple(rng.integers(30_000, size=(2, n)).astype(str)),
    "float16 far from 0": lambda n, rng: [rng.normal(900, size=n).astype(t) for t in ("f8", "f2")],
    "underflow": lambda n, rng: [rng.gamma(0.001, size=n).astype(t) for t in ("f8", "f4")],
    "text beside floats": lambda n, rng: (people(rng, n), people(rng, n)),
    "columns in another order": lambda n, rng: (people(rng, n), people(rng, n).iloc[:, ::-1]),
    "matrices": lambda n, rng: (rng.random((n, 2, 2)), rng.random((n, 4))),
    "complex": lambda n, rng: tuple(np.exp(6j * rng.random((2, n)))),
}


@pytest.mark.parametrize("name", EQUAL)
def test_equal_distributions_pass(name):
    assert evidence(EQUAL[name]).pvalue > 0.001


def twinned(rows, first, second):
    rows[:, second] = rows[:, first]
    return rows


def tokens(rng, n, boost):
    chances = 1 / np.arange(1, 32_001)
    chances[40] += boost * chances.sum()
    return rng.choice(32_000, n, p=chances / chances.sum()).astype(str)


UNEQUAL = {
    "numbers beside None": (
        lambda n, rng: [sometimes(rng, rng.normal(mean, size=n)) for mean in (0, 30)],
        "is 0.00% (second) against ",
    ),
    "times": (
        lambda n, rng: [times(rng, n, most, "M8[ns]") for most in (10**9, 10**10)],
        "1970-01-01T00:00:00.9",
    ),
    "text that never repeats": (
        lambda n, rng: [sometimes(rng, [f"{c}{u}" for u in rng.random(n)], "") for c in "ab"],
        "at or below 'a",
    ),
    "text with a number": (
        lambda n, rng: [[("a", x) for x in rng.normal(mean, size=n)] for mean in (0, 1)],
        "in coordinate 1:",
    ),
    "rows of huge integers": (
        lambda n, rng: [[[2**70 + k, 1]] * n for k in (0, 1)],
        f"The label ({2**70}, 1) differs",
    ),
    "overflow": (
        lambda n, rng: (rng.choice([1, 1e5], n), rng.choice([1, np.inf], n).astype("f2")),
        "at or below 65504 is",
    ),
    "counts": (lambda n, rng: ({0: n}, {0: n - 900, 1: 900}), "at or below 0 is"),
    "text beside floats": (
        lambda n, rng: (people(rng, n), people(rng, n, link=2)),
        "in columns 'team' and 'pay' together",
    ),
    "shift": (
        lambda n, rng: (rng.random(n), rng.random(n) + 0.25),
        "The samples differ: the share at or below",
    ),
    "large integers": (
        lambda n, rng: (np.full(n, 2**60), np.full(n, 2**60 + 1, np.uint64)),
        f"The label {2**60} differs",
    ),
    "huge integers": (lambda n, rng: ([2**70] * n, [2**70 + 1] * n), f"The label {2**70} differs"),
    "token": (lambda n, rng: (tokens(rng, n, 0), tokens(rng, n, 0.05)), "The label '40' differs"),
    "text and numbers": (lambda n, rng: ([1] * n, ["1"] * n), "The label 1 differs"),
    "tuples": (
        lambda n, rng: (tuples(rng.integers(2, size=(n, 2))), [(1, 0)] * n),
        "The label (1, 0) differs",
    ),
    "tuples that never repeat": (
        lambda n, rng: (tuples(rng.random((n, 2))), tuples(rng.random((n, 2)) * [1, 0.5])),
        "in coordinate 1:",
    ),
    "dependence": (
        lambda n, rng: (rng.random((n, 4)), twinned(rng.random((n, 4)), 0, 2)),
        "coordinates 0 and 2 together",
    ),
    "transposed Cholesky factor": (
        lambda n, rng: (rng.normal(size=(n, 3)) @ CHOLESKY.T, rng.normal(size=(n, 3)) @ CHOLESKY),
        "in the spread of coordinate",
    ),
}


@pytest.mark.parametrize("name", UNEQUAL)
def test_a_failure_says_where_the_samples_differ(name):
    test, words = UNEQUAL[name]
    found = evidence(test)
    assert found.pvalue < 1e-6
    assert words in found.finding["headline"]


def test_the_chart_counts_each_sample():
    found = evidence(lambda n, rng: ([0] * 70 + [1] * 30, [0] * 10 + [1] * 90), effect=None, n=100)
    assert [list(row[:3]) for row in found.finding["series"]] == [["0", 10, 70], ["1", 90, 30]]
    assert tuple(found.finding["curve"]["largest"]) == (0.7, -0.6)


def twice(sample):
    return sample, sample


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (lambda n, rng: twice(rng.choice(["a", "b"], n)), "one object"),
        (lambda n, rng: [s[:] for s in twice(rng.integers(2, size=n))], "equal, value for value"),
        (lambda n, rng: [s.copy() for s in twice(rng.random(n))], "equal, value for value"),
        (lambda n, rng: [s.astype("f2") for s in twice(rng.random((n, 2)))], "equal, value for"),
        (lambda n, rng: (x := rng.random(n), x.astype("f4")), "equal, value for value"),
        (lambda n, rng: (x := rng.integers(2**32, size=n), x.copy()), "equal, value for value"),
        (lambda n, rng: (x := rng.integers(500, size=n).astype(str), list(x)), "equal, value for"),
        (lambda n, rng: (rng.normal(1e4, size=n), np.full(n, 1e4, "f2")), "cannot see its effect"),
        (lambda n, rng: (x := Counter(rng.integers(300, size=n)), dict(x)), "equal, value for"),
        (lambda n, rng: rng.random(n), r"array of shape \(\d+,\); give two samples"),
        (
            lambda n, rng: (people(rng, n), people(rng, n)[["age"]]),
            "lacks 'team', 'pay'; give both",
        ),
        (lambda n, rng: 0.5, "gave 0.5; give two samples"),
        (lambda n, rng: None, "return two samples"),
        (lambda n, rng: (rng.random((n, 2)), rng.random((n, 3))), r"give shape \(\d+, 2\)"),
        (lambda n, rng: (rng.random((n, 2, 3)), rng.random((n, 3, 2))), r"shape \(\d+, 2, 3\)"),
        (lambda n, rng: (rng.random(n), np.full(n, np.nan)), "second sample are NaN"),
    ],
)
def test_unusable_samples_fail(test, message):
    with pytest.raises(Problem, match=message):
        evidence(test, effect=0.2)


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (lambda n, rng: tuple(rng.random((2, n)).astype(str)), "occurs just once"),
        (lambda n, rng: [sometimes(rng, tuples(rng.random((n, 2)))) for _ in "ab"], "just once"),
    ],
)
def test_labels_that_never_repeat_are_refused(test, words):
    with pytest.raises(Problem, match=words):
        evidence(test)


@pytest.mark.parametrize("underflow", [flushed, lambda values: values.clip(2.0**-126)])
def test_underflow_may_give_0_or_the_least_normal_float(underflow):
    def test(n, rng):
        return rng.gamma(0.01, size=n), underflow(rng.gamma(0.01, size=n).astype("f4"))

    assert evidence(test).pvalue > 0.001


def test_float16_and_bfloat16_share_the_limits_of_both():
    rng, bfloat16 = np.random.default_rng(0), Precision(2.0**-7, 2.0**-126, 255 * 2.0**120)
    one, other = rng.gamma(0.1, size=(2, 20_000))
    wide = Sample(bfloat16.round(other).astype("f4"), bfloat16)
    pair = paired(read_sample(one.astype("f2")), wide, "draws")
    assert largest_gap(pair.first, pair.second).size < 0.02 * 20_000


@pytest.mark.parametrize("form", [list, np.array])
def test_a_longer_sample_may_be_sorted(form):
    def test(n, rng):
        return form(np.sort(rng.random(3 * n))), rng.random(n)

    assert evidence(test, effect=None, n=500).pvalue > 0.001
    assert Same.drawn(test(500, np.random.default_rng(0))) == 500


def coins(gap, faces):
    return lambda n, rng: [np.where(rng.random(n) < 0.5 + g, *faces) for g in (-gap / 2, gap / 2)]


@pytest.mark.parametrize("tolerance", [0, 0.1])
@pytest.mark.parametrize("dim", [1, 2])
def test_the_stated_power_holds_exactly_for_the_hardest_fault(dim, tolerance):
    """Two coins differ by the effect. The lead of one in heads, plus n, is then binomial."""
    marker = {"dim": dim, "tolerance": tolerance}
    (n,) = simulation(0.2, **marker).plans[0].sizes
    rng = np.random.default_rng(0)

    def is_rejected(lead):
        heads = [rng.permutation(n) < (n + sign * lead) // 2 for sign in (-1, 1)]
        rows = [np.c_[coin, np.zeros((n, dim - 1))] for coin in heads]
        return check(rows, test="same", **marker).pvalue <= 1e-6

    least = bisect.bisect(range(n // 2), False, key=is_rejected)
    assert 0.8 <= stats.binom.sf(n + least - 1, 2 * n, 0.6) < 0.95


def test_the_stated_power_holds_for_labels():
    assert simulation(0.2, sizing="sequential").rejections(coins(0.2, "ab"), 100) >= 80


def test_false_alarms_on_labels_stay_under_the_level():
    assert 3 < simulation(0.3, alpha=0.2).rejections(EQUAL["numbers beside None"], 150) < 30


def test_false_alarms_are_near_the_level():
    assert 70 < simulation(0.2, alpha=0.2).rejections(EQUAL["normal"], 500) < 110


def many_labels(gap):
    """Each of ten labels differs by the gap, so their CDFs differ by five times as much."""
    chances = 0.1 + gap / 2 * np.repeat([-1, 1], 5)
    return lambda n, rng: [rng.choice(list("abcdefghij"), n, p=p) for p in (chances, chances[::-1])]


def beside_none(gap):
    return lambda n, rng: [np.where(x < 0.9, x, None) for x in rng.random((2, n)) - [[0], [gap]]]


def in_a_row(gap):
    return lambda n, rng: [np.c_[coin, rng.random(n)] for coin in coins(gap, (0, 1))(n, rng)]


@pytest.mark.parametrize(
    "fault", [lambda gap: coins(gap, (0, 1)), lambda gap: coins(gap, "ab"), beside_none, in_a_row]
)
def test_a_fault_at_the_tolerance_passes_and_one_at_the_effect_is_caught(fault):
    run = simulation(0.3, alpha=0.05, tolerance=0.1)
    assert run.rejections(fault(0.1), 40) <= 1
    assert run.rejections(fault(0.3), 40) >= 32


def test_the_tolerance_is_for_each_label():
    assert evidence(many_labels(0.05), effect=None, n=20_000, tolerance=0.05).pvalue > 0.05
    found = evidence(many_labels(0.1), effect=None, n=20_000, tolerance=0.05)
    assert found.pvalue < 1e-9 and "the tolerance is 0.05" in found.finding["facts"]


def test_one_column_that_rounding_flattens_is_refused():
    rng = np.random.default_rng(0)
    first, second = (rng.normal([0, 1e9], [1, scale], (2000, 2)) for scale in (1, 3))
    with pytest.raises(ValueError, match="100% of the values in column 1 equal"):
        check((first, second.astype("f")), test="same")


def test_records_whose_labels_pair_up_differently_fail():
    """Each column by itself is uniform in both, and the ranks hardly correlate."""
    rng, letters = np.random.default_rng(0), np.array(list("abcdefghijkl"))
    a, b, c, d = rng.integers(12, size=(4, 3000))
    independent, paired = {"x": letters[a], "y": letters[b]}, {"x": letters[c]}
    paired["y"] = letters[d // 2 * 2 + c % 2]
    result = check((independent, paired), test="same")
    assert result.pvalue < 1e-4 and "the labels together" in repr(result)
