import enum
import json
from pathlib import Path

import numpy as np
import pytest

from pytest_familywise.baselines.file import Place
from pytest_familywise.baselines.recordings import read_recording, recording_path, recording_text
from pytest_familywise.data.records import read_records
from pytest_familywise.errors import Problem

FORMAT_1 = Path(__file__).with_name("recording_format_1.json")
PLACE = Place("test_it.py::test_it", "pytest --again")
State = enum.Enum("State", "ON OFF")
CELLS = {
    "count": [3, 2**70, -1],
    "size": [0.1, np.nan, -np.inf],
    "narrow": np.array([0.1, 2, 3], ">f4"),
    "won": [True, None, False],
    "state": [State.ON, "d\u00e9j\u00e0\n", None],
    "path": [[1, 2], None, []],
    "trace": [[0.5], [1.5, None], [2.5]],
}


def test_format_1_opens_whole():
    fields = read_recording(FORMAT_1, PLACE).fields
    expected = {
        **CELLS,
        "state": ["ON", *CELLS["state"][1:]],
        "path": [1, 2],
        "trace": [0.5, 1.5, np.nan, 2.5],
    }
    np.testing.assert_equal({name: each.values for name, each in fields.items()}, expected)
    assert fields["narrow"].values.dtype == np.float32
    assert fields["path"].lengths.tolist() == [2, -1, 0]
    assert fields["trace"].lengths.tolist() == [1, 2, 1]


def test_every_platform_writes_the_same_text():
    with np.errstate(invalid="ignore"):
        text = recording_text(PLACE.nodeid, read_records(CELLS, "runs"))
    assert text == FORMAT_1.read_text(encoding="ascii")


def test_a_large_recording_is_small_and_its_summary_comes_first():
    columns = np.random.default_rng(0).normal(60, 10, size=(30, 2400))
    text = recording_text("", read_records({f"x{i}": x for i, x in enumerate(columns)}, "runs"))
    assert len(text) < 800_000
    assert text.splitlines()[5].startswith(f'    "x0": "mean {columns[0].mean():.4g}, sd ')


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-30],
        lambda text: "",
        lambda text: "[]",
        lambda text: f"<<<<<<< HEAD\n{text}",
        lambda text: text.replace("[3,", "[4,"),
        lambda text: text.replace('"format": 1', '"format": null'),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, damage):
    path = tmp_path / "it.json"
    path.write_text(damage(FORMAT_1.read_text()))
    with pytest.raises(Problem, match=r"it\.json is damaged.*pytest --again"):
        read_recording(path, PLACE)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "it.json").write_text('{"format": 2}')
    with pytest.raises(Problem, match="needs a newer pytest-familywise"):
        read_recording(tmp_path / "it.json", PLACE)


def test_layout_line_ends_and_the_summary_do_not_matter(tmp_path):
    content = {**json.loads(FORMAT_1.read_text()), "summary": "stale", "runs": 99}
    (tmp_path / "it.json").write_text(json.dumps(content, indent=1), "utf-8-sig", newline="\r\n")
    assert read_recording(tmp_path / "it.json", PLACE).size == 3


def test_what_json_cannot_hold_is_refused():
    with pytest.raises(Problem, match="'x' holds b'a', which a recording cannot keep"):
        recording_text("", read_records({"x": [b"a"]}, "runs"))


def test_each_test_has_a_safe_name_of_its_own_even_where_case_is_ignored():
    nodeids = ["t.py::t[a]", "t.py::t[A]", "t.py::t[../a]", "t.py::t[" + "a" * 999]
    paths = [recording_path(Path("b.json"), nodeid) for nodeid in nodeids]
    assert len({path.name.lower() for path in paths}) == 4
    assert all(path.parent == Path("b-recordings") and len(path.name) < 120 for path in paths)
