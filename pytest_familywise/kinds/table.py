"""Every kind of claim. The first that selects a marker takes it."""

from ..contract.kind import Kind
from .benchmark import Benchmark
from .conditional import Conditional
from .density import Density
from .dist.kind import Dist
from .independent import Independent
from .invariant import Invariant
from .mean import Mean
from .multivariate import Multivariate
from .paired import Paired
from .private import Private
from .pvalue import Bare, ChiSquare, CustomSize, KolmogorovSmirnov, TTest, ZTest
from .rate import Rate
from .same import Same
from .score import Score
from .snapshot import Snapshot

KINDS: list[type[Kind]] = [
    Snapshot,
    Density,
    Multivariate,
    Dist,
    Conditional,
    Same,
    Independent,
    Mean,
    Invariant,
    Private,
    Rate,
    Score,
    Paired,
    Benchmark,
    ZTest,
    TTest,
    ChiSquare,
    KolmogorovSmirnov,
    CustomSize,
    Bare,
]
