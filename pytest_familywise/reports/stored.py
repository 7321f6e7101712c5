"""Reading a JSON report back, whichever release wrote it."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from ..engine.results import NOT_RUN
from ..errors import Problem, described
from .chart import finding_lines
from .failure import failed_assertion_lines
from .json_report import FORMAT
from .text import counted, probability


class StoredTest(NamedTuple):
    """One test of a report, in words."""

    nodeid: str
    outcome: str
    failed: bool
    # What it could have caught, and what it drew.
    reach: str
    spent: str
    # For a failure.
    details: str
    replay: str


class StoredRun(NamedTuple):
    """One report."""

    name: str
    # Equal only for copies of one report.
    identity: str
    alpha: float
    runs: int
    seed: str
    effect_scale: float
    exit_code: int | None
    complete: bool
    tests: list[StoredTest]

    @property
    def is_red(self) -> bool:
        return bool(self.exit_code) or any(test.failed for test in self.tests)


def read_report(path: Path) -> StoredRun:
    """Raises Problem, with words that follow the file's name."""
    try:
        report = json.loads(path.read_bytes())
        if report["format"] > FORMAT:
            raise Problem(
                f"has the newer format {report['format']}, and this release reads {FORMAT}; "
                "upgrade pytest-familywise"
            )
        return stored_run(report, str(path))
    except FileNotFoundError:
        raise Problem("is missing; its job may not have run or saved it") from None
    except OSError as error:
        raise Problem(f"cannot be read ({error.strerror})") from None
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise Problem(f"is damaged, or is not our report ({described(error)})") from None


def _typed(value: Any, *types: type) -> Any:
    if type(value) not in types:
        raise TypeError(f"found {value!r:.40} in place of {types[0].__name__}")
    return value


def stored_run(report: dict[str, Any], name: str = "") -> StoredRun:
    settings = report["settings"]
    alpha, runs = _typed(settings["alpha"], float), _typed(settings["runs"], int)
    if not (0 < alpha < 1 <= runs and report["format"] == FORMAT):
        raise ValueError("format, alpha or runs is out of range")
    tests = [_family_test(entry) for entry in _typed(report["tests"], list)]
    tests += [_repeated_test(entry) for entry in _typed(report["repeated"], list)]
    exit_code = _typed(report["exit_code"], int, type(None))
    # Release 0.2.0 wrote its report only at the end, and did not say whether all tests ran.
    complete = _typed(report.get("complete", exit_code in (0, 1)), bool) and exit_code is not None
    complete = complete and all(test.outcome != NOT_RUN for test in tests)
    seed, scale = settings.get("seed_text", settings["seed"]), settings.get("effect_scale", 1)
    # Release 0.2.0 wrote no id.
    identity = str(report.get("run_id") or report)
    return StoredRun(
        name, identity, alpha, runs, str(int(seed)), float(scale), exit_code, complete, tests
    )


def _family_test(entry: dict[str, Any]) -> StoredTest:
    aim = entry.get("aim") or (entry["effect"] and f"an effect of {entry['effect']:.3g}")
    reach = aim or "no stated effect"
    if aim and entry["lone_power"] is not None:
        reach += f", with power {math.floor(entry['lone_power'] * 100 + 1e-6) / 100:.2f}"
    trials, finding = entry.get("trials"), entry.get("finding")
    spent = entry.get("spent") or sum(look["n"] or 0 for look in entry["looks"])
    rejection = entry["rejected"] and (
        f"null hypothesis rejected: p={probability(entry['p'])} "
        f"<= {probability(entry['threshold'])}"
    )
    if rejection and finding and finding.get("title"):
        sizes = rejection.partition(": ")[2]
        entry = {**entry, "message": f"{finding['title']}\n\n  {sizes}"}
    if finding:
        series = [[math.nan if x is None else x for x in row] for row in finding["series"]]
        finding = "\n".join(finding_lines({**finding, "series": series}))  # type: ignore[typeddict-item]
    return _test(
        entry,
        bool(rejection),
        reach,
        counted(spent, "trial" if trials else "sample") if spent else "",
        [entry.get("message") or rejection, finding, trials and _assertions(trials["failures"])],
    )


def _repeated_test(entry: dict[str, Any]) -> StoredTest:
    unproved = entry["proved"] is False and (
        f"pass rate not proved: {entry['passes']:,} of {entry['trials']:,} trials passed"
    )
    return _test(
        entry,
        bool(unproved),
        f"proves that {entry['claim']}" if entry["claim"] else "",
        counted(entry["trials"], "trial") if entry["trials"] else "",
        [entry.get("message") or unproved, _assertions(entry.get("failures", []))],
    )


def _assertions(failures: list[dict[str, Any]]) -> str:
    return "\n".join(
        failed_assertion_lines([(f["count"], f["where"], f["message"]) for f in failures])
    )


def _test(
    entry: dict[str, Any], convicted: bool, reach: str, spent: str, paragraphs: list[Any]
) -> StoredTest:
    outcome = _typed(entry["outcome"], str)
    failed = outcome in ("failed", "error") or (convicted and outcome != "xfailed")
    details, replay = "\n\n".join(filter(None, paragraphs)), _typed(entry.get("replay") or "", str)
    return StoredTest(_typed(entry["nodeid"], str), outcome, failed, reach, spent, details, replay)
