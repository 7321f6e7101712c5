"""SciPy's multivariate distributions: drawing from them, and what their draws must obey."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import Problem
from ...stats.bisection import Floats
from ...stats.compare import supports
from .pairs import Pair

_Rule = tuple[str, Callable[[Any], Floats]]

# The least error that breaks a rule. Draws may have been float32 before they were widened.
_TOLERANCE = 1e-3

_DIRECTION = "length 1", supports.off_sphere
_ORTHOGONAL = "orthonormal rows", supports.off_orthogonal
_COVARIANCE = "symmetry and no negative eigenvalue", supports.off_covariance
_RULES: dict[str, _Rule] = {
    "dirichlet": ("a sum of 1 and no negative entry", supports.off_simplex),
    "uniform_direction": _DIRECTION,
    "vonmises_fisher": _DIRECTION,
    "ortho_group": _ORTHOGONAL,
    "unitary_group": _ORTHOGONAL,
    "special_ortho_group": ("orthonormal rows and determinant 1", supports.off_rotation),
    "wishart": _COVARIANCE,
    "invwishart": _COVARIANCE,
    "random_correlation": _COVARIANCE,
}


def is_multivariate(dist: object) -> bool:
    """SciPy exports no base class for these, but only univariate ones have `support`."""
    draws = hasattr(dist, "rvs") or family(dist) == "dirichlet_multinomial"
    return draws and not hasattr(dist, "support")


def family(dist: object) -> str:
    return type(dist).__name__.removesuffix("_frozen").removesuffix("_gen")


def draw(dist: Any, n: int, rng: np.random.Generator) -> NDArray[Any]:
    """n draws along the first axis, also from those whose `rvs` is missing or unusual."""
    if family(dist) == "dirichlet_multinomial":
        return np.asarray(rng.multinomial(int(dist.n), rng.dirichlet(dist.alpha, n)))
    if family(dist) == "random_correlation":
        return np.array([dist.rvs(random_state=rng) for _ in range(n)])
    # With a size of 1, SciPy drops the first axis.
    drawn = dist.rvs(size=max(n, 2), random_state=rng)
    if family(dist) == "multivariate_normal" and (fixed := np.diag(dist.cov) == 0).any():
        # SciPy leaves rounding noise in a coordinate that has no variance.
        drawn = np.where(fixed, dist.mean, drawn)
    return (np.column_stack(drawn) if isinstance(drawn, tuple) else np.asarray(drawn))[:n]


def without_noise(dist: Any, pair: Pair) -> Pair:
    """Makes a Dirichlet's entries 0 or 1 where they are within rounding of it.

    A sparse one has much of its mass there. Samplers that subtract from 1, as NumPy's
    does, lose those digits, and others keep them.
    """
    if family(dist) != "dirichlet":
        return pair
    noise = min(100 * pair.step, 0.01) / max(1.0, float(np.sum(dist.alpha)))
    first, second = (
        np.where(np.minimum(x, 1 - x) < noise, x.round(), x) for x in (pair.first, pair.second)
    )
    return pair._replace(first=first, second=second)


def refuse_impossible(dist: Any, draws: NDArray[Any], step: float) -> None:
    """`step` is the relative spacing of the draws' floats. Raises Problem."""
    draws = draws.astype(np.result_type(draws.dtype, np.float64))
    rules: list[_Rule] = [("finite entries", supports.off_finite)]
    if hasattr(dist, "logpmf"):
        counts = partial(supports.off_counts, log_chance=dist.logpmf)
        rules.append(("whole counts that are possible and add up", counts))
    elif family(dist) in _RULES and draws[0].size > 1:
        rules.append(_RULES[family(dist)])
    for words, distance in rules:
        # The cap keeps a coarse float type from excusing anything.
        outside = distance(draws) > min(_TOLERANCE + 4 * step * draws.shape[-1] ** 0.5, 0.5)
        if outside.any():
            example = np.array2string(draws[outside.argmax()], threshold=20, separator=", ")
            raise Problem(
                f"{outside.sum():,} of {len(draws):,} samples are outside the support of "
                f"{family(dist)}, whose draws have {words}, such as {' '.join(example.split())}"
            )
