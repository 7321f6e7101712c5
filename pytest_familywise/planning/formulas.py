"""Answers from the formulas of kinds, worked out a whole kind at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from ..checks.kind import Kind
from ..errors import Problem
from ..stats.search import Floats

# A kind, followed by the numbers that its formula takes.
Question = tuple[Any, ...]


class Formula:
    """One formula of any kind, remembered. SciPy takes as long for one question as for many."""

    def __init__(self, of_kind: Callable[[Kind], Callable[..., Floats]]):
        self._of_kind = of_kind
        self._known: dict[Question, float] = {}

    def prepare(self, questions: Iterable[Question]) -> None:
        by_kind: dict[Kind, list[Question]] = defaultdict(list)
        for question in dict.fromkeys(questions):
            by_kind[question[0]].append(question)
        for batch in by_kind.values():
            # Asked again one by one, the question at fault gets the blame.
            with suppress(Problem):
                self._solve(batch)

    def __call__(self, *question: Any) -> float:
        """Raises Problem."""
        if (answer := self._known.get(question)) is None:
            self._solve([question])
            return self._known[question]
        return answer

    def _solve(self, batch: list[Question]) -> None:
        kinds, *numbers = zip(*batch, strict=True)
        answers = self._of_kind(kinds[0])(*np.array(numbers, float))
        self._known.update(zip(batch, answers.tolist(), strict=True))
