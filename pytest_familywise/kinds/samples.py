"""What the kinds whose test returns its draws have in common."""

from abc import abstractmethod
from typing import Any

from ..errors import Problem, shown
from ..stats.quiet import quiet
from .base import Kind
from .look import Look
from .result import Result

# The shares of the level that go to the order guard, and to convicting at an early look.
ORDER_SHARE, EARLY_SHARE = 0.01, 0.01


class SampleKind(Kind):
    """A kind whose test returns what it drew, or gives it to `record` or `check`."""

    share = 1 - ORDER_SHARE - EARLY_SHARE

    @classmethod
    def drawn(cls, returned: Any) -> int:
        """Return the n of data that was given to `record` or `check`. Raises Problem."""
        try:
            return len(returned)
        except TypeError:
            raise Problem(f"{shown(returned)} is not a list or array of samples") from None

    @abstractmethod
    def measure(self, returned: Any, look: Look) -> Result:
        """Raises Problem if the samples are unusable or impossible."""

    def check_possible(self, returned: Any, look: Look) -> None:
        """Raises what `measure` would. A kind whose test is costly can skip that part."""
        self.measure(returned, look)

    def judge(self, returned: Any, look: Look) -> Result:
        with quiet():
            result = self.measure(returned, look._replace(level=self.share * look.level))
        return result._replace(smallest=min(1.0, result.smallest / self.share))
