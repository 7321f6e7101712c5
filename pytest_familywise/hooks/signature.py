"""How a test takes `n` and `rng`."""

import inspect
import unittest
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import CellType
from typing import Any, NamedTuple

import pytest

from ..model.errors import Problem


@dataclass(frozen=True)
class Signature:
    # The name under which we pass the size, if we do.
    size_name: str | None
    # Whether we provide `rng`, and whether the test or its fixtures take ours.
    offers_rng: bool
    uses_our_rng: bool
    # A fixture that is built from n or rng, and so cannot follow a second call.
    dependent_fixture: str | None
    # What a unittest method names. pytest passes it nothing, so we do.
    injected: tuple[str, ...]


class AbslCase(NamedTuple):
    """absl's wrapper forwards no arguments, so ours go in through its closure."""

    method_cell: CellType
    parameters: Mapping[str, object]


def absl_case(item: pytest.Function) -> AbslCase | None:
    if not _is_unittest(item):
        return None
    function = inspect.unwrap(item.function, stop=lambda f: "testcase_params" in _closure(f))
    cells = _closure(function)
    if not {"test_method", "testcase_params"} <= cells.keys():
        return None
    given = cells["testcase_params"].cell_contents
    if not isinstance(given, Mapping):
        several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
        names = list(inspect.signature(function).parameters)[1:]
        given = dict(zip(names, given if several else [given], strict=False))
    return AbslCase(cells["test_method"], given)


def _closure(function: Any) -> dict[str, CellType]:
    if not inspect.isfunction(function):
        return {}
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def _is_unittest(item: pytest.Function) -> bool:
    return item.cls is not None and issubclass(item.cls, unittest.TestCase)


def own_parameters(item: pytest.Function) -> Mapping[str, object]:
    if case := absl_case(item):
        return case.parameters
    return item.callspec.params if hasattr(item, "callspec") else {}


def read_signature(item: pytest.Function, argname: str, passes_n: bool) -> Signature:
    """Raises Problem if the size could not reach the test."""
    parameters = own_parameters(item)
    named: set[str] = set()
    if _is_unittest(item):
        named = inspect.signature(item.obj).parameters.keys() - parameters.keys()

    def taken(name: str) -> bool:
        return name in item.fixturenames or name in named

    def owned(name: str) -> bool:
        fixtures = item.session._fixturemanager.getfixturedefs
        return name in parameters or bool(fixtures(name, item))

    if passes_n and owned(argname) and (taken(argname) or argname in parameters):
        what = "parameter" if argname in parameters else "fixture"
        raise Problem(
            f"{argname!r} is already a {what} of this test; pass the size under another "
            'name, as in argname="size"'
        )
    if passes_n and not taken(argname):
        raise Problem(
            f"the test has a size but never takes {argname!r}; add that parameter, with no "
            "default value, or name another with argname="
        )
    if not passes_n and argname in item.fixturenames and not owned(argname):
        raise Problem(
            f"the test takes {argname!r}, but its marker passes no size (a pass-rate test "
            "runs one trial per call); drop the parameter, or give n=, or effect= and test="
        )
    sources = {argname, "rng"} if passes_n else {"rng"}
    dependents = (
        name
        for name, definitions in item._fixtureinfo.name2fixturedefs.items()
        if any((sources - {name}).intersection(d.argnames) for d in definitions)
    )
    offers_rng = not owned("rng")
    return Signature(
        size_name=argname if passes_n else None,
        offers_rng=offers_rng,
        uses_our_rng=offers_rng and taken("rng"),
        dependent_fixture=next(dependents, None),
        injected=tuple(sorted(sources & named)),
    )
