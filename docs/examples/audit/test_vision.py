"""Do the augmentations and layers of torchvision and timm draw what their documentation says?"""

import itertools
import random

import numpy as np
import pytest
import timm.data
import timm.layers
import torch
from scipy import stats
from torchvision import ops
from torchvision.transforms import v2

FAULT = pytest.mark.xfail(reason="see faults/")
IMAGE = torch.zeros(3, 20, 30)


def case(transform, read, dist, *marks):
    """Return the case of one number that a transform chooses for an image."""
    claim = pytest.mark.familywise(dist=dist, effect=0.1 if isinstance(dist, dict) else 0.04)
    return pytest.param(transform, read, id=type(transform).__name__, marks=[claim, *marks])


CASES = [
    case(v2.ColorJitter(contrast=1.5), lambda p: p["contrast_factor"], stats.uniform(0, 2.5)),
    case(v2.GaussianBlur(3, (0.5, 2)), lambda p: p["sigma"][0], stats.uniform(0.5, 1.5)),
    case(v2.JPEG((70, 75)), lambda p: p["quality"], stats.randint(70, 76)),
    case(v2.MixUp(alpha=0.4), lambda p: p["lam"], stats.beta(0.4, 0.4)),
    case(v2.RandomAffine(0, shear=(0, 1, 2, 5)), lambda p: p["shear"][1], stats.uniform(2, 3)),
    case(v2.RandomCrop(20, padding=(2, 4)), lambda p: p["top"], stats.randint(0, 9)),
    case(v2.RandomResize(8, 12), lambda p: p["size"][0], stats.randint(8, 13), FAULT),
    case(v2.RandomRotation((-10, 30)), lambda p: p["angle"], stats.uniform(-10, 40)),
    case(v2.RandomShortestSize([10, 40]), lambda p: p["size"][0], {10: 0.5, 40: 0.5}),
    case(v2.RandomZoomOut(0, (1, 2)), lambda p: sum(p["padding"][::2]), stats.randint(0, 30)),
    case(v2.ScaleJitter((30, 20), (1, 2)), lambda p: p["size"][0], stats.randint(20, 40)),
    case(
        v2.RandomChannelPermutation(),
        lambda p: tuple(p["permutation"].tolist()),
        dict.fromkeys(itertools.permutations(range(3)), 1 / 6),
    ),
    case(
        v2.RandomPhotometricDistort(p=0.2),
        lambda p: p["hue_factor"] is None,
        {True: 0.8, False: 0.2},
    ),
]


@pytest.mark.parametrize(("transform", "read"), CASES)
def test_choice(transform, read, n, seed):
    torch.manual_seed(seed)
    return [read(transform.make_params([IMAGE])) for _ in range(n)]


@pytest.mark.parametrize(
    ("transform", "margins"),
    [
        (v2.RandomErasing(), lambda p: (p["j"], 30 - p["j"] - p["w"])),
        (v2.RandomResizedCrop(8), lambda p: (p["left"], 30 - p["left"] - p["width"])),
    ],
    ids=["RandomErasing", "RandomResizedCrop"],
)
@pytest.mark.familywise(test="same", effect=0.08)
def test_left_is_like_right(transform, margins, n, seed):
    torch.manual_seed(seed)
    left, right = np.transpose([margins(transform.make_params([IMAGE])) for _ in range(2 * n)])
    return left[:n], right[n:]


@pytest.mark.parametrize(
    "transform",
    [
        v2.RandomHorizontalFlip(0.2),
        v2.RandomInvert(0.2),
        v2.RandomApply([torch.neg], 0.2),
        v2.RandomChoice([torch.neg, torch.clone], [1, 4]),
    ],
    ids=lambda transform: type(transform).__name__,
)
@pytest.mark.familywise(dist={True: 0.8, False: 0.2}, effect=0.1)
def test_chance_of_a_change(transform, n, seed):
    torch.manual_seed(seed)
    image = torch.tensor([[[0.1, 0.2]]])
    return [transform(image).equal(image) for _ in range(n)]


@pytest.mark.familywise(dist=stats.norm(0.6, 0.02))
def test_gaussian_noise(n, seed):
    torch.manual_seed(seed)
    return v2.GaussianNoise(0.1, 0.02)(torch.full((1, 1, n), 0.5)).ravel()


@FAULT
@pytest.mark.familywise(cdf=lambda x: stats.norm(128, 0.02 * 255).cdf(np.floor(x) + 0.5))
def test_gaussian_noise_on_bytes(n, seed):
    torch.manual_seed(seed)
    return v2.GaussianNoise(sigma=0.02)(torch.full((1, 1, n), 128, dtype=torch.uint8)).ravel()


@pytest.mark.parametrize(
    "drop",
    [
        pytest.param(lambda x: ops.stochastic_depth(x, 0.3, "row"), id="stochastic_depth"),
        pytest.param(lambda x: timm.layers.drop_path(x, 0.3, True), id="drop_path"),
        pytest.param(lambda x: ops.drop_block2d(x, 0.3, 5), id="drop_block2d", marks=FAULT),
        pytest.param(lambda x: timm.layers.drop_block_2d(x, 0.3, 7), id="timm", marks=FAULT),
    ],
)
@pytest.mark.familywise(test="mean", mean=0.3, bounds=(0, 1), effect=0.03)
def test_share_dropped(drop, n, seed):
    torch.manual_seed(seed)
    return (drop(torch.ones(n, 1, 14, 14)) == 0).double().mean((1, 2, 3))


@pytest.mark.parametrize(
    "dtype", [torch.float32, pytest.param(torch.bfloat16, marks=FAULT)], ids=str
)
@pytest.mark.familywise(dist=stats.truncnorm(-100, 100, scale=0.02))
def test_timm_trunc_normal(dtype, n, seed):
    torch.manual_seed(seed)
    return timm.layers.trunc_normal_(torch.empty(n, dtype=dtype), std=0.02)


@FAULT
@pytest.mark.familywise(test="rate", rate=1, effect=0.05)
def test_timm_random_resized_crop(seed):
    """A crop has from 3/4 to 4/3 of the image's aspect ratio, give or take rounding."""
    random.seed(seed)
    crop = timm.data.RandomResizedCropAndInterpolation(8)
    _, _, height, width = crop.get_params(torch.zeros(1, 200, 400), crop.scale, crop.ratio)
    assert 0.7 < width / height / 2 < 1.4
