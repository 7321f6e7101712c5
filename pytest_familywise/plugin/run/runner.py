"""Running marked tests, and leaving what each showed on its reports."""

import os
import unittest
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn, cast

import pytest

from ...baselines.file import UPDATE_FLAG
from ...engine import recording
from ...engine.evidence import Evidence, Replay
from ...errors import NoVerdict, Problem, Unrepeatable
from ...reports.terminal import replay_text
from ..collect.command import command_for
from ..collect.fixtures import FETCHED, Fixtures
from ..collect.marked_test import MARKED_TEST
from ..compat.private import RANDOM_FIXTURES, unittest_errors
from ..compat.unittest_cases import expects_failure, withdraw_unexpected_success
from ..options import SETTINGS
from ..verdict.outcomes import ReportData, is_final, position_of, suspend_xfail
from .attempt import Attempt

if TYPE_CHECKING:
    from ...engine.family import FamilyProcedure

_P, _N = "familywise_p", "familywise_n"
_ENDS_WITHOUT_FAILING = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)


@dataclass
class _Shown:
    """What a test has shown. It outlasts any retry, until a report has told of it."""

    result: Evidence | None = None
    # Why the test is certain to fail: the text of a verdict, or unusable data.
    failure: str | Problem | None = None
    # The errors that a verdict stands for, if the test raised at some points of a search.
    causes: Sequence[BaseException] = ()


class Runner:
    """The hooks around the setup and the call of a marked test."""

    def __init__(
        self,
        config: pytest.Config,
        certain_failure: Callable[[int, Evidence], str | None],
    ):
        self._settings, self._certain_failure = config.stash[SETTINGS], certain_failure
        self._unreported = defaultdict[int | None, _Shown](_Shown)
        self._fixtures = Fixtures(self._settings)
        self.attempt: Attempt | None = None
        config.add_cleanup(self.pytest_runtest_teardown)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Function) -> None:
        test = item.stash.get(MARKED_TEST, None)
        if test:
            self.attempt = Attempt(item, test, self._settings)
            if test.plan:
                procedure = cast("FamilyProcedure", self.attempt.procedure)
                recording.running = recording.RunningTest(procedure, os.getpid())
        self._fixtures.lend(item, test)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self) -> None:
        # The attempt may hold millions of samples.
        recording.running = self.attempt = None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Generator[None]:
        __tracebackhide__ = True
        attempt = self.attempt
        if not attempt or attempt.item is not item:
            return (yield)
        shown = self._unreported[attempt.test.position]
        try:
            if not shown.failure:
                with attempt:
                    yield
                self._conclude(attempt, shown)
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            self._conclude_early(attempt, shown)
            if not (shown.failure and isinstance(error, _ENDS_WITHOUT_FAILING)):
                raise
        finally:
            attempt.call_ended, recording.running = True, None
        if shown.failure:
            errors = unittest_errors(item)
            if all(error.errisinstance(_ENDS_WITHOUT_FAILING) for error in errors):
                errors.clear()
                _fail(attempt, shown.failure, shown.causes)
        return None

    def _conclude(self, attempt: Attempt, shown: _Shown) -> None:
        __tracebackhide__ = True
        item, procedure = attempt.item, attempt.procedure
        errors = unittest_errors(item)
        withdraw_unexpected_success(errors)
        if errors and not attempt.problem:
            self._conclude_early(attempt, shown)
            return
        try:
            attempt.check_finished()
            self._keep(attempt, shown, procedure.conclude())
        except NoVerdict as reason:
            pytest.skip(str(reason))
        except Problem as problem:
            shown.failure = type(problem)(*problem.args)

    def _conclude_early(self, attempt: Attempt, shown: _Shown) -> None:
        """Evidence that already convicts stands, although the test skipped or raised."""
        if attempt.problem:
            shown.failure = attempt.problem
            return
        result = attempt.procedure.conclude_early()
        if result:
            self._keep(attempt, shown, result)

    def _keep(self, attempt: Attempt, shown: _Shown, result: Evidence) -> None:
        if result.pvalue <= self._settings.budget:
            result = result._replace(replay=_replay(attempt))
            shown.failure = self._certain_failure(attempt.test.position, result)
            shown.causes = attempt.procedure.causes()
        if shown.failure or not shown.result:
            shown.result = result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Function, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        test, attempt = item.stash.get(MARKED_TEST, None), self.attempt
        if not test or (call.when == "call" and attempt and not attempt.call_ended):
            return report
        report.familywise_position = test.position  # type: ignore[attr-defined]
        decisive = call.when == "call" or (call.when == "setup" and not report.passed)
        if not decisive and test.position not in self._unreported:
            return report
        data: ReportData = {}
        report.familywise = data  # type: ignore[attr-defined]
        shown = self._unreported[test.position]
        if attempt and decisive and call.when == "setup":
            self._conclude_early(attempt, shown)
        if shown.result:
            data["evidence"] = shown.result.as_text()
        if decisive and shown.result:
            data["xfail"] = suspend_xfail(item, report, shown.causes)
            data["failure"] = attempt.failure if attempt else None
            if test.plan and self._settings.junit_properties:
                _set_properties(item, report, shown.result)
        if attempt and decisive and report.failed and not attempt.failure:
            _explain_error(attempt, shown, report, data)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and is_final(report):
            self._unreported.pop(position_of(report), None)


def _fail(attempt: Attempt, failure: str | Problem, causes: Sequence[BaseException]) -> NoReturn:
    # The one frame that we leave visible: with none, pytest would append a remark about that.
    if expects_failure(attempt.item):
        pytest.xfail()
    if isinstance(failure, Problem):
        raise pytest.fail.Exception(str(failure), pytrace=False)
    attempt.failure = failure
    # xfail's `raises=` and --pdb see the test's own error. The report shows our text in any case.
    own = (cause for cause in causes if not isinstance(cause, AssertionError))
    raise next(own, AssertionError(failure))


def _explain_error(
    attempt: Attempt, shown: _Shown, report: pytest.TestReport, data: ReportData
) -> None:
    if isinstance(shown.failure, Unrepeatable):
        return
    cause = "" if shown.failure else attempt.procedure.explain_error()
    replay = _replay(attempt, only_if_useful=True)
    if replay:
        data["replay"] = replay["command"]
    text = "\n".join(filter(None, (cause, replay_text(replay))))
    if text:
        report.sections.append(("familywise", text))


def _replay(attempt: Attempt, only_if_useful: bool = False) -> Replay | None:
    """Return the command that repeats the test's draws.

    With `only_if_useful`, return None for a test that takes neither a size nor our streams.
    """
    item, test = attempt.item, attempt.test
    config, own_streams = item.config, test.signature.takes_our_streams
    settings = config.stash[SETTINGS]
    # A fixture that has taken our stream may carry its state from one call to the next.
    fetched = {*RANDOM_FIXTURES}.intersection(item.stash.get(FETCHED, ()))
    flags = attempt.procedure.replay_flags(own_streams and not fetched)
    if only_if_useful and not (flags or own_streams or settings.seed_globals):
        return None
    # An update sets the sizes of what it measures, and refuses to be given any.
    if settings.update_baselines and (test.body_is_trial or not flags):
        flags = [UPDATE_FLAG]
    words = [f"--familywise-seed={settings.seed}", *flags]
    if settings.effect_scale != 1 or config.getoption("familywise_effect_scale") is not None:
        words.append(f"--familywise-effect-scale={settings.effect_scale!r}")
    is_search = test.plan and "over" in test.plan.spec
    heading = "Replay that point:" if is_search else "Replay the same sample:"
    if not own_streams:
        source = "the global generators" if settings.seed_globals else "our rng or seed"
        verb = "Replay that point" if is_search else "Replay"
        heading = f"{verb} (the draws repeat only if the test seeds them, or uses {source}):"
        random_seed = config.getoption("randomly_seed", None)
        if isinstance(random_seed, int):
            words.append(f"--randomly-seed={random_seed}")
    return Replay(heading=heading, command=command_for(item, *words))


def _set_properties(item: pytest.Item, report: pytest.TestReport, evidence: Evidence) -> None:
    """Set p and n for JUnit. It reads them off the teardown report, which copies the item's."""
    properties = [entry for entry in item.user_properties if entry[0] not in (_P, _N)]
    properties.append((_P, evidence.pvalue))
    n = evidence.looks[-1][0]
    if n is not None:
        properties.append((_N, n))
    item.user_properties[:] = report.user_properties = properties
