"""The search for an event that is too much likelier in one of two samples.

Each event is tested on draws that did not choose it, or is one of a known number that the
draws could have chosen, so the p-value holds for the whole search.

- A half-line ends at a draw of the sample in which it is rarer. Its chance there is that of an
  order statistic, which has the same exact tail as a count.
- A single output is that of some draw of the sample in which it is likelier.
- A set of outputs, or of ranges, is chosen on half of the draws and tested on the other half.
"""

import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bisection import Floats
from ..compare.ties import Numbers
from ..compare.views import View
from .fixed_views import basis_size, fixed_view_count, fixed_views
from .one_event import event_pvalue, excess_power

Counts = NDArray[np.intp]
Relation = Literal["<", ">", "one of", "within"]

_SETS_SHARE = 0.1
# A set takes the cells whose excess is above so many standard errors.
_SET_SCORES = (0, 1, 2.5)
_RANGES = 48
_BEYOND_DOUBT = 1e-100


class Event(NamedTuple):
    """Outputs that came `more` times in sample `side`, and `fewer` in the other, in n draws."""

    side: int
    more: int
    fewer: int
    n: int
    # The event's p-value is multiplied by this, to pay for the search.
    cost: float
    relation: Relation
    # The cut, the outputs' codes, or a row of (from, below) for each range.
    values: NDArray[Any]
    # What the cut or the ranges apply to.
    view: View | None = None


def _cost(n: Floats | int, view_total: float) -> Any:
    """Each draw may end four half-lines in a view, and name two single outputs."""
    return (4 * view_total + 2) * n / (1 - _SETS_SHARE)


def search_power(
    effect: Floats, n: Floats, level: Floats, epsilon: float, delta: float, view_total: float
) -> Floats:
    """The least power against an excess of `effect` in one half-line or single output."""
    tested = n - basis_size(n, view_total)
    return excess_power(effect, tested, level / _cost(tested, view_total), epsilon, delta)


def _strongest(more: Counts, fewer: Counts, ratio: float) -> list[int]:
    """The largest excess for each order of size, since a rare event's count varies less."""
    excess, sizes = more - ratio * fewer, np.frexp(fewer)[1]
    best = np.zeros(64)
    np.maximum.at(best, sizes[excess > 0], excess[excess > 0])
    tied = np.flatnonzero((excess > 0) & (excess == np.maximum.accumulate(best)[sizes]))
    return list(tied[np.unique(excess[tied], return_index=True)[1]])


def _sets(halves: Counts, ratio: float) -> Iterator[tuple[int, int, int, Counts]]:
    """The side, the two counts and the cells of each set. `halves` is [sample, half, cell]."""
    for side in (0, 1):
        (more, tested_more), (fewer, tested_fewer) = halves[side], halves[1 - side]
        scores = (more - ratio * fewer) / np.sqrt(ratio * np.maximum(more + fewer, 1))
        for score in _SET_SCORES:
            cells = np.flatnonzero(scores > score)
            yield side, int(tested_more[cells].sum()), int(tested_fewer[cells].sum()), cells


def _output_events(codes: Counts, ratio: float, cost: float, set_cost: float) -> Iterator[Event]:
    n, size = codes.shape[1], int(codes.max()) + 1
    halves = np.array(
        [[np.bincount(half, minlength=size) for half in np.split(c, [n // 2])] for c in codes]
    )
    totals = halves.sum(axis=1)
    for side in (0, 1):
        more, fewer = totals[side], totals[1 - side]
        for at in _strongest(more, fewer, ratio):
            yield Event(side, int(more[at]), int(fewer[at]), n, cost, "one of", np.array([at]))
    for side, more, fewer, cells in _sets(halves, ratio):
        yield Event(side, more, fewer, n - n // 2, set_cost, "one of", cells)


def _half_lines(view: View, ratio: float, cost: float) -> Iterator[Event]:
    n = view.values.shape[1]
    ordered = [np.sort(sample[sample == sample]) for sample in view.values]
    for side in (0, 1):
        likelier, cuts = ordered[side], ordered[1 - side]
        ranks = np.arange(cuts.size)
        below, above = likelier.searchsorted(cuts), likelier.searchsorted(cuts[::-1], "right")
        sweeps: list[tuple[Relation, Counts, Numbers]] = [
            ("<", below, cuts),
            (">", likelier.size - above, cuts[::-1]),
        ]
        for relation, more, ends in sweeps:
            if cuts.size < n:
                # Outputs that are no number lie past every cut.
                more = np.append(more, likelier.size)
                ends = np.append(ends, np.inf if relation == "<" else -np.inf)
                ranks = np.arange(more.size)
            for at in _strongest(more, ranks, ratio):
                yield Event(side, int(more[at]), int(at), n, cost, relation, ends[[at]], view)


def _range_events(view: View, ratio: float, cost: float) -> Iterator[Event]:
    n = view.values.shape[1]
    parts = [np.sort(h[h == h]) for sample in view.values for h in np.split(sample, [n // 2])]
    choosing = np.sort(np.concatenate(parts[::2]))
    edges = np.unique(choosing[:: 1 + choosing.size // _RANGES])
    counts = [np.diff(part.searchsorted(edges), prepend=0, append=part.size) for part in parts]
    bounds = np.concatenate([[-np.inf], edges, [np.inf]])
    for side, more, fewer, cells in _sets(np.reshape(counts, (2, 2, -1)), ratio):
        chosen = np.isin(np.arange(edges.size + 1), cells)
        ranges = bounds[np.diff(chosen, prepend=False, append=False)].reshape(-1, 2)
        yield Event(side, more, fewer, n - n // 2, cost, "within", ranges, view)


def _shortlist(events: list[Event], ratio: float) -> list[Event]:
    """The strongest events of each cost, so that wide rows need no more memory or exact tests."""
    kept = []
    for cost in sorted({event.cost for event in events}):
        alike = [event for event in events if event.cost == cost]
        more, fewer = np.array([(event.more, event.fewer) for event in alike]).T
        kept += [alike[at] for at in _strongest(more, fewer, ratio)]
    return kept


def worst_event(
    codes: Counts, numbers: Numbers | None, epsilon: float, delta: float, rng: np.random.Generator
) -> tuple[float, Event | None]:
    """The p-value of the search, and the event that gives it.

    `codes` has shape (2, n), and numbers the distinct outputs from 0. `numbers` has shape
    (2, n), with NaN for an output that is no number, or (2, n, ...) for rows.
    """
    # Sorted outputs would make the two halves differ.
    n = codes.shape[1]
    samples, order = np.array([[0], [1]]), np.array([rng.permutation(n), rng.permutation(n)])
    width = 1 if numbers is None else numbers[0, 0].size
    view_total = fixed_view_count(width)
    basis = basis_size(n, view_total)
    ratio, cost = math.exp(epsilon), _cost(n - basis, view_total)
    set_cost = 2 * len(_SET_SCORES) * (view_total + 1) / _SETS_SHARE
    events = list(_output_events(codes[samples, order[:, basis:]], ratio, cost, set_cost))
    for view in () if numbers is None else fixed_views(numbers[samples, order]):
        events += [*_half_lines(view, ratio, cost), *_range_events(view, ratio, set_cost)]
        events = _shortlist(events, ratio)
    if not events:
        return 1.0, None
    # Among events that are beyond doubt, show one that all the draws tested, with a large excess.
    events.sort(key=lambda e: (-e.n, ratio * e.fewer - e.more))
    pvalues = [e.cost * event_pvalue(e.more, e.fewer, e.n, epsilon, delta) for e in events]
    return min(1.0, *pvalues), events[int(np.maximum(pvalues, _BEYOND_DOUBT).argmin())]
