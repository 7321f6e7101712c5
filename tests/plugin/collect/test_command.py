import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_familywise.plugin.collect.command import _quoted_for_windows

DRAWS = """
    @pytest.mark.parametrize("i", range(4))
    @familywise
    def test_it(i, rng): return 0.5 + rng.random() / 2
"""


def pvalues(result):
    return [test["p"] for test in result.report["tests"]]


def test_the_seed_fixes_each_tests_own_draws(suite):
    first = suite.write(DRAWS).run(seed=None)
    seed = first.report["settings"]["seed"]
    assert f"seed={seed}" in first.text
    assert len(set(pvalues(first))) == 4
    assert pvalues(suite.run("-k", "3", seed=seed)) == pvalues(first)[3:]
    assert not set(pvalues(suite.run(seed=None))) & set(pvalues(first))


def test_workers_draw_from_the_controllers_fresh_seed(suite):
    distributed = suite.write(DRAWS).run("-n1", seed=None)
    assert pvalues(suite.run(seed=distributed.report["settings"]["seed"])) == pvalues(distributed)


SUITES = {
    "hostile id": """
    @pytest.mark.parametrize("x", ["a b'\\"$(touch hacked)`;*::[é]\\n\\\\ !"])
    @familywise
    def test_it(x, rng): return rng.random() / 1e9
    """,
    "our stream across looks": """
    @familywise(effect=0.3, test="z")
    def test_it(n, rng): return stats.ttest_1samp(rng.normal(0.6, size=n), 0)
    """,
    "own stream across looks": """
    own = np.random.default_rng(3)
    @familywise(effect=0.3, test="z")
    def test_it(n): return stats.ttest_1samp(own.normal(0.6, size=n), 0)
    """,
    "chosen cells": """
    @familywise(dist=stats.norm(), detect=stats.t(8))
    def test_it(n, rng): return rng.standard_t(5, n)
    """,
    "trials": """
    class Test(unittest.TestCase):
        @familywise(test="rate", rate=0.9, effect=0.2)
        def test_it(self, rng): self.assertLess(rng.random(), 0.5)
    """,
    "0.1.1 sizes": """
    def test_it(assertNotReject, ztest_sample_size):
        assertNotReject(1e-5 / ztest_sample_size(0.3) / ztest_sample_size(0.5))
    """,
    "alpha by flag": """
    @familywise
    def test_it(rng): return 0.06 + rng.random() / 1000
    """,
    "impossible sample": """
    @familywise(dist=stats.uniform(), effect=0.1)
    def test_it(n, rng): return 2 * rng.random(n)
    """,
}


posix_only = pytest.mark.skipif(os.name != "posix", reason="the command is for a POSIX shell")


def command_in(result):
    (command,) = re.findall(r"^  ((?:python\S* -m )?pytest .*)", result.text, re.M)
    return command


def assert_replays(suite, result, monkeypatch, in_shell=False):
    command = command_in(result)
    if in_shell:
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        again = subprocess.run(command, shell=True, capture_output=True, text=True)
        code, text = again.returncode, again.stdout
    else:
        words = shlex.split(command)
        again = suite.pytester.runpytest(*words[words.index("pytest") + 1 :])
        code, text = again.ret, str(again.stdout)
    assert code == 1
    assert re.search(r"= 1 failed(, \d+ deselected)?(, \d+ warnings?)? in ", text)
    # A failure's first line, up to the threshold, which depends on the family.
    headline = re.compile(r"^_+ .*test_.* _+\n(?:\[gw.*\n)?(.+?)( <= .*)?$", re.M)
    assert headline.search(text)[1] == headline.search(result.text)[1]


@posix_only
@pytest.mark.parametrize("name", SUITES)
def test_the_printed_command_fails_in_the_same_way(suite, name, monkeypatch):
    suite.write(SUITES[name], "-odd dir/test_it.py").write(
        "@familywise\ndef test_other(): return 1"
    )
    alpha = 0.2 if name == "alpha by flag" else 1e-4
    result = suite.run(
        "--familywise-sizing=sequential", f"--holm-alpha={alpha}", "--import-mode=importlib"
    )
    result.assert_outcomes(passed=1, failed=1)
    assert_replays(suite, result, monkeypatch, in_shell=name == "hostile id")
    assert not (suite.path / "hacked").exists()


@posix_only
@pytest.mark.parametrize(
    ("path", "cls", "name"),
    [
        ("[id]/test_it.py", "Test", "test_it"),
        ("-odd/test_[1].py", "Test", "test_it"),
        ("a::b/test_it.py", "Test", "test_it"),
        ("test_it.py", "Test[int]", "test_it"),
        ("test_it.py", "Test", "test_std::normal"),
    ],
)
def test_an_id_that_pytest_cannot_parse_is_replayed(suite, path, cls, name, monkeypatch):
    source = f"""
    @familywise
    def broken(self, rng): return rng.random() / 1000
    def healthy(self): pass
    globals()[{cls!r}] = type("Test", (), {{{name!r}: broken, {name + "_too"!r}: healthy}})
    """
    result = suite.write(source, path).run()
    result.assert_outcomes(passed=1, failed=1)
    suite.write("import missing", "test_unrelated.py")
    assert_replays(suite, result, monkeypatch)


@posix_only
def test_the_command_starts_pytest_as_the_run_did_and_keeps_its_options(suite, monkeypatch):
    suite.pytester.makepyfile(local="")
    suite.write("def pytest_addoption(parser): parser.addoption('--backend')", "sub/conftest.py")
    source = """
    import local
    @familywise
    async def test_it(rng, pytestconfig):
        return rng.random() / 1000 if pytestconfig.getoption("backend") == "gpu" else 1
    """
    options = ["-p", "asyncio", "--asyncio-mode", "auto", "--backend", "gpu"]
    options += ["--confcutdir", "sub"]
    suite.write(source, "sub/test_it.py")
    result = suite.run(
        "sub",
        "-qo",
        "console_output_style=count",
        "-v",
        *options,
        "--tb",
        "short",
        "-k",
        "it",
        "-n1",
        fresh_process=True,
    )
    result.stdout.fnmatch_lines(
        [f"  python* -m pytest sub/*=1 *-o console_output_style=count {' '.join(options)}"]
    )
    assert_replays(suite, result, monkeypatch, in_shell=True)


SCALED = """
    @familywise(test="z", effect=0.3)
    def test_it(n, pytestconfig):
        from pytest_familywise.plugin.options import SETTINGS
        settings = pytestconfig.stash[SETTINGS]
        names = "alpha power sizing runs effect_scale max_n max_trials seed_globals".split()
        print("in force:", [getattr(settings, name) for name in names], pytestconfig.option.backend)
        return 0
"""
INI = """[pytest]
familywise_effect_scale = 3
familywise_sizing = sequential
familywise_runs = 4
"""
OVERRIDES = "--familywise-effect-scale=1 --familywise-sizing holm --familywise-runs=1 --power=0.9"
OVERRIDES += " --holm-alpha=0.2 --familywise-max-trials=7 -o familywise_max_n=9999 --backend=gpu"


@pytest.mark.parametrize("source", ["flags", "environment", "addopts", "file", "another ini"])
def test_every_setting_in_force_reaches_the_replay(suite, monkeypatch, source):
    suite.pytester.makeconftest("def pytest_addoption(parser): parser.addoption('--backend')")
    suite.write(SCALED, "sub/test_it.py")
    ini, words = INI, []
    with monkeypatch.context() as patch:
        if source == "flags":
            words = OVERRIDES.split()
        elif source == "environment":
            patch.setenv("PYTEST_ADDOPTS", f"-p familywise {OVERRIDES}")
        elif source == "file":
            aliases = [word for word in OVERRIDES.split() if word.startswith(("--power", "--holm"))]
            lines = [word for word in OVERRIDES.split() if word not in aliases]
            Path("words").write_text("\n".join(lines))
            words = ["@words", *aliases]
        else:
            # Before pytest 9.1, -o does nothing in addopts.
            ini += f"familywise_max_n = 9999\naddopts = {OVERRIDES}"
        if source == "another ini":
            Path("sub/pytest.ini").write_text("[pytest]\nfamilywise_seed_globals = true")
        Path("pytest.ini").write_text(ini)
        result = suite.run(*words)
    expected = "in force: [0.2, 0.9, 'holm', 1, 1.0, 9999.0, 7, False] gpu"
    assert expected in result.outlines
    words = shlex.split(command_in(result))
    assert expected in suite.pytester.runpytest(*words[words.index("pytest") + 1 :]).outlines


def test_the_same_sample_is_promised_only_to_a_test_that_draws_from_us(suite):
    suite.write("""
    @pytest.fixture(autouse=True)
    def unrelated(rng): pass
    @pytest.fixture
    def data(rng): return rng.random()
    pytestmark = familywise
    def test_own_generator(): return 0
    def test_through_a_fixture(data): return 0
    def test_seed(seed): return 0
    """)
    headings = re.findall(r"^Replay (\(?the \w+)", suite.run("--tb=short").text, re.M)
    assert headings[:3] == ["(the draws", "the same", "the same"]


def test_on_windows_the_command_is_quoted_for_cmd(suite, monkeypatch):
    monkeypatch.setattr("pytest_familywise.plugin.collect.command._IS_WINDOWS", True)
    suite.write("""
    @pytest.mark.parametrize("x", ['a&b "c" 5%'])
    @familywise
    def test_it(x, rng): return 0
    """)
    assert ' "test_it.py::test_it[a&b ""c"" 5"^%"]" --familywise-seed=1' in suite.run().text


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\venv\python.exe", r"C:\venv\python.exe"),
        ("C:\\my tests\\", r'"C:\my tests\\"'),
        (r"a\"b", r'"a\\""b"'),
        ("", '""'),
    ],
)
def test_backslashes_on_windows(word, quoted):
    assert _quoted_for_windows(word) == quoted
