"""P-values that cannot go below some floor, and so may be unable to fail a test."""

import functools
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.machinery import PathFinder
from typing import Any, NamedTuple

import numpy as np


class Floor(NamedTuple):
    value: float
    # None for a p-value that is clipped to a table.
    resamples: int | None = None

    def complaint(self, level: float) -> str:
        opening = (
            f"this test can never fail: its p-value cannot go below {self.value:.3g}, "
            f"and a lone bug must reach {level:.3g}"
        )
        if self.resamples is None:
            return (
                f"{opening}. SciPy clips Anderson-Darling p-values. Use dist=, "
                "scipy.stats.kstest or scipy.stats.cramervonmises instead"
            )
        sides = round(self.value * (self.resamples + 1))
        needed = math.ceil(sides / level * (1 - 1e-12)) - 1
        return (
            f"{opening}. It has {self.resamples:,} resamples and needs at least "
            f"{needed:,} (for a permutation test, also data with that many orderings). "
            "Or use a test with an exact or asymptotic p-value"
        )


def resampling_floor(result: object, sides: int = 1) -> Floor | None:
    if not (shape := np.shape(getattr(result, "null_distribution", 0))):
        return None
    return Floor(sides / (shape[-1] + 1), shape[-1])


def _floor_of(result: object, function: str, local: Mapping[str, Any]) -> Floor | None:
    if option := _RESAMPLES_OPTION.get(function):
        resamples = local.get(option) or math.inf
        return Floor(1 / (resamples + 1), int(resamples)) if resamples < math.inf else None
    if function not in ("anderson", "anderson_ksamp"):
        return resampling_floor(result, 2 if local.get("alternative") == "two-sided" else 1)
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


@contextmanager
def watching_scipy(note: Callable[[float, Floor], None]) -> Iterator[None]:
    """Calls `note` with each floored p-value that SciPy makes.

    The floor cannot be read off afterwards: `anderson` and `method=PermutationMethod()`
    return results like any other, and a test may hand in just the `.pvalue`.
    """

    def watched(initialize: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(initialize)
        def init(result: Any, *args: object, **kwargs: object) -> None:
            initialize(result, *args, **kwargs)
            maker = sys._getframe(1)
            if (function := maker.f_code.co_name) in _MAKERS:
                floor = _floor_of(result, function, maker.f_locals)
                if floor and isinstance(result.pvalue, float | np.generic | np.ndarray):
                    note(float(np.min(result.pvalue, initial=1)), floor)

        return init

    def watch() -> None:
        for module, name in _RESULT_CLASSES:
            if result_class := getattr(sys.modules.get(module), name, None):
                undo.callback(setattr, result_class, "__init__", result_class.__init__)
                result_class.__init__ = watched(result_class.__init__)

    with ExitStack() as undo:
        if "scipy.stats" in sys.modules:
            watch()
        else:
            sys.meta_path.insert(0, finder := _AfterScipyStatsLoads(watch))
            undo.callback(sys.meta_path.remove, finder)
        yield
