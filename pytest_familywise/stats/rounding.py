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
    # Samplers and CDFs underflow at different points, so smaller sizes are all alike.
    tiny = float(np.finfo(samples.dtype).tiny)
    return np.where(np.abs(samples) < tiny, np.copysign(tiny, direction), neighbours)


def blur(law: Law, samples: Samples) -> Floats:
    """The probability that rounding leaves in doubt around each sample."""
    return law.cdf(unrounded(samples, np.inf)) - law.cdf(unrounded(samples, -np.inf))


def typical_blur(law: Law, samples: Samples) -> float:
    """The median, leaving out the piles that rounding makes at the support's ends."""
    some = samples[:: max(1, samples.size // 16)]
    some = some[(law.low < unrounded(some, -np.inf)) & (unrounded(some, np.inf) < law.high)]
    return float(np.median(blur(law, some))) if some.size else 0.0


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
