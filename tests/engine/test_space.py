import math

import numpy as np
import pytest

from pytest_familywise.contract.arguments import Context
from pytest_familywise.engine.claim import read_claim
from pytest_familywise.errors import Problem
from pytest_familywise.settings import Settings


def space(over, points=None, **settings):
    return read_claim((), {"over": over, "points": points}, Context(Settings(0, **settings))).space


def values(domain, seed=0, **more):
    searched = space({"a": domain}, **more)
    landmarks, spread = searched.points(np.random.default_rng(seed))
    return [searched.values(point)["a"] for point in landmarks + spread]


@pytest.mark.parametrize(
    ("domain", "landmarks", "orders"),
    [
        ((1e-3, 1e6), [1e-3, 1e6, 1], range(-3, 6)),
        ((-10.0, 1e3), [-10, 1e3, 0, 1], range(-6, 3)),
        ((0, 5.0), [0, 5, 1], range(-6, 0)),
        ((2, 2**62), [2, 2**62], range(1, 18)),
        ((1e-300, 1e300), [1e-300, 1e300, 1], range(-300, 300)),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_ends_zero_one_and_every_order_of_magnitude_are_tried(domain, landmarks, orders, sign):
    low, high = sorted(sign * end for end in domain)
    for seed in range(5):
        tried = values((low, high), seed)
        assert all(low <= x <= high and type(x) is type(low + high) for x in tried)
        assert {sign * x for x in landmarks if sign > 0 or x != 1} <= set(tried)
        assert set(orders) <= {math.floor(math.log10(sign * x)) for x in tried if sign * x > 0}


def test_points_come_close_to_each_end_and_each_seed_gives_new_ones():
    one, other = values((0.5, 1), 1), values((0.5, 1), 2)
    assert any(0.5 < x < 0.5001 for x in one) and any(0.9999 < x < 1 for x in one)
    assert len(set(one) & set(other)) < 15


@pytest.mark.parametrize("scale", [np.linspace, np.geomspace])
def test_any_twentieth_of_the_range_gets_a_point_on_either_scale(scale):
    edges = scale(1e-3, 1e6, 21)
    assert all(np.histogram(values((1e-3, 1e6), seed), edges)[0].all() for seed in range(20))


@pytest.mark.parametrize("place", [lambda x: x / 1e6, lambda x: np.log10(x) / 9 + 1 / 3])
def test_a_box_in_three_ranges_gets_enough_points_for_the_promise(place):
    searched, missed = space(dict.fromkeys("abc", (1e-3, 1e6))), []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        side = 0.05 ** (1 / 3)
        offsets = place(np.array(searched.points(rng)[1])) - rng.uniform(0, 1 - side, 3)
        missed.append(0.4 ** ((offsets > 0) & (offsets < side)).all(axis=1).sum())
    assert np.mean(missed) < 0.2


def test_a_small_space_is_tried_whole():
    searched = space({"k": (-1, 2), "name": ["x", "y"]})
    landmarks, spread = searched.points(np.random.default_rng(0))
    tried = [tuple(searched.values(point).values()) for point in landmarks + spread]
    assert tried == [(k, name) for k in (-1, 0, 1, 2) for name in "xy"]


def test_corners_are_tried():
    landmarks, _ = space({"a": (2.0, 3), "b": (4.0, 5)}).points(np.random.default_rng(0))
    assert {(2, 4), (2, 5), (3, 4), (3, 5)} <= set(landmarks)


def test_a_function_draws_afresh_for_each_point():
    drawn = values(lambda rng: rng.normal(), points=50)
    assert len(set(drawn)) == 50 and drawn == values(lambda rng: rng.normal(), points=50)


def test_how_many_points():
    usual = len(values((0.5, 2)))
    assert usual == 3 + math.ceil(math.log(0.2) / math.log(1 - 0.05 * 0.45 * 0.6))
    assert len(values((0.5, 2), points=7)) == 7
    assert len(values((0.5, 2), effect_scale=0.25)) == 2 * usual
    assert len(values((0.5, 2), power=0.99)) > 2 * usual


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({"a": (2, 1)}, "reversed"),
        ({"a": []}, "empty"),
        ({"a": (0, math.inf)}, "infinite"),
        ({"a": (0, 10**400)}, "infinite"),
        ({"a": (0, math.nan)}, "two numbers"),
        ({"a": (1, 2, 3)}, "choices as a list"),
        ({"a": (False, True)}, "choices as a list"),
        ({"a": {1, 2}}, "choices as a list"),
        ({"a": lambda: 1}, "must take a NumPy generator"),
        ({"a": range(2**64)}, "too long"),
        ({}, "must map names"),
        ([("a", (0, 1))], "must map names"),
        ({"rng": (0, 1)}, "kept for another use"),
    ],
)
def test_bad_domains(over, message):
    with pytest.raises(Problem, match=message):
        space(over)


def test_too_many_points_are_refused():
    with pytest.raises(Problem, match="100,000 at most"):
        space({"a": (0, 1.0)}, points=10**9)
