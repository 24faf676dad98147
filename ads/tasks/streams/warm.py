"""SeqDiff: a frame's particles start from the last frame's, and take only the last steps."""

from dataclasses import replace

import numpy as np

from ads.ops.backend import Tensor
from ads.priors.statistics import Statistics
from ads.sampling.guidance import Model, gaussian_move
from ads.sampling.sampler import Sampler
from ads.sampling.settings import Settings
from ads.sensing import Measured

# In spreads of the data: the first level of a warm frame, and the level whose Gaussian covariance
# resembles that of the change between frames.
WARM_LEVEL, CHANGE_LEVEL = 0.16, 0.75
ITERATIONS = 3


def warm_settings(
    cold: Settings, statistics: Statistics, lowest: float, steps: int, level: float | None
) -> Settings:
    first = level or max(WARM_LEVEL * statistics.spread, lowest)
    levels = tuple(np.geomspace(first, min(max(first / 2, lowest), first), steps).tolist())
    weight = 1.0 if cold.guidance == "gaussian" else cold.weight
    return replace(cold, steps=steps, levels=levels, weights=None, window=(0, 0), weight=weight)


def warm_start(
    sampler: Sampler, previous: np.ndarray, measured: Measured, seeds: list[int], frame: int
) -> Tensor:
    """The last samples, moved by what the new measurements show has changed, and noised."""
    noise = sampler.levels[0] * sampler.settings.temperature * sampler.noise(seeds, frame, 0)
    return sampler.compiled(_moved)(previous, measured, noise.astype("f"))


def _moved(model: Model, previous: Tensor, measured: Measured, noise: Tensor) -> Tensor:
    level = CHANGE_LEVEL * model.statistics.spread
    move = gaussian_move(model, previous, measured, level, ITERATIONS)
    return model.settle(previous + move, measured) + noise
