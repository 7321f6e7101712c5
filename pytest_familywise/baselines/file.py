"""The file of baselines that a project commits, and finding one test's entry in it.

docs/baselines.md describes the file. Format 2 adds benchmarks to format 1, and format 3 adds their
scores with no bounds. A file is written in the oldest format that can hold it.
"""

import json
import math
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..atomic import replace_file
from ..contract.arguments import POSITIVE, Arguments, as_number
from ..data.items import NO_BOUNDS, Items, digest
from ..errors import Problem, described, shown
from ..stats.bisection import Floats

FORMAT = 3
UPDATE_FLAG = "--familywise-update-baselines"
# An item's score is kept to a millionth of its bounds' width, or else to six significant digits.
_DIGITS = 6


class Baseline(NamedTuple):
    """What a test of trials measured, and what it was measured for."""

    # The argument that it stands for: rate, at_least or at_most.
    argument: str
    mean: float
    sd: float
    trials: int
    low: float
    high: float
    effect: float
    power: float


class ItemScores(NamedTuple):
    """One metric of one pass over a benchmark. Only items with an unusual score are listed."""

    argument: str
    # How many items there were, and a fingerprint of their ids.
    items: int
    ids: str
    low: float | None
    high: float | None
    # The commonest score, and the score of each item that had another.
    usual: float
    others: Mapping[str, float]

    @classmethod
    def of(cls, items: Items, argument: str, bounds: tuple[float, float] | None) -> "ItemScores":
        """Return the recording of a pass. It has bounds of 0 and 1 if those suit its scores."""
        ids, scores = items.ids, items.scores
        if not bounds and np.all((scores == 0) | ((scores >= 1e-3) & (scores <= 1))):
            bounds = (0.0, 1.0)
        low, high = bounds or (None, None)
        entry = cls(argument, len(ids), digest(ids), low, high, 0, {})
        # JSON writes an integer with no ".0".
        kept = [
            int(x) if x.is_integer() and abs(x) < 1e15 else x
            for x in entry.rounded(scores).tolist()
        ]
        usual = Counter(sorted(kept)).most_common(1)[0][0]
        # Shorter ids come first, so that numbers are in their order.
        pairs = sorted(zip(ids, kept, strict=True), key=lambda pair: (len(pair[0]), pair[0]))
        return entry._replace(usual=usual, others={item: x for item, x in pairs if x != usual})

    @property
    def bounds(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)

    @property
    def mean(self) -> float:
        """The mean score. The file shows it to reviewers, but a merge can leave that line stale."""
        total = math.fsum(self.others.values()) + (self.items - len(self.others)) * self.usual
        return float(self.rounded(np.array([total / self.items]))[0])

    def rounded(self, scores: Floats) -> Floats:
        """Return scores as the file keeps them."""
        if not self.bounds:
            return np.array([float(f"{score:.{_DIGITS}g}") for score in scores.tolist()])
        low, high = self.bounds
        rounded = np.round(scores, _DIGITS - math.floor(math.log10(high - low)))
        # Rounding takes no score out of the bounds.
        return np.clip(rounded, np.minimum(scores, low), np.maximum(scores, high))


# A benchmark's entry has the scores of each metric.
Entry = Baseline | Mapping[str, ItemScores]


def read_baselines(path: Path, launcher: str) -> Mapping[str, Entry]:
    """Return the entries by node id, or none if there is no file. Raises Problem."""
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
def _parse(text: str) -> Mapping[str, Entry]:
    for number, line in enumerate(text.split("\n"), start=1):
        if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
            raise ValueError(f"it has a merge conflict at line {number}")
    content = json.loads(text, object_pairs_hook=_without_repeats)
    version = content.get("format") if isinstance(content, dict) else None
    if as_number(version) > FORMAT:
        raise Problem(
            f"the baselines file has format {shown(version)}, which needs a newer "
            "pytest-familywise; upgrade it"
        )
    is_known = as_number(version) in range(1, FORMAT + 1)
    if not (is_known and isinstance(content.get("baselines"), dict)):
        raise ValueError('it lacks "format" or "baselines"')
    return {nodeid: read_entry(nodeid, entry) for nodeid, entry in content["baselines"].items()}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"{shown(key)} appears twice, as after a bad merge")
    return content


def read_entry(nodeid: str, entry: Any) -> Entry:
    """Return an entry from its plain form. Raises ValueError if no test can have measured it."""
    is_benchmark = isinstance(entry, dict) and entry.keys() == {"metrics"}
    if not (is_benchmark and isinstance(entry["metrics"], dict)):
        return _baseline(nodeid, entry)
    return {name: _item_scores(nodeid, scores) for name, scores in entry["metrics"].items()}


def _baseline(nodeid: str, entry: Any) -> Baseline:
    _check_keys(nodeid, entry, Baseline._fields)
    mean, sd, trials, low, high, effect, power = (as_number(entry[k]) for k in Baseline._fields[1:])
    # Scores within the bounds vary this much at most, and passes and failures exactly so.
    width, variance = high - low, max((mean - low) * (high - mean), 0)
    if entry["argument"] == "rate":
        sd = float(f"{math.sqrt(variance):.9g}")
    sound = {
        "argument": entry["argument"] in ("rate", "at_least", "at_most"),
        "low": math.isfinite(low),
        "high": 0 < width < 1e150,
        "mean": low <= mean <= high,
        "sd": sd >= 0 and sd * sd <= variance + 1e-6 * width * width,
        "trials": 1 <= trials <= 1e15 and trials.is_integer(),
        "effect": 0 < effect < math.inf,
        "power": 0 < power < 1,
    }
    _check_values(nodeid, entry, sound)
    return Baseline(**{**entry, "sd": sd})


def _item_scores(nodeid: str, entry: Any) -> ItemScores:
    if isinstance(entry, dict):
        entry = {key: value for key, value in entry.items() if key != "mean"}
    _check_keys(nodeid, entry, ItemScores._fields)
    items, low, high, usual = (as_number(entry[key]) for key in ("items", "low", "high", "usual"))
    if entry["low"] is entry["high"] is None:
        low, high = NO_BOUNDS
    listed = entry["others"]
    others = list(map(as_number, listed.values())) if isinstance(listed, dict) else [math.nan]
    sound = {
        "argument": entry["argument"] in ("at_least", "at_most"),
        "low": math.isfinite(low),
        "high": 1e-150 < high - low < 1e150,
        "items": max(len(others), 1) <= items <= 1e15 and items.is_integer(),
        "ids": isinstance(entry["ids"], str),
        "usual": low <= usual <= high,
        "others": all(low <= score <= high for score in others),
    }
    _check_values(nodeid, entry, sound)
    return ItemScores(**{**entry, "items": int(items)})


def _check_keys(nodeid: str, entry: object, keys: Sequence[str]) -> None:
    if not isinstance(entry, dict) or entry.keys() != set(keys):
        raise ValueError(f"{shown(nodeid)} must have just the keys {', '.join(keys)}")


def _check_values(nodeid: str, entry: Mapping[str, object], sound: Mapping[str, bool]) -> None:
    for key, holds in sound.items():
        if not holds:
            raise ValueError(f"{shown(nodeid)} has an impossible {key}, {shown(entry[key])}")


def write_baselines(path: Path, entries: Mapping[str, Entry]) -> None:
    """Replace the file in one step, so that it is always whole. Raises OSError."""
    version = max(map(_format_of, entries.values()), default=1)
    body = ",\n".join(_text(nodeid, entries[nodeid]) for nodeid in sorted(entries))
    text = f'{{\n  "format": {version},\n  "baselines": {{\n{body}\n  }}\n}}\n'
    replace_file(path, text, durable=True)


def _format_of(entry: Entry) -> int:
    if isinstance(entry, Baseline):
        return 1
    return 2 if all(scores.bounds for scores in entry.values()) else 3


def _text(nodeid: str, entry: Entry) -> str:
    if isinstance(entry, Baseline):
        plain = entry._asdict()
    else:
        metrics = {
            name: {"argument": scores.argument, "mean": scores.mean, **scores._asdict()}
            for name, scores in sorted(entry.items())
        }
        plain = {"metrics": metrics}
    text = json.dumps(plain, indent=2, ensure_ascii=False).replace("\n", "\n    ")
    # The items' lines are the deepest, and their indent would double the file's size.
    text = text.replace("\n" + " " * 12, "\n\t")
    return f"    {json.dumps(nodeid)}: {text}"


class Place(NamedTuple):
    """The name under which a test's baseline is kept, and the command that records it."""

    nodeid: str
    command: str

    def mismatch(self, fault: str) -> Problem:
        return Problem(
            f"its baseline {fault}; if that is meant, record it again with: {self.command}"
        )


def is_baseline(value: object) -> bool:
    """Whether a marker's value asks for the baseline. The value may be an array."""
    return isinstance(value, str) and value == "baseline"


def place_of(arguments: Arguments) -> Place:
    """Return the place of the test whose marker this is."""
    context = arguments.context()
    # pytest-xdist appends the name of a test's group.
    return Place(re.sub(r"@[^\]:]*$", "", context.nodeid), context.command(UPDATE_FLAG))


def _find(arguments: Arguments) -> tuple[Place, Entry | None]:
    """Return a test's entry, or None if this run is to record it. Raises Problem."""
    settings, place = arguments.settings, place_of(arguments)
    if settings.update_baselines:
        return place, None
    found = read_baselines(settings.baselines, shlex.join(settings.launcher)).get(place.nodeid)
    if found is None:
        raise Problem(
            f"{settings.baselines} has no baseline for it; mark it skip if it cannot run yet, "
            f"or record one with: {place.command}"
        )
    return place, found


def find_item_scores(arguments: Arguments) -> tuple[Place, Mapping[str, ItemScores] | None]:
    """Return a benchmark's scores by metric, or None if this run records them. Raises Problem."""
    place, found = _find(arguments)
    if isinstance(found, Baseline):
        raise place.mismatch("was recorded for a test of trials, not a benchmark")
    return place, found


class Lookup(NamedTuple):
    """Where the baseline of a test of trials is kept, and what it is."""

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
    """Return the baseline of a test of trials, if the argument `name` asks. Raises Problem."""
    if not is_baseline(arguments.given[name]):
        return None
    effect = arguments.effect()
    if not effect:
        raise Problem(f'{name}="baseline" needs effect= in place of n=, to size its recording')
    place, found = _find(arguments)
    if found is None:
        return Lookup(name, *place)
    if not isinstance(found, Baseline):
        raise place.mismatch('was recorded for test="benchmark"')
    stated = arguments.number("effect", POSITIVE) or effect
    unscaled = stated if effect < found.effect <= stated else None
    fault = _mismatch(found, name, bounds, unscaled or effect, power)
    if fault:
        raise place.mismatch(f"was recorded for {fault}")
    return Lookup(name, *place, found, unscaled)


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
