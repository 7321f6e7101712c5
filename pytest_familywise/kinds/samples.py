"""What the kinds whose test returns its draws have in common."""

from collections.abc import Sequence
from typing import Any, ClassVar

from ..data.sample import Form, Sample, read_samples
from ..errors import Problem, shown
from ..stats.quiet import quiet
from .base import Kind
from .look import Look
from .result import Result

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

    def test(self, *samples: Any, **look: Any) -> Result:
        """Return the p-value of the samples. Raises Problem if the claim rules them out.

        Write it as `test(self, sample, look)`, or `test(self, first, second, look)`. Each is a
        Sample of the declared form, with `look.n` draws or more.
        """
        raise NotImplementedError

    def refuse_impossible(self, *samples: Any, **look: Any) -> None:
        """Raise what `test` would. A kind whose test is costly can skip that part."""
        self.test(*samples, **look)

    @classmethod
    def drawn(cls, returned: Any) -> int:
        """Return the n of data that was given to `record` or `check`. Raises Problem."""
        anything = Form(labels="allowed", complex=True)
        return min(
            each.size for each in read_samples(cls.split(returned), anything, None, cls.nouns)
        )

    @classmethod
    def split(cls, returned: Any) -> Sequence[Any]:
        """Return the data of each sample. Raises Problem."""
        if len(cls.nouns) == 1:
            return [returned]
        shape = getattr(returned, "shape", None)
        if isinstance(returned, tuple | list) and len(returned) == 2:
            return returned
        if shape and shape[0] == 2 and not hasattr(returned, "columns"):
            return returned[0], returned[1]
        seen = f"an array of shape {tuple(shape)}" if shape else shown(returned)
        raise Problem(f"the test gave {seen}; give two samples, as in `return {cls.wanted}`")

    def read_samples(self, returned: Any, look: Look) -> list[Sample]:
        """Return what the test gave, as `test` takes it. Raises Problem."""
        samples = read_samples(self.split(returned), self.form, look.n, self.nouns)
        if self.form.weights:
            return samples
        # The test's own draws must not repeat those that shuffled the counts.
        rng = look._replace(stream=(look.stream, "counts")).own_rng()
        return [sample.expanded(rng) for sample in samples]

    def measure(self, returned: Any, look: Look) -> Result:
        return self.test(*self.read_samples(returned, look), look=look)

    def check_possible(self, returned: Any, look: Look) -> None:
        self.measure(returned, look)

    def judge(self, returned: Any, look: Look) -> Result:
        with quiet():
            result = self.measure(returned, look._replace(level=self.share * look.level))
        return result._replace(smallest=min(1.0, result.smallest / self.share))
