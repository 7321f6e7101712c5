"""The plan, as printed before the run."""

from collections.abc import Iterator, Sequence

from ..model.plan import Plan
from ..model.settings import Settings
from .text import aligned, counted, grouped_notes, power_text, probability

_CURE = "--familywise-sizing=sequential guarantees"


def plan_lines(plans: Sequence[Plan], settings: Settings, listing: bool) -> list[str]:
    notes = [_total(plans, settings)]
    if not settings.pinned_n and not settings.calibrate:
        notes += [*_lone_bug_note(plans), *grouped_notes((p.nodeid, p.notes) for p in plans)]
    lines = [f"familywise: {note}" for note in notes]
    return lines + aligned([_row(plan) for plan in plans]) if listing else lines


def _total(plans: Sequence[Plan], settings: Settings) -> str:
    tests = counted(len(plans) * settings.copies, "test")
    repeats = settings.copies * (settings.calibrate or 1)
    most = repeats * sum(plan.groups * sum(plan.sizes) for plan in plans)
    expected = round(repeats * sum(plan.groups * plan.expected for plan in plans))
    if settings.calibrate:
        tests = f"calibrating {tests}, {settings.calibrate:,} repeats each"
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


def _row(plan: Plan) -> list[str]:
    power = "?" if plan.lone_power is None else power_text(plan.lone_power, plan.power)
    effect = "?" if plan.effect is None else f"{plan.effect:.3g}"
    sizes = " > ".join(f"{n:,}" for n in plan.sizes)
    return [
        plan.label or "-",
        f"effect={effect}" if plan.kind else "",
        f"level={probability(plan.level)}",
        (f"n={sizes}" + " per group" * (plan.groups > 1)) if sizes else "",
        f"expected={plan.expected:,.0f}" if plan.expected != sum(plan.sizes) else "",
        f"power={power}" if plan.kind else "",
        "once" if plan.once else "",
        plan.nodeid,
    ]
