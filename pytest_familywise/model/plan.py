"""What one family test will do, in plain data that xdist can send."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Plan:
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
    # Mean samples on healthy code, per group.
    expected: float = 0.0
    groups: int = 1
    kind: str | None = None
    # The effect asked for, worked out from `detect`, or within reach of a fixed n.
    effect: float | None = None
    # The same in words, such as "a CDF gap of 0.05".
    aim: str | None = None
    lone_power: float | None = None
    cells: int = 0
    pooled_outcomes: int = 0
    fixed_n: bool = False
    # Why the test runs once although the sizing is sequential.
    once: str | None = None
