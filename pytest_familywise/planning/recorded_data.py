"""Data that `record` is given together with its own claim."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..checks.arguments import Context
from ..checks.check import Look, Measurement
from ..checks.claim import Claim, choose_kind, claim_from
from ..checks.kind import SampleKind
from ..errors import Problem
from ..stats.quiet import quiet
from .planner import Planned, plan_alone

_FOR_THE_MARKER = ("n", "detect", "power", "checks", "argname")


@quiet()
def measure_recorded(
    data: object, kwargs: Mapping[str, Any], marker: Mapping[str, Any], context: Context, look: Look
) -> tuple[Measurement, bool]:
    """Plans a test for the size that was drawn, and runs it. Raises Problem.

    Also says whether the claim is the one that the test's marker makes.
    """
    kind_class, arguments = choose_kind((), kwargs, context)
    if not issubclass(kind_class, SampleKind):
        arguments.refuse('record() takes only claims about samples, such as dist= or test="same"')
    for name in _FOR_THE_MARKER:
        if name in arguments:
            arguments.refuse(f"{name}= belongs on the marker, not on record()")
    wanted = arguments.effect()
    arguments.raise_problems()
    assert issubclass(kind_class, SampleKind)
    arguments.given.pop("effect", None)
    arguments.given["n"] = n = kind_class.drawn(data)
    claim = claim_from(kind_class, arguments)
    plan, kind = _plan(claim, look, context)
    assert isinstance(kind, SampleKind)
    found = kind.measure(data, look._replace(plan=plan, n=n))
    is_markers = n == look.n and _same_claim(arguments.given, marker)
    if (revision := found.revision) and not is_markers:
        if revision.problem:
            raise Problem(revision.problem)
        revised = replace(claim, kinds=(revision.kind,))
        plan, _ = _plan(revised, look, context)
    if wanted and plan.effect and plan.effect > wanted and look.level <= look.plan.lone_level:
        warning = f"recorded {n:,} samples, which catch {plan.aim} but not {wanted:g}; draw more"
        found = found._replace(warnings=(*found.warnings, warning))
    return found._replace(revision=found.revision if is_markers else None), is_markers


def _plan(claim: Claim, look: Look, context: Context) -> Planned:
    try:
        return plan_alone(claim, look.level, look.plan.power, context.settings)
    except Problem as problem:
        # The planner's fix is for a marker.
        raise Problem(str(problem).replace(", or give effect= in its place", "")) from None


def _same_claim(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Distributions and functions cannot be compared, so they must be the very same object."""
    return all(
        (a := first.get(name)) is (b := second.get(name))
        or (isinstance(a, str | int | float) and isinstance(b, str | int | float) and a == b)
        for name in {*first, *second} - {"effect", "dim", *_FOR_THE_MARKER}
    )
