import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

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
    distributed = suite.write(DRAWS).run("-n2", seed=None)
    assert pvalues(suite.run(seed=distributed.report["settings"]["seed"])) == pvalues(distributed)


SUITES = {
    "hostile id": """
    @pytest.mark.parametrize("x", ["a b'\\"$(touch hacked)`;*::[é]\\n\\\\ !"])
    @familywise(effect=0.3, test="z")
    def test_it(x, n, rng): return stats.ttest_1samp(rng.normal(0.6, size=n), 0)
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


def assert_replays(result, monkeypatch):
    (command,) = re.findall(r"^  ((?:python\S* -m )?pytest .*)", result.text, re.M)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    again = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert again.returncode == 1
    assert re.search(r"= 1 failed(, \d+ deselected)?(, \d+ warnings?)? in ", again.stdout)
    headline = re.compile(r"^null hypothesis rejected: p=\S+|^\d+ of \d+ samples are .*", re.M)
    assert headline.search(again.stdout)[0] == headline.search(result.text)[0]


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
    assert_replays(result, monkeypatch)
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
    assert_replays(result, monkeypatch)


@posix_only
@pytest.mark.parametrize("flags", [[], ["-n1"]])
def test_the_command_starts_pytest_as_the_run_did_and_keeps_its_options(suite, flags, monkeypatch):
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
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p familywise -p xdist")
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
        *flags,
        fresh_process=True,
    )
    result.stdout.fnmatch_lines(
        [f"  python* -m pytest sub/*=1 *-o console_output_style=count {' '.join(options)}"]
    )
    assert_replays(result, monkeypatch)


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
