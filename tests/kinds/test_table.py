"""A kind is one file and one line in the table. Everything else comes with that."""

import ast
import re
import shlex
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import pytest_familywise
from pytest_familywise import check
from pytest_familywise.engine import claim
from pytest_familywise.kinds.table import KINDS

FLAGS = ["--familywise-sizing=sequential", "--familywise-alpha=1e-6"]
PAGE = Path(__file__).parents[2] / "docs/development.md"


@pytest.fixture(autouse=True)
def coin(monkeypatch):
    """The kind that the manual shows."""
    module = types.ModuleType("coin")
    monkeypatch.setitem(sys.modules, "coin", module)
    exec(re.search(r"```py\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)[1], vars(module))
    monkeypatch.setattr(claim, "KINDS", [module.Coin, *KINDS])


def test_a_new_kind_gets_its_plan_looks_reports_and_replay(suite):
    suite.write("""
    @pytest.mark.parametrize("chance", [0.5, 0.6])
    @familywise(test="coin", heads=0.5, effect=0.1)
    def test_it(chance, n, rng): return rng.random(n) < chance
    @familywise(test="coin", heads=lambda p: p, effect=0.2, over={"p": [0.3, 0.5]})
    def test_search(p, n, rng): return rng.random(n) < 0.5
    """)
    result = suite.run(*FLAGS, "-v", "--familywise-plots=plots", "--familywise-markdown=out.md")
    assert result.outcomes == ["passed", "failed", "failed"]
    broken = result.tests["test_it[0.6]"]
    assert broken["spec"] == {"test": "coin", "heads": 0.5, "effect": 0.1, "checks": 1}
    assert len(broken["looks"]) > 1
    result.stdout.fnmatch_lines(
        [
            "  coin *effect=0.1 *level=3.33e-07 *n=* > * > * *",
            "The coin came up heads * times.",
            "  sample *sized to catch a bias of 0.1 with power 0.8",
            "  heads *|###*",
        ]
    )
    assert "The coin came up heads" in (suite.path / "out.md").read_text()
    assert {path.read_bytes()[:4] for path in (suite.path / "plots").iterdir()} == {b"\x89PNG"}
    again = suite.run(*shlex.split(broken["replay"].partition("pytest ")[2]), seed=None)
    assert again.tests["test_it[0.6]"]["p"] == broken["p"]


def test_a_new_kind_is_calibrated_and_can_be_recorded(suite):
    suite.write("""
    @pytest.mark.parametrize("chance", [0.5, 0.7])
    @familywise
    def test_it(chance, rng): record(rng.random(500) < chance, test="coin", heads=0.5)
    """)
    assert suite.run(*FLAGS, "--familywise-calibrate=30").outcomes == ["passed", "failed"]


@pytest.mark.parametrize(
    ("data", "arguments", "message"),
    [
        ([1.0] * 90 + [np.nan] * 10, {}, "10 of 100 samples are NaN"),
        (["heads"] * 100, {}, "return real numbers"),
        (np.ones((100, 2)), {}, "one value for each"),
        ([1] * 100, {"heads": 2}, "must be a number between 0 and 1"),
        ([1] * 100, {"heads": None}, "needs heads="),
    ],
)
def test_a_new_kind_refuses_bad_input(data, arguments, message):
    with pytest.raises(ValueError, match=message):
        check(data, test="coin", **{"heads": 0.5, **arguments})


def test_a_new_kind_refuses_an_impossible_effect(suite):
    result = suite.write(
        '@familywise(test="coin", heads=0.5, effect=5)\ndef test_it(n): pass'
    ).run()
    assert "effect=5 must be 1 at most" in result.text


def test_a_new_kind_guards_its_order_and_takes_chains():
    tosses = np.repeat(np.random.default_rng(0).random((4, 4000)) < 0.5, 3, axis=1)
    assert check(tosses[0], test="coin", heads=0.5).pvalue < 1e-9
    assert check(tosses, test="coin", heads=0.5, chains=4).pvalue > 0.01


def test_nothing_outside_kinds_compares_with_the_name_of_a_kind():
    names = {kind.name for kind in KINDS} - {"", "dist"}  # xdist has an option of that name.
    package = Path(pytest_familywise.__file__).parent
    comparisons = [
        (path.name, constant.value)
        for path in package.rglob("*.py")
        if path.relative_to(package).parts[0] not in ("kinds", "baselines")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Compare | ast.match_case)
        for constant in ast.walk(node)
        if isinstance(constant, ast.Constant) and constant.value in names
    ]
    assert comparisons == []
