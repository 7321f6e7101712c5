"""Finding the baseline of one test, and refusing one that does not fit it."""

import math
import re
import shlex
from typing import NamedTuple

from ...errors import Problem
from ..arguments import POSITIVE, Arguments
from .baseline_file import UPDATE_FLAG, Baseline, read_baselines
from .kind import read_power
from .scores import Scale


class Lookup(NamedTuple):
    """Where one test's baseline is kept, and what it is."""

    argument: str
    nodeid: str
    # What records it.
    command: str
    # None if this run is to record it.
    found: Baseline | None = None
    # The marker's effect, in a run that scales effects below what the baseline can catch.
    unscaled_effect: float | None = None


def look_up(arguments: Arguments, name: str, scale: Scale) -> Lookup | None:
    """None unless the argument `name` is "baseline". Raises Problem."""
    if not (isinstance(value := arguments.given[name], str) and value == "baseline"):
        return None
    settings, effect = arguments.settings, arguments.effect()
    if not effect:
        raise Problem(f'{name}="baseline" needs effect= in place of n=, to size its recording')
    # pytest-xdist appends the name of a test's group.
    nodeid = re.sub(r"@[^\]:]*$", "", arguments.context().nodeid)
    command = arguments.context().command(UPDATE_FLAG)
    if settings.update_baselines:
        return Lookup(name, nodeid, command)
    found = read_baselines(settings.baselines, shlex.join(settings.launcher)).get(nodeid)
    if found is None:
        raise Problem(
            f"{settings.baselines} has no baseline for it; mark it skip if it cannot run yet, "
            f"or record one with: {command}"
        )
    stated = arguments.number("effect", POSITIVE) or effect
    unscaled = stated if effect < found.effect <= stated else None
    if fault := _mismatch(found, name, scale, unscaled or effect, read_power(arguments)):
        raise Problem(f"its baseline was recorded for {fault}; record it again with: {command}")
    return Lookup(name, nodeid, command, found, unscaled)


def _mismatch(found: Baseline, name: str, scale: Scale, effect: float, power: float) -> str:
    if found.argument != name:
        return f"{found.argument}=, not {name}="
    if (found.low, found.high) != scale.bounds:
        return f"other bounds, ({found.low:.10g}, {found.high:.10g})"
    if found.effect > effect and not math.isclose(found.effect, effect):
        return f"a coarser effect, {found.effect:g}"
    return f"a lower power, {found.power:.12g}" if found.power < power else ""
