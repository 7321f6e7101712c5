import json
import shlex
from pathlib import Path

import pytest

UPDATE = "--familywise-update-baselines"
SUITE = """
DROP = float(os.environ.get("DROP", 0))
@familywise(test="rate", rate="baseline", effect=0.2)
def test_rate(rng): assert rng.random() < 0.9 - DROP
@familywise(test="score", at_least="baseline", effect=0.2)
def test_score(rng): return rng.uniform(0.6, 0.8) - DROP
@familywise(test="score", at_most="baseline", bounds=(1, 11), effect=2)
def test_cost(rng): return rng.uniform(2, 4) + 10 * DROP
"""
# Written by SUITE, when the format was new.
FORMAT_1 = Path(__file__).with_name("baselines_format_1.json").read_text()


@pytest.fixture
def file(suite):
    path = suite.write(SUITE).path / "familywise-baselines.json"
    path.write_text(FORMAT_1)
    return path


def baselines(file):
    entries = json.loads(file.read_text())["baselines"]
    return {nodeid.partition("::")[2]: entry for nodeid, entry in entries.items()}


def run_command_in(suite, text):
    command = next(line for line in text.splitlines() if UPDATE in line).rpartition(": ")[2]
    words = shlex.split(command)
    return suite.run(*words[words.index("pytest") + 1 :])


def test_an_update_measures_and_shows_each_value(suite, file):
    file.unlink()
    result = suite.run(UPDATE)
    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines(["*rate: none -> 0.[89]* trials  test_it.py::test_rate"])
    means = {name: entry["mean"] for name, entry in baselines(file).items()}
    assert means == pytest.approx({"test_cost": 3, "test_rate": 0.9, "test_score": 0.7}, rel=0.04)
    suite.run("--familywise-alpha=1e-9").assert_outcomes(passed=3)


@pytest.mark.parametrize("sizing", ["holm", "sequential"])
def test_a_drop_is_caught(suite, file, monkeypatch, sizing):
    monkeypatch.setenv("DROP", "0.4")
    result = suite.run(f"--familywise-sizing={sizing}")
    result.assert_outcomes(failed=3)
    assert "the baseline is 0.9" in result.text and file.read_text() == FORMAT_1


def test_updating_some_tests_keeps_the_others(suite, file, monkeypatch):
    before = baselines(file)
    monkeypatch.setenv("DROP", "0.1")
    result = suite.run(UPDATE, "-k", "score")
    after = baselines(file)
    assert (
        f"{before.pop('test_score')['mean']:.4g} -> {after.pop('test_score')['mean']:.4g}"
        in result.text
    )
    assert after == before


@pytest.mark.parametrize(
    ("body", "says"), [("return 0.1", "no baseline was recorded"), ("1 / 0", "ZeroDivisionError")]
)
def test_a_failed_recording_keeps_the_old_value(suite, file, body, says):
    suite.write(SUITE.replace("return rng.uniform(0.6, 0.8) - DROP", body))
    result = suite.run(UPDATE, "-k", "score")
    assert result.ret == 1 and says in result.text and file.read_text() == FORMAT_1


@pytest.mark.parametrize(
    ("old", "new", "flags", "says"),
    [
        ("test_cost", "test_price", [], "has no baseline"),
        ("(1, 11)", "(0, 11)", [], "other bounds, (1, 11)"),
        ("effect=2", "effect=1.5", [], "a coarser effect, 2"),
        ("effect=2", "effect=2, power=0.9", [], "a lower power, 0.8"),
        ("at_least", "at_most", [], "at_least=, not at_most="),
        ("", "", ["-kscore", "--familywise-power=0.9"], "a lower power"),
        ("", "", ["-kscore", "--familywise-alpha=1e-40"], "too few trials for level 1e-40"),
    ],
)
def test_a_baseline_that_does_not_fit_gives_the_command(suite, file, old, new, flags, says):
    result = suite.write(SUITE.replace(old, new)).run(*flags)
    assert result.ret == pytest.ExitCode.USAGE_ERROR and says in result.text
    run_command_in(suite, result.text).assert_outcomes(passed=1)
    assert suite.run(*flags).ret == 0


def test_a_larger_effect_or_a_lower_power_needs_no_new_recording(suite, file):
    suite.write(SUITE.replace("effect=2", "effect=3, power=0.5")).run().assert_outcomes(passed=3)


def test_a_deep_run_scales_an_effect_only_as_far_as_its_baseline_allows(suite, file):
    result = suite.write(SUITE.replace("effect=2", "effect=4")).run("--familywise-effect-scale=0.5")
    assert result.ret == 0 and [test["effect"] for test in result.report["tests"]] == [0.2, 0.2, 2]
    result.stdout.fnmatch_lines(["*test_rate *1 more*its baseline is too coarse"])


def test_an_xdist_group_is_no_part_of_the_name(suite, file):
    suite.write(SUITE.replace("@familywise", "@pytest.mark.xdist_group('a')\n@familywise"))
    suite.run("-n1", "--dist=loadgroup").assert_outcomes(passed=3)


def test_the_path_is_an_ini_key_and_the_folder_does_not_matter(suite, monkeypatch):
    suite.pytester.makeini("[pytest]\nfamilywise_baselines = data/known.json")
    suite.write(SUITE, "tests/test_it.py")
    monkeypatch.chdir(suite.path / "tests")
    run_command_in(suite, suite.run("-kcost").text).assert_outcomes(passed=1)
    assert list(baselines(suite.path / "data/known.json")) == ["test_cost"]
    monkeypatch.chdir(suite.path)
    assert suite.run("-kcost").ret == 0


def test_a_recording_that_raised_can_be_replayed(suite):
    suite.write(SUITE.replace("assert rng.random() < 0.9 - DROP", "1 / (rng.random() < 0.9)"))
    lines = suite.run(UPDATE, "-krate").outlines
    words = shlex.split(next(line for line in lines if "--familywise-seed=" in line))
    assert "ZeroDivisionError" in suite.run(*words[words.index("pytest") + 1 :]).text


def test_an_update_for_coarser_effects_is_refused(suite, file):
    assert suite.run(UPDATE, "--familywise-effect-scale=2").ret == pytest.ExitCode.USAGE_ERROR


def test_the_order_within_a_batch_has_no_say_in_a_recording_or_against_it(suite, monkeypatch):
    suite.write("""
    @familywise(test="rate", rate="baseline", effect=0.1, batch=500)
    def test_it(n, rng):
        return np.sort(rng.random(n) < float(os.environ["RATE"]))[::int(os.environ["BY"])]
    """)
    recordings = []
    for direction in ("1", "-1"):
        monkeypatch.setenv("BY", direction)
        monkeypatch.setenv("RATE", "0.8")
        assert suite.run(UPDATE).ret == suite.run().ret == 0
        recordings.append(baselines(suite.path / "familywise-baselines.json"))
        monkeypatch.setenv("RATE", "0.6")
        assert suite.run().ret == 1
    assert recordings[0] == recordings[1]


def test_an_old_recording_that_is_too_short_for_the_strict_level_keeps_holms_verdict(suite, file):
    """Release 0.4.0 recorded this for a test that never failed."""
    entry = {"argument": "rate", "mean": 1.0, "sd": 0.0, "trials": 43233, "low": 0.0, "high": 1.0}
    entries = {"test_it.py::test_it": {**entry, "effect": 0.001, "power": 0.8}}
    file.write_text(json.dumps({"format": 1, "baselines": entries}))
    source = """
    @familywise(test="rate", rate="baseline", effect=0.001, batch=100)
    def test_it(n, rng): return rng.random(n) < {}
    """
    healthy = suite.write(source.format(1)).run()
    assert healthy.ret == 0 and "record it again" in healthy.text
    assert suite.write(source.format(0.99)).run().ret == 1


def test_batches_record_and_use_a_baseline_and_a_bad_one_leaves_it_alone(suite, monkeypatch):
    suite.write("""
    @familywise(test="score", at_least="baseline", effect=0.2, batch=50)
    def test_it(n, rng): return rng.uniform(0.6, 0.8, n) - float(os.environ.get("DROP", 0))
    """)
    assert suite.run(UPDATE).ret == suite.run().ret == 0
    file = suite.path / "familywise-baselines.json"
    recorded = baselines(file)
    assert recorded["test_it"]["mean"] == pytest.approx(0.7, abs=0.02)
    for drop, flags, says in [
        ("0.4", [], "the baseline is 0."),
        ("nan", [UPDATE], "are NaN"),
        ("-1", [UPDATE], "outside bounds"),
    ]:
        monkeypatch.setenv("DROP", drop)
        result = suite.run(*flags)
        assert result.ret == 1 and says in result.text and baselines(file) == recorded
