"""The guards on copies, tails and rare outcomes, which run beside either main test."""

from functools import partial

import numpy as np

from ...contract.result import Result, least_by_share
from ...data.labels import REAL
from ...stats.fit import copies, tails
from ...stats.fit.intervals import Intervals, Ordered
from ...stats.fit.laws import MOST_ATOMS, Law
from . import findings
from .marker import FitClaim

# Beside chi-square, whose effect weighs each outcome, the guards look at up to this many.
_MOST_OUTCOMES = 2**18


def run_guards(intervals: Intervals, claim: FitClaim, beside_ks: bool) -> Result:
    """Return the result of the guards that the claim's tolerance leaves valid."""
    law, samples, tolerance = intervals.law, intervals.samples, claim.tolerance
    guards = [_copies_guard(law, samples)]
    if tolerance and not beside_ks:
        # Cohen's w sets no limit on how the mass moves within a cell.
        return guards[0]
    if not law.outcomes:
        tail = tails.heaviest_tail(intervals.loose)
        guards.append(Result(tail.pvalue, partial(findings.of_tail, law, samples, tail)))
    outcomes = tails.count_outcomes(law, samples, MOST_ATOMS if beside_ks else _MOST_OUTCOMES)
    if outcomes and not tolerance:
        guards += _outcome_guards(law, samples, outcomes, claim.dist.rounding)
    elif outcomes and (law.has_labels or claim.dist.entries):
        pvalue = tails.moved_mass(outcomes.counts, outcomes.masses, samples.size, intervals.slack)
        guards.append(Result(pvalue, partial(findings.of_moved, law, samples, outcomes, tolerance)))
    return least_by_share((1 / len(guards), guard) for guard in guards)


def _outcome_guards(
    law: Law, samples: Ordered, outcomes: tails.OutcomeCounts, rounding: float
) -> list[Result]:
    """Return the results of the guards on the counts of rare outcomes."""
    counted = outcomes.counts, outcomes.masses, samples.size
    groups = [
        (tails.rare_outcomes(*counted, rounding), "least likely"),
        (tails.largest_surplus(*counted, rounding), "least likely"),
    ]
    if law.outcomes and all(issubclass(each, REAL) for each in set(map(type, law.outcomes))):
        # An index that is too short, or off by one, loses the outcomes at an end of a list.
        numbers = np.array(law.outcomes)
        groups.append((tails.rare_outcomes(*counted, rounding, numbers), "first"))
        groups.append((tails.rare_outcomes(*counted, rounding, -1.0 * numbers), "last"))
    uneven, shown_on = tails.uneven_outcomes(*counted), (law, samples, outcomes)
    return [
        *(Result(each.pvalue, partial(findings.of_rare, *shown_on, each, s)) for each, s in groups),
        Result(uneven.pvalue, partial(findings.of_uneven, *shown_on, uneven)),
    ]


def _copies_guard(law: Law, samples: Ordered) -> Result:
    if samples.ends is None:
        tally = copies.tally_samples(samples.values)
    else:
        tally = copies.tally_counts(np.diff(samples.ends, prepend=0))
    found = copies.repeated_streams(tally)
    if found.pvalue < 1 and copies.are_evenly_spread(law, samples):
        return Result(1.0)
    return Result(found.pvalue, partial(findings.of_copies, law, samples, found))
