"""Getting a prior: from a name, a file, another program's checkpoint or a function."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ads import limits
from ads.catalogue import PRIOR_FILE, locate_prior
from ads.errors import require
from ads.ops.backend import Tensor
from ads.ops.diffusion import cosine_levels
from ads.priors.base import Prior
from ads.priors.file import read_prior
from ads.priors.function import FunctionPrior
from ads.priors.network import NetworkPrior
from ads.priors.statistics import Statistics
from ads.sampling.unconditional import with_own_statistics
from ads.units import Units, checked_range


def load_prior(source: str | Path) -> Prior:
    """An installed prior's name, a prior file, its folder, or a run folder of the authors'."""
    path = locate_prior(source)
    prior = read_prior(path) if path.is_file() else _import_run_folder(path)
    prior.name = (path.resolve().parent if path.name == PRIOR_FILE else path.resolve()).stem
    return prior


def _import_run_folder(path: Path) -> Prior:
    from ads.priors.authors import read_run_folder

    network, data = read_run_folder(path)
    shape = tuple(data["image_shape"])
    low, high = cosine_levels(np.array([0.0, 1.0]))
    prior = NetworkPrior(
        network=network,
        statistics=Statistics.white(shape),
        value_range=checked_range(data["range"]),
        data_type="uint8" if list(data["range"]) == [0, 255] else "float32",
        is_complex=shape[2] == 2,
        levels=(float(low), float(high)),
    )
    return with_own_statistics(prior)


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
