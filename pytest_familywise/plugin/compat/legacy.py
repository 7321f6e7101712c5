"""The fixtures of pytest-familywise 0.1.1, the PyPI package of our name."""

from collections.abc import Callable
from typing import Any

import pytest

from ...engine import recording
from ...errors import Problem
from ...settings import Settings
from ..options import SETTINGS
from .private import fixtures_of

_SIZE_FIXTURES = {"ztest_sample_size", "chisquare_sample_size", "ks_sample_size"}


class PValueReporter:
    """The type of the `assertNotReject` fixture."""

    def __call__(self, p: Any) -> None:
        __tracebackhide__ = True
        if isinstance(p, int | float) and not 0 <= p <= 1:
            raise ValueError(f"p-value must be in [0, 1], got {p!r}")
        recording.record(p)


def _uses(item: pytest.Item, name: str) -> bool:
    """Whether the test uses our fixture of that name, and not one of the suite's own."""
    if not isinstance(item, pytest.Function) or name not in item.fixturenames:
        return False
    definitions = fixtures_of(item).get(name, ())
    return bool(definitions) and definitions[-1].func.__module__ == __name__


def sizes_itself(item: pytest.Function) -> bool:
    return any(_uses(item, name) for name in _SIZE_FIXTURES.intersection(item.fixturenames))


def reports_pvalue(item: pytest.Item) -> bool:
    return _uses(item, "assertNotReject")


def add_markers(items: list[pytest.Item]) -> None:
    for item in items:
        if reports_pvalue(item) and not item.get_closest_marker("familywise"):
            item.add_marker("familywise")


def _size(config: pytest.Config, **arguments: object) -> int:
    from ...contract.arguments import Context
    from ...engine.claim import read_claim
    from ...engine.planner import PlanRequest, plan_one

    __tracebackhide__ = True
    settings, looks = config.stash[SETTINGS], recording.running and recording.running.procedure
    level, power = settings.budget, settings.power
    if looks:
        level, power = looks.plan.level / looks.plan.spec["checks"], looks.plan.power
    try:
        claim = read_claim((), arguments, Context(settings))
        alone = Settings(settings.seed, level, power, settings.sizing, max_n=settings.max_n)
        (n,) = plan_one(
            PlanRequest("", claim, once="it stands alone"), level, level, alone
        ).plan.sizes
    except Problem as problem:
        raise ValueError(str(problem)) from None
    if looks:
        pinned = settings.pinned_n
        if pinned:
            n = pinned[min(len(looks.fixture_sizes), len(pinned) - 1)]
        looks.fixture_sizes.append(n)
    return n


@pytest.fixture
def assertNotReject() -> PValueReporter:
    """Makes the test a family member, and records its p-value."""
    return PValueReporter()


@pytest.fixture
def ztest_sample_size(pytestconfig: pytest.Config) -> Callable[..., int]:
    """A function of (effect_size, two_sided=True) that gives n for a one-sample z test."""
    return lambda effect_size, two_sided=True: _size(
        pytestconfig, test="z", effect=abs(effect_size), two_sided=bool(two_sided)
    )


@pytest.fixture
def chisquare_sample_size(pytestconfig: pytest.Config) -> Callable[..., int]:
    """A function of (effect_size, df) that gives n for a chi-square test."""
    return lambda effect_size, df: _size(pytestconfig, test="chisquare", effect=effect_size, df=df)


@pytest.fixture
def ks_sample_size(pytestconfig: pytest.Config) -> Callable[..., int]:
    """A function of (effect_size, two_sample=False) that gives n for a KS test, per group."""
    return lambda effect_size, two_sample=False: _size(
        pytestconfig, test="ks", effect=effect_size, two_sample=bool(two_sample)
    )
