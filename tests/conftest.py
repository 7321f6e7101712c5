import compileall
import json
import textwrap

import pytest

import pytest_familywise

PRELUDE = """\
import os, unittest
import numpy as np
import pytest
from scipy import stats
from pytest_familywise import record
familywise = pytest.mark.familywise
repeated = pytest.mark.repeated
"""


class Suite:
    """A user's project, run by real pytest with only the plugins that a test names."""

    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path

    def write(self, source, name="test_it.py"):
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        # Loading it takes a fresh process over a second. The blank line keeps line numbers.
        prelude = PRELUDE if "stats" in source else PRELUDE.replace("from scipy import stats", "")
        path.write_text(prelude + textwrap.dedent(source) + "\n", encoding="utf-8")
        return self

    def pvalues(self, *pvalues, marks=None):
        """One bare family test for each p-value: test_0, test_1, ..."""
        return self.write(
            "\n".join(
                f"{(marks or {}).get(index, '')}\n@familywise\ndef test_{index}(): return {p}"
                for index, p in enumerate(pvalues)
            )
        )

    def run(self, *args, seed=1, fresh_process=False, **options):
        """The result has the JSON `report`, its `tests` by name, and the output as `text`."""
        path = self.path / "report.json"
        path.unlink(missing_ok=True)
        args = [f"--familywise-json={path}", *args]
        if seed is not None:
            args.insert(0, f"--familywise-seed={seed}")
        if any(str(arg).startswith("-n") for arg in args):
            args = ["-p", "xdist", *args]
        run = self.pytester.runpytest_subprocess if fresh_process else self.pytester.runpytest
        result = run(*args, **options)
        result.text = f"{result.stdout}\n{result.stderr}"
        assert "INTERNALERROR" not in result.text
        if path.exists() and path.stat().st_size:
            result.report = json.loads(path.read_text(encoding="utf-8"))
            entries = result.report["tests"] + result.report["repeated"]
            result.tests = {entry["nodeid"].split("::", 1)[1]: entry for entry in entries}
            result.outcomes = [entry["outcome"] for entry in entries]
        return result

    def sizes(self, *args):
        result = self.run("--collect-only", *args)
        assert result.ret == 0
        return [test["planned_n"] for test in result.report["tests"]]


@pytest.fixture(scope="session")
def compiled():
    """The suites below write no bytecode, so each fresh process would compile the plugin anew."""
    compileall.compile_dir(pytest_familywise.__path__[0], quiet=2)


@pytest.fixture
def suite(pytester, monkeypatch, compiled):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p familywise")
    # A run in this process must not take itself for an xdist worker.
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    # pytest ends a run with up to ten collections, which take a second in our heap.
    monkeypatch.setattr("_pytest.unraisableexception.gc_collect_harder", lambda *times: None)
    monkeypatch.setenv("COLUMNS", "200")
    # Cached bytecode hides a rewrite of the same length within the same second.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return Suite(pytester)
