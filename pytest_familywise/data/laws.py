"""The one adapter for laws: SciPy's distributions, mappings and categoricals become Laws."""

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import scipy

from ..errors import Problem, blaming, shown
from ..stats.bisection import Floats
from ..stats.density.quadrature import integrate
from ..stats.density.questions import answer
from ..stats.fit.laws import Continuous, FiniteLaw, Function, Lattice, Law
from .categorical import Probabilities, is_categorical, read_probabilities, rounding_of_sum
from .labels import REAL, label
from .sample import Sample, nearest_float

_FORMS = "a distribution such as stats.gamma(2), or a mapping or a list of probabilities"
# Past this, floats cannot tell every integer from its neighbours.
_HUGE = 2**52
# How far from 1 the sum of a table may always be, and that of a pmf.
_TABLE_ERROR, _PMF_ERROR = 1e-6, 1e-5
# So many values of a pmf are summed one by one, and more if that misses this much of the mass.
_SUMMED, _NEGLIGIBLE = (2**10, 2**22), 1e-7


class Distribution(NamedTuple):
    """One law for all the columns or, with array parameters, a law for each."""

    laws: Sequence[Law]
    # What messages call it.
    text: str
    # The shape of the parameters.
    shape: tuple[int, ...] = ()
    # Makes the laws in place of `laws`, if that can be done only once the samples are seen.
    laws_for: Callable[[Sample], Sequence[Law]] | None = None
    # For a list of probabilities: its length, and the Cohen's w by which its type may round it.
    entries: int = 0
    rounding: float = 0.0


def is_scipy_like(value: object) -> bool:
    """Whether the value has the methods of a univariate SciPy distribution."""
    return hasattr(value, "cdf") and inspect.isroutine(getattr(value, "support", None))


def is_discrete(dist: Any) -> bool:
    """Whether a distribution of SciPy's is discrete."""
    # SciPy does not export the base class of its newer discrete distributions.
    is_newer = any(base.__name__ == "DiscreteDistribution" for base in type(dist).__mro__)
    return is_newer or isinstance(getattr(dist, "dist", dist), scipy.stats.rv_discrete)


def read_distribution(name: str, value: Any, like: Law | None = None) -> Distribution:
    """Return the laws of the argument `name`. Raises Problem.

    `like` is a law that they will be compared with, and so must share their origin with.

    >>> laws, text, shape, *_ = read_distribution("dist", scipy.stats.poisson([1, 2]))
    >>> text, shape, laws[1].cdf(np.array([0.0])).round(4).tolist()
    ('poisson([1, 2])', (2,), [0.1353])
    """
    if isinstance(value, Mapping):
        law = _read_mapping(name, value)
        first = {label(each): float(f"{float(value[each]):.6g}") for each in islice(value, 5)}
        return Distribution([law], shown(first), entries=len(value))
    probabilities = read_probabilities(f"{name}=", value)
    if probabilities:
        return _read_categorical(name, probabilities, is_categorical(value))
    is_family = isinstance(value, scipy.stats.rv_continuous | scipy.stats.rv_discrete)
    if inspect.isclass(value) or (is_family and value.numargs):
        raise Problem(f"{name}= needs its parameters: call it, as in stats.gamma(2)")
    if not is_scipy_like(value):
        raise Problem(f"{name}={shown(value)} must be {_FORMS}")
    dist = value() if is_family else value
    with blaming(f"the support method of {name}={_describe(dist)}", "give milder parameters"):
        ends = dist.support()
    # Only a frozen distribution is sure to give its support in the shape of its parameters.
    shape = np.shape(ends[0] if hasattr(dist, "kwds") else dist.cdf(-np.inf))
    lows, highs = (np.broadcast_to(np.asarray(end, float), shape) for end in ends)
    if not lows.size or not (lows <= highs).all():
        raise Problem(f"{name}={_describe(dist)} has invalid parameters")
    laws = [
        _read_column(
            _ScipyColumn(name, dist, shape, index), float(lows[index]), float(highs[index]), like
        )
        for index in np.ndindex(shape)
    ]
    return Distribution(laws, _describe(value), shape)


def _read_categorical(name: str, given: Probabilities, is_object: bool) -> Distribution:
    *shape, entries = given.rows.shape
    if shape and not is_object:
        raise Problem(
            f"{name}= has probabilities of shape {given.rows.shape}; give one row, or return a row "
            'with each draw under test="conditional"'
        )
    rows = given.rows.reshape(-1, entries).astype(np.float64)
    given.check(rows, rows.sum(axis=1), rows.min())
    laws = [FiniteLaw.of_labels(np.flatnonzero(p).tolist(), p[p > 0], p[p > 0]) for p in rows]
    return Distribution(laws, given.text, tuple(shape), entries=entries, rounding=given.rounding)


def _as_float(value: object) -> float:
    """Return a real number as a float, and anything else as NaN."""
    return nearest_float(value) if isinstance(value, REAL) else math.nan


def _read_mapping(name: str, mapping: Mapping[Any, Any]) -> FiniteLaw:
    masses: dict[Any, float] = defaultdict(float)
    for outcome, given in mapping.items():
        plain = label(given)
        mass = math.nan if isinstance(plain, bool) else _as_float(plain)
        if not 0 <= mass <= 1 + _TABLE_ERROR:
            raise Problem(
                f"{name}= gives {shown(outcome)} the probability {shown(given)}; "
                "it must be a number from 0 to 1"
            )
        if mass:
            masses[label(outcome)] += mass
    outcomes, chances = list(masses), np.array(list(masses.values()))
    total = math.fsum(chances)
    if abs(total - 1) > max(_TABLE_ERROR, rounding_of_sum(chances, len(mapping))):
        raise Problem(f"the probabilities of {name}= sum to {total:.9g}; they must sum to 1")
    if not all(math.isfinite(_as_float(each)) and float(each) == each for each in outcomes):
        # Rare outcomes sit together, so that pooling neighbours pools them.
        return FiniteLaw.of_labels(outcomes, chances, ranks=chances)
    outcomes.sort()
    return FiniteLaw(np.array(outcomes, float), np.array([masses[x] for x in outcomes]), outcomes)


def _describe(dist: Any) -> str:
    """Return a distribution much as the user wrote it."""
    if hasattr(dist, "kwds"):
        given = [*map(_brief, dist.args), *(f"{k}={_brief(v)}" for k, v in dist.kwds.items())]
        return f"{_describe(dist.dist)}({', '.join(given)})"
    name = getattr(dist, "name", None)
    # SciPy gives that name to a distribution that has none.
    return (
        type(dist).__name__ if name == "Distribution" else str(name or " ".join(str(dist).split()))
    )


def _brief(value: Any) -> str:
    if np.size(value) > 8:
        return f"<{np.size(value):,} values>"
    return str(np.asarray(value).tolist() if np.ndim(value) else value)


class _ScipyColumn(NamedTuple):
    """One column of a SciPy distribution whose parameters have this shape."""

    name: str
    dist: Any
    shape: tuple[int, ...]
    at: tuple[int, ...]

    @property
    def family(self) -> Any:
        """What a frozen distribution was made from. SciPy's newer ones have none."""
        return self.dist.dist if hasattr(self.dist, "kwds") else None

    def parameters(self) -> dict[str, Any]:
        names = [*(self.family.shapes or "").replace(",", " ").split(), "loc", "scale"]
        given: dict[str, Any] = dict(zip(names, self.dist.args, strict=False)) | self.dist.kwds
        if not self.shape:
            return given
        # The last axis of this one parameter runs over the trials, and not over the columns.
        vector = "p" if self.family.name == "poisson_binom" else None
        for name, value in given.items():
            own_axes = np.shape(value)[-1:] if name == vector else ()
            given[name] = np.broadcast_to(value, self.shape + own_axes)[self.at]
        return given

    def method(self, name: str) -> Function:
        """Return a function of the distribution, for this column alone."""
        whole = getattr(self.dist, name)
        if not self.shape:
            return self.guarded(name, whole)
        if self.family:
            return self.guarded(name, partial(getattr(self.family, name), **self.parameters()))

        # SciPy's newer distributions cannot be taken apart, so each call works out every column.
        def of_column(x: Floats) -> Any:
            return np.moveaxis(whole(x.reshape(-1, *[1] * len(self.shape))), 0, -1)[self.at]

        return self.guarded(name, of_column)

    def guarded(self, name: str, function: Function) -> Function:
        """Return the function, made to give NaN where its numerics give up."""
        # SciPy's search for a quantile raises ValueError where the CDF is NaN.
        gives_up = (OverflowError, RuntimeError) + ((ValueError,) if name == "ppf" else ())

        def call(x: Floats) -> Floats:
            with blaming(f"the {name} method of {self.name}=", "check its parameters"):
                try:
                    return np.asarray(function(x), np.float64)
                except gives_up:
                    return np.full(x.shape, np.nan)

        return call


def _read_column(column: _ScipyColumn, low: float, high: float, like: Law | None) -> Law:
    dist = column.dist
    if isinstance(column.family, scipy.stats.rv_discrete):
        return _read_discrete(column, like)
    cdf, quantile = column.method("cdf"), column.method("ppf" if hasattr(dist, "ppf") else "icdf")
    if is_discrete(dist):
        return Lattice(cdf, column.method("pmf"), low, high, quantile)
    pdf = column.method("pdf") if _may_have_holes(column.family or dist) else None
    return Continuous(cdf, low, high, quantile, pdf=pdf)


def _may_have_holes(family: Any) -> bool:
    """Whether a continuous distribution may be impossible somewhere between its ends."""
    if isinstance(family, scipy.stats.rv_histogram) or type(family).__name__ == "Mixture":
        return True
    is_users = isinstance(family, scipy.stats.rv_continuous) and not _is_scipys(family)
    return is_users and type(family)._pdf is not scipy.stats.rv_continuous._pdf


def _is_scipys(family: Any) -> bool:
    return type(family).__module__.startswith("scipy.")


def _read_discrete(column: _ScipyColumn, like: Law | None) -> Law:
    family, parameters = column.family, column.parameters()
    loc = np.asarray(parameters.pop("loc", 0)).item()
    if hasattr(family, "xk"):
        possible = family.pk > 0
        outcomes = [outcome + loc for outcome in family.xk[possible].tolist()]
        if any(float(outcome) != outcome for outcome in outcomes):
            raise Problem(
                f"{column.name}= has values that no float can hold; give them as a mapping"
            )
        return FiniteLaw(np.array(outcomes, float), family.pk[possible], outcomes)
    if isinstance(family, type(scipy.stats.randint)):
        # SciPy's formulas lose a narrow range of huge integers, and overflow on a wide one.
        low, high = int(parameters["low"]), int(parameters["high"])
        start = low if high - low < _HUGE else 0
        law, loc = Lattice.equally_likely(float(low - start), float(high - start)), loc + start
    else:
        law = _read_integers(column, parameters)
    # SciPy's own distributions have no holes, so their samples need not all be looked up.
    law.has_holes = not _is_scipys(family)
    origin = int(loc) if abs(loc) > _HUGE else 0
    origin = like.origin if like else origin
    law.shift(float(loc - origin), origin)
    return law


def _read_integers(column: _ScipyColumn, parameters: dict[str, Any]) -> Lattice:
    family, generic = column.family, scipy.stats.rv_discrete
    cdf, quantile, pmf = (
        column.guarded(name, partial(getattr(family, name), **parameters))
        for name in ("cdf", "ppf", "pmf")
    )
    low, high = map(float, family.support(**parameters))
    if isinstance(family, type(scipy.stats.zipfian)) and high <= _SUMMED[-1]:
        # SciPy sums the whole support afresh for each point of its pmf and its CDF.
        first = pmf(np.ones(1))
        return _summed(lambda k: first * k ** -float(parameters["a"]), low, high)
    if type(family)._cdf is not generic._cdf:
        # SciPy's own search takes one quantile at a time, and can fail on an endless support.
        return Lattice(cdf, pmf, low, high, None if type(family)._ppf is generic._ppf else quantile)
    # SciPy would add up the pmf afresh for each sample, however far out that is.
    law = _summed(pmf, low, high)
    total, is_whole = law.total or 0.0, high - low < _SUMMED[-1]
    if law.error > _PMF_ERROR and (is_whole or total > 1) and not _is_scipys(family):
        raise Problem(f"the probabilities of {column.name}= sum to {total:.9g}; they must sum to 1")
    return law


def _summed(pmf: Function, low: float, high: float) -> Lattice:
    """Return the law of a pmf with no CDF formula. Mass that is not found is its `error`."""

    def log_pmf(k: Floats) -> Floats:
        return np.where((low <= k) & (k <= high), np.log(pmf(k.clip(low, high))), -np.inf)

    for count in _SUMMED:
        first = low if low > -math.inf else min(high - count + 1, -count / 2)
        marks = np.arange(first, min(high + 1, first + count))
        (integral,) = answer([integrate(marks, whole=True)], log_pmf)
        sums = np.append(0, np.cumsum(integral.masses)) * np.exp(integral.log_unit)
        if abs(1 - sums[-1]) < _NEGLIGIBLE:
            break
    law = Lattice.of_sums(integral.knots, sums, pmf, low, high, error=abs(1 - sums[-1]))
    law.total = float(sums[-1])
    return law
