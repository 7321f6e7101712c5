import datetime
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from pytest_familywise.data.arrays import count_labels, label, read_numbers
from pytest_familywise.errors import Problem


class Tensor:
    """Refuses NumPy where a PyTorch tensor does."""

    def __init__(self, data, dtype="torch.float32", requires_grad=True):
        self.data, self.dtype, self.requires_grad = data, dtype, requires_grad

    def detach(self):
        return Tensor(self.data, self.dtype, False)

    def float(self):
        return Tensor(self.data, "torch.float32", self.requires_grad)

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad or self.dtype == "torch.bfloat16":
            raise RuntimeError("not for NumPy")
        return np.asarray(self.data, np.float32)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "u8", "e", "f", "d"])
def test_an_array_is_neither_copied_nor_widened(dtype):
    array = np.ones((5, 2), dtype)
    assert read_numbers(array, 5).values is array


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
        (Tensor([0.5, 2], "torch.bfloat16"), [0.5, 2], 2**-7, False),
        ([Tensor(0.5, "torch.bfloat16"), Tensor(2, "torch.bfloat16")], [0.5, 2], 2**-7, False),
    ],
)
def test_numbers_keep_their_values_and_their_precision(returned, values, eps, rounded):
    numbers = read_numbers(returned, 2)
    assert numbers.values.tolist() == values and numbers.values.dtype.isnative
    assert (numbers.precision and numbers.precision.eps, numbers.rounded) == (eps, rounded)


HALF_MASKED = np.ma.array([1, 2], mask=[False, True])


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "returned None; return its 2 samples"),
        (0.5, "returned 0.5; return a list or array"),
        ({1, 2}, "return a list or array"),
        ([1], "returned 1 samples; return exactly n=2"),
        (np.ones((3, 2)), r"have shape \(3, 2\);.* shape \(2, 3\)"),
        (np.ones((2, 0)), "are empty"),
        ([[1], [1, 2]], "not an array of numbers"),
        (["0.5", 1], "return real numbers"),
        (np.array(["0.5", 1], object), "include '0.5'; return real numbers"),
        (np.array([np.complex128(1), 1], object), "return real numbers"),
        (np.array([np.timedelta64(1), 1], object), "return real numbers"),
        ([None, 1], "include None"),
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
        read_numbers(returned, 2)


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
        ([float("nan"), np.float32("nan")], {math.nan: 2}),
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
