"""P-values that cannot go below some floor, and so may be unable to fail a test."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...errors import CannotFail

# These resample by themselves. Newer SciPy has dropped `permutations`.
_RESAMPLES_OPTION = {"multiscale_graphcorr": "reps", "ttest_ind": "permutations"}


class Floor(NamedTuple):
    """The smallest value that a p-value can take."""

    value: float
    # None for a p-value that is clipped to a table.
    resamples: int | None = None

    def check(self, level: float) -> None:
        """Raises CannotFail if the p-value could never reach `level`."""
        if self.value <= level:
            return
        opening = (
            f"this test can never fail: its p-value cannot go below {self.value:.3g}, "
            f"and a lone bug must reach {level:.3g}"
        )
        if self.resamples is None:
            raise CannotFail(
                f"{opening}. SciPy clips Anderson-Darling p-values. "
                "Use dist= or scipy.stats.kstest instead"
            )
        sides = round(self.value * (self.resamples + 1))
        needed = math.ceil(sides / level * (1 - 1e-12)) - 1
        raise CannotFail(
            f"{opening}. It has {self.resamples:,} resamples and needs at least "
            f"{needed:,} (for a permutation test, also data with that many orderings). "
            "Or use a test with an exact or asymptotic p-value"
        )


def resampling_floor(result: Any, sides: int = 1) -> Floor | None:
    """Of a result that holds its own resamples."""
    resamples = getattr(result, "null_distribution", None)
    if resamples is None or not (shape := np.shape(resamples)):
        return None
    return Floor(sides / (shape[-1] + 1), shape[-1])


def floor_from_maker(result: object, function: str, local: Mapping[str, Any]) -> Floor | None:
    """Of a result that a SciPy function with these local variables has just made."""
    if option := _RESAMPLES_OPTION.get(function):
        resamples = local.get(option) or math.inf
        return Floor(1 / (resamples + 1), int(resamples)) if resamples < math.inf else None
    if function in ("permutation_test", "monte_carlo_test"):
        return resampling_floor(result, 2 if local.get("alternative") == "two-sided" else 1)
    if not isinstance(local.get("method"), str | None):
        return None
    if function == "anderson_ksamp":
        return Floor(0.001)
    if function == "anderson":
        return Floor(0.005 if local.get("dist") in ("logistic", "weibull_min") else 0.01)
    return None
