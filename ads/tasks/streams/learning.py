"""Training a transition model on what a stream really sees: its own imperfect estimates."""

from dataclasses import asdict
from typing import Any

import numpy as np
from keras import ops
from tqdm import tqdm

from ads.acquire.inputs import InputRange, as_stack
from ads.errors import require
from ads.networks.transition import ConvLSTM
from ads.ops.backend import Tensor
from ads.ops.image import resize
from ads.ops.random import Draws
from ads.ops.units import Units
from ads.priors.base import Prior
from ads.tasks.streams.stream import Stream
from ads.tasks.streams.transition import Transition
from ads.tasks.streams.warping import warped_clip
from ads.training.augment import crop
from ads.training.fit import fit
from ads.training.recipe import make_recipe

CLIP, UNROLLED, CROP = 30, 6, 48


def train_transition(
    prior: Prior,
    stills: Any,
    measure: str = "columns",
    budget: int | str = "12.5%",
    *,
    clips: int = 120,
    verbose: bool = False,
    **changes: Any,
) -> Transition:
    """From `clips` made by warping `stills`. `changes` are recipe settings."""
    stack, recipe = (
        as_stack(stills, prior)[0],
        make_recipe(None, {"steps": 1500, "batch": 8} | changes),
    )
    require(clips >= 1, "clips must be 1 or more")
    units, rng = (
        Units.of_range(InputRange(stack, prior, None).span),
        np.random.default_rng(recipe.seed),
    )
    records = []
    for index in tqdm(rng.integers(len(stack), size=clips), unit="clip", disable=not verbose):
        still = np.clip(resize(units.to_prior(stack[index]), prior.shape[:2]), -1, 1)
        pace = int(rng.integers(1, 3))
        clip = warped_clip(still, CLIP * pace, rng)[::pace]
        stream = Stream(prior, measure, budget, value_range=(-1, 1), steps=8)
        estimates = [stream.tell(frame[stream.ask().mask]).mean for frame in clip]
        records.append(np.concatenate([estimates, clip], -1).astype(np.float16))
    network = ConvLSTM(prior.shape[2], seed=recipe.seed)

    def loss(batch: Tensor, draws: Draws) -> Tensor:
        pieces = ops.cast(crop(batch, (UNROLLED + 2, CROP, CROP), draws), "float32")
        estimates, truth = ops.split(pieces, 2, -1)
        memory, errors = ops.zeros(network.blank((recipe.batch, *truth.shape[2:]))), []
        for t in range(1, UNROLLED + 1):
            change, memory = network(estimates[:, t], estimates[:, t] - estimates[:, t - 1], memory)
            errors.append((estimates[:, t] + change - truth[:, t + 1]) ** 2)
        return 100 * ops.stack(errors)

    progress = fit(network, loss, np.stack(records), recipe, progress_bar=verbose)
    made = {"prior": prior.name, "measure": measure, "budget": budget, "clips": clips}
    return Transition(network, {"recipe": asdict(recipe), **made, **progress.described()})
