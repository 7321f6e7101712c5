"""Random streams that depend only on the run's seed and the test."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from numpy.random import Generator

# Stream 0 feeds the call that can convict, and the fixtures.
MAIN_STREAM = 0


class Streams(NamedTuple):
    """The independent random streams of one test, named by numbers, text or tuples of them."""

    seed: int
    test: str

    def entropy(self, stream: Hashable) -> int:
        digest = hashlib.sha256(ascii((self.seed, self.test, stream)).encode()).digest()
        return int.from_bytes(digest, "big")

    def seed_for(self, stream: Hashable, step: int = 0) -> int:
        """Below 2**32. The odd stride gives each step of a stream a different one."""
        return (self.entropy((stream, "seed")) + step * 0x9E3779B1) % 2**32

    def generator(self, stream: Hashable) -> Generator:
        # A `repeated` test that takes no rng can do without NumPy.
        import numpy as np

        return np.random.default_rng(self.entropy(stream))
