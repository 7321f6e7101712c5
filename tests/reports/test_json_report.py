"""What the report has gained since the release that tests/released/ pins."""

import json
import math
from pathlib import Path

import pytest

from pytest_familywise.engine.evidence import Evidence
from pytest_familywise.engine.plan import Plan
from pytest_familywise.engine.results import MarkedResult, Run
from pytest_familywise.reports.json_report import json_text, read_run
from pytest_familywise.settings import Settings


@pytest.mark.parametrize("flags", [[], ["-n1"]])
def test_each_failure_has_its_finding_counts_and_replay(suite, flags):
    suite.write("""
    @familywise(dist=stats.norm(), effect=0.1)
    def test_é(n, rng): return rng.normal(1, size=n)
    @familywise(test="rate", rate=0.9, n=40)
    def test_rate(): assert False, "x" * 9000
    @familywise(n=5)
    def test_raises(n): raise KeyError("gone")
    @familywise(test="z", effect=0.3, two_sample=True)
    def test_healthy(n): return 1
    @repeated(times=2, threshold=2)
    def test_repeated(): pytest.fail("two\\nlines")
    """)
    result = suite.run(*flags, "-v")
    assert "FAILED (0/40)" in result.text
    samples, rate, raises, healthy = result.report["tests"]
    assert result.report["complete"] is True
    assert samples["finding"]["headline"] in result.text
    assert sum(row[1] for row in samples["finding"]["series"]) == samples["spent"]
    assert samples["message"] == samples["finding"]["headline"]
    (failure,) = rate["trials"].pop("failures")
    assert rate["trials"] == {"count": 40, "passes": 0, "retries": 0, "skips": 0}
    assert (failure["count"], failure["message"]) == (40, "x" * 4000)
    assert raises["message"] == "KeyError: 'gone'"
    assert (healthy["spent"], healthy["aim"]) == (2 * healthy["planned_n"][0], "Cohen's d of 0.3")
    assert healthy["finding"] is healthy["replay"] is healthy["message"] is None
    (repeated,) = result.report["repeated"]
    assert repeated["failures"][0]["message"] == "two\nlines"
    for test in (samples, rate, raises, repeated):
        assert f"\n  {test['replay']}\n" in result.text


def test_details_and_notes_join_the_entry_as_strict_json():
    plan = Plan("test_a", {"high": math.inf}, 0.05, 0.05, 0.8)
    details = {"search": {"ends": (0, math.inf)}}
    evidence = Evidence(1, ((None, 1),), remark="a", notes=("b",), details=details)
    run = Run(Settings(1), "", [MarkedResult(plan.nodeid, plan, "passed", evidence)])
    (entry,) = json.loads(json_text(run))["tests"]
    assert (entry["spec"], entry["search"]) == ({"high": None}, {"ends": [0, None]})
    assert (entry["remark"], entry["notes"]) == ("a", ["a", "b"])


def test_a_report_of_release_0_3_is_read_whole():
    """That release wrote the file. Written again, it has lost nothing."""
    path = Path(__file__).with_name("report_0_3.json")
    old, new = json.loads(path.read_bytes()), json.loads(json_text(read_run(path)))
    for key in ("tests", "repeated"):
        for old_entry, new_entry in zip(old.pop(key), new.pop(key), strict=True):
            assert {name: new_entry[name] for name in old_entry} == old_entry
    assert new == old


def test_a_run_without_marked_tests_still_writes_it(suite):
    assert suite.write("def test_it(): os.chdir('..')").run().report["tests"] == []


@pytest.mark.parametrize(
    ("last", "flags"), [("pytest.exit('enough', 0)", []), ("1 / 0", ["-x"]), ("1", ["--co"])]
)
def test_a_run_that_stops_early_is_incomplete(suite, last, flags):
    suite.pvalues(1).write(f"def test_a(): {last}\ndef test_b(): pass", "test_z.py")
    assert suite.run(*flags).report["complete"] is False
