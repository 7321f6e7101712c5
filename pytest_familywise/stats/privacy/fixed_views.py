"""Views of two samples that may differ. Leading rows define them, and only the rest are viewed.

So each view is a fixed function of the rows that it shows, whatever the two laws are.
"""

import math
from collections.abc import Iterator
from typing import TypeVar

import numpy as np

from ..bisection import Floats
from ..compare.ties import Numbers
from ..compare.views import View, view_count, views

Size = TypeVar("Size", int, Floats)


def basis_size(n: Size, view_total: float) -> Size:
    """How many of n rows define the views."""
    return n // 10 if view_total > 1 else 0 * n


def fixed_view_count(width: int) -> int:
    return view_count(width) + (width > 1)


def fixed_views(samples: Numbers) -> Iterator[View]:
    """`samples` has shape (2, n, ...). Each view's values have shape (2, n - basis_size)."""
    width = samples[0, 0].size
    if width == 1:
        yield View("the output", "", samples.reshape(2, -1))
    elif basis := basis_size(samples.shape[1], fixed_view_count(width)):
        alternating = samples.swapaxes(0, 1).reshape(-1, *samples.shape[2:])
        for view in views(alternating, basis=2 * basis):
            yield view._replace(values=view.values[2 * basis :].reshape(-1, 2).T)
        yield _shift_view(samples, basis)


def _shift_view(rows: Numbers, basis: int) -> View:
    """A vector's privacy losses add up, so this adds the ranks of the coordinates that moved."""
    total = np.zeros((2, rows.shape[1]))
    for column in np.moveaxis(rows.reshape(*total.shape, -1), 2, 0):
        defining = np.sort(column[:, :basis], axis=None)
        ranks = defining.searchsorted(column) + defining.searchsorted(column, "right")
        shift = np.subtract(*ranks[:, :basis].mean(axis=1))
        if abs(shift) > 2 * ranks[:, :basis].std() * math.sqrt(2 / basis):
            total += shift * ranks / (4 * basis) ** 2
    formula = "the sum of their ranks, each weighted by how far the inputs move it"
    return View("the coordinates that differ, together", formula, total[:, basis:])
