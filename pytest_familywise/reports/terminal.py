"""What a run prints: the plan before it, the text of each failure, and the tables at its end."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..contract.finding import Finding, headline_of
from ..contract.result import Trials
from ..engine.evidence import Evidence, Replay, Standing
from ..engine.plan import Plan
from ..engine.results import NOT_RUN, MarkedResult, Run, Verdict
from ..settings import Settings
from .text import (
    aligned,
    counted,
    failed_assertions,
    finding_lines,
    paragraphs,
    probability,
)

_SMALL_FAMILY = 20
_NEAREST_MISSES = _LISTED_REPEATS = 5
_STANDING_WORDS = {
    Standing.OVERWHELMING: ", with a result too clear to need a repeat",
    Standing.REPEATED: ", and its failure repeated",
    Standing.AT_FLOOR: ", and the same round p-value came up each time",
    Standing.ONCE: ", and could not repeat its failure on fresh draws",
    Standing.UNSETTLED: " that neither cleared nor convicted it, as happens with fixed data",
    Standing.UNREPEATED: " with no repeat, and may pass alone: it fails only because another has",
}
_WORDS = {"xfailed": "XFAIL", "xpassed": "XPASS"}


# The plan.


def plan_lines(plans: Sequence[Plan], settings: Settings, listing: bool) -> list[str]:
    """Return the total cost and any notes. With `listing`, a row for each test follows."""
    notes = [_total_cost(plans, settings)]
    if not settings.calibrate:
        notes += grouped_notes((plan.nodeid, plan.notes) for plan in plans)
    lines = [f"familywise: {note}" for note in notes]
    if listing:
        lines += aligned([_plan_row(plan) for plan in plans])
    return lines


def grouped_notes(notes: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    """Return one sentence for each distinct note, given each test's node id and notes."""
    nodeids = defaultdict(list)
    for nodeid, texts in notes:
        for text in texts:
            nodeids[text].append(nodeid)
    sentences = []
    for text, (first, *others) in nodeids.items():
        more = f" (and {len(others):,} more)" if others else ""
        sentences.append(f"{first}{more} {text}")
    return sentences


def _total_cost(plans: Sequence[Plan], settings: Settings) -> str:
    tests = counted(len(plans) * settings.copies, "test")
    repeats = settings.copies * (settings.calibrate or 1)
    most = repeats * sum(plan.points * plan.groups * sum(plan.sizes) for plan in plans)
    expected = round(repeats * sum(plan.points * plan.groups * plan.expected for plan in plans))
    if settings.calibrate:
        tests = f"calibrating {tests}, {settings.calibrate:,} repeats each"
    if not most:
        return tests
    if any(plan.repeats for plan in plans):
        return f"{tests}, {expected:,} samples expected, and more if a test looks suspicious"
    if expected == most:
        return f"{tests}, {counted(most, 'sample')} planned"
    return f"{tests}, {expected:,} samples expected, {most:,} at most"


def _plan_row(plan: Plan) -> list[str]:
    power = "?" if plan.lone_power is None else _power_text(plan.lone_power, plan.power)
    effect = "?" if plan.effect is None else f"{plan.effect:.3g}"
    return [
        plan.label or "-",
        f"effect={effect}" if plan.kind else "",
        f"level={probability(plan.level)}",
        f"points={plan.points:,}" if plan.points > 1 else "",
        _planned_sizes(plan),
        f"expected={plan.expected:,.0f}" if plan.expected != sum(plan.sizes) else "",
        f"power={power}" if plan.kind else "",
        "once" if plan.once and plan.sizes else "",
        plan.nodeid,
    ]


def _planned_sizes(plan: Plan) -> str:
    sizes = [f"{n:,}" for n in plan.sizes]
    if not sizes:
        return ""
    if plan.confirms and len(sizes) > 1:
        return f"n={sizes[0]}{_per_group(plan)} ({' > '.join(sizes[1:])} to confirm)"
    return f"n={' > '.join(sizes)}{_per_group(plan)}"


def _per_group(plan: Plan) -> str:
    return " per group" if plan.groups > 1 else ""


def _power_text(power: float, target: float) -> str:
    """Return two decimals, or as many as it takes to tell the power from its target and from 1."""
    for digits in range(2, 12):
        text = f"{power:.{digits}f}"
        same_side = (float(text) < target) == (power < target - 1e-9)
        if same_side and (float(text) < 1 or 1 - power < (1 - target) / 100):
            break
    return text


# Failures. The first line of each stands alone, since pytest reuses it in its short summary.


def rejection_text(plan: Plan, evidence: Evidence, verdict: Verdict, settings: Settings) -> str:
    """Return the failure of a test that Holm's procedure rejected."""
    finding = evidence.finding
    threshold = settings.budget / verdict.divisor
    comparison = f"{probability(evidence.pvalue)} <= {probability(threshold)}"
    facts: list[Sequence[str]] = list(finding.get("where", [])) if finding else []
    if evidence.calibration:
        title = "calibration failed: {verdict}: {fault}".format_map(evidence.calibration)
        facts.append(["p-value", f"{comparison}, for the hypothesis that the test is valid"])
    elif finding:
        title = title_of(finding, evidence)
        facts.append(["p-value", comparison])
    elif evidence.standing is Standing.AT_FLOOR:
        title = "the p-value never changes, as when a resampling test is at the least it can give"
    else:
        title = f"null hypothesis rejected: p={comparison}"
        if evidence.culprit:
            title += f", from {evidence.culprit[0]}"
    facts += _facts(plan, evidence, verdict, settings)
    return paragraphs(
        title,
        *around_facts(finding, facts),
        _failed_trials(evidence.trials, finding.get("traceback", "") if finding else ""),
        f"{false_alarm_text(evidence, settings)}\n{replay_text(evidence.replay)}",
    )


def title_of(finding: Finding, evidence: Evidence) -> str:
    """Return a failure's first line, which names the guilty one of several checks."""
    title = finding.get("title") or headline_of(finding)
    return f"{evidence.culprit[0]}: {title}" if evidence.culprit else title


def around_facts(finding: Finding | None, facts: Sequence[Sequence[str]]) -> list[str]:
    """Return the paragraphs after a failure's first line. A table of changes leads them."""
    rest = "\n".join(finding_lines(finding)[1:]).strip("\n") if finding else ""
    parts = ["\n".join(aligned(facts)), rest]
    return parts[::-1] if finding and "table" in finding else parts


def false_alarm_text(evidence: Evidence, settings: Settings) -> str:
    """Return how many calls a failure took, how likely it is for correct code, and when."""
    standing, calls = evidence.standing, counted(evidence.calls, "call")
    if evidence.trials:
        calls = counted(evidence.spent, "trial")
    holms = f"correct code fails like this in at most {odds(settings.budget)}"
    if evidence.calibration:
        return f"The test made {calls}, and {holms}."
    if not standing.is_convicted:
        return f"The test made {calls}{_STANDING_WORDS[standing]}, so {holms}."
    strict = f"correct code fails like this in at most {odds(settings.strict_budget)}"
    text = f"The test made {calls}{_STANDING_WORDS[standing]}. If it draws afresh, {strict}."
    if len({evidence.pvalue, *evidence.repeats}) == 1 and evidence.repeats:
        text += f"\nEvery repeat gave the same p-value. If the test seeds itself, {holms}."
    return text


def odds(chance: float) -> str:
    return f"{100 * chance:.3g}% of runs" if chance >= 1e-3 else f"1 in {1 / chance:,.0f} runs"


def _facts(plan: Plan, evidence: Evidence, verdict: Verdict, settings: Settings) -> list[list[str]]:
    family = f"family of {counted(verdict.family_size, 'test')}"
    if verdict.family_size > verdict.divisor:
        family += f", after {counted(verdict.family_size - verdict.divisor, 'other rejection')}"
    facts = [["threshold", f"{_budget_text(settings)}/{verdict.divisor} (Holm, {family})"]]
    if plan.subject:
        facts.append(["test", plan.subject])
    n = evidence.looks[-1][0]
    if n:
        facts.append(["sample", _sample_text(plan, n)])
    if evidence.remark:
        facts.append(["note", evidence.remark])
    if len(evidence.looks) > 1:
        looks = (f"n={n:,} p={'-' if p is None else probability(p)}" for n, p in evidence.looks)
        facts.append(["looks", "; ".join(looks)])
    if evidence.repeats:
        facts.append(["repeats", _pvalues_text(evidence.repeats)])
    if evidence.culprit:
        label, smallest = evidence.culprit
        checks = f"{evidence.checks:,} x the smallest, {probability(smallest)}, from {label}"
        facts.append(["checks", f"p is {checks}"])
    return facts


def _pvalues_text(pvalues: Sequence[float]) -> str:
    listed = ", ".join(map(probability, pvalues[:_LISTED_REPEATS]))
    more = len(pvalues) - _LISTED_REPEATS
    return f"p={listed}, and {more:,} more" if more > 0 else f"p={listed}"


def _budget_text(settings: Settings) -> str:
    return f"{settings.alpha:g}/{settings.runs}" if settings.runs > 1 else f"{settings.alpha:g}"


def _sample_text(plan: Plan, n: int) -> str:
    size = f"n={n:,}{_per_group(plan)}"
    if plan.pinned:
        return f"{size}, pinned by --familywise-n"
    if not plan.aim:
        return size
    verb = "enough" if plan.fixed_n else "sized"
    return f"{size}, {verb} to catch {plan.aim} with power {plan.power:.12g}"


def unproved_text(evidence: Evidence) -> str:
    """Return the failure of a `repeated` test."""
    finding = evidence.finding
    assert finding
    return paragraphs(
        title_of(finding, evidence),
        "\n".join(aligned(finding["where"])),
        _failed_trials(evidence.trials, finding["traceback"]),
        replay_text(evidence.replay),
    )


def replay_text(replay: Replay | None) -> str:
    return f"{replay['heading']}\n  {replay['command']}" if replay else ""


def _failed_trials(trials: Trials | None, traceback: str) -> str:
    if traceback:
        heading = "One failed trial:" if trials else "Traceback:"
        traceback = f"{heading}\n{traceback}"
    return paragraphs(failed_assertions(trials["failures"] if trials else ()), traceback)


# The tables.


class Table(NamedTuple):
    """One section of the terminal's summary."""

    title: str | None
    # Each line, with the outcome that colours it or with nothing.
    rows: list[tuple[str, str]]


def summary_tables(run: Run, verbosity: int) -> list[Table]:
    """Return the pass rates, the family and the notes on its tests. Under -q, only a tally."""
    tables = [_family_table(run, verbosity)]
    if verbosity >= 0:
        notes = grouped_notes((test.nodeid, test.notes) for test in run.tests)
        tables = [_pass_rate_table(run), *tables]
        tables.append(Table(None, [(f"familywise: {note}", "") for note in notes]))
    return [table for table in tables if table.rows]


def _pass_rate_table(run: Run) -> Table:
    rows = []
    for test in run.repeated:
        if test.evidence:
            word = "proved" if test.evidence.pvalue else "not proved"
            claim = f"{word}: {test.evidence.details['claim']}"
            rows.append((f"  {_word(test.outcome)}  {test.nodeid}", test.outcome))
            rows.append((f"    {test.evidence.remark}; {claim}", ""))
    return Table("pass rates", rows)


def _word(outcome: str) -> str:
    return _WORDS.get(outcome, outcome.upper())


def _family_table(run: Run, verbosity: int) -> Table:
    settings = run.settings
    decided = [(t, t.evidence, t.verdict) for t in run.family if t.evidence and t.verdict]
    # An impossible value or an error fails a test outright, with no p-value.
    outright = [test for test in run.family if test.failed and not test.evidence]
    if not (decided or outright):
        return Table(None, [])
    tally = _tally(run)
    if verbosity < 0:
        stated = f"alpha={_budget_text(settings)}, seed={settings.seed}"
        if settings.effect_scale != 1:
            stated += f", effect scale={settings.effect_scale:g}"
        return Table(None, [(f"{tally} ({stated})", "")])
    shown = sorted(decided, key=lambda row: _nearness(row[1], row[2]))
    if len(decided) > _SMALL_FAMILY and verbosity == 0 and not settings.calibrate:
        shown = shown[: sum(verdict.rejected for *_, verdict in decided) + _NEAREST_MISSES]
    cells = [[_word(t.outcome), "outright", *[""] * 5, t.nodeid] for t in outright]
    lines = aligned(cells + [_family_row(*row, settings) for row in shown])
    tests = outright + [test for test, *_ in shown]
    rows = [(line, test.outcome) for line, test in zip(lines, tests, strict=True)]
    hidden = len(decided) - len(shown)
    if hidden:
        rows.append((f"  ... and {hidden:,} more that were not rejected (-v shows all)", ""))
    if settings.sizing == "sequential" and not settings.calibrate:
        drawn = sum(test.samples for test, *_ in decided)
        tally += f"; {counted(drawn, 'sample')} drawn"
    name = "familywise calibration" if settings.calibrate else "Holm-Bonferroni correction"
    size = shown[0][2].family_size if shown else 0
    title = f"{name}  alpha={_budget_text(settings)}  {counted(size + len(outright), 'test')}"
    closing = ["", f"  {tally}", *(f"  {line}" for line in promise_lines([run]))]
    return Table(title, [*rows, *((line, "") for line in closing)])


def promise_lines(runs: Sequence[Run]) -> list[str]:
    """Return how often correct code fails one of these runs, and on what condition."""
    standings = [test.evidence.standing for run in runs for test in run.family if test.evidence]
    once = standings.count(Standing.ONCE)
    holms = odds(min(sum(run.settings.budget for run in runs), 1))
    strict = odds(sum(run.settings.strict_budget for run in runs))
    if once == len(standings):
        return [f"Correct code fails in at most {holms}."] if standings else []
    lines = [f"Correct code fails in at most {strict}, if each call of a test draws afresh."]
    if once and strict != holms:
        lines.append(f"But {counted(once, 'test')} cannot be repeated, and may fail in {holms}.")
    return lines


def _nearness(evidence: Evidence, verdict: Verdict) -> tuple[float, ...]:
    """Return a key for Holm's order, and then for the cleared tests, most suspicious first."""
    if evidence.standing is Standing.CLEARED:
        return 1, -len(evidence.repeats), -len(evidence.looks), evidence.looks[-1][1] or 1
    return 0, -verdict.divisor


def _family_row(
    test: MarkedResult, evidence: Evidence, verdict: Verdict, settings: Settings
) -> list[str]:
    n, last_pvalue = evidence.looks[-1]
    size = f"n={n:,}" if n else ""
    found = evidence.calibration
    if found:
        rejections, repeats = found["rejections"], found["repeats"]
        rate = f"rejects {rejections / repeats:.1%} at 0.05 ({rejections:,} of {repeats:,})"
        remark = found["verdict"] if verdict.rejected else found["note"]
        return [_word(test.outcome), rate, size, "", "", "", remark, test.nodeid]
    pvalue, bar = evidence.pvalue, f"threshold={probability(settings.budget / verdict.divisor)}"
    if evidence.standing is Standing.CLEARED and pvalue == 1:
        pvalue, bar = 1 if last_pvalue is None else last_pvalue, "cleared"
        if evidence.repeats:
            bar += " by repeats"
        elif test.plan:
            # Trials have no early look, and are planned for the strict level.
            bar += f" above {evidence.cleared_above or test.plan.lone_level:.3g}"
    elif evidence.standing is Standing.UNREPEATED and not verdict.rejected:
        # Holm's final threshold may be above a p-value that no repeat has backed.
        bar = bar if pvalue > settings.budget / verdict.divisor else "not repeated"
    calls = "" if evidence.trials and not evidence.repeats else counted(evidence.calls, "call")
    if evidence.standing is Standing.ONCE:
        calls = "cannot repeat"
    drawn = f"drawn={test.samples:,}" if evidence.spent > (n or 0) else ""
    cells = [f"p={probability(pvalue)}", bar, size, calls, drawn, evidence.remark]
    return [_word(test.outcome), *cells, test.nodeid]


def _tally(run: Run) -> str:
    counts = Counter(test.outcome for test in run.family if test.evidence or test.failed)
    parts = [f"{counts.pop(outcome, 0):,} {outcome}" for outcome in ("passed", "failed")]
    parts += [f"{count:,} {outcome}" for outcome, count in sorted(counts.items())]
    after = "calibration" if run.settings.calibrate else "Holm-Bonferroni correction"
    tally = f"{', '.join(parts)} after {after}"
    absent = [test.outcome for test in run.family if not (test.evidence or test.failed)]
    cut_off = absent.count(NOT_RUN)
    if cut_off:
        tally += f"; {cut_off:,} not run, counted as p=1"
    if len(absent) > cut_off:
        tally += f"; {len(absent) - cut_off:,} left the family"
    return tally
