"""Where a test's data differ from its claim. Every report can draw any finding."""

from typing import TypedDict

# A label, what was observed, what was expected, and the usual distance between the two.
Row = tuple[str, float, float, float]


class Curve(TypedDict):
    """Observed less expected along one axis, for the picture."""

    x_label: str
    y_label: str
    points: list[tuple[float, float]]
    largest: tuple[float, float]


class _Required(TypedDict):
    headline: str
    # Lines that follow the headline.
    facts: list[str]
    # What the series measures, such as "samples" or "mean".
    unit: str
    series: list[Row]


class Finding(_Required, total=False):
    """A headline, facts, and a series of observed against expected."""

    # Headings to use in place of "observed" and "expected".
    names: tuple[str, str]
    curve: Curve
    # Of one failed trial.
    traceback: str
