"""What becomes of real numbers when a sampler returns them as floats."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from .laws import Law
from .search import Bools, Floats

Samples = NDArray[np.floating[Any]]

# Far below any level that a test runs at.
_IMPOSSIBLE = 1e-15


def unrounded(samples: Samples, direction: float) -> Floats:
    """How far in one direction each sample may have been before it became a float."""
    neighbours = np.nextafter(samples, samples.dtype.type(direction)).astype(np.float64)
    if samples.dtype == np.float16:
        return neighbours
    # Samplers and CDFs underflow at different points, so smaller sizes are all alike.
    tiny = float(np.finfo(samples.dtype).tiny)
    return np.where(np.abs(samples) < tiny, np.copysign(tiny, direction), neighbours)


def blur(law: Law, samples: Samples) -> Floats:
    """The probability that rounding leaves in doubt around each sample."""
    return law.cdf(unrounded(samples, np.inf)) - law.cdf(unrounded(samples, -np.inf))


def hidden_gap(law: Law, samples: Samples) -> float:
    """How much of a CDF gap is typically lost to the allowance for rounding.

    Piles at the support's ends do not count, unless they hold nearly everything.
    """
    some = samples[:: max(1, samples.size // 16)]
    doubts = blur(law, some)
    if doubts.max() > 0.99:
        return 1.0
    inner = doubts[(law.low < unrounded(some, -np.inf)) & (unrounded(some, np.inf) < law.high)]
    # The doubt spans two float steps; half a step on either side is the allowance.
    return float(np.median(inner)) / 4 if inner.size else 0.0


def overflowed(law: Law, samples: Samples) -> Bools:
    """The infinite samples that the law's mass beyond the largest float accounts for."""
    explained = np.zeros(samples.shape, dtype=bool)
    for infinity in (-np.inf, np.inf):
        if (infinite := samples == infinity).any():
            largest = np.copysign([float(np.finfo(samples.dtype).max)], infinity)
            chance = abs((infinity > 0) - law.cdf(largest)[0])
            if scipy.stats.binom.sf(infinite.sum() - 1, samples.size, chance) > _IMPOSSIBLE:
                explained |= infinite
    return explained
