"""From a sampler's rows and a density p, two samples that are alike if the sampler follows p.

The method is rejection sampling, applied to both sides, since no bound on p is known. A proposal q
is fitted to a pilot of the rows, and a ceiling T is chosen. Each draw from q is kept with the
chance min(1, p / (T q)), and each row outside the pilot with the chance min(1, T q / p).

The invariant: if the sampler follows p, both kept samples follow the density proportional to
min(p, T q). That holds whatever the constant of p, and however poor q is, so an exact two-sample
test applies. A poor q only loses rows. The two chances also give the integral of p.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bisection import Bools, Floats
from .proposal import FittedProposal
from .questions import Asking, in_blocks
from .target import WALKERS, TargetDensity

_PILOT_SHARE = 0.1
_LEAST_PILOT, _MOST_PILOT = 60, 30_000
# How many draws from the proposal show how often its draws are kept.
_TRIAL_DRAWS = 8192
# At most this many draws from the proposal for each row, and so many numbers at a time.
_MOST_DRAWS, _NUMBERS_AT_ONCE = 8, 2**19
_WANTED_OVERLAP, _MOST_LOST, _SPARE_DRAWS = 0.995, 0.01, 1000
# The search for mass that the pilot lacks starts up to so many standard deviations out.
_FURTHEST_START = 100


class Chances(NamedTuple):
    """The mean and variance of the chances with which some rows were kept."""

    mean: float
    variance: float
    size: int

    @classmethod
    def of(cls, chances: Floats, size: int) -> "Chances":
        """Return those of `size` rows, of which all but the given ones had no chance."""
        mean = float(chances.sum()) / size
        return cls(mean, max(float(chances @ chances) - size * mean**2, 0) / (size - 1), size)


class Constant(NamedTuple):
    """The evidence on the integral of p, which is T times the ratio of the two mean chances."""

    of_samples: Chances
    of_reference: Chances
    log_ceiling: float

    @property
    def log_integral(self) -> float:
        ratio = np.float64(self.of_reference.mean) / self.of_samples.mean
        return float(self.log_ceiling + np.log(ratio))

    def pvalue(self, allowance: float) -> float:
        """Return the p-value of the claim that the integral is within `allowance` of 1.

        Each mean has the empirical Bernstein bound of Maurer and Pontil (2009), theorem 4, on each
        side.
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


class Kept(NamedTuple):
    """The rows that one side kept, and two columns of logs: log p, and log(q / p).

    That ratio is high where the sampler has more mass than the density.
    """

    rows: Floats
    logs: Floats


class Matched(NamedTuple):
    """Two samples of one size, and the share of the usable rows that are left in them."""

    reference: Kept
    samples: Kept
    overlap: float
    constant: Constant


class _Box(NamedTuple):
    """The least and the greatest value of each coordinate. By default it holds any finite ones."""

    low: Floats | float = -np.finfo(float).max
    high: Floats | float = np.finfo(float).max

    def holds(self, free: Floats) -> Bools:
        return np.asarray(((self.low <= free) & (free <= self.high)).all(axis=1))


def pilot_size(count: int) -> int:
    return min(max(int(_PILOT_SHARE * count), _LEAST_PILOT), _MOST_PILOT)


def match(
    target: TargetDensity, free: Floats, logs: Floats, normalized: bool
) -> Asking[Matched | None]:
    """Return the matched samples, from what `target.place` gave, unless few rows are usable."""
    # 1. Split the rows at random, so that their order cannot matter. Leave out those on the edge.
    order, cut = target.rng.permutation(len(free)), pilot_size(len(free))
    pilot, rest = (part[np.isfinite(logs[part])] for part in (order[:cut], order[cut:]))
    if min(len(pilot), len(rest)) < _LEAST_PILOT // 3:
        return None
    usable = len(rest)

    # 2. Decide where to compare. With a known constant, mass that the sampler misses shows in the
    # integral, so the density need not be asked beyond the rows, where a formula may give anything.
    box, spanning = _box_around(free, np.append(pilot, rest)) if normalized else (_Box(), rest[:0])

    # 3. Choose q and T from the pilot. With no constant, q must reach what the sampler misses.
    fitted, held_out = np.split(pilot, [3 * len(pilot) // 4])
    thinning = _Thinning(target, free[fitted], free[held_out], logs[held_out], box)
    if not normalized:
        yield from thinning.explore()
    draws = int((yield from thinning.choose_ceiling()) * usable) + _SPARE_DRAWS

    # 4. Thin both sides. The constant's bound needs independent chances, so it counts them only
    # within the pilot's own box, which no other row has moved.
    core, _ = _box_around(free, pilot)
    chances = np.exp(np.minimum(thinning.log_ceiling - thinning.log_ratios(free, logs), 0))
    of_samples = Chances.of(chances[rest[core.holds(free)[rest]]], len(free) - cut)
    # Given the rows that span the box, the others are independent draws within it.
    chances[spanning] = 0
    rest = rest[target.rng.random(usable) < chances[rest]]
    del order, chances
    drawn, of_reference = yield from thinning.draw_reference(draws, core)

    # 5. Turn both into rows by the same last step, so that what a chart draws or rounds is alike.
    reference = yield from in_blocks(thinning.measure, drawn[: len(rest)])
    del drawn
    samples = yield from in_blocks(thinning.measure, free[rest[: len(reference[0])]])
    size = len(samples[0])
    constant = Constant(of_samples, of_reference, thinning.log_ceiling)
    return Matched(
        Kept(*(each[:size] for each in reference)), Kept(*samples), size / usable, constant
    )


def _box_around(free: Floats, index: NDArray[np.intp]) -> tuple[_Box, NDArray[np.intp]]:
    """Return the least box that holds the rows at `index`, and which of them touch its sides."""
    chosen = free[index]
    box = _Box(chosen.min(axis=0), chosen.max(axis=0))
    return box, index[[chosen.argmin(axis=0), chosen.argmax(axis=0)]].ravel()


class _Thinning:
    """The proposal q, the box that it is used in, and the ceiling T."""

    def __init__(
        self, target: TargetDensity, fitted: Floats, held_out: Floats, logs: Floats, box: _Box
    ):
        """The pilot is in two parts, and `logs` are those of the part that is held out."""
        self._target, self._held_out, self._logs, self._box = target, held_out, logs, box
        steps = partial(target.chart.resolution, precision=target.precision)
        self._proposal = FittedProposal(fitted, held_out, steps, target.chart.whole, target.rng)
        self.log_ceiling = 0.0

    def log_ratios(self, free: Floats, logs: Floats) -> Floats:
        """Return log(p / q)."""
        ratios = logs - self._proposal.log_density(free)
        return np.where(np.isnan(ratios), -np.inf, ratios)

    def explore(self) -> Asking[None]:
        """Extend the proposal to where only the density has mass.

        Walkers from the pilot's rows find what is next to them, such as a coordinate that the
        sampler never moves. Walkers from far around it find other modes.
        """
        target, (count, width) = self._target, self._held_out.shape
        near, spread = self._held_out[np.arange(WALKERS) % count], self._proposal.spread
        distances = np.geomspace(3, _FURTHEST_START, 3 * WALKERS)[:, np.newaxis]
        far = near[0] + distances * spread * target.rng.standard_normal((len(distances), width))
        # With longer steps, a far walker would leave the slope of the mode that it started on.
        longest = np.vstack([np.full((WALKERS, 1), 128), distances / 2]) * spread
        visits = yield from target.walk(np.vstack([near, far]), (spread / 16, longest))
        visits = visits.reshape(-1, width)
        logs = yield from self._visible(visits, target.seen(visits))
        typical = np.quantile(self.log_ratios(self._held_out, self._logs), 0.9)
        is_missed = self.log_ratios(visits, logs) > typical + 3
        if is_missed.any():
            self._proposal.extend(visits[is_missed], logs[is_missed])

    def _visible(self, free: Floats, seen: Floats) -> Asking[Floats]:
        """Return log p, but -inf where a sample would be on the edge or outside the box."""
        logs, is_usable = np.full(len(free), -np.inf), self._box.holds(seen)
        logs[is_usable] = yield from self._target.log_density(free[is_usable])
        return logs

    def _propose(self, count: int) -> Asking[tuple[Floats, Floats, Floats]]:
        """Return draws from q, where samples there would be seen, and log(p / q) at them."""
        free = self._proposal.draw(count, self._target.rng)
        seen = self._target.seen(free)
        return free, seen, self.log_ratios(free, (yield from self._visible(free, seen)))

    def choose_ceiling(self) -> Asking[float]:
        """Set the ceiling, and return how many draws give a reference row for each sample.

        A higher ceiling keeps more of the samples and of p, and fewer of the draws. The lowest that
        keeps nearly all samples is quickest. It is raised while that costs no rows and more of p is
        kept, since mass that the sampler lacks must show at its full size.
        """
        own = self.log_ratios(self._held_out, self._logs)
        *_, drawn = yield from self._propose(_TRIAL_DRAWS)
        powers = np.arange(-40, 13) / 2
        ceilings = np.median(own) + math.log(2) * powers[:, np.newaxis]
        kept = np.exp(np.minimum(ceilings - own, 0)).mean(axis=1)
        yields = np.exp(np.minimum(drawn - ceilings, 0)).mean(axis=1)
        overlaps = np.minimum(kept, _MOST_DRAWS * yields)
        enough = (overlaps >= min(_WANTED_OVERLAP, overlaps.max() - 0.002)) & (powers >= 0.5)
        best = int(enough.argmax() if enough.any() else overlaps.argmax())
        masses = np.log(yields) + ceilings[:, 0]
        while enough[best + 1 :][:1].any() and masses[-1] - masses[best] > _MOST_LOST:
            best += 1
        self.log_ceiling = float(np.nan_to_num(ceilings[best, 0]))
        return float(min(1.04 * kept[best] / (yields[best] + 1e-9), _MOST_DRAWS))

    def draw_reference(self, count: int, core: _Box) -> Asking[tuple[Floats, Chances]]:
        """Return the draws that are kept of `count`, and their chances within the core."""
        kept, within = [], []
        at_once = max(_NUMBERS_AT_ONCE // self._held_out.shape[1], _TRIAL_DRAWS)
        for start in range(0, count, at_once):
            free, seen, ratios = yield from self._propose(min(at_once, count - start))
            chances = np.exp(np.minimum(ratios - self.log_ceiling, 0))
            within.append(chances[core.holds(seen)])
            kept.append(free[self._target.rng.random(len(free)) < chances])
        return np.concatenate(kept), Chances.of(np.concatenate(within), count)

    def measure(self, free: Floats) -> Asking[Kept]:
        """Return the rows at these coordinates, rounded and placed again, unless on the edge."""
        target = self._target
        free, logs = yield from target.place(target.rows_at(free))
        free, logs = free[np.isfinite(logs)], logs[np.isfinite(logs)]
        rows, jacobians = target.chart.point(free)
        logs = np.column_stack([logs - jacobians, -self.log_ratios(free, logs)])
        return Kept(target.precision.round(rows), logs)
