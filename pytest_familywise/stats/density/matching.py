"""From a sampler's rows and a density p, two samples that are alike if the sampler follows p.

A proposal q is fitted to a pilot of the rows. For a ceiling T, each other row is kept with the
chance min(1, T q / p), and each draw from q with the chance min(1, p / (T q)). Both that are
kept then follow min(p, T q) exactly, whatever the constant of p, and however poor q is. So an
exact two-sample test applies. The two chances also give the integral of p.
"""

import math
from typing import NamedTuple

import numpy as np

from ..bisection import Bools, Floats
from ..precision import Precision
from .charts import Chart
from .proposal import Mixture, Normal, fit_proposal
from .questions import Asking

_PILOT_SHARE = 0.1
_LEAST_PILOT, _MOST_PILOT = 60, 30_000
# How many draws from the proposal show how often its draws are kept.
_TRIAL_DRAWS = 8192
# At most this many draws from the proposal for each row, and so many numbers at a time.
_MOST_DRAWS, _NUMBERS_AT_ONCE = 8, 2**21
# The search for modes: its climbers start up to so many standard deviations out.
_CLIMBERS, _CLIMBS, _TRIES, _FURTHEST_START = 32, 50, 12, 100
_WANTED_OVERLAP, _SPARE_DRAWS = 0.995, 1000


class Placed(NamedTuple):
    """Rows that a chart could place, with their free coordinates and the log density in both."""

    rows: Floats
    free: Floats
    logs: Floats
    free_logs: Floats

    def take(self, index: object) -> "Placed":
        return Placed(*(part[index] for part in self))  # type: ignore[call-overload]


class Impossible(NamedTuple):
    """Samples where the density is 0 or NaN: how many, the first, and the log density there."""

    total: int
    row: Floats
    log: float


class Chances(NamedTuple):
    """The mean and variance of the chances with which some rows were kept."""

    mean: float
    variance: float
    size: int

    @classmethod
    def of(cls, chances: Floats) -> "Chances":
        return cls(float(chances.mean()), float(chances.var(ddof=1)), len(chances))


class Matched(NamedTuple):
    """Two samples of one size. Each array has the reference first, and then the samples."""

    rows: Floats
    logs: Floats
    # The log of q / p, which is high where the sampler has more mass than the density.
    surplus: Floats
    # The share of the samples that a chart could place, and the share of those that p and q
    # have in common.
    placed: float
    overlap: float
    of_samples: Chances
    of_reference: Chances
    log_ceiling: float
    impossible: Impossible | None

    @property
    def size(self) -> int:
        return int(self.rows.shape[1])

    @property
    def log_integral(self) -> float:
        """An estimate of the log of the density's integral, over where the samples lie."""
        ratio = np.float64(self.of_reference.mean) / self.of_samples.mean
        return float(self.log_ceiling + np.log(ratio))

    def constant_pvalue(self, allowance: float) -> float:
        """Return the p-value of the claim that the density integrates to 1.

        The samples' mean chance is then T times the reference's, within `allowance`. Each mean
        has the empirical Bernstein bound of Maurer and Pontil (2009), theorem 4, on each side.
        """
        weights = math.exp(min(-self.log_ceiling, 0)), math.exp(min(self.log_ceiling, 0))
        groups = list(zip(weights, (self.of_samples, self.of_reference), strict=True))
        gap = abs(weights[0] * self.of_samples.mean - weights[1] * self.of_reference.mean)
        gap = max(gap - weights[0] * allowance, 0)
        noise = sum(by * math.sqrt(2 * each.variance / each.size) for by, each in groups)
        steps = sum(by * 7 / (3 * (each.size - 1)) for by, each in groups)
        # The root of noise * r + steps * r**2 = gap, where each bound fails with 2 exp(-r**2).
        root = (math.sqrt(noise**2 + 4 * steps * gap) - noise) / (2 * steps)
        return min(1.0, 8 * math.exp(-(root**2)))


def first_impossible(
    rows: Floats, logs: Floats, centre: Floats, precision: Precision | None
) -> Asking[Impossible | None]:
    """Return the rows whose log density is -inf or NaN, even just past their rounding."""
    bad = ~(logs > -np.inf)
    rows, logs = rows[bad], logs[bad]
    if precision and len(rows):
        away = centre - rows
        nudge = 4 * precision.step(rows) + 4 * precision.eps * np.abs(away) + 16 * precision.tiny
        bad = ~((yield rows + np.where(away < 0, -nudge, nudge)) > -np.inf)
        rows, logs = rows[bad], logs[bad]
    return Impossible(len(rows), rows[0], float(logs[0])) if len(rows) else None


def _place(
    chart: Chart, rows: Floats, precision: Precision, rng: np.random.Generator
) -> Asking[tuple[Placed, Bools]]:
    """Return the rows that the chart can place, freed of their noise, and which those are."""
    free = chart.locate(rows, precision, rng)
    clean, jacobians = chart.point(free)
    clear = np.isfinite(free).all(axis=1) & _are_close(chart, clean, rows, _closeness(precision))
    logs = yield clean[clear]
    placed = Placed(precision.round(clean[clear]), free[clear], logs, logs + jacobians[clear])
    return placed, clear


def _closeness(precision: Precision) -> float:
    return max(1e-5, min(256 * precision.eps, 0.02))


def _are_close(chart: Chart, first: Floats, second: Floats, share: Floats | float) -> Bools:
    allowed = share * np.abs(second).sum(axis=1) + chart.floor * second.shape[1]
    return np.asarray(np.abs(first - second).max(axis=1) <= allowed)


def place_samples(
    chart: Chart, rows: Floats, precision: Precision, rng: np.random.Generator
) -> Asking[tuple[Placed, Bools, Impossible | None]]:
    """Return the samples that can be judged, which of the rows they are, and those ruled out.

    The rest lie on the edge of the support.
    """
    placed, clear = yield from _place(chart, rows, precision, rng)
    finite = np.isfinite(rows).all(axis=1)
    centre = np.mean(rows[clear if clear.any() else finite], axis=0)
    rounding = None if chart.whole else precision
    impossible = yield from first_impossible(placed.rows, placed.logs, centre, rounding)
    # A row on the edge can be placed once it is moved a little towards the others.
    edge, share = rows[~clear], _closeness(precision)
    moved = edge + share * (centre - edge)
    is_sharp = np.isfinite(chart.locate(edge, precision, rng)).all(axis=1)
    allowed = np.where(is_sharp, 10 * share, max(10 * share, 0.02))
    outside = edge[~_are_close(chart, chart.point(chart.free(moved))[0], moved, allowed)]
    if len(outside):
        count = len(outside) + (impossible.total if impossible else 0)
        impossible = Impossible(count, outside[0], -math.inf)
    is_usable = np.isfinite(placed.free_logs)
    clear[clear] = is_usable
    return placed.take(is_usable), clear, impossible


class _Box(NamedTuple):
    """The least and the greatest value of each free coordinate."""

    low: Floats | float = -math.inf
    high: Floats | float = math.inf

    @classmethod
    def around(cls, free: Floats) -> "_Box":
        return cls(free.min(axis=0), free.max(axis=0))

    def holds(self, free: Floats) -> Bools:
        return np.asarray(((self.low <= free) & (free <= self.high)).all(axis=1))


class _Draws(NamedTuple):
    """Draws from the proposal, as samples would show them, and log(p / q) at each."""

    rows: Floats
    free: Floats
    ratios: Floats


class _Thinning:
    """The proposal, the box that it is used in, and the ceiling."""

    def __init__(
        self, chart: Chart, pilot: Placed, box: _Box, precision: Precision, rng: np.random.Generator
    ) -> None:
        self._chart, self._box, self._precision, self._rng = chart, box, precision, rng
        free = pilot.free
        if chart.whole:
            self._centre, self._scale = np.rint(np.median(free, axis=0)), np.ones(free.shape[1])
        else:
            # Equal rows must not give the proposal a spike that is narrower than their rounding.
            steps = precision.step(free) if type(chart) is Chart else 1e-12 * np.abs(free)
            steps = np.maximum(steps, 1e-300)
            free = free + rng.uniform(-0.5, 0.5, free.shape) * steps
            low, self._centre, high = np.quantile(free, [0.05, 0.5, 0.95], axis=0)
            self._scale = high - low + steps.min(axis=0)
        scaled, cut = np.clip(self._scaled(free), -1e100, 1e100), 3 * len(free) // 4
        self._proposal = fit_proposal(scaled[:cut], scaled[cut:], chart.whole, rng)
        self._held_out = pilot.take(slice(cut, None))
        self.log_ceiling = 0.0

    def _scaled(self, free: Floats) -> Floats:
        return (free - self._centre) / self._scale

    def log_ratios(self, free: Floats, free_logs: Floats) -> Floats:
        """Return log(p / q)."""
        logs = self._proposal.log_density(self._scaled(free)) - np.log(self._scale).sum()
        return np.where(np.isnan(free_logs - logs), -np.inf, free_logs - logs)

    def _ask(self, scaled: Floats) -> Asking[tuple[Floats, Floats, Floats]]:
        """Return the rows and coordinates that samples at these points would show, and log p.

        That is -inf where no sample would be judged.
        """
        rows, jacobians = self._chart.point(scaled * self._scale + self._centre)
        rounded = self._precision.round(rows)
        seen = self._chart.locate(rounded, self._precision, self._rng)
        usable = self._box.holds(seen) & np.isfinite(seen).all(axis=1)
        logs = np.full(len(rows), -np.inf)
        logs[usable] = (yield rows[usable]) + jacobians[usable]
        return rounded, seen, np.where(np.isfinite(logs), logs, -np.inf)

    def propose(self, count: int) -> Asking[_Draws]:
        """Return those of `count` draws that a sample could be."""
        scaled = self._proposal.draw(count, self._rng)
        scaled = scaled[np.isfinite(scaled).all(axis=1)]
        rows, seen, logs = yield from self._ask(scaled)
        possible = logs > -np.inf
        ratios = self.log_ratios(scaled[possible] * self._scale + self._centre, logs[possible])
        return _Draws(rows[possible], seen[possible], ratios)

    def explore(self) -> Asking[None]:
        """Give the proposal a part around each peak where only the density has mass.

        Climbers start all around the pilot. Each round, each takes the best of a few random steps.
        """
        rng, pilot = self._rng, self._scaled(self._held_out.free)
        low, middle, high = np.quantile(pilot, [0.16, 0.5, 0.84], axis=0)
        spread, width = np.maximum(high - low, 1e-6) / 2, pilot.shape[1]
        steps = np.geomspace(3, _FURTHEST_START, _CLIMBERS) / 3
        at = 3 * steps[:, np.newaxis] * rng.standard_normal((_CLIMBERS, width))
        heights, every = np.full(_CLIMBERS, -np.inf), np.arange(_CLIMBERS)
        for _ in range(_CLIMBS):
            lengths = steps[:, np.newaxis] * 2 ** rng.uniform(-2, 1, (_CLIMBERS, _TRIES))
            moves = lengths[..., np.newaxis] * rng.standard_normal((_CLIMBERS, _TRIES, width))
            tried = np.clip(at[:, np.newaxis] + moves, -3 * _FURTHEST_START, 3 * _FURTHEST_START)
            logs = (yield from self._ask(middle + spread * tried.reshape(-1, width)))[2]
            logs = logs.reshape(_CLIMBERS, _TRIES)
            best = logs.argmax(axis=1)
            rises = logs[every, best] > heights
            at[rises], heights[rises] = tried[every, best][rises], logs[every, best][rises]
            # A climber that has not yet found the support keeps its stride.
            steps = np.where(rises, 1.3 * lengths[every, best], steps / (1 + np.isfinite(heights)))
        peaks = middle + spread * at
        ratios = self.log_ratios(peaks * self._scale + self._centre, heights)
        typical = np.quantile(self.log_ratios(self._held_out.free, self._held_out.free_logs), 0.9)
        missed = np.flatnonzero(ratios > typical + 3)
        highest = peaks[missed[np.argsort(-heights[missed])[:3]]]
        parts = [Normal(peak, np.diag(by * spread)) for peak in highest for by in (1, 0.1)]
        if parts:
            found = Mixture(parts, np.ones(len(parts)))
            self._proposal = Mixture([self._proposal, found], [0.9, 0.1])

    def choose_ceiling(self) -> Asking[float]:
        """Set the ceiling, and return how many draws give a reference row for each sample."""
        own = self.log_ratios(self._held_out.free, self._held_out.free_logs)
        drawn = (yield from self.propose(_TRIAL_DRAWS)).ratios
        # A ceiling above the usual ratio leaves room for mass that the sampler lacks.
        powers = np.arange(-40, 13) / 2
        ceilings = np.median(own) + math.log(2) * powers[:, np.newaxis]
        kept = np.exp(np.minimum(ceilings - own, 0)).mean(axis=1)
        yields = np.exp(np.minimum(drawn - ceilings, 0)).sum(axis=1) / _TRIAL_DRAWS
        overlaps = np.minimum(kept, _MOST_DRAWS * yields)
        enough = (overlaps >= min(_WANTED_OVERLAP, overlaps.max() - 0.002)) & (powers >= 0.5)
        best = int(enough.argmax() if enough.any() else overlaps.argmax())
        self.log_ceiling = float(np.nan_to_num(ceilings[best, 0]))
        return float(min(1.04 * kept[best] / (yields[best] + 1e-9), _MOST_DRAWS))

    def draw_reference(self, count: int, width: int, core: _Box) -> Asking[tuple[Floats, Chances]]:
        """Return the rows that are kept of `count` draws, and their chances within the core."""
        kept, chances = [], np.zeros(count)
        at_once = max(_NUMBERS_AT_ONCE // width, _TRIAL_DRAWS)
        for start in range(0, count, at_once):
            rows, free, ratios = yield from self.propose(min(at_once, count - start))
            own = np.exp(np.minimum(ratios - self.log_ceiling, 0))
            chances[start : start + len(own)] = own * core.holds(free)
            kept.append(rows[self._rng.random(len(own)) < own])
        return np.concatenate(kept), Chances.of(chances)


def pilot_size(count: int) -> int:
    return min(max(int(_PILOT_SHARE * count), _LEAST_PILOT), _MOST_PILOT)


def match(
    chart: Chart, rows: Floats, precision: Precision, normalized: bool, rng: np.random.Generator
) -> Asking[Matched | Impossible | None]:
    """Return the matched samples.

    If too few rows can be judged, return the rows that were ruled out, if there are any.
    """
    chart = yield from chart.fitted(rows, precision)
    # The pilot must be like the rest, in whatever order the rows come.
    rows = rows[rng.permutation(len(rows))]
    every, clear, impossible = yield from place_samples(chart, rows, precision, rng)
    cut = pilot_size(len(rows))
    in_pilot = int(clear[:cut].sum())
    pilot, samples = every.take(slice(in_pilot)), every.take(slice(in_pilot, None))
    count, placed = len(rows) - cut, len(samples.rows)
    if min(in_pilot, placed) < _LEAST_PILOT // 3:
        return impossible
    # With a known constant, mass outside the samples' box shows as mass that is missing within
    # it. So the density is not asked there, where a formula may give anything.
    box = _Box.around(every.free) if normalized else _Box()
    thinning = _Thinning(chart, pilot, box, precision, rng)
    if not normalized:
        yield from thinning.explore()
    draws = int((yield from thinning.choose_ceiling()) * placed) + _SPARE_DRAWS

    # The constant is judged in the pilot's box, which does not depend on the other rows.
    core = _Box.around(pilot.free)
    ratios = thinning.log_ratios(samples.free, samples.free_logs) - thinning.log_ceiling
    chances = np.exp(np.minimum(-ratios, 0))
    of_samples = Chances.of(np.append(chances * core.holds(samples.free), np.zeros(count - placed)))
    # Given the rows that span the box, the others are independent draws within it.
    spanning = np.append(every.free.argmin(axis=0), every.free.argmax(axis=0)) - in_pilot
    chances[spanning[(spanning >= 0) & normalized]] = 0
    kept = samples.rows[rng.random(placed) < chances]
    reference, of_reference = yield from thinning.draw_reference(draws, rows.shape[1], core)

    # Both pass through the same last step, so that what a chart draws or rounds is alike.
    correct, _ = yield from _place(chart, reference[: len(kept)], precision, rng)
    samples, _ = yield from _place(chart, kept[: len(correct.rows)], precision, rng)
    size = len(samples.rows)
    pair = correct.take(slice(size)), samples
    return Matched(
        np.array([each.rows for each in pair]),
        np.array([np.where(np.isnan(each.logs), -np.inf, each.logs) for each in pair]),
        np.array([-thinning.log_ratios(each.free, each.free_logs) for each in pair]),
        placed / count,
        size / placed,
        of_samples,
        of_reference,
        thinning.log_ceiling,
        impossible,
    )
