"""What a marker says about the mean of each column, and reading samples against that."""

import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.arrays import Numbers, blocks, read_numbers
from ...errors import Problem
from ...stats.bisection import Floats
from ..arguments import Arguments, as_number

# The directions in which a mean may not stray from each argument.
SIGNS = {"mean": (1, -1), "at_least": (-1,), "at_most": (1,)}
# Floats skip integers from here on, so larger numbers are kept as Python's integers.
_HUGE = 2**53
_BOUNDS = "two numbers (low, high), low < high, under 1e150 apart, or such a pair for each column"


@dataclass(frozen=True)
class Columns:
    """The claimed mean and the limits of each column. Flat samples are one column."""

    # The argument that holds the claim.
    argument: str
    # The shape of one sample.
    shape: tuple[int, ...]
    claims: tuple[float, ...]
    lows: tuple[float, ...]
    highs: tuple[float, ...]
    variances: tuple[float, ...]

    @property
    def signs(self) -> NDArray[Any]:
        return np.array(SIGNS[self.argument])

    def rooms(self, signs: NDArray[Any]) -> Floats:
        """From each claim to its upper bound for a sign of 1, and to its lower for -1."""
        bounds = np.array([self.highs if sign > 0 else self.lows for sign in signs], object)
        return np.asarray(np.abs(bounds - np.array(self.claims, object)), float)

    def name(self, column: int) -> str:
        return f"column {', '.join(map(str, np.unravel_index(column, self.shape)))}"

    def read_samples(self, returned: object, n: int) -> NDArray[Any]:
        """As n flat rows, in their own type. Raises Problem."""
        samples = read_numbers(returned, n)
        if (shape := samples.stored.shape) != (n, *self.shape):
            fix = f", or give {self.argument}= a list, with a number for each column"
            raise Problem(
                f"the samples have shape {shape}; return shape {(n, *self.shape)}"
                + fix * (not self.shape)
            )
        rows = samples.stored.reshape(n, -1)
        self._refuse_outside(rows, samples)
        return rows

    def deviations(self, rows: NDArray[Any]) -> Iterator[Floats]:
        """The samples less their claims, a block at a time."""
        exact = rows.dtype.kind in "iu" and max(map(abs, self.claims)) >= _HUGE
        claims = np.array(self.claims, object if exact else float)
        for block in blocks(rows):
            yield (block.astype(claims.dtype) - claims).astype(float, copy=False)

    def shifts(self, rows: NDArray[Any]) -> Floats:
        """Each column's mean, less its claim."""
        return np.asarray(sum(block.sum(axis=0) for block in self.deviations(rows)) / len(rows))

    def _refuse_outside(self, rows: NDArray[Any], samples: Numbers) -> None:
        lows, highs = np.array([self.lows, self.highs], float if samples.precision else object)
        if precision := samples.precision:
            # A bound may have been rounded to the samples' type. Infinity is never in bounds.
            lows = np.maximum(precision.next(precision.round(lows), -1), -precision.largest)
            highs = np.minimum(precision.next(precision.round(highs), 1), precision.largest)
        ends = np.array([rows.min(axis=0), rows.max(axis=0)]).astype(lows.dtype)
        outside = (ends < lows) | (ends > highs)
        if not outside.any():
            return
        end, column = np.argwhere(outside)[0]
        widened = (block.astype(lows.dtype) for block in blocks(rows[:, column]))
        count = sum(np.count_nonzero((x < lows[column]) | (x > highs[column])) for x in widened)
        low, high = text(self.lows[column]), text(self.highs[column])
        bounds = f"[{low}, {high}]".replace("[-inf", "(-inf").replace("inf]", "inf)")
        raise Problem(
            f"{count:,} of {len(rows):,} samples{f' in {self.name(column)}' if self.shape else ''} "
            f"are outside the bounds {bounds}, such as {rows.dtype.type(ends[end, column])!s}"
        )


def text(number: float) -> str:
    """With all the digits that a user would have typed."""
    return str(number) if isinstance(number, int) and abs(number) < 2**64 else f"{number:.15g}"


def read_columns(arguments: Arguments) -> Columns:
    """Raises Problem."""
    named = [name for name in SIGNS if name in arguments]
    if len(named) != 1:
        raise Problem(
            'test="mean" needs mean=, or at_least= or at_most= for a one-sided claim'
            + "; keep one of them" * bool(named)
        )
    claims = _numbers(arguments.given[named[0]])
    if not claims.size or not np.isfinite(claims.astype(float)).all():
        arguments.refuse_value(named[0], "a finite number, or a list with one for each column")
    bounds = _numbers(arguments.given.get("bounds", (-math.inf, math.inf)))
    if bounds.shape not in ((2,), (*claims.shape, 2)) or not _are_bounds(bounds):
        arguments.refuse_value("bounds", _BOUNDS)
    variances = _numbers(arguments.given.get("variance", 1)).astype(float)
    positive = np.isfinite(variances) & (variances > 0)
    if variances.shape not in ((), claims.shape) or not positive.all():
        arguments.refuse_value("variance", "a number above 0, or a list with one for each column")
    arguments.raise_problems()
    lows, highs = np.broadcast_to(bounds, (*claims.shape, 2)).reshape(-1, 2).T
    if not ((lows < claims.ravel()) & (claims.ravel() < highs)).all():
        arguments.refuse_value(named[0], "strictly inside bounds=")
    variances = np.broadcast_to(variances, claims.shape).ravel()
    if "variance" not in arguments:
        # Nothing within the bounds has a larger variance than this.
        variances = (highs - lows).astype(float) ** 2 / 4
    if np.isinf(variances).any():
        arguments.refuse(
            'test="mean" needs bounds=(low, high), both finite, or variance=, '
            "an upper bound on the variance of one sample"
        )
    parts = claims.ravel(), lows, highs, variances
    return Columns(named[0], claims.shape, *(tuple(part.tolist()) for part in parts))


def _are_bounds(bounds: NDArray[Any]) -> bool:
    widths = (high - low for low, high in bounds.reshape(-1, 2))
    return all(0 < width < 1e150 or width == math.inf for width in widths)


def _numbers(value: object) -> NDArray[Any]:
    """A number or nested lists as an array of Python's numbers, with NaN for anything else."""

    def exact(item: Any) -> float:
        number = as_number(item)
        if not _HUGE <= abs(number) < 1e300:
            return number
        return int(item if isinstance(item, numbers.Integral) else number)

    items = np.asarray(value, object)
    return np.array(list(map(exact, items.flat)), object).reshape(items.shape)
