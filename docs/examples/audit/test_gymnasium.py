"""Does each of Gymnasium's spaces draw what the documentation of its `sample` says?"""

import numpy as np
import pytest
from gymnasium import spaces
from scipy import stats

FAULT = pytest.mark.xfail(reason="see faults/")
P = np.array([0.1, 0.2, 0.7])


def case(name, space, dist, read=np.squeeze, marks=(), **options):
    claim = pytest.mark.familywise(dist=dist, effect=0.1 if isinstance(dist, dict) else 0.04)
    return pytest.param(space, read, options, id=name, marks=[claim, *marks])


CASES = [
    case("Box", spaces.Box(-1, 2), stats.uniform(-1, 3)),
    case("Box-above", spaces.Box(3, np.inf), stats.expon(3)),
    case("Box-below", spaces.Box(-np.inf, 3), stats.weibull_max(1, loc=3)),
    case("Box-unbounded", spaces.Box(-np.inf, np.inf), stats.norm()),
    case("Box-int8", spaces.Box(-3, 2, dtype=np.int8), stats.randint(-3, 3)),
    case("Box-uint8", spaces.Box(0, 255, dtype=np.uint8), stats.randint(0, 256)),
    case("Discrete", spaces.Discrete(3, start=-1), {-1: 0.1, 0: 0.2, 1: 0.7}, int, probability=P),
    case("MultiBinary", spaces.MultiBinary(3), stats.bernoulli(P), probability=P),
    case(
        "MultiDiscrete",
        spaces.MultiDiscrete([2, 5], start=[1, 1]),
        stats.randint(1, np.array([3, 6])),
    ),
    case("OneOf", spaces.OneOf([spaces.Discrete(9)] * 3), stats.randint(0, 3), lambda x: x[0]),
    case(
        "Sequence",
        spaces.Sequence(spaces.Discrete(2)),
        {2: 0.5, 5: 0.5},
        len,
        mask=(np.array([2, 5]), None),
    ),
    case("Text", spaces.Text(5, min_length=2), stats.randint(2, 6), len),
]


@pytest.mark.parametrize(("space", "read", "options"), CASES)
def test_sample(space, read, options, n, seed):
    space.seed(seed)
    return [read(space.sample(**options)) for _ in range(n)]


@pytest.mark.familywise(test="independent", effect=0.05, dim=3)
def test_tuple(n, seed):
    space = spaces.Tuple([spaces.Discrete(9) for _ in range(3)], seed=seed)
    return np.array([space.sample() for _ in range(n)])


@FAULT
@pytest.mark.familywise(test="independent", effect=0.1, dim=4)
def test_graph(n, seed):
    """The nodes of one graph have nothing to do with those of the next."""
    space = spaces.Graph(spaces.Box(0, 1), None, seed=seed)
    return np.reshape([space.sample(num_nodes=2).nodes for _ in range(2 * n)], (n, 4))


@FAULT
@pytest.mark.familywise(dist=stats.randint(0, 3**2), tolerance=0.11, effect=0.2)
def test_graph_edges(n, seed):
    """There are from 0 to num_nodes**2 edges. The tolerance allows for either reading of "to"."""
    space = spaces.Graph(spaces.Discrete(2), spaces.Discrete(2), seed=seed)
    graphs = (space.sample(num_nodes=3) for _ in range(n))
    return [0 if graph.edges is None else len(graph.edges) for graph in graphs]
