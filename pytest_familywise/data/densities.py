"""Log densities as users write them, turned into one function of NumPy arrays.

A user's function may take one point or many, and NumPy, PyTorch or JAX arrays. A few of the
samples show which. Neither library is imported unless the user has done so.
"""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import Problem, Raised, blaming, described, shown
from ..stats.bisection import Floats
from ..stats.density.charts import Chart
from ..stats.precision import FLOAT64, Precision
from .labels import detached

Shape = tuple[int, ...]
# A function is given about this many numbers at once. JAX compiles anew for each shape.
_NUMBERS_AT_ONCE, _MOST_ROWS = 2**17, 4096
_PROBES = 7


@dataclass
class LogDensity:
    """A log density, which gives NaN wherever the user's function raises."""

    # Takes points with the shape (count, *batch, *event), and gives the shape (count, *batch).
    function: Callable[[Floats], NDArray[Any]]
    batch: Shape
    event: Shape
    precision: Precision = FLOAT64
    # Makes the chart from some rows, if the support is known.
    chart: Callable[[Floats], Chart] | None = None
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
            with blaming("the log density"):
                return np.asarray(self.function(points), np.float64)
        except Raised as raised:
            self.error = raised.__cause__
        if len(points) == 1:
            return np.full((1, *self.batch), np.nan)
        # One point outside the support must not spoil the others.
        parts = np.array_split(points, min(len(points), 16))
        return np.concatenate([self._values(part) for part in parts])


def rows_at_once(points: Floats) -> int:
    return min(max(_NUMBERS_AT_ONCE // math.prod(points.shape[1:]), 16), _MOST_ROWS)


def padded(function: Callable[[Floats], NDArray[Any]], points: Floats) -> NDArray[Any]:
    """Return a function's values, from calls that all have one shape."""
    step = rows_at_once(points)
    whole = points[np.minimum(np.arange(-(-len(points) // step) * step), len(points) - 1)]
    parts = [function(whole[at : at + step]) for at in range(0, len(whole), step)]
    return np.concatenate(parts)[: len(points)]


def jax_floats(wide: bool) -> AbstractContextManager[Any]:
    """Return a context in which JAX, if it is imported, keeps float64 or does not."""
    jax = sys.modules.get("jax")
    if jax is None:
        return nullcontext()
    # It was experimental before JAX 0.8.
    switch = jax.enable_x64 if hasattr(jax, "enable_x64") else jax.experimental.enable_x64
    return switch(wide)  # type: ignore[no-any-return]


def as_numpy(value: Any) -> NDArray[Any]:
    """Return what a log density gave as an array. A complex value, as of a root, is NaN."""
    array = np.asarray(detached(value))
    if array.dtype.kind == "c":
        return np.where(array.imag == 0, array.real, np.nan)
    if value is None:
        raise TypeError("it returned None")
    return array if array.dtype.kind == "f" else array.astype(np.float64)


class _Form(NamedTuple):
    """One way to hand points to a function."""

    dtype: type[np.number[Any]]
    convert: Callable[[NDArray[Any]], Any]

    def call(self, function: Callable[[Any], Any], points: Floats) -> Any:
        with jax_floats(self.dtype is not np.float32), blaming("the log density"):
            value = function(self.convert(np.array(points, self.dtype)))
            as_numpy(value)
            return value

    def values(self, function: Callable[[Any], Any], points: Floats) -> NDArray[Any]:
        return as_numpy(self.call(function, points))


def _forms(whole: bool) -> Iterator[_Form]:
    converters = [lambda array: array if array.ndim else array.item()]
    if "torch" in sys.modules:
        converters.append(sys.modules["torch"].from_numpy)
    if "jax" in sys.modules:
        converters.append(sys.modules["jax"].numpy.asarray)
    for dtype in (np.float64, np.int64, np.float32):
        if whole or dtype is not np.int64:
            yield from (_Form(dtype, convert) for convert in converters)


def _library_of(value: object) -> Any:
    """Return the module torch or jax, if the value is one of its arrays."""
    for name, array in (("torch", "Tensor"), ("jax", "Array")):
        if name in sys.modules and isinstance(value, getattr(sys.modules[name], array)):
            return sys.modules[name]
    return None


def read_function(name: str, function: Callable[[Any], Any], draws: Floats) -> LogDensity:
    """Return the log density that `logpdf=` or `logpmf=` gives for these draws. Raises Problem.

    >>> density = read_function("logpdf", lambda x: -x @ x / 2, np.arange(20.0).reshape(10, 2))
    >>> density.event, density(np.array([[[1.0, 2.0]]])).tolist()
    ((2,), [[-2.5]])
    """
    # A count that is the length of no axis shows which axis the function runs along.
    count = next(each for each in range(_PROBES, 100) if each not in draws.shape[1:])
    some = draws[np.linspace(0, len(draws) - 1, 200).astype(int)]
    some = np.unique(some, axis=0)
    probes = some[np.linspace(0, len(some) - 1, count + 2).astype(int)[1:-1]]
    errors: list[Exception] = []
    for form in _forms(name == "logpmf"):
        density = _in_form(name, function, form, probes, errors)
        if density:
            return density
    if not errors:
        raise Problem(f"the {name}= function must return one number for each sample")
    raise Problem(
        f"the {name}= function raised {described(errors[0].__cause__ or errors[0])} at the sample "
        f"{shown(probes[0].tolist())}; it must take one sample, or an array of them"
    )


def _in_form(
    name: str, function: Callable[[Any], Any], form: _Form, probes: Floats, errors: list[Exception]
) -> LogDensity | None:
    """Return the quickest way to call the function with this form, or None if there is none."""
    shape, singles, library = probes.shape[1:], {}, None
    for index, probe in enumerate(probes):
        try:
            value = form.call(function, probe)
            singles[index], library = as_numpy(value), _library_of(value)
        except Raised as error:
            errors.append(error)
    ways = [function]
    expected = None
    if singles:
        chosen = np.resize(list(singles), len(probes))
        probes, expected = probes[chosen], np.array([singles[index] for index in chosen])
        if _batch_of(expected, shape) is None:
            return None
        # A function of x[0] and x[1] takes many points at once if they run along the last axis.
        ways += [library.vmap(function)] if library else [lambda x: function(_first_to_last(x))]
    for way in ways:
        try:
            value = form.call(way, probes)
            values = as_numpy(value)
        except Raised as error:
            errors.append(error)
            continue
        batch = _batch_of(values, shape) if values.shape[:1] == (len(probes),) else None
        if batch is not None and (expected is None or _agree(values, expected)):
            many: Callable[[Floats], NDArray[Any]] = partial(form.values, way)
            if _library_of(value) is sys.modules.get("jax", False):
                many = partial(padded, many)
            return _density(many, batch, shape, values, form)
    if expected is None:
        return None
    batch = _batch_of(expected, shape) or ()
    return _density(partial(_one_by_one, function, form, batch), batch, shape, expected, form)


def _first_to_last(points: Any) -> Any:
    return points.transpose(*range(1, points.ndim), 0)


def _batch_of(values: NDArray[Any], shape: Shape) -> Shape | None:
    """Return the leading axes of a draw that each have a value of their own."""
    if values.size == len(values):
        return ()
    return values.shape[1:] if values.shape[1:] == shape[: values.ndim - 1] else None


def _agree(first: NDArray[Any], second: NDArray[Any]) -> bool:
    if first.size != second.size:
        return False
    closeness = 1e3 * float(max(np.finfo(first.dtype).eps, np.finfo(second.dtype).eps, 1e-11))
    return np.allclose(first.ravel(), second.ravel(), closeness, closeness, equal_nan=True)


def _one_by_one(function: Callable[[Any], Any], form: _Form, batch: Shape, points: Floats) -> Any:
    values = np.full((len(points), *batch), np.nan)
    with jax_floats(form.dtype is not np.float32):
        for index, point in enumerate(np.array(points, form.dtype)):
            try:
                with blaming("the log density"):
                    value = function(form.convert(np.asarray(point)))
                    values[index] = as_numpy(value).reshape(batch)
            except Raised:
                # Asked for one point, the caller wants to know why it has no value.
                if len(points) == 1:
                    raise
    return values


def _density(
    many: Callable[[Floats], NDArray[Any]],
    batch: Shape,
    shape: Shape,
    example: NDArray[Any],
    form: _Form,
) -> LogDensity:
    def function(points: Floats) -> NDArray[Any]:
        values = many(points).reshape(len(points), *batch)
        if not is_table:
            return values
        is_negative = (points < 0).reshape(len(points), *batch, -1).any(axis=-1)
        return np.where(is_negative, -np.inf, values)

    is_table = form.dtype is np.int64 and _is_table(many, shape)
    is_narrow = form.dtype is np.float32 or example.dtype.itemsize < 8
    precision = Precision.of(np.float32) if is_narrow else FLOAT64
    return LogDensity(function, batch, shape[len(batch) :], precision)


def _is_table(function: Callable[[Floats], object], shape: Shape) -> bool:
    """Whether a function looks its values up by index, so that negative ones wrap around."""
    try:
        function(np.full((1, *shape), -(2.0**40)))
    except Raised as raised:
        return isinstance(raised.__cause__, IndexError)
    return False
