"""E-values, which add up the evidence of fresh calls however many of them are made.

A p-value becomes the e-value 0.25 max(p, 1e-4)^-0.75. If the p-value is valid down to 1e-4, this
has a mean of at most 0.925. The product over independent calls is then an e-process, which by
Ville's inequality ever reaches 1/level with a chance of at most 0.925 level. The rest of the level
is left for convictions that do not wait for the product. The transformation is the calibrator of
Vovk and Wang, "E-values: calibration, combination and applications" (2021), cut off at 1e-4.
"""

import math

# A p-value is not believed to be smaller than this, since textbook tests are wrong further out.
LEAST_BELIEVED = 1e-4
_SCALE, _EXPONENT = 0.25, 0.75
# How far the mean of an e-value falls short of 1.
SPARE_SHARE = _EXPONENT * LEAST_BELIEVED**_SCALE
# A test is cleared when its product falls under this.
CLEARED_BELOW = 0.3


def evalue(pvalue: float) -> float:
    """Return what one call multiplies the evidence by.

    >>> round(evalue(1e-30)), evalue(1.0)
    (250, 0.25)
    """
    return float(_SCALE * max(pvalue, LEAST_BELIEVED) ** -_EXPONENT)


def mean_repeats(level: float) -> float:
    """Return about how many calls clear a healthy test whose p-value has reached the level.

    This is Wald's identity: the distance that the logarithm must fall, over its mean step. The
    last step overshoots by about 0.5, and -log p has a mean of 1 over its least value.
    """
    start = math.log(evalue(level / math.e) / CLEARED_BELOW)
    return (start + 0.5) / -(math.log(_SCALE) + _EXPONENT)
