import itertools
import json
import subprocess
import sys

import pytest

from pytest_familywise.baselines.file import write_baselines

UPDATE = "--familywise-update-baselines"
MARKER = '@familywise(test="benchmark", at_least="baseline")'
MANY = f"""
@pytest.mark.parametrize("i", range({{count}}))
{MARKER}
def test_it(i):
    {{line}}
    return [1] * 50
"""
ENDINGS = f"""
@pytest.fixture
def bad_teardown():
    yield
    1 / 0
{MARKER}
def test_good(): return [1] * 50
{MARKER}
def test_teardown(bad_teardown): return [1] * 50
{MARKER}
def test_nan(): return [1] * 49 + [np.nan]
@pytest.mark.xfail
{MARKER}
def test_xfail(): return [1] * 50
@familywise(test="benchmark", at_least={{"x": "baseline", "y": 0.9}})
def test_other_metric(): return {{"x": [1] * 50, "y": [0] * 50}}
"""


def means(suite):
    entries = json.loads((suite.path / "familywise-baselines.json").read_text())["baselines"]
    return {
        nodeid.partition("::")[2]: next(iter(entry["metrics"].values()))["mean"]
        for nodeid, entry in entries.items()
    }


def test_only_a_test_that_ends_well_on_its_worker_replaces_its_baseline(suite):
    healthy = ENDINGS.replace("1 / 0", "").replace("np.nan", "1").replace("[0] *", "[1] *")
    suite.write(healthy.replace("[1] *", "[0.95] *").replace("[1]}", "[0.95]}")).run(UPDATE)
    before = means(suite)
    result = suite.write(ENDINGS).run(UPDATE, "-n1")
    assert len(before) == 5 and means(suite) == before | {"test_good": 1}
    assert result.ret == 1 and "score: 0.95 -> 1  50 items" in result.text
    assert "not saved: test_it.py::test_teardown" in result.text and "--runxfail" in result.text


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_a_failed_subtest_keeps_a_baseline_from_being_saved(suite):
    suite.write(f"""
        @pytest.mark.parametrize("end", [pytest.fail, pytest.skip], ids=["fail", "skip"])
        {MARKER}
        def test_it(subtests, end):
            with subtests.test(): end("why")
            return [1] * 50
    """).run(UPDATE)
    assert list(means(suite)) == ["test_it[skip]"]


def test_a_rerun_saves_what_its_last_attempt_measured(suite):
    suite.write(f"""
        scores = [0.75, 0.5]
        @pytest.fixture
        def score():
            yield scores.pop()
            assert not scores
        {MARKER}
        def test_it(score): return [score] * 50
    """).run(UPDATE, "-p", "rerunfailures", "--reruns=1")
    assert means(suite) == {"test_it": 0.75}


def test_a_baseline_that_cannot_be_saved_fails_the_run(suite):
    line = "open('familywise-baselines.json', 'w').close()"
    result = suite.write(MANY.format(count=1, line=line)).run(UPDATE)
    assert result.ret == result.report["exit_code"] == 1
    assert "1 baseline could not be saved" in result.text


def test_a_killed_update_keeps_what_it_finished(suite):
    suite.write(MANY.format(count=5, line="if i == 3: os._exit(9)"))
    assert suite.run(UPDATE, fresh_process=True).ret == 9
    assert list(means(suite)) == ["test_it[0]", "test_it[1]", "test_it[2]"]


def test_slow_saves_are_made_less_often_and_an_interrupt_loses_nothing(suite, monkeypatch):
    saves, ticks = [], itertools.count()

    def slow_save(path, entries):
        saves.append(path)
        write_baselines(path, entries)

    # Each save takes as long as a hundred tests.
    clock = "pytest_familywise.plugin.output.baselines.real_seconds"
    monkeypatch.setattr(clock, lambda: next(ticks) / 100 + len(saves))
    monkeypatch.setattr("pytest_familywise.baselines.file.write_baselines", slow_save)
    suite.write(MANY.format(count=41, line="if i == 40: pytest.exit('stop')")).run(UPDATE)
    assert len(saves) <= 4 and len(means(suite)) == 40


def test_two_updates_at_once_keep_every_entry_and_leave_nothing_behind(suite, monkeypatch):
    meet = "open(f'{i % 2}.ready', 'w').close()\n    while len(glob('*.ready')) < 2: sleep(0.01)"
    imports = "from glob import glob\nfrom time import sleep\n"
    suite.write(imports + MANY.format(count=30, line=meet))
    runs = []
    for half in (0, 1):
        monkeypatch.setenv("TMPDIR", str(suite.pytester.mkdir(f"{half}.tmp")))
        tests = [f"test_it.py::test_it[{i}]" for i in range(half, 30, 2)]
        command = [sys.executable, "-m", "pytest", "-pno:cacheprovider", UPDATE, *tests]
        runs.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))
    try:
        assert [run.wait(120) for run in runs] == [0, 0] and len(means(suite)) == 30
    finally:
        for run in runs:
            run.kill()
    left = {path.name for path in suite.path.iterdir() if path.suffix not in (".ready", ".tmp")}
    assert left == {"familywise-baselines.json", "test_it.py"}
