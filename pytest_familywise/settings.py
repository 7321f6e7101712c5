"""The settings of one run."""

from pathlib import Path
from typing import NamedTuple

SIZINGS = ("holm", "bonferroni", "sequential")
# The most chance that a healthy run fails, whatever alpha is, if its tests draw afresh.
STRICT_ALPHA = 1e-6


# A NamedTuple because every pytest run builds it, and a dataclass is slower to define.
class Settings(NamedTuple):
    """The values of the flags and ini keys."""

    seed: int
    alpha: float = 0.05
    power: float = 0.8
    sizing: str = "holm"
    effect_scale: float = 1.0
    # How many pytest runs share alpha.
    runs: int = 1
    # No flag sets this. A simulation raises it to where false alarms can be counted.
    strict_alpha: float = STRICT_ALPHA
    max_n: float = 1e9
    # For a replay: the n and the stream of each call.
    pinned_n: tuple[int, ...] = ()
    pinned_streams: tuple[int, ...] = ()
    only: str | None = None
    # For a replay: the one point of a search to try, as JSON.
    point: str | None = None
    # How many times calibration repeats each test.
    calibrate: int | None = None
    json: Path | None = None
    markdown: Path | None = None
    plots: Path | None = None
    junit_properties: bool = True
    seed_globals: bool = False
    # The most trials that the whole run may make, and how long one trial is retried.
    max_trials: int | None = None
    retry_seconds: float = 30.0
    baselines: Path = Path("familywise-baselines.json")
    update_baselines: bool = False
    # How many times each test runs: the number of workers under `--dist each`.
    copies: int = 1
    # The words that started pytest.
    launcher: tuple[str, ...] = ("pytest",)

    @property
    def budget(self) -> float:
        """This run's share of alpha."""
        return self.alpha / self.runs

    @property
    def strict_budget(self) -> float:
        """This run's share of the chance of a false alarm, for tests that draw afresh."""
        return min(self.alpha, self.strict_alpha) / self.runs
