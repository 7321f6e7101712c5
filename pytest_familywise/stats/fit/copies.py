"""A test for repeated streams, which holds for independent draws from any law, in any order.

Were the number of draws Poisson, each value's count would be Poisson too, and independent of
the others. Whatever its mean, the chances of a count of m - 1, m and m + 1 then satisfy

    a P(m - 1) + c P(m + 1) >= 2 sqrt(a c m / (m + 1)) P(m).

So a bet on each value is at best fair if it wins that factor on a multiple of k, loses `a` on
one less, and loses `c` on one more. The product of the bets is an e-value: by Markov's inequality
it reaches 1/p with chance p at most. With k copies of a stream, or of a part of it, nearly every
bet wins.
"""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .intervals import Ordered
from .laws import Law

_BLOCK = 2**16
# A small stake against one less finds a few copies among many values that are seen once.
_STAKES = np.array([(0.9 / 3**i, c) for i in range(14) for c in (0.9, 0.3)]).T[:, :, np.newaxis]
_USUAL_COPIES = range(2, 17)
_VALUES_CHECKED = 500
# The dispersion is about k for k copies, 1 for independent draws, and under 0.3 for even ones.
_EVEN_DISPERSION = 0.6


class Copies(NamedTuple):
    """The number of copies that the samples most clearly come in."""

    pvalue: float
    copies: int
    # How many values are seen a multiple of `copies` times, and how many there are in all.
    repeated: int
    distinct: int


def tally_counts(counts: NDArray[Any]) -> Counter[int]:
    """Return how many values are seen once, twice and so on, from the count of each."""
    times, values = np.unique(counts[counts > 0], return_counts=True)
    return Counter(dict(zip(map(int, times), values.tolist(), strict=True)))


def tally_samples(samples: NDArray[Any]) -> Counter[int]:
    """Return what `tally_counts` does, from sorted samples. It reads a block at a time."""
    tally: Counter[int] = Counter()
    start = 0
    while start < samples.size:
        block = samples[start : start + _BLOCK]
        ends = block[1:] != block[:-1]
        if ends.all():
            tally[1] += ends.size
            last = start + ends.size
        else:
            counts = np.diff(np.flatnonzero(ends), prepend=-1)
            tally.update(tally_counts(counts))
            last = start + int(counts.sum())
        # The block's last value may run on past it.
        start = int(np.searchsorted(samples, block[-1], side="right"))
        tally[start - last] += 1
    return +tally


def repeated_streams(tally: Mapping[int, int]) -> Copies:
    """Test a tally from `tally_samples` or `tally_counts`.

    >>> found = repeated_streams({3: 100})
    >>> found.copies, found.pvalue < 1e-9
    (3, True)
    """
    times, values = np.array(list(tally)), np.array(list(tally.values()))
    n, distinct = int(times @ values), int(values.sum())
    if distinct == n:
        return Copies(1.0, 2, 0, distinct)
    commonest = times[np.argsort(-values, kind="stable")[:4]]
    k = np.union1d(_USUAL_COPIES, commonest[commonest > 1])
    rest = times % k[:, np.newaxis]
    won, one_less = (rest == 0) @ values, (rest == k[:, np.newaxis] - 1) @ values
    one_more = ((rest == 1) & (times > 1)) @ values
    a, c = _STAKES
    # An odd count loses both stakes when k is 2, so those bets are halved.
    share = np.where(k == 2, 0.5, 1)
    gain = won * np.log1p(share * 2 * np.sqrt(a * c * k / (k + 1)))
    gain += share * (one_less * np.log1p(-a) + one_more * np.log1p(-c))
    # Every k has a share of the level, 1 / (k (k - 1)), so the data may choose which to try.
    evidence = gain.max(axis=0) - np.log(a.size * k * (k - 1.0))
    best = int(evidence.argmax())
    # A Poisson number of draws is exactly n with a chance of 1 / (e sqrt(n)) at least.
    log_pvalue = 1 + math.log(n) / 2 - float(evidence[best])
    return Copies(math.exp(min(log_pvalue, 0)), int(k[best]), int(won[best]), distinct)


def are_evenly_spread(law: Law, samples: Ordered) -> bool:
    """Whether the repeated values come as often as the law says, more exactly than by chance.

    Stratified samplers and shuffled epochs do that. Their equal counts are not copies.
    """
    ranks = np.linspace(0, samples.size - 1, _VALUES_CHECKED).astype(np.int64)
    values, below, up_to = samples.runs(ranks)
    counts = up_to - below
    repeated = (counts > 1) & (below > 0)
    if not repeated.any():
        return False
    # Each value stands for all the mass since the one before it.
    masses = law.cdf(values[repeated]) - law.cdf(samples.at(below[repeated] - 1))
    errors = (counts[repeated] - samples.size * masses) ** 2 / counts[repeated]
    # Trimmed, since rounding makes a few values odd.
    return bool(np.mean(np.sort(errors)[: math.ceil(0.95 * errors.size)]) < _EVEN_DISPERSION)
