"""The plugin works outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def python(*args):
    subprocess.run([sys.executable, "-m", *map(str, args)], check=True)


def wheel(source):
    python("build", "--wheel", "--no-isolation", source)
    return next((source / "dist").glob("pytest_familywise-*.whl"))


def git_url(source):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "test"]):
        subprocess.run(["git", *command], cwd=source, check=True)
    return f"git+{source.as_uri()}"


needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


@pytest.mark.parametrize("package", [wheel, pytest.param(git_url, marks=needs_git)])
def test_installed(suite, tmp_path, monkeypatch, package):
    source, site = tmp_path / "source", tmp_path / "site"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "pytest_familywise", source / "pytest_familywise", ignore=ignore)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    python("pip", "install", *offline, "--target", site, package(source))
    assert (site / "pytest_familywise/py.typed").exists()
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    monkeypatch.delenv("PYTEST_ADDOPTS")
    suite.write(f"""
    @familywise(dist=stats.norm(), effect=0.1)
    def test_it(n, rng):
        assert record.__code__.co_filename.startswith({str(site)!r})
        return rng.normal(1, size=n)
    """)
    assert suite.run(fresh_process=True).tests["test_it"]["rejected"]
    early = suite.pytester.runpython_c("import pytest_familywise, pytest; pytest.main([])")
    early.assert_outcomes(failed=1)
    early.stdout.no_fnmatch_line("*already imported*")
