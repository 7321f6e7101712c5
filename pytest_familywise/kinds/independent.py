"""`test="independent"`: the columns of the returned rows are independent."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.arrays import Numbers, read_array
from ..errors import Problem
from .compare.kind import Comparison
from .compare.labels import read_labels
from .compare.pairs import Pair, holds_labels, read_rows
from .look import Look
from .result import Result


@dataclass(frozen=True)
class Independent(Comparison):
    """Half of the rows against the other half, in which each column is shuffled by itself."""

    name = "independent"
    sample_names = ("shuffled", "returned")
    rows_needed = 2
    joint_only = True
    least_width = 2

    @property
    def subject(self) -> str:
        return "the rows against rows with shuffled columns"

    def nothing_returned(self, n: int | None) -> str:
        return f"the test returned None; return an array of shape ({n}, k)"

    def measure(self, returned: Any, look: Look) -> Result:
        assert look.n
        array = read_array(returned, look.n, "rows")
        rows = None if holds_labels(array, "rows") else read_rows(returned, look.n, "rows")
        if rows is None or rows.rounded:
            # The views need only each column's order, which floats might lose.
            table = np.array(returned, object) if isinstance(returned, list | tuple) else array
            columns = table.reshape(look.n, -1).T
            codes = [read_labels([one], look.n, ["rows"], exact=True).codes[0] for one in columns]
            rows = Numbers(np.column_stack(codes), None)
        if rows.values[0].size < 2:
            raise Problem(
                f"the samples have shape {array.shape}; return shape ({look.n}, k) with 2 columns "
                "or more, as np.column_stack makes"
            )
        rng = look.own_rng()
        kept, shuffled = (rows.values[half] for half in self.halves(look.n, rng))
        step = rows.precision.eps if rows.precision else 0
        return self.compare(Pair(rng.permuted(shuffled, axis=0), kept, step), look)
