"""The smooth guard, against faults of width and shape, which KS sees poorly.

It is a form of Neyman's smooth test. A sample's score is the normal quantile of its CDF value,
clipped at 3.5 and put in one of 142 bins. On correct code each Hermite polynomial of the scores
then has a known, finite law, so Chernoff's bound on its mean holds at any n and level. Where a
score is uncertain the guard takes its expected value, and by Jensen's inequality the bound stands.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from ..bisection import Floats
from .intervals import Knots

_DEGREES = 4
# Scores are put in narrow bins, so that the laws of the polynomials are finite sums.
_EDGES = np.linspace(-3.5, 3.5, 141)
# Chernoff's bound holds for any of these exponents, and takes the best.
_EXPONENTS = np.geomspace(1e-6, 10, 240)
# Independent draws are hardly ever more symmetric than this, over the root of n.
_MIRRORED = 0.35


class WrongMoment(NamedTuple):
    """The Hermite polynomial whose mean is most clearly wrong."""

    pvalue: float
    # 1 stands for a shift, 2 for the width, 3 for skew and 4 for the weight of the tails.
    degree: int
    too_high: bool


class _Polynomials(NamedTuple):
    # The bins' inner edges, as CDF values.
    edges: Floats
    # A row for each polynomial and then for its negative, less its mean; a column for each bin.
    values: Floats
    # The logarithm of each row's moment generating function, at each of the exponents.
    cumulants: Floats


@cache
def _polynomials() -> _Polynomials:
    edges = special.ndtr(_EDGES)
    masses = np.diff(edges, prepend=0, append=1)
    scores = np.concatenate([_EDGES[:1], (_EDGES[:-1] + _EDGES[1:]) / 2, _EDGES[-1:]])
    degrees = np.arange(1, _DEGREES + 1)[:, np.newaxis]
    values = special.eval_hermitenorm(degrees, scores) / np.sqrt(special.factorial(degrees))
    values -= (values @ masses)[:, np.newaxis]
    values = np.concatenate([values, -values])
    growth = np.expm1(values[:, np.newaxis] * _EXPONENTS[:, np.newaxis]) @ masses
    return _Polynomials(edges, values, np.log1p(growth))


def smooth_test(knots: Knots) -> WrongMoment:
    """Test the means of the first four Hermite polynomials of the scores, in both directions.

    >>> from .intervals import Intervals, Ordered
    >>> from .laws import Continuous
    >>> narrow = Ordered(0.95 * special.ndtri(np.arange(0.5, 20_000) / 20_000))
    >>> shape = smooth_test(Intervals(Continuous(special.ndtr), narrow).knots)
    >>> shape.degree, shape.too_high, shape.pvalue < 1e-9
    (2, False, True)
    """
    edges, values, cumulants = _polynomials()
    n = int(knots.up_to[-1])
    # Between two knots, and within an atom, correct samples spread evenly on average. To take
    # that average in place of the samples can only shrink the moment generating function.
    shares = _interleaved(knots.before / n, knots.up_to / n)
    lowest = _interleaved(knots.low, knots.low + knots.atom)
    highest = _interleaved(knots.high - knots.atom, knots.high)
    most = np.interp(edges, np.minimum.accumulate(lowest[::-1])[::-1], shares)
    least = np.interp(edges, np.maximum.accumulate(highest), shares)
    # Each edge takes the share below it that is kinder to the sampler.
    rises = np.diff(values)
    means = values[:, -1] - np.sum(rises * np.where(rises > 0, most, least), axis=1)
    rates = np.max(means[:, np.newaxis] * _EXPONENTS - cumulants, axis=1)
    worst = int(rates.argmax())
    # Antithetic draws mirror each other, so only half of them are evidence about the width.
    asymmetry = np.max([least + least[::-1] - 1, 1 - most - most[::-1]])
    independent = n / 2 if asymmetry * math.sqrt(n) < _MIRRORED else n
    pvalue = min(1.0, rates.size * math.exp(-independent * max(rates[worst], 0)))
    return WrongMoment(pvalue, worst % _DEGREES + 1, worst < _DEGREES)


def _interleaved(first: Floats, second: Floats) -> Floats:
    return np.column_stack([first, second]).ravel()
