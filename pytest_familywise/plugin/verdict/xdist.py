"""pytest-xdist: workers plan and run, and the controller alone holds reports."""

from collections.abc import Callable, Generator
from typing import Any

import pytest

from ...engine.plan import Plan
from ..messages import Messages
from ..options import SHARED
from .verdicts import Verdicts


def send_problems(session: pytest.Session, messages: Messages, problems: list[str]) -> None:
    messages.send("problems", problems)
    session.items.clear()


class Worker:
    """Tells the controller the plan, and gives the verdicts that are certain here."""

    def __init__(self, verdicts: Verdicts, messages: Messages):
        self._verdicts = verdicts
        messages.send("plans", [tuple(plan) for plan in verdicts.plans], list(verdicts.repeated))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        # What is certain here is certain everywhere, and lets later calls fail at once.
        if (key := self._verdicts.key(report)) is not None:
            self._verdicts.hear(key, report)
        return (yield)


class Controller:
    """Gives workers their settings, and takes in what they found at collection."""

    def __init__(self, verdicts: Verdicts, messages: Messages, show_plan: Callable[[], None]):
        self._verdicts, self._show_plan = verdicts, show_plan
        self._problems: list[list[str]] = []
        self._collected: list[Any] = []
        messages.listen("problems", self._problems.append)
        messages.listen("plans", self._keep_first)

    def _keep_first(self, *tests: object) -> None:
        self._collected = self._collected or list(tests)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        settings = self._verdicts.settings
        if node.config.getoption("dist") == "each":
            settings = settings._replace(copies=node.workerinput["workercount"])
            self._verdicts.settings = settings
        shared = ("seed", "copies", "launcher")
        node.workerinput[SHARED] = {name: getattr(settings, name) for name in shared}

    @pytest.hookimpl(optionalhook=True, trylast=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        if self._collected and not (self._verdicts.plans or self._verdicts.repeated):
            plans, repeated = self._collected
            self._verdicts.begin([Plan(*plan) for plan in plans], repeated)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        if self._collected:
            self._show_plan()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        result = yield
        if self._problems:
            raise pytest.UsageError(*self._problems[0])
        return result
