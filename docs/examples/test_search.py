"""A search of a sampler's parameters. Add --runxfail to see the fault that it finds in SciPy."""

import pytest
from scipy import stats


@pytest.mark.familywise(dist=lambda a: stats.gamma(a), over={"a": (1e-3, 1e6)}, effect=0.02)
def test_gamma(a, n, rng):
    return rng.gamma(a, size=n)


@pytest.mark.xfail(reason="SciPy wraps its draws into the range that they have at loc=0")
@pytest.mark.familywise(
    dist=lambda loc: stats.wrapcauchy(0.5, loc), over={"loc": (0.0, 3.0)}, effect=0.05
)
def test_angles(loc, n, rng):
    return stats.wrapcauchy(0.5, loc).rvs(n, random_state=rng)
