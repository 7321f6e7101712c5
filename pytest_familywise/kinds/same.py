"""`test="same"`: two returned samples have one distribution."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..contract.arguments import Argument
from ..contract.comparison import Comparison
from ..contract.look import Look
from ..contract.result import Result
from ..data.pairs import as_labels, of_one_size, paired, refuse_copies
from ..data.sample import Sample


@dataclass(frozen=True)
class Same(Comparison):
    """Two samples of numbers, labels or rows against each other."""

    name = "same"
    arguments = (Argument("dim"), Argument("tolerance"))
    nouns = ("draws of the first sample", "draws of the second sample")
    wanted = "reference, candidate"
    sample_names = ("first", "second")
    groups = 2

    @property
    def subject(self) -> str:
        return "the second sample against the first"

    def aim(self, effect: float) -> str:
        return f"a gap of {effect:.3g}"

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        first, second = samples
        first, second = of_one_size(first, second, look.own_rng())
        pair = paired(first, second, self.nouns[1])
        refuse_copies(pair, first, second)
        is_tuples = first.from_tuples and not (pair.labels or self.dim)
        if is_tuples and len(pair.outcomes()[0]) <= first.size:
            # Tuples of numbers that repeat are outcomes, such as the faces of two dice.
            pair = as_labels(Sample(pair.first), Sample(pair.second))
        return self.compare(pair, look)
