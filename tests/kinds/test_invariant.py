import bisect
import shutil
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from pytest_familywise import check
from pytest_familywise.errors import Problem
from tests.simulation import Simulation


def simulation(effect, alpha=1e-6, sizing="sequential", power=0.8):
    marker = {"test": "invariant", "effect": effect, "power": power}
    return Simulation(marker, alpha=alpha, strict_alpha=alpha, sizing=sizing)


def bounded_walk(n, rng, broken):
    """The broken one redraws a proposal until it is within the bounds."""
    before = state = rng.random(n)
    for _ in range(10):
        proposal = rng.normal(state, 0.1)
        while broken and (outside := abs(proposal - 0.5) > 0.5).any():
            proposal[outside] = rng.normal(state[outside], 0.1)
        state = np.where(abs(proposal - 0.5) > 0.5, state, proposal)
    return before, state


def walk_on_the_logarithm(n, rng, broken):
    """The target is gamma(3), and the broken one lacks the Jacobian."""
    before = state = rng.gamma(3, size=n)
    for _ in range(10):
        step = rng.normal(0, 0.5, n)
        proposal = state * np.exp(step)
        log_ratio = 2 * step - (proposal - state) + (0 if broken else step)
        state = np.where(np.log(rng.random(n)) < log_ratio, proposal, state)
    return before, state


@pytest.mark.parametrize(
    ("kernel", "effect"), [(bounded_walk, 0.025), (walk_on_the_logarithm, 0.1)]
)
def test_faults_from_the_field_are_caught(kernel, effect):
    run = simulation(effect, power=0.99)
    assert run.rejections(partial(kernel, broken=True), 1) == 1
    assert run.rejections(partial(kernel, broken=False), 1) == 0


@pytest.mark.parametrize(
    "kernel",
    [
        lambda before, rng: 1 - before,
        lambda before, rng: (before + 0.01) % 1,
        lambda before, rng: rng.random(before.size),
    ],
    ids=["mirror", "slow", "fresh"],
)
def test_the_pvalue_is_exact_however_after_depends_on_before(kernel):
    def test(n, rng):
        before = np.sort(rng.random(n))
        return before, kernel(before, rng)

    assert 45 < simulation(0.2, alpha=0.2, sizing="holm").rejections(test, 350) < 80


@pytest.mark.parametrize("form", [np.array, lambda states: Counter(states.tolist())])
def test_the_stated_power_holds(form):
    def test(n, rng):
        u = rng.random(n)
        return form(u < 0.4), form(u > 0.4)

    assert simulation(0.2, sizing="holm").rejections(test, 150) >= 120


def test_counts_keep_the_level_when_every_state_turns_over():
    """That doubles the noise in the gap, which is the most that dependence can do."""
    n, level = 1000, 1e-6

    def pvalue(heads):
        before = {0: n - heads, 1: heads}
        return check((before, {0: heads, 1: n - heads}), test="invariant").pvalue

    least = bisect.bisect(range(n), False, n // 2, key=lambda heads: pvalue(heads) <= level)
    assert level / 1000 < 2 * stats.binom.sf(least - 1, n, 0.5) <= level


def test_the_emcee_example(suite):
    pytest.importorskip("emcee")
    for name in ("pytest.ini", "test_emcee.py"):
        shutil.copy(Path(__file__).parents[2] / "docs/examples" / name, suite.path)
    result = suite.run("--runxfail")
    assert result.outcomes == ["passed", "failed"]
    assert "the distance of whole rows from their centre" in result.text


def in_place(n, rng):
    before = rng.random((n, 2))
    before += rng.random((n, 2))
    return before, before.copy()


def only_narrowed(n, rng):
    before = rng.random(n)
    return before, before.astype(np.float32)


def round_trip(n, rng):
    before = rng.gamma(2, size=n)
    return before, np.exp(np.log(before.astype(np.float32))).astype(float)


def shifted_and_back(n, rng):
    before = rng.normal(size=n)
    return before, (before + 1) - 1


def test_a_small_move_far_from_0_counts():
    def test(n, rng):
        return 1e9 + rng.normal(size=(2, n))

    assert simulation(0.1).evidence(0, test).remark.startswith("9")


def test_a_kernel_that_diverges_fails():
    def test(n, rng):
        return rng.random(n), np.append(rng.random(n - 1), np.inf)

    with pytest.raises(Problem, match=r"made 1 of the [\d,]+ finite states infinite"):
        simulation(0.1).evidence(0, test)


@pytest.mark.parametrize(("chance", "rejected"), [(0.5, 0), (0.7, 3)])
def test_states_may_be_labels(chance, rejected):
    def test(n, rng):
        return [np.where(rng.random(n) < p, "up", "down") for p in (0.5, chance)]

    assert simulation(0.1).rejections(test, 3) == rejected


@pytest.mark.parametrize("test", [in_place, only_narrowed, round_trip, shifted_and_back])
def test_a_kernel_that_never_moves_fails(test):
    with pytest.raises(Problem, match=r"none of the [\d,]+ states moved.*in place"):
        simulation(0.1).evidence(0, test)


def moving(count):
    def test(n, rng):
        before = rng.random((n, 2))
        after = before.copy()
        after[:count, 1] = 1 - before[:count, 1]
        return before, after

    return Simulation({"test": "invariant", "n": 1000}).evidence(0, test)


def test_the_share_that_moved_is_reported():
    assert moving(250).remark == "25% of the states moved, but never in coordinate 0"


def test_a_kernel_that_moves_too_few_states_to_show_the_effect_fails():
    with pytest.raises(Problem, match=r"only 0\.3% of the states moved; take more steps"):
        moving(3)
