"""A run that is refused leaves no older report to pass for its own."""

import json
import os
from pathlib import Path

import pytest

from pytest_familywise.__main__ import main

JSON = "--familywise-json=old.json"


@pytest.fixture
def green(suite):
    suite.pvalues(1).run(JSON)
    assert main(["merge", "old.json"]) == 0
    return suite


def assert_void(result):
    assert result.ret != 0
    assert json.loads(Path("old.json").read_text())["complete"] is False
    assert main(["merge", "old.json"]) == 1


@pytest.mark.parametrize(
    "flag",
    [
        "--familywise-alpha=abc",
        "--familywise-alpha=2",
        "--familywise-runs=",
        "--familywise-seed",
        "--power=abc",
        "--unknown",
        "-pabsent_plugin",
        "-orequired_plugins=absent",
        "-ofamilywise_runs=x",
        "absent_file.py",
        "--familywise-markdown=.",
    ],
)
def test_a_refused_argument(green, flag):
    assert_void(green.pytester.runpytest(JSON, flag))


@pytest.mark.parametrize("source", ["two words", "environment", "addopts", "file", "pytest.main"])
def test_wherever_the_path_comes_from(green, monkeypatch, source):
    words, plugins = ["--familywise-alpha=abc"], []
    if source == "environment":
        monkeypatch.setenv("PYTEST_ADDOPTS", f"{os.environ['PYTEST_ADDOPTS']} {JSON}")
    elif source == "addopts":
        green.pytester.makeini(f"[pytest]\naddopts = {JSON}")
    elif source == "file":
        Path("words").write_text(JSON)
        words.append("@words")
    else:
        words += JSON.split("=")
    if source == "pytest.main":
        monkeypatch.setattr("sys.argv", ["-c"])
        monkeypatch.delenv("PYTEST_ADDOPTS")
        plugins.append("pytest_familywise.plugin")
    assert_void(green.pytester.runpytest(*words, plugins=plugins))


def test_a_broken_conftest(green):
    green.pytester.makeconftest("import absent")
    assert_void(green.pytester.runpytest(JSON))


def test_help_is_no_run(green):
    green.pytester.runpytest(JSON, "--help")
    assert main(["merge", "old.json"]) == 0
