"""Every kind of test. The first that selects a marker takes it.

Importing them all would be most of what the plugin costs a small suite. So each is listed
with the words that bring it into question: values of `test=`, or names of arguments.
"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module

from .kind import Kind

# A kind with no words is always asked.
TABLE: dict[str, set[str]] = {
    ".samples.chains.wrapped:MultivariateChains": {"chains"},
    ".samples.chains.wrapped:DistChains": {"chains"},
    ".samples.chains.wrapped:MeanChains": {"chains"},
    ".samples.multivariate:Multivariate": {"dist"},
    ".samples.univariate.kind:Dist": {"dist", "cdf"},
    ".pvalues.shift:ZTest": {"z"},
    ".pvalues.shift:TTest": {"t"},
    ".pvalues.chisquare:ChiSquare": {"chisquare", "chi2"},
    ".pvalues.ks:KolmogorovSmirnov": {"ks"},
    ".trials.rate:Rate": {"rate"},
    ".trials.score:Score": {"score"},
    ".trials.paired:Paired": {"paired"},
    ".samples.mean.kind:Mean": {"mean"},
    ".samples.same:Same": {"same"},
    ".samples.private:Private": {"private"},
    ".samples.independent:Independent": {"independent"},
    ".samples.invariant:Invariant": {"invariant"},
    ".pvalues.custom:CustomSize": set(),
    ".pvalues.bare:Bare": set(),
}


@cache
def _load(place: str) -> type[Kind]:
    module, name = place.split(":")
    kind: type[Kind] = getattr(import_module(module, __package__), name)
    return kind


def all_kinds() -> list[type[Kind]]:
    return list(map(_load, TABLE))


def kinds_in_question(kwargs: Mapping[str, object]) -> list[type[Kind]]:
    """No other kind would select a marker with these arguments."""
    test = kwargs.get("test")
    used = {*kwargs, test.lower() if isinstance(test, str) else ""}
    return [_load(place) for place, words in TABLE.items() if not words or words & used]
