"""Numbers, columns and findings as text. It is ASCII only, for Windows consoles."""

from collections.abc import Sequence

from ..contract.finding import Finding, Row, headline_of
from ..errors import printable

_LONGEST_LINE = 200
_MOST_ROWS, _MOST_TABLE_ROWS = 12, 50
_HALF_BAR = 12
_FURTHEST = 1e300


def probability(p: float) -> str:
    return f"{p:.3g}"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun.

    >>> counted(1, "test"), counted(2500, "sample")
    ('1 test', '2,500 samples')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def paragraphs(*parts: str | None) -> str:
    """Return the parts that are not empty, with a blank line between them."""
    return "\n\n".join(part for part in parts if part)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the rows in columns. Empty columns vanish, and the last is never padded or cut."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width]
        lines.append("  ".join(["", *cells]).rstrip())
    return lines


def failed_assertions(failures: Sequence[tuple[int, str, str]]) -> str:
    """Return a list of the commonest failed assertions, or nothing if there are none."""
    if not failures:
        return ""
    lines = ["Commonest failed assertions:"]
    for count, where, message in failures:
        first_line = message.partition("\n")[0][:_LONGEST_LINE]
        lines.append(f"{count:>7,} x {where}: {printable(first_line)}")
    return "\n".join(lines)


def residual(row: Row) -> float:
    """Return roughly how many standard errors a row of a finding is off."""
    _, observed, expected, noise = row
    distance = (observed - expected) / max(noise, 1 / _FURTHEST)
    # NaN, from infinite values, fails both comparisons.
    return min(distance, _FURTHEST) if distance >= 0 else max(-_FURTHEST, distance)


def names_of(finding: Finding) -> tuple[str, str]:
    """Return the headings of a finding's two series."""
    return finding.get("names", ("observed", "expected"))


def finding_lines(finding: Finding) -> list[str]:
    """Return a finding's headline, its facts with its table or else its chart, and its advice."""
    lines, facts = [headline_of(finding)], [f"  {fact}" for fact in finding["facts"]]
    if "table" in finding:
        lines += ["", *table_lines(finding), "", *facts]
    else:
        lines += [*facts, "", *_chart_lines(finding)] if finding["series"] else facts
    return [*lines, "", *finding["advice"]] if "advice" in finding else lines


def table_lines(finding: Finding) -> list[str]:
    """Return a finding's table, or nothing if it has none."""
    rows = finding.get("table", [])
    lines, hidden = aligned(rows[: 1 + _MOST_TABLE_ROWS]), len(rows) - 1 - _MOST_TABLE_ROWS
    return [*lines, f"  ({hidden:,} more rows are in the JSON report)"] if hidden > 0 else lines


def _chart_lines(finding: Finding) -> list[str]:
    series = finding["series"]
    residuals = [residual(row) for row in series]
    furthest = sorted(range(len(series)), key=lambda index: -abs(residuals[index]))
    # At least one standard error a mark, so that noise does not look like a fault.
    per_mark = max(1.0, abs(residuals[furthest[0]]) / _HALF_BAR)
    if finding["unit"] in ("samples", "trials"):
        low, high, forms = "too few", "too many", ("8,.0f", "8,.1f")
    else:
        low, high, forms = "too low", "too high", ("8.6g", "8.6g")
    rows = [["", *(name.rjust(8) for name in names_of(finding)), f"{low:>{_HALF_BAR}}|{high}"]]
    for index in sorted(furthest[:_MOST_ROWS]):
        label, observed, expected, _ = series[index]
        marks = round(residuals[index] / per_mark)
        bar = ("#" * -marks).rjust(_HALF_BAR) + "|" + "#" * marks
        rows.append([label, format(observed, forms[0]), format(expected, forms[1]), bar])
    lines = aligned(rows)
    if len(series) > _MOST_ROWS:
        lines.append(f"  ({len(series) - _MOST_ROWS:,} closer rows not shown)")
    return lines
