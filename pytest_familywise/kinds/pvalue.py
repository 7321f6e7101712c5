"""The kinds whose test computes its own p-value, and the reading of what such a test hands in."""

import math
import numbers
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from ..contract.arguments import Argument, Arguments, as_number
from ..contract.kind import DEFAULT_GAP, HUGE_EFFECT, Description, Kind
from ..contract.look import Look
from ..contract.result import Checked, Result, Shortfall, combined
from ..data.floors import Floor, floor_of
from ..errors import Problem, blaming, printable, shown
from ..stats import sizes
from ..stats.bisection import Bools, Floats, crossing
from ..stats.pvalues.cramer_von_mises import corrected_pvalue

# Fewer p-values than this may equal n by coincidence.
SAMPLE_LIKE = 20
_LOWEST_FLOOR, _HIGHEST_FLOOR = 1e-6, 0.1
_ORDINARY_EFFECT, _SMALLEST_EFFECT = 0.5, 1e-9


class PValueKind(Kind):
    """A kind that only sizes its test, and trusts the p-values that it hands in."""

    def judge(self, returned: Any, look: Look) -> Result:
        result = read_pvalues(returned, "the return value")
        if look.n == result.checks >= SAMPLE_LIKE and result.checks > look.checks:
            raise Problem(
                f"the test returned {result.checks:,} numbers, as many as its n; if they are "
                "samples, add dist= to the marker, and if they are p-values, add checks="
            )
        return result

    def nothing_returned(self, n: int | None) -> str:
        return (
            "the test returned None and recorded no p-value; return one (or a result with "
            ".pvalue), or call pytest_familywise.record"
        )


@dataclass(frozen=True)
class ZTest(PValueKind):
    """A test for a shift, with a known variance."""

    name = "z"
    effect_noun = "Cohen's d"
    arguments = (
        Argument("two_sided", bool, default=True),
        Argument("two_sample", bool, default=False),
    )

    two_sided: bool
    two_sample: bool

    def describe(self) -> Description:
        return super().describe()._replace(groups=1 + self.two_sample)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return sizes.z_size(effect, level, power, **asdict(self))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return sizes.z_power(effect, n, level, **asdict(self))


class TTest(ZTest):
    """A test for a shift, with the variance estimated from the samples."""

    name = "t"

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return sizes.t_size(effect, level, power, **asdict(self))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return sizes.t_power(effect, n, level, **asdict(self))


@dataclass(frozen=True)
class ChiSquare(PValueKind):
    """A chi-square test with `df` degrees of freedom."""

    name = "chisquare"
    effect_noun = "Cohen's w"
    arguments = (Argument("df", int, required=True),)

    df: int

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return sizes.chisquare_size(effect, level, power, np.asarray(self.df))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return sizes.chisquare_power(effect, n, level, np.asarray(self.df))


@dataclass(frozen=True)
class KolmogorovSmirnov(PValueKind):
    """A test of the largest gap between two CDFs."""

    name = "ks"
    effect_noun = "a CDF gap"
    largest_effect = 1
    arguments = (Argument("two_sample"),)

    two_sample: bool
    # The `holm` sizing keeps the larger sizes of the DKW bound.
    use_dkw: bool = field(repr=False)

    @classmethod
    def read(cls, arguments: Arguments) -> "KolmogorovSmirnov":
        return cls(arguments.flag("two_sample", False), arguments.settings.sizing == "holm")

    @classmethod
    def default_effect(cls, arguments: Arguments) -> float:
        return DEFAULT_GAP

    def describe(self) -> Description:
        return super().describe()._replace(groups=1 + self.two_sample)

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        formula = sizes.ks_dkw_size if self.use_dkw else sizes.ks_size
        return formula(effect, level, power, np.asarray(self.two_sample))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return sizes.ks_power(effect, n, level, np.asarray(self.two_sample))


@dataclass(frozen=True, eq=False)
class CustomSize(PValueKind):
    """A test that a function of the user's sizes. Its power at other levels is unknown."""

    name = "custom"

    function: Callable[[float, float, float], object]

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        return callable(arguments.given.get("test"))

    @classmethod
    def title(cls) -> str:
        return "a sizing function"

    @classmethod
    def read(cls, arguments: Arguments) -> "CustomSize":
        return cls(arguments.given["test"])

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return np.array(list(map(self._size, effect.tolist(), level.tolist(), power.tolist())))

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return np.full_like(level, np.nan)

    def detectable(self, n: Floats, level: Floats, power: Floats) -> Floats:
        return np.array(list(map(self._detectable, n.tolist(), level.tolist(), power.tolist())))

    def describe(self) -> Description:
        return Description(self.name, {"test": str(getattr(self.function, "__name__", self.name))})

    def _size(self, effect: float, level: float, power: float) -> float:
        call = f"the sizing function, given (effect={effect:g}, level={level:g}, power={power:g}),"
        with blaming(call):
            returned = self.function(effect, level, power)
        n = as_number(returned)
        if not n > 0:
            raise Problem(f"{call} returned {shown(returned)}; it must return a number above 0")
        return float(np.ceil(n))

    def _detectable(self, n: float, level: float, power: float) -> float:
        """Return the smallest effect that n catches, or NaN.

        It walks out from an ordinary effect, because the function may not accept extreme ones.
        """

        def caught(effect: float | Floats) -> Bools:
            return np.asarray(self._size(float(effect), level, power) <= n)

        effect = _ORDINARY_EFFECT
        try:
            while not caught(effect):
                effect *= 2
                if effect > HUGE_EFFECT:
                    return math.nan
            while effect > _SMALLEST_EFFECT and caught(effect / 2):
                effect /= 2
            return float(crossing(caught, np.asarray(effect / 2), np.asarray(effect), steps=16))
        except Problem:
            if effect == _ORDINARY_EFFECT:
                raise
            return math.nan


@dataclass(frozen=True)
class Bare(PValueKind):
    """A marker with no `test=`. The test joins the family, and nothing is known of its power."""

    name = ""
    is_sized = False

    @classmethod
    def selects(cls, arguments: Arguments) -> bool:
        return "test" not in arguments

    @classmethod
    def title(cls) -> str:
        return "a marker with no test="

    @classmethod
    def read(cls, arguments: Arguments) -> "Bare":
        if "effect" in arguments:
            arguments.refuse('effect= needs test= (such as "ks") or dist=, to say what it is')
        elif "power" in arguments:
            arguments.refuse("power= does nothing without test= or dist=; add one or drop it")
        elif "argname" in arguments and "n" not in arguments:
            arguments.refuse("argname= needs a size to pass; give n=, or effect= and test=")
        return cls()

    def size(self, effect: Floats, level: Floats, power: Floats) -> Floats:
        return np.full_like(level, np.nan)

    def power(self, effect: Floats, n: Floats, level: Floats) -> Floats:
        return np.full_like(level, np.nan)

    def describe(self) -> Description:
        return Description("", {})


def read_pvalues(value: Any, label: str) -> Result:
    """Return one Result for a p-value, a result with `.pvalue`, or any collection of them.

    Raises Problem for anything else.

    >>> result = read_pvalues({"mean": 0.4, "tails": [0.01, 0.9]}, "p")
    >>> result.pvalue, result.label
    (0.03, "p['tails'][0]")
    """
    if isinstance(value, Checked):
        return value.result._replace(label=printable(label))
    pvalue = getattr(value, "pvalue", value)
    if type(value).__name__ == "CramerVonMisesResult":
        with np.errstate(all="ignore"):
            pvalue = np.vectorize(corrected_pvalue, [float])(value.statistic, pvalue)[()]
    result, floor = _read_shape(pvalue, label), floor_of(value)
    return result._replace(shortfalls=(_shortfall_of(floor),)) if floor else result


def _shortfall_of(floor: Floor) -> Shortfall:
    cause = (
        f"it has {floor.resamples:,} resamples, or no more orderings of its data than that"
        if floor.resamples
        else "SciPy clips Anderson-Darling p-values; use dist= or scipy.stats.kstest instead"
    )
    return Shortfall(
        f"this test can never fail: its p-value cannot go below {floor.value:.3g}, since {cause}",
        drawn=floor.resamples,
        needed=lambda level, power: floor.resamples_needed(level),
    )


def _read_shape(value: Any, label: str) -> Result:
    if value is None or isinstance(value, float | str | bytes | numbers.Real):
        return _read_number(value, label)
    if hasattr(value, "_fields"):
        raise Problem(_no_pvalue_field(value, label))
    if isinstance(value, list | tuple):
        return _read_parts([(v, f"{label}[{i}]") for i, v in enumerate(value)], label)
    if hasattr(value, "items"):
        return _read_parts([(v, f"{label}[{shown(k)}]") for k, v in value.items()], label)
    if hasattr(value, "__array__"):
        return _read_array(np.asanyarray(value), label)
    return _read_number(value, label)


def _read_parts(parts: list[tuple[object, str]], label: str) -> Result:
    if not parts:
        raise Problem(f"{label} is empty; it must hold at least one p-value")
    return reduce(combined, (read_pvalues(*part) for part in parts))


def _read_array(array: Any, label: str) -> Result:
    if array.dtype.kind not in "fiu" or not array.size or not array.ndim:
        return read_pvalues(None if np.ma.is_masked(array) else array.tolist(), label)
    values = np.ma.filled(array.astype(float), np.nan)
    invalid = ~((values >= 0) & (values <= 1))
    flat = invalid.argmax() if invalid.any() else values.argmin()
    index = ", ".join(map(str, np.unravel_index(flat, values.shape)))
    result = _read_number(float(values.flat[flat]), f"{label}[{index}]")
    numbered = enumerate(values.ravel().tolist())
    round_pvalues = frozenset((f"{label}[{at}]", p) for at, p in numbered if _is_round(p))
    return result._replace(checks=values.size, round_pvalues=round_pvalues)


def _read_number(value: object, label: str) -> Result:
    pvalue = as_number(value)
    if not 0 <= pvalue <= 1:
        raise Problem(_not_a_pvalue(value, label))
    round_pvalues = frozenset([(label, pvalue)] if _is_round(pvalue) else [])
    return Result(pvalue, label=printable(label), is_ours=False, round_pvalues=round_pvalues)


def _is_round(pvalue: float) -> bool:
    """Whether a p-value is 1/k or 2/k, as the floor of a test with k - 1 resamples is."""
    is_in_range = _LOWEST_FLOOR <= pvalue <= _HIGHEST_FLOOR
    return is_in_range and math.isclose(2 / pvalue, round(2 / pvalue), rel_tol=1e-7)


def _not_a_pvalue(value: object, label: str) -> str:
    if isinstance(value, bool):
        return f"{label} is {value}, a bool; hand in the p-value itself, not a comparison"
    if isinstance(value, str | bytes):
        return f"{label} is text, {shown(value)}; a p-value is a number from 0 to 1"
    if not isinstance(value, numbers.Real):
        return f"{label} is {shown(value)}; hand in a p-value, or a result with .pvalue"
    number = as_number(value)
    if math.isnan(number):
        return f"{label} is NaN, not a p-value; look for empty, constant or NaN samples"
    return (
        f"{label} is {number!r}, outside [0, 1]; hand in the p-value, not the statistic "
        "(to return samples, add dist=)"
    )


def _no_pvalue_field(value: object, label: str) -> str:
    name = type(value).__name__
    if name == "AndersonResult":
        return (
            f"{label} is an {name}, which has no p-value; use dist= or scipy.stats.kstest instead"
        )
    return f"{label} is a {name} with no .pvalue; hand in the field that holds the p-value"
