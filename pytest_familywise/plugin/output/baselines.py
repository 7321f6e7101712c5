"""`--familywise-update-baselines`: the controller alone writes the file."""

import shlex
import tempfile
from collections.abc import Mapping
from typing import Any

import pytest

from ...errors import Problem, described, printable
from ...kinds.trials.baseline_file import UPDATE_FLAG, Baseline, read_baselines, write_baselines
from ...reports.text import aligned, counted
from ...settings import Settings
from ..messages import Messages


class BaselineUpdates:
    """Saves each baseline as soon as it is measured, so that an interrupted run keeps it."""

    def __init__(self, settings: Settings, messages: Messages):
        """Refuses now what would otherwise waste a recording."""
        self._path, self._launcher = settings.baselines, shlex.join(settings.launcher)
        self._rows: list[list[str]] = []
        messages.listen("baseline", self._save)
        try:
            if settings.pinned_n or settings.calibrate:
                raise Problem(f"{UPDATE_FLAG} sets its own sizes; drop the replay or calibration")
            if settings.effect_scale > 1:
                raise Problem(
                    f"{UPDATE_FLAG} would record baselines too coarse for their markers; "
                    "add --familywise-effect-scale=1"
                )
            self._read()
            self._path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self._path.parent).close()
        except (Problem, OSError) as error:
            raise pytest.UsageError(f"familywise: {self._explain(error)}") from None

    def _read(self) -> Mapping[str, Baseline]:
        return read_baselines(self._path, self._launcher)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, Problem):
            return str(error)
        return f"cannot write {self._path} ({described(error)}); see the familywise_baselines key"

    def _save(self, nodeid: str, fields: dict[str, Any]) -> str | None:
        """Returns what went wrong, if anything."""
        new = Baseline(**fields)
        try:
            # Read again, in case another run has updated other tests meanwhile.
            baselines = self._read()
            write_baselines(self._path, {**baselines, nodeid: new})
        except (Problem, OSError) as error:
            return self._explain(error)
        old = f"{baselines[nodeid].mean:.4g}" if nodeid in baselines else "none"
        change = f"{new.argument}: {old} -> {new.mean:.4g}"
        self._rows.append([change, counted(new.trials, "trial"), printable(nodeid)])
        return None

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.write_sep("=", "baselines")
        for line in aligned(sorted(self._rows, key=lambda row: row[-1])):
            terminalreporter.write_line(line)
        saved = counted(len(self._rows), "baseline")
        terminalreporter.write_line(f"familywise: wrote {saved} to {self._path}")
