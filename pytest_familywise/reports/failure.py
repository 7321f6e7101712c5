"""The text of a failure. Its first line stands alone, in pytest's short summary."""

from ..model.evidence import Evidence, Proof
from ..model.plan import Plan
from ..model.settings import Settings
from ..model.verdict import Verdict
from .chart import chart_lines
from .plan import kind_text
from .text import aligned, counted, probability


def _paragraphs(*parts: str | None) -> str:
    return "\n\n".join(part for part in parts if part)


def rejection_text(plan: Plan, evidence: Evidence, verdict: Verdict, settings: Settings) -> str:
    threshold = settings.budget / verdict.divisor
    headline = (
        f"null hypothesis rejected: p={probability(evidence.pvalue)} <= {probability(threshold)}"
    )
    if evidence.calibration:
        headline = f"calibration failed: {evidence.calibration['fault']}"
    elif evidence.culprit:
        headline += f", from {evidence.culprit[0]}"
    finding = evidence.finding
    share = f"{100 * settings.budget:.3g}%" if settings.budget >= 1e-3 else None
    odds = share or f"1 in {1 / settings.budget:,.0f}"
    return _paragraphs(
        headline,
        "\n".join(aligned(_facts(plan, evidence, verdict, settings))),
        (finding and "\n".join([*finding["summary"], "", *chart_lines(finding)])) or None,
        evidence.trials,
        f"Correct code fails some test of this family in at most {odds} "
        f"{'of runs' if share else 'runs'}.\n{evidence.replay}",
    )


def _facts(plan: Plan, evidence: Evidence, verdict: Verdict, settings: Settings) -> list[list[str]]:
    family = f"family of {counted(verdict.family, 'test')}"
    if earlier := verdict.family - verdict.divisor:
        family += f", after {counted(earlier, 'other rejection')}"
    facts = [["threshold", f"{settings.budget_text}/{verdict.divisor} (Holm, {family})"]]
    if evidence.calibration:
        facts.append(
            [
                "p-value",
                f"{probability(evidence.pvalue)}, for the hypothesis that the test is valid",
            ]
        )
    if "dist" in plan.spec:
        facts.append(["test", f"{kind_text(plan)} against {plan.spec['dist']}"])
    if evidence.n:
        facts.append(["sample", _sample(plan, evidence.n, settings)])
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


def proof_count(proof: Proof) -> str:
    count = f"{proof.passes:,} of {counted(proof.trials, 'trial')} passed"
    return f"{count}, {proof.interval}" if proof.interval else count


def unproved_text(proof: Proof) -> str:
    return _paragraphs(
        f"pass rate not proved: {proof.passes:,} of {counted(proof.trials, 'trial')} passed, "
        f"{proof.needed:,} needed",
        "\n".join(aligned([["claim", proof.claim], ["result", proof_count(proof)]])),
        proof.failures,
        proof.replay,
    )
