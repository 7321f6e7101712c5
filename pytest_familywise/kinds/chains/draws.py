"""The array of draws that chains return."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.arrays import label, read_array, read_numbers
from ...errors import Problem, shown


def read_draws(returned: object) -> NDArray[Any]:
    """Numbers or labels, in any shape. Raises Problem."""
    if isinstance(returned, Mapping):
        if len(returned) == 1:
            return read_draws(*returned.values())
        raise Problem(
            f"the test returned a mapping with the keys {shown(list(returned))}; "
            'return the draws of one variable, such as samples["x"] or idata.posterior["x"]'
        )
    draws = read_array(returned, what="draws")
    if draws.dtype.kind in "US" and isinstance(returned, list | tuple):
        # NumPy turns a list of mixed outcomes into text.
        return np.array(returned, object)
    if _holds_labels(draws) and not all(isinstance(value, Real) for value in draws.flat):
        return draws
    return read_numbers(draws, what="draws").stored


def read_chains(returned: object, chains: int, n: int) -> NDArray[Any]:
    """With shape (chains, n, ...). Raises Problem."""
    draws = read_draws(returned)
    if draws.shape[:2] == (chains, n):
        return draws
    if chains == 1 and len(draws) == n:
        return draws[np.newaxis]
    fix = ""
    if draws.shape[:2] == (n, chains):
        fix = ", so swap the first two axes"
    elif chains * n in draws.shape:
        fix = ", so keep the chains apart (group_by_chain=True in NumPyro, combined=False in ArviZ)"
    raise Problem(
        f"the draws have shape {draws.shape}; chains={chains} needs shape ({chains}, {n}) "
        f"or ({chains}, {n}, d){fix}"
    )


def coordinates(draws: NDArray[Any]) -> NDArray[Any]:
    """Numbers with shape (chains, n, d). Each label becomes its place in the alphabet."""
    flat = draws.reshape(*draws.shape[:2], -1)
    if not _holds_labels(flat):
        return flat if flat.dtype.kind in "biuf" else flat.astype(np.float32)
    texts = flat if flat.dtype != object else np.array([repr(label(x)) for x in flat.flat])
    return np.unique(texts, return_inverse=True)[1].reshape(flat.shape)


def thinned(draws: NDArray[Any], lag: int) -> NDArray[Any]:
    """Every lag-th draw, one chain after another."""
    return draws[:, lag - 1 :: lag].reshape(-1, *draws.shape[2:])


def _holds_labels(draws: NDArray[Any]) -> bool:
    return draws.dtype.kind in "USOM"
