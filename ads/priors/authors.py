"""Reading a run folder of the ADS authors' program."""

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


def _numbers_in_name(path: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", path.name)]


def _averaged_weights(path: Path, network: Network) -> dict[str, np.ndarray]:
    arrays = {}
    with reading(path, "Keras weights"), h5py.File(path) as file:
        stored = file["ema_network/layers"]
        weighted = [name for name in stored if len(stored[name].get("vars", ()))]
        require(len(weighted) == len(network.layers), f"{path} does not fit its config.yaml")
        for layer in network.layers:
            kind, number = layer.name.split("_")
            name = {"conv": "conv2d", "norm": "batch_normalization"}[kind]
            variables = stored[name if number == "0" else f"{name}_{number}"]["vars"]
            for i, weight in enumerate(layer.weights):
                source = variables[str(i)]
                require(
                    source.size == np.prod(weight.shape), f"{path} does not fit its config.yaml"
                )
                arrays[f"{layer.name}/{weight.name}"] = source[()].reshape(weight.shape)
    return arrays
