"""`test="independent"`: the columns of the returned rows are independent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import Problem
from ..check import Look, Measurement
from .arrays import read_array
from .compare.kind import Comparison
from .compare.pairs import Pair, holds_labels, read_rows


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

    def measure(self, returned: Any, look: Look) -> Measurement:
        assert look.n
        array = read_array(returned, look.n, "rows")
        if array.ndim == 2 and holds_labels(array, "rows"):
            returned = np.column_stack([_as_numbers(column) for column in array.T])
        rows = read_rows(returned, look.n, "rows")
        if rows.values[0].size < 2:
            raise Problem(
                f"the samples have shape {array.shape}; return shape ({look.n}, k) with 2 columns "
                "or more, as np.column_stack makes"
            )
        rng = look.own_rng()
        kept, shuffled = (rows.values[half] for half in self.halves(look.n, rng))
        step = rows.precision.eps if rows.precision else 0
        return self.compare(Pair(rng.permuted(shuffled, axis=0), kept, step), look)


def _as_numbers(column: NDArray[Any]) -> NDArray[Any]:
    """Labels stand for their place in alphabetical order."""
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        return np.unique(column.astype(str), return_inverse=True)[1]
