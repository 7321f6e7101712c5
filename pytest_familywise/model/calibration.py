"""Judging a test by the p-values of many runs."""

from collections.abc import Sequence

from ..stats.calibration import excess_of_small, is_conservative, sameness
from .evidence import Calibration


def calibrate(pvalues: Sequence[float]) -> tuple[float, Calibration]:
    """A p-value for "this test is valid", which enters Holm like any other."""
    runs = len(pvalues)
    excess, same = excess_of_small(pvalues), sameness(pvalues)
    # A grossly wrong test also repeats itself, at 0 or at its p-value's floor.
    if same < 1 and pvalues[0] > 0.01:
        fault = (
            f"the p-value was identical in all {runs:,} runs ({pvalues[0]:.3g}): "
            "a fixed seed or cached data. Draw from rng, inside the test"
        )
        note = "identical p-values; raise R to tell"
    else:
        fault = (
            f"p-values are small too often: {excess.hits:,} of {runs:,} were <= "
            f"{excess.cut:g}, expected {excess.cut * runs:.3g}. "
            "The code or the test is wrong"
        )
        note = "conservative" if is_conservative(pvalues) else ""
        if same < 1 and pvalues[0]:
            fault += "; they were identical too, as from a fixed seed"
    rejections = sum(p <= 0.05 for p in pvalues)
    found = Calibration(runs=runs, rejections=rejections, fault=fault, note=note)
    return min(1.0, 2 * min(excess.pvalue, same)), found
