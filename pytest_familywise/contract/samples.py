"""What the kinds whose test returns its draws have in common."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from ..data.sample import Form, Sample, read_samples
from ..errors import Problem, shown
from ..stats.quiet import quiet
from .finding import Finding
from .kind import Kind
from .look import Look
from .order import judge_order, slow_drift
from .result import Result, least_by_share

# The shares of the level that go to the order guard, and to convicting at an early look.
ORDER_SHARE, EARLY_SHARE = 0.01, 0.01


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
            order = Result(1.0)
            if self.independent_draws:
                nouns = self.nouns if len(samples) > 1 else ("draws",)
                guards = map(judge_order, samples, nouns)
                order = least_by_share((1 / len(samples), guard) for guard in guards)
                result = _with_order_facts(result, order, samples, ORDER_SHARE * look.level)
            # The engine spends the early share, so here it is only held back.
            held_back = (EARLY_SHARE, Result(1.0))
            return least_by_share([(ORDER_SHARE, order), (self.share, result), held_back])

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


def _with_order_facts(
    result: Result, order: Result, samples: Sequence[Sample], level: float
) -> Result:
    """Return a result whose finding tells of dependent draws, which can make any test fail."""

    def facts() -> list[str]:
        if order.explain and order.pvalue <= level:
            finding = order.explain()
            return [finding["headline"], *finding["facts"]]
        return [fact for sample in samples for fact in slow_drift(sample)][:1]

    explain = result.explain
    return result._replace(explain=explain and (lambda: with_facts(explain, *facts())))
