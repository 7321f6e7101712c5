"""The distribution objects of PyTorch and NumPyro, as log densities.

An object is judged by its `log_prob` in float64, and its sampler is never called. Neither library
is imported unless the user has done so.
"""

import sys
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import Problem, Raised, blaming, described, printable
from ..stats.bisection import Floats
from ..stats.density import charts
from ..stats.precision import FLOAT32, FLOAT64
from .densities import LogDensity
from .functions import Shape, as_numpy, jax_floats, padded

# By the class of the support, in either library.
_OWN_CHARTS = {
    "_Simplex": charts.Simplex(),
    "_Sphere": charts.Sphere(),
    "_PositiveDefinite": charts.PositiveDefinite(),
    "_PositiveSemidefinite": charts.PositiveDefinite(),
    "_PositiveSemiDefinite": charts.PositiveDefinite(),
}
# Where a distribution of each class keeps the one that it is made from.
_INNER = {
    "TransformedDistribution": "base_dist",
    "Independent": "base_dist",
    "MixtureSameFamily": "component_distribution",
}


class LibraryLaw(ABC):
    """One distribution object. A subclass knows the arrays of its library."""

    # The library's module of distributions.
    module: str

    def __init__(self, law: Any):
        self.law = law
        self.batch: Shape = tuple(law.batch_shape)
        self.event: Shape = tuple(law.event_shape)
        self._package = sys.modules[self.module]
        # A transformed distribution calls itself continuous, whatever it is made from.
        self.whole = any(each.is_discrete for part in _parts(law) for each in _supports(part))

    @abstractmethod
    def widened(self) -> Any:
        """Return a copy of the object whose parameters are float64."""

    @abstractmethod
    def apply(self, function: Callable[[Any], Any], points: Floats, wide: bool = True) -> Any:
        """Return what a function of the library's arrays gives for these points."""

    @abstractmethod
    def bijection(self, constraint: Any) -> Any:
        """Return the library's map from free coordinates onto a support."""

    @cached_property
    def text(self) -> str:
        """The class and its parameters that are single numbers, such as "Gamma(rate=2)"."""
        names = [
            "dim",
            "dimension",
            "temperature",
            *(_attribute(self.law, "arg_constraints") or ()),
        ]
        # Reading any other attribute might start a calculation, and change the object.
        values = {
            name: getattr(self.law, name)
            for name in dict.fromkeys(names)
            if name in vars(self.law) or type(getattr(type(self.law), name, None)) is property
        }
        single = [f"{name}={float(as_numpy(v)):g}" for name, v in values.items() if _is_single(v)]
        rest = ["..."] if len(single) < len(values) or not values else []
        return printable(f"{type(self.law).__name__}({', '.join(single + rest)})")

    @property
    def has_log_prob(self) -> bool:
        return type(self.law).log_prob is not self._package.Distribution.log_prob

    def log_density(self, draws: Floats) -> LogDensity:
        """Return the log density. Some draws show how it can be called. Raises Problem."""
        transforms = [
            each for part in _parts(self.law) for each in vars(part).get("transforms", ())
        ]
        if self.whole and not all(map(_is_whole_shift, transforms)):
            raise Problem(
                f"{self.text} transforms a discrete distribution, so its log_prob is a pmf only "
                "for a shift by whole numbers; undo the transform on the samples, and give its "
                "base_dist"
            )
        probes = draws[np.linspace(0, len(draws) - 1, 64).astype(int)]
        errors = []
        # An object of the user's own may hold float32 arrays where no copy can reach them.
        for wide in (True, False):
            try:
                with blaming("log_prob"):
                    function = self._masked(self.widened() if wide else self.law, probes, wide)
                    shape = function(probes).shape[1:]
            except Raised as raised:
                errors.append(raised.__cause__ or raised)
                continue
            if shape != self.batch:
                raise Problem(
                    f"the log_prob of {self.text} gives shape {shape} for one draw, but its "
                    f"batch_shape is {self.batch}; make the two agree"
                )
            return LogDensity(function, self.batch, self.event, FLOAT64 if wide else FLOAT32)
        raise Problem(f"the log_prob of {self.text} raised {described(errors[0])} at the samples")

    def _masked(self, law: Any, probes: Floats, wide: bool) -> Callable[[Floats], NDArray[Any]]:
        """Return `log_prob`, with -inf outside the support, where it may raise or be anything."""
        support = _checkable_support(law)
        log_prob = partial(self.apply, partial(self._log_prob, law), wide=wide)
        if support is None:
            return log_prob
        total = getattr(support, "upper_bound", None) if support.event_dim else None

        def is_inside(points: Floats) -> NDArray[np.bool_]:
            inside = self.apply(support.check, points, wide) != 0
            inside = inside.reshape(len(points), *self.batch, -1).all(axis=-1)
            # PyTorch lets a multinomial's counts fall short of their total.
            return np.asarray(
                inside if total is None else inside & (points.sum(-1) == as_numpy(total))
            )

        event_axes = (1,) * len(self.event)
        first_inside = is_inside(probes).argmax(axis=0).reshape(1, *self.batch, *event_axes)
        harmless = np.take_along_axis(probes, first_inside, axis=0)

        def function(points: Floats) -> NDArray[Any]:
            inside = is_inside(points)
            if not inside.any():
                return np.full(inside.shape, -np.inf)
            logs = log_prob(np.where(inside.reshape(*inside.shape, *event_axes), points, harmless))
            return np.where(inside, logs, -np.inf) if logs.shape == inside.shape else logs

        return function

    def _log_prob(self, law: Any, points: Any) -> Any:
        return law.log_prob(points)

    def chart(self) -> charts.Chart:
        """Return the chart of the support, for rows of real numbers. Raises Problem."""
        support = (_supports(self.law) or [self._package.constraints.real])[-1]
        if not support.event_dim:
            return charts.Chart()
        # The libraries' own maps lose a simplex's small shares, or do not exist.
        if support.event_dim == len(self.event) and type(support).__name__ in _OWN_CHARTS:
            return _OWN_CHARTS[type(support).__name__]
        try:
            return _Bijection(self, self.bijection(support))
        except NotImplementedError:
            raise Problem(
                f"the support of {self.text} has no biject_to; register one, or return the "
                "coordinates that are free, and give their density as logpdf="
            ) from None


class _Torch(LibraryLaw):
    module = "torch.distributions"

    def widened(self) -> Any:
        torch, copies = sys.modules["torch"], {}
        package = self._package
        holders = package.Distribution, package.Transform, package.constraints.Constraint

        def copy(value: Any) -> Any:
            if isinstance(value, torch.Tensor):
                tensor = value.detach().cpu()
                return tensor.double() if tensor.is_floating_point() else tensor
            if type(value) in (list, tuple):
                return type(value)(map(copy, value))
            if type(value) is dict:
                return {key: copy(part) for key, part in value.items()}
            if not isinstance(value, (*holders, torch.nn.Module)):
                # A transform's weak reference to its inverse is only a cache.
                return None if isinstance(value, weakref.ref) else value
            if id(value) not in copies:
                copies[id(value)] = twin = object.__new__(type(value))
                vars(twin).update(copy(vars(value)))
                if isinstance(value, package.Distribution):
                    twin._validate_args = False
            return copies[id(value)]

        def within_support(part: Any, support: Any, value: Any) -> Any:
            inside = support.check(value)
            # A discrete distribution may use the value as an index.
            safe = value if support.event_dim else torch.where(inside, value, 0)
            return torch.where(inside, type(part).log_prob(part, safe), -np.inf)

        whole_copy = copy(self.law)
        # PyTorch asks the parts of a mixture or a transform outside their own supports.
        for part in _parts(whole_copy)[1:]:
            if support := _checkable_support(part):
                part.log_prob = partial(within_support, part, support)
        return whole_copy

    def apply(self, function: Callable[[Any], Any], points: Floats, wide: bool = True) -> Any:
        torch = sys.modules["torch"]
        with torch.no_grad():
            return as_numpy(function(torch.from_numpy(points.astype("f8" if wide else "f4"))))

    def bijection(self, constraint: Any) -> Any:
        return self._package.biject_to(constraint)


class _NumPyro(LibraryLaw):
    module = "numpyro.distributions"

    def widened(self) -> Any:
        jax = sys.modules["jax"]

        def widen(leaf: Any) -> Any:
            is_float = hasattr(leaf, "dtype") and jax.numpy.issubdtype(leaf.dtype, np.floating)
            return jax.numpy.asarray(np.asarray(leaf, np.float64)) if is_float else leaf

        with jax_floats(True):
            return jax.tree_util.tree_map(widen, self.law)

    def apply(self, function: Callable[[Any], Any], points: Floats, wide: bool = True) -> Any:
        convert = sys.modules["jax"].numpy.asarray
        with jax_floats(wide):
            return padded(lambda part: as_numpy(function(convert(part))), points)

    def _log_prob(self, law: Any, points: Any) -> Any:
        # Some discrete ones index by the value.
        return law.log_prob(points.astype(int) if self.whole else points)

    def bijection(self, constraint: Any) -> Any:
        return self._package.transforms.biject_to(constraint)


@dataclass
class _Bijection(charts.Curved):
    """The chart that a library gives for a support."""

    law: LibraryLaw
    transform: Any

    def free(self, rows: Floats) -> Floats:
        shape = self.transform.inverse_shape(self.law.event)
        return self._flat(self.transform.inv, rows, self.law.event, shape)

    def point(self, free: Floats) -> tuple[Floats, Floats]:
        def log_jacobian(x: Any) -> Any:
            return self.transform.log_abs_det_jacobian(x, self.transform(x))

        shape = self.transform.inverse_shape(self.law.event)
        rows = self._flat(self.transform, free, shape, self.law.event)
        return rows, self._flat(log_jacobian, free, shape, ()).sum(axis=1)

    def _flat(
        self, function: Callable[[Any], Any], rows: Floats, given: Shape, made: Shape
    ) -> Floats:
        if not len(rows):
            return np.empty((0, int(np.prod(made))))
        values = self.law.apply(function, rows.reshape(len(rows), *given))
        return np.asarray(values, np.float64).reshape(len(rows), -1)


def library_law(value: object) -> LibraryLaw | None:
    """Return the adapter for a distribution of PyTorch or NumPyro, and None for anything else."""
    for adapter in (_Torch, _NumPyro):
        package = sys.modules.get(adapter.module)
        if package and isinstance(value, package.Distribution):
            return adapter(value)
    return None


def _attribute(law: Any, name: str) -> Any:
    try:
        return getattr(law, name)
    except NotImplementedError:
        return None


def _parts(law: Any) -> list[Any]:
    """Return a distribution, the one that it transforms, groups or mixes, and so on."""
    for base in type(law).__mro__:
        if base.__name__ in _INNER:
            return [law, *_parts(getattr(law, _INNER[base.__name__]))]
    return [law]


def _supports(law: Any) -> list[Any]:
    """Return the declared support, if there is one, and then each that it wraps."""
    support, found = _attribute(law, "support"), []
    while support is not None and type(support).__name__ != "_Dependent":
        found.append(support)
        support = getattr(support, "base_constraint", None)
    return found


def _checkable_support(law: Any) -> Any:
    """Return the support, or None if its `check` would rule out points that are possible.

    That of a simplex or a matrix allows too little for rounding. That of a mixture in PyTorch
    wants a point to be possible in every component.
    """
    supports = _supports(law)
    if not supports or any("Mixture" in type(each).__name__ for each in supports):
        return None
    return supports[0] if supports[-1].is_discrete or not supports[-1].event_dim else None


def _is_whole_shift(transform: Any) -> bool:
    if type(transform).__name__ != "AffineTransform":
        return False
    return bool(
        np.all(abs(as_numpy(transform.scale)) == 1) and not np.any(as_numpy(transform.loc) % 1)
    )


def _is_single(value: object) -> bool:
    return isinstance(value, int | float) or getattr(value, "shape", None) == ()
