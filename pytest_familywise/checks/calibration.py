"""Judging a test by the p-values of many repeats, whatever its kind."""

from collections.abc import Callable, Iterator, Sequence

from ..errors import CannotCalibrate, Problem
from ..model.evidence import Calibration, Evidence
from ..stats.calibration import excess_of_small, is_conservative, sameness
from ..stats.quiet import quiet
from .check import Check
from .looks import Looks


class Repeats(Looks):
    """Takes a test's last look again and again, with fresh draws."""

    def checks(self, is_fixed: Callable[[], bool]) -> Iterator[Check]:
        self._is_fixed, self._reached_last = is_fixed, True
        for repeat in range(self._settings.calibrate or 0):
            yield from self._take_look(-1, repeat + 1)
            if not self._latest:
                nothing = self._kind.nothing_returned(None)
                raise Problem(f"{nothing} in the test's body, which calibration repeats")

    def conclude(self) -> Evidence:
        if self.recorded.refused:
            raise self.recorded.refused
        pvalues = [p for _, p in self._taken if p is not None]
        if self._saw_one_sound_draw(pvalues):
            raise CannotCalibrate("cannot calibrate: a fixture draws once for all repeats")
        return self._calibrated(pvalues)

    def _saw_one_sound_draw(self, pvalues: list[float]) -> bool:
        """A fixture drew for all repeats, and an ordinary run would pass that draw."""
        return self._is_fixed() and len(set(pvalues)) == 1 and self.plan.lone_level < pvalues[0] < 1

    def _calibrated(self, pvalues: list[float]) -> Evidence:
        with quiet():
            pvalue, found = calibrate(pvalues)
        looks = ((self._taken[-1][0], pvalue),)
        return Evidence(pvalue, looks, calibration=found, spent=sum(self._calls))

    def conclude_early(self) -> Evidence | None:
        pvalues = [p for _, p in self._taken if p is not None]
        if not pvalues or self._saw_one_sound_draw(pvalues):
            return None
        evidence = self._calibrated(
            pvalues + [1] * ((self._settings.calibrate or 0) - len(pvalues))
        )
        return evidence if evidence.pvalue <= self._settings.budget else None

    def replay_sizes(self, own_streams: bool) -> list[int]:
        return [n for n in self._sizes if n] or self.fixture_sizes

    def progress(self) -> str:
        return f"{len(self._taken):,}/{self._settings.calibrate:,} repeats"

    def explain_error(self) -> str:
        if not self._taken:
            return ""
        return (
            f"This was repeat {len(self._taken) + 1} of the test's body, for calibration. "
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
