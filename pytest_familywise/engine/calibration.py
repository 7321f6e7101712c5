"""Judging a test by the p-values of many repeats, whatever its kind."""

from collections.abc import Sequence

from ..errors import NoVerdict, Problem
from ..stats.pvalues.calibration import excess_of_small, is_conservative, sameness
from ..stats.quiet import quiet
from .evidence import Calibration, Evidence
from .family import FamilyProcedure
from .procedure import Steps


class Repeats(FamilyProcedure):
    """Takes a test's last look again and again, with fresh draws."""

    def steps(self) -> Steps[None]:
        self._start_looks()
        for repeat in range(self._settings.calibrate or 0):
            yield from self._looks.take(0, stream=repeat + 1)
            if not self._looks.latest:
                nothing = self._looks.kind.nothing_returned(None)
                raise Problem(f"{nothing} in the test's body, which calibration repeats")

    def _pvalues(self) -> list[float]:
        return [p for _, p in self._looks.taken if p is not None]

    def _saw_one_sound_draw(self) -> bool:
        """Whether a fixture drew for all repeats, and an ordinary run would pass that draw."""
        first, *others = self._pvalues()
        is_one_draw = self._harness.is_fixed() and all(p == first for p in others)
        return is_one_draw and self.plan.lone_level < first < 1

    def _calibrated(self, pvalues: list[float]) -> Evidence:
        with quiet():
            pvalue, calibration = calibrate(pvalues)
        looks = ((self._looks.taken[-1][0], pvalue),)
        return Evidence(pvalue, looks, calibration=calibration, spent=sum(self._looks.calls))

    def conclude(self) -> Evidence:
        self.recorded.raise_refusal()
        if self._saw_one_sound_draw():
            raise NoVerdict("cannot calibrate: a fixture draws once for all repeats")
        return self._calibrated(self._pvalues())

    def conclude_early(self) -> Evidence | None:
        pvalues = self._pvalues()
        if not pvalues or self._saw_one_sound_draw():
            return None
        missing = (self._settings.calibrate or 0) - len(pvalues)
        evidence = self._calibrated(pvalues + [1] * missing)
        return evidence if evidence.pvalue <= self._settings.budget else None

    def progress(self) -> str:
        return f"{len(self._looks.taken):,}/{self._settings.calibrate:,} repeats"

    def explain_error(self) -> str:
        if not self._looks.taken:
            return ""
        return (
            f"This was repeat {len(self._looks.taken) + 1} of the test's body, for calibration. "
            "Fixtures such as tmp_path are set up once for all repeats."
        )


def calibrate(pvalues: Sequence[float]) -> tuple[float, Calibration]:
    """A p-value for "this test is valid", which enters Holm like any other."""
    repeats = len(pvalues)
    excess, same = excess_of_small(pvalues), sameness(pvalues)
    # A grossly wrong test also repeats itself, at 0 or at its p-value's floor.
    if same < 1 and pvalues[0] > 0.01:
        fault = (
            f"the p-value was identical in all {repeats:,} runs of the test ({pvalues[0]:.3g}): "
            "a fixed seed or cached data. Draw from rng, inside the test"
        )
        note = "identical p-values; raise R to tell"
    else:
        fault = (
            f"p-values are small too often: {excess.hits:,} of {repeats:,} were <= "
            f"{excess.cut:g}, expected {excess.cut * repeats:.3g}. "
            "The code or the test is wrong"
        )
        note = "conservative" if is_conservative(pvalues) else ""
        if same < 1 and pvalues[0]:
            fault += "; they were identical too, as from a fixed seed"
    rejections = sum(p <= 0.05 for p in pvalues)
    found = Calibration(repeats=repeats, rejections=rejections, fault=fault, note=note)
    return min(1.0, 2 * min(excess.pvalue, same)), found
