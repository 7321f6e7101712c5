"""The flaws of SciPy's p-values: floors, and the far tail of Cramer-von Mises.

A flaw is read off the result that was handed in. But `anderson` and
`method=PermutationMethod()` return results like any other, and a test may hand in just the
`.pvalue`. So we also watch SciPy make its results, and remember each flawed p-value by the
identity of its object. An equal number from another test is never mistaken for it.
"""

import functools
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.machinery import PathFinder
from typing import Any, NamedTuple

import numpy as np

from ...stats.cramer_von_mises import corrected_pvalue
from .floors import Floor, floor_from_maker, resampling_floor

_RESULT_CLASSES = (
    ("scipy.stats._resampling", "PermutationTestResult"),
    ("scipy.stats._resampling", "MonteCarloTestResult"),
    ("scipy.stats._morestats", "Anderson_ksampResult"),
    ("scipy.stats._morestats", "SignificanceResult"),
    ("scipy.stats._stats_py", "TtestResult"),
    ("scipy.stats._stats_py", "MGCResult"),
    ("scipy.stats._mgc", "MGCResult"),
    ("scipy.stats._hypotests", "CramerVonMisesResult"),
)
_MOST_REMEMBERED = 10_000


class Flaw(NamedTuple):
    """What is wrong with a p-value."""

    floor: Floor | None = None
    # The p-value, or array of them, to use in its place.
    corrected: Any = None


# Each entry holds its p-value, so that no other object can take that id.
_remembered: OrderedDict[int, tuple[object, Flaw]] = OrderedDict()


def flaw_of(value: Any) -> Flaw:
    """Of a result or a p-value that was handed in."""
    entry = _remembered.get(id(getattr(value, "pvalue", value)))
    return entry[1] if entry else Flaw(resampling_floor(value), _corrected(value))


def _corrected(result: Any) -> Any:
    if type(result).__name__ != "CramerVonMisesResult":
        return None
    with np.errstate(invalid="ignore"):
        return np.vectorize(corrected_pvalue, [float])(result.statistic, result.pvalue)


def _remember(pvalue: object, flaw: Flaw) -> None:
    _remembered[id(pvalue)] = pvalue, flaw
    if len(_remembered) > _MOST_REMEMBERED:
        _remembered.popitem(last=False)


class _FlawedFloat(np.float64):
    """A p-value whose flaw is still known after `float(p)` or `p.item()`."""

    def __float__(self) -> float:
        plain = float.__float__(self) * 1
        _remember(plain, flaw_of(self))
        return plain

    item = __float__  # type: ignore[assignment]


def _watched(initialize: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(initialize)
    def init(result: Any, *args: object, **kwargs: object) -> None:
        initialize(result, *args, **kwargs)
        maker = sys._getframe(1)
        floor = floor_from_maker(result, maker.f_code.co_name, maker.f_locals)
        flaw = Flaw(floor, _corrected(result))
        if floor or flaw.corrected is not None:
            if isinstance(result.pvalue, float):
                # Some results are tuples, and cannot be changed.
                with suppress(AttributeError):
                    result.pvalue = _FlawedFloat(result.pvalue)
            # Python shares its small integers.
            if not isinstance(result.pvalue, int):
                _remember(result.pvalue, flaw)

    return init


class _AfterScipyStatsLoads:
    """An import hook, for a test that imports `scipy.stats` only when it runs."""

    def __init__(self, then: Callable[[], None]):
        self._then = then

    def find_spec(self, name: str, path: Any, target: object = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == "scipy.stats" else None
        if spec:
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: load(module) or self._then()
        return spec


@contextmanager
def watching_scipy() -> Iterator[None]:
    def watch() -> None:
        for module, name in _RESULT_CLASSES:
            if result_class := getattr(sys.modules.get(module), name, None):
                undo.callback(setattr, result_class, "__init__", result_class.__init__)
                result_class.__init__ = _watched(result_class.__init__)

    with ExitStack() as undo:
        undo.callback(_remembered.clear)
        if "scipy.stats" in sys.modules:
            watch()
        else:
            sys.meta_path.insert(0, finder := _AfterScipyStatsLoads(watch))
            undo.callback(sys.meta_path.remove, finder)
        yield
