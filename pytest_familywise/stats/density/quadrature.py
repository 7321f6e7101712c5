"""From a log density of one number to its CDF, by Simpson's rule on a mesh that adapts.

Samples say where to look first, but the result does not depend on them: the mesh also covers
the rest of the line, so that it finds mass that a sampler misses.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..bisection import Bools, Floats
from ..precision import FLOAT64, Precision
from .questions import Asking

# A panel is split while a straight CDF within it is off by more than this share of the mass.
_ACCURACY = 5e-7
_MOST_ROUNDS, _MOST_POINTS = 200, 400_000
# So many whole numbers around the samples are summed one by one.
_MOST_LISTED = 2**16
_LANDMARKS = 256
# The scan for other modes, in units of the samples' range: even at first, and then by ratios.
_SCAN = np.concatenate([np.linspace(0, 8, 257), np.geomspace(8, 1e6, 200)])
_NEGLIGIBLE = 1e-30
# A far tail counts as a power law if its exponent changes by less than this.
_LEAST_BEND = 2e-4


class Integral(NamedTuple):
    """The mass of a density between each two neighbouring knots, the upper one included."""

    knots: Floats
    # In units of exp(log_unit), since the constant of a density may overflow.
    masses: Floats
    log_unit: float
    # How far off each mass may be.
    errors: Floats
    # The mass that was extrapolated where the density is not clearly a power law.
    extrapolated: float = 0.0

    def between(self, low: float, high: float) -> "Integral":
        """Return the part from the last knot at or below `low` to the first at or above `high`."""
        first = max(int(self.knots.searchsorted(low, "right")) - 1, 0)
        last = int(self.knots.searchsorted(high))
        panels = slice(first, last)
        knots = self.knots[first : last + 1]
        return Integral(knots, self.masses[panels], self.log_unit, self.errors[panels])

    @property
    def log_total(self) -> float:
        """The logarithm of the whole mass."""
        total = float(self.masses.sum())
        return math.log(total) + self.log_unit if total else -math.inf

    @property
    def relative_error(self) -> float:
        total = float(self.masses.sum())
        return float(self.errors.sum()) / total if 0 < total < math.inf else 0.0


def landmarks(ordered: Floats) -> Floats:
    """Return a few hundred of the sorted samples, from all over and more densely at each end."""
    ends = np.geomspace(1, len(ordered), _LANDMARKS // 4).astype(int) - 1
    spread = np.linspace(0, len(ordered) - 1, _LANDMARKS).astype(int)
    return np.unique(ordered[np.concatenate([ends, spread, -1 - ends])])


def integrate(
    marks: Floats, whole: bool = False, precision: Precision = FLOAT64
) -> Asking[Integral]:
    """Integrate a density over the line or, with `whole`, sum it over the whole numbers.

    `marks` are sorted points where it has mass, and `precision` is that of its arithmetic. A
    density that is NaN counts as 0.

    >>> from .questions import answer
    >>> (integral,) = answer([integrate(np.array([-1.0, 1.0]))], lambda x: -(x**2) / 2)
    >>> round(math.exp(integral.log_total) ** 2 / 2, 4)
    3.1416
    """
    # Further out, squares overflow and whole numbers run together.
    limit = 1 / precision.eps if whole else precision.largest**0.4
    limit = min(max(limit, 1e3 * float(np.abs(np.median(marks)))), precision.largest / 4)
    marks = np.unique(np.clip(marks, -limit, limit))
    mesh = _Mesh(marks, whole, precision)
    yield from mesh.add(_first_knots(marks, whole, precision, limit))
    mesh.choose_unit()
    yield from mesh.follow_tails(limit)
    yield from mesh.climb_peaks()
    mesh.choose_unit()
    integral = yield from mesh.refine()
    if not whole:
        integral = yield from _with_poles(integral, mesh)
    for side in (-1, 1):
        integral = _with_far_tail(integral, mesh, side, limit)
    return integral


def _first_knots(marks: Floats, whole: bool, precision: Precision, limit: float) -> Floats:
    low, high = marks[0], marks[-1]
    span = max(high - low, abs(high) * 1e-9) or 1.0
    # A formula with a factorial would never return for a huge whole number.
    scan = _SCAN[_SCAN * span <= 8 * span + 1000] * span if whole else _SCAN * span
    parts = [marks, np.linspace(low, high, 257), low - scan, high + scan]
    parts.append(np.array([-1.0, 0.0, 1.0]))
    if whole:
        middle = marks[len(marks) // 2]
        start = max(low - 64, middle - _MOST_LISTED / 2)
        parts += [marks - 1, np.arange(start, min(high + 64, start + _MOST_LISTED))]
    else:
        # Mass near 0 may be spread over every order of magnitude.
        powers = 2.0 ** np.arange(math.log2(precision.tiny), math.log2(max(-low, high, 1)), 2)
        parts += [powers, -powers]
    return np.asarray(np.clip(np.concatenate(parts), -limit, limit))


class _Mesh:
    """Sorted points, and the log density at each."""

    def __init__(self, marks: Floats, whole: bool, precision: Precision):
        self.whole, self.precision = whole, precision
        self.low, self.high = marks[0] - whole, marks[-1]
        self.x: Floats = np.empty(0)
        self.logs: Floats = np.empty(0)
        self.log_unit = 0.0

    def snapped(self, x: Floats) -> Floats:
        """Return the nearest points at which the density can be asked."""
        x = self.precision.round(np.floor(x) if self.whole else x)
        # Some libraries take smaller numbers for 0.
        return np.where(np.abs(x) < self.precision.tiny, 0.0, x)

    def add(self, x: Floats) -> Asking[None]:
        x = np.setdiff1d(self.snapped(x), self.x)
        self.keep(x, (yield x))

    def keep(self, x: Floats, logs: Floats) -> None:
        places = self.x.searchsorted(x)
        self.x, self.logs = np.insert(self.x, places, x), np.insert(self.logs, places, logs)

    def log_masses(self) -> Floats:
        """Return roughly the mass around each point."""
        gaps = np.diff(self.x)
        nearest = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
        return np.where(np.isfinite(self.logs), self.logs + np.log(nearest), -np.inf)

    def choose_unit(self) -> None:
        logs = self.log_masses()
        if not 2 < logs.argmax() < len(logs) - 3:
            # A formula may grow without end outside its support.
            margin = self.high - self.low + 4 * self.precision.step(self.high)
            logs = logs[(self.low - margin <= self.x) & (self.x <= self.high + margin)]
        largest = np.max(logs, initial=-np.inf)
        self.log_unit = float(largest) if np.isfinite(largest) else 0.0

    def follow_tails(self, limit: float) -> Asking[None]:
        """Go on towards `limit` on each side, for as long as there is mass."""
        for side, end in ((-1, 0), (1, -1)):
            while self.log_masses()[end] > self.log_unit + math.log(_NEGLIGIBLE):
                start = side * self.x[end]
                if not 0 < start < 0.99 * limit:
                    break
                stop = min(start * (16 if self.whole else 2.0**32), limit)
                yield from self.add(side * np.geomspace(start, stop, 33))

    def climb_peaks(self) -> Asking[None]:
        """Close in on each peak that is narrower than the mesh. Its mass may not show yet."""
        for _ in range(24):
            logs = np.where(np.isfinite(self.logs), self.logs, np.nan)
            before, here, after = logs[:-2], logs[1:-1], logs[2:]
            is_sharp = (here >= before) & (here >= after) & (2 * here - before - after > 2)
            peaks = np.flatnonzero(is_sharp)
            peaks = peaks[np.argsort(-here[peaks])[:32]]
            count = len(self.x)
            yield from self.add(np.linspace(self.x[peaks], self.x[peaks + 2], 12).ravel())
            if len(self.x) == count:
                return

    def _scaled(self, logs: Floats, widths: Floats) -> Floats:
        """Return each density times a width."""
        return np.where(np.isfinite(logs), np.exp(logs + np.log(widths) - self.log_unit), 0.0)

    def refine(self) -> Asking[Integral]:
        """Split panels until each is accurate, or cannot be split."""
        low, high, at_low, at_high = self.x[:-1], self.x[1:], self.logs[:-1], self.logs[1:]
        done: list[Floats] = []
        inside_mass = all_mass = 0.0
        count = len(low)
        for round_ in range(_MOST_ROUNDS + 1):
            middle = self.snapped(low / 2 + high / 2)
            splits = (low < middle) & (middle < high)
            at_middle = at_high.copy()
            at_middle[splits] = yield middle[splits]
            masses, errors, bends = self._simpson(
                (low, middle, high), (at_low, at_middle, at_high), splits
            )
            # Mass outside the samples' range may be spurious, and must not make the rest coarse.
            inside = (self.low <= low) & (high <= self.high)
            finite = np.where(np.isfinite(masses), masses, 0)
            scale = np.where(inside, inside_mass + finite[inside].sum(), all_mass + finite.sum())
            again = splits & np.isfinite(masses) & (bends > _ACCURACY * scale)
            count += 2 * int(again.sum())
            if count > _MOST_POINTS or round_ == _MOST_ROUNDS:
                errors, again = np.where(again, bends, errors), np.zeros_like(again)
            done.append(np.array([high, at_high, masses, errors])[:, ~again])
            inside_mass += finite[inside & ~again].sum()
            all_mass += finite[~again].sum()
            if not again.any():
                break
            low, high = _halves(low, middle, high, again)
            at_low, at_high = _halves(at_low, at_middle, at_high, again)
        table = np.concatenate(done, axis=1)
        high, at_high, masses, errors = table[:, table[0].argsort()]
        self.x, self.logs = np.append(self.x[0], high), np.append(self.logs[0], at_high)
        return Integral(self.x, masses, self.log_unit, np.nan_to_num(errors))

    def _simpson(
        self, x: tuple[Floats, ...], logs: tuple[Floats, ...], splits: Bools
    ) -> tuple[Floats, Floats, Floats]:
        """Return each panel's mass, its error, and how far the CDF bends within it."""
        widths = x[2] - x[0]
        first, middle, last = (self._scaled(each, widths) for each in logs)
        # Rounding may have moved the middle point.
        place = np.where(splits, (x[1] - x[0]) / widths, 0.5)
        bulge = np.where(splits, middle - first - place * (last - first), 0.0)
        masses = (first + last) / 2 + bulge / (6 * place * (1 - place))
        slope = np.abs(last - first)
        if self.whole:
            masses = np.where(splits, masses + (last - first) / (2 * widths), last)
        unsplit = 0.0 if self.whole else slope / 8
        errors = np.where(splits, np.abs(bulge) / 4, unsplit)
        masses = np.where(np.isinf(first + middle + last), np.inf, np.maximum(masses, 0))
        return masses, errors, np.maximum(slope / 8, np.abs(bulge))


def _halves(low: Floats, middle: Floats, high: Floats, chosen: Bools) -> tuple[Floats, Floats]:
    return np.append(low[chosen], middle[chosen]), np.append(middle[chosen], high[chosen])


def _masses_beyond(t: Floats, logs: Floats, at: Floats, noise: float) -> tuple[Floats, float]:
    """Return the mass below each of `at`, and the most of it that no clear power law gives.

    `logs` has the log of the mass per unit at three rising points `t`, which are log distances. A
    power law is a line through them. A squashed normal, such as tanh of one, is a parabola. So
    they are continued as a parabola, if they bend down by more than their `noise`.
    """
    slopes = np.diff(logs) / np.diff(t)
    is_bent = abs(slopes[1] - slopes[0]) > noise
    bend = max(is_bent * (slopes[0] - slopes[1]) / (t[2] - t[0]), 1e-30)
    heights = logs[2] + (at - t[2]) * (slopes[1] - bend * (at - t[1]))
    rates = slopes[1] - bend * (2 * at - t[1] - t[2])
    # The integral of a normal's tail, in a form that becomes height / rate as the bend vanishes.
    masses = np.exp(heights) * math.sqrt(math.pi / bend) / 2 * special.erfcx(rates / 2 / bend**0.5)
    masses = np.where(at > -np.inf, masses, 0)
    # Along a line that is nearly level, a bend too slight to see would decide the mass. A curve
    # that climbs ever more steeply has an infinite mass whatever its form.
    is_power_law = not is_bent and slopes[1] ** 2 > 2 * noise
    is_sure = is_power_law or slopes[0] <= slopes[1] < -1
    unsure = 0.0 if is_sure else float(np.nan_to_num(masses, nan=np.inf).max())
    # A curve that bends up, as for tanh of a Cauchy, may hold any mass beyond that of its line.
    return masses, math.inf if is_bent and slopes[1] > slopes[0] and unsure > 1e-3 else unsure


def _with_poles(integral: Integral, mesh: _Mesh) -> Asking[Integral]:
    """Extrapolate the masses of the panels next to each pole.

    Floats cannot get close enough to a pole to integrate it: beta(0.05, 0.05) has 8% of its mass
    within one step of 1.
    """
    x, precision, extrapolated = mesh.x, mesh.precision, 0.0
    finite = np.isfinite(mesh.logs)
    steps = np.maximum(precision.step(x), precision.tiny)
    edges = np.flatnonzero((finite[:-1] != finite[1:]) & (np.diff(x) <= 2 * steps[1:]))
    for edge in edges[np.argsort(-integral.masses[edges])[:16]]:
        at, side = (edge + 1, -1) if finite[edge] else (edge, 1)
        probes = mesh.snapped(x[at] + side * steps[at] * precision.eps**-0.4 / [256, 16, 1])
        t = np.log(side * (probes - x[at]))
        logs = (yield probes) + t - mesh.log_unit
        if not logs[2] - logs[1] < 0.999 * (t[2] - t[1]):
            continue
        distances = np.log(np.maximum(side * (x - x[at]), 0))
        outer = np.maximum(distances[:-1], distances[1:])
        panels = (outer > -np.inf) & (outer <= t[2])
        noise = 2 * steps[at] / math.exp(t[0])
        within, bent = _masses_beyond(t, logs, np.minimum(distances, t[2]), noise)
        masses = abs(np.diff(within))[panels]
        integral.masses[panels] = np.nan_to_num(masses, nan=np.inf, posinf=np.inf)
        integral.errors[panels] = 0
        extrapolated += bent
    return integral._replace(extrapolated=extrapolated)


def _with_far_tail(integral: Integral, mesh: _Mesh, side: int, limit: float) -> Integral:
    """Extrapolate a tail that still has mass at `limit`, up to the largest float."""
    x, logs = side * mesh.x[::side], mesh.logs[::side]
    probes = x.searchsorted(x[-1] / np.array([1, 16, 256]))
    if x[-1] < limit * 0.99 or not 0 < x[probes[2]] < x[probes[1]] < x[-1]:
        return integral
    t = -np.log(x[probes])
    logs = logs[probes] - t - mesh.log_unit
    if not logs[0] > math.log(_NEGLIGIBLE) or np.isnan(logs).any():
        return integral
    knots = np.geomspace(x[-1], FLOAT64.largest / 2, 4096)
    beyond, bent = _masses_beyond(t, logs, -np.log(knots), _LEAST_BEND)
    masses = np.nan_to_num(-np.diff(beyond, append=0), nan=np.inf, posinf=np.inf)
    knots = side * np.append(knots[1:], FLOAT64.largest)

    def joined(known: Floats, added: Floats) -> Floats:
        return np.append(known[::side], added)[::side]

    return integral._replace(
        knots=joined(integral.knots, knots),
        masses=joined(integral.masses, masses),
        errors=joined(integral.errors, np.zeros(len(knots))),
        extrapolated=integral.extrapolated + bent,
    )
