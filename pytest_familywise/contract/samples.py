"""What the kinds whose test returns its draws have in common."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from ..data.sample import Form, Sample, read_samples
from ..errors import Problem, shown
from ..stats.order.designs import rank_scores
from ..stats.quiet import quiet
from .finding import Finding
from .kind import Kind
from .look import Look
from .order import CHAINS_ADVICE, judge_order
from .result import Result

# The shares of the level that go to the order guard, and to convicting at an early look.
ORDER_SHARE, EARLY_SHARE = 0.01, 0.01
# A failure points to `chains=` if, among so many first draws, neighbours correlate this much.
_HINT_DRAWS, _HINT_CORRELATION = 20_000, 0.8


class SampleKind(Kind):
    """A kind whose test returns what it drew, or gives it to `record` or `check`.

    It declares the data that it takes, and implements `test`.
    """

    share = 1 - ORDER_SHARE - EARLY_SHARE
    # What messages call the draws of each sample. A kind with two nouns takes two samples.
    nouns: ClassVar[tuple[str, ...]] = ("samples",)
    # How to write two samples after `return`.
    wanted: ClassVar[str] = "first, second"
    # Whether the claim is about independent draws, which the order guard then checks.
    independent_draws: ClassVar[bool] = True

    @property
    def form(self) -> Form:
        """The data that each sample may hold."""
        return Form()

    @abstractmethod
    def test(self, samples: Sequence[Sample], look: Look) -> Result:
        """Return the p-value of the samples. Raises Problem if the claim rules them out.

        There is one sample for each of the kind's `nouns`. Each has the declared form, and
        `look.n` draws or more.
        """

    def refuse_impossible(self, samples: Sequence[Sample], look: Look) -> None:
        """Raise what `test` would. A kind whose test is costly can skip that part."""
        self.test(samples, look)

    def judge(self, returned: Any, look: Look) -> Result:
        with quiet():
            samples = self.read_samples(returned, look)
            result = self.test(samples, look._replace(level=self.share * look.level))
            result = result._replace(smallest=min(1.0, result.smallest / self.share))
            return self._guarded(result, samples, look) if self.independent_draws else result

    def _guarded(self, result: Result, samples: Sequence[Sample], look: Look) -> Result:
        """Return the result with the order guard's p-value and finding, where those count."""
        guards = list(map(judge_order, samples))
        worst = int(np.argmin([guard.smallest for guard in guards]))
        pvalue = guards[worst].smallest * len(guards) / ORDER_SHARE
        if pvalue >= result.smallest and pvalue > look.level:
            return result._replace(explain=result.explain and partial(_with_hint, result, samples))
        which = [f"These are the {self.nouns[worst]}."] if len(samples) > 1 else []
        # Dependence can make the main test fail, so its finding must not stand alone.
        main = result if result.smallest < pvalue else None
        explain = partial(_order_finding, guards[worst], which, main)
        return result._replace(smallest=min(result.smallest, pvalue), explain=explain)

    def read_samples(self, returned: Any, look: Look) -> list[Sample]:
        """Return what the test gave, as `test` takes it. Raises Problem."""
        samples = read_samples(self.split(returned), self.form, look.n, self.nouns)
        if self.form.weights or all(sample.weights is None for sample in samples):
            return samples
        rng = look.own_rng("counts")
        return [sample.expanded(rng) for sample in samples]

    @classmethod
    def split(cls, returned: Any) -> Sequence[Any]:
        """Return the data of each sample. Raises Problem."""
        if len(cls.nouns) == 1:
            return [returned]
        shape = getattr(returned, "shape", None)
        if shape and shape[0] == 2 and not hasattr(returned, "columns"):
            return returned[0], returned[1]
        if not (isinstance(returned, tuple | list) and len(returned) == 2):
            seen = f"an array of shape {tuple(shape)}" if shape else shown(returned)
            raise Problem(f"the test gave {seen}; give two samples, as in `return {cls.wanted}`")
        if returned[0] is returned[1] is not None:
            raise Problem(
                "the two samples are one object, so the test cannot fail; draw each by itself, "
                "and give a copy to code that changes its input in place"
            )
        return returned

    @classmethod
    def drawn(cls, returned: Any) -> int:
        """Return the n of data that was given to `record` or `check`. Raises Problem."""
        # Whether NaN is a label depends on the claim, so `judge` decides that.
        samples = read_samples(cls.split(returned), None, None, cls.nouns)
        return min(sample.size for sample in samples)

    def nothing_returned(self, n: int | None) -> str:
        if len(self.nouns) == 1:
            return super().nothing_returned(n)
        return f"the test returned None; return two samples of {n:,}, as in `return {self.wanted}`"


def with_facts(explain: Callable[[], Finding], *facts: str) -> Finding:
    finding = explain()
    return {**finding, "facts": [*finding["facts"], *facts]}


def _with_hint(result: Result, samples: Sequence[Sample]) -> Finding:
    """Return the result's finding, which points to `chains=` if the draws wander slowly.

    The order guard must let those pass, since they look like draws that were sorted in part.
    """
    assert result.explain
    for sample in samples:
        draws = sample.rows[:_HINT_DRAWS, 0]
        is_sorted = (draws[1:] >= draws[:-1]).all() or (draws[1:] <= draws[:-1]).all()
        if is_sorted or len(draws) < 100 or not sample.is_ordered:
            continue
        scores = rank_scores(draws)
        correlation = np.corrcoef(scores[1:], scores[:-1])[0, 1]
        if correlation > _HINT_CORRELATION:
            seen = f"Neighbouring draws have a rank correlation of {correlation:.2f}."
            return with_facts(result.explain, f"{seen} {CHAINS_ADVICE}")
    return result.explain()


def _order_finding(guard: Result, which: list[str], main: Result | None) -> Finding:
    """Return the guard's finding, or the main test's with the guard's among its facts."""
    assert guard.explain
    order = guard.explain()
    if not (main and main.explain):
        return {**order, "facts": [*which, *order["facts"]]}
    return with_facts(main.explain, order["headline"], *which, *order["facts"])
