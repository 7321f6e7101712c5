"""Pointing a rejected test to `chains=`, when its draws are plainly correlated."""

from contextlib import suppress

from ...errors import Problem
from ...stats.order.autocorrelation import plain_correlation
from ..finding import Finding
from ..result import Result
from .draws import coordinates, read_draws

# A correlation shows in this many draws, and a chain has it in every column.
_DRAWS, _COLUMNS = 20_000, 20


def with_hint(found: Result, returned: object) -> Result:
    """`returned` holds the samples in the order in which they were drawn. It is read on failure."""
    if not (explain := found.explain):
        return found

    def explain_with_hint() -> Finding:
        finding = explain()
        return {**finding, "facts": [*finding["facts"], *_hint(returned)]}

    return found._replace(explain=explain_with_hint)


def _hint(returned: object) -> list[str]:
    # Counts have no order.
    with suppress(Problem):
        series = coordinates(read_draws(returned)[None, :_DRAWS])
        for column in series[0].T[:_COLUMNS]:
            if found := plain_correlation(column):
                lag, size = found
                return [
                    f"Draws {lag} apart have a correlation of {size:.2f}, but this test needs "
                    "independent ones. If they come from Markov chains, return shape (chains, n) "
                    "and give their number as chains=."
                ]
    return []
