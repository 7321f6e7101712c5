"""Holm's adjusted p-values."""

from collections.abc import Sequence


def adjusted(pvalues: Sequence[float], family_size: int) -> list[float]:
    """Return each p-value as adjusted for the family. Its other tests count as p = 1.

    statsmodels gives the same, but loading it and pandas would add a second to every run.

    >>> adjusted([0.01, 0.5, 0.02], family_size=4)
    [0.04, 1.0, 0.06]
    """
    result, largest = [1.0] * len(pvalues), 0.0
    for rank, index in enumerate(sorted(range(len(pvalues)), key=pvalues.__getitem__)):
        result[index] = largest = min(1.0, max(largest, (family_size - rank) * pvalues[index]))
    return result
