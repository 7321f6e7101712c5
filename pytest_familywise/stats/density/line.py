"""A density of one number as a Law, unless its constant is wrong or it rules out a sample."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..bisection import Floats
from ..fit.laws import Continuous, Lattice, Law
from ..precision import Precision
from .matching import Impossible, first_impossible
from .quadrature import Integral, integrate, landmarks
from .questions import Asking

# The mass beyond the ends of n samples is more than this over n with a chance below 1e-12.
_MOST_BEYOND = 32
# Up to so many different whole numbers are each looked at, in case they lie far apart.
_MOST_MARKS = 20_000


class Line(NamedTuple):
    """What a density of one number comes to. There is no law if its integral is wrong."""

    law: Law | None
    # The logs of the integral over all numbers, and over the range of the samples.
    log_total: float
    log_within: float


def impossible_values(
    values: Floats, whole: bool, precision: Precision | None, reach: float
) -> Asking[Impossible | None]:
    """Return the samples at which the density is 0 or NaN. Beyond `reach` it may overflow."""
    values = values[np.abs(values) < reach]
    distinct, index = np.unique(values, return_inverse=True) if whole else (values, slice(None))
    logs = yield distinct
    if whole:
        logs = np.where(distinct % 1, -np.inf, logs)
    centre = np.median(values[:: 1 + len(values) // 1000])
    return (yield from first_impossible(values, logs[index], centre, None if whole else precision))


def read_line(
    values: Floats, whole: bool, precision: Precision, slack: float | None
) -> Asking[Line]:
    """Return the law of a density, given its samples and the precision of its arithmetic.

    The integral must be within `slack` of 1, unless that is None. A formula need not be 0 outside
    its support: if it has too much mass, then the support may end where the samples do.
    """
    ordered = np.sort(values[np.isfinite(values)])
    marks = landmarks(ordered) if len(ordered) else np.zeros(1)
    if whole:
        distinct = np.unique(ordered)
        marks = np.unique(np.rint(distinct if 0 < len(distinct) < _MOST_MARKS else marks))
    integral = yield from integrate(marks, whole, precision)
    low, high = marks[0] - whole, marks[-1]
    line = Line(None, integral.log_total, integral.between(low, high).log_total)
    if slack is None:
        is_finite = math.isfinite(integral.log_total)
        return line._replace(law=_law(integral, whole, precision)) if is_finite else line
    for ends in ((-np.inf, np.inf), (low, np.inf), (-np.inf, high), (low, high)):
        part, is_cut = integral.between(*ends), np.isfinite(ends)
        allowed = slack + 4 * part.relative_error
        missing = -math.expm1(min(part.log_total, 1))
        if -allowed <= missing <= allowed + is_cut.any() * min(_MOST_BEYOND / len(values), 0.2):
            beyond = is_cut * max(missing, 1 / len(values))
            return line._replace(law=_law(part, whole, precision, *beyond))
        if integral.log_total < 0:
            break
    # A formula that is mostly rounding noise has no constant to speak of.
    is_noise = integral.between(low, high).relative_error > 0.02
    if is_noise and math.isfinite(integral.log_total):
        return line._replace(law=_law(integral, whole, precision))
    return line


def _law(
    integral: Integral, whole: bool, precision: Precision, below: float = 0.0, above: float = 0.0
) -> Law:
    """Return the law of an integral, with these further shares of mass beyond its two ends."""
    knots, masses = integral.knots, integral.masses / integral.masses.sum() / (1 + below + above)
    shares = below / (1 + below + above) + np.append(0, np.cumsum(masses))
    cdf = partial(_interpolated, knots, shares)
    # That estimate is for a cruder rule than Simpson's, and noise mostly cancels.
    error = integral.relative_error / 20
    if not whole:
        return Continuous(cdf, error=error, precision=precision)
    heights = np.concatenate([[below], masses / np.diff(knots), [above]])

    def quantile(q: Floats) -> Floats:
        return np.asarray(np.ceil(_interpolated(shares, knots, q)))

    return Lattice(cdf, lambda k: heights[knots.searchsorted(k)], -np.inf, np.inf, quantile, error=error)


def _interpolated(known: Floats, values: Floats, x: Floats) -> Floats:
    """Return what `np.interp` does, whose slopes overflow between the smallest floats."""
    after = np.clip(known.searchsorted(x), 1, len(known) - 1)
    share = np.nan_to_num((x - known[after - 1]) / (known[after] - known[after - 1]))
    return np.asarray(values[after - 1] + np.clip(share, 0, 1) * (values[after] - values[after - 1]))
