"""A Finding as a PNG. Matplotlib is optional, so import this module late."""

import hashlib
import re
import textwrap
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..kinds.finding import Curve, Finding, Row
from .chart import names_of, residual

_OBSERVED, _EXPECTED, _BAND = "#2a6fb0", "#222222", "#e4e4e4"
_MOST_LABELS = 16


def file_name(nodeid: str, copy: int) -> str:
    """Safe on every file system, and distinct for distinct tests."""
    digest = hashlib.sha256(ascii((nodeid, copy)).encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', nodeid)[-100:].strip('-')}-{digest}.png"


def save_plot(path: Path, nodeid: str, finding: Finding) -> None:
    # Node ids and outcomes are text, whatever dollar signs they hold.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure(figsize=(10, 4.4), layout="constrained")
        facts = "; ".join(fact.strip(" .") for fact in finding["facts"]).replace(":;", ":")
        caption = f"{finding['headline']} {facts}"
        lines = textwrap.wrap(nodeid, 110, max_lines=3) + textwrap.wrap(caption, 120, max_lines=4)
        figure.suptitle("\n".join(lines), fontsize=10)
        left, right = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
        _draw_series(left, finding)
        if "curve" in finding:
            _draw_curve(right, finding["curve"])
        else:
            _draw_residuals(right, finding)
        figure.savefig(path, dpi=100)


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
    axes.plot(*curve["largest"], "o", color="#c0392b", label="largest gap")
    axes.set(xlabel=curve["x_label"], ylabel=curve["y_label"])
    axes.legend()
