"""Which of our plugins each process gets: a serial run, an xdist controller or a worker.

Under xdist the workers plan and run, and the controller alone holds reports and writes files.
"""

from collections.abc import Callable, Generator
from typing import Any

import pytest

from ..engine.plan import Plan
from .collect.marked_test import MARKED_TEST
from .compat.plugins import keep_modules
from .messages import MESSAGES, Messages
from .options import SETTINGS, SHARED
from .output.files import SNAPSHOTS, Files
from .output.progress import ProgressDisplay
from .output.terminal import Terminal, TrialCounts
from .run.trial_cap import TrialCap
from .verdict.held_reports import HeldReports
from .verdict.verdicts import Verdicts

_VERDICTS = pytest.StashKey[Verdicts]()


def _this_process(config: pytest.Config) -> tuple[Verdicts, Messages]:
    """Return what the plugins of one process share."""
    if _VERDICTS not in config.stash:
        config.add_cleanup(keep_modules)
        config.stash[MESSAGES] = Messages(config)
        config.stash[_VERDICTS] = Verdicts(config.stash[SETTINGS])
    return config.stash[_VERDICTS], config.stash[MESSAGES]


def start_controller(config: pytest.Config) -> None:
    """Register the plugins of the process that gives verdicts and writes reports."""
    verdicts, messages = _this_process(config)
    register = config.pluginmanager.register
    files = Files(verdicts)
    terminal = Terminal(config, verdicts, files.notes)
    for plugin in (verdicts, messages, files, terminal, HeldReports(verdicts)):
        register(plugin)
    if files.snapshots:
        config.stash[SNAPSHOTS] = files.snapshots
        register(files.snapshots)
    if config.pluginmanager.has_plugin("dsession"):
        register(_Controller(verdicts, messages, terminal.show_plan))
    register(ProgressDisplay(config, messages))
    if verdicts.settings.max_trials:
        register(TrialCap(verdicts.settings.max_trials, messages))
    if verdicts.settings.update_baselines:
        # Loads filelock.
        from .output.baselines import BaselineUpdates

        register(BaselineUpdates(verdicts.settings))
    if config.get_verbosity(pytest.Config.VERBOSITY_TEST_CASES) > 0:
        register(TrialCounts())


def start_tests(session: pytest.Session, items: list[pytest.Item]) -> None:
    """Plan the tests, and register the plugins that run them. Raises UsageError for bad markers."""
    # These load the statistics, which an xdist controller can do without.
    from .collect.planning import plan_tests
    from .run.runner import Runner

    config = session.config
    is_worker = hasattr(config, "workerinput")
    if not is_worker and _VERDICTS not in config.stash:
        start_controller(config)
    verdicts, messages = _this_process(config)
    register = config.pluginmanager.register
    problems = plan_tests(items, verdicts.settings)
    if problems:
        if not is_worker:
            raise pytest.UsageError(*problems)
        messages.send("problems", problems)
        session.items.clear()
        return
    tests = [item.stash[MARKED_TEST] for item in items]
    repeated = [item.nodeid for item, test in zip(items, tests, strict=True) if not test.plan]
    verdicts.begin([test.plan for test in tests if test.plan], repeated)
    register(Runner(config, verdicts.certain_failure))
    if is_worker:
        register(_Worker(verdicts, messages))


class _Worker:
    """Tells the controller the plan, and gives the verdicts that are certain here."""

    def __init__(self, verdicts: Verdicts, messages: Messages):
        self._verdicts = verdicts
        messages.send("plans", [tuple(plan) for plan in verdicts.plans], list(verdicts.repeated))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        # What is certain here is certain everywhere, and lets later calls fail at once.
        key = self._verdicts.key(report)
        if key is not None:
            self._verdicts.hear(key, report)
        return (yield)


class _Controller:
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
