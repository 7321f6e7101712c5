"""`test="mean"`: the returned samples have a given mean, or one on a given side of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...stats.bisection import Bools, Floats, crossing
from ..arguments import Argument, Arguments
from ..base import Description
from ..chains.hint import with_hint
from ..finding import Finding
from ..look import Look
from ..result import Result
from ..samples import SampleKind
from .columns import SIGNS, Columns, read_columns, text
from .inequalities import Catoni, Hoeffding


@dataclass(frozen=True)
class Mean(SampleKind):
    """The mean of each column.

    Each column has a one-sided test for each of its signs, and these share the level.
    """

    name = "mean"
    arguments = tuple(map(Argument, (*SIGNS, "bounds", "variance")))

    columns: Columns

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["Mean"]:
        return [cls(read_columns(arguments))]

    @cached_property
    def _inequality(self) -> Hoeffding | Catoni:
        bounded = all(map(math.isfinite, self.columns.lows + self.columns.highs))
        return Hoeffding(self.columns) if bounded else Catoni(self.columns)

    @property
    def _tests(self) -> int:
        return self.columns.signs.size * len(self.columns.claims)

    @property
    def largest_effect(self) -> float:  # type: ignore[override]
        return float(self.columns.rooms(self.columns.signs).max())

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return self._inequality.size(effect, level / self._tests, power)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return self._inequality.power(effect, n, level / self._tests)

    def detectable(self, n: Floats, level: Floats, power: Floats) -> Floats:
        # The samples may have any scale, so the usual range of effects will not do.
        def caught(effect: Floats) -> Bools:
            return self.power(effect, n, level) >= power

        largest = np.full(n.shape, self._inequality.reach)
        return np.where(caught(largest), crossing(caught, 0 * largest, largest), np.nan)

    def measure(self, returned: Any, look: Look) -> Result:
        assert look.n
        rows = self.columns.read_samples(returned, look.n)
        pvalues = self._inequality.pvalues(rows).min(axis=0)
        pvalue, worst = min(1.0, self._tests * float(pvalues.min())), int(pvalues.argmin())
        found = Result(pvalue, lambda: self._finding(rows, worst, look.level))
        return with_hint(found, rows)

    def _finding(self, rows: NDArray[Any], worst: int, level: float) -> Finding:
        columns, n, shifts = self.columns, len(rows), self.columns.shifts(rows)
        claim, limit = columns.claims[worst], columns.variances[worst]
        seen = np.array(columns.claims, float) + shifts
        # Enough digits to show the shift.
        digits = int(np.clip(np.nan_to_num(np.log10(abs(seen[worst] / shifts[worst]))) + 3, 6, 17))
        relation = {"mean": "", "at_least": "at least ", "at_most": "at most "}[columns.argument]
        headline = (
            f"The sample mean{f' of {columns.name(worst)}' if columns.shape else ''} is "
            f"{seen[worst]:.{digits}g}, expected {relation}{text(claim)}"
            f"{self._inequality.interval(worst, shifts[worst], n, level / self._tests)}."
        )
        squares = (np.square(x[:, worst] - shifts[worst]).sum() for x in columns.deviations(rows))
        variance = sum(squares) / n
        too_wide = f"The sample variance, {variance:.3g}, is above variance={limit:g}."
        labels = [columns.name(i) if columns.shape else "mean" for i in range(seen.size)]
        errors = np.sqrt(np.array(columns.variances) / n)
        return Finding(
            headline=headline,
            facts=[too_wide] if variance > 1.02 * limit else [],
            unit="mean",
            series=list(zip(labels, seen, map(float, columns.claims), errors, strict=True)),
        )

    @property
    def effect_noun(self) -> str:  # type: ignore[override]
        change = {"mean": "shift", "at_least": "drop", "at_most": "rise"}[self.columns.argument]
        return f"a {change} in {'any one' if self.columns.shape else 'the'} mean"

    def describe(self) -> Description:
        columns = self.columns
        given = {
            columns.argument: columns.claims,
            "low": columns.lows,
            "high": columns.highs,
            "variance": columns.variances,
        }
        arrays = {name: np.array(values, float) for name, values in given.items()}
        finite = {
            name: array.reshape(columns.shape).tolist()
            for name, array in arrays.items()
            if np.isfinite(array).all()
        }
        return Description(self.name, {**finite, "test": self.name})
