"""`test="invariant"`: a Markov kernel keeps the distribution that its states came from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..contract.comparison import Comparison, halves, unseen_labels
from ..contract.look import Look
from ..contract.result import Result, Shortfall
from ..data.pairs import Pair, as_labels, of_one_size, paired, refuse_copies
from ..data.sample import Sample
from ..errors import Problem, shown
from ..stats.precision import FLOAT32

# A round trip, as to a log scale and back, may change a state by this many float steps. They are
# float32's at least, since the kernel may work in that type.
_ROUNDING_STEPS = 16
# But a change of this many standard deviations is a move, however large the floats' steps.
_CLEAR_MOVE = 0.03
_LISTED = 4
# However two samples of n depend on each other, the shares of some label or the CDFs differ by d
# with a chance of at most this many times 2 exp(-n d^2 / 2). docs/methods/comparing.md says why.
_COUNTS_COST = 18


@dataclass(frozen=True)
class Invariant(Comparison):
    """Half of the states before against the other half after, which is independent of it."""

    name = "invariant"
    nouns = ("states before", "states after")
    wanted = "before, after"
    sample_names = ("before", "after")
    rows_needed = 2

    @property
    def subject(self) -> str:
        return "the states after the kernel against those before"

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        before, after = samples
        rng = look.own_rng()
        if not (before.is_ordered and after.is_ordered):
            before, after = of_one_size(before, after, rng)
            return self._test_counts(before, after, look)
        pair, n = paired(before, after, self.nouns[1]), min(before.size, after.size)
        moves = _moves(pair._replace(first=pair.first[:n], second=pair.second[:n]))
        one, other = halves(n, rng)
        first = _with_extra(pair.first, one, n, rng)
        second = _with_extra(pair.second, other, n, rng)
        found = self.compare(pair._replace(first=first, second=second), look)
        moved = float(moves.any(axis=1).mean())
        remark = f"{100 * moved:.3g}% of the states moved"
        if look.effect and moved < look.effect:
            too_few = f"the test cannot show {self.aim(look.effect)}, since only {remark}"
            shortfall = Shortfall(f"{too_few}; take more steps")
            found = found._replace(shortfalls=(*found.shortfalls, shortfall))
        still = np.flatnonzero(~moves.any(axis=0)).tolist()
        if still:
            listed = [shown(pair.names[at]) if pair.names else str(at) for at in still[:_LISTED]]
            noun = "column" if pair.names else "coordinate"
            plural, more = "s" if len(still) > 1 else "", ", ..." if len(still) > _LISTED else ""
            remark += f", but never in {noun}{plural} {', '.join(listed)}{more}"
        return found._replace(remark=remark)

    def _test_counts(self, before: Sample, after: Sample, look: Look) -> Result:
        """Compare all the states, since counts do not say which of them became which."""
        pair = as_labels(before.as_labels(whole_rows=True), after.as_labels(whole_rows=True))
        refuse_copies(pair, before, after)
        assert pair.labels
        outcomes, first, second = pair.counts()
        excess = first - second
        by_rank = np.bincount(pair.labels.ranks[outcomes], excess)
        surplus, gap = np.abs(excess).max(), np.abs(by_rank.cumsum()).max()
        found = (
            self.compare_order(pair)
            if gap > surplus
            else self.compare_shares(pair, outcomes, first, second)
        )
        pvalue = 2 * _COUNTS_COST * math.exp(-(float(max(surplus, gap)) ** 2) / (2 * before.size))
        larger = self.revised(_COUNTS_COST, "it returned counts, which need more states")
        return Result(
            min(1.0, pvalue),
            found.explain,
            shortfalls=larger + unseen_labels(pair, look),
            remark="counts do not show how many states moved",
        )


def _with_extra(
    states: NDArray[np.generic], half: NDArray[np.int64], n: int, rng: np.random.Generator
) -> NDArray[np.generic]:
    """Return the states of one half. Those past the first n, which have no partner, join in."""
    extra = np.flatnonzero(rng.random(len(states) - n) < 0.5) + n
    return states[rng.permutation(np.append(half, extra))[: half.size] if extra.size else half]


def _moves(pair: Pair) -> NDArray[np.bool_]:
    """Return whether each coordinate of each state changed by more than rounding.

    Raises Problem if none did, or if a state became infinite.
    """
    n = len(pair.first)
    before, after = pair.first.reshape(n, -1), pair.second.reshape(n, -1)
    moves: NDArray[np.bool_] = before != after
    if pair.step:
        finite, lost = np.isfinite(before), np.isinf(after).any(axis=1).sum()
        if lost and finite.all():
            raise Problem(f"the kernel made {lost:,} of the {n:,} finite states infinite")
        values = np.where(finite, before, 0).astype(np.float64)
        size = np.maximum(np.abs(values), np.median(np.abs(values), axis=0))
        noise = _ROUNDING_STEPS * max(pair.step, FLOAT32.eps) * size
        moves &= np.abs(after - before) > np.fmin(noise, _CLEAR_MOVE * values.std(axis=0))
    if not moves.any():
        raise Problem(
            f"none of the {n:,} states moved by more than rounding, and a kernel that never moves "
            "keeps every target; if yours changes `before` in place, give it a copy"
        )
    return moves
