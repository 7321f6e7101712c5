"""The two inequalities that test means. A level here is that of one side of one column."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...stats.bisection import Floats
from ...stats.means import catoni
from ...stats.means import hoeffding as means
from .columns import Columns


class Hoeffding:
    """For samples within finite bounds."""

    def __init__(self, columns: Columns):
        self._columns = columns
        rooms = columns.rooms(columns.signs)
        widths = columns.rooms(np.array([1, -1])).sum(axis=0)
        self._sides = means.Side(*np.broadcast_arrays(rooms, widths, columns.variances))
        # Past this, a larger effect is impossible.
        self.reach = float(rooms.max())

    @cached_property
    def _distinct_sides(self) -> means.Side:
        """One to a row, so that each question can have a column."""
        return means.Side(*np.unique(np.reshape(self._sides, (3, -1)), axis=1)[..., np.newaxis])

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return np.asarray(self._distinct_sides.size(effect, level, power).max(axis=0))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return np.asarray(self._distinct_sides.power(effect, n, level).min(axis=0))

    def pvalues(self, rows: NDArray[Any]) -> Floats:
        """With a row for each sign, and a column for each column."""
        return self._sides.pvalue(
            np.outer(self._columns.signs, self._columns.shifts(rows)), len(rows)
        )

    def interval(self, column: int, shift: float, n: int, level: float) -> str:
        columns, signs = self._columns, np.array([-1, 1])
        rooms, variance = columns.rooms(signs)[:, column], np.array(columns.variances[column])
        from_seen = means.Side(np.maximum(rooms - signs * shift, 0), rooms.sum(), variance)
        low, high = columns.claims[column] + shift + signs * means.interval_end(from_seen, n, level)
        return f"; its interval at level {2 * level:.3g} is [{low:.6g}, {high:.6g}]"


class Catoni:
    """For samples with only a bound on their variance."""

    def __init__(self, columns: Columns):
        self._columns, self._variances = columns, np.array(columns.variances)
        # Past this, a larger effect is promised no more power.
        self.reach = catoni.LARGEST_SHIFT * float(np.sqrt(self._variances.max()))

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return catoni.size(effect, level, power, self._variances.max())

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return catoni.power(effect, n, level, self._variances.max())

    def pvalues(self, rows: NDArray[Any]) -> Floats:
        """With a row for each sign, and a column for each column."""
        blocks = self._columns.deviations(rows)
        totals = sum(catoni.terms(x, len(rows), self._variances).sum(axis=0) for x in blocks)
        return catoni.pvalue(np.outer(self._columns.signs, totals))

    def interval(self, column: int, shift: float, n: int, level: float) -> str:
        """Empty, since finding one would take many passes over the samples."""
        return ""
