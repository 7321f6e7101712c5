"""One look at a test, and the call of its body that the look makes."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from ..settings import STRICT_ALPHA
from ..stats.streams import Streams

if TYPE_CHECKING:
    from numpy.random import Generator


class Call(NamedTuple):
    """What to pass to the test's body.

    A new Call starts its stream afresh. The same Call again continues it.
    """

    stream: Hashable
    n: int | None = None
    # Values for other parameters, such as a trial's case or a point of a search.
    arguments: Mapping[str, object] = {}
    # Whether a failed assertion is a FailedTrial to count, and not the end of the test.
    is_trial: bool = False


class Look(NamedTuple):
    """All that a kind is told about the look that it judges."""

    # None for a test with no size.
    n: int | None
    # What the p-value must reach: to convict a lone bug, or at an early look to go on.
    level: float
    streams: Streams
    stream: Hashable
    # The fault to catch, and the chance of catching it that the test promises.
    effect: float | None = None
    power: float = 0.8
    # Whether the user chose n. The effect is then whatever that n can catch.
    fixed_n: bool = False
    # In a replay the test takes exactly n, whatever the level.
    pinned: bool = False
    # How many p-values the marker declares.
    checks: int = 1
    # The test's share of one false alarm in a million runs, or of alpha if that is less.
    strict_level: float = STRICT_ALPHA

    def own_rng(self, purpose: str = "") -> Generator:
        """Return a generator that is independent of the test's, and of other purposes'."""
        stream = (self.stream, purpose) if purpose else self.stream
        return self.streams.generator((stream, "plugin"))
