import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from pytest_familywise.errors import Problem
from tests.benchmark.comparisons import stretch_moves
from tests.simulation import Simulation


def simulation(effect, alpha=1e-6, sizing="sequential", power=0.8):
    marker = {"test": "invariant", "effect": effect, "power": power}
    return Simulation(marker, alpha=alpha, sizing=sizing)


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
    assert run.rejections(partial(kernel, broken=True), 3) == 3
    assert run.rejections(partial(kernel, broken=False), 3) == 0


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

    assert 150 < simulation(0.2, alpha=0.2, sizing="holm").rejections(test, 1000) < 230


@pytest.mark.parametrize("sizing", ["holm", "sequential"])
def test_the_stated_power_holds(sizing):
    """A power of 0.8 gives fewer than 222 of 300 with chance 0.005."""

    def test(n, rng):
        u = rng.random(n)
        return u < 0.4, u < 0.6

    assert simulation(0.2, sizing=sizing).rejections(test, 300) >= 222


def test_an_ensemble_kernel_keeps_the_false_alarm_rate():
    """Its rows do not move independently, so this is not covered by the proof."""
    run = simulation(0.2, alpha=0.2, sizing="holm")
    assert 70 < run.rejections(partial(stretch_moves, dim=1), 500) < 120


def test_the_emcee_example(suite):
    pytest.importorskip("emcee")
    for name in ("pytest.ini", "test_emcee.py"):
        shutil.copy(Path(__file__).parents[3] / "docs/examples" / name, suite.path)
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


@pytest.mark.parametrize(("moving", "remark", "warns"), [(250, "25%", False), (3, "0.3%", True)])
def test_the_share_that_moved_is_reported(moving, remark, warns):
    def test(n, rng):
        before = rng.random((n, 2))
        after = before.copy()
        after[:moving, 1] = 1 - before[:moving, 1]
        return before, after

    run = Simulation({"test": "invariant", "n": 1000})
    assert (
        run.evidence(0, test).remark == f"{remark} of the states moved, but never in coordinate 0"
    )
    assert any("take more steps" in warning for warning in run.warnings) == warns
