"""A multivariate `dist=`: the returned rows follow one of SciPy's distributions of vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from ..contract.arguments import DIST, Argument, Arguments
from ..contract.comparison import Comparison, count_row, draw_text, read_tolerance
from ..contract.finding import Finding, Row
from ..contract.kind import Description
from ..contract.look import Look
from ..contract.result import Result, least_by_share
from ..data.pairs import Pair, paired
from ..data.sample import Form, Sample, read_sample
from ..errors import Problem, blaming, shown
from ..stats.bisection import Floats
from ..stats.compare import supports
from ..stats.compare.two_samples import TailExcess, heaviest_tail
from ..stats.compare.views import view_count
from ..stats.fit.copies import Copies, repeated_streams, tally_samples

# Of the level, for each of the guards against heavy tails and repeated streams.
_GUARD_SHARE = 0.05
_VIEWS_SHARE = 1 - 2 * _GUARD_SHARE
_ROWS = Form(complex=True)

_Rule = tuple[str, Callable[[Any], Floats]]

# The least error that breaks a rule. Draws may have been float32 before they were widened.
_LEAST_ERROR = 1e-3

_FINITE = "finite entries", supports.off_finite
_DIRECTION = "length 1", supports.off_sphere
_ORTHOGONAL = "orthonormal rows", supports.off_orthogonal
_COVARIANCE = "symmetry and no negative eigenvalue", supports.off_covariance
_RULES: dict[str, _Rule] = {
    "dirichlet": ("a sum of 1 and no negative entry", supports.off_simplex),
    "uniform_direction": _DIRECTION,
    "vonmises_fisher": _DIRECTION,
    "ortho_group": _ORTHOGONAL,
    "unitary_group": _ORTHOGONAL,
    "special_ortho_group": ("orthonormal rows and determinant 1", supports.off_rotation),
    "wishart": _COVARIANCE,
    "invwishart": _COVARIANCE,
    "random_correlation": _COVARIANCE,
}


@dataclass(frozen=True)
class Multivariate(Comparison):
    """The returned rows against as many that the plugin draws from the distribution."""

    name = "multivariate"
    arguments = (DIST, Argument("dim"), Argument("tolerance"))
    form = _ROWS
    sample_names = ("expected", "observed")

    dist: Any = field(default=None, repr=False)
    # The shape of one draw, and whether its entries are complex.
    shape: tuple[int, ...] = field(default=(), repr=False)
    is_complex: bool = field(default=False, repr=False)

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        # SciPy exports no base class for these, but only univariate ones have `support`.
        dist = arguments.given.get("dist")
        draws = hasattr(dist, "rvs") or scipy_family(dist) == "dirichlet_multinomial"
        return draws and not hasattr(dist, "support")

    @classmethod
    def title(cls) -> str:
        return "a multivariate dist="

    @classmethod
    def read(cls, arguments: Arguments) -> "Multivariate":
        dist = arguments.given["dist"]
        if callable(dist):
            raise Problem("dist= needs its parameters: call it, as in stats.dirichlet([1, 2, 3])")
        if "test" in arguments:
            arguments.refuse(f"{cls.title()} has its own test; remove test=")
        with blaming("drawing from dist=", "give it one valid set of parameters"):
            probe = _draw(dist, 7, np.random.default_rng(0))
        if arguments.integer("dim") not in (None, probe.width):
            arguments.refuse_value("dim", f"{probe.width}, the width of dist=, or left out")
        comparisons = view_count(probe.width) / _VIEWS_SHARE
        shape = probe.shape[:-1] if probe.is_complex else probe.shape
        tolerance = read_tolerance(arguments)
        return cls(probe.width, comparisons, tolerance, dist, shape, probe.is_complex)

    @property
    def subject(self) -> str:
        return f"the rows against as many drawn from {scipy_family(self.dist)}"

    def describe(self) -> Description:
        arguments: dict[str, Any] = {"dist": scipy_family(self.dist), "dim": self.dim}
        if self.tolerance:
            arguments["tolerance"] = self.tolerance
        return super().describe()._replace(arguments=arguments)

    def refuse_impossible(self, samples: Sequence[Sample], look: Look) -> None:
        self._impossible(samples[0])

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        (sample,) = samples
        count, message = self._impossible(sample)
        n, rng = sample.size, look.own_rng()
        with blaming("drawing from dist="):
            correct = _draw(self.dist, n, rng)
        if sample.is_complex:
            sample = Sample(sample.rows, sample.precision)
        pair = _without_noise(self.dist, paired(correct, sample, "samples"))
        known, seen = pair.first.reshape(n, -1), pair.second.reshape(n, -1)
        # Equal rows give equal sums, and others almost never do.
        sums = (seen * rng.random(pair.width) / pair.width).sum(axis=1)
        copies = repeated_streams(tally_samples(np.sort(sums)))
        guards = [Result(copies.pvalue, partial(_copies_finding, copies))]
        if self.tolerance:
            # That share of the rows may lie anywhere, so only a larger share is a fault.
            pvalue = float(scipy.stats.binom.sf(count - 1, n, self.tolerance))
            row = count_row("outside the support", round(self.tolerance * n), count)
            explain = partial(_count_finding, f"{message}.", row, *self._tolerance_facts())
            guards.append(Result(pvalue, explain))
        else:
            tail = heaviest_tail(known, seen, pair.step)
            guards.append(Result(tail.pvalue, partial(_tail_finding, tail, pair.names)))
        # The plan counts the views at their share, so they never ask for a larger n.
        views = _VIEWS_SHARE, self.compare_views(pair, look)
        return least_by_share([views, *((_GUARD_SHARE, guard) for guard in guards)])

    def _as_drawn(self, sample: Sample) -> NDArray[Any]:
        """Return the draws as `rvs` would give them. They may have come flat. Raises Problem."""
        wanted, given = (sample.size, *self.shape), sample.values.shape
        if self.is_complex and not sample.is_complex:
            raise Problem(f"the samples have dtype {sample.values.dtype}; return complex numbers")
        if sample.is_complex and not self.is_complex and sample.width != self.dim:
            raise Problem(f"the samples are complex; return real numbers, with shape {wanted}")
        given = given[:-1] if sample.is_complex else given
        if sample.width != self.dim or (len(given) > 2 and given != wanted):
            raise Problem(f"the samples have shape {given}; return shape {wanted}")
        values = np.ascontiguousarray(sample.values, np.float64)
        return (values.view(np.complex128) if self.is_complex else values).reshape(wanted)

    def _impossible(self, sample: Sample) -> tuple[int, str]:
        """Return how many draws break a rule of the distribution, and a message that says so.

        With no tolerance, it raises Problem for any such draw.
        """
        draws, family = self._as_drawn(sample), scipy_family(self.dist)
        words, distance = _RULES.get(family, _FINITE) if draws[0].size > 1 else _FINITE
        if hasattr(self.dist, "logpmf"):
            words = "whole counts that are possible and add up"
            distance = partial(supports.off_counts, log_chance=self.dist.logpmf)
        # No tolerance covers an infinite entry.
        is_finite = np.isfinite(draws).all()
        words, distance = (words, distance) if is_finite else _FINITE
        step = sample.precision.eps if sample.precision else 0
        # The cap keeps a coarse float type from excusing anything.
        outside = distance(draws) > min(_LEAST_ERROR + 4 * step * draws.shape[-1] ** 0.5, 0.5)
        message = (
            f"{outside.sum():,} of {len(draws):,} samples are outside the support of {family}, "
            f"whose draws have {words}, such as {draw_text(draws[outside.argmax()])}"
        )
        if outside.any() and not (self.tolerance and is_finite):
            raise Problem(message)
        return int(outside.sum()), message


def scipy_family(dist: object) -> str:
    return type(dist).__name__.removesuffix("_frozen").removesuffix("_gen")


def _draw(dist: Any, n: int, rng: np.random.Generator) -> Sample:
    """Return n draws, also from the distributions whose `rvs` is missing or unusual."""
    if scipy_family(dist) == "dirichlet_multinomial":
        drawn = rng.multinomial(int(dist.n), rng.dirichlet(dist.alpha, n))
    elif scipy_family(dist) == "random_correlation":
        drawn = np.array([dist.rvs(random_state=rng) for _ in range(n)])
    else:
        # With a size of 1, SciPy drops the first axis.
        drawn = dist.rvs(size=max(n, 2), random_state=rng)
    if scipy_family(dist) == "multivariate_normal" and not np.diag(dist.cov).all():
        # SciPy leaves rounding noise in a coordinate that has no variance.
        drawn = np.where(np.diag(dist.cov) == 0, dist.mean, drawn)
    rows = np.column_stack(drawn) if isinstance(drawn, tuple) else np.asarray(drawn)
    return read_sample(rows[:n], _ROWS, n, "draws of dist=")


def _without_noise(dist: Any, pair: Pair) -> Pair:
    """Return the pair with a Dirichlet's entries made 0 or 1 where they are within rounding of it.

    A sparse one has much of its mass there. Samplers that subtract from 1, as NumPy's
    does, lose those digits, and others keep them.
    """
    if scipy_family(dist) != "dirichlet":
        return pair
    noise = min(100 * pair.step, 0.01) / max(1.0, float(np.sum(dist.alpha)))
    first, second = (
        np.where(np.minimum(x, 1 - x) < noise, x.round(), x) for x in (pair.first, pair.second)
    )
    return pair._replace(first=first, second=second)


def _count_finding(headline: str, row: Row, *facts: str) -> Finding:
    return Finding(headline=headline, facts=list(facts), unit="samples", series=[row])


def _tail_finding(tail: TailExcess, names: tuple[str, ...]) -> Finding:
    column = f"Column {shown(names[tail.column])}" if names else f"Coordinate {tail.column}"
    beyond = f"{'above' if tail.upper else 'below'} {tail.value:.6g}"
    return _count_finding(
        f"{column} has too heavy a tail: {tail.observed:,} samples are "
        f"{beyond}, against at most {tail.reference:,} of as many correct ones.",
        count_row(beyond, tail.reference, tail.observed),
    )


def _copies_finding(copies: Copies) -> Finding:
    return _count_finding(
        f"The rows come in {copies.copies} copies, as when workers share one stream: "
        f"{copies.repeated:,} of {copies.distinct:,} different rows occur a multiple of "
        f"{copies.copies} times.",
        count_row("different rows", copies.distinct * copies.copies, copies.distinct),
    )
