"""A kind is one file and one line in the table. Everything else comes with that."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import pytest

import pytest_familywise
from pytest_familywise.kinds.table import all_kinds

FLAGS = ["--familywise-sizing=sequential", "--familywise-alpha=1e-6"]


@pytest.fixture
def coins(suite):
    shutil.copy(Path(__file__).with_name("toy_kind.py"), suite.path)
    suite.pytester.makeconftest("""
    from pytest_familywise.kinds.table import TABLE
    TABLE["toy_kind:Coin"] = {"coin"}
    """)
    return suite.write("""
    @pytest.mark.parametrize("chance", [0.5, 0.7])
    @familywise(test="coin", heads=0.5, effect=0.1)
    def test_it(chance, n, rng): return rng.random(n) < chance
    """)


@pytest.mark.parametrize("flags", [[], ["-n2"]])
def test_a_new_kind_gets_its_plan_looks_text_picture_json_and_replay(coins, flags):
    result = coins.run(*FLAGS, *flags, "-v", "--familywise-plots=plots", fresh_process=True)
    assert result.outcomes == ["passed", "failed"]
    broken = result.tests["test_it[0.7]"]
    assert broken["spec"] == {"test": "coin", "heads": 0.5, "effect": 0.1, "checks": 1}
    assert [look["n"] for look in broken["looks"]] == broken["planned_n"] == [442, 762, 2043]
    result.stdout.fnmatch_lines(
        [
            "  coin  effect=0.1  level=5e-07  n=442 > 762 > 2,043 *",
            "  sample *n=2,043, sized to catch a bias of 0.1 with power 0.8",
            "The coin came up heads 1* times.",
            "  heads *1,021.5 *|###*",
        ]
    )
    (picture,) = (coins.path / "plots").iterdir()
    assert picture.read_bytes()[:4] == b"\x89PNG"
    command = shlex.split(re.search(r"^  python\S* -m pytest (.*)", result.text, re.M)[1])
    again = coins.run(*command, seed=None, fresh_process=True)
    assert again.tests["test_it[0.7]"]["p"] == broken["p"]


def test_a_new_kind_is_calibrated_and_can_be_recorded(coins):
    recorded = (
        "@familywise\ndef test_it(rng): record(rng.random(500) < 0.7, test='coin', heads=0.5)"
    )
    coins.write(recorded, "test_recorded.py")
    result = coins.run(*FLAGS, "--familywise-calibrate=30", fresh_process=True)
    assert result.outcomes == ["passed", "failed", "failed"]
    assert [test["calibration"]["runs"] for test in result.report["tests"]] == [30] * 3


def test_nothing_outside_checks_compares_with_the_name_of_a_kind():
    names = {kind.name for kind in all_kinds()} - {"", "dist"}  # xdist has an option of that name.
    package = Path(pytest_familywise.__file__).parent
    comparisons = [
        (path.name, constant.value)
        for path in package.rglob("*.py")
        if path.relative_to(package).parts[0] != "checks"
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Compare | ast.match_case)
        for constant in ast.walk(node)
        if isinstance(constant, ast.Constant) and constant.value in names
    ]
    assert comparisons == []
