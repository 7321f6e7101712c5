"""How well the chains of one call mix, and what is wrong with them if they do not."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...stats.order.autocorrelation import TIMES_PER_LAG, mixing, odd

# A chain must be this many lags long for the estimate of the lag to be trusted.
LEAST_LAGS = 10
# To save time, the estimates skip draws while this many remain, and this many in each lag.
_ENOUGH_DRAWS, _DRAWS_PER_LAG = 2**16, 15
# Where chains move this often, chance explains neither one that stops, nor two that are alike.
_MANY_MOVES = 50
_IF_SLOW = "If the sampler is only slow, give it a longer warm-up and return every k-th draw"


class Diagnosis(NamedTuple):
    """What the slowest coordinate shows."""

    # Draws this far apart are as good as independent.
    lag: int
    # The autocorrelation time: how many draws are worth one independent draw.
    time: float
    # Why the draws cannot be used, if they cannot. Longer chains may cure it.
    fault: str = ""
    # Whether the fault is more than a faint correlation that will not die out.
    plain: bool = True


def diagnose(series: NDArray[Any]) -> Diagnosis:
    """For shape (chains, n, d)."""
    _, n, width = series.shape
    if n < TIMES_PER_LAG * LEAST_LAGS:
        return Diagnosis(n, n, f"chains of {n} draws are too short to show how they mix")
    found = []
    for index in range(width):
        where = f" in coordinate {index}" * (width > 1)
        # A view that strides over the other coordinates is slow to read.
        coordinate = np.ascontiguousarray(series[:, :, index])
        if fault := _stuck(coordinate, where) or _twins(coordinate, where):
            return Diagnosis(n, n, fault)
        found.append(_estimate(coordinate, where))
        if found[-1].fault and found[-1].plain:
            return found[-1]
    return max(found)._replace(time=max(diagnosis.time for diagnosis in found))


def _moves(coordinate: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.count_nonzero(coordinate[:, 1:] != coordinate[:, :-1], axis=1))


def _stuck(coordinate: NDArray[Any], where: str) -> str:
    n = coordinate.shape[1]
    moves, late_moves = _moves(coordinate), _moves(coordinate[:, n // 2 :])
    if not moves.any():
        constant = " (leave out a coordinate that is constant by design)" * bool(where)
        return f"the chains are stuck: none moved{where} in {n:,} draws{constant}"
    stuck = (late_moves == 0) & (np.maximum(moves, np.median(late_moves)) >= _MANY_MOVES)
    if not stuck.any():
        return ""
    return (
        f"{stuck.sum():,} of {stuck.size:,} chains are stuck{where}: chain {stuck.argmax()} "
        f"did not move in the last {n // 2:,} of its {n:,} draws"
    )


def _twins(coordinate: NDArray[Any], where: str) -> str:
    # Chains that share a seed but start apart soon meet, so only their ends are compared.
    ends = coordinate[:, coordinate.shape[1] // 2 :]
    first_with: dict[bytes, int] = {}
    for chain in np.flatnonzero(_moves(ends) >= _MANY_MOVES).tolist():
        if (twin := first_with.setdefault(ends[chain].tobytes(), chain)) != chain:
            return (
                f"chains {twin} and {chain} make the very same draws{where}; "
                "give each chain its own seed or stream"
            )
    return ""


def _estimate(coordinate: NDArray[Any], where: str) -> Diagnosis:
    chains, n = coordinate.shape
    stride = odd(min(coordinate.size / _ENOUGH_DRAWS, n / 1000) - 1)
    found = mixing(coordinate[:, ::stride])
    # A stride that is too near the lag hides the lag's true size.
    while stride > 1 and found.lag < _DRAWS_PER_LAG:
        stride = odd(stride * found.lag / (2 * _DRAWS_PER_LAG))
        found = mixing(coordinate[:, ::stride])
    lag, time = odd(found.lag * stride), found.time * stride
    if found.disagree:
        return Diagnosis(lag, time, _disagreement(coordinate, found.r_hat, where))
    if lag * LEAST_LAGS <= n:
        return Diagnosis(lag, time)
    fault = (
        f"the chains are stuck, or mix too slowly{where}: {chains:,} x {n:,} draws have an "
        f"effective sample size of {chains * n / time:,.0f}, and stay correlated for too long. "
        f"{_IF_SLOW}"
    )
    return Diagnosis(lag, time, fault, plain=time * LEAST_LAGS > n)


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
