"""The two markers, and which of them applies to a test."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat, SupportsIndex, TypeVar, overload

import pytest

if TYPE_CHECKING:
    from typing_extensions import TypedDict, Unpack

    _Test = TypeVar("_Test", bound=Callable[..., object])
    # Each may be a function of the test's parameters.
    _Number = SupportsFloat | Callable[..., SupportsFloat]
    _Count = SupportsIndex | Callable[..., SupportsIndex]
    _Numbers = _Number | Sequence[_Number] | Callable[..., Sequence[SupportsFloat]]
    _Support = Literal["simplex", "sphere", "positive definite"] | Set[float] | range

    class _Arguments(TypedDict, total=False):
        """The marker's arguments, for type checkers."""

        effect: _Number | Mapping[str, SupportsFloat]
        test: str | Callable[[float, float, float], SupportsFloat]
        n: _Count
        power: _Number
        checks: _Count
        argname: str
        df: _Count
        two_sided: bool
        two_sample: bool
        dist: object
        cdf: Callable[..., Any]
        detect: object
        logpdf: Callable[..., Any]
        logpmf: Callable[..., Any]
        support: _Support | Callable[..., _Support]
        normalized: bool
        tolerance: _Number
        over: Mapping[str, object] | Callable[..., Mapping[str, object]]
        points: _Count
        batch: _Count
        dim: _Count
        chains: _Count
        mean: _Numbers
        bounds: _Numbers | Mapping[str, object]
        variance: _Numbers
        at_least: _Numbers | Literal["baseline"] | Mapping[str, object]
        at_most: _Numbers | Literal["baseline"] | Mapping[str, object]
        epsilon: _Number
        delta: _Number
        rate: _Number | Literal["baseline"]
        lower_is_better: bool
        cases: Sequence[object] | Callable[..., Sequence[object]]
        concurrency: _Count
        retry_on: type[Exception] | tuple[type[Exception], ...]


@overload
def familywise(test_function: _Test, /) -> _Test: ...
@overload
def familywise(**arguments: Unpack[_Arguments]) -> pytest.MarkDecorator: ...
def familywise(*args: Any, **arguments: Any) -> Any:
    """`pytest.mark.familywise`, with types: state a claim about randomized code.

    The test takes `n`, the sample size that the claim needs, and `rng`, a NumPy Generator.
    It returns what it drew. It fails if the draws contradict the claim, as judged over
    the whole run, so do not assert on them.

        @familywise(dist=scipy.stats.gamma(2), effect=0.02)
        def test_gamma(n, rng):
            return rng.gamma(2, size=n)

    `effect` is the smallest fault to catch; halving it takes four times the samples.
    Give a fixed `n=` in its place if you prefer. `power` (0.8) is the chance of catching
    that fault. `over={"a": (low, high)}` searches a parameter for where the claim fails.
    Any number may be a function of the test's parameters, by name.

    The README has the table of claims. With no arguments, the test returns a p-value or
    calls `record`.
    """
    return pytest.mark.familywise(*args, **arguments)


_REPEATED = (
    "repeated(times=, H0=, ci=, threshold=, ...): run the test many times and prove a pass rate."
)


def _offers_repeated(config: pytest.Config) -> bool:
    """pytest-repeated keeps its marker if it is loaded."""
    return not any(map(config.pluginmanager.has_plugin, ("repeated", "pytest_repeated.plugin")))


def register(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "familywise(effect=, test=, n=, dist=, detect=, ...): the test receives n and "
        "returns a p-value or samples; Holm's procedure over the run gives the verdict.",
    )
    if _offers_repeated(config):
        config.addinivalue_line("markers", _REPEATED)


def our_repeated_mark(item: pytest.Item) -> pytest.Mark | None:
    """A project that registers the name keeps the uses that do not have our arguments."""
    mark = closest_mark(item, "repeated")
    if not mark or not _offers_repeated(item.config):
        return None
    lines = (line for line in item.config.getini("markers") if line != _REPEATED)
    if not any(re.match(r"\s*repeated\s*([(:]|$)", line) for line in lines):
        return mark
    from ..kinds.repeated import has_our_arguments

    return mark if has_our_arguments(mark.args, mark.kwargs) else None


def marked_items(items: Sequence[pytest.Item]) -> list[pytest.Item]:
    def is_marked(item: pytest.Item) -> bool:
        # A module's marker is not meant for its doctests.
        marks = item.iter_markers() if isinstance(item, pytest.Function) else item.own_markers
        names = {mark.name for mark in marks}
        return "familywise" in names or ("repeated" in names and bool(our_repeated_mark(item)))

    return list(filter(is_marked, items))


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
