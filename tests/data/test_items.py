from collections import namedtuple
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pytest_familywise.data.items import read_metrics
from pytest_familywise.errors import Problem

SCORES, IDS = [1.0, 0.0, 1.0], ["a", "b", "c"]
BY_ID = dict(zip(IDS, SCORES, strict=True))
F1 = dict(zip(IDS, [0.5, 0.25, 1.0], strict=True))
TABLE = {"id": IDS, "em": SCORES, "f1": list(F1.values())}
Row = namedtuple("Row", "id em f1")


@dataclass
class Graded:
    em: float
    f1: float


def read(returned, known=()):
    found = read_metrics(returned, known, lambda name: (0, 1))
    return {name: dict(zip(items.ids, items.scores, strict=True)) for name, items in found.items()}


@pytest.mark.parametrize(
    "returned",
    [
        SCORES,
        (True, False, True),
        iter(SCORES),
        BY_ID.values(),
        np.array(SCORES, bool),
        np.array(SCORES, np.float16)[:, np.newaxis],
        [np.True_, np.float32(0), 1],
        [1 + 1e-9, -1e-9, 1],
        pd.Series(SCORES),
        pd.Series(SCORES, dtype="boolean"),
        pl.Series(SCORES),
        pa.array(SCORES),
        pa.chunked_array([SCORES]),
        dict(zip(np.arange(3), SCORES, strict=True)),
        enumerate(SCORES),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scores_by_position(returned):
    assert read(returned) == {"score": {"0": 1, "1": 0, "2": 1}}


@pytest.mark.parametrize(
    "returned",
    [
        BY_ID,
        BY_ID.items(),
        zip(IDS, SCORES, strict=True),
        [list(pair) for pair in BY_ID.items()],
        {item: np.array([score]) for item, score in BY_ID.items()},
        pd.Series(BY_ID),
        pd.Series(BY_ID, dtype=object),
        pd.DataFrame({"id": IDS, "score": SCORES}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scores_by_id(returned):
    assert read(returned) == {"score": BY_ID}


@pytest.mark.parametrize(
    "returned",
    [
        TABLE,
        {"em": pd.Series(BY_ID), "f1": pd.Series(F1)[::-1]},
        {"id": pd.Series(IDS), "em": pd.Series(SCORES)[::-1], "f1": TABLE["f1"]},
        {"id": pd.Series(IDS, [7, 8, 9]), "em": SCORES, "f1": pd.Series([1, 0.5, 0.25], [9, 7, 8])},
        {"id": IDS, "em": pd.Series(SCORES), "f1": TABLE["f1"]},
        pd.DataFrame(TABLE).to_dict(),
        {"em": BY_ID.items(), "f1": iter(F1.items())},
        {item: Graded(BY_ID[item], F1[item]) for item in IDS},
        [(item, {"em": BY_ID[item], "f1": F1[item]}) for item in IDS],
        [Row(item, BY_ID[item], F1[item]) for item in IDS],
        pd.DataFrame(TABLE).to_dict("records"),
        pd.DataFrame(TABLE),
        pd.DataFrame(TABLE).set_index("id").iloc[::-1],
        pd.DataFrame(TABLE).to_records(index=False),
        pl.DataFrame(TABLE),
        pa.table(TABLE),
    ],
    ids=lambda value: type(value).__name__,
)
def test_several_metrics(returned):
    assert read(returned) == {"em": BY_ID, "f1": F1}


def test_metrics_may_have_different_items():
    assert read({"x": [1, 0], "y": BY_ID}) == {"x": {"0": 1, "1": 0}, "y": BY_ID}


@pytest.mark.parametrize(("outer", "inner"), [("ab", "xy"), ("abc", "x"), ("a", "xyz")])
def test_nested_dicts_are_read_as_declared_whatever_their_lengths(outer, inner):
    nested = {key: dict.fromkeys(inner, 1) for key in outer}
    assert list(read(nested, ["a"])) == list(outer) and list(read(nested, ["x"])) == list(inner)
    for named in ([], ["a", "x"]):
        with pytest.raises(Problem, match=r"at_least=\{'a': .* or at_least=\{'x': "):
            read(nested, named)


@pytest.mark.parametrize("ids", [[1], [1, 2, 3], [("law", 1), ("law", 2)]])
def test_keys_that_are_not_text_are_ids(ids):
    by_metric = {name: dict.fromkeys(ids, 1) for name in "xy"}
    by_item = {item: dict.fromkeys("xy", 1) for item in ids}
    assert read(by_metric) == read(by_item) and list(read(by_item)) == ["x", "y"]


@pytest.mark.parametrize("form", [dict, pd.DataFrame, lambda t: pd.DataFrame(t).to_dict("records")])
def test_a_name_that_ends_in_id_is_never_taken_for_the_ids(form):
    table = {"lang_id": [0.1, 0.2, 0.3], "em": SCORES}
    with pytest.raises(Problem, match="call it 'id', and for scores, name it in the marker"):
        read(form(table))
    assert list(read(form(table), ["lang_id"])) == list(read(form(table | {"id": IDS}))) == [*table]


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_text_under_such_a_name_can_only_be_the_ids(form):
    assert read(form({"question_id": IDS, "em": SCORES})) == {"em": BY_ID}


def test_an_item_may_have_the_name_of_the_metric():
    assert read(BY_ID, ["a"]) == {"a": BY_ID}


def test_ids_are_the_same_whatever_their_types():
    series = pd.Series([1, 0], pd.MultiIndex.from_tuples([("law", 1), ("law", 2)]))
    assert read(series) == read({("law", np.int8(1)): 1, (np.str_("law"), 2): 0})
    assert read({PureWindowsPath("cats/1.png"): 1}) == read({"cats/1.png": 1})


def test_long_ids_are_shortened_but_stay_distinct():
    ids = read({"prompt " * 100 + end: 1 for end in "ab"})["score"]
    assert len(ids) == 2 and max(map(len, ids)) <= 60


@pytest.mark.parametrize(
    ("returned", "says"),
    [
        (0.86, "returned 0.86; return one score for each item"),
        (np.float64(0.86), "return one score for each item"),
        ({True, False}, "return one score for each item"),
        ([], "no scores"),
        ({}, "no scores"),
        (pd.DataFrame({"em": []}), "no scores of 'em'"),
        ({"em": SCORES, "mean": 0.6}, "0.6 for 'mean'"),
        ({"a": 1, "b": float("nan")}, "item 'b' is nan"),
        ({"a": 1, "b": None}, "item 'b' is None"),
        (pd.Series({"a": True, "b": None}, dtype="boolean"), "item 'b' is <NA>"),
        (pl.Series([1, None]), "item '1' is None"),
        (np.ma.array([1, 1], mask=[0, 1]), "item '1' is masked"),
        ({"a": 1, "b": 85}, "such as 85 for item 'b'"),
        ([1, float("inf")], "such as inf for item '1'"),
        ([("a", 1), ("a", 0)], "id 'a' appears 2 times"),
        ({1: 1, "1": 0}, "id '1' appears 2 times"),
        (pd.concat([pd.Series(SCORES)] * 2), "appears 2 times"),
        ({object(): 1}, "differs from run to run"),
        (np.ones((5, 3)), "such as their mean"),
        ([(0.5, 0.7), (0.6, 0.7)], "such as their mean"),
        ({"a": [1, 0], "b": [1, 1], "c": [0, 0]}, "item 'a' is [1, 0]"),
        ({"id": IDS, "em": [1, 0]}, "3 ids, but 2 scores"),
        ({"id": IDS, "em": pd.Series(SCORES)[::-1]}, "an index that the ids do not share"),
        ({"id": pd.Series(IDS), "em": pd.Series(SCORES, [1, 2, 3])}, "do not share"),
        ([{"em": 1}, {"f1": 1}], "give each the same keys"),
        (pd.DataFrame({"question": IDS, "em": SCORES}), "ids under 'id'"),
        (pd.DataFrame([[1, 1]], columns=["em", "em"]), "two metrics are called 'em'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_scores_are_refused(returned, says):
    with pytest.raises(Problem) as caught:
        read(returned)
    assert says in str(caught.value)
