"""The p-value of one column: the main test, and the guards against what it cannot see."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...errors import Problem
from ...stats.fit import copies, fit, pearson, rounding, tails
from ...stats.fit.laws import Continuous, Law, Table
from ...stats.fit.ordered import Ordered
from ..look import Look
from ..result import Result
from . import findings
from .cdf import PlainCdf
from .methods import MAIN_SHARE, Method
from .reading import COARSE, check_infinities, ordered

_FINER = "draw a wider float type, or samples nearer to 0"
_WEAKER = f"has less power than planned, since {COARSE}; {_FINER}"
# The shares of the effect that may be hidden without a warning: typically, and anywhere.
_TYPICAL_LOSS, _WORST_LOSS = 0.1, 0.2


def measure_column(column: Any, method: Method, text: str, look: Look) -> Result:
    """Raises Problem if the samples are impossible, or too coarse to show anything."""
    samples = ordered(column, method.law, text)
    law = method.law.around(samples) if isinstance(method.law, PlainCdf) else method.law
    check_infinities(samples, law, text)
    if method.cells:
        main = _measure_cells(law, samples, method.cells)
    else:
        main = _measure_gap(law, samples, text, look.effect or 1)
    guards = list(_guards(law, samples))
    guard = min(guards, key=lambda guard: guard.smallest)
    guarded = guard.smallest * len(guards) / (1 - MAIN_SHARE)
    if guarded < main.smallest / MAIN_SHARE:
        return main._replace(smallest=guarded, explain=guard.explain)
    return main._replace(smallest=main.smallest / MAIN_SHARE)


def _measure_gap(law: Law, samples: Ordered, text: str, effect: float) -> Result:
    gap = fit.largest_sample_gap(law, samples)
    if np.isnan(gap.size):
        raise Problem(f"the CDF of {text} is NaN at {gap.at!r}; check its parameters")
    hidden = rounding.hidden_gap(law, samples, effect)
    if hidden.typical >= effect:
        raise Problem(f"{COARSE}, so the test cannot see its effect; {_FINER}")
    warnings = []
    if hidden.typical > _TYPICAL_LOSS * effect or hidden.worst > _WORST_LOSS * effect:
        warnings.append(_WEAKER)
    if law.lumped > _WORST_LOSS * effect:
        warnings.append(
            f"cannot see a fault in the furthest {law.lumped:.2%} of the mass, since SciPy has no "
            f"CDF formula for {text}; give one as cdf=, or test a lighter tail"
        )
    explain = partial(findings.of_gap, law, samples, gap)
    return Result(fit.ks_pvalue(gap.size, samples.size), explain, blind_spots=tuple(warnings))


def _measure_cells(law: Law, samples: Ordered, cells: pearson.Cells) -> Result:
    counts = fit.count_cells(law, cells.edges, samples)
    if (lost := 1 - counts.edges.size / cells.edges.size if cells.edges.size else 0) == 1:
        raise Problem(f"{COARSE}, so the test cannot see its effect; {_FINER}")
    return Result(
        pearson.pearson_pvalue(counts.observed, cells._replace(masses=counts.masses)),
        partial(findings.of_cells, law, counts),
        blind_spots=(_WEAKER,) if lost > _TYPICAL_LOSS else (),
    )


def _guards(law: Law, samples: Ordered) -> Iterator[Result]:
    if outcomes := fit.count_outcomes(law, samples):
        group = tails.rare_outcomes(outcomes.counts, outcomes.masses, samples.size)
        yield Result(group.pvalue, partial(findings.of_rare, law, samples, outcomes, group))
        one = tails.largest_surplus(outcomes.counts, outcomes.masses, samples.size)
        yield Result(one.pvalue, partial(findings.of_surplus, law, samples, outcomes, one))
    if outcomes and isinstance(law, Table):
        tally = copies.tally_counts(outcomes.counts)
    else:
        tally = copies.tally_samples(samples.values)
        # On a continuous law the guard makes a wider allowance for rounding by itself.
        seen = law if isinstance(law, Continuous) else rounding.Rounded(law, samples.precision)
        tail = tails.heaviest_tail(seen, samples.values, samples.precision.eps)
        yield Result(tail.pvalue, partial(findings.of_tail, law, samples, tail))
    repeated = copies.repeated_streams(tally)
    pvalue = (
        1.0 if repeated.pvalue < 1 and copies.are_evenly_spread(law, samples) else repeated.pvalue
    )
    yield Result(pvalue, partial(findings.of_copies, law, samples, repeated))
