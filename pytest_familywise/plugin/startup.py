"""Which of our plugins each process gets: serial run, xdist controller or worker."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from ..engine import recording
from .collect.marked_test import MARKED_TEST
from .collect.planning import plan_tests
from .compat.plugins import keep_modules
from .garbage import collector_paused
from .messages import MESSAGES, Messages
from .options import SETTINGS
from .output.baselines import BaselineUpdates
from .output.files import Files
from .output.progress import ProgressDisplay, progress_for
from .output.terminal import Terminal, TrialCounts
from .run.runner import Runner
from .run.trial_cap import TrialCap
from .verdict import xdist
from .verdict.held_reports import HeldReports
from .verdict.verdicts import Verdicts


class _Process(NamedTuple):
    """What the plugins of one process share."""

    verdicts: Verdicts
    messages: Messages
    register: Callable[[object], object]


_PROCESS = pytest.StashKey[_Process]()


def _this_process(config: pytest.Config) -> _Process:
    if _PROCESS not in config.stash:
        config.add_cleanup(keep_modules)
        verdicts, messages = Verdicts(config.stash[SETTINGS]), Messages(config)
        config.stash[MESSAGES] = messages
        config.stash[_PROCESS] = _Process(verdicts, messages, config.pluginmanager.register)
        # First of ours, so that it is called last, when the reports have been written.
        config.pluginmanager.register(_Release(verdicts))
    return config.stash[_PROCESS]


def start_controller(config: pytest.Config) -> None:
    """For the process that gives verdicts and writes reports."""
    verdicts, messages, register = _this_process(config)
    files = Files(verdicts)
    terminal = Terminal(config, verdicts, files.notes)
    for plugin in (verdicts, messages, files, terminal, HeldReports(verdicts)):
        register(plugin)
    # The rest are registered only when needed, since each hook costs time in every test.
    if files.snapshots:
        register(files.snapshots)
    if config.pluginmanager.has_plugin("dsession"):
        register(xdist.Controller(verdicts, messages, terminal.show_plan))
    register(ProgressDisplay(config, messages))
    if cap := verdicts.settings.max_trials:
        register(TrialCap(cap, messages))
    if verdicts.settings.update_baselines:
        register(BaselineUpdates(verdicts.settings, messages))
    if config.get_verbosity(pytest.Config.VERBOSITY_TEST_CASES) > 0:
        register(TrialCounts())


@collector_paused()
def start_tests(session: pytest.Session, items: list[pytest.Item]) -> None:
    """For a process that runs tests. Raises UsageError for bad markers."""
    config = session.config
    is_worker = hasattr(config, "workerinput")
    if not is_worker and _PROCESS not in config.stash:
        start_controller(config)
    verdicts, messages, register = _this_process(config)
    if problems := plan_tests(items, verdicts.settings):
        if not is_worker:
            raise pytest.UsageError(*problems)
        xdist.send_problems(session, messages, problems)
        return
    plans, repeated = [], []
    for item in items:
        if plan := item.stash[MARKED_TEST].plan:
            plans.append(plan)
        else:
            repeated.append(item.nodeid)
    verdicts.begin(plans, repeated)
    if plans:
        # Loads NumPy, which a suite of plain `repeated` tests can do without.
        from ..kinds.pvalues.scipy_flaws import watching_scipy

        watch = ExitStack()
        watch.enter_context(watching_scipy(lambda: recording.running is not None))
        config.add_cleanup(watch.close)
    runner = Runner(config, verdicts.certain_failure)
    register(runner)
    register(progress_for(config, runner, messages))
    if is_worker:
        register(xdist.Worker(verdicts, messages))


class _Release:
    """pytest and Python end with several full collections, which would each walk our records."""

    def __init__(self, verdicts: Verdicts):
        self._verdicts = verdicts
        self._items: list[pytest.Item] = []

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._items = session.items

    def pytest_unconfigure(self) -> None:
        self._verdicts.forget()
        for item in self._items:
            if MARKED_TEST in item.stash:
                del item.stash[MARKED_TEST]
