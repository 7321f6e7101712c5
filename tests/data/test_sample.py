import datetime
import math
from decimal import Decimal
from fractions import Fraction

import narwhals
import numpy as np
import pandas as pd
import polars as pl
import pytest

from pytest_familywise.data.labels import label
from pytest_familywise.data.sample import Form, allowed_range, read_sample, read_samples
from pytest_familywise.errors import Problem
from pytest_familywise.stats.precision import FLOAT64, Precision
from tests.tensors import BFLOAT16


def count_labels(data, n=None):
    return read_sample(data, Form(labels="always"), n).counts()


class Tensor:
    """Refuses NumPy where a PyTorch tensor does."""

    def __init__(self, data, dtype="torch.float32", requires_grad=True):
        self.data, self.dtype, self.requires_grad = data, dtype, requires_grad

    def detach(self):
        return Tensor(self.data, self.dtype, False)

    def float(self):
        return Tensor(self.data, "torch.float32", self.requires_grad)

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad or self.dtype == BFLOAT16:
            raise RuntimeError("not for NumPy")
        return np.asarray(self.data, np.float32)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "u8", "e", "f", "d"])
def test_an_array_is_neither_copied_nor_widened(dtype):
    array = np.ones((5, 2), dtype)
    assert read_sample(array, n=5).values is array


@pytest.mark.parametrize(
    ("returned", "values", "eps", "rounded"),
    [
        ([2**60 + 1, 3], [2**60 + 1, 3], None, False),
        (np.array([2**60 + 1, 3], object), [2**60 + 1, 3], None, False),
        ([2**60 + 1, 0.5], [2.0**60, 0.5], 2**-52, True),
        ([2**70 + 1, -(10**400)], [2.0**70, -math.inf], 2**-52, True),
        ([Fraction(1, 3), Decimal("0.5")], [1 / 3, 0.5], 2**-52, True),
        (np.array([0.5, 2], object), [0.5, 2], 2**-52, False),
        (np.array([0.5, 2], ">f4"), [0.5, 2], 2**-23, False),
        (np.ma.array([1, 2], mask=False), [1, 2], None, False),
        (pd.Series([1, 2], index=[7, 8], dtype="category"), [1, 2], None, False),
        (Tensor([0.5, 2]), [0.5, 2], 2**-23, False),
        (Tensor([0.5, 2], BFLOAT16), [0.5, 2], 2**-7, False),
        ([Tensor(0.5, BFLOAT16), Tensor(2, BFLOAT16)], [0.5, 2], 2**-7, False),
    ],
)
def test_numbers_keep_their_values_and_their_precision(returned, values, eps, rounded):
    numbers = read_sample(returned, n=2)
    assert numbers.values.tolist() == values and numbers.values.dtype.isnative
    assert (numbers.precision and numbers.precision.eps, numbers.exact is not None) == (
        eps,
        rounded,
    )


HALF_MASKED = np.ma.array([1, 2], mask=[False, True])


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "returned None; return a list or array of its 2 samples"),
        (0.5, "returned 0.5; return a list or array"),
        ({1, 2}, "return a list or array"),
        ([1], "returned 1 samples; return at least n=2"),
        (np.ones((1, 3)), r"have shape \(1, 3\);.* shape \(3, 1\)"),
        (np.ones((2, 0)), "are empty"),
        ([[1], [1, 2]], "rows of unequal lengths"),
        (["0.5", 1], "return real numbers"),
        (np.array(["0.5", 1], object), "include '0.5'; return real numbers"),
        (np.array([np.complex128(1), 1], object), "return real numbers"),
        (np.array([np.timedelta64(1, "s"), 1], object), "return real numbers"),
        ([None, 1], "1 of 2 samples are missing, the first at index 0"),
        (np.array([1, 2], "M8[ns]"), "return real numbers"),
        ([[1, 2], [np.nan, 3]], "1 of 4 samples are NaN, the first at index 1, 0"),
        (pd.array([1, None]), "NaN|<NA>"),
        (HALF_MASKED, "1 of 2 samples are masked, the first at index 1"),
        (list(HALF_MASKED), "masked"),
        ([HALF_MASKED, HALF_MASKED], "masked"),
    ],
)
def test_what_is_not_n_real_numbers_is_refused(returned, message):
    with pytest.raises(Problem, match=message):
        read_sample(returned, n=2)


@pytest.mark.parametrize(
    ("returned", "counts"),
    [
        (["a", 1, ("b", 2), 1], {"a": 1, 1: 2, ("b", 2): 1}),
        (np.array([2**60, 2**60 + 1, 2**60]), {2**60: 2, 2**60 + 1: 1}),
        (np.arange(200_000) % 2 == 0, {True: 100_000, False: 100_000}),
        (np.array([[0, 1], [1, 0], [0, 1]]), {(0, 1): 2, (1, 0): 1}),
        ([np.array([0, 1]), [0, 1], (0, 1)], {(0, 1): 3}),
        ([Tensor(1), Tensor(1)], {1: 2}),
        (pd.Series(["x", "y", "x"]), {"x": 2, "y": 1}),
        ([float("nan"), np.float32("nan")], {None: 2}),
    ],
)
def test_labels_are_counted_exactly(returned, counts):
    assert count_labels(returned) == counts


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_a_time_is_one_label_in_every_form(unit):
    days = np.array(["2024-05-06"] * 2, f"M8[{unit}]")
    for form in (np.datetime64("2024-05-06"), datetime.date(2024, 5, 6), pd.Timestamp(2024, 5, 6)):
        assert count_labels(days) == {label(form): 2}
    assert count_labels(days - days) == {datetime.timedelta(0): 2}


def test_nanoseconds_tell_labels_apart():
    times = np.array([0, 1, 1], "M8[ns]")
    assert count_labels(times) == {label(pd.Timestamp(0)): 1, label(pd.Timestamp(1)): 2}


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (np.ma.array(["a", "b"], mask=[False, True]), "1 of 2 samples are masked"),
        (["a", np.ma.masked], "masked"),
        ([{"a"}, {"b"}], "must be one outcome"),
        ("ab", "return a list or array"),
    ],
)
def test_unusable_labels_are_refused(returned, message):
    with pytest.raises(Problem, match=message):
        count_labels(returned, 2)


@pytest.mark.parametrize("library", [pd, pl])
def test_each_column_of_a_frame_keeps_its_name_and_its_type(library):
    columns = {"id": 2**60 + np.arange(3), "x": np.float32([0.1, 0.2, 0.3]), "y": [0.1, 0.2, 0.3]}
    sample = read_sample(library.DataFrame(columns))
    assert sample.names == ("id", "x", "y") and sample.column_name(1) == "column 'x'"
    for index, values in enumerate(columns.values()):
        column = sample.take(slice(1, None)).column(index)
        np.testing.assert_array_equal(column.values, np.asarray(values)[1:], strict=True)


def test_columns_may_share_a_name():
    series = pd.Series([1, 2], name="x")
    assert read_sample(pd.concat([series, series], axis=1)).names == ("x", "x")


def test_a_column_of_rows_is_rows():
    assert read_sample(pl.Series([[1, 2], [3, 4], [5, 6]])).shape == (2,)


def test_nan_is_a_label_if_the_other_sample_has_labels():
    data = [[1, None], np.array([np.nan, 1])]
    first, second = read_samples(data, Form(labels="allowed"), 2, ["first", "second"])
    assert first.counts() == second.counts() == {1: 1, None: 1}


def test_counts_become_draws_up_to_a_limit():
    rng = np.random.default_rng(0)
    draws = read_sample({5: 2, 7: 0, 9: np.float32(3)}).expanded(rng)
    assert sorted(draws.values) == [5, 5, 9, 9, 9] and not draws.is_ordered
    with pytest.raises(Problem, match="count fewer draws"):
        read_sample({5: 10**12}).expanded(rng)


def test_a_form_may_refuse_rows():
    with pytest.raises(Problem, match="return one value for each"):
        read_sample(np.ones((3, 2)), Form(rows=False))


@pytest.mark.parametrize(
    ("bounds", "precision", "inside", "outside"),
    [
        ((0, 1), FLOAT64, 1 + 1e-9, 1 + 1e-5),
        ((0, 1e-9), FLOAT64, -1e-16, 2e-9),
        ((0, 0.3), Precision.of(np.float16), float(np.float16(0.3)), 0.301),
        ((0, math.inf), FLOAT64, 1e308, math.inf),
        ((0, 10**9), None, 10**9, 10**9 + 1),
    ],
)
def test_rounding_may_pass_a_bound_and_nothing_else(bounds, precision, inside, outside):
    low, high = allowed_range(*bounds, precision)
    assert low <= inside <= high < outside


def test_batches_that_were_not_joined_are_named():
    with pytest.raises(Problem, match=r"shape \(10, 64\) holds batches, join them"):
        read_sample([np.zeros(64)] * 10, n=600)


@pytest.mark.filterwarnings("error")
def test_a_frame_in_a_narwhals_wrapper_is_read_without_a_warning():
    sample = read_sample(narwhals.from_native(pd.DataFrame({"a": [1, 2], "b": [3, 4]})))
    assert sample.names == ("a", "b") and sample.values.tolist() == [[1, 3], [2, 4]]
