"""Holding a test's reports back from every other plugin until its verdict is certain.

A hook wrapper cannot skip the hook, but it can raise before the other plugins run. So
the inner wrapper raises, and the outer one swallows the exception.
"""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, field

import pytest

from .judge import Judge, Key
from .outcomes import bears_on_outcome, is_crash


class _Withheld(Exception):
    pass


@dataclass
class _Held:
    # Reports in order, with None for each `logfinish`.
    events: list[pytest.TestReport | None] = field(default_factory=list)

    @property
    def first(self) -> pytest.TestReport:
        assert self.events[0]
        return self.events[0]


class Relay:
    def __init__(self, judge: Judge, receive: Callable[[pytest.TestReport], None]):
        """`receive` sees each report first, to take the plan off it under xdist."""
        self._judge, self._receive = judge, receive
        self._held: dict[Key, _Held] = {}
        self._sending = False

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        self._session = session
        # Registered last of all, which makes them the outermost wrappers.
        session.config.pluginmanager.register(_Inner(self))
        session.config.pluginmanager.register(_Outer(self))
        try:
            result = yield
        finally:
            stopping = session.shouldstop
            self._judge.close()
            self._send(list(self._held))
        if session.shouldstop and not stopping:
            raise session.Interrupted(session.shouldstop)
        return result

    def withholds_report(self, report: pytest.TestReport) -> bool:
        self._receive(report)
        if self._sending or not (self._held or bears_on_outcome(report)):
            return False
        if not (key := self._judge.key(report)):
            return False
        self._judge.hear(key, report)
        # A crash is reported at once: no `logfinish` will follow it.
        if not is_crash(report) and (key in self._held or self._judge.undecided(key)):
            self._held.setdefault(key, _Held()).events.append(report)
            return True
        self._judge.pronounce(key, report)
        return False

    def withholds_finish(self, nodeid: str) -> bool:
        for held in () if self._sending else reversed(self._held.values()):
            last = held.events[-1]
            if last and last.when == "teardown" and last.nodeid == nodeid:
                held.events.append(None)
                return True
        return False

    def send_decided(self) -> None:
        if self._held and not self._sending:
            done = (key for key, held in self._held.items() if held.events[-1] is None)
            self._send([key for key in done if not self._judge.undecided(key)])

    def _send(self, keys: list[Key]) -> None:
        session = self._session
        # --sw resumes from the last failure it hears of, which must be the earliest.
        keys.sort(reverse=session.config.pluginmanager.has_plugin("stepwiseplugin"))
        self._sending = True
        try:
            for key in keys:
                self._send_one(key, self._held.pop(key))
        finally:
            self._sending = False
        distributed = session.config.pluginmanager.get_plugin("dsession")
        if keys and distributed and session.shouldfail:
            distributed.shouldstop = distributed.shouldstop or session.shouldfail

    def _send_one(self, key: Key, held: _Held) -> None:
        config, first = self._session.config, held.first
        hook = config.hook
        if not hasattr(first, "node"):
            hook = self._session.gethookproxy(config.rootpath / first.fspath)
            # Or the test's letter would land under whichever file ran last.
            if terminal := config.pluginmanager.get_plugin("terminalreporter"):
                terminal.pytest_runtest_logstart(first.nodeid, first.location)
        for report in held.events:
            if report is None:
                hook.pytest_runtest_logfinish(nodeid=first.nodeid, location=first.location)
            else:
                self._judge.pronounce(key, report)
                hook.pytest_runtest_logreport(report=report)


@dataclass(eq=False)
class _Inner:
    relay: Relay

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        if self.relay.withholds_report(report):
            raise _Withheld
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logfinish(self, nodeid: str) -> Generator[None]:
        if self.relay.withholds_finish(nodeid):
            raise _Withheld
        return (yield)


@dataclass(eq=False)
class _Outer:
    relay: Relay

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self) -> Generator[None]:
        with suppress(_Withheld):
            yield

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logfinish(self) -> Generator[None]:
        with suppress(_Withheld):
            yield
        self.relay.send_decided()
