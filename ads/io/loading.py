"""Getting a prior: from a name, a file, another program's checkpoint or a function."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ads import limits
from ads.catalogue import PIPELINE_FILE, PRIOR_FILE, installed_priors, is_hub_name, locate_prior
from ads.errors import reading, require
from ads.fields import convert
from ads.io.prior_file import read_prior
from ads.ops.backend import Tensor, to_device, to_numpy
from ads.ops.diffusion import cosine_levels
from ads.ops.units import Units, checked_range
from ads.priors.base import Prior
from ads.priors.function import FunctionPrior
from ads.priors.latent import LatentPrior
from ads.priors.network import NetworkPrior
from ads.priors.statistics import Statistics
from ads.sampling.unconditional import draw_samples, with_own_statistics

EXAMPLE_SIZE = 64
BYTES = [0, 255]

PriorLike = Prior | str | Path


def as_prior(prior: PriorLike) -> Prior:
    """A prior's name is as good as the prior."""
    if isinstance(prior, str) and prior in installed_priors():
        file = installed_priors()[prior]
        return _installed(prior, file.stat().st_mtime_ns)
    require(
        isinstance(prior, PriorLike), "a prior must come first, or its name; see ads.load_prior"
    )
    return prior if isinstance(prior, Prior) else load_prior(prior)


@lru_cache(16)
def _installed(name: str, modified: int) -> Prior:
    """The same object each time, so that its programs compile once."""
    return load_prior(name)


def load_prior(source: str | Path, size: int | Sequence[int] = EXAMPLE_SIZE) -> Prior:
    """An installed prior's name, a prior file or its folder, or another program's model.

    Those are a run folder of the authors', a diffusers pipeline's folder or name on the hub, and
    the .weights.h5 file of the Keras DDIM example, which alone does not tell its images' `size`.
    """
    if is_hub_name(source):
        from ads.io.diffusers import download

        return replace(load_prior(download(str(source))), name=str(source))
    path = locate_prior(source)
    if (path / PIPELINE_FILE).is_file():
        from ads.io.diffusers import read_diffusers

        with reading(path, "a diffusers pipeline"):
            prior = with_own_statistics(read_diffusers(path))
    elif path.is_dir() or path.suffix == ".h5":
        prior = _import_keras_weights(path, convert("size", size, tuple[int, ...]))
    else:
        prior = read_prior(path)
    prior.name = (path.resolve().parent if path.name == PRIOR_FILE else path.resolve()).stem
    prior.warn_if_untrained()
    return prior


def _import_keras_weights(path: Path, size: tuple[int, ...]) -> Prior:
    from ads.io.keras_weights import read_example_weights, read_run_folder

    if path.is_dir():
        network, data = read_run_folder(path)
    else:
        network = read_example_weights(path)
        data = {"image_shape": (size[0], size[-1], network.settings()["channels"]), "range": BYTES}
    shape = tuple(data["image_shape"])
    limits.check_signal_shape(shape)
    low, high = cosine_levels(np.array([0.0, 1.0])) * np.mean(network.settings()["spread"])
    prior = NetworkPrior(
        network=network,
        statistics=Statistics.white(shape),
        value_range=checked_range(data["range"]),
        data_type="uint8" if list(data["range"]) == BYTES else "float32",
        is_complex=shape[2] == 2,
        levels=(float(low), float(high)),
    )
    return with_own_statistics(prior)


def latent_prior(
    codes: Prior,
    encode: Callable[[Tensor], Tensor],
    decode: Callable[[Tensor], Tensor],
    value_range: Sequence[float] = (-1, 1),
) -> Prior:
    """A prior over the signals that `decode` makes of what the prior `codes` describes.

    Both functions are in `keras.ops`, between (N, H, W, C) signals in [-1, 1] and (N, h, w, c)
    codes in the units that `codes` was trained on.
    """
    units = codes.units

    def decoded(code: Tensor) -> Tensor:
        return decode(units.offset + units.scale * code)

    samples = to_numpy(decoded(to_device(draw_samples(codes, 256))))
    limits.check_signal_shape(samples.shape[1:])
    return LatentPrior(
        statistics=Statistics.of(samples),
        value_range=checked_range(value_range),
        levels=codes.levels,
        codes=codes,
        encode=lambda signal: (encode(signal) - units.offset) / units.scale,
        decode=decoded,
    )


def prior_from_denoiser(
    denoise: Callable[[Tensor, Tensor], Tensor],
    shape: Sequence[int],
    value_range: Sequence[float] = (-1, 1),
    examples: np.ndarray | None = None,
) -> Prior:
    """A prior from `denoise(noisy, level)`, in `keras.ops`, on (N, H, W, C) signals in [-1, 1].

    Its spectrum comes from (N, H, W, C) `examples` in `value_range`, or else from its own samples.
    """
    limits.check_signal_shape(tuple(shape))
    white, span = Statistics.white(tuple(shape)), checked_range(value_range)
    if examples is None:
        return with_own_statistics(
            FunctionPrior(function=denoise, statistics=white, value_range=span)
        )
    require(np.shape(examples)[1:] == tuple(shape), f"examples must be a stack of {tuple(shape)}")
    statistics = Statistics.of(Units.of_range(span).to_prior(np.asarray(examples)))
    return FunctionPrior(function=denoise, statistics=statistics, value_range=span)
