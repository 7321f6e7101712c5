"""Holm's procedure over p-values that arrive one at a time."""

from bisect import insort
from collections.abc import Hashable
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

from ..stats import holm

Key = TypeVar("Key", bound=Hashable)


class Verdict(NamedTuple):
    rejected: bool
    # The threshold is alpha / divisor, in a family of this many tests.
    divisor: int
    family: int


class Family(Generic[Key]):
    """Gives each verdict as soon as no p-value still to come could change it."""

    def __init__(self, planned: int, alpha: float):
        self.planned, self.alpha = planned, alpha
        self.pvalues: dict[Key, float] = {}
        self.left: set[Key] = set()
        self._undecided: list[tuple[float, Key]] = []
        self._passed = self._rejected = 0

    @property
    def size(self) -> int:
        return max(self.planned - len(self.left), len(self.pvalues))

    def add(self, key: Key, pvalue: float) -> dict[Key, Verdict]:
        """Returns the verdicts that became certain."""
        self.left.discard(key)
        self.pvalues[key] = pvalue
        insort(self._undecided, (pvalue, key), key=itemgetter(0))
        return self._settle()

    def leave(self, key: Key) -> dict[Key, Verdict]:
        if key not in self.pvalues:
            self.left.add(key)
        return self._settle()

    def _settle(self) -> dict[Key, Verdict]:
        undecided, size = self._undecided, self.size
        certain = {}
        # Rejected even if every test still to come gives p = 1.
        while undecided and undecided[0][0] <= self.alpha / (size - self._rejected):
            pvalue, key = undecided.pop(0)
            divisor = size if pvalue <= self.alpha / size else size - self._rejected
            certain[key] = Verdict(True, divisor, size)
            self._rejected += 1
        # Passed even if every test still to come gives p = 0.
        standing = self._passed + len(undecided)
        if undecided and undecided[-1][0] > self.alpha / standing:
            for rank, (pvalue, _) in enumerate(undecided):
                if pvalue > self.alpha / (standing - rank):
                    passed = Verdict(False, standing - rank, size)
                    certain.update((key, passed) for _, key in undecided[rank:])
                    self._passed += len(undecided) - rank
                    del undecided[rank:]
                    break
        return certain

    def _ranked(self) -> tuple[list[Key], list[float]]:
        """Tests that never ran count as p = 1."""
        keys = sorted(self.pvalues, key=self.pvalues.__getitem__)
        return keys, [self.pvalues[key] for key in keys] + [1.0] * (self.size - len(keys))

    def close(self) -> dict[Key, Verdict]:
        """Every verdict, from the smallest p-value up."""
        keys, pvalues = self._ranked()
        rejected = holm.rejections(pvalues, self.alpha)
        size = len(pvalues)
        return {key: Verdict(rejected[k], size - k, size) for k, key in enumerate(keys)}

    def adjusted(self) -> dict[Key, float]:
        keys, pvalues = self._ranked()
        return dict(zip(keys, holm.adjusted(pvalues, self.alpha), strict=False))
