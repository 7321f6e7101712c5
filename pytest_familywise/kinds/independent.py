"""`test="independent"`: the columns of the returned rows are independent."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..contract.comparison import Comparison, halves
from ..contract.look import Look
from ..contract.result import Result
from ..data.pairs import Pair
from ..data.sample import Sample
from ..errors import Problem


@dataclass(frozen=True)
class Independent(Comparison):
    """Half of the rows against the other half, in which each column is shuffled by itself."""

    name = "independent"
    nouns = ("rows",)
    sample_names = ("shuffled", "returned")
    rows_needed = 2
    joint_only = True
    least_width = 2

    @property
    def subject(self) -> str:
        return "the rows against rows with shuffled columns"

    def nothing_returned(self, n: int | None) -> str:
        return f"the test returned None; return an array of shape ({n}, k)"

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        (sample,) = samples
        if sample.width < 2:
            raise Problem(
                f"the samples have shape {sample.values.shape}; return shape ({sample.size}, k) "
                "with 2 columns or more, as np.column_stack makes"
            )
        step = sample.precision.eps if sample.precision else 0
        if sample.exact is not None or sample.labels is not None:
            # The views need only each column's order, which floats might lose.
            sample, step = sample.as_labels(), 0
        rng = look.own_rng()
        kept, shuffled = (sample.values[half] for half in halves(sample.size, rng))
        return self.compare(Pair(rng.permuted(shuffled, axis=0), kept, step, sample.names), look)
