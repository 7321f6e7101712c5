"""The report for machines. docs/json.md describes the format; keys are never removed."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..model.results import FamilyTest, RepeatedTest
from ..model.settings import Settings
from ..stats import holm

FORMAT = 1
_SETTINGS = ("alpha", "power", "sizing", "runs", "seed", "calibrate")


def write_json(
    path: Path,
    settings: Settings,
    exit_code: int,
    family: Sequence[FamilyTest],
    repeated: Sequence[RepeatedTest],
) -> None:
    pairs = zip(family, _adjusted(family), strict=True)
    report = {
        "format": FORMAT,
        # A reader that holds numbers as doubles would round a large seed.
        "settings": {name: getattr(settings, name) for name in _SETTINGS}
        | {"seed_text": str(settings.seed)},
        "exit_code": exit_code,
        "tests": [_family_test(test, adjusted, settings) for test, adjusted in pairs],
        "repeated": [_repeated_test(test) for test in repeated],
    }
    path.write_text(json.dumps(report, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def _adjusted(family: Sequence[FamilyTest]) -> list[float | None]:
    pvalues = [test.evidence.pvalue for test in family if test.evidence]
    size = max((test.verdict.family_size for test in family if test.verdict), default=0)
    adjusted = iter(holm.adjusted(pvalues + [1.0] * (size - len(pvalues))))
    return [next(adjusted) if test.evidence else None for test in family]


def _family_test(test: FamilyTest, adjusted: float | None, settings: Settings) -> dict[str, Any]:
    plan, outcome, evidence, verdict = test
    found = evidence and evidence.calibration
    return {
        "nodeid": plan.nodeid,
        "spec": plan.spec,
        "kind": plan.kind,
        "effect": plan.effect,
        "level": plan.level,
        "lone_power": plan.lone_power,
        "planned_n": plan.sizes,
        "looks": [{"n": n, "p": p} for n, p in evidence.looks] if evidence else [],
        "p": evidence and evidence.pvalue,
        "threshold": verdict and settings.budget / verdict.divisor,
        "adjusted_p": adjusted,
        "rejected": verdict and verdict.rejected,
        "calibration": found and {"runs": found["repeats"], "rejections": found["rejections"]},
        "outcome": outcome,
    }


def _repeated_test(test: RepeatedTest) -> dict[str, Any]:
    nodeid, outcome, result = test
    return {
        "nodeid": nodeid,
        "claim": result and result.claim,
        "passes": result and result.trials["passes"],
        "trials": result and result.trials["count"],
        "needed": result and result.needed,
        "proved": result and result.proved,
        "outcome": outcome,
    }
