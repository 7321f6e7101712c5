"""Which of our plugins each process gets: serial run, xdist controller or worker."""

import pytest

from . import collection, distributed
from .call import Calls
from .judge import Judge
from .member import MEMBER
from .relay import Relay
from .settings import SETTINGS
from .summary import Summary, check_outputs

_JUDGE = pytest.StashKey[Judge]()


def start_controller(config: pytest.Config) -> Judge:
    """The process that gives verdicts and writes reports. Safe to call twice."""
    if _JUDGE not in config.stash:
        settings, plugins = config.stash[SETTINGS], config.pluginmanager
        check_outputs(settings)
        config.stash[_JUDGE] = judge = Judge(settings)
        summary = Summary(config, judge)
        controller = distributed.Controller(judge, summary.show_plan)
        for plugin in (judge, summary, controller, Relay(judge, controller.receive)):
            plugins.register(plugin)
    return config.stash[_JUDGE]


def start_tests(session: pytest.Session, items: list[pytest.Item]) -> None:
    config = session.config
    settings, is_worker = config.stash[SETTINGS], hasattr(config, "workerinput")
    if problems := collection.enrol(items, settings):
        if not is_worker:
            raise pytest.UsageError(*problems)
        distributed.send_problems_home(session, problems)
        return
    members = [(item.nodeid, item.stash[MEMBER]) for item in items]
    plans = [member.plan for _, member in members if member.plan]
    judge = Judge(settings) if is_worker else start_controller(config)
    judge.begin(plans, [nodeid for nodeid, member in members if member.gate], settings)
    config.pluginmanager.register(Calls(config, settings, has_family=bool(plans)))
    if is_worker:
        config.pluginmanager.register(distributed.Worker(judge))
