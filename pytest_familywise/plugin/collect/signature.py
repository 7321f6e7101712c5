"""How a test takes what we pass it: `n`, `rng`, `seed`, and whatever its kind adds."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import pytest

from ...contract.arguments import parameters_of
from ...errors import Problem
from ..compat.private import RANDOM_FIXTURES, argument_names, fixtures_of, visible_definitions
from ..compat.unittest_cases import absl_case, is_unittest


class Signature(NamedTuple):
    """Which of our values a test and its fixtures take."""

    # The name under which we pass the size, if we do.
    size_name: str | None = None
    # The names that we provide, since the project has none of its own.
    provided: tuple[str, ...] = ()
    # Those that the test's function names.
    named: tuple[str, ...] = ()
    # Fixtures of the project's that a unittest method names; pytest passes it nothing.
    injected: tuple[str, ...] = ()
    # Whether the test can draw from our `rng` or `seed`.
    takes_our_streams: bool = False
    # Whether its function names them itself, and so gets a new stream with each call.
    names_our_streams: bool = False
    # A fixture that is built for our n, and so cannot follow a call with another.
    dependent_fixture: str | None = None
    # Whether only `request.getfixturevalue` could get the size to the test.
    size_unconfirmed: bool = False


def own_parameters(item: pytest.Function) -> Mapping[str, object]:
    """Return the values that `parametrize` or absl gives the test."""
    case = absl_case(item)
    if case:
        return case.parameters
    return item.callspec.params if hasattr(item, "callspec") else {}


def never_takes(name: str) -> str:
    return (
        f"the test has a size but never takes {name!r}; add that parameter, with no "
        "default value, or name another with argname="
    )


def read_signature(
    item: pytest.Function, argname: str, passes_n: bool, passes: tuple[str, ...] = ()
) -> Signature:
    """Return how a test takes our values. Raises Problem if one of them could not reach it."""
    parameters, fixtures = own_parameters(item), fixtures_of(item)
    named: Collection[str] = argument_names(item)
    if is_unittest(item):
        named = parameters_of(item.obj).keys() - parameters.keys()
    taken = {*item.fixturenames, *named, *parameters}

    def is_projects(name: str) -> bool:
        return name in parameters or bool(visible_definitions(item, name))

    # With `cases=lambda cases: cases`, the project's fixture holds the data set.
    ours = {name for name in passes if name != "cases" or not is_projects(name)}
    for name in passes:
        if name in parameters or name not in named:
            raise Problem(
                f"the marker passes {name!r} to each call; give the test a parameter of "
                "that name, and do not parametrize it"
            )
        for fixture, (*_, definition) in fixtures.items():
            if fixture != name and name in definition.argnames and name in ours:
                raise Problem(
                    f"the fixture {fixture!r} takes {name!r}, but is set up once for all "
                    f"calls; use {name!r} in the test itself"
                )
    asker = None
    if passes_n and argname in taken and is_projects(argname):
        what = "parameter" if argname in parameters else "fixture"
        raise Problem(
            f"{argname!r} is already a {what} of this test; pass the size under another "
            'name, as in argname="size"'
        )
    if passes_n and argname not in taken:
        asker = next(_takers_of_request(item), None)
        if not asker:
            raise Problem(never_takes(argname))
    provided = {*ours, argname} if passes_n else ours
    if argname not in provided and argname in item.fixturenames and not is_projects(argname):
        raise Problem(
            f"the test takes {argname!r}, but its marker passes no size (a pass-rate test "
            "runs one trial per call, unless it has batch= and no cases=); drop the parameter, "
            "or give n=, or effect= and test="
        )
    streams = {name for name in RANDOM_FIXTURES if not is_projects(name)} - {argname}
    provided = provided | streams
    injected = {*RANDOM_FIXTURES}.intersection(named) - provided if is_unittest(item) else ()
    dependents = (
        name
        for name, definitions in fixtures.items()
        if passes_n and any(argname in d.argnames for d in definitions)
    )
    return Signature(
        size_name=argname if passes_n else None,
        provided=tuple(provided),
        named=tuple(provided.intersection(named)),
        injected=tuple(injected),
        takes_our_streams=not streams.isdisjoint(_reachable(item, named)),
        names_our_streams=not streams.isdisjoint(named),
        dependent_fixture=next(dependents, asker),
        size_unconfirmed=asker is not None,
    )


def _takers_of_request(item: pytest.Function) -> Iterator[str]:
    for name, (*_, definition) in fixtures_of(item).items():
        builtin = definition.func.__module__.startswith("_pytest.")
        if "request" in definition.argnames and definition.scope == "function" and not builtin:
            yield name
    if "request" in argument_names(item):
        yield "request"


def _reachable(item: pytest.Function, names: Collection[str]) -> set[str]:
    """Return the fixtures whose values can reach the test. An autouse one's cannot."""
    fixtures, found, waiting = fixtures_of(item), set(), list(names)
    while waiting:
        name = waiting.pop()
        if name not in found:
            found.add(name)
            waiting += [arg for definition in fixtures.get(name, ()) for arg in definition.argnames]
    return found
