"""`n`, `rng` and `seed`, as fixtures that only the tests which need them can see.

Before pytest 9.2, finding a fixture takes time in proportion to the definitions of its
name. So each name is defined once, and lent to a test as it is set up.
"""

import random
import sys
from collections.abc import Hashable

import pytest

from ...settings import Settings
from ...stats.streams import MAIN_STREAM, Streams
from ..compat import private
from .marked_test import MARKED_TEST, MarkedTest, streams_of

# Our values that were fetched as fixtures, and so cannot change from call to call.
FETCHED = pytest.StashKey[tuple[str, ...]]()


def seed_globals(streams: Streams, stream: Hashable) -> None:
    """Seed the global generators, each differently: NumPy and PyTorch would draw the same bits."""
    import numpy as np

    random.seed(streams.entropy((stream, "random")))
    np.random.seed(streams.seed_for((stream, "numpy")))
    torch = sys.modules.get("torch")
    if torch:
        torch.manual_seed(streams.seed_for((stream, "torch")))


def _first_value(item: pytest.Function, test: MarkedTest | None, name: str) -> object:
    if test and test.plan and name == test.signature.size_name:
        return test.plan.sizes[test.plan.main_look]
    if name == "rng":
        return streams_of(item).generator(MAIN_STREAM)
    return streams_of(item).seed_for(MAIN_STREAM) if name == "seed" else None


def _fetch(request: pytest.FixtureRequest) -> object:
    """The planned sample size, or a NumPy Generator or an integer seed for this test."""
    item, name = request.node, str(request.fixturename)
    item.stash[FETCHED] += (name,)
    if name in item.funcargs:
        return item.funcargs[name]
    return _first_value(item, item.stash.get(MARKED_TEST, None), name)


class Fixtures:
    """Lends our fixtures to each marked test, and to any other whose own fixtures take them."""

    def __init__(self, settings: Settings):
        self._seeds_globals = settings.seed_globals
        self._defined: dict[str, private.Definitions] = {}

    def lend(self, item: pytest.Function, test: MarkedTest | None) -> None:
        """Let a test see our fixtures. This must come before pytest sets the test up."""
        if test and test.marker_fixtures:
            # A new list, because parametrized tests share theirs.
            item.fixturenames = list(dict.fromkeys([*item.fixturenames, *test.marker_fixtures]))
        names = test.signature.provided if test else private.random_fixtures_wanted(item)
        if not names:
            return
        definitions = private.own_definitions(item)
        for name in names:
            if name not in self._defined:
                self._defined[name] = private.define_fixture(item, name, _fetch)
            definitions[name] = self._defined[name]
        item.stash[FETCHED] = ()
        # Filled in ahead, so that the fixture runs only if something else asks for it.
        for name in test.signature.named if test else ():
            item.funcargs[name] = _first_value(item, test, name)
        if self._seeds_globals:
            seed_globals(streams_of(item), "setup")
