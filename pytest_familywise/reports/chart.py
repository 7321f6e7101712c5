"""A Finding as a small text chart."""

import math

from ..model.evidence import Finding
from .text import aligned

_MOST_ROWS = 12
_HALF_BAR = 12
_LINE = 48


def residual(observed: float, expected: float) -> float:
    """Roughly how many standard errors a count is off."""
    return (observed - expected) / math.sqrt(expected)


def chart_lines(finding: Finding) -> list[str]:
    if "mean" in finding:
        return _number_line(*finding["mean"])
    cells = finding["cells"]
    residuals = [residual(observed, expected) for _, observed, expected in cells]
    furthest = sorted(range(len(cells)), key=lambda index: -abs(residuals[index]))
    # At least one standard error a mark, so that noise does not look like a fault.
    per_mark = max(1.0, abs(residuals[furthest[0]]) / _HALF_BAR)
    rows = [["", "observed", "expected", "too few".rjust(_HALF_BAR) + "|too many"]]
    for index in sorted(furthest[:_MOST_ROWS]):
        label, observed, expected = cells[index]
        marks = round(residuals[index] / per_mark)
        bar = ("#" * -marks).rjust(_HALF_BAR) + "|" + "#" * marks
        rows.append([label, f"{observed:8,.0f}", f"{expected:8,.1f}", bar])
    hidden = len(cells) - _MOST_ROWS
    return aligned(rows) + ([f"  ({hidden:,} closer cells not shown)"] if hidden > 0 else [])


def _number_line(low: float, seen: float, high: float, expected: float) -> list[str]:
    start, end = min(low, expected), max(high, expected)

    def column(value: float) -> int:
        return round((value - start) / (end - start) * _LINE)

    interval = [" "] * column(low) + ["-"] * (column(high) - column(low) + 1)
    interval[column(low)], interval[-1], interval[column(seen)] = "[", "]", "o"
    return aligned(
        [
            ["observed", f"{seen:.6g}", "".join(interval)],
            ["expected", f"{expected:.6g}", " " * column(expected) + "|"],
        ]
    )
