"""Holm's procedure over p-values that arrive one at a time."""

from bisect import bisect_right, insort
from collections.abc import Hashable
from operator import itemgetter
from typing import Generic, TypeVar

from .results import Verdict

Key = TypeVar("Key", bound=Hashable)
_PVALUE = itemgetter(0)


class Holm(Generic[Key]):
    """Gives each verdict as soon as no p-value still to come could change it."""

    def __init__(self, planned: int, alpha: float):
        self._planned, self._alpha = planned, alpha
        self._pvalues: dict[Key, float] = {}
        self._left: set[Key] = set()
        self._undecided: list[tuple[float, Key]] = []
        self._rejected: set[Key] = set()
        self._passed = 0

    @property
    def family_size(self) -> int:
        return max(self._planned - len(self._left), len(self._pvalues))

    def rejection(self, pvalue: float) -> Verdict | None:
        """The one rule: a p-value falls if it would even were all those to come 1."""
        size = self.family_size
        for divisor in (size, size - len(self._rejected)):
            if pvalue <= self._alpha / max(divisor, 1):
                return Verdict(True, max(divisor, 1), size)
        return None

    def add(self, key: Key, pvalue: float) -> dict[Key, Verdict]:
        """Returns the verdicts that became certain."""
        self._left.discard(key)
        self._pvalues[key] = pvalue
        insort(self._undecided, (pvalue, key), key=_PVALUE)
        return self._settle()

    def leave(self, key: Key) -> dict[Key, Verdict]:
        """For a test that will give no p-value."""
        if key not in self._pvalues:
            self._left.add(key)
        return self._settle()

    def _settle(self) -> dict[Key, Verdict]:
        undecided, certain = self._undecided, {}
        while undecided and (verdict := self.rejection(undecided[0][0])):
            _, key = undecided.pop(0)
            certain[key] = verdict
            self._rejected.add(key)
        # A p-value passes if it would even were all those to come 0. So do all above it.
        standing, rank = self._passed + len(undecided), 0
        while rank < len(undecided):
            threshold = self._alpha / (standing - rank)
            if undecided[rank][0] > threshold:
                passed = Verdict(False, standing - rank, self.family_size)
                for _, key in undecided[rank:]:
                    certain[key] = passed
                self._passed += len(undecided) - rank
                del undecided[rank:]
            # Thresholds only rise, so none at or below this one can pass.
            rank = bisect_right(undecided, threshold, key=_PVALUE)
        return certain

    def final(self) -> dict[Key, Verdict]:
        """Every verdict, at the threshold of its rank, if no other test gives a p-value."""
        pvalues, size = self._pvalues.copy(), self.family_size
        ranked = enumerate(sorted(pvalues, key=pvalues.__getitem__))
        return {key: Verdict(key in self._rejected, size - rank, size) for rank, key in ranked}
