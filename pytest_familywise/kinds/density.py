"""`logpdf=`, `logpmf=`, and the `dist=` of PyTorch and NumPyro: samples follow a log density.

For single numbers the density gives a CDF, which the `dist=` kind then judges. For rows it gives
a reference sample to compare them with.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import scipy

from ..contract.arguments import DIST, Argument, Arguments, as_number
from ..contract.comparison import Comparison, count_row, draw_text, read_tolerance
from ..contract.finding import Finding
from ..contract.kind import DEFAULT_GAP, Description, Kind
from ..contract.look import Look
from ..contract.result import Result, Shortfall, least_by_share
from ..contract.samples import SampleKind, with_facts
from ..data.categorical import is_categorical
from ..data.cdf import laws_of_cdf
from ..data.densities import LogDensity, read_function
from ..data.laws import Distribution, read_distribution
from ..data.libraries import LibraryLaw, library_law
from ..data.pairs import Pair
from ..data.sample import Form, Sample
from ..errors import Problem, described, printable, shown
from ..stats.bisection import Floats
from ..stats.compare.two_samples import heaviest_tail
from ..stats.compare.views import view_count
from ..stats.density import charts
from ..stats.density.line import Line, impossible_values, listed_line, read_line
from ..stats.density.matching import Kept, Matched, match, pilot_size
from ..stats.density.questions import Asking, answer
from ..stats.density.target import Impossible, TargetDensity
from ..stats.precision import FLOAT64
from .dist.kind import Dist
from .multivariate import scipy_family

_Value = TypeVar("_Value")

_NAMES = ("logpdf", "logpmf", "dist")
_SUPPORTS = {
    "simplex": charts.Simplex(),
    "sphere": charts.Sphere(),
    "positive definite": charts.PositiveDefinite(),
}
# The `logpdf` method of these SciPy distributions needs no `support=`.
_SCIPY_SUPPORTS = {
    "dirichlet": "simplex",
    "vonmises_fisher": "sphere",
    "wishart": "positive definite",
    "invwishart": "positive definite",
}
# An integral may be this far from 1, for the rounding of the density's own arithmetic.
_CONSTANT_SLACK = 1e-3
_WIDEST, _MOST_VALUES = 256, 10**6
# Of the level for rows: for their views, and for each of the four other checks.
_VIEWS_SHARE, _OTHER_SHARE = 0.6, 0.1
# The efficiency that is planned for at first, and the least overlap to go on with.
_USUAL_EFFICIENCY, _LEAST_OVERLAP = 0.8, 0.5
# A larger pilot than this would not fit much better.
_AMPLE_PILOT = 3000
_FEWEST_COMPARED = 20
# Log densities are compared to this accuracy.
_LOG_STEP = 1e-3
# Our estimate of a density's share on the edge of its support may be so many times too low.
_EDGE_MARGIN = 20
_MASK = "the formula must give -inf outside its support"


def _flat_density(arguments: Arguments) -> object:
    return lambda x: 0.0


@dataclass(frozen=True, eq=False)
class StatedDensity:
    """The density that a marker states: a function, or a library's object."""

    name: str
    given: Callable[[Any], Any] | LibraryLaw
    text: str
    whole: bool
    # One of `_SUPPORTS`, or the rising values that each number may take, if `support=` says.
    support: str | tuple[float, ...]
    normalized: bool
    tolerance: float

    def log_density(self, sample: Sample) -> tuple[LogDensity, Floats]:
        """Return the density, and the draws with the shape (n, batch, event). Raises Problem."""
        draws = sample.values.astype(np.float64, copy=False)
        if isinstance(self.given, LibraryLaw):
            wanted = (*self.given.batch, *self.given.event)
            # Several draws may share a row, and a draw may have been flattened.
            is_flat = len(sample.shape) < 2 and sample.width == math.prod(wanted)
            if wanted and not is_flat and sample.shape[-len(wanted) :] != wanted:
                raise Problem(
                    f"the samples have shape {draws.shape}; for {self.text}, return shape "
                    f"{(sample.size, *wanted)}"
                )
            density = self.given.log_density(draws.reshape(-1, *wanted))
        else:
            density = read_function(self.name, self.given, draws)
        event = density.event
        is_square = len(event) == 2 and event[0] == event[1]
        if self.support in _SUPPORTS and not (is_square if " " in self.support else event > (1,)):
            raise Problem(
                f"support={self.support!r} does not fit {self.text}, which gives a value for each "
                f"draw of shape {event}"
            )
        return density, draws.reshape(sample.size, -1, math.prod(event))

    def screened(
        self, rows: Floats, sample: Sample, rng: np.random.Generator
    ) -> Asking[tuple[TargetDensity, Floats, Floats, Impossible | None]]:
        """Return the density of these rows, and what its `screen` gives. Raises Problem."""
        _refuse_width(rows.shape[1])
        if self.support and isinstance(self.support, tuple):
            chart: charts.Chart = charts.Alphabet(values=np.array(self.support))
        elif self.support or self.whole:
            chart = _SUPPORTS.get(str(self.support), charts.Whole())
        else:
            chart = self.given.chart() if isinstance(self.given, LibraryLaw) else charts.Chart()
        precision = FLOAT64 if chart.whole else sample.precision or FLOAT64
        target = TargetDensity((yield from chart.fitted(rows, precision)), precision, rng)
        return target, *(yield from target.screen(rows))

    def slack(self, look: Look) -> float:
        """Return how far from 1 the integral may be."""
        excess = (look.effect or 1) - self.tolerance
        return min(_CONSTANT_SLACK, excess / 4) + self.tolerance

    def refusal(self, found: Impossible, n: int, density: LogDensity, where: str) -> Problem:
        """Return the failure for samples that the density rules out."""
        start = f"{found.total:,} of {n:,} samples" + (f" in {where}" if where else "")
        such_as = draw_text(found.row.reshape(density.event))
        if found.log == math.inf:
            return Problem(
                f"the log density of {self.text} is wrong: it is infinite where {start} lie, "
                f"such as at {such_as}"
            )
        if math.isnan(found.log):
            cause = f"raised {described(density.error)}" if density.error else "is NaN"
            return Problem(
                f"{start} are outside the support, or the log density is wrong: {self.text} "
                f"{cause} at them, such as at {such_as}"
            )
        return Problem(
            f"{start} are outside the support of {self.text}, where the density is zero, "
            f"such as {such_as}"
        )

    def refuse_impossible(self, sample: Sample, density: LogDensity, draws: Floats) -> None:
        """Raise Problem if the density rules out a sample. A tolerance lets finite ones through."""

        def ruled_out(rows: Floats, where: str) -> Asking[None]:
            if rows.shape[1] > 1:
                *_, found = yield from self.screened(rows, sample, np.random.default_rng(0))
            else:
                rounding = None if self.support else sample.precision
                whole = self.whole and not self.support
                found = yield from impossible_values(rows[:, 0], whole, rounding, density.precision)
            if found:
                raise self.refusal(found, sample.size, density, where)

        if not self.tolerance:
            _each(ruled_out, sample, density, draws)

    def integral_text(self, log: float, about: str = "") -> str:
        value = f"exp({log:.6g})" if 30 < abs(log) < math.inf else f"{math.exp(log):.4g}"
        verb = "sums" if self.whole or isinstance(self.support, tuple) else "integrates"
        return f"density of {self.text} {verb} to {about}{value}"

    def plain_arguments(self) -> dict[str, Any]:
        arguments: dict[str, Any] = {self.name: self.text}
        if self.support:
            arguments["support"] = (
                self.support if isinstance(self.support, str) else shown(set(self.support))
            )
        if not self.normalized:
            arguments["normalized"] = False
        if self.tolerance:
            arguments["tolerance"] = self.tolerance
        return arguments


def _read_stated(arguments: Arguments) -> StatedDensity:
    """Raises Problem."""
    names = [name for name in _NAMES if name in arguments]
    if len(names) > 1:
        raise Problem(f"{'= and '.join(names)}= each state the distribution; keep one")
    name, value = names[0], arguments.given[names[0]]
    owner, own_name = getattr(value, "__self__", None), getattr(value, "__name__", "<lambda>")
    support = _read_support(arguments) or _SCIPY_SUPPORTS.get(scipy_family(owner), "")
    rest = support, arguments.flag("normalized", True), read_tolerance(arguments)
    # The object knows more than its method does: its support, and its shapes.
    law = library_law(owner if own_name == "log_prob" else value)
    if law:
        return StatedDensity(name, law, law.text, law.whole or name == "logpmf", *rest)
    if hasattr(value, name):
        raise Problem(f"{name}= takes a function of x; give the distribution as dist=")
    if not callable(value):
        raise Problem(f"{name}={shown(value)} must be a function of x, such as lambda x: -abs(x)")
    if own_name in _NAMES[:2] and own_name != name:
        raise Problem(f"{name}= was given a {own_name}; write {own_name}= in its place")
    text = f"{name}=" if own_name in ("<lambda>", name) else printable(f"{name}={own_name}")
    return StatedDensity(name, arguments.function_of_x(name), text, name == "logpmf", *rest)


def _read_support(arguments: Arguments) -> str | tuple[float, ...]:
    given = arguments.given.get("support", "")
    # A list or a tuple might be meant as an interval.
    if isinstance(given, set | frozenset | range) and 0 < len(given) <= _MOST_VALUES:
        values = sorted(map(as_number, given))
        if np.isfinite(values).all():
            return tuple(values)
    elif isinstance(given, str) and given in _SUPPORTS and "logpmf" not in arguments:
        return given
    if "support" in arguments:
        wanted = f"a set or range of up to {_MOST_VALUES:,} numbers, such as {{-1, 1}}"
        names = ", ".join(map(repr, _SUPPORTS))
        arguments.refuse_value("support", f"{wanted}, or for logpdf= one of {names}")
    return ""


def _refuse_width(width: int) -> None:
    if width > _WIDEST:
        raise Problem(
            f"the test has no power in {width:,} dimensions, since a density is followed in "
            f"{_WIDEST} at most; test the same code on a smaller case, or a few coordinates "
            "against their own distribution"
        )


def _each(
    calculation: Callable[[Floats, str], Asking[_Value]],
    sample: Sample,
    density: LogDensity,
    draws: Floats,
) -> list[_Value]:
    """Return what a calculation gives for each distribution of the batch, by its draws and name."""

    def started(index: int) -> Asking[_Value]:
        name = f"part {index} of each draw" if density.event else sample.column_name(index)
        return calculation(draws[:, index], name if draws.shape[1] > 1 else "")

    batches = np.arange(draws.shape[1]).reshape(-1, math.prod(density.batch)).tolist()
    return [found for each in batches for found in answer(list(map(started, each)), density)]


def _finding(headline: str, *facts: str) -> Finding:
    return Finding(headline=headline, facts=list(facts), unit="samples", series=[])


def _with_sizes(result: Result, *larger: Shortfall) -> Result:
    """Return what another kind found, with our own requests for a larger n in place of its own."""
    return result._replace(shortfalls=(*larger, *(s for s in result.shortfalls if not s.kind)))


@dataclass(frozen=True, eq=False)
class Density(SampleKind):
    """Samples against a log density. It is sized for single numbers until it sees rows."""

    name = "density"
    arguments = (
        DIST,
        Argument("logpdf", own_parameters=1, stand_in=_flat_density),
        Argument("logpmf", own_parameters=1, stand_in=_flat_density),
        *map(Argument, ("support", "normalized", "dim", "tolerance")),
    )
    effect_noun = "a CDF gap"
    largest_effect = 1

    stated: StatedDensity
    marker: Arguments
    # How many columns share the level.
    columns: int = 1

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        dist = arguments.given.get("dist")
        has_function = "logpdf" in arguments or "logpmf" in arguments
        return has_function or bool(library_law(dist) and not is_categorical(dist))

    @classmethod
    def title(cls) -> str:
        return "logpdf=, logpmf= or a dist= of PyTorch or NumPyro"

    @classmethod
    def default_effect(cls, arguments: Arguments) -> float:
        return DEFAULT_GAP

    @classmethod
    def read(cls, arguments: Arguments) -> Kind:
        stated, dim = _read_stated(arguments), arguments.integer("dim")
        law = stated.given if isinstance(stated.given, LibraryLaw) else None
        if law and is_categorical(law.law):
            return Dist.of(read_distribution(stated.name, law.law), arguments)
        if law and not law.has_log_prob:
            laws_for = partial(laws_of_cdf, partial(law.apply, law.law.cdf))
            return Dist.of(Distribution((), law.text, laws_for=laws_for), arguments)
        if arguments.test_name not in ("", "ks") or callable(arguments.given.get("test")):
            raise Problem("a density has its own test; remove test=")
        width, count = (math.prod(law.event), math.prod(law.batch)) if law else (dim or 1, 1)
        _refuse_width(width)
        if dim and dim % (width * count):
            arguments.refuse_value("dim", f"{width * count}, the width of dist=, or left out")
        if width > 1:
            return RowDensity.of(stated, width, (dim or width * count) // width, dim)
        # The test of a CDF reads dim= by itself.
        return cls(stated, arguments, 1 if dim else count)

    @cached_property
    def _cdf_test(self) -> Dist:
        """The kind that judges each column by its law. Its sizes need no laws."""
        return Dist.of(Distribution((), self.stated.text), self.marker)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return self._cdf_test.size(effect, level / self.columns, power)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return self._cdf_test.power(effect, n, level / self.columns)

    def describe(self) -> Description:
        subject = f"the samples against {self.stated.text}"
        return Description(self.name, self.stated.plain_arguments(), subject)

    def refuse_impossible(self, samples: Sequence[Sample], look: Look) -> None:
        self.stated.refuse_impossible(samples[0], *self.stated.log_density(samples[0]))

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        (sample,) = samples
        density, draws = self.stated.log_density(sample)
        _, count, width = draws.shape
        if width > 1:
            rows = RowDensity.of(self.stated, width, count, None)
            result = rows.test_rows(sample, density, draws, look)
            reason = f"it returned rows of {width * count:,} numbers"
            reason += f"; dim={width} saves that call" if count == 1 else ""
            return result._replace(shortfalls=(*result.shortfalls, Shortfall(reason, rows)))
        result = self._test_numbers(sample, density, draws, look)
        wider = Shortfall(f"its samples have {count:,} columns", replace(self, columns=count))
        is_wider = count > self.columns and "dim" not in self.marker
        return _with_sizes(result, wider) if is_wider else _with_sizes(result)

    def _test_numbers(
        self, sample: Sample, density: LogDensity, draws: Floats, look: Look
    ) -> Result:
        stated, rounding = self.stated, sample.precision or FLOAT64
        stated.refuse_impossible(sample, density, draws)
        slack = stated.slack(look) if stated.normalized else None

        def line_of(rows: Floats, where: str) -> Asking[tuple[Line, str]]:
            if stated.support:
                return (yield from listed_line(np.array(stated.support), slack)), where
            line = read_line(rows[:, 0], rounding, stated.whole, density.precision, slack)
            return (yield from line), where

        lines = _each(line_of, sample, density, draws)
        wrong = [self._wrong_integral(line).in_part(where) for line, where in lines if not line.law]
        if wrong:
            return min(wrong, key=lambda result: result.pvalue)
        laws = [line.law for line, _ in lines if line.law]
        return self._cdf_test.test_against(sample, laws, look)

    def _wrong_integral(self, line: Line) -> Result:
        start = self.stated.integral_text(line.log_total)
        if line.is_unsure:
            reason = (
                f"the test cannot integrate the density of {self.stated.text}, which has too much "
                "mass where floats cannot follow it; give its CDF as cdf=, or use milder parameters"
            )
            return Result(1.0, shortfalls=(Shortfall(reason, is_of_claim=True),))
        if not self.stated.normalized:
            return Result(
                0.0, partial(_finding, f"The {start}, so no constant can mend it.", _MASK)
            )
        facts = []
        # With less mass than 1, or with some beyond the samples, that advice could hide a fault.
        if line.log_total > 0 and line.log_total - line.log_within < _CONSTANT_SLACK * 10:
            facts.append("if the constant is left out on purpose, add normalized=False")
        elif line.log_total - line.log_within > 0.1:
            share = -math.expm1(line.log_within - line.log_total)
            facts.append(f"{share:.0%} of that lies beyond all the samples; {_MASK}")
        return Result(0.0, partial(_finding, f"The {start}, not 1.", *facts))


@dataclass(frozen=True, eq=False)
class RowDensity(Comparison):
    """Rows against a reference sample that the plugin draws from their log density."""

    name = "density"
    form = Form()
    sample_names = ("expected", "observed")

    stated: StatedDensity = field(kw_only=True)
    # How many rows a plain two-sample test needs, for each that this one needs.
    efficiency: float = _USUAL_EFFICIENCY

    __eq__, __hash__ = object.__eq__, object.__hash__

    @classmethod
    def of(cls, stated: StatedDensity, width: int, count: int, dim: int | None) -> "RowDensity":
        """Return the kind for `count` distributions of rows with this width."""
        return cls(dim, count * view_count(width) / _VIEWS_SHARE, stated.tolerance, stated=stated)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return np.asarray(np.ceil(super().size(self._left(effect), level, power) / self.efficiency))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return super().power(self._left(effect), n * self.efficiency, level)

    def _left(self, effect: Floats) -> Floats:
        """Return the effect less the margin that a tolerance gets for the rows that are lost."""
        return effect - (effect - self.tolerance) / 10 if self.tolerance else effect

    def least_n(self, level: float) -> float:
        return 400

    def describe(self) -> Description:
        arguments = self.stated.plain_arguments() | ({"dim": self.dim} if self.dim else {})
        return Description(self.name, arguments, f"the rows against {self.stated.text}")

    def refuse_impossible(self, samples: Sequence[Sample], look: Look) -> None:
        self.stated.refuse_impossible(samples[0], *self.stated.log_density(samples[0]))

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        (sample,) = samples
        self.check_width(sample.width)
        density, draws = self.stated.log_density(sample)
        if draws.shape[2] == 1:
            raise Problem(
                f"{self.stated.text} gives a value for each column; drop dim= to test the columns "
                "one by one, or add the values up to test whole rows"
            )
        return self.test_rows(sample, density, draws, look)

    def test_rows(self, sample: Sample, density: LogDensity, draws: Floats, look: Look) -> Result:
        """Return the p-value of draws that have the shape (n, batch, event). Raises Problem."""
        n, count, width = draws.shape
        rows = _Rows(self, sample, density, look._replace(level=look.level / count), look.own_rng())
        results, overlaps = zip(*_each(rows.test, sample, density, draws), strict=True)
        result = least_by_share((1 / count, each) for each in results)
        # A larger n cannot mend a hopeless overlap, unless it gives a better pilot.
        useful = [
            each for each in overlaps if each >= _LEAST_OVERLAP or pilot_size(n) < _AMPLE_PILOT
        ]
        overlap = max(min(useful, default=1), _LEAST_OVERLAP)
        # The overlap counts once for the rows that are lost, and twice as a gap may shrink by it.
        # A first call that was sized for single numbers may have no rows beyond the pilot.
        efficiency = max(1 - pilot_size(n) / n, 0.25) * overlap**3
        wider = replace(
            RowDensity.of(self.stated, width, count, self.dim), efficiency=self.efficiency
        )
        if efficiency < self.efficiency:
            reason = "the plugin's own draws from the density match only part of the rows"
            wider = replace(wider, efficiency=0.95 * efficiency)
            return _with_sizes(result, Shortfall(reason, wider))
        if wider.comparisons > self.comparisons:
            return _with_sizes(result, Shortfall(f"each row has {count} draws", wider))
        return _with_sizes(result)


def _coarsened(found: Matched, column: int) -> Pair:
    """Put a column of logs on a grid, since a flat density would leave only noise to compare."""
    pair = found.reference.logs[:, column], found.samples.logs[:, column]
    middle = np.median(np.clip(pair, -1e300, 1e300), overwrite_input=True)
    for logs in pair:
        logs[:] = middle + _LOG_STEP * np.rint((logs.clip(-1e300, 1e300) - middle) / _LOG_STEP)
    return Pair(*pair)


@dataclass
class _Rows:
    """The checks of one distribution's rows."""

    kind: RowDensity
    sample: Sample
    density: LogDensity
    look: Look
    rng: np.random.Generator

    def test(self, rows: Floats, where: str) -> Asking[tuple[Result, float]]:
        """Return the result, with the plainest finding that convicts, and the overlap."""
        stated, n = self.kind.stated, len(rows)
        is_infinite = np.isinf(rows).any(axis=1)
        if is_infinite.any():
            infinite = Impossible(int(is_infinite.sum()), rows[is_infinite][0], -math.inf)
            raise stated.refusal(infinite, n, self.density, where)
        target, free, logs, impossible = yield from stated.screened(rows, self.sample, self.rng)
        if impossible and not stated.tolerance:
            raise stated.refusal(impossible, n, self.density, where)
        outside = impossible.total if impossible else 0
        on_edge = (np.count_nonzero(~np.isfinite(logs)) - outside) / n
        shortfalls = yield from self._edge_shortfalls(target, on_edge, free.shape[1])
        found = yield from match(target, free, logs, stated.normalized)
        del free, logs

        overlap, is_matched = found.overlap if found else 0.0, bool(found)
        is_declared = stated.support or isinstance(stated.given, LibraryLaw)
        notes = [] if is_declared else ["with no support=, each number in a row is free to vary"]
        if overlap < _LEAST_OVERLAP and not shortfalls:
            reason = (
                "the test has no power here, since the plugin's own draws from the density match "
                f"only {overlap:.0%} of the rows; either they are far from it, or it has too many "
                "dimensions or too intricate a shape, so test the same code on a smaller case"
            )
            shortfalls = (Shortfall("; ".join([reason, *notes])),)
        remark = f"{on_edge:.0%} of the rows are on the edge of the support"
        others, pair = self._checks(found, outside), None
        if found and len(found.samples.rows) >= _FEWEST_COMPARED:
            pair = self._varying_columns(found, target.precision.eps)
        # The views take the most memory, so the logs go first.
        del found
        views = self._compare(pair, overlap) if pair else Result(1.0)
        checks = [(_VIEWS_SHARE, views), *((_OTHER_SHARE, each) for each in others)]
        result = least_by_share(checks, min(self.look.level, self.look.strict_level))
        return result._replace(
            explain=result.explain and partial(with_facts, result.explain, *notes),
            remark=remark if on_edge > 0.01 else "",
            shortfalls=shortfalls,
        ).in_part(where), overlap if is_matched else 1.0

    def _edge_shortfalls(
        self, target: TargetDensity, share: float, width: int
    ) -> Asking[tuple[Shortfall, ...]]:
        """Return why the rows cannot be judged, if this share of them on the edge is too much.

        Only their number is tested, through the constant. So with no constant, few may be there
        unless the density itself has mass there. Only such mass lets a search set a point aside.
        """
        stated = self.kind.stated
        if share <= (0.5 if stated.normalized else min(0.5, (self.look.effect or 1) / 2)):
            return ()
        due = yield from target.edge_share(width)
        if share <= min(0.5, _EDGE_MARGIN * due):
            return ()
        reason = (
            f"{share:.0%} of the rows are on the edge of the support of {stated.text}, where they "
            "cannot be judged; if they belong there, draw a wider float type or use milder "
            f"parameters{'' if share > 0.5 else ', or remove normalized=False'}"
        )
        return (Shortfall(reason, is_of_claim=due > 0.25),)

    def _checks(self, found: Matched | None, outside: int) -> list[Result]:
        """Return each check but the views. One that does not apply has p = 1."""
        stated, n, tolerance = self.kind.stated, self.sample.size, self.kind.tolerance
        density = strays = surplus = constant = Result(1.0)
        if outside:
            headline = f"{outside:,} of {n:,} rows are outside the support of {stated.text}."
            explain = partial(_finding, headline, f"the tolerance is {tolerance:g}")
            strays = Result(float(scipy.stats.binom.sf(outside - 1, n, tolerance)), explain)
        if found and stated.normalized:
            text = stated.integral_text(found.constant.log_integral, "about ")
            headline = (
                f"The {text} where the samples lie, not 1: its constant or the sampler is wrong."
            )
            constant = Result(
                found.constant.pvalue(stated.slack(self.look)), partial(_finding, headline)
            )
        if found and len(found.samples.rows) >= _FEWEST_COMPARED:
            density = self._compare(_coarsened(found, 0), found.overlap).in_part("the log density")
            if not tolerance:
                name = "the log of the rows' own density over the stated one"
                surplus = self._compare(_coarsened(found, 1), found.overlap).in_part(name)
                strays = _tails(found.reference, found.samples)
        return [density, strays, surplus, constant]

    def _compare(self, pair: Pair, overlap: float) -> Result:
        """Compare matched samples. The finding is made at once, so that they need not be kept."""
        if tolerance := self.kind.tolerance:
            # Thinning magnifies a fault, and the rows that it loses may have offset part of it.
            margin = min(1 - overlap, ((self.look.effect or 1) - tolerance) / 10)
            tolerance = tolerance / overlap + max(margin, 0)
        result = replace(self.kind, dim=None, tolerance=tolerance).compare_views(pair, self.look)
        return result._replace(explain=result.explain and result.explain().copy)

    def _varying_columns(self, found: Matched, step: float) -> Pair:
        """Return the rows, without a matrix's entries that are fixed or that mirror others."""
        first, second, event = found.reference.rows, found.samples.rows, self.density.event
        if len(event) == 1:
            return Pair(
                first, second, step, self.sample.names if self.sample.shape == event else ()
            )
        columns = np.vstack([first, second]).T
        distinct = {each.tobytes(): at for at, each in enumerate(columns) if np.ptp(each)}
        kept = sorted(distinct.values()) or [0]
        names = tuple(str(list(map(int, np.unravel_index(at, event)))) for at in kept)
        return Pair(first[:, kept], second[:, kept], step, names)


def _tails(reference: Kept, samples: Kept) -> Result:
    """Look for a few rows where only the sampler goes, or where only the density does."""
    extra = heaviest_tail(reference.logs, samples.logs, 0)
    missing = heaviest_tail(samples.logs, reference.logs, 0)
    if extra.pvalue <= missing.pvalue:
        tail, (rows, logs), what = extra, samples, "goes where the density has little"
        counts = tail.reference, tail.observed
    else:
        tail, (rows, logs), what = missing, reference, "misses a region with"
        counts = tail.observed, tail.reference
    values = logs[:, tail.column]
    finding = _finding(
        f"The sampler {what} mass: {counts[1]:,} rows lie there, against about "
        f"{counts[0]:,} of as many correct ones.",
        f"one such row is {draw_text(rows[values.argmax() if tail.upper else values.argmin()], 4)}",
    )
    finding["series"] = [count_row("in that region", *counts)]
    return Result(min(1.0, 2 * tail.pvalue), lambda: finding)
