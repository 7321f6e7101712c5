"""One column of samples beside its law: sorting it, and refusing what the law rules out."""

import math
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ..errors import Problem, shown
from ..stats.bisection import Bools, Floats
from ..stats.fit.intervals import Ordered
from ..stats.fit.laws import Law
from ..stats.fit.tails import at_least
from ..stats.precision import FLOAT32, FLOAT64, Precision
from .labels import REAL
from .sample import Sample, allowed_range, blocks

# Far below any level that a test runs at.
_IMPOSSIBLE = 1e-15
_BLOCK = 2**16


class TooCoarse(Problem):
    """The samples' floats cannot tell the law's outcomes apart. The message says what to return."""


def place(column: Sample, law: Law, text: str, strict: bool = True) -> tuple[Law, Ordered]:
    """Return the law as it applies to the column, and the column's samples in order.

    Raises Problem for a sample that the law, which messages call `text`, rules out. Unless
    `strict`, any label or finite number is let through.
    """
    if law.outcomes:
        return law, _on_table(column, law, text, strict)
    samples = _sorted(column)
    if law.origin:
        samples = _from_origin(samples, law.origin, text)
    law = law.around(samples, strict)
    if not law.is_discrete and (law.low, law.high) != (-math.inf, math.inf):
        ends = f"[{law.low:g}, {law.high:g}]".replace("[-inf", "(-inf").replace("inf]", "inf)")
        text = f"{text}, {ends}"
    if strict:
        _check_support(samples, law, text)
    _check_infinities(samples, law, text)
    values = samples.values
    is_beyond = float(values[0]) < law.low or float(values[-1]) > law.high
    if strict and is_beyond and not law.is_discrete:
        # A sample that rounding has carried past an end of the support stands for that end.
        low, high = samples.precision.round([law.low, law.high]).astype(values.dtype)
        np.clip(values, low, high, out=values)
    return law, samples


def _sorted(column: Sample) -> Ordered:
    """Return the only copy of the samples that is made."""
    values, precision = column.values, column.precision or FLOAT64
    if column.weights is not None:
        return Ordered.counted(values, column.weights, precision)
    if values.itemsize > 2 or values.size < _BLOCK:
        return Ordered(np.sort(values), precision)
    # To count each bit pattern is several times faster.
    bits = np.dtype(f"u{values.itemsize}")
    counts = np.zeros(2**16, np.int64)
    for block in blocks(values.view(bits)):
        counts += np.bincount(block, minlength=counts.size)
    seen = np.flatnonzero(counts)
    return Ordered.counted(seen.astype(bits).view(values.dtype), counts[seen], precision)


def _counts(column: Sample) -> Mapping[Any, int]:
    """Return what `column.counts()` does, but with no index as long as the samples."""
    if column.labels is not None or column.exact is not None or column.weights is not None:
        return column.counts()
    parts = [np.unique(block, return_counts=True) for block in blocks(column.values, 16 * _BLOCK)]
    values, counts = map(np.concatenate, zip(*parts, strict=True))
    return Sample(values, weights=counts).counts()


def _on_table(column: Sample, law: Law, text: str, strict: bool) -> Ordered:
    counts = _counts(column)
    precision = column.precision if column.labels is None and column.exact is None else None
    places = _rounded_places(law, precision) if precision else law.places
    fractions = np.sort([each for each in places if isinstance(each, float) and each % 1])
    values, outside = [], {}
    for outcome, count in counts.items():
        value = places.get(outcome)
        if value is None and isinstance(outcome, float):
            value = places.get(_nearby(outcome, fractions, precision or FLOAT64))
        if value is None and not strict and law.has_labels:
            # Labels stand from the least likely to the likeliest, so an impossible one is first.
            value = -1.0
        if value is None and not strict and abs(outcome) < FLOAT64.largest:
            value = float(outcome)
        if value is None:
            outside[outcome] = count
        values.append(value)
    if outside:
        example = f"{shown(next(iter(outside)))}, which has probability 0"
        _refuse(sum(outside.values()), column.size, text, example)
    return Ordered.counted(np.array(values), np.array(list(counts.values())), FLOAT64)


def _nearby(x: float, fractions: Floats, precision: Precision) -> float:
    """Return the one outcome that a float misses by arithmetic, as 3 * 0.1 misses 0.3, or NaN."""
    if not x % 1:
        return math.nan
    if np.float32(x).item() == x:
        # Counts, categories and lists no longer show that their floats were short.
        precision = max(precision, FLOAT32)
    step = 2 * float(precision.step(x))
    near = fractions[fractions.searchsorted(x - step) : fractions.searchsorted(x + step, "right")]
    return float(near[0]) if near.size == 1 else math.nan


def _rounded_places(law: Law, precision: Precision) -> Mapping[Any, float]:
    """Return the table's places as floats show them: float32(0.1) stands for the outcome 0.1."""
    if not law.has_labels and precision == FLOAT64:
        return law.places
    held = {
        float(outcome): value for outcome, value in law.places.items() if isinstance(outcome, REAL)
    }
    places = dict(zip(precision.round(list(held)).tolist(), held.values(), strict=True))
    if len(places) < len(law.places):
        raise TooCoarse("two outcomes round to one, so return integers or wider floats")
    return places


def _from_origin(samples: Ordered, origin: int, text: str) -> Ordered:
    values = samples.values
    if values.dtype.kind == "f":
        raise TooCoarse("its values are huge, so return them as 64-bit integers")
    for end in int(values[0]), int(values[-1]):
        if abs(end - origin) >= 2**62 or values.itemsize < 8:
            raise Problem(f"some samples are outside the support of {text}, such as {end}")
    first, values = int(values[0]) - origin, values.view(np.int64)
    values -= values[0]
    values += first
    return samples._replace(values=values)


def _check_support(samples: Ordered, law: Law, text: str) -> None:
    values = samples.values
    ends = values[[0, -1]]
    if _ends_decide(law, values) and (
        law.possible(ends.astype(np.float64)).all() or _possible(law, ends, samples.precision).all()
    ):
        return
    count, examples = 0, []
    for start in range(0, values.size, _BLOCK):
        distinct, repeats = np.unique(values[start : start + _BLOCK], return_counts=True)
        if samples.ends is not None:
            repeats = np.diff(samples.covered(start + np.arange(distinct.size + 1)))
        outside = ~_possible(law, distinct, samples.precision)
        count += int(repeats[outside].sum())
        examples += list(distinct[outside][:1])
    if count:
        example = int(examples[0]) + law.origin if law.origin else examples[0]
        is_between = law.is_discrete and law.low <= float(examples[0]) <= law.high
        _refuse(count, samples.size, text, f"{example!s}{', where its pmf is 0' * is_between}")


def _ends_decide(law: Law, values: NDArray[Any]) -> bool:
    """Whether all the sorted values are possible if the first and the last are."""
    if law.has_holes:
        return False
    may_be_fractions = law.is_discrete and values.dtype.kind == "f"
    return not may_be_fractions or all((np.rint(part) == part).all() for part in blocks(values))


def _possible(law: Law, values: NDArray[Any], precision: Precision) -> Bools:
    x = values.astype(np.float64)
    low, high = allowed_range(law.low, law.high, precision if values.dtype.kind == "f" else None)
    # Whether the law can overflow so often is checked later.
    finite = np.clip(x, -precision.largest, precision.largest)
    # A shift by a fraction may round a value past its end by more than that, but not by a margin.
    is_within = (low - law.atom_margin <= finite) & (finite <= high + law.atom_margin)
    return is_within & ~law.in_holes(x, precision)


def _check_infinities(samples: Ordered, law: Law, text: str) -> None:
    """Refuse more infinities than the law's mass beyond the largest float can explain."""
    if np.isfinite(samples.values[[0, -1]]).all():
        return
    below, finite = samples.up_to(np.array([-np.inf, FLOAT64.largest])).tolist()
    for infinity, count in ((-np.inf, below), (np.inf, samples.size - finite)):
        chance = np.nan_to_num(law.span_mass(np.array([infinity]), samples.precision))
        if at_least(np.array([count]), samples.size, chance)[0] <= _IMPOSSIBLE:
            due = f", where overflow explains {samples.size * chance[0]:.3g}" if chance[0] else ""
            _refuse(count, samples.size, text, f"{infinity}{due}")


def _refuse(count: int, n: int, text: str, example: str) -> NoReturn:
    raise Problem(
        f"{count:,} of {n:,} samples are outside the support of {text}, such as {example}"
    )
