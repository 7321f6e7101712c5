"""Sizes, powers and detectable effects, computed a whole kind at a time."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..stats.search import Bools, Floats, crossing
from .arguments import as_number
from .errors import Problem, blaming, shown
from .kinds import Kind
from .methods import Target
from .spec import SizeFunction

# A target, followed by the numbers that the matching `_solve` function takes.
Question = tuple[Any, ...]

_SMALLEST_EFFECT, _LARGEST_EFFECT = 1e-9, 1e3


class _Answers:
    """Remembered answers. A call into SciPy costs the same for one question or many."""

    def __init__(self, solve: Callable[..., Floats]):
        self._solve = solve
        self._known: dict[Question, float] = {}

    def prepare(self, questions: Iterable[Question]) -> None:
        by_kind: dict[Kind, list[Question]] = defaultdict(list)
        for question in dict.fromkeys(questions):
            if isinstance(kind := question[0].test, Kind):
                by_kind[kind].append(question)
        for kind, batch in by_kind.items():
            targets, *numbers = zip(*batch, strict=True)
            answers = self._solve(kind, list(targets), *np.array(numbers, float))
            self._known.update(zip(batch, answers.tolist(), strict=True))

    def __getitem__(self, question: Question) -> float:
        if (answer := self._known.get(question)) is None:
            self.prepare([question])
            return self._known[question]
        return answer


def _columns(targets: list[Target]) -> dict[str, Floats]:
    rows = [dict(target.options, effect=target.effect) for target in targets]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _escapes(targets: list[Target]) -> Floats:
    """Log of the chance that one broken sample looks possible."""
    return np.log1p(-np.array([target.escape for target in targets], np.float64))


def _solve_powers(kind: Kind, targets: list[Target], n: Floats, level: Floats) -> Floats:
    power = kind.power(n=n, level=level, **_columns(targets))
    return np.asarray(np.maximum(power, -np.expm1(n * _escapes(targets))))


class Sizer:
    def __init__(self, sizing: str):
        self._sizing = sizing
        self.sizes = _Answers(self._solve_sizes)
        self.powers = _Answers(_solve_powers)
        self.effects = _Answers(_solve_effects)

    def _solve_sizes(
        self, kind: Kind, targets: list[Target], level: Floats, power: Floats
    ) -> Floats:
        formula = (self._sizing == "holm" and kind.holm_size) or kind.size
        n = formula(level=level, power=power, **_columns(targets))
        stays = _escapes(targets)
        until_escape = np.where(stays < 0, np.ceil(np.log1p(-power) / stays), np.inf)
        return np.asarray(np.maximum(np.minimum(n, until_escape), 1))

    def size(self, target: Target, level: float, power: float) -> float:
        """A whole number, or inf. Raises Problem."""
        if not isinstance(target.test, Kind):
            return _users_size(target.test, target.effect or 0, level, power)
        if math.isnan(n := self.sizes[target, level, power]):
            raise Problem(
                f"SciPy cannot compute the power at level {level:.3g} and effect "
                f"{target.effect:g}; use a less extreme alpha or effect"
            )
        return n

    def power(self, target: Target, n: float, level: float) -> float | None:
        """None where it is not known, as for a user's sizing function."""
        if not isinstance(target.test, Kind):
            return None
        return None if math.isnan(power := self.powers[target, n, level]) else power

    def effect(self, target: Target, n: float, level: float, power: float) -> float | None:
        """The smallest effect that n samples catch; None if they catch none."""
        if not isinstance(target.test, Kind):
            return _users_detectable(target.test, n, level, power)
        return None if math.isnan(effect := self.effects[target, n, level, power]) else effect


def _users_size(function: SizeFunction, effect: float, level: float, power: float) -> float:
    call = f"the sizing function, given (effect={effect:g}, level={level:g}, power={power:g}),"
    with blaming(call):
        returned = function(effect, level, power)
    if not (n := as_number(returned)) > 0:
        raise Problem(f"{call} returned {shown(returned)}; it must return a number above 0")
    return float(np.ceil(n))


def _solve_effects(
    kind: Kind, targets: list[Target], n: Floats, level: Floats, power: Floats
) -> Floats:
    columns = _columns(targets)
    largest = np.array([kind.largest_effect(dict(target.options)) for target in targets])
    largest = np.where(np.isinf(largest), _LARGEST_EFFECT, largest)

    def caught(log_share: Floats) -> Bools:
        columns["effect"] = largest * np.exp(log_share)
        return kind.power(n=n, level=level, **columns) >= power

    whole = np.zeros_like(n)
    effects = largest * np.exp(crossing(caught, whole + math.log(1e-12), whole, steps=24))
    return np.where(caught(whole), effects, np.nan)


def _users_detectable(function: SizeFunction, n: float, level: float, power: float) -> float | None:
    """Walks out from 0.5, because the function may not accept extreme effects."""

    def caught(effect: float | Floats) -> Bools:
        return np.asarray(_users_size(function, float(effect), level, power) <= n)

    effect = 0.5
    try:
        while not caught(effect):
            if (effect := effect * 2) > _LARGEST_EFFECT:
                return None
        while effect > _SMALLEST_EFFECT and caught(effect / 2):
            effect /= 2
        return float(crossing(caught, np.asarray(effect / 2), np.asarray(effect), steps=16))
    except Problem:
        # A function that fails on the very first, ordinary effect is broken.
        if effect == 0.5:
            raise
        return None
