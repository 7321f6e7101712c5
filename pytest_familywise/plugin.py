"""The `familywise` entry point.

Every pytest run loads this module, so the rest is imported only when it is needed.
"""

from collections.abc import Generator

import pytest

from .hooks import markers, options
from .hooks.compat import legacy, plugins, private
from .hooks.compat.legacy import (  # noqa: F401 - pytest finds fixtures in this namespace
    assertNotReject,
    chisquare_sample_size,
    ks_sample_size,
    ztest_sample_size,
)


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    options.add_options(parser, pluginmanager)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None]:
    plugins.restore_modules()
    early_config.stash[options.PLUGIN_OPTIONS] = set(vars(early_config.known_args_namespace))
    yield
    options.expand_aliases(parser, args)


def pytest_configure(config: pytest.Config) -> None:
    markers.register(config)
    settings = config.stash[options.SETTINGS] = options.read_settings(config)
    if settings.only:
        from .hooks.collect.selection import OnlyOneTest

        config.pluginmanager.register(OnlyOneTest(settings.only))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    if options.needs_controller(session.config):
        from .hooks.startup import start_controller

        start_controller(session.config)


def pytest_report_header(config: pytest.Config) -> str:
    return options.header(config.stash[options.SETTINGS])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    legacy.add_markers(items)
    plugins.keep_single_threaded(config, items)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    marked = markers.marked_items(session.items)
    if marked or any(map(private.random_fixtures_wanted, session.items)):
        from .hooks.startup import start_tests

        start_tests(session, marked)
