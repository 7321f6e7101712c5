"""A multivariate `dist=`: the returned rows follow one of SciPy's distributions of vectors."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..data.arrays import Numbers, read_array, read_numbers
from ..errors import Problem, blaming
from ..stats.compare.two_samples import heaviest_tail
from ..stats.compare.views import view_count
from ..stats.fit.copies import repeated_streams, tally_samples
from .arguments import DIST, Argument, Arguments
from .base import Description
from .chains.hint import with_hint
from .compare import findings, reference
from .compare.kind import Comparison
from .compare.pairs import aligned, read_rows
from .look import Look
from .result import Result

# Of the level, for each of the guards against heavy tails and repeated streams.
_GUARD_SHARE = 0.05
_VIEWS_SHARE = 1 - 2 * _GUARD_SHARE


@dataclass(frozen=True)
class Multivariate(Comparison):
    """The returned rows against as many that the plugin draws from the distribution."""

    name = "multivariate"
    arguments = (DIST, Argument("dim"))
    sample_names = ("expected", "observed")

    dist: Any = field(repr=False)
    # Of one draw.
    shape: tuple[int, ...] = field(repr=False)

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        return reference.is_multivariate(arguments.given.get("dist"))

    @classmethod
    def title(cls) -> str:
        return "a multivariate dist="

    @classmethod
    def read(cls, arguments: Arguments) -> list["Multivariate"]:
        dist = arguments.given["dist"]
        if callable(dist):
            raise Problem("dist= needs its parameters: call it, as in stats.dirichlet([1, 2, 3])")
        if "test" in arguments:
            arguments.refuse(f"{cls.title()} has its own test; remove test=")
        with blaming("drawing from dist=", "give it one valid set of parameters"):
            probe = reference.draw(dist, 7, np.random.default_rng(0))
            width = read_rows(probe, 7, "draws of dist=").values[0].size
        if arguments.integer("dim") not in (None, width):
            arguments.refuse_value("dim", f"{width}, the width of dist=, or left out")
        return [cls(width, view_count(width) / _VIEWS_SHARE, dist, probe.shape[1:])]

    @property
    def subject(self) -> str:
        return f"the rows against as many drawn from {reference.family(self.dist)}"

    def describe(self) -> Description:
        arguments = {"dist": reference.family(self.dist), "dim": self.dim}
        return super().describe()._replace(arguments=arguments)

    def measure(self, returned: Any, look: Look) -> Result:
        assert look.n
        n, rng = look.n, look.own_rng()
        rows = self._read_rows(returned, n)
        with blaming("drawing from dist="):
            correct = read_rows(reference.draw(self.dist, n, rng), n, "draws of dist=")
        pair = reference.without_noise(self.dist, aligned(correct, rows, "samples"))
        known, seen = pair.first.reshape(n, -1), pair.second.reshape(n, -1)
        tail = heaviest_tail(known, seen, pair.step)
        # Equal rows give equal sums, and others almost never do.
        sums = (seen * rng.random(pair.width)).sum(axis=1)
        copies = repeated_streams(tally_samples(np.sort(sums)))
        found = self.compare(pair, look, _VIEWS_SHARE)
        for pvalue, explain in (
            (tail.pvalue / _GUARD_SHARE, lambda: findings.of_tail(tail)),
            (copies.pvalue / _GUARD_SHARE, lambda: findings.of_copies(copies)),
        ):
            if pvalue < found.smallest:
                found = found._replace(smallest=pvalue, explain=explain)
        return with_hint(found, returned)

    def check_possible(self, returned: Any, look: Look) -> None:
        assert look.n
        self._read_rows(returned, look.n)

    def _read_rows(self, returned: Any, n: int) -> Numbers:
        """They may come flattened. Raises Problem."""
        array, wanted, width = read_array(returned), (n, *self.shape), math.prod(self.shape)
        if array.dtype.kind == "c" and 2 * array.size == n * width:
            returned = array = read_rows(array, n, "samples").values.reshape(n, -1)
        if array.shape not in (wanted, (n, width), (n,) * (width == 1)):
            raise Problem(f"the samples have shape {array.shape}; return shape {wanted}")
        is_complex = width != self.dim
        if is_complex and array.dtype.kind != "c":
            raise Problem(f"the samples have dtype {array.dtype}; return complex numbers")
        rows = read_rows(array, n, "samples") if is_complex else read_numbers(returned)
        draws = (array if is_complex else rows.values).reshape(wanted)
        reference.refuse_impossible(self.dist, draws, rows.precision.eps if rows.precision else 0)
        return rows
