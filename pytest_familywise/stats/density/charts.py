"""Charts: maps between the rows that a sampler returns and coordinates that are free to vary.

A simplex or a symmetric matrix has no volume in its array, so its density is one of fewer
coordinates, by the change-of-variables formula. Every row here is flat, and a row that a chart
cannot place gets NaN. The samples may tune a chart, but never change which rows it can reach.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ..bisection import Bools, Floats
from ..precision import Precision
from .questions import Asking

# A column has a pole if the middle 80% of its distances from an end span this ratio.
_POLE_RATIO = 1e3
# Coordinates that differ by less than this share may differ by their arithmetic alone.
_FINEST = 1e-12


class Chart:
    """The chart of rows whose coordinates are all free. Others extend it."""

    # Whether the rows hold whole numbers, each of which stands for the unit cube around it.
    whole = False
    # Smaller entries are raised to this.
    floor = 0.0

    def free(self, rows: Floats) -> Floats:
        """Return the free coordinates of each row."""
        return rows

    def point(self, free: Floats) -> tuple[Floats, Floats]:
        """Return the rows at these coordinates, and the log of the map's Jacobian there."""
        return free, np.zeros(len(free))

    def fitted(self, rows: Floats, precision: Precision) -> Asking["Chart"]:
        """Return the chart to use for these samples. Here that has logarithms for their poles."""
        some = rows[:: 1 + len(rows) // 4096]
        near, far = np.quantile(some, [0.1, 0.9], axis=0)
        is_positive = rows.min(axis=0) >= 0
        logs = is_positive & (far >= _POLE_RATIO * near)
        logits = is_positive & (rows.max(axis=0) <= 1) & (1 - near >= _POLE_RATIO * (1 - far))
        # A logarithm cannot reach past its pole, so the density must have no mass there.
        some = some[:: 1 + len(some) // 32]
        for column in np.flatnonzero(logs | logits):
            is_mirrored = np.arange(rows.shape[1]) == column
            below = yield np.where(is_mirrored, -some, some)
            above = yield np.where(is_mirrored, 2 - some, some)
            logs[column] &= not np.isfinite(below).any()
            logits[column] &= not np.isfinite([below, above]).any()
        return Poles(logs, logits) if (logs | logits).any() else self

    def locate(self, rows: Floats, precision: Precision, rng: np.random.Generator) -> Floats:
        """Return what `free` does, but NaN for a row whose rounding hides where it is."""
        return self.free(rows)

    def resolution(self, free: Floats, precision: Precision) -> Floats:
        """Return how far apart coordinates must be for samples to tell them apart."""
        return np.maximum(precision.step(free), _FINEST * np.abs(free) + 1e-300)


class Curved(Chart):
    """A chart whose coordinates run off to infinity at the edge of the support."""

    def fitted(self, rows: Floats, precision: Precision) -> Asking[Chart]:
        yield from ()
        return self

    def resolution(self, free: Floats, precision: Precision) -> Floats:
        return _FINEST * np.abs(free) + 1e-300

    def locate(self, rows: Floats, precision: Precision, rng: np.random.Generator) -> Floats:
        free = self.free(rows)
        pattern = np.cos(2.4 * np.arange(rows.shape[1]))
        pattern = np.copysign(0.5, pattern) + pattern / 2
        share = min(16 * precision.eps, 0.01)
        error = (share * np.abs(rows) + precision.underflow) * pattern
        moved = np.maximum(*(np.abs(self.free(rows + side * error) - free) for side in (-1, 1)))
        is_clear = (moved <= 0.05 + 2 * share * np.abs(free)).all(axis=1, keepdims=True)
        return np.where(is_clear, free, np.nan)


@dataclass
class Whole(Chart):
    """Whole numbers. The last coordinate may be replaced by their total, which is often fixed."""

    by_total: bool = False
    whole = True

    def fitted(self, rows: Floats, precision: Precision) -> Asking[Chart]:
        yield from ()
        return Whole(bool(rows.sum(axis=1).std() < rows[:, -1].std() / 2))

    def locate(self, rows: Floats, precision: Precision, rng: np.random.Generator) -> Floats:
        return self.free(rows) + rng.uniform(-0.5, 0.5, rows.shape)

    def resolution(self, free: Floats, precision: Precision) -> Floats:
        return np.zeros_like(free)

    def free(self, rows: Floats) -> Floats:
        return np.column_stack([rows[:, :-1], rows.sum(axis=1)]) if self.by_total else rows

    def point(self, free: Floats) -> tuple[Floats, Floats]:
        rows = np.rint(free) + 0.0
        if self.by_total:
            rows[:, -1] -= rows[:, :-1].sum(axis=1)
        return rows, np.zeros(len(free))


@dataclass(kw_only=True)
class Alphabet(Whole):
    """Rows whose entries each take one of some rising values, as the indices of those."""

    values: Floats

    def fitted(self, rows: Floats, precision: Precision) -> Asking[Chart]:
        whole = yield from super().fitted(self.values.searchsorted(rows).astype(float), precision)
        return replace(self, by_total=whole == Whole(True))

    def free(self, rows: Floats) -> Floats:
        nearest = (self.values[:-1] / 2 + self.values[1:] / 2).searchsorted(rows)
        return super().free(np.where(np.isnan(rows), np.nan, nearest))

    def point(self, free: Floats) -> tuple[Floats, Floats]:
        indices, jacobians = super().point(free)
        known = np.arange(len(self.values))
        return np.interp(indices, known, self.values, np.nan, np.nan), jacobians


@dataclass
class Poles(Curved):
    """Logarithms for the columns with a pole at 0, and logits for those with one at 1."""

    logs: Bools
    logits: Bools

    def free(self, rows: Floats) -> Floats:
        return np.where(self.logits, special.logit(rows), np.where(self.logs, np.log(rows), rows))

    def point(self, free: Floats) -> tuple[Floats, Floats]:
        rows = np.where(self.logits, special.expit(free), np.where(self.logs, np.exp(free), free))
        slopes = np.where(self.logits, free - 2 * np.logaddexp(0, free), free * self.logs)
        return rows, slopes.sum(axis=1)


@dataclass
class Simplex(Curved):
    """Shares that sum to 1, as the logarithms of their ratios to the last.

    Small concentrations give shares that no float can hold. If the density is a power of each
    share below `floor`, then `rates` has the exponents of their CDFs, and such shares are drawn
    afresh from those.
    """

    floor: float = 0.0
    rates: Floats | None = None

    def free(self, rows: Floats) -> Floats:
        logs = np.log(rows)
        return logs[:, :-1] - logs[:, -1:]

    def point(self, free: Floats) -> tuple[Floats, Floats]:
        logs = special.log_softmax(np.column_stack([free, np.zeros(len(free))]), axis=1)
        if self.rates is None:
            return np.exp(logs), logs.sum(axis=1)
        held = np.maximum(logs, math.log(self.floor))
        rows = np.exp(held)
        # The largest share makes up for those that were raised.
        rows[np.arange(len(rows)), rows.argmax(axis=1)] -= rows.sum(axis=1) - 1
        return rows, held.sum(axis=1) + (logs - held) @ self.rates

    def fitted(self, rows: Floats, precision: Precision) -> Asking[Chart]:
        floor, width = min(64 * precision.eps, 0.01), rows.shape[1]
        if not (rows < floor).any():
            return self
        # Each share falls in two steps: while the others are equal, and while one has it all.
        others = np.full((2, width, width), 1.0)
        others[1] = np.maximum(np.roll(np.eye(width), 1, axis=1), floor)
        others *= 1 - np.eye(width)
        others /= others.sum(axis=2, keepdims=True)
        shares = floor * np.array([1, 1e-6, 1e-12]).reshape(3, 1, 1, 1)
        probes = others * (1 - shares) + np.eye(width) * shares
        logs = (yield probes.reshape(-1, width)).reshape(3, 2, width)
        rates = 1 + np.diff(logs, axis=0).reshape(4, width) / math.log(1e-6)
        rate = rates[2]
        is_power = np.all((rate > 0) & (np.abs(rates - rate) < 0.01 * rate + floor))
        return replace(self, floor=floor, rates=rate) if is_power else self

    def locate(self, rows: Floats, precision: Precision, rng: np.random.Generator) -> Floats:
        if self.rates is None:
            return super().locate(rows, precision, rng)
        hidden = math.log(self.floor) - rng.exponential(size=rows.shape) / self.rates
        # A reference row that was raised to the floor may have been rounded up from it.
        is_hidden = rows <= self.floor * (1 + 2 * precision.eps + 1e-12)
        logs = np.where(is_hidden, hidden, np.log(rows))
        return logs[:, :-1] - logs[:, -1:]


@dataclass
class Sphere(Curved):
    """Unit vectors, by stereographic projection. `side` is the sign of the pole at its centre."""

    side: float = 1.0

    def fitted(self, rows: Floats, precision: Precision) -> Asking[Chart]:
        yield from ()
        return Sphere(math.copysign(1, rows[:, -1].sum()))

    def free(self, rows: Floats) -> Floats:
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return np.asarray(rows[:, :-1] / (lengths + self.side * rows[:, -1:]))

    def point(self, free: Floats) -> tuple[Floats, Floats]:
        stretch = 2 / (1 + (free**2).sum(axis=1, keepdims=True))
        rows = np.hstack([free * stretch, self.side * (stretch - 1)])
        return rows, free.shape[1] * np.log(stretch[:, 0])


@dataclass
class PositiveDefinite(Curved):
    """Symmetric matrices, by their Cholesky factors with the logarithm on the diagonal."""

    order: int = 1
    # The usual length of each row of the factor, which is divided out.
    lengths: Floats | float = 1.0

    def fitted(self, rows: Floats, precision: Precision) -> Asking[Chart]:
        yield from ()
        order = math.isqrt(rows.shape[1])
        return PositiveDefinite(order, np.sqrt(np.median(rows[:, :: order + 1], axis=0)))

    def free(self, rows: Floats) -> Floats:
        matrices = rows.reshape(-1, self.order, self.order)
        factors = np.zeros_like(matrices)
        # NumPy's own Cholesky would refuse the whole stack for one bad matrix.
        for k in range(self.order):
            rest = matrices[:, k:, k] - np.einsum("nij,nj->ni", factors[:, k:], factors[:, k])
            factors[:, k:, k] = rest / np.sqrt(rest[:, :1])
        i, j = np.tril_indices(self.order)
        entries = (factors / np.reshape(self.lengths, (-1, 1)))[:, i, j]
        return np.asarray(np.where(i == j, np.log(entries), entries))

    def point(self, free: Floats) -> tuple[Floats, Floats]:
        i, j = np.tril_indices(self.order)
        factors = np.zeros((len(free), self.order, self.order))
        factors[:, i, j] = np.where(i == j, np.exp(free), free)
        factors *= np.reshape(self.lengths, (-1, 1))
        rows = (factors @ factors.swapaxes(1, 2)).reshape(len(free), self.order**2)
        scaling = np.sum(
            math.log(2) + (self.order + 1) * np.log(self.lengths * np.ones(self.order))
        )
        return rows, free[:, i == j] @ (self.order + 1 - np.arange(self.order)) + scaling
