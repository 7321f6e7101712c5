"""The audit's faults at everyday parameters, each shown without the plugin.

There is one test for each cause. It asserts what happens, so it fails once its fault is fixed.
"""

import gymnasium
import jax
import networkx as nx
import numpy as np
import pytest
import timm.data
import timm.layers
import torch
import transformers
from pytest import approx
from scipy import sparse, spatial, stats
from sklearn import datasets, dummy, model_selection
from statsmodels.distributions.bernstein import BernsteinDistribution
from torchvision import ops
from torchvision.transforms import v2


@pytest.fixture(autouse=True)
def _seeded():
    transformers.set_seed(0)  # This seeds random, NumPy and PyTorch.


def test_gaussian_random_partition_graph():
    """networkx 3.6.1

    Promise: the sizes of the clusters have variance s / v, here 10.
    Cause: s / v + 0.5 is passed to `gauss` as the standard deviation.
    """
    graphs = (nx.gaussian_random_partition_graph(100, 50, 5, 0, 0) for _ in range(2000))
    assert np.var([len(graph.graph["partition"][0]) for graph in graphs]) == approx(110, abs=10)


def test_navigable_small_world_graph():
    """networkx 3.6.1

    Promise: a long-range edge leads to another node, with a chance that falls with the distance.
    Cause: the weights leave out the source and begin with an extra 0, while the list of nodes
    does neither. So each node before the source gives its weight to the next one.
    """
    graphs = [nx.navigable_small_world_graph(10) for _ in range(20)]
    assert np.mean([nx.number_of_selfloops(graph) for graph in graphs]) == approx(11, abs=2)
    # The first node has its two neighbours, and never a long-range edge.
    assert {graph.in_degree((0, 0)) for graph in graphs} == {2}


def test_lfr_benchmark_graph():
    """networkx 3.6.1

    Promise: a share mu of each node's edges leave its community.
    Cause: a node makes its own share of such edges, and gets more from other nodes. Those that
    came first are counted as if they were inside the community.
    """
    sizes = {"min_degree": 10, "max_degree": 20, "min_community": 30, "max_community": 60}
    graph = nx.LFR_benchmark_graph(1000, 3, 1.5, mu=0.3, **sizes)
    leaving = [v not in graph.nodes[u]["community"] for u, v in graph.edges]
    assert np.mean(leaving) == approx(0.45, abs=0.02)


def test_powerlaw_cluster_graph():
    """networkx 3.6.1

    Promise: each new node brings m edges.
    Cause: a target that was chosen in advance may have been linked since, to close a triangle.
    """
    edges = [nx.powerlaw_cluster_graph(100, 3, 0.5).number_of_edges() for _ in range(500)]
    assert np.mean(np.less(edges, 97 * 3)) == approx(0.73, abs=0.06)


def test_relaxed_caveman_graph():
    """networkx 3.6.1

    Promise: an edge is rewired so as to link different cliques.
    Cause: the new end is drawn from all nodes, the other end among them.
    """
    loops = [nx.number_of_selfloops(nx.relaxed_caveman_graph(5, 6, 0.2)) for _ in range(1000)]
    assert np.mean(np.greater(loops, 0)) == approx(0.41, abs=0.04)


def test_scale_free_graph():
    """networkx 3.6.1

    Promise: each new node is joined to an existing one, so the graph is connected.
    Cause: the new node is added to the candidates before its neighbour is drawn.
    """
    apart = [not nx.is_weakly_connected(nx.scale_free_graph(100)) for _ in range(1000)]
    assert np.mean(apart) == approx(0.045, abs=0.015)


def test_extended_barabasi_albert_graph():
    """networkx 3.6.1

    Promise: with p = q = 0 it behaves as the Barabasi-Albert model does.
    Cause: a node's weight is its degree plus 1, and there it is its degree.
    """

    def leaves(graph):
        return nx.degree_histogram(graph)[1] / len(graph)

    assert leaves(nx.barabasi_albert_graph(20_000, 1)) == approx(0.67, abs=0.01)
    assert leaves(nx.extended_barabasi_albert_graph(20_000, 1, 0, 0)) == approx(0.60, abs=0.01)


def test_random_layout():
    """networkx 3.6.1

    Promise: the layout is centred on `center`.
    Cause: `center` is added to points of the unit square, so it becomes a corner.
    """
    places = list(nx.random_layout(range(10_000), center=(5, 5)).values())
    assert np.mean(places, axis=0) == approx([5.5, 5.5], abs=0.01)


def test_parameter_sampler():
    """scikit-learn 1.9.1

    Promise: of a list of dicts, first a dict is chosen uniformly.
    Cause: if all values are lists, it draws uniformly from the union of the grids.
    """
    space = [{"kernel": ["linear"]}, {"kernel": ["rbf"], "gamma": [1, 2, 3, 4]}]
    drawn = [next(iter(model_selection.ParameterSampler(space, 1))) for _ in range(2000)]
    assert drawn.count({"kernel": "linear"}) / 2000 == approx(0.2, abs=0.03)


def test_make_classification_scale():
    """scikit-learn 1.9.1

    Promise: with scale=None, each feature is scaled by a number from 1 to 100.
    Cause: the number is 1 + 100 u.
    """
    scaled, plain = (
        datasets.make_classification(4, 10_000, scale=scale, shuffle=False, random_state=0)[0]
        for scale in (None, 1)
    )
    assert (scaled / plain).max() == approx(101, abs=0.1)


def test_dummy_classifier():
    """scikit-learn 1.9.1

    Promise: the "stratified" strategy draws each prediction from the classes' frequencies.
    Cause: for a sparse y, exactly int(rows * frequency) predictions are not 0.
    """
    y = sparse.csc_array([[0, 1], [1, 1], [1, 1], [1, 0]])
    model = dummy.DummyClassifier(strategy="stratified").fit(np.zeros(4), y)
    # Three in four should be 1.
    assert sum(model.predict([0]).sum() for _ in range(100)) == 0


def test_scipy_circular_laws():
    """SciPy 1.17.1

    Promise: `rvs` draws from the law that `pdf` and `support` describe, which `loc` moves.
    Cause: `rvs` wraps its draws into the support that the law has at loc=0.
    """
    laws = stats.vonmises_line(2, loc=3), stats.wrapcauchy(0.5, loc=3)
    impossible = [np.mean(law.pdf(law.rvs(100_000)) == 0) for law in laws]
    assert impossible == approx([0.43, 0.49], abs=0.01)


def test_multivariate_normal_qmc():
    """SciPy 1.17.1

    Promise: `cov_root` is a root of the covariance, of shape (d, d'). So that is root @ root.T.
    Cause: the draws are multiplied by the root from the wrong side.
    """
    root = np.linalg.cholesky([[1, 0.8], [0.8, 1]])
    x = stats.qmc.MultivariateNormalQMC([0, 0], cov_root=root, rng=0).random(2**14)
    assert np.var(x, axis=0) == approx([1.64, 0.36], abs=0.01)


def test_poisson_disk():
    """SciPy 1.17.1

    Promise: no two points are closer than the radius.
    Cause: neighbours are sought within 2 cells of a grid, and the radius is sqrt(d) cells.
    """
    points = stats.qmc.PoissonDisk(6, radius=0.35, rng=0).random(1000)
    assert spatial.distance.pdist(points).min() == approx(0.333, abs=0.001)


def test_bernstein_distribution():
    """statsmodels 0.15.0

    Promise: `rvs` draws from the law that `cdf` describes.
    Cause: its beta components take the number of grid points for the degree, which is one less.
    """
    law = BernsteinDistribution(np.linspace(0, 1, 3))  # This is the uniform law.
    assert law.cdf(np.array([0.75])) == approx(0.75)
    assert np.mean(law.rvs(100_000, rng=0) <= 0.75) == approx(0.82, abs=0.01)


def test_graph_space_nodes():
    """Gymnasium 1.4.0

    Promise: each call of `sample` draws a graph at random.
    Cause: it draws from a copy of the nodes' generator, and moves the original on by one number.
    """
    space = gymnasium.spaces.Graph(gymnasium.spaces.Box(0, 1), None, seed=0)
    first, second = space.sample().nodes, space.sample().nodes
    assert np.array_equal(first[1:], second[:-1])


def test_graph_space_edges():
    """Gymnasium 1.4.0

    Promise: a graph has from 0 to num_nodes**2 edges, here 9.
    Cause: the number is drawn from below num_nodes * (num_nodes - 1).
    """
    labels = gymnasium.spaces.Discrete(2)
    space = gymnasium.spaces.Graph(labels, labels, seed=0)
    edges = [space.sample(num_nodes=3).edges for _ in range(200)]
    assert max(len(each) for each in edges if each is not None) == 5


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_lkj_cholesky(dtype):
    """PyTorch 2.14.1

    Promise: at concentration 1, correlation matrices are uniform. So all three variances are 0.25.
    Cause: row k's squared length is drawn from a beta law with k - 1/2 where k / 2 belongs.
    """
    law = torch.distributions.LKJCholesky(3, torch.tensor(1.0, dtype=dtype))
    factors = law.sample((200_000,))
    correlations = (factors @ factors.mT)[:, [1, 2, 2], [0, 0, 1]]
    assert correlations.var(0).tolist() == approx([0.25, 0.30, 0.30], abs=0.01)


def test_sparse_init_count():
    """PyTorch 2.14.1

    Promise: `sparsity` is the share of each column that is set to 0.
    Cause: it takes the ceiling of 0.07 * 100, which is 7.000000000000001.
    """
    assert (torch.nn.init.sparse_(torch.empty(100, 1), 0.07) == 0).sum() == 8


def test_sparse_init_generator():
    """PyTorch 2.14.1

    Promise: it draws from `generator`.
    Cause: the places of the zeros come from the global generator.
    """
    first, second = (
        torch.nn.init.sparse_(torch.empty(10, 3), 0.5, generator=torch.Generator().manual_seed(0))
        for _ in range(2)
    )
    assert not first.equal(second)


def test_torch_randint():
    """PyTorch 2.14.1

    Promise: the integers are uniform.
    Cause: they are 32 random bits modulo the range.
    """
    high = 200_000_000
    below = torch.randint(high, (1_000_000,)) < 2**32 % high
    assert 2**32 % high / high == approx(0.475, abs=0.001)
    assert below.double().mean() == approx(0.486, abs=0.002)


def test_gaussian_noise():
    """torchvision 0.29.1

    Promise: the noise is normal, here with a standard deviation of 5.10 levels.
    Cause: for uint8 it is cut toward 0, not rounded.
    """
    image = torch.full((1, 500, 500), 128, dtype=torch.uint8)
    noise = v2.GaussianNoise(sigma=0.02)(image).double() - 128
    assert noise.std() == approx(4.72, abs=0.02)
    assert (noise == 0).sum() / (noise == 1).sum() == approx(2.04, abs=0.1)


def test_random_resize():
    """torchvision 0.29.1

    Promise: the size is drawn from [min_size, max_size].
    Cause: `torch.randint` leaves out its upper end.
    """
    resize = v2.RandomResize(8, 10)
    assert {resize(torch.zeros(1, 4, 4)).shape[-1] for _ in range(200)} == {8, 9}


def test_drop_block2d():
    """torchvision 0.29.1

    Promise: p is the chance that an element is dropped.
    Cause: the rate of blocks is worked out as if they never overlapped.
    """
    dropped = ops.drop_block2d(torch.ones(5000, 1, 14, 14), p=0.3, block_size=5) == 0
    assert dropped.double().mean() == approx(0.25, abs=0.01)


def test_timm_drop_block():
    """timm 1.0.32

    Promise: `drop_prob` is the chance of a drop, here 0.1.
    Cause: the rate of blocks is worked out for the places where a whole block fits, and is then
    used at every place.
    """
    dropped = timm.layers.drop_block_2d(torch.ones(5000, 1, 14, 14), drop_prob=0.1) == 0
    assert dropped.double().mean() == approx(0.21, abs=0.01)


def test_timm_trunc_normal():
    """timm 1.0.32

    Promise: the weights are normal, here with a standard deviation of 0.02.
    Cause: a uniform draw in bfloat16 is often exactly -1, and its `erfinv` is clamped to `a`.
    """
    weights = timm.layers.trunc_normal_(torch.empty(10**6, dtype=torch.bfloat16), std=0.02)
    assert (weights == -2).double().mean() == approx(0.002, abs=0.0002)
    assert weights.double().std() == approx(0.09, abs=0.005)


def test_timm_random_resized_crop():
    """timm 1.0.32

    Promise: a crop has from 3/4 to 4/3 of the image's aspect ratio, so here from 1.5 to 2.67.
    Cause: the image's aspect ratio is not used.
    """
    crop, image = timm.data.RandomResizedCropAndInterpolation(8), torch.zeros(3, 200, 400)
    boxes = [crop.get_params(image, crop.scale, crop.ratio) for _ in range(1000)]
    assert max(width / height for _, _, height, width in boxes) == approx(4 / 3, abs=0.02)


def test_eta_logits_warper():
    """transformers 5.27.1

    Promise: tokens below min(epsilon, sqrt(epsilon * exp(-entropy))) are removed.
    Cause: the code takes the root of epsilon alone. The docstring may be the one to mend.
    """
    p = stats.zipfian(1.2, 200).pmf(np.arange(1, 201))
    scores = transformers.EtaLogitsWarper(0.003)(None, torch.tensor(np.log(p))[None])
    assert np.sum(p >= min(0.003, np.sqrt(0.003 * np.exp(-stats.entropy(p))))) == 41
    assert scores.isfinite().sum() == 70


def test_jax_categorical():
    """JAX 0.10.2

    Promise: the chances are softmax(logits). Its note on bias speaks only of float32.
    Cause: the Gumbel noise is drawn in the logits' type. In bfloat16 that has 128 values, and
    none is above 5, so a class that is 7 below the best can never win.
    """
    logits = jax.numpy.array([7.0] + [0.0] * 500, "bfloat16")
    drawn = jax.random.categorical(jax.random.key(0), logits, shape=(20_000,))
    # The rare classes should have 31% between them.
    assert np.mean(drawn != 0) == approx(0.008, abs=0.005)
