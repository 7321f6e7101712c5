"""Refusing a test whose trials all share one random input, which a fixture drew for them.

Fixtures are set up once for all trials, so such a draw would be counted many times. We see it in
the states of the random generators, before and after each fixture is set up.
"""

import gc
import numbers
import os
import random
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from types import CodeType, ModuleType
from typing import Any

import numpy as np
import pytest

from ...errors import Problem
from ...kinds.trials.series import Series
from ..collect.fixtures import FETCHED
from ..collect.signature import Signature

# How many of the objects that a fixture's value holds are searched for generators.
_MOST_OBJECTS = 20_000
# The Mersenne Twister of `random` and `numpy.random` makes this many words at a time.
_WORDS = 624
_FIX = (
    "but that happens once for all trials, so they would all count the same draw. Take rng "
    "or seed in the test itself and draw there, or let the fixture return a function that draws. "
    "For data that all trials are meant to share, use a fixed seed, as in np.random.default_rng(0)"
)


class Inputs:
    """What the fixtures of one test of trials have drawn."""

    def __init__(self, item: pytest.Function, signature: Signature, seeds_globals: bool):
        self._signature = signature
        # The run's `rng`, and the generators that fixtures made from it or from `seed`.
        self._ours: list[Any] = []
        # Those that fixtures made with no seed.
        self._unseeded: list[Any] = []
        # Where the global generators have their seed from: "ours", "fixed" or "unknown".
        self._global_seed = "ours" if seeds_globals else "unknown"
        # A fixture that has drawn once, and one that has if the trials draw nothing themselves.
        self._culprit = self._suspect = ""
        # States of generators, kept to see whether anything has drawn since.
        self._after_fixtures: list[object] = []
        self._before_trials: list[object] = []
        self._has_started = False
        item.stash[_INPUTS] = self
        plugins = item.config.pluginmanager
        if not plugins.has_plugin(__name__):
            plugins.register(sys.modules[__name__], __name__)

    def check(self, series: Series) -> None:
        """Raise Problem if the trials share a draw. It is called before and after them."""
        if series.most == 1:
            return
        if _changed(self._ours, self._after_fixtures):
            raise Problem(f"setUp draws from rng or seed, {_FIX}")
        self._after_fixtures, self._has_started = [], True
        if self._culprit:
            raise Problem(f"the fixture {self._culprit!r} draws from rng or seed, {_FIX}")
        if not self._suspect or self._signature.named:
            return
        states = [*map(_state, self._ours + self._unseeded), *_global_states()]
        if not series.outcomes.count:
            self._before_trials = states
        elif states == self._before_trials and not series.outcomes.varied:
            raise Problem(
                f"every trial had the same outcome and drew nothing. The fixture {self._suspect!r} "
                f"draws at random, {_FIX}"
            )

    def watch(self, fixture: Any, request: Any) -> Generator[None, Any, Any]:
        """Wrap the setup of one fixture."""
        value = yield from self._watch(fixture, request)
        if not self._has_started:
            self._after_fixtures = list(map(_state, self._ours))
        return value

    def _watch(self, fixture: Any, request: Any) -> Generator[None, Any, Any]:
        stash, name = request.node.stash, fixture.argname
        if name in self._signature.provided:
            value = yield
            self._ours += _generators_in(value)
            return value
        fetched = len(stash.get(FETCHED, ()))
        ours, unseeded = list(map(_state, self._ours)), list(map(_state, self._unseeded))
        shared = _global_states()
        with _noting_entropy() as entropy:
            value = yield
        # The fixture may have asked for rng or seed only as it ran.
        asked = (*fixture.argnames, *stash.get(FETCHED, ())[fetched:])
        drew = _changed(self._ours, ours) or not all(map(_is_unused, self._ours[len(ours) :]))
        pairs = zip(shared, _global_states(), strict=False)
        changes = [(before, after) for before, after in pairs if before != after]
        took_seed = "seed" in asked and "seed" in self._signature.provided
        if took_seed and changes and (value is None or value is request.getfixturevalue("seed")):
            self._global_seed = "ours"
            changes, took_seed = [], False
        if drew or took_seed:
            self._judge(name, value, request.instance, drew)
            return value
        if not all(_continues(*change) for change in changes):
            self._global_seed = "fixed"
        drew_globally = bool(changes) and self._global_seed != "fixed"
        # Random text may well be a password or a name, and no input.
        is_numbers = _is_data(value, text=False)
        if drew_globally and self._global_seed == "ours" and is_numbers:
            self._culprit = name
        elif (entropy and is_numbers) or (
            _is_data(value) and (drew_globally or _changed(self._unseeded, unseeded))
        ):
            self._suspect = name
        elif entropy:
            self._unseeded += _generators_in(value)
        return value

    def _judge(self, name: str, value: object, instance: object, drew: bool) -> None:
        """Judge a fixture that drew from the run's generators, or took the run's seed."""
        known = set(map(id, self._ours))
        made = [each for each in _generators_in(value, instance) if id(each) not in known]
        unused = [generator for generator in made if _is_unused(generator)]
        if unused:
            self._ours += unused
        elif isinstance(value, Iterator) or not (drew or made or _is_data(value)):
            # It may hand out a new draw each time, in a way that we cannot see.
            self._suspect = self._suspect if value is None else name
        else:
            self._culprit = self._culprit or name


_INPUTS = pytest.StashKey[Inputs]()


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef: Any, request: Any) -> Generator[None, Any, Any]:
    __tracebackhide__ = True
    inputs = request.node.stash.get(_INPUTS, None)
    if inputs is None or str(fixturedef.func.__module__).startswith("_pytest."):
        return (yield)
    return (yield from inputs.watch(fixturedef, request))


@contextmanager
def _noting_entropy() -> Iterator[list[int]]:
    """Give a list that notes each read of the system's entropy, as by `default_rng()`."""
    reads: list[int] = []

    def read(size: int) -> bytes:
        reads.append(size)
        return os.urandom(size)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(random, "_urandom", read, raising=False)
        yield reads


def _changed(generators: list[Any], states: list[object]) -> bool:
    return any(_state(each) != state for each, state in zip(generators, states, strict=False))


def _is_data(value: object, text: bool = True) -> bool:
    """Whether a value is only numbers or text, and so cannot draw anything later."""
    if isinstance(value, dict):
        value = list(value.values())
    elif hasattr(type(value), "__dataclass_fields__") or type(value).__name__ == "SimpleNamespace":
        value = list(getattr(value, "__dict__", {}).values())
    if isinstance(value, list | tuple | set | frozenset):
        return bool(value) and all(part is None or _is_data(part, text) for part in value)
    if isinstance(value, str | bytes):
        return text
    return isinstance(value, numbers.Number) or hasattr(type(value), "__array__")


def _generators_in(*values: object) -> list[Any]:
    """Return the generators that the values hold, in attributes, closures or containers."""
    torch_type = getattr(sys.modules.get("torch"), "Generator", random.Random)
    shared = random.random.__self__, np.random.get_bit_generator()  # type: ignore[attr-defined]
    waiting, seen, found = list(values), set(map(id, (*values, *shared))), []
    for each in waiting:
        kind = type(each)
        if issubclass(kind, (np.random.BitGenerator, random.Random, torch_type)):
            if not issubclass(kind, random.SystemRandom):
                found.append(each)
        elif len(waiting) < _MOST_OBJECTS and not _leads_everywhere(each):
            for part in gc.get_referents(each):
                if id(part) not in seen:
                    seen.add(id(part))
                    waiting.append(part)
    return found


def _leads_everywhere(value: Any) -> bool:
    kind = type(value)
    if kind is dict:
        return "__spec__" in value
    is_runners = str(kind.__module__).startswith(("_pytest.", "logging", "asyncio.", "unittest.c"))
    return is_runners or issubclass(kind, ModuleType | type | CodeType)


def _seed_sequence(generator: Any) -> Any:
    # It is public from NumPy 1.25 on.
    return generator._seed_seq


def _state(generator: Any) -> object:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.BitGenerator):
        return str(generator.state), getattr(_seed_sequence(generator), "n_children_spawned", 0)
    return generator.get_state().tolist()


def _is_unused(generator: Any) -> bool:
    """Whether nothing has been drawn from a generator since it was seeded."""
    if isinstance(generator, random.Random):
        return bool(generator.getstate()[1][-1] == _WORDS)
    if not isinstance(generator, np.random.BitGenerator):
        fresh = type(generator)(generator.device).manual_seed(generator.initial_seed())
        return _state(fresh) == _state(generator)
    if _seed_sequence(generator) is None:
        # A RandomState.
        return bool(generator.state["state"]["pos"] == _WORDS)
    return str(type(generator)(_seed_sequence(generator)).state) == str(generator.state)


def _global_states() -> list[tuple[int, ...]]:
    """Return the states of the global generators of Python, NumPy and, if loaded, PyTorch."""
    state: Any = np.random.get_state(legacy=False)["state"]
    words = (*state["key"].tolist(), state["pos"]) if "pos" in state else (hash(str(state)),)
    states = [random.getstate()[1], words]
    if "torch" in sys.modules and hasattr(sys.modules["torch"], "initial_seed"):
        torch = sys.modules["torch"]
        states.append((torch.initial_seed(), hash(torch.get_rng_state().numpy().tobytes())))
    return states


def _continues(before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    """Whether a global generator has gone on by a few draws, and has not been seeded again."""
    if len(before) != _WORDS + 1:
        return before[0] == after[0]
    twister = random.Random()
    twister.setstate((3, before, None))
    twister.getrandbits(32 * _WORDS)
    return after[:-1] in (before[:-1], twister.getstate()[1][:-1])
