"""Masks of measured pixels, for teaching a conditional network."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from keras import ops

from ads.ops.backend import Tensor
from ads.ops.random import Draws
from ads.sensing.cells import Cells

ROUNDS = 4


def draw_masks(images: Tensor, kinds: Sequence[str], variance: np.ndarray, draws: Draws) -> Tensor:
    """(N, H, W, 1) masks that gather where measured values disagree, as a policy's do.

    Each round reads only what earlier rounds measured. A mask that knew more would teach the
    network to read the image from the mask.
    """
    grey, count = ops.mean(images, -1), images.shape[0]
    # Each kind gets its share of the batch. Where that is not whole, chance deals the images out.
    repeats = -(-count // len(kinds))
    slots = ops.arange(repeats * len(kinds), dtype="int32")
    slots = (slots + draws.integers((), slots.shape[0])) % slots.shape[0]
    dealt, masks, first = ops.take(grey, slots % count, 0), [], 0
    for kind, share in Counter(kinds).items():
        own, first = dealt[first : first + share * repeats], first + share * repeats
        if kind == "none":
            masks.append(ops.zeros_like(own))
        else:
            masks.append(_grown(own, Cells.named(kind, tuple(grey.shape[1:])), variance, draws))
    return ops.take(ops.concatenate(masks), ops.argsort(slots)[:count], 0)[..., None]


def _grown(grey: Tensor, cells: Cells, variance: np.ndarray, draws: Draws) -> Tensor:
    each = (grey.shape[0], 1)
    density = draws.log_uniform(each, min(max(0.006, 1.5 / cells.count), 0.5), 0.6)
    focus = draws.uniform(each)
    focus = ops.cast(focus > 0.15, "float32") + ops.cast(focus > 0.55, "float32")
    # Neighbours count out to about the mask's own spacing.
    rows, columns = (
        ops.exp(ops.multiply(-density[..., None], np.subtract.outer(i, i) ** 2))
        for i in (np.arange(side, dtype=np.float32) for side in cells.shape)
    )
    floor = 1e-3 * float(variance.mean()) + 1e-9
    taken = ops.zeros((grey.shape[0], cells.count))
    for _ in range(ROUNDS):
        mask = cells.spread(taken)
        weight, first, second = (rows @ a @ columns for a in (mask, mask * grey, mask * grey**2))
        scatter = ops.relu(second - first**2 / (weight + 1e-6))
        doubt = ops.add(scatter, 0.1 * variance) / (weight + 0.1) + floor
        odds = cells.mean(doubt) ** focus * (1 - taken) + 1e-20
        chance = density / ROUNDS * odds / ops.mean(odds, 1, keepdims=True)
        taken = ops.maximum(taken, ops.cast(draws.uniform(taken.shape) < chance, "float32"))
    return cells.spread(taken)
