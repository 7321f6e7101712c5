"""How far apart the draws of Markov chains must be to count as independent.

The autocorrelation time and R-hat are those of rank-normalised draws, for the location, and of
their absolute values, for the spread. Each chain is split in two, so that a drift shows as a
disagreement (Vehtari and others, 2021). These are estimates and no bounds, so each choice errs
towards a longer lag, and tests/benchmark/chains.py measures the false alarms.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import special

from ..bisection import Floats

# Thinning by one autocorrelation time leaves the variance about a fifth too large.
TIMES_PER_LAG = 3
# A correlation below this is harmless once the lag is twice as long.
_NEGLIGIBLE = 0.01
# Chains disagree if they explain this share of the variance, and chance cannot.
_LEAST_DISAGREEMENT = 0.005
_IMPOSSIBLE = 1e-12


class Mixing(NamedTuple):
    """How well some chains mix in one coordinate."""

    # The autocorrelation time: the number of draws over their effective sample size.
    time: float
    # Draws this far apart are as good as independent.
    lag: float
    # Near 1 if the chains, and their halves, agree.
    r_hat: float
    disagree: bool


def odd(lag: float) -> int:
    """Return the nearest odd lag. An even one would make a negative correlation positive."""
    return 2 * int(lag / 2) + 1


def mixing(chains: NDArray[Any]) -> Mixing:
    """Return the worse of location and spread, for an array (chains, draws) that is not constant.

    >>> draws = np.random.default_rng(0).normal(size=(4, 2000))
    >>> round(mixing(draws).time), round(mixing(np.repeat(draws, 5, axis=1)).time)
    (1, 5)
    """
    half = chains.shape[1] // 2
    halves = np.concatenate([chains[:, :half], chains[:, -half:]])
    found = [_mixing(scores) for scores in _scores(halves)]
    return Mixing(*map(max, zip(Mixing(1.0, TIMES_PER_LAG, 1.0, False), *found, strict=True)))


def _scores(chains: NDArray[Any]) -> list[Floats]:
    """Return location and spread, each with mean 0 and variance 1, unless it is constant."""
    _, index, counts = np.unique(chains.ravel(), return_inverse=True, return_counts=True)
    normal = special.ndtri((np.cumsum(counts) - counts / 2) / chains.size)
    both = (scores[index].reshape(chains.shape) for scores in (normal, np.abs(normal)))
    return [(scores - scores.mean()) / scores.std() for scores in both if np.ptp(scores) > 1e-9]


def _correlations(scores: Floats) -> Floats:
    """Return the correlations up to half the length. A gap between the chains adds to each."""
    length = scores.shape[1]
    lags = np.arange(length // 2)
    padded = scipy.fft.next_fast_len(length + lags.size, real=True)
    spectrum = np.mean(np.abs(scipy.fft.rfft(scores, padded)) ** 2, axis=0)
    return np.asarray(scipy.fft.irfft(spectrum, padded)[lags] / (length - lags))


def _time(correlations: Floats) -> float:
    """Return Geyer's (1992) sum of pairs of correlations, while the pairs are positive."""
    pairs = correlations[:-1:2] + correlations[1::2]
    return max(1.0, float(2 * np.minimum.accumulate(np.maximum(pairs, 0)).sum() - 1))


def _mixing(scores: Floats) -> Mixing:
    correlations = _correlations(scores)
    between = float(scores.mean(axis=1).var())
    time, within = _time(correlations), _time(correlations - between)
    # The factor 2 allows for the error in the estimate.
    chance = special.chdtrc(len(scores) - 1, between * scores.size / (2 * within))
    return Mixing(
        time,
        max(TIMES_PER_LAG * time, 2 * _last_correlated_lag(correlations, within, scores)),
        float(np.sqrt(1 / max(1 - between, 1e-12))),
        bool(between > _LEAST_DISAGREEMENT and chance < _IMPOSSIBLE),
    )


def _last_correlated_lag(correlations: Floats, time: float, scores: Floats) -> int:
    """Return the last lag with a clear correlation.

    Geyer's sum stops too soon for one that oscillates, or is faint but lasts long. The first
    stands out at single lags, and the second in the mean over the lags from k to 2k.
    """
    # Two visits to a rare state make a correlation of about this size at one lag.
    coincidence = time * np.mean(scores**4) / scores.size
    bartlett = np.sqrt(2 * np.sum(correlations**2) / scores.size)
    single = np.abs(correlations) > max(6 * (bartlett + coincidence), _NEGLIGIBLE)
    lags = np.arange(1, correlations.size // 2)
    sums = np.cumsum(correlations)
    noise = time / np.sqrt(scores.size * lags) + coincidence
    lasting = (sums[2 * lags] - sums[lags]) / lags > np.maximum(4 * noise, _NEGLIGIBLE)
    return int(max(np.flatnonzero(single).max(initial=0), lags[lasting].max(initial=0)))
