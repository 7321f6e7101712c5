"""`dist=` and `cdf=`: each column of the returned samples follows a univariate law."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import scipy

from ...data.cdf import laws_of_cdf
from ...data.labels import REAL
from ...data.laws import Distribution, is_scipy_like, read_distribution
from ...data.sample import Form, Sample
from ...data.support import TooCoarse, place
from ...errors import Problem, printable, shown
from ...stats.bisection import Floats
from ...stats.fit import cells, copies, pearson, tails
from ...stats.fit.intervals import Intervals, Ordered, doubt
from ...stats.fit.ks import Gap, ks_test
from ...stats.fit.laws import Continuous, Lattice, Law, Table
from ...stats.fit.smooth import smooth_test
from ...stats.precision import FLOAT64
from . import findings
from ...contract.arguments import DIST, Argument, Arguments, parameters_of
from ...contract.kind import DEFAULT_GAP, DEFAULT_W, Description
from .methods import (
    CELLS_SHARE,
    GUARDS_SHARE,
    KS_SHARE,
    SMOOTH_SHARE,
    Bug,
    Method,
    Target,
    cell_methods,
    gap_method,
)
from ...contract.look import Look
from ...contract.result import Result, Shortfall, least_by_share
from ...contract.samples import SampleKind, with_facts

# The share of the effect that the doubt about a sample may hide, and that a CDF's error may.
_HIDDEN, _HIDDEN_BY_ERROR = 0.05, 0.02
# Beside chi-square, whose effect weighs each outcome, the guards look at up to this many.
_MOST_OUTCOMES = 2**18
_MAY_BE_ROUNDING = "The floats are so coarse that this may be rounding; draw a wider float type."


class _Stated(NamedTuple):
    """What the marker says."""

    dist: Distribution
    # What messages call each bug that `detect=` names.
    bug_texts: list[str]
    # The number of columns, if it is known before the test runs.
    dim: int | None
    tolerance: float
    fixed_n: bool
    described: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Dist(SampleKind):
    """Samples against a distribution. This class tests that by KS, and `CellTest` by chi-square."""

    name = "ks"
    effect_noun = "a CDF gap"
    largest_effect = 1.0
    arguments = (
        DIST,
        Argument("cdf", own_parameters=1, stand_in=lambda arguments: scipy.stats.norm.cdf),
        Argument("detect"),
        Argument("dim"),
        Argument("tolerance"),
    )

    stated: _Stated
    # One for all the columns, or one for each.
    methods: tuple[Method, ...]
    # How many columns share the level.
    width: int
    # If a fixed n has made the cells coarser: the methods that a larger n would have.
    finest: tuple[Method, ...] = ()

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        return "dist" in arguments or "cdf" in arguments

    @classmethod
    def title(cls) -> str:
        return "dist="

    @classmethod
    def default_effect(cls, arguments: Arguments) -> float:
        return DEFAULT_W if _usual_test(arguments) == "chisquare" else DEFAULT_GAP

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["Dist"]:
        if "dist" in arguments and "cdf" in arguments:
            raise Problem("dist= and cdf= each state the distribution; keep one")
        if "cdf" in arguments:
            return cls.ways(_read_cdf(arguments), arguments)
        return cls.ways(read_distribution("dist", arguments.given["dist"]), arguments)

    @staticmethod
    def ways(dist: Distribution, arguments: Arguments) -> list["Dist"]:
        """Return the ways to test samples against these laws. Raises Problem.

        Another kind that can state its claim as univariate laws may return this from its `read`.
        """
        name = next((each for each in ("cdf", "logpdf", "logpmf") if each in arguments), "dist")
        tests, tolerance = _read_tests(name, dist, arguments), arguments.tolerance()
        given_dim = arguments.integer("dim")
        dim = len(dist.laws) if dist.shape and dist.laws else given_dim
        if given_dim not in (None, dim):
            raise Problem(f"dim={given_dim} differs from the {dim:,} columns of {name}=; drop it")
        bugs, texts = _read_bugs(arguments.given.get("detect"), dist)
        given: dict[str, Any] = {
            "test": arguments.test_name,
            name: dist.text,
            "detect": texts,
            "dim": given_dim,
        }
        given["tolerance"] = tolerance
        described = {key: value for key, value in given.items() if value}
        stated = _Stated(dist, texts, dim, tolerance, "n" in arguments, described)
        laws = list(zip(dist.laws, bugs, strict=True))
        # A replay names its way by the number of cells, so keep one of each.
        ways: dict[int, Dist] = {}
        if "ks" in tests:
            methods = [gap_method(*each, tolerance) for each in laws]
            methods = methods or [gap_method(None, None, tolerance)]
            ways[0] = Dist(stated, tuple(methods), dim or 1)
        if "chisquare" in tests:
            choices = [cell_methods(*each, arguments.effect(), tolerance) for each in laws]
            for index in range(max(map(len, choices)) if all(choices) else 0):
                methods = [each[min(index, len(each) - 1)] for each in choices]
                finest = tuple(each[0] for each in choices) if index and not texts else ()
                way = CellTest(stated, tuple(methods), dim or 1, finest)
                ways.setdefault(way.cells, way)
        if not ways:
            raise Problem(f'{name}= is too concentrated to split into cells; use test="ks"')
        found = list(ways.values())
        found[0]._check_tolerance()
        return found

    def _check_tolerance(self) -> None:
        tolerance = self.stated.tolerance
        if tolerance >= self.largest_effect:
            raise Problem(f"tolerance={tolerance:g} lets every fault pass; give a smaller one")
        least = min(
            (t.effect for t in self._targets if t.effect and not t.escape), default=math.inf
        )
        if least <= tolerance:
            raise Problem(
                f"detect= names a bug with {super().aim(least)}, which tolerance={tolerance:g} "
                "lets pass; name a larger bug, or give a smaller tolerance="
            )

    @cached_property
    def _targets(self) -> set[Target]:
        return {target for method in self.methods for target in method.targets}

    @property
    def own_effect(self) -> float | None:
        return min((t.effect for t in self._targets if t.effect is not None), default=None)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        sizes = [target.size(effect, level / self.width, power) for target in self._targets]
        return np.asarray(np.max(sizes, axis=0))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        powers = [target.power(effect, n, level / self.width) for target in self._targets]
        return np.asarray(np.min(powers, axis=0))

    def aim(self, effect: float) -> str:
        return " or ".join(self.stated.bug_texts) or super().aim(effect)

    def describe(self) -> Description:
        return Description(self.name, self.stated.described, self._subject(self.name))

    def _subject(self, label: str) -> str:
        subject, tolerance = f"{label} against {self.stated.dist.text}", self.stated.tolerance
        return f"{subject}, with a tolerance of {tolerance:g}" if tolerance else subject

    @cached_property
    def _outcome_types(self) -> set[type]:
        law = self.methods[0].law
        return set(map(type, law.labels)) if law else set()

    @property
    def form(self) -> Form:
        are_numbers = all(issubclass(each, REAL) for each in self._outcome_types)
        return Form(labels="never" if are_numbers else "always", weights=True)

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        (sample,) = samples
        sample, laws = self._with_laws(sample)
        width = sample.width
        look = look._replace(level=look.level / width)
        columns = ((1 / width, self._column_result(sample, at, laws, look)) for at in range(width))
        result = least_by_share(columns)
        if width <= self.width:
            return result
        reason = f"its samples have {width:,} columns; dim={width} saves that call"
        wider = Shortfall(reason, replace(self, width=width))
        return result._replace(shortfalls=(*result.shortfalls, wider))

    def _column_result(self, sample: Sample, index: int, laws: Sequence[Law], look: Look) -> Result:
        try:
            law, ordered = self._placed(sample, index, laws)
        except TooCoarse as cause:
            return Result(1.0, shortfalls=(self._too_coarse(True, str(cause)),))
        found = self._test_column(law, ordered, self.methods[index % len(self.methods)], look)
        return found.in_part(sample.column_name(index))

    def refuse_impossible(self, samples: Sequence[Sample], look: Look) -> None:
        (sample,) = samples
        sample, laws = self._with_laws(sample)
        for index in range(sample.width):
            with suppress(TooCoarse):
                self._placed(sample, index, laws)

    def _with_laws(self, sample: Sample) -> tuple[Sample, Sequence[Law]]:
        """Return the sample in the columns to test, and one law for all of them or one for each."""
        if any(issubclass(each, tuple) for each in self._outcome_types):
            sample = sample.as_labels(whole_rows=True)
        dist, dim, shape = self.stated.dist, self.stated.dim, sample.shape
        if dim and (sample.width != dim or (dist.shape and shape[1:] and shape != dist.shape)):
            cause = f"the parameters of {dist.text}" if dist.shape else f"dim={dim}"
            seen, wanted = (sample.size, *shape), (sample.size, *(dist.shape or (dim,)))
            raise Problem(f"the samples have shape {seen}; for {cause}, return {wanted}")
        if dist.laws_for:
            return sample, dist.laws_for(sample)
        return sample, [method.law for method in self.methods if method.law]

    def _placed(self, sample: Sample, index: int, laws: Sequence[Law]) -> tuple[Law, Ordered]:
        # A CDF gap within the tolerance may lie outside the support. Cohen's w cannot.
        strict = not self.stated.tolerance or isinstance(self, CellTest)
        try:
            return place(
                sample.column(index), laws[index % len(laws)], self.stated.dist.text, strict
            )
        except Problem as problem:
            where = sample.column_name(index)
            if not where or isinstance(problem, TooCoarse):
                raise
            raise Problem(f"in {where}, {problem}") from problem.__cause__

    def _too_coarse(
        self, is_of_claim: bool, fix: str = "draw a wider float type, or samples nearer to 0"
    ) -> Shortfall:
        cause = f"the samples' floats are too coarse for {self.stated.dist.text}"
        return Shortfall(f"the test cannot see its effect, since {cause}; {fix}", None, is_of_claim)

    def _failings_of_law(self, intervals: Intervals, effect: float) -> Iterator[Shortfall]:
        """Yield the reasons why the law's own CDF is too poor to show this effect."""
        text, law = self.stated.dist.text, intervals.law
        fix = "give a sound one as cdf=, or test at milder parameters"
        reasons = []
        if intervals.unknown > _HIDDEN * effect:
            reasons.append(f"cannot judge its samples where the CDF of {text} gives NaN; {fix}")
        if intervals.fall > _HIDDEN * effect:
            reasons.append(
                f"cannot judge its samples, since the CDF of {text} falls among them; {fix}"
            )
        if law.error > _HIDDEN_BY_ERROR * effect and isinstance(law, Lattice):
            reasons.append(
                f"cannot see its effect, since {text} has no CDF formula and the sum of its pmf "
                f"comes to {law.total:.6g}; give the CDF as cdf=, or test at milder parameters"
            )
        elif law.error > _HIDDEN_BY_ERROR * effect:
            reasons.append(
                f"cannot see its effect, since its CDF may be off by {law.error:.2g}; "
                "work it out in float64, or give a larger effect="
            )
        return (Shortfall(f"the test {reason}", is_of_claim=True) for reason in reasons)

    def _test_column(self, law: Law, samples: Ordered, method: Method, look: Look) -> Result:
        """Return the p-value of the main test and the guards together."""
        tolerance = self.stated.tolerance
        effect = (look.effect or 1) - tolerance
        intervals = Intervals(law, samples, tolerance)
        gap, shape = ks_test(intervals), smooth_test(intervals.loose)
        outcomes = None if tolerance else tails.count_outcomes(law, samples)
        main = Result(gap.pvalue, partial(findings.of_gap, law, samples, gap, tolerance))
        rest = 1 - SMOOTH_SHARE
        guards = _guards(intervals, outcomes)
        found = least_by_share([(KS_SHARE / rest, main), (GUARDS_SHARE / rest, guards)])
        if found.explain and shape.pvalue <= SMOOTH_SHARE * look.level:
            in_words = f"{findings.in_words(shape)}."
            found = found._replace(explain=partial(with_facts, found.explain, in_words))
        # The other findings point to one place, so they come first if they are enough to convict.
        smooth = Result(shape.pvalue, partial(findings.of_shape, law, samples, shape))
        found = least_by_share([(rest, found), (SMOOTH_SHARE, smooth)], look.level)
        failings = tuple(self._failings_of_law(intervals, effect))
        if intervals.fall > _HIDDEN * effect:
            return Result(1.0, shortfalls=failings)
        if failings or intervals.doubts.max() <= 2 * _HIDDEN * effect:
            return found._replace(shortfalls=failings)
        if _floats_show_nothing(intervals, effect):
            return found._replace(shortfalls=(self._too_coarse(True),))
        if intervals.precision == FLOAT64:
            return found
        return self._rounded_once(found, gap, intervals, look)

    def _rounded_once(self, found: Result, gap: Gap, intervals: Intervals, look: Look) -> Result:
        """Add a test of whether the allowance for short floats is hiding a fault.

        Samples that fit the law as it would be rounded have no fault that their type can hold.
        """
        law, samples, tolerance = intervals.law, intervals.samples, self.stated.tolerance
        exact = ks_test(Intervals(law, samples, tolerance, exact=True))
        pvalue = exact.pvalue / KS_SHARE
        is_hidden = exact.size - gap.size > _HIDDEN * ((look.effect or 1) - tolerance)
        if not is_hidden or found.smallest <= max(pvalue, look.level):
            return found
        if look.fixed_n:
            # `check` does not know the level at which its result will be judged.
            explain = partial(findings.of_gap, law, samples, exact, tolerance)
            return Result(pvalue, partial(with_facts, explain, _MAY_BE_ROUNDING))
        is_unclear = pvalue <= look.level
        return found._replace(shortfalls=(self._too_coarse(False),)) if is_unclear else found


class CellTest(Dist):
    """Pearson's chi-square test."""

    name = "chisquare"
    effect_noun = "Cohen's w"
    largest_effect = math.inf

    @cached_property
    def _cells(self) -> list[tuple[Law, pearson.Cells]]:
        return [
            (method.law, method.cells) for method in self.methods if method.law and method.cells
        ]

    @cached_property
    def _rarest(self) -> float:
        return min(float(each.masses.min()) for _, each in self._cells)

    @property
    def cells(self) -> int:
        return sum(each.masses.size for _, each in self._cells)

    def least_n(self, level: float) -> float:
        count = float(pearson.trusted_count(level / self.width))
        if self.stated.fixed_n:
            # Small counts cost less power than coarser cells would. Two cells are the last resort.
            count = pearson.USUAL_COUNT if self.cells > 2 * len(self._cells) else 0
        return max(each.least_n(count) for _, each in self._cells)

    def needed_n(self, effect: float, n: int, level: float, power: float) -> float:
        if not self.finest:
            return super().needed_n(effect, n, level, power)
        # A stated effect may lie among the outcomes that these cells pool.
        return replace(self, methods=self.finest, finest=()).needed_n(effect, n, level, power)

    def detectable(self, n: Floats, level: Floats, power: Floats) -> Floats:
        # No fault is larger than all of the mass in the rarest cell.
        largest = math.sqrt(1 / self._rarest - 1) or math.inf
        effects = super().detectable(n, level, power)
        return np.where(effects <= largest, effects, np.nan)

    def describe(self) -> Description:
        pooled = sum(cells.count_pooled(law, each.edges) for law, each in self._cells)
        parts = [f"{self.cells:,} cells" if self.cells > 1 else "1 cell"]
        if pooled:
            parts.append(f"{pooled:,} outcomes pooled")
        label = f"chisquare ({', '.join(parts)})"
        return Description(
            label,
            self.stated.described,
            self._subject(label),
            self._notes(),
            cells=self.cells,
            why_least_n=(
                f"chi-square needs that many for a cell of probability {self._rarest:.3g}, "
                'so use detect= or test="ks"'
            ),
        )

    def _notes(self) -> tuple[str, ...]:
        if self.stated.bug_texts or isinstance(self.methods[0].law, Continuous):
            return ()
        # Only cells that were made coarser for a fixed n have no limit for rare ones.
        if not all(each.rare for _, each in self._cells):
            return (
                "has too small an n for each outcome to have a cell, so its power does not cover "
                "a fault among the pooled outcomes",
            )
        if any(cells.has_unpromised(law, each.rare) for law, each in self._cells):
            return (
                f"has outcomes rarer than {cells.LEAST_PROMISED:g}, which are outside "
                "the promised power; name a fault among them with detect=",
            )
        return ()

    def _test_column(self, law: Law, samples: Ordered, method: Method, look: Look) -> Result:
        planned, tolerance = method.cells, self.stated.tolerance
        assert planned
        intervals, least = Intervals(law, samples), float(planned.masses.min())
        # Cohen's w weighs an error by the root of the cell that it falls in.
        effect = ((look.effect or 1) - tolerance) * math.sqrt(least)
        for reason in self._failings_of_law(intervals, effect):
            return Result(1.0, shortfalls=(reason,))
        counts = cells.count_cells(law, planned.edges, samples, min(least / 2, 1 / samples.size))
        if planned.edges.size and not counts.edges.size:
            return Result(1.0, shortfalls=(self._too_coarse(True),))
        # A cell that short floats have shrunk has too small a count for Pearson's own term.
        used = pearson.Cells(counts.edges, counts.masses, max(planned.rare, 0.9 * least))
        pvalue = pearson.pearson_pvalue(counts.observed, used, tolerance)
        # Cohen's w sets no limit on how the mass moves within a cell.
        outcomes = None if tolerance else tails.count_outcomes(law, samples, _MOST_OUTCOMES)
        main = Result(pvalue, partial(findings.of_cells, law, counts))
        guards = _guards(intervals, outcomes, of_tails=not tolerance)
        return least_by_share([(CELLS_SHARE, main), (GUARDS_SHARE, guards)])


def _floats_show_nothing(intervals: Intervals, effect: float) -> bool:
    """Whether the samples' floats are too coarse for the bulk of the law, whatever was drawn."""
    law, samples = intervals.law, intervals.samples
    if intervals.precision != FLOAT64:
        widest = intervals.knots.values[[intervals.doubts.argmax()]]
        return bool(intervals.doubts.max() > 0.99 and doubt(law, widest)[0] < 0.5)
    # A jump in the CDF, or a pile at the end of the support, is level on one side.
    median = samples.at(np.array([samples.size // 2]))
    shares = law.cdf(median + np.array([-2, -1, 1, 2]) * FLOAT64.step(median))
    steepness = min(shares[1] - shares[0], shares[3] - shares[2])
    return isinstance(law, Continuous) and bool(steepness / 2 > _HIDDEN * effect)


def _guards(intervals: Intervals, outcomes: tails.Outcomes | None, of_tails: bool = True) -> Result:
    """Return the result of the guards on tails, rare outcomes and copies."""
    law, samples, n = intervals.law, intervals.samples, intervals.n
    guards = [_copies_guard(law, samples)]
    if of_tails and not isinstance(law, Table):
        tail = tails.heaviest_tail(intervals.loose)
        guards.append(Result(tail.pvalue, partial(findings.of_tail, law, samples, tail)))
    if outcomes:
        for test, explain in (
            (tails.rare_outcomes, findings.of_rare),
            (tails.largest_surplus, findings.of_rare),
            (tails.uneven_outcomes, findings.of_uneven),
        ):
            group = test(outcomes.counts, outcomes.masses, n)
            guards.append(Result(group.pvalue, partial(explain, law, samples, outcomes, group)))
    return least_by_share((1 / len(guards), guard) for guard in guards)


def _copies_guard(law: Law, samples: Ordered) -> Result:
    if samples.ends is None:
        tally = copies.tally_samples(samples.values)
    else:
        tally = copies.tally_counts(np.diff(samples.ends, prepend=0))
    found = copies.repeated_streams(tally)
    if found.pvalue < 1 and copies.are_evenly_spread(law, samples):
        return Result(1.0)
    return Result(found.pvalue, partial(findings.of_copies, law, samples, found))


def _read_cdf(arguments: Arguments) -> Distribution:
    function = arguments.given["cdf"]
    if hasattr(function, "cdf") or isinstance(function, Mapping):
        raise Problem("cdf= takes a function of x; give a distribution as dist=")
    if not callable(function):
        raise Problem(f"cdf={shown(function)} must be a function of x, such as lambda x: x**2")
    name = printable(str(getattr(function, "__name__", "<lambda>")))
    owner = getattr(function, "__self__", None)
    if name == "cdf" and is_scipy_like(owner):
        # The distribution itself also knows its support, and whether it is discrete.
        return read_distribution("cdf", owner)
    # A compiled function may have no signature.
    with suppress(ValueError):
        if not parameters_of(function):
            raise Problem("the cdf= function must take x as its first parameter")
    text = "cdf=" if name == "<lambda>" else f"cdf={name}"
    if name == "cdf" and owner is not None:
        text = f"cdf={printable(type(owner).__name__)}.cdf"
    return Distribution((), text, laws_for=partial(laws_of_cdf, arguments.function_of_x("cdf")))


def _usual_test(arguments: Arguments) -> str:
    is_mapping = isinstance(arguments.given.get("dist"), Mapping)
    return arguments.test_name or ("chisquare" if is_mapping else "ks")


def _read_tests(name: str, dist: Distribution, arguments: Arguments) -> tuple[str, ...]:
    """Return the tests that the planner may choose from. Raises Problem."""
    test = arguments.test_name
    if "test" in arguments and test not in ("ks", "chisquare"):
        allowed = 'test="ks", test="chisquare"' if dist.laws else 'test="ks"'
        raise Problem(f"{name}= goes with {allowed} or no test=")
    if not dist.laws and (test == "chisquare" or "detect" in arguments):
        raise Problem(f'{name}= is tested by KS alone; detect= and test="chisquare" need dist=')
    if dist.laws and dist.laws[0].labels:
        if test == "ks":
            raise Problem('test="ks" needs outcomes that are numbers; use test="chisquare"')
        return ("chisquare",)
    # A tolerance is in the units of one test, so it leaves no choice.
    if "detect" in arguments and not (test or arguments.tolerance()):
        return "ks", "chisquare"
    return (_usual_test(arguments),)


def _read_bugs(detect: Any, dist: Distribution) -> tuple[list[list[Bug] | None], list[str]]:
    """Return the named bugs that change each law, or None without any, and what to call each."""
    if detect is None:
        return [None] * len(dist.laws), []
    named = detect if isinstance(detect, list | tuple) else [detect]
    if not named:
        raise Problem("detect= is empty; name at least one broken distribution")
    broken = [read_distribution("detect", value, like=dist.laws[0]) for value in named]
    found = []
    for each in broken:
        if each.shape not in ((), dist.shape):
            raise Problem(f"detect={each.text} must have parameters of the shape of dist='s")
        laws = each.laws if each.shape else [each.laws[0]] * len(dist.laws)
        found.append(list(map(Bug.of, dist.laws, laws)))
        if not any(found[-1]):
            raise Problem(
                f"detect={each.text} equals dist=; name the distribution that the bug would give"
            )
    by_law = zip(*found, strict=True)
    return [[bug for bug in bugs if bug] for bugs in by_law], [each.text for each in broken]
