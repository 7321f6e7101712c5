"""The plan, as printed before the run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..model.plan import Plan
from ..model.settings import Settings
from .text import aligned, counted, power_text, probability

_CURE = "--familywise-sizing=sequential guarantees"


def plan_lines(plans: Sequence[Plan], settings: Settings, listing: bool) -> list[str]:
    notes = [_total(plans, settings)]
    if not settings.pinned_n and not settings.calibrate:
        notes += [*_lone_bug_note(plans), *_once_notes(plans), *_blind_notes(plans)]
    lines = [f"familywise: {note}" for note in notes]
    return lines + aligned([_row(plan) for plan in plans]) if listing else lines


def _total(plans: Sequence[Plan], settings: Settings) -> str:
    tests = counted(len(plans) * settings.copies, "test")
    repeats = settings.copies * (settings.calibrate or 1)
    most = repeats * sum(plan.groups * sum(plan.sizes) for plan in plans)
    expected = round(repeats * sum(plan.groups * plan.expected for plan in plans))
    if settings.calibrate:
        tests = f"calibrating {tests}, {settings.calibrate:,} runs each"
    if not most:
        return tests
    if expected == most:
        return f"{tests}, {counted(most, 'sample')} planned"
    return f"{tests}, {expected:,} samples expected, {most:,} at most"


def _lone_bug_note(plans: Sequence[Plan]) -> Iterator[str]:
    laddered = [plan for plan in plans if plan.level > plan.lone_level]
    short = [
        (plan.lone_power, index)
        for index, plan in enumerate(laddered)
        if plan.lone_power is not None and plan.lone_power < plan.power - 1e-9
    ]
    if short:
        power, index = min(short)
        plan = laddered[index]
        yield (
            f"a lone bug in {plan.nodeid} has power {power_text(power, plan.power)}, "
            f"not {plan.power:.12g}; {_CURE} {plan.power:.12g}"
        )
    elif unknown := [plan for plan in laddered if plan.lone_power is None]:
        plan = unknown[-1]
        yield (
            f"a lone bug in {plan.nodeid} may have less power than {plan.power:.12g}; {_CURE} it"
        )


def _some_of(plans: Sequence[Plan]) -> str:
    return plans[0].nodeid + (f" and {len(plans) - 1:,} more" if plans[1:] else "")


def _once_notes(plans: Sequence[Plan]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for plan in plans:
        if plan.once:
            by_reason[plan.once].append(plan)
    for reason, group in by_reason.items():
        yield f"{_some_of(group)} will run once, with no early looks: {reason}"


def _blind_notes(plans: Sequence[Plan]) -> Iterator[str]:
    if blind := [plan for plan in plans if plan.kind and plan.effect is None]:
        yield f"the fixed n of {_some_of(blind)} is too small to promise any power; raise it"


def kind_text(plan: Plan) -> str:
    if not plan.cells:
        return plan.kind or "-"
    pooled = f", {plan.pooled_outcomes:,} outcomes pooled" if plan.pooled_outcomes else ""
    return f"{plan.kind} ({counted(plan.cells, 'cell')}{pooled})"


def _row(plan: Plan) -> list[str]:
    power = "?" if plan.lone_power is None else power_text(plan.lone_power, plan.power)
    effect = "?" if plan.effect is None else f"{plan.effect:.3g}"
    sizes = " > ".join(f"{n:,}" for n in plan.sizes)
    return [
        kind_text(plan),
        f"effect={effect}" if plan.kind else "",
        f"level={probability(plan.level)}",
        (f"n={sizes}" + " per group" * (plan.groups > 1)) if sizes else "",
        f"expected={plan.expected:,.0f}" if plan.clear_above else "",
        f"power={power}" if plan.kind else "",
        "once" if plan.once else "",
        plan.nodeid,
    ]
