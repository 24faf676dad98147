"""Drawing from a prior with nothing measured."""

from dataclasses import replace
from math import prod

import numpy as np

from ads.errors import require
from ads.ops.backend import to_numpy
from ads.ops.units import brightness
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sampling.sampler import CompiledSampler, Sampler, keys_of
from ads.sampling.settings import Settings
from ads.sensing import Cells, Measured
from ads.sensing.direct import Direct

STEPS = 20
SAMPLE_PIXELS = 2**16
LARGE_NETWORK = 10**7


def sampling_levels(prior: Prior, steps: int) -> np.ndarray:
    """The levels of a DDIM sampler. Those of half the steps are every other one."""
    high, low = min(prior.levels[1], 40.0), max(prior.levels[0], 0.02)
    return np.geomspace(high, low, steps, endpoint=False)


def draw_samples(prior: Prior, count: int, seed: int = 0, steps: int | None = None) -> np.ndarray:
    """(count, H, W, C) signals in the prior's [-1, 1]. A distilled prior knows its own `steps`."""
    steps = steps or int(prior.calibration.get("sampling_steps", STEPS))
    together = int(np.clip(SAMPLE_PIXELS // prod(prior.shape[:2]), 1, count))
    levels = tuple(sampling_levels(prior, steps))
    plain = Settings(steps, together, levels=levels, eta=0.0, guidance="none", paired=False)
    sensor = Direct(Cells(prior.shape[:2], (1, 1)))
    sampler = CompiledSampler(Sampler.of(prior, sensor, plain))
    nothing = Measured.of(np.zeros((1, *prior.shape), "f"), np.zeros((1, *prior.shape[:2]), bool))
    chains = (sampler.begin(keys_of([seed], part)) for part in range(-(-count // together)))
    samples = np.concatenate([to_numpy(sampler.run(c, nothing).estimate)[0] for c in chains])
    return np.clip(samples[:count], -1, 1) if prior.bounded else samples[:count]


def with_own_statistics(prior: Prior) -> Prior:
    """`prior`, with the statistics of its samples in place of those of unknown training data."""
    if sum(prod(variable.shape) for variable in prior.variables) > LARGE_NETWORK:
        samples = draw_samples(prior, 12, steps=8)
    else:
        count = np.clip(SAMPLE_PIXELS // prod(prior.shape[:2]), 16, 256)
        samples = draw_samples(prior, int(count))
    require(np.isfinite(samples).all(), "the denoiser gave NaN or infinite values; check it")
    statistics = Statistics.of(samples, prior.is_complex)
    typical = float(np.median([brightness(np.linalg.norm(x, axis=-1)) for x in samples]))
    calibration = {"brightness": typical} if prior.is_complex else {}
    return replace(prior, statistics=statistics, calibration=calibration | prior.calibration)
