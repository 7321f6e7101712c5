"""Views: functions that turn each row of numbers into one number.

A view is built from the rows of both samples together, and ignores which sample a row
came from. So a two-sample test that is exact for numbers is exact for every view.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from ..bisection import Floats
from .ties import Numbers, join_near_ties

# Rows up to this width have every pair viewed. Past it the work grows with the width only.
_WIDEST_IN_FULL = 32
_PAIRS_IN_FULL = math.comb(_WIDEST_IN_FULL, 2)
_LEAST_REACH = 4
# The radius ignores how far out the most extreme values are, so that heavy tails cannot rule it.
_CLIPPED_SHARE = 0.001
# A direction whose spread is under this many float steps holds only rounding.
_NOISE_STEPS = 100


class View(NamedTuple):
    """One number for each row, with words for what it shows and how it is calculated."""

    name: str
    formula: str
    values: Numbers


def pair_reach(width: int) -> int:
    """Two coordinates are viewed together if their positions differ by at most this."""
    return width - 1 if width <= _WIDEST_IN_FULL else max(_LEAST_REACH, _PAIRS_IN_FULL // width)


def view_count(width: int, joint_only: bool = False) -> int:
    """An upper bound on the number of views, which rises with the width."""
    if width == 1:
        return 1
    pairs = min(math.comb(width, 2), max(_PAIRS_IN_FULL, _LEAST_REACH * width))
    return (0 if joint_only else 2 * width) + 2 * pairs + (width - 2) + 4


def views(
    rows: Numbers, joint_only: bool = False, basis: int | None = None, step: float = 0.0
) -> Iterator[View]:
    """Every view of `rows`, an array with one row or matrix for each index and no NaN.

    `joint_only` leaves out the views of single coordinates. With `basis`, only that many
    leading rows define the views, so that they are fixed functions for the other rows.
    `step` is the relative spacing of the floats, if it is coarser than their dtype's.
    """
    flat = rows.reshape(len(rows), -1)
    width = flat.shape[1]
    if width == 1:
        yield View("the value", "the value itself", flat[:, 0])
        return
    basis = basis or len(rows)
    step = max(step, float(np.finfo(rows.dtype).eps) if rows.dtype.kind == "f" else 0)
    ranks = np.empty((width, len(rows)), np.float32)
    squared_radii = np.zeros((2, len(rows)))
    for start in range(0, width, _WIDEST_IN_FULL):
        block = np.array(flat[:, start : start + _WIDEST_IN_FULL].T, order="C")
        clipped = np.empty(block.shape)
        for index, column in enumerate(block):
            ranks[start + index], clipped[index] = _rank_and_clip(column, basis)
            if not joint_only:
                yield View(f"coordinate {start + index}", "its value", column)
        squared_radii += _squared_radii(clipped, basis, step)
    yield from _rank_views(ranks, joint_only)
    # Rounded, since matrix products may treat equal rows differently in the last digit.
    radius, plain_radius = np.sqrt(squared_radii).astype(np.float32)
    yield View("the distance of whole rows from their centre", "the Mahalanobis radius", radius)
    # With few parameters to estimate, this one is the less noisy in a small sample.
    yield View("the spread of all coordinates", "the length of their standard scores", plain_radius)
    if rows.ndim == 3 and rows.shape[1] == rows.shape[2] <= _WIDEST_IN_FULL:
        yield View("the determinant", "its sign", _determinant_signs(rows))


def _rank_views(ranks: NDArray[np.float32], joint_only: bool) -> Iterator[View]:
    width = len(ranks)
    if not joint_only:
        for i in range(width):
            formula = "the distance of its rank from the middle"
            yield View(f"the spread of coordinate {i}", formula, np.abs(ranks[i]))
    for i in range(width):
        # Centred again, so that the product's sign says whether the two spreads agree.
        spread = np.abs(ranks[i]) - 0.5
        for j in range(i + 1, min(i + pair_reach(width) + 1, width)):
            name = f"coordinates {i} and {j} together"
            yield View(name, "the product of their centred ranks", ranks[i] * ranks[j])
            formula = "the product of their ranks' centred distances from the middle"
            yield View(f"the spreads of {name}", formula, spread * (np.abs(ranks[j]) - 0.5))
    for i in range(width - 2):
        name = f"coordinates {i}, {i + 1} and {i + 2} together"
        yield View(name, "the product of their centred ranks", ranks[i : i + 3].prod(axis=0))
    # Rounded, since for mirrored coordinates the mean is 0 but for the floats' own errors.
    mean = ranks.mean(axis=0).round(3)
    yield View("all coordinates together", "the mean of their centred ranks", mean)


def _rank_and_clip(column: Numbers, basis: int) -> tuple[Floats, Floats]:
    """Ranks from -1 to 1, equal for ties, and values without outliers. Joins near ties in place."""
    order = column.argsort()
    ordered = column[order]
    defining = ordered if basis == column.size else ordered[order < basis]
    join_near_ties(ordered, basis=defining)
    column[order] = ordered
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    below = edges if basis == column.size else np.append(0, np.cumsum(order < basis))[edges]
    ranks = np.empty(column.size)
    ranks[order] = np.repeat((below[:-1] + below[1:] - basis) / basis, np.diff(edges))
    cut = int(_CLIPPED_SHARE * basis)
    low, high = np.nan_to_num(defining[[cut, -1 - cut]].astype(np.float64))
    return ranks, np.clip(column.astype(np.float64), low, high) / (max(-low, high) or 1)


def _squared_radii(columns: Floats, basis: int, step: float) -> Floats:
    """Mahalanobis' squared distance, with and without correlations, for values from -1 to 1."""
    centre = columns[:, :basis].mean(axis=1)
    columns -= centre[:, np.newaxis]
    covariance = columns[:, :basis] @ columns[:, :basis].T / basis
    variance = covariance.diagonal()
    # Rows often obey a constraint, such as a sum of 1, that only rounding breaks.
    noise = (_NOISE_STEPS * step) ** 2 * (variance + centre**2) + 1e-5 * variance + 1e-30
    factor = np.linalg.cholesky(covariance + np.diag(noise))
    whitened = scipy.linalg.solve_triangular(factor, np.eye(len(factor)), lower=True) @ columns
    scores = columns / np.sqrt(variance + noise)[:, np.newaxis]
    return np.array([np.einsum("ij,ij->j", scaled, scaled) for scaled in (whitened, scores)])


def _determinant_signs(matrices: Numbers) -> Floats:
    """This tells rotations from reflections, which agree in every pair of entries.

    It is 0 for a matrix that is close to singular, where rounding would pick the sign.
    """
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(matrices.astype(np.float64), axis=2, keepdims=True)
        volumes = np.linalg.det(np.nan_to_num(matrices / lengths))
    return np.where(np.abs(volumes) > 0.0314, np.sign(volumes), 0)
