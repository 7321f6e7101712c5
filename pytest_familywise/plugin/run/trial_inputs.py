"""Refusing a test whose trials all count one random draw, which a fixture made for them.

Fixtures are set up once for all trials. We see a draw in the states of the random generators,
before and after each fixture. A single value from the run's `rng` or `seed` is surely meant as a
trial's input, and is refused at once. Anything larger may be a model or a data set that trials are
meant to share, so it is refused only if the trials turn out to draw nothing themselves.
"""

import gc
import inspect
import numbers
import os
import random
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from types import CodeType, ModuleType
from typing import Any

import numpy as np
import pytest

from ...contract.trials.series import Series
from ...errors import Problem
from ..collect.fixtures import FETCHED
from ..collect.signature import Signature

# How many of the objects that a value holds are searched, and how many trials' `rng` are kept.
_MOST_OBJECTS, _MOST_TRIALS = 20_000, 200
# A tuple or a dict with more values than this is a data set, and not one input.
_MOST_FIELDS = 8
# The Mersenne Twister of `random` and `numpy.random` makes this many words at a time.
_WORDS = 624
_FIX = (
    "once for all trials, so they would all count the same draw. Take rng or seed in the test "
    "itself and draw there, or let a fixture return a function that draws. For data that all "
    "trials are meant to share, use a fixed seed, as in np.random.default_rng(0)"
)


class _Generators:
    """Some random generators, and the states in which they were last seen."""

    def __init__(self) -> None:
        self.states: dict[Any, object] = {}

    def add(self, objects: Iterable[Any]) -> list[Any]:
        """Keep those of the objects that are generators, and return the ones that are new."""
        new = [each for each in objects if _is_generator(each) and each not in self.states]
        self.states.update((each, _state(each)) for each in new)
        return new

    def have_drawn(self) -> bool:
        """Whether any has drawn since it was added, or since this was last asked."""
        before, self.states = self.states, {each: _state(each) for each in self.states}
        return before != self.states


class Inputs:
    """What the fixtures of one test of trials have drawn."""

    def __init__(self, item: pytest.Function, signature: Signature, seeds_globals: bool):
        self._item, self._signature = item, signature
        # The run's `rng` with the generators made from it or from `seed`, those that were made with
        # no seed, and all that the trials could draw from.
        self._ours, self._unseeded, self._of_trials = _Generators(), _Generators(), _Generators()
        # Where the global generators have their seed from: "ours", "fixed" or "unknown".
        self._global_seed = "ours" if seeds_globals else "unknown"
        # What drew a single value, what drew something larger, and the values of the latter.
        self._culprit = self._suspect = ""
        self._shared: list[object] = []
        item.stash[_INPUTS] = self
        plugins = item.config.pluginmanager
        if not plugins.has_plugin(__name__):
            plugins.register(sys.modules[__name__], __name__)

    def watch_fixture(self, fixture: Any, request: Any) -> Generator[None, Any, Any]:
        """Wrap the setup of one fixture, and note what it draws."""
        stash, provided = request.node.stash, self._signature.provided
        if fixture.argname in provided:
            value = yield
            self._ours.add(_objects_in(value))
            return value
        # Generators that outlast a test are in the fixture's module, or come from other fixtures.
        arguments = map(request.getfixturevalue, set(fixture.argnames) - set(provided))
        self._unseeded.add(_unseeded_among([*arguments, *_globals_of(fixture.func)]))
        fetched, before = len(stash.get(FETCHED, ())), _global_states()
        with _noting_entropy() as entropy:
            value = yield
        pairs = zip(before, _global_states(), strict=False)
        changes = [(old, new) for old, new in pairs if old != new]
        # The fixture may have asked for the seed only as it ran.
        asked = (*fixture.argnames, *stash.get(FETCHED, ())[fetched:])
        took_seed = "seed" in asked and "seed" in provided
        drew_ours = self._ours.have_drawn()
        gives_nothing = value is None or (took_seed and value is request.getfixturevalue("seed"))
        if (took_seed or drew_ours) and changes and gives_nothing:
            self._global_seed = "ours"
        elif took_seed or drew_ours:
            made = self._ours.add(_objects_in(value, request.instance))
            if (drew_ours or made or value is not None) and not any(map(_is_unused, made)):
                self._suspect_of_drawing(fixture.argname, value, is_ours=True)
        else:
            self._note_other_draws(fixture.argname, value, changes, any(entropy))
        return value

    def _note_other_draws(
        self, name: str, value: object, global_changes: list[Any], took_entropy: bool
    ) -> None:
        """Note what a fixture drew from the global generators, or from those with no seed."""
        if not all(_continues(*change) for change in global_changes):
            self._global_seed = "fixed"
        drew_globally = bool(global_changes) and self._global_seed != "fixed"
        drew = self._unseeded.have_drawn() or drew_globally
        # Random text may well be a password or a name, and no input.
        is_numbers = _is_data(value, text=False)
        if (took_entropy and is_numbers) or (drew and _is_data(value)):
            is_ours = drew_globally and is_numbers and self._global_seed == "ours"
            self._suspect_of_drawing(name, value, is_ours)
        elif took_entropy:
            self._unseeded.add(_objects_in(value))

    def _suspect_of_drawing(self, name: str, value: object, is_ours: bool) -> None:
        self._suspect = f"the fixture {name!r}"
        self._shared.append(value)
        if is_ours and _is_one_input(value):
            self._culprit = self._culprit or self._suspect

    def watched(self, body: Callable[..., Any]) -> Callable[..., Any]:
        """Return the body, in a form that shows us each trial's `rng` if there is a suspect."""
        if self._ours.have_drawn():
            self._suspect = "setUp"
        if not self._suspect or "rng" not in self._signature.named:
            return body

        def noting_rng(*args: Any, **arguments: Any) -> Any:
            __tracebackhide__ = True
            if len(self._of_trials.states) < _MOST_TRIALS:
                self._of_trials.add([arguments["rng"].bit_generator])
            return body(*args, **arguments)

        return noting_rng

    @contextmanager
    def around_series(self, series: Series) -> Iterator[None]:
        """Raise Problem, before or after a series, if its trials share their only draw."""
        __tracebackhide__ = True
        if self._culprit and series.most > 1:
            raise Problem(f"{self._culprit} draws from rng or seed, but {_FIX}")
        has_own_input = {"seed", "case", "cases"}.intersection(self._signature.named)
        if not self._suspect or has_own_input:
            yield
            return
        item, self._of_trials = self._item, _Generators()
        reachable = _objects_in(*item.funcargs.values(), item.instance, *_globals_of(item.function))
        self._of_trials.add([*self._ours.states, *self._unseeded.states, *reachable])
        held, global_states = _objects_in(*self._shared), _global_states()
        with _noting_entropy() as entropy:
            yield
        if entropy or self._of_trials.have_drawn() or global_states != _global_states():
            return
        # A value that is used up or that changes, as a JAX key does, gives each trial its own.
        if any(isinstance(each, Iterator) for each in self._shared):
            return
        if list(map(id, held)) != list(map(id, _objects_in(*self._shared))):
            return
        # Outcomes that differ show a source that we cannot see, but a batch has many in one call.
        if series.outcomes.count > 1 and (series.service.batch or not series.outcomes.varied):
            raise Problem(f"the trials drew nothing; {self._suspect} draws at random, but {_FIX}")


_INPUTS = pytest.StashKey[Inputs]()


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef: Any, request: Any) -> Generator[None, Any, Any]:
    __tracebackhide__ = True
    inputs = request.node.stash.get(_INPUTS, None)
    if inputs is None or str(fixturedef.func.__module__).startswith("_pytest."):
        return (yield)
    return (yield from inputs.watch_fixture(fixturedef, request))


@contextmanager
def _noting_entropy() -> Iterator[list[bool]]:
    """Give a list with an entry for each read of the system's entropy, as by `default_rng()`.

    An entry is False if the read may be that of `RandomState(seed)`, which throws it away.
    """
    reads: list[bool] = []

    def read(size: int) -> bytes:
        reads.append("RandomState" not in sys._getframe(2).f_code.co_names)
        return os.urandom(size)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(random, "_urandom", read, raising=False)
        yield reads


def _fields(value: Any) -> Any:
    """Return the values of a dict or a record as a tuple, and anything else as it is."""
    if hasattr(type(value), "__dataclass_fields__") or type(value).__name__ == "SimpleNamespace":
        value = getattr(value, "__dict__", {})
    return tuple(value.values()) if isinstance(value, dict) else value


def _is_data(value: object, text: bool = True) -> bool:
    """Whether a value is only numbers or text, and so cannot draw anything later."""
    value = _fields(value)
    if isinstance(value, list | tuple | set | frozenset):
        return bool(value) and all(part is None or _is_data(part, text) for part in value)
    if isinstance(value, str | bytes):
        return text
    return isinstance(value, numbers.Number) or hasattr(type(value), "__array__")


def _is_one_input(value: object) -> bool:
    """Whether a value is a number, a bool or a string, or a small record of only those."""
    value = _fields(value)
    if isinstance(value, tuple):
        parts = [part for part in value if part is not None]
        return 0 < len(parts) <= _MOST_FIELDS and all(map(_is_one_input, parts))
    is_scalar = _is_data(value) and getattr(value, "shape", None) in ((), (1,))
    return is_scalar or isinstance(value, numbers.Number | str | bytes)


def _globals_of(function: Any) -> list[object]:
    """Return the values in a function's module, but for those that Python itself puts there."""
    names = getattr(inspect.unwrap(function), "__globals__", {})
    return [value for name, value in names.items() if not name.startswith("__")]


def _objects_in(*values: object) -> list[Any]:
    """Return the values and what they hold, in attributes, closures or containers."""
    # The global generators are watched apart.
    shared = random.random.__self__, np.random.get_bit_generator()  # type: ignore[attr-defined]
    found, seen = list(values), set(map(id, (*values, *shared)))
    for each in found:
        if len(found) < _MOST_OBJECTS and not _is_dead_end(each):
            for part in gc.get_referents(each):
                if id(part) not in seen:
                    seen.add(id(part))
                    found.append(part)
    return found


def _is_dead_end(value: Any) -> bool:
    """Whether a value is an array or a frame, or would lead the search into the whole program."""
    kind = type(value)
    if kind is dict:
        return "__spec__" in value
    is_runners = str(kind.__module__).startswith(("_pytest.", "logging", "asyncio.", "unittest.c"))
    is_code = issubclass(kind, ModuleType | type | CodeType)
    return is_runners or is_code or hasattr(kind, "__array__")


def _is_generator(value: Any) -> bool:
    of_torch = getattr(sys.modules.get("torch"), "Generator", random.Random)
    is_known = issubclass(type(value), (np.random.BitGenerator, random.Random, of_torch))
    return is_known and not issubclass(type(value), random.SystemRandom)


def _unseeded_among(values: Iterable[Any]) -> list[Any]:
    """Return the NumPy generators that had no seed, and so took 128 bits from the system."""
    generators = [each.bit_generator for each in values if type(each) is np.random.Generator]
    entropies = [getattr(_seed_sequence(each), "entropy", None) for each in generators]
    pairs = zip(generators, entropies, strict=True)
    return [each for each, entropy in pairs if isinstance(entropy, int) and entropy > 2**96]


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
