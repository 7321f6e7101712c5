"""`test="invariant"`: a Markov kernel keeps the distribution that its states came from."""

from dataclasses import dataclass
from typing import Any

from ...errors import Problem
from ..check import Look, Measurement
from .compare.kind import Comparison
from .compare.pairs import aligned, read_rows, split_pair

_WANTED = "before, after"
_BEFORE, _AFTER = "states before", "states after"


@dataclass(frozen=True)
class Invariant(Comparison):
    """Half of the states before against the other half after, which is independent of it."""

    name = "invariant"
    sample_names = ("before", "after")
    rows_needed = 2

    @property
    def subject(self) -> str:
        return "the states after the kernel against those before"

    def nothing_returned(self, n: int | None) -> str:
        return f"the test returned None; return its {n:,} states twice, as in `return {_WANTED}`"

    @classmethod
    def drawn(cls, returned: Any) -> int:
        return super().drawn(split_pair(returned, _WANTED)[0])

    def measure(self, returned: Any, look: Look) -> Measurement:
        assert look.n
        before, after = split_pair(returned, _WANTED)
        pair = aligned(read_rows(before, look.n, _BEFORE), read_rows(after, look.n, _AFTER), _AFTER)
        moved = float((pair.first != pair.second).reshape(look.n, -1).any(axis=1).mean())
        if not moved:
            raise Problem(
                f"none of the {look.n:,} states moved, and a kernel that never moves keeps every "
                "target; if yours changes `before` in place, give it a copy"
            )
        share = f"{100 * moved:.3g}% of the states moved"
        if moved < (look.plan.effect or 0):
            warning = f"cannot show {look.plan.aim}, since only {share}; take more steps"
            pair = pair._replace(warnings=(*pair.warnings, warning))
        one, other = self.halves(look.n, look.own_rng())
        halves = pair._replace(first=pair.first[one], second=pair.second[other])
        return self.compare(halves, look)._replace(remark=share)
