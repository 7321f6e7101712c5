"""What the count, mean and variance of scores in [0, 1] prove about their true mean.

The bets of betting.py depend on each score, but a summary bounds their wealth from below. A bound
from below on an e-process is one too, so what follows holds wherever the trials stopped.
"""

import math
from typing import NamedTuple

import numpy as np

from ..bisection import Bools, Floats, crossing
from .betting import LOG_WEIGHTS, STAKES, TINY


class Moments(NamedTuple):
    """A summary of scores."""

    trials: int
    mean: float
    variance: float

    @classmethod
    def of_sums(cls, trials: int, total: float, squares: float) -> "Moments":
        mean = total / trials
        return cls(trials, mean, max(squares / trials - mean * mean, 0))

    def mirrored(self) -> "Moments":
        return self._replace(mean=1 - self.mean)

    def evidence_above(self, means: Floats) -> Floats:
        """Return the least log wealth of the bets that the scores are above each of `means`.

        Of all scores with these moments, those that are 0 or one other value pay least.
        """
        top = self.mean + self.variance / max(self.mean, TINY)
        share = self.mean / max(top, TINY)
        win = np.log1p(STAKES * (top / np.maximum(means, TINY)[..., np.newaxis] - 1))
        growth = share * win + (1 - share) * np.log1p(-STAKES)
        with np.errstate(under="ignore"):
            return np.asarray(np.logaddexp.reduce(LOG_WEIGHTS + self.trials * growth, axis=-1))

    def interval(self, confidence: float) -> tuple[float, float]:
        """Return a confidence interval for the mean that holds wherever the trials stopped."""
        needed = math.log(2 / (1 - confidence))

        def lower_end(moments: Moments) -> float:
            def excluded(gap: Floats) -> Bools:
                return moments.evidence_above(moments.mean - gap) >= needed

            return moments.mean - float(crossing(excluded, np.zeros(()), np.array(moments.mean)))

        return lower_end(self), 1 - lower_end(self.mirrored())
