"""The reverse process, as pure functions of a chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from ads.errors import require
from ads.fields import convert
from ads.ops import random
from ads.ops.backend import Tensor, dealt, to_device
from ads.ops.precision import convolving_in
from ads.ops.program import compiled
from ads.ops.structure import Traced
from ads.priors.base import Prior
from ads.sampling.model import Model, Particles, Tick
from ads.sampling.rules import STARTS, Start, Step, rule_of
from ads.sampling.schedule import step_table
from ads.sampling.settings import Settings
from ads.sensing import Measured, Sensor


class Chain(NamedTuple):
    """B inputs' keys, the steps taken, and their (B, P, H, W, C) `Particles`."""

    key: Tensor
    step: Tensor
    noisy: Tensor
    estimate: Tensor
    variance: Tensor
    reach: Tensor


@dataclass(frozen=True)
class Sampler(Traced):
    """Steps particles down the noise levels.

    Noise follows from an input's key and the step's number, so a result is the same on any
    backend, in any batch, and after a pause. With `restarts`, the process begins again after
    every `steps` steps. `start_noise` is (P, H, W, C), or None to draw it.
    """

    model: Model
    rule: Step
    start: Start
    table: Tensor
    steps: Tensor
    particles: int
    paired: bool
    precision: str
    diffuses: bool
    restarts: bool = False
    start_noise: Tensor = None

    @classmethod
    def of(cls, prior: Prior, sensor: Sensor, settings: Settings, **more: Any) -> "Sampler":
        rule = rule_of(settings.guidance)
        return cls(
            Model.of(prior, sensor, settings),
            rule.step,
            rule.start or STARTS[settings.schedule],
            step_table(settings),
            np.array(settings.steps, np.int32),
            settings.particles if settings.diffuses else 1,
            settings.paired,
            settings.precision or "float32",
            settings.diffuses,
            **more,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one input's noisy particles."""
        return self.particles, *self.model.mean.shape

    def begin(self, key: Tensor) -> Chain:
        """From (B,) keys."""
        prior, step = self.model.prior, ops.zeros((), "int32")
        plane = self.model.sensor.signal_shape(prior)
        blank = ops.zeros((key.shape[0], self.particles, *plane, prior.shape[2]))
        reach = ops.ones((key.shape[0], *((1, 1) if self.diffuses else plane)))
        return Chain(key, step, self._started(key, step), blank, blank, reach)

    def step(self, chain: Chain, measured: Measured) -> Chain:
        noisy = dealt(chain.noisy)
        if self.restarts:
            again = ops.logical_and(chain.step > 0, chain.step % self.steps == 0)
            noisy = ops.cond(again, lambda: self._started(*chain[:2]), lambda: chain.noisy)
        with convolving_in(self.precision):
            moved = Particles(*self.rule(self.model, noisy, measured, self.tick(chain)))
        require(
            moved.noisy.shape == noisy.shape and moved.estimate.shape == chain.estimate.shape,
            "a guidance rule must return the next particles and their estimates, each (B, P, ...)",
        )
        given = {name: part for name, part in moved._asdict().items() if part is not None}
        return chain._replace(step=chain.step + 1, **given)

    def errors(self, chain: Chain, measured: Measured, values: Tensor) -> Tensor:
        """How far (B, 1, H, W, K) `values` are from their predictions, in stated deviations."""
        model, level = self.model, ops.take(self.table[:, 0], (chain.step - 1) % self.steps)
        predicted = model.sensor.predict(chain.estimate, measured.maps)
        # Where the prior reports no variance around its estimates, the noise level bounds it.
        reports = model.hints or not self.diffuses
        within = ops.mean(chain.variance, 1, keepdims=True) if reports else level**2
        stated = ops.var(predicted, 1, keepdims=True) + within + measured.noise_variance
        return (values - ops.mean(predicted, 1, keepdims=True)) * ops.rsqrt(stated + 1e-30)

    def tick(self, chain: Chain) -> Tick:
        *numbers, temperature = ops.unstack(ops.take(self.table, chain.step % self.steps, 0))
        level, next_level, eta, weight = numbers
        noise = temperature * self.noise(chain.key, 2 * chain.step + 1)
        return Tick(level, next_level, eta, weight, noise)

    def noise(self, key: Tensor, number: Tensor) -> Tensor:
        """Unit noise for each particle. Starts take the even numbers, and steps the odd ones."""
        drawn = -(-self.particles // 2) if self.paired else self.particles
        noise = random.normal(random.folded(key, number), (drawn, *self.shape[1:]))
        # Opposite noises cancel in the mean, as far as the denoiser is linear.
        return ops.concatenate([noise, -noise[:, : self.particles - drawn]], 1)

    def _started(self, key: Tensor, step: Tensor) -> Tensor:
        noise = self.noise(key, 2 * step)
        if self.start_noise is not None:
            noise = ops.broadcast_to(self.start_noise, noise.shape)
        return self.start(self.model, noise, self.table[0, 0])


class CompiledSampler:
    """A sampler's steps, compiled, for tasks whose measurements are all known beforehand."""

    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler
        self.step = compiled(Sampler.step, sampler, sampler.model.prior.variables)

    @cached_property
    def begin(self) -> Any:
        return compiled(Sampler.begin, self.sampler)

    def run(self, chain: Chain, measured: Measured) -> Chain:
        """One whole reverse process."""
        measured = to_device(measured)
        for _ in range(int(self.sampler.steps)):
            chain = self.step(chain, measured)
        return chain


def keys_of(seeds: Sequence[int], *stream: int) -> np.ndarray:
    """(B,): each seed's key, for this one of its `stream`s of numbers."""
    seeds = [convert("the seed", seed, int) for seed in seeds]
    require(min(seeds) >= 0, "the seed must not be negative")
    keys = {seed: random.key_of(seed, *stream) for seed in set(seeds)}
    return np.array([keys[seed] for seed in seeds])
