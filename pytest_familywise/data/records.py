"""Records: runs that each give several named fields, such as the results of a simulation.

A field holds one value in each run, or a series. None and NaN are outcomes like any other, and both
mean "missing". To be compared, two sets of records are cut into the same columns. That looks only
at their runs together, so it keeps a permutation test exact.
"""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass, replace
from dataclasses import fields as dataclass_fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import Problem, described, shown
from ..stats.bisection import Bools
from ..stats.precision import FLOAT64, Precision
from .labels import label, short_float
from .sample import Sample, as_array, frame_columns, from_array, objects

# Of a longer series, this many steps are compared, evenly spread.
_MOST_STEPS = 1000
# Steps that a smaller share of the runs reach count only towards their series' mean.
_FEWEST_REACHING = 0.02
# Means are rounded to this many float steps. The mean of shares, say, is all rounding error.
_NOISE_STEPS = 256
# The name of the one field of runs that are no records.
UNNAMED = "the value"
MISSING = "missing values"
ALL_MISSING = "every value is None or NaN, so the test cannot fail; does the model lack a return?"


class Field(NamedTuple):
    """One field of all the runs."""

    # A value for each run, or all the series end to end.
    values: NDArray[Any]
    # For series: the length of each, or -1 where a run has None in place of one.
    lengths: NDArray[np.intp] | None = None
    # The format of floats that NumPy lacks.
    precision: Precision | None = None

    def present(self) -> tuple[Bools, Sample]:
        """Return which of the values are not missing, and those values."""
        if self.values.dtype == object:
            is_there = np.array([label(value) is not None for value in self.values], bool)
        else:
            is_there = self.values == self.values
        sample = from_array(self.values[is_there])
        return is_there, replace(sample, precision=self.precision or sample.precision)

    def at_step(self, step: int) -> "Field":
        """Return one step of each series, which is missing where the series is shorter."""
        assert self.lengths is not None
        reaches = self.lengths > step
        values = self.values[(self.lengths.clip(0).cumsum() - self.lengths)[reaches] + step]
        return Field(filled(values, reaches, np.nan), None, self.precision)

    def totals(self, where: Bools, values: NDArray[Any] | None = None) -> NDArray[Any]:
        """Return how many of these places each run has, or its sum of the values for them."""
        lengths = np.ones(where.size, int) if self.lengths is None else self.lengths.clip(0)
        return np.bincount(np.repeat(np.arange(lengths.size), lengths)[where], values, lengths.size)

    def means(self) -> NDArray[Any]:
        """Return each run's value or its series' mean, or NaN. A label counts as its index."""
        is_there, sample = self.present()
        with np.errstate(invalid="ignore"):
            return np.asarray(self.totals(is_there, sample.values) / self.totals(is_there))


@dataclass(frozen=True, eq=False)
class Records(Sample):
    """Runs as their fields. The values have one number for each field, for the order guard."""

    fields: Mapping[str, Field] = field(default_factory=dict)

    @classmethod
    def of(cls, fields: Mapping[str, Field]) -> "Records":
        values = np.nan_to_num(np.column_stack([each.means() for each in fields.values()]))
        return cls(values, FLOAT64, names=tuple(fields), fields=fields)


class OutputColumn(NamedTuple):
    """One value for each run of two sets of records."""

    output: str
    # For a series: "length", "mean", MISSING or the number of a step.
    part: str | int | None
    first: Field
    second: Field

    @property
    def name(self) -> str:
        part = f"step {self.part}" if isinstance(self.part, int) else self.part
        return f"{self.output}, {part}" if part else self.output


def filled(values: NDArray[Any], where: Bools, filler: float | None) -> NDArray[Any]:
    """Return an array with the values at these places, and the filler at all others."""
    if where.all():
        return values
    is_number = values.dtype.kind in "iuf"
    whole = np.full(where.size, filler, np.promote_types(values.dtype, "f4" if is_number else "O"))
    whole[where] = values
    return whole


def as_dict(value: Any) -> Any:
    """Return a named tuple or a dataclass as a dict, and anything else as it is."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name) for each in dataclass_fields(value)}
    return value


def record_cells(data: Any, what: str, keeps_labels: bool = False) -> dict[str, Any]:
    """Return each field's values by name, or nothing if the data are no records. Raises Problem.

    With `keeps_labels`, named tuples and frozen dataclasses are labels, and so no records.
    """
    runs = data if isinstance(data, list | tuple) else ()
    first = next((run for run in runs if run is not None), None)
    keys = first if keeps_labels and isinstance(first, Hashable) else as_dict(first)
    if isinstance(keys, Mapping):
        runs = list(map(as_dict, runs))
        for index, run in enumerate(runs):
            if not isinstance(run, Mapping) or run.keys() != keys.keys():
                raise Problem(
                    f"of the {what}, one has the keys {shown(list(keys))}, but number "
                    f"{index:,} is {shown(run)}; give each the same keys"
                )
        return {str(name): [run[name] for run in runs] for name in keys}
    if isinstance(data, Mapping) and all(map(_is_series, data.values())):
        sizes = {name: len(cells) for name, cells in data.items()}
        if len(set(sizes.values())) > 1:
            raise Problem(f"the {what} have fields of the sizes {shown(sizes)}; give each as many")
        return {str(name): cells for name, cells in data.items()}
    columns = frame_columns(data)
    # Columns that share a name can be told apart only by their places, as those of an array are.
    return dict(columns) if len(dict(columns)) == len(columns) else {}


def read_records(cells: Mapping[str, Any], what: str) -> Records:
    """Return the runs whose fields have these values. Raises Problem."""
    fields = {}
    for name, values in cells.items():
        if not len(values):
            raise Problem(f"the {what} are empty; return at least one")
        try:
            fields[name] = _read_field(values, what)
            if fields[name].present()[1].is_complex:
                raise TypeError("it is complex")
        except (TypeError, ValueError) as error:
            raise Problem(
                f"{shown(name)} of the {what} cannot be read ({described(error)}); a field must "
                "be a real number, a label such as text, None, or a list of those"
            ) from None
    return Records.of(fields)


def _is_series(cell: object) -> bool:
    return isinstance(cell, list | tuple) or bool(getattr(cell, "shape", ()))


def _read_field(cells: Any, what: str) -> Field:
    array, lengths = as_array(cells, what), None
    if array.ndim > 1:
        lengths = np.full(len(array), array[0].size)
    elif array.dtype == object and any(map(_is_series, array)):
        is_there = np.array([_is_series(cell) or label(cell) is not None for cell in array])
        series = [as_array(cell, what).ravel() for cell in array[is_there]]
        lengths = np.full(len(array), -1)
        lengths[is_there] = [each.size for each in series]
        # An empty list has floats, and NumPy would make text of the numbers beside text.
        series = [each for each in series if each.size] or series
        are_numbers = all(each.dtype.kind in "biuf" for each in series)
        array = np.concatenate(series if are_numbers else list(map(objects, series)))
    return Field(array.ravel(), lengths, short_float(cells[0] if type(cells) is list else cells))


def changed_fields(first: Collection[str], second: Collection[str]) -> str:
    """Return such words as "has 'a' and lacks 'b'" of the second, or nothing if the two agree."""
    added = [shown(name) for name in second if name not in first]
    removed = [shown(name) for name in first if name not in second]
    parts = ("has", added), ("lacks", removed)
    return " and ".join(f"{verb} {', '.join(names)}" for verb, names in parts if names)


def output_columns(
    first: Records, second: Records, fix: str, most_steps: int = _MOST_STEPS
) -> Iterator[OutputColumn]:
    """Yield the columns to compare. Raises Problem, with the fix, if the outputs do not match."""
    if changed := changed_fields(first.fields, second.fields):
        raise Problem(f"outputs were added or removed: a run now {changed}; {fix}")
    if not any(each.present()[0].any() for x in (first, second) for each in x.fields.values()):
        raise Problem(ALL_MISSING)
    for name in first.fields:
        fields = first.fields[name], second.fields[name]
        if fields[0].lengths is None and fields[1].lengths is None:
            yield OutputColumn(name, None, *fields)
        else:
            yield from _series_columns(name, fields, fix, most_steps)


def _series_columns(
    name: str, fields: Sequence[Field], fix: str, steps: int
) -> Iterator[OutputColumn]:
    if any(each.lengths is None and each.present()[0].any() for each in fields):
        raise Problem(f"{shown(name)} is a series in some runs and one value in others; {fix}")
    first, second = fields = [
        Field(np.empty(0), np.full(each.values.size, -1)) if each.lengths is None else each
        for each in fields
    ]
    lengths = [np.asarray(each.lengths) for each in fields]
    pooled = np.concatenate(lengths)
    if name == UNNAMED and pooled.min() == pooled.max() > 0:
        # A row holds outputs of its own, and is no series.
        for at in range(pooled[0]):
            yield OutputColumn(f"column {at}", None, first.at_step(at), second.at_step(at))
        return
    if pooled.min() < pooled.max() or not pooled.any():
        yield OutputColumn(name, "length", *(Field(np.where(x < 0, np.nan, x)) for x in lengths))
    (has_first, one), (has_second, other) = first.present(), second.present()
    if not (has_first.all() and has_second.all()):
        counts = first.totals(~has_first), second.totals(~has_second)
        yield OutputColumn(name, MISSING, *map(Field, counts))
    if not (one.labels or other.labels):
        sizes = np.abs(np.concatenate([one.values, other.values], dtype=float))
        sizes = sizes[(sizes > 0) & np.isfinite(sizes)]
        coarser = max(one.precision or FLOAT64, other.precision or FLOAT64)
        grid = _NOISE_STEPS * float(coarser.step(np.median(sizes) if sizes.size else 1))
        means = (Field((each.means() / grid).round() * grid) for each in (first, second))
        yield OutputColumn(name, "mean", *means)
    longest = int(np.quantile(pooled[pooled >= 0], 1 - _FEWEST_REACHING))
    for step in np.linspace(0, longest - 1, min(longest, steps)).round().astype(int).tolist():
        yield OutputColumn(name, step, first.at_step(step), second.at_step(step))
