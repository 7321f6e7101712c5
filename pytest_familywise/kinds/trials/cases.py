"""Drawing a case for each trial, and remembering how each did."""

import random
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from heapq import nsmallest

from ...errors import shown

_LISTED = 5


class Cases:
    """The cases of one test. Outcomes come in the order in which their cases were drawn."""

    def __init__(self, cases: Sequence[object], entropy: int):
        self._cases, self._random = cases, random.Random(entropy)
        self._waiting: deque[int] = deque()
        self._counts: Counter[int] = Counter()
        self._totals: defaultdict[int, float] = defaultdict(float)

    def draw(self) -> object:
        self._waiting.append(index := self._random.randrange(len(self._cases)))
        return self._cases[index]

    @property
    def current(self) -> object:
        """The case of the trial whose outcome comes next."""
        return self._cases[self._waiting[0]]

    def add(self, score: float) -> None:
        index = self._waiting.popleft()
        self._counts[index] += 1
        self._totals[index] += score

    def worst(self, below: float, describe: Callable[[float, int], str]) -> Iterator[str]:
        """A line for each of the worst, of those whose mean score is under `below`."""
        means = {index: self._totals[index] / count for index, count in self._counts.items()}
        poor = (index for index, mean in means.items() if mean < below)
        for index in nsmallest(_LISTED, poor, key=lambda i: (means[i], -self._counts[i], i)):
            result = describe(means[index], self._counts[index])
            yield f"{result}: cases[{index}] = {shown(self._cases[index])}"
