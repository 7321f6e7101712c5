"""A user's function of x, such as a CDF or a log density, as one function of NumPy arrays.

It may take one point or many, and NumPy, PyTorch or JAX arrays. A few trial calls show which.
Neither library is imported unless the user has done so.
"""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import Problem, Raised, blaming, described
from ..stats.bisection import Floats
from ..stats.precision import FLOAT64, Precision
from .labels import detached

Shape = tuple[int, ...]
OfArrays = Callable[[Floats], NDArray[Any]]
# A function is given about this many numbers at once.
_NUMBERS_AT_ONCE, _MOST_ROWS = 2**17, 4096


@dataclass(frozen=True)
class Vectorized:
    """A function that takes points along a first axis. It raises what the user's function does."""

    function: OfArrays
    # The shape of the value at one point, and the float type that it is worked out in.
    shape: Shape
    precision: Precision

    def __call__(self, points: Floats) -> Floats:
        return np.array(self.function(points), np.float64).reshape(len(points), *self.shape)


class _Input(NamedTuple):
    """One type of array that a function may want."""

    name: str
    dtype: type[np.number[Any]]
    convert: Callable[[NDArray[Any]], Any]

    def call(self, function: Callable[[Any], Any], points: Floats) -> Any:
        with jax_floats(self.dtype is not np.float32):
            return function(self.convert(np.array(points, self.dtype)))


def vectorized(
    function: Callable[[Any], Any], probes: Floats, shapes: Sequence[Shape], whole: bool = False
) -> Vectorized:
    """Return the quickest way to call a function at points like `probes`.

    Its value at one point must have one of the `shapes`. The points may be `whole` numbers.
    Raises Problem, with a clause that says what the function did.

    >>> vectorized(lambda x: x @ x, np.ones((3, 2)), [()])(np.array([[1.0, 2.0]])).tolist()
    [5.0]
    """
    failures: dict[str, str] = {}
    for given in _inputs(whole):
        found = _with_input(function, given, probes, shapes, failures)
        if found:
            return found
    inputs = {failure: name for name, failure in reversed(failures.items())}
    clauses = [f"{failure} when given {name}" for failure, name in inputs.items()]
    fix = "; x is on the CPU, so a function that works on another device must move it there"
    raise Problem(f"it {', and '.join(clauses)}{fix if 'torch' in sys.modules else ''}")


def _inputs(whole: bool) -> Iterator[_Input]:
    converters = {"NumPy's numbers": lambda array: array if array.ndim else array.item()}
    if "jax" in sys.modules:
        converters["a JAX array"] = sys.modules["jax"].numpy.asarray
    if "torch" in sys.modules:
        converters["a tensor on the CPU"] = sys.modules["torch"].from_numpy
    for dtype in (np.float64, np.int64, np.float32) if whole else (np.float64, np.float32):
        yield from (_Input(name, dtype, convert) for name, convert in converters.items())


def _with_input(
    function: Callable[[Any], Any],
    given: _Input,
    probes: Floats,
    shapes: Sequence[Shape],
    failures: dict[str, str],
) -> Vectorized | None:
    """Return the quickest way with this input. If there is none, `failures` has the reason."""

    def tried(way: Callable[[Any], Any], points: Floats, count: Shape) -> Any:
        """Return the values at one point or at `count` of them, or None if they are no use."""
        try:
            with blaming("it"):
                value = given.call(way, points)
                shape = as_numpy(value).shape
        except Raised as raised:
            failures.setdefault(given.name, f"raised {described(raised.__cause__ or raised)}")
            return None
        if shape[: len(count)] == count and _own_shape(shape[len(count) :], shapes) is not None:
            return value
        failures.setdefault(given.name, f"returned shape {shape} for x of shape {points.shape}")
        return None

    def found(many: OfArrays, example: NDArray[Any]) -> Vectorized:
        formats = [Precision.of(each) for each in (example.dtype, np.result_type(given.dtype, "f"))]
        return Vectorized(many, _own_shape(example.shape[1:], shapes) or (), max(*formats, FLOAT64))

    def one_by_one(points: Floats) -> NDArray[Any]:
        return np.array([as_numpy(given.call(function, point)).ravel() for point in points])

    # The values at single points are the standard, since a function that was written for one row
    # may take a whole array and mix its rows up. It may raise at a probe outside its support.
    singles = [tried(function, probe, ()) for probe in probes]
    usable = [index for index, value in enumerate(singles) if value is not None]
    ways, expected = [function], None
    if usable:
        chosen = np.resize(usable, len(probes))
        probes, expected = probes[chosen], np.array([as_numpy(singles[at]) for at in chosen])
        library = _library_of(singles[usable[0]])
        # A function of x[0] and x[1] takes many points at once if they run along the last axis.
        ways += [library.vmap(function) if library else lambda x: function(np.moveaxis(x, 0, -1))]
    for way in ways:
        value = tried(way, probes, (len(probes),))
        if value is not None and (expected is None or _agree(as_numpy(value), expected)):
            many = partial(lambda way, points: as_numpy(given.call(way, points)), way)
            is_jax = _library_of(value) is sys.modules.get("jax", False)
            return found(partial(padded, many) if is_jax else many, as_numpy(value))
    return None if expected is None else found(one_by_one, expected)


def _own_shape(shape: Shape, shapes: Sequence[Shape]) -> Shape | None:
    """Return which of the `shapes` a value has. One number may have any number of axes."""
    if math.prod(shape) == 1 and () in shapes:
        return ()
    return shape if shape in shapes else None


def _library_of(value: object) -> Any:
    """Return the module torch or jax, if the value is one of its arrays."""
    for name, array in (("torch", "Tensor"), ("jax", "Array")):
        if name in sys.modules and isinstance(value, getattr(sys.modules[name], array)):
            return sys.modules[name]
    return None


def _agree(first: NDArray[Any], second: NDArray[Any]) -> bool:
    closeness = 1e3 * float(max(np.finfo(first.dtype).eps, np.finfo(second.dtype).eps, 1e-11))
    return first.size == second.size and np.allclose(
        first.ravel(), second.ravel(), closeness, closeness, equal_nan=True
    )


def as_numpy(value: Any) -> NDArray[Any]:
    """Return what a function gave as floats. Python's complex root is NaN, as NumPy's would be."""
    array = np.asarray(detached(value))
    if array.dtype.kind == "c":
        return np.where(array.imag == 0, array.real, np.nan)
    if value is None:
        raise TypeError("it returned None")
    return array if array.dtype.kind == "f" else array.astype(np.float64)


def rows_at_once(points: Floats) -> int:
    return min(max(_NUMBERS_AT_ONCE // math.prod(points.shape[1:]), 16), _MOST_ROWS)


def padded(function: OfArrays, points: Floats) -> NDArray[Any]:
    """Return a function's values from calls that all have one shape, as JAX compiles for each."""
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
