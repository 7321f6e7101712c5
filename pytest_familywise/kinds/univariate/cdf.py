"""`cdf=`: a plain function, which need make sense only where the samples lie."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ...errors import Problem, blaming, printable, shown
from ...stats.bisection import Floats, crossing
from ...stats.fit.laws import Continuous
from ...stats.fit.ordered import Ordered
from ...stats.fit.rounding import unrounded
from ...stats.precision import FLOAT64
from ..arguments import Arguments, parameters_of
from .distributions import Distribution, read_distribution

# A CDF that is worked out in float32 may be off by this much.
_ERROR = 1e-5
_POINTS_CHECKED = 200
_JUMP_STEP = 1e-6


def read_cdf(arguments: Arguments) -> Distribution:
    """Raises Problem."""
    function = arguments.given["cdf"]
    if hasattr(function, "cdf") or isinstance(function, Mapping):
        raise Problem("cdf= takes a function of x; give a distribution as dist=")
    if not callable(function):
        raise Problem(f"cdf={shown(function)} must be a function of x, such as lambda x: x**2")
    name = printable(str(getattr(function, "__name__", "<lambda>")))
    if name == "cdf" and hasattr(owner := getattr(function, "__self__", None), "support"):
        # The distribution itself also knows its support, and whether it is discrete.
        return read_distribution("cdf", owner)
    try:
        count = len(parameters_of(function))
    except ValueError:
        # A compiled function may have no signature.
        count = 1
    if not count:
        raise Problem("the cdf= function must take x as its first parameter")
    text = "cdf=" if name == "<lambda>" else f"cdf={name}"
    return Distribution([PlainCdf(arguments.function_of_x("cdf"))], text)


class PlainCdf(Continuous):
    """A user's CDF. Its support is unknown, so it is trusted only within `reach`."""

    def __init__(
        self,
        function: Callable[[Any], Any],
        reach: tuple[float, float] = (-math.inf, math.inf),
        spacing: float = 0.0,
    ):
        """`spacing` is the least distance between samples, if some of them are equal."""
        super().__init__(self._bounded, self._searched, -math.inf, math.inf)
        self._function, self._reach, self._spacing = function, reach, spacing

    def just_below(self, x: Floats) -> Floats:
        # One float is too short a step back from a jump: `x + 1` or float32 rounds it away.
        return np.asarray(x - np.minimum(self._spacing / 2, _JUMP_STEP * np.maximum(np.abs(x), 1)))

    def around(self, samples: Ordered) -> "PlainCdf":
        """The law to test these samples with. Raises Problem unless it is a CDF where they lie."""
        ranks = np.unique(np.linspace(0, samples.size - 1, _POINTS_CHECKED).astype(int))
        x = np.unique(samples.at(ranks))
        spacing = float(np.min(np.diff(x), initial=1)) if x.size < ranks.size else 0.0
        x = np.clip(x, -samples.precision.largest, samples.precision.largest)
        shares = self._values(x)
        # The first and last samples may have been rounded past the end of the support.
        inner = np.array(
            [unrounded(x, samples.precision, 1)[0], unrounded(x, samples.precision, -1)[-1]]
        )
        for end in (0, -1):
            if not 0 <= shares[end] <= 1 and 0 <= (share := self._values(inner)[end]) <= 1:
                x[end], shares[end] = inner[end], share
        if (invalid := ~((shares >= -_ERROR) & (shares <= 1 + _ERROR))).any():
            at = int(invalid.argmax())
            raise Problem(
                f"cdf= gives {shares[at]:.6g} at the sample {x[at]:.9g}, which is no probability; "
                "either that sample is outside the support, or cdf= is not a CDF"
            )
        if (falls := shares < np.maximum.accumulate(shares) - _ERROR).any():
            at = int(falls.argmax())
            raise Problem(
                f"cdf= falls to {shares[at]:.6g} at the sample {x[at]:.9g}; either smaller samples "
                "are outside the support, or cdf= does not give P(X <= x), as a density does not"
            )
        return PlainCdf(self._function, (float(x.min()), float(x.max())), spacing)

    def _bounded(self, x: Floats) -> Floats:
        """Beyond the samples, x**2 turns back and x**0.5 is NaN. The last sound value stays."""
        inside = np.clip(x, *self._reach)
        shares = self._values(inside)
        if (beyond := inside != x).any():
            outer, last = self._values(x[beyond]), shares[beyond]
            low = x[beyond] < inside[beyond]
            shares[beyond] = np.where(low, np.fmin(outer, last), np.fmax(outer, last))
        return np.clip(shares, 0, 1)

    def _searched(self, q: Floats) -> Floats:
        low, high = np.clip(self._reach, -FLOAT64.largest / 2, FLOAT64.largest / 2)
        return crossing(lambda x: self.cdf(x) >= q, q * 0 + low, q * 0 + high)

    def _values(self, x: Floats) -> Floats:
        # A function that is written with `math` or `if` takes one number at a time.
        with blaming("the cdf= function"):
            with suppress(TypeError, ValueError):
                if (values := np.array(self._function(x.copy()), np.float64)).shape == x.shape:
                    return values
            return np.array([self._value(point) for point in x.tolist()])

    def _value(self, x: float) -> float:
        try:
            value = self._function(x)
        except (ArithmeticError, ValueError):
            if self._reach[0] <= x <= self._reach[1]:
                raise
            return math.nan
        return math.nan if isinstance(value, complex) else float(value)
