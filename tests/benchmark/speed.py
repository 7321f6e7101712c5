"""What the plugin costs. Each round runs a case beside its baseline, and figures are medians.

It takes about three minutes.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

NEITHER = ["--disable-plugin-autoload"]
OURS = [*NEITHER, "-pfamilywise"]
SEQUENTIAL = [*OURS, "--familywise-sizing=sequential", "--familywise-alpha=1e-6"]

MANY = """
import pytest
{mark}
@pytest.mark.parametrize("i", range({count}))
def test_it(i{n}):
    {body}
"""
THREE = """
import numpy as np, pytest, scipy.stats
{mark}(effect=0.05, test="ks")
def test_uniform({args}):
    {verb} scipy.stats.kstest(rng.random(n), "uniform").pvalue
{mark}(effect=0.3, test="z")
def test_mean({args}):
    {verb} scipy.stats.ttest_1samp(rng.standard_normal(n), 0).pvalue
{mark}(effect=0.2, test="chisquare", df=4)
def test_die({args}):
    {verb} scipy.stats.chisquare(rng.multinomial(n, [0.2] * 5)).pvalue
"""
# A child inherits its parent's peak memory, so pytest must be a grandchild.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def plain(count):
    return MANY.format(mark="", count=count, n="", body="assert True"), NEITHER


def marked(count, flags=OURS, pvalue=0.5):
    mark = '@pytest.mark.familywise(effect=0.2, test="chisquare", df=4)'
    return MANY.format(mark=mark, count=count, n=", n", body=f"return {pvalue}"), flags


def held(count):
    """Each p-value is just above alpha/m, so nearly every verdict waits for the end."""
    return marked(count, pvalue=1.01 * 0.05 / count)


def measure(repeats, *suites):
    """For each (source, flags): wall seconds, CPU seconds and peak MB (on Linux), by round."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for index, (source, _) in enumerate(suites):
            Path(folder, f"test_{index}.py").write_text(source)
        # Fills the bytecode cache, and runs no test.
        warm_up = [sys.executable, "-m", "pytest", *OURS, "--collect-only", "-k", "nothing"]
        subprocess.run(warm_up, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        for _ in range(repeats):
            for index, (_, flags) in enumerate(suites):
                pytest = [sys.executable, "-m", "pytest", f"test_{index}.py", *flags]
                command = [sys.executable, "-c", MEASURE, *pytest]
                runs.append(subprocess.check_output(command, cwd=folder, env=environment).split())
    return np.array(runs, float).reshape(-1, len(suites), 3).transpose(1, 2, 0)


def row(what, ours, other, target):
    # A shared machine's speed drifts, so each run is compared with its own round's baseline.
    low, ratio, high = np.percentile(ours / other, [25, 50, 75])
    times = f"{np.median(ours):.2f} s | {np.median(other):.2f} s"
    print(f"| {what} | {times} | {ratio:.2f}x | {low:.2f} to {high:.2f} | {target} |", flush=True)


def main():
    print(
        "| case | with the plugin | baseline | ratio | middle half | target |\n" + "|---" * 6 + "|"
    )
    ours, other = measure(20, (plain(1)[0], OURS), plain(1))
    row("no marked test (CPU time)", ours[1], other[1], "1.1x")

    ours, other = measure(
        5,
        (
            THREE.format(mark="@pytest.mark.familywise", args="n, rng", verb="return"),
            [*OURS, "--familywise-seed=1"],
        ),
        (
            THREE.format(mark="#", args="n=1000, rng=np.random.default_rng(1)", verb="assert"),
            NEITHER,
        ),
    )
    row("three healthy tests; plain asserts", ours[0], other[0], "")

    with_json = marked(10_000, [*OURS, "--familywise-json=report.json"])
    suites = plain(10_000), marked(10_000), marked(10_000, SEQUENTIAL), with_json, held(10_000)
    other, holm, looks, reported, waiting = measure(3, *suites)
    row("10,000 chi-square tests; 10,000 plain tests", holm[0], other[0], "2x")
    row("the same, `sequential`", looks[0], other[0], "2x")
    row("the same, with a JSON report", reported[0], other[0], "2x")
    row("the same, with nearly every verdict held to the end", waiting[0], other[0], "")
    memory = np.median(np.maximum(holm[2], looks[2]) - other[2])
    print(f"\nExtra memory for 10,000 tests: {memory:.0f} MB.")


if __name__ == "__main__":
    main()
