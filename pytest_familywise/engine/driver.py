"""Taking a procedure's steps. This is where the body of a test is called.

A step is one call, or a series of trials. The procedure is sent what the step returned, or thrown
what it raised.
"""

from collections.abc import Callable
from typing import Any

from ..contract.look import Call
from ..contract.trials.series import Series
from .body import Body, refuse_awaitable
from .procedure import Harness, Steps
from .trials import Dispatcher, Rules
from .workers import await_trials, make_trials

_NO_HARNESS, _NO_RULES = Harness(), Rules()


def feed(
    steps: Steps[None], body: Body, harness: Harness = _NO_HARNESS, rules: Rules = _NO_RULES
) -> None:
    """Take each step with a plain body."""
    __tracebackhide__ = True
    step = next(steps, None)
    while step is not None:
        try:
            if isinstance(step, Call):
                outcome = refuse_awaitable(body.bind(step)())
            else:
                outcome = make_trials(Dispatcher(step, body, harness, rules))
        except BaseException as error:
            step = _resumed(steps.throw, error)
        else:
            step = _resumed(steps.send, outcome)
        rules.between_calls()


async def feed_async(steps: Steps[None], body: Body, harness: Harness, rules: Rules) -> None:
    """Take each step with an async body."""
    __tracebackhide__ = True
    step = next(steps, None)
    while step is not None:
        try:
            if isinstance(step, Call):
                outcome = refuse_awaitable(await body.bind(step)())
            else:
                outcome = await await_trials(Dispatcher(step, body, harness, rules))
        except BaseException as error:
            step = _resumed(steps.throw, error)
        else:
            step = _resumed(steps.send, outcome)
        rules.between_calls()


def _resumed(resume: Callable[[Any], Call | Series], outcome: object) -> Call | Series | None:
    """Return the procedure's next step, or None at its end."""
    __tracebackhide__ = True
    try:
        return resume(outcome)
    except StopIteration:
        return None
    except RuntimeError as error:
        # Python wraps a StopIteration that leaves a generator, but pytest must see the test's own.
        if not (isinstance(outcome, StopIteration) and error.__cause__ is outcome):
            raise
    raise outcome
