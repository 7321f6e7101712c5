"""One verdict for one run or several, as text and as the Markdown that GitHub renders.

In Markdown, users' text appears only inside code spans and code blocks, where nothing is markup.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..atomic import append_file, is_stream
from ..engine.results import MarkedResult, Run
from ..errors import Problem, described, printable
from ..settings import Settings
from .json_report import read_run
from .terminal import around_facts, false_alarm_text, promise_lines, title_of
from .text import aligned, counted, failed_assertions, paragraphs, probability

# GitHub drops a step's summary that is over 1 MiB.
_MOST_BYTES = 900_000
_LEAST_BYTES = 10_000
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class Summary(NamedTuple):
    """Some runs, and all that is wrong with them besides failed tests."""

    runs: Sequence[Run]
    problems: Sequence[str] = ()

    @property
    def is_green(self) -> bool:
        return not self.problems and all(run.complete and not run.is_red for run in self.runs)


def merge_reports(paths: Sequence[Path]) -> Summary:
    """Read the JSON reports of a matrix, and check that they belong together."""
    runs: list[Run] = []
    problems = []
    for path in paths:
        try:
            runs.append(_read_another(path, runs))
        except Problem as problem:
            problems.append(f"{path} {problem}")
    problems += _mismatches(runs)
    return Summary(runs, [printable(problem) for problem in problems])


def _read_another(path: Path, others: Sequence[Run]) -> Run:
    """Raises Problem, with words that follow the file's name."""
    try:
        run = read_run(path)
        # Shows any damage deep inside an entry now, while we can still name the file.
        markdown(Summary([run]), room=2**62)
    except FileNotFoundError:
        raise Problem("is missing; its job may not have run or saved it") from None
    except OSError as error:
        raise Problem(f"cannot be read ({error.strerror})") from None
    except _DAMAGE as error:
        raise Problem(f"is damaged, or is not our report ({described(error)})") from None
    for other in others:
        if run.identity == other.identity:
            raise Problem(f"is given twice: it is the same report as {other.name}")
    return run


def _mismatches(runs: Sequence[Run]) -> Iterator[str]:
    for declared, names in _names_by(runs, "runs").items():
        if declared != len(runs):
            fix = f"pass --familywise-runs={len(runs)}"
            if declared > len(runs):
                fix = f"{counted(int(declared) - len(runs), 'report')} missing"
            yield f"{names} declared --familywise-runs={declared}, not {len(runs)}: {fix}"
    alphas = _names_by(runs, "alpha")
    if len(alphas) > 1:
        listing = "; ".join(f"{alpha:g} in {names}" for alpha, names in alphas.items())
        yield f"the runs do not share one alpha: {listing}"


def _names_by(runs: Sequence[Run], setting: str) -> dict[float, str]:
    names = defaultdict(list)
    for run in runs:
        names[getattr(run.settings, setting)].append(run.name)
    return {value: ", ".join(group) for value, group in names.items()}


def summary_lines(summary: Summary) -> list[str]:
    """Return what `merge` prints."""
    runs = summary.runs
    titles = _titles(runs)
    lines = aligned(
        [
            [title, _state(run), counted(len(run.tests), "test"), printable(run.name)]
            for title, run in zip(titles, runs, strict=True)
        ]
    )
    rows = [[*outcomes, printable(nodeid)] for nodeid, outcomes in _failure_grid(runs).items()]
    if rows:
        lines += ["", *aligned([[*titles, "test"], *rows])]
    if runs:
        lines += ["", _budget_sentence(runs)]
    lines += [f"error: {problem}" for problem in summary.problems]
    return [*lines, f"familywise: {'passed' if summary.is_green else 'FAILED'}"]


def _titles(runs: Sequence[Run]) -> list[str]:
    return [f"run {number}" for number in range(1, len(runs) + 1)]


def _state(run: Run) -> str:
    """Return words such as "FAILED (exit code 1)"."""
    if not run.is_red:
        return "passed" if run.complete else "INCOMPLETE"
    details = [] if run.exit_code is None else [f"exit code {run.exit_code}"]
    if not run.complete:
        details.append("incomplete")
    return f"FAILED ({', '.join(details)})"


def _budget_sentence(runs: Sequence[Run]) -> str:
    alpha = max(run.settings.alpha for run in runs)
    who = "This run has" if len(runs) == 1 else f"These {len(runs)} runs share"
    return " ".join([f"{who} a budget of alpha={alpha:g}.", *promise_lines(runs)])


def _failure_grid(runs: Sequence[Run]) -> dict[str, list[str]]:
    """Return, for each test that failed anywhere, its outcome in each run."""
    grid = {test.nodeid: ["-"] * len(runs) for run in runs for test in run.tests if test.failed}
    for column, run in enumerate(runs):
        for test in run.tests:
            if test.nodeid in grid and grid[test.nodeid][column] != "FAILED":
                grid[test.nodeid][column] = "FAILED" if test.failed else printable(test.outcome)
    return grid


def append_markdown(path: Path, summary: Summary) -> None:
    """Add the summary to a file or a stream. Raises OSError."""
    used = path.stat().st_size if path.is_file() and not is_stream(path) else 0
    append_file(path, markdown(summary, max(_MOST_BYTES - used, _LEAST_BYTES)))


def markdown(summary: Summary, room: int = _MOST_BYTES) -> str:
    """Return the summary in about `room` bytes at most. Each part takes a share of what is left."""
    runs = summary.runs
    titles = _titles(runs)
    places = [f" in {title}" for title in titles] if len(runs) > 1 else [""] * len(runs)
    failed: list[str] = []
    passed: list[tuple[MarkedResult, str]] = []
    for run, place in zip(runs, places, strict=True):
        for test in run.tests:
            if test.failed:
                failed.append(_failure_section(test, run, place))
            elif test.outcome == "passed":
                passed.append((test, place))
    text = f"\n\n{_opening(summary)}\n\n"
    grid = _failure_grid(runs)
    if len(runs) > 1 and grid:
        rows = [_row(_code(nodeid), *map(_code, words)) for nodeid, words in grid.items()]
        text += _heading("test", *titles) + _fitted(rows, 0.3 * _left(room, text))
    text += _fitted(failed, 0.7 * _left(room, text))
    text += _fitted(_note_items(passed), 0.3 * _left(room, text))
    if passed:
        text += f"<details><summary>What {counted(len(passed), 'passing test')} could catch"
        text += "</summary>\n\n" + _passing_table(passed, 0.98 * _left(room, text))
        text += "</details>\n"
    return text


def _left(room: int, text: str) -> int:
    return room - len(text.encode())


def _fitted(parts: Sequence[str], room: float) -> str:
    """Return as many of the parts as fit, and a count of the rest."""
    for count, part in enumerate(parts):
        room -= len(part.encode())
        if room < 0:
            more = f"\n... and {len(parts) - count:,} more, left out to keep this summary small."
            return "".join(parts[:count]) + more + "\n\n"
    return "".join(parts) + "\n"


def _opening(summary: Summary) -> str:
    runs = summary.runs
    if summary.is_green:
        verdict = "passed"
    elif summary.problems or any(run.is_red for run in runs):
        verdict = "FAILED"
    else:
        verdict = "INCOMPLETE"
    counts = Counter("failed" if t.failed else t.outcome for run in runs for t in run.tests)
    tally = [f"{counts.pop(word, 0):,} {word}" for word in ("passed", "failed")]
    tally += [f"{count:,} {_code(word)}" for word, count in sorted(counts.items())]
    budget = _budget_sentence(runs) if runs else ""
    lines = [f"- **Error:** {_code(problem)}" for problem in summary.problems]
    lines += [_run_item(run, number) for number, run in enumerate(runs, 1)]
    return paragraphs(
        f"## familywise: {verdict}", f"Marked tests: {', '.join(tally)}. {budget}", "\n".join(lines)
    )


def _run_item(run: Run, number: int) -> str:
    name = f"Run {number}, {_code(run.name)}" if run.name else "This run"
    line = f"- {name}: {_state(run)}, with seed {run.settings.seed}"
    if run.settings.effect_scale != 1:
        line += f" and effect scale {run.settings.effect_scale:g}"
    if run.is_red and not any(test.failed for test in run.tests):
        line += ". No marked test failed, so look in the log"
    return f"{line}."


def _failure_section(test: MarkedResult, run: Run, place: str) -> str:
    message, replay = test.failure or ("", None)
    details = _details(test, message, run.settings)
    text = f"### {_code(test.nodeid)} failed{place}\n\n"
    if details:
        text += _block(details, "text")
    if replay:
        text += f"Replay:\n\n{_block(replay, 'sh')}"
    return text


def _details(test: MarkedResult, message: str, settings: Settings) -> str:
    evidence, verdict = test.evidence, test.verdict
    if not evidence:
        return message
    finding = evidence.finding
    facts: list[Sequence[str]] = list(finding.get("where", [])) if finding else []
    # The test's own error, or the message of an older release, is not the finding's title.
    titles, chance = [message, title_of(finding, evidence) if finding else ""], ""
    if test.plan and verdict and verdict.rejected:
        threshold = probability(settings.budget / verdict.divisor)
        facts.append(["p-value", f"{probability(evidence.pvalue)} <= {threshold}"])
        chance = false_alarm_text(evidence, settings)
    remark = evidence.remark if test.plan else ""
    facts += [["note", note] for note in (remark, *evidence.notes) if note]
    assertions = failed_assertions(evidence.trials["failures"] if evidence.trials else ())
    return paragraphs(*dict.fromkeys(titles), *around_facts(finding, facts), assertions, chance)


def _note_items(passed: Iterable[tuple[MarkedResult, str]]) -> list[str]:
    """Return the notes on passing tests. They may ask for a step, so they are not folded away."""
    return [
        f"- {_code(test.nodeid)}{place} {_code(note)}\n"
        for test, place in passed
        for note in test.notes
    ]


def _passing_table(passed: Sequence[tuple[MarkedResult, str]], room: float) -> str:
    rows = [[_code(test.nodeid) + place, *_passing_cells(test)] for test, place in passed]
    titles = ["test", "could catch", "spent"]
    if any(row[-1] for row in rows):
        titles.append("result")
    return _heading(*titles) + _fitted([_row(*row[: len(titles)]) for row in rows], room)


def _passing_cells(test: MarkedResult) -> list[str]:
    """Return what the test could have caught, what it drew, and any remark on its result."""
    plan, evidence = test.plan, test.evidence
    promise = "no stated effect"
    if plan and (plan.aim or plan.effect):
        promise = plan.aim or f"an effect of {plan.effect:.3g}"
        if plan.lone_power is not None:
            promise += f", with power {math.floor(plan.lone_power * 100 + 1e-6) / 100:.2f}"
    if not evidence:
        return [_code(promise), "", ""]
    if not plan:
        promise = f"proves that {evidence.details['claim']}"
    spent = counted(test.samples, "trial" if evidence.trials else "sample")
    return [_code(promise), spent if evidence.spent else "", _code(evidence.remark)]


def _backticks(text: str, least: int) -> str:
    """Return more backticks than any run of them in the text, which so cannot close its span."""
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
