"""A Finding as text, with a small chart."""

from ..kinds.finding import Finding, Row
from .text import aligned

_MOST_ROWS = 12
_HALF_BAR = 12
_FURTHEST = 1e300


def residual(row: Row) -> float:
    """Roughly how many standard errors a row is off."""
    _, observed, expected, noise = row
    distance = (observed - expected) / max(noise, 1 / _FURTHEST)
    # NaN, from infinite values, fails both comparisons.
    return min(distance, _FURTHEST) if distance >= 0 else max(-_FURTHEST, distance)


def names_of(finding: Finding) -> tuple[str, str]:
    return finding.get("names", ("observed", "expected"))


def finding_lines(finding: Finding) -> list[str]:
    words = [finding["headline"], *(f"  {fact}" for fact in finding["facts"])]
    return [*words, "", *chart_lines(finding)] if finding["series"] else words


def chart_lines(finding: Finding) -> list[str]:
    series = finding["series"]
    residuals = list(map(residual, series))
    furthest = sorted(range(len(series)), key=lambda index: -abs(residuals[index]))
    # At least one standard error a mark, so that noise does not look like a fault.
    per_mark = max(1.0, abs(residuals[furthest[0]]) / _HALF_BAR)
    counts = finding["unit"] in ("samples", "trials")
    low, high = ("too few", "too many") if counts else ("too low", "too high")
    forms = ("8,.0f", "8,.1f") if counts else ("8.6g", "8.6g")
    rows = [["", *(name.rjust(8) for name in names_of(finding)), f"{low:>{_HALF_BAR}}|{high}"]]
    for index in sorted(furthest[:_MOST_ROWS]):
        label, observed, expected, _ = series[index]
        marks = round(residuals[index] / per_mark)
        bar = ("#" * -marks).rjust(_HALF_BAR) + "|" + "#" * marks
        rows.append([label, format(observed, forms[0]), format(expected, forms[1]), bar])
    hidden = len(series) - _MOST_ROWS
    return aligned(rows) + ([f"  ({hidden:,} closer rows not shown)"] if hidden > 0 else [])
