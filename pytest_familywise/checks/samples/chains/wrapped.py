"""The kinds that `chains=` can wrap."""

from ...kind import Kind, SampleKind
from ..mean.kind import Mean
from ..multivariate import Multivariate
from ..univariate.kind import Dist
from .kind import Chains


def _with_chains(kind: type[SampleKind]) -> type[Kind]:
    """The kind that takes the markers of `kind` when they also have `chains=`."""

    class WithChains(Chains):
        wrapped, name, effect_noun = kind, kind.name, kind.effect_noun
        required, optional, callables = kind.required, (*kind.optional, "chains"), kind.callables

    return WithChains


MultivariateChains = _with_chains(Multivariate)
DistChains = _with_chains(Dist)
MeanChains = _with_chains(Mean)
