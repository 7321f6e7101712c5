"""Numbers and tables as terminal text. ASCII only, for Windows consoles."""

from collections.abc import Sequence


def probability(p: float) -> str:
    return f"{p:.3g}"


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
