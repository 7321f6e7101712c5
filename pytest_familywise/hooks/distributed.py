"""pytest-xdist: workers plan and run, and the controller alone holds and judges."""

from collections.abc import Callable, Generator
from typing import Any

import pytest

from ..model.plan import Plan
from .judge import Judge
from .settings import SHARED

_PROBLEMS = "familywise_problems"
_MANIFEST = "familywise_manifest"


def send_problems_home(session: pytest.Session, problems: list[str]) -> None:
    session.config.workeroutput[_PROBLEMS] = problems  # type: ignore[attr-defined]
    session.items.clear()


class Worker:
    def __init__(self, judge: Judge):
        self._judge = judge
        self._announced = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        judge = self._judge
        if not self._announced:
            # The controller collects nothing, so the plan rides on the first report.
            vars(report)[_MANIFEST] = [vars(plan) for plan in judge.plans], list(judge.gates)
            self._announced = True
        if key := judge.key(report):
            # What is certain here is certain everywhere, and lets -x stop this worker.
            judge.hear(key, report)
            if not judge.undecided(key):
                judge.pronounce(key, report)
        return (yield)


class Controller:
    def __init__(self, judge: Judge, show_plan: Callable[[], None]):
        self._judge, self._show_plan = judge, show_plan
        self._settings = judge.settings
        self._problems: list[str] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if node.config.getoption("dist") == "each":
            self._settings = self._settings._replace(copies=node.workerinput["workercount"])
        node.workerinput[SHARED] = {"seed": self._settings.seed, "copies": self._settings.copies}

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._problems = self._problems or getattr(node, "workeroutput", {}).get(_PROBLEMS, [])

    def receive(self, report: pytest.TestReport) -> None:
        manifest = vars(report).pop(_MANIFEST, None)
        if manifest and not (self._judge.plans or self._judge.gates):
            plans, gates = manifest
            self._judge.begin([Plan(**plan) for plan in plans], gates, self._settings)
            self._show_plan()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        result = yield
        if self._problems:
            raise pytest.UsageError(*self._problems)
        return result
