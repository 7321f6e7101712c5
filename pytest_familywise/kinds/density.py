"""`logpdf=`, `logpmf=`, and the `dist=` of PyTorch and NumPyro: samples follow a log density.

For single numbers the density gives a CDF, which the `dist=` kind then judges. For rows it gives
a reference sample to compare them with.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from ..contract.arguments import DIST, Argument, Arguments
from ..contract.comparison import Comparison, count_row, draw_text, read_tolerance
from ..contract.finding import Finding
from ..contract.kind import DEFAULT_GAP, Description, Kind
from ..contract.look import Look
from ..contract.result import Result, Shortfall, least_by_share
from ..contract.samples import SampleKind
from ..data.cdf import laws_of_cdf
from ..data.densities import LogDensity, Shape, read_function
from ..data.laws import Distribution
from ..data.libraries import LibraryLaw, library_law
from ..data.pairs import Pair
from ..data.sample import Form, Sample
from ..errors import Problem, described, printable, shown
from ..stats.bisection import Floats
from ..stats.compare.two_samples import heaviest_tail
from ..stats.compare.views import view_count
from ..stats.density import charts
from ..stats.density.line import Line, impossible_values, read_line
from ..stats.density.matching import Impossible, Matched, match, pilot_size, place_samples
from ..stats.density.questions import Asking, answer
from ..stats.fit.laws import Law
from ..stats.precision import FLOAT64
from .dist.kind import Dist

_NAMES = ("logpdf", "logpmf", "dist")
# An integral may be this far from 1, for the rounding of the density's own arithmetic.
_CONSTANT_SLACK = 1e-3
_WIDEST = 256
# Of the level for rows: for their views, and for each of the four other checks.
_VIEWS_SHARE, _OTHER_SHARE = 0.6, 0.1
# What a row is worth when the reference is as good as usual, and the least overlap to go on with.
_USUAL_WORTH, _LEAST_OVERLAP = 0.8, 0.5
# A larger pilot than this would not fit much better.
_AMPLE_PILOT = 3000
# Log densities are compared to this accuracy.
_LOG_STEP = 1e-3
_MASK = "if the support is narrower than the formula's, give -inf outside it"


def _flat_density(arguments: Arguments) -> object:
    return lambda x: 0.0


@dataclass(frozen=True, eq=False)
class Stated:
    """The density that a marker states: a function, or a library's object."""

    name: str
    given: Callable[[Any], Any] | LibraryLaw
    text: str
    whole: bool
    normalized: bool
    tolerance: float

    def log_density(self, sample: Sample) -> tuple[LogDensity, Floats]:
        """Return the density, and the draws with the shape (n, batch, event). Raises Problem."""
        draws = sample.values.astype(np.float64)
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
        return density, draws.reshape(sample.size, -1, math.prod(density.event))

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

    def plain_arguments(self) -> dict[str, Any]:
        arguments: dict[str, Any] = {self.name: self.text}
        if not self.normalized:
            arguments["normalized"] = False
        if self.tolerance:
            arguments["tolerance"] = self.tolerance
        return arguments


def _read_stated(arguments: Arguments) -> Stated:
    """Raises Problem."""
    names = [name for name in _NAMES if name in arguments]
    if len(names) > 1:
        raise Problem(f"{'= and '.join(names)}= each state the distribution; keep one")
    name, value = names[0], arguments.given[names[0]]
    rest = arguments.flag("normalized", True), read_tolerance(arguments)
    # The object knows more than its method does: its support, and its shapes.
    is_method = getattr(value, "__name__", "") == "log_prob"
    law = library_law(getattr(value, "__self__", None) if is_method else value)
    if law:
        return Stated(name, law, law.text, law.whole, *rest)
    if hasattr(value, name):
        raise Problem(f"{name}= takes a function of x; give the distribution as dist=")
    if not callable(value):
        raise Problem(f"{name}={shown(value)} must be a function of x, such as lambda x: -abs(x)")
    own_name = printable(str(getattr(value, "__name__", "<lambda>")))
    if own_name in _NAMES[:2] and own_name != name:
        raise Problem(f"{name}= was given a {own_name}; write {own_name}= in its place")
    text = f"{name}=" if own_name in ("<lambda>", name) else f"{name}={own_name}"
    return Stated(name, arguments.function_of_x(name), text, name == "logpmf", *rest)


def _each(
    calculation: Callable[[Floats], Asking[Any]], density: LogDensity, draws: Floats
) -> list[Any]:
    """Return what a calculation gives for the draws of each distribution of the batch."""
    count = math.prod(density.batch)
    batches = np.split(draws.swapaxes(0, 1), draws.shape[1] // count)
    return [
        result for batch in batches for result in answer(list(map(calculation, batch)), density)
    ]


def _where(sample: Sample, index: int, density: LogDensity) -> str:
    """Return what a message calls one distribution of a batch."""
    batch = sample.shape[: len(sample.shape) - len(density.event)]
    if math.prod(batch) == 1:
        return ""
    if not density.event:
        return sample.column_name(index)
    return f"part {', '.join(map(str, np.unravel_index(index, batch)))} of each draw"


def _finding(headline: str, *facts: str) -> Finding:
    headline = headline[0].upper() + headline[1:]
    return Finding(headline=headline, facts=list(facts), unit="samples", series=[])


def _exp(log: float) -> str:
    return f"exp({log:.6g})" if 30 < abs(log) < math.inf else f"{math.exp(log):.4g}"


@dataclass(frozen=True, eq=False)
class Density(SampleKind):
    """Samples against a log density. It is sized for single numbers until it sees rows."""

    name = "density"
    arguments = (
        DIST,
        Argument("logpdf", own_parameters=1, stand_in=_flat_density),
        Argument("logpmf", own_parameters=1, stand_in=_flat_density),
        Argument("normalized"),
        Argument("dim"),
        Argument("tolerance"),
    )
    effect_noun = "a CDF gap"
    largest_effect = 1

    stated: Stated
    marker: Arguments
    # How many columns share the level.
    columns: int = 1

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        has_function = "logpdf" in arguments or "logpmf" in arguments
        return has_function or library_law(arguments.given.get("dist")) is not None

    @classmethod
    def title(cls) -> str:
        return "logpdf=, logpmf= or a dist= of PyTorch or NumPyro"

    @classmethod
    def default_effect(cls, arguments: Arguments) -> float:
        return DEFAULT_GAP

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence[Kind]:
        stated, dim = _read_stated(arguments), arguments.integer("dim")
        law = stated.given if isinstance(stated.given, LibraryLaw) else None
        if law and not law.has_log_prob:
            laws_for = partial(laws_of_cdf, partial(law.apply, law.law.cdf))
            return Dist.ways(Distribution((), law.text, laws_for=laws_for), arguments)
        if arguments.test_name not in ("", "ks") or callable(arguments.given.get("test")):
            raise Problem("a density has its own test; remove test=")
        width, count = (math.prod(law.event), math.prod(law.batch)) if law else (dim or 1, 1)
        if dim and dim % (width * count):
            arguments.refuse_value("dim", f"{width * count}, the width of dist=, or left out")
        if width > 1:
            return [RowDensity.of(stated, width, (dim or width * count) // width, dim)]
        # The test of a CDF reads dim= by itself.
        return [cls(stated, arguments, 1 if dim else count)]

    def _cdf_test(self, laws: Sequence[Law] = ()) -> Dist:
        """Return the kind that judges each column by its law. Its sizes need no laws."""
        laws_for = Distribution((), self.stated.text, laws_for=lambda sample: laws)
        return Dist.ways(laws_for, self.marker)[0]

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return self._cdf_test().size(effect, level / self.columns, power)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return self._cdf_test().power(effect, n, level / self.columns)

    def describe(self) -> Description:
        subject = f"the samples against {self.stated.text}"
        return Description(self.name, self.stated.plain_arguments(), subject)

    def refuse_impossible(self, samples: Sequence[Sample], look: Look) -> None:
        (sample,) = samples
        _refuse_impossible(self.stated, sample, *self.stated.log_density(sample))

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        (sample,) = samples
        density, draws = self.stated.log_density(sample)
        _, count, width = draws.shape
        if width > 1:
            rows = RowDensity.of(self.stated, width, count, None)
            result = rows.test_rows(sample, density, draws, look)
            reason = f"it returned rows of {width * count:,} numbers"
            if count == 1:
                reason += f"; dim={width} saves that call"
            return result._replace(shortfalls=(*result.shortfalls, Shortfall(reason, rows)))
        result = _without_sizes(self._test_numbers(sample, density, draws, look))
        if count <= self.columns:
            return result
        wider = Shortfall(f"its samples have {count:,} columns", replace(self, columns=count))
        return result._replace(shortfalls=(*result.shortfalls, wider))

    def _test_numbers(
        self, sample: Sample, density: LogDensity, draws: Floats, look: Look
    ) -> Result:
        stated = self.stated
        _refuse_impossible(stated, sample, density, draws)
        slack = stated.slack(look) if stated.normalized else None

        def line_of(rows: Floats) -> Asking[Line]:
            rounding = sample.precision or FLOAT64
            return read_line(rows[:, 0], rounding, stated.whole, density.precision, slack)

        laws, lines = [], _each(line_of, density, draws)
        for index, line in enumerate(lines):
            if line.law is None:
                result = Result(0.0, partial(_integral_finding, stated, line))
                return result.in_part(_where(sample, index, density))
            laws.append(line.law)
        if not stated.whole and sample.precision:
            values = np.stack([line.values for line in lines], axis=1).astype(sample.values.dtype)
            sample = replace(sample, values=values.reshape(sample.values.shape))
        return self._cdf_test(laws).test([sample], look)


def _without_sizes(result: Result) -> Result:
    """Return the result of a kind that was used as a part, less its requests for a larger n."""
    return result._replace(shortfalls=tuple(each for each in result.shortfalls if not each.kind))


def _refuse_impossible(stated: Stated, sample: Sample, density: LogDensity, draws: Floats) -> None:
    """Raise Problem if the density rules out a sample. With a tolerance, a few may be anywhere."""

    def ruled_out(rows: Floats) -> Asking[Impossible | None]:
        if rows.shape[1] == 1:
            reach = density.precision.largest**0.4
            return (yield from impossible_values(rows[:, 0], stated.whole, sample.precision, reach))
        precision = sample.precision or FLOAT64
        chart = yield from _chart(stated, density, rows, sample).fitted(rows, precision)
        return (yield from place_samples(chart, rows, precision, np.random.default_rng(0)))[2]

    if not stated.tolerance:
        for index, found in enumerate(_each(ruled_out, density, draws)):
            if found:
                raise stated.refusal(found, sample.size, density, _where(sample, index, density))


def _integral_finding(stated: Stated, line: Line) -> Finding:
    verb = "sums" if stated.whole else "integrates"
    start = f"the density of {stated.text} {verb} to {_exp(line.log_total)}"
    within = f"over the range of the samples, it {verb} to {_exp(line.log_within)}"
    if not stated.normalized:
        return _finding(f"{start}, so that no constant makes it a distribution.", _MASK)
    facts = [within, "to leave the constant open, add normalized=False"]
    if line.log_total > line.log_within + 0.1:
        facts.insert(1, f"the sampler may also miss the rest; {_MASK}")
    return _finding(f"{start}, not 1: its normalising constant is wrong.", *facts)


def _chart(stated: Stated, density: LogDensity, rows: Floats, sample: Sample) -> charts.Chart:
    if rows.shape[1] > _WIDEST:
        raise Problem(
            f"the test has no power in {rows.shape[1]:,} dimensions, since a density is followed "
            f"in {_WIDEST} at most; test the same code on a smaller case, or a few coordinates "
            "against their own distribution"
        )
    if stated.whole:
        return charts.Whole()
    if density.chart:
        return density.chart(rows)
    return charts.guess_chart(rows.reshape(-1, *density.event), sample.precision or FLOAT64)


@dataclass(frozen=True, eq=False)
class RowDensity(Comparison):
    """Rows against a reference sample that the plugin draws from their log density."""

    name = "density"
    form = Form()
    sample_names = ("expected", "observed")

    stated: Stated = field(kw_only=True)
    # How many rows of a plain two-sample test one returned row is worth.
    worth: float = _USUAL_WORTH

    __eq__, __hash__ = object.__eq__, object.__hash__

    @classmethod
    def of(cls, stated: Stated, width: int, count: int, dim: int | None) -> "RowDensity":
        """Return the kind for `count` distributions of rows with this width."""
        comparisons = count * view_count(min(width, _WIDEST)) / _VIEWS_SHARE
        return cls(dim, comparisons, stated.tolerance, stated=stated)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return np.asarray(np.ceil(super().size(self._left(effect), level, power) / self.worth))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return super().power(self._left(effect), n * self.worth, level)

    def _left(self, effect: Floats) -> Floats:
        """Return the effect less the margin that a tolerance gets for the rows that are lost."""
        return effect - (effect - self.tolerance) / 10 if self.tolerance else effect

    def least_n(self, level: float) -> float:
        return 400

    def describe(self) -> Description:
        arguments = self.stated.plain_arguments() | ({"dim": self.dim} if self.dim else {})
        return Description(self.name, arguments, f"the rows against {self.stated.text}")

    def refuse_impossible(self, samples: Sequence[Sample], look: Look) -> None:
        (sample,) = samples
        _refuse_impossible(self.stated, sample, *self.stated.log_density(sample))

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
        stated, rng = self.stated, look.own_rng()
        precision = FLOAT64 if stated.whole else sample.precision or FLOAT64

        def matched(rows: Floats) -> Asking[Matched | Impossible | None]:
            chart = _chart(stated, density, rows, sample)
            return match(chart, rows, precision, stated.normalized, rng)

        n, count, width = draws.shape
        results, worths = [], [self.worth]
        for index, found in enumerate(_each(matched, density, draws)):
            where = _where(sample, index, density)
            impossible = found.impossible if isinstance(found, Matched) else found
            if impossible and not (self.tolerance and isinstance(found, Matched)):
                raise stated.refusal(impossible, n, density, where)
            if found is None:
                results.append(Result(1.0, shortfalls=(_on_the_edge(0.0),)))
                continue
            names = sample.names if count == 1 else ()
            each_look = look._replace(level=look.level / count)
            rows = _Rows(self, found, density.event, names, precision.eps, n, each_look)
            results.append(rows.result().in_part(where))
            if found.overlap >= _LEAST_OVERLAP or pilot_size(n) < _AMPLE_PILOT:
                overlap = max(found.overlap, _LEAST_OVERLAP)
                worths.append((1 - pilot_size(n) / n) * overlap**3)
        worst = _without_sizes(least_by_share((1 / count, each) for each in results))
        wider = RowDensity.of(stated, width, count, self.dim)
        larger = []
        if min(worths) < self.worth:
            reason = "the plugin's own draws from the density match only part of the rows"
            larger.append(Shortfall(reason, replace(wider, worth=0.95 * min(worths))))
        elif wider.comparisons > self.comparisons:
            larger.append(
                Shortfall(f"each row has {count} draws", replace(wider, worth=self.worth))
            )
        return worst._replace(shortfalls=(*larger, *worst.shortfalls))


def _on_the_edge(placed: float) -> Shortfall:
    return Shortfall(
        f"the test can judge only {placed:.0%} of the rows, since rounding puts the rest on the "
        "edge of the support; draw a wider float type, or use milder parameters"
    )


def _coarsened(logs: Floats) -> Floats:
    """Return log densities on a grid, since a flat one would leave only noise to compare."""
    logs = np.clip(logs, -1e300, 1e300)
    middle = np.median(logs)
    return np.asarray(middle + _LOG_STEP * np.rint((logs - middle) / _LOG_STEP))


@dataclass
class _Rows:
    """The checks of one distribution's rows against their reference."""

    kind: RowDensity
    found: Matched
    event: Shape
    names: tuple[str, ...]
    step: float
    n: int
    look: Look

    def result(self) -> Result:
        """Return the least p-value, with the plainest finding among those that convict."""
        found, shortfalls, remark = self.found, [], ""
        if found.placed < 0.5:
            shortfalls.append(_on_the_edge(found.placed))
        elif found.placed < 0.99:
            remark = f"{1 - found.placed:.0%} of the rows are on the edge of the support"
        if found.overlap < _LEAST_OVERLAP:
            reason = (
                "the test has no power here, since the plugin's own draws from the density match "
                f"only {found.overlap:.0%} of the rows; either they are far from it, or it has too "
                "many dimensions or too intricate a shape, so test the same code on a smaller case"
            )
            shortfalls.append(Shortfall(reason))
        checks = list(self._checks())
        unused = 1 - sum(share for share, _ in checks), Result(1.0)
        result = least_by_share(
            [*checks, unused] if unused[0] > 0.01 else checks, min(self.look.level, 1e-6)
        )
        return result._replace(remark=remark, shortfalls=tuple(shortfalls))

    def _checks(self) -> Iterator[tuple[float, Result]]:
        found, tolerance = self.found, self.kind.tolerance
        if found.impossible:
            pvalue = scipy.stats.binom.sf(found.impossible.total - 1, self.n, tolerance)
            headline = f"{found.impossible.total:,} of {self.n:,} rows are outside the support."
            finding = _finding(headline, f"the tolerance is {tolerance:g}")
            yield _OTHER_SHARE, Result(float(pvalue), lambda: finding)
        if found.size >= 20:
            yield from self._comparisons()
        if self.kind.stated.normalized:
            pvalue = found.constant_pvalue(self.kind.stated.slack(self.look))
            yield _OTHER_SHARE, Result(pvalue, self._constant_finding)

    def _comparisons(self) -> Iterator[tuple[float, Result]]:
        found, tolerance = self.found, self.kind.tolerance
        if tolerance:
            # Thinning magnifies a fault, and the rows that it loses may have offset part of it.
            margin = min(1 - found.overlap, ((self.look.effect or 1) - tolerance) / 10)
            tolerance = tolerance / found.overlap + max(margin, 0)
        kind = replace(self.kind, dim=None, tolerance=tolerance)
        yield _VIEWS_SHARE, kind.compare_views(self._varying_columns(), self.look)
        logs, surplus = _coarsened(found.logs), _coarsened(found.surplus)
        yield _OTHER_SHARE, self._view(kind, logs, "the log density")
        if not tolerance:
            yield _OTHER_SHARE, self._tails(np.stack([logs, surplus], axis=-1))
            name = "the log of the rows' own density over the stated one"
            yield _OTHER_SHARE, self._view(kind, surplus, name)

    def _varying_columns(self) -> Pair:
        """Return the rows, without a matrix's entries that are fixed or that mirror others."""
        rows, names = self.found.rows, self.names
        if len(self.event) > 1:
            columns = rows.reshape(-1, rows.shape[2]).T
            distinct = {each.tobytes(): at for at, each in enumerate(columns) if np.ptp(each)}
            kept = sorted(distinct.values()) or [0]
            rows = rows[:, :, kept]
            names = tuple(str(list(map(int, np.unravel_index(at, self.event)))) for at in kept)
        return Pair(rows[0], rows[1], self.step, names)

    def _view(self, kind: RowDensity, values: Floats, name: str) -> Result:
        return kind.compare_views(Pair(values[0], values[1]), self.look).in_part(name)

    def _tails(self, logs: Floats) -> Result:
        """Look for a few rows where only the sampler goes, or where only the density does."""
        extra, missing = heaviest_tail(logs[0], logs[1], 0), heaviest_tail(logs[1], logs[0], 0)
        if extra.pvalue <= missing.pvalue:
            tail, side, what = extra, 1, "goes where the density has little"
            counts = tail.reference, tail.observed
        else:
            tail, side, what = missing, 0, "misses a region with"
            counts = tail.observed, tail.reference
        values = logs[side, :, tail.column]
        furthest = self.found.rows[side, values.argmax() if tail.upper else values.argmin()]
        finding = _finding(
            f"the sampler {what} mass: {counts[1]:,} rows lie there, against about "
            f"{counts[0]:,} of as many correct ones.",
            f"one such row is {draw_text(furthest, digits=4)}",
        )
        finding["series"] = [count_row("in that region", *counts)]
        return Result(min(1.0, 2 * tail.pvalue), lambda: finding)

    def _constant_finding(self) -> Finding:
        stated = self.kind.stated
        verb = "sums" if stated.whole else "integrates"
        cause = "its normalising constant is wrong"
        if self.found.log_integral < 0:
            cause += ", or the sampler misses part of the mass"
        return _finding(
            f"the density of {stated.text} {verb} to about {_exp(self.found.log_integral)} where "
            f"the samples lie, not 1: {cause}.",
            _MASK,
            "if the rows obey a constraint, return only the coordinates that are free",
            "to leave the constant open, add normalized=False",
        )
