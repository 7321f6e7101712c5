"""The `familywise` entry point.

Every pytest run loads this module, so the rest is imported only when it is needed.
"""

import os
from collections.abc import Generator

import pytest

from . import clock, markers, options  # noqa: F401 - before a conftest can freeze the clock
from .compat import legacy, plugins, private
from .compat.legacy import assertNotReject, chisquare_sample_size, ks_sample_size, ztest_sample_size  # noqa: F401 - pytest finds fixtures in this namespace


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    options.add_options(parser, pluginmanager)
    # Our first hook: pytest may yet refuse an argument, or fail to load a plugin or a conftest.
    config = pluginmanager.get_plugin("pytestconfig")
    assert isinstance(config, pytest.Config)
    config.stash[options.TYPED_WORDS] = options.typed_words(config)
    _void_old_report(config)
    private.install_markers(config, "familywise", "repeated")


def _void_old_report(config: pytest.Config) -> None:
    path = options.early_json_path(config)
    if path and os.path.isfile(path):
        from .output.files import void_old_report

        void_old_report(path)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None]:
    plugins.restore_modules()
    known = early_config.known_args_namespace
    early_config.stash[options.PLUGIN_OPTIONS] = set(vars(known))
    options.forget_alias_values(known.file_or_dir, args)
    _void_old_report(early_config)
    yield
    options.expand_aliases(parser, args)


def pytest_configure(config: pytest.Config) -> None:
    markers.register(config)
    settings = config.stash[options.SETTINGS] = options.read_settings(config)
    if settings.only:
        from .collect.command import OnlyOneTest

        config.pluginmanager.register(OnlyOneTest(settings.only))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    if options.needs_controller(session.config):
        from .startup import start_controller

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
        from .startup import start_tests

        start_tests(session, marked)
