"""Reading the arguments of a `dist=` or `cdf=` marker."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import Problem
from ..arguments import Arguments
from .cdf import PlainCdf, read_cdf
from .distributions import Distribution, read_distribution
from .methods import Bug

_TESTS = {"ks": "ks", "chisquare": "chisquare", "chi2": "chisquare"}


class Stated(NamedTuple):
    """What the marker says."""

    dist: Distribution
    # For each law, the named bugs that change it; None without `detect=`.
    bugs: Sequence[Sequence[Bug] | None]
    bug_texts: list[str]
    # The tests that the planner may choose from.
    tests: tuple[str, ...]
    # The number of columns, if it is known before the test runs.
    dim: int | None
    fixed_n: bool
    described: dict[str, Any]


def read_stated(arguments: Arguments) -> Stated:
    """Raises Problem."""
    test = _TESTS.get(str(arguments.given.get("test")).lower())
    if "test" in arguments and not test:
        wanted = (
            'dist= goes with test="ks", test="chisquare"'
            if "dist" in arguments
            else 'cdf= goes with test="ks"'
        )
        raise Problem(f"{wanted} or no test=")
    if "dist" in arguments and "cdf" in arguments:
        raise Problem("dist= and cdf= each state the distribution; keep one")
    if "cdf" in arguments:
        name, given = "cdf", arguments.given["cdf"]
        dist = read_cdf(arguments)
    else:
        name, given = "dist", arguments.given["dist"]
        dist = read_distribution(name, given)
    if isinstance(dist.laws[0], PlainCdf) and (test == "chisquare" or "detect" in arguments):
        raise Problem('cdf= is tested by KS alone; detect= and test="chisquare" need dist=')
    if dist.laws[0].labels and test == "ks":
        raise Problem('test="ks" needs outcomes that are numbers; use test="chisquare"')

    if test or dist.laws[0].labels:
        tests: tuple[str, ...] = (test or "chisquare",)
    elif "detect" in arguments:
        tests = ("ks", "chisquare")
    else:
        tests = ("chisquare" if isinstance(given, Mapping) else "ks",)

    dim = arguments.integer("dim")
    if dist.shape and dim not in (None, math.prod(dist.shape)):
        raise Problem(f"dim={dim} differs from the {len(dist.laws):,} columns of {name}=; drop it")
    bugs, texts = _read_bugs(arguments.given.get("detect"), dist)
    plain = {"test": test, name: dist.text, "detect": texts, "dim": dim}
    described = {key: value for key, value in plain.items() if value}
    dim = len(dist.laws) if dist.shape else dim
    return Stated(dist, bugs, texts, tests, dim, "n" in arguments, described)


def _read_bugs(detect: Any, dist: Distribution) -> tuple[list[list[Bug] | None], list[str]]:
    if detect is None:
        return [None] * len(dist.laws), []
    named = detect if isinstance(detect, list | tuple) else [detect]
    if not named:
        raise Problem("detect= is empty; name at least one broken distribution")
    broken = [read_distribution("detect", value, like=dist.laws[0]) for value in named]
    found = []
    for each in broken:
        if each.shape not in ((), dist.shape):
            raise Problem(f"detect={each.text} must have parameters of the shape of dist='s")
        laws = each.laws if each.shape else [each.laws[0]] * len(dist.laws)
        found.append(list(map(Bug.of, dist.laws, laws)))
        if not any(found[-1]):
            raise Problem(
                f"detect={each.text} equals dist=; name the distribution that the bug would give"
            )
    by_law = zip(*found, strict=True)
    return [[bug for bug in bugs if bug] for bugs in by_law], [each.text for each in broken]
