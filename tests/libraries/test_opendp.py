"""OpenDP takes no seed and draws slowly, so its example stays out of the main suite."""

import shutil
from pathlib import Path

import pytest

pytest.importorskip("opendp")


def test_the_example(suite):
    shutil.copy(Path(__file__).parents[2] / "docs/examples/test_opendp.py", suite.path)
    suite.run("-Werror", fresh_process=True).assert_outcomes(passed=2, xfailed=2)
