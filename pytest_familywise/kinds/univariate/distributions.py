"""From what users write after `dist=`, `cdf=` and `detect=` to Laws."""

import inspect
import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from ...data.arrays import label
from ...errors import Problem, shown
from ...stats.fit.laws import Law, Table
from ..arguments import as_number
from .scipy_laws import describe, read_scipy

_FORMS = "a SciPy distribution such as stats.gamma(2), or a mapping to probabilities"


class Distribution(NamedTuple):
    """One law for all the columns, or with array parameters a law for each."""

    laws: Sequence[Law]
    text: str
    # The shape of the parameters.
    shape: tuple[int, ...] = ()


def read_distribution(name: str, value: Any, like: Law | None = None) -> Distribution:
    """`like` is the `dist` that a `detect` must share its outcomes with."""
    if isinstance(value, Mapping):
        return Distribution([_read_mapping(name, value, like)], shown(dict(value)))
    if like and like.labels:
        raise Problem(f"{name}= must be a mapping, as dist's outcomes are not numbers")
    family = isinstance(value, scipy.stats.rv_continuous | scipy.stats.rv_discrete)
    if inspect.isclass(value) or (family and value.numargs):
        raise Problem(f"{name}= needs its parameters: call it, as in stats.gamma(2)")
    if not (hasattr(value, "cdf") and hasattr(value, "support")):
        fix = "; for a list of probabilities, write dict(enumerate(p))" * hasattr(value, "__len__")
        raise Problem(f"{name}={shown(value)} must be {_FORMS}{fix}")
    laws, shape = read_scipy(name, value() if family else value, like.origin if like else None)
    return Distribution(laws, describe(value), shape)


def _as_value(outcome: object) -> float:
    return float(outcome) if isinstance(outcome, bool) else as_number(outcome)


def _read_mapping(name: str, mapping: Mapping[Any, Any], like: Law | None) -> Table:
    masses: dict[Hashable, float] = defaultdict(float)
    for outcome, given in mapping.items():
        if not 0 <= (mass := as_number(given)) <= 1:
            raise Problem(
                f"{name}= gives {shown(outcome)} the probability {shown(given)}; "
                "it must be a number from 0 to 1"
            )
        if mass:
            masses[label(outcome)] += mass
    if abs((total := math.fsum(masses.values())) - 1) > 1e-6:
        raise Problem(f"the probabilities of {name}= sum to {total:.9g}; they must sum to 1")
    values = {outcome: _as_value(outcome) for outcome in masses}
    labels = like.labels if like else ()
    if labels or not all(math.isfinite(v) and v == outcome for outcome, v in values.items()):
        # Rare outcomes sit together, so that pooling neighbours pools them.
        labels = tuple(dict.fromkeys([*labels, *sorted(masses, key=masses.__getitem__)]))
        values = {outcome: float(index) for index, outcome in enumerate(labels)}
    outcomes = sorted(masses, key=values.__getitem__)
    return Table(
        np.array([values[outcome] for outcome in outcomes]),
        np.array([masses[outcome] for outcome in outcomes]),
        labels,
    )
