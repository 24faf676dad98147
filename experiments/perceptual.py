"""LPIPS (Zhang et al., 2018) with VGG-16, in Keras.

The features' weights come from Hugging Face, and the linear heads from the `lpips` package.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from keras import ops

from ads.errors import InputError
from ads.ops.backend import Tensor, jit, to_device, to_numpy

VGG = "timm/vgg16.tv_in1k"
STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
SHIFT, SCALE = np.array([[-0.030, -0.088, -0.188], [0.458, 0.448, 0.450]], np.float32)


def lpips(truth: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """The distance from one (H, W, 3) image in [-1, 1] to each of (N, H, W, 3) others."""
    images = (np.concatenate([truth[None], estimates]).astype(np.float32) - SHIFT) / SCALE
    program, weights = _network()
    return to_numpy(program(images, *weights))


def vgg_weights() -> dict[str, np.ndarray]:
    from huggingface_hub import hf_hub_download

    with safetensors.safe_open(hf_hub_download(VGG, "model.safetensors"), "numpy") as file:
        names = [name for name in file.keys() if name.startswith("features")]  # noqa: SIM118
        return {name: file.get_tensor(name) for name in names}


@cache
def _network() -> tuple[Any, Any]:
    package = find_spec("lpips")
    if package is None or package.origin is None:
        raise InputError("LPIPS needs: pip install torch, then pip install --no-deps lpips")
    import torch

    file = Path(package.origin).parent / "weights" / "v0.1" / "vgg.pth"
    heads = [head.numpy().ravel() for head in torch.load(file, "cpu", weights_only=True).values()]
    vgg = {name: w.transpose(2, 3, 1, 0) if w.ndim == 4 else w for name, w in vgg_weights().items()}
    return jit(_distances), to_device((vgg, heads))


def _distances(x: Tensor, vgg: dict[str, Tensor], heads: list[Tensor]) -> Tensor:
    total = 0.0
    for stage, head in zip(STAGES, heads, strict=True):
        if stage[0]:
            x = ops.max_pool(x, 2, 2, data_format="channels_last")
        for i in stage:
            x = ops.conv(x, vgg[f"features.{i}.weight"], 1, "same", "channels_last")
            x = ops.relu(x + vgg[f"features.{i}.bias"])
        unit = x / (ops.sqrt(ops.sum(x**2, -1, keepdims=True)) + 1e-10)
        total = total + ops.mean(ops.sum((unit[1:] - unit[:1]) ** 2 * head, -1), (1, 2))
    return total
