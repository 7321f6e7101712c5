"""A search of a sampler's parameters. Add --runxfail to see the fault that it finds in NumPy."""

import pytest
from scipy import stats


@pytest.mark.familywise(dist=lambda a: stats.gamma(a), over={"a": (1e-3, 1e6)}, effect=0.02)
def test_gamma(a, n, rng):
    return rng.gamma(a, size=n)


@pytest.mark.xfail(reason="NumPy's draws are too wide for a huge lam")
@pytest.mark.familywise(dist=lambda lam: stats.poisson(lam), over={"lam": (1e-3, 1e18)})
def test_poisson(lam, n, rng):
    return rng.poisson(lam, n)
