"""The prior file: docs/formats.md describes it."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from ads import limits
from ads.errors import reading, require
from ads.io.archive import prefixed, read_archive, section, write_archive
from ads.networks import PictureUNet, build_network
from ads.priors.base import Prior
from ads.priors.mixture import MixturePrior
from ads.priors.network import NetworkPrior
from ads.priors.picture import PicturePrior
from ads.priors.statistics import Statistics

FLOAT_MOST = float(np.finfo(np.float32).max)


def save_prior(prior: Prior, path: str | Path) -> None:
    write_archive(path, "prior", *packed(prior))


def read_prior(path: Path) -> Prior:
    return unpacked(*read_archive(path, "prior"), path)


def packed(prior: Prior) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and header that rebuild `prior` exactly."""
    prior = prior.for_channels(1)
    settings, weights = prior.contents()
    weights = {name: _halved_if_exact(array) for name, array in weights.items()}
    arrays = prefixed("weights", weights) | prefixed("statistics", asdict(prior.statistics))
    kept = [field.name for field in fields(Prior) if field.name not in ("statistics", "name")]
    header = {name: getattr(prior, name) for name in kept}
    return arrays, {"network": settings, "shape": prior.shape, **header}


def _is_calibration(table: dict[str, Any]) -> bool:
    """Moderate numbers: lists of factors, each as long as its list of shares, and single ones."""
    for name, value in table.items():
        kind, _, part = name.rpartition("_")
        shape = (len(table[f"{kind}_shares"]),) if part in ("shares", "factors") else ()
        numbers = np.asarray(value)
        fits = numbers.shape == shape and numbers.size and numbers.dtype.kind in "if"
        if not (
            fits
            and ((numbers >= 0) & (numbers < 1e6)).all()
            and (part == "factors" or numbers.all())
        ):
            return False
    return True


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
            least, most = (1e-9, 1e6) if key == "levels" else (-FLOAT_MOST, FLOAT_MOST)
            require(least <= low < high <= most, f"{path} has an invalid {key}")
        header["data_type"] = np.dtype(str(header["data_type"])).name
        require(_is_calibration(header["calibration"]), f"{path} has an invalid calibration")
        require(
            header["is_complex"] in ((False, True) if shape[2] == 2 else (False,))
            and isinstance(header["provenance"], dict),
            f"the header of {path} is damaged",
        )
        if settings["kind"] == "mixture":
            return MixturePrior.from_arrays(weights, statistics=statistics, **header)
        network = build_network(**settings)
        network.assign(weights)
        if isinstance(network, PictureUNet):
            return PicturePrior(network=network, statistics=statistics, **header)
        return NetworkPrior(network=network, statistics=statistics, **header)
