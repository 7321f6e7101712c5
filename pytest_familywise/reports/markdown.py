"""The summary for people, as GitHub renders it.

Users' text appears only inside code spans and code blocks, where nothing is markup.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import printable
from .matrix import Matrix, budget_sentence, failure_grid, run_state
from .stored import StoredRun, StoredTest
from .text import counted

# GitHub drops a step's summary that is over 1 MiB.
_MOST_BYTES = 900_000
_LEAST_BYTES = 10_000


def append_markdown(path: Path, matrix: Matrix) -> None:
    with path.open("ab") as file:
        room = _MOST_BYTES - (file.tell() if file.seekable() else 0)
        file.write(markdown(matrix, max(room, _LEAST_BYTES)).encode())


def markdown(matrix: Matrix, room: int = _MOST_BYTES) -> str:
    """Each part takes a share of the room that is left, and counts what does not fit."""
    runs, several = matrix.runs, len(matrix.runs) > 1
    numbered = [
        (f"run {number}" * several, test)
        for number, run in enumerate(runs, 1)
        for test in run.tests
    ]
    failed = [(run, test) for run, test in numbered if test.failed]
    passed = [(run, test) for run, test in numbered if test.outcome == "passed" and not test.failed]
    text = "\n\n" + "\n\n".join(_opening(matrix)) + "\n\n"

    def add(parts: Iterable[str], total: int, share: float) -> None:
        nonlocal text
        left, kept = share * (room - len(text.encode())), []
        for part in parts:
            if (left := left - len(part.encode())) < 0:
                break
            kept.append(part)
        more = f"\n... and {total - len(kept):,} more, left out to keep this summary small.\n"
        text += "".join(kept) + more * (len(kept) < total) + "\n"

    if several and (grid := failure_grid(runs)):
        text += _heading("test", *(f"run {number + 1}" for number in range(len(runs))))
        rows = (_row(_code(nodeid), *map(_code, words)) for nodeid, words in grid.items())
        add(rows, len(grid), 0.3)
    add((_failure(*pair) for pair in failed), len(failed), 0.7)
    if passed:
        text += f"<details><summary>What {counted(len(passed), 'passing test')} could catch"
        text += "</summary>\n\n" + _heading("test", "could catch", "spent")
        rows = (
            _row(f"{_code(test.nodeid)} {run}".rstrip(), _code(test.reach), test.spent)
            for run, test in passed
        )
        add(rows, len(passed), 0.98)
        text += "</details>\n"
    return text


def _opening(matrix: Matrix) -> Iterator[str]:
    runs = matrix.runs
    red = matrix.problems or any(run.is_red for run in runs)
    verdict = "passed" if matrix.is_green else "FAILED" if red else "INCOMPLETE"
    yield f"## familywise: {verdict}"
    counts = Counter("failed" if t.failed else t.outcome for run in runs for t in run.tests)
    tally = [f"{counts.pop(word, 0):,} {word}" for word in ("passed", "failed")]
    tally += [f"{count:,} {_code(word)}" for word, count in sorted(counts.items())]
    yield f"Marked tests: {', '.join(tally)}. " + (budget_sentence(runs) if runs else "")
    lines = [f"- **Error:** {_code(problem)}" for problem in matrix.problems]
    for number, run in enumerate(runs, 1):
        name = f"Run {number}, {_code(run.name)}" if run.name else "This run"
        lines.append(f"- {name}: {_run_line(run)}")
    yield "\n".join(lines)


def _run_line(run: StoredRun) -> str:
    line = f"{run_state(run)}, with seed {run.seed}"
    if run.effect_scale != 1:
        line += f" and effect scale {run.effect_scale:g}"
    if run.is_red and not any(test.failed for test in run.tests):
        line += ". No marked test failed, so look in the log"
    return f"{line}."


def _failure(run: str, test: StoredTest) -> str:
    text = f"### {_code(test.nodeid)} failed{f' in {run}' * bool(run)}\n\n"
    text += _block(test.details, "text") if test.details else ""
    return text + (f"Replay:\n\n{_block(test.replay, 'sh')}" if test.replay else "")


def _backticks(text: str, least: int) -> str:
    """More than any run of them in the text, which therefore cannot close the span or block."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    ticks = _backticks(text, 1)
    return f"{ticks} {printable(text)} {ticks}" if text else ""


def _block(text: str, language: str) -> str:
    fence, lines = _backticks(text, 3), "\n".join(map(printable, text.split("\n")))
    return f"{fence}{language}\n{lines}\n{fence}\n\n"


def _row(*cells: str) -> str:
    # A bar ends a cell even inside a code span.
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def _heading(*titles: str) -> str:
    return _row(*titles) + "|---" * len(titles) + "|\n"
