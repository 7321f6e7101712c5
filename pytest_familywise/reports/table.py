"""The tables at the end of a run."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..model.evidence import Evidence
from ..model.results import NOT_RUN, GateResult, Result
from ..model.settings import Settings
from ..model.verdict import Verdict
from .failure import proof_count
from .text import aligned, counted, probability

_SMALL_FAMILY = 20
_NEAREST_MISSES = 5
_WORDS = {"xfailed": "XFAIL", "xpassed": "XPASS"}


class Table(NamedTuple):
    title: str | None
    # Each line with the outcome that colours it.
    rows: list[tuple[str, str]]
    tally: str | None


def _word(outcome: str) -> str:
    return _WORDS.get(outcome, outcome.upper())


def holm_table(results: Sequence[Result], settings: Settings, verbosity: int) -> Table | None:
    judged = [(r, r.evidence, r.verdict) for r in results if r.evidence and r.verdict]
    if not judged:
        return None
    judged.sort(key=lambda row: _nearness(*row))
    tally = _tally(results, "calibration" if settings.calibrate else "Holm-Bonferroni correction")
    if verbosity < 0:
        return Table(None, [], f"{tally} (alpha={settings.budget_text}, seed={settings.seed})")
    shown = judged
    if len(judged) > _SMALL_FAMILY and verbosity == 0 and not settings.calibrate:
        shown = judged[: sum(verdict.rejected for *_, verdict in judged) + _NEAREST_MISSES]
    lines = aligned([_row(*row, settings) for row in shown])
    rows = [(line, row[0].outcome) for line, row in zip(lines, shown, strict=True)]
    if hidden := len(judged) - len(shown):
        rows.append((f"  ... and {hidden:,} more that were not rejected (-v shows all)", ""))
    if settings.sizing == "sequential" and not settings.calibrate:
        drawn = sum(_drawn(result, evidence) for result, evidence, _ in judged)
        tally += f"; {counted(drawn, 'sample')} drawn"
    name = "familywise calibration" if settings.calibrate else "Holm-Bonferroni correction"
    size = counted(judged[0][2].family, "test")
    return Table(f"{name}  alpha={settings.budget_text}  {size}", rows, f"  {tally}")


def _cleared_above(result: Result, evidence: Evidence) -> float | None:
    """The level that cleared the test, if an early look did."""
    early = evidence.pvalue == 1 and len(evidence.looks) <= len(result.plan.clear_above)
    return result.plan.clear_above[len(evidence.looks) - 1] if early else None


def _nearness(result: Result, evidence: Evidence, verdict: Verdict) -> tuple[float, ...]:
    """Holm's order, and then the cleared tests, of which the most suspicious come first."""
    if _cleared_above(result, evidence):
        return 1, -len(evidence.looks), evidence.looks[-1][1] or 1
    return 0, -verdict.divisor


def _drawn(result: Result, evidence: Evidence) -> int:
    return result.plan.groups * sum(n or 0 for n, _ in evidence.looks)


def _row(result: Result, evidence: Evidence, verdict: Verdict, settings: Settings) -> list[str]:
    size = f"n={evidence.n:,}" if evidence.n else ""
    if found := evidence.calibration:
        rate = f"{found['rejections'] / found['runs']:.1%}"
        middle = [
            f"rejects {rate} at 0.05 ({found['rejections']:,} of {found['runs']:,})",
            size,
            found["fault"].split(":")[0] if verdict.rejected else found["note"],
        ]
    else:
        looks = len(result.plan.sizes)
        pvalue, bar = evidence.pvalue, f"threshold={probability(settings.budget / verdict.divisor)}"
        if level := _cleared_above(result, evidence):
            pvalue, bar = evidence.looks[-1][1] or 1, f"cleared above {level:g}"
        middle = [
            f"p={probability(pvalue)}",
            bar,
            size,
            f"look {len(evidence.looks)}/{looks}" if looks > 1 else "",
            f"drawn={_drawn(result, evidence):,}" if looks > 1 else "",
        ]
    return [_word(result.outcome), *middle, result.plan.nodeid]


def _tally(results: Sequence[Result], after: str) -> str:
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


def pass_rate_table(results: Sequence[GateResult], verbosity: int) -> Table | None:
    rows = []
    for result in results:
        if (proof := result.proof) and verbosity >= 0:
            claim = f"{'proved' if proof.proved else 'not proved'}: {proof.claim}"
            rows.append((f"  {_word(result.outcome)}  {result.nodeid}", result.outcome))
            rows.append((f"    {proof_count(proof)}; {claim}", ""))
    return Table("pass rates", rows, None) if rows else None
