import json
import re
import shlex
import shutil
from collections import Counter, namedtuple
from dataclasses import make_dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.errors import Problem
from tests.benchmark.snapshots import AWKWARD, null_pvalues
from tests.recordings import live, record

UPDATE = "--familywise-update-baselines"
MODEL = """
    def run(rng):
        sheep = rng.poisson(50 + {shift} * (np.arange(8) > 4))
        return {{"peak": sheep.max(), "died": None, "sheep": sheep, {more}}}

    @familywise(dist="baseline", n=100)
    @pytest.mark.parametrize("case", ["a", "b"])
    def test_it(n, seed, case):
        rng = np.random.default_rng(seed)
        {line}
        return [run(rng) for _ in range(n)]
"""


def model(suite, shift=0, more="", line=""):
    return suite.write(MODEL.format(shift=shift, more=more, line=line))


def recordings(suite):
    folder = suite.path / "familywise-baselines-recordings"
    return [path.read_bytes() for path in sorted(folder.iterdir())]


def command_in(text, opening):
    words = shlex.split(text.partition(opening)[2].strip().splitlines()[0])
    return words[words.index("pytest") + 1 :]


@pytest.mark.parametrize("flags", [[], ["-n2"]])
def test_record_pass_fail_and_record_one_again(suite, flags):
    result = model(suite).run(UPDATE, *flags)
    assert result.ret == 0 and result.text.count("wrote 800 runs to") == 2
    assert "checksum" not in json.dumps(result.report)
    before = recordings(suite)
    model(suite, line="rng.random(3)").run(*flags).assert_outcomes(passed=2)

    result = model(suite, shift=10).run("--familywise-markdown=summary.md", *flags)
    result.assert_outcomes(failed=2)
    expected = [
        "2 of 3 outputs moved; most of all, * rose from * to *",
        "  output * recorded  now * change",
        "  sheep, step ? * +1.* sd  3 steps moved, from 5 to 7",
        "  800 runs recorded, and 100 now",
        "If the change is meant, record again:",
    ]
    result.stdout.fnmatch_lines(expected)
    pytest.LineMatcher((suite.path / "summary.md").read_text().splitlines()).fnmatch_lines(expected)
    table = result.tests["test_it[a]"]["finding"]["table"]
    assert sorted(row[0][:5] for row in table) == ["outpu", "peak", "sheep"]
    assert recordings(suite) == before

    suite.run(*command_in(result.text, "record again:")).assert_outcomes(passed=1)
    assert sum(map(bytes.__eq__, recordings(suite), before)) == 1
    suite.run().assert_outcomes(passed=1, failed=1)


def test_a_missing_recording_and_new_outputs_give_the_command(suite):
    result = model(suite).run("-k", "[a]")
    assert result.ret != 0 and "it has no recording at" in result.text
    suite.run(*command_in(result.text, "record one with:")).assert_outcomes(passed=1)
    result = model(suite, more="'grass': 1").run("-k", "[a]")
    result.assert_outcomes(failed=1, deselected=1)
    assert "outputs were added or removed: a run now has 'grass'" in result.text
    suite.run(*command_in(result.text, "record again with:")).assert_outcomes(passed=1)
    assert suite.run("-k", "[a]").ret == 0


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("assert len(calls := globals().setdefault('calls', [])) < 5; calls += [1]", "Assertion"),
        ("pytest.exit('stop')", "stop"),
        ("rng = np.random.default_rng(0)", "all 8 calls of the test gave the very same runs"),
        ("return np.repeat(rng.random(n // 2), 2)", "each comes twice in a row"),
        ("return [{seed: 1}] * n", "a later call has"),
    ],
)
def test_an_update_that_goes_wrong_keeps_the_old_recordings(suite, line, says):
    model(suite).run(UPDATE)
    before = recordings(suite)
    result = model(suite, line=line).run(UPDATE, seed=2)
    assert result.ret != 0 and says in result.text and recordings(suite) == before


def test_a_recording_that_cannot_be_saved_fails_the_run(suite):
    result = model(suite, line="open('familywise-baselines-recordings', 'w').close()").run(UPDATE)
    assert result.ret == 1 and "a recording could not be saved to" in result.text


@pytest.mark.parametrize("flags", [[], [UPDATE]])
def test_a_damaged_recording_stops_the_run_and_stays(suite, flags):
    model(suite).run(UPDATE)
    path = min(suite.path.glob("*-recordings/*"))
    path.write_text("{")
    result = suite.run(*flags)
    assert result.ret != 0 and f"{path.name} is damaged" in result.text and path.read_text() == "{"


def test_recording_shows_progress(suite, monkeypatch, capfd):
    monkeypatch.setattr("pytest_familywise.plugin.output.progress.LIVE_PAUSE", 0)
    monkeypatch.setattr("pytest_familywise.plugin.output.progress.LINE_PAUSE", 0)
    result = model(suite).run(UPDATE)
    assert "5/8 calls" in result.text + capfd.readouterr().out


@pytest.mark.parametrize(
    ("marker", "says"),
    [
        ("n=100, over={'x': (0, 1)}", 'over= does not go with dist="baseline"'),
        ("n=100, test='ks'", "remove test="),
        ("", "no size: give effect="),
    ],
)
def test_markers_that_are_refused(suite, marker, says):
    result = suite.write(f"@familywise(dist='baseline', {marker})\ndef test_it(n, x=0): ...").run(
        UPDATE
    )
    assert result.ret != 0 and says in result.text


@pytest.mark.parametrize(
    ("runs", "headline"),
    [
        (lambda n, rng, bad: rng.normal(2 * bad, size=n), "the value rose"),
        (lambda n, rng, bad: rng.random(n) < 0.2 + 0.6 * bad, "% True to"),
        (lambda n, rng, bad: rng.choice(list("ab" if bad else "a"), n), "from 100% 'a' to"),
        (lambda n, rng, bad: rng.normal([0, 2 * bad], size=(n, 2)), "column 1 rose"),
        (lambda n, rng, bad: [[0] * k for k in rng.poisson(3 + 4 * bad, n)], "length rose"),
        (lambda n, rng, bad: Counter(rng.poisson(3 + 4 * bad, n)), "the value rose"),
    ],
    ids=["numbers", "bools", "labels", "rows", "series", "counts"],
)
def test_runs_that_are_no_records(tmp_path, runs, headline):
    record(tmp_path, lambda n, rng: runs(n, rng, 0), n=80)
    run = live(tmp_path, n=80)
    assert not run.rejects({0: lambda n, rng: runs(n, rng, 0)})
    found = run.evidence(0, lambda n, rng: runs(n, rng, 1))
    assert found.pvalue < 1e-6 and headline in found.finding["headline"]


@pytest.mark.parametrize(
    ("returned", "says"),
    [
        ([0.5] * 79 + [np.nan], "1 of 80 runs are NaN"),
        ([{"x": 1}] * 79, "returned 79 runs; return at least n=80"),
        ({"sheep": 400, "wolves": 30}, "return a list with a dict for each run"),
    ],
)
def test_unusable_runs(tmp_path, returned, says):
    with pytest.raises(Problem, match=says):
        record(tmp_path, lambda n, rng: returned, n=80)


def test_an_effect_is_caught_with_the_stated_power_in_a_larger_family(tmp_path):
    def runs(n, rng, gap=0):
        # The middle of the CDF moves, and the rank sum stays as it is.
        x = rng.random(n)
        x = np.interp(x, [0, 0.25, 0.75, 1], [0, 0.25 + gap, 0.75 - gap, 1])
        return {"x": x, "y": rng.random(n)}

    record(tmp_path, runs, effect=0.2)
    run = live(tmp_path, size=50, effect=0.2)
    assert len(run.plans[0].sizes) == 1
    assert run.rejections(lambda n, rng: runs(n, rng, 0.2), 40) >= 32


def test_a_recording_that_is_too_small_is_refused_but_survives_an_effect_scale(tmp_path):
    record(tmp_path, lambda n, rng: rng.random(n), effect=0.3)
    (usual,) = live(tmp_path, effect=0.3).plans
    (scaled,) = live(tmp_path, effect=0.3, settings={"effect_scale": 0.1}).plans
    assert scaled.sizes == usual.sizes and "too small for a finer effect" in scaled.notes[0]
    for marker in ({"effect": 0.03}, {"n": 100_000}):
        with pytest.raises(Problem, match="runs, too few for this"):
            live(tmp_path, **marker)


def test_one_call_convicts_only_at_one_in_a_million(tmp_path):
    record(tmp_path, lambda n, rng: rng.normal(size=n), n=100)
    run = live(tmp_path, n=100)
    found = [run.evidence(0, lambda n, rng: rng.normal(0.65, size=n)) for _ in range(20)]
    raw = np.array([each.looks[-1][1] for each in found])
    assert ((raw > 1e-6) & (raw < 0.01)).any() and (raw <= 1e-6).any()
    assert [each.pvalue < 1 for each in found] == list(raw <= 1e-6)
    assert {each.calls for each in found} == {1}


@pytest.mark.parametrize("name", AWKWARD)
def test_false_alarms_stay_within_the_level(name):
    alarms = np.sum(null_pvalues(AWKWARD[name], 480, 60, trials=80) <= 0.1)
    assert alarms <= stats.binom.isf(0.05, 80, 0.1)


@pytest.fixture
def example(suite):
    docs = Path(__file__).parents[2] / "docs"
    folder = "familywise-baselines-recordings"
    shutil.copytree(docs / "examples" / folder, suite.path / folder)
    source = (docs / "examples/test_epidemic.py").read_text(encoding="utf-8")
    page = (docs / "snapshots.md").read_text(encoding="utf-8")
    return source, re.findall(r"^```\w+\n(.*?)^```", page, re.M | re.S)


def test_the_manual_shows_the_example_and_its_real_failure(suite, example):
    source, (test, failure, _) = example
    assert test.partition("  #")[0] in source
    result = suite.write(source.replace("0.3,", "0.33,"), "test_epidemic.py").run()
    result.assert_outcomes(failed=1)
    # The numbers depend on NumPy's streams, which a release may change.
    assert failure in result.text or not np.__version__.startswith("2.4.")


def test_the_joblib_recipe_passes_against_the_examples_recording(suite, example, monkeypatch):
    source, (*_, recipe) = example
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    suite.write(f"{source}\n{recipe}", "test_epidemic.py")
    suite.run(fresh_process=True).assert_outcomes(passed=1)


def diverging(rng, chance):
    return np.where((np.arange(20) >= 5) & (rng.random() < chance), np.nan, rng.normal(size=20))


TUPLE, CLASS = namedtuple("Run", "peak"), make_dataclass("Run", ["peak"], frozen=True)


@pytest.mark.parametrize(
    ("run", "headline"),
    [
        (lambda rng, bad: {"s": diverging(rng, 0.1 * bad)}, "^s, missing values rose from 0 to"),
        (lambda rng, bad: {"s": None if bad else [rng.random(), 1]}, "0% missing to 100% missing"),
        (lambda rng, bad: {"s": [1, 2] if bad else None, "x": 1}, "100% missing to 0% missing"),
        (
            lambda rng, bad: {"x": "never" if rng.random() < 0.2 else rng.normal(-50 + 2 * bad)},
            r"^x went from [\d.]+% up to -4[89]\.",
        ),
        (
            lambda rng, bad: {"x": 2**70 + int(rng.integers(1000)) + 500 * bad},
            r"^x went from [\d.]+% up to 1180591620717411",
        ),
        (lambda rng, bad: TUPLE(rng.normal(2 * bad)), "^peak rose"),
        (lambda rng, bad: CLASS(rng.normal(2 * bad)), "^peak rose"),
    ],
    ids=["NaN steps", "to None", "from None", "mixed", "huge", "named tuple", "dataclass"],
)
def test_a_failure_names_the_output_and_its_own_values(tmp_path, run, headline):
    record(tmp_path, lambda n, rng: [run(rng, 0) for _ in range(n)], n=200)
    found = live(tmp_path, n=200).evidence(0, lambda n, rng: [run(rng, 1) for _ in range(n)])
    assert found.pvalue < 1e-6 and re.search(headline, found.finding["headline"])


@pytest.mark.parametrize(
    ("runs", "says"),
    [
        (lambda n, rng: [None] * n, "every value is None or NaN"),
        (lambda n, rng: [{"s": [np.nan] * 3}] * n, "every value is None or NaN"),
        (lambda n, rng: [rng.random()] * n, "same in all runs of a call"),
        (lambda n, rng: {"x": rng.random(n), "y": [rng.random()] * n}, "'y' is the same in all"),
        (lambda n, rng: [{"id": str(x)} for x in rng.random(n)], "'id' .* leave that field out"),
        (lambda n, rng: [None, *[{"x": 1}] * n], "number 0 is None; give each the same keys"),
    ],
)
def test_runs_that_could_never_fail_or_never_pass_are_not_recorded(tmp_path, runs, says):
    with pytest.raises(Problem, match=says):
        record(tmp_path, runs, n=80)
