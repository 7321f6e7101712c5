"""A failure must repeat: what further calls of a suspicious test, on fresh draws, add up to.

A healthy test is convicted here with a chance of at most its strict level. The e-process of
stats/pvalues/evalues.py leaves a spare share of that, for whichever shortcut the p-value allows:

- One of our own is valid far out, so at the spare share of the strict level it convicts at once.
- A user's may sit at the floor of a resampling test, and then convicts by recurring.

A user's p-value also convicts at once under 1e-12, so that a gross bug which shows in only some
calls is not cleared. docs/methods/family.md has the chance that the calls run out undecided.
"""

from ..contract.result import Result
from ..stats.pvalues.evalues import CLEARED_BELOW, LEAST_BELIEVED, SPARE_SHARE, evalue
from .evidence import Standing
from .plan import Plan

# Fixed data with a little fresh noise can stay between the two bounds for a thousand calls.
MOST_CALLS = 50
_GROSS = 1e-12


def is_overwhelming(result: Result, plan: Plan) -> bool:
    """Whether one p-value is so small that it needs no repeat."""
    if not result.is_ours:
        return result.pvalue <= min(_GROSS, plan.lone_level)
    is_strict = plan.lone_level <= plan.strict_level
    return result.pvalue <= (plan.lone_level if is_strict else SPARE_SHARE * plan.strict_level)


class Repeats:
    """The evidence of a test's last look, and of each call that has followed it."""

    def __init__(self, first: Result, plan: Plan, draws_afresh: bool):
        """A test that takes `rng` or `seed` says that it draws afresh.

        Only for such a test can repeats reach a level that its own p-value cannot.
        """
        self._plan, self._has_reached = plan, first.pvalue <= plan.lone_level
        may_be_stuck = draws_afresh and not first.is_ours and first.pvalue <= LEAST_BELIEVED
        is_suspicious = self._has_reached or may_be_stuck
        self._product = evalue(first.pvalue) if is_suspicious else 0.0
        # The round p-values that every call has given.
        self._recurring = first.round_pvalues if draws_afresh else frozenset()
        self._checks, self._calls = first.checks, 1
        self.pvalues: list[float] = []
        # None while another call is wanted.
        self.standing = None if is_suspicious or self._recurring else Standing.UNREPEATED

    @property
    def _chance_of_recurring(self) -> float:
        """A bound on the chance that a healthy test's round p-value recurs as it has.

        The first call gives a round p-value with a chance of about 0.1 at most, and each later one
        gives that value again with a chance of no more than the value itself.
        """
        floor = min((pvalue for _, pvalue in self._recurring), default=1.0)
        return 2 * self._checks * floor ** len(self.pvalues)

    @property
    def pvalue(self) -> float:
        """The p-value of all the calls together."""
        by_product = 1 / self._product if self._product else 1.0
        return min(by_product, self._chance_of_recurring)

    def add(self, result: Result | None) -> None:
        """Take in one more call. One that skipped is no evidence either way."""
        self._calls += 1
        if result:
            self.pvalues.append(result.pvalue)
            self._recurring &= result.round_pvalues
            self._product *= evalue(result.pvalue)
            if self._product < CLEARED_BELOW and result.pvalue > self._plan.lone_level:
                self._product = 0.0
            self.standing = self._decided(result)
        if not self.standing and self._calls == MOST_CALLS:
            self.standing = Standing.UNSETTLED if self._has_reached else Standing.CLEARED

    def _decided(self, latest: Result) -> Standing | None:
        level = self._plan.strict_level
        if self._product * level >= 1 or is_overwhelming(latest, self._plan):
            return Standing.REPEATED
        if self._chance_of_recurring <= level:
            return Standing.AT_FLOOR
        return None if self._product or self._recurring else Standing.CLEARED
