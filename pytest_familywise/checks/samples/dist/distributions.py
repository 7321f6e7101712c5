"""From what users write after `dist=` and `detect=` to a Law."""

import inspect
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy

from ....errors import Problem, shown
from ....stats.laws import Continuous, Lattice, Law, Table
from ...arguments import as_number

_FORMS = "a SciPy distribution such as stats.gamma(2), or a mapping to probabilities"
_MOST_UNSUMMED_MASS = 0.05


def read_law(name: str, value: Any, like: Law | None = None) -> Law:
    """`like` is the `dist` that a `detect` must share its outcomes with."""
    if isinstance(value, Mapping):
        return _read_mapping(name, value, like.labels if like else ())
    if like and like.labels:
        raise Problem(f"{name}= must be a mapping, as dist's outcomes are not numbers")
    family = isinstance(value, scipy.stats.rv_continuous | scipy.stats.rv_discrete)
    if inspect.isclass(value) or (family and value.numargs):
        raise Problem(f"{name}= needs its parameters: call it, as in stats.gamma(2)")
    if not (hasattr(value, "cdf") and hasattr(value, "support")):
        raise Problem(f"{name}={shown(value)} must be univariate: {_FORMS}")
    law = _read_scipy(name, value() if family else value)
    if law.below(np.array([law.ceiling]))[0] < 1 - _MOST_UNSUMMED_MASS:
        raise Problem(
            f"{name}= has no CDF formula, and over {_MOST_UNSUMMED_MASS:.0%} of its mass "
            "is past its first million values; test the sampler with a lighter tail"
        )
    return law


def _read_scipy(name: str, dist: Any) -> Law:
    low, high = dist.support()
    if np.ndim(low) or np.shape(dist.cdf(np.array([low], float))) != (1,):
        raise Problem(f"{name}= has array parameters; parametrize the test instead")
    if not low <= high:
        raise Problem(f"{name}={describe(dist)} has invalid parameters")
    low, high = float(low), float(high)
    family = getattr(dist, "dist", None)
    quantile = dist.ppf if hasattr(dist, "ppf") else dist.icdf
    if not _is_discrete(dist):
        return Continuous(dist.cdf, quantile, low, high)
    if family and hasattr(family, "xk"):
        values = family.xk + (low - family.xk[0])
        return _read_mapping(name, dict(zip(values, family.pk, strict=True)), ())
    if family and type(family)._cdf is scipy.stats.rv_discrete._cdf and high == math.inf:
        return Lattice.summed(dist.pmf, low)
    return Lattice(dist.cdf, quantile, dist.pmf, low, high)


def _is_discrete(dist: Any) -> bool:
    # SciPy does not export the base class of its newer discrete distributions.
    return isinstance(getattr(dist, "dist", None), scipy.stats.rv_discrete) or any(
        base.__name__ == "DiscreteDistribution" for base in type(dist).__mro__
    )


def _as_value(outcome: object) -> float:
    return float(outcome) if isinstance(outcome, bool | np.bool_) else as_number(outcome)


def _read_mapping(name: str, mapping: Mapping[Any, Any], labels: Sequence[Hashable]) -> Law:
    masses = {outcome: as_number(mass) for outcome, mass in mapping.items()}
    for outcome, mass in masses.items():
        if not 0 <= mass <= 1:
            raise Problem(
                f"{name}= gives {shown(outcome)} the probability "
                f"{shown(mapping[outcome])}; it must be a number from 0 to 1"
            )
    if abs((total := math.fsum(masses.values())) - 1) > 1e-6:
        raise Problem(f"the probabilities of {name}= sum to {total:.9g}; they must sum to 1")
    outcomes = [outcome for outcome, mass in masses.items() if mass > 0]
    values = {outcome: _as_value(outcome) for outcome in outcomes}
    exact = all(math.isfinite(v) and v == outcome for outcome, v in values.items())
    if labels or not exact:
        # Rare outcomes sit together, so that pooling neighbours pools them.
        labels = tuple(dict.fromkeys([*labels, *sorted(outcomes, key=masses.__getitem__)]))
        values = {label: float(index) for index, label in enumerate(labels)}
    outcomes.sort(key=values.__getitem__)
    return Table(
        np.array([values[outcome] for outcome in outcomes]),
        np.array([masses[outcome] for outcome in outcomes]),
        labels,
    )


def describe(dist: Any) -> str:
    """A distribution much as the user wrote it."""
    if isinstance(dist, Mapping):
        return shown(dict(dist))
    if hasattr(dist, "kwds"):
        given = [*map(str, dist.args), *(f"{k}={v}" for k, v in dist.kwds.items())]
        return f"{dist.dist.name}({', '.join(given)})"
    return str(getattr(dist, "name", None) or " ".join(str(dist).split()))
