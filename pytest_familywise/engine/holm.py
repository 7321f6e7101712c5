"""Holm's procedure over p-values that arrive one at a time."""

from bisect import bisect_right, insort
from collections.abc import Hashable
from operator import itemgetter
from typing import Generic, TypeVar

from .results import Verdict

Key = TypeVar("Key", bound=Hashable)
_PVALUE = itemgetter(0)


class Holm(Generic[Key]):
    """Gives each verdict as soon as no p-value still to come could change it.

    Of m p-values, Holm's procedure rejects the smallest if it is at most alpha / m, then the next
    if it is at most alpha / (m - 1), and so on, until one is too large.

    A test that did not reach alpha / m was never repeated. Skips, which make m smaller, and
    expected failures could yet have it rejected, and so make a healthy run red far more often than
    a repeated failure does. So it is rejected only once another rejection has made the run red.

    >>> holm = Holm(planned=2, alpha=0.05)
    >>> holm.add("a", 0.04)  # Between alpha / 2 and alpha, so it must wait.
    {}
    >>> {key: verdict.rejected for key, verdict in holm.add("b", 0.001).items()}
    {'b': True, 'a': True}
    """

    def __init__(self, planned: int, alpha: float):
        self._planned, self._alpha = planned, alpha
        self._pvalues: dict[Key, float] = {}
        self._left: set[Key] = set()
        self._undecided: list[tuple[float, Key]] = []
        self._rejected: set[Key] = set()
        self._passed = 0
        self._unrepeated: set[Key] = set()
        self._excused: set[Key] = set()
        self._is_red = False

    @property
    def family_size(self) -> int:
        return max(self._planned - len(self._left), len(self._pvalues))

    def rejection(self, pvalue: float, can_fail_alone: bool = True) -> Verdict | None:
        """Return the verdict if a p-value is sure to be rejected, and otherwise None.

        It is sure if it is at most alpha over the number of tests that are not yet rejected. The
        verdict names the stricter threshold, alpha over all tests, if the p-value meets that too.
        """
        if not (can_fail_alone or self._is_red):
            return None
        size = self.family_size
        for divisor in (size, size - len(self._rejected)):
            if pvalue <= self._alpha / max(divisor, 1):
                return Verdict(True, max(divisor, 1), size)
        return None

    def add(
        self, key: Key, pvalue: float, can_fail_alone: bool = True, is_excused: bool = False
    ) -> dict[Key, Verdict]:
        """Take in a test's p-value, and return the verdicts that became certain.

        The rejection of an excused test, which is expected to fail, leaves the run green.
        """
        if not can_fail_alone:
            self._unrepeated.add(key)
        if is_excused:
            self._excused.add(key)
        self._left.discard(key)
        self._pvalues[key] = pvalue
        insort(self._undecided, (pvalue, key), key=_PVALUE)
        return self._settle()

    def leave(self, key: Key) -> dict[Key, Verdict]:
        """Drop a test that will give no p-value, and return the verdicts that became certain."""
        if key not in self._pvalues:
            self._left.add(key)
        return self._settle()

    def _settle(self) -> dict[Key, Verdict]:
        return self._reject_smallest() | self._pass_largest()

    def _reject_smallest(self) -> dict[Key, Verdict]:
        certain, rank = {}, 0
        while rank < len(self._undecided):
            pvalue, key = self._undecided[rank]
            verdict = self.rejection(pvalue)
            if not verdict:
                break
            if key in self._unrepeated and not self._is_red:
                rank += 1
                continue
            del self._undecided[rank]
            certain[key], rank = verdict, 0
            self._rejected.add(key)
            self._is_red |= key not in self._excused
        return certain

    def _pass_largest(self) -> dict[Key, Verdict]:
        """Return the tests that pass even in their worst case, that all to come are rejected.

        Holm's procedure then runs over just the p-values that are in. The first one that is above
        its threshold passes, and so do all larger ones.
        """
        undecided, certain = self._undecided, {}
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
        """Return every verdict, at the threshold of its rank. Missing p-values count as 1."""
        pvalues, size = self._pvalues.copy(), self.family_size
        ranked = enumerate(sorted(pvalues, key=pvalues.__getitem__))
        return {key: Verdict(key in self._rejected, size - rank, size) for rank, key in ranked}
