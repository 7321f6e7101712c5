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


class Axis(TypedDict):
    """How a picture lays out one parameter of a search."""

    name: str
    # "linear", "symlog" (linear only within `linthresh` of 0), or "choice" (with `labels`).
    scale: str
    linthresh: float
    labels: list[str]


class Points(TypedDict):
    """The points of a search by their outcome, each with a number for each axis."""

    axes: list[Axis]
    passed: list[list[float]]
    failed: list[list[float]]
    skipped: list[list[float]]


class _Required(TypedDict):
    # One sentence that says what is wrong. Without a title, it is the failure's first line.
    headline: str
    # Lines that follow the headline.
    facts: list[str]
    # What the series measures, such as "samples" or "mean".
    unit: str
    series: list[Row]


class Finding(_Required, total=False):
    """A headline, facts, and a series of observed against expected."""

    # The part of the data that it is about, such as "column 2". Reports put that first.
    part: str
    # Headings to use in place of "observed" and "expected".
    names: tuple[str, str]
    curve: Curve
    # For records: a row for each output that moved, under a row of headings. In text it takes the
    # place of the chart.
    table: list[list[str]]
    # Lines that end the finding, such as the command that records again.
    advice: list[str]
    # Of one failed trial, or of the error at a point of a search.
    traceback: str
    # For a search: the failure's first line, rows that say where it fails, and all its points.
    title: str
    where: list[tuple[str, str]]
    points: Points


def headline_of(finding: Finding) -> str:
    """Return the headline, after the part of the data that it is about."""
    return (
        f"In {finding['part']}: {finding['headline']}" if "part" in finding else finding["headline"]
    )
