"""The report for machines. docs/json.md describes the format; keys are never removed."""

import math
from collections.abc import Sequence
from json import JSONEncoder
from typing import Any

from ..engine.evidence import Evidence
from ..engine.plan import Plan
from ..engine.results import Failure, FamilyTest, RepeatedTest, Run
from ..kinds.result import Trials
from ..stats.pvalues import holm

FORMAT = 1
_SETTINGS = ("alpha", "power", "sizing", "runs", "seed", "calibrate", "effect_scale")
_encode = JSONEncoder(allow_nan=False, check_circular=False).encode


class JsonReport:
    """Makes the report's text again and again, and encodes only the parts that changed.

    The text has a line for each test, and comes in pieces: joining megabytes is slow.
    """

    def __init__(self) -> None:
        self._plans: dict[int, str] = {}
        self._designs: dict[tuple[object, ...], str] = {}
        self._evidence: dict[int, str] = {}
        self._outcomes: dict[tuple[str, Failure | None], str] = {}
        # By the id of each plan. A test has several lines only under `--dist each`.
        self._lines: dict[int, str] = {}

    def whole(self, run: Run) -> list[str]:
        self._lines.clear()
        return self.updated(run)

    def updated(self, run: Run) -> list[str]:
        """Family tests that `run` leaves out stay as they last were."""
        self._lines |= self._family_lines(run)
        settings = run.settings
        head = {
            "format": FORMAT,
            "run_id": run.identity,
            # A reader that holds numbers as doubles would round a large seed.
            "settings": {name: getattr(settings, name) for name in _SETTINGS}
            | {"seed_text": str(settings.seed)},
            "complete": run.complete,
            "exit_code": run.exit_code,
        }
        return [
            "{\n",
            *(f' "{key}": {_encode(value)},\n' for key, value in head.items()),
            ' "tests": ',
            *_list(list(self._lines.values())),
            ',\n "repeated": ',
            *_list([f",\n  {_encode(_repeated_test(test))}" for test in run.repeated]),
            "\n}\n",
        ]

    def _family_lines(self, run: Run) -> dict[int, str]:
        lines: dict[int, str] = {}
        budget, ended = run.settings.budget, run.exit_code is not None
        adjusted = _adjusted(run.family) if ended else [None] * len(run.family)
        for test, adjusted_p in zip(run.family, adjusted, strict=True):
            plan, outcome, evidence, verdict, failure = test
            # The run keeps every plan and evidence, so their ids are never reused.
            if not (planned := self._plans.get(plan_id := id(plan))):
                planned = self._plans[plan_id] = self._plan_text(plan)
            if not (shown := self._evidence.get(id(evidence))):
                shown = _encode(_evidence_keys(evidence, plan.groups))[1:-1]
                self._evidence[id(evidence)] = shown
            if not (ending := self._outcomes.get((outcome, failure))):
                ending = _encode(_outcome_keys(outcome, failure))[1:]
                self._outcomes[outcome, failure] = ending
            threshold = budget / verdict.divisor if verdict else "null"
            rejected = ("true" if verdict.rejected else "false") if verdict else "null"
            lines[plan_id] = lines.get(plan_id, "") + (
                f',\n  {planned}, "threshold": {threshold}, "rejected": {rejected}, '
                f'"adjusted_p": {"null" if adjusted_p is None else adjusted_p}, {shown}, {ending}'
            )
        return lines

    def _plan_text(self, plan: Plan) -> str:
        """Parametrized tests differ only in their node id and level."""
        design = id(plan.spec), plan.kind, plan.effect, plan.aim, plan.lone_power, plan.sizes
        if design not in self._designs:
            self._designs[design] = _encode(_design_keys(plan))[1:-1]
        nodeid = _encode(plan.nodeid)
        return f'{{"nodeid": {nodeid}, "level": {plan.level!r}, {self._designs[design]}'


def _list(lines: list[str]) -> list[str]:
    """Each line starts with a comma."""
    return ["[", lines[0][1:], *lines[1:], "\n ]"] if lines else ["[]"]


def _adjusted(family: Sequence[FamilyTest]) -> list[float | None]:
    pvalues = [test.evidence.pvalue for test in family if test.evidence]
    size = max((test.verdict.family_size for test in family if test.verdict), default=0)
    adjusted = iter(holm.adjusted(pvalues, max(size, len(pvalues))))
    return [next(adjusted) if test.evidence else None for test in family]


def _design_keys(plan: Plan) -> dict[str, Any]:
    return {
        "spec": plan.spec,
        "kind": plan.kind,
        "effect": plan.effect,
        "aim": plan.aim,
        "lone_power": plan.lone_power,
        "planned_n": plan.sizes,
    }


def _evidence_keys(evidence: Evidence | None, groups: int) -> dict[str, Any]:
    found = evidence and evidence.calibration
    return {
        "looks": [{"n": n, "p": p} for n, p in evidence.looks] if evidence else [],
        "spent": evidence and evidence.spent * groups,
        "p": evidence and evidence.pvalue,
        "calibration": found and {"runs": found["repeats"], "rejections": found["rejections"]},
        "finding": evidence and evidence.finding and _finite(evidence.finding),
        "trials": evidence and _trials(evidence.trials),
        "notes": [*filter(None, [evidence.remark]), *evidence.notes] if evidence else [],
        **(_finite(dict(evidence.details)) if evidence else {}),
    }


def _outcome_keys(outcome: str, failure: Failure | None) -> dict[str, Any]:
    return {
        "outcome": outcome,
        "message": failure and failure.message,
        "replay": failure and failure.replay,
    }


def _finite(value: Any) -> Any:
    """A finding, or a part of one. Strict JSON has no infinity and no NaN."""
    if isinstance(value, dict):
        return {key: _finite(part) for key, part in value.items() if key != "traceback"}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _failures(trials: Trials) -> list[dict[str, Any]]:
    keys = ("count", "where", "message")
    return [dict(zip(keys, failure, strict=True)) for failure in trials["failures"]]


def _trials(trials: Trials | None) -> dict[str, Any] | None:
    return {**trials, "failures": _failures(trials)} if trials else None


def _repeated_test(test: RepeatedTest) -> dict[str, Any]:
    nodeid, outcome, result, failure = test
    return {
        "nodeid": nodeid,
        "claim": result and result.claim,
        "passes": result and result.trials["passes"],
        "trials": result and result.trials["count"],
        "needed": result and result.needed,
        "proved": result and result.proved,
        "outcome": outcome,
        "message": failure and failure.message,
        "failures": _failures(result.trials) if result else [],
        "replay": failure and failure.replay,
    }
