"""`chains=`: Markov chains are thinned, and another kind judges what is left.

The lag is an estimate, so the p-value is trusted no further into its tail than a user's own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..contract.arguments import Arguments
from ..contract.kind import Description
from ..contract.look import Look
from ..contract.result import Result, Shortfall
from ..contract.samples import SampleKind
from ..data.sample import Sample, read_samples
from ..errors import Problem, TooFew, shown
from ..stats.bisection import Floats
from ..stats.order.autocorrelation import TIMES_PER_LAG, mixing, odd

# With fewer independent draws than this, the lag is too uncertain.
_LEAST_KEPT = 100
# Each call asks for this share more, and this many draws more over all chains. The next estimate
# will differ a little, and a faint but long correlation does not show in short chains.
_MARGIN, _SPARE_DRAWS = 1.25, 10_000
# Chains that do not mix grow by this factor. They fail once they have this many draws each, or
# this many numbers in all: the first pair if the fault is gross, and the second if it is faint.
_GROWTH = 8
_LONGEST = {True: (50_000, 5e7), False: (400_000, 1e8)}
# A chain must be this many lags long for the estimate of the lag to be trusted.
_LEAST_LAGS = 10
# To save time, the estimates skip draws while this many remain, and this many in each lag.
_ENOUGH_DRAWS, _DRAWS_PER_LAG = 2**16, 15
# Where chains move this often, chance explains neither one that stops, nor two that are alike.
_MANY_MOVES = 50
_IF_SLOW = "If the sampler is only slow, give it a longer warm-up and return every k-th draw"


class _Diagnosis(NamedTuple):
    """What the slowest coordinate shows."""

    # Draws this far apart are as good as independent.
    lag: int
    # The autocorrelation time: the number of draws over their effective sample size.
    time: float
    # Why the draws cannot be used, if they cannot. Longer chains may cure it.
    fault: str = ""
    # Whether the fault is more than a faint correlation that will not die out.
    is_gross: bool = True


@dataclass(frozen=True)
class Chains(SampleKind):
    """Chains of n draws each. A call shows how far to thin them, and so what n they need."""

    # Thinning is this kind's own answer to draws that depend on each other.
    independent_draws = False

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
    def around(cls, inner: SampleKind, arguments: Arguments) -> "Chains":
        count = arguments.integer("chains") or 1
        return cls(inner, count, "n" in arguments, arguments.settings.max_n)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.inner.name

    @classmethod
    def drawn(
        cls, returned: Any, inner: type[SampleKind] = SampleKind, chains: object = None
    ) -> int:
        """Return the length of the chains in data that was given to `record` or `check`."""
        data = list(map(_one_variable, inner.split(returned)))
        samples = read_samples(data, None, None, inner.nouns)
        is_flat = [(chains == 1 and each.size > 1) or not each.shape for each in samples]
        return min(
            each.size if flat else each.shape[0]
            for each, flat in zip(samples, is_flat, strict=True)
        )

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return self._length(self.inner.size(effect, level, power))

    def least_n(self, level: float) -> float:
        return max(self.next_n, float(self._length(np.array(self.inner.least_n(level)))))

    def _length(self, kept: Floats) -> Floats:
        """Return the n that leaves so many draws after thinning."""
        n = self.lag * np.maximum(np.ceil(np.maximum(kept, _LEAST_KEPT) / self.chains), _LEAST_LAGS)
        if self.drawn_n or not self.fixed_n:
            n = np.where(n <= self.drawn_n, n, np.ceil(_MARGIN * n + _SPARE_DRAWS / self.chains))
        # The limit on n guards memory, so here it counts every number of every chain.
        return np.where(n * self.chains * self.width > self.most_numbers, np.inf, n)

    def _kept(self, n: Floats) -> Floats:
        """Return how many draws thinning leaves, not counting those that are a margin."""
        if not self.fixed_n:
            n = np.maximum((n - _SPARE_DRAWS / self.chains) / _MARGIN, self.lag)
        return self.chains * np.floor(n / self.lag + 1e-9)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return self.inner.power(effect, self._kept(n), level)

    def detectable(self, n: Floats, level: Floats, power: Floats) -> Floats:
        return self.inner.detectable(self._kept(n), level, power)

    def read_samples(self, returned: Any, look: Look) -> list[Sample]:
        assert look.n
        form, nouns = self.inner.form, self.inner.nouns
        data = list(map(_one_variable, self.inner.split(returned)))
        draws = read_samples(data, form._replace(rows=True), None, nouns)
        joined = [_joined(each, self.chains, look.n) for each in draws]
        return read_samples(joined, form, None, nouns)

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        length = min(sample.size for sample in samples) // self.chains
        found = _diagnose(samples, self.chains)
        revised = replace(self, drawn_n=length, width=samples[0].width)
        if found.fault:
            return revised._lengthen(found)
        revised = replace(revised, lag=found.lag, next_n=1)
        kept = self.chains * (length // found.lag)
        reason = f"the draws are independent only {found.lag:,} apart"
        least = max(_LEAST_KEPT, self.inner.least_n(look.level))
        if kept < least:
            problem = (
                f"the chains are too short: {reason}, which leaves {kept:,} of the "
                f"{least:,.0f} that a valid test needs; draw longer chains"
            )
            return Result(1.0, shortfalls=(Shortfall(reason, revised), Shortfall(problem)))
        try:
            # Thinning must not hide an impossible draw.
            self.inner.refuse_impossible(samples, look._replace(n=self.chains * length))
            thinned = [_thinned(sample, self.chains, found.lag) for sample in samples]
            result = self.inner.test(thinned, look._replace(n=kept))
        except Problem as error:
            error.args += (f"the {self.chains:,} chains count as one sample here, end to end",)
            raise
        wider = result.revised
        if wider:
            assert isinstance(wider.kind, SampleKind)
            revised, reason = replace(revised, inner=wider.kind), f"{reason}, and {wider.reason}"
        lasting = [each for each in result.shortfalls if not each.kind]
        effective = f"effective sample size {self.chains * length / found.time:,.0f}"
        remark = f"{effective}, {kept:,} draws judged"
        return result._replace(
            remark="; ".join(filter(None, (remark, result.remark))),
            shortfalls=(Shortfall(reason, revised), *lasting),
            is_ours=False,
        )

    def _lengthen(self, found: _Diagnosis) -> Result:
        """Ask for longer chains, unless these are long enough to show that they do not mix."""
        most_draws, most_numbers = _LONGEST[found.is_gross]
        longest = min(most_draws, int(most_numbers / self.chains / self.width))
        if not found.is_gross and self.next_n == 1:
            # Even in long chains, chance may give a faint correlation once.
            longest = max(longest, 2 * self.drawn_n)
        if self.drawn_n >= longest:
            raise Problem(found.fault)
        revised = replace(self, next_n=min(_GROWTH * self.drawn_n, longest))
        longer = Shortfall("its chains mix slowly", revised)
        return Result(1.0, shortfalls=(longer, Shortfall(found.fault)))

    @property
    def own_effect(self) -> float | None:
        return self.inner.own_effect

    def nothing_returned(self, n: int | None) -> str:
        return f"the test returned None; return its draws, with shape ({self.chains}, {n})"

    def aim(self, effect: float) -> str:
        aim = self.inner.aim(effect)
        return f"{aim} at best" if self.fixed_n and not self.drawn_n else aim

    def describe(self) -> Description:
        inner = self.inner.describe()
        return inner._replace(
            label=f"{inner.label}, chains={self.chains}",
            arguments={**inner.arguments, "chains": self.chains},
            subject=f"{inner.subject or inner.label}, on thinned chains",
            groups=self.chains * inner.groups,
            why_least_n="that limit counts every draw of every chain, so use fewer chains or a "
            "coarser test",
        )


def _one_variable(data: Any) -> Any:
    """Return the draws in a mapping from a variable's name to them, and other data as they are."""
    if not isinstance(data, Mapping):
        return data
    variables = list(data.values())
    if len(variables) == 1 and not np.isscalar(variables[0]):
        return variables[0]
    raise Problem(
        f"the test returned a mapping with the keys {shown(list(data))}; return the draws of one "
        'variable in their order, such as samples["x"] or idata.posterior["x"]'
    )


def _joined(draws: Sample, chains: int, n: int) -> Sample:
    """Return chains of n draws or more, one after another. Raises Problem."""
    shape = draws.values.shape[:-1] if draws.is_complex else draws.values.shape
    if len(shape) > 1 and shape[0] == chains and shape[1] >= n:
        values = draws.values.reshape(-1, *draws.shape[1:])
        exact = None if draws.exact is None else draws.exact.reshape(values.shape)
        return replace(draws, values=values, exact=exact, names=(), types=(), from_tuples=False)
    if chains == 1 and shape[0] >= n:
        return draws
    fix = ""
    if shape[1:2] == (chains,) and shape[0] >= n:
        fix = ", so swap the first two axes"
    elif max(shape) >= chains * n:
        fix = ", so keep the chains apart (group_by_chain=True in NumPyro, combined=False in ArviZ)"
    raise TooFew(
        f"the draws have shape {shape}; chains={chains} needs shape ({chains}, {n}) "
        f"or ({chains}, {n}, d){fix}"
    )


def _thinned(sample: Sample, chains: int, lag: int) -> Sample:
    """Return every lag-th draw of each of the joined chains."""
    length = sample.size // chains
    starts = length * np.arange(chains)[:, np.newaxis]
    return sample.take((starts + np.arange(lag - 1, length, lag)).ravel())


def _diagnose(samples: Sequence[Sample], chains: int) -> _Diagnosis:
    """Return what the slowest coordinate of any of the joined chains shows."""
    n = min(sample.size for sample in samples) // chains
    if n < TIMES_PER_LAG * _LEAST_LAGS:
        return _Diagnosis(n, n, f"chains of {n} draws are too short to show how they mix")
    found = []
    for sample in samples:
        for index in range(sample.width):
            name = sample.column_name(index) if sample.names else f"coordinate {index}"
            where = f" in {name}" if sample.width > 1 else ""
            # A view that strides over the other coordinates is slow to read.
            coordinate = np.ascontiguousarray(sample.rows[:, index]).reshape(chains, -1)
            for find_fault in _stuck, _duplicated, _repeats:
                fault = find_fault(coordinate, where)
                if fault:
                    return _Diagnosis(n, n, fault)
            found.append(_estimate(coordinate, where))
            if found[-1].fault and found[-1].is_gross:
                return found[-1]
    return max(found)._replace(time=max(diagnosis.time for diagnosis in found))


def _moves(coordinate: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.count_nonzero(coordinate[:, 1:] != coordinate[:, :-1], axis=1))


def _stuck(coordinate: NDArray[Any], where: str) -> str:
    n = coordinate.shape[1]
    moves, late_moves = _moves(coordinate), _moves(coordinate[:, n // 2 :])
    if not moves.any():
        constant = " (leave out a coordinate that is constant by design)" if where else ""
        return f"the chains are stuck: none moved{where} in {n:,} draws{constant}"
    stuck = (late_moves == 0) & (np.maximum(moves, np.median(late_moves)) >= _MANY_MOVES)
    if not stuck.any():
        return ""
    return (
        f"{stuck.sum():,} of {stuck.size:,} chains are stuck{where}: chain {stuck.argmax()} "
        f"did not move in the last {n // 2:,} of its {n:,} draws"
    )


def _duplicated(coordinate: NDArray[Any], where: str) -> str:
    # Chains that share a seed but start apart soon meet, so only their ends are compared.
    ends = coordinate[:, coordinate.shape[1] // 2 :]
    first_with: dict[bytes, int] = {}
    for chain in np.flatnonzero(_moves(ends) >= _MANY_MOVES).tolist():
        original = first_with.setdefault(ends[chain].tobytes(), chain)
        if original != chain:
            return (
                f"chains {original} and {chain} make the very same draws{where}; "
                "give each chain its own seed or stream"
            )
    return ""


def _repeats(coordinate: NDArray[Any], where: str) -> str:
    # The estimate of the correlations does not reach to half of a chain's length.
    ends = coordinate[:, -(coordinate.shape[1] // 4) :]
    for chain in np.flatnonzero(_moves(ends) >= _MANY_MOVES).tolist():
        if ends[chain].tobytes() in coordinate[chain, :-1].tobytes():
            return (
                f"chain {chain} repeats its own draws{where}; "
                "it is periodic, or is seeded again when it is continued"
            )
    return ""


def _estimate(coordinate: NDArray[Any], where: str) -> _Diagnosis:
    chains, n = coordinate.shape
    stride = odd(min(coordinate.size / _ENOUGH_DRAWS, n / 1000) - 1)
    found = mixing(coordinate[:, ::stride])
    # A stride that is too near the lag hides the lag's true size.
    while stride > 1 and found.lag < _DRAWS_PER_LAG:
        stride = odd(stride * found.lag / (2 * _DRAWS_PER_LAG))
        found = mixing(coordinate[:, ::stride])
    lag, time = odd(found.lag * stride), found.time * stride
    if found.disagree:
        return _Diagnosis(lag, time, _disagreement(coordinate, found.r_hat, where))
    if lag * _LEAST_LAGS <= n:
        return _Diagnosis(lag, time)
    fault = (
        f"the chains are stuck, or mix too slowly{where}: {chains:,} x {n:,} draws have an "
        f"effective sample size of {chains * n / time:,.0f}, and stay correlated for too long. "
        f"{_IF_SLOW}"
    )
    return _Diagnosis(lag, time, fault, is_gross=time * _LEAST_LAGS > n)


def _disagreement(coordinate: NDArray[Any], r_hat: float, where: str) -> str:
    chains, n = coordinate.shape
    halves = np.concatenate([coordinate[:, : n // 2], coordinate[:, n - n // 2 :]])
    ranges = np.quantile(halves.astype(float), [0.1, 0.9], axis=1).T
    # The half that is furthest from the typical one, and the half that is furthest from that.
    first = np.abs(ranges - np.median(ranges, axis=0)).sum(axis=1).argmax()
    second = np.abs(ranges - ranges[first]).sum(axis=1).argmax()
    one, other = (
        f"[{ranges[half, 0]:.4g}, {ranges[half, 1]:.4g}] in the "
        f"{'first' if half < chains else 'second'} half of chain {half % chains}"
        for half in (first, second)
    )
    return (
        f"the chains disagree{where} after {n:,} draws each (R-hat {r_hat:.3g}): "
        f"the middle 80% of the draws span {one}, but {other}. {_IF_SLOW}"
    )
