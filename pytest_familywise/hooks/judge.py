"""From stamped reports to verdicts and results."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pytest

from ..model.evidence import Evidence, Proof
from ..model.plan import Plan
from ..model.results import NOT_RUN, GateResult, Result
from ..model.settings import Settings
from ..model.verdict import Family, Verdict
from ..reports.failure import rejection_text, unproved_text
from .outcomes import (
    Stamp,
    bears_on_outcome,
    is_crash,
    mark_failed,
    mark_passed,
    outcome_word,
    stamp_of,
)

# A test's position, and its worker under `--dist each`.
Key = tuple[int, str]


class Judge:
    def __init__(self, settings: Settings):
        self._evidence: dict[Key, Evidence] = {}
        self._proofs: dict[Key, Proof] = {}
        self._verdicts: dict[Key, Verdict] = {}
        self._outcomes: dict[Key, str] = {}
        self.begin([], [], settings)

    def begin(self, plans: Sequence[Plan], gates: Sequence[str], settings: Settings) -> None:
        """Positions count through the plans, and then the `repeated` tests' node ids."""
        self.plans, self.gates, self.settings = plans, gates, settings
        self._nodeids = [*(plan.nodeid for plan in plans), *gates]
        self._family = Family[Key](len(plans) * settings.copies, settings.budget)

    def key(self, report: pytest.TestReport) -> Key | None:
        if stamp := stamp_of(report):
            position = stamp["position"]
        elif is_crash(report) and report.nodeid in self._nodeids:
            # The report that xdist makes up for a crashed worker.
            position = self._nodeids.index(report.nodeid)
        else:
            return None
        node = getattr(report, "node", None) if self.settings.copies > 1 else None
        return position, node.gateway.id if node else ""

    def hear(self, key: Key, report: pytest.TestReport) -> None:
        stamp = stamp_of(report) or {}
        # If a teardown error makes --reruns repeat a test, its first showing stands.
        if "proof" in stamp:
            self._proofs.setdefault(key, Proof(**stamp["proof"]))
        elif "evidence" in stamp:
            if key not in self._evidence:
                self._evidence[key] = evidence = Evidence(**stamp["evidence"])
                self._verdicts.update(self._family.add(key, evidence.pvalue))
        elif (report.failed or report.skipped) and key[0] < len(self.plans):
            self._verdicts.update(self._family.leave(key))

    def undecided(self, key: Key) -> bool:
        return key in self._evidence and key not in self._verdicts

    def close(self) -> None:
        self._verdicts = self._family.close() | self._verdicts

    def _rejection(self, key: Key, stamp: Stamp) -> tuple[Evidence, Verdict] | None:
        if (verdict := self._verdicts[key]).rejected:
            return self._evidence[key], verdict
        # Some plugins run one item many times. Its later runs face the strictest threshold.
        size = self._family.size
        if stamp["evidence"]["pvalue"] <= self.settings.budget / size:
            return Evidence(**stamp["evidence"]), Verdict(True, size, size)
        return None

    def pronounce(self, key: Key, report: pytest.TestReport) -> None:
        stamp = stamp_of(report)
        if not stamp or "xfail" not in stamp or str(report.outcome) == "rerun":
            return
        text = None
        if proof := self._proofs.get(key):
            proof = Proof(**stamp["proof"]) if proof.proved else proof
            text = None if proof.proved else unproved_text(proof)
        elif rejection := self._rejection(key, stamp):
            text = rejection_text(self.plans[key[0]], *rejection, self.settings)
        if text is None:
            mark_passed(report, stamp["xfail"])
        else:
            mark_failed(report, stamp["xfail"], text)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        key = self.key(report) if bears_on_outcome(report) else None
        if key and self._outcomes.get(key) not in ("failed", "error"):
            self._outcomes[key] = outcome_word(report)

    def _keys(self, positions: range) -> Iterator[Key]:
        workers = defaultdict(list)
        for position, worker in self._outcomes:
            workers[position].append(worker)
        for position in positions:
            unheard = ["?"] * (self.settings.copies - len(workers[position]))
            yield from ((position, worker) for worker in sorted(workers[position]) + unheard)

    def results(self) -> list[Result]:
        verdicts = self._family.close()
        adjusted = self._family.adjusted() if self.settings.json else {}
        return [
            Result(
                self.plans[key[0]],
                self._outcomes.get(key, NOT_RUN),
                self._evidence.get(key),
                verdicts.get(key),
                adjusted.get(key),
            )
            for key in self._keys(range(len(self.plans)))
        ]

    def gate_results(self) -> list[GateResult]:
        return [
            GateResult(
                self._nodeids[key[0]], self._outcomes.get(key, NOT_RUN), self._proofs.get(key)
            )
            for key in self._keys(range(len(self.plans), len(self._nodeids)))
        ]
