"""The plan, as printed before the run."""

from collections.abc import Sequence

from ..engine.plan import Plan
from ..settings import Settings
from .text import aligned, counted, grouped_notes, power_text, probability


def plan_lines(plans: Sequence[Plan], settings: Settings, listing: bool) -> list[str]:
    notes = [_total(plans, settings)]
    if not settings.pinned_n and not settings.calibrate:
        notes += grouped_notes((plan.nodeid, plan.notes) for plan in plans)
    lines = [f"familywise: {note}" for note in notes]
    return lines + aligned([_row(plan) for plan in plans]) if listing else lines


def _total(plans: Sequence[Plan], settings: Settings) -> str:
    tests = counted(len(plans) * settings.copies, "test")
    repeats = settings.copies * (settings.calibrate or 1)
    most = repeats * sum(plan.points * plan.groups * sum(plan.sizes) for plan in plans)
    expected = round(repeats * sum(plan.points * plan.groups * plan.expected for plan in plans))
    if settings.calibrate:
        tests = f"calibrating {tests}, {settings.calibrate:,} repeats each"
    if not most:
        return tests
    if expected == most:
        return f"{tests}, {counted(most, 'sample')} planned"
    return f"{tests}, {expected:,} samples expected, {most:,} at most"


def _row(plan: Plan) -> list[str]:
    power = "?" if plan.lone_power is None else power_text(plan.lone_power, plan.power)
    effect = "?" if plan.effect is None else f"{plan.effect:.3g}"
    sizes = " > ".join(f"{n:,}" for n in plan.sizes)
    return [
        plan.label or "-",
        f"points={plan.points:,}" if plan.points > 1 else "",
        f"effect={effect}" if plan.kind else "",
        f"level={probability(plan.level)}",
        (f"n={sizes}" + " per group" * (plan.groups > 1)) if sizes else "",
        f"expected={plan.expected:,.0f}" if plan.expected != sum(plan.sizes) else "",
        f"power={power}" if plan.kind else "",
        "once" if plan.once else "",
        plan.nodeid,
    ]
