"""Reading the scores of a benchmark: for each metric, the items' ids and a score for each.

Types, the name "id" and the metrics that the marker names decide what the data mean. Where those
leave two readings, the data are refused.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, MappingView, Sequence
from enum import Enum
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from ..errors import Problem, printable, shown
from ..stats.bisection import Floats
from .records import as_dict, record_cells
from .sample import Form, allowed_range, frame_columns, read_sample

# The name of a metric that the test did not name.
UNNAMED = "score"
# Scores with no bounds must still have a finite sum of squares.
NO_BOUNDS = (-1e149, 1e149)
_LONGEST_ID = 60
_LAZY: tuple[type[Any], ...] = (Iterator, MappingView)
_ONE_NUMBER = Form(rows=False)
_FORMS = "return one score for each item, as a list or array, or as a dict by id"


class Items(NamedTuple):
    """One metric's scores, and their distinct ids as text."""

    ids: list[str]
    scores: Floats
    # Whether the test gave True and False, which a failure then shows.
    are_bools: bool = False


class _Keyed(NamedTuple):
    """Values as the test gave them, with their keys or index unless they go by position."""

    keys: Sequence[object] | None
    values: Any


def read_metrics(
    returned: Any, named: Collection[str], bounds_of: Callable[[str], tuple[float, float] | None]
) -> dict[str, Items]:
    """Return the items of each metric, which include those `named` in the marker. Raises Problem.

    >>> read_metrics([{"id": 7, "f1": 0.5}, {"id": 9, "f1": 1.0}], [], lambda name: (0, 1))
    {'f1': Items(ids=['7', '9'], scores=array([0.5, 1. ]), are_bools=False)}
    """
    metrics = _split(as_dict(_listed(returned)), named)
    for name in named:
        if name not in metrics:
            raise Problem(
                f"the marker names the metric {shown(name)}, but the test returned "
                f"{shown(list(metrics))}; return a dict or a data frame that has it"
            )
    return {name: _items(cells, name, bounds_of(name)) for name, cells in metrics.items()}


def _split(returned: Any, named: Collection[str]) -> dict[str, _Keyed]:
    if columns := frame_columns(returned):
        return _table([(name, _cells(part, name)) for name, part in columns], named)
    if isinstance(returned, Mapping):
        returned = {key: _listed(part) for key, part in returned.items()}
        if _has_metrics_as_keys(returned, named):
            return _table([(str(key), _cells(part, key)) for key, part in returned.items()], named)
    keys, values = cells = _cells(returned, UNNAMED)
    if isinstance(values, list) and (fields := record_cells(values, "items")):
        return _table([(name, _Keyed(keys, scores)) for name, scores in fields.items()], named)
    # Scores with no name are those of the marker's only metric.
    return {next(iter(named)) if len(named) == 1 else UNNAMED: cells}


def _listed(value: Any) -> Any:
    """Return an iterator or a view as a list, and anything else as it is."""
    return list(value) if isinstance(value, _LAZY) else value


def _is_collection(value: Any) -> bool:
    is_text_or_set = isinstance(value, str | bytes | set | frozenset)
    return hasattr(value, "__len__") and getattr(value, "shape", None) != () and not is_text_or_set


def _has_metrics_as_keys(returned: Mapping[Any, Any], named: Collection[str]) -> bool:
    """Return whether the keys name metrics and not items. Raises Problem if that is unclear."""
    first = next(iter(returned.values()), None)
    if as_dict(first) is not first or not _is_collection(first):
        return False
    is_named = any(str(key) in named for key in returned)
    if not isinstance(first, Mapping):
        # Most likely these are several scores for each item, which `_items` then refuses.
        return is_named or len(first) >= len(returned)
    is_named_inside = any(str(key) in named for key in first)
    if is_named != is_named_inside:
        return is_named
    if _are_text(returned) != _are_text(first):
        return _are_text(returned)
    outer, inner = shown(next(iter(returned))), shown(next(iter(first), ""))
    raise Problem(
        f"the test returned a dict of dicts, in which {outer} or {inner} could be a metric; name "
        f'the metrics in the marker, as in at_least={{{outer}: "baseline", ...}} or '
        f'at_least={{{inner}: "baseline", ...}}'
    )


def _cells(data: Any, name: str) -> _Keyed:
    if isinstance(data, Mapping):
        return _Keyed(list(data), list(data.values()))
    if not _is_collection(data):
        where = "" if name == UNNAMED else f" for {shown(name)}"
        raise Problem(f"the test returned {shown(data)}{where}; {_FORMS}")
    # A pandas Series has an index, where a list has a method of that name.
    index = getattr(data, "index", None)
    keys = list(index) if isinstance(index, Iterable) else None
    if str(getattr(data, "dtype", "object")) != "object":
        return _Keyed(keys, data)
    values = _as_list(data)
    if keys is None and values and all(map(_is_pair, values)):
        return _Keyed([pair[0] for pair in values], [pair[1] for pair in values])
    return _Keyed(keys, values)


def _is_pair(cell: Any) -> bool:
    """Whether this is an id and a score, and not two scores."""
    if type(cell) not in (tuple, list) or len(cell) != 2:
        return False
    return not isinstance(cell[0], float | bool | np.floating | np.bool_)


def _table(columns: Sequence[tuple[str, _Keyed]], named: Collection[str]) -> dict[str, _Keyed]:
    """Return the metrics among named columns, by the ids in the column "id" if there is one."""
    metrics = {printable(name): cells for name, cells in columns}
    if len(metrics) < len(columns):
        name = Counter(name for name, _ in columns).most_common(1)[0][0]
        raise Problem(f"two metrics are called {shown(name)}; give each its own name")
    # A name such as "doc_id" could be a metric's too, unless its values are text.
    unclear = [name for name in metrics if name.endswith("_id") and name not in named]
    of_text = (name for name in unclear if _are_text(metrics[name].values))
    ids = metrics.pop("id" if "id" in metrics else next(of_text, "id"), None)
    if not metrics:
        raise Problem(f"the test returned no scores; {_FORMS}")
    if ids:
        return {name: _under_ids(ids, cells, name) for name, cells in metrics.items()}
    if unclear:
        raise Problem(
            f"{shown(unclear[0])} could hold ids or scores; for ids, call it 'id', and for scores, "
            f'name it in the marker, as in at_least={{{shown(unclear[0])}: "baseline"}}'
        )
    return metrics


def _are_text(keys: Any) -> bool:
    return all(isinstance(key, str) for key in _as_list(keys))


def _as_list(values: Any) -> list[Any]:
    return list(values.to_pylist() if hasattr(values, "to_pylist") else values)


def _under_ids(ids: _Keyed, scores: _Keyed, name: str) -> _Keyed:
    """Return scores with the id of the same index, or of the same position if they have none."""
    values = _as_list(ids.values)
    if scores.keys in (None, ids.keys or list(range(len(values)))):
        return scores._replace(keys=values)
    id_at = dict(zip(ids.keys or (), values, strict=False))
    if len(id_at) < len(values) or id_at.keys() != set(scores.keys or ()):
        raise Problem(
            f"the scores of {shown(name)} have an index that the ids do not share; return a data "
            "frame, or lists in one order"
        )
    return scores._replace(keys=[id_at[key] for key in scores.keys or ()])


def _items(cells: _Keyed, name: str, bounds: tuple[float, float] | None) -> Items:
    """Return a metric's ids and scores. Raises Problem, which names the first bad item."""
    of, count = "" if name == UNNAMED else f" of {shown(name)}", len(cells.values)
    if not count:
        raise Problem(f"the test returned no scores{of}; {_FORMS}")
    ids = _id_texts(range(count) if cells.keys is None else cells.keys)
    if len(ids) != count:
        raise Problem(f"there are {len(ids):,} ids, but {count:,} scores{of}; give one for each")
    try:
        sample = read_sample(cells.values, _ONE_NUMBER, what=f"scores{of}")
    except Problem:
        for item, cell in zip(ids, cells.values, strict=True):
            _check_one(cell, f"the score{of} for item {shown(item)}")
        raise
    scores, (low, high) = sample.values.astype(float).ravel(), bounds or NO_BOUNDS
    least, most = allowed_range(low, high, sample.precision)
    outside = np.flatnonzero((scores < least) | (scores > most))
    if outside.size:
        fault = f"outside bounds=({low:.10g}, {high:.10g})" if bounds else "infinite or huge"
        fix = "give wider bounds=, or clip the scores to them" if bounds else "clip the scores"
        raise Problem(
            f"{outside.size:,} of {count:,} scores{of} are {fault}, such as "
            f"{scores[outside[0]]:.10g} for item {shown(ids[outside[0]])}; {fix}"
        )
    return Items(ids, np.clip(scores, low, high), sample.values.dtype == bool)


def _check_one(cell: Any, what: str) -> None:
    try:
        read_sample([cell], _ONE_NUMBER)
    except Problem:
        fix = "give it a bool or a number, which is the worst score if it got no answer"
        if _is_collection(cell):
            fix = "give it one score, such as their mean; if it is a metric, name it in the marker"
        elif isinstance(cell, str):
            fix = "give it a bool or a number; a table holds only scores, and ids under 'id'"
        raise Problem(f"{what} is {shown(cell)}; {fix}") from None


def _id_texts(ids: Iterable[object]) -> list[str]:
    # An id may be as long as a whole prompt.
    whole = (printable(_id_text(each)) for each in ids)
    texts = [x if len(x) <= _LONGEST_ID else f"{x[:40]}... {digest([x])}" for x in whole]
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


def digest(ids: Iterable[str]) -> str:
    """Return a short fingerprint of a set of ids."""
    text = "\0".join(sorted(ids))
    return hashlib.sha256(text.encode()).hexdigest()[:16]
