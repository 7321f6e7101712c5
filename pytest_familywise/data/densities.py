"""`logpdf=` and `logpmf=`: a plain function becomes a log density that may be asked anywhere."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import Problem, Raised, blaming, shown
from ..stats.bisection import Floats
from ..stats.precision import Precision
from .functions import Shape, rows_at_once, vectorized

_CULPRIT = "the log density"
_PROBES = 7


@dataclass
class LogDensity:
    """A log density, which gives NaN wherever the user's function raises."""

    # Takes points with the shape (count, *batch, *event), and gives the shape (count, *batch).
    function: Callable[[Floats], Floats]
    batch: Shape
    event: Shape
    precision: Precision
    # What the function raised last.
    error: BaseException | None = None

    def __call__(self, points: Floats) -> Floats:
        """Return the values at points whose batch is one axis, as are their events."""
        shaped = points.reshape(len(points), *self.batch, *self.event)
        step = rows_at_once(shaped)
        parts = [self._values(shaped[at : at + step]) for at in range(0, len(shaped), step)]
        return np.concatenate(parts).reshape(len(points), -1)

    def _values(self, points: Floats) -> Floats:
        try:
            with blaming(_CULPRIT):
                return self.function(points)
        except Raised as raised:
            self.error = raised.__cause__
        if len(points) == 1:
            return np.full((1, *self.batch), np.nan)
        # One point outside the support must not spoil the others.
        parts = np.array_split(points, min(len(points), 16))
        return np.concatenate([self._values(part) for part in parts])


def read_function(name: str, function: Callable[[Any], Any], draws: Floats) -> LogDensity:
    """Return the log density that `logpdf=` or `logpmf=` gives for these draws. Raises Problem.

    >>> density = read_function("logpdf", lambda x: -x @ x / 2, np.arange(20.0).reshape(10, 2))
    >>> density.event, density(np.array([[[1.0, 2.0]]])).tolist()
    ((2,), [[-2.5]])
    """
    shape = draws.shape[1:]
    # A count that is the length of no axis shows which axis the function runs along.
    count = next(each for each in range(_PROBES, 100) if each not in shape)
    some = np.unique(draws[np.linspace(0, len(draws) - 1, 200).astype(int)], axis=0)
    probes = some[np.linspace(0, len(some) - 1, count + 2).astype(int)[1:-1]]
    # A draw may hold a batch, whose distributions each have a value of their own.
    batches = [shape[:axes] for axes in range(len(shape) + 1)]
    try:
        found = vectorized(function, probes, batches, whole=name == "logpmf")
    except Problem as problem:
        raise Problem(
            f"{name}= must give one number for each sample, such as {shown(probes[0].tolist())}, "
            f"but {problem}"
        ) from None
    return LogDensity(found, found.shape, shape[len(found.shape) :], found.precision)
