"""Holding a test's reports back from every other plugin until its verdict is certain.

A hook wrapper cannot skip the hook, but it can raise before the other plugins run. So
the inner wrapper raises, and the outer one swallows the exception.
"""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass

import pytest

from .outcomes import bears_on_outcome, data_of, is_crash
from .verdicts import Key, Verdicts


class _Withheld(Exception):
    """Stops a hook before other plugins hear of it."""


class HeldReports:
    """The reports of tests whose verdicts depend on tests that have yet to run."""

    def __init__(self, verdicts: Verdicts):
        self._verdicts = verdicts
        # Each test's reports in order, with None for each `logfinish`.
        self._held: dict[Key, list[pytest.TestReport | None]] = {}
        # By node id, the held tests whose `logfinish` is next.
        self._torn_down: dict[str, set[Key]] = {}
        self._decided: set[Key] = set()
        self._sending = False

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        self._session = session
        # Registered last of all, which makes them the outermost wrappers.
        session.config.pluginmanager.register(_InnerWrappers(self))
        session.config.pluginmanager.register(_OuterWrappers(self))
        try:
            result = yield
        finally:
            stopping = session.shouldstop
            self._verdicts.close()
            self._send(list(self._held))
        if self._verdicts.has_rejection():
            session.testsfailed = session.testsfailed or 1
        if session.shouldstop and not stopping:
            raise session.Interrupted(session.shouldstop)
        return result

    def withholds_report(self, report: pytest.TestReport) -> bool:
        verdicts = self._verdicts
        matters = self._held or bears_on_outcome(report) or data_of(report)
        key = verdicts.key(report) if matters and not self._sending else None
        if key is None:
            return False
        self._decided |= self._held.keys() & verdicts.hear(key, report)
        # A crash is reported at once: no `logfinish` will follow it.
        if not is_crash(report) and (key in self._held or verdicts.is_undecided(key)):
            self._held.setdefault(key, []).append(report)
            if report.when == "teardown":
                self._torn_down.setdefault(report.nodeid, set()).add(key)
            return True
        verdicts.apply(key, report)
        return False

    def withholds_finish(self, nodeid: str) -> bool:
        keys = self._torn_down.get(nodeid)
        if self._sending or not keys:
            return False
        self._held[keys.pop()].append(None)
        return True

    def send_decided(self) -> None:
        if self._decided and not self._sending:
            self._send([key for key in self._decided if self._held[key][-1] is None])

    def _send(self, keys: list[Key]) -> None:
        session = self._session
        # --sw resumes from the last failure it hears of, which must be the earliest.
        keys.sort(reverse=session.config.pluginmanager.has_plugin("stepwiseplugin"))
        self._sending = True
        try:
            for key in keys:
                self._decided.discard(key)
                self._send_one(key, self._held.pop(key))
        finally:
            self._sending = False
        distributed = session.config.pluginmanager.get_plugin("dsession")
        if keys and distributed and session.shouldfail:
            distributed.shouldstop = distributed.shouldstop or session.shouldfail

    def _send_one(self, key: Key, events: list[pytest.TestReport | None]) -> None:
        config, first = self._session.config, events[0]
        assert first
        hook = config.hook
        if not hasattr(first, "node"):
            hook = self._session.gethookproxy(config.rootpath / first.fspath)
            # Or the test's letter would land under whichever file ran last.
            terminal = config.pluginmanager.get_plugin("terminalreporter")
            if terminal:
                terminal.pytest_runtest_logstart(first.nodeid, first.location)
        for report in events:
            if report is None:
                hook.pytest_runtest_logfinish(nodeid=first.nodeid, location=first.location)
            else:
                self._verdicts.apply(key, report)
                hook.pytest_runtest_logreport(report=report)


@dataclass(eq=False)
class _InnerWrappers:
    """Raises before any other plugin hears of a held test."""

    held: HeldReports

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        if self.held.withholds_report(report):
            raise _Withheld
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logfinish(self, nodeid: str) -> Generator[None]:
        if self.held.withholds_finish(nodeid):
            raise _Withheld
        return (yield)


@dataclass(eq=False)
class _OuterWrappers:
    """Swallows that exception. After each test, it reports those that have been decided."""

    held: HeldReports

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self) -> Generator[None]:
        with suppress(_Withheld):
            yield

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logfinish(self) -> Generator[None]:
        with suppress(_Withheld):
            yield
        self.held.send_decided()
