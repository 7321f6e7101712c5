"""The two markers, and which of them applies to a test."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, SupportsFloat, SupportsIndex, TypeVar, overload

import pytest

if TYPE_CHECKING:
    from typing_extensions import TypedDict, Unpack

    _Test = TypeVar("_Test", bound=Callable[..., object])

    class _Arguments(TypedDict, total=False):
        effect: SupportsFloat
        test: str | Callable[[float, float, float], SupportsFloat]
        n: SupportsIndex
        power: SupportsFloat
        checks: SupportsIndex
        argname: str
        df: SupportsIndex
        two_sided: bool
        two_sample: bool
        rate: SupportsFloat
        mean: SupportsFloat
        bounds: Sequence[SupportsFloat]
        variance: SupportsFloat
        dist: object
        detect: object


@overload
def familywise(test_function: _Test, /) -> _Test: ...
@overload
def familywise(**arguments: Unpack[_Arguments]) -> pytest.MarkDecorator: ...
def familywise(*args: Any, **arguments: Any) -> Any:
    """`pytest.mark.familywise`, with types.

    @familywise(effect=0.05, test="ks")
    def test_uniform(n, rng):
        return scipy.stats.kstest(rng.random(n), "uniform")
    """
    return pytest.mark.familywise(*args, **arguments)


def owns_repeated(config: pytest.Config) -> bool:
    """pytest-repeated keeps its marker if it is loaded."""
    plugins = config.pluginmanager
    return not any(map(plugins.has_plugin, ("repeated", "pytest_repeated.plugin")))


def register(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "familywise(effect=, test=, n=, dist=, detect=, ...): the test receives n and "
        "returns a p-value or samples; Holm's procedure over the run gives the verdict.",
    )
    if owns_repeated(config):
        config.addinivalue_line(
            "markers",
            "repeated(times=, H0=, ci=, threshold=, ...): run the test many times and "
            "prove a pass rate.",
        )


def marked_items(session: pytest.Session) -> list[pytest.Item]:
    names = {"familywise", "repeated"} if owns_repeated(session.config) else {"familywise"}

    def marks(item: pytest.Item) -> Iterable[pytest.Mark]:
        # A module's marker is not meant for its doctests.
        return item.iter_markers() if isinstance(item, pytest.Function) else item.own_markers

    return [item for item in session.items if any(mark.name in names for mark in marks(item))]


def closest_mark(item: pytest.Item, name: str) -> pytest.Mark | None:
    """Unlike pytest's, puts a parameter before its function and a class before its base."""
    for mark in getattr(getattr(item, "callspec", None), "marks", ()):
        if mark.name == name:
            return mark  # type: ignore[no-any-return]
    for node, mark in item.iter_markers_with_node(name):
        for cls in node.obj.__mro__ if isinstance(node, pytest.Class) else ():
            own = vars(cls).get("pytestmark", [])
            for candidate in own if isinstance(own, list | tuple) else [own]:
                if candidate.name == name:
                    return getattr(candidate, "mark", candidate)
        return mark
    return None
