"""Categorical laws: arrays of probabilities, and the `Categorical` of PyTorch and of NumPyro.

The last axis runs over the outcomes, which are 0, 1, 2 and so on.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..errors import Problem
from ..stats.bisection import Floats
from ..stats.precision import FLOAT32, FLOAT64, Precision
from .sample import read_samples

# The types that probabilities may have been worked out in, coarsest first. The first is bfloat16.
_SHORT_TYPES = (FLOAT32._replace(eps=2.0**-7), Precision.of(np.float16), FLOAT32)
_CLASSES = (
    ("torch.distributions", "Categorical"),
    ("numpyro.distributions", "CategoricalProbs"),
    ("numpyro.distributions", "CategoricalLogits"),
)


class Probabilities(NamedTuple):
    """Rows of probabilities. They may be the user's own array, so do not write to them."""

    rows: NDArray[Any]
    # What messages call them, and the float type that they came in.
    text: str
    precision: Precision

    def check(self, rows: NDArray[Any], totals: Floats, least: float) -> None:
        """Raise Problem unless a block of the rows, with these sums and this minimum, are laws."""
        if not least >= 0:
            raise Problem(
                f"{self.text} include {least:.6g}; give probabilities from 0 to 1, such as "
                "the softmax of logits"
            )
        worst, count = int(np.abs(totals - 1).argmax()), rows.shape[1]
        error = abs(totals[worst] - 1)
        # A wide type may hold the results of a short one.
        is_plain = error <= _sum_error(max(self.precision, FLOAT32), count)
        if not (is_plain or error <= rounding_of_sum(rows[worst], count)):
            raise Problem(f"{self.text} sum to {totals[worst]:.9g}; they must sum to 1")

    @property
    def rounding(self) -> float:
        """The largest Cohen's w by which a type shorter than float32 can have moved a row."""
        return self.precision.eps / 2 if self.precision > FLOAT32 else 0.0


def is_categorical(value: object) -> bool:
    """Whether this is a library's `Categorical`, with that library's own `log_prob`."""
    classes = (getattr(sys.modules.get(module), name, None) for module, name in _CLASSES)
    return any(
        own and isinstance(value, own) and type(value).log_prob is own.log_prob for own in classes
    )


def read_probabilities(name: str, value: Any) -> Probabilities | None:
    """Return the rows of an array or a `Categorical`, or None for anything else. Raises Problem."""
    were_logits = False
    if is_categorical(value):
        # The first of the two is the one that was given. The other is a cache, which clamps 0.
        were_logits = next(key for key in vars(value) if key in ("probs", "logits")) == "logits"
        value = value.logits if were_logits else value.probs
    # A pandas Series has keys, so it could mean either a list or a mapping.
    is_array = getattr(value, "ndim", 0) and not hasattr(value, "keys")
    if not (is_array or isinstance(value, list | tuple)):
        return None
    (read,) = read_samples([value], None, None, [f"probabilities of {name}"])
    if read.labels is not None:
        return None
    rows = special.softmax(read.values, axis=-1) if were_logits else read.values
    text = f"the {rows.shape[-1]:,} probabilities of {name}"
    return Probabilities(rows, text, read.precision or FLOAT64)


def rounding_of_sum(masses: NDArray[Any], count: int) -> float:
    """Return how far from 1 rounding can take the sum of a table with `count` entries.

    The values show their type, even after `tolist()`, since a short type holds them all exactly.
    """
    exact = (each for each in _SHORT_TYPES if (each.round(masses) == masses).all())
    return next((_sum_error(precision, count) for precision in exact), 0.0)


def _sum_error(precision: Precision, count: int) -> float:
    # Each entry is rounded and may underflow, and so was the sum that they were divided by.
    underflow = count * precision.tiny * precision.eps / 2
    return precision.eps + underflow + FLOAT32.eps * (4 + count / 64)
