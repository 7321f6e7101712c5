"""Tests that are methods of a `unittest.TestCase`, absl's parameterized ones included."""

import inspect
import unittest
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from types import CellType
from typing import Any, NamedTuple

import pytest

from ...contract.arguments import parameters_of

# Of the call in progress. Concurrent trials each have their own.
_arguments = ContextVar[Mapping[str, object]]("arguments")


def is_unittest(item: pytest.Function) -> bool:
    parent = item.parent
    return isinstance(parent, pytest.Class) and issubclass(parent.obj, unittest.TestCase)


def expects_failure(item: pytest.Function) -> bool:
    """Whether it has `unittest.expectedFailure`."""
    return is_unittest(item) and any(
        getattr(owner, "__unittest_expecting_failure__", False) for owner in (item.obj, item.cls)
    )


def withdraw_unexpected_success(errors: list[pytest.ExceptionInfo[BaseException]]) -> None:
    """Drop the "unexpected success" that `expectedFailure` reports before there is a verdict."""
    if errors and str(errors[-1].value) == "Unexpected success":
        errors.pop()


class AbslCase(NamedTuple):
    """One case of an absl parameterized test, whose wrapper forwards no arguments."""

    method_cell: CellType
    method: Callable[..., Any]
    parameters: Mapping[str, object]

    def start_forwarding(self, wrapper: Callable[..., Any]) -> Callable[..., Any]:
        """Return a form of the wrapper whose keyword arguments do reach the method."""

        def called(*args: object, **kwargs: object) -> Any:
            __tracebackhide__ = True
            _arguments.set(kwargs)
            return wrapper(*args)

        async def awaited(*args: object, **kwargs: object) -> Any:
            __tracebackhide__ = True
            return await called(*args, **kwargs)

        self.method_cell.cell_contents = lambda *a, **k: self.method(*a, **k, **_arguments.get())
        return awaited if inspect.iscoroutinefunction(wrapper) else called

    def stop_forwarding(self) -> None:
        self.method_cell.cell_contents = self.method


def absl_case(item: pytest.Function) -> AbslCase | None:
    if not is_unittest(item):
        return None
    function = inspect.unwrap(item.function, stop=lambda f: "testcase_params" in _closure(f))
    cells = _closure(function)
    if not {"test_method", "testcase_params"} <= cells.keys():
        return None
    given = cells["testcase_params"].cell_contents
    if not isinstance(given, Mapping):
        several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
        names = list(parameters_of(function))[1:]
        given = dict(zip(names, given if several else [given], strict=False))
    return AbslCase(cells["test_method"], cells["test_method"].cell_contents, given)


def _closure(function: Any) -> dict[str, CellType]:
    if not inspect.isfunction(function):
        return {}
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
