"""Holm's adjusted p-values. statsmodels loads pandas, so it is imported late."""

import warnings
from collections.abc import Sequence


def adjusted(pvalues: Sequence[float]) -> list[float]:
    if not pvalues:
        return []
    with warnings.catch_warnings():
        # Under -W error, a dependency's deprecation would cost the run its report.
        warnings.simplefilter("ignore")
        from statsmodels.stats.multitest import multipletests

    return [float(p) for p in multipletests(pvalues, method="holm")[1]]
