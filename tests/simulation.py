"""A family of tests without pytest around it, for simulations that need many runs.

It goes through the real marker parser, planner, loop and Holm's procedure.
"""

import itertools

import numpy as np
from scipy import stats

from pytest_familywise.contract.arguments import Context
from pytest_familywise.engine.body import Body
from pytest_familywise.engine.claim import read_claim
from pytest_familywise.engine.driver import feed
from pytest_familywise.engine.family import FamilyProcedure
from pytest_familywise.engine.holm import Holm
from pytest_familywise.engine.planner import PlanRequest, plan_family
from pytest_familywise.engine.procedure import Harness
from pytest_familywise.errors import Problem
from pytest_familywise.settings import Settings
from pytest_familywise.stats.quiet import quiet
from pytest_familywise.stats.streams import MAIN_STREAM, Streams


class Simulation:
    """A family of `size` tests that share one marker.

    A test is a function of n and rng, or of rng alone where the body is one trial.
    """

    def __init__(self, marker, size=1, seed=0, draws_afresh=True, **settings):
        self.settings = Settings(seed, **settings)
        with quiet():
            claim = read_claim((), marker, Context(self.settings))
        self.planned = plan_family([PlanRequest("", claim)] * size, self.settings)
        self.plans = [getattr(planned, "plan", planned) for planned in self.planned]
        self._size_name = "n" if claim.passes_n else None
        self._runs, self._harness = itertools.count(), Harness(draws_afresh=lambda: draws_afresh)

    def evidence(self, position, test):
        planned = self.planned[position]
        if isinstance(planned, Problem):
            raise planned
        streams = Streams(self.settings.seed, str(next(self._runs)))
        context = Context(self.settings)
        procedure = FamilyProcedure(planned, context, streams, self._harness)
        fixtures = {"rng": streams.generator(MAIN_STREAM)}
        feed(procedure.steps(), Body(test, fixtures, streams, ("rng", "n"), self._size_name))
        return procedure.conclude()

    def rejects(self, tests):
        """One run. Positions without a test count as p = 1, which helps no rejection."""
        holm = Holm(len(self.planned), self.settings.budget)
        for position, test in tests.items():
            try:
                evidence = self.evidence(position, test)
                holm.add(position, evidence.pvalue, evidence.standing.can_fail_alone)
            except Problem as problem:
                if "outside the support" not in str(problem):
                    raise
                return True
        return any(verdict.rejected for verdict in holm.final().values())

    def rejections(self, test, runs, position=0):
        return sum(self.rejects({position: test}) for _ in range(runs))

    def power(self, test, runs, position=0):
        return estimate([self.rejects({position: test}) for _ in range(runs)])

    def mean_samples(self, test, runs):
        def one_run():
            return np.mean([self.evidence(p, test).spent for p in range(len(self.planned))])

        return estimate([one_run() for _ in range(runs)])


def estimate(values):
    """The mean and its standard error."""
    return float(np.mean(values)), float(stats.sem(np.array(values, float)))
