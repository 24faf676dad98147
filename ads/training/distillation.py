"""Distillation: a smaller denoiser from a teacher, and samplers of fewer steps."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, fields, replace
from itertools import pairwise
from math import log2, prod
from pathlib import Path
from typing import Any

import numpy as np
from keras import ops

from ads.acquire.inputs import InputRange, as_stack
from ads.errors import require
from ads.io.loading import PriorLike, as_prior
from ads.networks import Network
from ads.ops.backend import Tensor
from ads.ops.precision import convolving_in
from ads.ops.random import Draws
from ads.priors.base import Prior
from ads.priors.network import NetworkPrior
from ads.sampling.unconditional import draw_samples, sampling_levels
from ads.training.calibration import calibrated
from ads.training.data import TrainingData
from ads.training.denoising import Denoising
from ads.training.fit import Progress, fit
from ads.training.recipe import Recipe, make_recipe
from ads.training.train import finished, identity_of, new_network, saving, with_budget

TEACHER_STEPS = 16
# A prior takes one noise level a call, so a batch is this many groups that each share theirs.
GROUPS = 4
OWN_SAMPLE_PIXELS = 2**19


def distill(
    teacher: PriorLike,
    signals: Any = None,
    out: str | Path | None = None,
    *,
    sampling_steps: int | None = None,
    overwrite: bool = False,
    verbose: bool = False,
    **changes: Any,
) -> Prior:
    """A student of `teacher`, taught on noisy `signals`, or on the teacher's own samples.

    It is a smaller network; or with `sampling_steps`, the teacher's network taught to sample in so
    many steps. `changes` are recipe settings.
    """
    teacher = as_prior(teacher)
    require(not teacher.any_picture, f"{teacher.name} takes one pass; fine-tune it with ads train")
    require(teacher.diffused is teacher, "distil the prior over codes, not the latent prior")
    require(
        sampling_steps in (None, 1, 2, 4, 8),
        "sampling_steps must be 1, 2, 4 or 8: steps are halved",
    )
    require(
        not sampling_steps or isinstance(teacher, NetworkPrior),
        "only a network can learn fewer steps; first distil this prior into one",
    )

    def make(checkpoint: Path | None) -> Prior:
        recipe = make_recipe(None, _defaults(teacher, sampling_steps) | changes)
        require(recipe.network != "mixture", "a student must be a network")
        lessons = _lessons(teacher, signals)
        if signals is None:
            recipe = replace(recipe, augment=())
        elif "value_range" not in changes and not teacher.is_complex:
            recipe = replace(recipe, value_range=InputRange(lessons, teacher, None).span)
        data = TrainingData.split(lessons, recipe)
        require(
            data.sample(1).shape[1:] == teacher.shape,
            f"the data does not fit the teacher's shape {teacher.shape}; convert it",
        )
        recipe = with_budget(data.recipe, len(data.training))
        if not sampling_steps:
            return calibrated(_smaller(teacher, data, recipe, checkpoint, verbose), data)
        return _fewer_steps(teacher, data, recipe, sampling_steps, verbose)

    return saving(make, out, overwrite)


def _defaults(teacher: Prior, sampling_steps: int | None) -> dict[str, Any]:
    taught = teacher.provenance.get("recipe", {})
    compact = taught.get("network") == "compact"
    return {
        "size": teacher.shape[:2],
        "value_range": teacher.value_range,
        "widths": [max(w // 2, 4) for w in taught["widths"]] if compact else Recipe.widths,
        "hints": taught.get("hints", Recipe.hints) if teacher.conditional else Recipe.hints[1:],
        "augment": taught.get("augment", ()),
        "median_level": taught.get("median_level"),
    } | ({"learning_rate": 5e-4} if sampling_steps else {})


def _lessons(teacher: Prior, signals: Any) -> np.ndarray:
    if signals is not None:
        return as_stack(signals, teacher)[0]
    count = int(np.clip(OWN_SAMPLE_PIXELS // prod(teacher.shape[:2]), 32, 512))
    return teacher.units.to_data(draw_samples(teacher, count))


def _smaller(
    teacher: Prior, data: TrainingData, recipe: Recipe, checkpoint: Path | None, verbose: bool
) -> Prior:
    sample = data.sample(256 * prod(teacher.shape))
    network = new_network(recipe, sample, teacher.is_complex, None)
    variance = teacher.statistics.variance.mean(-1)
    task = Denoising(
        network, recipe, float(sample.std()), variance, teacher.bounded, teacher.levels
    )
    size = -(-recipe.batch // GROUPS)

    def loss(batch: Tensor, draws: Draws) -> Tensor:
        clean, targets = data.augmented(batch, draws), []
        noisy, level, *hints = task.batch(clean, draws, size)
        # A teacher that takes no hints answers for every other group. The signals teach the hints.
        halved = bool(hints) and not teacher.conditional
        for number, first in enumerate(range(0, recipe.batch, size)):
            own = slice(first, first + size)
            asked = noisy[own], level[first, 0, 0, 0]
            if hints and teacher.conditional:
                targets.append(teacher.estimate(*asked, *(hint[own] for hint in hints))[0])
            else:
                targets.append(clean[own] if halved and number % 2 else teacher.denoise(*asked))
        if halved:
            hinted = (np.arange(recipe.batch) // size % 2).astype("f").reshape(-1, 1, 1, 1)
            hints = [ops.multiply(hint, hinted) for hint in hints]
        target = ops.stop_gradient(ops.concatenate(targets))
        target = ops.clip(target, -1, 1) if teacher.bounded else target
        return task.imitation(target, clean, noisy, level, *hints)

    identity = identity_of(data, teacher)
    progress = fit(network, loss, data, recipe, checkpoint, identity, verbose, teacher.variables)
    return _student(teacher, network, recipe, progress, levels=task.levels, calibration={})


def _fewer_steps(
    teacher: Prior, data: TrainingData, recipe: Recipe, steps: int, verbose: bool
) -> Prior:
    """Salimans and Ho (2022): learn to take two of the teacher's DDIM steps in one, and repeat."""
    taken = int(teacher.calibration.get("sampling_steps", TEACHER_STEPS))
    require(steps < taken, f"{teacher.name} already samples in {taken} steps")
    rounds = int(log2(taken / steps))
    budget: dict[str, Any] = {
        "steps": recipe.steps and max(recipe.steps // rounds, 1),
        "minutes": recipe.minutes and recipe.minutes / rounds,
    }
    for _ in range(rounds):
        teacher = _halved(teacher, data, replace(recipe, **budget), taken, verbose)
        taken //= 2
    return teacher


def halving_target(
    denoise: Callable[[Tensor, Tensor], Tensor], noisy: Tensor, levels: Sequence[Tensor]
) -> Tensor:
    """The estimate from which one DDIM step lands where two of `denoise` do, over three levels."""
    landed = noisy
    for level, following in pairwise(levels):
        estimate = denoise(landed, level)
        landed = estimate + following / level * (landed - estimate)
    shrink = levels[2] / levels[0]
    return (landed - shrink * noisy) / (1 - shrink)


def _halved(teacher: Prior, data: TrainingData, recipe: Recipe, taken: int, verbose: bool) -> Prior:
    network = new_network(recipe, data.sample(1), data.is_complex, teacher)
    # The last step of a sampler gives its estimate, which is a step to level 0.
    grid = np.append(sampling_levels(teacher, taken), 0).astype(np.float32)

    def loss(batch: Tensor, draws: Draws) -> Tensor:
        clean, first = (
            data.augmented(batch, draws),
            2 * draws.integers((recipe.batch, 1, 1, 1), taken // 2),
        )
        levels = [ops.take(grid, first + i) for i in range(3)]
        noisy = clean + levels[0] * draws.normal(clean.shape)
        # The target is a small difference of large terms, which bfloat16 would lose.
        with convolving_in("float32"):
            target = ops.stop_gradient(halving_target(teacher.denoise, noisy, levels))
        return (network(noisy, levels[0])[0] - target) ** 2 * ops.maximum(levels[0] ** -2, 1)

    progress = fit(network, loss, data, recipe, progress_bar=verbose, reads=teacher.variables)
    calibration = teacher.calibration | {"sampling_steps": taken // 2}
    return _student(teacher, network, recipe, progress, calibration=calibration)


def _student(
    teacher: Prior, network: Network, recipe: Recipe, progress: Progress, **own: Any
) -> Prior:
    inherited = {field.name: getattr(teacher, field.name) for field in fields(Prior)}
    provenance = {"recipe": asdict(recipe), **progress.described()}
    provenance["distilled_from"] = {"name": teacher.name, **teacher.provenance}
    own |= {"provenance": provenance, "name": f"{teacher.name}-student"}
    return NetworkPrior(network=finished(network), **inherited | own)
