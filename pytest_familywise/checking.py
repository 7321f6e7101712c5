"""`check`: one claim about data, tested with no run around it."""

from dataclasses import dataclass
from typing import Any

from .contract.arguments import Context
from .contract.look import Look
from .contract.result import Checked
from .engine import recording
from .engine.family import finding_of
from .engine.recorded import judge_data, read_unclaimed, without_revision
from .errors import Problem
from .kinds.pvalue import SAMPLE_LIKE
from .reports.text import finding_lines
from .settings import Settings
from .stats.streams import MAIN_STREAM, Streams

# With no family to set it, a check is planned for the usual level.
_SETTINGS = Settings(seed=0)


@dataclass(frozen=True, repr=False)
class CheckResult(Checked):
    """What `check` found. It prints as the finding and its chart."""

    # What was tested, such as "ks against norm()".
    subject: str

    def __repr__(self) -> str:
        finding, subject = finding_of(self.result), f" for {self.subject}" if self.subject else ""
        lines = finding_lines(finding) if finding else []
        return "\n".join([f"p={self.pvalue:.3g}{subject}", *lines])


def check(data: object, label: object = None, **claim: Any) -> CheckResult:
    """Test a claim about data at once, in a script, a notebook or a marked test.

    It takes what `record` takes. The result's `.pvalue` is the chance that correct code would give
    data that look this wrong, and printing the result shows where they differ from the claim.
    A marked test may return the result.

    >>> import numpy as np
    >>> from scipy import stats
    >>> samples = np.random.default_rng(1).normal(0.2, size=5000)
    >>> check(samples, dist=stats.norm()).pvalue < 1e-9
    True
    >>> check(samples, dist=stats.norm(0.2)).pvalue > 0.01
    True

    Raises ValueError if the data are unusable or impossible, or too few for `effect=`.
    """
    name = "the data" if label is None else str(label)
    try:
        if not claim:
            result = read_unclaimed(data, label, name)
            if result.checks >= SAMPLE_LIKE:
                raise Problem(
                    f"check() was given {result.checks:,} numbers and no claim; state one, as in "
                    "dist=stats.norm(), or return p-values from the test as they are"
                )
            return CheckResult(result, None, "")
        look = Look(None, _SETTINGS.alpha, Streams(_SETTINGS.seed, "check"), MAIN_STREAM)
        if recording.running:
            # A repeat is fresh evidence only if what the plugin draws is fresh too.
            current = recording.running.procedure.recorded.next_look()
            look = look._replace(streams=current.streams, stream=current.stream)
        result, planned = judge_data(data, claim, name, Context(_SETTINGS), look)
        if result.pvalue > _SETTINGS.alpha:
            result.require_power(_SETTINGS.alpha, _SETTINGS.power)
    except Problem as problem:
        raise ValueError(str(problem)) from None
    return CheckResult(without_revision(result), planned.plan.sizes[0], planned.plan.subject)
