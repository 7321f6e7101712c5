"""Every kind of test. The first that selects a marker takes it."""

from .kind import Kind
from .pvalues.bare import Bare
from .pvalues.chisquare import ChiSquare
from .pvalues.custom import CustomSize
from .pvalues.ks import KolmogorovSmirnov
from .pvalues.shift import TTest, ZTest
from .samples.dist.kind import Dist
from .samples.mean import Mean
from .trials.rate import Rate

KINDS: list[type[Kind]] = [
    Dist,
    ZTest,
    TTest,
    ChiSquare,
    KolmogorovSmirnov,
    Rate,
    Mean,
    CustomSize,
    Bare,
]
