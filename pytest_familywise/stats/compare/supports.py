"""Rules that every draw of a multivariate distribution obeys, apart from rounding.

Each function takes rows or matrices, and gives how far each is from obeying its rule.
"""

from collections.abc import Callable

import numpy as np

from ..bisection import Floats
from .ties import Numbers


def off_finite(rows: Numbers) -> Floats:
    return np.where(np.isfinite(rows).reshape(len(rows), -1).all(axis=1), 0, np.inf)


def off_simplex(rows: Floats) -> Floats:
    return np.where((rows < 0).any(axis=1), np.inf, np.abs(rows.sum(axis=1) - 1))


def off_sphere(rows: Floats) -> Floats:
    return np.asarray(np.abs(np.linalg.norm(rows, axis=1) - 1))


def off_orthogonal(matrices: Numbers) -> Floats:
    products = matrices @ matrices.conj().swapaxes(1, 2)
    return np.asarray(np.abs(products - np.eye(matrices.shape[1])).max(axis=(1, 2)))


def off_rotation(matrices: Floats) -> Floats:
    return np.where(np.linalg.det(matrices) < 0, np.inf, off_orthogonal(matrices))


def off_covariance(matrices: Floats) -> Floats:
    """Return the lack of symmetry or the most negative eigenvalue, over the largest entry."""
    skew = np.abs(matrices - matrices.swapaxes(1, 2)).max(axis=(1, 2))
    negative = -np.linalg.eigvalsh(matrices)[:, 0]
    scale = np.abs(matrices).max(axis=(1, 2))
    return np.asarray(np.maximum(skew, negative) / np.where(scale > 0, scale, 1))


def off_counts(rows: Floats, log_chance: Callable[[Numbers], Floats]) -> Floats:
    whole = ((rows >= 0) & (rows % 1 == 0)).reshape(len(rows), -1).all(axis=1)
    if whole.all():
        whole = np.reshape(log_chance(rows.astype(np.int64)), -1) > -np.inf
    return np.where(whole, 0, np.inf)
