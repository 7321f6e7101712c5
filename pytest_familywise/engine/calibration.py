"""Judging a test by the p-values of many repeats, whatever its kind."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..errors import NoVerdict, Problem, skip_exceptions
from ..stats.pvalues.calibration import excess_of_small, is_conservative, sameness
from ..stats.quiet import quiet
from .evidence import Calibration, Evidence
from .family import FamilyProcedure
from .procedure import Steps


class Calibrator(FamilyProcedure):
    """Takes a test's last look again and again, with fresh draws."""

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        self._pvalues: list[float] = []
        self._spent = 0
        self._last_n: int | None = None

    def steps(self) -> Steps[None]:
        space = self._planned.request.claim.space
        repeats = range(1, (self._settings.calibrate or 0) + 1)
        if not space:
            self._start_looks()
            for repeat in repeats:
                yield from self._repeat(repeat)
            return
        # In a search, each repeat is at another point.
        landmarks, spread = space.points(self._streams.generator("points"))
        points = itertools.cycle([*landmarks, *spread])
        for repeat in repeats:
            with suppress(*skip_exceptions()):
                self._looks, unreadable = self._looks_at(next(points), self.plan.power, space.count)
                if unreadable:
                    yield from self._looks.call_without_claim()
                    raise unreadable
                yield from self._repeat(repeat)

    def _repeat(self, repeat: int) -> Steps[None]:
        looks = self._looks
        yield from looks.take(0, stream=repeat)
        looks.raise_skip()
        if not looks.latest:
            nothing = looks.kind.nothing_returned(None)
            raise Problem(f"{nothing} in the test's body, which calibration repeats")
        self._pvalues.append(looks.latest.pvalue)
        self._last_n = looks.taken[-1][0]
        self._spent += self._last_n or 0

    def _saw_one_sound_draw(self) -> bool:
        """Whether a fixture drew for all repeats, and an ordinary run would pass that draw."""
        first, *others = self._pvalues
        is_one_draw = self._harness.fixture_draws() and all(p == first for p in others)
        return is_one_draw and self.plan.lone_level < first < 1

    def _calibrated(self, pvalues: list[float]) -> Evidence:
        with quiet():
            pvalue, calibration = calibrate(pvalues)
        looks = ((self._last_n, pvalue),)
        return Evidence(
            pvalue, looks, calls=len(self._pvalues), calibration=calibration, spent=self._spent
        )

    def conclude(self) -> Evidence:
        self.recorded.raise_refusal()
        if not self._pvalues:
            raise NoVerdict("cannot calibrate: every point was skipped")
        if self._saw_one_sound_draw():
            raise NoVerdict("cannot calibrate: a fixture draws once for all repeats")
        return self._calibrated(self._pvalues)

    def conclude_early(self) -> Evidence | None:
        pvalues = self._pvalues
        if not pvalues or self._saw_one_sound_draw():
            return None
        missing = (self._settings.calibrate or 0) - len(pvalues)
        evidence = self._calibrated(pvalues + [1] * missing)
        return evidence if evidence.pvalue <= self._settings.budget else None

    def progress(self) -> str:
        return f"{len(self._pvalues):,}/{self._settings.calibrate:,} repeats"

    def explain_error(self) -> str:
        if not self._pvalues:
            return ""
        return (
            f"This was repeat {len(self._pvalues) + 1} of the test's body, for calibration. "
            "Fixtures such as tmp_path are set up once for all repeats."
        )


def calibrate(pvalues: Sequence[float]) -> tuple[float, Calibration]:
    """A p-value for "this test is valid", which enters Holm like any other."""
    repeats = len(pvalues)
    excess, same = excess_of_small(pvalues), sameness(pvalues)
    # A grossly wrong test also repeats itself, at 0 or at its p-value's floor.
    if same < 1 and pvalues[0] > 0.01:
        verdict = (
            f"the p-value was identical in all {repeats:,} runs of the test ({pvalues[0]:.3g})"
        )
        fault = "a fixed seed or cached data. Draw from rng, inside the test"
        note = "identical p-values; raise R to tell"
    else:
        verdict = "p-values are small too often"
        fault = (
            f"{excess.hits:,} of {repeats:,} were <= "
            f"{excess.cut:g}, expected {excess.cut * repeats:.3g}. "
            "The code or the test is wrong"
        )
        note = "conservative" if is_conservative(pvalues) else ""
        if same < 1 and pvalues[0]:
            fault += "; they were identical too, as from a fixed seed"
    rejections = sum(p <= 0.05 for p in pvalues)
    found = Calibration(
        repeats=repeats, rejections=rejections, verdict=verdict, fault=fault, note=note
    )
    return min(1.0, 2 * min(excess.pvalue, same)), found
