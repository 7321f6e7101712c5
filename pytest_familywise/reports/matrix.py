"""One verdict for the reports of several runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import Problem, printable
from .stored import StoredRun, read_report
from .text import aligned, counted


class Matrix(NamedTuple):
    """The runs whose reports could be read, and all that is wrong besides failed tests."""

    runs: list[StoredRun]
    problems: list[str]

    @property
    def is_green(self) -> bool:
        return not self.problems and all(run.complete and not run.is_red for run in self.runs)


def read_matrix(paths: Sequence[Path]) -> Matrix:
    runs: list[StoredRun] = []
    problems = []
    for path in paths:
        try:
            run = read_report(path)
            for other in runs:
                if run.identity == other.identity:
                    raise Problem(f"is given twice: it is the same report as {other.name}")
            runs.append(run)
        except Problem as problem:
            problems.append(f"{path} {problem}")
    return Matrix(runs, list(map(printable, [*problems, *_audit(runs)])))


def _audit(runs: Sequence[StoredRun]) -> Iterator[str]:
    for declared, names in _names_by(runs, "runs").items():
        if declared != len(runs):
            fix = f"pass --familywise-runs={len(runs)}"
            if declared > len(runs):
                fix = f"{counted(int(declared) - len(runs), 'report')} missing"
            yield f"{names} declared --familywise-runs={declared}, not {len(runs)}: {fix}"
    if len(alphas := _names_by(runs, "alpha")) > 1:
        listing = "; ".join(f"{alpha:g} in {names}" for alpha, names in alphas.items())
        yield f"the runs do not share one alpha: {listing}"


def _names_by(runs: Sequence[StoredRun], setting: str) -> dict[float, str]:
    names = defaultdict(list)
    for run in runs:
        names[getattr(run, setting)].append(run.name)
    return {value: ", ".join(group) for value, group in names.items()}


def budget_sentence(runs: Sequence[StoredRun]) -> str:
    spent = sum(run.alpha / run.runs for run in runs)
    alpha = max((run.alpha for run in runs), default=0)
    who = "this run" if len(runs) == 1 else f"one of these {len(runs)} runs"
    return (
        f"Correct code fails {who} with a chance of at most {min(spent, 1):.3g}, "
        f"of a budget of alpha={alpha:g}."
    )


def run_state(run: StoredRun) -> str:
    """Such as "FAILED (exit code 1)"."""
    if not run.is_red:
        return "passed" if run.complete else "INCOMPLETE"
    details = [f"exit code {run.exit_code}"] * (run.exit_code is not None)
    return f"FAILED ({', '.join(details + ['incomplete'] * (not run.complete))})"


def failure_grid(runs: Sequence[StoredRun]) -> dict[str, list[str]]:
    """For each test that failed anywhere, its outcome in each run."""
    grid = {test.nodeid: ["-"] * len(runs) for run in runs for test in run.tests if test.failed}
    for column, run in enumerate(runs):
        for test in run.tests:
            if test.nodeid in grid and grid[test.nodeid][column] != "FAILED":
                grid[test.nodeid][column] = "FAILED" if test.failed else printable(test.outcome)
    return grid


def matrix_lines(matrix: Matrix) -> list[str]:
    runs = matrix.runs
    numbers = [f"run {number}" for number in range(1, len(runs) + 1)]
    lines = aligned(
        [
            [number, run_state(run), counted(len(run.tests), "test"), printable(run.name)]
            for number, run in zip(numbers, runs, strict=True)
        ]
    )
    if grid := failure_grid(runs):
        rows = [[*outcomes, printable(nodeid)] for nodeid, outcomes in grid.items()]
        lines += ["", *aligned([[*numbers, "test"], *rows])]
    lines += ["", budget_sentence(runs)] if runs else []
    lines += [f"error: {problem}" for problem in matrix.problems]
    return [*lines, f"familywise: {'passed' if matrix.is_green else 'FAILED'}"]
