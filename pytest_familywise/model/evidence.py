"""What a test showed, in plain data that xdist can send."""

from dataclasses import dataclass
from typing import TypedDict


class Finding(TypedDict, total=False):
    """Where returned samples differ from what was expected."""

    summary: list[str]
    # A label, the observed count and the expected count of each cell.
    cells: list[tuple[str, float, float]]
    # The share of the law at or below a point, and the sample's share less that.
    cdf_gaps: list[tuple[float, float]]
    largest_gap: tuple[float, float]
    # The interval's low end, the sample mean, its high end, and the expected mean.
    mean: tuple[float, float, float, float]


class Calibration(TypedDict):
    runs: int
    # How many p-values were at or below 0.05.
    rejections: int
    # What is wrong if the test is rejected, and what to say if it is not.
    fault: str
    note: str


@dataclass(frozen=True)
class Evidence:
    """From a family test."""

    # What enters Holm: 1 if an early look cleared the test.
    pvalue: float
    # The n and p of each look. n is None for a test with no size.
    looks: tuple[tuple[int | None, float | None], ...]
    checks: int = 1
    # Which of several p-values was the smallest, and what it was.
    culprit: tuple[str, float] | None = None
    finding: Finding | None = None
    calibration: Calibration | None = None
    # The count and the failed assertions of a rate test.
    trials: str | None = None
    replay: str = ""

    @property
    def n(self) -> int | None:
        return self.looks[-1][0]


@dataclass(frozen=True)
class Proof:
    """From a `repeated` test."""

    proved: bool
    passes: int
    trials: int
    needed: int
    claim: str
    interval: str | None
    failures: str = ""
    replay: str = ""
