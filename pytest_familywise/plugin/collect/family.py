"""Reading the `familywise` markers of a run, and planning them together."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import pytest

from ...engine.calibration import Repeats
from ...engine.claim import Claim, read_claim
from ...engine.family import FamilyProcedure
from ...engine.planner import Request, plan_family
from ...engine.search import Search
from ...errors import Problem
from ...kinds.arguments import Context, parameters_of
from ...kinds.trials.base import TrialKind
from ...settings import Settings
from ...stats.quiet import quiet
from ..compat import legacy
from ..compat.private import fixture_set_id, is_users_fixture, will_not_run
from ..markers import closest_mark
from .command import command_for
from .marked_test import MarkedTest
from .signature import Signature, own_parameters, read_signature


def plan_family_tests(
    items: Sequence[pytest.Function], settings: Settings
) -> Iterator[MarkedTest | Problem]:
    """One result for each item, in order."""
    reader = _Reader(settings)
    with quiet():
        readings = [reader.read(item) for item in items]
    requests = [
        Request(item.nodeid, claim, once, sizes_itself)
        for item, (claim, _, once, sizes_itself, _) in zip(items, readings, strict=True)
    ]
    planned = plan_family(requests, settings)
    for position, (item, reading, result) in enumerate(zip(items, readings, planned, strict=True)):
        if isinstance(reading.signature, Problem):
            yield reading.signature
        elif isinstance(result, Problem):
            yield result
        else:
            start = partial(
                _procedure(reading.claim, settings),
                result,
                reading.marker,
                _context(item, settings),
            )
            is_trial, fixtures = (
                isinstance(result.kind, TrialKind),
                reading.claim.arguments.fixtures,
            )
            yield MarkedTest(
                position, reading.signature, start, is_trial, result.plan, tuple(fixtures)
            )


def _procedure(claim: Claim, settings: Settings) -> type[FamilyProcedure]:
    if settings.calibrate:
        return Repeats
    return Search if claim.space else FamilyProcedure


def _context(item: pytest.Function, settings: Settings) -> Context:
    # The parameters are read now: during the call, our loop hides those of an absl case.
    command, is_fixture = partial(command_for, item), partial(is_users_fixture, item)
    parameters, takes = own_parameters(item), partial(_takes, item, item.obj)
    return Context(settings, item.nodeid, parameters, command, is_fixture, takes)


def _takes(item: pytest.Function, function: Callable[..., object], name: str) -> bool:
    """Whether the test or one of its fixtures names a parameter."""
    return name in item.fixturenames or name in parameters_of(function)


class _Reading(NamedTuple):
    """What a marker and a test's parameter list say together."""

    claim: Claim
    signature: Signature | Problem
    once: str | None = None
    sizes_itself: bool = False
    marker: Mapping[str, Any] = {}


class _Reader:
    """Works out each thing once, however many parametrized tests share it."""

    def __init__(self, settings: Settings):
        self._settings = settings
        self._bare = read_claim((), {}, Context(settings))
        self._claims: dict[int, Claim] = {}
        self._signatures: dict[tuple[object, ...], Signature] = {}
        self._readings: dict[tuple[int, int], _Reading] = {}

    def read(self, item: pytest.Function) -> _Reading:
        mark = closest_mark(item, "familywise")
        assert mark is not None
        if reading := self._readings.get(key := (id(mark), fixture_set_id(item))):
            return reading
        try:
            claim = self._claim(item, mark)
            signature = self._signature(item, claim)
        except Problem as problem:
            # Parameters that are skipped, or an empty set of them, need no valid marker.
            skipped = will_not_run(item)
            # A faulty test keeps its place, so that the others' problems are the real ones.
            return _Reading(self._bare, Signature() if skipped else problem)
        sizes_itself = legacy.sizes_itself(item)
        once = _why_once(claim, signature, sizes_itself or legacy.reports_pvalue(item))
        reading = _Reading(claim, signature, once, sizes_itself, mark.kwargs)
        if not claim.arguments.depends_on_test:
            self._readings[key] = reading
        return reading

    def _claim(self, item: pytest.Function, mark: pytest.Mark) -> Claim:
        if getattr(item.obj, "is_hypothesis_test", False):
            raise Problem(
                "Hypothesis hunts for the input that fails, which voids any p-value; "
                "use pytest.mark.parametrize instead"
            )
        if (claim := self._claims.get(id(mark))) is None:
            claim = read_claim(mark.args, mark.kwargs, _context(item, self._settings))
            if not claim.arguments.depends_on_test:
                self._claims[id(mark)] = claim
        return claim

    def _signature(self, item: pytest.Function, claim: Claim) -> Signature:
        kind = claim.kinds[0]
        wanted = (
            claim.argname,
            claim.passes_n,
            kind.passes if isinstance(kind, TrialKind) else claim.searched,
        )
        if (key := (fixture_set_id(item), wanted)) not in self._signatures:
            self._signatures[key] = read_signature(item, *wanted)
        return self._signatures[key]


def _why_once(claim: Claim, signature: Signature, is_legacy: bool) -> str | None:
    if is_legacy:
        return "it uses the 0.1.1 fixtures"
    if not claim.asks_for_size:
        return "its n is fixed" if claim.n else "it has no size"
    if signature.dependent_fixture:
        return f"its fixture {signature.dependent_fixture!r} depends on n or rng"
    return None
