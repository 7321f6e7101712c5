"""What one family test will do."""

from typing import Any, NamedTuple


class Plan(NamedTuple):
    """The level and the sizes of one family test, and how reports describe it."""

    nodeid: str
    # The marker's arguments, with distributions and functions as text.
    spec: dict[str, Any]
    # The threshold that the first call is sized for, and the one that a lone bug faces.
    level: float
    lone_level: float
    power: float
    # Its share of the chance of a false alarm, if it draws afresh.
    strict_level: float = 0.0
    # The n of each look, the p above which each early look ends the test, and each look's power.
    sizes: tuple[int, ...] = ()
    clear_above: tuple[float, ...] = ()
    powers: tuple[float, ...] = ()
    # Whether the first look is the main one, and the next only confirms it, as under `holm`.
    confirms: bool = False
    fixed_n: bool = False
    # Whether the sizes are those of a replay.
    pinned: bool = False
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
    # Whether the test can be called only once, so that Holm's verdict stands.
    once: bool = False
    # Whether a failure is to be repeated on fresh draws.
    repeats: bool = False
    # How many points a search tries. The sizes and `expected` are those of one point.
    points: int = 1
    # Each continues a sentence that starts with the test's name.
    notes: tuple[str, ...] = ()

    @property
    def main_look(self) -> int:
        """The index of the look whose n and stream the test's fixtures get."""
        return 0 if self.confirms else max(len(self.sizes) - 1, 0)
