"""`dist=` and `cdf=`: each column of the returned samples follows a univariate law."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from ...errors import Problem, blaming
from ...stats.bisection import Floats
from ...stats.fit import cells, pearson
from ...stats.fit.laws import Continuous
from ..arguments import DIST, Argument, Arguments
from ..base import DEFAULT_GAP, DEFAULT_W, Description
from ..chains.hint import with_hint
from ..finding import Finding
from ..look import Look
from ..result import Result, Revision
from ..samples import SampleKind
from .marker import Stated, read_stated
from .measure import measure_column
from .methods import Method, Target, cell_methods, gap_method
from .reading import read_counts, split_columns


@dataclass(frozen=True, eq=False)
class Dist(SampleKind):
    """Samples against a distribution. Its subclasses are the two ways to test that."""

    name = "dist"
    arguments = (
        DIST,
        Argument("cdf", own_parameters=1, stand_in=lambda arguments: scipy.stats.norm.cdf),
        Argument("detect"),
        Argument("dim"),
    )

    stated: Stated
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
        is_table = isinstance(arguments.given.get("dist"), Mapping)
        test = arguments.test_name or ("chisquare" if is_table else "ks")
        return DEFAULT_W if test == "chisquare" else DEFAULT_GAP

    @classmethod
    def read(cls, arguments: Arguments) -> Sequence["Dist"]:
        fix = 'check its parameters (effect= with test="ks" needs only the CDF)'
        with blaming("the CDF or the quantile function of dist= or detect=", fix):
            stated = read_stated(arguments)
            laws = list(zip(stated.dist.laws, stated.bugs, strict=True))
            # A replay names its way by the number of cells, so keep one of each.
            ways: dict[int, Dist] = {}
            if "ks" in stated.tests:
                use_dkw = arguments.settings.sizing == "holm"
                methods = tuple(gap_method(law, bugs, use_dkw) for law, bugs in laws)
                ways[0] = GapTest(stated, methods, stated.dim or 1)
            if "chisquare" in stated.tests:
                choices = [cell_methods(law, bugs, arguments.effect()) for law, bugs in laws]
                for index in range(max(map(len, choices)) if all(choices) else 0):
                    methods = tuple(each[min(index, len(each) - 1)] for each in choices)
                    way = CellTest(stated, methods, stated.dim or 1)
                    ways.setdefault(way.cells, way)
        if not ways:
            raise Problem('dist= is too concentrated to split into cells; use test="ks"')
        return list(ways.values())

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

    @classmethod
    def drawn(cls, returned: Any) -> int:
        if isinstance(returned, Mapping) and (total := read_counts(returned).total()):
            return total
        return super().drawn(returned)

    def measure(self, returned: Any, look: Look) -> Result:
        assert look.n
        columns, shape = split_columns(returned, look.n, self.methods[0].law)
        self._check_shape(shape, look.n)
        warnings: dict[str, None] = {}

        def measured(index: int) -> Result:
            method = self.methods[index % len(self.methods)]
            where = f"column {', '.join(map(str, np.unravel_index(index, shape)))}" if shape else ""
            try:
                found = measure_column(columns[index], method, self.stated.dist.text, look)
            except Problem as problem:
                raise Problem(f"in {where}, {problem}" if where else str(problem)) from None
            warnings.update(dict.fromkeys(found.blind_spots))
            return _located(found, where) if where else found

        # One at a time, as each holds on to its sorted samples.
        worst = min(map(measured, range(width := len(columns))), key=lambda found: found.smallest)
        reason = f"its samples have {width:,} columns; dim={width} saves that call"
        worst = worst._replace(
            smallest=min(1.0, width * worst.smallest),
            blind_spots=tuple(warnings),
            revision=Revision(replace(self, width=width), reason) if width > self.width else None,
        )
        return with_hint(worst, returned)

    def _check_shape(self, shape: tuple[int, ...], n: int) -> None:
        dim, parameters = self.stated.dim, self.stated.dist.shape
        if dim and (math.prod(shape) != dim or (parameters and shape[1:] and shape != parameters)):
            cause = "the parameters of dist=" if parameters else f"dim={dim}"
            wanted = (n, *(parameters or (dim,)))
            raise Problem(f"the samples have shape {(n, *shape)}; for {cause}, return {wanted}")

    def aim(self, effect: float) -> str:
        return " or ".join(self.stated.bug_texts) or super().aim(effect)

    def describe(self) -> Description:
        subject = f"{self.name} against {self.stated.dist.text}"
        return Description(self.name, self.stated.described, subject)


def _located(measurement: Result, where: str) -> Result:
    def explain() -> Finding:
        assert measurement.explain
        finding = measurement.explain()
        headline = finding["headline"]
        finding["headline"] = f"In {where}: {headline[0].lower()}{headline[1:]}"
        return finding

    return measurement._replace(explain=explain)


class GapTest(Dist):
    """The KS test."""

    name = "ks"
    effect_noun = "a CDF gap"
    largest_effect = 1


class CellTest(Dist):
    """Pearson's chi-square test."""

    name = "chisquare"
    effect_noun = "Cohen's w"

    @cached_property
    def _cells(self) -> list[pearson.Cells]:
        return [method.cells for method in self.methods if method.cells]

    @cached_property
    def _rarest(self) -> float:
        return min(float(each.masses.min()) for each in self._cells)

    @property
    def cells(self) -> int:
        return sum(each.masses.size for each in self._cells)

    @property
    def label(self) -> str:
        count = sum(cells.count_pooled(m.law, m.cells.edges) for m in self.methods if m.cells)
        pooled = f", {count:,} outcomes pooled" if count else ""
        return f"chisquare ({self.cells:,} cell{'s' * (self.cells > 1)}{pooled})"

    def least_n(self, level: float) -> float:
        count = float(pearson.trusted_count(level / self.width))
        if self.stated.fixed_n:
            # Small counts cost less power than coarser cells would. Two cells are the last resort.
            count = pearson.USUAL_COUNT if self.cells > 2 * len(self._cells) else 0
        return max(each.least_n(count) for each in self._cells)

    def detectable(self, n: Floats, level: Floats, power: Floats) -> Floats:
        # No fault is larger than all of the mass in the rarest cell.
        largest = math.sqrt(1 / self._rarest - 1) or math.inf
        effects = super().detectable(n, level, power)
        return np.where(effects <= largest, effects, np.nan)

    def describe(self) -> Description:
        why_least_n = (
            f"chi-square needs that many for a cell of probability {self._rarest:.3g}, "
            'so use detect= or test="ks"'
        )
        subject = f"{self.label} against {self.stated.dist.text}"
        return Description(
            self.label, self.stated.described, subject, self.notes(), 1, self.cells, why_least_n
        )

    def notes(self) -> tuple[str, ...]:
        if self.stated.bug_texts or isinstance(self.methods[0].law, Continuous):
            return ()
        # Only cells that were made coarser for a fixed n have no limit for rare ones.
        if not all(each.rare for each in self._cells):
            return (
                "has too small an n for each outcome to have a cell, so its power does not cover "
                "a fault among the pooled outcomes",
            )
        if any(cells.has_unpromised(m.law, m.cells.rare) for m in self.methods if m.cells):
            return (
                f"has outcomes rarer than {cells.LEAST_PROMISED:g}, which are outside "
                "the promised power; name a fault among them with detect=",
            )
        return ()
