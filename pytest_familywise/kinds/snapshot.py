"""`dist="baseline"`: the returned runs have the distribution of those that were recorded.

Every comparison shares the recording's noise, so another call would be no fresh evidence. The test
therefore has one look, at the strict level.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import special

from ..baselines.file import Place, is_baseline, place_of
from ..baselines.recordings import as_stored, read_recording, recording_path, recording_text
from ..contract.arguments import DIST, POSITIVE, Arguments
from ..contract.comparison import unseen_labels
from ..contract.kind import Description, Safeguard
from ..contract.look import Look
from ..contract.result import Result
from ..contract.review import Reviewed
from ..data import records
from ..data.pairs import paired
from ..data.records import Records, output_columns, read_records, record_cells
from ..data.sample import Form, Sample, as_array, check_size, objects, read_sample
from ..errors import Problem, shown
from ..stats.bisection import Floats
from ..stats.compare.views import view_count

# A recording is this many calls. It is planned before its runs are seen, for rows this wide.
_CALLS, _USUAL_WIDTH = 8, 10
# A recording must still have as many runs as a live call would at this level.
_LEAST_LEVEL = 1e-9
_CONSTANT = "gave the same in every run; if it should not, seed each run from rng"


@dataclass(frozen=True)
class Snapshot(Reviewed):
    """Runs against a recording or, under the update flag, the making of that recording."""

    name = "baseline"
    arguments = (DIST,)
    form = Form(labels="allowed")
    nouns = ("runs",)
    sample_names = ("recorded", "now")
    sizes_text = "{:,} runs recorded, and {:,} now"
    # Most changes to a simulation shift an output.
    rank_share = 0.9
    has_recording = True

    place: Place = field(default=Place("", ""), repr=False)
    # None if this run is to record it.
    recording: Records | None = field(default=None, repr=False)
    # The marker's effect, in a run that scales effects below what the recording can catch.
    own_effect: float | None = None

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        return is_baseline(arguments.given.get("dist"))

    @classmethod
    def title(cls) -> str:
        return 'dist="baseline"'

    @classmethod
    def default_effect(cls, arguments: Arguments) -> None:
        """Runs are slow, and the usual effect would take a million of them to record."""

    @classmethod
    def read(cls, arguments: Arguments) -> "Snapshot":
        for name in filter(arguments.__contains__, ("test", "chains")):
            arguments.refuse(
                f"{cls.title()} compares independent runs by its own test; remove {name}="
            )
        arguments.raise_problems()
        place = place_of(arguments)
        path = recording_path(arguments.settings.baselines, place.nodeid)
        recording = read_recording(path, place)
        # The comparisons are doubled for the slack of the bound for unequal sizes.
        if arguments.settings.update_baselines:
            return cls(None, 2 * view_count(_USUAL_WIDTH), place=place)
        if recording is None:
            raise Problem(
                f"it has no recording at {path}; mark it skip if it cannot run yet, or record "
                f"one with: {place.command}"
            )
        width = sum(1 for _ in output_columns(recording, recording, ""))
        kind = cls(None, 2 * view_count(width), place=place, recording=recording)
        stated, power = arguments.number("effect", POSITIVE), arguments.settings.power

        def serves(effect: float | None) -> bool:
            n = kind.needed_n(effect, 1, _LEAST_LEVEL, power) if effect else arguments.integer("n")
            return (n or 0) <= recording.size

        if not serves(stated):
            raise Problem(
                f"its recording has {recording.size:,} runs, too few for this "
                f"{'effect' if stated else 'n'}=; record it again with: {place.command}"
            )
        return kind if serves(arguments.effect()) else replace(kind, own_effect=stated)

    @property
    def safeguard(self) -> Safeguard:
        return Safeguard.STRICT

    @property
    def calls_per_look(self) -> int:
        return 1 if self.recording else _CALLS

    @property
    def subject(self) -> str:
        return "the runs against their recording"

    def describe(self) -> Description:
        recorded = f"{self.recording.size:,} recorded" if self.recording else "recording"
        return Description(
            f"baseline ({recorded})",
            {"dist": "baseline"},
            self.subject,
            groups=self.calls_per_look,
            why_own_effect="its recording is too small for a finer effect",
        )

    def aim(self, effect: float) -> str:
        # The shift of a normal distribution that makes this gap.
        shift = 2 * special.ndtri(0.5 + min(effect, 0.999) / 2)
        return f"a gap of {effect:.2g} in any output (such as a shift of {shift:.2g} sd)"

    # Samples of m and n have the noise of two samples whose size is their harmonic mean.

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        each = super().size(effect, level, power)
        if not self.recording:
            return np.asarray(np.ceil(each * (1 + 1 / _CALLS) / 2))
        return np.asarray(np.ceil(1 / np.maximum(2 / each - 1 / self.recording.size, 0)))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        m = self.recording.size if self.recording else _CALLS * n
        return super().power(effect, 2 * m * n / (m + n), level)

    def read_samples(self, returned: Any, look: Look) -> list[Sample]:
        calls = [self._cells(each, look) for each in ([returned] if self.recording else returned)]
        for cells in calls:
            if changed := records.changed_fields(calls[0], cells):
                raise Problem(f"a later call {changed}; give every run the same outputs")
        if self.recording:
            return [as_stored(read_records(calls[0], "runs"))]
        joined = {
            name: [x for each in calls for x in as_array(each[name], "runs")] for name in calls[0]
        }
        return [read_records(joined, "runs")]

    def _cells(self, returned: Any, look: Look) -> dict[str, Any]:
        """Return the values of each field in one call. Runs that are no records have one field."""
        cells = record_cells(returned, "runs")
        if cells:
            check_size(read_records(cells, "runs"), look.n, "runs")
            return cells
        if returned is None:
            raise Problem(self.nothing_returned(look.n))
        if isinstance(returned, Mapping) and not isinstance(returned, Counter):
            raise Problem(
                f"the test returned {shown(returned)}; return a list with a dict for each run, a "
                "dict with a list for each output, or a Counter of outcomes"
            )
        sample = read_sample(returned, self.form, look.n, "runs").expanded(look.own_rng("counts"))
        sample = sample if sample.exact is None else sample.as_labels()
        values = objects(sample.labels)[sample.values] if sample.labels else sample.values
        return {records.UNNAMED: values.ravel() if sample.width == 1 else values}

    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        (runs,) = samples
        assert isinstance(runs, Records)
        if not self.recording:
            return self._record(runs, look)
        fix = f"if that is meant, record again with: {self.place.command}"
        result, _ = self.compare_columns(list(output_columns(self.recording, runs, fix)), look)
        advice = ["If the change is meant, record again:", f"  {self.place.command}"]
        explain = result.explain
        assert explain
        return result._replace(explain=lambda: {**explain(), "advice": advice})

    def _record(self, runs: Records, look: Look) -> Result:
        """Raises Problem for runs against which a later test could never fail, or never pass."""
        calls = np.array_split(runs.values, _CALLS)
        is_fixed = (runs.values == runs.values[0]).all(axis=0)
        if not is_fixed.all() and all(np.array_equal(each, calls[0]) for each in calls):
            raise Problem(
                f"all {_CALLS} calls of the test gave the very same runs, so they make no "
                "recording; take rng or seed in the test itself, and seed each run from that"
            )
        for at, (name, each) in enumerate(runs.fields.items()):
            if not is_fixed[at] and all((call[:, at] == call[0, at]).all() for call in calls):
                raise Problem(
                    f"{shown(name)} is the same in all runs of a call, but differs between calls; "
                    "give each run its own seed from rng, or leave that field out"
                )
            values = each.present()[1]
            if values.labels and 2 * values.size > runs.size:
                pair = paired(values.take(np.s_[::2]), values.take(np.s_[1::2]), name)
                for shortfall in unseen_labels(pair._replace(names=(name,)), look):
                    raise Problem(shortfall.reason)
        entry = {"runs": runs.size, "recording": recording_text(self.place.nodeid, runs)}
        remark = f"recorded {runs.size:,} runs"
        notes = (_CONSTANT,) if is_fixed.all() else ()
        return Result(1.0, remark=remark, notes=notes, baseline=(self.place.nodeid, entry))
