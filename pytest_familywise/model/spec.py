"""The arguments that every `familywise` marker can have."""

from typing import NamedTuple


class Spec(NamedTuple):
    """What a marker says about its size, whatever its kind."""

    effect: float | None = None
    n: int | None = None
    power: float | None = None
    checks: int = 1
    argname: str = "n"
