"""A marked test, ready to run."""

from collections.abc import Callable
from typing import NamedTuple

import pytest

from ...engine.plan import Plan
from ...engine.procedure import Harness, Procedure
from ...stats.streams import Streams
from ..options import SETTINGS
from .command import names_in_file
from .signature import Signature


class MarkedTest(NamedTuple):
    """What collection worked out about a test with either marker."""

    # Tells tests apart in reports, where node ids can repeat.
    position: int
    signature: Signature
    # Makes the procedure for one attempt at the test.
    start: Callable[[Streams, Harness], Procedure]
    body_is_trial: bool = True
    # None for a `repeated` test, which is outside the family.
    plan: Plan | None = None
    # The fixtures that the marker's functions name.
    marker_fixtures: tuple[str, ...] = ()


MARKED_TEST = pytest.StashKey[MarkedTest]()
_PREFIX = pytest.StashKey[str]()


def streams_of(item: pytest.Item) -> Streams:
    # Parametrized tests share their parent, and walking up from it is slow.
    stash = (item.parent or item).stash
    if _PREFIX not in stash:
        # No folders in the name: they depend on the rootdir, which a replay may change.
        stash[_PREFIX] = "::".join([item.path.name, *names_in_file(item)[:-1], ""])
    return Streams(item.config.stash[SETTINGS].seed, stash[_PREFIX] + item.name)
