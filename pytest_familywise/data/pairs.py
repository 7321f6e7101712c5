"""Two samples in one form, so that equal values in them compare equal."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import Problem, shown
from ..stats.compare.ties import join_near_ties
from ..stats.precision import FLOAT32, Precision
from .labels import NUMBER, TIME, order_key
from .sample import HUGE, Sample, distinct_draws, joint_codes

# Independent samples with this many different draws are never equal, even when sorted.
_MANY_VALUES = 100
# Rounding leaves nothing to compare if it makes this share of the draws equal.
_NEARLY_ALL = 0.9
# Labels never repeat if this share of the draws occur once, and next to none occur twice.
# A large vocabulary has many that occur once too, but also some that occur twice.
_MOST_SINGLES, _FEWEST_DOUBLES = 0.5, 0.01


class Labels(NamedTuple):
    """The distinct labels of two samples, in order."""

    distinct: tuple[Any, ...]
    # Each label's rank, and its sort. Labels that have no order share a rank.
    ranks: NDArray[np.intp]
    sorts: NDArray[np.intp]

    def numbers(self, codes: NDArray[Any]) -> NDArray[Any]:
        """Return a column's labels as numbers: their own if floats hold them, or else ranks."""
        used, index = np.unique(codes, return_inverse=True)
        own = [self.distinct[code] for code in used]
        if (self.sorts[used] == NUMBER).all() and max(map(abs, own)) < HUGE:
            return np.array(own, float)[index]
        return np.unique(self.ranks[used], return_inverse=True)[1][index]


class Pair(NamedTuple):
    """Two samples of numbers, rows or matrices, whose draws have one shape and one type."""

    first: NDArray[Any]
    second: NDArray[Any]
    # The relative spacing of the floats that they were rounded to; 0 for integers.
    step: float = 0.0
    # The names of a data frame's columns.
    names: tuple[str, ...] = ()
    # For labels: what the values are indices into.
    labels: Labels | None = None
    # Whether the values stand for False and True.
    are_bools: bool = False

    @property
    def width(self) -> int:
        return math.prod(self.first.shape[1:])

    def counts(self) -> tuple[NDArray[Any], NDArray[np.intp], NDArray[np.intp]]:
        """Return the distinct draws in order, and how often each sample has each of them."""
        distinct, codes = distinct_draws(np.concatenate([self.first, self.second]))
        first, second = np.split(codes, [len(self.first)])
        size = len(distinct)
        return distinct, np.bincount(first, minlength=size), np.bincount(second, minlength=size)

    def outcome(self, draw: Any) -> Any:
        """Return one draw as the user wrote it."""
        if np.ndim(draw):
            return tuple(map(self.outcome, draw))
        if self.labels:
            return self.labels.distinct[draw]
        return bool(draw) if self.are_bools else draw.item()

    def unseen_share(self, effect: float, floats_seen: int = 1) -> float:
        """Return the share of the draws whose label never repeats, or 0 if that hides little.

        Of such a label a test sees only its rank, which shows `floats_seen` of a tuple's floats.
        """
        if not self.labels:
            return 0
        distinct, sorts = self.labels.distinct, self.labels.sorts
        counts = np.bincount(np.append(self.first, self.second), minlength=len(distinct))
        singles = np.flatnonzero((counts == 1) & (sorts > TIME))
        doubles = np.count_nonzero((counts == 2) & (sorts > TIME))
        share = float(singles.size / counts.sum())
        rows = sum(len(list(_fractions(distinct[at]))) > floats_seen for at in singles)
        never_repeat = share > _MOST_SINGLES and doubles < _FEWEST_DOUBLES * singles.size
        return share if never_repeat or rows > effect * counts.sum() else 0


def of_one_size(first: Sample, second: Sample, rng: np.random.Generator) -> list[Sample]:
    """Return the shorter sample whole, and as many random draws of the longer."""
    size = min(first.size, second.size)
    return [
        sample if sample.size == size else sample.take(rng.permutation(sample.size)[:size])
        for sample in (first, second)
    ]


def refuse_copies(pair: Pair, first: Sample, second: Sample) -> None:
    """Raise Problem if the pair that was made of these samples is one sample twice."""
    one, other = pair.first, pair.second
    if not (first.is_ordered and second.is_ordered):
        one, other = np.sort(one, axis=0), np.sort(other, axis=0)
    if not np.array_equal(one, other):
        return
    # Samples with few different values may be equal by chance.
    is_varied = len(distinct_draws(one)[0]) >= min(_MANY_VALUES, max(len(one), 20))
    if is_varied or np.shares_memory(first.values, second.values):
        raise Problem(
            "the two samples are equal, value for value, so the test cannot fail; "
            "draw the two independently, as from one rng in turn"
        )


def paired(first: Sample, second: Sample, what: str, exact: bool = False) -> Pair:
    """Return both samples in one form. Raises Problem, in which `what` names the second.

    Floats get the coarser of the two precisions, and those that only rounding tells apart are
    equal. With `exact`, nothing is rounded.
    """
    if first.names and second.names:
        second = _in_order_of(first, second, what)
    if first.labels is not None or _floats_would_merge(first, second, exact):
        return as_labels(first, second, exact)
    one, other = first.values, second.values
    if first.width != second.width or (
        min(one.ndim, other.ndim) > 2 and first.shape != second.shape
    ):
        raise Problem(
            f"the {what} have shape {other.shape}; give shape {(second.size, *first.shape)}"
        )
    if exact:
        dtype = np.result_type(one.dtype, other.dtype, np.uint8)
        dtype = np.promote_types(dtype, np.float32) if dtype.kind == "f" else dtype
        pair = Pair(one.astype(dtype, copy=False), other.astype(dtype, copy=False))
    elif first.types or second.types:
        columns = [_aligned(first.column(at), second.column(at)) for at in range(first.width)]
        ones, others, steps, *_ = zip(*columns, strict=True)
        pair = Pair(np.column_stack(ones), np.column_stack(others), max(steps))
    else:
        pair = _aligned(first, second)
    if not exact:
        _refuse_merged(first.values, pair.first)
        _refuse_merged(second.values, pair.second)
    shape = -1, *max(first.shape, second.shape, key=len)
    names = first.names or second.names
    are_bools = one.dtype == other.dtype == bool
    one, other = pair.first.reshape(shape), pair.second.reshape(shape)
    return Pair(one, other, pair.step, names, are_bools=are_bools)


def _in_order_of(first: Sample, second: Sample, what: str) -> Sample:
    """Return the second data frame with its columns in the first's order, if they share names."""
    if first.width != second.width:
        raise Problem(
            f"the {what} have the columns {shown(second.names)}; give {shown(first.names)}"
        )
    if set(first.names) != set(second.names) or len(set(first.names)) < first.width:
        return second
    order = list(map(second.names.index, first.names))
    types = tuple(second.types[at] for at in order) if second.types else ()
    return replace(second.take((slice(None), order)), names=first.names, types=types)


def _floats_would_merge(first: Sample, second: Sample, exact: bool) -> bool:
    """Whether the two have no NumPy type in common that tells their numbers apart."""
    samples = first, second
    if exact and any(sample.exact is not None for sample in samples):
        return True
    if np.result_type(first.values, second.values).kind != "f":
        return False
    integers = [each.values for each in samples if not each.precision or each.exact is not None]
    # Beside plain floats, a huge integer stands for the nearest of them.
    if len(integers) < (1 if exact else 2):
        return False
    return any(max(float(each.max()), -float(each.min())) >= HUGE for each in integers)


def _aligned(first: Sample, second: Sample) -> Pair:
    formats = [sample.precision for sample in (first, second) if sample.precision]
    if not formats:
        dtype = np.result_type(first.values.dtype, second.values.dtype, np.uint8)
        return Pair(first.values.astype(dtype, copy=False), second.values.astype(dtype, copy=False))
    # Of float16 and bfloat16, one has the narrower range and the other the fewer digits.
    eps, tiny, largest = zip(*formats, strict=True)
    coarser = Precision(max(eps), max(tiny), min(largest))
    return Pair(_rounded(first, coarser), _rounded(second, coarser), coarser.eps)


def _rounded(sample: Sample, coarser: Precision) -> NDArray[Any]:
    values = sample.values
    if sample.precision != coarser and coarser >= FLOAT32:
        # What is finite stays so, since an overflow in the other sample is a real difference.
        nearest = coarser.round(values) if coarser > FLOAT32 else values.astype(np.float64)
        values = np.where(np.isinf(values), values, nearest.clip(-coarser.largest, coarser.largest))
    values = values.astype(np.float32 if coarser >= FLOAT32 else np.float64)
    if coarser.tiny <= FLOAT32.tiny:
        # Some libraries turn floats this small into 0 or the least normal one; others keep them.
        values[np.abs(values) <= coarser.tiny] = 0
    return values


def _refuse_merged(values: NDArray[Any], rounded: NDArray[Any]) -> None:
    """Raise Problem if rounding made nearly all of the draws equal in some column."""
    before, after = values.reshape(len(values), -1), rounded.reshape(len(values), -1)
    some = np.sort(after[:: 1 + len(after) // 100], axis=0)
    equal = (after == some[len(some) // 2]).mean(axis=0)
    for at in np.flatnonzero(equal > _NEARLY_ALL):
        merged = equal[at] - np.unique(before[:, at], return_counts=True)[1].max() / len(before)
        if merged > _NEARLY_ALL:
            raise Problem(
                "the test cannot see its effect, since rounding to the coarser float type made "
                f"{merged:.0%} of the values{f' in column {at}' if equal.size > 1 else ''} equal; "
                "draw a wider float type, or shift and scale the samples"
            )


def as_labels(first: Sample, second: Sample, exact: bool = False) -> Pair:
    """Return both samples as indices into one list of labels.

    Rows keep their columns if the two have one shape. Unless `exact`, floats that only rounding
    tells apart are one label.
    """
    is_flat = first.width == second.width == 1 and not (first.from_tuples or second.from_tuples)
    whole_rows = not is_flat and (exact or first.shape != second.shape)
    first, second = first.as_labels(whole_rows), second.as_labels(whole_rows)
    if not exact:
        first, second = _near_ties_joined(first, second)
    (one, other), distinct = joint_codes([first, second])
    keys = list(map(order_key, distinct))
    ranks = np.cumsum([False, *map(tuple.__ne__, keys, keys[1:])])
    labels = Labels(distinct, ranks, np.array([key[0] for key in keys]))
    shape = (-1,) if is_flat else (-1, *first.shape)
    return Pair(one.reshape(shape), other.reshape(shape), 0.0, first.names or second.names, labels)


def _fractions(one: Any) -> Iterator[Any]:
    """Yield the numbers in a label that are not whole."""
    if isinstance(one, tuple):
        for part in one:
            yield from _fractions(part)
    elif not isinstance(one, str) and order_key(one)[0] == NUMBER and abs(one) < HUGE and one % 1:
        yield one


def _near_ties_joined(first: Sample, second: Sample) -> tuple[Sample, Sample]:
    """Return samples of labels with one float in place of all that differ from it by rounding."""
    ones, others = first.labels or (), second.labels or ()
    outcomes = ones + others
    counts = np.bincount(
        np.append(first.values, second.values + len(ones)), minlength=len(outcomes)
    )
    found = [(number, at) for at, one in enumerate(outcomes) for number in _fractions(one)]
    if not found:
        return first, second
    given, places = zip(*found, strict=True)
    values = np.array(given, float)
    # A label no longer shows its type, so a float32 is known by its digits.
    narrow = values.astype(np.float32).astype(float)
    values = np.where(np.isin(narrow, values), narrow, values)
    before = np.sort(np.repeat(values, np.maximum(counts[list(places)], 1)))
    after = before.copy()
    join_near_ties(after)
    joined = dict(zip(given, after[before.searchsorted(values)].tolist(), strict=True))

    def replaced(one: Any) -> Any:
        return tuple(map(replaced, one)) if isinstance(one, tuple) else joined.get(one, one)

    ones, others = tuple(map(replaced, ones)), tuple(map(replaced, others))
    return replace(first, labels=ones), replace(second, labels=others)
