"""The size, power and test of a claim that two samples have one distribution."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from ....errors import Problem
from ....stats import sizes
from ....stats.search import Floats
from ....stats.two_samples import gap_pvalue, widest_views
from ....stats.views import pair_reach, view_count
from ...arguments import Arguments
from ...check import Look, Measurement, Revision
from ...kind import SampleKind
from . import findings
from .pairs import Pair

_Self = TypeVar("_Self", bound="Comparison")

_VIEWS_SHOWN = 3


@dataclass(frozen=True)
class Comparison(SampleKind):
    """A kind that makes two samples of what the test drew, and compares them in every view."""

    effect_noun = "a CDF gap"
    optional: ClassVar[tuple[str, ...]] = ("dim",)
    # What a failure calls the two samples.
    sample_names: ClassVar[tuple[str, str]]
    # How many of the test's n rows it takes to put one row in each sample.
    rows_needed: ClassVar[int] = 1
    joint_only: ClassVar[bool] = False
    least_width: ClassVar[int] = 1

    dim: int | None
    # The number of p-values that share the level, as far as the plan knows.
    comparisons: float = field(repr=False)

    @classmethod
    def read(cls: type[_Self], arguments: Arguments) -> list[_Self]:
        dim = arguments.integer("dim", cls.least_width)
        return [cls(dim, view_count(dim or cls.least_width, cls.joint_only))]

    @property
    def largest_effect(self) -> float:
        return 1

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        each = sizes.ks_size(effect, level / self.comparisons, power, np.asarray(True))
        return self.rows_needed * each

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        each = np.floor(n / self.rows_needed)
        return sizes.ks_power(effect, each, level / self.comparisons, np.asarray(True))

    def notes(self) -> tuple[str, ...]:
        return _unviewed(self.dim or 1)

    def described(self) -> dict[str, Any]:
        return {name: value for name, value in super().described().items() if value}

    @staticmethod
    def halves(n: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """The indices of two halves of n rows. They are random, so the rows may be sorted."""
        return rng.permutation(n)[n % 2 :].reshape(2, -1)

    def compare(self, pair: Pair, look: Look, share: float = 1) -> Measurement:
        """The views get this share of the level. Raises Problem."""
        n, width = len(pair.first), pair.width
        if self.dim and width != self.dim:
            raise Problem(
                f"each row has {width:,} numbers, but dim={self.dim}; "
                f"give shape ({look.n}, {self.dim}), or change dim="
            )
        count = view_count(width, self.joint_only) / share
        widest = widest_views(pair.first, pair.second, _VIEWS_SHOWN, self.joint_only, pair.step)
        pvalues = [min(1.0, count * gap_pvalue(gap.size, n)) for _, gap in widest]
        guilty = widest[: max(1, sum(pvalue < 0.001 for pvalue in pvalues))]
        measurement = Measurement(
            pvalues[0],
            lambda: findings.of_views(guilty, pair.first.shape[1:], self.sample_names),
            notes=() if self.dim else _unviewed(width),
            warnings=pair.warnings,
        )
        if count <= self.comparisons:
            return measurement
        reason = f"its rows have {width:,} numbers each; dim={width} saves that call"
        wider = replace(self, comparisons=count)
        notes = measurement.notes + wider._shortfall(look, width)
        return measurement._replace(revision=Revision(wider, reason), notes=notes)

    def _shortfall(self, look: Look, width: int) -> tuple[str, ...]:
        """What a fixed n can catch, now that the width is known. Raises Problem if nothing."""
        if look.pinned or not look.plan.fixed_n:
            return ()
        question = np.array([[look.n], [look.level], [look.plan.power]], float)
        if np.isnan(effect := float(self.detectable(*question)[0])):
            raise Problem(f"n={look.n:,} is too few to test rows of {width:,} numbers; draw more")
        return (
            f"has rows of {width:,} numbers, so it catches {self.aim(effect)}; give dim={width}",
        )


def _unviewed(width: int) -> tuple[str, ...]:
    reach = pair_reach(width)
    note = f"has rows of {width:,} numbers, so only pairs at most {reach} apart are viewed together"
    return (note,) * (reach < width - 1)
