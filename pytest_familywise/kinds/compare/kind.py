"""Kinds that judge rows through views, and the test that two samples have one distribution."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...errors import Problem
from ...stats import sizes
from ...stats.bisection import Floats
from ...stats.compare.two_samples import gap_pvalue, label_pvalue, largest_gap, widest_views
from ...stats.compare.views import pair_reach, view_count
from ..arguments import Argument, Arguments
from ..base import DEFAULT_GAP, Description
from ..look import Look
from ..result import Result, Revision
from ..samples import SampleKind
from . import findings
from .labels import Labels
from .pairs import Pair, draw_count, split_pair

_Self = TypeVar("_Self", bound="Comparison")

_VIEWS_SHOWN = 3
# Rounding gets a warning if it merges this part of the effect, and fails if it merges nearly all.
_MOST_MERGED, _NEARLY_ALL = 0.2, 0.9


class PairKind(SampleKind):
    """A kind whose test returns two samples."""

    # How to write the two after `return`, and what messages call each.
    wanted: ClassVar[str]
    nouns: ClassVar[tuple[str, str]]

    def nothing_returned(self, n: int | None) -> str:
        return f"the test returned None; return two samples of {n:,}, as in `return {self.wanted}`"

    @classmethod
    def drawn(cls, returned: Any) -> int:
        return min(map(draw_count, split_pair(returned, cls.wanted), cls.nouns))


@dataclass(frozen=True)
class ViewedKind(SampleKind):
    """A kind that judges rows through views, and so needs more samples for wider rows."""

    arguments: ClassVar[tuple[Argument, ...]] = (Argument("dim"),)

    dim: int | None
    # The number of p-values that share the level, as far as the plan knows.
    comparisons: float = field(repr=False)

    def describe(self) -> Description:
        groups, subject = self.groups, self.subject
        notes = _unviewed(self.dim or 1)
        return super().describe()._replace(notes=notes, groups=groups, subject=subject)

    @property
    def groups(self) -> int:
        return 1

    @property
    def subject(self) -> str:
        return ""

    def check_width(self, width: int, look: Look) -> None:
        if self.dim and width != self.dim:
            raise Problem(
                f"the rows have width {width:,}, but dim={self.dim}; "
                f"give shape ({look.n}, {self.dim}), or change dim="
            )

    def widened(self, found: Result, look: Look, width: int, count: float) -> Result:
        """Asks for a larger n if the rows took more comparisons than planned. Raises Problem."""
        notes = found.notes + (() if self.dim else _unviewed(width))
        if count <= self.comparisons:
            return found._replace(notes=notes)
        wider, rows = replace(self, comparisons=count), f"rows of {width:,} numbers"
        reason = f"it returned {rows}; dim={width} saves that call"
        return found._replace(revision=Revision(wider, reason), notes=notes)


@dataclass(frozen=True)
class Comparison(ViewedKind):
    """A kind that makes two samples of what the test drew, and compares them in every view."""

    effect_noun = "a CDF gap"
    largest_effect = 1
    # What a failure calls the two samples.
    sample_names: ClassVar[tuple[str, str]]
    # How many of the test's n rows it takes to put one row in each sample.
    rows_needed: ClassVar[int] = 1
    joint_only: ClassVar[bool] = False
    least_width: ClassVar[int] = 1

    @classmethod
    def read(cls: type[_Self], arguments: Arguments) -> list[_Self]:
        dim = arguments.integer("dim", cls.least_width)
        return [cls(dim, view_count(dim or cls.least_width, cls.joint_only))]

    @classmethod
    def default_effect(cls, arguments: Arguments) -> float:
        return DEFAULT_GAP

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        each = sizes.ks_size(effect, level / self.comparisons, power, np.asarray(True))
        return self.rows_needed * each

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        each = np.floor(n / self.rows_needed)
        return sizes.ks_power(effect, each, level / self.comparisons, np.asarray(True))

    @staticmethod
    def halves(n: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """The indices of two halves of n rows. They are random, so the rows may be sorted."""
        return rng.permutation(n)[n % 2 :].reshape(2, -1)

    def compare(self, pair: Pair, look: Look, share: float = 1) -> Result:
        """The views get this share of the level. Raises Problem."""
        n, width = len(pair.first), pair.width
        self.check_width(width, look)
        count = view_count(width, self.joint_only) / share
        widest = widest_views(pair.first, pair.second, _VIEWS_SHOWN, self.joint_only, pair.step)
        pvalues = [min(1.0, count * gap_pvalue(gap.size, n)) for _, gap in widest]
        guilty = widest[: max(1, sum(pvalue < 0.001 for pvalue in pvalues))]
        found = Result(
            pvalues[0],
            lambda: findings.of_views(guilty, pair.first.shape[1:], self.sample_names),
            blind_spots=_rounding_warnings(pair, look),
        )
        return self.widened(found, look, width, count)

    def compare_labels(self, labels: Labels, look: Look, in_order: bool = True) -> Result:
        """Tests each label's share. With `in_order`, the CDF of their ranks gets half the level."""
        size, n = len(labels.distinct), labels.codes.shape[1]
        counts = np.array([np.bincount(codes, minlength=size) for codes in labels.codes])
        seen = np.flatnonzero(counts.any(axis=0))
        (one, other), names = counts[:, seen], [labels.distinct[at] for at in seen]
        pvalue, worst = label_pvalue(one, other)
        found = Result(
            pvalue, lambda: findings.of_labels(names, one, other, worst, self.sample_names)
        )
        if not in_order:
            return found
        gap = largest_gap(*labels.ranks[labels.codes])
        end = labels.distinct[labels.ranks.searchsorted(gap.at)]
        ranked = Result(
            min(1.0, 2 * gap_pvalue(gap.size, n)),
            lambda: findings.of_order(end, gap, n, self.sample_names),
            blind_spots=labels.warnings(look.effect or 0),
        )
        return either(found, ranked, look)


def either(labels: Result, rest: Result, look: Look) -> Result:
    """`rest` is on half of the level. The labels' test has the planned power on the other half."""
    pvalue = 2 * labels.smallest
    clearer = labels if pvalue <= max(rest.smallest, look.level) else rest
    return Result(min(pvalue, rest.smallest), clearer.explain, blind_spots=rest.blind_spots)


def _rounding_warnings(pair: Pair, look: Look) -> tuple[str, ...]:
    """Raises Problem if rounding left nothing to compare."""
    cause = (
        f"since rounding to the coarser float type made {pair.merged:.0%} of the values equal; "
        "draw a wider float type, or shift and scale the samples"
    )
    rows = pair.second.reshape(len(pair.second), -1)
    if pair.merged > _NEARLY_ALL and (rows == rows[0]).all(axis=1).mean() > _NEARLY_ALL:
        raise Problem(f"the test cannot see its effect, {cause}")
    is_coarse = pair.merged > _MOST_MERGED * (look.effect or 1)
    return (f"has less power than planned, {cause}",) * is_coarse


def _unviewed(width: int) -> tuple[str, ...]:
    reach = pair_reach(width)
    note = f"has rows of {width:,} numbers, so only pairs at most {reach} apart are viewed together"
    return (note,) * (reach < width - 1)
