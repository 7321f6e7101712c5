"""Three faults reported against public projects, each beside its correct twin.

The broken twins are expected to fail. Add --runxfail to see their failures.
"""

import numpy as np
import pytest
from scipy import stats

# High, so that a strict xfail does not miss its bug by chance.
POWER = 1 - 1e-7
CAUGHT = pytest.mark.xfail(strict=True, reason="a known bug")
twins = pytest.mark.parametrize("version", ["correct", pytest.param("broken", marks=CAUGHT)])


@twins
@pytest.mark.familywise(dist=stats.randint(0, 31), effect=0.05, test="chisquare", power=POWER)
def test_small_integers(version, n, rng):
    """numpy/numpy#14774: bounded integers skipped their rejection step."""
    if version == "broken":
        return (rng.integers(256, size=n) * 31) >> 8
    return rng.integers(31, size=n)


@twins
@pytest.mark.familywise(dist=stats.dlaplace(1), effect=0.03, power=POWER)
def test_privacy_noise(version, n, rng):
    """cardinality_estimation_evaluation_framework#97: a rounded Laplace is not a discrete one."""
    if version == "broken":
        return np.round(rng.laplace(size=n))
    success = 1 - np.exp(-1)
    return rng.geometric(success, n) - rng.geometric(success, n)


@twins
@pytest.mark.familywise(dist=stats.norm(), detect=stats.norm(scale=0.95), power=POWER)
def test_width(version, n, rng):
    """stan-dev/stan#2178: a sampler was 5% too narrow."""
    return (0.95 if version == "broken" else 1) * rng.normal(size=n)
