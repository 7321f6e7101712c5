"""The flaws of SciPy's p-values: floors, and the far tail of Cramer-von Mises.

A flaw is read off the result that was handed in. But `anderson` and
`method=PermutationMethod()` return results like any other, and a test may hand in just the
`.pvalue`. So during a family test we also watch SciPy make its results. We correct a far tail
there and then, and remember each floored p-value by the identity of its object.
"""

import functools
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.machinery import PathFinder
from typing import Any

import numpy as np

from ...stats.pvalues.cramer_von_mises import corrected_pvalue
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
# A larger floor, such as 1/4, is a value that a sound exact test could well give.
_LARGEST_TELLING_FLOOR = 0.03

# Of the running test. Each entry holds its p-value, so that no other object can take that id.
_by_identity: OrderedDict[int, tuple[object, Floor]] = OrderedDict()
_reached: dict[float, Floor] = {}


def forget_floors() -> None:
    _by_identity.clear()
    _reached.clear()


def floor_of(value: Any) -> Floor | None:
    """Of a result or a p-value that was handed in."""
    entry = _by_identity.get(id(getattr(value, "pvalue", value)))
    return entry[1] if entry else resampling_floor(value)


def reached_floor(pvalue: float) -> Floor | None:
    """For a bare number, which may have come through an array. This is when a bug would pass."""
    return _reached.get(pvalue)


def corrected(result: Any) -> Any:
    """A result's p-value, or array of them, with a valid far tail."""
    if type(result).__name__ != "CramerVonMisesResult":
        return result.pvalue
    with np.errstate(invalid="ignore"):
        return np.vectorize(corrected_pvalue, [float])(result.statistic, result.pvalue)[()]


def _remember(pvalue: object, floor: Floor) -> None:
    _by_identity[id(pvalue)] = pvalue, floor
    if len(_by_identity) > _MOST_REMEMBERED:
        _by_identity.popitem(last=False)


class _FlooredFloat(np.float64):
    """A p-value whose floor is still known after `float(p)` or `p.item()`."""

    def __float__(self) -> float:
        plain = float.__float__(self) * 1
        if floor := floor_of(self):
            _remember(plain, floor)
        return plain

    item = __float__  # type: ignore[assignment]


def _mend(result: Any, floor: Floor | None) -> None:
    # Some results are tuples, and cannot be changed.
    with suppress(AttributeError):
        pvalue = corrected(result)
        result.pvalue = _FlooredFloat(pvalue) if floor and isinstance(pvalue, float) else pvalue
    # Python shares its small integers.
    if floor and isinstance(result.pvalue, float | np.generic | np.ndarray):
        _remember(result.pvalue, floor)
        smallest = float(np.min(result.pvalue, initial=1))
        if smallest <= min(floor.value * (1 + 1e-9), _LARGEST_TELLING_FLOOR):
            _reached[smallest] = floor


def _watched(initialize: Callable[..., None], is_active: Callable[[], bool]) -> Callable[..., None]:
    @functools.wraps(initialize)
    def init(result: Any, *args: object, **kwargs: object) -> None:
        initialize(result, *args, **kwargs)
        if is_active():
            maker = sys._getframe(1)
            _mend(result, floor_from_maker(result, maker.f_code.co_name, maker.f_locals))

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
def watching_scipy(is_active: Callable[[], bool]) -> Iterator[None]:
    """`is_active` says whether a family test is running."""

    def watch() -> None:
        for module, name in _RESULT_CLASSES:
            if result_class := getattr(sys.modules.get(module), name, None):
                undo.callback(setattr, result_class, "__init__", result_class.__init__)
                result_class.__init__ = _watched(result_class.__init__, is_active)

    with ExitStack() as undo:
        undo.callback(forget_floors)
        if "scipy.stats" in sys.modules:
            watch()
        else:
            sys.meta_path.insert(0, finder := _AfterScipyStatsLoads(watch))
            undo.callback(sys.meta_path.remove, finder)
        yield
