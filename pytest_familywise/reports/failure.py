"""The text of a failure. Its first line stands alone, in pytest's short summary."""

from collections.abc import Sequence

from ..engine.evidence import Evidence, RateResult, Replay
from ..engine.plan import Plan
from ..engine.results import Verdict
from ..errors import printable
from ..kinds.result import Trials
from ..settings import Settings
from .chart import finding_lines
from .text import aligned, budget_text, counted, probability

_LONGEST_LINE = 200


def _paragraphs(*parts: str | None) -> str:
    return "\n\n".join(part for part in parts if part)


def rejection_text(plan: Plan, evidence: Evidence, verdict: Verdict, settings: Settings) -> str:
    threshold = settings.budget / verdict.divisor
    headline = (
        f"null hypothesis rejected: p={probability(evidence.pvalue)} <= {probability(threshold)}"
    )
    facts = _facts(plan, evidence, verdict, settings)
    title = dict(evidence.finding or {}).get("title")
    if evidence.calibration:
        headline = f"calibration failed: {evidence.calibration['fault']}"
    elif title:
        headline = str(title)
        facts.insert(0, ["p-value", f"{probability(evidence.pvalue)} <= {probability(threshold)}"])
    elif evidence.culprit:
        headline += f", from {evidence.culprit[0]}"
    finding = evidence.finding
    share = f"{100 * settings.budget:.3g}%" if settings.budget >= 1e-3 else None
    odds = share or f"1 in {1 / settings.budget:,.0f}"
    return _paragraphs(
        headline,
        "\n".join(aligned(facts)),
        "\n".join(finding_lines(finding)) if finding else None,
        _failed_trials(evidence.trials, finding.get("traceback", "") if finding else ""),
        f"Correct code fails some test of this family in at most {odds} "
        f"{'of runs' if share else 'runs'}.\n{replay_text(evidence.replay)}",
    )


def _facts(plan: Plan, evidence: Evidence, verdict: Verdict, settings: Settings) -> list[list[str]]:
    family = f"family of {counted(verdict.family_size, 'test')}"
    if earlier := verdict.family_size - verdict.divisor:
        family += f", after {counted(earlier, 'other rejection')}"
    facts = [["threshold", f"{budget_text(settings)}/{verdict.divisor} (Holm, {family})"]]
    if evidence.calibration:
        facts.append(
            [
                "p-value",
                f"{probability(evidence.pvalue)}, for the hypothesis that the test is valid",
            ]
        )
    if plan.subject:
        facts.append(["test", plan.subject])
    if n := evidence.looks[-1][0]:
        facts.append(["sample", _sample(plan, n, settings)])
    if evidence.remark:
        facts.append(["note", evidence.remark])
    if len(evidence.looks) > 1:
        looks = (f"n={n:,} p={'-' if p is None else probability(p)}" for n, p in evidence.looks)
        facts.append(["looks", "; ".join(looks)])
    if evidence.culprit:
        label, smallest = evidence.culprit
        checks = f"{evidence.checks:,} x the smallest, {probability(smallest)}, from {label}"
        facts.append(["checks", f"p is {checks}"])
    return facts


def _sample(plan: Plan, n: int, settings: Settings) -> str:
    size = f"n={n:,}" + " per group" * (plan.groups > 1)
    if settings.pinned_n:
        return f"{size}, pinned by --familywise-n"
    if not plan.aim:
        return size
    verb = "enough" if plan.fixed_n else "sized"
    return f"{size}, {verb} to catch {plan.aim} with power {plan.power:.12g}"


def replay_text(replay: Replay | None) -> str:
    return f"{replay['heading']}\n  {replay['command']}" if replay else ""


def failed_assertion_lines(failures: Sequence[tuple[int, str, str]]) -> list[str]:
    lines = [
        f"{count:>7,} x {where}: {printable(message.splitlines()[0][:_LONGEST_LINE])}"
        for count, where, message in failures
    ]
    return ["Commonest failed assertions:", *lines] if lines else []


def _failed_trials(trials: Trials | None, traceback: str) -> str | None:
    listing = "\n".join(failed_assertion_lines(trials["failures"] if trials else ()))
    return _paragraphs(listing, traceback and f"One failed trial:\n{traceback}")


def _passes(trials: Trials) -> str:
    return f"{trials['passes']:,} of {counted(trials['count'], 'trial')} passed"


def rate_result_text(result: RateResult) -> str:
    return ", ".join(filter(None, (_passes(result.trials), result.interval)))


def unproved_text(result: RateResult) -> str:
    return _paragraphs(
        f"pass rate not proved: {_passes(result.trials)}, {result.needed:,} needed",
        "\n".join(aligned([["claim", result.claim], ["result", rate_result_text(result)]])),
        _failed_trials(result.trials, result.traceback),
        replay_text(result.replay),
    )
