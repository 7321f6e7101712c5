"""One metric of a benchmark's pass, held against its claim, and what reports say of it."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...contract.bounds import Scale
from ...contract.look import Look
from ...contract.result import Result, least_by_share
from ...data.items import UNNAMED, Items
from ...stats.benchmarks import Drops, Noise, far_changes_pvalue, signed_rank_pvalue
from ...stats.bisection import Floats

_LISTED = 10
# A gain is clear if healthy code would show it this seldom.
_CLEAR_GAIN = 1e-3
# The signed-rank guard's usual tolerance, and the largest share of the level that it takes.
_TOLERANCE, _GUARD_SHARE = 0.01, 0.1


class MetricClaim(NamedTuple):
    """What the marker says of one metric."""

    # at_least or at_most, and its number, or None for "baseline".
    side: str
    limit: float | None
    # The bounds that every score must keep, if any. Without them the scale runs from 0 to 1.
    bounds: tuple[float, float] | None
    scale: Scale
    effect: float | None
    tolerance: float | None


class Metric:
    """The scores of one metric, under a bet and, against a baseline, a signed-rank guard."""

    def __init__(self, name: str, claim: MetricClaim, items: Items, old: Floats | None, look: Look):
        """`old` has the recorded scores, if the claim is "baseline"."""
        self.name, self._claim, self._items, self._old, self._look = name, claim, items, old, look
        healthy = claim.limit if old is None else old
        assert healthy is not None
        self._count, self._healthy = len(items.ids), healthy
        self._before, self.mean = float(np.mean(healthy)), float(items.scores.mean())
        self._sign, self._change = (1, "drop") if claim.side == "at_least" else (-1, "rise")
        # How much worse each item got, in the user's units.
        self._losses = self._sign * (healthy - items.scores)
        # Without bounds=, 0 and 1 will do if both passes keep them. Losses of 1 may still rise.
        is_unit = np.all(np.abs(np.append(healthy, items.scores) - 0.5) < 0.5 + 1e-6)
        may_rise = claim.side == "at_most" and np.all(healthy == 1) and not items.are_bools
        self.is_bounded = bool(claim.bounds or (is_unit and not may_rise))
        self.width = claim.scale.width if self.is_bounded else float(np.abs(healthy).mean() or 1)
        self._allowed = (claim.tolerance or 0) * float(np.mean(np.abs(healthy))) / self.width
        self._guard_share = min(look.strict_level / look.level, _GUARD_SHARE)
        if old is None or np.isin([old, items.scores], claim.scale).all():
            # Ranks add nothing to a bet on passes and failures, so the bet keeps the whole level.
            self._guard_share = 0.0
        self._bet_level = (1 - self._guard_share) * look.level
        units = self._on_scale(healthy), self._on_scale(items.scores)
        self._drops, self._noise = Drops.between(*units), Noise.between(*units, self._allowed)
        self.pvalue = self._pvalue(healthy, items.scores)
        self.fails = self.pvalue <= look.level

    def _on_scale(self, scores: Any) -> Any:
        """Return bounded scores from 0 (the worst) to 1 (the best), which rounding may pass."""
        return np.clip(self._claim.scale.score(scores), 0, 1)

    def _pvalue(self, healthy: Floats | float, scores: Floats) -> float:
        old, new = self._sign * np.asarray(healthy), self._sign * scores
        if self.is_bounded:
            drops = Drops.between(self._on_scale(healthy), self._on_scale(scores))
            bet = drops.pvalue(self._allowed)
        else:
            bet = far_changes_pvalue(old, new, self._claim.tolerance or 0)
        if not (share := self._guard_share):
            return bet
        tolerance = _TOLERANCE if self._claim.tolerance is None else self._claim.tolerance
        guard = signed_rank_pvalue(old, new, tolerance)
        return least_by_share([(1 - share, Result(bet)), (share, Result(guard))]).pvalue

    def has_clear_gain(self) -> bool:
        return self._old is not None and self._pvalue(self._items.scores, self._old) <= _CLEAR_GAIN

    @cached_property
    def _misses_effect(self) -> bool:
        effect, look = (self._claim.effect or 0) / self.width, self._look
        return bool(effect) and self._noise.hides(effect, self._drops, self._bet_level, look.power)

    @cached_property
    def detectable(self) -> float:
        """The change for the worse that the bet would catch with the test's power."""
        drop = self._noise.detectable(self._count, self._bet_level, self._look.power)
        change = min(drop, float(np.mean(self._on_scale(self._healthy)))) * self.width
        return change if self._misses_effect else min(change, self._claim.effect or change)

    def shortfall(self) -> str:
        """Return why this set cannot catch its effect, or any fault at all, if it cannot."""
        claim = self._claim
        change, of = self._change, "" if self.name == UNNAMED else f" in {self.name}"
        has = f"the test has {self._count:,} item{'s' * (self._count > 1)}"
        worst = np.full(self._count, claim.scale.worst)
        if not self.is_bounded:
            if claim.effect:
                return f"the test needs bounds= to promise a {change} of {claim.effect:.3g}{of}"
            worst = self._healthy - self._sign * (np.abs(self._healthy) + self.width)
        elif np.all(self._healthy == worst):
            return f"the test cannot catch any {change}{of}, since every item has the worst score"
        if claim.effect and self._misses_effect:
            drop = claim.effect / self.width
            needed = self._noise.items_needed(drop, self._bet_level, self._look.power)
            count = f"{needed:,.0f}" if math.isfinite(needed) else "over a billion"
            return (
                f"{has}, but needs {count} to catch a {change} of {claim.effect:.3g}{of}; add "
                f"items, or give a larger effect=. This pass gave {self.row()}"
            )
        if self._pvalue(self._healthy, worst) > self._look.level:
            return (
                f"{has}, too few to catch any {change}{of}; return one score for each item, not "
                "their mean, or add items"
            )
        return ""

    def number(self, value: float, sign: str = "") -> str:
        """Return a score to a ten-thousandth of its range, or finer if it is small."""
        digits = max(4 - math.floor(math.log10(self.width)), 0)
        if 0 < abs(value) < 10.0 ** (1 - digits):
            return f"{value:{sign}.2g}"
        return f"{value + 0.0:{sign}.{digits}f}"

    @property
    def _tally(self) -> tuple[int, int]:
        """How many items got worse, and how many better."""
        return int(np.sum(self._losses > 0)), int(np.sum(self._losses < 0))

    def row(self) -> str:
        """Return the words for the test's row in the table."""
        before, after = self.number(self._before), self.number(self.mean)
        change = self.number(self.mean - self._before, "+")
        catch = f"could catch {self.detectable:.2g}" if self.is_bounded else "judged by ranks"
        if self.is_bounded and self._guard_share:
            catch += " if scores stay from 0 to 1" * (not self._claim.bounds)
            catch += ", or less if many items share it"
        if self._old is None:
            return f"{after} for {self._claim.side}={self._before:.10g} ({change}), {catch}"
        worse, better = self._tally
        return f"{before} -> {after} ({change}, {worse:,} worse, {better:,} better), {catch}"

    def headline(self) -> str:
        is_lower, after = self.mean < self._before, self.number(self.mean)
        if self._old is None:
            where = "below" if is_lower else "above"
            return f"{self.name} is {after}, {where} {self._claim.side}={self._before:.10g}"
        worse, better = self._tally
        return (
            f"{self.name} {'fell' if is_lower else 'rose'} from {self.number(self._before)} to "
            f"{after}: {worse:,} of {self._count:,} items got worse, and {better:,} better"
        )

    @cached_property
    def _interval(self) -> list[float]:
        """A 95% interval for how much worse the mean got, in the user's units."""
        return [drop * self.width for drop in self._drops.interval()]

    def _worst_items(self) -> list[tuple[str, float | None, float]]:
        """Return the id, the old score and the new one of the items that got worse by most."""
        ids, scores, old = self._items.ids, self._items.scores, self._old
        order = np.argsort(-self._losses, kind="stable")[: min(_LISTED, self._tally[0])]
        return [
            (ids[at], None if old is None else old[at].item(), scores[at].item()) for at in order
        ]

    def _score_text(self, score: float) -> str:
        return str(bool(score)) if self._items.are_bools and score in (0, 1) else f"{score:.6g}"

    def review(self) -> list[str]:
        """Return the change in the mean, and then the worst items."""
        size = self.number(self._losses.mean())
        change = f"a {self._change} of {size} over {self._count:,} items"
        # The interval is the bet's, so it says nothing of a change that only the ranks show.
        if self.is_bounded and self._drops.pvalue(self._allowed) <= self._bet_level:
            change += f", 95% interval [{', '.join(map(self.number, self._interval))}]"
        lines, more = [change, "worst items:"], self._tally[0] - _LISTED
        for item, old, new in self._worst_items():
            scores = (self._score_text(score) for score in (old, new) if score is not None)
            lines.append(f"  {item}: {' -> '.join(scores)}")
        if more > 0 and self._old is not None:
            lines.append(f"  ... and {more:,} more that got worse")
        return lines

    def details(self) -> dict[str, Any]:
        worse, better = (None, None) if self._old is None else self._tally
        interval = sorted(0.0 - self._sign * end for end in self._interval)
        return {
            "metric": self.name,
            "argument": self._claim.side,
            "items": self._count,
            "old": self._before,
            "new": self.mean,
            "change": self.mean - self._before,
            "interval": interval if self.is_bounded else None,
            "worse": worse,
            "better": better,
            "worst": [{"id": item, "old": a, "new": b} for item, a, b in self._worst_items()],
            "p": self.pvalue,
            "could_catch": self.detectable if self.is_bounded else None,
        }
