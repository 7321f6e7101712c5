"""A snapshot test of an epidemic, for which no formula says what is right.

Set BETA to 0.33 to see it fail. Changing the order of the random calls leaves it green.
"""

import pytest

PEOPLE, DAYS = 500, 30
BETA, RECOVERY = 0.3, 0.1


def epidemic(rng):
    """Return the results of one outbreak."""
    susceptible, infected, curve = PEOPLE - 3, 3, []
    for _ in range(DAYS):
        caught = rng.binomial(susceptible, 1 - (1 - BETA / PEOPLE) ** infected)
        recovered = rng.binomial(infected, RECOVERY)
        susceptible, infected = susceptible - caught, infected + caught - recovered
        curve.append(infected)
    return {
        "ever_infected": PEOPLE - susceptible,
        "peak": max(curve),
        "day_it_died_out": curve.index(0) if 0 in curve else None,
        "trend": "rising" if curve[-1] > curve[-8] else "not rising",
        "infected": curve,
    }


@pytest.mark.familywise(dist="baseline", n=200)
def test_epidemic(n, rng):
    return [epidemic(rng) for _ in range(n)]
