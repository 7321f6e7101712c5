"""Recordings: the runs that `dist="baseline"` compares with, in one JSON file for each test.

docs/snapshots.md describes the file. Floats are kept whole, as little-endian bytes in Base64, which
takes half the room of their digits. The summary is for reviewers, and is never read back.
"""

import base64
import enum
import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from ..atomic import file_name
from ..data.labels import REAL
from ..data.records import MISSING, Field, Records, filled, output_columns
from ..data.sample import as_array, objects
from ..errors import Problem, described, shown
from .file import Place

FORMAT = 1
# How many steps of a series, and how many labels, the summary shows.
_STEPS, _LABELS = 11, 5


def recording_path(baselines: Path, nodeid: str) -> Path:
    """Return where a test's recording is kept, given the path of the baselines file."""
    return baselines.with_name(f"{baselines.stem}-recordings") / file_name(nodeid, ".json")


def read_recording(path: Path, place: Place) -> Records | None:
    """Return the recorded runs, or None if there is no file. Raises Problem."""
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
        if content["format"] > FORMAT:
            raise Problem(f"the recording {path} needs a newer pytest-familywise; upgrade it")
        if content["checksum"] != _checksum(content["outputs"]):
            raise ValueError("the runs do not match their checksum")
        return _decoded(content["outputs"])
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Problem(f"cannot read its recording: {described(error)}") from None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise Problem(
            f"the recording {path} is damaged or has a merge conflict ({described(error)}). "
            f"Restore it from version control, or delete it and run: {place.command}"
        ) from None


def recording_text(nodeid: str, runs: Records) -> str:
    """Return the file for these runs, with a line for each entry. Raises Problem."""
    outputs, stored = _encoded(runs), as_stored(runs)
    columns = output_columns(stored, stored, "", _STEPS)
    summary = {each.name: _summary(each.first) for each in columns if each.part != MISSING}
    head = {"format": FORMAT, "test": nodeid, "runs": runs.size, "summary": summary}
    top = json.dumps({**head, "checksum": _checksum(outputs)}, indent=2).removesuffix("\n}")
    lines = ",\n".join(f"    {json.dumps(name)}: {_line(each)}" for name, each in outputs.items())
    return f'{top},\n  "outputs": {{\n{lines}\n  }}\n}}\n'


def as_stored(runs: Records) -> Records:
    """Return the runs as a recording would give them back, so that labels compare equal."""
    stored = _decoded(json.loads(_line(_encoded(runs)))).fields
    return Records.of(
        {
            name: stored[name]._replace(precision=each.precision)
            for name, each in runs.fields.items()
        }
    )


def _encoded(runs: Records) -> dict[str, dict[str, Any]]:
    outputs = {}
    for name, field in runs.fields.items():
        is_there, sample = field.present()
        entry: dict[str, Any] = {} if field.lengths is None else {"lengths": field.lengths.tolist()}
        if sample.precision and sample.exact is None:
            floats = filled(sample.values, is_there, np.nan)
            data = floats.astype(floats.dtype.newbyteorder("<")).tobytes()
            entry |= {"type": floats.dtype.name, "floats": base64.b64encode(data).decode()}
        else:
            sample = sample.as_labels()
            labels = objects([_storable(name, each) for each in sample.labels or ()])
            entry["values"] = filled(labels[sample.values], is_there, None).tolist()
        outputs[name] = entry
    return outputs


def _storable(name: str, label: object) -> object:
    if isinstance(label, enum.Enum):
        return int(label) if isinstance(label, int) else label.name
    if isinstance(label, str | int | REAL):
        return label if isinstance(label, str | int) else float(label)
    raise Problem(
        f"{shown(name)} holds {shown(label)}, which a recording cannot keep; return numbers, "
        "text, enum members or None"
    )


def _decoded(outputs: dict[str, dict[str, Any]]) -> Records:
    fields = {}
    for name, entry in outputs.items():
        if "floats" in entry:
            dtype = np.dtype(entry["type"])
            data = np.frombuffer(base64.b64decode(entry["floats"]), dtype.newbyteorder("<"))
            values = data.astype(dtype)
        else:
            values = as_array(entry["values"], name)
        fields[name] = Field(values, np.array(entry["lengths"]) if "lengths" in entry else None)
    return Records.of(fields)


def _line(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True)


def _checksum(outputs: object) -> str:
    return hashlib.sha256(_line(outputs).encode()).hexdigest()[:16]


def _summary(field: Field) -> str:
    is_there, sample = field.present()
    parts = [] if is_there.all() else [f"{1 - is_there.mean():.1%} missing"]
    if sample.labels or sample.values.dtype == bool:
        commonest = Counter(sample.counts()).most_common(_LABELS)
        parts += [f"{count / is_there.size:.1%} {shown(each)}" for each, count in commonest]
    elif sample.size:
        values = sample.values.astype(float)
        low, high = np.quantile(values, [0.05, 0.95], method="nearest")
        parts.append(
            f"mean {values.mean():.4g}, sd {values.std():.3g}, 90% in {low:.4g} to {high:.4g}"
        )
    return ", ".join(parts)
