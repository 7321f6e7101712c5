"""`test="same"`: two returned samples have one distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import Problem
from ...stats.two_samples import label_pvalue
from ..check import Look, Measurement
from .arrays import count_labels
from .compare import findings
from .compare.kind import Comparison
from .compare.pairs import Pair, aligned, holds_labels, read_rows, split_pair

_WANTED = "reference, candidate"
_FIRST, _SECOND = "draws of the first sample", "draws of the second sample"
_INDEPENDENT = "so the test cannot fail; draw the two independently, as from one rng in turn"
# Independent samples with this many different values are never equal, even when sorted.
_MANY_VALUES = 100


@dataclass(frozen=True)
class Same(Comparison):
    """Two samples of numbers, labels or rows against each other."""

    name = "same"
    sample_names = ("first", "second")

    @property
    def groups(self) -> int:
        return 2

    @property
    def subject(self) -> str:
        return "the second sample against the first"

    def aim(self, effect: float) -> str:
        return f"a gap of {effect:.3g}"

    def nothing_returned(self, n: int | None) -> str:
        return f"the test returned None; return two samples of {n:,}, as in `return {_WANTED}`"

    @classmethod
    def drawn(cls, returned: Any) -> int:
        return super().drawn(split_pair(returned, _WANTED)[0])

    def measure(self, returned: Any, look: Look) -> Measurement:
        assert look.n
        first, second = split_pair(returned, _WANTED)
        if first is second and first is not None:
            raise Problem(f"the two samples are one object, {_INDEPENDENT}")
        if holds_labels(first, _FIRST) or holds_labels(second, _SECOND):
            return self._compare_labels(first, second, look.n)[0]
        one, other = read_rows(first, look.n, _FIRST), read_rows(second, look.n, _SECOND)
        pair = aligned(one, other, _SECOND)
        if _are_copies(one.values, other.values):
            raise Problem(f"the two samples are equal, value for value, {_INDEPENDENT}")
        if _holds(first, tuple) and not self.dim:
            return self._compare_both_ways(pair.first, pair.second, pair, look)
        if (one.rounded or other.rounded) and _holds(first, int) and _holds(second, int):
            # Floats cannot tell such large integers from their neighbours, but labels can.
            return self._compare_both_ways(first, second, pair, look)
        return self.compare(pair, look)

    def _compare_both_ways(self, first: Any, second: Any, pair: Pair, look: Look) -> Measurement:
        """As numbers or rows and, unless they seldom repeat, as labels too."""
        n = len(pair.first)
        as_labels, distinct = self._compare_labels(first, second, n)
        if distinct > n:
            return self.compare(pair, look)
        # The labels' test has the planned power at half the level too.
        as_rows, pvalue = self.compare(pair, look, share=0.5), 2 * as_labels.smallest
        clearer = as_labels if pvalue <= max(as_rows.smallest, look.level) else as_rows
        return Measurement(min(pvalue, as_rows.smallest), clearer.explain)

    def _compare_labels(self, first: Any, second: Any, n: int) -> tuple[Measurement, int]:
        """Also how many different labels there are."""
        seen = count_labels(first, n, _FIRST), count_labels(second, n, _SECOND)
        labels = list(seen[0] | seen[1])
        one, other = (np.array([counts[label] for label in labels]) for counts in seen)
        pvalue, worst = label_pvalue(one, other)
        warning = (
            "can see little, since nearly every label occurs just once; return something "
            "that repeats, such as a first word or a length"
        )
        measurement = Measurement(
            pvalue,
            lambda: findings.of_labels(labels, one, other, worst, self.sample_names),
            warnings=(warning,) * (len(labels) > 0.9 * 2 * n),
        )
        return measurement, len(labels)


def _holds(sample: Any, kind: type) -> bool:
    return isinstance(sample, list | tuple | np.ndarray) and isinstance(sample[0], kind)


def _are_copies(one: NDArray[Any], other: NDArray[Any]) -> bool:
    """Whether these are one array, or equal and continuous. Discrete ones may well be equal."""
    if not np.array_equal(one.ravel(), other.ravel()):
        return False
    if np.shares_memory(one, other):
        return True
    return np.unique(one[one % 1 > 0]).size >= min(_MANY_VALUES, max(one.size, 20))
