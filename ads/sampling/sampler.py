"""One reverse process, a compiled step at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ads.errors import lookup
from ads.ops.backend import Tensor, to_device
from ads.ops.program import Program
from ads.priors.base import Prior
from ads.sampling.guidance import Model, Particles, Tick
from ads.sampling.rules import RULES, STARTS
from ads.sampling.schedule import noise_levels
from ads.sampling.settings import Settings
from ads.sampling.starts import diffused_statistics
from ads.sensing import Direct, Measured, Sensor


class Sampler:
    """Steps B inputs' particles down the noise levels. It holds no state of theirs.

    Noise is drawn by NumPy from each input's seed and the step's number. So a result is the
    same on any backend, in any batch, and after a pause.
    """

    def __init__(self, prior: Prior, sensor: Sensor, settings: Settings) -> None:
        statistics = prior.statistics.resized(sensor.signal_shape(prior))
        self.settings, self.levels = settings, noise_levels(settings)
        self.shape = (settings.particles, *diffused_statistics(prior, statistics).mean.shape)
        hints = settings.hints and prior.conditional and isinstance(sensor, Direct)
        self.fixed = (settings.iterations, settings.squared, settings.project, hints, settings.glue)
        self.model = Model(prior, sensor, statistics, *self.fixed)
        self.rule = self.compiled(lookup(RULES, settings.guidance, "guidance"))

    def compiled(self, function: Callable[..., Any]) -> Program:
        """`function(model, ...)` as a program, which samplers of the same model share."""
        prior, key = self.model.prior, (function, self.model.sensor.program_key, self.fixed)
        if key not in prior.compiled:
            prior.compiled.setdefault(key, Program(partial(function, self.model), prior.variables))
        return prior.compiled[key]

    def run(
        self,
        measured: Measured,
        seeds: Sequence[int],
        stage: int = 0,
        noisy: Tensor = None,
        steps: range | None = None,
    ) -> Particles:
        """The reverse loop: all the steps or some, from `noisy` particles or from the start."""
        particles = Particles(self.start(seeds, stage) if noisy is None else noisy, None)
        steps = steps or range(self.settings.steps)
        measured = to_device(measured) if len(steps) > 1 else measured
        for index in steps:
            particles = self.rule(particles.noisy, measured, self.tick(index, seeds, stage))
        return particles

    def start(
        self, seeds: Sequence[int], stage: int = 0, noise: Tensor = None, level: float | None = None
    ) -> Tensor:
        """(B, P, H, W, C) particles. Their unit `noise` and their `level` may be given."""
        noise = self.noise(seeds, stage, 0) if noise is None else np.asarray(noise, np.float32)
        noise = to_device(np.broadcast_to(noise, (len(seeds), *self.shape)).copy(), split=True)
        start = STARTS.get(self.settings.guidance, STARTS[self.settings.schedule])
        return self.compiled(start)(noise, np.float32(level or self.levels[0]))

    def tick(self, index: int, seeds: Sequence[int], stage: int = 0) -> Tick:
        level, next_level = self.levels[index : index + 2]
        eta = (
            np.sqrt(1 - (next_level / level) ** 2) if self.settings.ancestral else self.settings.eta
        )
        noise = self.noise(seeds, stage, index + 1) if eta else np.zeros((1,) * 5, np.float32)
        if index >= self.settings.window[1] * self.settings.steps:
            noise *= self.settings.temperature  # the picks are made, and need no more variety
        weight = self.settings.weights[index] if self.settings.weights else self.settings.weight
        return Tick(level, next_level, np.float32(eta), np.float32(weight), noise)

    def noise(self, seeds: Sequence[int], stage: int, index: int) -> np.ndarray:
        distinct = seeds[:1] if len(set(seeds)) == 1 else seeds
        rngs = (np.random.default_rng([seed, stage, index]) for seed in distinct)
        count = self.settings.particles
        drawn = -(-count // 2) if self.settings.paired else count
        noise = np.stack([rng.standard_normal((drawn, *self.shape[1:]), "f") for rng in rngs])
        # Opposite noises cancel in the mean, as far as the denoiser is linear.
        return np.concatenate([noise, -noise[:, : count - drawn]], 1)
