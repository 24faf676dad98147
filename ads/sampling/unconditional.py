"""Drawing from a prior with nothing measured."""

from dataclasses import replace
from math import prod

import numpy as np

from ads.ops.backend import to_numpy
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sampling.sampler import Sampler
from ads.sampling.settings import Settings
from ads.sensing import Cells, Direct, Measured
from ads.units import brightness

STEPS = 20
SAMPLE_PIXELS = 2**16


def draw_samples(prior: Prior, count: int, seed: int = 0) -> np.ndarray:
    """(count, H, W, C) signals in the prior's [-1, 1]."""
    high, low = min(prior.levels[1], 40.0), max(prior.levels[0], 0.02)
    levels = {"first_level": high, "pick_level": (high * low) ** 0.5, "last_level": low}
    plain = Settings(STEPS, count, (0, 0.5), eta=0.0, guidance="none", paired=False).changed(levels)
    sampler = Sampler(prior, Direct(Cells(prior.shape[:2], (1, 1))), plain)
    samples = to_numpy(sampler.run(Measured(None, None, None), [seed]))[0]
    return np.clip(samples, -1, 1) if prior.bounded else samples


def with_own_statistics(prior: Prior) -> Prior:
    """`prior`, with the statistics of its samples in place of those of unknown training data."""
    samples = draw_samples(prior, int(np.clip(SAMPLE_PIXELS // prod(prior.shape[:2]), 16, 256)))
    statistics = Statistics.of(samples, prior.is_complex)
    typical = float(np.median([brightness(np.linalg.norm(x, axis=-1)) for x in samples]))
    calibration = {"brightness": typical} if prior.is_complex else {}
    return replace(prior, statistics=statistics, calibration=calibration | prior.calibration)
