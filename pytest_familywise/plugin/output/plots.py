"""A picture for each rejection."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest import mock

from ...engine.results import FamilyTest
from ...errors import described
from ...stats.quiet import quiet


def save_plots(folder: Path, family: Sequence[FamilyTest]) -> Iterator[str]:
    """Yields a note for the terminal on each."""
    copies: Counter[str] = Counter()
    for plan, _, evidence, verdict, _ in family:
        if evidence and evidence.finding and verdict and verdict.rejected:
            copies[plan.nodeid] += 1
            try:
                # We use no backend, but Matplotlib will not load if a bad one is named.
                with quiet(), mock.patch.dict(os.environ, MPLBACKEND=""):
                    from ...reports.plots import file_name, save_plot

                    path = folder / file_name(plan.nodeid, copies[plan.nodeid])
                    save_plot(path, plan.nodeid, evidence.finding)
                yield f"saved {path}"
            # A picture is never worth the run's other reports.
            except Exception as error:
                yield f"could not save the plot of {plan.nodeid}: {described(error)}"
