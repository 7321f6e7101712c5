"""What one family test will do."""

from typing import Any, NamedTuple


class Plan(NamedTuple):
    """The level and the sizes of one family test, and how reports describe it."""

    nodeid: str
    # The marker's arguments, with distributions and functions as text.
    spec: dict[str, Any]
    # The threshold that the test is sized for, and the one that a lone bug faces.
    level: float
    lone_level: float
    power: float
    # The n of each look, and the p above which each early look clears the test.
    sizes: tuple[int, ...] = ()
    clear_above: tuple[float, ...] = ()
    fixed_n: bool = False
    # Mean samples on healthy code, per group.
    expected: float = 0.0
    groups: int = 1
    # The kind's name, the same with details ("chisquare (8 cells)"), and what it tests.
    kind: str | None = None
    label: str = ""
    subject: str = ""
    # The effect asked for, worked out by the kind, or within reach of a fixed n.
    effect: float | None = None
    # The same in words, such as "a CDF gap of 0.05".
    aim: str | None = None
    lone_power: float | None = None
    # Whether the test is denied the early looks of the sequential sizing.
    once: bool = False
    # Each continues a sentence that starts with the test's name.
    notes: tuple[str, ...] = ()
