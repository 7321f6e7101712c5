"""`n` and `rng`, as fixtures that only marked tests can see.

Before pytest 9.2, finding a fixture takes time in proportion to the definitions of its
name. So each name is defined once, and lent to a test as it is set up.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import pytest

from .member import MEMBER, Member, names_in_file
from .settings import SETTINGS

if TYPE_CHECKING:
    from numpy.random import Generator


def generator_for(item: pytest.Item, stream: int) -> "Generator":
    from ..stats.streams import generator

    # No folders in the name: they depend on the rootdir, which a replay may change.
    name = "::".join([item.path.name, *names_in_file(item)])
    return generator(item.config.stash[SETTINGS].seed, name, stream)


def _rng(request: pytest.FixtureRequest) -> "Generator":
    """A NumPy Generator derived from the run's seed and this test."""
    return generator_for(request.node, 0)


def _planned_size(member: Member) -> int:
    assert member.plan
    return member.plan.sizes[-1]


def _size(request: pytest.FixtureRequest) -> int:
    """The sample size planned for this test."""
    return _planned_size(request.node.stash[MEMBER])


class Fixtures:
    def __init__(self) -> None:
        self._defined: dict[str, Sequence[pytest.FixtureDef[Any]]] = {}

    def lend(self, item: pytest.Function, member: Member) -> None:
        lent = {}
        if name := member.signature.size_name:
            lent[name] = self._definition(item, name, _size)
            # Spares pytest the cost of running the fixture, unless another fixture asks.
            item.funcargs[name] = _planned_size(member)
        if member.signature.offers_rng:
            lent["rng"] = self._definition(item, "rng", _rng)
        # A copy, because parametrized tests share the original.
        item._request._arg2fixturedefs = {**item._request._arg2fixturedefs, **lent}  # type: ignore[misc]

    def _definition(
        self, item: pytest.Function, name: str, function: Callable[..., object]
    ) -> Sequence[pytest.FixtureDef[Any]]:
        if name not in self._defined:
            manager = item.session._fixturemanager
            if hasattr(pytest, "register_fixture"):
                pytest.register_fixture(name=name, func=function, node=item)
            else:
                manager._register_fixture(name=name, func=function, nodeid=item.nodeid)
            self._defined[name] = tuple(manager.getfixturedefs(name, item) or ())[-1:]
        return self._defined[name]
