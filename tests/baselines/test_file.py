import json
import shutil
import subprocess
from pathlib import Path

import pytest

from pytest_familywise.baselines.file import read_baselines, write_baselines
from pytest_familywise.errors import Problem

UPDATE = "--familywise-update-baselines"
# Each was written when its format was new, the second by SUITE over a copy of the first,
# and the third by LOSSES over a copy of the second.
FORMAT_1 = Path(__file__).with_name("baselines_format_1.json").read_text()
FORMAT_2 = Path(__file__).with_name("baselines_format_2.json").read_text()
FORMAT_3 = Path(__file__).with_name("baselines_format_3.json").read_text()
LOSSES = """
@familywise(test="benchmark", at_most="baseline")
def test_losses(): return [np.pi * 10.0 ** (i % 20 - 10) for i in range(40)]
"""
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


@pytest.mark.parametrize("text", [FORMAT_1, FORMAT_2, FORMAT_3], ids=["1", "2", "3"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_stored_file_opens_whole_and_is_written_back_the_same(file, text, encoding):
    file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    write_baselines(file, read_baselines(file, "pytest"))
    assert file.read_text() == text


def test_a_benchmark_joins_a_file_of_format_1_and_leaves_its_entries_alone(suite, file):
    file.write_text(FORMAT_1)
    suite.run(UPDATE).assert_outcomes(passed=2)
    content = json.loads(file.read_text())
    assert content == json.loads(FORMAT_2) and content["format"] == 2
    assert json.loads(FORMAT_1)["baselines"].items() <= content["baselines"].items()


@pytest.mark.parametrize(
    ("text", "source"), [(FORMAT_2, SUITE), (FORMAT_3, SUITE + LOSSES)], ids=["2", "3"]
)
def test_a_stored_file_serves_its_tests(suite, file, text, source):
    file.write_text(text)
    result = suite.write(source).run()
    metrics = [metric for test in result.report["tests"] for metric in test["benchmark"]]
    assert result.ret == 0 and len(metrics) >= 3
    assert {(metric["worse"], metric["better"]) for metric in metrics} == {(0, 0)}


@pytest.mark.parametrize(
    ("old", "new"),
    [('"mean": 0.9,', '"mean": 0.1,'), ('"mean": 0.9,', ""), ('"sd": 0.292764896', '"sd": 0')],
)
def test_what_can_be_derived_is_not_read_back(file, old, new):
    file.write_text(FORMAT_2)
    whole = read_baselines(file, "pytest")
    file.write_text(FORMAT_2.replace(old, new))
    assert old in FORMAT_2 and read_baselines(file, "pytest") == whole


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_can_merge_two_recordings_that_each_flipped_an_item(suite, file):
    source = """
        @familywise(test="benchmark", at_least="baseline")
        def test_it(): return [i % 10 > 0 and i not in {} for i in range(200)]
    """
    versions = []
    for flipped in ([25], [], [155]):
        suite.write(source.format(flipped)).run(UPDATE)
        versions.append(file.rename(file.with_suffix(f".{len(versions)}")))
    merge = subprocess.run(["git", "merge-file", "-p", *versions], capture_output=True, check=True)
    file.write_bytes(merge.stdout)
    assert '"mean": 0.895' in file.read_text()
    (metric,) = suite.write(source.format([25, 155])).run().tests["test_it"]["benchmark"]
    assert (metric["old"], metric["worse"], metric["better"]) == (0.89, 0, 0)
    assert "0.89 -> 0.89 " in suite.run(UPDATE).text and '"mean": 0.89,' in file.read_text()


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('"format"', '\n<<<<<<< HEAD\n"format"', "merge conflict at line 3"),
        ("test_rate", "test_cost", "appears twice"),
        (FORMAT_2, FORMAT_2[:200], "line "),
        (FORMAT_2, "", "line 1"),
        (FORMAT_2, "[]", 'lacks "format"'),
        ('"format": 2', '"format": 4', "needs a newer"),
        ('"mean": 0.905', '"mean": 9', "impossible mean"),
        ('"mean": 0.697', '"mean": 0.999', "impossible sd"),
        ('"power": 0.8', '"power": NaN', "impossible power"),
        ('"trials": ', '"trials": -', "impossible trials"),
        ('"sd"', '"spread"', "must have just the keys"),
        ('"usual"', '"normal"', "must have just the keys"),
        ('"law, 10": 0', '"law, 10": 2', "impossible others"),
        ('"law, 10": 0', '"law, 10": null', "impossible others"),
        ('"law, 10"', '"law, 20"', "appears twice"),
        ('"items": 40', '"items": 2', "impossible items"),
        ('"high": 20.0', '"high": null', "impossible high"),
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
