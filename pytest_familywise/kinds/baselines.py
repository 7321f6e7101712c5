"""The file of baselines that a project commits, and finding one test's entry in it."""

import json
import math
import re
import shlex
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ..atomic import replace_file
from ..errors import Problem, described, shown
from .arguments import POSITIVE, Arguments, as_number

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


class BaselinesFile:
    """The file as an update changes it. It keeps each entry's text, so that saving is cheap."""

    def __init__(self, path: Path, launcher: str):
        self.path, self._launcher = path, launcher
        self.baselines: dict[str, Baseline] = {}
        self._texts: dict[str, str] = {}
        self._written: str | None = None

    def reload(self) -> None:
        """Take in what other runs have written meanwhile. Raises Problem or OSError."""
        if self.path.exists() and self.path.read_bytes() == (self._written or "?").encode():
            return
        self.baselines = dict(read_baselines(self.path, self._launcher))
        self._texts = {name: _text(name, entry) for name, entry in self.baselines.items()}

    def save(self, changes: Mapping[str, Baseline]) -> None:
        """Replace the file in one step, so that it is always whole. Raises OSError."""
        self._written = None
        for nodeid, baseline in changes.items():
            self.baselines[nodeid], self._texts[nodeid] = baseline, _text(nodeid, baseline)
        entries = ",\n".join(self._texts[nodeid] for nodeid in sorted(self._texts))
        text = f'{{\n  "format": {FORMAT},\n  "baselines": {{\n{entries}\n  }}\n}}\n'
        replace_file(self.path, [text], durable=True)
        self._written = text


def _text(nodeid: str, baseline: Baseline) -> str:
    entry = json.dumps(baseline._asdict(), indent=2).replace("\n", "\n    ")
    return f"    {json.dumps(nodeid)}: {entry}"


class Lookup(NamedTuple):
    """Where one test's baseline is kept, and what it is."""

    argument: str
    nodeid: str
    # What records it.
    command: str
    # None if this run is to record it.
    found: Baseline | None = None
    # The marker's effect, in a run that scales effects below what the baseline can catch.
    unscaled_effect: float | None = None


def look_up(
    arguments: Arguments, name: str, bounds: tuple[float, float], power: float
) -> Lookup | None:
    """None unless the argument `name` is "baseline". Raises Problem."""
    if not (isinstance(value := arguments.given[name], str) and value == "baseline"):
        return None
    settings, effect = arguments.settings, arguments.effect()
    if not effect:
        raise Problem(f'{name}="baseline" needs effect= in place of n=, to size its recording')
    # pytest-xdist appends the name of a test's group.
    nodeid = re.sub(r"@[^\]:]*$", "", arguments.context().nodeid)
    command = arguments.context().command(UPDATE_FLAG)
    if settings.update_baselines:
        return Lookup(name, nodeid, command)
    found = read_baselines(settings.baselines, shlex.join(settings.launcher)).get(nodeid)
    if found is None:
        raise Problem(
            f"{settings.baselines} has no baseline for it; mark it skip if it cannot run yet, "
            f"or record one with: {command}"
        )
    stated = arguments.number("effect", POSITIVE) or effect
    unscaled = stated if effect < found.effect <= stated else None
    if fault := _mismatch(found, name, bounds, unscaled or effect, power):
        raise Problem(f"its baseline was recorded for {fault}; record it again with: {command}")
    return Lookup(name, nodeid, command, found, unscaled)


def _mismatch(
    found: Baseline, name: str, bounds: tuple[float, float], effect: float, power: float
) -> str:
    if found.argument != name:
        return f"{found.argument}=, not {name}="
    if (found.low, found.high) != bounds:
        return f"other bounds, ({found.low:.10g}, {found.high:.10g})"
    if found.effect > effect and not math.isclose(found.effect, effect):
        return f"a coarser effect, {found.effect:g}"
    return f"a lower power, {found.power:.12g}" if found.power < power else ""
