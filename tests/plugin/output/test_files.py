import json
import os
import subprocess
import sys

import pytest

FLAKY = "tries = iter([0, 1])\ndef test_flaky(): assert next(tries)"
WARNS = "def test_warns(): __import__('warnings').warn('old')"


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        (FLAKY, ["-prerunfailures", "--reruns=1", "--fail-on-flaky"]),
        pytest.param(
            WARNS,
            ["--max-warnings=0"],
            marks=pytest.mark.skipif(pytest.version_tuple < (9, 1), reason="new in pytest 9.1"),
        ),
    ],
)
def test_the_report_has_the_exit_code_that_other_plugins_set_last(suite, source, flags):
    result = suite.pvalues(1).write(source, "test_other.py").run(*flags)
    assert result.report["exit_code"] == result.ret != 0


def test_a_bad_matplotlib_backend_loses_nothing(suite, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "nonsense")
    suite.write("@familywise(dist=stats.norm(), n=500)\ndef test_it(n, rng): return rng.random(n)")
    result = suite.run("--familywise-plots=plots", "--junitxml=junit.xml", fresh_process=True)
    assert result.outcomes == ["failed"]
    assert (suite.path / "junit.xml").exists() and list(suite.path.glob("plots/*.png"))


def test_a_large_seed_survives_a_reader_of_doubles(suite):
    suite.pvalues(1).run(seed=2**127 + 1)
    report = json.loads((suite.path / "report.json").read_text(), parse_int=float)
    assert int(report["settings"]["seed_text"]) == 2**127 + 1


@pytest.mark.skipif(os.name != "posix", reason="needs links and devices")
def test_a_link_or_a_device_is_written_through(suite):
    (suite.path / "link.json").symlink_to("target.json")
    suite.pvalues(1).run("--familywise-json=link.json")
    assert json.loads((suite.path / "target.json").read_text())["exit_code"] == 0
    command = [sys.executable, "-m", "pytest", "--familywise-json=/dev/stdout"]
    assert subprocess.check_output(command, text=True).count('"complete": ') == 1
