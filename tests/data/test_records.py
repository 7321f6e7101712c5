import numpy as np
import pandas as pd
import pytest

from pytest_familywise.data.records import output_columns, read_records, record_cells
from pytest_familywise.errors import Problem

RUNS = [
    {"peak": 3, "end": None, "state": "on", "path": [1, 2, 3]},
    {"peak": 4, "end": 2.5, "state": None, "path": np.array([4, 5, 6])},
    {"peak": 5, "end": np.nan, "state": "off", "path": (7,)},
]


def read(data):
    return read_records(record_cells(data, "runs"), "runs")


def columns(first, second=None):
    """Each column's values in the first set, with None where one is missing."""
    found = {}
    for column in output_columns(read(first), read(first if second is None else second), "fix"):
        is_there, sample = column.first.present()
        values = iter(np.array(sample.labels)[sample.values] if sample.labels else sample.values)
        found[column.name] = [next(values) if each else None for each in is_there]
    return found


@pytest.mark.parametrize(
    "form",
    [list, pd.DataFrame, lambda runs: {name: [run[name] for run in runs] for name in runs[0]}],
)
def test_every_form_gives_the_same_columns(form):
    assert columns(form(RUNS)) == {
        "peak": [3, 4, 5],
        "end": [None, 2.5, None],
        "state": ["on", None, "off"],
        "path, length": [3, 3, 1],
        "path, mean": [2, 5, 7],
        "path, step 0": [1, 4, 7],
        "path, step 1": [2, 5, None],
        "path, step 2": [3, 6, None],
    }


def test_a_series_may_be_empty_or_missing_or_hold_missing_values():
    found = columns([{"x": x} for x in ([], None, [None, 4], [2, np.nan])])
    assert found["x, length"] == [0, None, 2, 2]
    assert found["x, mean"] == [None, None, 4, 2]
    assert found["x, step 1"] == [None, None, 4, None]


def test_a_long_series_is_compared_at_a_thousand_steps():
    names = list(columns({"x": np.zeros((2, 5000))}))
    assert len(names) == 1001 and names[-1] == "x, step 4999"


@pytest.mark.parametrize("data", [{"a": 3, "b": 4}, [1, 2], np.zeros((3, 2)), [], {}])
def test_counts_and_arrays_are_no_records(data):
    assert not record_cells(data, "runs")


@pytest.mark.parametrize(
    ("first", "second", "says"),
    [
        ([{"a": 1}, {"b": 1}], None, "number 1 is {'b': 1}; give each the same keys"),
        ([{"a": 1}, None], None, "number 1 is None"),
        ({"a": [1, 2], "b": [1]}, None, "fields of the sizes {'a': 2, 'b': 1}"),
        ({"a": []}, None, "are empty"),
        ([{"a": {"b": 1}}], None, "'a' of the runs cannot be read"),
        ([{"a": 1j}], None, "it is complex"),
        ([{"a": 1, "b": 1}], [{"a": 1, "c": 1}], "now has 'c' and lacks 'b'; fix"),
        ([{"a": 1}], [{"a": [1]}], "'a' is a series in some runs and one value in others; fix"),
    ],
)
def test_refusals(first, second, says):
    with pytest.raises(Problem, match=says):
        columns(first, second)
