import json
from pathlib import Path

import pytest

from pytest_familywise.baselines.file import BaselinesFile, read_baselines
from pytest_familywise.errors import Problem

UPDATE = "--familywise-update-baselines"
# Each was written when its format was new, the second by SUITE over a copy of the first.
FORMAT_1 = Path(__file__).with_name("baselines_format_1.json").read_text()
FORMAT_2 = Path(__file__).with_name("baselines_format_2.json").read_text()
SUITE = """
@familywise(test="benchmark", at_least="baseline")
def test_answers(): return {("law", i): i % 10 > 0 for i in range(40)}
@familywise(test="benchmark", at_least="baseline", at_most={"cost": "baseline"},
            bounds={"cost": (0, 20)})
def test_both(): return {"f1": [1.0] * 37 + [1 / 3, 0.5, 0], "cost": [2] * 39 + [np.pi]}
"""


@pytest.fixture
def file(suite):
    return suite.write(SUITE).path / "familywise-baselines.json"


@pytest.mark.parametrize("text", [FORMAT_1, FORMAT_2], ids=["1", "2"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_stored_file_opens_whole_and_is_written_back_the_same(file, text, encoding):
    file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    stored = BaselinesFile(file, "pytest")
    stored.reload()
    stored.save({})
    assert file.read_text() == text


def test_a_benchmark_joins_a_file_of_format_1_and_leaves_its_entries_alone(suite, file):
    file.write_text(FORMAT_1)
    suite.run(UPDATE).assert_outcomes(passed=2)
    content = json.loads(file.read_text())
    assert content == json.loads(FORMAT_2) and content["format"] == 2
    assert json.loads(FORMAT_1)["baselines"].items() <= content["baselines"].items()


def test_a_file_of_format_2_serves_its_tests(suite, file):
    file.write_text(FORMAT_2)
    result = suite.run()
    result.assert_outcomes(passed=2)
    metrics = [metric for test in result.report["tests"] for metric in test["benchmark"]]
    assert [(metric["worse"], metric["better"]) for metric in metrics] == [(0, 0)] * 3


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('"format"', '\n<<<<<<< HEAD\n"format"', "merge conflict at line 3"),
        ("test_rate", "test_cost", "appears twice"),
        (FORMAT_2, FORMAT_2[:200], "line "),
        (FORMAT_2, "", "line 1"),
        (FORMAT_2, "[]", 'lacks "format"'),
        ('"format": 2', '"format": 3', "needs a newer"),
        ('"mean": 0.905', '"mean": 9', "impossible mean"),
        ('"mean": 0.905', '"mean": 0.999', "impossible sd"),
        ('"power": 0.8', '"power": NaN', "impossible power"),
        ('"trials": ', '"trials": -', "impossible trials"),
        ('"sd"', '"spread"', "must have just the keys"),
        ('"usual"', '"normal"', "must have just the keys"),
        ('"law, 10": 0,', "", "impossible mean"),
        ('"law, 10": 0', '"law, 10": 2', "impossible others"),
        ('"law, 10": 0', '"law, 10": null', "impossible others"),
        ('"law, 10"', '"law, 20"', "appears twice"),
        ('"items": 40', '"items": 2', "impossible items"),
        ('"mean": 0.9,', '"mean": Infinity,', "impossible mean"),
    ],
    ids=lambda text: text[:12],
)
def test_a_damaged_file_is_refused(file, old, new, says):
    file.write_text(FORMAT_2.replace(old, new))
    with pytest.raises(Problem, match=says):
        read_baselines(file, "pytest")


@pytest.mark.parametrize("flags", [[], [UPDATE]])
def test_a_damaged_file_stops_the_run_and_is_never_overwritten(suite, file, flags):
    file.write_text(FORMAT_2[:200])
    result = suite.run(*flags)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert UPDATE in result.text and file.read_text() == FORMAT_2[:200]


def test_an_entry_of_the_other_sort_is_refused(suite, file):
    file.write_text(FORMAT_2)
    result = suite.write("""
        @familywise(test="benchmark", at_least="baseline")
        def test_score(): ...
        @familywise(test="score", at_least="baseline", effect=0.2)
        def test_answers(): ...
    """).run()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "for a test of trials" in result.text and 'for test="benchmark"' in result.text
