"""From a univariate SciPy distribution to a Law for each of its columns."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from ...errors import Problem
from ...stats.fit.lattice import (
    LARGEST_SUMMED_SUPPORT,
    Integers,
    Lattice,
    equally_likely,
    searched_quantile,
    summed,
)
from ...stats.fit.laws import Continuous, Function, Law, Table

# Past this, floats cannot tell every integer from its neighbours.
_HUGE = 2**52
_MOST_UNSUMMED = 0.05
# Where the mass that a sum leaves out may be on either side, it must not matter which.
_MOST_UNPLACED = 1e-5


def read_scipy(name: str, dist: Any, origin: int | None) -> tuple[list[Law], tuple[int, ...]]:
    """Also gives the shape of its parameters. `origin` is that of a law to compare it with."""
    # SciPy answers outside the support without any calculation.
    shape = np.shape(dist.cdf(-np.inf))
    lows, highs = (np.broadcast_to(np.asarray(end, float), shape) for end in dist.support())
    if not lows.size or not (lows <= highs).all():
        raise Problem(f"{name}={describe(dist)} has invalid parameters")
    family = getattr(dist, "dist", None)
    laws: list[Law] = []
    for index in np.ndindex(shape):
        low, high = float(lows[index]), float(highs[index])
        if isinstance(family, scipy.stats.rv_discrete):
            laws.append(_discrete(name, family, _parameters(dist, shape, index), origin))
            continue
        cdf = _method(dist, "cdf", shape, index)
        quantile = _method(dist, "ppf" if hasattr(dist, "ppf") else "icdf", shape, index)
        # SciPy does not export the base class of its newer discrete distributions.
        if any(base.__name__ == "DiscreteDistribution" for base in type(dist).__mro__):
            pmf = _method(dist, "pmf", shape, index)
            laws.append(Lattice(Integers(cdf, quantile, pmf, low, high)))
        else:
            laws.append(Continuous(cdf, quantile, low, high))
    return laws, shape


def describe(dist: Any) -> str:
    """A distribution much as the user wrote it."""
    if hasattr(dist, "kwds"):
        given = [*map(_brief, dist.args), *(f"{k}={_brief(v)}" for k, v in dist.kwds.items())]
        return f"{dist.dist.name}({', '.join(given)})"
    return str(getattr(dist, "name", None) or " ".join(str(dist).split()))


def _brief(value: Any) -> str:
    if np.size(value) > 8:
        return f"<{np.size(value):,} values>"
    return str(np.asarray(value).tolist() if np.ndim(value) else value)


def _parameters(dist: Any, shape: tuple[int, ...], index: tuple[int, ...]) -> dict[str, Any]:
    names = [*(dist.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given: dict[str, Any] = dict(zip(names, dist.args, strict=False)) | dist.kwds
    if not shape:
        return given
    return {name: np.broadcast_to(value, shape)[index] for name, value in given.items()}


def _method(dist: Any, name: str, shape: tuple[int, ...], index: tuple[int, ...]) -> Function:
    """A function of the distribution, for one column."""
    method: Function = getattr(dist, name)
    if not shape:
        return method
    if hasattr(dist, "kwds"):
        return partial(getattr(dist.dist, name), **_parameters(dist, shape, index))
    # SciPy's newer distributions cannot be taken apart, so each call works out every column.
    return lambda x: np.moveaxis(method(x.reshape(-1, *[1] * len(shape))), 0, -1)[index]


def _discrete(name: str, family: Any, parameters: dict[str, Any], origin: int | None) -> Law:
    parameters = dict(parameters)
    loc = np.asarray(parameters.pop("loc", 0)).item()
    if hasattr(family, "xk"):
        possible = family.pk > 0
        outcomes = [outcome + loc for outcome in family.xk[possible].tolist()]
        if any(float(outcome) != outcome for outcome in outcomes):
            raise Problem(f"{name}= has values that no float can hold; give them as a mapping")
        return Table(np.array(outcomes, float), family.pk[possible])
    if isinstance(family, type(scipy.stats.randint)):
        # SciPy's formulas lose a narrow range of huge integers, and overflow on a wide one.
        low, high = int(parameters["low"]), int(parameters["high"])
        start = low if high - low < _HUGE else 0
        integers, loc = equally_likely(float(low - start), float(high - start)), loc + start
    else:
        integers = _integers(name, family, parameters)
    if origin is None:
        origin = int(loc) if abs(loc) > _HUGE else 0
    return Lattice(integers, float(loc - origin), origin)


def _integers(name: str, family: Any, parameters: dict[str, Any]) -> Integers:
    quantile: Function
    cdf, quantile, pmf = (partial(f, **parameters) for f in (family.cdf, family.ppf, family.pmf))
    low, high = map(float, family.support(**parameters))
    if isinstance(family, type(scipy.stats.zipfian)) and high <= LARGEST_SUMMED_SUPPORT:
        # SciPy sums the whole support afresh for each point of its pmf and its CDF.
        first = pmf(1)
        integers, _ = summed(lambda k: first * k ** -float(parameters["a"]), low, high)
    elif type(family)._cdf is not scipy.stats.rv_discrete._cdf:
        if type(family)._ppf is scipy.stats.rv_discrete._ppf:
            # SciPy's own search takes one quantile at a time, and can fail on an endless support.
            quantile = searched_quantile(cdf, min(max(low, 0), high))
        integers = Integers(cdf, quantile, pmf, low, high)
    else:
        integers, rest = summed(pmf, low, high)
        open_ends = (integers.floor > -math.inf) + (integers.ceiling < math.inf)
        if not rest > -_MOST_UNPLACED or (rest > _MOST_UNPLACED and not open_ends):
            raise Problem(f"the probabilities of {name}= sum to {1 - rest:.9g}; they must sum to 1")
        if rest > (limit := _MOST_UNSUMMED if open_ends == 1 else _MOST_UNPLACED):
            raise Problem(
                f"{name}= has no CDF formula, and over {100 * limit:g}% of its mass is past its "
                "first million values; test the sampler with a lighter tail or a smaller range"
            )
    # SciPy's own distributions have no holes, so their samples need not all be looked up.
    return replace(integers, holes=not type(family).__module__.startswith("scipy."))
