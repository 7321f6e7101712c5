"""From what the test returned to sorted columns, all of whose values the law allows."""

import math
import numbers
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ...data.arrays import Numbers, blocks, count_labels, label, read_array, read_numbers
from ...errors import Problem, shown
from ...stats.fit.lattice import Lattice
from ...stats.fit.laws import Continuous, Law, Table
from ...stats.fit.ordered import Ordered
from ...stats.fit.rounding import Rounded, unexplained_infinities
from ...stats.precision import FLOAT64, Precision
from ..arguments import as_number

COARSE = "the samples' floats are too coarse for this distribution"


def split_columns(returned: Any, n: int, law: Law) -> tuple[Sequence[Any], tuple[int, ...]]:
    """Each column as Numbers, labels or counts, and the shape of one sample."""
    if isinstance(returned, Mapping):
        counts = read_counts(returned)
        if counts.total() != n:
            raise Problem(f"the counts sum to {counts.total():,}; they must sum to n={n:,}")
        return [counts], ()
    kinds = set(map(type, law.labels))
    if all(issubclass(kind, numbers.Real) for kind in kinds):
        read = read_numbers(returned, n)
        if not (read.rounded and isinstance(law, Table)):
            columns = [read._replace(stored=column) for column in _columns(read.stored)]
            return columns, read.stored.shape[1:]
    if any(issubclass(kind, tuple) for kind in kinds):
        return [count_labels(returned, n)], ()
    if isinstance(returned, list | tuple):
        if not (returned and isinstance(returned[0], list | tuple | np.ndarray)):
            return [count_labels(returned, n)], ()
        returned = np.array(returned, object)
    array = read_array(returned, n)
    return _columns(array), array.shape[1:]


def _columns(array: NDArray[Any]) -> list[NDArray[Any]]:
    return [array[(slice(None), *index)] for index in np.ndindex(array.shape[1:])]


def read_counts(returned: Mapping[Any, Any]) -> Counter[Any]:
    counts: Counter[Any] = Counter()
    for outcome, given in returned.items():
        if not 0 <= (count := as_number(given)) == count // 1:
            raise Problem(
                f"the count of {shown(outcome)} is {shown(given)}; "
                "return how often each outcome came up, as whole numbers"
            )
        counts[label(outcome)] += int(count)
    return +counts


def ordered(column: Any, law: Law, text: str) -> Ordered:
    """One of the columns from `split_columns`. Raises Problem if the law rules out a sample."""
    if isinstance(law, Table):
        return _counted(column, law, text)
    if isinstance(column, Counter):
        outcomes = read_numbers(list(column), what="outcomes")
        if outcomes.stored.ndim > 1:
            _refuse(column.total(), column.total(), text, shown(next(iter(column))))
        column = outcomes._replace(stored=np.repeat(outcomes.stored, list(column.values())))
    values = _sorted(column)
    if law.origin:
        values = _from_origin(values, law.origin, text)
    samples = Ordered(values, column.precision or FLOAT64)
    _check_support(samples, law, text)
    return samples


def _sorted(column: Numbers) -> NDArray[Any]:
    """The only copy of the samples that we make."""
    stored = column.stored
    if stored.itemsize > 2 or stored.size < 2**16:
        values = column.values
        values = values.copy() if values is stored else values
        values.sort()
        return values
    # Counting each bit pattern is several times faster.
    bits = np.dtype(f"u{stored.itemsize}")
    counts = sum(np.bincount(block, minlength=2**16) for block in blocks(stored.view(bits)))
    seen = np.flatnonzero(counts)
    values = column._replace(stored=seen.astype(bits).view(stored.dtype)).values
    order = np.argsort(values)
    return np.repeat(values[order], np.asarray(counts)[seen[order]])


def _counted(column: Any, law: Table, text: str) -> Ordered:
    if isinstance(column, Numbers):
        counts, precision = count_labels(column.values), column.precision
    else:
        counts = column if isinstance(column, Counter) else count_labels(column)
        precision = None
    places = _rounded_places(law, precision) if precision else law.places
    unknown = [outcome for outcome in counts if outcome not in places]
    near: dict[Any, int] = {}
    for outcome in unknown:
        if (place := _near_place(outcome, places, precision)) is None:
            outside = sum(counts[each] for each in unknown if each not in near)
            _refuse(outside, counts.total(), text, shown(outcome))
        near[outcome] = place
    repeats = np.zeros(law.values.size, np.int64)
    np.add.at(repeats, [places.get(x, near.get(x, 0)) for x in counts], list(counts.values()))
    return Ordered(law.values, FLOAT64, np.cumsum(repeats))


def _near_place(x: object, places: Mapping[Any, int], precision: Precision | None) -> int | None:
    """The one fractional outcome that a float misses by arithmetic, as 3 * 0.1 misses 0.3."""
    if not isinstance(x, float) or x.is_integer():
        return None
    # The keys of counts no longer show their type.
    precision = precision or Precision.of(np.float32 if np.float32(x).item() == x else np.float64)
    reach = 2 * float(precision.step(x))
    near = [
        i
        for each, i in places.items()
        if isinstance(each, float) and each % 1 and abs(each - x) <= reach
    ]
    return near[0] if len(near) == 1 else None


def _rounded_places(law: Table, precision: Precision) -> dict[Any, int]:
    """float32(0.1) stands for the outcome 0.1."""
    rounded = precision.round(read_numbers(law.labels).values if law.labels else law.values)
    places = {outcome: index for index, outcome in enumerate(rounded.tolist())}
    if len(places) < rounded.size:
        raise Problem(f"{COARSE}, since two outcomes round to one; return integers or wider floats")
    return places


def _from_origin(values: NDArray[Any], origin: int, text: str) -> NDArray[Any]:
    if values.dtype.kind == "f":
        raise Problem(f"{COARSE}, whose values are huge; return them as 64-bit integers")
    for end in int(values[0]), int(values[-1]):
        if abs(end - origin) >= 2**62 or values.itemsize < 8:
            raise Problem(f"some samples are outside the support of {text}, such as {end}")
    first, values = int(values[0]) - origin, values.view(np.int64)
    values -= values[0]
    values += first
    return values


def _check_support(samples: Ordered, law: Law, text: str) -> None:
    if isinstance(law, Continuous) and (law.low, law.high) != (-math.inf, math.inf):
        ends = f"[{law.low:g}, {law.high:g}]".replace("[-inf", "(-inf").replace("inf]", "inf)")
        text = f"{text}, {ends}"
    rounded, values = Rounded(law, samples.precision), samples.values
    whole = isinstance(law, Lattice) and law.every_integer and values.dtype.kind != "f"
    ends_decide = whole or isinstance(law, Continuous)
    if ends_decide and rounded.possible(samples.at(np.array([0, -1]))).all():
        return
    count, examples = 0, []
    for block in blocks(values):
        distinct, repeats = np.unique(block, return_counts=True)
        outside = ~rounded.possible(distinct.astype(np.float64))
        count += int(repeats[outside].sum())
        examples += list(distinct[outside][:1])
    if count:
        example = int(examples[0]) + law.origin if law.origin else examples[0]
        _refuse(count, values.size, text, str(example))


def check_infinities(samples: Ordered, law: Law, text: str) -> None:
    for infinity, count in unexplained_infinities(law, samples):
        _refuse(count, samples.size, text, str(infinity))


def _refuse(count: int, n: int, text: str, example: str) -> NoReturn:
    raise Problem(
        f"{count:,} of {n:,} samples are outside the support of {text}, such as {example}"
    )
