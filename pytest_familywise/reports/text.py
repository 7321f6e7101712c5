"""Numbers and tables as terminal text. ASCII only, for Windows consoles."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..settings import Settings


def probability(p: float) -> str:
    return f"{p:.3g}"


def budget_text(settings: Settings) -> str:
    return f"{settings.alpha:g}" + (f"/{settings.runs}" if settings.runs > 1 else "")


def some_of(nodeids: Sequence[str]) -> str:
    return nodeids[0] + (f" (and {len(nodeids) - 1:,} more)" if nodeids[1:] else "")


def grouped_notes(notes: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    """From each test's node id and notes, one sentence for each distinct note."""
    nodeids = defaultdict(list)
    for nodeid, texts in notes:
        for text in texts:
            nodeids[text].append(nodeid)
    return [f"{some_of(group)} {text}" for text, group in nodeids.items()]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def power_text(power: float, target: float) -> str:
    """Two decimals, or as many as it takes to tell it from the target and from 1."""
    for digits in range(2, 12):
        text = f"{power:.{digits}f}"
        same_side = (float(text) < target) == (power < target - 1e-9)
        if same_side and (float(text) < 1 or 1 - power < (1 - target) / 100):
            break
    return text


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows in columns. Empty columns vanish, and the last is never padded or cut."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(["", *(c.ljust(w) for c, w in zip(row, widths, strict=True) if w)]).rstrip()
        for row in rows
    ]
