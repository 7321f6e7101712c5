"""The tables at the end of a run."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..engine.evidence import Evidence
from ..engine.results import NOT_RUN, FamilyTest, RepeatedTest, Verdict
from ..settings import Settings
from .failure import rate_result_text
from .text import aligned, budget_text, counted, grouped_notes, probability

_SMALL_FAMILY = 20
_NEAREST_MISSES = 5
_WORDS = {"xfailed": "XFAIL", "xpassed": "XPASS"}


class Table(NamedTuple):
    """One section of the terminal's summary."""

    title: str | None
    # Each line with the outcome that colours it.
    rows: list[tuple[str, str]]
    tally: str | None


def _word(outcome: str) -> str:
    return _WORDS.get(outcome, outcome.upper())


def holm_table(results: Sequence[FamilyTest], settings: Settings, verbosity: int) -> Table | None:
    decided = [(r, r.evidence, r.verdict) for r in results if r.evidence and r.verdict]
    if not decided:
        return None
    decided.sort(key=lambda row: _nearness(*row))
    tally = _tally(results, "calibration" if settings.calibrate else "Holm-Bonferroni correction")
    if verbosity < 0:
        scale = f", effect scale={settings.effect_scale:g}" * (settings.effect_scale != 1)
        return Table(
            None, [], f"{tally} (alpha={budget_text(settings)}, seed={settings.seed}{scale})"
        )
    shown = decided
    if len(decided) > _SMALL_FAMILY and verbosity == 0 and not settings.calibrate:
        shown = decided[: sum(verdict.rejected for *_, verdict in decided) + _NEAREST_MISSES]
    lines = aligned([_row(*row, settings) for row in shown])
    rows = [(line, row[0].outcome) for line, row in zip(lines, shown, strict=True)]
    if hidden := len(decided) - len(shown):
        rows.append((f"  ... and {hidden:,} more that were not rejected (-v shows all)", ""))
    if settings.sizing == "sequential" and not settings.calibrate:
        drawn = sum(result.plan.groups * evidence.spent for result, evidence, _ in decided)
        tally += f"; {counted(drawn, 'sample')} drawn"
    name = "familywise calibration" if settings.calibrate else "Holm-Bonferroni correction"
    size = counted(decided[0][2].family_size, "test")
    return Table(f"{name}  alpha={budget_text(settings)}  {size}", rows, f"  {tally}")


def _nearness(result: FamilyTest, evidence: Evidence, verdict: Verdict) -> tuple[float, ...]:
    """Holm's order, and then the cleared tests, of which the most suspicious come first."""
    if evidence.cleared_above:
        return 1, -len(evidence.looks), evidence.looks[-1][1] or 1
    return 0, -verdict.divisor


def _row(result: FamilyTest, evidence: Evidence, verdict: Verdict, settings: Settings) -> list[str]:
    size = f"n={n:,}" if (n := evidence.looks[-1][0]) else ""
    if found := evidence.calibration:
        rate = f"{found['rejections'] / found['repeats']:.1%}"
        middle = [
            f"rejects {rate} at 0.05 ({found['rejections']:,} of {found['repeats']:,})",
            size,
            found["fault"].split(":")[0] if verdict.rejected else found["note"],
        ]
    else:
        looks = len(result.plan.sizes)
        pvalue, bar = evidence.pvalue, f"threshold={probability(settings.budget / verdict.divisor)}"
        if level := evidence.cleared_above:
            pvalue, bar = evidence.looks[-1][1] or 1, f"cleared above {level:g}"
        middle = [
            f"p={probability(pvalue)}",
            bar,
            size,
            f"look {len(evidence.looks)}/{looks}" if looks > 1 else "",
            f"drawn={result.plan.groups * evidence.spent:,}" if looks > 1 else "",
            evidence.remark,
        ]
    return [_word(result.outcome), *middle, result.plan.nodeid]


def _tally(results: Sequence[FamilyTest], after: str) -> str:
    counts = Counter(result.outcome for result in results if result.evidence)
    parts = [f"{counts.pop(outcome, 0):,} {outcome}" for outcome in ("passed", "failed")]
    parts += [f"{count:,} {outcome}" for outcome, count in sorted(counts.items())]
    tally = f"{', '.join(parts)} after {after}"
    absent = [result.outcome for result in results if not result.evidence]
    if cut_off := absent.count(NOT_RUN):
        tally += f"; {cut_off:,} not run, counted as p=1"
    if left := len(absent) - cut_off:
        tally += f"; {left:,} left the family"
    return tally


def pass_rate_table(results: Sequence[RepeatedTest], verbosity: int) -> Table | None:
    rows = []
    for result in results:
        if (rate := result.result) and verbosity >= 0:
            claim = f"{'proved' if rate.proved else 'not proved'}: {rate.claim}"
            rows.append((f"  {_word(result.outcome)}  {result.nodeid}", result.outcome))
            rows.append((f"    {rate_result_text(rate)}; {claim}", ""))
    return Table("pass rates", rows, None) if rows else None


def note_lines(family: Sequence[FamilyTest], repeated: Sequence[RepeatedTest]) -> list[str]:
    return grouped_notes(
        [(test.plan.nodeid, test.evidence.notes) for test in family if test.evidence]
        + [(test.nodeid, test.result.notes) for test in repeated if test.result]
    )
