"""The prior file: docs/formats.md describes it."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from ads import limits
from ads.errors import reading, require
from ads.io.archive import prefixed, read_archive, section, write_archive
from ads.networks import build_network
from ads.priors.base import Prior
from ads.priors.mixture import MixturePrior
from ads.priors.network import NetworkPrior
from ads.priors.statistics import Statistics


def save_prior(prior: Prior, path: str | Path) -> None:
    write_archive(path, "prior", *packed(prior))


def read_prior(path: Path) -> Prior:
    return unpacked(*read_archive(path, "prior"), path)


def packed(prior: Prior) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and header that rebuild `prior` exactly."""
    settings, weights = prior.contents()
    weights = {name: _halved_if_exact(array) for name, array in weights.items()}
    arrays = prefixed("weights", weights) | prefixed("statistics", asdict(prior.statistics))
    kept = [field.name for field in fields(Prior) if field.name not in ("statistics", "name")]
    header = {name: getattr(prior, name) for name in kept}
    return arrays, {"network": settings, "shape": prior.shape, **header}


def _halved_if_exact(array: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        half = array.astype(np.float16)
    return half if np.array_equal(half, array) else array


def unpacked(arrays: dict[str, np.ndarray], header: dict[str, Any], path: str | Path) -> Prior:
    with reading(path, "an ads prior"):
        shape, settings = tuple(header.pop("shape")), header.pop("network")
        limits.check_signal_shape(shape)
        weights, moments = section(arrays, "weights"), section(arrays, "statistics")
        require(len(weights) + len(moments) == len(arrays), f"{path} holds surplus arrays")
        finite = all(np.isfinite(array).all() for array in arrays.values())
        require(finite, f"{path} holds values that are not finite; train it again")
        statistics = Statistics(**{key: a.astype(np.float32) for key, a in moments.items()})
        planes = {a.shape for a in (statistics.mean, statistics.variance, statistics.spectrum)}
        require(
            planes == {shape}
            and statistics.colours.shape == (shape[2], shape[2])
            and settings["channels"] == shape[2]
            and statistics.spectrum.min() > 0,
            f"the statistics in {path} do not fit its shape {shape}; the file is damaged",
        )
        for key in ("value_range", "levels"):
            low, high = header[key] = tuple(map(float, header[key]))
            require(-np.inf < low < high < np.inf, f"{path} has an invalid {key}")
        header["data_type"] = np.dtype(str(header["data_type"])).name
        numbers = np.hstack([0.0, *header["calibration"].values()])
        require(np.isfinite(numbers).all(), f"{path} has an invalid calibration")
        if settings["kind"] == "mixture":
            return MixturePrior.from_arrays(weights, statistics=statistics, **header)
        network = build_network(**settings)
        network.assign(weights)
        return NetworkPrior(network=network, statistics=statistics, **header)
