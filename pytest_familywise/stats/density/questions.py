"""Calculations that ask for a log density, written as generators.

Each yields the points that it wants, and is sent the log density at them. A batch of
distributions can only be asked all at once, so `answer` runs their calculations side by side.
"""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

import numpy as np

from ..bisection import Floats

_Value = TypeVar("_Value")
Asking = Generator[Floats, Floats, _Value]
_NUMBERS_AT_ONCE = 2**18


def in_blocks(
    calculation: Callable[[Floats], Asking[Sequence[Floats]]], rows: Floats
) -> Asking[list[Floats]]:
    """Return the arrays that a calculation gives for the rows, with its temporaries kept small."""
    parts = []
    for block in np.array_split(rows, 1 + rows.size // _NUMBERS_AT_ONCE):
        parts.append((yield from calculation(block)))
    return [np.concatenate(each) for each in zip(*parts, strict=True)]


def answer(
    calculations: Sequence[Asking[_Value]], log_density: Callable[[Floats], Floats]
) -> list[_Value]:
    """Return the result of each calculation.

    `log_density` takes points with the shape (count, calculations, ...), and gives values with
    the shape (count, calculations).
    """
    results: dict[int, _Value] = {}
    asked: dict[int, Floats] = {}
    answers: dict[int, Floats | None] = dict.fromkeys(range(len(calculations)))
    while True:
        for index, values in answers.items():
            try:
                asked[index] = calculations[index].send(values)  # type: ignore[arg-type]
            except StopIteration as stop:
                results[index] = stop.value
                asked.pop(index, None)
        if not asked:
            return [results[index] for index in range(len(calculations))]
        longest = max(asked.values(), key=len)
        points = np.repeat(longest[:, np.newaxis], len(calculations), axis=1)
        for index, own in asked.items():
            points[: len(own), index] = own
        table = log_density(points) if len(points) else np.empty(points.shape[:2])
        answers = {index: table[: len(own), index] for index, own in asked.items()}
