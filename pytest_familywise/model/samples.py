"""Returned samples: checking them, and turning them into a p-value."""

import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..stats import fit, means, rounding
from ..stats.laws import Continuous, Law, Table
from ..stats.rounding import Samples
from ..stats.search import Bools, Floats
from . import findings
from .errors import FamilywiseWarning, Problem, described, shown
from .evidence import Finding
from .methods import Method
from .plan import Plan
from .quiet import quiet


class Judgement(NamedTuple):
    pvalue: float
    # The finding is made only on demand, since nearly every test passes.
    explain: Callable[[], Finding]
    # The share of the effect, or of the cells, that the samples' rounding hides.
    hidden: float = 0.0


_COARSE = "the samples' floats are too coarse for this distribution, so the test {}; {}"
_FINER = "draw a wider float type, or samples nearer to 0"


def judge_samples(returned: object, n: int, method: Method, plan: Plan) -> Judgement:
    """Raises Problem if the samples are unusable or impossible."""
    if returned is None:
        raise Problem(f"the test returned None; return its {n:,} samples")
    with quiet():
        if method.law is None:
            claim = dict(method.targets[0].options)
            return _judge_mean(_numbers(returned, n), claim, plan.lone_level)
        law = method.law
        if law.labels:
            samples = _label_codes(returned, n, law)
        else:
            samples = _within_support(np.sort(_numbers(returned, n)), law, method.dist_text)
        if method.edges is None:
            judgement = _judge_gap(law, samples, plan)
        else:
            judgement = _judge_cells(law, method.edges, samples)
    if judgement.hidden >= 1:
        raise Problem(_COARSE.format("cannot see its effect", _FINER))
    if judgement.hidden > 0.06:
        warnings.warn(
            FamilywiseWarning(_COARSE.format("has less power than planned", _FINER)), stacklevel=1
        )
    return judgement


def _judge_gap(law: Law, samples: Samples, plan: Plan) -> Judgement:
    gap = fit.largest_sample_gap(law, samples)
    if np.isnan(gap.size):
        raise Problem(f"the CDF of {plan.spec['dist']} is NaN at {gap.at!r}; check dist=")
    hidden = rounding.hidden_gap(law, samples) if isinstance(law, Continuous) else 0
    pvalue = fit.ks_pvalue(gap.size, samples.size)
    return Judgement(
        pvalue, lambda: findings.of_gap(law, samples, gap), hidden / (plan.effect or 1)
    )


def _judge_cells(law: Law, edges: Floats, samples: Samples) -> Judgement:
    counts = fit.count_cells(law, edges, samples)
    pvalue, surplus = fit.pearson_pvalue(counts), fit.pooled_surplus(law, edges, samples)
    if surplus and surplus.pvalue < pvalue:
        return Judgement(surplus.pvalue, lambda: findings.of_surplus(law, counts, surplus))
    hidden = (edges.size - counts.edges.size) / max(edges.size, 1)
    return Judgement(pvalue, lambda: findings.of_cells(law, counts), hidden)


def _check_shape(shape: tuple[int, ...], n: int, returned: object) -> None:
    if not shape:
        raise Problem(
            f"the test returned {shown(returned)}; return a list or array of its {n:,} samples"
        )
    if len(shape) > 1:
        raise Problem(f"the samples have shape {shape}; return a flat array of shape ({n},)")
    if shape != (n,):
        raise Problem(f"the test returned {shape[0]:,} samples; return exactly n={n:,}")


def _numbers(returned: Any, n: int) -> Samples:
    try:
        array: NDArray[Any] = np.asarray(returned)
        _check_shape(array.shape, n, returned)
        if array.dtype.kind not in "biufO":
            raise Problem(f"the samples have dtype {array.dtype}; return real numbers")
        if array.dtype not in (np.float16, np.float32, np.float64):
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise Problem(f"the samples are not an array of numbers: {described(error)}") from None
    missing = np.isnan(array) | np.ma.getmask(returned)
    if missing.any():
        raise Problem(
            f"{missing.sum():,} of {n:,} samples are NaN, the first at index {missing.argmax()}"
        )
    return array


def _refuse_outside(samples: Samples, outside: Bools, where: str) -> None:
    if outside.any():
        raise Problem(
            f"{outside.sum():,} of {samples.size:,} samples are outside {where}, "
            f"such as {samples[outside.argmax()]!s}"
        )


def _beyond(samples: Samples, low: float, high: float) -> Bools:
    """Outside by more than the rounding of the samples' float type."""
    ends = np.array([low, high]).astype(samples.dtype)
    low, high = np.nextafter(ends, np.array([-np.inf, np.inf], samples.dtype))
    return np.asarray((samples < low) | (samples > high) | np.isinf(samples))


def _within_support(samples: Samples, law: Law, dist_text: str) -> Samples:
    if isinstance(law, Continuous):
        outside = _beyond(samples, law.low, law.high) & ~rounding.overflowed(law, samples)
        ends = f"[{law.low:g}, {law.high:g}]".replace("[-inf", "(-inf").replace("inf]", "inf)")
        _refuse_outside(samples, outside, f"the support of {dist_text}, {ends}")
        return samples
    distinct, repeats = np.unique(samples, return_counts=True)
    values = distinct.astype(np.float64)
    if isinstance(law, Table):
        # float32(0.1) stands for the outcome 0.1.
        rounded = law.values.astype(samples.dtype)
        at = np.minimum(np.searchsorted(rounded, distinct), rounded.size - 1)
        values = np.where(rounded[at] == distinct, law.values[at], values)
    impossible = np.repeat(~law.possible(values), repeats)
    _refuse_outside(samples, impossible, f"the support of {dist_text}")
    return np.repeat(values, repeats)


def _label_codes(returned: object, n: int, law: Law) -> Samples:
    # NumPy would turn a list of mixed outcomes into text, and tuples into rows.
    if isinstance(returned, list | tuple):
        outcomes = returned
        _check_shape((len(outcomes),), n, returned)
    else:
        array = np.asarray(returned)
        _check_shape(array.shape, n, returned)
        outcomes = array.tolist()
    try:
        seen = Counter(outcomes)
    except TypeError as error:
        raise Problem(f"each sample must be one outcome of dist=: {described(error)}") from None
    repeats = [seen.pop(label, 0) for label in law.labels]
    if seen:
        raise Problem(
            f"{seen.total():,} of {n:,} samples are outside the support of dist=, "
            f"such as {shown(next(iter(seen)))}"
        )
    return np.repeat(np.arange(len(repeats), dtype=np.float64), repeats)


def _judge_mean(samples: Samples, claim: dict[str, float], level: float) -> Judgement:
    low, high = claim["low"], claim["high"]
    _refuse_outside(samples, _beyond(samples, low, high), f"the bounds [{low:g}, {high:g}]")
    seen = float(np.clip(samples.mean(dtype=np.float64), low, high))
    pvalue = means.mean_pvalue(seen, samples.size, **claim)
    return Judgement(pvalue, lambda: findings.of_mean(samples, seen, level, **claim))
