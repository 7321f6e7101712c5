"""Every kind of test. The first that selects a marker takes it."""

from .kind import Kind
from .pvalues.bare import Bare
from .pvalues.chisquare import ChiSquare
from .pvalues.custom import CustomSize
from .pvalues.ks import KolmogorovSmirnov
from .pvalues.shift import TTest, ZTest
from .samples.chains.kind import with_chains
from .samples.independent import Independent
from .samples.invariant import Invariant
from .samples.mean.kind import Mean
from .samples.multivariate import Multivariate
from .samples.private import Private
from .samples.same import Same
from .samples.univariate.kind import Dist
from .trials.paired import Paired
from .trials.rate import Rate
from .trials.score import Score

KINDS: list[type[Kind]] = [
    with_chains(Multivariate),
    with_chains(Dist),
    with_chains(Mean),
    Multivariate,
    Dist,
    ZTest,
    TTest,
    ChiSquare,
    KolmogorovSmirnov,
    Rate,
    Score,
    Paired,
    Mean,
    Same,
    Private,
    Independent,
    Invariant,
    CustomSize,
    Bare,
]
