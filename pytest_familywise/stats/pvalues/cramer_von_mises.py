"""A far tail for the results of SciPy's `cramervonmises` and `cramervonmises_2samp`.

SciPy takes a truncated series from 1, so its p-value rises again for gross faults. For small
samples its correction overshoots, down to 0. The statistic is sound in both cases.
"""

import math

_FAR_STATISTIC = 1.0


def limit_tail(statistic: float) -> float:
    """Return the leading term of the large-sample tail. From 1 on it is at most 6% too high.

    Finite samples have a lighter tail, so this holds for any size; a result does not give that.
    """
    return 2 * math.exp(-(math.pi**2) * statistic / 2) / math.sqrt(math.pi**3 * statistic)


def corrected_pvalue(statistic: float, pvalue: float) -> float:
    """Return SciPy's p-value while that is above about 0.003, and a valid, falling one beyond.

    >>> corrected_pvalue(0.2, 0.27)
    0.27
    >>> corrected_pvalue(20.0, 1e-9) < 1e-40
    True
    """
    if statistic >= _FAR_STATISTIC or (statistic > 0 and pvalue < limit_tail(_FAR_STATISTIC)):
        return min(1.0, limit_tail(statistic))
    return pvalue
