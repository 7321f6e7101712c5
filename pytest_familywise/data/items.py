"""Reading the scores of a benchmark: for each metric, the items' ids and a score for each."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, MappingView, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from ..errors import Problem, printable, shown
from ..stats.bisection import Floats
from .sample import Form, allowed_range, frame_columns, read_sample

# The name of a metric that the test did not name.
UNNAMED = "score"
_LONGEST_ID = 60
_ONE_NUMBER = Form(rows=False)
_FORMS = "return one score for each item, as a list or array, or as a dict by id"


class Column(NamedTuple):
    """One metric's scores, as the test gave them."""

    name: str
    # None if the items go by their position.
    ids: Sequence[object] | None
    cells: Any


class Items(NamedTuple):
    """One metric's scores, which are within their bounds, and their distinct ids as text."""

    ids: list[str]
    scores: Floats


def split_metrics(returned: Any, known: Collection[str] = ()) -> list[Column]:
    """Return a column for each metric. `known` has the names that the marker gives.

    >>> split_metrics({"q1": True, "q2": False})
    [Column(name='score', ids=['q1', 'q2'], cells=[True, False])]
    >>> split_metrics([{"id": 7, "f1": 0.5}, {"id": 9, "f1": 1.0}])
    [Column(name='f1', ids=[7, 9], cells=[0.5, 1.0])]
    """
    returned = _plain(returned)
    columns = frame_columns(returned)
    if columns:
        return _table(columns, _index_of(returned), known)
    if isinstance(returned, Mapping) and _has_metrics_as_keys(returned, known):
        return _table([(str(name), _plain(part)) for name, part in returned.items()], None, known)
    column = _column(UNNAMED, returned, None)
    is_objects = isinstance(column.cells, list) and column.cells
    if is_objects and isinstance(_plain(column.cells[0]), Mapping):
        return _table(_transposed(column), column.ids, known)
    # Scores with no name are those of the marker's only metric.
    return [column._replace(name=next(iter(known))) if len(known) == 1 else column]


def _plain(value: Any) -> Any:
    """Return a record as a dict, an iterator or a view as a list, and anything else as it is."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Iterator | MappingView):
        return list(value)  # type: ignore[arg-type]
    return value


def _length(value: Any) -> int:
    """Return the number of scores in a collection, or 0 for a single score."""
    value = _plain(value) if not isinstance(value, Iterator) else [None, None]
    shape = getattr(value, "shape", None)
    if shape is not None:
        return 0 if all(size == 1 for size in shape) else int(shape[0])
    return len(value) if hasattr(value, "__len__") and not isinstance(value, str | bytes) else 0


def _has_metrics_as_keys(returned: Mapping[Any, Any], known: Collection[str]) -> bool:
    """Whether the keys name metrics and not items. There are more items than metrics."""
    if any(name in returned for name in known):
        return True
    first = next(iter(returned.values()), None)
    if isinstance(first, Iterator):
        return True
    first = _plain(first)
    if isinstance(first, Mapping) and any(name in first for name in known):
        return False
    return _length(first) >= max(len(returned), 1)


def _index_of(data: Any) -> list[object] | None:
    """Return the index of a pandas object."""
    index = getattr(data, "index", None)
    return list(index) if isinstance(index, Iterable) else None


def _column(name: str, data: Any, ids: Sequence[object] | None) -> Column:
    if isinstance(data, Mapping):
        return Column(name, list(data), list(data.values()))
    is_single = not hasattr(data, "__len__") or getattr(data, "shape", None) == ()
    if is_single or isinstance(data, str | bytes | set | frozenset):
        where = "" if name == UNNAMED else f" for {shown(name)}"
        raise Problem(f"the test returned {shown(data)}{where}; {_FORMS}")
    ids = _index_of(data) if ids is None else ids
    holds_objects = str(getattr(data, "dtype", "object")) == "object"
    if not holds_objects:
        return Column(name, ids, data)
    cells = data.to_pylist() if hasattr(data, "to_pylist") else list(data)
    if ids is None and cells and all(map(_is_pair, cells)):
        return Column(name, [cell[0] for cell in cells], [cell[1] for cell in cells])
    return Column(name, ids, cells)


def _is_pair(cell: Any) -> bool:
    """Whether this is an id and a score, and not two scores."""
    if type(cell) not in (tuple, list) or len(cell) != 2:
        return False
    return not isinstance(cell[0], float | bool | np.floating | np.bool_)


def _transposed(column: Column) -> list[tuple[str, Any]]:
    """Return the columns of cells that are each a mapping from metrics to scores."""
    rows = [_plain(cell) for cell in column.cells]
    for position, row in enumerate(rows):
        if not isinstance(row, Mapping) or row.keys() != rows[0].keys():
            item = position if column.ids is None else column.ids[position]
            raise Problem(
                f"item {shown(item)} is {shown(row)}, but the first item has the metrics "
                f"{shown(list(rows[0]))}; give every item the same ones"
            )
    return [(str(name), [row[name] for row in rows]) for name in rows[0]]


def _table(
    columns: Sequence[tuple[str, Any]], ids: Sequence[object] | None, known: Collection[str]
) -> list[Column]:
    """Return named columns, less the one that holds the ids, if there is one."""
    names = [name for name, _ in columns]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise Problem(f"two metrics are called {shown(repeated[0])}; give each its own name")
    id_names = [name for name in names if name.endswith("_id") and name not in known]
    if "id" in names:
        id_names = ["id"]
    if len(id_names) == 1:
        cells = _column("id", dict(columns)[id_names[0]], ()).cells
        ids = cells.tolist() if hasattr(cells, "tolist") else list(cells)
        columns = [column for column in columns if column[0] != id_names[0]]
    if not columns:
        raise Problem(f"the test returned no scores; {_FORMS}")
    return [_column(printable(name), data, ids) for name, data in columns]


def read_items(column: Column, bounds: tuple[float, float]) -> Items:
    """Return a column's ids and scores. Raises Problem, which names the first bad item."""
    of = "" if column.name == UNNAMED else f" of {shown(column.name)}"
    count = len(column.cells)
    if not count:
        raise Problem(f"the test returned no scores{of}; {_FORMS}")
    ids = _id_texts(range(count) if column.ids is None else column.ids)
    if len(ids) != count:
        raise Problem(f"there are {len(ids):,} ids, but {count:,} scores{of}; give one for each")
    try:
        sample = read_sample(column.cells, _ONE_NUMBER, what=f"scores{of}")
    except Problem:
        for item, cell in zip(ids, column.cells, strict=True):
            _check_one(cell, f"the score{of} for item {shown(item)}")
        raise
    scores = sample.values.astype(float).ravel()
    least, most = allowed_range(*bounds, sample.precision)
    outside = np.flatnonzero((scores < least) | (scores > most))
    if outside.size:
        raise Problem(
            f"{outside.size:,} of {count:,} scores{of} are outside bounds=({bounds[0]:.10g}, "
            f"{bounds[1]:.10g}), such as {scores[outside[0]]:.10g} for item "
            f"{shown(ids[outside[0]])}; give wider bounds=, or clip the scores to them"
        )
    return Items(ids, np.clip(scores, *bounds))


def _check_one(cell: Any, what: str) -> None:
    try:
        read_sample([cell], _ONE_NUMBER)
    except Problem:
        fix = "give it a bool or a number, which is the worst score if it got no answer"
        if _length(cell):
            fix = "give it one score, such as their mean, or a dict that names each metric"
        elif isinstance(cell, str):
            fix = "give it a bool or a number; a table holds only scores, and ids under 'id'"
        raise Problem(f"{what} is {shown(cell)}; {fix}") from None


def _id_texts(ids: Iterable[object]) -> list[str]:
    texts = [_shortened(printable(_id_text(each))) for each in ids]
    if len(set(texts)) < len(texts):
        text, count = Counter(texts).most_common(1)[0]
        raise Problem(
            f"the id {shown(text)} appears {count:,} times; give each item its own id, and take "
            "the mean of an item that is scored more than once"
        )
    return texts


def _id_text(value: Any) -> str:
    """Return text for an id that is the same in every run, and for every library's types."""
    if type(value) in (str, int):
        return str(value)
    if isinstance(value, tuple | list):
        return ", ".join(map(_id_text, value))
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, PurePath):
        return value.as_posix()
    if getattr(value, "shape", None) == ():
        value = value.item()
    text = str(value)
    if " at 0x" in text and not isinstance(value, str):
        raise Problem(f"the id {shown(value)} differs from run to run; use a string or an integer")
    return text


def _shortened(text: str) -> str:
    """Return a short form of a long id, such as a whole prompt."""
    return text if len(text) <= _LONGEST_ID else f"{text[:40]}... {digest([text])}"


def digest(ids: Iterable[str]) -> str:
    """Return a short fingerprint of a set of ids."""
    text = "\0".join(sorted(ids))
    return hashlib.sha256(text.encode()).hexdigest()[:16]
