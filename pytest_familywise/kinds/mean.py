"""`test="mean"`: the returned samples have a given mean, or one on a given side of it."""

import math
import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..contract.arguments import Argument, Arguments, as_number
from ..contract.bounds import read_bounds
from ..contract.finding import Finding
from ..contract.kind import Description
from ..contract.look import Look
from ..contract.result import Result, least_by_share
from ..contract.samples import SampleKind
from ..data.sample import HUGE, Sample, allowed_range, blocks
from ..errors import Problem
from ..stats import means
from ..stats.bisection import Bools, Floats, crossing

# The directions in which a mean may not stray from each argument.
_SIGNS = {"mean": (1, -1), "at_least": (-1,), "at_most": (1,)}


class ColumnClaim(NamedTuple):
    """What the marker says of one column. Numbers too large for floats are Python's integers."""

    claim: float
    low: float
    high: float
    variance: float

    def room(self, sign: int) -> float:
        """Return the distance from the claim to the upper bound, or for -1 to the lower."""
        return float(self.high - self.claim if sign > 0 else self.claim - self.low)

    def deviations(self, sample: Sample) -> Iterator[Floats]:
        """Yield the samples less the claim, a block at a time."""
        values = sample.values if sample.exact is None else sample.exact
        is_exact = isinstance(self.claim, int) and values.dtype.kind != "f"
        for block in blocks(values):
            less = (
                block.astype(object) - self.claim
                if is_exact
                else block.astype(float) - float(self.claim)
            )
            yield less.astype(float, copy=False).clip(-self.room(-1), self.room(1))

    def shift(self, sample: Sample) -> float:
        """Return the sample's mean, less the claim."""
        return float(sum(block.sum() for block in self.deviations(sample)) / sample.size)

    def refuse_outside(self, sample: Sample, name: str) -> None:
        low, high = allowed_range(self.low, self.high, sample.precision)
        least, most = sample.values.min(), sample.values.max()
        if low <= least.item() and most.item() <= high:
            return
        wide = (
            block.astype(float if sample.precision else object) for block in blocks(sample.values)
        )
        count = sum(np.count_nonzero((block < low) | (block > high)) for block in wide)
        bounds = f"({_text(self.low)}, {_text(self.high)})"
        where = f" in {name}" if name else ""
        raise Problem(
            f"{count:,} of {sample.size:,} samples{where} are outside the bounds {bounds}, "
            f"such as {least if least.item() < low else most!s}"
        )


def _stand_in(sign: int, arguments: Arguments) -> object:
    """Return the claim that needs the most samples, to plan with until a fixture gives one."""
    low, high = np.moveaxis(_bounds(arguments).astype(float), -1, 0)
    with np.errstate(invalid="ignore"):
        effect = np.minimum(arguments.effect() or 0, 0.999 * (high - low))
        middle = (low + high - sign * effect) / 2
    step = 1 + effect
    open_ended = np.where(np.isfinite(low), low + step, np.where(np.isfinite(high), high - step, 0))
    claims = np.where(np.isfinite(middle), middle, open_ended)
    shape = _numbers(arguments.given.get("variance", 1)).shape
    return np.broadcast_to(claims, claims.shape or shape).tolist()


@dataclass(frozen=True)
class Mean(SampleKind):
    """The mean of each column, by Hoeffding's inequality within bounds, or else by Catoni's.

    Each column has a one-sided test for each of its signs, and these share the level. With a
    tolerance, each side tests the mean that is so far past the claim.
    """

    name = "mean"
    arguments = (
        *map(Argument, ("bounds", "variance", "tolerance")),
        *(Argument(name, stand_in=partial(_stand_in, signs[0])) for name, signs in _SIGNS.items()),
    )

    # The argument that holds the claim, and the shape of one sample.
    argument: str
    shape: tuple[int, ...]
    columns: tuple[ColumnClaim, ...]
    tolerance: float

    @classmethod
    def read(cls, arguments: Arguments) -> "Mean":
        named = [name for name in _SIGNS if name in arguments]
        if not named:
            raise Problem('test="mean" needs mean=, or at_least= or at_most= for a one-sided claim')
        if len(named) > 1:
            raise Problem(f"{'= and '.join(named)}= each state the mean; keep one of them")
        claims = _numbers(arguments.given[named[0]])
        if not claims.size or not np.isfinite(claims.astype(float)).all():
            arguments.refuse_value(named[0], "a finite number, or a list with one for each column")
        columns = _read_columns(arguments, claims)
        kind = cls(named[0], claims.shape, columns, arguments.tolerance())
        if not all(column.low <= column.claim <= column.high for column in columns):
            arguments.refuse_value(named[0], "inside bounds=")
        elif kind.largest_effect == 0:
            arguments.refuse_value(named[0], "off the bound, where any samples would meet it")
        elif kind.tolerance and kind.tolerance >= kind.largest_effect:
            arguments.refuse_value("tolerance", "less than the distance from the mean to bounds=")
        return kind

    @property
    def _signs(self) -> tuple[int, ...]:
        return _SIGNS[self.argument]

    @property
    def _tests(self) -> int:
        return len(self._signs) * len(self.columns)

    @cached_property
    def _is_bounded(self) -> bool:
        return all(math.isfinite(column.high - column.low) for column in self.columns)

    def _side(self, column: ColumnClaim, sign: int) -> tuple[float, float, float]:
        """Return the fields of `means.HoeffdingTail`."""
        room, width = column.room(sign) - self.tolerance, float(column.high - column.low)
        # A mean on a bound leaves the samples no variance, but they may still be rounded.
        return room * (1 - 1e-6) if room == width else room, width, column.variance

    @cached_property
    def _sides(self) -> means.HoeffdingTail:
        """The distinct sides on which a mean can fail, one to a row."""
        sides = {self._side(column, sign) for column in self.columns for sign in self._signs}
        return means.HoeffdingTail(
            *np.array([side for side in sides if side[0] > 0]).T[..., np.newaxis]
        )

    @cached_property
    def _variance(self) -> Floats:
        return np.array(max(column.variance for column in self.columns))

    @property
    def largest_effect(self) -> float:  # type: ignore[override]
        return max(column.room(sign) for column in self.columns for sign in self._signs)

    @property
    def effect_noun(self) -> str:  # type: ignore[override]
        change = {"mean": "shift", "at_least": "drop", "at_most": "rise"}[self.argument]
        return f"a {change} in {'any one' if self.shape else 'the'} mean"

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        excess, level = effect - self.tolerance, level / self._tests
        if self._is_bounded:
            return np.asarray(self._sides.size(excess, level, power).max(axis=0))
        return means.catoni_size(excess, level, power, self._variance)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        excess, level = np.maximum(effect - self.tolerance, 0), level / self._tests
        if self._is_bounded:
            return np.asarray(self._sides.power(excess, n, level).min(axis=0))
        return means.catoni_power(excess, n, level, self._variance)

    def detectable(self, n: Floats, level: Floats, power: Floats) -> Floats:
        # The samples may have any scale, so the usual range of effects will not do.
        def caught(effect: Floats) -> Bools:
            return self.power(effect, n, level) >= power

        unbounded = self.tolerance + means.LARGEST_SHIFT * float(np.sqrt(self._variance))
        largest = np.full(n.shape, self.largest_effect if self._is_bounded else unbounded)
        least = np.full(n.shape, self.tolerance)
        return np.where(caught(largest), crossing(caught, least, largest), np.nan)

    def refuse_impossible(self, samples: Sequence[Sample], look: Look) -> None:
        (sample,) = samples
        if sample.shape != self.shape and max(sample.width, len(self.columns)) > 1:
            raise Problem(
                f"each sample has shape {sample.shape}, but {self.argument}= has shape "
                f"{self.shape}; give {self.argument}= one number for each column of the samples"
            )
        for index, column in enumerate(self.columns):
            column.refuse_outside(sample.column(index), sample.column_name(index))

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        (sample,) = samples
        self.refuse_impossible(samples, look)
        results = (
            Result(self._pvalue(column, sample.column(at)), partial(self._finding, sample, at))
            for at, column in enumerate(self.columns)
        )
        return least_by_share((1 / len(self.columns), result) for result in results)

    def _pvalue(self, column: ColumnClaim, sample: Sample) -> float:
        """Return the p-value of one column, whose sides share its level."""
        n, pvalues = sample.size, [1.0]
        if self._is_bounded:
            shift = column.shift(sample)
            for sign in self._signs:
                side = means.HoeffdingTail(*np.array(self._side(column, sign)))
                if side.room > 0:
                    pvalues.append(float(side.pvalue(np.array(sign * shift - self.tolerance), n)))
            return len(self._signs) * min(pvalues)
        for sign in self._signs:
            past = (sign * block - self.tolerance for block in column.deviations(sample))
            total = sum(means.catoni_terms(block, n, column.variance).sum() for block in past)
            pvalues.append(float(means.catoni_pvalue(np.array(total))))
        return len(self._signs) * min(pvalues)

    def _finding(self, sample: Sample, worst: int) -> Finding:
        n, column, name = sample.size, self.columns[worst], sample.column_name(worst)
        shifts = [each.shift(sample.column(index)) for index, each in enumerate(self.columns)]
        shift = np.float64(shifts[worst])
        values = sample.column(worst).values
        # Rounding must not take the mean past the samples, as it would for a sample of zeros.
        seen = np.clip(float(column.claim) + shift, float(values.min()), float(values.max()))
        # Enough digits to show the shift.
        digits = int(np.clip(np.nan_to_num(np.log10(abs(seen / shift))) + 3, 6, 17))
        subject = f"The sample mean of {name}" if name else "The sample mean"
        relation = {"mean": "", "at_least": "at least ", "at_most": "at most "}[self.argument]
        headline = f"{subject} is {seen:.{digits}g}, expected {relation}{_text(column.claim)}"
        if self.tolerance:
            headline += f" with a tolerance of {self.tolerance:g}"
        deviations = column.deviations(sample.column(worst))
        variance = sum(np.square(block - shift).sum() for block in deviations) / n
        too_wide = f"The sample variance, {variance:.3g}, is above variance={column.variance:g}."
        return Finding(
            headline=f"{headline}.",
            facts=[too_wide] if variance > 1.02 * column.variance else [],
            unit="mean",
            series=[
                (
                    sample.column_name(index) or "mean",
                    float(each.claim) + shifts[index],
                    float(each.claim),
                    math.sqrt(each.variance / n),
                )
                for index, each in enumerate(self.columns)
            ],
        )

    def describe(self) -> Description:
        arguments: dict[str, Any] = {"test": self.name}
        names = (self.argument, "low", "high", "variance")
        for name, values in zip(names, np.array(self.columns, float).T, strict=True):
            if np.isfinite(values).all():
                arguments[name] = values.reshape(self.shape).tolist()
        if self.tolerance:
            arguments["tolerance"] = self.tolerance
        return Description(self.name, arguments)


def _read_columns(arguments: Arguments, claims: NDArray[Any]) -> tuple[ColumnClaim, ...]:
    """Return each claim with its bounds and its variance. Raises Problem."""
    bounds = _bounds(arguments)
    if bounds.shape[:-1] not in ((), claims.shape):
        arguments.refuse_value("bounds", "one pair (low, high), or a pair for each column")
    variances = _numbers(arguments.given.get("variance", 1)).astype(float)
    positive = np.isfinite(variances) & (variances > 0)
    if variances.shape not in ((), claims.shape) or not positive.all():
        arguments.refuse_value("variance", "a number above 0, or a list with one for each column")
    arguments.raise_problems()
    lows, highs = np.broadcast_to(bounds, (*claims.shape, 2)).reshape(-1, 2).T
    variances = np.broadcast_to(variances, claims.shape).ravel()
    if "variance" not in arguments:
        # Nothing within the bounds has a larger variance than this.
        variances = (highs - lows).astype(float) ** 2 / 4
    if np.isinf(variances).any():
        arguments.refuse(
            'test="mean" needs bounds=(low, high), both finite, or variance=, '
            "an upper bound on the variance of one sample"
        )
    return tuple(map(ColumnClaim, claims.ravel(), lows, highs, variances.tolist()))


def _bounds(arguments: Arguments) -> NDArray[Any]:
    """Return `bounds=`, with low and high on the last axis. Raises Problem."""
    given = np.asarray(arguments.given.get("bounds", (-math.inf, math.inf)), object)
    pairs = [given[(*at, ...)].tolist() for at in np.ndindex(given.shape[:-1])]
    ends = [read_bounds(pair, finite=False, number=_exact) for pair in pairs]
    return np.array(ends, object).reshape(given.shape)


def _exact(item: Any) -> float:
    """Return a number as a float, or as an integer where floats skip some. All else is NaN."""
    number = as_number(item)
    if not HUGE <= abs(number) < 1e300:
        return number
    return int(item if isinstance(item, numbers.Integral) else number)


def _numbers(value: object) -> NDArray[Any]:
    """Return a number or nested lists as an array of Python's numbers."""
    items = np.asarray(value, object)
    return np.array(list(map(_exact, items.flat)), object).reshape(items.shape)


def _text(number: float) -> str:
    """Return a number with all the digits that a user would have typed."""
    return str(number) if isinstance(number, int) and abs(number) < 2**64 else f"{number:.15g}"
