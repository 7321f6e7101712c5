"""`test="conditional"`: each draw follows a law of its own, which may depend on earlier draws.

The method is the randomized probability integral transform. Under its own law a draw has an
interval of CDF values, and we take a random point in it. On correct code those points are
independent and uniform, however each law depends on the past (Rosenblatt, 1952). So the tests of
`dist=` apply to them unchanged.

Each draw gives two points, for two orders of its law's outcomes. One runs from the least likely to
the likeliest, along which temperature and truncation move mass. The other is by position or value.
"""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import special

from ..contract.arguments import Argument, Arguments
from ..contract.finding import Finding, Row
from ..contract.kind import DEFAULT_GAP, Description
from ..contract.look import Look
from ..contract.result import Result, Shortfall, least_by_share
from ..contract.samples import SampleKind
from ..data.laws import Distribution
from ..data.sample import Sample
from ..data.steps import Step, count_draws, read_step
from ..errors import Problem, TooFew, shown
from ..stats.bisection import Floats
from ..stats.fit import tails
from ..stats.fit.intervals import RARE
from ..stats.fit.laws import Continuous
from ..stats.order.dependence import serial_dependence
from ..stats.quiet import quiet
from .dist.kind import Dist
from .dist.marker import FitClaim

# The shares of the level: for the tests of `dist=`, thin tails, boundary tokens, and the order.
_FIT_SHARE = 0.89
_SHARES = _FIT_SHARE, 0.05, 0.05, 0.01
# Sums in float32 move a point by less than this.
_SUM_ERROR = 1e-5
_UNIFORM = Continuous(lambda u: u, 0, 1, lambda q: q, error=_SUM_ERROR)
# The shares of a law, counted from either end, that the guard on thin tails and findings look at.
_TAILS = RARE / 2.0 ** np.arange(0, 16, 0.5)
_CUTS = np.concatenate([_TAILS, np.arange(2, 11) / 20])
_CHART_EDGES = np.array([0, 0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1])
# A tail that expects so many draws is empty by chance once in 500 million times.
_SURELY_DRAWN = 20
_MOST_EMPTY = 10_000
_WANTED = "return (draws, law), or an iterable of such pairs"


@dataclass(frozen=True)
class Conditional(SampleKind):
    """Draws against one law each."""

    name = "conditional"
    arguments = (Argument("tolerance"),)
    effect_noun = "a CDF gap"
    largest_effect = 1
    needs_n = False

    tolerance: float
    # The Cohen's w by which the laws' float type may round them, as far as a call has shown.
    rounding: float = 0.0

    @classmethod
    def default_effect(cls, arguments: Arguments) -> float:
        return DEFAULT_GAP

    @classmethod
    def read(cls, arguments: Arguments) -> "Conditional":
        if "chains" in arguments:
            raise Problem('chains= does not go with test="conditional"; each step has its own law')
        kind = cls(arguments.tolerance())
        kind._fit.check_allowance(None)
        return kind

    @cached_property
    def _fit(self) -> Dist:
        laws = Distribution((), "their laws", rounding=self.rounding)
        return Dist.by_ks(FitClaim(laws, self.tolerance, dim=2))

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return self._fit.size(effect, _FIT_SHARE * level, power)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return self._fit.power(effect, n, _FIT_SHARE * level)

    def describe(self) -> Description:
        given = {"tolerance": self.tolerance} if self.tolerance else {}
        return Description(self.name, {"test": self.name, **given}, "each draw against its own law")

    def nothing_returned(self, n: int | None) -> str:
        return f"the test returned None; {_WANTED}"

    @classmethod
    def drawn(cls, returned: Any) -> int:
        if not isinstance(returned, Sized):
            raise Problem("the batches can be read only once; give them as a list")
        if count := sum(count_draws(draws) for draws, _ in map(_pair, _batches(returned))):
            return count
        raise Problem("the batches hold no draws")

    def judge(self, returned: Any, look: Look) -> Result:
        steps = self._read_steps(returned, look)
        # How long a stream's last batch is may depend on the draws, so it must not count.
        used = slice(None if isinstance(returned, Sized) else look.n)
        points = np.concatenate([step.points for step in steps])[used]
        rarest = np.concatenate([step.rarest for step in steps])[used]
        kind = replace(self, rounding=max(self.rounding, *(step.rounding for step in steps)))
        kind._fit.check_allowance(look.effect)
        with quiet():
            samples = Sample(points), Sample(rarest)
            result = kind.test(samples, look._replace(level=self.share * look.level))
        result = result._replace(smallest=min(1.0, result.pvalue / self.share))
        rounded = Shortfall("its laws are rounded to a short float type", kind)
        return result if kind == self else result._replace(shortfalls=(*result.shortfalls, rounded))

    def _read_steps(self, returned: Any, look: Look) -> list[Step]:
        """Return the points of each batch, which is then let go. Raises Problem."""
        steps, count, last, rng = [], 0, 0, look.own_rng()
        # This runs the user's generator, whose errors and warnings are the test's own.
        for number, batch in enumerate(_batches(returned)):
            where = None if batch is returned else number
            with quiet():
                step = read_step(*_pair(batch), where, not self.tolerance, rng)
            if step:
                steps.append(step)
                count, last = count + len(step.points), number
            elif number - last > _MOST_EMPTY:
                raise Problem(f"the test gave {_MOST_EMPTY:,} batches in a row with no draws")
            if look.n and count >= look.n and not isinstance(returned, Sized):
                break
        if count < (look.n or 1):
            raise TooFew(
                f"the test gave {count:,} draws, but needs {look.n:,}; take n and draw that many, "
                "or return a generator that never ends"
            )
        return steps

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        """Return the p-value of the two arrays that a `Step` holds."""
        points, rarest = (sample.values for sample in samples)
        n, explain = len(points), partial(self._finding, points, bool(rarest.any()))
        fit = self._fit.test_against(samples[0], [_UNIFORM], look)._replace(explain=explain)
        # Exact points let us test for too few in a tail too, which `dist=` cannot.
        least = _TAILS - self.tolerance - self.rounding * np.sqrt(_TAILS) - _SUM_ERROR
        thin = tails.at_least(n - _counts_within(points, _TAILS), n, 1 - least)
        boundary = order = Result(1.0)
        # A tolerance may excuse a boundary token, and within it the points need not be independent.
        if not self.tolerance:
            boundary = _boundary_result(points[:, 0], rarest, self.rounding)
            order = _order_result(points)
        results = fit, Result(min(1.0, thin.size * thin.min()), explain), boundary, order
        return least_by_share(zip(_SHARES, results, strict=True))

    def _finding(self, points: Floats, has_labels: bool) -> Finding:
        """Return the share of the laws, from either end of either order, that is furthest off."""
        n, counts = len(points), _counts_within(points, _CUTS)
        allowed = np.clip(counts, n * (_CUTS - self.tolerance), n * (_CUTS + self.tolerance))
        deviances = special.kl_div(counts, allowed) + special.kl_div(n - counts, n - allowed)
        end, order, cut = np.unravel_index(deviances.argmax(), counts.shape)
        seen, due = int(counts[end, order, cut]), n * _CUTS[cut]
        sides = [("least likely", "likeliest"), ("first", "last")]
        if not has_labels:
            sides = [("outermost", "most central"), ("lowest", "highest")]
        if order:
            fault = f"favours the {sides[1][end if seen > due else 1 - end]} outcomes of its laws"
        else:
            fault = "is too peaked" if (seen > due) == end else "is too flat"
        if not seen and (order or not end):
            fault = "never draws from a tail"
        headline = (
            f"The sampler {fault}: {seen:,} of {n:,} draws are among the {sides[order][end]} "
            f"outcomes that hold {100 * _CUTS[cut]:.2g}% of their law; {due:,.1f} are expected."
        )
        observed = np.histogram(points[:, order], _CHART_EDGES)[0]
        expected = n * np.diff(_CHART_EDGES)
        bands = zip(100 * _CHART_EDGES, 100 * _CHART_EDGES[1:], observed, expected, strict=False)
        series: list[Row] = [
            (f"{a:g}% to {b:g}%", int(x), m, max(m, 1) ** 0.5) for a, b, x, m in bands
        ]
        start, stop = sides[order]
        facts = [f"The chart runs through each law from its {start} outcomes to its {stop}."]
        empty = _CUTS[counts[0, 0] == 0].max(initial=0)
        if seen and n * empty > _SURELY_DRAWN:
            facts.insert(0, f"The {sides[0][0]} {100 * empty:.2g}% of the laws is never drawn.")
        return Finding(headline=headline, facts=facts, unit="samples", series=series)


def _batches(returned: Any) -> Iterable[Any]:
    if isinstance(returned, tuple) and len(returned) == 2:
        return [returned]
    if not isinstance(returned, Iterable) or isinstance(returned, Mapping):
        raise Problem(f"the test gave {shown(returned)}; {_WANTED}")
    return returned


def _pair(batch: Any) -> tuple[Any, Any]:
    if not (isinstance(batch, tuple) and len(batch) == 2):
        raise Problem(f"the test gave {shown(batch)} as a batch; {_WANTED}, each a tuple")
    return batch


def _counts_within(points: Floats, shares: Floats) -> Floats:
    """Return how many points are within each share of an end, with the axes (end, order, share)."""
    ends = np.sort([points.T, 1 - points.T])
    return np.array([[row.searchsorted(shares, "right") for row in end] for end in ends], float)


def _boundary_result(points: Floats, rarest: Floats, rounding: float) -> Result:
    """Test for too few draws of each law's least likely outcome, which truncation may lose.

    Its probability differs from law to law, so no one tail of the points would show that well.
    """
    # A certain outcome is no evidence, and would only pay for the allowance for rounding.
    is_rare = rarest < 0.5
    seen, due = int(np.sum(points[is_rare] < rarest[is_rare])), float(rarest[is_rare].sum())
    headline = (
        f"The sampler {'too seldom' if seen else 'never'} draws the least likely outcome that "
        f"its law allows: {seen:,} of {len(points):,} draws are that one; {due:,.1f} are expected."
    )
    finding = Finding(headline=headline, facts=[], unit="samples", series=[])
    chances = rarest[is_rare] * (1 - 2 * rounding)
    return Result(tails.too_few_events(seen, chances), lambda: finding)


def _order_result(points: Floats) -> Result:
    found = serial_dependence(list(points.T))
    headline = (
        f"The draws are not independent given their laws: each tends to fall in the same part of "
        f"its law as the draw {found.lag:,} before it."
    )
    finding = Finding(headline=headline, facts=[], unit="samples", series=[])
    return Result(found.pvalue, lambda: finding)
