"""The `familywise` entry point.

Every pytest run loads this module, so the rest is imported only when it is needed.
"""

import pytest

from .hooks import legacy, marks, settings
from .hooks.legacy import (  # noqa: F401 - pytest finds fixtures in this namespace
    assertNotReject,
    chisquare_sample_size,
    ks_sample_size,
    ztest_sample_size,
)


def pytest_addoption(parser: pytest.Parser) -> None:
    settings.add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    marks.register(config)
    chosen = config.stash[settings.SETTINGS] = settings.read(config)
    if chosen.only:
        from .hooks.selection import OnlyOneTest

        config.pluginmanager.register(OnlyOneTest(chosen.only))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    chosen = config.stash[settings.SETTINGS]
    distributing = config.pluginmanager.has_plugin("dsession")
    if not hasattr(config, "workerinput") and (distributing or chosen.json or chosen.plots):
        from .hooks import assembly

        assembly.start_controller(config)


def pytest_report_header(config: pytest.Config) -> str:
    return settings.header(config.stash[settings.SETTINGS])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    legacy.enrol(items)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    if marked := marks.marked_items(session):
        from .hooks import assembly

        assembly.start_tests(session, marked)
