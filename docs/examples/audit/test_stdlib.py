"""Does the standard library's random module draw what its documentation says?"""

import itertools
import math
import random
import statistics

import pytest
from scipy import stats

SHAPE, SCALE = (0.05, 1e4), (1e-3, 1e3)


def case(name, arguments, dist, domain, faulty=False):
    marks = [pytest.mark.familywise(dist=dist, over={"a": domain}, points=12, effect=0.03)]
    marks += [pytest.mark.xfail(reason="see faults/")] * faulty
    return pytest.param(name, arguments, id=name, marks=marks)


CASES = [
    case("betavariate", lambda a: (a, a), lambda a: stats.beta(a, a), (1e-3, 1e4), faulty=True),
    case("expovariate", lambda a: (a,), lambda a: stats.expon(scale=1 / a), SCALE),
    case("gammavariate", lambda a: (a, 2), lambda a: stats.gamma(a, scale=2), SHAPE),
    case("gauss", lambda a: (1, a), lambda a: stats.norm(1, a), SCALE),
    case("getrandbits", lambda a: (a,), lambda a: stats.randint(0, 2**a), (1, 50)),
    case("lognormvariate", lambda a: (0, a), lambda a: stats.lognorm(a), (1e-3, 10.0)),
    case("normalvariate", lambda a: (1, a), lambda a: stats.norm(1, a), SCALE),
    case("paretovariate", lambda a: (a,), lambda a: stats.pareto(a), (0.1, 1e3)),
    case("randint", lambda a: (-3, a), lambda a: stats.randint(-3, a + 1), (0, 10**12)),
    case("triangular", lambda a: (0, 1, a), lambda a: stats.triang(a), (0.0, 1.0)),
    case("uniform", lambda a: (a, 0), lambda a: stats.uniform(0, a), SCALE),
    case(
        "vonmisesvariate",
        lambda a: (math.pi, a),
        lambda a: stats.vonmises_line(a, loc=math.pi),
        (1e-3, 40.0),
    ),
    case("weibullvariate", lambda a: (2, a), lambda a: stats.weibull_min(a, scale=2), (0.1, 1e3)),
]


@pytest.mark.parametrize(("name", "arguments"), CASES)
def test_sampler(name, arguments, a, n, seed):
    draw, given = getattr(random.Random(seed), name), arguments(a)
    return [draw(*given) for _ in range(n)]


@pytest.mark.familywise(
    dist={"a": 0.1, "b": 0.2, "c": 0.7},
    over={"option": [{"weights": [1, 2, 7]}, {"cum_weights": [1, 3, 10]}]},
)
def test_choices(option, n, seed):
    return random.Random(seed).choices("abc", k=n, **option)


@pytest.mark.familywise(dist={"aa": 0.1, "ab": 0.3, "ba": 0.3, "bb": 0.3})
def test_sample(n, seed):
    r = random.Random(seed)
    return ["".join(r.sample("ab", 2, counts=[2, 3])) for _ in range(n)]


@pytest.mark.familywise(dist=dict.fromkeys(itertools.permutations(range(4)), 1 / 24))
def test_shuffle(n, seed):
    r, decks = random.Random(seed), [list(range(4)) for _ in range(n)]
    for deck in decks:
        r.shuffle(deck)
    return [tuple(deck) for deck in decks]


@pytest.mark.familywise(dist=stats.norm(3, 2))
def test_normal_dist(n, seed):
    return statistics.NormalDist(3, 2).samples(n, seed=seed)
