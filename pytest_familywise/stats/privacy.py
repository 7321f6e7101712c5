"""The search for an event that is likelier in one of two samples than privacy allows.

The claim is that P(A) <= e^epsilon Q(A) + delta for every event A (Dwork and Roth, 2014). An
event's two counts each have an exact binomial tail, given the true P and Q. Fisher's method joins
the two, and the p-value is the largest over all P and Q that the claim allows.

Each event is tested on draws that did not choose it, or is one of a known number that the
draws could have chosen, so the p-value holds for the whole search.

- A half-line ends at a draw of the sample in which it is rarer. Its chance there is that of an
  order statistic, which has the same exact tail as a count.
- A single output is that of some draw of the sample in which it is likelier.
- A set of outputs, or of ranges, is chosen on half of the draws and tested on the other half.
- Leading rows define the views of rows, and only the rest are tested.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .bisection import Bools, Floats, crossing
from .compare.ties import Numbers
from .compare.views import View, view_count, views

Size = TypeVar("Size", int, Floats)
Counts = NDArray[np.intp]
Relation = Literal["<", ">", "one of", "within"]

_SETS_SHARE = 0.1
# A set takes the cells whose excess is above so many standard errors.
_SET_SCORES = (0, 1, 2.5)
_RANGES = 48
_CONCLUSIVE = 1e-100
# Between two points of this grid each tail is bounded by its larger end.
_GRID = np.linspace(0, 1, 129)


class Event(NamedTuple):
    """Outputs that came `more` times in sample `side`, and `fewer` in the other, in n draws."""

    side: int
    more: int
    fewer: int
    n: int
    # Bonferroni's factor for the search: the event's p-value is multiplied by this.
    factor: float
    relation: Relation
    # The cut, the outputs' codes, or a row of (from, below) for each range.
    values: NDArray[Any]
    # What the cut or the ranges apply to.
    view: View | None = None


def event_pvalue(more: int, fewer: int, n: int, epsilon: float, delta: float) -> float:
    """Return the p-value of an event seen `more` times in n draws from P, and `fewer` from Q.

    >>> event_pvalue(270, 100, 1000, epsilon=1, delta=0)
    1.0
    >>> event_pvalue(600, 100, 1000, epsilon=1, delta=0) < 1e-9
    True
    """
    # One draw is left out, since it may have suggested the event.
    more, ratio = more - 1, math.exp(epsilon)
    lowest, highest = ratio * fewer / n + delta, more / n
    if highest <= lowest:
        return 1.0
    p = np.concatenate([[delta], lowest + (highest - lowest) * _GRID, [1]])
    so_many = special.betainc(more, n - more + 1, p[1:])
    so_few = special.betainc(n - fewer, fewer + 1, 1 - (p[:-1] - delta) / ratio)
    product = float(np.max(so_many * so_few))
    return product - float(special.xlogy(product, product))


def least_epsilon(more: int, fewer: int, n: int, delta: float, level: float) -> float:
    """Return a lower confidence bound: every smaller epsilon is rejected at `level`."""

    def rejected(epsilon: Floats) -> Bools:
        return np.array([event_pvalue(more, fewer, n, epsilon[0], delta)]) <= level

    return float(crossing(rejected, np.array([math.log(n)]), np.zeros(1), steps=20)[0])


def _largest_variance(ratio: float, delta: float) -> float:
    """Return the largest variance of one draw's part in P(A) - ratio Q(A), on the bound or past."""
    scaled = min((1 + ratio - 2 * delta) / 4, 1 - delta)
    return (scaled + delta) * (1 - scaled - delta) + scaled * (ratio - scaled)


def excess_power(effect: Floats, n: Floats, level: Floats, epsilon: float, delta: float) -> Floats:
    """Return the least power of `event_pvalue` over events with an excess probability of `effect`.

    It is a lower bound from 0.5 up, and an estimate below.
    """
    ratio = math.exp(epsilon)
    critical = -special.ndtri(np.exp(-special.gammainccinv(2, level)))
    # Counts are whole, which can lose one of each.
    seen = effect - (2 + ratio) / n
    return np.asarray(special.ndtr(seen * np.sqrt(n / _largest_variance(ratio, delta)) - critical))


def basis_size(n: Size, view_total: float) -> Size:
    """Return how many of n rows define the views."""
    return n // 10 if view_total > 1 else 0 * n


def fixed_view_count(width: int) -> int:
    return view_count(width) + (width > 1)


def _fixed_views(samples: Numbers, names: Sequence[str]) -> Iterator[View]:
    """Yield the views of an array (2, n, ...), with values of shape (2, n - basis_size)."""
    width = samples[0, 0].size
    basis = basis_size(samples.shape[1], fixed_view_count(width))
    if width == 1:
        yield View("the output", "", samples.reshape(2, -1))
    elif basis:
        alternating = samples.swapaxes(0, 1).reshape(-1, *samples.shape[2:])
        for view in views(alternating, basis=2 * basis, names=names or None):
            yield view._replace(values=view.values[2 * basis :].reshape(-1, 2).T)
        yield _shift_view(samples, basis)


def _shift_view(rows: Numbers, basis: int) -> View:
    """Return the sum of the ranks of the coordinates that moved, whose privacy losses add up."""
    total = np.zeros((2, rows.shape[1]))
    for column in np.moveaxis(rows.reshape(*total.shape, -1), 2, 0):
        defining = np.sort(column[:, :basis], axis=None)
        ranks = defining.searchsorted(column) + defining.searchsorted(column, "right")
        shift = np.subtract(*ranks[:, :basis].mean(axis=1))
        if abs(shift) > 2 * ranks[:, :basis].std() * math.sqrt(2 / basis):
            total += shift * ranks / (4 * basis) ** 2
    formula = "the sum of their ranks, each weighted by how far the inputs move it"
    return View("the coordinates that differ, together", formula, total[:, basis:])


def _search_factor(n: Floats | int, view_total: float) -> Any:
    """Return Bonferroni's factor: a draw may end four half-lines a view, and name two outputs."""
    return (4 * view_total + 2) * n / (1 - _SETS_SHARE)


def search_power(
    effect: Floats, n: Floats, level: Floats, epsilon: float, delta: float, view_total: float
) -> Floats:
    """Return the least power against an excess of `effect` in one half-line or single output."""
    tested = n - basis_size(n, view_total)
    return excess_power(effect, tested, level / _search_factor(tested, view_total), epsilon, delta)


def _strongest(more: Counts, fewer: Counts, ratio: float) -> list[int]:
    """Return the largest excess for each order of size, since a rare event's count varies less."""
    excess, sizes = more - ratio * fewer, np.frexp(fewer)[1]
    best = np.zeros(64)
    np.maximum.at(best, sizes[excess > 0], excess[excess > 0])
    tied = np.flatnonzero((excess > 0) & (excess == np.maximum.accumulate(best)[sizes]))
    return list(tied[np.unique(excess[tied], return_index=True)[1]])


def _sets(halves: Counts, ratio: float) -> Iterator[tuple[int, int, int, Counts]]:
    """Yield each set's side, two counts and cells. `halves` is [sample, half, cell]."""
    for side in (0, 1):
        (more, tested_more), (fewer, tested_fewer) = halves[side], halves[1 - side]
        scores = (more - ratio * fewer) / np.sqrt(ratio * np.maximum(more + fewer, 1))
        for score in _SET_SCORES:
            cells = np.flatnonzero(scores > score)
            yield side, int(tested_more[cells].sum()), int(tested_fewer[cells].sum()), cells


def _output_events(
    codes: Counts, ratio: float, factor: float, set_factor: float
) -> Iterator[Event]:
    n, size = codes.shape[1], int(codes.max()) + 1
    halves = np.array(
        [[np.bincount(half, minlength=size) for half in np.split(c, [n // 2])] for c in codes]
    )
    totals = halves.sum(axis=1)
    for side in (0, 1):
        more, fewer = totals[side], totals[1 - side]
        for at in _strongest(more, fewer, ratio):
            yield Event(side, int(more[at]), int(fewer[at]), n, factor, "one of", np.array([at]))
    for side, more, fewer, cells in _sets(halves, ratio):
        yield Event(side, more, fewer, n - n // 2, set_factor, "one of", cells)


def _half_lines(view: View, ratio: float, factor: float) -> Iterator[Event]:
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
                yield Event(side, int(more[at]), int(at), n, factor, relation, ends[[at]], view)


def _range_events(view: View, ratio: float, factor: float) -> Iterator[Event]:
    n = view.values.shape[1]
    parts = [np.sort(h[h == h]) for sample in view.values for h in np.split(sample, [n // 2])]
    choosing = np.sort(np.concatenate(parts[::2]))
    edges = np.unique(choosing[:: 1 + choosing.size // _RANGES])
    counts = [np.diff(part.searchsorted(edges), prepend=0, append=part.size) for part in parts]
    bounds = np.concatenate([[-np.inf], edges, [np.inf]])
    for side, more, fewer, cells in _sets(np.reshape(counts, (2, 2, -1)), ratio):
        chosen = np.isin(np.arange(edges.size + 1), cells)
        ranges = bounds[np.diff(chosen, prepend=False, append=False)].reshape(-1, 2)
        yield Event(side, more, fewer, n - n // 2, factor, "within", ranges, view)


def _shortlist(events: list[Event], ratio: float) -> list[Event]:
    """Return the strongest events of each factor, so that wide rows need no more exact tests."""
    kept = []
    for factor in sorted({event.factor for event in events}):
        alike = [event for event in events if event.factor == factor]
        more, fewer = np.array([(event.more, event.fewer) for event in alike]).T
        kept += [alike[at] for at in _strongest(more, fewer, ratio)]
    return kept


def worst_event(
    codes: Counts,
    numbers: Numbers | None,
    epsilon: float,
    delta: float,
    rng: np.random.Generator,
    names: Sequence[str] = (),
) -> tuple[float, Event | None]:
    """Return the p-value of the search, and the event that gives it.

    `codes` has shape (2, n), and numbers the distinct outputs from 0. `numbers` has shape
    (2, n), with NaN for an output that is no number, or (2, n, ...) for rows.
    """
    # Sorted outputs would make the two halves differ.
    n = codes.shape[1]
    samples, order = np.array([[0], [1]]), np.array([rng.permutation(n), rng.permutation(n)])
    width = 1 if numbers is None else numbers[0, 0].size
    view_total = fixed_view_count(width)
    basis = basis_size(n, view_total)
    ratio, factor = math.exp(epsilon), _search_factor(n - basis, view_total)
    set_factor = 2 * len(_SET_SCORES) * (view_total + 1) / _SETS_SHARE
    events = list(_output_events(codes[samples, order[:, basis:]], ratio, factor, set_factor))
    for view in () if numbers is None else _fixed_views(numbers[samples, order], names):
        events += [*_half_lines(view, ratio, factor), *_range_events(view, ratio, set_factor)]
        events = _shortlist(events, ratio)
    if not events:
        return 1.0, None
    # Among events that are conclusive, show one that all the draws tested, with a large excess.
    events.sort(key=lambda e: (-e.n, ratio * e.fewer - e.more))
    pvalues = [e.factor * event_pvalue(e.more, e.fewer, e.n, epsilon, delta) for e in events]
    return min(1.0, *pvalues), events[int(np.maximum(pvalues, _CONCLUSIVE).argmin())]
