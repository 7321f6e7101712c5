"""The kinds of test. A new kind is one entry here, and its formulas in `stats`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ..stats import means, rates, sizes
from ..stats.search import Floats
from .arguments import FINITE, POSITIVE, Arguments, Range, as_number

Options = Mapping[str, Any]
Formula = Callable[..., Floats]
# What the test hands in.
Source = Literal["pvalue", "trials", "samples"]


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    effect_noun: str
    # size(effect, level, power, **options) and power(effect, n, level, **options)
    size: Formula
    power: Formula
    read: Callable[[Arguments], Options]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    largest_effect: Callable[[Options], float] = lambda options: math.inf
    holm_size: Formula | None = None
    source: Source = "pvalue"


def _read_groups(arguments: Arguments) -> Options:
    return {"two_sample": arguments.flag("two_sample", False)}


def _read_sides_and_groups(arguments: Arguments) -> Options:
    return {"two_sided": arguments.flag("two_sided", True), **_read_groups(arguments)}


def _read_rate(arguments: Arguments) -> Options:
    allowed = Range("a number above 0, and 1 at most", lambda rate: 0 < rate <= 1)
    return {"rate": arguments.number("rate", allowed)}


def _read_mean(arguments: Arguments) -> Options:
    try:
        low, high = map(as_number, arguments.given.get("bounds", ()))
    except (TypeError, ValueError):
        low = high = math.nan
    inside = FINITE
    if 0 < high - low < 1e150:
        inside = Range("a number strictly inside bounds=", lambda x: low < x < high)
    elif "bounds" in arguments:
        arguments.refuse_value("bounds", "two numbers (low, high), low < high, under 1e150 apart")
    # Nothing within the bounds has a larger variance than this default.
    variance = arguments.number("variance", POSITIVE) or (high - low) * (high - low) / 4
    mean = arguments.number("mean", inside)
    return {"mean": mean, "low": low, "high": high, "variance": variance}


def _cohens_d(name: str, size: Formula, power: Formula) -> Kind:
    optional = ("two_sided", "two_sample")
    return Kind(name, "Cohen's d", size, power, _read_sides_and_groups, (), optional)


KS = Kind(
    "ks",
    "a CDF gap",
    sizes.ks_size,
    sizes.ks_power,
    _read_groups,
    optional=("two_sample",),
    largest_effect=lambda options: 1,
    holm_size=sizes.ks_dkw_size,
)
CHISQUARE = Kind(
    "chisquare",
    "Cohen's w",
    sizes.chisquare_size,
    sizes.chisquare_power,
    lambda arguments: {"df": arguments.integer("df")},
    required=("df",),
)
RATE = Kind(
    "rate",
    "a drop in the pass rate",
    rates.rate_size,
    rates.rate_power,
    _read_rate,
    required=("rate",),
    largest_effect=lambda options: options["rate"],
    source="trials",
)
MEAN = Kind(
    "mean",
    "a shift in the mean",
    means.mean_size,
    means.mean_power,
    _read_mean,
    required=("mean", "bounds"),
    optional=("variance",),
    largest_effect=lambda o: max(o["mean"] - o["low"], o["high"] - o["mean"]),
    source="samples",
)

KINDS = {
    "z": _cohens_d("z", sizes.z_size, sizes.z_power),
    "t": _cohens_d("t", sizes.t_size, sizes.t_power),
    "chisquare": CHISQUARE,
    "chi2": CHISQUARE,
    "ks": KS,
    "rate": RATE,
    "mean": MEAN,
}

# Chi-square against `detect=`, where the broken cell probabilities are known.
NAMED_BUG = Kind(
    "chisquare", "Cohen's w", sizes.named_bug_size, sizes.named_bug_power, CHISQUARE.read
)
