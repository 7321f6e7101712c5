"""`test="invariant"`: a Markov kernel keeps the distribution that its states came from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import Problem
from .compare.kind import Comparison, PairKind
from .compare.labels import read_labels
from .compare.pairs import Pair, aligned, holds_labels, read_rows, split_pair
from .look import Look
from .result import Result

# A round trip, as to a log scale and back, may change a state by this many float steps. They are
# float32's at least, since the kernel may work in that type.
_ROUNDING_STEPS = 16
_FINEST_STEP = float(np.finfo(np.float32).eps)
# But a change of this many standard deviations is a move, however large the floats' steps.
_CLEAR_MOVE = 0.03
_LISTED = 4


@dataclass(frozen=True)
class Invariant(PairKind, Comparison):
    """Half of the states before against the other half after, which is independent of it."""

    name = "invariant"
    sample_names = ("before", "after")
    wanted = "before, after"
    nouns = ("states before", "states after")
    rows_needed = 2

    @property
    def subject(self) -> str:
        return "the states after the kernel against those before"

    def measure(self, returned: Any, look: Look) -> Result:
        assert look.n
        states = split_pair(returned, self.wanted)
        one, other = self.halves(look.n, look.own_rng())
        if any(map(holds_labels, states, self.nouns)):
            labels = read_labels(states, look.n, self.nouns, exact=False)
            before, after = labels.codes
            moves = _moves(Pair(before, after))
            halves = np.array([before[one], after[other]])
            found = self.compare_labels(labels._replace(codes=halves), look)
        else:
            start, end = map(read_rows, states, (look.n, look.n), self.nouns)
            pair = aligned(start, end, self.nouns[1])
            moves = _moves(pair)
            found = self.compare(
                pair._replace(first=pair.first[one], second=pair.second[other]), look
            )
        moved = float(moves.any(axis=1).mean())
        share = f"{100 * moved:.3g}% of the states moved"
        warning = f"cannot show {self.aim(look.effect or 0)}, since only {share}; take more steps"
        warnings = found.blind_spots + (warning,) * (moved < (look.effect or 0))
        if still := np.flatnonzero(~moves.any(axis=0)).tolist():
            listed = ", ".join(map(str, still[:_LISTED])) + ", ..." * (len(still) > _LISTED)
            share += f", but never in coordinate{'s' * (len(still) > 1)} {listed}"
        return found._replace(remark=share, blind_spots=warnings)


def _moves(pair: Pair) -> NDArray[np.bool_]:
    """Whether each coordinate of each state changed by more than rounding. Raises Problem."""
    n = len(pair.first)
    before, after = pair.first.reshape(n, -1), pair.second.reshape(n, -1)
    moves: NDArray[np.bool_] = before != after
    if pair.step:
        finite = np.isfinite(before)
        if finite.all() and (lost := np.isinf(after).any(axis=1).sum()):
            raise Problem(f"the kernel made {lost:,} of the {n:,} finite states infinite")
        values = np.where(finite, before, 0).astype(np.float64)
        size = np.maximum(np.abs(values), np.median(np.abs(values), axis=0))
        noise = _ROUNDING_STEPS * max(pair.step, _FINEST_STEP) * size
        moves &= np.abs(after - before) > np.fmin(noise, _CLEAR_MOVE * values.std(axis=0))
    if not moves.any():
        raise Problem(
            f"none of the {n:,} states moved by more than rounding, and a kernel that never moves "
            "keeps every target; if yours changes `before` in place, give it a copy"
        )
    return moves
