"""`test="same"`: two returned samples have one distribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.arrays import read_array
from .compare.kind import Comparison, PairKind, either
from .compare.labels import Labels, read_labels
from .compare.pairs import (
    aligned,
    as_draws,
    draw_count,
    holds_labels,
    read_rows,
    refuse_copies,
    split_independent,
)
from .look import Look
from .result import Result


@dataclass(frozen=True)
class Same(PairKind, Comparison):
    """Two samples of numbers, labels or rows against each other."""

    name = "same"
    sample_names = ("first", "second")
    wanted = "reference, candidate"
    nouns = ("draws of the first sample", "draws of the second sample")

    @property
    def groups(self) -> int:
        return 2

    @property
    def subject(self) -> str:
        return "the second sample against the first"

    def aim(self, effect: float) -> str:
        return f"a gap of {effect:.3g}"

    def measure(self, returned: Any, look: Look) -> Result:
        assert look.n
        given = split_independent(returned, self.wanted)
        samples = [_of_size(*named, look) for named in zip(given, self.nouns, strict=True)]
        if any(map(holds_labels, samples, self.nouns)):
            return self.compare_labels(self._labels(samples, look.n), look)
        one, other = map(read_rows, samples, (look.n, look.n), self.nouns)
        pair = aligned(one, other, self.nouns[1])
        refuse_copies(pair.first, pair.second, one, other)
        # Floats cannot tell huge integers from their neighbours, but labels can.
        lost = one.rounded or other.rounded or (pair.first.dtype.kind == "f" and not pair.step)
        if lost and not any("float" in str(getattr(sample, "dtype", "")) for sample in samples):
            as_labels = self.compare_labels(self._labels(samples, look.n), look)
            if pair.width == 1:
                self.check_width(1, look)
                return as_labels
            return either(as_labels, self.compare(pair, look, share=0.5), look)
        if _holds_tuples(samples[0]) and not self.dim:
            labels = self._labels(pair[:2], look.n)
            if len(labels.distinct) <= look.n:
                as_labels = self.compare_labels(labels, look, in_order=False)
                return either(as_labels, self.compare(pair, look, share=0.5), look)
        return self.compare(pair, look)

    def _labels(self, samples: Sequence[Any], n: int) -> Labels:
        labels = read_labels(samples, n, self.nouns, exact=False)
        refuse_copies(*labels.codes)
        return labels


def _of_size(sample: Any, what: str, look: Look) -> Any:
    """With a fixed n, as in `record`, a longer sample gives a random n of its draws."""
    assert look.n
    if not look.fixed_n or (size := draw_count(sample, what)) <= look.n:
        return as_draws(sample, look.n, what)
    sample, kept = as_draws(sample, size, what), look.own_rng().permutation(size)[: look.n]
    if isinstance(sample, list | tuple):
        return [sample[at] for at in kept]
    return sample[kept] if hasattr(sample, "detach") else read_array(sample)[kept]


def _holds_tuples(sample: Any) -> bool:
    return isinstance(sample, list | tuple | np.ndarray) and isinstance(sample[0], tuple)
