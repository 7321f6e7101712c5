"""Do scikit-learn, pandas and statsmodels split, sample and make data as they say they do?"""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import datasets, dummy, mixture, neighbors, random_projection, utils
from sklearn import model_selection as selection
from statsmodels.distributions.bernstein import BernsteinDistribution
from statsmodels.distributions.copula import api as copulas
from statsmodels.tsa.arima_process import arma_generate_sample

FAULT = pytest.mark.xfail(reason="see faults/")
ROWS = np.arange(8)


@pytest.mark.parametrize(
    "splitter",
    [
        lambda r: selection.KFold(4, shuffle=True, random_state=r),
        lambda r: selection.StratifiedKFold(4, shuffle=True, random_state=r),
        lambda r: selection.GroupKFold(4, shuffle=True, random_state=r),
        lambda r: selection.StratifiedGroupKFold(4, shuffle=True, random_state=r),
        lambda r: selection.ShuffleSplit(test_size=0.25, random_state=r),
        lambda r: selection.StratifiedShuffleSplit(test_size=0.25, random_state=r),
        lambda r: selection.GroupShuffleSplit(test_size=0.25, random_state=r),
    ],
    ids=lambda splitter: type(splitter(0)).__name__,
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.familywise(dist=stats.bernoulli(0.25), effect=0.12, dim=8)
def test_each_row_is_as_likely_to_be_held_out(splitter, n, seed):
    split = splitter(np.random.RandomState(seed)).split
    return [np.isin(ROWS, next(split(ROWS, ROWS % 2, ROWS // 2))[1]) for _ in range(n)]


@pytest.mark.familywise(
    dist=stats.bernoulli(3 / 8),
    over={"method": ["tracking_selection", "reservoir_sampling", "pool"]},
    effect=0.08,
    dim=8,
)
def test_sample_without_replacement(method, n, seed):
    r, draw = np.random.RandomState(seed), utils.random.sample_without_replacement
    return [np.isin(ROWS, draw(8, 3, method, r)) for _ in range(n)]


@pytest.mark.familywise(dist={0: 0.1, 1: 0.2, 2: 0.7})
def test_resample(n, seed):
    return utils.resample([0, 1, 2], n_samples=n, sample_weight=[1, 2, 7], random_state=seed)


@pytest.mark.parametrize(
    "values", [stats.uniform(), pytest.param([1, 2, 3, 4], marks=FAULT)], ids=["law", "list"]
)
@pytest.mark.familywise(dist={"linear": 0.5, "rbf": 0.5}, effect=0.15)
def test_parameter_sampler(values, n, seed):
    """Of a list of dicts, first a dict is chosen uniformly."""
    space = [{"kernel": ["linear"]}, {"kernel": ["rbf"], "gamma": values}]
    sampler = selection.ParameterSampler(space, 1, random_state=np.random.RandomState(seed))
    return [next(iter(sampler))["kernel"] for _ in range(n)]


@FAULT
@pytest.mark.familywise(dist=stats.uniform(1, 99), effect=0.02)
def test_make_classification_scale(n, seed):
    def make(scale):
        return datasets.make_classification(4, n, scale=scale, shuffle=False, random_state=seed)[0]

    return make(None)[0] / make(1)[0]


@pytest.mark.familywise(dist={0: 0.82, 1: 0.18})
def test_make_classification_flips(n, seed):
    size = 100 * n
    options = {"n_redundant": 0, "weights": [0.9], "flip_y": 0.2, "random_state": seed}
    return datasets.make_classification(size, 2, **options)[1][:n]


@pytest.mark.familywise(dist=stats.norm([1, 5], 2), effect=0.02)
def test_make_blobs(n, seed):
    return datasets.make_blobs(n, centers=[[1, 5]], cluster_std=2, random_state=seed)[0]


@pytest.mark.familywise(dist=stats.norm(3, 2), effect=0.02)
def test_make_regression(n, seed):
    x, y, w = datasets.make_regression(n, 3, bias=3, noise=2, coef=True, random_state=seed)
    return y - x @ w


@pytest.mark.familywise(dist=stats.norm([1, 5], 2), effect=0.02)
def test_make_gaussian_quantiles(n, seed):
    return datasets.make_gaussian_quantiles(mean=[1, 5], cov=4, n_samples=n, random_state=seed)[0]


@pytest.mark.familywise(dist={0: 0.2, 1: 0.4, 2: 0.4}, effect=0.1)
def test_make_multilabel_classification(n, seed):
    return datasets.make_multilabel_classification(n, n_classes=2, random_state=seed)[1].sum(axis=1)


@pytest.mark.familywise(dist={-1: 0.1, 0: 0.8, 1: 0.1})
def test_sparse_random_projection(n, seed):
    projection = random_projection.SparseRandomProjection(1, density=0.2, random_state=seed)
    return np.sign(projection.fit(np.ones((1, n))).components_.toarray()[0]).astype(int)


@pytest.mark.parametrize(
    "form", [np.array, pytest.param(sparse.csc_array, marks=FAULT)], ids=["dense", "sparse"]
)
@pytest.mark.familywise(dist={0: 0.25, 1: 0.75}, effect=0.15)
def test_dummy_classifier(form, n, seed):
    """Each prediction is drawn from the classes' frequencies, even when it is asked for alone."""
    model = dummy.DummyClassifier(strategy="stratified", random_state=np.random.RandomState(seed))
    model.fit(ROWS, form(np.column_stack([ROWS > 1, ROWS > 3]).astype(int)))
    return [int(model.predict([0])[0, 0]) for _ in range(n)]


POINTS = np.array([[0.0], [0.5], [1], [4], [5], [9]])


@pytest.mark.parametrize(
    "model",
    [
        *(
            neighbors.KernelDensity(kernel=kernel).fit(POINTS, sample_weight=range(1, 7))
            for kernel in ("gaussian", "tophat")
        ),
        *(
            mixture.GaussianMixture(2, covariance_type=kind, random_state=0).fit(POINTS)
            for kind in ("full", "tied", "diag", "spherical")
        ),
    ],
    ids=["gaussian", "tophat", "full", "tied", "diag", "spherical"],
)
@pytest.mark.familywise(
    logpdf=lambda x, model: model.score_samples(np.reshape(x, (-1, 1))), effect=0.03
)
def test_density_model(model, n, seed, rng):
    if isinstance(model, neighbors.KernelDensity):
        return model.sample(n, seed)[:, 0]
    return model.set_params(random_state=seed).sample(n)[0][:, 0]


FRAME = pd.DataFrame({"group": list("abab"), "weight": [1, 5, 3, 5]}, index=[3, 1, 0, 2])


@pytest.mark.familywise(
    dist={3: 1 / 14, 1: 5 / 14, 0: 3 / 14, 2: 5 / 14},
    over={"weights": ["weight", FRAME.weight.sort_index(), FRAME.weight.tolist()]},
)
def test_frame_sample(weights, n, rng):
    return FRAME.sample(n, replace=True, weights=weights, random_state=rng).index.tolist()


@pytest.mark.familywise(
    dist={3: 0.25, 0: 0.75},
    over={"weights": ["weight", FRAME.weight.sort_index(), FRAME.weight.tolist()]},
)
def test_group_sample(weights, n, rng):
    rows = FRAME.groupby("group").sample(n, replace=True, weights=weights, random_state=rng)
    return rows.index[rows.group == "a"].tolist()


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize(
    "copula", [copulas.ClaytonCopula, copulas.FrankCopula, copulas.GumbelCopula]
)
@pytest.mark.familywise(
    cdf=lambda x, copula, k: copula(2, k).cdf(np.repeat(x[:, None], k, axis=1)), effect=0.02
)
def test_copula(copula, k, n, rng):
    """The largest coordinate has the copula's diagonal as its CDF."""
    return copula(2, k).rvs(n, rng=rng).max(axis=1)


BERNSTEIN = BernsteinDistribution(np.linspace(0, 1, 6) ** 2)


@FAULT
@pytest.mark.familywise(cdf=BERNSTEIN.cdf, effect=0.01)
def test_bernstein_distribution(n, rng):
    return rng.permutation(BERNSTEIN.rvs(n, rng=rng)[:, 0])


@pytest.mark.familywise(dist=stats.norm(0, 2 / np.sqrt(1 - 0.6**2)), effect=0.02)
def test_arma_generate_sample(n, rng):
    options = {"scale": 2, "distrvs": rng.standard_normal, "axis": 1, "burnin": 50}
    return arma_generate_sample([1, -0.6], [1], (n, 1), **options)[:, 0]
