"""SeqDiff: a frame's particles start from the last frame's, and take only the last steps."""

from dataclasses import replace

import numpy as np
from keras import ops

from ads.ops.backend import Tensor
from ads.priors.statistics import Statistics
from ads.sampling.guidance import gaussian_move
from ads.sampling.sampler import Chain, Sampler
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


def predicted_miss(sampler: Sampler, last: Chain, change: Tensor, measured: Measured) -> Tensor:
    """The root mean square by which the last frame, with its `change`, misses the new values."""
    predicted = ops.mean(last.estimate + change, 1, keepdims=True)
    squares = ops.mean(sampler.model.residual(predicted, measured) ** 2, -1)
    return ops.sqrt(ops.sum(squares) / ops.sum(measured.mask))


def warm_start(
    sampler: Sampler, last: Chain, change: Tensor, measured: Measured, key: Tensor
) -> Chain:
    """The last samples, moved by what the new measurements show has changed, and noised."""
    model, previous, step = sampler.model, last.estimate + change, 0 * last.step
    move = gaussian_move(model, previous, measured, CHANGE_LEVEL * model.spread, ITERATIONS)
    level, temperature = sampler.table[0, 0], sampler.table[0, -1]
    noise = level * temperature * sampler.noise(key, step)
    return last._replace(
        key=key, step=step, noisy=model.projected(previous + move, measured) + noise
    )
