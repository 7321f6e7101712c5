"""Two flaws of SciPy's p-values: floors, and the far tail of Cramer-von Mises.

A flaw is read off the result that a test hands in. But a test may hand in just the `.pvalue`, and
the results of `anderson` or `method=PermutationMethod()` look like any other. So while a family
test runs we also take note of the results that SciPy makes. We change none of them. A number is
later known by being the very object that SciPy gave, or by being equal to it.
"""

import math
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..errors import CannotFail
from ..stats.pvalues.cramer_von_mises import corrected_pvalue

# The p-values at which SciPy's Anderson-Darling tables end, and the floor that each shows.
_TABLE_ENDS = {0.001: 0.001, 0.005: 0.005, 0.01: 0.01, 0.15: 0.01, 0.25: 0.001}
# Sound tests of discrete data often give exactly these, so they do not tell where they came from.
_COMMON_PVALUES = (0.5, 1.0)
# Not the arrays of other libraries, which may be on another device.
_PLAIN = (int, float, np.floating, np.ndarray)
_MOST_OBJECTS = 10_000
_LARGEST_MULTIPLE = 1000


class Floor(NamedTuple):
    """The smallest value that a p-value can take."""

    value: float
    # None for a p-value that is clipped to a table.
    resamples: int | None = None

    def check(self, level: float) -> None:
        """Raise CannotFail if the p-value could never reach `level`."""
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


def _floor_of_result(result: Any) -> Floor | None:
    """Return the floor of a result that holds its own resamples."""
    resamples = getattr(result, "null_distribution", None)
    if type(result).__name__ == "MGCResult":
        resamples = result.mgc_dict["null_dist"]
    if resamples is None or not np.ndim(resamples):
        return None
    sides = 2 if _is_two_sided(result, resamples) else 1
    return Floor(sides / (len(resamples) + 1), len(resamples))


def _is_two_sided(result: Any, resamples: Any) -> bool:
    """Whether the p-value is twice the smaller tail, and is neither tail itself."""
    if not (isinstance(resamples, np.ndarray) and hasattr(result, "statistic")):
        return False
    with np.errstate(all="ignore"):
        # As in SciPy, a resample within rounding of the statistic is a tie.
        ties = np.isclose(resamples, result.statistic, rtol=1e-14, atol=0)
        sides = resamples < result.statistic, resamples > result.statistic
    counts = np.array([(side | ties).sum(axis=0) for side in sides])
    # The data count as one more resample, unless the test went through all orderings.
    tails = [(counts + extra) / (len(resamples) + extra) for extra in (0, 1)]

    def is_pvalue(candidate: Any) -> bool:
        return bool(np.allclose(candidate, result.pvalue, rtol=1e-7, atol=0))

    is_doubled = any(is_pvalue(np.minimum(2 * pair.min(axis=0), 1)) for pair in tails)
    return is_doubled and not any(is_pvalue(tail) for pair in tails for tail in pair)


def _far_tail(result: Any) -> Any:
    """Return the valid p-value of a Cramer-von Mises result, or an array of them."""
    with np.errstate(all="ignore"):
        return np.vectorize(corrected_pvalue, [float])(result.statistic, result.pvalue)[()]


class _Seen:
    """The flawed p-values that SciPy has made."""

    def __init__(self) -> None:
        # Each entry holds its p-value, so that no other object can take that id. These outlast a
        # test, since a fixture may hand them to the next.
        self.objects: OrderedDict[int, tuple[object, Floor | None, Any]] = OrderedDict()
        # By value, for the running test only.
        self.floors: dict[float, Floor] = {}
        self.corrections: dict[float, float] = {}

    def add(self, pvalue: Any, floor: Floor | None = None, corrected: Any = None) -> None:
        # Python shares its small integers, such as the 0 of older SciPy.
        if not isinstance(pvalue, int):
            self.objects[id(pvalue)] = pvalue, floor, corrected
        if len(self.objects) > _MOST_OBJECTS:
            self.objects.popitem(last=False)
        for index, value in enumerate(np.ravel(pvalue).tolist()):
            if floor and value not in _COMMON_PVALUES:
                self.floors[value] = min(
                    floor, self.floors.get(value, floor), key=lambda each: each.value
                )
            if corrected is not None and corrected.flat[index] != value:
                right = float(corrected.flat[index])
                self.corrections[value] = min(right, self.corrections.get(value, right))


_seen = _Seen()


def floor_of(result: object) -> Floor | None:
    """Return the floor of a result or a p-value, if it holds its resamples or SciPy made it."""
    entry = _seen.objects.get(id(getattr(result, "pvalue", result)))
    return entry[1] if entry else _floor_of_result(result)


def floor_of_copies(pvalues: Any) -> Floor | None:
    """Return the highest floor among numbers that the running test may have copied from SciPy."""
    if not _seen.floors:
        return None
    floors = filter(None, map(_seen.floors.get, np.ravel(pvalues).tolist()))
    return max(floors, key=lambda floor: floor.value, default=None)


def corrected(result: Any) -> Any:
    """Return a result's p-value, or a bare p-value itself, with any far tail made valid."""
    if type(result).__name__ == "CramerVonMisesResult":
        return _far_tail(result)
    pvalue = getattr(result, "pvalue", result)
    entry = _seen.objects.get(id(pvalue))
    return entry[2] if entry and entry[2] is not None else pvalue


def corrected_copy(pvalue: float) -> float:
    """Return the valid form of a number that the running test may have copied from SciPy.

    A whole multiple counts too, since a test may have applied Bonferroni's rule by itself.
    """
    if pvalue in _seen.corrections:
        return _seen.corrections[pvalue]
    for wrong, right in list(_seen.corrections.items()):
        if right < wrong <= pvalue <= _LARGEST_MULTIPLE * wrong:
            multiple = round(pvalue / wrong)
            if math.isclose(pvalue, multiple * wrong, rel_tol=1e-12):
                return multiple * right
    return pvalue


def has_corrections() -> bool:
    """Whether `corrected_copy` could change any number."""
    return bool(_seen.corrections)


def _note_resampled(result: Any, options: Mapping[str, Any]) -> None:
    if isinstance(result.pvalue, _PLAIN):
        _seen.add(result.pvalue, _floor_of_result(result))


def _note_permuted_t_test(returned: Any, options: Mapping[str, Any]) -> None:
    resamples = options.get("permutations", math.inf)
    if resamples < math.inf:
        _seen.add(returned[1], Floor(1 / (resamples + 1), int(resamples)))


def _note_clipped(result: Any, options: Mapping[str, Any]) -> None:
    # With a resampling method, the p-value is one that we have just seen.
    if not isinstance(result.pvalue, float) or id(result.pvalue) in _seen.objects:
        return
    floor = _TABLE_ENDS.get(round(result.pvalue, 12))
    if type(result).__name__ == "Anderson_ksampResult":
        floor = min(_TABLE_ENDS)
    if floor:
        _seen.add(result.pvalue, Floor(floor))


def _note_far_tail(result: Any, options: Mapping[str, Any]) -> None:
    if isinstance(result.pvalue, _PLAIN):
        valid = _far_tail(result)
        if np.any(valid != result.pvalue):
            _seen.add(result.pvalue, corrected=valid)


_Note = Callable[[Any, Mapping[str, Any]], None]
# Where SciPy makes such results: a module of scipy.stats, a class if any, and a function. No one
# release has them all. Many tests give a SignificanceResult, so we watch only Anderson's module.
_MAKERS: tuple[tuple[str, str, str, _Note], ...] = (
    ("_resampling", "PermutationTestResult", "__init__", _note_resampled),
    ("_resampling", "MonteCarloTestResult", "__init__", _note_resampled),
    ("_mgc", "MGCResult", "__init__", _note_resampled),
    ("_stats_py", "MGCResult", "__init__", _note_resampled),
    ("_stats_py", "", "_permutation_ttest", _note_permuted_t_test),
    ("_morestats", "Anderson_ksampResult", "__init__", _note_clipped),
    ("_morestats", "", "SignificanceResult", _note_clipped),
    ("_hypotests", "CramerVonMisesResult", "__init__", _note_far_tail),
)


def _noting(make: Callable[..., Any], note: _Note) -> Callable[..., Any]:
    def make_and_note(*args: Any, **options: Any) -> Any:
        made = make(*args, **options)
        # An __init__ returns nothing, and is given its result.
        note(args[0] if made is None else made, options)
        return made

    return make_and_note


@contextmanager
def watching_scipy() -> Iterator[None]:
    """Take note of the results that SciPy makes. `scipy.stats` must already be imported."""
    originals = []
    for module, class_name, name, note in _MAKERS:
        owner = sys.modules.get(f"scipy.stats.{module}")
        if class_name:
            owner = getattr(owner, class_name, None)
        if owner and hasattr(owner, name):
            originals.append((owner, name, getattr(owner, name)))
            setattr(owner, name, _noting(getattr(owner, name), note))
    try:
        yield
    finally:
        for owner, name, original in reversed(originals):
            setattr(owner, name, original)
        forget_copies()


def forget_copies() -> None:
    """Start a new test, in which an equal number is no sign of where it came from."""
    _seen.floors.clear()
    _seen.corrections.clear()
