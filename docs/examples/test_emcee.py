"""emcee 3.1.6's default move keeps its target, and its DESnookerMove does not (dfm/emcee#531).

The snooker move is expected to fail. Add --runxfail to see its failure.
"""

import numpy as np
import pytest

emcee = pytest.importorskip("emcee")

DIM = 8
CAUGHT = pytest.mark.xfail(emcee.__version__ == "3.1.6", strict=True, reason="a known bug")


def log_density(states):
    return -0.5 * (states**2).sum(axis=1)


# The snooker move leaves a gap of 0.24, so the strict xfail does not miss it.
@pytest.mark.parametrize("move", ["StretchMove", pytest.param("DESnookerMove", marks=CAUGHT)])
@pytest.mark.familywise(test="invariant", effect=0.12, dim=DIM)
def test_move(move, n, rng):
    before = rng.normal(size=(n, DIM))
    moves = getattr(emcee.moves, move)()
    sampler = emcee.EnsembleSampler(n, DIM, log_density, moves=moves, vectorize=True)
    start = emcee.State(before, random_state=np.random.RandomState(rng.integers(2**32)).get_state())
    return before, sampler.run_mcmc(start, 10, store=False).coords
