"""`test="same"`: two returned samples have one distribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..contract.arguments import Argument
from ..contract.look import Look
from ..contract.result import Result
from ..contract.review import Reviewed, as_frames
from ..data.pairs import as_labels, of_one_size, paired, refuse_copies
from ..data.records import ALL_MISSING, Records, output_columns, read_records, record_cells
from ..data.sample import Sample
from ..errors import Problem


@dataclass(frozen=True)
class Same(Reviewed):
    """Two samples of numbers, labels, rows or records against each other."""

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

    @classmethod
    def split(cls, returned: Any) -> Sequence[Any]:
        data = super().split(returned)
        cells = [record_cells(*x, keeps_labels=True) for x in zip(data, cls.nouns, strict=True)]
        # Beside an array, a data frame is read as one too.
        return list(map(read_records, cells, cls.nouns)) if all(cells) else data

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        first, second = samples
        if isinstance(first, Records) and isinstance(second, Records):
            columns = list(output_columns(first, second, "give both samples the same fields"))
            if not self.tolerance:
                result, rows = self.compare_columns(columns, look)
                refuse_copies(rows, first, second)
                return result
            first, second = as_frames(columns)
        if self.tolerance:
            first, second = of_one_size(first, second, look.own_rng())
        pair = paired(first, second, self.nouns[1])
        if pair.labels and pair.labels.distinct == (None,):
            raise Problem(ALL_MISSING)
        refuse_copies(pair, first, second)
        is_tuples = first.from_tuples and not (pair.labels or self.dim)
        if is_tuples and 2 * len(pair.counts()[0]) <= first.size + second.size:
            # Tuples of numbers that repeat are outcomes, such as the faces of two dice.
            pair = as_labels(Sample(pair.first), Sample(pair.second))
        return self.compare(pair, look)
