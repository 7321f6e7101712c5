"""Does each of networkx's generators draw the graphs that its documentation describes?"""

import itertools
import random

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from scipy.special import zeta

FAULT = pytest.mark.xfail(reason="see faults/")
PAIRS = list(itertools.combinations(range(4), 2))


def draws(make, n, seed):
    r = random.Random(seed)
    return (make(r) for _ in range(n))


def edges(graph):
    return tuple(sorted(tuple(sorted(edge)) for edge in graph.edges))


def uniform(outcomes):
    outcomes = list(outcomes)
    return dict.fromkeys(outcomes, 1 / len(outcomes))


def by_edge(name, make, chances, *marks):
    """Return the case of a generator that gives each pair of four nodes a stated chance."""
    claim = pytest.mark.familywise(dist=stats.bernoulli(np.broadcast_to(chances, 6)), effect=0.04)
    return pytest.param(make, id=name, marks=[claim, *marks])


ACROSS = np.array([0, 1, 1, 1, 1, 0])
WEIGHTS, PLACES = [1, 1.5, 2, 2.5], dict(enumerate([(0, 0), (0.1, 0.2), (0.4, 0), (0.9, 0.7)]))


def soft_geometric(p, *marks):
    distances = [np.linalg.norm(np.subtract(PLACES[u], PLACES[v]), p) for u, v in PAIRS]
    return by_edge(
        f"soft_random_geometric_graph-{p}",
        lambda r: nx.soft_random_geometric_graph(4, 2, pos=PLACES, p=p, seed=r),
        np.exp(np.negative(distances)),
        *marks,
    )


@pytest.mark.parametrize(
    "make",
    [
        by_edge("gnp_random_graph", lambda r: nx.gnp_random_graph(4, 0.3, r), 0.3),
        by_edge("fast_gnp_random_graph", lambda r: nx.fast_gnp_random_graph(4, 0.3, r, True), 0.3),
        by_edge("random_tournament", lambda r: nx.tournament.random_tournament(4, r), 0.5),
        by_edge("random_regular_graph", lambda r: nx.random_regular_graph(2, 4, r), 2 / 3),
        by_edge(
            "bipartite.random_graph",
            lambda r: nx.bipartite.random_graph(2, 2, 0.3, r, directed=True),
            0.3 * ACROSS,
        ),
        by_edge(
            "gnmk_random_graph-2", lambda r: nx.bipartite.gnmk_random_graph(2, 2, 1, r), ACROSS / 4
        ),
        by_edge(
            "gnmk_random_graph-1",
            lambda r: nx.bipartite.gnmk_random_graph(1, 3, 1, r),
            [1 / 3] * 3 + [0] * 3,
            FAULT,
        ),
        by_edge(
            "stochastic_block_model",
            lambda r: nx.stochastic_block_model([2, 2], [[0.7, 0.2], [0.2, 0.7]], seed=r),
            0.7 - 0.5 * ACROSS,
        ),
        by_edge(
            "planted_partition_graph",
            lambda r: nx.planted_partition_graph(2, 2, 0.7, 0.2, r, directed=True),
            0.7 - 0.5 * ACROSS,
        ),
        by_edge(
            "expected_degree_graph",
            lambda r: nx.expected_degree_graph(WEIGHTS, r, selfloops=False),
            [WEIGHTS[u] * WEIGHTS[v] / 7 for u, v in PAIRS],
        ),
        by_edge(
            "uniform_random_intersection_graph",
            lambda r: nx.uniform_random_intersection_graph(4, 3, 0.5, r),
            1 - 0.75**3,
        ),
        by_edge(
            "waxman_graph",
            lambda r: nx.waxman_graph(4, beta=0.8, alpha=1, L=2, seed=r),
            0.8 * (1 - np.exp(-1)),
        ),
        by_edge(
            "k_random_intersection_graph",
            lambda r: nx.k_random_intersection_graph(4, 5, 2, r),
            0.7,
        ),
        by_edge(
            "general_random_intersection_graph",
            lambda r: nx.general_random_intersection_graph(4, 2, [0.3, 0.6], r),
            1 - (1 - 0.3**2) * (1 - 0.6**2),
        ),
        by_edge(
            "random_uniform_k_out_graph",
            lambda r: nx.generators.directed.random_uniform_k_out_graph(4, 2, False, False, r),
            2 / 3,
        ),
        soft_geometric(1),
        soft_geometric(np.inf, FAULT),
    ],
)
def test_chance_of_each_edge(make, n, seed):
    return [[graph.has_edge(*pair) for pair in PAIRS] for graph in draws(make, n, seed)]


@pytest.mark.parametrize("make", [nx.gnm_random_graph, nx.dense_gnm_random_graph])
@pytest.mark.familywise(dist=uniform(itertools.combinations(PAIRS, 2)), effect=0.1)
def test_gnm(make, n, seed):
    return [edges(graph) for graph in draws(lambda r: make(4, 2, r), n, seed)]


TREES = [e for e in itertools.combinations(PAIRS, 3) if len(set(sum(e, ()))) == 4]


@pytest.mark.familywise(dist=uniform(TREES), effect=0.1)
def test_random_labeled_tree(n, seed):
    return [edges(tree) for tree in draws(lambda r: nx.random_labeled_tree(4, seed=r), n, seed)]


# There are 125 rooted forests on four labelled nodes.
@pytest.mark.familywise(dist={1: 64 / 125, 2: 48 / 125, 3: 12 / 125, 4: 1 / 125}, effect=0.1)
def test_random_labeled_rooted_forest(n, seed):
    forests = draws(lambda r: nx.random_labeled_rooted_forest(4, seed=r), n, seed)
    return [len(forest.graph["roots"]) for forest in forests]


# The six trees on six nodes have largest degrees of 2, 3, 3, 3, 4 and 5.
@pytest.mark.familywise(dist={2: 1 / 6, 3: 3 / 6, 4: 1 / 6, 5: 1 / 6}, effect=0.1)
def test_random_unlabeled_tree(n, seed):
    trees = nx.random_unlabeled_tree(6, number_of_trees=n, seed=seed)
    return [max(degree for _, degree in tree.degree) for tree in trees]


CYCLE = {(0, 1): 1, (1, 2): 2, (2, 3): 4, (0, 3): 20}


def spanning_trees(multiplicative):
    combine = np.prod if multiplicative else np.sum
    trees = itertools.combinations(sorted(CYCLE), 3)
    weights = {tree: combine([CYCLE[edge] for edge in tree]) for tree in trees}
    return {tree: weight / sum(weights.values()) for tree, weight in weights.items()}


@pytest.mark.parametrize("multiplicative", [True, False])
@pytest.mark.familywise(dist=spanning_trees, effect=0.3)
def test_random_spanning_tree(multiplicative, n, seed):
    graph = nx.Graph([(*edge, {"w": weight}) for edge, weight in CYCLE.items()])
    options = {"multiplicative": multiplicative, "seed": random.Random(seed)}
    return [edges(nx.random_spanning_tree(graph, "w", **options)) for _ in range(n)]


@pytest.mark.familywise(
    cdf=lambda x, xmin: 1 - zeta(2.5, np.maximum(np.floor(x) + 1, xmin)) / zeta(2.5, xmin),
    over={"xmin": [1, 2, 5]},
    effect=0.03,
)
def test_zipf_rv(xmin, n, seed):
    return list(draws(lambda r: nx.utils.zipf_rv(2.5, xmin, r), n, seed))


# The tolerance allows for any way of rounding the sizes to whole numbers.
@FAULT
@pytest.mark.familywise(dist=stats.norm(50, np.sqrt(50 / 5)), tolerance=0.13, effect=0.2)
def test_gaussian_random_partition_graph(n, seed):
    graphs = draws(lambda r: nx.gaussian_random_partition_graph(100, 50, 5, 0, 0, seed=r), n, seed)
    return [len(graph.graph["partition"][0]) for graph in graphs]


@FAULT
@pytest.mark.familywise(test="same", effect=0.1)
def test_navigable_small_world_graph(n, seed):
    """The lattice is symmetric, so two opposite corners must be alike."""
    graphs = list(draws(lambda r: nx.navigable_small_world_graph(3, seed=r), 2 * n, seed))
    return [g.in_degree((0, 0)) for g in graphs[:n]], [g.in_degree((2, 2)) for g in graphs[n:]]


@FAULT
@pytest.mark.familywise(test="rate", rate=1, effect=0.05)
def test_relaxed_caveman_graph(seed):
    """An edge is rewired to link different cliques."""
    assert nx.number_of_selfloops(nx.relaxed_caveman_graph(5, 6, 0.2, seed)) == 0


@FAULT
@pytest.mark.familywise(test="rate", rate=1, effect=0.05)
def test_powerlaw_cluster_graph(seed):
    """Each new node brings m edges."""
    assert nx.powerlaw_cluster_graph(100, 3, 0.5, seed).number_of_edges() == 97 * 3


@FAULT
@pytest.mark.familywise(
    test="mean", mean=0.3, bounds=(0, 1), tolerance=0.04, effect=0.1, variance=0.002
)
def test_lfr_benchmark_graph(n, seed):
    """A share mu of each node's edges leave its community."""

    def mixing(r):
        sizes = {"min_degree": 10, "max_degree": 20, "min_community": 30, "max_community": 60}
        graph = nx.LFR_benchmark_graph(250, 3, 1.5, mu=0.3, seed=r, **sizes)
        return np.mean([v not in graph.nodes[u]["community"] for u, v in graph.edges])

    return list(draws(mixing, n, seed))


def top_degrees(make, n, seed):
    return [max(degree for _, degree in graph.degree) for graph in draws(make, n, seed)]


@pytest.mark.parametrize(
    ("make", "initial"),
    [
        pytest.param(lambda r: nx.dual_barabasi_albert_graph(20, 1, 2, 1, r), None, id="dual"),
        pytest.param(
            lambda r: nx.dual_barabasi_albert_graph(20, 1, 2, 1, r, nx.complete_graph(8)),
            nx.complete_graph(8),
            id="dual-initial_graph",
            marks=FAULT,
        ),
        pytest.param(
            lambda r: nx.extended_barabasi_albert_graph(20, 1, 0, 0, r),
            None,
            id="extended",
            marks=FAULT,
        ),
    ],
)
@pytest.mark.familywise(test="same", effect=0.1)
def test_reduces_to_barabasi_albert_graph(make, initial, n, seed):
    plain = top_degrees(lambda r: nx.barabasi_albert_graph(20, 1, r, initial), n, seed + 1)
    return plain, top_degrees(make, n, seed)


@pytest.mark.familywise(test="same", effect=0.1)
def test_watts_strogatz_graph(n, seed):
    """The ring is symmetric, so its first node is like its last."""
    graphs = list(draws(lambda r: nx.watts_strogatz_graph(20, 4, 0.3, r), 2 * n, seed))
    return [g.degree(0) for g in graphs[:n]], [g.degree(19) for g in graphs[n:]]


@pytest.mark.familywise(dist=stats.binom(40, 0.3, loc=40), effect=0.05)
def test_newman_watts_strogatz_graph(n, seed):
    """Each of the ring's 40 edges brings a shortcut with chance p."""
    graphs = draws(lambda r: nx.newman_watts_strogatz_graph(20, 4, 0.3, r), n, seed)
    return [graph.number_of_edges() for graph in graphs]


@pytest.mark.familywise(dist=stats.betabinom(8, 0.5, 1.5), effect=0.1)
def test_random_k_out_graph(n, rng):
    return [nx.random_k_out_graph(4, 2, 0.5, seed=rng).in_degree(0) for _ in range(n)]


@pytest.mark.familywise(dist={1: 0.25, 2: 0.75})
def test_generate_random_paths(n, rng):
    graph = nx.Graph([(0, 1, {"weight": 1}), (0, 2, {"weight": 3})])
    return [path[1] for path in nx.generate_random_paths(graph, n, 1, seed=rng, source=0)]


@FAULT
@pytest.mark.familywise(test="rate", rate=1, effect=0.02)
def test_scale_free_graph(seed):
    """Each new node is joined to one that exists already."""
    assert nx.is_weakly_connected(nx.scale_free_graph(20, delta_in=2, seed=seed))


@FAULT
@pytest.mark.familywise(test="mean", mean=5, bounds=(4, 6), effect=0.1)
def test_random_layout(n, seed):
    return [x for x, _ in nx.random_layout(range(n), center=(5, 5), seed=seed).values()]


@pytest.mark.familywise(dist={0: 0.5 + 0.5 * 0.3, 1: 0.5 * 0.7}, effect=0.1)
def test_gnr_graph(n, seed):
    return [next(g.successors(2)) for g in draws(lambda r: nx.gnr_graph(3, 0.3, seed=r), n, seed)]


@pytest.mark.familywise(dist={1: 1 / 3, 2: 2 / 3}, effect=0.1)
def test_gn_graph(n, seed):
    """Node 3 meets degrees of 1, 1 and 2, so this kernel gives it weights of 1, 1 and 4."""
    graphs = draws(lambda r: nx.gn_graph(4, lambda degree: degree**2, seed=r), n, seed)
    return [g.degree(next(g.successors(3))) - 1 for g in graphs]


@pytest.mark.familywise(dist=stats.poisson_binom([0.3, 0.3, 0.3, 0.8]), effect=0.05)
def test_partial_duplication_graph(n, seed):
    graphs = draws(lambda r: nx.partial_duplication_graph(5, 4, 0.3, 0.8, r), n, seed)
    return [graph.degree(4) for graph in graphs]


KITE = nx.krackhardt_kite_graph()


@pytest.mark.familywise(dist=stats.binom(20, nx.average_clustering(KITE)), effect=0.05)
def test_average_clustering(n, seed):
    estimates = draws(lambda r: nx.approximation.average_clustering(KITE, 20, r), n, seed)
    return [round(20 * estimate) for estimate in estimates]
