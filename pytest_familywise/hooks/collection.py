"""From marked items to Members, or to a list of what is wrong with them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pytest

from ..model.errors import Problem
from ..model.gate import parse_gate
from ..model.settings import Settings
from .marks import closest_mark
from .member import MEMBER, Member
from .signature import read_signature

if TYPE_CHECKING:
    from .family import Problems


def enrol(items: Sequence[pytest.Item], settings: Settings) -> list[str]:
    """Stashes a Member on each item, and returns the problems with their node ids."""
    problems: Problems = defaultdict(list)
    family: list[pytest.Function] = []
    gated: list[tuple[pytest.Function, pytest.Mark]] = []
    for item in items:
        repeated = closest_mark(item, "repeated")
        if not isinstance(item, pytest.Function):
            problems[item].append("only Python test functions can be marked; unmark it")
        elif not repeated:
            family.append(item)
        elif item.get_closest_marker("familywise"):
            problems[item].append(
                'the test has both familywise and repeated; keep familywise(test="rate") '
                "to catch a drop in the pass rate, or repeated to prove a rate"
            )
        else:
            gated.append((item, repeated))
    if family:
        # Loads SciPy, which a suite of plain `repeated` tests can do without.
        from .family import enrol_family

        enrol_family(family, settings, problems)
    for position, (item, mark) in enumerate(gated, start=len(family)):
        try:
            gate = parse_gate(mark.args, mark.kwargs, settings.max_n)
            signature = read_signature(item, "n", passes_n=False)
            item.stash[MEMBER] = Member(position, signature, gate=gate)
        except Problem as problem:
            problems[item].extend(problem.args)
    return [f"{item.nodeid}: {text}" for item in items for text in problems.get(item, ())]
