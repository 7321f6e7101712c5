"""The settings of one run."""

from pathlib import Path
from typing import NamedTuple

SIZINGS = ("holm", "bonferroni", "sequential")


# A NamedTuple because every pytest run builds it, and a dataclass is slower to define.
class Settings(NamedTuple):
    seed: int
    alpha: float = 0.05
    power: float = 0.8
    sizing: str = "holm"
    runs: int = 1
    max_n: float = 1e9
    pinned_n: tuple[int, ...] = ()
    pinned_cells: int | None = None
    only: str | None = None
    calibrate: int | None = None
    json: Path | None = None
    plots: Path | None = None
    # How many times each test runs: the number of workers under `--dist each`.
    copies: int = 1

    @property
    def budget(self) -> float:
        """This run's share of alpha."""
        return self.alpha / self.runs

    @property
    def budget_text(self) -> str:
        return f"{self.alpha:g}" + (f"/{self.runs}" if self.runs > 1 else "")
