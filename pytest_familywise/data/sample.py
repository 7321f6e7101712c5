"""The one reader of what a test drew: lists, arrays, tensors, data frames and counts.

It alone refuses bad data, with a Problem. It never changes the test's data.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import Problem, TooFew, described, shown
from ..stats.precision import Precision
from .labels import REAL, detached, encode, label, short_float

# Long arrays are read this many values at a time, which keeps temporary arrays small.
_BLOCK = 2**16
# Counts become single draws only up to here, as each takes memory.
_MOST_EXPANDED = 10**8
# Floats skip integers from here on.
HUGE = 2**53
# Arithmetic may carry a value past its bounds by this share of their width.
_ROUNDING = 1e-6
_ROW = (list, tuple, np.ndarray)


class Form(NamedTuple):
    """The data that a kind takes. By default those are real numbers, or rows of them."""

    # With "allowed", data that are all numbers stay numbers, and a NaN among them is refused.
    # With "always", numbers are labels too, and NaN is the missing label.
    labels: Literal["never", "allowed", "always"] = "never"
    # Whether one draw may be a row or a matrix.
    rows: bool = True
    # Whether a complex number is taken, as two coordinates on a last axis.
    complex: bool = False
    # Whether counts stay as weights. Otherwise the kind gets their draws, in a random order.
    weights: bool = False


NUMBERS = Form()


@dataclass(frozen=True, eq=False)
class Sample:
    """What a test drew, in the order drawn.

    >>> sample = read_sample({"b": 2.0, "a": 1}, Form(labels="allowed"))
    >>> sample.size, sample.labels, sample.counts()
    (3, ('a', 'b'), {'a': 1, 'b': 2})
    """

    # One draw for each index of the first axis: bools, integers or floats, and never NaN. An
    # array keeps its own type and memory, so do not write to it.
    values: NDArray[Any]
    # The float format that the numbers came in, or a data frame's coarsest. None if no floats.
    precision: Precision | None = None
    # For labels: the distinct ones in order. The values are then indices into them.
    labels: tuple[Any, ...] | None = None
    # For counts: how often each of the values came up, which is once at least.
    weights: NDArray[np.int64] | None = None
    # For a data frame: each column's name, and its own type if the types differ.
    names: tuple[str, ...] = ()
    types: tuple[np.dtype[Any], ...] = ()
    # The numbers as Python's objects, if the values had to round them, as for 2**70 + 1.
    exact: NDArray[Any] | None = None
    # False if the order of the draws is not known, as for counts.
    is_ordered: bool = True
    is_complex: bool = False
    # Whether the rows were written as tuples, which suggests that each is one outcome.
    from_tuples: bool = False

    @property
    def size(self) -> int:
        """The number of draws."""
        return len(self.values) if self.weights is None else int(self.weights.sum())

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one draw."""
        return self.values.shape[1:]

    @property
    def width(self) -> int:
        """The number of columns, which number the entries of a matrix row by row."""
        return math.prod(self.shape)

    @property
    def rows(self) -> NDArray[Any]:
        """The values, with each draw as one flat row."""
        return self.values.reshape(len(self.values), -1)

    def column_name(self, index: int) -> str:
        """Return what a message calls a column, or nothing if a draw is a single value."""
        if self.names:
            return f"column {shown(self.names[index])}"
        if not self.shape:
            return ""
        return "column " + ", ".join(map(str, np.unravel_index(index, self.shape)))

    def column(self, index: int) -> "Sample":
        """Return one column, in the type and precision that it came in."""
        at: Any = (slice(None), *np.unravel_index(index, self.shape)) if self.shape else slice(None)
        if self.labels is not None:
            used, codes = np.unique(self.values[at], return_inverse=True)
            column = Sample(codes, labels=tuple(self.labels[code] for code in used))
        elif self.types and self.types[index].kind != "O":
            source = self.values if self.exact is None else self.exact
            column = from_array(source[at].astype(self.types[index]))
        elif self.exact is not None:
            column = from_array(self.exact[at])
        else:
            column = Sample(self.values[at], self.precision)
        return replace(column, weights=self.weights, is_ordered=self.is_ordered)

    def take(self, index: Any) -> "Sample":
        """Return the draws that a NumPy index picks."""
        exact = None if self.exact is None else self.exact[index]
        weights = None if self.weights is None else self.weights[index]
        return replace(self, values=self.values[index], exact=exact, weights=weights)

    def expanded(self, rng: np.random.Generator) -> "Sample":
        """Return counts as single draws in a random order, and any other sample as it is."""
        if self.weights is None:
            return self
        if self.size > _MOST_EXPANDED:
            raise Problem(
                f"the counts sum to {self.size:,}, but this claim takes {_MOST_EXPANDED:,} at "
                "most; count fewer draws"
            )
        index = rng.permutation(np.repeat(np.arange(len(self.values)), self.weights))
        return replace(self, weights=None).take(index)

    def as_labels(self, whole_rows: bool = False) -> "Sample":
        """Return the sample with its numbers as exact labels. A whole row becomes a tuple."""
        sample = self
        if self.labels is None:
            codes, labels = _encoded(self.values if self.exact is None else self.exact)
            sample = replace(self, values=codes, labels=labels, exact=None, types=())
        if not (whole_rows and self.shape):
            return sample
        distinct, index = distinct_draws(sample.values)
        codes, labels = encode(map(label, objects(sample.labels or ())[distinct].tolist()))
        return replace(sample, values=codes[index], labels=labels, names=())

    def counts(self) -> dict[Any, int]:
        """Return how often each outcome came up, in the labels' order. A row is a tuple."""
        sample = self.as_labels(whole_rows=True)
        totals = np.bincount(sample.values, self.weights).astype(np.int64).tolist()
        pairs = zip(sample.labels or (), totals, strict=False)
        return {outcome: total for outcome, total in pairs if total}


def read_sample(
    data: object, form: Form = NUMBERS, n: int | None = None, what: str = "samples"
) -> Sample:
    """Return the data as a Sample of n draws or more. Messages call the draws `what`.

    Raises TooFew for fewer than n, and Problem for anything else that does not fit the form.

    >>> read_sample([[1, 2], [3, 4], [5, 6]], n=2).shape
    (2,)
    >>> read_sample([0.5, float("nan")])
    Traceback (most recent call last):
    pytest_familywise.errors.Problem: 1 of 2 samples are NaN, the first at index 1
    """
    return read_samples([data], form, n, [what])[0]


def read_samples(
    data: Sequence[object], form: Form | None, n: int | None, whats: Sequence[str]
) -> list[Sample]:
    """Return several samples, as `read_sample` does. If one holds labels, they all do.

    With no form they are not checked, and only their sizes and shapes are of use.
    """
    samples = [_read(each, n, what) for each, what in zip(data, whats, strict=True)]
    if form is None:
        return samples
    has_labels = any(sample.labels is not None for sample in samples)
    if form.labels == "always" or (form.labels == "allowed" and has_labels):
        samples = [sample.as_labels() for sample in samples]
    for sample, what in zip(samples, whats, strict=True):
        check_size(sample, n, what)
        _check_form(sample, form, what)
    return samples


def allowed_range(low: float, high: float, precision: Precision | None) -> tuple[float, float]:
    """Return the least and the greatest value that count as within the bounds.

    This is the one policy for rounding. A float may pass a bound by a millionth of the bounds'
    width, or by one step of its own type. Clip it to the bounds before you use it. An integer
    gets no allowance, and infinity is never within bounds.

    >>> low, high = allowed_range(0, 1, Precision.of(np.float64))
    >>> low < -1e-9 < 1 + 1e-9 < high < 1.00001
    True
    """
    if precision is None:
        return low, high
    slack = _ROUNDING * (high - low) if math.isfinite(high - low) else 0.0
    below = float(precision.next(precision.round(float(low)), -1))
    above = float(precision.next(precision.round(float(high)), 1))
    return (
        max(min(low - slack, below), -precision.largest),
        min(max(high + slack, above), precision.largest),
    )


def blocks(array: NDArray[Any], size: int = _BLOCK) -> Iterator[NDArray[Any]]:
    """Yield views of whole rows, with about `size` values in each."""
    rows = max(1, size * len(array) // array.size)
    return (array[start : start + rows] for start in range(0, len(array), rows))


def joint_codes(samples: Sequence[Sample]) -> tuple[list[NDArray[np.intp]], tuple[Any, ...]]:
    """Return the values of several samples of labels as indices into one list, and that list."""
    own = [sample.labels or () for sample in samples]
    codes, labels = encode(itertools.chain(*own))
    tables = np.split(codes, np.cumsum(list(map(len, own)))[:-1])
    return [table[sample.values] for table, sample in zip(tables, samples, strict=True)], labels


def distinct_draws(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the distinct numbers or rows in order, and each draw's index among them."""
    if values.ndim == 1:
        return np.unique(values, return_inverse=True)
    # np.unique can do this too, but is many times slower on rows.
    rows = values.reshape(len(values), -1)
    order = np.lexsort(rows.T[::-1])
    is_new = np.append(True, np.not_equal(rows[order[1:]], rows[order[:-1]]).any(axis=1))
    index = np.empty(len(rows), np.intp)
    index[order] = is_new.cumsum() - 1
    return values[order[is_new]], index


def check_size(sample: Sample, n: int | None, what: str) -> None:
    if n is None or sample.size >= n:
        return
    if sample.weights is not None:
        raise TooFew(f"the counts of the {what} sum to {sample.size:,}; return at least n={n:,}")
    shape = sample.values.shape
    if sample.names or max(shape) < n:
        fix = f"return at least n={n:,}"
        if 2 * sample.size <= n <= sample.values.size and not sample.names:
            fix += f" (if shape {shape} holds batches, join them with np.concatenate)"
        raise TooFew(f"the test returned {sample.size:,} {what}; {fix}")
    wanted = (shape[-1], *shape[:-1]) if shape[-1] >= n else (n, *shape[1:])
    fix = f"return one row for each, shape {wanted}"
    if shape[1] >= n:
        fix += " (for Markov chains, give their number as chains=)"
    raise TooFew(f"the {what} have shape {shape}; {fix}")


def _check_form(sample: Sample, form: Form, what: str) -> None:
    if sample.labels is not None and form.labels == "never":
        odd = next(one for one in reversed(sample.labels) if not _is_number(type(one)))
        if odd is None:
            _refuse_missing(sample.values == sample.labels.index(None), sample, what, "missing")
        if isinstance(odd, tuple):
            raise Problem(f"the {what} are rows of unequal lengths; return rows of one length")
        raise Problem(f"the {what} include {shown(odd)}; return real numbers")
    if sample.is_complex and not form.complex:
        raise Problem(f"the {what} are complex; return real numbers")
    if sample.width > 1 and not form.rows:
        raise Problem(f"the {what} have shape {sample.values.shape}; return one value for each")
    # The least of the values is NaN if any is, and finding it needs no temporary array.
    if sample.values.dtype.kind == "f" and np.isnan(sample.values.min()):
        _refuse_missing(np.isnan(sample.values), sample, what, "NaN")


def _refuse_missing(missing: NDArray[np.bool_], sample: Sample, what: str, state: str) -> None:
    if sample.weights is not None:
        count = sample.weights[missing.reshape(len(missing), -1).any(axis=1)].sum()
        raise Problem(f"{count:,} of {sample.size:,} {what} are {state}")
    index = np.unravel_index(missing.argmax(), missing.shape)
    where = ", ".join(map(str, index)) or "0"
    if sample.names:
        where = f"{index[0]} of {sample.column_name(int(index[1]))}"
    raise Problem(
        f"{np.count_nonzero(missing):,} of {missing.size:,} {what} are {state}, "
        f"the first at index {where}"
    )


def _read(data: Any, n: int | None, what: str) -> Sample:
    """Return the data as a Sample that may still hold NaN."""
    if isinstance(data, Sample):
        return data
    try:
        if isinstance(data, Mapping):
            return _from_counts(data, what)
        columns = frame_columns(data)
        if columns:
            return from_columns(columns, what)
        array = as_array(data, what)
        if not array.ndim:
            wanted = f"its {what}" if n is None else f"its {n:,} {what}"
            raise Problem(f"the test returned {shown(data)}; return a list or array of {wanted}")
        _refuse_empty(array, what)
        if array.dtype == object and array.ndim == 1 and isinstance(array[0], _ROW):
            # A column whose cells are rows.
            data = array.tolist()
            array = as_array(data, what)
        sample = from_array(array)
    except (TypeError, ValueError, RuntimeError) as error:
        fix = "return a list, an array, a data frame or counts"
        if "unhashable" in str(error):
            fix = "each must be one outcome, so use a frozenset for a set, and a tuple for a dict"
        raise Problem(f"the {what} cannot be read: {described(error)}; {fix}") from None
    first = data[0] if isinstance(data, list | tuple) else data
    return replace(
        sample,
        precision=short_float(first) or sample.precision,
        from_tuples=isinstance(data, list | tuple) and isinstance(first, tuple),
    )


def _refuse_empty(array: NDArray[Any], what: str) -> None:
    if not array.size:
        raise Problem(f"the {what} are empty, with shape {array.shape}; return at least one value")


def _from_counts(counts: Mapping[Any, Any], what: str) -> Sample:
    outcomes, weights = [], []
    for outcome, given in counts.items():
        count: Any = label(given) if getattr(given, "shape", ()) == () else None
        is_number = _is_number(type(count)) and not isinstance(count, bool)
        if not (is_number and 0 <= count < HUGE and count == int(count)):
            raise Problem(
                f"the count of {shown(outcome)} is {shown(given)}; return a list, an array, a "
                "data frame, or how often each outcome came up, as whole numbers"
            )
        if count:
            outcomes.append(outcome)
            weights.append(int(count))
    sample = _read(outcomes, None, what)
    return replace(sample, weights=np.array(weights, np.int64), is_ordered=False)


def frame_columns(data: Any) -> list[tuple[str, Any]]:
    """Return the name and the values of each column, or nothing if this is no data frame."""
    if isinstance(data, np.ndarray) and data.ndim == 1:
        return [(name, data[name]) for name in data.dtype.names or ()]
    if not hasattr(type(data), "columns"):
        return []
    import narwhals

    data = narwhals.to_native(data, pass_through=True)
    if narwhals.dependencies.is_pandas_like_dataframe(data):
        # Only pandas lets columns share a name, which narwhals refuses.
        return [(str(name), column) for name, column in data.items()]
    frame = narwhals.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        return []
    return [(column.name, column.to_native()) for column in frame.iter_columns()]


def from_columns(columns: list[tuple[str, Any]], what: str) -> Sample:
    names = tuple(name for name, _ in columns)
    arrays = [as_array(column, what) for _, column in columns]
    _refuse_empty(arrays[0], what)
    # A cell that holds a row is one label.
    parts = [from_array(array if array.ndim == 1 else objects(array)) for array in arrays]
    if any(part.labels is not None or part.is_complex for part in parts):
        columns_of_labels = [part.as_labels(whole_rows=True) for part in parts]
        codes, labels = joint_codes(columns_of_labels)
        return Sample(np.column_stack(codes), labels=labels, names=names)
    values = np.column_stack([part.values for part in parts])
    own = [part.values if part.exact is None else part.exact for part in parts]
    types = tuple(array.dtype for array in own)
    exact = None
    if values.dtype.kind == "f" and any(map(_is_beyond_floats, own)):
        exact = np.column_stack([array.astype(object) for array in own])
    precision = max((part.precision for part in parts if part.precision), default=None)
    types = types if len(set(types)) > 1 else ()
    return Sample(values, precision, names=names, types=types, exact=exact)


def _is_beyond_floats(array: NDArray[Any]) -> bool:
    if array.dtype.kind in "iu":
        return max(int(array.max()), -int(array.min())) > HUGE
    return array.dtype.kind == "O"


def as_array(data: Any, what: str) -> NDArray[Any]:
    """Return an array of any type that holds the data exactly."""
    if isinstance(data, list | tuple):
        return _list_as_array(data, what)
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        _refuse_missing(np.ma.getmaskarray(data), Sample(data), what, "masked")
    arrow_type = getattr(data, "type", None)
    if hasattr(arrow_type, "index_type"):
        # Arrow gives NumPy a real value for each null of a chunked dictionary array.
        data = data.cast(data.type.value_type)
    return np.asarray(detached(data))


def _list_as_array(items: Sequence[Any], what: str) -> NDArray[Any]:
    kinds = set(map(type, items))
    if any(issubclass(kind, np.ma.MaskedArray) or hasattr(kind, "detach") for kind in kinds):
        items = [as_array(item, what) for item in items]
    if any(issubclass(kind, str | bytes) for kind in kinds):
        return objects(items)
    try:
        array = np.asarray(items)
    except ValueError:
        # Rows of unequal lengths are labels.
        return objects(items)
    if not array.size:
        return objects(items) if tuple in kinds else array
    if kinds == {int} and array.dtype == np.float64 and array.min() >= 0:
        return np.array(items, np.uint64)
    # NumPy makes text of numbers beside text, and floats of huge integers beside floats.
    if array.dtype.kind in "US" or (array.dtype == np.float64 and (np.abs(array) >= HUGE).any()):
        return np.array(items, object)
    return array


def objects(items: Any) -> NDArray[Any]:
    """Return a flat array with one cell for each item, even if that is a row."""
    return np.fromiter(items, object, len(items))


def from_array(array: NDArray[Any]) -> Sample:
    if array.dtype == object and all(map(_is_number, set(map(type, array.flat)))):
        return _from_number_objects(array)
    if short_float(array):
        return Sample(array.astype(np.float32), short_float(array))
    if array.dtype.kind == "c":
        return replace(from_array(np.stack([array.real, array.imag], axis=-1)), is_complex=True)
    if array.dtype.kind not in "biuf":
        codes, labels = _encoded(array)
        return Sample(codes, labels=labels)
    # Only a long double, or another machine's byte order, is copied.
    native = np.float64 if array.itemsize > 8 else array.dtype.newbyteorder("=")
    values = array.astype(native, copy=False)
    return Sample(values, Precision.of(values.dtype) if values.dtype.kind == "f" else None)


def _is_number(kind: type) -> bool:
    return kind is not np.timedelta64 and issubclass(kind, REAL | complex | np.complexfloating)


def _from_number_objects(array: NDArray[Any]) -> Sample:
    items = array.ravel().tolist()
    typed = np.array(items)
    if typed.dtype.kind in "biuc" or typed.dtype in (np.float16, np.float32):
        return from_array(typed.reshape(array.shape))
    floats = list(map(nearest_float, items))
    sample = from_array(np.reshape(floats, array.shape))
    # A huge integer stays one, even where a float happens to hold it.
    is_exact = all(
        isinstance(item, float) or (item == nearest and abs(nearest) < HUGE)
        for item, nearest in zip(items, floats, strict=True)
    )
    return sample if is_exact else replace(sample, exact=array)


def nearest_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _encoded(array: NDArray[Any]) -> tuple[NDArray[np.intp], tuple[Any, ...]]:
    """Return what `encode` does, with the codes in the array's shape."""
    if array.dtype.kind not in "biufmM":
        codes, labels = encode(array.ravel().tolist())
        return codes.reshape(array.shape), labels
    distinct = np.unique(array)
    codes, labels = encode(distinct if array.dtype.kind in "mM" else distinct.tolist())
    return codes[distinct.searchsorted(array)], labels
