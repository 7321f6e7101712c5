"""The file of baselines that a project commits. docs/pass-rates.md describes its format."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ...atomic import replace_file
from ...errors import Problem, described, shown
from ..arguments import as_number

FORMAT = 1
UPDATE_FLAG = "--familywise-update-baselines"


class Baseline(NamedTuple):
    """What one test measured, and what it was measured for."""

    # The argument that it stands for: rate, at_least or at_most.
    argument: str
    mean: float
    sd: float
    trials: int
    low: float
    high: float
    effect: float
    power: float


def read_baselines(path: Path, launcher: str) -> Mapping[str, Baseline]:
    """By node id; none if there is no file. Raises Problem."""
    try:
        return _parse(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise Problem(f"cannot read the baselines file: {described(error)}") from None
    except (ValueError, RecursionError) as error:
        raise Problem(
            f"the baselines file {path} is damaged or unusable: {error}. Mend it or restore it "
            f"from version control, or delete it and run: {launcher} {UPDATE_FLAG}"
        ) from None


# Every test that has a baseline asks for the same file.
@lru_cache(maxsize=1)
def _parse(text: str) -> Mapping[str, Baseline]:
    for number, line in enumerate(text.split("\n"), start=1):
        if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
            raise ValueError(f"it has a merge conflict at line {number}")
    content = json.loads(text, object_pairs_hook=_without_repeats)
    version = content.get("format") if isinstance(content, dict) else None
    if as_number(version) > FORMAT:
        raise ValueError(f"its format, {shown(version)}, needs a newer pytest-familywise")
    if as_number(version) != FORMAT or not isinstance(content.get("baselines"), dict):
        raise ValueError(f'it lacks "format": {FORMAT} or "baselines"')
    return {nodeid: _baseline(nodeid, entry) for nodeid, entry in content["baselines"].items()}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{shown(key)} appears twice, as after a bad merge")
    return dict(pairs)


def _baseline(nodeid: str, entry: object) -> Baseline:
    if not isinstance(entry, dict) or entry.keys() != set(Baseline._fields):
        raise ValueError(f"{shown(nodeid)} must have just the keys {', '.join(Baseline._fields)}")
    mean, sd, trials, low, high, effect, power = (as_number(entry[k]) for k in Baseline._fields[1:])
    width = high - low
    sound = {
        "argument": entry["argument"] in ("rate", "at_least", "at_most"),
        "low": math.isfinite(low),
        "high": 0 < width < 1e150,
        "mean": low <= mean <= high,
        # No scores within the bounds vary more than this.
        "sd": sd >= 0 and sd * sd <= (mean - low) * (high - mean) + 1e-6 * width * width,
        "trials": 1 <= trials <= 1e15 and trials.is_integer(),
        "effect": 0 < effect < math.inf,
        "power": 0 < power < 1,
    }
    for key, holds in sound.items():
        if not holds:
            raise ValueError(f"{shown(nodeid)} has an impossible {key}, {shown(entry[key])}")
    return Baseline(**entry)


def write_baselines(path: Path, baselines: Mapping[str, Baseline]) -> None:
    """Replaces the file in one step, so that it is always whole. Raises OSError."""
    entries = {nodeid: baselines[nodeid]._asdict() for nodeid in sorted(baselines)}
    text = json.dumps({"format": FORMAT, "baselines": entries}, indent=2) + "\n"
    replace_file(path, [text], durable=True)
