"""A search with no pytest around it."""

import inspect

from pytest_familywise.contract.arguments import Context
from pytest_familywise.engine.claim import read_claim
from pytest_familywise.engine.planner import PlanRequest, plan_family
from pytest_familywise.engine.procedure import Harness
from pytest_familywise.engine.search import Search
from pytest_familywise.settings import Settings
from pytest_familywise.stats.streams import Streams


def search(test, /, seed=0, alpha=1e-6, recalled=None, **marker):
    """Return the evidence of one run. The test takes its parameters, and then n and rng."""
    names = inspect.signature(test).parameters
    context = Context(Settings(seed, alpha), test_takes=names.__contains__)
    (planned,) = plan_family([PlanRequest("", read_claim((), marker, context))], context.settings)
    streams = Streams(seed, "test")
    procedure = Search(planned, context, streams, Harness(recall=lambda: recalled))
    steps = procedure.steps()
    try:
        call = next(steps)
        while True:
            try:
                returned = test(**call.arguments, n=call.n, rng=streams.generator(call.stream))
            except Exception as error:
                call = steps.throw(error)
            else:
                call = steps.send(returned)
    except StopIteration:
        return procedure.conclude()
