"""`python -m pytest_familywise merge`"""

import contextlib
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_familywise.__main__ import main

# The two reports, which are made only once.
_GREEN = {}


def merge(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        code = main(["merge", *map(str, arguments)])
    return code, output.getvalue()


@pytest.fixture
def reports(suite):
    """Two green runs of two that were declared, equal in all but their ids."""
    for name in "ab":
        path = suite.path / f"{name}.json"
        if name not in _GREEN:
            suite.pvalues(0.5, 0.5).run("--familywise-runs=2", f"--familywise-json={path}")
            _GREEN[name] = path.read_bytes()
        path.write_bytes(_GREEN[name])
    return suite


def test_green_runs_in_the_declared_number_pass(reports):
    code, text = merge("a.json", "b.json", "--markdown=out/summary.md")
    assert code == 0 and "share a budget of alpha=0.05" in text
    assert "fails in at most 1 in 1,000,000 runs" in text
    assert "## familywise: passed" in Path("out/summary.md").read_text()


def test_the_table_shows_which_test_failed_in_which_run(reports):
    reports.pvalues(0.5, 0).run("--familywise-runs=2", "--familywise-json=b.json")
    command = "-m", "pytest_familywise", "merge", "a.json", "b.json", "--markdown=summary.md"
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    code, text = result.returncode, result.stdout
    assert code == 1
    assert "  run 1   run 2   test\n  passed  FAILED  test_it.py::test_1\n" in text
    assert "` test_it.py::test_1 ` failed in run 2" in Path("summary.md").read_text()


def edited(entry=None, **changes):
    def edit(path):
        report = json.loads(path.read_text())
        report["tests"][0].update(entry or {})
        settings = report["settings"] | changes.pop("settings", {})
        path.write_text(json.dumps(report | changes | {"settings": settings}))

    return edit


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (Path.unlink, "b.json is missing"),
        (lambda path: shutil.copy("a.json", path), "b.json is given twice"),
        (lambda path: path.write_text(""), "b.json is damaged"),
        (lambda path: path.write_text(path.read_text()[:-9]), "b.json is damaged"),
        (lambda path: path.write_text("[]"), "b.json is damaged"),
        (lambda path: path.write_bytes(b"\xff\xfe\xfd"), "b.json is damaged"),
        (edited(tests=[{}]), "b.json is damaged"),
        (edited({"outcome": "failed", "finding": {"series": [[]]}}), "b.json is damaged"),
        (edited({"aim": 3}), "b.json is damaged"),
        (edited({"rejected": True}), "FAILED (exit code 0)"),
        (edited(tests={}), "b.json is damaged"),
        (edited(exit_code=False), "b.json is damaged"),
        (edited(format=2), "b.json has the newer format 2"),
        (edited(complete=False), "INCOMPLETE"),
        (edited(exit_code=None), "INCOMPLETE"),
        (edited(exit_code=1), "FAILED (exit code 1)"),
        (edited(settings={"runs": 1}), "b.json declared --familywise-runs=1, not 2"),
        (edited(settings={"alpha": 0.01}), "do not share one alpha"),
    ],
)
def test_a_bad_report_is_named(reports, spoil, says):
    spoil(Path("b.json"))
    code, text = merge("a.json", "b.json")
    assert code == 1 and says in text


def test_too_few_reports_or_one_given_twice_fail(reports):
    assert merge("a.json")[0] == 1 and "1 report missing" in merge("a.json")[1]
    assert merge("a.json", "./a.json")[0] == 1


@pytest.mark.parametrize("sizing", ["holm", "bonferroni", "sequential"])
def test_reports_of_release_0_2_are_read(tmp_path, sizing):
    stored = Path(__file__).parent / "released" / f"report_0_2_{sizing}.json"
    code, text = merge(stored, "--markdown", tmp_path / "summary.md")
    assert code == 1 and "FAILED  test_it.py::test_wilson_unproved" in text and "error" not in text
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert "p-value  2e-12 <= " in summary and "an effect of 0.3" in summary
    report = json.loads(stored.read_text(encoding="utf-8")) | {"exit_code": 0}
    # That release could write exit code 0 beside a rejection.
    (tmp_path / "forged.json").write_text(json.dumps(report))
    assert merge(tmp_path / "forged.json")[0] == 1
    for key in ("tests", "repeated"):
        report[key] = [test for test in report[key] if test["outcome"] != "failed"]
    (tmp_path / "green.json").write_text(json.dumps(report))
    assert merge(tmp_path / "green.json")[0] == 0


def test_a_copy_that_was_reformatted_is_still_a_copy(reports):
    Path("b.json").write_text(json.dumps(json.loads(Path("a.json").read_text()), indent=4))
    assert "b.json is given twice" in merge("a.json", "b.json")[1]


def test_a_report_of_release_0_3_is_summarised(tmp_path):
    stored = Path(__file__).parent / "reports/report_0_3.json"
    code, text = merge(stored, "--markdown", tmp_path / "summary.md")
    assert code == 1 and "FAILED  test_it.py::test_unproved" in text and "error" not in text
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert "3 passed, 4 failed, 1 ` skipped `" in summary
    for words in ("too few|too many", "40 x test_it.py", "KeyError: 'gone'", "gave 200 p-values"):
        assert words in summary
