"""From marked items to MarkedTests, or to a list of what is wrong with them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import pytest

from ...engine.repeated import RateProof
from ...errors import Problem
from ...kinds.arguments import Context
from ...kinds.repeated import read_rate_claim
from ...settings import Settings
from ..compat.private import will_not_run
from ..markers import our_repeated_mark
from .marked_test import MARKED_TEST, MarkedTest
from .signature import own_parameters, read_signature


def plan_tests(items: Sequence[pytest.Item], settings: Settings) -> list[str]:
    """Stashes a MarkedTest on each item, and returns the problems with their node ids."""
    found: list[tuple[pytest.Item, MarkedTest | Problem]] = []
    family: list[pytest.Function] = []
    repeated: list[tuple[pytest.Function, pytest.Mark]] = []
    for item in items:
        if not isinstance(item, pytest.Function):
            found.append((item, Problem("only Python test functions can be marked; unmark it")))
        elif mark := our_repeated_mark(item):
            repeated.append((item, mark))
        else:
            family.append(item)
    if family:
        # Loads SciPy, which a suite of plain `repeated` tests can do without.
        from .family import plan_family_tests

        found += zip(family, plan_family_tests(family, settings), strict=True)
    for position, (item, mark) in enumerate(repeated, start=len(family)):
        try:
            found.append((item, _repeated_test(item, mark, position, settings)))
        except Problem as problem:
            found.append((item, problem))
    for item, test in found:
        if isinstance(test, MarkedTest):
            item.stash[MARKED_TEST] = test
    return list(_messages([(item, test) for item, test in found if isinstance(test, Problem)]))


def _repeated_test(
    item: pytest.Function, mark: pytest.Mark, position: int, settings: Settings
) -> MarkedTest:
    if item.get_closest_marker("familywise"):
        raise Problem(
            'the test has both familywise and repeated; keep familywise(test="rate") '
            "to catch a drop in the pass rate, or repeated to prove a rate"
        )
    context = Context(settings, item.nodeid, own_parameters(item))
    try:
        claim = read_rate_claim(mark.args, mark.kwargs, context)
    except Problem:
        if not will_not_run(item):
            raise
        claim = read_rate_claim((), {}, context)
    return MarkedTest(position, read_signature(item, "n", False), partial(RateProof, claim))


def _messages(problems: Sequence[tuple[pytest.Item, Problem]]) -> Iterator[str]:
    """One for each fault, however many tests share the marker that has it."""
    messages: dict[object, dict[pytest.Item, list[str]]] = defaultdict(lambda: defaultdict(list))
    for item, problem in problems:
        marked = next(item.iter_markers_with_node("familywise"), (item,))[0]
        owner = (item.parent, getattr(item, "originalname", item)) if marked is item else marked
        for text in problem.args:
            # Each test has a level of its own, and so figures of its own.
            messages[owner, re.sub(r"\d[\d,.e+-]*", "", text)][item].append(text)
    for by_test in messages.values():
        (item, texts), *others = by_test.items()
        more = f" (and in {len(others):,} more with this marker)" if others else ""
        yield from (f"{item.nodeid}: {text}{more}" for text in texts)
