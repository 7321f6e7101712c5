"""`test="mean"`: the returned samples have a given mean, or one on a given side of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....model.finding import Finding
from ....stats import catoni, means
from ....stats.search import Floats
from ...arguments import Arguments
from ...check import Look, Measurement
from ...kind import SampleKind
from ..chains.hint import with_hint
from .columns import SIGNS, Columns, read_columns, text


@dataclass(frozen=True)
class Mean(SampleKind):
    """The mean of each column. Its subclasses are the two inequalities that test it.

    Each column has a one-sided test for each of its signs, and these share the level.
    """

    name = "mean"
    optional = (*SIGNS, "bounds", "variance")

    columns: Columns

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["Mean"]:
        columns = read_columns(arguments)
        bounded = all(map(math.isfinite, columns.lows + columns.highs))
        return [_Bounded(columns) if bounded else _Unbounded(columns)]

    @cached_property
    def _signs(self) -> Floats:
        return np.array(SIGNS[self.columns.argument], float)[:, np.newaxis]

    @property
    def _tests(self) -> int:
        return self._signs.size * len(self.columns.claims)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        raise NotImplementedError

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        raise NotImplementedError

    def _pvalues(self, rows: NDArray[Any]) -> Floats:
        """With a row for each sign, and a column for each column."""
        raise NotImplementedError

    def _interval(self, column: int, shift: float, n: int, level: float) -> str:
        return ""

    def measure(self, returned: Any, look: Look) -> Measurement:
        assert look.n
        rows = self.columns.read_samples(returned, look.n)
        pvalues = self._pvalues(rows).min(axis=0)
        pvalue, worst = min(1.0, self._tests * float(pvalues.min())), int(pvalues.argmin())
        found = Measurement(pvalue, lambda: self._finding(rows, worst, look.plan.lone_level))
        return with_hint(found, rows)

    def _shifts(self, rows: NDArray[Any]) -> Floats:
        """Each column's mean, less its claim."""
        return np.asarray(sum(x.sum(axis=0) for x in self.columns.deviations(rows)) / len(rows))

    def _finding(self, rows: NDArray[Any], worst: int, level: float) -> Finding:
        columns, n, shifts = self.columns, len(rows), self._shifts(rows)
        claim, limit = columns.claims[worst], columns.variances[worst]
        seen = np.array(columns.claims, float) + shifts
        # Enough digits to show the shift.
        digits = int(np.clip(np.nan_to_num(np.log10(abs(seen[worst] / shifts[worst]))) + 3, 6, 17))
        relation = {"mean": "", "at_least": "at least ", "at_most": "at most "}[columns.argument]
        headline = (
            f"The sample mean{f' of {columns.name(worst)}' if columns.shape else ''} is "
            f"{seen[worst]:.{digits}g}, expected {relation}{text(claim)}"
            f"{self._interval(worst, shifts[worst], n, level / self._tests)}."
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

    def described(self) -> dict[str, Any]:
        columns = self.columns
        given = {
            columns.argument: columns.claims,
            "low": columns.lows,
            "high": columns.highs,
            "variance": columns.variances,
        }
        arrays = {name: np.array(values, float) for name, values in given.items()}
        return {
            name: array.reshape(columns.shape).tolist()
            for name, array in arrays.items()
            if np.isfinite(array).all()
        } | {"test": self.name}


@dataclass(frozen=True)
class _Bounded(Mean):
    """Hoeffding's inequality."""

    @cached_property
    def _sides(self) -> means.Side:
        columns = self.columns
        rooms = np.array([columns.rooms(sign) for sign in SIGNS[columns.argument]])
        widths = columns.rooms(1) + columns.rooms(-1)
        return means.Side(*np.broadcast_arrays(rooms, widths, columns.variances))

    @cached_property
    def _distinct_sides(self) -> means.Side:
        """One to a row, so that each question can have a column."""
        return means.Side(*np.unique(np.reshape(self._sides, (3, -1)), axis=1)[..., np.newaxis])

    @property
    def largest_effect(self) -> float:
        return float(self._sides.room.max())

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return np.asarray(self._distinct_sides.size(effect, level / self._tests, power).max(axis=0))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return np.asarray(self._distinct_sides.power(effect, n, level / self._tests).min(axis=0))

    def _pvalues(self, rows: NDArray[Any]) -> Floats:
        return self._sides.pvalue(self._signs * self._shifts(rows), len(rows))

    def _interval(self, column: int, shift: float, n: int, level: float) -> str:
        columns, signs = self.columns, np.array([-1, 1])
        rooms = np.array([columns.rooms(sign)[column] for sign in signs])
        variance = np.array(columns.variances[column])
        from_seen = means.Side(np.maximum(rooms - signs * shift, 0), rooms.sum(), variance)
        low, high = columns.claims[column] + shift + signs * means.interval_end(from_seen, n, level)
        return f"; its interval at level {2 * level:.3g} is [{low:.6g}, {high:.6g}]"


@dataclass(frozen=True)
class _Unbounded(Mean):
    """Catoni's inequality."""

    @cached_property
    def _largest_variance(self) -> Floats:
        return np.array(max(self.columns.variances))

    @property
    def largest_effect(self) -> float:
        return float(max(self.columns.rooms(sign).max() for sign in SIGNS[self.columns.argument]))

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return catoni.size(effect, level / self._tests, power, self._largest_variance)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return catoni.power(effect, n, level / self._tests, self._largest_variance)

    def detectable(self, n: Floats, level: Floats, power: Floats) -> Floats:
        return catoni.detectable(n, level / self._tests, power, self._largest_variance)

    def _pvalues(self, rows: NDArray[Any]) -> Floats:
        variances, n = np.array(self.columns.variances), len(rows)
        terms = (catoni.terms(x, n, variances) for x in self.columns.deviations(rows))
        return catoni.pvalue(self._signs * sum(block.sum(axis=0) for block in terms))
