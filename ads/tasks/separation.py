"""Joint posterior sampling of a signal and structured noise (the review's section 3)."""

from contextlib import closing
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np
from tqdm import tqdm

from ads import limits
from ads.acquire.idle import refuse_idle
from ads.acquire.inputs import as_stack, numeric
from ads.acquire.presets import OVER_RELAXATION, Preset, resolved
from ads.errors import require
from ads.fields import convert
from ads.io.loading import PriorLike, as_prior
from ads.ops.backend import to_numpy
from ads.ops.batching import batch_size_for, batches, side_by_side, threads_for
from ads.ops.program import Stopwatch
from ads.ops.units import check_finite
from ads.priors.joint import JointPrior
from ads.sampling.sampler import CompiledSampler, Sampler, keys_of
from ads.sampling.settings import Settings
from ads.sensing import Cells, Measured
from ads.sensing.mixing import Mix, Mixing

# The levels of these run from `first_level` to `last_level`, in spreads of the two priors.
FAST = Settings(steps=48, particles=2, window=(0, 0.5), temperature=1, iterations=4)
PAPER = Settings(steps=200, particles=1, window=(0, 0.5), eta=0, guidance="dps", project=False)
PRESETS = {
    "fast": replace(FAST, first_level=5, last_level=0.1),
    "paper": replace(PAPER, first_level=20, last_level=0.2),
}


@dataclass(frozen=True, repr=False)
class Separation:
    """`signal` and `noise` are shaped like `mixture`, and in its units.

    `std` is the deviation of the signal's particles, which is not calibrated; radar has none.
    """

    mixture: np.ndarray
    signal: np.ndarray
    noise: np.ndarray
    std: np.ndarray | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    network_calls: int = 0
    seconds: float = 0.0
    compile_seconds: float = 0.0

    def __repr__(self) -> str:
        return f"Separation(signal={self.signal.shape})"


def separate(
    prior: PriorLike,
    noise_prior: PriorLike,
    mixture: Any,
    *,
    mix: Mix | None = None,
    mask: np.ndarray | None = None,
    noise: float | np.ndarray = 0.0,
    preset: Preset = "fast",
    seed: int = 0,
    progress: bool = False,
    **changes: Any,
) -> Separation:
    """Part one `mixture`, or each of a stack, into what `prior` and `noise_prior` describe.

    mixture = mix(signal, structured noise) + white noise of deviation `noise`, wherever `mask` is
    set. Each part is in the units of its prior's training data, and `mix` is by default their sum.
    """
    prior, noise_prior = as_prior(prior), as_prior(noise_prior)
    stack, seed = as_stack(mixture, prior)[0], convert("the seed", seed, int)
    require(stack.dtype.kind == "c" or not prior.is_complex, f"{prior.name} takes complex input")
    white = numeric(noise, "noise")
    require(white.shape in ((), (len(stack),)), "give one noise, or one for each input")
    valid = white.dtype.kind != "c" and np.isfinite(white).all() and white.min() >= 0 <= seed
    require(valid, "noise and seed must be numbers, and not negative")
    require(mask is None or np.size(mask) == prod(stack.shape[:3]), "give a mask for each input")
    plane, frames = stack.shape[1:3], stack.shape[:3]
    seen = np.broadcast_to(True, frames) if mask is None else np.reshape(mask, frames) != 0
    units = prior.units, noise_prior.units
    joint = JointPrior.of(prior, noise_prior, plane)
    settings = _settings(joint, preset, changes)
    plain = mix is None and mask is None and units[0] == units[1] and not units[0].offset
    require(
        settings.guidance != "backfitting"
        or (plain and plane[0] == 1 and prior.is_complex and settings.particles == 1),
        "backfitting draws nothing, so set particles to 1; it takes plain sums of complex lines",
    )
    sensor = Mixing(Cells(plane, (1, 1)), units, mix)
    sampler = CompiledSampler(Sampler.of(joint, sensor, settings))
    pixels = settings.particles * prod(plane)
    size = batch_size_for(pixels, len(stack))
    deviations = np.broadcast_to(units[0].deviation(white), len(stack))
    kind = units[0].to_data(prior.statistics.mean).dtype
    signal, structured, std = (np.empty(stack.shape, t) for t in (kind, kind, np.float32))

    def parted(which: np.ndarray) -> None:
        known = seen[which][..., None]
        values = units[0].to_prior(np.where(known, stack[which], units[0].offset))
        check_finite(values)
        measured = Measured.of(values, seen[which], deviations[which])
        samples = to_numpy(sampler.run(sampler.begin(keys_of([seed] * size)), measured).estimate)
        require(np.isfinite(samples).all(), "the sampler diverged; lower weight or raise steps")
        x, n = (u.to_data(part) for u, part in zip(units, np.split(samples, 2, -1), strict=True))
        signal[which], structured[which], std[which] = x.mean(1), n.mean(1), x.std(1)

    jobs = batches(np.arange(len(stack)), size)
    with Stopwatch() as watch, closing(side_by_side(parted, jobs, threads_for(pixels))) as done:
        list(tqdm(done, total=len(jobs), unit="batch", disable=not progress or len(jobs) <= 2))
    names = {"prior": prior.name, "noise_prior": noise_prior.name, "noise": white.tolist()}
    networks = sum(bool(p.variables) for p in (prior, noise_prior))
    return Separation(
        np.asarray(mixture),
        signal.reshape(np.shape(mixture)),
        structured.reshape(np.shape(mixture)),
        std.reshape(np.shape(mixture)),
        settings=names | {"seed": seed} | settings.described(),
        network_calls=networks * settings.steps * settings.particles,
        seconds=watch.seconds,
        compile_seconds=watch.compiling,
    )


def _settings(joint: JointPrior, preset: Preset, changes: dict[str, Any]) -> Settings:
    def scaled(usual: Settings) -> Settings:
        ends = joint.statistics.spread * np.array([usual.first_level, usual.last_level])
        high, low = np.clip(ends, *joint.levels).tolist()
        return replace(usual, first_level=high, last_level=low)

    presets = {name: scaled(usual) for name, usual in PRESETS.items()}
    given, usual = resolved(presets, preset, changes), presets["fast"]
    require(
        given.guidance in ("gaussian", "dps", "moment-matching", "backfitting")
        or callable(given.guidance),
        "separation takes the guidance gaussian, dps, moment-matching or backfitting",
    )
    refuse_idle(preset, changes, given)
    limits.check_particles(given.particles, joint.statistics.mean.size)
    high, low = given.first_level or usual.first_level, given.last_level or usual.last_level
    assert high and low
    weight = OVER_RELAXATION if given.weight is None else given.weight
    middle = given.pick_level or (high * low) ** 0.5
    return replace(given, first_level=high, last_level=low, pick_level=middle, weight=weight)
