"""A Finding as a PNG. Matplotlib is optional, so import this module late."""

import math
import random
import textwrap
from itertools import combinations, islice
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import atomic
from ..contract.finding import Axis, Curve, Finding, Points, Row, headline_of
from .text import names_of, residual, table_lines

_OBSERVED, _EXPECTED, _BAND = "#2a6fb0", "#222222", "#e4e4e4"
_FAULT = "#c0392b"
_POINT_STYLES = {"skipped": ("#999999", "."), "passed": (_OBSERVED, "o"), "failed": (_FAULT, "x")}
_MOST_LABELS = 16
_MOST_VIEWS, _COLUMNS = 15, 3


def file_name(nodeid: str, copy: int) -> str:
    return atomic.file_name(nodeid, ".png", copy)


def save_plot(path: Path, nodeid: str, finding: Finding) -> None:
    """Draw the finding's table, a row of panels for its series, and the points of a search."""
    search = finding.get("points")
    views = _views(search) if search else []
    search_rows = math.ceil(len(views) / _COLUMNS)
    table = table_lines(finding)
    heights = [0.19 * len(table)] if table else []
    heights += [3.8] if finding["series"] else []
    heights += [2.0 if views == [(0,)] else 3.4] * search_rows
    # Node ids and outcomes are text, whatever dollar signs they hold.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure(figsize=(10, 0.8 + sum(heights)), layout="constrained")
        figure.suptitle(_caption(nodeid, finding), fontsize=10)
        rows = list(figure.add_gridspec(len(heights), 1, height_ratios=heights))  # type: ignore[call-overload]
        if table:
            panel = figure.add_subplot(rows.pop(0))
            panel.set_axis_off()
            panel.text(
                0, 1, "\n".join(table), family="monospace", size=9, va="top", in_layout=False
            )
        if finding["series"]:
            left, right = map(figure.add_subplot, rows.pop(0).subgridspec(1, 2))
            _draw_series(left, finding)
            if "curve" in finding:
                _draw_curve(right, finding["curve"])
            else:
                _draw_residuals(right, finding)
        cells = [cell for row in rows for cell in row.subgridspec(1, min(len(views), _COLUMNS))]
        if search:
            for cell, view in zip(cells, views, strict=False):
                _draw_points(figure.add_subplot(cell), search, view)
        if search and len(search["axes"]) > 1:
            entries = figure.axes[-1].get_legend_handles_labels()
            figure.legend(*entries, loc="outside lower center", ncols=3, frameon=False)
        figure.savefig(path, dpi=100)


def _caption(nodeid: str, finding: Finding) -> str:
    facts = "; ".join(fact.strip(" .") for fact in finding["facts"]).replace(":;", ":")
    sentences = [nodeid, finding.get("title") or headline_of(finding), facts]
    return "\n".join(line for text in sentences for line in textwrap.wrap(text, 115, max_lines=3))


def _views(search: Points) -> list[tuple[int, ...]]:
    """Return the axes of each panel: one alone, or the first few pairs."""
    count = len(search["axes"])
    return list(islice(combinations(range(count), min(count, 2)), _MOST_VIEWS)) if count else []


def _draw_points(axes: Axes, search: Points, view: tuple[int, ...]) -> None:
    groups = {"skipped": search["skipped"], "passed": search["passed"], "failed": search["failed"]}
    shown = [outcome for outcome, points in groups.items() if points]
    for height, outcome in enumerate(shown):
        columns = [_places(groups[outcome], index, search["axes"][index]) for index in view]
        if len(view) == 1:
            columns.append([height] * len(columns[0]))
        colour, marker = _POINT_STYLES[outcome]
        axes.plot(*columns, linestyle="", color=colour, marker=marker, ms=5, label=outcome)
    for letter, index in zip("xy", view, strict=False):
        values = [point[index] for outcome in shown for point in groups[outcome]]
        _lay_out_axis(axes, letter, search["axes"][index], values)
    if len(view) == 1:
        axes.set(yticks=range(len(shown)), yticklabels=shown, ylim=(-0.6, len(shown) - 0.4))


def _places(points: list[list[float]], index: int, description: Axis) -> list[float]:
    """Return where the points lie along one axis. Choices are spread, or they would overlap."""
    spread = 0.5 if description["scale"] == "choice" else 0
    generator = random.Random(index)
    return [point[index] + spread * (generator.random() - 0.5) for point in points]


def _lay_out_axis(axes: Axes, letter: str, description: Axis, values: list[float]) -> None:
    axis = getattr(axes, f"{letter}axis")
    axis.set_label_text(description["name"])
    if description["scale"] == "choice":
        labels = [label[:24] for label in description["labels"]]
        axis.set_ticks(range(len(labels)), labels, size=8)
        axes.set(**{f"{letter}lim": (-0.5, len(labels) - 0.5)})
    elif description["scale"] == "symlog":
        set_scale = getattr(axes, f"set_{letter}scale")
        if min(values) > 0:
            set_scale("log")
        else:
            set_scale("symlog", linthresh=description["linthresh"])
        axes.autoscale(axis=letter)  # type: ignore[arg-type]
        axis.get_major_locator().set_params(numticks=7)
        low, high = axis.get_view_interval()
        ticks = [tick for tick in axis.get_majorticklocs() if low <= tick <= high]
        # The ticks next to 0 would run into it.
        nearest = 10 * description["linthresh"] if 0 in ticks else 0
        axis.set_ticks([tick for tick in ticks if not 0 < abs(tick) <= nearest])
        # The usual labels are typeset as mathematics, which is turned off.
        axis.set_major_formatter("{x:g}")
        axis.set_ticks([], minor=True)
        axis.set_tick_params(labelsize=8, labelrotation=45 if letter == "x" else 0)


def _label_rows(axes: Axes, series: list[Row]) -> None:
    ticks = range(0, len(series), 1 + (len(series) - 1) // _MOST_LABELS or 1)
    labels = [series[index][0][:32] for index in ticks]
    slant = 45 if sum(map(len, labels)) > 40 else 0
    axes.set_xticks(ticks, labels, rotation=slant, ha="right" if slant else "center", size=8)
    axes.margins(x=max(0.05, 1 - len(series) / 4), y=0.18)
    axes.legend(loc="upper center", ncols=2, frameon=False)


def _draw_series(axes: Axes, finding: Finding) -> None:
    series, (observed, expected) = finding["series"], names_of(finding)
    axes.bar(range(len(series)), [row[1] for row in series], color=_OBSERVED, label=observed)
    steps = [index - 0.5 for index in range(len(series) + 1)]
    values = [row[2] for row in series]
    axes.stairs(values, steps, baseline=None, color=_EXPECTED, lw=1.5, label=expected)
    axes.set_ylabel(finding["unit"])
    _label_rows(axes, series)


def _draw_residuals(axes: Axes, finding: Finding) -> None:
    series = finding["series"]
    axes.axhspan(-2, 2, color=_BAND, label="usual noise")
    axes.bar(range(len(series)), list(map(residual, series)), color=_OBSERVED)
    axes.axhline(0, color=_EXPECTED, lw=1)
    axes.set_ylabel(" - ".join(names_of(finding)) + ", in standard errors")
    _label_rows(axes, series)


def _draw_curve(axes: Axes, curve: Curve) -> None:
    points = curve["points"]
    axes.axhline(0, color=_EXPECTED, lw=1)
    axes.plot(*zip(*points, strict=True), color=_OBSERVED, marker="." if len(points) < 50 else "")
    axes.plot(*curve["largest"], "o", color=_FAULT, label="largest gap")
    axes.set(xlabel=curve["x_label"], ylabel=curve["y_label"])
    axes.legend()
