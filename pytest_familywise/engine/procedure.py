"""A procedure is all that the engine does with one test. It never calls the test itself.

It is written as a generator. It yields each call that it wants made, and is sent what the call
returned, or thrown what it raised. So one procedure serves plain and async tests alike.
"""

from __future__ import annotations

import enum
import traceback
import unittest
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ..contract.look import Call
from .evidence import Evidence

if TYPE_CHECKING:
    from ..contract.trials.series import Series

_Value = TypeVar("_Value")
# A step is one call, or a series of trials. The latter is sent back once it has ended.
Steps = Generator["Call | Series", Any, _Value]


class Ending(enum.Enum):
    """What it means that a call of the body raised an exception."""

    FAILED = "an assertion failed"
    SKIPPED = "the call skipped"
    XFAILED = "the call said that it was expected to fail"
    ERROR = "something else went wrong in the call"
    STOP = "the whole test must end, as on a timeout or Ctrl-C"

    @property
    def is_skip(self) -> bool:
        """Whether the call gave up, with no error."""
        return self in (Ending.SKIPPED, Ending.XFAILED)


def plain_ending(error: BaseException) -> Ending:
    """Return what an exception means where no test runner has exceptions of its own."""
    if isinstance(error, AssertionError):
        return Ending.FAILED
    if isinstance(error, unittest.SkipTest):
        return Ending.SKIPPED
    return Ending.ERROR if isinstance(error, Exception) else Ending.STOP


class Harness(NamedTuple):
    """What a procedure may ask of the test runner. The defaults need none."""

    # The values of the test's fixtures. They are there by the time of the first step.
    fixtures: Mapping[str, object] = {}
    # Whether a fixture has taken our n, so that the test cannot be called with another.
    is_fixed: Callable[[], bool] = lambda: False
    # Whether the test's function takes an `rng` or our `seed`, and so says that it draws afresh.
    draws_afresh: Callable[[], bool] = lambda: True
    ending: Callable[[BaseException], Ending] = plain_ending
    # Makes the text of an error's traceback.
    render: Callable[[BaseException], str] = lambda e: "".join(traceback.format_exception(e))
    # Read and write one plain value, which is kept for this test from run to run.
    recall: Callable[[], Any] = lambda: None
    remember: Callable[[Any], None] = lambda value: None
    # Whether a fixture has taken our n, rng or seed, and so may have drawn once for all calls.
    fixture_draws: Callable[[], bool] = lambda: False


class Procedure(ABC):
    """All the calls of one test, and what they add up to."""

    @abstractmethod
    def steps(self) -> Steps[None]:
        """Yield each step to take. Raises Problem if the test gives something unusable."""

    @abstractmethod
    def conclude(self) -> Evidence:
        """Return what the test showed. Raises Problem, or NoVerdict."""

    @abstractmethod
    def conclude_early(self) -> Evidence | None:
        """For a test that skipped or raised, return what it had shown, if that may convict it."""

    @abstractmethod
    def progress(self) -> str:
        """Return words such as "20/100 trials", or none if there is nothing to count."""

    def replay_flags(self, own_streams: bool) -> list[str]:
        """Return the flags that make a run of this test alone repeat its calls.

        `own_streams` says that the test draws from our `rng` or `seed`. Otherwise its state may
        carry over from call to call.
        """
        return []

    def causes(self) -> list[BaseException]:
        """Return an error of each type that a failing verdict stands for, for xfail's `raises=`."""
        return []

    def explain_error(self) -> str:
        """Return why the body may have raised although it would pass a single call."""
        return ""
