"""A density of one number as a Law, unless its constant is wrong or it rules out a sample.

The CDF is the density's numerical integral. Under a correct sampler, the probability integral
transform by that CDF makes the samples uniform, so the tests of `dist=` apply to them unchanged.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from ..bisection import Floats
from ..fit.laws import Continuous, FiniteLaw, Function, Lattice, Law
from ..precision import Precision
from .quadrature import Integral, integrate, landmarks
from .questions import Asking
from .target import Impossible, first_impossible

# The mass beyond the ends of n samples is more than this over n with a chance below 1e-12.
_MOST_BEYOND = 32
# Up to so many different whole numbers are each looked at, in case they lie far apart.
_MOST_MARKS = 20_000
# A density may be infinite at a few poles, and at any number that counts as 0.
_MOST_POLES, _LEAST_POLE = 20, 1e-30
# Samples this many times `eps` from an end of the support count as that end, if it has this mass.
_END_STEPS, _END_MASS = 16, 1e-5
# An extrapolation of so small a share of the mass cannot be why an integral is wrong.
_NEGLIGIBLE = 1e-5


class Line(NamedTuple):
    """What a density of one number comes to. There is no law if its integral is wrong."""

    law: Law | None
    # The logs of the integral over all numbers, and over the range of the samples.
    log_total: float
    log_within: float
    # Whether it may be our extrapolation that is wrong, and not the density.
    is_unsure: bool = False


def impossible_values(
    values: Floats, whole: bool, rounding: Precision | None, precision: Precision
) -> Asking[Impossible | None]:
    """Return the samples at which the density is 0, NaN or infinite with no pole.

    Far out, a formula that works in this `precision` may overflow, so it rules out nothing there.
    """
    values = values[np.abs(values) < precision.largest**0.4]
    distinct, index = np.unique(values, return_inverse=True) if whole else (values, slice(None))
    logs = yield distinct
    if whole:
        logs = np.where(distinct % 1, -np.inf, logs)
    infinite = values[(logs[index] == np.inf) & (np.abs(values) > _LEAST_POLE)]
    if len(np.unique(infinite)) > _MOST_POLES:
        return Impossible(len(infinite), infinite[:1], math.inf)
    centre = np.median(values[:: 1 + len(values) // 1000], keepdims=True)
    return (yield from first_impossible(values, logs[index], centre, None if whole else rounding))


def listed_line(support: Floats, slack: float | None) -> Asking[Line]:
    """Return the law of a density whose possible values are listed."""
    logs = np.nan_to_num((yield support), nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    total = float(special.logsumexp(logs))
    is_law = math.isfinite(total) and (slack is None or abs(math.expm1(min(total, 1))) <= slack)
    masses = np.exp(logs - total)
    law = FiniteLaw(support[masses > 0], masses[masses > 0]) if is_law else None
    return Line(law, total, total)


def read_line(
    values: Floats, rounding: Precision, whole: bool, precision: Precision, slack: float | None
) -> Asking[Line]:
    """Return the law of a density, given its samples.

    `rounding` is the format of the samples, and `precision` that of the density's arithmetic.
    The integral must be within `slack` of 1, unless that is None.
    """
    ordered = np.sort(values[np.isfinite(values)])
    marks = landmarks(ordered) if len(ordered) else np.zeros(1)
    if whole:
        distinct = np.unique(ordered)
        marks = np.unique(np.rint(distinct if 0 < len(distinct) < _MOST_MARKS else marks))
    integral = yield from integrate(marks, whole, precision)
    low, high = marks[0] - whole, marks[-1]
    line = Line(None, integral.log_total, integral.between(low, high).log_total)
    found = _support(integral, low, high, len(values), slack)
    if found is None:
        finite = integral.masses[np.isfinite(integral.masses)]
        return line._replace(is_unsure=integral.extrapolated > _NEGLIGIBLE * finite.sum())
    (knots, masses, *_), beyond = found
    total = masses.sum() * (1 + beyond.sum())
    shares = beyond[0] / (1 + beyond.sum()) + np.append(0, np.cumsum(masses)) / total
    # That estimate is for a cruder rule than Simpson's, and noise mostly cancels.
    error = found[0].relative_error / 20
    if whole:
        heights = np.concatenate([beyond[:1], masses / np.diff(knots) / total, beyond[1:]])
        law = Lattice.of_sums(
            knots, shares, lambda k: heights[knots.searchsorted(k)], -math.inf, math.inf, error
        )
        return line._replace(law=law)
    with_mass = np.flatnonzero(masses)
    ends = np.where(beyond > 0, [-np.inf, np.inf], knots[[with_mass[0], with_mass[-1] + 1]])
    cdf = partial(_interpolated, knots, shares)
    widths = _clamped(cdf, ends, high - low, max(rounding, precision))
    # The density has already ruled on the support, so only an end with an atom need be named.
    first, last = np.where(widths > 0, rounding.round(ends), [-np.inf, np.inf])
    clamped = widths[0], widths[1]
    return line._replace(law=Continuous(cdf, first, last, None, error, precision, clamped=clamped))


def _support(
    integral: Integral, low: float, high: float, n: int, slack: float | None
) -> tuple[Integral, Floats] | None:
    """Return the part of an integral that is the law, and the shares beyond its two ends.

    A formula need not be 0 outside its support. So if it has too much mass, the support may end
    where the n samples do, at `low` or `high`. Return None if no part has the right mass.
    """
    whole = (integral, np.zeros(2)) if math.isfinite(integral.log_total) else None
    if slack is None:
        return whole if math.isfinite(integral.extrapolated) else None
    for ends in ((-np.inf, np.inf), (low, np.inf), (-np.inf, high), (low, high)):
        part, is_cut = integral.between(*ends), np.isfinite(ends)
        allowed = min(slack + 4 * part.relative_error, (1 + slack) / 2)
        missing = -math.expm1(min(part.log_total, 1))
        if -allowed <= missing <= allowed + is_cut.any() * min(_MOST_BEYOND / n, 0.2) < 1:
            return part, is_cut * max(missing, 1 / n)
        if integral.log_total < 0:
            break
    # A formula that is mostly rounding noise has no constant to speak of.
    return whole if integral.between(low, high).relative_error > 0.02 else None


def _clamped(cdf: Function, ends: Floats, span: float, rounding: Precision) -> Floats:
    """Return the width of the atom at each end of the support, which is 0 unless it has a pole.

    Samplers clamp to the end or to a float near it, so those floats are not told apart.
    """
    widths = np.maximum(_END_STEPS * rounding.eps * np.abs(ends), rounding.underflow)
    widths = np.minimum(widths, span / 100)
    has_mass = np.abs(cdf(ends + np.array([1, -1]) * widths) - [0, 1]) > _END_MASS
    return np.where(np.isfinite(ends) & has_mass & (widths >= rounding.step(ends)), widths, 0.0)


def _interpolated(known: Floats, values: Floats, x: Floats) -> Floats:
    """Return what `np.interp` does, whose slopes overflow between the smallest floats."""
    after = np.clip(known.searchsorted(x), 1, len(known) - 1)
    share = np.nan_to_num((x - known[after - 1]) / (known[after] - known[after - 1]))
    return np.asarray(
        values[after - 1] + np.clip(share, 0, 1) * (values[after] - values[after - 1])
    )
