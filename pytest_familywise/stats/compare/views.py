"""Views: functions that turn each row of numbers into one number.

A view is built from the rows of both samples together, and ignores which sample a row came from.
So a permutation test that is exact for numbers is exact for every view, and Bonferroni's rule joins
the views. docs/methods/comparing.md says what each of them shows.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from ..bisection import Bools, Floats
from .ties import Numbers, join_near_ties

Ranks = NDArray[np.float32]

# Columns are ranked, and their radius found, in blocks of this many.
_BLOCK = 32
# The radius is found for this many rows at a time, which bounds the memory.
_ROWS_AT_ONCE = 2**14
# This many pairs of columns are viewed, which is all of them up to a width of 32.
_PAIRS_VIEWED = math.comb(32, 2)
# Pairs are screened in tiles of this many columns and rows, which bounds the memory.
_TILE = 256
# Wider rows than this are screened on a part of the rows, which keeps the time linear in the width.
_WIDEST_SCREENED_IN_FULL = 2048
# The screen counts a column's variance as this at least, so that rare events cannot fill it.
_LEAST_VARIANCE = 0.005
# The radius ignores how far out the most extreme values are, so that heavy tails cannot rule it.
_CLIPPED_SHARE = 0.001
# A direction whose spread is under this many float steps holds only rounding.
_NOISE_STEPS = 100


class View(NamedTuple):
    """One number for each row, with words for what it shows and how it is calculated."""

    name: str
    formula: str
    values: Numbers


def view_count(width: int, joint_only: bool = False) -> int:
    """Return an upper bound on the number of views that `views` chooses from.

    It counts every pair of columns, so the data may choose which pairs to view.

    >>> view_count(1), view_count(3), view_count(1000)
    (1, 16, 1002001)
    """
    if width == 1:
        return 1
    singles = 0 if joint_only else 2 * width
    triples, whole_rows, determinant = width - 2, 3, math.isqrt(width) ** 2 == width
    return singles + 2 * math.comb(width, 2) + triples + whole_rows + determinant


def views(
    rows: Numbers,
    joint_only: bool = False,
    basis: int | None = None,
    step: float = 0.0,
    names: Sequence[str] | None = None,
    in_first: Bools | None = None,
    overwrite: bool = False,
) -> Iterator[View]:
    """Yield the views of `rows`, an array with one row or matrix for each index and no NaN.

    `joint_only` leaves out the views of single columns. With `basis`, only that many leading rows
    define the views, so that they are fixed functions for the other rows. `step` is the relative
    spacing of the floats, if it is coarser than their dtype's. `names` are those of the columns.

    Wide rows have too many pairs of columns, so only those are viewed in which the two samples
    differ most. `in_first` marks the rows of the first sample, by default every other one.
    `overwrite` lets `rows` be changed, which saves a copy; store them column by column for that.

    >>> rows = np.array([[1, 10], [2, 30], [3, 20], [4, 40]])
    >>> view = next(views(rows, joint_only=True, names=["age", "pay"]))
    >>> view.name, view.values.tolist()
    ("columns 'age' and 'pay' together", [0.5625, -0.0625, -0.0625, 0.5625])
    """
    flat = rows.reshape(len(rows), -1)
    width = flat.shape[1]
    if width == 1:
        yield View("the value", "the value itself", flat[:, 0])
        return
    basis = basis or len(rows)
    step = max(step, float(np.finfo(rows.dtype).eps) if rows.dtype.kind == "f" else 0)
    ranks = np.empty((width, len(rows)), np.float32)
    # Rounded, since matrix products may treat equal rows differently in the last digit.
    squared_radii = np.zeros((2, len(rows)), np.float32)
    for start in range(0, width, _BLOCK):
        block = flat[:, start : start + _BLOCK].T
        block = block if overwrite else block.copy()
        ends = np.empty((2, len(block), 1))
        for index, column in enumerate(block):
            ranks[start + index], ends[:, index, 0] = _ranks_and_ends(column, basis)
            if not joint_only:
                yield View(called(names, start + index), "its value", column)
        _add_squared_radii(squared_radii, np.clip(block, *ends, dtype=np.float64), basis, step)
    if in_first is None:
        in_first = np.arange(len(rows)) % 2 == 0
    yield from _rank_views(ranks, _pairs_to_view(ranks, in_first), joint_only, names)
    radius, plain_radius = np.sqrt(squared_radii, out=squared_radii)
    yield View("the distance of whole rows from their centre", "the Mahalanobis radius", radius)
    # With few parameters to estimate, this one is the less noisy in a small sample.
    yield View("the spread of all coordinates", "the length of their standard scores", plain_radius)
    if rows.ndim == 3 and rows.shape[1] == rows.shape[2] <= _BLOCK:
        yield View("the determinant", "its sign", _determinant_signs(rows))


def distances_from_middle(values: Numbers) -> Ranks:
    """Return how far each value's rank is from the middle, which shows a change of scale."""
    return np.abs(_ranks_and_ends(values.copy(), values.size)[0])


def called(names: Sequence[str] | None, *columns: int) -> str:
    """Return such words as "coordinates 0 and 2", or "column 'age'"."""
    noun = "column" if names else "coordinate"
    *others, last = (repr(names[at]) if names else str(at) for at in columns)
    return f"{noun}s {', '.join(others)} and {last}" if others else f"{noun} {last}"


def _spreads(ranks: Ranks) -> Ranks:
    """Return the ranks' distances from the middle, centred so that a product shows agreement."""
    return np.asarray(np.abs(ranks) - np.float32(0.5))


def _pairs_to_view(ranks: Ranks, in_first: Bools) -> list[tuple[int, int]]:
    """Return the pairs of columns whose products differ most between the samples, on average."""
    width = len(ranks)
    if math.comb(width, 2) <= _PAIRS_VIEWED:
        return list(combinations(range(width), 2))
    stride = math.ceil(width / _WIDEST_SCREENED_IN_FULL)
    first, second = np.flatnonzero(in_first)[::stride], np.flatnonzero(~in_first)[::stride]
    pairs, scores = np.empty((0, 2), np.intp), np.empty(0, np.float32)
    for low, high in combinations_with_replacement(range(0, width, _TILE), 2):
        tile = _product_gaps(ranks[low : low + _TILE], ranks[high : high + _TILE], first, second)
        least = scores.min() if scores.size else -1
        found = np.argwhere(tile > least)
        if low == high:
            found = found[found[:, 0] < found[:, 1]]
        scores = np.append(scores, tile[found[:, 0], found[:, 1]])
        pairs = np.concatenate([pairs, found + np.array([low, high])])
        kept = np.argsort(-scores, kind="stable")[:_PAIRS_VIEWED]
        pairs, scores = pairs[kept], scores[kept]
    return sorted((i, j) for i, j in pairs.tolist())


def _product_gaps(
    one: Ranks, other: Ranks, first: NDArray[np.intp], second: NDArray[np.intp]
) -> Ranks:
    """Return how much the samples differ in each pair's correlation, of ranks or of spreads."""
    gaps = np.zeros((2, len(one), len(other)), np.float32)
    squares = np.zeros((2, len(one), 1), np.float32), np.zeros((2, 1, len(other)), np.float32)
    for weight, rows in (second.size / first.size, first), (-1, second):
        for start in range(0, rows.size, _TILE):
            left, right = (side.take(rows[start : start + _TILE], axis=1) for side in (one, other))
            for view, (x, y) in enumerate([(left, right), (_spreads(left), _spreads(right))]):
                gaps[view] += weight * (x @ y.T)
                squares[0][view, :, 0] += np.einsum("ij,ij->i", x, x)
                squares[1][view, 0, :] += np.einsum("ij,ij->i", y, y)
    least = _LEAST_VARIANCE * (first.size + second.size)
    scales = np.sqrt(np.maximum(squares[0], least) * np.maximum(squares[1], least))
    return np.asarray((np.abs(gaps) / scales).max(axis=0))


def _rank_views(
    ranks: Ranks, pairs: list[tuple[int, int]], joint_only: bool, names: Sequence[str] | None
) -> Iterator[View]:
    width = len(ranks)
    if not joint_only:
        for i in range(width):
            formula = "the distance of its rank from the middle"
            yield View(f"the spread of {called(names, i)}", formula, np.abs(ranks[i]))
    for i, j in pairs:
        name = f"{called(names, i, j)} together"
        yield View(name, "the product of their centred ranks", ranks[i] * ranks[j])
        formula = "the product of their ranks' centred distances from the middle"
        yield View(f"the spreads of {name}", formula, _spreads(ranks[i]) * _spreads(ranks[j]))
    for i in range(width - 2):
        name = f"{called(names, i, i + 1, i + 2)} together"
        yield View(name, "the product of their centred ranks", ranks[i : i + 3].prod(axis=0))
    # Rounded, since for mirrored coordinates the mean is 0 but for the floats' own errors.
    mean = ranks.mean(axis=0).round(3)
    yield View("all coordinates together", "the mean of their centred ranks", mean)


def _ranks_and_ends(column: Numbers, basis: int) -> tuple[Ranks, Floats]:
    """Return the ranks, from -1 to 1 and equal for ties, and the ends beyond which outliers lie.

    Values that differ only by rounding are made equal in `column` itself.
    """
    order = column.argsort()
    ordered = column[order]
    defining = ordered if basis == column.size else ordered[order < basis]
    join_near_ties(ordered, basis=defining)
    column[order] = ordered
    cut = int(_CLIPPED_SHARE * basis)
    ends = np.nan_to_num(defining[[cut, -1 - cut]].astype(np.float64))
    is_edge = np.concatenate([[True], ordered[1:] != ordered[:-1], [True]])
    del ordered, defining
    edges = np.arange(is_edge.size, dtype=np.int32 if column.size < 2**30 else np.int64)[is_edge]
    below = edges if basis == column.size else np.append(0, np.cumsum(order < basis))[edges]
    centred = np.divide(below[:-1] + below[1:] - basis, basis, dtype=np.float32)
    ranks = np.empty(column.size, np.float32)
    ranks[order] = centred if centred.size == column.size else np.repeat(centred, np.diff(edges))
    return ranks, ends


def _add_squared_radii(totals: Ranks, columns: Floats, basis: int, step: float) -> None:
    """Add each row's squared distance from the centre, with and without the correlations."""
    # In these units no square overflows.
    sizes = np.maximum(columns.max(axis=1), -columns.min(axis=1))
    columns /= np.where(sizes, sizes, 1)[:, np.newaxis]
    centre = columns[:, :basis].mean(axis=1)
    columns -= centre[:, np.newaxis]
    covariance = columns[:, :basis] @ columns[:, :basis].T / basis
    variance = covariance.diagonal()
    # Rows often obey a constraint, such as a sum of 1, that only rounding breaks.
    noise = (_NOISE_STEPS * step) ** 2 * (variance + centre**2) + 1e-5 * variance + 1e-30
    factor = np.linalg.cholesky(covariance + np.diag(noise))
    whitening = scipy.linalg.solve_triangular(factor, np.eye(len(factor)), lower=True)
    for start in range(0, columns.shape[1], _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        totals[0, some] += np.square(whitening @ columns[:, some]).sum(axis=0)
        totals[1, some] += 1 / (variance + noise) @ np.square(columns[:, some])


def _determinant_signs(matrices: Numbers) -> Floats:
    """Return the sign of each determinant, which alone tells a rotation from a reflection.

    It is 0 for a matrix that is close to singular, where rounding would pick the sign.
    """
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(matrices.astype(np.float64), axis=2, keepdims=True)
        volumes = np.linalg.det(np.nan_to_num(matrices / lengths))
    return np.where(np.abs(volumes) > 0.0314, np.sign(volumes), 0)
