"""From the marked items of a run to MarkedTests, or to a list of what is wrong with them."""

import unittest
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import pytest

from ...contract.arguments import Context, parameters_of
from ...contract.trials.kind import TrialKind
from ...engine.calibration import Calibrator
from ...engine.claim import read_claim
from ...engine.family import FamilyProcedure
from ...engine.planner import PlannedClaim, PlanRequest, plan_family
from ...engine.repeated import RateProof
from ...engine.replay import as_replayed
from ...engine.search import Search
from ...errors import Problem, described
from ...kinds.repeated import read_rate_claim
from ...settings import Settings
from ...stats.quiet import quiet
from ..compat import legacy
from ..compat.private import fixture_set_id, fixtures_of, is_users_fixture, will_not_run
from ..markers import closest_mark, our_repeated_mark
from .command import command_for
from .marked_test import MARKED_TEST, MarkedTest
from .signature import Signature, own_parameters, read_signature


class _Reading(NamedTuple):
    """What a `familywise` marker and a test's parameter list say together."""

    signature: Signature
    request: PlanRequest


def plan_tests(items: Sequence[pytest.Item], settings: Settings) -> list[str]:
    """Stash a MarkedTest on each item, and return the problems with their node ids."""
    problems: dict[pytest.Item, Problem] = {}
    family: list[pytest.Function] = []
    repeated: list[tuple[pytest.Function, pytest.Mark]] = []
    for item in items:
        if not isinstance(item, pytest.Function):
            problems[item] = Problem("only Python test functions can be marked; unmark it")
        elif mark := our_repeated_mark(item):
            repeated.append((item, mark))
        else:
            family.append(item)
    readings = list(_readings(family, settings, problems))
    requests = [
        reading.request._replace(nodeid=item.nodeid)
        for item, reading in zip(family, readings, strict=True)
    ]
    for position, planned in enumerate(plan_family(requests, settings, _refusing_outcomes)):
        item = family[position]
        if isinstance(planned, Problem):
            problems[item] = planned
        else:
            item.stash[MARKED_TEST] = _family_test(
                position,
                readings[position],
                as_replayed(planned, settings),
                _context(item, settings),
            )
    for position, (item, mark) in enumerate(repeated, start=len(family)):
        try:
            with _refusing_outcomes():
                item.stash[MARKED_TEST] = _repeated_test(item, mark, position, settings)
        except Problem as problem:
            problems[item] = problem
    return list(_messages([(item, problems[item]) for item in items if item in problems]))


@contextmanager
def _refusing_outcomes() -> Iterator[None]:
    """At collection no test is running, so there is none for a marker's function to skip."""
    try:
        yield
    except (pytest.skip.Exception, pytest.fail.Exception, unittest.SkipTest) as error:
        raise Problem(
            f"a function in the marker raised {described(error)} at collection; call that in the "
            "test, or use a skipif or xfail marker"
        ) from None


def _readings(
    items: Sequence[pytest.Function], settings: Settings, problems: dict[pytest.Item, Problem]
) -> Iterator[_Reading]:
    """Yield a reading for each item. Parametrized tests share one, where their markers allow."""
    shared: dict[tuple[int, int], _Reading] = {}
    for item in items:
        mark = closest_mark(item, "familywise")
        assert mark is not None
        key = id(mark), fixture_set_id(item)
        try:
            with _refusing_outcomes():
                reading = shared.get(key) or _read(item, mark, settings)
            if not reading.request.claim.depends_on_test:
                shared[key] = reading
        except Problem as problem:
            # Parameters that are skipped, or an empty set of them, need no valid marker.
            if not will_not_run(item):
                problems[item] = problem
            # A faulty test keeps its place, so that the others' problems are the real ones.
            reading = _Reading(Signature(), PlanRequest("", read_claim((), {}, Context(settings))))
        yield reading


@quiet()
def _read(item: pytest.Function, mark: pytest.Mark, settings: Settings) -> _Reading:
    """Raises Problem."""
    if getattr(item.obj, "is_hypothesis_test", False):
        raise Problem(
            "Hypothesis hunts for the input that fails, which voids any p-value; "
            "use over= or pytest.mark.parametrize instead"
        )
    claim = read_claim(mark.args, mark.kwargs, _context(item, settings))
    kind = claim.kind
    passes = kind.passes if isinstance(kind, TrialKind) else claim.searched
    signature = read_signature(item, claim.argname, claim.passes_n, passes)
    sizes_itself = legacy.sizes_itself(item)
    once = None
    if sizes_itself or legacy.reports_pvalue(item):
        once = "it uses the 0.1.1 fixtures"
    elif signature.dependent_fixture:
        once = f"its fixture {signature.dependent_fixture!r} takes n"
    takers = (each.argnames for fixture in fixtures_of(item).values() for each in fixture)
    takes_n = signature.size_unconfirmed or any(signature.size_name in names for names in takers)
    return _Reading(signature, PlanRequest("", claim, once, sizes_itself, takes_n))


def _context(item: pytest.Function, settings: Settings) -> Context:
    # The parameters are read now: during the call, our loop hides those of an absl case.
    parameters, takes = own_parameters(item), partial(_takes, item, item.obj)
    command, is_fixture = partial(command_for, item), partial(is_users_fixture, item)
    return Context(settings, item.nodeid, parameters, command, is_fixture, takes)


def _takes(item: pytest.Function, function: Callable[..., object], name: str) -> bool:
    """Whether the test or one of its fixtures names a parameter."""
    return name in item.fixturenames or name in parameters_of(function)


def _family_test(
    position: int, reading: _Reading, planned: PlannedClaim, context: Context
) -> MarkedTest:
    procedure: type[FamilyProcedure] = Search if reading.request.claim.space else FamilyProcedure
    # Repeats against one recording are not independent, so such a test runs as usual.
    if context.settings.calibrate and not planned.kind.has_recording:
        procedure = Calibrator
    return MarkedTest(
        position,
        reading.signature,
        start=partial(procedure, planned, context),
        body_is_trial=isinstance(planned.kind, TrialKind),
        plan=planned.plan,
        marker_fixtures=reading.request.claim.fixtures,
    )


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
    """Yield each fault once, however many tests share the marker that has it."""
    first: dict[object, Problem] = {}
    sharing = defaultdict(list)
    for item, problem in problems:
        # Each case of a parametrized test has figures of its own, so the first speaks for all.
        function = item.parent, getattr(item, "originalname", item)
        marked = next(item.iter_markers_with_node("familywise"), (item,))[0]
        owner = function if marked is item else marked
        sharing[owner, first.setdefault(function, problem).args].append(item.nodeid)
    for (_, texts), (nodeid, *others) in sharing.items():
        more = f" (and {len(others):,} more with this marker cannot run)" if others else ""
        yield from (f"{nodeid}: {text}{more}" for text in texts)
