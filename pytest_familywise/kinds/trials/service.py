"""The arguments for trials that call a real service: cases=, concurrency= and retry_on=."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..arguments import Argument, Arguments

SERVICE_ARGUMENTS = (
    Argument("cases", stand_in=lambda arguments: [None]),
    Argument("concurrency"),
    Argument("retry_on", own_parameters=0),
)
_MOST_CONCURRENT = 1024


class Service(NamedTuple):
    """How trials are made. With any of these arguments, each trial has its own stream."""

    cases: Sequence[Any] | None = None
    concurrency: int = 1
    retry_on: tuple[type[Exception], ...] = ()


def read_service(arguments: Arguments) -> Service | None:
    if not any(each.name in arguments for each in SERVICE_ARGUMENTS):
        return None
    concurrency = arguments.integer("concurrency") or 1
    if concurrency > _MOST_CONCURRENT:
        arguments.refuse_value("concurrency", f"{_MOST_CONCURRENT:,} at most")
    return Service(_read_cases(arguments), concurrency, _read_retry_on(arguments))


def _read_cases(arguments: Arguments) -> Any:
    if (cases := arguments.given.get("cases")) is None:
        return None
    # A set's order changes from run to run, and pandas would look up labels, not positions.
    by_position = hasattr(cases, "__getitem__") and not hasattr(cases, "iloc")
    if by_position and not isinstance(cases, str | bytes | Mapping) and _length(cases):
        return cases
    arguments.refuse_value("cases", "a list, tuple or other sequence, with at least one case")
    return None


def _length(cases: Any) -> int:
    try:
        return len(cases)
    except (TypeError, OverflowError):
        return 0


def _read_retry_on(arguments: Arguments) -> tuple[type[Exception], ...]:
    given = arguments.given.get("retry_on", ())
    types = tuple(given) if isinstance(given, tuple | list) else (given,)
    if not all(isinstance(each, type) and issubclass(each, Exception) for each in types):
        arguments.refuse_value("retry_on", "a subclass of Exception, or a tuple of them")
    elif any(issubclass(each, AssertionError) for each in types):
        arguments.refuse(
            "retry_on= names an AssertionError, but a failed assertion is never retried; "
            'name the exceptions that mean "no answer"'
        )
    return types
