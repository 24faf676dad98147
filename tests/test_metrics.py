import sys
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
from skimage import metrics as oracle

from ads import metrics


@pytest.mark.parametrize("shape", [(20, 31, 1), (16, 9, 3)])
def test_psnr_and_ssim_are_scikit_images(rng, shape):
    truth = rng.integers(256, size=(3, *shape)).astype("u1")
    estimate = np.clip(truth + rng.normal(0, 40, truth.shape), 0, 255).astype("u1")
    found = metrics.quality(truth, estimate, 255)
    for i, pair in enumerate(zip(truth, estimate, strict=True)):
        assert found["psnr"][i] == pytest.approx(oracle.peak_signal_noise_ratio(*pair), abs=1e-6)
        expected = oracle.structural_similarity(*pair, channel_axis=-1)
        assert found["ssim"][i] == pytest.approx(expected, abs=1e-6)


def test_lpips_is_the_packages(rng, monkeypatch):
    import torch
    from torch import nn

    from experiments.perceptual import lpips, vgg_weights

    try:
        weights = vgg_weights()
    except OSError as error:
        pytest.skip(f"VGG-16 cannot be downloaded: {error}")

    # The package asks torchvision only for the layers of VGG-16.
    layers, inputs = [], 3
    for width, count in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(count):
            layers += [nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU()]
            inputs = width
        layers.append(nn.MaxPool2d(2))
    vgg = nn.ModuleDict({"features": nn.Sequential(*layers)})
    vgg.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    torchvision = ModuleType("torchvision")
    torchvision.models = SimpleNamespace(vgg16=lambda pretrained: vgg)
    monkeypatch.setitem(sys.modules, "torchvision", torchvision)
    import lpips as package

    truth = rng.uniform(-1, 1, (32, 40, 3)).astype("f")
    others = np.clip(truth + rng.normal(0, [[[[0.1]]], [[[0.6]]]], (2, 32, 40, 3)), -1, 1).astype(
        "f"
    )
    pair = (torch.tensor(a).permute(0, 3, 1, 2) for a in (truth[None], others))
    expected = package.LPIPS(net="vgg", verbose=False)(*pair).detach().numpy().ravel()
    np.testing.assert_allclose(lpips(truth, others), expected, atol=1e-4)
