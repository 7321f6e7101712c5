"""The manual's examples and recipes, run for real."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import scipy

import pytest_familywise

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("docs/methods/*.md")),
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture
def examples(suite):
    # The tests of their kinds run the examples that need other packages.
    others = shutil.ignore_patterns(".*", "test_digits.py", "test_emcee.py", "test_opendp.py")
    shutil.copytree(ROOT / "docs/examples", suite.path / "docs/examples", ignore=others)
    return suite


def test_the_examples_pass_and_catch_their_bugs(examples):
    result = examples.run("docs/examples", "-Werror", "-k", "not test_search")
    result.assert_outcomes(passed=14, xfailed=4, deselected=2)


@pytest.mark.skipif(
    not scipy.__version__.startswith("1.17."), reason="the fault is in that release"
)
def test_the_readme_shows_a_real_failure(examples):
    (shown,) = blocks(ROOT / "README.md", "text")
    assert shown in examples.run("docs/examples", "--runxfail", "-k", "test_angles").text


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_blocks(suite, page):
    source = "\n".join(blocks(page, "python"))
    (suite.path / "test_page.py").write_text(source, encoding="utf-8")
    result = suite.run("-Werror")
    assert result.ret == 0
    assert len(result.outcomes) >= source.count("def test_")


def test_the_tutorial_finds_its_bug_and_fixes_it(suite):
    page = ROOT / "docs/tutorial.md"
    (search, fix), (failure, plan) = blocks(page, "py"), blocks(page, "text")
    source = blocks(page, "python")[0] + search
    (suite.path / "test_tutorial.py").write_text(source)
    assert plan in suite.run("--collect-only", "-k", "test_wald").text

    output = suite.run("-k", "every").text
    assert failure in output
    replay = shlex.split(output.partition("Replay that point:\n")[2].splitlines()[0])
    replay = replay[replay.index("pytest") + 1 :]
    suite.run(*replay, seed=None).assert_outcomes(failed=1)

    (suite.path / "test_tutorial.py").write_text(re.sub(r" +ratio = .*\n", fix, source))
    suite.run(*replay, seed=None).assert_outcomes(passed=1)
    suite.run("-Werror").assert_outcomes(passed=2)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_tox_recipe(suite):
    """Real tox environments, but borrowing our packages, so as to need no network."""
    (suite.path / "tox.ini").write_text(blocks(ROOT / "docs/ci.md", "ini")[0])
    suite.pvalues("{'float32': 0.01, 'float64': 0.02}[os.environ['DTYPE']]")
    borrowed = [sysconfig.get_path("purelib"), str(Path(pytest_familywise.__file__).parents[1])]
    overrides = ["deps=", "pass_env=PYTEST_*,PYTHONPATH", "skip_install=true"]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("TOX_")}
    environment |= {"PYTHONPATH": os.pathsep.join(borrowed), "VIRTUALENV_NO_SEED": "1"}
    command = [sys.executable, "-m", "tox", "--colored=no", *(f"-xtestenv.{o}" for o in overrides)]
    output = subprocess.run(command, env=environment, capture_output=True, text=True).stdout
    assert output.count("alpha=0.05 (one of 4 runs") == 4
    assert (
        re.findall(r"^  numpy\d-(\w+): (\w+)", output, re.M)
        == [("float32", "FAIL"), ("float64", "OK")] * 2
    )
    assert "FAILED  passed  FAILED  passed  test_it.py::test_0" in output
    assert "  merge: FAIL" in output and "error:" not in output


@pytest.mark.skipif(os.name != "posix", reason="the recipe is for a POSIX shell")
@pytest.mark.parametrize(("first", "codes"), [(0.008, [1, 0, 0, 1]), (0.009, [0, 0, 0, 0])])
def test_the_commands_of_the_github_recipe(suite, monkeypatch, first, codes):
    suite.pvalues(first, 0.5, 0.009, 0.5, 0.5, 0.5)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p familywise -p pytest-split")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    shard, merge = re.findall(r"run: (python .*)", blocks(ROOT / "docs/ci.md", "yaml")[0])
    commands = [*(f"SHARD={number}; {shard}" for number in "123"), merge]
    assert [subprocess.run(command, shell=True).returncode for command in commands] == codes
    assert "These 3 runs share a budget" in (suite.path / "summary.md").read_text()
