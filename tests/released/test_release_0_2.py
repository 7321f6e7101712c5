"""What release 0.2.0 offered still works. That release wrote the reports beside this file."""

import json
from pathlib import Path

import pytest

import pytest_familywise

HERE = Path(__file__).parent
SIZINGS = ["holm", "bonferroni", "sequential"]


def stored_report(sizing):
    return json.loads((HERE / f"report_0_2_{sizing}.json").read_text(encoding="utf-8"))


def assert_holds(new, old, where):
    """Later releases may add keys."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key], f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        assert new == (pytest.approx(old, rel=1e-6) if isinstance(old, float) else old), where


def assert_resized(new, old):
    """The guards of returned samples take a share of the level, and 0.2.0 missed some power."""
    assert old.keys() <= new.keys()
    assert (new["spec"], new["outcome"]) == (old["spec"], old["outcome"])
    # The rare outcomes of poisson(3) have their own cells now.
    low, high = (0.4, 2.7) if old["spec"].get("test") == "chisquare" else (0.5, 1.1)
    for new_n, old_n in zip(new["planned_n"], old["planned_n"], strict=False):
        assert low * old_n <= new_n <= high * old_n


def assert_confirmed(new, old):
    """Under `holm` the first call is as it was, and a second may follow."""
    assert new["planned_n"][:1] == old["planned_n"]
    assert_holds(new["looks"][:1], old["looks"], "looks")
    assert new["lone_power"] >= max((old["lone_power"] or 0) - 1e-3, 0.8)
    assert_holds(new, {key: old[key] for key in ("spec", "level", "outcome")}, old["nodeid"])


@pytest.fixture
def released(suite):
    source = (HERE / "suite_0_2.py").read_text(encoding="utf-8")
    (suite.path / "test_it.py").write_text(source, encoding="utf-8")
    return suite


@pytest.mark.parametrize("sizing", SIZINGS)
def test_sizes_pvalues_and_keys_are_as_released(released, sizing):
    new = released.run("--familywise-alpha=1e-4", f"--familywise-sizing={sizing}").report
    old = stored_report(sizing)
    # Thresholds go by rank, which the p-values of dist= tests change.
    thresholds = [
        sorted(test.pop("threshold") or 0 for test in each["tests"]) for each in (new, old)
    ]
    assert_holds(*thresholds, "thresholds")
    for new_test, old_test in zip(new.pop("tests"), old.pop("tests"), strict=True):
        old_test.pop("adjusted_p")
        if "dist" in old_test["spec"] or old_test["kind"] == "mean":
            assert_resized(new_test, old_test)
        elif old_test["kind"] == "rate" and "effect" in old_test["spec"]:
            # It now decides after each trial, in place of its looks.
            assert new_test["spent"] <= sum(old_test["planned_n"])
            assert_holds(new_test, {key: old_test[key] for key in ("spec", "outcome")}, "rate")
        elif sizing == "holm" and len(new_test["planned_n"]) > 1:
            assert_confirmed(new_test, old_test)
        else:
            assert_holds(new_test, old_test, old_test["nodeid"])
    assert_holds(new, old, "report")


@pytest.mark.parametrize(
    ("arguments", "settings"),
    [
        (["--holm-alpha=0.01", "--power", "0.9"], {"alpha": 0.01, "power": 0.9}),
        (["--familywise-alpha=0.01", "--familywise-power=0.9"], {"alpha": 0.01, "power": 0.9}),
        (["--familywise-runs=2", "--familywise-seed=7"], {"runs": 2, "seed": 7}),
        (["--familywise-calibrate=2", "--familywise-plots=plots"], {"calibrate": 2}),
        (["--familywise-n=9", "--familywise-only=test_it.py::test_0"], {}),
        (["-ofamilywise_alpha=0.01", "-ofamilywise_power=0.9"], {"alpha": 0.01, "power": 0.9}),
        (["-ofamilywise_runs=2", "-ofamilywise_seed=7"], {"runs": 2, "seed": 7}),
        (["-ofamilywise_sizing=sequential", "-ofamilywise_max_n=9"], {"sizing": "sequential"}),
    ],
)
def test_flags_and_ini_keys(suite, arguments, settings):
    result = suite.pvalues(1).run("-Werror", *arguments, seed=None)
    assert result.outcomes == ["passed"]
    assert settings.items() <= result.report["settings"].items()


def test_public_names():
    names = ["PValueReporter", "check", "familywise", "record"]
    assert pytest_familywise.__all__ == names
