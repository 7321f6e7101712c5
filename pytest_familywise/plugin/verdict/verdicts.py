"""From the data on pytest's reports to verdicts, and to the record of the run."""

import os
from collections.abc import Iterable, Sequence

import pytest

from ...engine.evidence import Evidence
from ...engine.holm import Holm
from ...engine.plan import Plan
from ...engine.results import (
    NOT_RUN,
    UNDECIDED,
    Failure,
    MarkedResult,
    Run,
    Verdict,
    verdict_alone,
)
from ...reports.terminal import rejection_text, unproved_text
from ...settings import Settings
from .outcomes import (
    bears_on_outcome,
    data_of,
    evidence_of,
    is_crash,
    is_final,
    mark_failed,
    mark_passed,
    outcome_word,
    position_of,
    short_message,
)

# A test's position. Under `--dist each`, plus a multiple of _STRIDE that stands for its worker.
Key = int
_STRIDE = 2**32


class Verdicts:
    """All that one process has heard of the marked tests, and what follows from it."""

    def __init__(self, settings: Settings):
        self.settings = settings
        self._identity = os.urandom(8).hex()
        self._evidence: dict[Key, Evidence] = {}
        # Each verdict as it became certain, and at the end with the threshold of its rank.
        self._verdicts: dict[Key, Verdict] = {}
        self._final: dict[Key, Verdict] = {}
        self._outcomes: dict[Key, str] = {}
        self._failures: dict[Key, Failure] = {}
        self._failed_subtests: dict[str, pytest.TestReport] = {}
        self._excused: set[Key] = set()
        self._worker_offsets: dict[str, int] = {}
        # How often the record of the run has changed.
        self.changes = 0
        self.begin([], [])

    def begin(self, plans: Sequence[Plan], repeated: Sequence[str]) -> None:
        """Take in the tests. Positions count through the plans, and then the `repeated` tests."""
        self.plans, self.repeated = plans, repeated
        self._nodeids = [*(plan.nodeid for plan in plans), *repeated]
        self._holm = Holm[Key](len(plans) * self.settings.copies, self.settings.budget)
        self.changes += 1

    def _is_in_family(self, key: Key) -> bool:
        return key % _STRIDE < len(self.plans)

    def certain_failure(self, position: int, evidence: Evidence) -> str | None:
        """Return the text of the failure, if no other test could save this one."""
        if self._is_in_family(position):
            verdict = self._holm.rejection(evidence.pvalue, evidence.standing.can_fail_alone)
        else:
            verdict = verdict_alone(evidence)
        if verdict and verdict.rejected:
            return self._failure_text(position, evidence, verdict)
        return None

    def _failure_text(self, key: Key, evidence: Evidence, verdict: Verdict) -> str:
        if self._is_in_family(key):
            return rejection_text(self._plan(key, evidence), evidence, verdict, self.settings)
        return unproved_text(evidence)

    def _plan(self, key: Key, evidence: Evidence | None) -> Plan:
        return (evidence and evidence.plan) or self.plans[key % _STRIDE]

    def key(self, report: pytest.TestReport) -> Key | None:
        """Return the key of the report's test, or None if that is not marked."""
        position = position_of(report)
        if position is None:
            if not is_crash(report):
                return None
            # `--dist loadgroup` appends "@" and the group.
            names = (report.nodeid, report.nodeid.rpartition("@")[0])
            known = [name for name in names if name in self._nodeids]
            if not known:
                return None
            position = self._nodeids.index(known[0])
        node = getattr(report, "node", None)
        if self.settings.copies > 1 and node:
            offsets = self._worker_offsets
            return position + offsets.setdefault(node.gateway.id, len(offsets) * _STRIDE)
        return position

    def hear(self, key: Key, report: pytest.TestReport) -> list[Key]:
        """Take in a report, and return the tests whose verdicts became certain.

        A test's first p-value stands.
        """
        evidence, certain = evidence_of(report), {}
        if not self._is_in_family(key):
            if evidence and (key not in self._evidence or verdict_alone(evidence).rejected):
                self._evidence[key], self._verdicts[key] = evidence, verdict_alone(evidence)
        elif evidence:
            if key not in self._evidence:
                self._evidence[key] = evidence
                xfail = (data_of(report) or {}).get("xfail")
                alone, is_excused = (
                    evidence.standing.can_fail_alone,
                    bool(xfail and xfail["excuses"]),
                )
                certain = self._holm.add(key, evidence.pvalue, alone, is_excused)
        elif report.failed or report.skipped:
            certain = self._holm.leave(key)
        self._verdicts.update(certain)
        self.changes += 1
        return list(certain)

    def is_undecided(self, key: Key) -> bool:
        return key in self._evidence and key not in self._verdicts

    def close(self) -> None:
        """Give every verdict that is still open. Tests that never ran count as p = 1."""
        self._final = self._holm.final()
        # Only a rejection quotes the threshold that made it certain.
        rejections = {key: verdict for key, verdict in self._verdicts.items() if verdict.rejected}
        self._verdicts |= self._final | rejections
        self.changes += 1

    def apply(self, key: Key, report: pytest.TestReport) -> None:
        """Give a report the outcome that its test's verdict calls for."""
        data = data_of(report)
        if not data or "xfail" not in data or not is_final(report):
            return
        text = data["failure"]
        raised = bool(text)
        verdict, evidence = self._verdicts.get(key), self._evidence.get(key)
        if not self._is_in_family(key):
            # Each run of a `repeated` test is judged by itself.
            evidence = evidence_of(report)
            verdict = verdict_alone(evidence) if evidence else None
        if not text and evidence and verdict and verdict.rejected:
            text = self._failure_text(key, evidence, verdict)
        if not text:
            mark_passed(report, data["xfail"])
            return
        mark_failed(report, data["xfail"], text, raised)
        if not report.failed:
            self._excused.add(key)

    def has_rejection(self) -> bool:
        """Whether the run must be red, whatever other plugins made of the reports."""
        rejected = {key for key, verdict in self._verdicts.items() if verdict.rejected}
        return bool(rejected - self._excused)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not (bears_on_outcome(report) and is_final(report)):
            return
        key = self.key(report)
        if key is None:
            # A unittest subtest can fail while the report of its test passes.
            if report.failed and hasattr(report, "context"):
                self._failed_subtests[report.nodeid] = report
        elif self._outcomes.get(key) not in ("failed", "error"):
            if not report.failed:
                report = self._failed_subtests.pop(report.nodeid, report)
            self._outcomes[key] = outcome = outcome_word(report)
            if outcome in ("failed", "error", "xfailed"):
                self._failures[key] = Failure(short_message(report), self._replay(key, report))
            self.changes += 1

    def _replay(self, key: Key, report: pytest.TestReport) -> str | None:
        result = self._evidence.get(key)
        if result and result.replay:
            return result.replay["command"]
        return (data_of(report) or {}).get("replay")

    def all_ran(self) -> bool:
        return len(self._outcomes) >= len(self._nodeids) * self.settings.copies

    def _keys(self, positions: Iterable[int]) -> Iterable[Key]:
        """Return the keys of all copies of the tests at these positions."""
        if self.settings.copies == 1:
            return positions
        offsets = [offset for _, offset in sorted(self._worker_offsets.copy().items())]
        keys: list[Key] = []
        for position in positions:
            candidates = (position + offset for offset in offsets)
            heard = [key for key in candidates if key in self._outcomes or key in self._evidence]
            # No worker has a negative offset.
            keys += heard + [position - _STRIDE] * (self.settings.copies - len(heard))
        return keys

    def run(self) -> Run:
        """Return the record of the run so far."""
        verdicts, tests = self._verdicts | self._final, []
        for key in self._keys(range(len(self._nodeids))):
            evidence, nodeid = self._evidence.get(key), self._nodeids[key % _STRIDE]
            outcome = self._outcomes.get(key, UNDECIDED if evidence else NOT_RUN)
            plan = self._plan(key, evidence) if self._is_in_family(key) else None
            ending = outcome, evidence, verdicts.get(key), self._failures.get(key)
            tests.append(MarkedResult(nodeid, plan, *ending))
        return Run(self.settings, self._identity, tests)
