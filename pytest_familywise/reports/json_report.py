"""The report for machines. docs/json.md describes the format; keys are never removed."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..model.results import GateResult, Result
from ..model.settings import Settings

FORMAT = 1


def write_json(
    path: Path,
    settings: Settings,
    exit_code: int,
    results: Sequence[Result],
    gates: Sequence[GateResult],
) -> None:
    report = {
        "format": FORMAT,
        "settings": {
            name: getattr(settings, name)
            for name in ("alpha", "power", "sizing", "runs", "seed", "calibrate")
        },
        "exit_code": exit_code,
        "tests": [_test(result, settings) for result in results],
        "repeated": [_gate(gate) for gate in gates],
    }
    path.write_text(json.dumps(report, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def _test(result: Result, settings: Settings) -> dict[str, Any]:
    plan, evidence, verdict = result.plan, result.evidence, result.verdict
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
        "adjusted_p": result.adjusted,
        "rejected": verdict and verdict.rejected,
        "calibration": found and {"runs": found["runs"], "rejections": found["rejections"]},
        "outcome": result.outcome,
    }


def _gate(gate: GateResult) -> dict[str, Any]:
    counts = {
        name: gate.proof and getattr(gate.proof, name)
        for name in ("claim", "passes", "trials", "needed", "proved")
    }
    return {"nodeid": gate.nodeid, **counts, "outcome": gate.outcome}
