"""A far tail for the results of SciPy's `cramervonmises` and `cramervonmises_2samp`.

SciPy takes a truncated series from 1, so its p-value rises again for gross faults. For small
samples its correction overshoots, down to 0. The statistic is sound in both cases.
"""

import math

_FAR_STATISTIC = 1.0


def limit_tail(statistic: float) -> float:
    """The leading term of the large-sample tail, which is above it by 6% at most from 1 on.

    Finite samples have a lighter tail, so this holds for any size; a result does not give that.
    """
    return 2 * math.exp(-(math.pi**2) * statistic / 2) / math.sqrt(math.pi**3 * statistic)


def corrected_pvalue(statistic: float, pvalue: float) -> float:
    """SciPy's p-value while that is above about 0.003, and a valid, falling one beyond."""
    if statistic >= _FAR_STATISTIC or (statistic > 0 and pvalue < limit_tail(_FAR_STATISTIC)):
        return min(1.0, limit_tail(statistic))
    return pvalue
