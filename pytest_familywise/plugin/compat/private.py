"""Every private name of pytest that we use."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pytest
from _pytest.skipping import Xfail, evaluate_skip_marks, evaluate_xfail_marks, xfailed_key

Definitions = Sequence["pytest.FixtureDef[Any]"]
RANDOM_FIXTURES = ("rng", "seed")


class _Marker(pytest.MarkDecorator):
    """One of our markers. It is not lost above a decorator that makes several tests of one."""

    def with_args(self, *args: object, **kwargs: object) -> _Marker:
        return _Marker(super().with_args(*args, **kwargs).mark, _ispytest=True)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        if len(args) == 1 and not kwargs:
            (test,) = args
            if type(test).__name__ == "_ParameterizedTestIter":
                # absl throws this object away, and copies the marks of the method inside it.
                self(test._test_method)
                return test
            if self.name == "familywise" and (test is None or isinstance(test, Iterator)):
                raise TypeError(
                    "the familywise marker would be lost, since the decorator below it does not "
                    "return a test; put the marker directly above the def"
                )
        return super().__call__(*args, **kwargs)


def install_markers(config: pytest.Config, *names: str) -> None:
    """Make `pytest.mark` give out our own form of these markers, until the run ends."""
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    for name in names:
        mark = pytest.Mark(name, (), {}, _ispytest=True)
        patch.setitem(vars(pytest.mark), name, _Marker(mark, _ispytest=True))


def fixtures_of(item: pytest.Function) -> Mapping[str, Definitions]:
    """The definitions of every fixture that a test uses, however indirectly."""
    return item._fixtureinfo.name2fixturedefs


def argument_names(item: pytest.Function) -> Sequence[str]:
    """The fixtures that the test's function names."""
    return item._fixtureinfo.argnames


def fixture_set_id(item: pytest.Function) -> int:
    """The same for parametrized tests that share their fixtures."""
    return id(item._fixtureinfo)


def random_fixtures_wanted(item: pytest.Item) -> list[str]:
    """Which of `rng` and `seed` a test's fixtures take although nobody defines it."""
    if not isinstance(item, pytest.Function):
        return []
    fixtures = fixtures_of(item)
    return [
        name
        for name in RANDOM_FIXTURES
        if name in item.fixturenames
        and name not in fixtures
        and any(name in definitions[-1].argnames for definitions in fixtures.values())
    ]


def visible_definitions(item: pytest.Item, name: str) -> Definitions:
    return item.session._fixturemanager.getfixturedefs(name, item) or ()


def is_users_fixture(item: pytest.Function, name: str) -> bool:
    """Whether the name is a fixture's. pytest also defines one for each plain parameter."""
    definitions = fixtures_of(item).get(name) or visible_definitions(item, name)
    return bool(definitions) and definitions[-1].func.__module__ != "_pytest.python"


def define_fixture(item: pytest.Item, name: str, function: Callable[..., object]) -> Definitions:
    """Defines a fixture that only this test can see."""
    if hasattr(pytest, "register_fixture"):
        pytest.register_fixture(name=name, func=function, node=item)
    else:
        item.session._fixturemanager._register_fixture(name=name, func=function, nodeid=item.nodeid)
    return visible_definitions(item, name)[-1:]


def own_definitions(item: pytest.Function) -> dict[str, Definitions]:
    """The fixtures that this setup of a test sees. Another test's can be added to them."""
    # A copy, because parametrized tests share the original.
    definitions = item._request._arg2fixturedefs = dict(item._request._arg2fixturedefs)  # type: ignore[misc]
    return definitions


def fixture_value(item: pytest.Function, name: str) -> Any:
    return item._request.getfixturevalue(name)


def xfail_marker(item: pytest.Item) -> Xfail | None:
    """The xfail marker whose condition held."""
    return item.stash.get(xfailed_key, None)


def will_not_run(item: pytest.Item) -> bool:
    """Whether a skip or xfail marker keeps the test from running."""
    try:
        xfail = None if item.config.getoption("runxfail", False) else evaluate_xfail_marks(item)
        return bool(evaluate_skip_marks(item) or (xfail and not xfail.run))
    except (TypeError, pytest.fail.Exception):
        # pytest reports a bad condition when it sets the test up.
        return False


def unittest_errors(item: pytest.Item) -> list[pytest.ExceptionInfo[BaseException]]:
    """What a unittest method raised. pytest keeps it for the report, in place of raising it."""
    return getattr(item, "_excinfo", None) or []


def option_name(config: pytest.Config, flag: str) -> str | None:
    """The attribute of `config.option` that a flag sets."""
    names = getattr(config, "_opt2dest", None) or config._parser._opt2dest
    return names.get(flag)
