"""The order guard has replaced this."""

from ..result import Result


def with_hint(found: Result, returned: object) -> Result:
    return found
