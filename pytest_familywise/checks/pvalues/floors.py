"""P-values that cannot go below some floor, and so may be unable to fail a test."""

import functools
import math
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from importlib.machinery import PathFinder
from typing import Any, NamedTuple

import numpy as np

from ...errors import CannotFail


class Floor(NamedTuple):
    """The smallest value that a p-value can take."""

    value: float
    # None for a p-value that is clipped to a table.
    resamples: int | None = None

    def check(self, level: float) -> None:
        """Raises CannotFail if the p-value could never reach `level`."""
        if self.value <= level:
            return
        opening = (
            f"this test can never fail: its p-value cannot go below {self.value:.3g}, "
            f"and a lone bug must reach {level:.3g}"
        )
        if self.resamples is None:
            raise CannotFail(
                f"{opening}. SciPy clips Anderson-Darling p-values. "
                "Use dist= or scipy.stats.kstest instead"
            )
        sides = round(self.value * (self.resamples + 1))
        needed = math.ceil(sides / level * (1 - 1e-12)) - 1
        raise CannotFail(
            f"{opening}. It has {self.resamples:,} resamples and needs at least "
            f"{needed:,} (for a permutation test, also data with that many orderings). "
            "Or use a test with an exact or asymptotic p-value"
        )


# The floors of p-values that SciPy made, by the identity of the object: an equal number
# from another test says nothing. Each entry holds its object, so that the id stays its own.
_noted: OrderedDict[int, tuple[object, Floor]] = OrderedDict()
_MOST_NOTED = 10_000


def floor_of(value: Any) -> Floor | None:
    """Of a result or a p-value that was handed in."""
    noted = _noted.get(id(getattr(value, "pvalue", value)))
    return noted[1] if noted else _resampling_floor(value)


def _resampling_floor(result: Any, sides: int = 1) -> Floor | None:
    if not hasattr(result, "null_distribution") or not (
        shape := np.shape(result.null_distribution)
    ):
        return None
    return Floor(sides / (shape[-1] + 1), shape[-1])


def _note(pvalue: object, floor: Floor) -> None:
    _noted[id(pvalue)] = pvalue, floor
    if len(_noted) > _MOST_NOTED:
        _noted.popitem(last=False)


class _TracedFloat(np.float64):
    """A p-value whose floor survives `float(p)` and `p.item()`."""

    def __float__(self) -> float:
        plain = float.__float__(self) * 1
        if floor := floor_of(self):
            _note(plain, floor)
        return plain

    item = __float__  # type: ignore[assignment]


def _floor_from_maker(result: object, function: str, local: Mapping[str, Any]) -> Floor | None:
    if option := _RESAMPLES_OPTION.get(function):
        resamples = local.get(option) or math.inf
        return Floor(1 / (resamples + 1), int(resamples)) if resamples < math.inf else None
    if function not in ("anderson", "anderson_ksamp"):
        return _resampling_floor(result, 2 if local.get("alternative") == "two-sided" else 1)
    if not isinstance(local.get("method"), str | None):
        return None
    if function == "anderson_ksamp":
        return Floor(0.001)
    return Floor(0.005 if local.get("dist") in ("logistic", "weibull_min") else 0.01)


# These resample by themselves. Newer SciPy has dropped `permutations`.
_RESAMPLES_OPTION = {"multiscale_graphcorr": "reps", "ttest_ind": "permutations"}
_MAKERS = ("permutation_test", "monte_carlo_test", "anderson", "anderson_ksamp", *_RESAMPLES_OPTION)
_RESULT_CLASSES = (
    ("scipy.stats._resampling", "PermutationTestResult"),
    ("scipy.stats._resampling", "MonteCarloTestResult"),
    ("scipy.stats._morestats", "Anderson_ksampResult"),
    ("scipy.stats._morestats", "SignificanceResult"),
    ("scipy.stats._stats_py", "TtestResult"),
    ("scipy.stats._stats_py", "MGCResult"),
    ("scipy.stats._mgc", "MGCResult"),
)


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


def _watched(initialize: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(initialize)
    def init(result: Any, *args: object, **kwargs: object) -> None:
        initialize(result, *args, **kwargs)
        maker = sys._getframe(1)
        function = maker.f_code.co_name
        if function in _MAKERS and (floor := _floor_from_maker(result, function, maker.f_locals)):
            if isinstance(result.pvalue, np.float64):
                # Some results are tuples, and cannot be changed.
                with suppress(AttributeError):
                    result.pvalue = _TracedFloat(result.pvalue)
            _note(result.pvalue, floor)

    return init


@contextmanager
def watching_scipy() -> Iterator[None]:
    """Notes the floors that cannot be read off a result afterwards.

    `anderson` and `method=PermutationMethod()` return results like any other, and a test
    may hand in just the `.pvalue`.
    """

    def watch() -> None:
        for module, name in _RESULT_CLASSES:
            if result_class := getattr(sys.modules.get(module), name, None):
                undo.callback(setattr, result_class, "__init__", result_class.__init__)
                result_class.__init__ = _watched(result_class.__init__)

    with ExitStack() as undo:
        undo.callback(_noted.clear)
        if "scipy.stats" in sys.modules:
            watch()
        else:
            sys.meta_path.insert(0, finder := _AfterScipyStatsLoads(watch))
            undo.callback(sys.meta_path.remove, finder)
        yield
