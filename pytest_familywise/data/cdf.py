"""`cdf=`: a plain function becomes a Law. It need make sense only where the samples lie."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

from ..errors import Problem, Raised, blaming
from ..stats.bisection import Floats
from ..stats.fit.intervals import Ordered
from ..stats.fit.laws import Continuous, Function, Law, float_crossing
from ..stats.precision import FLOAT64, Precision
from .functions import vectorized
from .sample import Sample

_CULPRIT = "the cdf= function"
# How far a CDF may fall, or leave the range from 0 to 1, by rounding.
_ERROR = 1e-5
# By how many steps of a short float type a CDF that is worked out in it may be off.
_ERROR_STEPS = 8
_POINTS_CHECKED = 200
_JUMP_STEP = 1e-6


def laws_of_cdf(function: Callable[[Any], Any], sample: Sample) -> list[Law]:
    """Return the function as one law for all the columns, or a law for each. Raises Problem."""
    rows = sample.rows[:: max(1, len(sample.rows) // 100)]
    typical = np.nan_to_num(np.sort(rows, axis=0)[len(rows) // 2].astype(np.float64))
    # No array of parameters that suits the columns can be broadcast with so many values.
    count = max(sample.shape, default=1) + 2
    for point in (typical[0], typical.reshape(sample.shape)):
        try:
            cdf = vectorized(function, np.array([point] * count), [point.shape])
        except Problem as problem:
            failure = problem
            continue
        if not point.shape:
            return [PlainCdf(cdf, cdf.precision)]
        columns = (partial(_of_column, cdf, point, index) for index in range(sample.width))
        return [PlainCdf(column, cdf.precision) for column in columns]
    raise Problem(
        f"cdf= must give P(X <= x) for samples of shape {sample.values.shape}, such as "
        f"{typical[0]:.9g}, but {failure}"
    )


def _of_column(values: Function, typical: Floats, index: int, x: Floats) -> Floats:
    """Return the CDF of one column, from a function of whole rows."""
    rows = np.tile(typical.ravel(), (x.size, 1))
    rows[:, index] = x
    return values(rows.reshape(-1, *typical.shape)).reshape(rows.shape)[:, index]


class PlainCdf(Continuous):
    """A user's CDF. Its support is unknown, so it is trusted only between the samples."""

    def __init__(
        self,
        values: Function,
        precision: Precision,
        trusted: tuple[float, float] = (-math.inf, math.inf),
        spacing: float = 0.0,
    ):
        """`spacing` is the least distance between samples, if some of them are equal."""
        error = 0.0 if precision == FLOAT64 else _ERROR_STEPS * precision.eps
        super().__init__(self._bounded, error=error, precision=precision)
        self._values, self._trusted, self._spacing = values, trusted, spacing
        self._probe = cache(self._try_value)

    def around(self, samples: Ordered, strict: bool) -> "PlainCdf":
        """Return the law for these samples. Raises Problem unless it is a CDF where they lie.

        Unless `strict`, the samples at either end may be outside the support.
        """
        ranks = np.unique(np.linspace(0, samples.size - 1, _POINTS_CHECKED).astype(np.int64))
        x = np.unique(samples.at(ranks))
        spacing = float(np.min(np.diff(x), initial=1)) if x.size < ranks.size else 0.0
        precision = max(samples.precision, self.precision)
        x = np.clip(x, -precision.largest, precision.largest)
        # The first and last samples may have been rounded past the end of the support.
        for end, inward in ((0, 1), (-1, -1)):
            if not 0 <= self._probe(float(x[end])) <= 1:
                x[end] = precision.beyond(x[[end]], inward)[0]
        x = x if strict else self._within_support(x)
        shares = self._checked(x)
        invalid = ~((shares >= -_ERROR) & (shares <= 1 + _ERROR))
        if invalid.any():
            at = int(invalid.argmax())
            raise Problem(
                f"cdf= gives {shares[at]:.6g} at the sample {x[at]:.7g}, which is no probability; "
                "either that sample is outside the support, or cdf= is not a CDF"
            )
        falls = shares < np.maximum.accumulate(shares) - max(_ERROR, self.error)
        if falls.any():
            at = int(falls.argmax())
            raise Problem(
                f"cdf= falls to {shares[at]:.6g} at the sample {x[at]:.7g}; either smaller samples "
                "are outside the support, or cdf= does not give P(X <= x), as a density does not"
            )
        return PlainCdf(self._values, self.precision, (float(x.min()), float(x.max())), spacing)

    def _within_support(self, x: Floats) -> Floats:
        """Return the rising points from where the function is least to where it is greatest."""
        shares = np.array(list(map(self._probe, x.tolist())))
        valid = np.flatnonzero((shares >= 0) & (shares <= 1))
        if not valid.size:
            return x
        first, last = valid[shares[valid].argmin()], valid[shares[valid].argmax()]
        return x[first : last + 1] if first < last else x

    def _checked(self, x: Floats) -> Floats:
        fix = (
            f"it was asked from {x.min():.7g} to {x.max():.7g}, where the samples lie, so either "
            "some are outside the support, or cdf= is at fault"
        )
        with blaming(_CULPRIT, fix):
            return self._values(x)

    def _try_value(self, x: float) -> float:
        """Return the function's value at a point that may be outside its support, or NaN."""
        with suppress(Raised), blaming(_CULPRIT):
            return float(self._values(np.array([x, x]))[0])
        return math.nan

    def _bounded(self, x: Floats) -> Floats:
        """Return the CDF. Just beyond the samples, the function may have left its support.

        There x**2 turns back, x**0.5 is NaN and PyTorch raises, and the true CDF is 0 or 1. The
        function must still be tried, since ties at the last sample are a fault unless it jumps.
        """
        inside = np.clip(x, *self._trusted)
        shares = self._checked(inside)
        for point in np.unique(x[inside != x]).tolist():
            at, is_below = x == point, point < self._trusted[0]
            outer = self._probe(point) if abs(point) < self.precision.largest else math.nan
            if math.isnan(outer):
                shares[at] = 0 if is_below else 1
            else:
                shares[at] = np.fmin(shares[at], outer) if is_below else np.fmax(shares[at], outer)
        return shares

    def before(self, x: Floats) -> Floats:
        # One float is too short a step back from a jump: `x + 1` or float32 rounds it away.
        return np.asarray(x - np.minimum(self._spacing / 2, _JUMP_STEP * np.maximum(np.abs(x), 1)))

    def _searched(self, q: Floats) -> Floats:
        low, high = (np.full_like(q, end) for end in self._trusted)
        return float_crossing(lambda x: self.cdf(np.clip(x, low, high)) >= q, low, high)
