"""Holm's step-down procedure. statsmodels loads pandas, so it is imported late."""

import warnings
from collections.abc import Sequence
from typing import Any


def _multipletests(pvalues: Sequence[float], alpha: float) -> Any:
    with warnings.catch_warnings():
        # Under -W error, a dependency's deprecation would cost the run its verdicts.
        warnings.simplefilter("ignore")
        from statsmodels.stats.multitest import multipletests

    return multipletests(pvalues, alpha, method="holm")


def rejections(pvalues: Sequence[float], alpha: float) -> list[bool]:
    """Which hypotheses fall. Not `adjusted <= alpha`: that rounds wrongly at the edge."""
    if not pvalues or min(pvalues) > alpha / len(pvalues):
        return [False] * len(pvalues)
    return [bool(rejected) for rejected in _multipletests(pvalues, alpha)[0]]


def adjusted(pvalues: Sequence[float], alpha: float) -> list[float]:
    return [float(p) for p in _multipletests(pvalues, alpha)[1]] if pvalues else []
