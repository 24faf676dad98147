"""From signals to a prior."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from keras import ops

from ads.acquire.inputs import as_stack, numeric
from ads.catalogue import default_prior
from ads.errors import require
from ads.io.archive import read_archive
from ads.io.atomic import check_new
from ads.io.loading import PriorLike, as_prior
from ads.io.prior_file import save_prior
from ads.networks import Network, build_network
from ads.networks.picture import PictureUNet
from ads.ops.backend import Tensor
from ads.ops.random import Draws
from ads.priors.base import Prior
from ads.priors.mixture import MixturePrior
from ads.priors.network import NetworkPrior
from ads.priors.picture import PicturePrior
from ads.priors.statistics import Statistics
from ads.training.augment import crop
from ads.training.calibration import calibrated
from ads.training.clustering import fit_mixture
from ads.training.completing import Completing
from ads.training.data import TrainingData, as_signals
from ads.training.denoising import Denoising
from ads.training.fit import Identity, fit
from ads.training.patches import are_few_pictures, as_patches
from ads.training.recipe import Recipe, make_recipe

DEFAULT_MINUTES = 5.0
FINE_RATE = 5e-4
# Whoever sets one of these wants a prior of their own, however few their pictures are.
OWN_NETWORK = {"network", "widths", "depth", "hints", "size", "augment"}
STATISTICS_VALUES = 2**24
MIXTURE_VALUES = 2**26


def train(
    signals: Any,
    out: str | Path | None = None,
    recipe: str | Path | None = None,
    *,
    start: PriorLike | None = None,
    channel_axis: int | None = None,
    overwrite: bool = False,
    verbose: bool = False,
    **changes: Any,
) -> Prior:
    """Train a prior on (N, H, W[, C]) images or (N, L) signals. docs/training.md has the settings.

    With `out`, the prior is saved there, and a killed run resumes from a checkpoint beside it.
    `start` is a prior to fine-tune: for a few large pictures, `general` by default.
    """
    signals = numeric(signals, "the data")
    if start is None and recipe is None and not changes.keys() & OWN_NETWORK and signals.ndim > 2:
        whole = as_signals(signals, channel_axis)
        few = np.isrealobj(whole) and are_few_pictures([whole.shape[1:3]] * len(whole))
        start = default_prior() if few else None
    if start is not None:
        start = as_prior(start)
    if start is not None and start.any_picture:
        if channel_axis is not None:
            signals = np.moveaxis(signals, channel_axis, -1)
            signals = signals[None] if signals.ndim == 3 else signals
        pictures = as_stack(signals, start)[0]
        signals, channel_axis = as_patches(pictures), -1
        changes = {"learning_rate": FINE_RATE} | changes | {"value_range": (-1, 1)}
    if start is not None:
        require(isinstance(start, NetworkPrior), "only a network's prior can be fine-tuned")
        changes = {"size": start.shape[:2], "network": start.contents()[0]["kind"], **changes}
    data = TrainingData.split(as_signals(signals, channel_axis), make_recipe(recipe, changes))
    if start is not None and data.recipe.value_range is None:
        data = _in_range_of(start, data, checkpoint_of(out))
    if verbose:
        print(
            f"Training on {len(data.training):,} signals at size {data.recipe.size}, with values "
            f"from {data.value_range[0]:g} to {data.value_range[1]:g}; "
            f"{len(data.validation):,} more are held out for calibration.",
            flush=True,
        )
    return saving(
        lambda checkpoint: calibrated(_fit_prior(data, start, checkpoint, verbose), data),
        out,
        overwrite,
    )


def _in_range_of(prior: Prior, data: TrainingData, checkpoint: Path | None) -> TrainingData:
    """Integers of the prior's type keep its range, even where they fill little of it.

    Floats may be in any unit. And a run that began in the data's own range must end in it.
    """
    span, own, kind = prior.value_range, data.value_range, data.signals.dtype
    alike = kind.name == prior.data_type and kind.kind in "iu" and not prior.is_complex
    begun = read_archive(checkpoint, "checkpoint")[1] if checkpoint and checkpoint.exists() else {}
    narrower = span[0] <= own[0] and own[1] <= span[1] and tuple(span) != own
    if not (alike and narrower) or '"value_range": null' in str(begun.get("identity")):
        return data
    return replace(data, value_range=span, recipe=replace(data.recipe, value_range=span))


def checkpoint_of(out: str | Path | None) -> Path | None:
    return Path(f"{out}.checkpoint") if out else None


def saving(make: Callable[[Path | None], Prior], out: str | Path | None, overwrite: bool) -> Prior:
    """`make(checkpoint)`, saved at any `out`."""
    check_new(out, overwrite)
    checkpoint = checkpoint_of(out)
    prior = make(checkpoint)
    if out and checkpoint:
        save_prior(prior, out)
        checkpoint.unlink(missing_ok=True)
    replace(prior, name=Path(out).stem if out else "the prior").warn_if_untrained()
    return prior


def _fit_prior(
    data: TrainingData, start: Prior | None, checkpoint: Path | None, verbose: bool
) -> Prior:
    recipe, sample = with_budget(data.recipe, len(data)), data.sample(STATISTICS_VALUES)
    statistics = Statistics.of(sample, data.is_complex)
    described: dict[str, Any] = {
        "statistics": statistics,
        "value_range": data.value_range,
        "data_type": data.signals.dtype.name,
        "is_complex": data.is_complex,
        "provenance": {
            "recipe": asdict(recipe),
            "signals": len(data.training),
            "data": data.fingerprint(),
        },
    }
    if recipe.network == "mixture":
        rng = np.random.default_rng(recipe.seed)
        arrays = fit_mixture(data.sample(MIXTURE_VALUES), recipe.clusters, recipe.rank, rng)
        return MixturePrior.from_arrays(arrays, **described)

    network = new_network(recipe, sample, data.is_complex, start)
    fitting = data, recipe, checkpoint, identity_of(data, start), verbose
    kind: type[NetworkPrior]
    if isinstance(network, PictureUNet):
        kind, levels = PicturePrior, (0.005, 2.0)
        lessons = Completing(network, recipe.batch, min(recipe.crop or 64, *sample.shape[1:3]))
        progress = fit(network, lessons.loss, *fitting, carries=[lessons.waiting])
    else:
        variance = statistics.variance.mean(-1)
        task = Denoising(network, recipe, float(sample.std()), variance, not data.is_complex)
        kind, levels = NetworkPrior, task.levels
        progress = fit(network, partial(_denoising_loss, task, data), *fitting)
    described["provenance"] |= progress.described()
    if start is not None:
        described["provenance"]["fine_tuned_from"] = {"name": start.name, **start.provenance}
    return kind(network=finished(network), levels=levels, **described)


def _denoising_loss(task: Denoising, data: TrainingData, batch: Tensor, draws: Draws) -> Tensor:
    if not (side := task.recipe.crop):
        return task.loss(data.augmented(batch, draws), draws)
    # Augmenting a whole image costs more than cropping it, so each gives two crops.
    whole = data.augmented(batch[: ceil(task.recipe.batch / 2)], draws)
    twice = ops.repeat(whole, 2, 0)[: task.recipe.batch]
    return task.loss(crop(twice, (side, side), draws), draws)


def identity_of(data: TrainingData, start: Prior | None) -> Identity:
    """A run may resume with another budget, precision or sampler to calibrate."""
    lasting = asdict(replace(data.recipe, minutes=None, steps=None, epochs=None))
    for name in ("bfloat16", "fast_steps", "fast_particles"):
        del lasting[name]
    settings = json.dumps([data.fingerprint(), start and start.fingerprint, lasting])
    return Identity(settings, data.digest())


def finished(network: Network) -> Network:
    """A copy as it will be stored, which is not spread over devices."""
    # Kernels hold nearly all the bytes, and lose nothing that matters in half precision.
    rounded = {k: a.astype(np.float16) if a.ndim > 1 else a for k, a in network.arrays().items()}
    network = build_network(**network.settings())
    network.assign(rounded)
    return network


def with_budget(recipe: Recipe, count: int) -> Recipe:
    if recipe.epochs and not recipe.steps:
        return replace(recipe, steps=ceil(recipe.epochs * count / recipe.batch))
    return recipe if recipe.steps or recipe.minutes else replace(recipe, minutes=DEFAULT_MINUTES)


def new_network(
    recipe: Recipe, sample: np.ndarray, is_complex: bool, start: Prior | None
) -> Network:
    if start is not None:
        settings, weights = start.contents()
        require(
            settings["channels"] == sample.shape[-1] and start.is_complex == is_complex,
            f"the data's channels differ from those of {start.name}; convert the data",
        )
        network = build_network(**settings)
        network.assign(weights)
        return network
    settings = {"widths": recipe.widths, "depth": recipe.depth, "seed": recipe.seed}
    if recipe.network != "ddim":
        settings |= {
            "centre": 0.0 if is_complex else float(sample.mean()),
            "spread": float(sample.std()),
            "conditional": bool(recipe.hints) and not is_complex,
            "line": sample.shape[1] == 1,
        }
    return build_network(recipe.network, channels=sample.shape[-1], **settings)
