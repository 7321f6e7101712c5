"""A density of rows as its samples show it: through a chart, and rounded to their float type.

Rounding can hide where a row is, as it does for a matrix that is almost singular. Such a row is
on the edge of the support: it is possible, but it has no coordinates at which to ask the density.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..bisection import Bools, Floats
from ..precision import Precision
from .charts import Chart
from .questions import Asking, in_blocks

WALKERS = 32
_ROUNDS, _TRIES = 50, 12


class Impossible(NamedTuple):
    """Samples where the density is 0 or NaN: how many, the first, and the log density there."""

    total: int
    row: Floats
    log: float


def first_impossible(
    rows: Floats, logs: Floats, centre: Floats, precision: Precision | None
) -> Asking[Impossible | None]:
    """Return the rows whose log density is -inf or NaN, even just past their rounding."""
    bad = ~(logs > -np.inf)
    rows, logs = rows[bad], logs[bad]
    # The centre may itself be at either end of the support.
    for at_centre in (1, -1):
        if precision and len(rows):
            away = centre - rows
            nudge = 4 * (precision.step(rows) + precision.eps * np.abs(away) + 4 * precision.tiny)
            bad = ~((yield rows + np.where(away, np.sign(away), at_centre) * nudge) > -np.inf)
            rows, logs = rows[bad], logs[bad]
    return Impossible(len(rows), rows[0], float(logs[0])) if len(rows) else None


@dataclass
class TargetDensity:
    """The density's chart, and the samples' float type. Its logs are densities of coordinates."""

    chart: Chart
    precision: Precision
    rng: np.random.Generator

    def place(self, rows: Floats) -> Asking[tuple[Floats, Floats]]:
        """Return each row's coordinates and log density. A row that has none gets NaN and inf."""
        free = self.chart.locate(rows, self.precision, self.rng)
        clean, jacobians = self.chart.point(free)
        is_clear = np.isfinite(free).all(axis=1) & self._are_close(clean, rows, self._closeness)
        logs = np.full(len(rows), np.inf)
        logs[is_clear] = (yield clean[is_clear]) + jacobians[is_clear]
        return np.where(is_clear[:, np.newaxis], free, np.nan), logs

    def screen(self, rows: Floats) -> Asking[tuple[Floats, Floats, Impossible | None]]:
        """Return what `place` does, and the rows that are outside the support."""
        chart, precision, share = self.chart, self.precision, self._closeness
        free, logs = yield from in_blocks(self.place, rows)
        is_clear = ~np.isnan(free[:, 0])
        centre = rows[is_clear].mean(axis=0) if is_clear.any() else rows.mean(axis=0)
        found = yield from first_impossible(rows, logs, centre, None if chart.whole else precision)
        # A row on the edge can be placed once it is moved a little towards the others.
        unclear = rows[~is_clear]
        moved = unclear + share * (centre - unclear)
        is_sharp = np.isfinite(chart.locate(unclear, precision, self.rng)).all(axis=1)
        allowed = np.where(is_sharp, 10 * share, max(10 * share, 0.02))
        outside = unclear[~self._are_close(chart.point(chart.free(moved))[0], moved, allowed)]
        if len(outside):
            found = Impossible(len(outside) + (found.total if found else 0), outside[0], -math.inf)
        return free, logs, found

    @property
    def _closeness(self) -> float:
        return max(1e-5, min(256 * self.precision.eps, 0.02))

    def _are_close(self, first: Floats, second: Floats, share: Floats | float) -> Bools:
        allowed = share * np.abs(second).sum(axis=1) + self.chart.floor * second.shape[1]
        return np.asarray(np.abs(first - second).max(axis=1) <= allowed)

    def rows_at(self, free: Floats) -> Floats:
        """Return the rows that a sampler would give for these coordinates."""
        return self.precision.round(self.chart.point(free)[0])

    def seen(self, free: Floats) -> Floats:
        """Return the coordinates that those rows would be given, which are NaN on the edge."""
        return self.chart.locate(self.rows_at(free), self.precision, self.rng)

    def log_density(self, free: Floats) -> Asking[Floats]:
        """Return the log density at these coordinates, and -inf for any that is not finite."""
        rows, jacobians = self.chart.point(free)
        is_finite = (np.abs(rows) <= self.precision.largest).all(axis=1)
        logs = np.full(len(rows), -np.inf)
        logs[is_finite] = (yield rows[is_finite]) + jacobians[is_finite]
        return np.where(np.isfinite(logs), logs, -np.inf)

    def walk(self, starts: Floats, lengths: tuple[Floats, Floats]) -> Asking[Floats]:
        """Return where random walks have gone, with an axis for the rounds.

        Each round, a walker stays or takes one of a few steps, with odds in proportion to the
        density. That gives roughly draws from it. A step moves one coordinate, two or all, by a
        length that is log-uniform between `lengths`, so that no scale need be known. One step
        swaps two coordinates instead, which reaches possible values that lie far apart.
        """
        rng, (count, width) = self.rng, starts.shape
        at, heights, visits = starts, (yield from self.log_density(starts)), []
        for _ in range(_ROUNDS):
            shape = _TRIES, count, width
            is_moved = rng.random(shape).argsort() < rng.choice([1, 2, width], (_TRIES, count, 1))
            sizes = lengths[0] * (lengths[1] / lengths[0]) ** rng.random((_TRIES, count, 1))
            tried = at + is_moved * sizes * rng.standard_normal(shape)
            pair, tried[0] = rng.choice(width, 2), at
            tried[0][:, pair] = at[:, pair[::-1]]
            logs = yield from self.log_density(tried.reshape(-1, width))
            logs = np.vstack([heights, logs.reshape(_TRIES, count)])
            # The largest of the logs plus Gumbel noise has those odds.
            chosen = (logs + rng.gumbel(size=logs.shape)).argmax(axis=0), np.arange(count)
            at, heights = np.vstack([[at], tried])[chosen], logs[chosen]
            visits.append(at)
        return np.array(visits)

    def edge_share(self, width: int) -> Asking[float]:
        """Return roughly the share of the density that is on the edge. No sample has a say."""
        lengths = np.array(1e-4), np.array(100.0)
        visits = yield from self.walk(np.zeros((WALKERS, width)), lengths)
        visits = yield from self.walk(visits[-1], lengths)
        return float(1 - np.isfinite(self.seen(visits.reshape(-1, width))).all(axis=1).mean())
