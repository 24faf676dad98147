"""Reading the weights of the Keras DDIM example, and of the ADS authors' program, which uses it."""

import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ads import limits
from ads.errors import reading, require
from ads.io.settings import read_yaml
from ads.networks import Network, build_network


def read_run_folder(folder: Path) -> tuple[Network, dict[str, Any]]:
    """The averaged network of the last checkpoint, and the folder's `data` settings."""
    with reading(folder / "config.yaml", "a run's settings"):
        config = read_yaml(folder / "config.yaml")
        data, model = config["data"], config["model"]
        limits.check_signal_shape(tuple(data["image_shape"]))
        require(not model.get("latent"), f"{folder} is a latent model, which cannot be imported")
        require(
            list(data["normalization"]) == [-1, 1],
            f"{folder} was trained on {data['normalization']}; only [-1, 1] can be imported",
        )
        network = build_network(
            "ddim",
            channels=data["image_shape"][2],
            widths=model["widths"],
            depth=model["block_depth"],
            embedding=model["embedding_dims"],
            max_frequency=float(model["embedding_max_frequency"]),
            checkerboard=data["image_shape"][2] == 2,
        )
    checkpoints = sorted(folder.glob("checkpoints/*.weights.h5"), key=_numbers_in_name)
    require(checkpoints, f"{folder} has no checkpoints/*.weights.h5")
    network.assign(_averaged_weights(checkpoints[-1], network))
    return network, data


def read_example_weights(path: Path) -> Network:
    """The averaged network in the example's .weights.h5 file, whose kernels tell its layout."""
    with reading(path, "the Keras DDIM example's weights"), h5py.File(path) as file:
        layers = file["ema_network/layers"]
        convs = sorted((n for n in layers if n.startswith("conv2d")), key=_numbers_in_name)
        kernels = [layers[name]["vars/0"].shape for name in convs]
        blocks = [kernel for kernel in kernels if kernel[0] == 3][::2]
        stages = 1 + sum(name.startswith("average_pooling") for name in layers)
        depth = len(blocks) // (2 * stages - 1)
        # The example normalises images in [0, 1] before it adds noise.
        mean, variance = (np.ravel(file[f"layers/normalization/vars/{i}"][()]) for i in range(2))
        require(variance.min() > 0, f"the normalizer in {path} has no variance")
        network = build_network(
            "ddim",
            channels=kernels[0][2],
            widths=[block[3] for block in blocks[: stages * depth : depth]],
            depth=depth,
            embedding=blocks[0][2] - kernels[0][3],
            centre=(2 * mean - 1).tolist(),
            spread=(2 * np.sqrt(variance)).tolist(),
        )
    network.assign(_averaged_weights(path, network))
    return network


def _numbers_in_name(path: Path | str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", Path(path).name)]


def _averaged_weights(path: Path, network: Network) -> dict[str, np.ndarray]:
    arrays = {}
    with reading(path, "Keras weights"), h5py.File(path) as file:
        stored = file["ema_network/layers"]
        weighted = [name for name in stored if len(stored[name].get("vars", ()))]
        require(len(weighted) == len(network.layers), f"{path} does not fit the network")
        for layer in network.layers:
            kind, number = layer.name.split("_")
            name = {"conv": "conv2d", "norm": "batch_normalization"}[kind]
            variables = stored[name if number == "0" else f"{name}_{number}"]["vars"]
            for i, weight in enumerate(layer.weights):
                source = variables[str(i)]
                require(source.size == np.prod(weight.shape), f"{path} does not fit the network")
                arrays[f"{layer.name}/{weight.name}"] = source[()].reshape(weight.shape)
    return arrays
