"""A batch of draws, each with a law of its own, as points between 0 and 1."""

import math
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import Problem, blaming, shown
from ..stats.bisection import Floats
from ..stats.fit.laws import Function
from ..stats.precision import FLOAT64, Precision
from .categorical import Probabilities, read_probabilities
from .laws import is_discrete, is_scipy_like
from .libraries import LibraryLaw, library_law
from .sample import Form, read_sample

# Probabilities are read this many at a time, so that each pass over them finds them in the cache.
_BLOCK = 2**17
# A discrete law with no CDF formula is summed from 0, for draws up to this.
_LARGEST_SUMMED = 10_000
_AS_SCIPY = "give the same law as one of SciPy's, such as stats.beta(a, b) with arrays"
# Whether laws are discrete, their CDF and their log density, for arrays of shape (count, *draws).
_Functions = tuple[bool, Function, Function]


class Step(NamedTuple):
    """The randomized probability integral transform of a batch."""

    # A row for each draw: from the least likely outcome up, and from the first or lowest up.
    points: Floats
    # The probability of each law's least likely possible outcome, or 0 if it is a law on numbers.
    rarest: Floats
    # The Cohen's w by which the laws' float type may have rounded them.
    rounding: float


def read_step(
    draws: Any, law: Any, number: int | None, strict: bool, rng: np.random.Generator
) -> Step | None:
    """Return the points of a batch, or None if it is empty. Of several, it is the step `number`.

    Raises Problem for a bad batch and, if `strict`, for an impossible draw.
    """
    at_step = "" if number is None else f" at step {number:,}"
    if not count_draws(draws):
        if count_draws(law):
            _check_shape((0,), getattr(law, "shape", ())[:-1], at_step)
        return None
    is_array = isinstance(draws, list | tuple) or bool(getattr(draws, "shape", ()))
    sample = read_sample(draws if is_array else [draws], Form(), what="draws")
    shape = sample.values.shape if is_array else ()
    x = sample.values.astype(np.float64).reshape(shape)
    # `check` has one fixed stream, but its calls on other draws must not share their noise.
    rng = np.random.default_rng([int(rng.integers(2**63)), zlib.crc32(x.tobytes())])
    table, library = read_probabilities(f"a law{at_step}", law), library_law(law)
    if table:
        _check_shape(shape, table.rows.shape[:-1], at_step)
        low, width, rarest = _label_intervals(x.ravel(), table)
        points, impossible = low + width * rng.random(low.shape), width[:, 1] == 0
    else:
        if not (library or is_scipy_like(law)):
            raise Problem(
                f"the law{at_step} is {shown(law)}; give a row of probabilities for each draw, or "
                "a distribution of SciPy, PyTorch or NumPyro"
            )
        functions = _of_library(library, x, at_step) if library else _of_scipy(law, x, at_step)
        with blaming(f"the law{at_step}", "check its parameters"):
            low, high, impossible = _number_intervals(x, sample.precision or FLOAT64, functions)
        if np.isnan(low + high).any():
            raise Problem(f"the CDF of the law{at_step} gives NaN; check its parameters")
        by_value = low + (high - low) * rng.random(low.shape)
        # The outcomes that are furthest out stand in for the least likely.
        points = np.column_stack([1 - np.abs(2 * by_value - 1), by_value])
        rarest = np.zeros(x.size)
    if strict and impossible.any():
        raise _impossible(x, int(impossible.argmax()), number, table)
    return Step(points.clip(0, 1), rarest, table.rounding if table else 0.0)


def count_draws(draws: Any) -> int:
    if isinstance(draws, list | tuple):
        return sum(map(count_draws, draws))
    return math.prod(getattr(draws, "shape", ()))


def _check_shape(draws: tuple[int, ...], laws: tuple[int, ...], at_step: str) -> None:
    if laws not in (draws, ()):
        raise Problem(
            f"the draws{at_step} have shape {tuple(draws)}, but their laws have shape {laws}; give "
            "one law for each draw, as with draws of shape (B,) and probabilities of shape (B, V)"
        )


def _impossible(x: Floats, index: int, number: int | None, table: Probabilities | None) -> Problem:
    place = ", ".join(map(str, np.unravel_index(index, x.shape or 1)))
    where = f"step {place}" if number is None else f"step {number:,} (draw {place} of it)"
    if not table:
        return Problem(
            f"at {where}, the draw {x.flat[index]:.9g} is outside the support of its law"
        )
    rows = table.rows.reshape(-1, table.rows.shape[-1])
    possible = np.count_nonzero(rows[index % len(rows)])
    return Problem(
        f"at {where}, the draw {x.flat[index]:.0f} is impossible: it has probability 0, so its "
        f"rank is {possible + 1:,} at best, after all {possible:,} possible outcomes"
    )


def _label_intervals(x: Floats, table: Probabilities) -> tuple[Floats, Floats, Floats]:
    """Return the start and the width of each draw's interval in both orders, and `Step.rarest`.

    The mass that is less likely than a draw needs no sort. Equally likely outcomes are one atom.
    """
    count = table.rows.shape[-1]
    stray = x[(x % 1 != 0) | (x < 0) | (x >= count)]
    if stray.size:
        raise Problem(f"the draw {stray[0]:.9g} is no index into {table.text}")
    every_row = np.broadcast_to(table.rows.reshape(-1, count), (x.size, count))
    low, width, rarest = np.empty((x.size, 2)), np.empty((x.size, 2)), np.empty(x.size)
    size = max(_BLOCK // count, 1)
    for start in range(0, x.size, size):
        part = slice(start, start + size)
        rows = np.ascontiguousarray(every_row[part], np.result_type(every_row, np.float32))
        starts = count * np.arange(len(rows))
        drawn = starts + x[part].astype(np.intp)
        own = rows.ravel()[drawn]
        # Each row is summed up to its draw, and from there on. NumPy has no empty sum here.
        sums = np.add.reduceat(rows.ravel(), np.column_stack([starts, drawn]).ravel())
        before = np.where(drawn > starts, sums[::2], 0)
        totals = before + sums[1::2]
        least = rows.min(axis=1)
        table.check(rows, totals, least.min())
        rarest[part] = (least if least.all() else _least_above_zero(rows)) / totals
        is_rarer = (rows < own[:, np.newaxis]).astype(rows.dtype)
        rarer = (rows[:, np.newaxis] @ is_rarer[:, :, np.newaxis]).ravel()
        ties = np.bincount(np.flatnonzero(rows == own[:, np.newaxis]) // count)
        low[part] = np.column_stack([rarer, before]) / totals[:, np.newaxis]
        width[part] = np.column_stack([ties * own, own]) / totals[:, np.newaxis]
    return low, width, rarest


def _least_above_zero(rows: NDArray[Any]) -> NDArray[Any]:
    # Floats are in the order of their bits, and 0 less 1 wraps round. A mask is many times slower.
    bits = rows.view(f"u{rows.itemsize}")
    return np.asarray((bits - 1).min(axis=1) + 1, bits.dtype).view(rows.dtype)


def _number_intervals(x: Floats, precision: Precision, law: _Functions) -> tuple[NDArray[Any], ...]:
    """Return both ends of each draw's interval of CDF values, and whether it is impossible."""
    has_atoms, cdf, log_density = law
    if has_atoms:
        masses, high = np.exp(log_density(x[np.newaxis])), cdf(x[np.newaxis])
        return (high - masses).ravel(), high.ravel(), masses.ravel() == 0
    around = np.array([precision.beyond(x, -1, exact=True), x, precision.beyond(x, 1, exact=True)])
    if precision.underflow:
        # Samplers flush or clamp the smallest floats, so those of one sign are one atom.
        ends = precision.underflow * np.array([-1.0 * (x <= 0), x >= 0])
        around[::2] = np.where(np.abs(x) <= precision.underflow, ends, around[::2])
    is_outside = log_density(around) == -np.inf
    # A library's CDF may be anything outside the support.
    low, _, high = cdf(np.where(is_outside, x, around))
    is_impossible = is_outside.all(axis=0) | (np.isinf(x) & (high <= low))
    return low.ravel(), high.ravel(), is_impossible.ravel()


def _of_scipy(law: Any, x: Floats, at_step: str) -> _Functions:
    with blaming("the law", "give a distribution with its parameters"):
        _check_shape(x.shape, np.shape(law.cdf(0)), at_step)
    return is_discrete(law), law.cdf, law.logpmf if is_discrete(law) else law.logpdf


def _of_library(library: LibraryLaw, x: Floats, at_step: str) -> _Functions:
    if library.event:
        raise Problem(f"{library.text} draws rows; give a univariate law for each number")
    batch, wide = library.batch, library.widened()
    _check_shape(x.shape, batch, at_step)
    density = library.log_density(x.reshape(-1, *batch))

    def log_density(points: Floats) -> Floats:
        return density(points.reshape(-1, *batch)).reshape(points.shape)

    def cdf(points: Floats) -> NDArray[Any]:
        with blaming(f"the CDF of {library.text}", _AS_SCIPY):
            try:
                return np.asarray(library.apply(wide.cdf, points))
            except NotImplementedError:
                is_negative = library.whole and (log_density(points.clip(max=-1)) > -np.inf).any()
                if not library.whole or is_negative or points.max() > _LARGEST_SUMMED:
                    raise
        steps_down = np.arange(points.max() + 1).reshape(-1, *[1] * x.ndim)
        parts = np.array_split(steps_down, 1 + steps_down.size * x.size // _BLOCK)
        masses = [np.exp(log_density(points - k)).sum(axis=0) for k in parts if k.size]
        return np.asarray(np.sum(masses, axis=0))

    return library.whole, cdf, log_density
