"""Running a marked test, and leaving what it showed on its report."""

import warnings
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pytest

from ..model.errors import CannotFail, FamilywiseWarning, Problem
from ..model.evidence import Evidence, Proof
from ..model.gate import Gate
from ..model.settings import Settings
from . import recording
from .fixtures import Fixtures
from .member import MEMBER, Member
from .outcomes import Stamp, suspend_xfail, take_unexpected_success
from .progress import Progress
from .replay import replay_text
from .stand_in import NEVER_AWAITED, PROBLEM, StandIn, fail
from .trials import Tally

if TYPE_CHECKING:
    from ..model.floors import Floor
    from ..model.ledger import Ledger


@dataclass
class _Attempt:
    """One pass through setup, call and teardown."""

    ledger: "Ledger | None"
    # Until then, a report for the call phase is a subtest's.
    call_ended: bool = False
    shown: Evidence | Proof | None = None
    expects_failure: bool = False


_ATTEMPT = pytest.StashKey[_Attempt]()
_PROPERTIES = ("familywise_p", "familywise_n")


def _note_floor(pvalue: float, floor: "Floor") -> None:
    if recording.running:
        recording.running.note_floor(pvalue, floor)


class Calls:
    def __init__(self, config: pytest.Config, settings: Settings, has_family: bool):
        self._settings = settings
        self._fixtures, self._progress = Fixtures(), Progress(config)
        if has_family:
            # These load SciPy, which a suite of plain `repeated` tests can do without.
            from ..model.floors import watching_scipy
            from ..model.ledger import Ledger

            self._new_ledger = Ledger
            watch = ExitStack()
            watch.enter_context(watching_scipy(_note_floor))
            config.add_cleanup(watch.close)
            config.add_cleanup(self.pytest_runtest_teardown)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Function) -> None:
        if member := item.stash.get(MEMBER, None):
            self._fixtures.lend(item, member)
            if member.plan:
                recording.running = self._new_ledger(member.plan, member.method, self._settings)
            item.stash[_ATTEMPT] = _Attempt(recording.running)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self) -> None:
        recording.running = None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Generator[None]:
        __tracebackhide__ = True
        if not (member := item.stash.get(MEMBER, None)):
            return (yield)
        attempt = item.stash[_ATTEMPT]
        try:
            if PROBLEM in item.stash:
                raise item.stash[PROBLEM]
            needed = _passes_needed(member.gate) if member.gate else 0
            stand_in = StandIn(item, member, attempt.ledger, self._progress)
            with stand_in.installed():
                yield
            attempt.expects_failure = take_unexpected_success(item)
            # unittest keeps a method's exceptions for the report instead of raising them.
            if getattr(item, "_excinfo", None):
                return None
            if not stand_in.finished:
                raise Problem(NEVER_AWAITED if stand_in.is_async else _NEVER_CALLED)
            if attempt.ledger:
                attempt.shown = self._evidence(item, member, attempt.ledger, stand_in.tally)
            elif member.gate and stand_in.tally:
                attempt.shown = _proof(item, member, member.gate, stand_in.tally, needed)
        except Problem as problem:
            fail(item, problem)
        finally:
            attempt.call_ended, recording.running = True, None
        return None

    def _evidence(
        self, item: pytest.Function, member: Member, ledger: "Ledger", tally: Tally | None
    ) -> Evidence:
        __tracebackhide__ = True
        plan, fixture = ledger.plan, member.signature.dependent_fixture
        evidence = ledger.conclude()
        drawn_by_fixture = fixture and member.signature.uses_our_rng
        if evidence.calibration and drawn_by_fixture and ledger.repeats_one_draw:
            pytest.skip(f"cannot calibrate: fixture {fixture!r} draws once for all runs")
        if plan.kind and evidence.checks > (declared := plan.spec["checks"]):
            message = (
                f"{item.nodeid} gave {evidence.checks:,} p-values but was sized for "
                f"{declared:,}, so it has less power than planned; "
                f"add checks={evidence.checks} to its marker"
            )
            line = (item.location[1] or 0) + 1
            warnings.warn_explicit(message, FamilywiseWarning, str(item.path), line)
        if evidence.pvalue > self._settings.budget:
            return evidence
        trials = None
        if tally and not evidence.calibration:
            trials = (
                f"{tally.passes:,} of {tally.trials:,} trials passed; healthy code passes at "
                f"least {100 * plan.spec['rate']:.10g}%.\n\n{tally.failures_text(item)}"
            )
        # Only our rng lets the last look stand alone; other state carries across looks.
        sizes = plan.sizes[-1:] if member.signature.uses_our_rng else plan.sizes
        replay = replay_text(item, member, sizes or ledger.self_sized)
        return replace(evidence, trials=trials, replay=replay)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        member, attempt = item.stash.get(MEMBER, None), item.stash.get(_ATTEMPT, None)
        if not member or not attempt or (call.when == "call" and not attempt.call_ended):
            return report
        stamp = Stamp(position=member.position)
        if call.when == "call" and attempt.shown and call.excinfo is None:
            # The verdict waits for the report hook, where --reruns cannot re-roll it.
            stamp["xfail"] = suspend_xfail(item, report, attempt.expects_failure)
            if isinstance(attempt.shown, Proof):
                stamp["proof"] = vars(attempt.shown)
            else:
                stamp["evidence"] = vars(attempt.shown)
                _set_properties(item, report, attempt.shown)
        elif call.when != "teardown" and report.failed:
            ledger = attempt.ledger
            sizes = ledger.plan.sizes or ledger.self_sized if ledger else ()
            # Run alone, such a test would face a laxer level, and pass.
            replayable = not isinstance(item.stash.get(PROBLEM, None), CannotFail)
            if replayable and (sizes or member.signature.uses_our_rng):
                report.sections.append(("familywise", replay_text(item, member, sizes)))
        elif call.when == "teardown":
            # The ledger may hold millions of samples.
            del item.stash[_ATTEMPT]
        report.familywise = stamp  # type: ignore[attr-defined]
        return report


_NEVER_CALLED = (
    "the test did not run to its end, yet nothing was raised; "
    "a plugin or decorator skipped it or swallowed its exception"
)


def _passes_needed(gate: Gate) -> int:
    if (needed := gate.passes_needed()) is not None:
        return needed
    smallest = gate.smallest_times()
    fix = f"use times={smallest} or more" if smallest else "claim a lower rate"
    raise Problem(
        f"this test cannot pass: even {gate.times:,} passes in {gate.times:,} trials "
        f"would not prove that {gate.claim()}; {fix}"
    )


def _proof(item: pytest.Function, member: Member, gate: Gate, tally: Tally, needed: int) -> Proof:
    passes, trials = tally.passes, tally.trials
    proof = Proof(
        passes >= needed, passes, trials, needed, gate.claim(), gate.interval(passes, trials)
    )
    if proof.proved:
        return proof
    return replace(proof, failures=tally.failures_text(item), replay=replay_text(item, member, ()))


def _set_properties(item: pytest.Item, report: pytest.TestReport, evidence: Evidence) -> None:
    """JUnit reads them off the teardown report, which copies the item's."""
    values = zip(_PROPERTIES, (evidence.pvalue, evidence.n), strict=True)
    item.user_properties[:] = [p for p in item.user_properties if p[0] not in _PROPERTIES]
    item.user_properties += [(name, value) for name, value in values if value is not None]
    report.user_properties = list(item.user_properties)
