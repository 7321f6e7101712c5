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


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_reports_sent_to_standard_output_join_its_log(suite):
    suite.pvalues(1)
    log = suite.path / "log.txt"
    log.write_text("earlier step\n")
    flags = "--familywise-json=/dev/stdout", "--familywise-markdown=/dev/stdout"
    with log.open("a") as output:
        subprocess.run([sys.executable, "-m", "pytest", *flags], stdout=output, check=True)
    text = log.read_text()
    assert text.startswith("earlier step\n") and text.count('"complete": ') == 1
    assert text.index("1 passed in") < text.index("## familywise: passed")
    assert json.loads(text.splitlines()[-1])["exit_code"] == 0


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_that_nobody_reads_ends_the_run_red(suite, monkeypatch):
    monkeypatch.setattr("pytest_familywise.atomic._PAUSE", 0)
    os.mkfifo("pipe")
    result = suite.pvalues(1).run("--familywise-markdown=pipe")
    assert result.ret == result.report["exit_code"] == 4
    assert "no program is reading this pipe" in result.text
