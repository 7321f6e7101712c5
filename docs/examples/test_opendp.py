"""OpenDP's mechanisms keep the epsilon that they state, and not half of it.

The halved claims are expected to fail. Add --runxfail to see their failures.
"""

import pytest

dp = pytest.importorskip("opendp.prelude")
dp.enable_features("contrib")

MECHANISMS = {"laplace": (dp.m.then_laplace, float), "geometric": (dp.m.then_geometric, int)}
CAUGHT = pytest.mark.xfail(strict=True, reason="the claim is too strong")


def mechanism(name):
    """It adds independent noise to each entry of a list, so one call makes n releases."""
    add_noise, number = MECHANISMS[name]
    space = dp.vector_domain(dp.atom_domain(T=number, nan=False)), dp.l1_distance(T=number)
    return space >> add_noise(scale=1.0), number


def claimed_epsilon(name, share):
    release, number = mechanism(name)
    return share * release.map(number(1))


# Half of epsilon = 1 leaves an excess of 0.22 or more, so the strict xfail does not miss it.
@pytest.mark.parametrize("share", [1, pytest.param(0.5, marks=CAUGHT)])
@pytest.mark.parametrize("name", MECHANISMS)
@pytest.mark.familywise(test="private", epsilon=claimed_epsilon, effect=0.1)
def test_count(name, share, n):
    release, number = mechanism(name)
    return release([number(0)] * n), release([number(1)] * n)
