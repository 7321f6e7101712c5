"""The order guard's test of whether draws resemble earlier ones, for draws of any law.

Given their values, independent draws come in a uniformly random order. So the next draw's expected
rank is the mean of the ranks that are left, and a bet that it follows an earlier draw is fair. The
product of such bets is a test martingale, and its last value is an e-value, which reaches 1/p with
chance p at most (Shafer and others, 2011). Each lag has a fixed share of the level, so the data may
choose which to bet on. All else here only withholds evidence, which keeps the p-value valid.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from ..bisection import Floats
from . import designs
from .groups import without_groups

# Of a longer sample, this many draws at each end are examined. Copies are sought in all of it.
WINDOW = 2**14
# A copy is known by the places of this many high or low draws at its start.
_MARKS = 256
_CHUNK = 2**20
_FEWEST_DRAWS = 16
_LABELS_SCORED = 40
# Shared noise is clearer in the mean of several earlier draws than in any one.
_SPANS = (4, 16)
# The correlations that the bets are tuned for.
_STAKES = 0.5 ** np.arange(7)[:, np.newaxis]
_LARGEST_LOSS = 0.9
# A z-score, and a log of evidence, that independent draws hardly ever reach at any lag.
_CLEAR_Z, _CLEAR_EVIDENCE = 5.5, 10


class Dependence(NamedTuple):
    """The clearest sign that the draws of one column follow earlier ones."""

    pvalue: float
    lag: int = 1
    column: int = 0
    # Where the window that shows it starts.
    start: int = 0


class LagBet(NamedTuple):
    """A bet that a draw follows the mean of `span` earlier ones, the nearest of them `lag` back."""

    lag: int
    span: int
    # The log of its e-value, by the normal approximation.
    evidence: float
    # The share of the level for this way to score the draws, and of that for this bet.
    scores_share: float
    share: float

    @property
    def log_share(self) -> float:
        return math.log(self.scores_share * self.share)

    @property
    def significance(self) -> float:
        """Roughly -log p."""
        return self.evidence + self.log_share


def serial_dependence(columns: Sequence[NDArray[Any]], are_labels: bool = False) -> Dependence:
    """Test columns of numbers, of one length and in the order drawn, for positive dependence.

    Labels come as codes, which must not depend on the order of the draws.

    >>> draws = np.random.default_rng(0).poisson(4, 1000)
    >>> serial_dependence([draws]).pvalue
    1.0
    >>> found = serial_dependence([np.tile(draws, 2)])
    >>> found.lag, found.pvalue < 1e-100
    (1000, True)
    """
    n = len(columns[0])
    if n < _FEWEST_DRAWS:
        return Dependence(1.0)
    starts = [0] if n <= WINDOW else [0, n - WINDOW]
    found = []
    for index, column in enumerate(columns):
        for start in starts:
            pvalue, lag = _test_window(column[start : start + WINDOW], are_labels)
            found.append(Dependence(pvalue, lag, index, start))
        if n > WINDOW:
            found.append(Dependence(*_test_distant_copy(column), index))
    clearest = min(found)
    if clearest.pvalue == 1:
        return clearest
    window = slice(clearest.start, clearest.start + WINDOW)
    if designs.are_designed_rows([column[window] for column in columns], clearest.column):
        return Dependence(1.0)
    if designs.are_antithetic_rows(columns, clearest.lag):
        return Dependence(1.0)
    return clearest._replace(pvalue=min(1.0, len(found) * clearest.pvalue))


def lagged_sums(scores: Floats) -> Floats:
    """Return the sum of scores[t] * scores[t + lag] for each lag from 0.

    >>> lagged_sums(np.array([1.0, 2.0, 3.0])).round().tolist()
    [14.0, 8.0, 3.0]
    """
    size = scipy.fft.next_fast_len(2 * scores.size, real=True)
    spectrum = scipy.fft.rfft(scores.astype(np.float32), size)
    sums = scipy.fft.irfft(spectrum * spectrum.conj(), size)
    return np.asarray(sums[: scores.size], np.float64)


def best_scores(values: NDArray[Any], are_labels: bool) -> tuple[Floats, LagBet]:
    """Return the scores of the draws in which they most clearly follow others, and how."""
    scores = designs.rank_scores(values)
    if not are_labels:
        return scores, _best_bet(scores)
    # Labels that are alike may be far apart in the order of their codes.
    sides, choices = _label_sides(values)
    side_scores = designs.rank_scores(sides)
    bet, other = _best_bet(scores, 0.5), _best_bet(side_scores, 0.5 / choices)
    return (side_scores, other) if other.significance > bet.significance else (scores, bet)


def _label_sides(codes: NDArray[Any]) -> tuple[Floats, float]:
    """Return -1, 0 or 1 for each label, alike for neighbours, and how many such scorings exist."""
    _, codes, counts = np.unique(codes, return_inverse=True, return_counts=True)
    # The rarest labels count as one.
    places = np.argsort(np.argsort(-counts, kind="stable"))
    codes = np.minimum(places, _LABELS_SCORED - 1)[codes]
    counts = np.bincount(codes)
    size = counts.size
    pairs = np.bincount(size * codes[:-1] + codes[1:], minlength=size**2).reshape(size, size)
    due = np.outer(counts, counts) / codes.size
    direction = np.linalg.eigh((pairs + pairs.T - 2 * due) / np.sqrt(due))[1][:, -1]
    sides = (direction * np.sqrt(codes.size / counts)).round().clip(-1, 1)
    return sides[codes], 3.0**size


def _test_window(values: NDArray[Any], are_labels: bool) -> tuple[float, int]:
    """Return the p-value and the lag."""
    scores, first = best_scores(values, are_labels)
    if first.significance <= 0 or designs.is_sorted(values):
        return 1.0, 1
    # The normal approximation overrates rare values, and what follows is slow.
    if log_evalue(scores, first.lag, first.span) + first.log_share <= 0:
        return 1.0, 1
    if designs.is_stratified(values, scores, first.lag) or designs.are_antithetic(
        values, first.lag
    ):
        return 1.0, 1
    rest = without_groups(values, scores, first.lag)
    bet = _best_bet(rest, first.scores_share)
    # Mirrored draws repeat each product, which doubles the evidence that chance gives.
    most = bet.evidence / 2 if _are_mirrored(rest) else bet.evidence
    evidence = min(most, log_evalue(scores, bet.lag, bet.span))
    return math.exp(min(0, -evidence - bet.log_share)), bet.lag


def _best_bet(scores: Floats, scores_share: float = 1.0) -> LagBet:
    """Return the most significant bet. `scores` are in units of the ranks' standard deviation."""
    n = scores.size
    sums = lagged_sums(scores)[1:]
    # The longest lags have too few pairs for the normal approximation.
    z = sums / np.sqrt(np.maximum(np.arange(n - 1, 0, -1), n / 16))
    bets = []
    for lag in {1, int(z.argmax()) + 1}:
        bets.append(LagBet(lag, 1, max(z[lag - 1], 0) ** 2 / 2, scores_share, lag_share(lag, n)))
    for span in _SPANS:
        evidence = max(sums[:span].sum(), 0) ** 2 / (2 * n * span)
        bets.append(LagBet(1, span, evidence, scores_share, 0.5 / len(_SPANS)))
    return max(bets, key=lambda bet: bet.significance)


def lag_share(lag: int, n: int) -> float:
    """Return a lag's share of the level. Short lags get more, and all together get a half."""
    return (1 / (lag * (lag + 1)) + 1 / n) / 4


def _are_mirrored(scores: Floats) -> bool:
    """Return whether draws oppose those at some lag, or match those in the reverse order."""
    spectrum = np.fft.rfft(scores, 2 * scores.size)
    # Each product comes twice in these sums.
    reversed_sums = np.abs(np.fft.irfft(spectrum**2)) / math.sqrt(2)
    largest = max(-lagged_sums(scores).min(), reversed_sums.max())
    return bool(largest > _CLEAR_Z * math.sqrt(scores.size))


def log_evalue(scores: Floats, lag: int, span: int = 1) -> float:
    """Return the log e-value of bets that each score follows `span` scores from `lag` back.

    Over all the orders of the scores, the e-value has a mean of 1.
    """
    n = scores.size
    expected = (np.cumsum(scores[::-1]) / np.arange(1, n + 1))[::-1][lag:]
    earlier = np.convolve(scores, np.full(span, 1 / span))[: n - lag]
    # No bet may lose all, whichever score comes next.
    most = _LARGEST_LOSS / np.maximum(expected - scores.min(), 1e-9)
    least = -_LARGEST_LOSS / np.maximum(scores.max() - expected, 1e-9)
    bets = np.clip(_STAKES * earlier, least, most)
    logs = np.log1p(bets * (scores[lag:] - expected)).sum(axis=1)
    return float(np.logaddexp.reduce(logs)) - math.log(len(_STAKES))


def _test_distant_copy(values: NDArray[Any]) -> tuple[float, int]:
    """Return the p-value and the lag of a later copy of the first draws."""
    head = values[: WINDOW // 2]
    pivot = np.partition(head, head.size // 2)[head.size // 2]
    side = max(np.greater, np.less, key=lambda side: np.count_nonzero(side(head, pivot)))
    marks = np.flatnonzero(side(head, pivot))
    if marks.size > _MARKS:
        head = head[: marks[_MARKS]]
    if not marks.size:
        return 1.0, 1

    def sides(draws: NDArray[Any]) -> bytes:
        # When NumPy 1.24 compares bools, it stores True as one of several bytes.
        return bytes(side(draws, pivot).astype(np.uint8).tobytes())

    pattern = sides(head)
    for start in range(WINDOW // 2, len(values), _CHUNK):
        at = sides(values[start : start + _CHUNK + head.size]).find(pattern)
        if at >= 0:
            return _test_copy(values, start + at, head.size), start + at
    return 1.0, 1


def _test_copy(values: NDArray[Any], lag: int, length: int) -> float:
    """Return the p-value of the first `length` draws coming again after `lag`."""
    bet = _best_bet(designs.rank_scores(values[:WINDOW]))
    if bet.significance > _CLEAR_EVIDENCE:
        # The first draws have an order of their own, and their window judges it.
        return 1.0
    both = np.concatenate([values[:length], values[lag : lag + length]])
    if designs.are_antithetic(both, length):
        return 1.0
    scores = designs.rank_scores(both)
    # The data chose the lag and the length.
    choices = len(values) * WINDOW // 2
    return math.exp(min(0, math.log(choices) - log_evalue(scores, length)))
