"""Samples of any outcomes, as codes in one order. Numbers keep their exact value in it."""

import datetime
import decimal
import math
import numbers
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...data.arrays import count_labels, label, read_array
from ...stats.compare.ties import join_near_ties
from ...stats.compare.two_samples import Counts

# The sorts of label, in their order.
_NUMBER, _TIME, _TUPLE, _TEXT, _UNORDERED = range(5)
_REAL = numbers.Real | decimal.Decimal
# Even a vocabulary of words has many that occur once, so only a larger share is worth a warning.
_MOST_SINGLES = 0.5


class Labels(NamedTuple):
    """Samples of one size, in which each draw is an index into a sorted list of labels."""

    distinct: list[Any]
    # One row for each sample.
    codes: Counts
    # Each label's rank, and its sort. Labels that have no order share a rank.
    ranks: Counts
    sorts: Counts

    @property
    def has_size(self) -> Any:
        """For each label, whether it is a number, a time or a tuple."""
        return self.sorts < _TEXT

    def warnings(self, effect: float) -> tuple[str, ...]:
        """Of a label that never repeats, a test sees only its rank: in effect, how it starts."""
        once = np.flatnonzero(np.bincount(self.codes.ravel()) == 1)
        single = [self.distinct[at] for at in once[self.sorts[once] > _TIME]]
        rows = sum(len(list(_fractions(one))) > 1 for one in single)
        share = len(single) / self.codes.size
        warning = (
            f"can see little of the {share:.0%} of its draws whose label occurs just once; return "
            "numbers, rows of one length, or something that repeats, such as a first word"
        )
        return (warning,) * (share > _MOST_SINGLES or rows > effect * self.codes.size)


def read_labels(samples: Sequence[Any], n: int, what: Sequence[str], exact: bool) -> Labels:
    """Unless `exact`, floats that only rounding tells apart are one label. Raises Problem."""
    seen = count_labels(samples[0], n, what[0])
    for sample, name in zip(samples[1:], what[1:], strict=True):
        seen += count_labels(sample, n, name)
    joined = {} if exact else _near_ties(seen)
    plain = {one: _replaced(one, joined) if joined else one for one in seen}
    keys = {one: _key(one) for one in plain.values()}
    distinct = sorted(keys, key=lambda one: (keys[one], "" if keys[one][0] < _TUPLE else str(one)))
    index = {one: at for at, one in enumerate(distinct)}
    codes = np.array([[index[plain[label(one)]] for one in _draws(sample)] for sample in samples])
    ordered = [keys[one] for one in distinct]
    ranks = np.cumsum([False, *map(tuple.__ne__, ordered, ordered[1:])])
    return Labels(distinct, codes, ranks, np.array([key[0] for key in ordered]))


def _draws(sample: Any) -> Any:
    if isinstance(sample, list | tuple):
        return sample
    array = read_array(sample)
    return array if array.dtype.kind in "mM" else array.tolist()


def _key(one: Any) -> tuple[Any, ...]:
    """It depends on the label's value alone, so it cannot tell which sample gave the label."""
    if isinstance(one, str):
        return _TEXT, _written_number(one), one
    if isinstance(one, tuple):
        return _TUPLE, *map(_key, one)
    if isinstance(one, np.datetime64 | np.timedelta64):
        return _TIME, int(one.astype(f"{one.dtype.kind}8[ns]").astype(np.int64))
    if isinstance(one, _REAL) and one == one:
        return _NUMBER, one
    if isinstance(one, datetime.datetime):
        one -= datetime.datetime(1970, 1, 1, tzinfo=one.tzinfo and datetime.timezone.utc)
    if isinstance(one, datetime.timedelta):
        return _TIME, one // datetime.timedelta(microseconds=1) * 1000
    return (_UNORDERED,)


def _written_number(text: str) -> float:
    """NumPy turns numbers into text where they share an array with text."""
    try:
        return min(math.inf, float(text))
    except ValueError:
        return math.inf


def _fractions(one: Any) -> Iterator[Any]:
    """The numbers in a label that are not whole."""
    if isinstance(one, tuple):
        for part in one:
            yield from _fractions(part)
    elif not isinstance(one, str) and _key(one)[0] == _NUMBER and abs(one) < 2**53 and one % 1:
        yield one


def _near_ties(seen: dict[Any, int]) -> dict[Any, float]:
    """What to put in place of numbers in the labels. Both samples together decide it."""
    found = [(number, count) for one, count in seen.items() for number in _fractions(one)]
    if not found:
        return {}
    given, counts = zip(*found, strict=True)
    values = np.array(given, float)
    narrow = values.astype(np.float32).astype(float)
    values = np.where(np.isin(narrow, values), narrow, values)
    before = np.sort(np.repeat(values, counts))
    join_near_ties(after := before.copy())
    joined = after[before.searchsorted(values)].tolist()
    return {old: new for old, new in zip(given, joined, strict=True) if old != new}


def _replaced(one: Any, joined: dict[Any, float]) -> Any:
    if isinstance(one, tuple):
        return tuple(_replaced(part, joined) for part in one)
    return joined.get(one, one)
