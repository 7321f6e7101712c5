"""`chains=`: Markov chains are thinned, and another kind judges what is left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import Problem
from ...stats.bisection import Floats
from ...stats.order.autocorrelation import TIMES_PER_LAG
from ..arguments import Arguments
from ..base import Description, Kind
from ..look import Look
from ..result import Result, Revision
from ..samples import SampleKind
from .diagnosis import LEAST_LAGS, Diagnosis, diagnose
from .draws import coordinates, read_chains, read_draws, thinned

# With fewer independent draws than this, the lag is too uncertain.
_LEAST_KEPT = 100
# Each call asks for this share more, and this many draws more over all chains. The next estimate
# will differ a little, and a faint but long correlation does not show in short chains.
_MARGIN, _SPARE_DRAWS = 1.25, 10_000
# Chains that do not mix grow by this factor. They fail once they have this many draws each, or
# this many numbers in all: the first pair if the fault is plain, and the second if it is faint.
_GROWTH = 8
_PATIENCE = {True: (50_000, 5e7), False: (400_000, 1e8)}


@dataclass(frozen=True)
class Chains(SampleKind):
    """Chains of n draws each. A call shows how far to thin them, and so what n they need."""

    inner: SampleKind
    chains: int
    fixed_n: bool
    most_numbers: float
    # What the latest call showed: the lag, its shape, and the n for chains that have not mixed.
    lag: int = TIMES_PER_LAG
    drawn_n: int = 0
    width: int = 1
    next_n: int = 1

    @classmethod
    def around(cls, kinds: Sequence[Kind], arguments: Arguments) -> tuple["Chains", ...]:
        shared = arguments.integer("chains") or 1, "n" in arguments, arguments.settings.max_n
        return tuple(cls(inner, *shared) for inner in kinds if isinstance(inner, SampleKind))

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.inner.name

    @classmethod
    def drawn(cls, returned: Any) -> int:
        return int(read_draws(returned).shape[:2][-1])

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return self._length(self.inner.size(effect, level, power))

    def least_n(self, level: float) -> float:
        return max(self.next_n, float(self._length(np.array(self.inner.least_n(level)))))

    def _length(self, kept: Floats) -> Floats:
        """The n that leaves so many draws after thinning."""
        n = self.lag * np.maximum(np.ceil(np.maximum(kept, _LEAST_KEPT) / self.chains), LEAST_LAGS)
        if self.drawn_n or not self.fixed_n:
            n = np.where(n <= self.drawn_n, n, np.ceil(_MARGIN * n + _SPARE_DRAWS / self.chains))
        # The limit on n guards memory, so here it counts every number of every chain.
        return np.where(n * self.chains * self.width > self.most_numbers, np.inf, n)

    def _kept(self, n: Floats) -> Floats:
        """The draws that thinning leaves, not counting those that were asked for as a margin."""
        if not self.fixed_n:
            n = np.maximum((n - _SPARE_DRAWS / self.chains) / _MARGIN, self.lag)
        return self.chains * np.floor(n / self.lag + 1e-9)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return self.inner.power(effect, self._kept(n), level)

    def detectable(self, n: Floats, level: Floats, power: Floats) -> Floats:
        return self.inner.detectable(self._kept(n), level, power)

    def measure(self, returned: Any, look: Look) -> Result:
        assert look.n
        draws = read_chains(returned, self.chains, look.n)
        series = coordinates(draws)
        found = diagnose(series)
        revised = replace(self, drawn_n=look.n, width=series.shape[2])
        if found.fault:
            return revised._lengthen(found)
        revised = replace(revised, lag=found.lag, next_n=1)
        kept = thinned(draws, found.lag)
        reason = f"the draws are independent only {found.lag:,} apart"
        if len(kept) < (least := max(_LEAST_KEPT, self.inner.least_n(look.level))):
            problem = (
                f"the chains are too short: {reason}, which leaves {len(kept):,} of the "
                f"{least:,.0f} that a valid test needs; draw longer chains"
            )
            return Result(1.0, revision=Revision(revised, reason, problem))
        result = self._judge(draws, kept, look)
        if wider := result.revision:
            assert isinstance(wider.kind, SampleKind)
            revised, reason = replace(revised, inner=wider.kind), f"{reason}, and {wider.reason}"
        effective = f"effective sample size {self.chains * look.n / found.time:,.0f}"
        remark = f"{effective}, {len(kept):,} draws judged"
        return result._replace(
            remark="; ".join(filter(None, (remark, result.remark))),
            revision=Revision(revised, reason),
        )

    def _lengthen(self, found: Diagnosis) -> Result:
        """Asks for longer chains, unless these are long enough to show that they do not mix."""
        most_draws, most_numbers = _PATIENCE[found.plain]
        longest = min(most_draws, int(most_numbers / self.chains / self.width))
        if not found.plain and self.next_n == 1:
            # Even in long chains, chance may give a faint correlation once.
            longest = max(longest, 2 * self.drawn_n)
        if self.drawn_n >= longest:
            raise Problem(found.fault)
        revised = replace(self, next_n=min(_GROWTH * self.drawn_n, longest))
        return Result(1.0, revision=Revision(revised, "its chains mix slowly", found.fault))

    def _judge(self, draws: NDArray[Any], kept: NDArray[Any], look: Look) -> Result:
        try:
            # Thinning must not hide an impossible draw.
            every = thinned(draws, 1)
            self.inner.check_possible(every, look._replace(n=len(every)))
            return self.inner.measure(kept, look._replace(n=len(kept)))
        except Problem as error:
            raise Problem(f"with chains of shape {draws.shape} joined, {error}") from None

    @property
    def own_effect(self) -> float | None:
        return self.inner.own_effect

    def nothing_returned(self, n: int | None) -> str:
        return f"the test returned None; return its draws, with shape ({self.chains}, {n})"

    def aim(self, effect: float) -> str:
        return self.inner.aim(effect) + " at best" * (self.fixed_n and not self.drawn_n)

    def describe(self) -> Description:
        inner = self.inner.describe()
        return inner._replace(
            label=f"{inner.label}, chains={self.chains}",
            arguments={**inner.arguments, "chains": self.chains},
            subject=f"{inner.subject or inner.label}, on thinned chains",
            groups=self.chains,
            why_least_n="that limit counts every draw of every chain, so use fewer chains or a "
            "coarser test",
        )
