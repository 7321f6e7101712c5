"""`dist=` and `cdf=`: each column of the returned samples follows a univariate law."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import scipy

from ...contract.arguments import DIST, Argument, Arguments
from ...contract.kind import DEFAULT_GAP, DEFAULT_W, Description
from ...contract.look import Look
from ...contract.result import Result, Shortfall, least_by_share
from ...contract.samples import SampleKind, with_facts
from ...data.labels import REAL
from ...data.laws import Distribution
from ...data.sample import Form, Sample, read_samples
from ...data.support import TooCoarse, place
from ...errors import Problem, Raised
from ...stats.bisection import Floats
from ...stats.fit import cells, pearson
from ...stats.fit.intervals import Intervals, Ordered
from ...stats.fit.ks import CdfGap, ks_test
from ...stats.fit.laws import Law
from ...stats.fit.smooth import smooth_test
from ...stats.precision import FLOAT64
from ...stats.quiet import quiet
from . import findings
from .guards import run_guards
from .marker import FitClaim, read_fit_claim, read_laws, read_tests, usual_test
from .methods import (
    CELLS_SHARE,
    GUARDS_SHARE,
    KS_SHARE,
    SMOOTH_SHARE,
    Method,
    Target,
    cell_method,
    gap_method,
)

# The share of the effect that the rounding of a sample may hide, and that a CDF's error may.
_HIDDEN, _HIDDEN_BY_ERROR = 0.05, 0.02
# The quantiles at which a law is tried, to see whether it fails whatever is drawn.
_TRIED_AT = scipy.special.ndtr(np.linspace(-4.5, 4.5, 37))
_MAY_BE_ROUNDING = "The floats are so coarse that this may be rounding; draw a wider float type."


@dataclass(frozen=True, eq=False)
class Dist(SampleKind):
    """Samples against a distribution. This class tests that by KS, and `CellTest` by chi-square."""

    name = "ks"
    effect_noun = "a CDF gap"
    largest_effect = 1.0
    # Whether a fault within the tolerance may lie outside the support, as a CDF gap may.
    tolerates_impossible: ClassVar[bool] = True
    arguments = (
        DIST,
        Argument("cdf", own_parameters=1, stand_in=lambda arguments: scipy.stats.norm.cdf),
        Argument("detect"),
        Argument("dim"),
        Argument("tolerance"),
    )

    stated: FitClaim
    # One for all the columns, or one for each.
    methods: tuple[Method, ...]
    # How many columns share the level.
    width: int

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        return "dist" in arguments or "cdf" in arguments

    @classmethod
    def title(cls) -> str:
        return "dist="

    @classmethod
    def default_effect(cls, arguments: Arguments) -> float:
        return DEFAULT_W if usual_test(arguments) == "chisquare" else DEFAULT_GAP

    @classmethod
    def read(cls, arguments: Arguments) -> "Dist":
        return cls.of(read_laws(arguments), arguments)

    @staticmethod
    def by_ks(stated: FitClaim) -> "Dist":
        # A Cohen's w of `rounding` makes a CDF gap of half of that at most.
        allowance = stated.tolerance + stated.dist.rounding / 2
        laws = zip(stated.dist.laws, stated.bugs, strict=True)
        methods = tuple(gap_method(law, bugs, allowance) for law, bugs in laws)
        return Dist(stated, methods or (gap_method(None, None, allowance),), stated.dim or 1)

    @staticmethod
    def of(dist: Distribution, arguments: Arguments) -> "Dist":
        """Return the test of samples against these laws. Raises Problem."""
        tests, stated = read_tests(dist, arguments), read_fit_claim(dist, arguments)
        laws = list(zip(dist.laws, stated.bugs, strict=True))
        options = [Dist.by_ks(stated)] if "ks" in tests else []
        if "chisquare" in tests:
            effect, n = arguments.effect() or 1, arguments.integer("n")
            allowance = stated.tolerance + dist.rounding
            found = [cell_method(law, bugs, effect, allowance, n) for law, bugs in laws]
            if all(found):
                options.append(CellTest(stated, tuple(filter(None, found)), stated.dim or 1))
        if not options:
            raise Problem(f'{dist.text} is too concentrated to split into cells; use test="ks"')
        if len(options) > 1:
            options.sort(key=lambda option: max(map(Method.cost, option.methods)))
        options[0].check_allowance(arguments.effect())
        return options[0]

    def check_allowance(self, effect: float | None) -> None:
        """Raise Problem if a fault that must be caught must also pass."""
        tolerance, allowance = self.stated.tolerance, self.methods[0].allowance
        if tolerance >= self.largest_effect:
            raise Problem(f"tolerance={tolerance:g} lets every fault pass; give a smaller one")
        named = (t.effect for t in self._targets if t.effect and not t.escape)
        least = min(named, default=effect or math.inf)
        if least <= tolerance and not effect:
            raise Problem(
                f"detect= names a bug with {super().aim(least)}, which tolerance={tolerance:g} "
                "lets pass; name a larger bug, or give a smaller tolerance="
            )
        if tolerance < least <= allowance:
            raise Problem(
                f"the law's float type is so short that its rounding could hide "
                f"{super().aim(least)}; give the law in float32, or aim at a larger fault"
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
        return Description(self.name, {**self.stated.described}, self._subject(self.name))

    def _subject(self, label: str) -> str:
        subject, tolerance = f"{label} against {self.stated.dist.text}", self.stated.tolerance
        return f"{subject}, with a tolerance of {tolerance:g}" if tolerance else subject

    @cached_property
    def _outcome_types(self) -> set[type]:
        law = self.methods[0].law
        return set(map(type, law.outcomes)) if law else set()

    @property
    def form(self) -> Form:
        are_numbers = all(issubclass(each, REAL) for each in self._outcome_types)
        return Form(labels="never" if are_numbers else "always", weights=True)

    @quiet()
    def judge(self, returned: Any, look: Look) -> Result:
        try:
            result = super().judge(returned, look)
        except Problem:
            self._refuse_counts(returned, look)
            raise
        if result.pvalue <= look.strict_level:
            self._refuse_counts(returned, look)
        return result

    def _refuse_counts(self, returned: Any, look: Look) -> None:
        """Raise Problem if samples that have failed are a count for each of a table's entries."""
        (sample,) = read_samples([returned], None, None, ["samples"])
        size, entries, n = sample.size, self.stated.dist.entries, look.n or 0
        is_vector = not (sample.labels or sample.shape) and sample.weights is None
        if not is_vector or size > entries or (sample.values % 1).any():
            return
        total = sample.values.sum(dtype=float)
        are_counts = size != total == n or size == entries < n
        if size == entries and not are_counts:
            # So many samples would be right too, so the numbers must fit the law as counts.
            with suppress(Problem):
                counts = dict(enumerate(sample.values.tolist()))
                are_counts = super().judge(counts, look._replace(n=None)).pvalue > look.strict_level
        if are_counts:
            raise Problem(
                f"the test gave {size:,} whole numbers that sum to {total:,.0f}, and as samples "
                "they fail; if they are counts, as from bincount, return dict(enumerate(counts))"
            )

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        (sample,) = samples
        return self.test_against(*self._with_laws(sample), look)

    def test_against(self, sample: Sample, laws: Sequence[Law], look: Look) -> Result:
        """Return the p-value of a sample, given one law for all its columns or one for each."""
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
        method = self.methods[index % len(self.methods)]
        try:
            found = self._test_column(*self._placed(sample, index, laws), method, look)
        except TooCoarse as cause:
            return Result(1.0, shortfalls=(self._too_coarse(str(cause)),))
        except Raised as error:
            if not _fails_by_itself(method.law):
                raise
            reason = f"the test cannot judge its samples, since {error}"
            return Result(1.0, shortfalls=(Shortfall(reason, is_of_claim=True),))
        return found.in_part(sample.column_name(index))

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
        law, tolerance = laws[index % len(laws)], self.stated.tolerance
        strict = not (tolerance and self.tolerates_impossible)
        try:
            return place(sample.column(index), law, self.stated.dist.text, strict)
        except (TooCoarse, Raised):
            raise
        except Problem as problem:
            where = sample.column_name(index)
            message = f"in {where}, {problem}" if where else str(problem)
            if tolerance and strict:
                message += '; for a tolerance in plain probability, use test="ks"'
            raise Problem(message) from problem.__cause__

    def _too_coarse(
        self, fix: str = "draw a wider float type, or samples nearer to 0"
    ) -> Shortfall:
        cause = f"the samples' floats are too coarse for {self.stated.dist.text}"
        return Shortfall(f"the test cannot see its effect, since {cause}; {fix}", is_of_claim=True)

    def _failing_of_law(
        self, intervals: Intervals, method: Method, effect: float
    ) -> tuple[Shortfall, ...]:
        """Return the reason why the law's own CDF is too poor to show this effect, if it is."""
        text, law = self.stated.dist.text, intervals.law
        if max(intervals.unknown, intervals.fall) > _HIDDEN * effect:
            fault = "falls" if intervals.fall > _HIDDEN * effect else "gives NaN"
            reason = (
                f"the test cannot judge its samples, since the CDF of {text} {fault} among them; "
                "give a sound one as cdf=, or test at milder parameters"
            )
            # A broken sampler may have gone where no correct one would.
            return (Shortfall(reason, is_of_claim=_fails_by_itself(method.law)),)
        if law.error <= _HIDDEN_BY_ERROR * effect:
            return ()
        reason = (
            f"the test cannot see its effect, since the CDF of {text} may be off by "
            f"{law.error:.2g}; give a more exact one as cdf=, in float64, or a larger effect="
        )
        return (Shortfall(reason, is_of_claim=True),)

    def _test_column(self, law: Law, samples: Ordered, method: Method, look: Look) -> Result:
        """Return the p-value of the main test and the guards together."""
        effect = (look.effect or 1) - method.allowance
        intervals = Intervals(law, samples, method.allowance)
        failing = self._failing_of_law(intervals, method, effect)
        if intervals.fall > _HIDDEN * effect:
            return Result(1.0, shortfalls=failing)
        gap = ks_test(intervals)
        found = self._with_guards(gap, intervals, method, look)
        if failing or intervals.rounding_masses.max() <= 2 * _HIDDEN * effect:
            return found._replace(shortfalls=failing)
        if _floats_show_nothing(intervals, effect):
            return found._replace(shortfalls=(self._too_coarse(),))
        if intervals.precision == FLOAT64:
            return found
        return self._rounded_once(found, gap, intervals, look)

    def _with_guards(self, gap: CdfGap, intervals: Intervals, method: Method, look: Look) -> Result:
        law, samples = intervals.law, intervals.samples
        main = Result(gap.pvalue, partial(findings.of_gap, law, samples, gap, method.allowance))
        guards = run_guards(intervals, self.stated, beside_ks=True)
        rest = 1 - SMOOTH_SHARE
        found = least_by_share([(KS_SHARE / rest, main), (GUARDS_SHARE / rest, guards)])
        shape = smooth_test(intervals.loose)
        # Labels have no width or skew to speak of.
        explain = main.explain
        if not law.has_labels:
            explain = partial(findings.of_shape, law, samples, shape)
            if found.explain and shape.pvalue <= SMOOTH_SHARE * look.level:
                in_words = f"{findings.in_words(shape)}."
                found = found._replace(explain=partial(with_facts, found.explain, in_words))
        # The other findings point to one place, so they come first if they are enough to convict.
        parts = [(rest, found), (SMOOTH_SHARE, Result(shape.pvalue, explain))]
        return least_by_share(parts, look.level)

    def _rounded_once(self, found: Result, gap: CdfGap, intervals: Intervals, look: Look) -> Result:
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
        # The draws have had their say here, so a search must not set the point aside.
        unclear = self._too_coarse()._replace(is_of_claim=False)
        return found._replace(shortfalls=(unclear,)) if pvalue <= look.level else found


class CellTest(Dist):
    """Pearson's chi-square test."""

    name = "chisquare"
    effect_noun = "Cohen's w"
    largest_effect = math.inf
    tolerates_impossible = False

    @cached_property
    def _cells(self) -> list[tuple[Law, pearson.Cells]]:
        return [
            (method.law, method.cells) for method in self.methods if method.law and method.cells
        ]

    @cached_property
    def _rarest(self) -> float:
        return min(float(each.masses.min()) for _, each in self._cells)

    def least_n(self, level: float) -> float:
        # The cells of a fixed n were made to suit it, and small counts are valid too.
        count = 0 if self.stated.fixed_n else float(pearson.trusted_count(level / self.width))
        return max(each.least_n(count) for _, each in self._cells)

    def needed_n(self, effect: float, n: int, level: float, power: float) -> float:
        if not self.stated.fixed_n:
            return super().needed_n(effect, n, level, power)
        # A stated effect may lie among the outcomes that were pooled for the fixed n.
        methods = [
            cell_method(each.law, None, 1, each.allowance) for each in self.methods if each.law
        ]
        finest = replace(self, methods=tuple(filter(None, methods)))
        filled = max(each.least_n(pearson.USUAL_COUNT) for _, each in finest._cells)
        return max(Dist.needed_n(finest, effect, n, level, power), filled)

    def detectable(self, n: Floats, level: Floats, power: Floats) -> Floats:
        # No fault is larger than all of the mass in the rarest cell.
        largest = math.sqrt(1 / self._rarest - 1) or math.inf
        effects = super().detectable(n, level, power)
        return np.where(effects <= largest, effects, np.nan)

    def describe(self) -> Description:
        pooled = sum(cells.count_pooled(law, each.edges) for law, each in self._cells)
        count = sum(each.masses.size for _, each in self._cells)
        parts = [f"{count:,} cells" if count > 1 else "1 cell"]
        if pooled:
            parts.append(f"{pooled:,} outcomes pooled")
        label = f"chisquare ({', '.join(parts)})"
        return Description(
            label,
            {**self.stated.described},
            self._subject(label),
            self._notes(),
            why_least_n=(
                f"chi-square needs that many for a cell of probability {self._rarest:.3g}, "
                'so use detect= or test="ks"'
            ),
        )

    def _notes(self) -> tuple[str, ...]:
        if self.stated.bug_texts or not self._cells[0][0].is_discrete:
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
        planned, allowance = method.cells, method.allowance
        assert planned
        intervals, least = Intervals(law, samples), float(planned.masses.min())
        # Cohen's w weighs an error by the root of the cell that it falls in.
        effect = ((look.effect or 1) - allowance) * math.sqrt(least)
        failing = self._failing_of_law(intervals, method, effect)
        if failing:
            return Result(1.0, shortfalls=failing)
        counts = cells.count_cells(law, planned.edges, samples, min(least / 2, 1 / samples.size))
        if planned.edges.size and not counts.edges.size:
            return Result(1.0, shortfalls=(self._too_coarse(),))
        # A cell that short floats have shrunk has too small a count for Pearson's own term.
        used = pearson.Cells(counts.edges, counts.masses, max(planned.rare, 0.9 * least))
        pvalue = pearson.pearson_pvalue(counts.observed, used, allowance)
        main = Result(pvalue, partial(findings.of_cells, law, samples, counts))
        guards = run_guards(intervals, self.stated, beside_ks=False)
        return least_by_share([(CELLS_SHARE, main), (GUARDS_SHARE, guards)])


def _fails_by_itself(law: Law | None) -> bool:
    """Whether a stated law raises, gives NaN or falls at its own quantiles, whatever is drawn."""
    if law is None:
        return False
    try:
        _, reached = law.interval(*law.span(law.quantile(_TRIED_AT), FLOAT64))
    except Raised:
        return True
    return not (reached >= _TRIED_AT - 1e-6).all()


def _floats_show_nothing(intervals: Intervals, effect: float) -> bool:
    """Whether the samples' floats are too coarse for the bulk of the law, whatever was drawn."""
    law, masses = intervals.law, intervals.rounding_masses
    if intervals.precision != FLOAT64:
        widest = intervals.knots.values[[masses.argmax()]]
        return bool(masses.max() > 0.99 and law.span_mass(widest)[0] < 0.5)
    # A jump in the CDF, or much mass at an end of the support, is level on one side.
    median = law.quantile(np.array([0.5]))
    shares = law.cdf(median + np.array([-2, -1, 1, 2]) * FLOAT64.step(median))
    steepness = min(shares[1] - shares[0], shares[3] - shares[2])
    return not law.is_discrete and bool(steepness / 2 > _HIDDEN * effect)
