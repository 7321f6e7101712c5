"""Users' functions of a test's parameters, such as `effect=lambda k: 0.1 / k`."""

import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ..errors import Problem, blaming, shown


def parameters_of(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        # A lazy annotation may name something that exists only for type checkers.
        return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
    return inspect.signature(function).parameters


def is_function(value: object) -> bool:
    """SciPy's distributions are callable too, but are not meant."""
    return callable(value) and not hasattr(value, "cdf") and not hasattr(value, "rvs")


def resolve(name: str, function: Callable[..., object], parameters: Mapping[str, object]) -> Any:
    """The value of the argument `name` for one test. Raises Problem."""
    with blaming(f"the {name}= function"):
        value = function(**parameters_for(name, function, parameters))
    if value is None or is_function(value):
        raise Problem(f"the {name}= function returned {shown(value)}; return the value of {name}=")
    return value


def parameters_for(
    name: str, function: Callable[..., object], parameters: Mapping[str, object], skip: int = 0
) -> Mapping[str, object]:
    """The test's parameters that a function names, after its first `skip`. Raises Problem."""
    wanted = list(parameters_of(function).values())[skip:]
    for p in wanted:
        variadic = p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        if p.name not in parameters and p.default is p.empty and not variadic:
            if name == "dist" and (p.name == "x" or getattr(function, "__name__", "") == "cdf"):
                raise Problem("dist= got a function of x; if it is a CDF, write cdf= in its place")
            have = ", ".join(parameters) or "none"
            raise Problem(
                f"the {name}= function asks for {p.name!r}, which is not one of the "
                f"test's parameters ({have}); name them as in parametrize"
            )
    if any(p.kind is p.VAR_KEYWORD for p in wanted):
        return parameters
    return {p.name: parameters[p.name] for p in wanted if p.name in parameters}
