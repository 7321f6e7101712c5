"""The proposal for rejection sampling: a distribution that is fitted to a pilot of the samples.

It is a mixture of normals, fitted by the EM algorithm to the coordinates or to their normal scores
(a Gaussian copula), with wider normals mixed in for the tails. Held-out rows choose among the
fits. Its density is exact for its draws, so a poor fit costs power, and never validity.
"""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import scipy
from scipy import special

from ..bisection import Floats

_COMPONENTS = (3, 8, 20)
_EM_ROUNDS = 12
# More components must raise the mean log density of the held-out rows by this much.
_LEAST_GAIN = 0.03
_ROWS_AT_ONCE = 8192


class Proposal(Protocol):
    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Return independent rows. A row of NaN is a draw that fell nowhere."""

    def log_density(self, rows: Floats) -> Floats: ...


class Normal:
    """A normal distribution, with the lower Cholesky factor of its covariance."""

    def __init__(self, mean: Floats, factor: Floats):
        self.mean, self.factor = mean, factor
        self._whiten = scipy.linalg.solve_triangular(factor, np.eye(len(mean)), lower=True).T
        self._log_peak = -np.log(factor.diagonal()).sum() - len(mean) * math.log(2 * math.pi) / 2

    @classmethod
    def fit(cls, rows: Floats, weights: Floats, prior: Floats | float = 0.0) -> "Normal":
        """Return the weighted fit. `prior` is added to the sums of squares."""
        total = weights.sum()
        mean = weights @ rows / total
        centred = rows - mean
        covariance = ((centred.T * weights) @ centred + prior) / total
        covariance += np.diag(1e-13 * covariance.diagonal() + 1e-30)
        return cls(mean, np.linalg.cholesky(covariance))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self.mean + rng.standard_normal((count, len(self.mean))) @ self.factor.T

    def log_density(self, rows: Floats) -> Floats:
        scores = (rows - self.mean) @ self._whiten
        return np.asarray(self._log_peak - np.einsum("ij,ij->i", scores, scores) / 2)


class Mixture:
    """Each draw comes from one of several parts."""

    def __init__(self, parts: Sequence[Proposal], weights: Sequence[float] | Floats):
        self.parts, self.weights = parts, np.array(weights) / np.sum(weights)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        counts = rng.multinomial(count, self.weights)
        rows = [part.draw(own, rng) for part, own in zip(self.parts, counts, strict=True)]
        return np.concatenate(rows)[rng.permutation(count)]

    def terms(self, rows: Floats) -> Floats:
        """Return the log of each part's contribution, with a row for each part."""
        logs = np.array([part.log_density(rows) for part in self.parts])
        return np.asarray(logs + np.log(self.weights)[:, np.newaxis])

    def log_density(self, rows: Floats) -> Floats:
        logs = np.empty(len(rows))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            terms = self.terms(rows[start : start + _ROWS_AT_ONCE])
            largest = np.maximum(terms.max(axis=0), -1e300)
            logs[start : start + _ROWS_AT_ONCE] = largest + np.log(np.exp(terms - largest).sum(0))
        return logs


class Copula:
    """A distribution of normal scores, carried back to the range of the pilot's own columns."""

    def __init__(self, knots: list[tuple[Floats, Floats]], inner: Proposal):
        """`knots` has rising values of each column, and their scores."""
        self._knots, self._inner = knots, inner

    @staticmethod
    def knots_of(rows: Floats) -> list[tuple[Floats, Floats]]:
        furthest = -special.ndtri(1 / (len(rows) + 1))
        scores = np.linspace(-furthest, furthest, 3 + int(2 * len(rows) ** 0.3))
        ranks = np.rint(special.ndtr(scores) * (len(rows) + 1) - 1).astype(int)
        found = [np.unique(column, return_index=True) for column in np.sort(rows, 0)[ranks].T]
        return [(values, scores[index]) for values, index in found]

    @staticmethod
    def scores(knots: list[tuple[Floats, Floats]], rows: Floats) -> tuple[Floats, Floats]:
        """Return the rows' scores, and the log of the map's Jacobian."""
        scores, jacobians = np.empty(rows.shape), np.zeros(len(rows))
        for index, (values, marks) in enumerate(knots):
            column, slopes = rows[:, index], np.diff(marks) / np.diff(values)
            after = values.searchsorted(column)
            scores[:, index] = np.interp(column, values, marks)
            jacobians += np.log(np.concatenate([[0], slopes, [0]]))[after]
        return scores, jacobians

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        rows = self._inner.draw(count, rng)
        for column, (values, marks) in zip(rows.T, self._knots, strict=True):
            column[:] = np.interp(column, marks, values, np.nan, np.nan)
        return rows

    def log_density(self, rows: Floats) -> Floats:
        scores, jacobians = self.scores(self._knots, rows)
        return self._inner.log_density(scores) + jacobians


class Cubes:
    """The pilot's own rows of whole numbers, each spread over the unit cube around it."""

    def __init__(self, rows: Floats):
        self._rows = np.rint(rows)
        self._keys, counts = np.unique(self._keys_of(rows), return_counts=True)
        self._logs = np.log(counts / len(rows))

    @staticmethod
    def _keys_of(rows: Floats) -> Floats:
        # A hash, whose products wrap around. Different rows all but never share one.
        factors = np.random.default_rng(0).integers(2**63, size=rows.shape[1])
        return np.asarray(np.rint(rows).astype(np.int64) @ factors)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        rows = self._rows[rng.integers(len(self._rows), size=count)]
        return np.asarray(rows + rng.uniform(-0.5, 0.5, rows.shape))

    def log_density(self, rows: Floats) -> Floats:
        keys = self._keys_of(rows)
        places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self._logs[places], -np.inf)


class FittedProposal:
    """The proposal for a pilot. It is fitted in units of the pilot's own spread."""

    def __init__(
        self,
        pilot: Floats,
        held_out: Floats,
        steps: Callable[[Floats], Floats],
        whole: bool,
        rng: np.random.Generator,
    ):
        """`steps` gives the rounding of coordinates. `whole` numbers are in their unit cubes."""
        rows = np.vstack([pilot, held_out])
        # Equal rows must not give the proposal a spike that is narrower than their rounding.
        rows += rng.uniform(-0.5, 0.5, rows.shape) * steps(rows)
        low, middle, high = np.quantile(rows, [0.16, 0.5, 0.84], axis=0)
        # Roughly the standard deviation of each coordinate.
        self.spread: Floats = (high - low) / 2
        self._centre: Floats = np.rint(middle) if whole else middle
        self._scale: Floats = np.ones(len(middle)) if whole else self.spread
        scaled = np.clip(self._scaled(rows), -1e100, 1e100)
        self._mixture = _best_fit(scaled[: len(pilot)], scaled[len(pilot) :], whole, rng)

    def _scaled(self, rows: Floats) -> Floats:
        return (rows - self._centre) / self._scale

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return np.asarray(self._mixture.draw(count, rng) * self._scale + self._centre)

    def log_density(self, rows: Floats) -> Floats:
        return np.asarray(self._mixture.log_density(self._scaled(rows)) - np.log(self._scale).sum())

    def extend(self, rows: Floats, logs: Floats) -> None:
        """Give a tenth of the weight to rows that it lacks, and most where `logs` peak."""
        scaled, spread = self._scaled(rows), np.diag(self.spread / self._scale)
        peak = scaled[logs.argmax()]
        everywhere = Copula(Copula.knots_of(scaled), Normal(0 * peak, np.eye(len(peak))))
        peaks = Normal(peak, spread), Normal(peak, spread / 10)
        self._mixture = Mixture([self._mixture, everywhere, *peaks], [0.9, 0.04, 0.03, 0.03])


def _best_fit(pilot: Floats, held_out: Floats, whole: bool, rng: np.random.Generator) -> Mixture:
    """Return the best fit to the pilot, by the held-out rows, with wider parts mixed in."""

    def merit(candidate: Proposal) -> float:
        # A few rows outside the pilot's range must not decide.
        logs = np.logaddexp(candidate.log_density(held_out), floor)
        return float(logs.mean())

    clipped = np.clip(pilot, *np.quantile(pilot, [0.001, 0.999], axis=0))
    plain = Normal.fit(clipped, np.ones(len(pilot)))
    wide = [Normal(plain.mean, plain.factor * (1 + by / len(plain.mean) ** 0.5)) for by in (1, 4)]
    wide.append(Normal(plain.mean, np.diag(10 * clipped.std(axis=0) + 1e-15)))
    floor = Mixture(wide, [1, 1, 1]).log_density(held_out) + math.log(0.1)
    knots = Copula.knots_of(pilot)
    scores = Copula.scores(knots, pilot)[0]
    width = pilot.shape[1]
    candidates: list[Proposal] = [
        plain,
        Normal(plain.mean, np.diag(clipped.std(axis=0) + 1e-15)),
        Copula(knots, Normal(np.zeros(width), np.eye(width))),
        Copula(knots, Normal.fit(scores, np.ones(len(pilot)))),
    ]
    best = max(candidates, key=merit)
    for count in _COMPONENTS:
        if count * width * 10 > len(pilot):
            break
        candidates = [Copula(knots, _mixture(scores, count, rng)), _mixture(clipped, count, rng)]
        rival = max(candidates, key=merit)
        if merit(rival) < merit(best) + _LEAST_GAIN:
            break
        best = rival
    if whole:
        cubes = Cubes(pilot)
        best = max([best, *(Mixture([best, cubes], [1, odds]) for odds in (1, 20))], key=merit)
    return Mixture([best, *wide], [0.88, 0.06, 0.03, 0.03])


def _mixture(rows: Floats, count: int, rng: np.random.Generator) -> Mixture:
    """Return a mixture of normals, by the EM algorithm."""
    rows = rows[: max(2000, 60 * count * rows.shape[1])]
    whole = Normal.fit(rows, np.ones(len(rows)))
    prior = whole.factor @ whole.factor.T * rows.shape[1] / count**2
    # Half start far apart, to find modes, and all start at different widths, to find tails.
    centres = rows[rng.choice(len(rows), count, replace=False)]
    for index in range(1, count // 2 + 1):
        nearest = np.max([Normal(at, whole.factor).log_density(rows) for at in centres[:index]], 0)
        distances = nearest.max() - nearest + 1e-12
        centres[index] = rows[rng.choice(len(rows), p=distances / distances.sum())]
    widths = np.geomspace(0.5, 1, count)
    starts = [Normal(at, whole.factor * by) for at, by in zip(centres, widths, strict=True)]
    mixture = Mixture(starts, np.ones(count))
    for _ in range(_EM_ROUNDS):
        shares = special.softmax(mixture.terms(rows), axis=0)
        shares = shares[shares.sum(axis=1) > 1]
        mixture = Mixture([Normal.fit(rows, own, prior) for own in shares], shares.sum(axis=1))
    return mixture
