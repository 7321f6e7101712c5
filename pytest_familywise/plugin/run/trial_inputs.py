"""Refusing a test whose trials would all count one random draw, which its set-up made.

Fixtures and `setUp` run once for all trials. docs/trials.md gives the two rules, which look only at
the `rng` and `seed` that we handed out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from ...contract.trials.series import Series
from ...errors import Problem
from ...stats.streams import MAIN_STREAM
from ..collect.fixtures import FETCHED
from ..collect.marked_test import streams_of
from ..collect.signature import Signature
from ..compat.private import RANDOM_FIXTURES, fixture_value, fixtures_of

# Where each trial has an `rng` of its own, memory limits how many we keep to look at.
_MOST_KEPT = 10_000
_FIX = (
    "once for all trials, so they would all count the same draw. Take rng or seed in the test "
    "itself and draw there, or let a fixture return a function that draws from rng. For data that "
    "all trials are meant to share, use a fixed seed, as in np.random.default_rng(0)"
)


class Inputs:
    """What the set-up of one test of trials has drawn."""

    def __init__(self, item: pytest.Function, signature: Signature):
        self._item, self._signature = item, signature
        # If set-up drew from our `rng`: each `rng` that the trials got, and its state at first.
        self._states: dict[np.random.Generator, object] = {}

    def noting_rng(self, body: Callable[..., Any]) -> Callable[..., Any]:
        """Return the body, in a form that notes its `rng` if need be. Call this after set-up."""
        named = self._signature.named
        is_fetched = "rng" in self._item.stash.get(FETCHED, ())
        if not is_fetched or {"seed", "case", "cases"}.intersection(named):
            return body
        rng, unused = (
            fixture_value(self._item, "rng"),
            streams_of(self._item).generator(MAIN_STREAM),
        )
        if rng.bit_generator.state == unused.bit_generator.state:
            return body
        self._states[rng] = _state(rng)

        def noting(*args: Any, **arguments: Any) -> Any:
            __tracebackhide__ = True
            if arguments["rng"] not in self._states and len(self._states) < _MOST_KEPT:
                self._states[arguments["rng"]] = _state(arguments["rng"])
            return body(*args, **arguments)

        return noting if "rng" in named else body

    def check(self, series: Series) -> None:
        """Raise Problem if a series is about to count one draw many times, or has done so."""
        item, ours = self._item, set(RANDOM_FIXTURES).intersection(self._signature.provided)
        for name, (*_, definition) in fixtures_of(item).items():
            value = item.funcargs.get(name)
            is_draw = np.isscalar(value) and value != streams_of(item).seed_for(MAIN_STREAM)
            if is_draw and ours.intersection(definition.argnames) and series.most > 1:
                raise Problem(f"the fixture {name!r} draws from rng or seed, but {_FIX}")
        are_alike = series.outcomes.count > 1 and not series.outcomes.varied
        states = self._states.items()
        if are_alike and states and all(_state(rng) == first for rng, first in states):
            raise Problem(f"the trials drew nothing from rng; set-up drew from it, but {_FIX}")


def _state(rng: np.random.Generator) -> object:
    """Return what changes when a generator draws or spawns. Spawning is new in NumPy 1.25."""
    seeds = getattr(rng.bit_generator, "seed_seq", None)
    return rng.bit_generator.state, getattr(seeds, "n_children_spawned", 0)
