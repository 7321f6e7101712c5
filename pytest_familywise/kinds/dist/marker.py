"""What the marker of a `dist=` or `cdf=` test says."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from ...contract.arguments import Arguments, parameters_of
from ...data.categorical import is_categorical
from ...data.cdf import laws_of_cdf
from ...data.labels import REAL
from ...data.laws import Distribution, is_scipy_like, read_distribution
from ...errors import Problem, printable, shown
from ...stats.fit.laws import Law
from .methods import differs


class FitClaim(NamedTuple):
    """The laws that samples should follow, and all else that the marker says about them."""

    dist: Distribution
    tolerance: float
    # The number of columns, if it is known before the test runs.
    dim: int | None
    fixed_n: bool = False
    # For each law, the bugs of `detect=` that change it; and what messages call each bug.
    bugs: Sequence[Sequence[Law] | None] = ()
    bug_texts: Sequence[str] = ()
    # The arguments, for the JSON report.
    described: Mapping[str, Any] = {}


def read_laws(arguments: Arguments) -> Distribution:
    """Return the laws of `dist=` or `cdf=`. Raises Problem."""
    if "dist" in arguments and "cdf" in arguments:
        raise Problem("dist= and cdf= each state the distribution; keep one")
    if "cdf" in arguments:
        return _read_cdf(arguments)
    return read_distribution("dist", arguments.given["dist"])


def read_fit_claim(dist: Distribution, arguments: Arguments) -> FitClaim:
    """Raises Problem."""
    name, given_dim = _law_argument(arguments), arguments.integer("dim")
    dim = len(dist.laws) if dist.shape and dist.laws else given_dim
    if given_dim not in (None, dim):
        raise Problem(f"dim={given_dim} differs from the {dim:,} columns of {name}=; drop it")
    bugs, texts = _read_bugs(arguments.given.get("detect"), dist)
    test, tolerance = arguments.test_name, arguments.tolerance()
    given = {
        "test": test,
        name: dist.text,
        "detect": texts,
        "dim": given_dim,
        "tolerance": tolerance,
    }
    described = {key: value for key, value in given.items() if value}
    return FitClaim(dist, tolerance, dim, "n" in arguments, bugs, texts, described)


def _law_argument(arguments: Arguments) -> str:
    return next((each for each in ("cdf", "logpdf", "logpmf") if each in arguments), "dist")


def _read_cdf(arguments: Arguments) -> Distribution:
    function = arguments.given["cdf"]
    if hasattr(function, "cdf") or isinstance(function, Mapping):
        raise Problem("cdf= takes a function of x; give a distribution as dist=")
    if not callable(function):
        raise Problem(f"cdf={shown(function)} must be a function of x, such as lambda x: x**2")
    name = printable(str(getattr(function, "__name__", "<lambda>")))
    owner = getattr(function, "__self__", None)
    if name == "cdf" and is_scipy_like(owner):
        # The distribution itself also knows its support, and whether it is discrete.
        return read_distribution("cdf", owner)
    # A compiled function may have no signature.
    with suppress(ValueError):
        if not parameters_of(function):
            raise Problem("the cdf= function must take x as its first parameter")
    text = "cdf=" if name == "<lambda>" else f"cdf={name}"
    if name == "cdf" and owner is not None:
        text = f"cdf={printable(type(owner).__name__)}.cdf"
    return Distribution((), text, laws_for=partial(laws_of_cdf, arguments.function_of_x("cdf")))


def usual_test(arguments: Arguments) -> str:
    given = arguments.given.get("dist")
    is_listed = hasattr(given, "__len__") or is_categorical(given)
    return arguments.test_name or ("chisquare" if is_listed else "ks")


def read_tests(dist: Distribution, arguments: Arguments) -> tuple[str, ...]:
    """Return the tests that the planner may choose from. Raises Problem."""
    test, name = arguments.test_name, _law_argument(arguments)
    if "test" in arguments and test not in ("ks", "chisquare"):
        allowed = 'test="ks", test="chisquare"' if dist.laws else 'test="ks"'
        raise Problem(f"{name}= goes with {allowed} or no test=")
    if not dist.laws and (test == "chisquare" or "detect" in arguments):
        raise Problem(f'{name}= is tested by KS alone; detect= and test="chisquare" need dist=')
    # A tolerance is in the units of one test, so it leaves no choice.
    if "detect" in arguments and not (test or arguments.tolerance()):
        return "ks", "chisquare"
    return (usual_test(arguments),)


def _read_bugs(detect: Any, dist: Distribution) -> tuple[list[list[Law] | None], list[str]]:
    """Return the named bugs that change each law, or None without any, and what to call each."""
    if detect is None:
        return [None] * len(dist.laws), []
    is_several = isinstance(detect, list | tuple) and not any(isinstance(x, REAL) for x in detect)
    named, first = detect if is_several else [detect], dist.laws[0]
    if not named:
        raise Problem("detect= is empty; name at least one broken distribution")
    broken = [read_distribution("detect", value, like=first) for value in named]
    found: list[list[Law]] = [[] for _ in dist.laws]
    for each in broken:
        if each.shape not in ((), dist.shape):
            raise Problem(f"detect={each.text} must have parameters of the shape of dist='s")
        laws = each.laws if each.shape else [each.laws[0]] * len(dist.laws)
        if first.has_labels and not laws[0].outcomes:
            raise Problem("detect= must be a mapping or a list, as dist's outcomes are labels")
        if laws[0].has_labels > first.has_labels or laws[0].origin != first.origin:
            raise Problem("detect= has outcomes that cannot be compared with the numbers of dist=")
        changed = [at for at, law in enumerate(dist.laws) if differs(law, laws[at])]
        if not changed:
            raise Problem(
                f"detect={each.text} equals dist=; name the distribution that the bug would give"
            )
        for at in changed:
            found[at].append(laws[at])
    return [*found], [each.text for each in broken]
