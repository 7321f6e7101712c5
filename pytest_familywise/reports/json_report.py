"""The report for machines: writing a Run as JSON, and reading it back.

docs/json.md describes the format. Keys are never removed.
"""

import json
import math
from pathlib import Path
from typing import Any

from ..contract.result import Trials
from ..engine.evidence import Evidence, Standing, rate_evidence
from ..engine.plan import Plan
from ..engine.results import NOT_RUN, Failure, MarkedResult, Run, Verdict, verdict_alone
from ..errors import Problem
from ..settings import Settings
from ..stats.pvalues import holm

FORMAT = 1
_SETTINGS = ("alpha", "power", "sizing", "runs", "seed", "calibrate", "effect_scale")
_FAILURE_KEYS = ("count", "where", "message")


def json_text(run: Run) -> str:
    """Return the report of a run."""
    settings = {name: getattr(run.settings, name) for name in _SETTINGS}
    # A reader that holds numbers as doubles would round a large seed.
    settings["seed_text"] = str(run.settings.seed)
    adjusted = _adjusted_pvalues(run)
    report = {
        "format": FORMAT,
        "run_id": run.identity,
        "settings": settings,
        "complete": run.complete,
        "exit_code": run.exit_code,
        "tests": [
            _family_entry(test, run.settings.budget, adjusted.get(index))
            for index, test in enumerate(run.family)
        ],
        "repeated": [_repeated_entry(test) for test in run.repeated],
    }
    # An indent would make the encoder several times slower, and so would `_finite` on every run.
    try:
        return json.dumps(report, allow_nan=False) + "\n"
    except ValueError:
        return json.dumps(_finite(report)) + "\n"


def _adjusted_pvalues(run: Run) -> dict[int, float]:
    """Return Holm's adjusted p-values by position. There are none until the run has ended."""
    if run.exit_code is None:
        return {}
    pvalues = {index: t.evidence.pvalue for index, t in enumerate(run.family) if t.evidence}
    size = max([len(pvalues), *(t.verdict.family_size for t in run.family if t.verdict)])
    return dict(zip(pvalues, holm.adjusted(list(pvalues.values()), size), strict=True))


def _family_entry(test: MarkedResult, budget: float, adjusted: float | None) -> dict[str, Any]:
    _, plan, outcome, evidence, verdict, failure = test
    assert plan
    entry: dict[str, Any] = {
        "nodeid": plan.nodeid,
        "spec": plan.spec,
        "kind": plan.kind,
        "effect": plan.effect,
        "aim": plan.aim,
        "level": plan.level,
        "lone_power": plan.lone_power,
        "planned_n": plan.sizes,
        "looks": [],
        "spent": None,
        "calls": None,
        "repeats": [],
        "standing": None,
        "p": None,
        "threshold": verdict and budget / verdict.divisor,
        "adjusted_p": adjusted,
        "rejected": verdict and verdict.rejected,
        "calibration": None,
        "outcome": outcome,
        "message": failure and failure.message,
        "replay": failure and failure.replay,
        "finding": None,
        "trials": None,
        "notes": [],
        "remark": None,
    }
    if not evidence:
        return entry
    entry["looks"] = [{"n": n, "p": p} for n, p in evidence.looks]
    entry["spent"] = test.samples
    entry["calls"], entry["repeats"] = evidence.calls, evidence.repeats
    entry["standing"] = evidence.standing.value
    entry["p"] = evidence.pvalue
    entry["remark"] = evidence.remark or None
    entry["notes"] = [note for note in (evidence.remark, *evidence.notes) if note]
    if evidence.calibration:
        found = evidence.calibration
        entry["calibration"] = {"runs": found["repeats"], "rejections": found["rejections"]}
    if evidence.finding:
        entry["finding"] = dict(evidence.finding)
        entry["finding"].pop("traceback", None)
    if evidence.trials:
        entry["trials"] = {**evidence.trials, "failures": _failure_entries(evidence.trials)}
    entry.update(evidence.details)
    return entry


def _repeated_entry(test: MarkedResult) -> dict[str, Any]:
    nodeid, _, outcome, evidence, _, failure = test
    trials = evidence and evidence.trials
    return {
        "nodeid": nodeid,
        "claim": evidence and evidence.details["claim"],
        "passes": trials and trials["passes"],
        "trials": trials and trials["count"],
        "skips": trials and trials["skips"],
        "needed": evidence and evidence.details["needed"],
        "proved": evidence and evidence.pvalue == 1,
        "outcome": outcome,
        "message": failure and failure.message,
        "failures": _failure_entries(trials) if trials else [],
        "replay": failure and failure.replay,
        "notes": test.notes,
    }


def _failure_entries(trials: Trials) -> list[dict[str, Any]]:
    return [dict(zip(_FAILURE_KEYS, failure, strict=True)) for failure in trials["failures"]]


def _finite(value: Any) -> Any:
    """Return a copy with null for each infinity and NaN, which strict JSON lacks."""
    if isinstance(value, dict):
        return {key: _finite(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def read_run(path: Path) -> Run:
    """Return the run that a report of any release holds, as far as the report tells it.

    Raises Problem for a newer format. A damaged report raises whatever reading it does.
    """
    report = json.loads(path.read_bytes())
    if report["format"] > FORMAT:
        raise Problem(
            f"has the newer format {report['format']}, and this release reads {FORMAT}; "
            "upgrade pytest-familywise"
        )
    stored = report["settings"]
    settings = Settings(
        int(stored.get("seed_text", stored["seed"])),
        _typed(stored["alpha"], float),
        stored["power"],
        stored["sizing"],
        float(stored.get("effect_scale", 1)),
        _typed(stored["runs"], int),
        calibrate=stored["calibrate"],
    )
    if not (0 < settings.alpha < 1 <= settings.runs and report["format"] == FORMAT):
        raise ValueError("format, alpha or runs is out of range")
    entries = _typed(report["tests"], list)
    # The smallest threshold is the budget over the size of the family.
    lone_level = min((e["threshold"] for e in entries if e["threshold"]), default=settings.budget)
    family = [_family_test(entry, settings, lone_level) for entry in entries]
    repeated = [_repeated_test(entry) for entry in _typed(report["repeated"], list)]
    exit_code = _typed(report["exit_code"], int, type(None))
    # Release 0.2.0 wrote no id, and did not say whether all tests ran.
    run = Run(settings, str(report.get("run_id") or report), family + repeated)
    complete = _typed(report.get("complete", exit_code in (0, 1)), bool)
    if exit_code is None or any(test.outcome == NOT_RUN for test in run.tests):
        complete = False
    return run._replace(complete=complete, exit_code=exit_code, name=str(path))


def _typed(value: Any, *types: type) -> Any:
    if type(value) not in types:
        raise TypeError(f"found {value!r:.40} in place of {types[0].__name__}")
    return value


def _family_test(entry: dict[str, Any], settings: Settings, lone_level: float) -> MarkedResult:
    plan = Plan(
        _typed(entry["nodeid"], str),
        entry["spec"],
        level=entry["level"],
        lone_level=lone_level,
        power=settings.power,
        sizes=tuple(entry["planned_n"]),
        kind=entry["kind"],
        effect=entry["effect"],
        aim=entry.get("aim"),
        lone_power=entry["lone_power"],
    )
    evidence = None if entry["p"] is None else _evidence(entry)
    verdict = None
    if entry["rejected"] is not None:
        divisor = round(settings.budget / entry["threshold"])
        family_size = round(settings.budget / lone_level)
        verdict = Verdict(_typed(entry["rejected"], bool), divisor, family_size)
    return MarkedResult(
        plan.nodeid, plan, _typed(entry["outcome"], str), evidence, verdict, _failure(entry)
    )


def _evidence(entry: dict[str, Any]) -> Evidence:
    finding, trials, remark = entry.get("finding"), entry.get("trials"), entry.get("remark") or ""
    if finding:
        rows = [[math.nan if cell is None else cell for cell in row] for row in finding["series"]]
        finding["series"] = rows
    if trials:
        trials["failures"] = _failures(trials)
    return Evidence(
        entry["p"],
        tuple((look["n"], look["p"]) for look in entry["looks"]),
        # Releases before 0.5.0 repeated no failure.
        standing=Standing(entry.get("standing", "once")),
        calls=entry.get("calls", len(entry["looks"])),
        repeats=tuple(entry.get("repeats", ())),
        finding=finding,
        trials=trials,
        remark=remark,
        notes=tuple(note for note in entry.get("notes", ()) if note != remark),
        spent=entry.get("spent") or sum(look["n"] or 0 for look in entry["looks"]),
    )


def _repeated_test(entry: dict[str, Any]) -> MarkedResult:
    evidence = verdict = None
    if entry["proved"] is not None:
        trials: Any = {"count": entry["trials"], "passes": entry["passes"]}
        trials.update(skips=entry.get("skips", 0), failures=_failures(entry))
        proved, notes = _typed(entry["proved"], bool), tuple(entry.get("notes", ()))
        evidence = rate_evidence(trials, entry["claim"], entry["needed"], proved)
        evidence, verdict = evidence._replace(notes=notes), verdict_alone(evidence)
    nodeid, outcome = _typed(entry["nodeid"], str), _typed(entry["outcome"], str)
    return MarkedResult(nodeid, None, outcome, evidence, verdict, _failure(entry))


def _failure(entry: dict[str, Any]) -> Failure | None:
    message = entry.get("message")
    return None if message is None else Failure(message, entry.get("replay"))


def _failures(entry: dict[str, Any]) -> list[tuple[Any, ...]]:
    return [tuple(each[key] for key in _FAILURE_KEYS) for each in entry.get("failures", ())]
