"""A Finding as a PNG. Matplotlib is optional, so import this module late."""

import hashlib
import re
import textwrap
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..model.evidence import Finding
from .chart import residual

_OBSERVED, _EXPECTED, _BAND = "#2a6fb0", "#222222", "#e4e4e4"
_MOST_LABELS = 16


def file_name(nodeid: str, copy: int) -> str:
    """Safe on every file system, and distinct for distinct tests."""
    digest = hashlib.sha256(ascii((nodeid, copy)).encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', nodeid)[-100:].strip('-')}-{digest}.png"


def save_plot(path: Path, nodeid: str, finding: Finding) -> None:
    # Node ids and outcomes are text, whatever dollar signs they hold.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure(figsize=(10, 2.6 if "mean" in finding else 4.4), layout="constrained")
        lead, *details = finding["summary"]
        caption = f"{lead} {'; '.join(line.strip() for line in details)}"
        lines = [*textwrap.wrap(nodeid, 110, max_lines=3), *textwrap.wrap(caption, 120)]
        figure.suptitle("\n".join(lines), fontsize=10)
        if "mean" in finding:
            _draw_mean(figure.add_subplot(), *finding["mean"])
        else:
            _draw_counts(figure.add_subplot(1, 2, 1), finding["cells"])
            if "cdf_gaps" in finding:
                _draw_gaps(figure.add_subplot(1, 2, 2), finding["cdf_gaps"], finding["largest_gap"])
            else:
                _draw_residuals(figure.add_subplot(1, 2, 2), finding["cells"])
        figure.savefig(path, dpi=100)


def _label_cells(axes: Axes, cells: list[tuple[str, float, float]]) -> None:
    ticks = range(0, len(cells), -(-len(cells) // _MOST_LABELS))
    labels = [cells[index][0][:32] for index in ticks]
    slant = 45 if sum(map(len, labels)) > 40 else 0
    axes.set_xticks(ticks, labels, rotation=slant, ha="right" if slant else "center", size=8)


def _draw_counts(axes: Axes, cells: list[tuple[str, float, float]]) -> None:
    _, observed, expected = zip(*cells, strict=True)
    axes.bar(range(len(cells)), observed, color=_OBSERVED, label="observed")
    steps = [index - 0.5 for index in range(len(cells) + 1)]
    axes.stairs(expected, steps, baseline=None, color=_EXPECTED, lw=1.5, label="expected")
    axes.set_ylabel("samples")
    axes.margins(y=0.18)
    axes.legend(loc="upper center", ncols=2, frameon=False)
    _label_cells(axes, cells)


def _draw_residuals(axes: Axes, cells: list[tuple[str, float, float]]) -> None:
    axes.axhspan(-2, 2, color=_BAND, label="usual noise")
    axes.bar(range(len(cells)), [residual(*cell[1:]) for cell in cells], color=_OBSERVED)
    axes.axhline(0, color=_EXPECTED, lw=1)
    axes.set_ylabel("observed - expected, in standard errors")
    axes.margins(y=0.18)
    axes.legend(loc="upper center", frameon=False)
    _label_cells(axes, cells)


def _draw_gaps(axes: Axes, gaps: list[tuple[float, float]], largest: tuple[float, float]) -> None:
    axes.axhline(0, color=_EXPECTED, lw=1)
    axes.plot(*zip(*gaps, strict=True), color=_OBSERVED, marker="." if len(gaps) < 50 else "")
    axes.plot(*largest, "o", color="#c0392b", label="largest gap")
    axes.set(xlabel="expected CDF", ylabel="observed CDF - expected CDF", xlim=(-0.02, 1.02))
    axes.legend()


def _draw_mean(axes: Axes, low: float, seen: float, high: float, expected: float) -> None:
    spread = [[seen - low], [high - seen]]
    axes.errorbar([seen], [0], xerr=spread, fmt="o", capsize=6, color=_OBSERVED, label="observed")
    axes.axvline(expected, color=_EXPECTED, label="expected")
    axes.set(xlabel="mean", yticks=[])
    axes.legend(loc="upper center", ncols=2, frameon=False)
